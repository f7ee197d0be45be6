"""The requested columns in memory, as single rows or as the grouped rows of an engine."""

import math
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from reporter.arrays import MISSING, FloatArray, IndexArray
from reporter.data.columns.fields import Field, Role
from reporter.data.config import DataConfig
from reporter.data.label_sets.raw_sets import RawLabelSets
from reporter.data.labels.normalization import DistinctValues
from reporter.data.labels.validation import check_distinct_value_count
from reporter.errors import InputError
from reporter.io.alignment import check_indexes_aligned
from reporter.io.arrays import to_column
from reporter.io.dictionary_encoding import DictionaryColumn, dictionary_encode, take_rows
lazy from reporter.data.clusters.evidence import requires_evidence
lazy from reporter.data.label_sets.reader import read_label_sets
lazy from reporter.data.partitions.bands import is_banded
lazy from reporter.data.partitions.dates import truncate_to_dates
lazy from reporter.data.partitions.periods import check_distinct_time_count

_BLOCK_ROW_COUNT = 1 << 16
_MIN_ROWS_FOR_THREADS = 1_000_000
PROBE_ROW_COUNT = 100_000
_MAX_SPLIT_COUNT = 20


@dataclass(frozen=True)
class EntryWeights:
    """The observation count, weight sum and squared weight sum of each entry."""

    row_counts: FloatArray | None = None  # None if each entry is one observation
    weight_sums: FloatArray | None = None
    squared_weight_sums: FloatArray | None = None

    def take(self, indices: IndexArray) -> EntryWeights:
        """Select the entries at `indices`. MISSING gives one observation of weight 0."""
        return EntryWeights(
            _take_numbers(self.row_counts, indices, 1),
            _take_numbers(self.weight_sums, indices, 0),
            _take_numbers(self.squared_weight_sums, indices, 0),
        )


@dataclass(frozen=True)
class ColumnSet:
    """Columns by field. Labels are dictionary-encoded; the others are raw until parsed."""

    values: Mapping[Field, Any]
    entry_weights: EntryWeights = field(default_factory=EntryWeights)
    is_summed: bool = False  # `weights=` and `counts=` are already applied
    bin_error: float = 0.0
    unselected_row_count: float = 0

    def __len__(self) -> int:
        return len(next(iter(self.values.values())))

    def get_by_role(self, *roles: Role) -> dict[Field, Any]:
        """Return the columns that have one of `roles`."""
        return {key: column for key, column in self.values.items() if key.role in roles}

    def get_encoded_columns(self) -> dict[Field, DictionaryColumn]:
        """Return the dictionary-encoded columns."""
        return {
            key: column
            for key, column in self.values.items()
            if isinstance(column, DictionaryColumn)
        }

    def drop_roles(self, *roles: Role) -> ColumnSet:
        """Return the columns that have none of `roles`."""
        values = {key: column for key, column in self.values.items() if key.role not in roles}
        return replace(self, values=values)

    def count_observations(self, mask: Any) -> float:
        """Return the number of observations in the entries that `mask` selects."""
        row_counts = self.entry_weights.row_counts
        return float(np.count_nonzero(mask) if row_counts is None else row_counts[mask].sum())

    def take(self, indices: IndexArray) -> ColumnSet:
        """Select the entries at `indices`."""
        values = {key: take_rows(column, indices) for key, column in self.values.items()}
        return replace(self, values=values, entry_weights=self.entry_weights.take(indices))

    def collapse_rows(self) -> ColumnSet:
        """Collapse the rows to one entry per combination of labels.

        This applies only if all columns are labels, with more than `_BLOCK_ROW_COUNT` rows and at
        most that many combinations. Otherwise the columns are returned unchanged.
        """
        label_columns = self.get_encoded_columns()
        if self.entry_weights.row_counts is not None or len(label_columns) < len(self.values):
            return self
        shape = [len(column.values) for column in label_columns.values()]
        if not math.prod(shape) <= _BLOCK_ROW_COUNT < len(self):
            return self
        row_counts = np.zeros(math.prod(shape))
        for start in range(0, len(self), _BLOCK_ROW_COUNT):  # a block fits the CPU cache
            block = slice(start, start + _BLOCK_ROW_COUNT)
            cell_indices: Any = np.intp(0)
            for column in label_columns.values():
                cell_indices = cell_indices * len(column.values) + column.codes[block].astype(
                    np.intp
                )
            row_counts += np.bincount(cell_indices, minlength=len(row_counts))
        codes = np.unravel_index(np.flatnonzero(row_counts), shape)
        values = {
            key: replace(label_columns[key], codes=column_codes)
            for key, column_codes in zip(label_columns, codes, strict=True)
        }
        return replace(self, values=values, entry_weights=EntryWeights(row_counts[row_counts > 0]))

    def append_empty_rows(self, count: int) -> ColumnSet:
        """Append `count` rows in which every value is missing."""
        if not count:
            return self
        return self.take_with_nulls(np.append(np.arange(len(self)), np.full(count, MISSING)))

    def take_with_nulls(self, indices: IndexArray) -> ColumnSet:
        """Select the parsed entries at `indices`, with an empty row for MISSING."""
        values = {key: _take_with_nulls(column, indices) for key, column in self.values.items()}
        return replace(self, values=values, entry_weights=self.entry_weights.take(indices))


