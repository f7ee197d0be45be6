"""Index the lines of a CSV file, so that the parsed rows can be reconciled with them.

A CSV parser merges the rows between two stray quotes without an error. The line count exposes that.
"""

import mmap
import re
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, islice
from typing import BinaryIO, Literal, NamedTuple

import numpy as np

from reporter.arrays import BoolArray, IndexArray
from reporter.errors import InputError
from reporter.formatting import truncate_middle
from reporter.io.csv.byte_search import find_rare_byte
from reporter.io.csv.layout import CsvLayout, split_rows
from reporter.io.inputs import PreparedInput

# How a quote is written inside quotes: doubled, after a backslash as Spark does, or never, as in
# a TSV file whose quotes are ordinary characters.
Quoting = Literal["doubled", "escaped", "none"]
_QUOTED_CONTENT_PATTERNS = {"doubled": rb'(?:[^"]++|"")*+', "escaped": rb'(?:[^"\\]++|\\.|"")*+'}
_BYTES_EXCEPT_QUOTES_AND_NEWLINES = bytes(set(range(256)) - set(b'"\r\n'))
UNCLOSED_QUOTE_MESSAGE = "contains an unclosed quote; close or remove the quote"
_CONTEXT_BYTES = 4096
_MAX_RARE_COUNT = 50  # in a chunk
_CHUNK_BYTES = 1 << 18  # a chunk and its masks stay in the CPU cache


class QuotedSpan(NamedTuple):
    """A quoted cell that contains line breaks, or whose closing quote does not end the cell."""

    line: int  # the line number of the opening quote
    break_count: int
    start: int
    end: int
    is_closed: bool


@dataclass(frozen=True)
class Block:
    """A byte range of complete rows, which can be parsed independently."""

    start: int
    end: int
    preceding_row_count: int


@dataclass
class ByteScan:
    """The line count and quote statistics of the bytes below the header."""

    line_count: int = 0
    line_count_by_offset: dict[int, int] = field(default_factory=dict)  # by chunk end offset
    has_quotes: bool = False
    has_odd_quotes: bool = False  # some line has an odd number of quotes
    has_escaped_quotes: bool = False


