"""Pair the predictions with a `truth=` table by row position, when there is no `id=`."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from reporter.arrays import IndexArray
from reporter.data.columns.column_set import ColumnSet
from reporter.data.columns.fields import Header
from reporter.data.columns.id_names import is_id_name
from reporter.data.columns.ids import encode_ids
from reporter.data.config import DataConfig
from reporter.data.input_table import InputTable, OpenedSource
from reporter.data.row_filter import compute_row_mask, filter_rows
from reporter.errors import InputError
from reporter.formatting import format_quantity, quote_name
from reporter.io.alignment import check_indexes_aligned
from reporter.io.arrays import to_column

_ID_ADVICE = "set `id=` to a column that both tables contain"


def require_ordered_source(data: Any, opened: OpenedSource, table_name: str) -> OpenedSource:
    """Return `opened` without its lazy engine, so that the rows are read in order.

    Raise `InputError` if the rows have no defined order, or if the table has an id column.
    """
    source = opened.source
    if id_names := list(filter(is_id_name, source.header)):
        raise InputError(
            f"{table_name} contains the id column {quote_name(id_names[0])}, so `truth=` is not "
            f"paired by position; {_ID_ADVICE}"
        )
    is_directory = isinstance(data, str | os.PathLike) and Path(data).expanduser().is_dir()
    if is_directory or (source.lazy and not source.is_file):
        raise InputError(
            f"{table_name} is a {'directory' if is_directory else 'lazy frame'}, whose rows have "
            f"no defined order, so `truth=` cannot be paired by position; {_ID_ADVICE}"
        )
    return replace(opened, source=replace(source, lazy=None))


def check_rows_aligned(data: Any, config: DataConfig, table: InputTable, truth: InputTable) -> None:
    """Raise `InputError` if rows at equal positions may be different observations.

    Both sources must still be open.
    """
    if len(table.columns) != len(truth.columns):
        raise InputError(
            f"the predictions have {format_quantity(len(table.columns), 'row')} and `truth=` has "
            f"{len(truth.columns):,}, so the rows cannot be paired by position; {_ID_ADVICE}"
        )
    blank_line_rows = _find_blank_line_rows(table, tuple(config.skip_rows or ()))
    if not np.array_equal(blank_line_rows, _find_blank_line_rows(truth)):
        raise InputError(
            "the predictions and `truth=` have blank lines at different positions, which may "
            f"misalign the rows; use NA for a missing label, or {_ID_ADVICE}"
        )
    check_indexes_aligned([("the predictions", data), ("`truth=`", config.truth)])
    _check_shared_columns(table, truth)


def select_by_position(predictions: ColumnSet, truth: ColumnSet) -> tuple[ColumnSet, ColumnSet]:
    """Apply `where=` to both tables. A row that is excluded from one is excluded from the other."""
    masks = [
        mask
        for mask in (compute_row_mask(predictions), compute_row_mask(truth))
        if mask is not None
    ]
    is_selected = np.logical_and.reduce(masks) if masks else None
    return filter_rows(predictions, is_selected), filter_rows(truth, is_selected)


def _find_blank_line_rows(table: InputTable, skip_rows: Sequence[int] = ()) -> IndexArray:
    """Return the index of the row after each blank line that lies above the last row.

    The reader also lists the lines of `skip_rows` as blank, but those are known not to be data.
    """
    text_files = table.source.get_text_rows()
    if not (text_files and len(text_files[0].blank_line_numbers)):
        return np.empty(0, np.intp)
    (text_rows,) = text_files
    line_numbers = text_rows.get_line_numbers(np.arange(text_rows.row_count))
    rows = np.searchsorted(line_numbers, np.setdiff1d(text_rows.blank_line_numbers, skip_rows))
    return rows[rows < len(table.columns)]


def _check_shared_columns(table: InputTable, truth: InputTable) -> None:
    """Raise `InputError` if a column of both tables has the same values in a different order."""
    truth_header = Header(truth.source.header)
    positions = [
        (position, truth_position)
        for position, name in enumerate(table.source.header)
        for truth_position in truth_header.find_indices(name)[:1]
        if _is_metadata(table, position) and _is_metadata(truth, truth_position)
    ]
    if not positions:
        return
    columns = table.source.read({position: "text" for position, _ in positions})
    truth_columns = truth.source.read({position: "text" for _, position in positions})
    for position, truth_position in positions:
        name = f"column {quote_name(table.source.header[position])}"
        if _is_reordered([columns[position], truth_columns[truth_position]], name):
            raise InputError(
                f"{name} contains the same values in a different order in the predictions and in "
                f"`truth=`, so the rows cannot be paired by position; {_ID_ADVICE}"
            )


def _is_metadata(table: InputTable, position: int) -> bool:
    """Return whether the column at `position` contains neither classes nor scores."""
    fields = table.columns.get_by_role("reference", "prediction", "score")
    return all(field.position != position for key in fields for field in key.members or [key])


def _is_reordered(columns: Sequence[Any], name: str) -> bool:
    """Return whether the two `columns` contain the same values in a different order."""
    try:
        first, second = encode_ids([to_column(column, name) for column in columns], name, False)
    except InputError:  # a column of lists or mappings does not identify rows
        return False
    return not np.array_equal(first, second) and np.array_equal(np.sort(first), np.sort(second))
