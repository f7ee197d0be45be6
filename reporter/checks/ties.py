"""Tell copied rows from the ties that rounding and discrete models produce.

Rounding puts scores on a grid, so the occupancy of adjacent grid points predicts its ties. A
discrete model, such as a tree, ties rows of different classes, which copying never does.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import neg

import numpy as np

from reporter.analysis.partitions import Subgroup
from reporter.arrays import BoolArray, FloatArray, IndexArray
from reporter.config.model_names import CANDIDATE
from reporter.metrics.ranking import Ranking

MIN_DISTINCT_SCORES = 25  # with fewer, the scores are discrete
_WINDOW_SIZE = 64  # the number of adjacent distinct scores that share an estimate of the grid
_MAX_GRID_OCCUPANCY = 0.3
_MIN_SPARSE_PROPORTION = 0.2  # limits the extrapolation from the rows that are not on a dense grid
_MAX_CHANCE_PROPORTION = 1 / 3  # of the ties
_MIN_COPY_COUNT = 5
_MIN_GAP_ULPS = 1000
_MIN_EXPECTED_DISCORDANCE = 3  # with fewer discordant ties expected, observing none is inconclusive
# A score of more rows than both of these is a point mass, such as a probability saturated at 1.
_MAX_TIE_SIZE = 5
_MAX_TIE_PROPORTION = 0.01
# A long ranking is examined in this many evenly spaced ranges, each of this many scores.
_RANGE_COUNT = 100
_RANGE_SIZE = 2000


@dataclass(frozen=True)
class _ScoreCounts:
    """The distinct scores in descending order, with the row count of each class at each."""

    scores: FloatArray
    positives: FloatArray
    negatives: FloatArray

    @classmethod
    def from_ranges(cls, ranking: Ranking, ranges: Sequence[tuple[float, float]]) -> _ScoreCounts:
        """Return the part of `ranking` within `ranges`, each a maximum and a minimum score."""
        slices = [
            slice(
                bisect_left(ranking.scores, -max_score, key=neg),
                bisect_right(ranking.scores, -min_score, key=neg),
            )
            for max_score, min_score in ranges
        ]
        arrays = ranking.scores, ranking.positives, ranking.negatives
        return cls(*(np.concatenate([array[part] for part in slices]) for array in arrays))

    @cached_property
    def row_counts(self) -> FloatArray:
        return self.positives + self.negatives

    @cached_property
    def gaps(self) -> FloatArray:
        return -np.diff(self.scores)

    @cached_property
    def windows(self) -> tuple[IndexArray, IndexArray]:
        """The start indices and sizes of consecutive windows of `gaps`."""
        starts = np.arange(0, max(len(self.gaps) - _WINDOW_SIZE, 0) + 1, _WINDOW_SIZE)
        return starts, np.diff(starts, append=len(self.gaps))

    @cached_property
    def is_grid_step(self) -> BoolArray:
        """Whether each gap is the smallest of its window, and another gap there equals it."""
        starts, sizes = self.windows
        is_min_gap = self.gaps <= 1.01 * np.repeat(np.minimum.reduceat(self.gaps, starts), sizes)
        return is_min_gap & np.repeat(np.add.reduceat(is_min_gap, starts, dtype=np.intp) > 1, sizes)

    @cached_property
    def grid_occupancy(self) -> FloatArray:
        """The proportion of occupied grid points around each score; 0 if there is no grid."""
        starts, sizes = self.windows
        step_counts = np.add.reduceat(self.is_grid_step, starts, dtype=np.intp)
        occupancy = np.repeat(step_counts / sizes, sizes)
        return np.append(occupancy, occupancy[-1])

    @cached_property
    def is_continuous(self) -> BoolArray:
        """Whether each score is neither a point mass nor at the limit of the resolution.

        Probabilities that saturate tie on adjacent grid points, or adjacent floating-point numbers.
        """
        max_tie_size = max(_MAX_TIE_SIZE, _MAX_TIE_PROPORTION * self.row_counts.sum())
        is_narrow = self.gaps < _MIN_GAP_ULPS * np.spacing(abs(self.scores[1:]))
        is_narrow |= self.is_grid_step & (
            np.append(self.is_grid_step[1:], True) | np.append(True, self.is_grid_step[:-1])
        )
        return (
            (self.row_counts <= max_tie_size)
            & (self.grid_occupancy < _MAX_GRID_OCCUPANCY)
            & ~(np.append(is_narrow, True) | np.append(True, is_narrow))
        )

    @property
    def rows_per_grid_point(self) -> FloatArray:
        """The Poisson rate that gives `grid_occupancy`."""
        return -np.log1p(-self.grid_occupancy.clip(max=_MAX_GRID_OCCUPANCY))

    def subtract_chance_ties(self, tie_counts: FloatArray, rounding_counts: FloatArray) -> float:
        """Return the number of ties that rounding does not explain, or 0 if chance explains many.

        `tie_counts` and `rounding_counts` are the observed and expected ties at each score.
        """
        tie_count = tie_counts[self.is_continuous].sum()
        rounding_count = rounding_counts[self.is_continuous].sum()
        if rounding_count > _MAX_CHANCE_PROPORTION * tie_count or self._has_discrete_ties():
            return 0
        copy_count = float(tie_count - rounding_count)
        return copy_count if copy_count >= _MIN_COPY_COUNT else 0

    def _has_discrete_ties(self) -> bool:
        """Return whether tied rows differ in class at a rate comparable to adjacent scores.

        If adjacent scores seldom differ in class either, many ties of over two rows also count.
        """
        tied = np.flatnonzero(self.is_continuous & (self.row_counts > 1))
        adjacent = abs(tied - 1)
        sizes = self.row_counts[tied]
        rates = self.positives[tied] / sizes
        adjacent_rates = self.positives[adjacent] / self.row_counts[adjacent]
        tied_discordance = 2 * rates * (1 - rates) * sizes / (sizes - 1)
        adjacent_discordance = rates + adjacent_rates - 2 * rates * adjacent_rates
        if adjacent_discordance.sum() < _MIN_EXPECTED_DISCORDANCE and (
            np.count_nonzero(sizes > 2) > _MAX_CHANCE_PROPORTION * len(sizes)
        ):
            return True
        return bool(tied_discordance.sum() > _MAX_CHANCE_PROPORTION * adjacent_discordance.sum())


def get_row_ranking(sample: Subgroup, min_tie_rate: float = 0) -> Ranking | None:
    """Return the candidate's ranking of `sample` in row counts, whatever the weights.

    Return None if there are no scores, if they are binned or discrete, or if under `min_tie_rate`
    of the rows repeat a score.
    """
    evaluation, entries = sample.evaluation, sample.rows.data.entries
    if entries is None or entries.bin_error or not evaluation.has_scores:
        return None
    rows = sample.rows.labelled_rows.select_answered(CANDIDATE)
    rows = rows.positive_weight_rows.select_scored(CANDIDATE)
    if (scored_data := rows.get_scored_data(CANDIDATE)) is None:
        return None
    scored_data = evaluation.task.to_binary_scores(scored_data)
    distinct_count = len(scored_data.ranking.scores)
    if not MIN_DISTINCT_SCORES <= distinct_count <= (1 - min_tie_rate) * rows.entry_row_count:
        return None
    if entries.weight_sums is None:
        return scored_data.ranking
    row_counts = None if entries.row_counts is None else entries.row_counts[rows.entries]
    return replace(scored_data, weights=row_counts).ranking


def count_duplicates(ranking: Ranking) -> float:
    """Estimate the number of rows of `ranking` that repeat another row's score and class."""
    counts = _ScoreCounts.from_ranges(ranking, _select_score_ranges(ranking))
    tie_counts = (counts.positives - 1).clip(min=0) + (counts.negatives - 1).clip(min=0)
    # An occupied point of a sparse grid has about half the Poisson rate in further rows.
    duplicate_count = counts.subtract_chance_ties(tie_counts, counts.rows_per_grid_point / 2)
    duplicate_count *= len(ranking.scores) / len(counts.scores)
    # Rounding hides the duplicates on a dense grid, which are assumed to be as frequent.
    is_sparse = counts.grid_occupancy < _MAX_GRID_OCCUPANCY
    sparse_proportion = float(counts.row_counts[is_sparse].sum() / counts.row_counts.sum())
    return duplicate_count / max(sparse_proportion, _MIN_SPARSE_PROPORTION)


