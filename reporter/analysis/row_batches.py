"""The rows of several groups as one batch, whose tables and scores have a group axis."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reporter.analysis.rows import ALL_ENTRIES, RowSubset
from reporter.arrays import BoolArray, FloatArray, IndexArray, sum_by_index
from reporter.metrics.batching import Batched
from reporter.metrics.scored_data import ScoredBatch, find_unique_by_group


@dataclass(frozen=True, eq=False)
class RowBatch(RowSubset):
    """Disjoint subsets of the same data. `cells` and `entries` list them one after another.

    Each subset needs at least one cell and, if the data has entries, one entry. It may not hold
    repeats of an observation.
    """

    cell_groups: IndexArray = field(kw_only=True)  # the group index of each cell of `data`
    group_count: int = field(kw_only=True)
    scored_data_type = ScoredBatch

    @classmethod
    def from_subsets(cls, subsets: Sequence[RowSubset]) -> RowBatch:
        data = subsets[0].data
        cells = np.concatenate([rows.cells for rows in subsets])
        cell_groups = np.zeros(len(data.reference), np.min_scalar_type(len(subsets)))
        cell_groups[cells] = np.arange(len(subsets)).repeat([len(rows.cells) for rows in subsets])
        entries = (
            ALL_ENTRIES
            if data.entries is None
            else np.concatenate([np.asarray(rows.entries) for rows in subsets])
        )
        return cls(
            data,
            cells,
            entries,
            subsets[0].frame,
            cell_groups=cell_groups,
            group_count=len(subsets),
        )

    @cached_property
    def row_count(self) -> Batched:
        return self._sum_cells(self.data.counts)

    @cached_property
    def entry_row_count(self) -> Batched:
        row_counts = self._entries.row_counts
        weights = None if row_counts is None else row_counts[self.entries]
        return sum_by_index(self._entry_groups, weights, self.group_count)

    @cached_property
    def cluster_count(self) -> Batched:
        if self.data.cluster_column is None:
            return None
        codes, code_count = self._dense_cluster_codes
        is_used = np.arange(code_count)[:, None] <= codes.max(axis=0)
        multiplicity = self.cluster_multiplicity
        return (is_used if multiplicity is None else is_used * multiplicity).sum(axis=0)

    def _sum_cells(self, values: FloatArray) -> Batched:
        return sum_by_index(self.cell_groups[self.cells], values[self.cells], self.group_count)

    def _sum_cells_by_index(self, indices: IndexArray, values: FloatArray, size: int) -> FloatArray:
        keys = indices * self.group_count + self.cell_groups[self.cells]
        sums = sum_by_index(keys, values[self.cells], size * self.group_count)
        return sums.reshape(size, self.group_count)

    def _arrange_cells(self, values: NDArray[Any]) -> NDArray[Any]:
        indices, _ = self._cell_layout
        return np.asarray(values[indices])

    def _arrange_cell_weights(self, weights: FloatArray) -> FloatArray:
        indices, is_present = self._cell_layout
        return np.where(is_present, weights[self.cells][indices], 0.0)

    def _arrange_entries(self, values: NDArray[Any]) -> NDArray[Any]:
        indices, _ = self._entry_layout
        return np.asarray(np.moveaxis(values[indices], 1, -1))

    def _arrange_weights(self, weights: FloatArray | None) -> FloatArray:
        indices, is_present = self._entry_layout
        return np.where(is_present, 1.0 if weights is None else weights[self.entries][indices], 0.0)

    @cached_property
    def _entry_groups(self) -> IndexArray:
        return self.cell_groups[self._entry_cells]

    @property
    def _entry_weights(self) -> FloatArray:
        return self._item_weights

    @cached_property
    def _cell_layout(self) -> tuple[IndexArray, BoolArray]:
        return _build_layout(self.cell_groups[self.cells], self.group_count)

    @cached_property
    def _entry_layout(self) -> tuple[IndexArray, BoolArray]:
        return _build_layout(self._entry_groups, self.group_count)

    @cached_property
    def _renumbered_clusters(self) -> tuple[IndexArray, IndexArray]:
        assert self._entries.cluster_codes is not None
        codes = self._arrange_entries(self._entries.cluster_codes[self.entries])
        distinct_codes, dense_codes = find_unique_by_group(codes)
        return dense_codes, distinct_codes


def _build_layout(groups: IndexArray, group_count: int) -> tuple[IndexArray, BoolArray]:
    """Return each group's indices in the sorted `groups`, and the mask that excludes the padding.

    The padding repeats a group's last index.
    """
    sizes = np.bincount(groups, minlength=group_count)
    offsets = np.arange(sizes.max())[:, None]
    return sizes.cumsum() - sizes + np.minimum(offsets, sizes - 1), offsets < sizes
