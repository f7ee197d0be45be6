"""Read CSV and other delimited text in one pyarrow pass, accounting for every line."""

import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from itertools import islice
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
lazy import pyarrow.compute as pc

from reporter.arrays import IndexArray
from reporter.errors import InputError
from reporter.io.csv.layout import find_layout
from reporter.io.csv.line_index import Block, LineIndex
from reporter.io.csv.projection import project_columns
from reporter.io.inputs import PreparedInput
from reporter.io.source import ColumnKinds, HeaderValidator, Source
from reporter.io.text_rows import TextRows, check_line_numbers, count_filled
lazy from reporter.io.csv.malformed_rows import (
    LabelEvidence,
    RaggedRow,
    check_quotes,
    normalize_ragged_rows,
)
lazy from reporter.io.numeric_columns import cast_text_to_floats

MAX_ROW_BYTES = 64 << 20
_MAX_THREADS = 8
_MIN_BYTES_TO_COPY_HEAD = 1 << 20
_MIN_BLOCK_BYTES = 4 << 20
_MIN_BLOCK_BYTES_PER_COLUMN = 16 << 10  # keeps the blocks of a wide file large
_MIN_ROWS_PER_CLASS = 4  # with fewer rows, some class may not have occurred

type _RaggedRows = list[RaggedRow]  # an alias is evaluated lazily, unlike a dataclass field


@dataclass(frozen=True)
class _ParsedRows:
    batches: list[Any]  # Arrow record batches, with columns named by position
    ragged_rows: _RaggedRows

    @property
    def regular_row_count(self) -> int:
        return sum(map(len, self.batches))


def open_delimited(
    file: PreparedInput, validate_header: HeaderValidator, skip_rows: Sequence[int] = ()
) -> Source:
    """Locate the header of `file`, ignoring the lines in `skip_rows`."""
    if file.encoding != "utf-8-sig":
        file = file.to_utf8()
    if skip_rows:
        file = _clear_lines(file, skip_rows)
    layout = find_layout(file, validate_header)
    text_rows: list[TextRows] = []

    def read_columns(column_kinds: ColumnKinds) -> dict[int, Any]:
        lines = LineIndex(file, layout)
        columns = _read_columns(lines, column_kinds)
        blank_indexes = _find_blank_rows(columns, lines, column_kinds)
        text_rows[:] = [_build_text_rows(lines, column_kinds, blank_indexes)]
        return {i: _remove_rows(column, blank_indexes) for i, column in columns.items()}

    def read_head(column_kinds: ColumnKinds, row_count: int) -> dict[int, Any]:
        if file.path.stat().st_size >= _MIN_BYTES_TO_COPY_HEAD:
            head = replace(file, path=Path(mkdtemp(dir=file.temp_directory), "head"))
            with file.path.open("rb") as content, head.path.open("wb") as copy:
                copy.writelines(islice(content, row_count + 1))
            with suppress(InputError):  # the copy may end inside a quoted cell
                return _read_columns(LineIndex(head, layout), column_kinds)
        return read_columns(column_kinds)

    is_semicolon = layout.delimiter == ";"
    return Source(
        layout.header,
        read_columns,
        decimal_comma=is_semicolon,
        get_text_rows=text_rows.copy,
        read_head=read_head,
    )


def _clear_lines(file: PreparedInput, line_numbers: Sequence[int]) -> PreparedInput:
    """Return a copy of `file` with the `line_numbers` emptied, which preserves the numbering."""
    path = Path(mkdtemp(dir=file.temp_directory), "text")
    line_count = 0
    with file.open_text() as text, path.open("w", encoding="utf-8") as copy:
        for line_number in line_numbers:
            for line in islice(text, line_number - 1 - line_count):
                copy.write(line)
                line_count += 1
            if not text.readline():
                break
            copy.write("\n")
            line_count += 1
        shutil.copyfileobj(text, copy)
    check_line_numbers(line_numbers, line_count, file.name)
    return replace(file, path=path)


def _build_text_rows(
    lines: LineIndex, column_kinds: ColumnKinds, blank_indexes: IndexArray
) -> TextRows:
    """Return the `TextRows` of `lines`, excluding the rows at `blank_indexes`."""
    non_blank_counts = blank_indexes - np.arange(len(blank_indexes))  # before each blank row

    def to_file_indexes(indexes: IndexArray) -> IndexArray:
        return indexes + np.searchsorted(non_blank_counts, indexes, side="right")

    def read_column(position: int) -> Any:
        return _remove_rows(
            _read_columns(lines, {position: "text", **column_kinds})[position], blank_indexes
        )

    return TextRows(
        file_name=lines.file.name,
        header=lines.layout.header,
        preamble=lines.layout.preamble,
        row_count=lines.row_count - len(blank_indexes),
        blank_line_numbers=lines.get_line_numbers(blank_indexes),
        get_line_numbers=lambda indexes: lines.get_line_numbers(to_file_indexes(indexes)),
        get_cells=lambda indexes: lines.get_cells(to_file_indexes(indexes)),
        read_column=read_column,
    )


