"""Parsing of the table at the top of a printed block.

Spaces may have been collapsed, and labels may contain spaces and numbers, so the parser ignores
column positions. It relies on the rows and columns having the same labels in the same order.
A wide table is wrapped into panels, each with all the rows and some of the columns.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice, takewhile

import numpy as np

from reporter.arrays import FloatArray
from reporter.caret.parsing.lines import Line, LineCursor, MalformedBlockError
from reporter.caret.r_tables import format_r_matrix, measure_display_width, unescape_r_string
from reporter.formatting import format_quantity, quote_name

_CELL_PATTERN = re.compile(r"\d{1,60}(\.\d{1,60})?(e[+-]\d\d)?", re.ASCII)
_CELL_DIGITS = 7  # R prints a table to this many significant digits
_DEFAULT_CONSOLE_WIDTH = 80
_MIN_LIKELY_CONSOLE_WIDTH = 40  # narrower tables are assumed not to be wrapped


@dataclass(frozen=True)
class PrintedTable:
    """A parsed table, with the source lines and number format of its cells."""

    labels: tuple[str, ...]
    cells: FloatArray  # in printed orientation
    axis_names: tuple[str, str]  # of the rows, and of the columns
    has_integer_cells: bool  # every cell is an exact integer
    is_scientific: bool
    resolution: float  # the unit in the last place of the cells
    heading: Line | None  # the line that names the columns' axis
    header: Line  # of the first panel
    panels: tuple[tuple[Line, ...], ...]  # the rows of each panel

    @property
    def last_line_number(self) -> int:
        return self.panels[-1][-1].number


@dataclass(frozen=True)
class _PanelLayout:
    """A candidate layout of a table's first panel."""

    header_offset: int  # 1 below the name of the columns' axis, or 0 if there is none
    column_count: int


def read_table(cursor: LineCursor) -> PrintedTable:
    """Parse the table at `cursor` with the first valid layout, or raise the first parse error."""
    start_index = cursor.consumed_count
    errors = []
    for layout in _rank_candidate_layouts(cursor):
        try:
            return _read_with_layout(layout, cursor)
        except MalformedBlockError as error:
            errors.append(error)
            cursor.consumed_count = start_index
    raise errors[0] if errors else cursor.build_syntax_error("a table", offset=2)


def count_trailing_cells(line: Line) -> int:
    """Return the number of trailing numeric words of `line`, reserving one word for its label."""
    return len(list(takewhile(_CELL_PATTERN.fullmatch, reversed(line.words[1:]))))


def _rank_candidate_layouts(cursor: LineCursor) -> list[_PanelLayout]:
    """Return the four layouts under which the most row labels also occur in the header."""
    cell_counts = {count_trailing_cells(line) for line in islice(cursor.iter_remaining(), 1, 4)}
    # A label may end in numbers of its own, as in "grade 2".
    column_counts = {
        count - label_word_count
        for count in cell_counts
        for label_word_count in range(4)
        if count > label_word_count
    }

    def count_labels_in_header(layout: _PanelLayout) -> int:
        header, *rows = islice(cursor.iter_remaining(layout.header_offset), layout.column_count + 1)
        header_text = f" {' '.join(header.words)} "
        full_rows = (row for row in rows if count_trailing_cells(row) >= layout.column_count)
        labels = {" ".join(row.words[: -layout.column_count]) for row in full_rows}
        return sum(f" {label} " in header_text for label in labels)

    layouts = [
        _PanelLayout(offset, count)
        for offset in (1, 0)
        for count in sorted(column_counts, reverse=True)
    ]
    return sorted(layouts, key=count_labels_in_header, reverse=True)[:4]


