"""The metric registry, from which outputs, requirements and the glossary are derived."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from reporter.arrays import MISSING, FloatArray
from reporter.metrics.batching import select
from reporter.metrics.calibration_error import ExpectedCalibrationError
from reporter.metrics.confusion_counts import ClassVector, OutcomeCounts
from reporter.metrics.count_measures import (
    F1,
    ClassAverage,
    ClassProportion,
    Formula,
    OverallProportion,
    RateRatio,
)
from reporter.metrics.declarations import IntervalMethod, RequiredArgument, TaskKind
from reporter.metrics.f_beta import FBeta, MacroFBeta
from reporter.metrics.inputs import TaskParameters
from reporter.metrics.label_measures import MicroAverage
from reporter.metrics.measure import DistributionShift, Measure
from reporter.metrics.penalty_measures import MeanCost, WeightedKappa
from reporter.metrics.probability_measures import (
    CalibrationIntercept,
    CalibrationSlope,
    MeanLoss,
    ObservedOverExpected,
)
from reporter.metrics.rank_measures import (
    AveragePrecision,
    Gini,
    KolmogorovSmirnov,
    MacroRankAverage,
    PartialRocAuc,
    RocAuc,
    TopKAccuracy,
)
from reporter.metrics.scored_data import ScoredData, clip_probabilities
from reporter.metrics.slopes import total


@dataclass(frozen=True, eq=False)
class Metric:
    """The declaration of a metric: its names, its computation, and where it applies.

    `measure` declares the model output that it needs and its interval methods. `tasks` and
    `required_argument` restrict the tasks to which it applies.
    """

    key: str
    name: str
    measure: Measure
    formula: str
    meaning: str
    aliases: tuple[str, ...] = ()  # shown in the glossary and accepted in requirements
    better: Literal["higher", "lower", None] = "higher"
    range: tuple[float, float] = (0, 1)
    ideal: float | None = None  # the optimum, if `better` is None
    # The key of an equivalent metric, with which it can share a table row.
    equivalent_key: str | None = None
    tasks: TaskKind = TaskKind.BINARY | TaskKind.MULTICLASS
    required_argument: RequiredArgument | None = None
    # The sentence templates for page one of a report of each task.
    sentence: str = ""
    multiclass_sentence: str = ""
    multilabel_sentence: str = ""
    key_metric: bool = False  # True if the class and group tables have a column for it
    synonym: str = ""  # the alias that `label` shows beside the name

    @property
    def label(self) -> str:
        """The name with any synonym, such as "Sensitivity (recall)"."""
        return f"{self.name} ({self.synonym})" if self.synonym else self.name

    @cached_property
    def interval_method(self) -> IntervalMethod:
        """The method that the measure declares, or else the one whose support matches `range`."""
        if self.measure.interval_method:
            return self.measure.interval_method
        lower_limit, upper_limit = self.range
        if math.isinf(lower_limit):
            return IntervalMethod.NORMAL
        return IntervalMethod.GAMMA if math.isinf(upper_limit) else IntervalMethod.BETA

    @property
    def is_proportion(self) -> bool:
        """Whether the numerator and the denominator are counts of observations."""
        return self.interval_method is IntervalMethod.CLOPPER_PEARSON

    @property
    def is_binary_only(self) -> bool:
        return self.tasks is TaskKind.BINARY

    @cached_property
    def min_class_count(self) -> int:
        return max(self.measure.min_class_count, 2 if TaskKind.BINARY in self.tasks else 3)

    def supports_task(self, task: TaskParameters) -> bool:
        """Return whether `task` has the kind, class count and argument that the metric declares."""
        if task.is_multilabel:  # a metric of one class against the rest also applies to one label
            is_per_label = self.measure.per_class and TaskKind.MULTICLASS in self.tasks
            has_kind = is_per_label or task.kind in self.tasks
        else:
            has_kind = task.kind in self.tasks and task.class_count >= self.min_class_count
        return has_kind and (
            self.required_argument is None or task.has_argument(self.required_argument)
        )


def _compute_agreement(outcomes: OutcomeCounts) -> ClassVector:
    """Return N × correct − Σ actual × predicted, the numerator of kappa and MCC."""
    # This form avoids the cancellation of two large terms.
    return total(outcomes.tp * outcomes.tn - outcomes.fp * outcomes.fn)


def _compute_kappa_terms(outcomes: OutcomeCounts) -> tuple[ClassVector, ClassVector]:
    """Return the numerator and the denominator of Cohen's kappa."""
    # The scale cancels; it makes the glossary show both terms as proportions.
    squared_total = total(outcomes.actual).real ** 2
    scale = select(squared_total > 0, squared_total, 1)
    return _compute_agreement(outcomes) / scale, total(
        outcomes.actual * (outcomes.fn + outcomes.tn)
    ) / scale