def _read_columns(lines: LineIndex, column_kinds: ColumnKinds) -> dict[int, Any]:
    """Return the requested columns of every row below the header, in the file's order."""
    lines.check_quotes_closed()
    parsed = _parse_file(lines, column_kinds)
    regular_count = parsed.regular_row_count
    lines.check_row_count(regular_count + len(parsed.ragged_rows))
    batches = parsed.batches
    if lines.spans or lines.unclosed_spans or parsed.ragged_rows:
        evidence = _collect_label_evidence(parsed, lines, column_kinds)
        check_quotes(lines, evidence)
        if parsed.ragged_rows:
            has_unread_columns = bool(evidence.positions) and len(column_kinds) < len(
                lines.layout.header
            )
            content = normalize_ragged_rows(parsed.ragged_rows, lines, evidence, has_unread_columns)
            batches += _parse_block(content, 0, lines, column_kinds).batches
    columns = {i: _concatenate_chunks([batch[str(i)] for batch in batches]) for i in column_kinds}
    if not parsed.ragged_rows or parsed.ragged_rows[0].number > regular_count:
        return columns
    is_ragged = np.zeros(lines.row_count, bool)
    is_ragged[[row.number - 1 for row in parsed.ragged_rows]] = True
    order = np.empty(lines.row_count, np.intp)
    order[np.argsort(is_ragged, kind="stable")] = np.arange(lines.row_count)
    return {i: column.take(order) for i, column in columns.items()}


def _parse_file(lines: LineIndex, column_kinds: ColumnKinds) -> _ParsedRows:
    """Parse the blocks in a thread pool, as pyarrow's own threads report no row numbers."""

    positions = sorted({0, *column_kinds})  # pyarrow strips a byte-order mark from column 0

    def parse_file_block(block: Block) -> _ParsedRows:
        if projected := _project_block(block, lines, positions):
            return _parse_block(
                projected, block.preceding_row_count, lines, column_kinds, positions
            )
        with pa.OSFile(str(lines.file.path)) as file:
            file.seek(block.start)
            content = file.read_buffer(block.end - block.start)
        return _parse_block(content, block.preceding_row_count, lines, column_kinds)

    blocks = lines.iter_blocks(
        max(_MIN_BLOCK_BYTES, _MIN_BLOCK_BYTES_PER_COLUMN * len(column_kinds))
    )
    with ThreadPoolExecutor(min(pa.cpu_count(), _MAX_THREADS)) as executor:
        parsed = list(executor.map(parse_file_block, blocks))
    return _ParsedRows(
        batches=[batch for block in parsed for batch in block.batches],
        ragged_rows=[row for block in parsed for row in block.ragged_rows],
    )


def _project_block(block: Block, lines: LineIndex, positions: Sequence[int]) -> bytes | None:
    """Return `block` with only the columns at `positions`, or None if it must be parsed whole."""
    byte_range, layout = range(block.start, block.end), lines.layout
    if lines.quoting == "escaped" or len(byte_range) > MAX_ROW_BYTES:
        return None
    with lines.map_file() as content:
        return project_columns(content, byte_range, layout.delimiter, len(layout.header), positions)