class LineIndex:
    """The quoting convention, quoted spans and row boundaries of a CSV file."""

    def __init__(self, file: PreparedInput, layout: CsvLayout) -> None:
        self.file = file
        self.layout = layout
        self.scan = _scan_bytes(file, layout.start)
        may_have_spans = self.scan.has_odd_quotes or self.scan.has_escaped_quotes
        doubled_spans = self._find_spans("doubled") if may_have_spans else []
        # The spans that are unclosed under the "doubled" quoting convention.
        self.unclosed_spans = [span for span in doubled_spans if not span.is_closed]
        self.quoting, self.spans = self._choose_quoting(doubled_spans)

    def _choose_quoting(self, doubled_spans: list[QuotedSpan]) -> tuple[Quoting, list[QuotedSpan]]:
        """Return the first quoting convention that closes every cell, and its spans."""
        if self.unclosed_spans and self.scan.has_escaped_quotes:
            escaped_spans = self._find_spans("escaped")
            if all(span.is_closed for span in escaped_spans):
                return "escaped", escaped_spans
        if self.unclosed_spans and self.layout.delimiter == "\t":
            return "none", []
        return "doubled", doubled_spans

    @property
    def row_count(self) -> int:
        return self.scan.line_count - sum(span.break_count for span in self.spans)

    def check_quotes_closed(self) -> None:
        """Raise `InputError` if a quoted cell spans multiple lines and is not closed."""
        if unclosed_spans := [
            span for span in self.spans if span.break_count and not span.is_closed
        ]:
            raise self.build_error(unclosed_spans[0].line, UNCLOSED_QUOTE_MESSAGE)

    def check_row_count(self, parsed_row_count: int) -> None:
        """Raise unless `parsed_row_count` equals the number of unquoted line ends."""
        if parsed_row_count == self.row_count:
            return
        # A second stray quote on its line hides an unclosed one from the byte scan.
        if suspect_spans := self.unclosed_spans or self._find_spans("doubled"):
            raise self.build_error(
                suspect_spans[0].line,
                "contains a stray quote or backslash; remove the stray character",
            )
        raise InputError(
            f"the number of rows parsed from {self.file.name} ({parsed_row_count:,}) does not "
            f"match the number of lines ({self.row_count:,}); check the file for unbalanced quotes"
        )

    def iter_blocks(self, min_byte_count: int) -> Iterator[Block]:
        """Yield blocks of at least `min_byte_count` bytes that end outside quotes."""
        span_ends = [span.end for span in self.spans]
        quoted_breaks = [0, *accumulate(span.break_count for span in self.spans)]
        file_end = max(self.scan.line_count_by_offset, default=0)
        start = self.layout.start
        preceding_row_count = 0
        for end, line_count in self.scan.line_count_by_offset.items():
            spans_before = bisect_right(span_ends, end)
            is_quoted = spans_before < len(self.spans) and self.spans[spans_before].start < end
            if end == file_end or (not is_quoted and end - start >= min_byte_count):
                yield Block(start, end, preceding_row_count)
                start = end
                preceding_row_count = line_count - quoted_breaks[spans_before]

    def _find_spans(self, quoting: Quoting) -> list[QuotedSpan]:
        """Return the quoted cells that are multiline or unclosed under the convention `quoting`."""
        boundary = re.escape(self.layout.delimiter).encode() + rb"\r\n"
        opening = rb'"(?<![^%s]")' % boundary  # a quote at the start of a cell
        # A quote at the end of a cell, one in its middle, or the end of the file.
        ending = rb'(?:(")(?=[%s]|\Z)|"|\\?\Z)' % boundary
        cell = re.compile(opening + _QUOTED_CONTENT_PATTERNS[quoting] + ending, re.DOTALL)
        spans = []
        line = self.layout.header_end_line + 1
        counted_offset = self.layout.start
        with self.map_file() as content:
            for match in cell.finditer(content, self.layout.start):
                text, is_closed = match[0], bool(match[1])
                if not is_closed or b"\n" in text or b"\r" in text:
                    line += _count_line_breaks(content[counted_offset : match.start()])
                    counted_offset = match.start()
                    spans.append(
                        QuotedSpan(
                            line, _count_line_breaks(text), match.start(), match.end(), is_closed
                        )
                    )
        return spans

    def iter_multiline_spans(self) -> Iterator[tuple[QuotedSpan, str]]:
        """Yield each span that contains a line break, with the full text of its lines."""
        rest_of_line = re.compile(rb"[^\r\n]{0,%d}" % _CONTEXT_BYTES)
        with self.map_file() as content:
            for span in (span for span in self.spans if span.break_count):
                min_start = max(span.start - _CONTEXT_BYTES, 0)
                start = max(content.rfind(b"\n", min_start, span.start) + 1, min_start)
                start = max(content.rfind(b"\r", start, span.start) + 1, start)
                line_end = rest_of_line.match(content, span.end)
                yield (
                    span,
                    content[start : line_end.end() if line_end else None].decode(errors="replace"),
                )

    def get_line_numbers(self, row_indexes: IndexArray) -> IndexArray:
        """Return the number of the line on which each row starts."""
        span_rows, break_totals = self._span_positions
        breaks_before = break_totals[np.searchsorted(span_rows, row_indexes)]
        return np.asarray(self.layout.header_end_line + 1 + row_indexes + breaks_before)

    def get_cells(self, row_indexes: IndexArray) -> list[tuple[str, ...]]:
        """Parse the rows at the ascending `row_indexes`, reading only their blocks."""
        blocks = list(self.iter_blocks(0))
        bounds = np.searchsorted(row_indexes, [block.preceding_row_count for block in blocks[1:]])
        texts = []
        for block, indexes in zip(blocks, np.split(row_indexes, bounds), strict=False):
            if not len(indexes):
                continue
            with self.map_file() as content:
                text = content[block.start : block.end]
            offsets = np.concatenate(
                [[0], np.flatnonzero(_compute_line_end_mask(text)) + 1, [len(text)]]
            )
            first_line = self.get_line_numbers(np.array([block.preceding_row_count]))
            starts = offsets[self.get_line_numbers(indexes) - first_line].tolist()
            ends = offsets[self.get_line_numbers(indexes + 1) - first_line].tolist()
            texts += [text[start:end] for start, end in zip(starts, ends, strict=True)]
        cells = {text: self._split_row(text.decode()) for text in set(texts)}
        return [cells[text] for text in texts]

    def _split_row(self, text: str) -> tuple[str, ...]:
        delimiter = self.layout.delimiter
        rows = split_rows([text], delimiter) if '"' in text and self.quoting != "none" else []
        return tuple(rows[0] if rows else text.rstrip("\r\n").split(delimiter))

    @cached_property
    def _span_positions(self) -> tuple[IndexArray, IndexArray]:
        """The row index of each span, and the cumulative count of quoted line breaks."""
        break_totals = np.cumsum([0, *(span.break_count for span in self.spans)])
        first_lines = np.array([span.line for span in self.spans], np.intp)
        return first_lines - self.layout.header_end_line - 1 - break_totals[:-1], break_totals

    def build_error(self, line: int, cause: str) -> InputError:
        """Return an `InputError` with the 1-based `line`, an excerpt of its text, and `cause`."""
        with self.file.open_text() as text:
            line_text = next(islice(text, line - 1, None), "")
        return InputError(
            f"line {line} of {self.file.name} ({truncate_middle(line_text.strip(), 60)}) {cause}"
        )

    @contextmanager
    def map_file(self) -> Iterator[mmap.mmap]:
        with self.file.path.open("rb") as file:
            yield mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _scan_bytes(file: PreparedInput, start: int) -> ByteScan:
    """Count the lines and inspect the quotes from byte `start`, and validate UTF-8."""
    scan = ByteScan()
    with file.path.open("rb") as stream:
        for chunk in _iter_chunks(stream, start):
            if not chunk.isascii():
                chunk.decode()  # raises if it is not UTF-8
            structure = _condense_wide_rows(chunk)
            scan.line_count += _count_line_breaks(structure)
            if not chunk.endswith((b"\r", b"\n")):
                scan.line_count += 1
            scan.line_count_by_offset[stream.tell()] = scan.line_count
            if b'"' in structure:
                quotes = structure.translate(None, _BYTES_EXCEPT_QUOTES_AND_NEWLINES)
                scan.has_quotes = True
                scan.has_odd_quotes |= 2 * quotes.count(b'""') != quotes.count(b'"')
                # The single-byte search is faster, so it runs first.
                scan.has_escaped_quotes |= b"\\" in chunk and b'\\"' in chunk
    return scan


