"""Search one- and two-column conditions for an excess of loss, with Kulldorff's scan statistic.

Each pair of features takes one pass over the rows, which gives a two-dimensional histogram. The
sums for all of its conditions follow from that histogram.
"""

import heapq
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from reporter.analysis.slices.conditions import Condition, ConditionSet, Conjunction, match_all
from reporter.analysis.slices.losses import EntryLosses
from reporter.arrays import BoolArray, FloatArray, IndexArray, combine_keys, sum_by_index
from reporter.data.aggregated import MIN_SLICE_SIZE, Feature
from reporter.inference.association import compute_scan_statistics
from reporter.metrics.batching import divide

MIN_LOSS_RATIO = 1.2
_MIN_SCORE = math.log(0.05)  # the log odds of a real slice at which it is worth a test
_MAX_STEPS = 10  # for each baseline
_MAX_CONDITIONS_PER_PAIR = 4_000_000  # only columns of thousands of categories have more
_MIN_CLUSTER_COUNT = 3
_MAX_JACCARD_INDEX = 0.5
_SCORE_DECIMALS = 6  # so that the order of summation breaks no tie


@dataclass(frozen=True)
class _Candidate:
    conditions: Conjunction
    mask: BoolArray
    mean_loss: float


def absorb_slices(
    baseline: FloatArray, losses: FloatArray, weights: FloatArray, masks: Sequence[BoolArray]
) -> FloatArray:
    """Rescale `baseline` to the weighted sum of `losses`, in each intersection of `masks`.

    Each has its own factor, as the excesses of overlapping slices need not multiply.
    """
    cells, (cell_keys, *_) = combine_keys(
        [np.zeros(len(losses), bool), *masks], [2] * (len(masks) + 1)
    )
    observed, expected = (
        sum_by_index(cells, weights * item, len(cell_keys)) for item in (losses, baseline)
    )
    factors: FloatArray = divide(observed, expected, 1.0)
    return baseline * factors[cells]


