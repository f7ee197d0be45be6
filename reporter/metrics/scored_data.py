"""Scores with their true classes and weights, and the rankings derived from them."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from reporter.arrays import BoolArray, FloatArray, IndexArray, sum_by_index
from reporter.metrics.batching import Batched, holds_for_any, select, sum_products, take_items
from reporter.metrics.ranking import Ranking, RankingSteps, count_edges_at_most
from reporter.metrics.recalibration import LogisticCoefficients, fit_logistic_regression

MIN_PROBABILITY = 2.0**-52  # scikit-learn's clipping limit, which keeps logarithms finite
_MAX_EXACT_STEPS = 200_000
_STEPS_PER_CLASS = 5_000
_MAX_STEP_LOG_ODDS = 5e-4


@dataclass(frozen=True, eq=False)
class ScoredData:
    """One column of scores for `positive_class` or, if that is None, one column for each class."""

    reference: IndexArray
    values: FloatArray
    weights: FloatArray | None  # None: every weight is 1
    positive_class: int | None
    has_probabilities: Batched
    bin_error: float = 0.0
    # One class of a multiclass task, used only for rank metrics.
    is_one_vs_rest: bool = False
    _recalibration_cache: dict[bool, LogisticCoefficients] = field(default_factory=dict, init=False)

    def to_one_vs_rest(self, class_index: int) -> ScoredData:
        """Return the one-vs-rest scores of `class_index`. A single column is negated."""
        if self.positive_class is not None:
            return replace(
                self, values=-self.values, positive_class=class_index, has_probabilities=False
            )
        class_scores = self.values[:, class_index : class_index + 1]
        return replace(self, values=class_scores, positive_class=class_index, is_one_vs_rest=True)

    def to_top_label(self) -> ScoredData:
        """Return the maximum multiclass score, with a correct prediction as the positive class."""
        max_scores = self.values.max(axis=1, keepdims=True)
        # A tie for the maximum counts as correct, so that the class order has no effect.
        is_correct = self.true_class_scores == max_scores[:, 0]
        return replace(
            self, reference=is_correct.astype(np.intp), values=max_scores, positive_class=1
        )

    @property
    def is_positive(self) -> BoolArray:
        is_positive: BoolArray = self.reference == self.positive_class
        return is_positive

    @cached_property
    def true_class_scores(self) -> FloatArray:
        """The multiclass score of each entry's true class."""
        return np.take_along_axis(self.values, self.reference[:, None], axis=1)[:, 0]

    @cached_property
    def true_class_rank_counts(self) -> tuple[IndexArray, IndexArray]:
        """The numbers of classes whose score exceeds, and equals, that of each true class."""
        class_scores = self.true_class_scores[:, None]
        return (self.values > class_scores).sum(axis=1), (self.values == class_scores).sum(axis=1)

    @cached_property
    def ranking(self) -> Ranking:
        scores = self.values[:, 0]
        is_positive = self.is_positive
        if self.weights is None:
            ranking = Ranking.from_rows(scores, is_positive)
        else:
            ranking = Ranking.from_weighted_rows(scores, is_positive, self.weights)
        # The unpooled rankings of 1,000 classes would not fit in memory.
        if self.is_one_vs_rest:
            return ranking.pool_scores(np.flatnonzero(_get_run_start_mask(ranking.positives)))
        return ranking

    @cached_property
    def steps(self) -> RankingSteps:
        """The ranking for influence functions and fits, pooled above `_MAX_EXACT_STEPS` scores."""
        ranking = self.ranking
        if isinstance(ranking, RankingSteps):
            return ranking
        if len(ranking.scores) <= _MAX_EXACT_STEPS:
            return RankingSteps(**vars(ranking), min_scores=ranking.scores)
        return ranking.pool_scores(_find_step_starts(ranking, self.has_probabilities))

    def compute_log_odds(self) -> FloatArray:
        """Return the log odds of each step's score."""
        log_odds: FloatArray = special.logit(clip_probabilities(self.steps.scores))
        return log_odds

    def fit_recalibration(self, fits_slope: bool) -> LogisticCoefficients:
        """Return the cached logistic recalibration."""
        if fits_slope not in self._recalibration_cache:
            self._recalibration_cache[fits_slope] = fit_logistic_regression(
                self.steps, self.compute_log_odds(), fits_slope
            )
        return self._recalibration_cache[fits_slope]

    @cached_property
    def step_indices(self) -> IndexArray:
        """Each entry's index into the concatenation of the negative and the positive steps."""
        min_scores = self.steps.min_scores[::-1]
        step_count = len(min_scores)
        dtype = np.min_scalar_type(2 * step_count)
        step_indices = self.is_positive * dtype.type(step_count)
        step_indices += step_count
        step_indices -= count_edges_at_most(min_scores, self.values[:, 0]).astype(dtype)
        return np.asarray(step_indices)


