"""Read .xlsx, .xls and .ods workbooks into memory with calamine."""

import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any
lazy from xml.etree.ElementTree import fromstring

import numpy as np
lazy from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetVisibleEnum,
)

from reporter.errors import InputError
from reporter.formatting import join_quoted_names, quote_name
from reporter.io.cells import is_blank
from reporter.io.inputs import PreparedInput
from reporter.io.source import (
    MAX_HEADER_SEARCH_ROWS,
    ColumnKinds,
    HeaderValidator,
    Source,
    find_header,
)
from reporter.io.text_rows import TextRows, check_line_numbers

Rows = list[list[Any]]
# A cell's column and row, and the result that is stored beside its formula.
_FORMULA = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>]*><f(?:[^>]*/>|.*?</f>)(?:<v>([^<]*))?', re.DOTALL)


def open_workbook(
    file: PreparedInput,
    validate_header: HeaderValidator,
    sheet: str | None,
    skip_rows: Sequence[int] = (),
) -> Source:
    """Open the only sheet that has a valid header, ignoring the lines in `skip_rows`."""

    def locate_header(name: str, rows: Rows) -> tuple[str, dict[int, list[Any]], int]:
        check_line_numbers(skip_rows, len(rows), f"the sheet {quote_name(name)}")
        skipped_lines = set(skip_rows)
        non_blank_rows = {
            line_number: row
            for line_number, row in enumerate(rows, 1)
            if line_number not in skipped_lines and not all(map(is_blank, row))
        }
        head = islice(non_blank_rows.values(), MAX_HEADER_SEARCH_ROWS)
        return name, non_blank_rows, find_header(map(format_cells, head), validate_header)

    name, non_blank_rows, header_index = parse_unique_sheet(file, sheet, locate_header)
    rows, line_numbers = list(non_blank_rows.values()), np.array(list(non_blank_rows))
    header, body = format_cells(rows[header_index]), rows[header_index + 1 :]
    body_lines = np.arange(line_numbers[header_index], line_numbers[-1] + 1)
    text_rows = TextRows(
        file_name=file.name,
        header=header,
        preamble={int(line_numbers[i]): format_cells(rows[i]) for i in range(header_index)},
        row_count=len(body),
        blank_line_numbers=np.setdiff1d(body_lines, line_numbers),
        get_line_numbers=line_numbers[header_index + 1 :].take,
        get_cells=lambda indexes: [tuple(format_cells(body[i])) for i in indexes.tolist()],
        read_column=lambda position: [row[position] for row in body],
    )

    def read(requested: ColumnKinds) -> dict[int, Any]:
        check_formulas_calculated(file, name, set(requested))
        return {position: text_rows.read_column(position) for position in requested}

    return Source(header, read, get_text_rows=lambda: [text_rows])


def parse_unique_sheet[T](
    file: PreparedInput, sheet: str | None, parse_sheet: Callable[[str, Rows], T]
) -> T:
    """Return the result of `parse_sheet` for the only sheet for which it raises no error."""
    results, errors = {}, []
    for name, rows in _iter_sheets(file, sheet):
        try:
            results[name] = parse_sheet(name, rows)
        except InputError as error:
            errors.append((len(rows), error))
    if len(results) > 1:
        raise InputError(
            f"the sheets {join_quoted_names(results)} each contain the required columns; select "
            "one sheet with `sheet=`"
        )
    if not results:
        raise max(errors, key=lambda item: item[0])[1]  # the longest sheet is likeliest the data
    return next(iter(results.values()))


def _iter_sheets(file: PreparedInput, requested: str | None) -> Iterator[tuple[str, Rows]]:
    """Yield the name and rows of the `requested` sheet, or else of every visible sheet."""
    try:
        with file.path.open("rb") as stream:
            workbook = CalamineWorkbook.from_filelike(stream)
        names = [
            sheet.name
            for sheet in workbook.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible
        ]
        if requested is not None:
            names = [name for name in workbook.sheet_names if name.lower() == requested.lower()]
        if not names:
            raise InputError(
                "`sheet=` must be the name of a sheet "
                f"({join_quoted_names(workbook.sheet_names)}); got {quote_name(requested)}"
            )
        for name in names:
            yield name, _read_cells(workbook, name)
    except CalamineError as error:
        raise InputError(f"{file.name} cannot be read as a spreadsheet: {error}") from None


def format_cells(row: list[Any]) -> list[str]:
    """Format each cell as text. A sheet stores the integer 1 as 1.0."""
    return [
        str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).strip()
        for cell in row
    ]


def check_formulas_calculated(
    file: PreparedInput, sheet: str, columns: set[int] | None = None
) -> None:
    """Raise `InputError` if every cached formula result in one of `columns` is empty or 0."""
    results: dict[bytes, set[bytes]] = {}
    first_rows: dict[bytes, bytes] = {}
    for column_name, row, result in _FORMULA.findall(_read_uncalculated_sheet(file, sheet)):
        results.setdefault(column_name, set()).add(result)
        first_rows.setdefault(column_name, row)
    for column_name, cached_values in results.items():
        is_read = columns is None or _parse_column_index(column_name) in columns
        if is_read and cached_values <= {b"", b"0"}:
            first_cell = (column_name + first_rows[column_name]).decode()
            raise InputError(
                f"the formulas in {file.name}, starting at cell {first_cell}, were never "
                "calculated; open the workbook in a spreadsheet application, then recalculate "
                "and save the workbook"
            )


def _parse_column_index(column_name: bytes) -> int:
    """Convert a column name to its index: A is 0, and AA is 26."""
    number = 0
    for letter in column_name:
        number = 26 * number + letter - ord("A") + 1
    return number - 1


def _read_uncalculated_sheet(file: PreparedInput, sheet: str) -> bytes:
    """Return the sheet's XML if the .xlsx file sets fullCalcOnLoad, and else no bytes."""
    with suppress(zipfile.BadZipFile, KeyError), zipfile.ZipFile(file.path) as archive:
        workbook = fromstring(archive.read("xl/workbook.xml"))
        if any(tag.get("fullCalcOnLoad") in ("1", "true") for tag in workbook.findall("{*}calcPr")):
            links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
            targets = {link.get("Id"): link.get("Target", "") for link in links}
            entry = next(tag for tag in workbook.findall(".//{*}sheet") if tag.get("name") == sheet)
            link_id = next(value for key, value in entry.items() if key.endswith("}id"))
            return archive.read("xl/" + targets[link_id].removeprefix("/xl/"))
    return b""


def _read_cells(workbook: Any, name: str) -> Rows:
    """Return the rows of a sheet, repeating a vertically merged cell in each of its rows."""
    try:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
        merged_ranges = sheet.merged_cell_ranges or ()
    except MergedCellsNotSupported:  # in .ods and .xlsb files
        sheet, merged_ranges = workbook.get_sheet_by_name(name, load_merged_cells=False), ()
    rows: Rows = [
        [cell.value if isinstance(cell, CellError) else cell for cell in row]
        for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)
    ]
    for (top, left), (bottom, _) in merged_ranges:
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows
