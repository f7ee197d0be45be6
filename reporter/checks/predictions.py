"""Checks of the predicted classes: no skill, low recall or precision, and suspected leakage."""

import numpy as np

from reporter.checks.base import (
    ALL_TASKS,
    BINARY,
    MULTICLASS,
    SINGLE_LABEL,
    Check,
    CheckResult,
)
from reporter.checks.context import CheckContext, compute_bounds, select_severity
from reporter.checks.input_data import MIN_CLASS_SIZE
from reporter.checks.scores import MIN_USEFUL_AUC
from reporter.checks.thresholds import is_explained_by_threshold
from reporter.formatting import format_count, format_decimal, format_percent, format_quantity
from reporter.inference.binomial import compute_binomial_upper_tail
from reporter.metrics.batching import divide
from reporter.metrics.catalog import METRICS_BY_KEY

_NEAR_PERFECT_ACCURACY = 0.99
_NEAR_PERFECT_BALANCED_LIMIT = 0.95
_PERFECT_THRESHOLD = 0.999
_MIN_LEAKAGE_SAMPLE_SIZE = 500  # on smaller samples, a good model often makes no error
_LOW_RECALL = 0.5
_MIN_RECALL_GAP = 0.2
_RARE_PREVALENCE = 0.25
_MIN_EFFECTIVE_CLASS_SIZE = 10
# Skill is 0 at chance and 1 when perfect. An upper bound above this is inconclusive.
MIN_USEFUL_SKILL = 0.3
_MIN_RELATIVE_EFFECT = 0.05  # with millions of rows, smaller effects are significant too


class NoSkillCheck(Check):
    """Detects a model that is not shown to outperform the majority-class baseline."""

    code = "no-better-than-guessing"
    title = "no better than the majority-class baseline"
    tasks = SINGLE_LABEL
    needs = ("predictions",)

    def run(self, context: CheckContext) -> CheckResult | None:
        balanced_accuracy = context.get_estimate("balanced_accuracy")
        class_totals = context.outcomes.actual
        if balanced_accuracy.value is None:
            return None
        chance_level = 1 / np.count_nonzero(class_totals)
        lower, upper = context.compute_adjusted_bounds(balanced_accuracy)
        majority_proportion = float(class_totals.max() / class_totals.sum())
        is_significant = lower > chance_level + 1e-12 or _is_accuracy_above(
            majority_proportion, context
        )
        min_error_rate = 1 - context.compute_adjusted_bounds(context.get_estimate("accuracy"))[1]
        may_reduce_errors = min_error_rate <= (1 - _MIN_RELATIVE_EFFECT) * (1 - majority_proportion)
        if is_significant and (
            upper > (1 + _MIN_RELATIVE_EFFECT) * chance_level or may_reduce_errors
        ):
            return None
        values_text = (
            f"balanced accuracy is {format_percent(balanced_accuracy.value)}, where chance gives "
            f"{format_percent(chance_level)}; accuracy is "
            f"{format_percent(context.get_value('accuracy'))}, where always predicting "
            f"{context.format_class_name(int(class_totals.argmax()))} gives "
            f"{format_percent(majority_proportion)}"
        )
        if upper < chance_level - 1e-12:
            column_suffix = context.format_column_suffix("prediction")
            advice = f"Check whether the classes{column_suffix} are swapped or miscoded."
            if (
                context.analysis.overall_evaluation.rows.row_count
                > context.default_context.analysis.overall_evaluation.rows.row_count
            ):
                advice = "That counts its unanswered rows as wrong. Check why there are so many."
            return CheckResult("serious", f"The model is worse than chance: {values_text}.", advice)
        conclusion = "barely better" if is_significant else "not significantly better"
        summary = f"The model is {conclusion} than the majority-class baseline: {values_text}."
        if upper > chance_level + MIN_USEFUL_SKILL * (1 - chance_level):
            return CheckResult("caution", summary, "There are too few observations to tell.")
        if threshold_advice := _describe_strict_threshold(context):
            return CheckResult("caution", summary, threshold_advice)
        auc = context.analysis.overall_evaluation.estimate_metric(context.auc_metric)
        if auc.value is not None and context.compute_adjusted_bounds(auc)[0] > 0.5:
            return CheckResult("serious", summary, "Its scores do better, so check the threshold.")
        advice = "Its predictions are uninformative. Check that each belongs to its row."
        return CheckResult("serious", summary, advice)


