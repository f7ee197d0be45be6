"""Resolve, detect and encode the columns that assign each row to a cross-validation fold."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from reporter.arrays import MISSING, combine_keys
from reporter.data.aggregated import MAX_GROUPS
from reporter.data.cells import CellIndex
from reporter.data.columns.fields import Field, Header
from reporter.data.config import DataConfig, normalize_column_name
from reporter.data.labels.normalization import DistinctValues
from reporter.data.partitions.groups import MISSING_GROUP, find_groups
from reporter.data.policy import MAX_FOLDS
from reporter.data.repeats import FoldColumn, find_repeats, is_fold_name, is_repeat_name
from reporter.errors import InputError, warn_about_input
from reporter.formatting import quote_name
from reporter.io.arrays import list_column_names

_MAX_FOLD_COLUMNS = 3
_FOLD_LABEL = re.compile(r"(?!-?\d+\.\d)\D*\d+(\D+\d+)?|[A-Za-z]")  # 3, Fold3.Rep1 or C; not 0.5


def list_fold_columns(folds: Any) -> list[Any]:
    """Return `folds=` as a list of column names and arrays.

    A list is itself an array, unless it contains arrays or only a few distinct strings.
    """
    if folds is None or folds is False:
        return []
    if folds is True:
        raise InputError(
            "`folds=` must be the column that contains each row's fold; got True; omit the "
            "option to detect the column"
        )
    if isinstance(folds, str | int):
        return [str(folds)]
    if hasattr(folds, "columns"):
        return [folds[name] for name in list_column_names(folds)]
    if not isinstance(folds, list | tuple):
        return [folds]
    if not all(item is None or np.isscalar(item) for item in folds[:_MAX_FOLD_COLUMNS]):
        return list(folds)
    are_names = len(folds) <= _MAX_FOLD_COLUMNS and all(isinstance(item, str) for item in folds)
    return list(folds) if are_names and len(set(folds)) == len(folds) else [folds]


def normalize_folds(folds: Any) -> list[Any] | Literal[False] | None:
    """Return `folds=` as a list of columns, None to detect the column, or False to use none."""
    return False if folds is False else list_fold_columns(folds) or None


def iter_fold_fields(folds: Any, header: Header) -> Iterator[Field]:
    """Yield a field for each column of `folds=`."""
    columns = list_fold_columns(folds)
    if len(columns) > _MAX_FOLD_COLUMNS:
        raise InputError(
            f"`folds=` has {len(columns):,} columns, which exceeds the limit of "
            f"{_MAX_FOLD_COLUMNS}; pass the column of folds, preceded by any column of repeats"
        )
    for number, column in enumerate(columns, 1):
        field = header.resolve_field("resample", "folds", column)
        if field.position is None:
            name = getattr(column, "name", None)
            default_name = "fold" if number == len(columns) else "repeat"
            field = replace(field, display_name=(isinstance(name, str) and name) or default_name)
        yield field


def encode_folds(
    raw_cells: CellIndex,
    distinct_values: Mapping[Field, DistinctValues],
    cells: CellIndex,
    config: DataConfig,
    *,
    has_clusters: bool,
) -> list[FoldColumn]:
    """Return the columns that identify a fold, with the role "resample", then any "repeat" column.

    There is no "repeat" column if clusters already link the rows of each observation. Repeats are
    detected even with `folds=False`, as they determine the confidence intervals.
    """
    if not config.policy.detect_partitions:
        return []
    encoder = _FoldEncoder(raw_cells, distinct_values, cells, config)
    columns = encoder.encode_requested_columns()
    if len(columns) > 1:
        repeats: FoldColumn | None = _cross_columns(columns[:-1])
    else:
        repeats = find_repeats(raw_cells, distinct_values, cells.reference)
        if not columns and config.folds is not False:
            columns = encoder.detect_fold_column(has_repeats=repeats is not None)
        if repeats and columns and encoder.count([repeats, *columns]) > encoder.count(columns):
            columns.insert(0, encoder.encode_column(repeats.field))  # fold numbers restart
        if config.cluster is not None:
            repeats = None
    if columns and (fold_count := encoder.count(columns)) > MAX_GROUPS:
        message = (
            f"{quote_name(columns[-1].field.heading)} has {fold_count:,} folds, which exceeds the "
            f"limit of {MAX_GROUPS:,}"
        )
        if config.folds is not None:
            raise InputError(f"{message}; pass `folds=False` to evaluate only the pooled rows")
        warn_about_input(f"{message}, so only the pooled rows are evaluated")
        columns = []
    encoded = [replace(item, field=replace(item.field, role="resample")) for item in columns]
    if repeats and not has_clusters and encoder.count([repeats]) > 1:
        encoded.append(replace(repeats, field=replace(repeats.field, role="repeat")))
    return encoded


class _FoldEncoder:
    """Encodes fold columns. Only the cells that have a reference count as evidence."""

    def __init__(
        self,
        raw_cells: CellIndex,
        distinct_values: Mapping[Field, DistinctValues],
        cells: CellIndex,
        config: DataConfig,
    ) -> None:
        self._raw_codes = raw_cells.keys
        self._distinct_values = distinct_values
        self._is_labelled = cells.reference != MISSING
        self._config = config

    def encode_column(self, field: Field) -> FoldColumn:
        names, lookup = find_groups(
            self._distinct_values[field], self._config.ignore_case, MAX_FOLDS, natural_sort=True
        )
        return FoldColumn(field, names, lookup[self._raw_codes[field]])

    def count(self, columns: Sequence[FoldColumn]) -> int:
        """Return the number of distinct combinations of the values of `columns`."""
        return len(np.unique(_cross_columns(columns).codes[self._is_labelled]))

    def encode_requested_columns(self) -> list[FoldColumn]:
        """Return the columns of `folds=`, with the fold last and the repeats before it."""
        fields = [field for field in self._distinct_values if field.option == "folds"]
        requested_names = [
            normalize_column_name(column) if isinstance(column, str) else None
            for column in list_fold_columns(self._config.folds)
        ]

        def get_sort_key(field: Field) -> tuple[bool, bool, int]:
            # A join with `truth=` reorders named columns.
            name = None if field.position is None else normalize_column_name(field.column_name)
            index = requested_names.index(name) if name else fields.index(field)
            return is_fold_name(field.heading), not is_repeat_name(field.heading), index

        return list(map(self.encode_column, sorted(fields, key=get_sort_key)))

    def detect_fold_column(self, *, has_repeats: bool) -> list[FoldColumn]:
        """Return the first column whose name and values denote folds, as a list of one or none."""
        requested_positions = {
            field.position for field in self._distinct_values if not field.is_detected
        }
        candidates = [
            field
            for field in self._distinct_values
            if field.role == "resample"
            or (field.role == "fold" and (has_repeats or is_fold_name(field.column_name)))
        ]
        unused_fields = []
        for field in sorted(candidates, key=lambda field: not is_fold_name(field.column_name)):
            with suppress(InputError):
                column = self.encode_column(field)
                names = {column.names[code] for code in np.unique(column.codes[self._is_labelled])}
                names.discard(MISSING_GROUP)
                if field.role == "resample":  # caret's and tidymodels' predictions
                    return [column]
                if len(names) < 2:
                    continue
                if all(map(_FOLD_LABEL.fullmatch, names)):
                    return [column]
            if field.position not in requested_positions:
                unused_fields.append(field)
        if unused_fields:
            warn_about_input(
                f"{quote_name(unused_fields[0].column_name)} is named like a column of folds, but "
                "its values are not fold numbers, so it is not used; pass the column as `folds=`, "
                "as `sample=` if it separates training rows from test rows, or pass `folds=False`"
            )
        return []


def _cross_columns(columns: Sequence[FoldColumn]) -> FoldColumn:
    """Return one column with a numbered value for each combination of `columns`."""
    if len(columns) == 1:
        return columns[0]
    codes, keys = combine_keys(
        [column.codes for column in columns], [len(column.names) for column in columns]
    )
    heading = ", ".join(column.field.heading for column in columns)
    names = tuple(map(str, range(len(keys[0]))))
    return FoldColumn(replace(columns[0].field, display_name=heading), names, codes)