def count_copies(ranking: Ranking, source_ranking: Ranking) -> float:
    """Estimate the number of rows of `ranking` that copy a score and class of `source_ranking`."""
    ranges = _select_score_ranges(ranking)
    counts = _ScoreCounts.from_ranges(ranking, ranges)
    source = _ScoreCounts.from_ranges(source_ranking, ranges)
    negated_scores, pooled_indices = np.unique(
        -np.concatenate([counts.scores, source.scores]), return_inverse=True
    )
    pooled = _ScoreCounts(
        -negated_scores,
        np.bincount(pooled_indices, np.concatenate([counts.positives, source.positives])),
        np.bincount(pooled_indices, np.concatenate([counts.negatives, source.negatives])),
    )
    indices = pooled_indices[: len(counts.scores)]
    tie_counts, rounding_counts = np.zeros((2, len(pooled.scores)))
    tie_counts[indices] = counts.positives * (pooled.positives[indices] > counts.positives)
    tie_counts[indices] += counts.negatives * (pooled.negatives[indices] > counts.negatives)
    source_proportion = source.row_counts.sum() / pooled.row_counts.sum()
    rounding_counts[indices] = source_proportion * pooled.rows_per_grid_point[indices]
    copy_count = pooled.subtract_chance_ties(tie_counts, rounding_counts)
    return copy_count * len(ranking.scores) / len(counts.scores)


def _select_score_ranges(ranking: Ranking) -> list[tuple[float, float]]:
    """Return the maximum and minimum score of each range of `ranking` to examine."""
    scores = ranking.scores
    if len(scores) <= _RANGE_COUNT * _RANGE_SIZE:
        return [(np.inf, -np.inf)]
    starts = np.arange(_RANGE_COUNT) * (len(scores) // _RANGE_COUNT)
    return list(zip(scores[starts], scores[starts + _RANGE_SIZE - 1], strict=True))