class ScoredBatch(ScoredData):
    """The scores of a batch of groups. A padding entry repeats another, with a weight of 0."""

    @cached_property
    def ranking(self) -> RankingSteps:
        return self._ranking_with_indices[0]

    @cached_property
    def step_indices(self) -> IndexArray:
        steps, indices = self._ranking_with_indices
        return indices + self.is_positive * len(steps.scores)

    @cached_property
    def _ranking_with_indices(self) -> tuple[RankingSteps, IndexArray]:
        """The ranking, padded with steps of weight 0, and the index of each entry's step."""
        assert self.weights is not None
        negated_scores, indices = find_unique_by_group(-self.values[:, 0])
        positives = sum_by_index(indices, self.weights * self.is_positive, len(negated_scores))
        negatives = sum_by_index(indices, self.weights * ~self.is_positive, len(negated_scores))
        if self.is_one_vs_rest:
            negated_scores, runs = _pool_by_group(negated_scores, _get_run_start_mask(positives))
            positives = sum_by_index(runs, positives, len(negated_scores))
            negatives = sum_by_index(runs, negatives, len(negated_scores))
            indices = take_items(runs, indices)
        scores, tp, fp = -negated_scores, positives.cumsum(axis=0), negatives.cumsum(axis=0)
        return RankingSteps(scores, positives, negatives, tp, fp, (tp[-1], fp[-1]), scores), indices


def is_probability_matrix(values: FloatArray) -> Batched:
    """Return whether `values` are from 0 to 1 and, with several columns, each row sums to 1."""
    is_in_range = (values.min(axis=(0, 1)) >= 0) & (values.max(axis=(0, 1)) <= 1)
    column_count = values.shape[1]
    if column_count > 1 and holds_for_any(is_in_range):
        # The tolerance accepts probabilities that were rounded to two decimals.
        tolerance = min(0.005 * column_count, 0.05) + 1e-9
        is_in_range &= abs(values.sum(axis=1) - 1).max(axis=0) <= tolerance
    return select(is_in_range, True, False)


def clip_probabilities(probabilities: FloatArray) -> FloatArray:
    return probabilities.clip(MIN_PROBABILITY, 1 - MIN_PROBABILITY)


def sum_in_sorted_order(values: FloatArray, weights: FloatArray | None) -> Batched:
    """Return the weighted sum of `values`, bit-identical for any order of the entries."""
    if weights is None:
        unique_values, counts = np.unique(values, return_counts=True)
        return sum_products(unique_values, counts)
    unique_values, inverse = (
        np.unique(values, return_inverse=True) if values.ndim == 1 else find_unique_by_group(values)
    )
    return sum_products(unique_values, sum_by_index(inverse, weights, len(unique_values)))


def find_unique_by_group(values: NDArray[Any]) -> tuple[NDArray[Any], IndexArray]:
    """Return `np.unique` of each group with its inverse, padded with the group's maximum."""
    order = np.argsort(values, axis=0)
    sorted_values = take_items(values, order)
    is_start = np.ones(values.shape, bool)
    is_start[1:] = sorted_values[1:] != sorted_values[:-1]
    unique_values, sorted_inverse = _pool_by_group(sorted_values, is_start)
    inverse = np.empty_like(order)
    np.put_along_axis(inverse, order, sorted_inverse, axis=0)
    return unique_values, inverse


def _pool_by_group(values: NDArray[Any], is_start: BoolArray) -> tuple[NDArray[Any], IndexArray]:
    """Return one of `values` for each run that `is_start` begins, and each element's run index."""
    run_indices = is_start.cumsum(axis=0) - 1
    pooled_values = np.tile(values[-1], (run_indices[-1].max() + 1, 1))
    np.put_along_axis(pooled_values, run_indices, values, axis=0)
    return pooled_values, run_indices


def _get_run_start_mask(positives: FloatArray) -> BoolArray:
    """Return the steps that start a pooled run of negatives, which changes no rank metric."""
    is_start = positives > 0
    is_start[1:] |= positives[:-1] > 0
    is_start[0] = True
    return is_start


def _find_step_starts(ranking: Ranking, as_probabilities: bool) -> IndexArray:
    """Return the start indices of steps that each hold a small proportion of either class.

    For probabilities, each step also spans at most `_MAX_STEP_LOG_ODDS` in log odds.
    """
    proportions = np.linspace(0, 1, _STEPS_PER_CLASS)
    positives, negatives = ranking.totals
    ends = [
        np.searchsorted(ranking.tp, proportions * positives),
        np.searchsorted(ranking.fp, proportions * negatives),
    ]
    starts = [np.array([0]), *ends, *(end + 1 for end in ends)]
    if as_probabilities:
        high, low = special.logit(clip_probabilities(ranking.scores[[0, -1]]))
        edges = special.expit(np.arange(low, high, _MAX_STEP_LOG_ODDS))
        starts.append(len(ranking.scores) - np.searchsorted(ranking.scores[::-1], edges))
    is_start = np.zeros(len(ranking.scores), bool)
    is_start[np.concatenate(starts).clip(max=len(is_start) - 1)] = True
    return np.flatnonzero(is_start)