class SliceSearch:
    """A greedy search on the `fractions` of the entries of `losses`."""

    def __init__(
        self, features: Sequence[Feature], losses: EntryLosses, fractions: FloatArray
    ) -> None:
        indices = np.flatnonzero(fractions)
        # Entries with a loss come first, so that their histograms need only a prefix.
        self._indices = indices = indices[np.argsort(losses.losses[indices] == 0, kind="stable")]
        self._entries = losses.entries[indices]
        self._losses = losses.losses[indices]
        self._row_counts = (losses.row_counts * fractions)[indices]
        self._weights = (losses.weights * fractions)[indices]
        self._weights *= self._row_counts.sum() / self._weights.sum()
        self._is_weighted = losses.rows.data.weight_sums is not None
        self._has_single_rows = bool((self._row_counts == 1).all())
        self._weighted_losses = (self._weights * self._losses)[: np.count_nonzero(self._losses)]
        assert losses.rows.data.entries is not None
        cluster_codes = losses.rows.data.entries.cluster_codes
        self._clusters = None if cluster_codes is None else cluster_codes[self._entries]
        self._sets = [ConditionSet(feature) for feature in features]
        self._codes = [feature.codes[self._entries] for feature in features]
        self._histogram_cache: dict[tuple[int, ...], list[FloatArray]] = {}
        self._candidates: list[_Candidate] = []

    def find_candidates(self, baselines: Sequence[FloatArray]) -> list[Conjunction]:
        """Return the slices whose loss most exceeds each of `baselines`, in the order found."""
        if not len(self._weighted_losses):
            return []
        for baseline in baselines:
            for conditions, mask in self._iter_best_slices(baseline[self._indices]):
                mean_loss = float(np.average(self._losses[mask], weights=self._weights[mask]))
                candidate = _Candidate(conditions, mask, round(mean_loss, _SCORE_DECIMALS))
                if self._can_be_confirmed(candidate) and not any(
                    self._is_near_duplicate(candidate, other) for other in self._candidates
                ):
                    self._candidates.append(candidate)
        return [candidate.conditions for candidate in self._candidates]

    def _iter_best_slices(self, baseline: FloatArray) -> Iterator[tuple[Conjunction, BoolArray]]:
        """Yield the best slice, absorb its excess into `baseline`, and repeat.

        Absorbing a slice seldom raises another's score, so only the top of the heap is rescored.
        """
        masks = [candidate.mask for candidate in self._candidates]
        expected = self._weights * absorb_slices(baseline, self._losses, self._weights, masks)
        heap: list[tuple[float, tuple[int, ...], int, Conjunction]] = [
            (-math.inf, columns, -1, ()) for columns in sorted(self._iter_column_sets())
        ]
        step = 0
        while heap and step < _MAX_STEPS:
            _, columns, scored_step, conditions = heapq.heappop(heap)
            if scored_step == step:
                masks.append(match_all(conditions, self._entries))
                yield conditions, masks[-1]
                expected = self._weights * absorb_slices(
                    baseline, self._losses, self._weights, masks
                )
                step += 1
            score, conditions = self._scan_columns(columns, expected)
            if score > _MIN_SCORE:
                heapq.heappush(heap, (-score, columns, step, conditions))

    def _iter_column_sets(self) -> Iterator[tuple[int, ...]]:
        sizes = [len(condition_set.penalties) for condition_set in self._sets]
        yield from combinations(range(len(sizes)), 1)
        for first, second in combinations(range(len(sizes)), 2):
            if sizes[first] * sizes[second] <= _MAX_CONDITIONS_PER_PAIR:
                yield first, second

    def _scan_columns(
        self, columns: tuple[int, ...], entry_expected: FloatArray
    ) -> tuple[float, Conjunction]:
        """Return the best penalized log-likelihood ratio on `columns`, and its conditions."""
        sets = [self._sets[column] for column in columns]
        cells: IndexArray = self._codes[columns[0]].astype(np.intp)
        if len(columns) == 2:
            cells *= sets[1].feature.code_count
            cells += self._codes[columns[1]]
        shape = [condition_set.feature.code_count for condition_set in sets]

        def build_histogram(values: FloatArray | None) -> FloatArray:
            prefix = cells if values is None else cells[: len(values)]
            return sum_by_index(prefix, values, math.prod(shape)).reshape(shape)

        def sum_by_condition(histogram: FloatArray) -> FloatArray:
            for condition_set in sets:
                histogram = condition_set.sum_by_condition(histogram).T
            return histogram.ravel()

        if not (histograms := self._histogram_cache.get(columns)):
            histograms = [
                build_histogram(self._weighted_losses),
                build_histogram(None if self._has_single_rows else self._row_counts),
            ]
            if self._is_weighted:
                histograms.append(build_histogram(self._weights))
                histograms.append(build_histogram(self._weights**2 / self._row_counts))
            if math.prod(shape) * len(self._sets) <= len(cells):  # no larger than the codes
                self._histogram_cache[columns] = histograms
        observed, row_counts, *weight_sums = map(sum_by_condition, histograms)
        expected = sum_by_condition(build_histogram(entry_expected))
        total = float(self._weighted_losses.sum())
        is_eligible = observed * (total - expected) > (
            MIN_LOSS_RATIO * expected * (total - observed) + 1e-9 * total**2
        )
        indices = np.flatnonzero(is_eligible & (row_counts >= MIN_SLICE_SIZE / 2))
        if not len(indices):
            return -math.inf, ()

        observed, expected = observed[indices].clip(max=total), expected[indices].clip(1e-9 * total)
        log_ratios = compute_scan_statistics(observed, expected, total)
        # A quasi-likelihood: the variance of a sum of losses is its mean times the dispersion.
        log_ratios /= self._dispersion
        if weight_sums:
            log_ratios *= weight_sums[0][indices] / weight_sums[1][indices]
        positions = np.unravel_index(indices, [len(item.penalties) for item in sets])
        scores = log_ratios - math.log(math.comb(len(self._sets), len(columns)))
        for condition_set, position in zip(sets, positions, strict=True):
            scores -= condition_set.penalties[position]
        best = scores.round(_SCORE_DECIMALS).argmax()
        return round(float(scores[best]), _SCORE_DECIMALS), [
            condition_set.get_condition(int(position[best]))
            for condition_set, position in zip(sets, positions, strict=True)
        ]

    @cached_property
    def _dispersion(self) -> float:
        """The ratio of the variance of the losses to their mean."""
        mean = np.average(self._losses, weights=self._weights)
        return float(np.average((self._losses - mean) ** 2, weights=self._weights) / mean) or 1.0

    def _can_be_confirmed(self, candidate: _Candidate) -> bool:
        """Return whether `candidate` is worse than the rest of the rows, and has enough clusters.

        An excess over the loss that the scores predict implies neither.
        """
        if candidate.mean_loss <= np.average(self._losses, weights=self._weights):
            return False
        clusters = self._clusters
        return clusters is None or len(np.unique(clusters[candidate.mask])) >= _MIN_CLUSTER_COUNT

    def _is_near_duplicate(self, candidate: _Candidate, earlier: _Candidate) -> bool:
        """Return whether `candidate` has most of the rows of `earlier`, or is its weaker margin."""
        shared_count = self._row_counts[candidate.mask & earlier.mask].sum()
        if (
            shared_count
            > _MAX_JACCARD_INDEX * self._row_counts[candidate.mask | earlier.mask].sum()
        ):
            return True
        return (
            candidate.mean_loss <= earlier.mean_loss
            and len(candidate.conditions) == len(earlier.conditions)
            and all(
                map(Condition.is_adjacent, candidate.conditions, earlier.conditions, strict=True)
            )
        )
