"""Writing of sheets with XlsxWriter. Text is never parsed as a formula, a number or a link."""

import datetime as dt
import math
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from io import BytesIO
from itertools import count
from typing import Any

import xlsxwriter

from reporter.caret.r_tables import measure_display_width
from reporter.document.theme import Theme
from reporter.formatted_text import SourceValue
from reporter.formatting import escape_unprintable, truncate_middle
from reporter.renderers.templates import load_palette
from reporter.renderers.xlsx.sheets import Sheet, SheetRow, Style, StyledValue
from reporter.schema.record import Record

# Excel's limits.
_MAX_ROWS = 1_048_576
_MAX_NAME_LENGTH = 31
_MAX_TEXT_LENGTH = 32_767
_RESERVED_NAME = "history"
# Excel counts a character outside the Basic Multilingual Plane twice.
_INVALID_NAME_PATTERN = re.compile("[\\s\\[\\]:*?/\\\\'\U00010000-\U0010ffff]+")

_MIN_COLUMN_WIDTH, _MAX_COLUMN_WIDTH = 11, 60  # in characters
_MAX_PRINTED_WIDTH = 200  # a wider sheet is printed across several pages
_MAX_MEASURED_ROWS = 200
_FONT_SIZE, _LINE_SPACING, _MAX_ROW_HEIGHT = 11, 1.37, 409  # sizes are in points
_PAPER_CODES = {"letter": 1, "a4": 9}
_PLAIN = Style()


def write_workbook(sheets: Sequence[Sheet], record: Record, theme: Theme) -> bytes:
    """Return an .xlsx file with `sheets`. It has the date of `record`, so it is reproducible."""
    buffer = BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as workbook:
        workbook.set_properties(
            {
                "title": escape_unprintable(truncate_middle(record.title, 200)),
                "author": f"reporter {record.version}",
                "created": dt.datetime.fromisoformat(record.date),
            }
        )
        parts = [part for sheet in sheets for part in _split_long_sheet(sheet)]
        writer = _SheetWriter(workbook, theme, _assign_names(parts))
        for part in parts:
            writer.write_sheet(part)
    return buffer.getvalue()


def _split_long_sheet(sheet: Sheet) -> Iterator[Sheet]:
    """Yield `sheet`, and further sheets with any rows beyond Excel's limit."""
    yield sheet
    for start in range(_MAX_ROWS - 1, len(sheet.rows), _MAX_ROWS - 1):
        yield replace(sheet, rows=sheet.rows[start : start + _MAX_ROWS - 1])


def _assign_names(sheets: Sequence[Sheet]) -> dict[Sheet, str]:
    """Return a valid name for each sheet, which is unique regardless of case."""
    names, used_names = {}, {_RESERVED_NAME}
    for sheet in sheets:
        title = _INVALID_NAME_PATTERN.sub(" ", escape_unprintable(sheet.title)).strip() or "Table"
        for number in count(1):
            suffix = f" ({number})" if number > 1 else ""
            name = textwrap.wrap(title, _MAX_NAME_LENGTH - len(suffix))[0] + suffix
            if name.casefold() not in used_names:
                break
        names[sheet] = name
        used_names.add(name.casefold())
    return names


