"""Detect per-class logits and convert them to probabilities with softmax."""

import numpy as np

from reporter.arrays import FloatArray

_FLOAT_TOLERANCE = 1e-6  # covers float32 arithmetic
# Probabilities saved with two decimals are each off by up to 0.005.
_ROUNDING_ERROR_PER_CLASS = 0.005
_MAX_ROUNDING_ERROR = 0.05
# Outside these bounds, float64 can round distinct log odds to one probability.
_MIN_UNSATURATED = 1e-300
_MAX_UNSATURATED = 1 - 1e-6


def is_logit_matrix(scores: FloatArray) -> bool:
    """Return whether `scores`, with one column per class, must go through softmax.

    Values in [0, 1] are probabilities, even if rounded or one-vs-rest. Non-negative values with a
    constant row sum are percentages or vote counts. Any other matrix contains logits.
    """
    min_score, max_score = compute_range(scores)
    if min_score < -_FLOAT_TOLERANCE:
        return True
    return max_score > 1 + _FLOAT_TOLERANCE and not has_constant_row_sum(scores)


def has_constant_row_sum(scores: FloatArray) -> bool:
    """Return whether all rows sum to one number, or to 1 or 100 within rounding error.

    Rows that have a missing score or only zeros are ignored.
    """
    row_sums = scores.sum(axis=1, dtype=np.float64)
    row_sums = row_sums[row_sums > 0]
    if not len(row_sums):
        return True
    min_sum, max_sum = compute_range(row_sums)
    error = min(_ROUNDING_ERROR_PER_CLASS * scores.shape[1], _MAX_ROUNDING_ERROR) + _FLOAT_TOLERANCE
    return max_sum - min_sum <= _FLOAT_TOLERANCE * max_sum or any(
        1 - error <= min_sum / total and max_sum / total <= 1 + error for total in (1, 100)
    )


def compute_range(scores: FloatArray) -> tuple[float, float]:
    """Return the minimum and maximum of `scores`, ignoring NaN."""
    return float(np.fmin.reduce(scores, axis=None)), float(np.fmax.reduce(scores, axis=None))


def compute_softmax(logits: FloatArray) -> FloatArray:
    """Return the row-wise softmax of `logits`. A row with a missing logit is all NaN.

    Probabilities that saturate at 0 or 1 are moved to adjacent floats in the order of their log
    odds, so that rounding adds no ties to the ROC curve.
    """
    shifted = np.subtract(logits, logits.max(axis=1, keepdims=True), dtype=np.float64)
    probabilities: FloatArray = np.exp(shifted)
    row_sums = probabilities.sum(axis=1)
    probabilities /= row_sums[:, None]

    rows, columns = np.nonzero(probabilities > _MAX_UNSATURATED)
    if len(rows):
        other_logits = shifted[rows]
        other_logits[np.arange(len(rows)), columns] = -np.inf
        log_odds = -np.asarray(np.logaddexp.reduce(other_logits, axis=1))
        probabilities[rows, columns] = _compute_distinct_expit(log_odds, direction=-1)

    rows, columns = np.nonzero(probabilities < _MIN_UNSATURATED)
    if len(rows):
        log_odds = shifted[rows, columns] - np.log(row_sums[rows])  # log(1 - p) is 0 here
        probabilities[rows, columns] = _compute_distinct_expit(log_odds, direction=1)
    return probabilities


def _compute_distinct_expit(log_odds: FloatArray, direction: int) -> FloatArray:
    """Return expit(`log_odds`), with the smallest adjustment that makes it strictly increasing.

    A `direction` of 1 separates ties upward from 0, and -1 separates them downward from 1.
    """
    distinct_log_odds, inverse = np.unique(log_odds, return_inverse=True)
    # The bit patterns of adjacent non-negative floats are consecutive integers.
    bits = direction * np.exp(-np.logaddexp(0, -distinct_log_odds)).view(np.int64)[::direction]
    offsets = np.arange(len(bits))
    bits = np.maximum.accumulate(bits - offsets) + offsets
    probabilities: FloatArray = (direction * bits[::direction]).view(np.float64)[inverse]
    return probabilities
