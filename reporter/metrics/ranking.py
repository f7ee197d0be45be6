"""Sorted scores with cumulative class weights.

Every sum runs over sorted values, so results are bit-identical for any row order.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from reporter.arrays import BoolArray, FloatArray, IndexArray
from reporter.metrics.batching import Batched, sum_items
from reporter.metrics.sorting import argsort_floats

_BLOCK_SIZE = 1 << 15
_MAX_BUCKETS = 1 << 18


@dataclass(frozen=True)
class Ranking:
    """The distinct scores in descending order, with the weight of each class at each.

    `tp` and `fp` are the cumulative sums of `positives` and `negatives`, and `totals` their final
    values.
    """

    scores: FloatArray
    positives: FloatArray
    negatives: FloatArray
    tp: FloatArray
    fp: FloatArray
    totals: tuple[Batched, Batched]

    @classmethod
    def from_rows(cls, scores: FloatArray, is_positive: BoolArray) -> Ranking:
        """Return the ranking of unweighted, unsorted rows."""
        scores, is_positive = _sort_descending(scores, is_positive)
        positives = is_positive.astype(np.float64)
        return cls.from_sorted(scores, positives, 1 - positives)

    @classmethod
    def from_weighted_rows(
        cls, scores: FloatArray, is_positive: BoolArray, weights: FloatArray
    ) -> Ranking:
        """Return the ranking of unsorted rows with non-negative `weights`."""
        order, scores = argsort_floats(scores)
        signed_weights = np.where(is_positive, weights, -weights).take(order)[::-1]
        positives = np.maximum(signed_weights, 0)
        return cls.from_sorted(scores[::-1], positives, positives - signed_weights)

    @classmethod
    def from_sorted(
        cls, scores: FloatArray, positives: FloatArray, negatives: FloatArray
    ) -> Ranking:
        """Return the ranking of `scores` that are in descending order and may repeat."""
        is_distinct = np.concatenate([[True], scores[1:] != scores[:-1]])
        if not is_distinct.all():
            starts = np.flatnonzero(is_distinct)
            scores = scores[starts]
            positives = np.add.reduceat(positives, starts)
            negatives = np.add.reduceat(negatives, starts)
        tp = np.cumsum(positives)
        fp = np.cumsum(negatives)
        return cls(scores, positives, negatives, tp, fp, (float(tp[-1]), float(fp[-1])))

    @property
    def has_both_classes(self) -> Batched:
        return (self.totals[0] > 0) & (self.totals[1] > 0)

    def pool_scores(self, starts: IndexArray) -> RankingSteps:
        """Return the ranking in which the scores from each of `starts` to the next are tied."""
        ends = np.append(starts[1:], len(self.scores)) - 1
        max_scores = self.scores[starts]
        min_scores = self.scores[ends]
        return RankingSteps(
            scores=min_scores + (max_scores - min_scores) / 2,
            positives=np.add.reduceat(self.positives, starts),
            negatives=np.add.reduceat(self.negatives, starts),
            tp=self.tp[ends],
            fp=self.fp[ends],
            totals=self.totals,
            min_scores=min_scores,
        )

    def iter_blocks(self) -> Iterator[Ranking]:
        """Yield slices that fit in the CPU cache, which halves the time of array operations."""
        arrays = self.scores, self.positives, self.negatives, self.tp, self.fp
        for start in range(0, len(self.scores), _BLOCK_SIZE):
            scores, positives, negatives, tp, fp = (x[start : start + _BLOCK_SIZE] for x in arrays)
            yield Ranking(scores, positives, negatives, tp, fp, self.totals)

    def sum(self, compute_terms: Callable[[Ranking], FloatArray]) -> Batched:
        """Return the sum of `compute_terms` over all blocks."""
        return sum(sum_items(compute_terms(block)) for block in self.iter_blocks())

    def count_negatives_below(self) -> FloatArray:
        """Return the negative weight below each score, with ties counted as half."""
        return np.asarray(self.totals[1] - self.fp + self.negatives / 2)

    def count_concordant_pairs(self) -> Batched:
        """Return the weight of the pairs whose positive ranks higher, with ties counted as half."""
        return self.sum(lambda block: block.positives * block.count_negatives_below())

    def count_positives_above(self) -> FloatArray:
        """Return the positive weight above each score, with ties counted as half."""
        return self.tp - self.positives / 2

    def count_outcomes_at(self, thresholds: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the true positive and false positive weights at each of `thresholds`."""
        ascending_scores = self.scores[::-1]
        last_indices = (
            len(ascending_scores)
            - 1
            - np.array([bisect_left(ascending_scores, x) for x in thresholds], np.intp)
        )
        return np.where(last_indices < 0, 0, self.tp[last_indices]), np.where(
            last_indices < 0, 0, self.fp[last_indices]
        )


@dataclass(frozen=True)
class RankingSteps(Ranking):
    """A ranking of limited length, in which one step may pool adjacent scores."""

    min_scores: FloatArray


def _sort_descending(scores: FloatArray, is_positive: BoolArray) -> tuple[FloatArray, BoolArray]:
    # `sort` is several times faster than `argsort`, which then only merges two sorted runs.
    positive_count = np.count_nonzero(is_positive)
    by_class = np.concatenate([scores[is_positive], scores[~is_positive]])
    by_class[:positive_count].sort()
    by_class[positive_count:].sort()
    order = np.argsort(by_class, kind="stable")[::-1]
    return by_class[order], order < positive_count


def count_edges_at_most(edges: FloatArray, values: FloatArray) -> IndexArray:
    """Return `np.searchsorted(edges, values, "right")`, for values that are at least `edges[0]`.

    It is faster because a uniform grid of buckets leaves few edges to search for each value.
    """
    bucket_count = min(len(values) // 8, _MAX_BUCKETS) + 1
    with np.errstate(all="ignore"):
        scale = bucket_count / (values.max() - edges[0])
    if not 0 < scale < np.inf:
        return np.searchsorted(edges, values, "right")

    def compute_bucket_indices(numbers: FloatArray) -> IndexArray:
        coordinates: FloatArray = (numbers - edges[0]) * scale
        return coordinates.astype(np.intp)

    bucket_edge_counts = np.bincount(compute_bucket_indices(edges), minlength=bucket_count + 1)
    preceding_edge_counts = np.cumsum(bucket_edge_counts) - bucket_edge_counts
    next_edge = np.append(edges, np.inf)
    counts: IndexArray = np.empty(len(values), np.min_scalar_type(len(edges)))
    for start in range(0, len(values), _BLOCK_SIZE):
        block = values[start : start + _BLOCK_SIZE]
        block_counts = preceding_edge_counts[compute_bucket_indices(block)]
        block_counts += block >= next_edge[block_counts]
        unresolved = np.flatnonzero(block >= next_edge[block_counts])
        # Searching for sorted values has better cache locality.
        unresolved = unresolved[np.argsort(block[unresolved])]
        block_counts[unresolved] = np.searchsorted(edges, block[unresolved], "right")
        counts[start : start + _BLOCK_SIZE] = block_counts
    return counts