class _SheetWriter:
    """Writes sheets to one workbook, with a shared format for each style."""

    def __init__(self, workbook: Any, theme: Theme, names: Mapping[Sheet, str]) -> None:
        self._workbook, self._names = workbook, names
        self._palette, self._paper = load_palette(theme), theme.paper
        self._get_format = cache(self._create_format)
        self._escape = cache(_escape_text)

    def write_sheet(self, sheet: Sheet) -> None:
        worksheet = self._workbook.add_worksheet(self._names[sheet])
        worksheet.set_paper(_PAPER_CODES[self._paper])
        worksheet.set_landscape()
        worksheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
        widths = sheet.column_widths or _fit_columns(sheet)
        for index, width in enumerate(widths):
            worksheet.set_column(index, index, width)
        if sheet.header:
            worksheet.freeze_panes(1, 1)
            worksheet.repeat_rows(0)
            self._write_header(worksheet, sheet)
        else:
            worksheet.hide_gridlines(2)
            for row_index, row in enumerate(sheet.rows):
                worksheet.set_row(row_index, _estimate_row_height(row, widths))
        if sum(widths) <= _MAX_PRINTED_WIDTH:
            worksheet.fit_to_pages(1, 0)
        for row_index, row in enumerate(sheet.rows[: _MAX_ROWS - 1], bool(sheet.header)):
            for index, value in row.items():
                if isinstance(value, StyledValue):
                    self._write_styled_value(worksheet, row_index, index, value, widths[index])
                elif value is not None:
                    self._write_value(worksheet, row_index, index, value, _PLAIN)

    def _write_header(self, worksheet: Any, sheet: Sheet) -> None:
        numeric_indices = {
            index
            for index, value in _iter_leading_values(sheet)
            if not isinstance(value, str | None)
        }
        for index, title in enumerate(sheet.header):
            is_numeric = index in numeric_indices
            style = Style(
                is_bold=True, is_wrapped=True, is_header=True, is_right_aligned=is_numeric
            )
            self._write_value(worksheet, 0, index, title, style)

    def _write_styled_value(
        self, worksheet: Any, row: int, column: int, styled: StyledValue, width: float
    ) -> None:
        value, style, linked_sheet = styled
        if linked_sheet:
            target = f"internal:'{self._names[linked_sheet]}'!A1"
            worksheet.write_url(row, column, target, string=value)
            return
        if isinstance(value, str) and len(value) > width == _MAX_COLUMN_WIDTH:
            style = style._replace(is_wrapped=True)
        self._write_value(worksheet, row, column, value, style)

    def _write_value(
        self, worksheet: Any, row: int, column: int, value: SourceValue, style: Style
    ) -> None:
        if isinstance(value, str):
            if value:
                worksheet.write_string(
                    row, column, self._escape(value), self._get_format(style, True)
                )
        elif isinstance(value, bool):
            worksheet.write_boolean(row, column, value)
        elif value is None or math.isnan(value):
            pass
        elif math.isinf(value):
            self._write_value(worksheet, row, column, "∞" if value > 0 else "−∞", style)
        else:
            worksheet.write_number(
                row, column, value, self._get_format(style, False, _choose_default_format(value))
            )

    def _create_format(self, style: Style, is_text: bool, default_number_format: str = "") -> Any:
        properties = {
            # The prefix keeps a label such as "=1+1" or "007" as text when its cell is edited.
            "quote_prefix": is_text,
            "num_format": style.number_format or default_number_format,
            "bold": style.is_bold,
            "font_color": style.colour and f"#{self._palette[style.colour]}",
            "bg_color": style.fill and f"#{self._palette[style.fill]}",
            "indent": style.indent,
            "font_size": style.font_size,
            "font_name": style.is_monospace and "Courier New",
            "text_wrap": style.is_wrapped,
            "bottom": int(style.is_header),
            "align": "right" if style.is_right_aligned else is_text and "left",
            "valign": "bottom" if style.is_header else "top",
        }
        return self._workbook.add_format({key: value for key, value in properties.items() if value})


def _choose_default_format(number: float) -> str:
    if isinstance(number, int):
        return "#,##0"
    return "0.00E+00" if 0 < abs(number) < 1e-4 or abs(number) >= 1e9 else "#,##0.0000"


def _escape_text(text: str) -> str:
    return truncate_middle(escape_unprintable(text), _MAX_TEXT_LENGTH)


def _fit_columns(sheet: Sheet) -> list[float]:
    """Return widths that fit the leading rows, and each title on at most two lines."""
    lengths = [
        max([len(title) // 2 + 3, *map(measure_display_width, title.split())])
        for title in sheet.header
    ]
    for index, value in _iter_leading_values(sheet):
        if isinstance(value, str):
            lengths[index] = max(lengths[index], measure_display_width(value))
        elif value and abs(value) >= 1000:
            lengths[index] = max(lengths[index], min(len(f"{value:,.4f}"), 20))
    return [min(max(length + 2, _MIN_COLUMN_WIDTH), _MAX_COLUMN_WIDTH) for length in lengths]


def _estimate_row_height(row: SheetRow, widths: Sequence[float]) -> float:
    """Return a height that fits the wrapped text of `row`, which LibreOffice does not compute."""
    height: float = _FONT_SIZE
    for index, cell in row.items():
        if isinstance(cell, StyledValue):
            line_count = 1
            if cell.style.is_wrapped:
                line_count = math.ceil(measure_display_width(str(cell.value)) / widths[index])
            height = max(height, line_count * (cell.style.font_size or _FONT_SIZE))
    return min(height * _LINE_SPACING, _MAX_ROW_HEIGHT)


def _iter_leading_values(sheet: Sheet) -> Iterator[tuple[int, SourceValue]]:
    for row in sheet.rows[:_MAX_MEASURED_ROWS]:
        for index, value in row.items():
            yield index, value.value if isinstance(value, StyledValue) else value
