"""Extract a few columns from wide CSV rows, so that the parser need not tokenize the others."""

from collections.abc import Sequence
from mmap import mmap

import numpy as np
from numpy.typing import NDArray

from reporter.arrays import IndexArray
from reporter.io.csv.byte_search import find_rare_byte

_WORD_BITS = 64
_SLICE_BYTES = 1 << 17  # temporary masks of this size stay in the CPU cache
_LINE_FEED, _CARRIAGE_RETURN = b"\n\r"
# Locating a cell or a quote costs about as much as parsing this many cells.
_CELLS_PER_LOOKUP = 64

type _Bytes = NDArray[np.uint8]


class _SeparatorIndex:
    """A bit vector of the delimiters and line ends, with rank and select queries."""

    def __init__(self, codes: _Bytes, delimiter: int, line_ends: IndexArray) -> None:
        self._words = np.zeros(len(codes) // _WORD_BITS + 1, "<u8")
        packed = self._words.view(np.uint8)
        for start in range(0, len(codes), _SLICE_BYTES):
            bits = np.packbits(codes[start : start + _SLICE_BYTES] == delimiter, bitorder="little")
            packed[start // 8 :][: len(bits)] = bits
        np.bitwise_or.at(packed, line_ends // 8, (1 << line_ends % 8).astype(np.uint8))
        self._ranks = np.cumulative_sum(
            np.bitwise_count(self._words), dtype=np.intp, include_initial=True
        )

    def count_before(self, offsets: IndexArray) -> IndexArray:
        """Return the number of separators that precede each of `offsets`."""
        words, bits = np.divmod(offsets, _WORD_BITS)
        lower_bits = (np.uint64(1) << bits.astype(np.uint64)) - np.uint64(1)
        return np.asarray(self._ranks[words] + np.bitwise_count(self._words[words] & lower_bits))

    def find_offsets(self, ranks: IndexArray) -> IndexArray:
        """Return the offset of the separator with each of the 0-based `ranks`."""
        words = np.searchsorted(self._ranks, ranks, side="right") - 1
        bits = np.unpackbits(self._words[words].view(np.uint8), bitorder="little")
        counts = bits.reshape(-1, _WORD_BITS).cumsum(axis=1, dtype=np.uint8)
        bit_indices = (counts > (ranks - self._ranks[words])[:, None]).argmax(axis=1)
        return np.asarray(words * _WORD_BITS + bit_indices)


def project_columns(
    content: mmap | bytes,
    byte_range: range,
    delimiter: str,
    column_count: int,
    positions: Sequence[int],
) -> bytes | None:
    """Return the CSV rows in `byte_range` of `content`, with only the ascending `positions`.

    The result is None if parsing every column is as fast, or if only a parser can delimit the
    cells: a row has another width, a line ends in a lone CR, or quotes may enclose a separator.
    Backslashes must not be escape characters.
    """
    if column_count < _CELLS_PER_LOOKUP * (len(positions) + 1):
        return None
    codes = np.frombuffer(content, np.uint8, len(byte_range), byte_range.start)

    def find_all(byte: bytes, max_count: int) -> IndexArray | None:
        """Return the offsets of `byte` in `codes`, or None if there are more than `max_count`."""
        offsets = find_rare_byte(content, byte, max_count, byte_range.start, byte_range.stop)
        return None if offsets is None else np.array(offsets, np.intp) - byte_range.start

    if (line_ends := find_all(b"\n", len(codes) // column_count)) is None:
        return None
    crlf_count = np.count_nonzero(codes[line_ends[line_ends > 0] - 1] == _CARRIAGE_RETURN)
    if codes[-1] != _LINE_FEED:
        line_ends = np.append(line_ends, len(codes))
    quotes = find_all(b'"', len(line_ends) * column_count // _CELLS_PER_LOOKUP)
    if quotes is None or find_all(b"\r", int(crlf_count)) is None:
        return None
    index = _SeparatorIndex(codes, ord(delimiter), line_ends)
    first_ranks = np.arange(len(line_ends)) * column_count
    quoted_cells = index.count_before(quotes)
    if not (
        np.array_equal(index.count_before(line_ends), first_ranks + column_count - 1)
        and np.array_equal(quoted_cells[::2], quoted_cells[1::2])
    ):
        return None
    ranks = (first_ranks[:, None] + positions).ravel()
    starts = np.where(ranks > 0, index.find_offsets((ranks - 1).clip(0)) + 1, 0)
    return _join_cells(codes, starts, index.find_offsets(ranks), len(positions))


def _join_cells(codes: _Bytes, starts: IndexArray, ends: IndexArray, row_length: int) -> bytes:
    """Concatenate the cells, each with its separator, and end a line after `row_length` cells."""
    lengths = ends + 1 - starts
    output_ends = lengths.cumsum()
    offsets = np.arange(output_ends[-1]) + np.repeat(starts - (output_ends - lengths), lengths)
    output = codes.take(offsets, mode="clip")  # the last line may have no line feed
    output[output_ends[row_length - 1 :: row_length] - 1] = _LINE_FEED
    return bytes(output)