def read_columns(
    raw_columns: Mapping[Field, Any], config: DataConfig, *, is_sheet: bool = False
) -> ColumnSet:
    """Check that `raw_columns` are aligned and not empty, and encode the labels."""
    set_columns = {
        key: data for key, data in raw_columns.items() if config.has_label_sets(key.role)
    }
    label_sets = read_label_sets(set_columns, config, is_sheet) if set_columns else {}
    columns: dict[Field, Any] = label_sets | {
        key: to_column(
            data, key.description, allow_2d=key.role == "score" or requires_evidence(key)
        )
        for key, data in raw_columns.items()
        if key not in set_columns
    }
    first_field = next(iter(columns))
    row_count = len(columns[first_field])
    for other_field, column in columns.items():
        if len(column) != row_count:
            raise InputError(
                f"{first_field.description} has {row_count:,} values but "
                f"{other_field.description} has {len(column):,}; all columns must have the same "
                "length"
            )
    if not row_count:
        raise InputError("the input has no rows")
    check_indexes_aligned((key.description, data) for key, data in raw_columns.items())

    def encode_labels(key: Field) -> DictionaryColumn:
        column = truncate_to_dates(columns[key]) if key.role == "time" else columns[key]
        if row_count > PROBE_ROW_COUNT and not config.where:  # reject an id column early
            head = dictionary_encode(get_first_rows(column, PROBE_ROW_COUNT), key.description)
            check_cardinality(key, head.values, config)
        return dictionary_encode(column, key.description)

    label_fields = [key for key in columns if key.kind in ("class", "label") or key.role == "time"]
    label_fields = [key for key in label_fields if key not in label_sets]
    if row_count < _MIN_ROWS_FOR_THREADS:
        encoded_columns = list(map(encode_labels, label_fields))
    else:
        with ThreadPoolExecutor() as executor:  # Arrow and numpy hash without the GIL
            encoded_columns = list(executor.map(encode_labels, label_fields))
    return ColumnSet(columns | dict(zip(label_fields, encoded_columns, strict=True)))


def encode_split_column(
    column: Any, max_value_count: int = _MAX_SPLIT_COUNT
) -> DictionaryColumn | None:
    """Dictionary-encode a detected `column` of splits, folds or repeats.

    Return None if the values are not labels, or if more than `max_value_count` are distinct, as
    in a `sample` column of specimen ids.
    """
    try:
        for rows in (get_first_rows(column, 1000), column):
            encoded = dictionary_encode(rows, "split")
            if np.count_nonzero(np.bincount(encoded.codes)) > max_value_count:
                return None
    except InputError:
        return None
    return encoded


def check_cardinality(key: Field, values: Any, config: DataConfig) -> None:
    """Raise `InputError` if the distinct `values` exceed the limit for the role of `key`.

    This check precedes the normalization of each value, which is slow.
    """
    if config.has_label_sets(key.role):  # the limit is on labels, not on their combinations
        return
    if key.role == "time":
        check_distinct_time_count(key.description, values)
    if len(values) > config.policy.max_group_count and is_banded(key, values, config):
        return
    is_free_text = key.role == "prediction" and config.allows_free_text
    if key.role in ("reference", "prediction", "group", "sample", "grades") and not is_free_text:
        check_distinct_value_count(
            DistinctValues(key.description, values, (), key.role, key.option), config
        )


def get_first_rows(column: Any, count: int) -> Any:
    """Return the first `count` rows of a raw column, by position."""
    return getattr(column, "iloc", column)[:count]


def _take_with_nulls(column: Any, indices: IndexArray) -> Any:
    if isinstance(column, DictionaryColumn) and isinstance(column.values, RawLabelSets):
        return replace(column, codes=_take_numbers(column.codes, indices, len(column.values) - 1))
    if isinstance(column, DictionaryColumn):
        codes = np.where(indices == MISSING, np.intp(len(column.values)), column.codes[indices])
        return DictionaryColumn(codes, [*column.values, None], column.categories)
    return _take_numbers(column, indices, np.nan if column.dtype.kind == "f" else MISSING)


def _take_numbers(numbers: Any, indices: IndexArray, fill_value: float) -> Any:
    if numbers is None:
        return None
    result = numbers[indices]
    result[indices == MISSING] = fill_value
    return result
