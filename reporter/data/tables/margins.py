"""Detect and remove a confusion table's row and column of totals."""

from dataclasses import replace

import numpy as np

from reporter.arrays import FloatArray
from reporter.data.labels.normalization import ClassSet
from reporter.data.tables.raw_table import MARGIN_LABEL_PATTERN, MAX_CELL_VALUE, RawTable
from reporter.errors import InputError
from reporter.formatting import quote_name


def remove_margins(table: RawTable, levels: ClassSet | None) -> RawTable:
    """Return `table` without its last row or column, if that contains totals."""
    row_labels = list(table.row_labels or ())
    column_labels = list(table.column_labels or ())
    # Clipping prevents the sums from overflowing.
    cells = np.nan_to_num(table.cells).clip(-MAX_CELL_VALUE, 2 * MAX_CELL_VALUE)
    has_total_row = _is_margin(row_labels[-1], column_labels, cells, levels)
    has_total_column = _is_margin(column_labels[-1], row_labels, cells.T, levels)
    has_exact_sums = all(np.allclose(rows[-1], rows[:-1].sum(axis=0)) for rows in (cells, cells.T))
    are_possible_margins = (
        has_exact_sums and _has_sum_row(cells) and row_labels[-1] == column_labels[-1]
    )
    if are_possible_margins and not (has_total_row or has_total_column):
        if levels is None:
            raise InputError(
                f"the last row and column, {quote_name(row_labels[-1])}, equal the sums of the "
                "other rows and columns, so the label may be a class or a margin; list the "
                "classes in `levels=`"
            )
        has_total_row = has_total_column = levels.find_index(row_labels[-1]) is None
    if has_total_row:
        row_labels.pop()
    if has_total_column:
        column_labels.pop()
    if not (row_labels and column_labels):
        raise InputError(
            "the table contains only totals; pass a table with one row and one column per class"
        )
    body = table.cells[: len(row_labels), : len(column_labels)]
    if has_total_row and has_total_column and has_exact_sums:
        # A pivot table leaves its zeros blank, and its totals prove that they are zeros.
        body = np.where(np.isnan(body), 0, body)
    return replace(table, cells=body, row_labels=row_labels, column_labels=column_labels)


def _is_margin(
    label: object, other_axis_labels: list[object], rows: FloatArray, levels: ClassSet | None
) -> bool:
    """Return whether the last of `rows`, whose label is `label`, contains totals."""
    name = str(label).strip()
    if not MARGIN_LABEL_PATTERN.fullmatch(name) or (levels and levels.find_index(name) is not None):
        return False
    # A class may be called ALL, but then it is on both axes and is not a sum.
    return name.lower() != "all" or label not in other_axis_labels or _has_sum_row(rows)


def _has_sum_row(rows: FloatArray) -> bool:
    """Return whether the last row is the sum of the others, within 2% for rounded proportions.

    The last column is ignored, as the corner cell is often empty.
    """
    return len(rows) > 2 and np.allclose(rows[-1, :-1], rows[:-1, :-1].sum(axis=0), rtol=0.02)