def _compute_mcc_terms(outcomes: OutcomeCounts) -> tuple[ClassVector, ClassVector]:
    """Return the numerator and the denominator of the Matthews correlation coefficient."""
    # A missing prediction counts as an additional predicted class, as in scikit-learn.
    unanswered = total(outcomes.unanswered_positives)
    reference_variance = total(outcomes.actual * (outcomes.fp + outcomes.tn))
    prediction_variance = total(
        outcomes.predicted * (outcomes.fn + outcomes.tn)
    ) + unanswered * total(outcomes.predicted)
    return _compute_agreement(outcomes) / 2, np.sqrt(reference_variance * prediction_variance) / 2


def _compute_hamming_terms(outcomes: OutcomeCounts) -> tuple[ClassVector, ClassVector]:
    """Return each label's wrong and total decisions. A missing prediction is wrong for all."""
    return outcomes.fp + outcomes.fn + outcomes.unanswered_negatives, outcomes.observations


def _compute_prior_odds(task: TaskParameters) -> float:
    assert task.prevalence is not None
    return task.prevalence / (1 - task.prevalence)


def _compute_squared_error(true_class_probabilities: FloatArray) -> FloatArray:
    return (1 - true_class_probabilities) ** 2


def _sum_other_class_squared_errors(scored_data: ScoredData) -> FloatArray:
    """Return the part of each entry's multiclass Brier score from the classes that are not true."""
    squares: FloatArray = np.einsum("ij...,ij...->i...", scored_data.values, scored_data.values)
    # Only the worst-case scores that are imputed for missing ones can sum to more than 1.
    return (squares - scored_data.true_class_scores**2).clip(0, 1)


def _compute_log_loss(true_class_probabilities: FloatArray) -> FloatArray:
    log_likelihood: FloatArray = np.log(clip_probabilities(true_class_probabilities))
    return -log_likelihood


_NO_POSITIVES_REASON = "no observation is actually of this class"
_NO_NEGATIVES_REASON = "every observation is actually of this class"
_SENSITIVITY = ClassProportion(
    lambda outcomes: (outcomes.tp, outcomes.actual), _NO_POSITIVES_REASON
)
_FALSE_NEGATIVE_RATE = ClassProportion(
    lambda outcomes: (outcomes.fn, outcomes.actual), _NO_POSITIVES_REASON
)
_SPECIFICITY = ClassProportion(
    lambda outcomes: (outcomes.tn, outcomes.negatives), _NO_NEGATIVES_REASON
)
_ANSWERED_FALSE_POSITIVE_RATE = ClassProportion(
    lambda outcomes: (outcomes.fp, outcomes.negatives), _NO_NEGATIVES_REASON
)
# This is 1 − specificity, so that an unanswered negative observation cannot lower it.
_FALSE_POSITIVE_RATE = ClassProportion(
    lambda outcomes: (outcomes.fp + outcomes.unanswered_negatives, outcomes.negatives),
    _NO_NEGATIVES_REASON,
)
_PRECISION = ClassProportion(
    lambda outcomes: (outcomes.tp, outcomes.predicted), "this class is never predicted"
)
_F1 = F1(
    lambda outcomes: (2 * outcomes.tp, outcomes.actual + outcomes.predicted),
    "this class neither occurs nor is predicted",
)
_AUC = RocAuc()
_AVERAGED_TASKS = TaskKind.MULTICLASS | TaskKind.MULTILABEL
_AVERAGE_PRECISION = AveragePrecision()


