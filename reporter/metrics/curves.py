"""Curves, bins and quantiles of a ranking, whose sizes do not depend on the row count."""

import math
from bisect import bisect_left

import numpy as np

from reporter.arrays import FloatArray, IndexArray
from reporter.metrics.batching import (
    Batched,
    add_group_axis,
    search_sorted,
    sum_segments,
)
from reporter.metrics.ranking import Ranking

_MAX_CALIBRATION_BINS = 10
_MIN_OBSERVATIONS_PER_BIN = 15


def select_curve_indices(ranking: Ranking, step_count: int) -> IndexArray:
    """Return the indices of the scores at even steps of both ROC axes."""
    positives, negatives = ranking.totals
    proportions = np.linspace(0, 1, step_count + 1)
    ends = (
        np.searchsorted(ranking.tp, proportions * positives),
        np.searchsorted(ranking.fp, proportions * negatives),
    )
    # Tied scores form a long linear segment, so its first point is included too.
    tie_starts = [end[1:][np.diff(end) == 0] - 1 for end in ends]
    return np.unique(np.concatenate([*ends, *tie_starts]).clip(0, len(ranking.scores) - 1))


def compute_curve_points(
    ranking: Ranking, indices: IndexArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return sensitivity, false positive rate and precision at the scores of `indices`."""
    positives, negatives = ranking.totals
    tp = ranking.tp[indices]
    fp = ranking.fp[indices]
    return tp / positives, fp / negatives, tp / (tp + fp)


def compute_calibration_bins(
    ranking: Ranking, observation_weight: float
) -> list[tuple[float, float, float]]:
    """Return the weight, positive weight and mean score of quantile bins, in ascending order."""
    bins = np.transpose(sum_calibration_bins(ranking, observation_weight)).tolist()
    return [
        (weight, positives, score_sum / weight)
        for weight, positives, score_sum in reversed(bins)
        if weight
    ]


def sum_calibration_bins(ranking: Ranking, observation_weight: Batched) -> list[FloatArray]:
    """Return each quantile bin's weight, positive weight and sum of scores, in descending order.

    Ties, and the shorter groups of a batch, leave some bins empty.
    """
    total_weight = sum(ranking.totals)
    bin_count = np.clip(
        np.rint(total_weight / observation_weight) // _MIN_OBSERVATIONS_PER_BIN,
        2,
        _MAX_CALIBRATION_BINS,
    )
    bin_numbers = add_group_axis(np.arange(1, bin_count.max() + 1), ranking.scores)
    # The tolerance keeps rounding error in a sum of weights from moving an observation to another
    # bin.
    proportions = np.where(bin_numbers < bin_count, bin_numbers / bin_count * (1 - 1e-12), np.inf)
    ends = _search_cumulative_weights(ranking, proportions * total_weight) + 1
    weights = ranking.positives + ranking.negatives
    return [
        sum_segments(values, ends)
        for values in (weights, ranking.positives, weights * ranking.scores)
    ]


def compute_score_histogram(
    ranking: Ranking, thresholds: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return the positive and negative weights in the bins that `thresholds` separate.

    Each bin includes its lower edge, and the outer bins are unbounded.
    """
    tp, fp = ranking.count_outcomes_at(np.array([-math.inf, *thresholds, math.inf]))
    return tp[:-1] - tp[1:], fp[:-1] - fp[1:]


def compute_cumulative_gains(ranking: Ranking, proportions: FloatArray) -> FloatArray:
    """Return the positive weight among each top proportion of observations (cumulative gains).

    Tied scores are interpolated linearly.
    """
    target_weights = proportions * sum(ranking.totals)
    indices = _search_cumulative_weights(ranking, target_weights)
    tied_weights = ranking.positives[indices] + ranking.negatives[indices]
    excess_weights = (ranking.tp[indices] + ranking.fp[indices] - target_weights).clip(0)
    positive_weights: FloatArray = (
        ranking.tp[indices] - ranking.positives[indices] * excess_weights / tied_weights
    )
    return positive_weights


def compute_deciles(ranking: Ranking, row_count: int) -> FloatArray:
    """Return the distinct deciles in ascending order, interpolated as in R and NumPy (type 7)."""
    descending_ranks = (row_count - 1) * np.arange(9, 0, -1) / 10
    integer_part, fraction = np.divmod(descending_ranks, 1)
    row_weight = sum(ranking.totals) / row_count
    # The midpoint of a row's weight falls within that row despite rounding error.
    upper_scores = ranking.scores[
        _search_cumulative_weights(ranking, (integer_part + 0.5) * row_weight)
    ]
    lower_scores = ranking.scores[
        _search_cumulative_weights(ranking, (integer_part + 1.5) * row_weight)
    ]
    return np.unique(upper_scores + fraction * (lower_scores - upper_scores))


def compute_empirical_cdf(ranking: Ranking, thresholds: FloatArray) -> FloatArray:
    """Return the empirical distribution function of the scores at each of `thresholds`."""
    tp, fp = ranking.count_outcomes_at(np.nextafter(thresholds, np.inf))
    return 1 - (tp + fp) / sum(ranking.totals)


def _search_cumulative_weights(ranking: Ranking, target_weights: FloatArray) -> IndexArray:
    """Return the first index at which the cumulative weight reaches each of `target_weights`."""
    if ranking.scores.ndim > 1:
        return search_sorted((ranking.tp + ranking.fp)[:-1], target_weights)

    def get_cumulative_weight(index: int) -> float:
        return float(ranking.tp[index] + ranking.fp[index])

    indices = range(len(ranking.scores) - 1)
    return np.array(
        [bisect_left(indices, weight, key=get_cumulative_weight) for weight in target_weights],
        np.intp,
    )


def compute_net_benefit(
    tp: FloatArray | float, fp: FloatArray | float, total_weight: float, thresholds: FloatArray
) -> FloatArray:
    """Return Vickers and Elkin's net benefit at each threshold probability."""
    return (tp - fp * (thresholds / (1 - thresholds))) / total_weight


def compute_round_ticks(low: float, high: float, max_step_count: int) -> FloatArray:
    """Return round tick values that cover `low` to `high` in about `max_step_count` steps."""
    if high - low <= 1e-9 * max(abs(low), abs(high), 1e-290):
        low = low - (abs(low) or 1)
        high = high + (abs(high) or 1)
    min_step = high / max_step_count - low / max_step_count
    power = 10.0 ** math.floor(math.log10(min_step))
    step = next(power * x for x in (1, 2, 5, 10) if power * x >= min_step * (1 - 1e-9))
    multiples = range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)
    # Round through a decimal string, so that 3 × 0.1 gives the float 0.3.
    return np.array([float(f"{i * step:.12g}") for i in multiples])


def find_shortest_decimal(low: float, high: float) -> float:
    """Return the number from `low` to `high` with the fewest significant digits.

    Among those, it is the nearest to the midpoint.
    """
    midpoint = low / 2 + high / 2
    if low < 0 < high:
        return 0.0
    for digits in range(1, 17):
        rounded = float(f"{midpoint:.{digits}g}")
        if low <= rounded <= high:
            return rounded
    return high
