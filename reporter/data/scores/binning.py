"""Round scores to narrow bins in a lazy engine when too many are distinct to collect."""

import math
from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from reporter.arrays import FloatArray
lazy from reporter.io.numeric_columns import to_numbers

# Bins per column for one score column, and for several, whose combinations are collected.
_BIN_COUNTS = {1: 1_000_000, 2: 10_000}
_EPSILON = 2.0**-52
_LOG_ODDS_RANGE = -2 * math.log(_EPSILON)


@dataclass(frozen=True)
class ScoreBins:
    """The bins of one score column. The engine computes only bin indices, in a small expression."""

    min_score: float
    max_score: float
    bin_count: int
    threshold: float | None

    @property
    def max_error(self) -> float:
        """The maximum rounding error of a probability, in log odds."""
        return _LOG_ODDS_RANGE / self.bin_count / 2

    @property
    def _is_probability(self) -> bool:
        """Whether the scores are probabilities, whose bins are uniform in log odds."""
        return self.min_score >= 0 and self.max_score <= 1

    def build_index_expression(self, column: str) -> nw.Expr:
        """Return an expression for the bin index, plus 0.25 at or above the threshold."""
        score = nw.col(column)
        if self._is_probability:
            clipped = score.clip(_EPSILON, 1 - _EPSILON)
            coordinate = (clipped / (1 - clipped)).log() * (self.bin_count / _LOG_ODDS_RANGE)
        else:
            coordinate = (score - self.min_score) * (
                self.bin_count / (self.max_score - self.min_score)
            )
        bin_index = coordinate.round() + score * 0  # restores the nulls that `clip` replaced
        if self.threshold is None:
            return bin_index
        return bin_index + (score >= self.threshold).cast(nw.Float64) * 0.25

    def compute_centers(self, indices: FloatArray) -> FloatArray:
        """Convert the results of `build_index_expression` to the scores at the bin centers."""
        bin_indices = np.floor(indices)
        if self._is_probability:
            centers = 1 / (1 + np.exp(bin_indices * (-_LOG_ODDS_RANGE / self.bin_count)))
        else:
            centers = self.min_score + bin_indices * (
                (self.max_score - self.min_score) / self.bin_count
            )
        if self.threshold is None:
            return np.asarray(centers)
        # Each row must stay on its side of the threshold.
        below = np.minimum(centers, math.nextafter(self.threshold, -math.inf))
        above = np.maximum(centers, self.threshold)
        return np.asarray(np.where(indices > bin_indices, above, below))


def find_bins(
    frame: Any,
    column: str,
    name: str,
    threshold: float | None,
    score_column_count: int,
    max_distinct: int,
) -> ScoreBins | None:
    """Return the bins of `column`, or None if it has at most `max_distinct` distinct values.

    NaN must already be replaced with null.
    """
    score = nw.col(column)
    distinct_scores = frame.select(score).drop_nulls().unique()
    summary = distinct_scores.select(
        min_score=score.min(), max_score=score.max(), distinct_count=nw.len()
    )
    min_score, max_score, distinct_count = summary.collect().to_arrow().to_pylist()[0].values()
    if distinct_count <= max_distinct:
        return None
    to_numbers([min_score, max_score], name)  # raises for an infinite score
    return ScoreBins(min_score, max_score, _BIN_COUNTS[min(score_column_count, 2)], threshold)