def _parse_block(
    content: Any,
    preceding_row_count: int,
    lines: LineIndex,
    column_kinds: ColumnKinds,
    positions: Sequence[int] = (),
) -> _ParsedRows:
    """Parse the CSV bytes in `content`, and collect the rows of another width separately.

    `positions` lists the columns that `content` has, unless it has all those of the header.
    """
    ragged_rows = []

    def collect_ragged_row(row: Any) -> str:
        ragged_rows.append(
            RaggedRow(preceding_row_count + row.number, row.actual_columns, row.text)
        )
        return "skip"

    label_type = pa.dictionary(pa.int32(), pa.string())
    types = {
        str(i): label_type if kind in ("class", "set", "label") else pa.string()
        for i, kind in column_kinds.items()
    }
    read_options = pyarrow.csv.ReadOptions(
        column_names=list(map(str, positions or range(len(lines.layout.header)))),
        block_size=min(len(content), MAX_ROW_BYTES),
        use_threads=False,
    )
    parse_options = pyarrow.csv.ParseOptions(
        delimiter=lines.layout.delimiter,
        quote_char=False if lines.quoting == "none" else '"',
        escape_char="\\" if lines.quoting == "escaped" else False,
        newlines_in_values=lines.scan.has_quotes,
        ignore_empty_lines=False,
        invalid_row_handler=collect_ragged_row,
    )
    convert_options = pyarrow.csv.ConvertOptions(include_columns=list(types), column_types=types)
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(content), read_options, parse_options, convert_options
        )
    except pa.ArrowInvalid:
        raise InputError(
            f"{lines.file.name} contains a row that exceeds the limit of {MAX_ROW_BYTES >> 20} "
            "MB, or an unclosed quote; shorten the row or close the quote"
        ) from None
    has_decimal_points = lines.layout.delimiter != ";"
    numbers = [
        str(i) for i, kind in column_kinds.items() if kind == "number" and has_decimal_points
    ]
    return _ParsedRows(
        [_parse_number_columns(numbers, batch) for batch in table.to_batches()], ragged_rows
    )


def _parse_number_columns(names: list[str], batch: Any) -> Any:
    """Cast the columns in `names` to floats, to save memory. Other notations remain text."""
    columns = dict(zip(batch.schema.names, batch.columns, strict=True))
    for name in names:
        with suppress(pa.ArrowInvalid):
            columns[name] = cast_text_to_floats(columns[name])
    return pa.RecordBatch.from_arrays(list(columns.values()), list(columns))


def _concatenate_chunks(chunks: list[Any]) -> Any:
    """Combine `chunks` into a chunked array, casting to text if their types differ."""
    if len({chunk.type for chunk in chunks}) > 1:
        chunks = [chunk.cast(pa.string()) for chunk in chunks]
    return pa.chunked_array(chunks, None if chunks else pa.null())


def _collect_label_evidence(
    parsed: _ParsedRows, lines: LineIndex, column_kinds: ColumnKinds
) -> LabelEvidence:
    """Collect the labels that occur in the class columns of the `parsed` rows."""
    positions = [i for i, kind in column_kinds.items() if kind in ("class", "set")]
    chunks = (batch[str(i)] for batch in parsed.batches for i in positions)
    known_labels = {label.strip() for chunk in chunks for label in chunk.dictionary.tolist()}
    is_complete = parsed.regular_row_count >= _MIN_ROWS_PER_CLASS * max(len(known_labels), 2)
    evidence = LabelEvidence(positions, known_labels, is_complete)
    # Most rows are ragged if the writer omits trailing empty cells or appends a delimiter.
    if len(parsed.ragged_rows) > parsed.regular_row_count:
        for row in parsed.ragged_rows:
            labels = evidence.get_labels(row, lines.layout.delimiter)
            if len(labels) == len(positions):
                known_labels.update(labels)
    return replace(evidence, known_labels=known_labels - {""})


def _find_blank_rows(
    columns: dict[int, Any], lines: LineIndex, column_kinds: ColumnKinds
) -> IndexArray:
    """Return the indexes of the rows that are empty in every column, whether read or not.

    If every column has label sets, a row with all its delimiters is an observation with no labels.
    """
    if any(map(_has_no_blank_label, columns.values())):
        return np.zeros(0, np.intp)

    def is_empty(column: Any) -> Any:
        if pa.types.is_floating(column.type):
            return column.is_null()
        return pc.equal(pc.utf8_trim_whitespace(column.cast(pa.string())), "").fill_null(True)

    candidates = np.flatnonzero(reduce(pc.and_, map(is_empty, columns.values())).to_numpy())
    rows = lines.get_cells(candidates)
    blank_rows = {cells for cells in set(rows) if not count_filled(cells)}
    if list(column_kinds.values()) == ["set"] * len(lines.layout.header):
        blank_rows = {cells for cells in blank_rows if len(cells) < len(column_kinds)}
    return candidates[[cells in blank_rows for cells in rows]]


def _remove_rows(column: Any, indexes: IndexArray) -> Any:
    if not len(indexes):
        return column
    keep_mask = np.ones(len(column), bool)
    keep_mask[indexes] = False
    return column.filter(keep_mask)


def _has_no_blank_label(column: Any) -> bool:
    """Return True for a dictionary column with no blank value, which rules out blank rows."""
    if not pa.types.is_dictionary(column.type):
        return False
    return all(label.strip() for chunk in column.chunks for label in chunk.dictionary.tolist())
