"""Conversion of tables, charts and the record's rows to sheets of unrounded values."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import msgspec

from reporter.document.blocks import Cell, Column, Figure, Matrix, Row, Table
from reporter.document.value_formatter import capitalize_first
from reporter.formatted_text import SourceValue, get_values
from reporter.schema.base import normalize_count
from reporter.schema.record import Record

_MAX_GRID_CLASSES = 2000  # a larger confusion matrix is listed cell by cell
_MATRIX_CORNER = "Actual (rows), predicted (columns)"
_COLOUR_BY_TONE = {"quiet": "muted", "good": "accent", "bad": "warm"}


class Style(NamedTuple):
    """The appearance of a cell. `colour` and `fill` are palette keys."""

    number_format: str = ""
    is_bold: bool = False
    colour: str = ""
    fill: str = ""
    indent: int = 0
    font_size: int = 0
    is_monospace: bool = False
    is_wrapped: bool = False
    is_header: bool = False
    is_right_aligned: bool = False


class StyledValue(NamedTuple):
    value: SourceValue
    style: Style
    linked_sheet: Sheet | None = None


type SheetRow = Mapping[int, SourceValue | StyledValue]  # by column index


@dataclass(frozen=True, eq=False)
class Sheet:
    """A worksheet. A `header` becomes its frozen first row."""

    title: str
    header: Sequence[str]
    rows: Sequence[SheetRow]
    column_widths: Sequence[float] = ()  # in characters; empty to fit the content


def convert_table(table: Table) -> Sheet:
    """Return `table` with a column for each value that a cell shows, such as each bound."""
    header: list[str] = []
    source_rows = [part for row in table.rows for part in _split_stacked_row(row)]
    rows: list[dict[int, StyledValue]] = [{} for _ in source_rows]
    for index, column in enumerate(table.columns):
        if column.holds == "strips":
            continue
        cells = [_convert_cell(row, index) for row in source_rows]
        names = dict.fromkeys(name for cell in cells for name in cell) or {"value": None}
        for name in sorted(names, key=lambda name: (name != "value", name == "note")):
            for row, cell in zip(rows, cells, strict=True):
                if name in cell:
                    row[len(header)] = cell[name]
            header.append(_format_column_title(column, name))
    return Sheet(table.title or "Table in the notes", header, rows)


def _split_stacked_row(row: Row) -> Iterator[Row]:
    """Yield `row` or, if its details are another metric's name and numbers, a row for each."""
    has_numeric_detail = any(
        not isinstance(get_values(cell.detail).get("value", ""), str) for cell in row.cells
    )
    if has_numeric_detail and row.cells[0].detail:
        yield Row([replace(cell, detail="") for cell in row.cells], row.style)
        yield Row([Cell(cell.detail, tone=cell.tone) for cell in row.cells], row.style)
    else:
        yield row


def _convert_cell(row: Row, index: int) -> dict[str, StyledValue]:
    """Return the values of the text and the detail of a cell, by name."""
    cell = row.cells[index]
    converted: dict[str, StyledValue] = {}
    for text, default_name in [(cell.text, "value"), (cell.detail, "note")]:
        for name, value in get_values(text).items():
            is_primary = name == default_name == "value"
            style = Style(
                _choose_number_format(value, text),
                is_bold=is_primary and (row.style == "sum" or cell.tone not in ("plain", "quiet")),
                colour=_COLOUR_BY_TONE.get(cell.tone, ""),
                indent=int(is_primary and index == 0 and row.style == "under"),
            )
            key = default_name if name == "value" else name
            if key in converted:  # the text and the detail both have a note
                converted[key] = StyledValue(f"{converted[key].value}; {value}", style)
            else:
                converted[key] = StyledValue(value, style)
    return converted


def _choose_number_format(value: SourceValue, text: str) -> str:
    """Return the format of a percentage or a count if the page shows `value` as one, else ""."""
    if value is None or isinstance(value, str):
        return ""
    if text.endswith("%"):
        return "0.0%"
    return "#,##0" if "." not in text and float(value).is_integer() else ""


def _format_column_title(column: Column, value_name: str) -> str:
    full_title = _get_primary_value(column.title)  # a number if the title is a formatted one
    title = (full_title if isinstance(full_title, str) else column.title).replace("\xa0↓", "")
    if value_name == "value":
        return title
    return capitalize_first(value_name) if column.holds == "labels" else f"{title} {value_name}"


def convert_matrix(matrix: Matrix) -> Sheet:
    """Return `matrix` with its shades, and with class names instead of any letter codes."""
    rows = []
    for name, squares in zip(matrix.row_names, matrix.squares, strict=True):
        row: dict[int, SourceValue | StyledValue] = {0: _get_primary_value(name)}
        for index, square in enumerate(squares, 1):
            value = _get_primary_value(square.text)
            is_count = matrix.holds == "counts"
            style = Style(
                _choose_number_format(value, "" if is_count else "%"),
                colour="on-dark" if square.shade.endswith(("5", "6")) else "",
                fill="" if square.shade == "empty" else square.shade,
            )
            row[index] = StyledValue(value, style)
        rows.append(row)
    names = [str(_get_primary_value(name)) for name in matrix.column_names]
    return Sheet(matrix.title, [_MATRIX_CORNER, *names], rows)


def convert_figure(figure: Figure, classes: Sequence[str]) -> Sheet:
    """Return the data that `figure` plots. A confusion matrix of `classes` is written as a grid."""
    data: Mapping[str, Sequence[Any]] = figure.data
    if list(data) == ["reference", "prediction", "n"] and len(classes) <= _MAX_GRID_CLASSES:
        column_by_class = {name: index for index, name in enumerate(classes, 1)}
        rows: dict[str, dict[int, SourceValue]] = {name: {0: name} for name in classes}
        for reference, prediction, count in zip(*data.values(), strict=True):
            rows[reference][column_by_class[prediction]] = normalize_count(count)
        return Sheet(figure.title, [_MATRIX_CORNER, *classes], list(rows.values()))
    points = zip(*(map(_get_primary_value, values) for values in data.values()), strict=True)
    return Sheet(figure.title, list(data), [dict(enumerate(point)) for point in points])


def _get_primary_value(value: SourceValue) -> SourceValue:
    return get_values(value).get("value") if isinstance(value, str) else value


def iter_record_sheets(record: Record) -> Iterator[Sheet]:
    """Yield the record's results in long format, including those that no page shows."""
    for title, structs in [
        ("Requirements", record.requirements),
        ("All results", (*record.metrics, *record.further_metrics)),
        ("All comparisons", (*record.comparison, *record.class_comparison)),
    ]:
        if structs:
            yield _convert_json_rows(title, msgspec.to_builtins(structs))


def _convert_json_rows(title: str, json_rows: Iterable[Mapping[str, Any]]) -> Sheet:
    """Return a column for each JSON key that has a value in some row, in the order of the keys."""
    flat_rows = [dict(_iter_scalars(row)) for row in json_rows]
    keys = dict.fromkeys(key for row in flat_rows for key in row)
    header = [key for key in keys if any(row.get(key) is not None for row in flat_rows)]
    return Sheet(title, header, [dict(enumerate(map(row.get, header))) for row in flat_rows])


def _iter_scalars(json_row: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in json_row.items():
        if isinstance(value, dict):
            yield from _iter_scalars(value, f"{prefix}{key}.")
        elif not isinstance(value, list | tuple):
            yield prefix + key, value
