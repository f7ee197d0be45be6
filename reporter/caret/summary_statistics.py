"""Computation of caret's summary functions, with its rules for missing and undefined values."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from reporter.arrays import MISSING, BoolArray, FloatArray, IndexArray, sum_by_index
from reporter.caret import statistics
from reporter.caret.r_numbers import RNumber, is_defined
from reporter.caret.r_statistics import compute_r_column_mean
from reporter.caret.statistics import Statistics
from reporter.metrics.confusion_counts import ConfusionCounts

_MIN_PROBABILITY = 1e-15  # caret's clipping bound, which keeps log loss finite
_MACRO_AVERAGED_STATISTICS = (
    "F1",
    "Sensitivity",
    "Specificity",
    "Pos Pred Value",
    "Neg Pred Value",
    "Precision",
    "Recall",
    "Detection Rate",
    "Balanced Accuracy",
)


@dataclass(frozen=True)
class ClassProbabilities:
    """Predicted probabilities by entry. An entry is one input row, or several identical rows."""

    reference: IndexArray
    is_prediction_missing: BoolArray
    values: FloatArray  # a column for each class; NaN is missing
    row_counts: FloatArray

    def select_entries(self, entry_indices: IndexArray) -> Self:
        return type(self)(
            self.reference[entry_indices],
            self.is_prediction_missing[entry_indices],
            self.values[entry_indices],
            self.row_counts[entry_indices],
        )


@dataclass(frozen=True)
class HeldOutPredictions:
    """The predictions of one resample, or of all resamples combined."""

    table: ConfusionCounts
    positive_index: int
    probabilities: ClassProbabilities | None


def post_resample(predictions: HeldOutPredictions) -> Statistics:
    """Return accuracy and kappa, with NA for an undefined value."""
    accuracy = statistics.compute_accuracy(predictions.table)
    kappa = statistics.compute_kappa(predictions.table)
    return {
        "Accuracy": accuracy if is_defined(accuracy) else None,
        "Kappa": kappa if is_defined(kappa) else None,
    }


def two_class_summary(predictions: HeldOutPredictions) -> Statistics:
    """Return the ROC AUC, sensitivity and specificity of the positive class."""
    rates = _compute_positive_class_statistics(predictions)
    return {
        "ROC": _compute_roc_auc(
            _count_by_probability(predictions.probabilities, predictions.positive_index)
        ),
        "Sens": rates["Sensitivity"],
        "Spec": rates["Specificity"],
    }


def pr_summary(predictions: HeldOutPredictions) -> Statistics:
    """Return the precision-recall AUC, precision, recall and F1 of the positive class."""
    rates = _compute_positive_class_statistics(predictions)
    return {
        "AUC": _compute_pr_auc(
            _count_by_probability(predictions.probabilities, predictions.positive_index)
        ),
        "Precision": rates["Precision"],
        "Recall": rates["Recall"],
        "F": rates["F1"],
    }


def mn_log_loss(predictions: HeldOutPredictions) -> Statistics:
    """Return the mean log loss of the rows that have no missing label or probability."""
    probabilities = predictions.probabilities
    assert probabilities is not None
    is_complete = (probabilities.reference != MISSING) & ~probabilities.is_prediction_missing
    is_complete &= ~np.isnan(probabilities.values).any(axis=1)
    complete_indices = np.flatnonzero(is_complete)
    if not len(complete_indices):
        return {"logLoss": math.nan}
    true_class_probabilities = probabilities.values[
        complete_indices, probabilities.reference[complete_indices]
    ]
    losses = -np.log(true_class_probabilities.clip(_MIN_PROBABILITY, 1 - _MIN_PROBABILITY))
    return {
        "logLoss": float(np.average(losses, weights=probabilities.row_counts[complete_indices]))
    }


def multi_class_summary(predictions: HeldOutPredictions) -> Statistics:
    """Return the overall statistics and the macro averages of the one-vs-rest statistics."""
    table = predictions.table
    summary: Statistics = {}
    if predictions.probabilities is not None:
        roc_aucs = []
        pr_aucs = []
        for class_index in range(table.class_count):
            ranking = _count_by_probability(predictions.probabilities, class_index)
            roc_aucs.append(_compute_roc_auc(ranking))
            pr_aucs.append(_compute_pr_auc(ranking))
        summary |= mn_log_loss(predictions)
        summary["AUC"] = compute_r_column_mean(list(filter(is_defined, roc_aucs)))
        summary["prAUC"] = compute_r_column_mean(list(filter(is_defined, pr_aucs)))
    summary["Accuracy"] = statistics.compute_accuracy(table)
    summary["Kappa"] = statistics.compute_kappa(table)

    class_indices = (
        [predictions.positive_index] if table.class_count == 2 else range(table.class_count)
    )
    prefix = "" if table.class_count == 2 else "Mean_"
    by_class = statistics.compute_class_statistics(table, class_indices)
    for name in _MACRO_AVERAGED_STATISTICS:
        summary[prefix + name.replace(" ", "_")] = compute_r_column_mean(
            [values[name] for values in by_class]
        )
    return summary


def _compute_positive_class_statistics(predictions: HeldOutPredictions) -> Statistics:
    return statistics.compute_class_statistics(predictions.table, [predictions.positive_index])[0]


@dataclass(frozen=True)
class _RankedCounts:
    """One-vs-rest row counts at each distinct probability, in descending order of probability."""

    positive_counts: FloatArray
    negative_counts: FloatArray
    is_complete: bool  # no row lacks its reference or its probability


def _count_by_probability(
    probabilities: ClassProbabilities | None, class_index: int
) -> _RankedCounts | None:
    """Count rows by their probability of `class_index`; None without positives and negatives."""
    if probabilities is None:
        return None
    is_usable = (probabilities.reference != MISSING) & ~np.isnan(
        probabilities.values[:, class_index]
    )
    row_counts = probabilities.row_counts[is_usable]
    is_positive = probabilities.reference[is_usable] == class_index
    if not (row_counts[is_positive].any() and row_counts[~is_positive].any()):
        return None
    unique_scores, score_indices = np.unique(
        -probabilities.values[is_usable, class_index], return_inverse=True
    )
    positive_counts = sum_by_index(score_indices, row_counts * is_positive, len(unique_scores))
    negative_counts = sum_by_index(score_indices, row_counts * ~is_positive, len(unique_scores))
    return _RankedCounts(positive_counts, negative_counts, is_complete=bool(is_usable.all()))


def _compute_roc_auc(ranking: _RankedCounts | None) -> RNumber:
    """Return the ROC AUC as the normalized Mann–Whitney statistic."""
    if ranking is None:
        return None
    positives_above = (
        np.cumsum(ranking.positive_counts) - ranking.positive_counts / 2
    )  # a tie counts half
    pair_count = ranking.positive_counts.sum() * ranking.negative_counts.sum()
    return float((positives_above * ranking.negative_counts).sum() / pair_count)


def _compute_pr_auc(ranking: _RankedCounts | None) -> RNumber:
    """Return the trapezoidal precision-recall AUC, starting at the highest probability.

    This differs from average precision.
    """
    if ranking is None or not ranking.is_complete:
        return None
    true_positives = np.cumsum(ranking.positive_counts)
    precision = true_positives / np.cumsum(ranking.positive_counts + ranking.negative_counts)
    recall = true_positives / true_positives[-1]
    heights = (precision[1:] + precision[:-1]) / 2
    return float((np.diff(recall) * heights).sum(dtype=np.longdouble))