def _read_with_layout(layout: _PanelLayout, cursor: LineCursor) -> PrintedTable:
    """Parse all panels of a table whose first panel has `layout`."""
    heading = cursor.read_line("a table") if layout.header_offset else None
    header = cursor.read_line("the table's header")
    rows = [_read_row(cursor, layout.column_count) for _ in range(layout.column_count)]
    labels = [_extract_row_label(row, layout.column_count) for row in rows]
    row_axis_name = _extract_row_axis_name(header, labels, rows)

    # If the table is wrapped, the rows go on until the second panel starts.
    while (line := cursor.peek()) and _is_table_row(line, layout.column_count):
        is_heading = heading is not None and line.words == heading.words
        if is_heading or count_columns(line, row_axis_name.split(), labels[layout.column_count :]):
            break
        rows.append(cursor.read_line("a row"))
        labels.append(_extract_row_label(line, layout.column_count))
    if len(labels) < 2:
        raise cursor.build_syntax_error("a second row")

    panels = [tuple(rows)]
    cell_texts = [row.words[-layout.column_count :] for row in rows]
    while len(cell_texts[0]) < len(labels):
        column_count = _read_panel_header(
            cursor, heading, row_axis_name, labels[len(cell_texts[0]) :]
        )
        panels.append(tuple(_read_row(cursor, column_count, label) for label in labels))
        for cells, row in zip(cell_texts, panels[-1], strict=True):
            cells += row.words[-column_count:]

    distinct_texts = {text for row in cell_texts for text in row}
    numbers = [Decimal(text) for text in distinct_texts]
    if not any(numbers):
        raise MalformedBlockError(
            rows[0].number, "the block is malformed; all cells of the table are 0"
        )
    return PrintedTable(
        labels=tuple(map(unescape_r_string, labels)),
        cells=np.array(cell_texts, dtype=np.float64),
        axis_names=(row_axis_name, heading.text.strip() if heading else ""),
        has_integer_cells=all(map(_is_exact_integer, numbers)),
        is_scientific="e" in cell_texts[0][0],
        resolution=10.0 ** max(int(number.as_tuple().exponent) for number in numbers),
        heading=heading,
        header=header,
        panels=tuple(panels),
    )


def count_columns(header: Line, row_axis_name: Sequence[str], names: Sequence[str]) -> int:
    """Return how many leading `names` follow `row_axis_name` in `header`; 0 on a mismatch."""
    expected = list(row_axis_name)
    for count, name in enumerate(names, 1):
        expected += name.split()
        if len(expected) >= len(header.words):
            return count if expected == header.words else 0
    return 0


def _is_table_row(line: Line, column_count: int) -> bool:
    is_statistic = line.words[-2:-1] == [":"]
    return count_trailing_cells(line) >= column_count and not is_statistic


def _extract_row_label(row: Line, column_count: int) -> str:
    return row.text.strip().rsplit(maxsplit=column_count)[0]


def _read_row(cursor: LineCursor, column_count: int, label: str | None = None) -> Line:
    expected = "a row" if label is None else f"the row {quote_name(label)}"
    expected += f" with {format_quantity(column_count, 'number')}"
    line = cursor.peek()
    if line is None or not _is_table_row(line, column_count):
        raise cursor.build_syntax_error(expected)
    if label is not None and line.words[:-column_count] != label.split():
        raise cursor.build_syntax_error(expected)
    return cursor.read_line(expected)


def _extract_row_axis_name(header: Line, labels: Sequence[str], rows: Sequence[Line]) -> str:
    """Return the name of the row axis, which is the text of `header` before the labels."""
    unmatched = header.words
    for label, row in zip(reversed(labels), reversed(rows), strict=True):
        words = label.split()
        if unmatched[-len(words) :] != words:
            raise MalformedBlockError(
                row.number,
                f"the block is malformed; the row label {quote_name(label)} does not match the "
                f"column labels on line {header.number}",
            )
        unmatched = unmatched[: -len(words)]
    label_word_count = len(header.words) - len(unmatched)
    return header.text.strip().rsplit(maxsplit=label_word_count)[0] if unmatched else ""