def _iter_chunks(stream: BinaryIO, start: int) -> Iterator[bytes]:
    """Yield whole lines from byte `start`, about `_CHUNK_BYTES` at a time."""
    while True:
        stream.seek(start + _CHUNK_BYTES)
        byte_count = _CHUNK_BYTES + len(stream.readline())  # a concatenation would copy the chunk
        stream.seek(start)
        if not (chunk := stream.read(byte_count)):
            return
        yield chunk
        start += len(chunk)


def _condense_wide_rows(chunk: bytes) -> bytes:
    """Return only the quotes and line breaks of `chunk` if they are rare, or else all of it."""
    offsets = set()
    for byte in (b"\n", b"\r", b'"'):
        if (found := find_rare_byte(chunk, byte, _MAX_RARE_COUNT)) is None:
            return chunk
        offsets.update(found)
        if byte == b"\r":  # the next byte keeps a lone CR apart from a later LF
            offsets.update(offset + 1 for offset in found)
    return b"".join(chunk[offset : offset + 1] for offset in sorted(offsets))


def _count_line_breaks(text: bytes) -> int:
    if len(text) < 4096:
        return text.count(b"\n") + text.count(b"\r") - text.count(b"\r\n")
    return int(np.count_nonzero(_compute_line_end_mask(text)))  # four times as fast as bytes.count


def _compute_line_end_mask(text: bytes) -> BoolArray:
    """Return a mask of the last byte of each line break: LF, CRLF or CR."""
    codes = np.frombuffer(text, np.uint8)
    is_end: BoolArray = codes == ord("\n")
    if b"\r" in text:
        is_lone_carriage_return = codes == ord("\r")
        is_lone_carriage_return[:-1] &= ~is_end[1:]
        is_end |= is_lone_carriage_return
    return is_end
