"""Locate a confusion table among the titles, labels and notes of a text file or sheet."""

import re
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import numpy as np

from reporter.data.config import COUNT_NAMES, infer_axis_role, normalize_column_name
from reporter.data.labels.normalization import ClassSet
from reporter.data.tables.raw_table import RawTable, split_axis_name
from reporter.errors import InputError
from reporter.io.csv.layout import rank_delimiters, split_rows
from reporter.io.inputs import PreparedInput
from reporter.io.number_parsing import check_decimal_points, parse_numbers
from reporter.io.spreadsheet import check_formulas_calculated, format_cells, parse_unique_sheet

TextCells = list[list[str]]
_NUMERIC = re.compile(r"[+-]?[\d.,]*\d[\d.,]*([eE][+-]?\d+)? ?%?")
_MAX_PREAMBLE_ROWS = 20


def read_raw_table(file: PreparedInput, sheet: str | None) -> RawTable:
    """Return the confusion table in a delimited file or a workbook."""
    match file.file_format:
        case "workbook":
            table = _read_workbook_table(file, sheet)
        case "delimited":
            table = _read_delimited_table(file)
        case _:
            raise InputError(
                f"a confusion table must be a CSV, TSV or spreadsheet file; got {file.name} "
                f"({file.file_format})"
            )
    return replace(table, origin=file.build_origin())


def _read_workbook_table(file: PreparedInput, sheet: str | None) -> RawTable:
    def parse_sheet(name: str, rows: list[list[Any]]) -> RawTable:
        check_formulas_calculated(file, name)
        return _find_table(_trim_cells(list(map(format_cells, rows))))

    return parse_unique_sheet(file, sheet, parse_sheet)


def _read_delimited_table(file: PreparedInput) -> RawTable:
    """Return the table in `file`, parsed with the first delimiter that yields one.

    The delimiters are in the order of `rank_delimiters`. If all fail, the first error is raised.
    """
    with file.open_text() as text:
        lines = text.readlines()
    errors = []
    for delimiter in rank_delimiters(lines):
        rows = split_rows(lines, delimiter)
        try:
            if delimiter == ";":
                numbers = (cell for row in rows for cell in row if _NUMERIC.fullmatch(cell))
                check_decimal_points(numbers, "the table")
            return _find_table(_trim_cells(rows))
        except InputError as error:
            errors.append(error)
    raise errors[0]


def _trim_cells(cells: TextCells) -> TextCells:
    """Return `cells` without empty rows, empty columns and the notes below the last number."""
    rows = [[cell.strip() for cell in row] for row in cells if "".join(row).strip()]
    while rows and not any(map(_NUMERIC.fullmatch, rows[-1])):
        rows.pop()
    if not rows:
        raise InputError(
            "no table of numbers was found; the cell separator must be a comma, a semicolon or a "
            "tab character"
        )
    nonempty_columns = [column for column in zip_longest(*rows, fillvalue="") if any(column)]
    return [list(row) for row in zip(*nonempty_columns, strict=True)]


def _find_table(rows: TextCells) -> RawTable:
    """Parse the table whose header is among the first `_MAX_PREAMBLE_ROWS` of `rows`.

    The supported layouts are long form, unlabeled, labeled on both axes and labeled by column.
    """
    for header_index, header in enumerate(rows[:_MAX_PREAMBLE_ROWS]):
        body = rows[header_index + 1 :]
        if _is_long_form(header, body):
            return _parse_long_form(header[-3:], [row[-3:] for row in body])
        if all(map(_NUMERIC.fullmatch, header)):
            # pandas numbers the columns of a frame that has no labels.
            is_numbering = header == [str(i) for i in range(len(body))]
            return _parse_cells(body if is_numbering else [header, *body])
        if not header[-1] and all(header[:-1]) and set(header[:-1]) == {row[0] for row in body}:
            # R's write.table omits the corner cell.
            header = rows[header_index] = ["", *header[:-1]]
        for label_column in (0, 1):
            if body and (
                table := _parse_labeled_table(rows[: header_index + 1], body, label_column)
            ):
                return table
        if all(header) and body and all(map(_NUMERIC.fullmatch, body[0])):
            return replace(_parse_cells(body), column_labels=header)
    raise InputError(
        "no confusion table was found; the row labels and the column labels of the table must be "
        "the same classes"
    )


