"""The base R statistics that caret's comparisons use, with R's order of operations."""

import math
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from reporter.caret.choices import Adjustment
from reporter.caret.r_numbers import RNumber, is_defined
from reporter.caret.statistics import Statistics


def compute_r_sum(values: Sequence[float]) -> np.longdouble:
    """Sum `values` sequentially in extended precision, as R's `sum` does.

    The order matters: differences that cancel can leave a residue that prints as 1e-17.
    """
    return np.longdouble(np.cumsum([0.0, *values], dtype=np.longdouble)[-1])


def compute_r_mean(values: Sequence[float]) -> float:
    """Return R's two-pass `mean`, which adds the mean residual to the initial estimate."""
    if not values:
        return math.nan
    initial_mean = compute_r_sum(values) / len(values)
    residual_sum = np.cumsum(np.array(values, dtype=np.longdouble) - initial_mean)[-1]
    return float(initial_mean + residual_sum / len(values))


def compute_r_standard_deviation(values: Sequence[float]) -> RNumber:
    """Return R's `sd`: the sample standard deviation, which is NA for fewer than two values."""
    if len(values) < 2:
        return None
    deviations = np.array(values, dtype=np.longdouble) - compute_r_mean(values)
    return math.sqrt(np.sum(deviations**2) / (len(values) - 1))


def compute_r_column_mean(values: Sequence[RNumber]) -> RNumber:
    """Return R's `colMeans` of one column, in which NA takes precedence over NaN."""
    numbers = [value for value in values if value is not None]
    if len(numbers) < len(values):
        return None
    return float(compute_r_sum(numbers) / len(numbers)) if numbers else math.nan


def compute_r_summary(values: Sequence[RNumber]) -> Statistics:
    """Return R's `summary` of a numeric vector: extremes, quartiles, mean and NA count."""
    defined = [value for value in values if is_defined(value)]
    sorted_values = sorted(defined)
    return {
        "Min.": _compute_quantile(sorted_values, 0),
        "1st Qu.": _compute_quantile(sorted_values, 0.25),
        "Median": _compute_quantile(sorted_values, 0.5),
        "Mean": compute_r_mean(defined),
        "3rd Qu.": _compute_quantile(sorted_values, 0.75),
        "Max.": _compute_quantile(sorted_values, 1),
        "NA's": len(values) - len(defined),
    }


def _compute_quantile(sorted_values: Sequence[float], probability: float) -> RNumber:
    """Return Hyndman and Fan's type 7 quantile. NumPy's can differ from R's in the last bit."""
    if not sorted_values:
        return None
    index = (len(sorted_values) - 1) * probability
    lower = sorted_values[math.floor(index)]
    upper = sorted_values[math.ceil(index)]
    weight = index % 1
    return lower if lower == upper else (1 - weight) * lower + weight * upper


def compute_t_test_p_value(values: Sequence[float]) -> RNumber:
    """Return the two-sided p-value of the one-sample t-test for a mean of zero.

    Return None where R raises an error: for fewer than two values, or constant nonzero values.
    """
    if len(values) < 2:
        return None
    mean = compute_r_mean(values)
    standard_error = math.sqrt(float(np.var(values, ddof=1)) / len(values))
    if standard_error < 10 * sys.float_info.epsilon * abs(mean):
        return None
    if standard_error == 0:
        return math.nan
    return float(2 * special.stdtr(len(values) - 1, -abs(mean / standard_error)))


def adjust_p_values(p_values: Sequence[RNumber], method: Adjustment) -> list[RNumber]:
    """Adjust `p_values` as R's `p.adjust` does. Undefined values are not counted as tests."""
    defined = {index: p for index, p in enumerate(p_values) if is_defined(p)}
    sorted_indices = sorted(defined, key=defined.__getitem__)
    sorted_p_values = np.array([defined[index] for index in sorted_indices])
    test_count = len(sorted_indices)
    rank = np.arange(1, test_count + 1)
    factors: dict[str, Any] = {
        "none": 1,
        "bonferroni": test_count,
        "holm": test_count + 1 - rank,
        "hochberg": test_count + 1 - rank,
        "BH": test_count / rank,
        "fdr": test_count / rank,
        "BY": (1 / rank).sum() * test_count / rank,
    }
    adjusted = np.minimum(factors[method] * sorted_p_values, 1)
    if method == "holm":  # a step-down procedure; the others are step-up
        adjusted = np.maximum.accumulate(adjusted)
    else:
        adjusted = np.minimum.accumulate(adjusted[::-1])[::-1]
    adjusted_by_index = dict(zip(sorted_indices, adjusted.tolist(), strict=True))
    return [adjusted_by_index.get(index) for index in range(len(p_values))]