def _build_macro_average(
    key: str,
    name: str,
    class_measure: ClassProportion,
    *,
    aliases: tuple[str, ...] = (),
    multiclass_sentence: str = "",
    multilabel_sentence: str = "",
    key_metric: bool = False,
) -> Metric:
    return Metric(
        f"macro_{key}",
        f"Macro {name}",
        ClassAverage(class_measure),
        f"sum of each class’s {name} / classes",
        f"Mean {name}, with equal class weights.",
        aliases=aliases,
        tasks=_AVERAGED_TASKS,
        multiclass_sentence=multiclass_sentence,
        multilabel_sentence=multilabel_sentence,
        key_metric=key_metric,
    )


def _build_weighted_average(
    key: str, name: str, class_measure: ClassProportion, aliases: tuple[str, ...] = ()
) -> Metric:
    return Metric(
        f"weighted_{key}",
        f"Weighted {name}",
        ClassAverage(class_measure, is_support_weighted=True),
        f"sum of {name} × class size / N",
        f"Mean {name}, weighted by class size.",
        aliases=aliases,
        tasks=_AVERAGED_TASKS,
    )


def _build_micro_average(
    key: str,
    name: str,
    class_measure: ClassProportion,
    formula: str,
    sentence: str,
    *,
    undefined_reason: str,
    aliases: tuple[str, ...] = (),
) -> Metric:
    return Metric(
        f"micro_{key}",
        f"Micro {name}",
        MicroAverage(class_measure.compute_terms, undefined_reason),
        f"{formula}, each summed over the labels",
        f"The {name} of all labels pooled, so that frequent labels count most.",
        aliases=aliases,
        tasks=TaskKind.MULTILABEL,
        multilabel_sentence=sentence,
        key_metric=True,
    )


def _build_top_k_accuracy(k: int) -> Metric:
    return Metric(
        f"top_{k}_accuracy",
        f"Top-{k} accuracy",
        TopKAccuracy(k),
        f"observations in the top {k} / N",
        f"How often the actual class is among the {k} with the highest scores.",
        tasks=TaskKind.MULTICLASS,
    )