class ExcessCostCheck(Check):
    """Detects an expected cost above that of the cheapest constant prediction."""

    code = "costlier-than-guessing"
    title = "costlier than a constant prediction"
    tasks = SINGLE_LABEL
    needs = ("costs",)

    def run(self, context: CheckContext) -> CheckResult | None:
        costs = context.analysis.task_parameters.costs
        assert costs is not None
        cost = context.get_estimate("cost")
        if cost.value is None:
            return None
        constant_costs = context.outcomes.actual @ costs / context.outcomes.actual.sum()
        cheapest_class = int(constant_costs.argmin())
        min_constant_cost = float(constant_costs.min())
        # The cost of a constant prediction is unreliable if any class is small.
        if (
            cost.value <= min_constant_cost
            or context.effective_class_sizes.min() < _MIN_EFFECTIVE_CLASS_SIZE
        ):
            return None
        is_large = cost.value >= (1 + _MIN_RELATIVE_EFFECT) * min_constant_cost
        severity = context.classify_severity(
            lambda confidence: compute_bounds(cost, confidence)[0] > min_constant_cost,
            is_large=is_large,
        )
        conclusion = "it does harm" if severity else "it is not shown to help"
        return CheckResult(
            severity or "caution",
            f"The model’s errors cost {format_decimal(cost.value)} per observation, where always "
            f"predicting {context.format_class_name(cheapest_class)} would cost "
            f"{format_decimal(min_constant_cost)}.",
            f"At these costs {conclusion}. Check the threshold, and the costs.",
        )


class NearPerfectCheck(Check):
    """Detects near-perfect performance, which suggests leakage."""

    code = "near-perfect"
    title = "possible leakage"
    tasks = ALL_TASKS

    def run(self, context: CheckContext) -> CheckResult | None:
        accuracy_metric = METRICS_BY_KEY[context.analysis.task.accuracy_key]
        accuracy = context.get_value(accuracy_metric.key)
        balanced_accuracy = context.get_estimate(context.summary_metric.key)
        auc = context.analysis.overall_evaluation.estimate_metric(context.auc_metric)
        # A constant prediction reaches 99% accuracy if one class dominates.
        if (
            accuracy >= _NEAR_PERFECT_ACCURACY
            and (balanced_accuracy.value or 0) >= _NEAR_PERFECT_BALANCED_LIMIT
        ):
            summary = f"{accuracy_metric.name} is {format_percent(accuracy)}."
        elif (auc.value or 0) >= _PERFECT_THRESHOLD and context.compute_adjusted_bounds(auc)[
            0
        ] >= _NEAR_PERFECT_BALANCED_LIMIT:
            auc_text = f"{context.auc_metric.name} {auc.value:.4f}"
            summary = f"The scores separate the classes almost perfectly ({auc_text})."
        else:
            return None
        is_perfect = (balanced_accuracy.value or 0) >= _PERFECT_THRESHOLD or auc.value == 1
        class_sizes = context.effective_class_sizes[context.effective_class_sizes > 0]
        is_large_sample = (
            class_sizes.sum() >= _MIN_LEAKAGE_SAMPLE_SIZE and class_sizes.min() >= MIN_CLASS_SIZE
        )
        return CheckResult(
            select_severity(is_perfect and is_large_sample),
            summary,
            "A result this good is often a sign of overfitting or leakage: check that the model "
            "was not trained on these rows, and that no predictor reveals the class.",
        )


class NeverPredictedCheck(Check):
    """Detects classes that occur in the reference but are never predicted."""

    code = "never-predicted"
    title = "a class never predicted"
    tasks = ALL_TASKS
    needs = ("predictions",)

    def run(self, context: CheckContext) -> CheckResult | None:
        is_never_predicted = (context.outcomes.predicted == 0) & (context.outcomes.actual > 0)
        if not is_never_predicted.any():
            return None
        is_serious = context.effective_class_sizes >= _MIN_EFFECTIVE_CLASS_SIZE
        class_names = context.format_class_names(is_never_predicted, is_serious)
        return CheckResult(
            select_severity(is_serious[is_never_predicted].any()),
            f"The model never predicts {class_names}, so its sensitivity there is 0.",
            "Check the threshold, and that the class was in its training data.",
        )


class LowRecallCheck(Check):
    """Detects a class whose recall is far below the overall accuracy."""

    code = "weak-class"
    title = "a class with low sensitivity"
    tasks = BINARY
    needs = ("predictions",)
    overall_key = "accuracy"  # the metric with which each recall is compared
    serious_recall = 0.1  # a strict threshold may be intended, and page one shows its cost

    def run(self, context: CheckContext) -> CheckResult | None:
        outcomes, task = context.outcomes, context.analysis.task
        overall_value = context.get_value(self.overall_key)
        recall = divide(outcomes.tp, outcomes.actual, 1.0)
        has_low_recall = (
            (recall <= _LOW_RECALL)
            & (recall <= overall_value - _MIN_RECALL_GAP)
            & (outcomes.predicted > 0)
        )
        if not has_low_recall.any():
            return None
        # Select by upper bound, so that a class with one observation is rarely chosen.
        upper_bounds = {
            class_index: context.compute_adjusted_bounds(
                context.get_estimate("sensitivity", class_index),
                test_count=int(np.count_nonzero(outcomes.actual)),
            )[1]
            for class_index in np.flatnonzero(has_low_recall).tolist()
        }
        worst_class = min(upper_bounds, key=upper_bounds.__getitem__)
        count_suffix = (
            task.adapt_wording(f" It is the clearest of {len(upper_bounds):,} such classes.")
            if len(upper_bounds) > 1
            else ""
        )
        is_very_low = upper_bounds[worst_class] < self.serious_recall
        threshold_advice = _describe_strict_threshold(context) if is_very_low else None
        return CheckResult(
            select_severity(is_very_low and not threshold_advice),
            f"{METRICS_BY_KEY[self.overall_key].name} of {format_percent(overall_value)} hides a "
            f"{task.class_noun} with low sensitivity: the "
            f"model detects {format_count(outcomes.tp[worst_class])} of "
            f"{format_quantity(outcomes.actual[worst_class], 'observation')} of "
            f"{context.format_class_name(worst_class)} "
            f"({format_percent(recall[worst_class])}).{count_suffix}",
            threshold_advice or "Check whether that many false negatives are acceptable.",
        )