def _is_long_form(header: list[str], body: TextCells) -> bool:
    """Return whether the rows each contain two labels and a count."""
    if len(header) < 3 or normalize_column_name(header[-1]) not in COUNT_NAMES:
        return False
    # With the classes Y and N, the header N is a class, and a row's last two cells are numbers.
    is_row_label = any(header[-1] in row[:2] for row in body)
    return not (is_row_label and all(map(_NUMERIC.fullmatch, body[-1][-2:])))


def _parse_labeled_table(
    header_rows: TextCells, data_rows: TextCells, label_column: int
) -> RawTable | None:
    """Parse a table that has labels on both axes, or return None if the layout does not fit.

    The labels are in the last of `header_rows`, and in column `label_column` of `data_rows`.
    """
    header = header_rows[-1][label_column + 1 :]
    if not (header and all(header)):
        return None
    corner = header_rows[-1][label_column]
    column_axis_cells = header_rows[-2][label_column + 1 :] if len(header_rows) > 1 else []
    if len(data_rows) > 1 and not any(data_rows[0][label_column + 1 :]):
        # pandas puts the index's name in a separate row, and the columns' name in the corner.
        column_axis_cells = [corner]
        corner = data_rows[0][label_column]
        data_rows = data_rows[1:]
    raw_row_labels = [row[label_column] for row in data_rows]
    if not all(raw_row_labels):
        return None
    row_axis_name, row_labels = split_axis_name(raw_row_labels)
    column_axis_name, column_labels = split_axis_name(header)
    if row_axis_name == column_axis_name:  # classes such as "true_a" and "true_b" keep their names
        row_axis_name = column_axis_name = None
        row_labels, column_labels = raw_row_labels, header
    body = [row[label_column + 1 :] for row in data_rows]
    classes = ClassSet(tuple(column_labels))
    if all(classes.find_index(label) is None for label in row_labels[:50]):
        return None if corner else _parse_numbered_rows(body, row_labels, column_labels)
    # A corner such as "actual / predicted" names both axes.
    before_slash, *after_slash = re.split(r"\s*[\\/]\s*", corner)
    row_axis_cells = [row[0] for row in data_rows] if label_column else []
    return replace(
        _parse_cells(body),
        row_labels=row_labels,
        column_labels=column_labels,
        axis_names=(
            row_axis_name or _find_axis_name([before_slash, *row_axis_cells]),
            column_axis_name or _find_axis_name([*after_slash, *column_axis_cells]),
        ),
    )


def _find_axis_name(cells: list[str]) -> str | None:
    return next(filter(infer_axis_role, cells), None)


def _parse_numbered_rows(
    body: TextCells, row_labels: list[str], column_labels: list[str]
) -> RawTable | None:
    """Parse a matrix whose rows R's write.csv numbered, or return None if they are not 1, 2, ..."""
    if row_labels != [str(i + 1) for i in range(len(column_labels))]:
        return None
    is_unnamed = column_labels == [f"V{number}" for number in row_labels]
    return replace(_parse_cells(body), column_labels=None if is_unnamed else column_labels)


def _parse_long_form(header: list[str], rows: TextCells) -> RawTable:
    """Parse a table with one row per cell, as R's as.data.frame lays it out."""
    counts = _parse_cells([row[2:] for row in rows])
    row_index_by_label: dict[str, int] = {}
    column_index_by_label: dict[str, int] = {}
    row_indices = [row_index_by_label.setdefault(row[0], len(row_index_by_label)) for row in rows]
    column_indices = [
        column_index_by_label.setdefault(row[1], len(column_index_by_label)) for row in rows
    ]
    cells = np.zeros((len(row_index_by_label), len(column_index_by_label)))
    np.add.at(cells, (row_indices, column_indices), counts.cells[:, 0])
    return RawTable(
        cells,
        counts.is_integer_type,
        list(row_index_by_label),
        list(column_index_by_label),
        (header[0], header[1]),
    )


def _parse_cells(rows: TextCells) -> RawTable:
    if not rows:
        raise InputError("the table is empty")
    cells = parse_numbers([cell for row in rows for cell in row], "the table")
    return RawTable(
        cells.reshape(len(rows), -1), is_integer_type=not (cells > np.floor(cells)).any()
    )