METRICS: tuple[Metric, ...] = (
    Metric(
        "accuracy",
        "Accuracy",
        OverallProportion(lambda table: table.prediction == table.reference),
        "correct / N",
        "The proportion classified correctly. It can mislead when the classes are imbalanced.",
        sentence="The model classifies {percent} of observations correctly.",
        multiclass_sentence="The model classifies {percent} of observations correctly.",
        key_metric=True,
    ),
    Metric(
        "error_rate",
        "Error rate",
        OverallProportion(lambda table: table.prediction != table.reference),
        "incorrect / N",
        "The proportion classified incorrectly: 1 − accuracy.",
        aliases=("misclassification rate",),
        better="lower",
        equivalent_key="accuracy",
    ),
    Metric(
        "sensitivity",
        "Sensitivity",
        _SENSITIVITY,
        "TP / (TP + FN)",
        "The proportion of actual positives that are detected.",
        aliases=("recall", "true positive rate", "TPR"),
        synonym="recall",
        sentence="It detects {percent} of those that are actually {positive}.",
        key_metric=True,
    ),
    Metric(
        "specificity",
        "Specificity",
        _SPECIFICITY,
        "TN / (TN + FP)",
        "The proportion of actual negatives that are predicted negative.",
        aliases=("true negative rate", "TNR"),
        sentence="It identifies {percent} of those that are actually {negative}.",
        key_metric=True,
    ),
    Metric(
        "false_positive_rate",
        "False positive rate",
        _FALSE_POSITIVE_RATE,
        "FP / (FP + TN)",
        "The proportion of actual negatives that are predicted positive: 1 − specificity.",
        aliases=("FPR", "fall-out"),
        better="lower",
        equivalent_key="specificity",
    ),
    Metric(
        "false_negative_rate",
        "False negative rate",
        _FALSE_NEGATIVE_RATE,
        "FN / (FN + TP)",
        "The proportion of actual positives that are predicted negative: 1 − sensitivity.",
        aliases=("FNR", "miss rate"),
        better="lower",
        equivalent_key="sensitivity",
    ),
    Metric(
        "precision",
        "Precision",
        _PRECISION,
        "TP / (TP + FP)",
        "The proportion of positive predictions that are correct. It falls at a lower prevalence.",
        aliases=("positive predictive value", "PPV"),
        synonym="PPV",
        sentence="When it predicts {positive}, it is correct {percent} of the time.",
        key_metric=True,
    ),
    Metric(
        "npv",
        "Negative predictive value",
        ClassProportion(
            lambda outcomes: (outcomes.tn, outcomes.predicted_negative),
            "this class is always predicted",
        ),
        "TN / (TN + FN)",
        "The proportion of negative predictions that are correct. It too depends on the "
        "prevalence.",
        aliases=("NPV",),
    ),
    Metric(
        "f1",
        "F1",
        _F1,
        "2 TP / (2 TP + FP + FN)",
        "The harmonic mean of precision and recall. It balances the two, and ignores true "
        "negatives.",
        aliases=("F1 score", "Dice coefficient"),
        sentence="Sensitivity and precision in one number, high only if both are.",
        key_metric=True,
    ),
    Metric(
        "f_beta",
        "F-beta",
        FBeta(),
        "(1 + β²) TP / ((1 + β²) TP + β² FN + FP)",
        "Like F1, with recall β times as important as precision.",
        aliases=("F-beta score",),
        required_argument="beta",
        sentence="Sensitivity and precision in one number, weighted by β.",
    ),
    Metric(
        "balanced_accuracy",
        "Balanced accuracy",
        ClassAverage(
            _SENSITIVITY, min_defined_classes=2, undefined_reason="the reference has only one class"
        ),
        "sum of each class’s recall / classes",
        "Accuracy as if the classes were equally common.",
        sentence="Accuracy would be {percent} if both classes were equally common.",
        multiclass_sentence="It detects {percent} of a class, on average over the classes.",
        key_metric=True,
    ),
    Metric(
        "kappa",
        "Cohen’s kappa",
        Formula(_compute_kappa_terms, "reference and prediction have the same single class"),
        "(accuracy − chance) / (1 − chance)",
        "Agreement corrected for chance: 0 is chance, 1 is perfect.",
        range=(-1, 1),
        multiclass_sentence="Agreement with the actual class, where 0 is chance and 1 is perfect.",
    ),
    Metric(
        "mcc",
        "Matthews correlation",
        Formula(_compute_mcc_terms, "the reference or the prediction has only one class"),
        "covariance / product of the standard deviations",
        "The correlation of predicted with actual class, from −1 to 1. It is high only if every "
        "class is predicted well.",
        aliases=("MCC", "phi"),
        range=(-1, 1),
    ),
    Metric(
        "prevalence",
        "Prevalence",
        ClassProportion(lambda outcomes: (outcomes.actual, outcomes.observations)),
        "(TP + FN) / N",
        "How common the positive class is. It describes the data, not the model.",
        aliases=("base rate",),
        better=None,
    ),
    Metric(
        "selection_rate",
        "Selection rate",
        ClassProportion(lambda outcomes: (outcomes.predicted, outcomes.observations)),
        "(TP + FP) / N",
        "The proportion predicted positive. Fairness rules compare it between groups.",
        aliases=("detection prevalence", "flag rate"),
        better=None,
        tasks=TaskKind.BINARY,
    ),
    Metric(
        "answer_rate",
        "Answer rate",
        OverallProportion(lambda table: table.prediction != MISSING),
        "rows with a prediction / rows with a reference",
        "The proportion of rows with a prediction.",
        sentence="It gives a prediction for {percent} of observations.",
        multiclass_sentence="It gives a prediction for {percent} of observations.",
        multilabel_sentence="It gives a prediction for {percent} of observations.",
        tasks=TaskKind.BINARY | _AVERAGED_TASKS,
    ),
    Metric(
        "lr_positive",
        "Positive likelihood ratio",
        RateRatio(_SENSITIVITY, _FALSE_POSITIVE_RATE, "there are no false positives"),
        "sensitivity / (1 − specificity)",
        "What a positive result multiplies the odds by. 1 is uninformative, and 10 is strong.",
        aliases=("PLR",),
        range=(0, math.inf),
        tasks=TaskKind.BINARY,
    ),
    Metric(
        "lr_negative",
        "Negative likelihood ratio",
        RateRatio(_FALSE_NEGATIVE_RATE, _SPECIFICITY, "there are no true negatives"),
        "(1 − sensitivity) / specificity",
        "What a negative result multiplies the odds by. 1 is uninformative, and 0.1 is strong.",
        aliases=("NLR",),
        better="lower",
        range=(0, math.inf),
        tasks=TaskKind.BINARY,
    ),
    Metric(
        "precision_at_prevalence",
        "Precision at prevalence",
        RateRatio(
            _SENSITIVITY,
            _ANSWERED_FALSE_POSITIVE_RATE,
            "this class is never predicted",
            _compute_prior_odds,
        ),
        "sensitivity × prevalence / expected proportion predicted positive",
        "The precision to expect at the stated prevalence.",
        aliases=("PPV at prevalence",),
        tasks=TaskKind.BINARY,
        required_argument="prevalence",
        sentence="Where {prevalence} are {positive}, that prediction is correct {percent} of the "
        "time.",
    ),
    Metric(
        "npv_at_prevalence",
        "NPV at prevalence",
        RateRatio(
            _SPECIFICITY,
            _FALSE_NEGATIVE_RATE,
            "this class is always predicted",
            lambda task: 1 / _compute_prior_odds(task),
        ),
        "specificity × (1 − prevalence) / expected proportion predicted negative",
        "The negative predictive value to expect at that same prevalence.",
        tasks=TaskKind.BINARY,
        required_argument="prevalence",
        sentence="There, predicting {negative} is correct {percent} of the time.",
    ),
    Metric(
        "cost",
        "Cost",
        MeanCost(),
        "sum of the errors’ costs / N",
        "The mean cost per observation, at the stated costs. Lower is better.",
        aliases=("mean cost", "expected cost"),
        better="lower",
        range=(0, math.inf),
        required_argument="costs",
        sentence="Its errors cost {value} per observation, on average.",
        multiclass_sentence="Its errors cost {value} per observation, on average.",
    ),
    Metric(
        "linear_kappa",
        "Linear kappa",
        WeightedKappa(power=1),
        "(chance distance − mean distance) / chance distance",
        "Weighted kappa for ordinal grades, in which being two grades off is twice as bad as "
        "being one off.",
        range=(-1, 1),
        required_argument="ordinal",
    ),
    Metric(
        "quadratic_kappa",
        "Quadratic kappa",
        WeightedKappa(power=2),
        "the same, with each distance squared",
        "Weighted kappa for ordinal grades, in which being two grades off is four times as bad "
        "as being one off.",
        aliases=("QWK",),
        range=(-1, 1),
        required_argument="ordinal",
        multiclass_sentence="Agreement weighted by distance: 0 is chance and 1 is perfect.",
    ),
    Metric(
        "within_one",
        "Within one grade",
        OverallProportion(
            lambda table: (
                (abs(table.prediction - table.reference) <= 1) & (table.prediction != MISSING)
            )
        ),
        "at most one grade off / N",
        "How often the predicted grade is the actual one, or next to it.",
        required_argument="ordinal",
        multiclass_sentence="It is at most one grade off for {percent} of observations.",
    ),
    Metric(
        "subset_accuracy",
        "Subset accuracy",
        OverallProportion(lambda table: table.prediction == table.reference),
        "rows with every label correct / N",
        "The proportion of rows whose predicted labels are exactly the actual ones. It falls as "
        "the number of labels grows.",
        aliases=("exact match ratio",),
        tasks=TaskKind.MULTILABEL,
        multilabel_sentence="It predicts exactly the actual labels for {percent} of observations.",
        key_metric=True,
    ),
    Metric(
        "hamming_loss",
        "Hamming loss",
        MicroAverage(_compute_hamming_terms),
        "(FP + FN), summed over the labels / (N × labels)",
        "The proportion of wrong decisions, with one decision for each row and label. Lower is "
        "better. It is low for any model if the labels are rare.",
        better="lower",
        tasks=TaskKind.MULTILABEL,
        multilabel_sentence="It is wrong in {percent} of its decisions on single labels.",
    ),
    _build_micro_average(
        "sensitivity",
        "sensitivity",
        _SENSITIVITY,
        "TP / (TP + FN)",
        "It detects {percent} of the actual labels.",
        undefined_reason="no row has a label",
        aliases=("micro recall",),
    ),
    _build_micro_average(
        "precision",
        "precision",
        _PRECISION,
        "TP / (TP + FP)",
        "A predicted label is correct {percent} of the time.",
        undefined_reason="no label is predicted",
    ),
    _build_micro_average(
        "f1",
        "F1",
        _F1,
        "2 TP / (2 TP + FP + FN)",
        "Sensitivity and precision in one number, over all labels pooled.",
        undefined_reason="no label occurs or is predicted",
    ),
    _build_macro_average("sensitivity", "sensitivity", _SENSITIVITY, aliases=("macro recall",)),
    _build_macro_average(
        "precision",
        "precision",
        _PRECISION,
        multiclass_sentence="A predicted class is correct {percent} of the time, on average.",
    ),
    _build_macro_average(
        "f1",
        "F1",
        _F1,
        multiclass_sentence="Recall and precision in one number, with equal class weights.",
        multilabel_sentence="The mean F1 of the labels, so that rare ones count equally.",
        key_metric=True,
    ),
    Metric(
        "macro_f_beta",
        "Macro F-beta",
        MacroFBeta(),
        "sum of each class’s F-beta / classes",
        "Mean F-beta, with equal class weights.",
        tasks=TaskKind.MULTICLASS,
        required_argument="beta",
        multiclass_sentence="Recall and precision weighted by β, with equal class weights.",
    ),
    _build_weighted_average(
        "sensitivity", "sensitivity", _SENSITIVITY, aliases=("weighted recall",)
    ),
    _build_weighted_average("precision", "precision", _PRECISION),
    _build_weighted_average("f1", "F1", _F1),
    Metric(
        "roc_auc",
        "ROC AUC",
        _AUC,
        "concordant pairs / positive–negative pairs",
        "Discrimination, over all thresholds: 0.5 is chance, 1 is perfect.",
        aliases=("AUC", "AUROC", "c-statistic"),
        sentence="It ranks {positive} above {negative} in {percent} of pairs.",
        key_metric=True,
    ),
    Metric(
        "gini",
        "Gini",
        Gini(_AUC),
        "2 × ROC AUC − 1",
        "ROC AUC on the scale that credit scoring uses: 0 is chance, 1 is perfect.",
        aliases=("Somers’ D", "accuracy ratio"),
        range=(-1, 1),
        equivalent_key="roc_auc",
        tasks=TaskKind.BINARY,
    ),
    Metric(
        "partial_roc_auc",
        "Partial ROC AUC",
        PartialRocAuc(),
        "the area under the ROC curve up to the stated false positive rate, standardized",
        "Discrimination at low false positive rates: 0.5 is chance, 1 is perfect.",
        aliases=("partial AUC", "pAUC"),
        tasks=TaskKind.BINARY,
        required_argument="max_fpr",
        sentence="Discrimination up to that false positive rate: 0.5 is chance.",
    ),
    Metric(
        "ks",
        "KS statistic",
        KolmogorovSmirnov(),
        "the maximum of sensitivity − false positive rate over all thresholds",
        "How far the best threshold separates the classes: 0 is not at all, 1 is completely.",
        aliases=("Kolmogorov–Smirnov",),
        tasks=TaskKind.BINARY,
    ),
    Metric(
        "average_precision",
        "Average precision",
        _AVERAGE_PRECISION,
        "sum of the precision at each positive / positives",
        "The area under the precision–recall curve. Random scores get about the prevalence.",
        aliases=("AP", "PR AUC"),
    ),
    Metric(
        "macro_roc_auc",
        "Macro ROC AUC",
        MacroRankAverage(_AUC),
        "sum of each class’s AUC / classes",
        "Mean ROC AUC of each class against the rest.",
        aliases=("macro AUC", "one-vs-rest AUC"),
        tasks=_AVERAGED_TASKS,
        multilabel_sentence="It ranks a row with a label above one without in {percent} of pairs.",
        multiclass_sentence="It ranks a class above the rest in {percent} of pairs, on average.",
        key_metric=True,
    ),
    Metric(
        "macro_average_precision",
        "Macro average precision",
        MacroRankAverage(_AVERAGE_PRECISION),
        "sum of each class’s AP / classes",
        "Mean average precision of each class against the rest.",
        aliases=("mAP",),
        tasks=_AVERAGED_TASKS,
    ),
    _build_top_k_accuracy(2),
    _build_top_k_accuracy(3),
    _build_top_k_accuracy(5),
    Metric(
        "brier",
        "Brier score",
        MeanLoss(_compute_squared_error, _sum_other_class_squared_errors),
        "sum of (probability − outcome)² / N",
        "The mean squared error of the probabilities. Lower is better.",
        better="lower",
        range=(0, 2),
    ),
    Metric(
        "log_loss",
        "Log loss",
        MeanLoss(_compute_log_loss, extra_pseudo_clusters=0.75),
        "sum of −ln(probability of the actual class) / N",
        "Like the Brier score, but with a larger penalty for confident errors. Lower is better.",
        aliases=("cross-entropy",),
        better="lower",
        range=(0, math.inf),
    ),
    Metric(
        "ece",
        "Calibration error",
        ExpectedCalibrationError(),
        "sum over the calibration bins of |observed − expected| / N",
        "The mean gap between predicted probability and observed proportion. Sampling error "
        "inflates it, so calibrated scores have a CI that reaches 0.",
        aliases=("ECE", "expected calibration error"),
        synonym="ECE",
        better="lower",
    ),
    Metric(
        "observed_expected",
        "Observed / expected",
        ObservedOverExpected(),
        "positives / sum of predicted probabilities",
        "1 is ideal. Above 1, the scores underestimate the risk.",
        aliases=("O/E",),
        better=None,
        range=(0, math.inf),
        ideal=1,
        tasks=TaskKind.BINARY,
    ),
    Metric(
        "calibration_slope",
        "Calibration slope",
        CalibrationSlope(),
        "the slope of a logistic regression on the scores’ log odds",
        "1 is ideal. Below 1 the scores are overconfident (too extreme); above 1, underconfident.",
        better=None,
        range=(-math.inf, math.inf),
        ideal=1,
        tasks=TaskKind.BINARY,
    ),
    Metric(
        "calibration_intercept",
        "Calibration intercept",
        CalibrationIntercept(),
        "its intercept, with the slope fixed at 1",
        "0 is ideal. Above 0, the scores underestimate the risk.",
        aliases=("calibration in the large",),
        better=None,
        range=(-math.inf, math.inf),
        ideal=0,
        tasks=TaskKind.BINARY,
    ),
)
# It compares two sets of rows, so it is not among the metrics that each set is evaluated on.
PSI_METRIC = Metric(
    "psi",
    "PSI",
    DistributionShift(),
    "sum over the bins of (q − p) × ln(q / p)",
    "How far the model’s outputs have shifted from a reference: under 0.1 is small, and over "
    "0.25 is large.",
    aliases=("population stability index",),
    better="lower",
    range=(0, math.inf),
)
METRICS_BY_KEY = {metric.key: metric for metric in (*METRICS, PSI_METRIC)}
# In a binary task, a metric of the negative class is stored under its counterpart's key.
NEGATIVE_CLASS_KEYS = {
    "sensitivity": "specificity",
    "precision": "npv",
    "false_positive_rate": "false_negative_rate",
}
NEGATIVE_CLASS_KEYS |= {counterpart: key for key, counterpart in NEGATIVE_CLASS_KEYS.items()}
