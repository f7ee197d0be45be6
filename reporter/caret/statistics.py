"""The statistics that caret prints, with its conventions. None is R's NA, as distinct from NaN.

The order of operations determines the last bit, and therefore how a rounding tie is printed.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy import special

from reporter.arrays import FloatArray
from reporter.caret.choices import Mode
from reporter.caret.r_numbers import RNumber
from reporter.inference.binomial import (
    compute_binomial_upper_tail,
    compute_clopper_pearson_interval,
)
from reporter.metrics.confusion_counts import ConfusionCounts

Statistics = dict[str, RNumber]  # by caret's names, in caret's order

INFERENTIAL_STATISTICS = ("AccuracyLower", "AccuracyUpper", "AccuracyPValue", "McnemarPValue")
_SENS_SPEC = ("Sensitivity", "Specificity", "Pos Pred Value", "Neg Pred Value")
_PREC_RECALL = ("Precision", "Recall", "F1")
_COMMON_STATISTICS = ("Prevalence", "Detection Rate", "Detection Prevalence", "Balanced Accuracy")
STATISTICS_BY_MODE: dict[Mode, tuple[str, ...]] = {
    "sens_spec": (*_SENS_SPEC, *_COMMON_STATISTICS),
    "prec_recall": (*_PREC_RECALL, *_COMMON_STATISTICS),
    "everything": (*_SENS_SPEC, *_PREC_RECALL, *_COMMON_STATISTICS),
}
_INTEGER_TOLERANCE = 1e-7  # R's tolerance for accepting a double as a count
_MAX_EXACT_INTEGER = 2.0**53


def compute_overall_statistics(table: ConfusionCounts) -> Statistics:
    """Return caret's `$overall`. The interval and binomial test require integer counts."""
    lower = upper = no_information_rate = p_value = None
    correct_count = _sum_diagonal(table)
    if _is_integer(correct_count) and _is_integer(table.total) and round(table.total) >= 1:
        successes = round(correct_count)
        trials = round(table.total)
        actual, _ = _compute_margins(table)
        no_information_rate = float(actual.max() / table.total)
        p_value = compute_binomial_upper_tail(successes, trials, no_information_rate)
        if trials <= _MAX_EXACT_INTEGER:
            lower, upper = map(
                float, compute_clopper_pearson_interval(float(successes), float(trials), 0.95)
            )
    return {
        "Accuracy": compute_accuracy(table),
        "Kappa": compute_kappa(table),
        "AccuracyLower": lower,
        "AccuracyUpper": upper,
        "AccuracyNull": no_information_rate,
        "AccuracyPValue": p_value,
        "McnemarPValue": _compute_symmetry_p_value(table),
    }


def compute_accuracy(table: ConfusionCounts) -> float:
    return _divide_or_nan(_sum_diagonal(table), table.total)


def compute_kappa(table: ConfusionCounts) -> float:
    """Return Cohen's unweighted kappa, or NaN if it is undefined."""
    if not table.total:
        return math.nan
    actual, predicted = _compute_margins(table)
    expected_diagonal = (actual / table.total) * (predicted / table.total)
    expected_agreement = float(expected_diagonal.sum(dtype=np.longdouble))
    return _divide_or_nan(compute_accuracy(table) - expected_agreement, 1 - expected_agreement)


def compute_class_statistics(
    table: ConfusionCounts, class_indices: Sequence[int], prevalence: Sequence[float] | None = None
) -> list[Statistics]:
    """Return caret's `$byClass` for each of `class_indices`. `prevalence` has the same order."""
    outcomes = table.outcomes
    counts = np.column_stack([outcomes.tp, outcomes.fp, outcomes.fn, outcomes.tn]).tolist()
    actual, predicted = (margin.tolist() for margin in _compute_margins(table))
    if prevalence is None:
        prevalence = [_divide_or_nan(actual[k], table.total) for k in class_indices]
    return [
        compute_one_vs_rest_statistics(counts[k], class_prevalence, predicted[k], table.total)
        for k, class_prevalence in zip(class_indices, prevalence, strict=True)
    ]


def compute_one_vs_rest_statistics(
    counts: Sequence[float], prevalence: float, predicted_count: float, total: float
) -> Statistics:
    """Return one class's statistics from its `counts`: tp, fp, fn and tn."""
    tp, fp, fn, tn = counts
    sensitivity = _compute_rate(tp, fn)
    specificity = _compute_rate(tn, fp)
    precision = _compute_rate(tp, fp)
    ppv = npv = balanced_accuracy = f1 = None
    if sensitivity is not None and specificity is not None:
        true_positive_proportion = sensitivity * prevalence
        false_positive_proportion = (1 - specificity) * (1 - prevalence)
        false_negative_proportion = (1 - sensitivity) * prevalence
        true_negative_proportion = specificity * (1 - prevalence)
        ppv = _divide_or_nan(
            true_positive_proportion, true_positive_proportion + false_positive_proportion
        )
        npv = _divide_or_nan(
            true_negative_proportion, false_negative_proportion + true_negative_proportion
        )
        balanced_accuracy = (sensitivity + specificity) / 2
    if sensitivity is not None and precision is not None:
        f1 = _divide_or_nan(2 * precision * sensitivity, precision + sensitivity)
    return {
        "Sensitivity": sensitivity,
        "Specificity": specificity,
        "Pos Pred Value": ppv,
        "Neg Pred Value": npv,
        "Precision": precision,
        "Recall": sensitivity,
        "F1": f1,
        "Prevalence": prevalence,
        "Detection Rate": _divide_or_nan(tp, total),
        "Detection Prevalence": _divide_or_nan(predicted_count, total),
        "Balanced Accuracy": balanced_accuracy,
    }


def _sum_diagonal(table: ConfusionCounts) -> float:
    return float(table.outcomes.tp.sum(dtype=np.longdouble))


def _compute_margins(table: ConfusionCounts) -> tuple[FloatArray, FloatArray]:
    """Return the reference total and the predicted total of each class."""
    actual = table.sum_by_class(table.reference, table.counts)
    predicted = table.sum_by_class(table.prediction, table.counts)
    return actual.astype(np.float64), predicted.astype(np.float64)


def _is_integer(value: float) -> bool:
    return abs(value - round(value)) <= _INTEGER_TOLERANCE


def _compute_rate(successes: float, failures: float) -> RNumber:
    """Return `successes` / (`successes` + `failures`), or None if the denominator is zero."""
    return successes / (successes + failures) if successes + failures > 0 else None


def _divide_or_nan(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator else math.nan


def _compute_symmetry_p_value(table: ConfusionCounts) -> float:
    """Return the p-value of McNemar's test, or of Bowker's test for more than two classes.

    It is NaN if any pair of classes has no off-diagonal count.
    """
    pair_count = table.class_count * (table.class_count - 1) // 2
    if np.count_nonzero(table.reference != table.prediction) < pair_count:
        return math.nan
    cells = table.to_dense()
    upper_triangle = np.triu_indices(table.class_count, 1)
    differences = abs(cells - cells.T)[upper_triangle]
    sums = (cells + cells.T)[upper_triangle]
    if not sums.all():
        return math.nan
    if table.class_count == 2 and differences.any():
        differences -= 1  # the continuity correction
    return float(special.chdtrc(pair_count, (differences**2 / sums).sum()))