def _read_panel_header(
    cursor: LineCursor, heading: Line | None, row_axis_name: str, labels: Sequence[str]
) -> int:
    """Consume the heading and header of a later panel, and return its column count."""
    expected = f"the column {quote_name(labels[0])}"
    line = cursor.peek()
    if line and heading and line.words == heading.words:
        cursor.read_line(expected)
        line = cursor.peek()
    column_count = count_columns(line, row_axis_name.split(), labels) if line else 0
    if not column_count:
        raise cursor.build_syntax_error(expected)
    cursor.read_line(expected)
    return column_count


def _is_exact_integer(cell: Decimal) -> bool:
    """Return whether `cell` was printed as an exact integer.

    3.0 implies a fraction elsewhere in the table, and 1.234568e+10 was rounded.
    """
    _, digits, exponent = cell.as_tuple()
    return exponent == 0 or (int(exponent) > 0 and len(digits) < _CELL_DIGITS)


def check_standalone_table(table: PrintedTable, may_end_mid_line: bool) -> None:
    """Raise MalformedBlockError if a table without statistics may have lost digits.

    The row widths are the only evidence, because there are no statistics to recompute.
    """
    rows = table.panels[-1]
    if not all(row.text.startswith("  ") for row in rows):  # R's spacing is gone
        if may_end_mid_line:
            raise MalformedBlockError(
                table.last_line_number,
                "the text ends without a newline, so the last number may be truncated; if the "
                "table is complete, append a newline",
            )
        return
    for panel in table.panels:
        widths = [measure_display_width(row.text) for row in panel]
        if min(widths) < max(widths):
            shortest_row = panel[widths.index(min(widths))]
            raise MalformedBlockError(
                shortest_row.number,
                "the row is shorter than the other rows of the table and may be truncated",
            )


def check_percentages(table: PrintedTable) -> None:
    """Raise MalformedBlockError unless the cells sum to 100 within their rounding error."""
    total = table.cells.sum()
    if abs(total - 100) > table.cells.size * table.resolution / 2 + 1e-9:
        raise MalformedBlockError(
            table.last_line_number, f"the percentages must sum to 100; got {total:g}"
        )


def can_be_first_panel(table: PrintedTable) -> bool:
    """Return whether `table` is a single panel at least `_MIN_LIKELY_CONSOLE_WIDTH` wide."""
    return len(table.panels) == 1 and _measure_r_width(table) >= _MIN_LIKELY_CONSOLE_WIDTH


def check_not_first_panel(table: PrintedTable) -> None:
    """Raise MalformedBlockError if `table` appears to be the first panel of a wrapped table.

    R pads a table to its longest label and number, so excess padding implies missing rows.
    """
    row = table.panels[0][0].text
    has_original_spacing = len(table.panels) == 1 and row.startswith("  ")
    if has_original_spacing and measure_display_width(row) > _measure_r_width(table):
        raise MalformedBlockError(
            table.last_line_number,
            "the block is truncated; expected the remaining columns of a wrapped table",
        )
    if len(table.panels) == 1 and _is_full_width(table):
        raise MalformedBlockError(
            table.last_line_number,
            "the block may be truncated, because the table fills R's console width and no "
            "statistics follow; if the table is complete, remove the title line",
        )


def _is_full_width(table: PrintedTable) -> bool:
    """Return whether one more column like the widest would exceed R's default console width."""
    class_count = len(table.labels)
    cells = (cell for row in table.panels[0] for cell in row.words[-class_count:])
    column_width = 1 + max(map(measure_display_width, [*table.labels, *cells]))
    return _measure_r_width(table) + column_width >= _DEFAULT_CONSOLE_WIDTH


def _measure_r_width(table: PrintedTable) -> int:
    """Return the width at which R prints `table` as a single panel."""
    class_count = len(table.labels)
    widest_cell = max(
        (cell for row in table.panels[0] for cell in row.words[-class_count:]), key=len
    )
    columns = [[widest_cell] * class_count] * class_count
    text = format_r_matrix(columns, table.labels, table.labels, 10_000, axis_names=table.axis_names)
    return measure_display_width(text.splitlines()[2])
