"""Detect the delimiter and the header row of a CSV file."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, tee

from reporter.errors import InputError
from reporter.io.inputs import PreparedInput
from reporter.io.source import MAX_HEADER_SEARCH_ROWS, HeaderValidator, find_header

_DELIMITERS = ",;\t|"
_HEAD_CHARACTERS = 1 << 20


@dataclass(frozen=True)
class CsvLayout:
    """The delimiter, the header and the offset of the first row."""

    delimiter: str
    header: list[str]
    header_end_line: int  # the number of the header's last line
    start: int  # the byte at which the rows begin
    preamble: dict[int, list[str]]  # the rows above the header, by line number


def find_layout(file: PreparedInput, validate_header: HeaderValidator) -> CsvLayout:
    """Detect the delimiter and the header row of `file`.

    The delimiters are tried in the order of `rank_delimiters`. The header is the first row that
    `validate_header` accepts within about `MAX_HEADER_SEARCH_ROWS` non-blank lines.
    """
    with file.path.open(encoding="utf-8", newline="") as text:
        head = [text.readline(), *text.readlines(_HEAD_CHARACTERS)]
    non_blank_indexes = [index for index, line in enumerate(head) if line.strip()]
    if len(non_blank_indexes) > MAX_HEADER_SEARCH_ROWS:
        head = head[: non_blank_indexes[MAX_HEADER_SEARCH_ROWS] + 1]
    lines = [line.lstrip("\ufeff") for line in head]
    errors = []
    for delimiter in rank_delimiters(lines):
        rows, searched_rows = tee(_iter_rows(lines, delimiter))
        try:
            header_index = find_header((row for _, row in searched_rows), validate_header)
        except InputError as error:
            errors.append(error)
            continue
        *preamble, (end_line, header) = islice(rows, header_index + 1)
        if "\n" in "".join(header) and any("\n" in cell and delimiter in cell for cell in header):
            raise InputError(
                f"the header of {file.name} contains an unclosed quote; close or remove the quote"
            )
        if _has_row_names(header, (row for _, row in rows), delimiter):
            header = ["", *header]
        start = len("".join(head[:end_line]).encode())
        return CsvLayout(delimiter, header, end_line, start, dict(preamble))
    if any("Confusion Matrix and Statistics" in line for line in lines):
        raise InputError(
            f"{file.name} contains caret's printed output instead of predictions; pass the file "
            "as `table=` (from_text)"
        )
    raise errors[0]


def rank_delimiters(lines: Sequence[str]) -> list[str]:
    """Return the candidate delimiters, ordered by the number of lines that contain them."""
    line_counts = {character: sum(character in line for line in lines) for character in _DELIMITERS}
    used_delimiters = [delimiter for delimiter in _DELIMITERS if line_counts[delimiter]]
    if lines and re.fullmatch(r'("[^"]*" )+"[^"]*"\s*', lines[0]):  # R's write.table
        return [" "]
    # Commas lose a tie, as they may be decimal commas.
    return sorted(
        used_delimiters, key=lambda character: (-line_counts[character], character == ",")
    ) or [","]


def split_rows(lines: Iterable[str], delimiter: str) -> list[list[str]]:
    """Parse `lines` as CSV, stopping before any cell that exceeds the csv module's size limit."""
    return [row for _, row in _iter_rows(lines, delimiter)]


def _iter_rows(lines: Iterable[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each row with the number of its last line, as a quoted cell may span several."""
    reader = csv.reader(lines, delimiter=delimiter)
    with suppress(csv.Error):
        for row in reader:
            yield reader.line_num, row


def _has_row_names(header: list[str], rows: Iterable[list[str]], delimiter: str) -> bool:
    """Return whether each of `rows` starts with a row name that `header` omits, as in R."""
    names = []
    for row in rows:
        if "".join(row).strip():
            if not any(row[len(header) :]):
                return False
            names.append(row[0])
    if delimiter == ",":  # where unquoted decimal commas would also add a cell to every row
        has_row_names = names == [str(i + 1) for i in range(len(names))]
    else:
        has_row_names = len(set(names)) == len(names)
    return has_row_names and len(names) > 1
