"""Group entries into cells, the distinct combinations of labels and partitions."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from reporter.arrays import (
    MISSING,
    FloatArray,
    IndexArray,
    combine_keys,
    compact_codes,
    renumber_codes,
    sum_by_index,
)
from reporter.data.columns.column_set import ColumnSet, EntryWeights, check_cardinality
from reporter.data.columns.fields import Field
from reporter.data.config import DataConfig
from reporter.data.labels.normalization import DistinctValues


@dataclass(frozen=True)
class CellIndex:
    """The cell of each entry, and the codes of each cell."""

    entry_cells: IndexArray  # the cell index of each entry
    entry_weights: EntryWeights  # of each entry
    keys: Mapping[Field, IndexArray]  # by column, the code of each cell
    # By model, each cell's prediction derived from scores.
    score_predictions: Mapping[str, IndexArray]

    @property
    def row_counts(self) -> FloatArray:
        return self.sum_by_cell(self.entry_weights.row_counts)

    @property
    def reference(self) -> IndexArray:
        return next(key for field, key in self.keys.items() if field.role == "reference")

    @property
    def predictions(self) -> dict[str, IndexArray]:
        column_predictions = {
            field.model: key for field, key in self.keys.items() if field.model is not None
        }
        return {**column_predictions, **self.score_predictions}

    def sum_by_cell(self, entry_values: FloatArray | None) -> FloatArray:
        """Sum `entry_values` by cell, or count the entries if it is None."""
        return sum_by_index(self.entry_cells, entry_values, len(self.reference))


def build_raw_cells(
    columns: ColumnSet, config: DataConfig, keep_entries: bool
) -> tuple[CellIndex, dict[Field, DistinctValues]]:
    """Group the entries by their raw labels, and return each column's distinct values too.

    Without `keep_entries` or weights, each cell becomes a single entry.
    """
    label_columns = columns.get_encoded_columns()
    codes = [column.codes for column in label_columns.values()]
    sizes = [len(column.values) for column in label_columns.values()]
    cell_indices, keys = combine_keys(codes, sizes)
    weights = columns.entry_weights
    row_counts = sum_by_index(cell_indices, weights.row_counts, len(keys[0]))
    is_non_empty = row_counts > 0
    if not keep_entries and weights.weight_sums is None:  # individual rows are not needed
        cell_indices = np.arange(np.count_nonzero(is_non_empty))
        weights = EntryWeights(row_counts[is_non_empty])
    elif not is_non_empty.all():
        cell_indices = compact_codes(cell_indices, is_non_empty)
    distinct_values, used_keys = {}, {}
    for (field, column), key in zip(label_columns.items(), keys, strict=True):
        used_keys[field], used_codes = renumber_codes(key[is_non_empty])
        values: Any = column.values  # an array if it holds the codes of label sets
        values = (
            values[used_codes]
            if config.has_label_sets(field.role)
            else [values[i] for i in used_codes.tolist()]
        )
        check_cardinality(field, values, config)
        distinct_values[field] = DistinctValues(
            field.description, values, column.categories, field.role, field.option
        )
    return CellIndex(cell_indices, weights, used_keys, score_predictions={}), distinct_values


def merge_cells(cells: CellIndex, score_predictions: Mapping[str, IndexArray]) -> CellIndex:
    """Merge the cells with equal keys, then split them by the `score_predictions` of each entry."""
    merged_indices, keys = _combine_nullable_keys(list(cells.keys.values()))
    entry_cells = cells.entry_cells
    if not np.array_equal(merged_indices, np.arange(len(merged_indices))):
        entry_cells = merged_indices[entry_cells]
    prediction_keys: list[IndexArray] = []
    if score_predictions:
        entry_cells, (parent_cells, *prediction_keys) = _combine_nullable_keys(
            [entry_cells, *score_predictions.values()]
        )
        keys = [key[parent_cells] for key in keys]
    return CellIndex(
        entry_cells,
        cells.entry_weights,
        keys=dict(zip(cells.keys, keys, strict=True)),
        score_predictions=dict(zip(score_predictions, prediction_keys, strict=True)),
    )


def _combine_nullable_keys(keys: list[IndexArray]) -> tuple[IndexArray, list[IndexArray]]:
    """Apply `combine_keys` to `keys` that may be MISSING, and drop the empty cells."""
    sizes = [int(key.max()) - MISSING + 1 for key in keys]
    cell_indices, cell_keys = combine_keys([key - MISSING for key in keys], sizes)
    is_non_empty = np.bincount(cell_indices, minlength=len(cell_keys[0])) > 0
    return compact_codes(cell_indices, is_non_empty), [
        key[is_non_empty] + MISSING for key in cell_keys
    ]
