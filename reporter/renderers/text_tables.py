"""Formatting of tables as lines of text whose columns are aligned in a terminal."""

from collections.abc import Sequence
from dataclasses import replace

from reporter.caret.r_tables import format_r_matrix, measure_display_width
from reporter.document.blocks import Cell, Matrix, Row, Table
from reporter.formatting import escape_unprintable, truncate_middle

MAX_LINE_WIDTH = 100
_MAX_LABEL_LENGTH = 32


def format_table(table: Table) -> list[str]:
    """Return the lines of `table`, with as many cell details as fit in `MAX_LINE_WIDTH`.

    The details of all columns are tried first, then those of numeric columns, and then none.
    If the table is still too wide, its column titles take two lines. After that, a table of
    numbers is split into panels.
    """
    column_indices = range(len(table.columns))
    all_details = [i for i in column_indices if any(row.cells[i].detail for row in table.rows)]
    numeric_details = [i for i in all_details if table.columns[i].holds == "numbers"]
    for detail_indices in (all_details, numeric_details, []):
        lines = _format_lines(table, detail_indices)
        if _fits_line_width(lines):
            break
    else:
        lines = _format_panels(table)
    has_asterisks = any(_find_asterisk_rows(table, i, detail_indices) for i in column_indices)
    return [*lines, "* Statistically significant."] if has_asterisks else lines


def format_matrix(matrix: Matrix) -> list[str]:
    """Return the lines of a confusion matrix, in the layout that R prints."""
    row_names = [truncate_middle(name, 24) for name in matrix.row_names]
    column_names = [truncate_middle(name, 24) for name in matrix.column_names]
    columns = [[row[j].text or "0" for row in matrix.squares] for j in range(len(column_names))]
    return format_r_matrix(
        columns, row_names, column_names, MAX_LINE_WIDTH, axis_names=("Actual", "Predicted")
    ).splitlines()


def _fits_line_width(lines: Sequence[str]) -> bool:
    return max(map(measure_display_width, lines)) <= MAX_LINE_WIDTH


def _format_panels(table: Table) -> list[str]:
    """Return the lines of `table` without details, in panels that repeat the first column."""
    lines = _format_lines(_wrap_titles(table), [])
    column_count = len(table.columns)
    is_numeric = all(column.holds == "numbers" for column in table.columns[1:])
    if _fits_line_width(lines) or column_count <= 2 or not is_numeric:
        return lines
    middle = column_count // 2 + 1
    first = _select_columns(table, range(middle))
    second = _select_columns(table, [0, *range(middle, column_count)])
    return [*_format_panels(first), "", *_format_panels(second)]


def _select_columns(table: Table, indices: Sequence[int]) -> Table:
    rows = [replace(row, cells=[row.cells[i] for i in indices]) for row in table.rows]
    return replace(table, columns=[table.columns[i] for i in indices], rows=rows)


def _wrap_titles(table: Table) -> Table:
    """Return `table` with the last word of each column title moved to a new first row."""
    parts = [column.title.rpartition(" ") for column in table.columns]
    if not any(start for start, _, _ in parts):
        return table
    columns = [
        replace(column, title=start)
        for column, (start, _, _) in zip(table.columns, parts, strict=True)
    ]
    last_words = Row([Cell(last_word) for _, _, last_word in parts])
    return replace(table, columns=columns, rows=[last_words, *table.rows])


def _format_lines(table: Table, detail_indices: Sequence[int]) -> list[str]:
    """Return the lines of `table`, with the cell details of the columns in `detail_indices`."""
    columns: list[list[str]] = []
    label_details: list[list[str]] = []
    for index, column in enumerate(table.columns):
        texts = [column.title, *(row.cells[index].text for row in table.rows)]
        if column.holds == "labels":
            indents = ["", *("  " if row.style == "under" else "" for row in table.rows)]
            texts = [
                indent + truncate_middle(text, _MAX_LABEL_LENGTH)
                for indent, text in zip(indents, texts, strict=True)
            ]
        if asterisk_rows := _find_asterisk_rows(table, index, detail_indices):
            texts = [
                text + ("*" if i - 1 in asterisk_rows else " ") for i, text in enumerate(texts)
            ]
        columns.append(_pad_column(texts, align_right=column.holds == "numbers"))
        if index in detail_indices:
            details = _pad_column(["", *(row.cells[index].detail for row in table.rows)])
            # The detail of a label goes last, so that the label stays adjacent to its numbers.
            (label_details if column.holds == "labels" else columns).append(details)
    lines = ("  ".join(cells).rstrip() for cells in zip(*columns, *label_details, strict=True))
    return [line for line in lines if line]


def _find_asterisk_rows(
    table: Table, column_index: int, detail_indices: Sequence[int]
) -> list[int]:
    """Return the indices of the rows with a significant difference that no detail indicates."""
    if column_index in detail_indices:
        return []
    return [i for i, row in enumerate(table.rows) if row.cells[column_index].is_beyond_chance]


def _pad_column(texts: Sequence[str], align_right: bool = False) -> list[str]:
    """Pad `texts` to the same display width, in which an East Asian character counts twice."""
    escaped_texts = [escape_unprintable(text).replace("\xa0", " ") for text in texts]
    width = max(map(measure_display_width, escaped_texts))
    paddings = [" " * (width - measure_display_width(text)) for text in escaped_texts]
    return [
        padding + text if align_right else text + padding
        for text, padding in zip(escaped_texts, paddings, strict=True)
    ]