class MulticlassLowRecallCheck(LowRecallCheck):
    """Detects low recall with a higher limit, as no threshold choice explains it."""

    tasks = MULTICLASS
    serious_recall = 0.35


class LowPrecisionCheck(Check):
    """Detects a precision below 0.5 for a rare class, at the stated prevalence if there is one."""

    code = "mostly-false-alarms"
    title = "low precision"
    tasks = BINARY
    needs = ("predictions",)

    def run(self, context: CheckContext) -> CheckResult | None:
        positive = context.analysis.task_parameters.positive_class
        stated_prevalence = context.analysis.task_parameters.prevalence
        assert positive is not None
        prevalence = stated_prevalence or context.get_value("prevalence")
        minority_class = positive if prevalence < 0.5 else 1 - positive
        minority_proportion = min(prevalence, 1 - prevalence)
        precision = context.get_estimate(
            "precision_at_prevalence" if stated_prevalence else "precision", minority_class
        )
        if (
            not 0 < minority_proportion < _RARE_PREVALENCE
            or precision.value is None
            or context.compute_adjusted_bounds(precision)[1] >= 0.5
        ):
            return None
        prevalence_suffix = (
            f" at a prevalence of {100 * stated_prevalence:.3g}%" if stated_prevalence else ""
        )
        proportion_suffix = "" if stated_prevalence else f" ({format_percent(minority_proportion)})"
        return CheckResult(
            "note",
            f"Precision is low{prevalence_suffix}: when the model predicts "
            f"{context.format_class_name(minority_class)}, it is wrong "
            f"{format_percent(1 - precision.value, 0)} of the time.",
            f"That is usual for a class as rare as this{proportion_suffix}. Check that a later "
            "step catches the false positives.",
        )


def _describe_strict_threshold(context: CheckContext) -> str | None:
    """Return advice if a strict threshold, and not a lack of skill, explains a low recall.

    The rarely predicted class must be the positive or the minority class of two. With scores, they
    must discriminate, and the predictions must be the top scores. Without scores, the precision
    must be significantly above the prevalence.
    """
    positive, outcomes = context.analysis.task_parameters.positive_class, context.outcomes
    alert_class = int(outcomes.predicted.argmin())
    if (
        positive is None
        or not outcomes.predicted[alert_class]
        or alert_class not in (positive, outcomes.actual.argmin())
    ):
        return None
    precision = context.get_estimate("precision", alert_class)
    prevalence = outcomes.actual[alert_class] / outcomes.actual.sum()
    auc = context.analysis.overall_evaluation.estimate_metric(context.auc_metric)
    if auc.value is None:
        has_skill = (
            context.compute_adjusted_bounds(precision)[0] > (1 + _MIN_RELATIVE_EFFECT) * prevalence
        )
    else:
        lower, upper = context.compute_adjusted_bounds(auc)
        has_skill = (
            lower > 0.5
            and upper >= MIN_USEFUL_AUC
            and is_explained_by_threshold(context.analysis.evaluated_sample.rows)
        )
    if not has_skill:
        return None
    selection_rate = outcomes.predicted[alert_class] / outcomes.actual.sum()
    return (
        f"The threshold is strict: {format_percent(selection_rate)} of the rows are predicted "
        f"{context.format_class_name(alert_class)}, with a precision of "
        f"{format_percent(precision.value or 0, 0)}. Check that this is intended."
    )


def _is_accuracy_above(baseline_accuracy: float, context: CheckContext) -> bool:
    """Return whether accuracy exceeds `baseline_accuracy` in a one-sided test at alpha / 2."""
    accuracy = context.get_estimate("accuracy")
    if accuracy.reason or accuracy.uses_standard_interval:
        return context.compute_adjusted_bounds(accuracy)[0] > baseline_accuracy + 1e-12
    binomial = accuracy.binomial_proportion
    return (
        compute_binomial_upper_tail(
            binomial.proportion * binomial.sample_size, binomial.sample_size, baseline_accuracy
        )
        < context.analysis.alpha / 2
    )
