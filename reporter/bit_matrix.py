"""A matrix of zeros and ones that stores one bit for each element."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from scipy import sparse

from reporter.arrays import BoolArray, FloatArray, IndexArray, SparseMatrix

_WORD = np.dtype("<u8")
_WORD_SIZE = 64  # in bits
_BYTE_VALUE_COUNT = 256
_BITS_BY_BYTE = np.arange(_BYTE_VALUE_COUNT)[:, None] >> np.arange(8) & 1


@dataclass(frozen=True, eq=False)
class BitMatrix:
    """Column `j` of a row is bit `j % 64` of its word `j // 64`. The unused bits are 0."""

    words: NDArray[np.uint64]
    column_count: int

    @classmethod
    def from_dense(cls, mask: BoolArray) -> BitMatrix:
        row_count, column_count = mask.shape
        padded = np.zeros((row_count, _count_words(column_count) * _WORD_SIZE), bool)
        padded[:, :column_count] = mask
        words = np.packbits(padded.ravel(), bitorder="little").view(_WORD)
        return cls(words.reshape(row_count, _count_words(column_count)), column_count)

    @classmethod
    def from_bytes(cls, packed: NDArray[np.uint8], column_count: int) -> BitMatrix:
        """Return the matrix whose column `j` is bit `j % 8` of column `j // 8` of `packed`."""
        words = np.zeros((len(packed), _count_words(column_count)), _WORD)
        words.view(np.uint8)[:, : packed.shape[1]] = packed
        return cls(words, column_count)

    @classmethod
    def from_lists(cls, offsets: IndexArray, columns: Any, column_count: int) -> BitMatrix:
        """Return the matrix whose row `i` has ones at `columns[offsets[i]:offsets[i + 1]]`."""
        words = np.zeros((len(offsets) - 1, _count_words(column_count)), _WORD)
        indices = np.repeat(np.arange(0, words.size, words.shape[1]), np.diff(offsets))
        indices += columns // _WORD_SIZE
        bits = np.uint64(1) << (columns & _WORD_SIZE - 1).astype(np.uint8)
        np.bitwise_or.at(words.ravel(), indices, bits)
        return cls(words, column_count)

    @classmethod
    def concatenate(cls, matrices: Sequence[BitMatrix]) -> BitMatrix:
        return cls(np.concatenate([matrix.words for matrix in matrices]), matrices[0].column_count)

    def __len__(self) -> int:
        return len(self.words)

    def __getitem__(self, rows: IndexArray) -> BitMatrix:
        return BitMatrix(self.words.take(rows, axis=0), self.column_count)

    def __and__(self, other: BitMatrix) -> BitMatrix:
        return BitMatrix(self.words & other.words, self.column_count)

    def __sub__(self, other: BitMatrix) -> BitMatrix:
        """Return the set difference of each row."""
        return BitMatrix(self.words & ~other.words, self.column_count)

    def __matmul__(self, values: NDArray[Any]) -> FloatArray:
        """Return each row's sum of the `values` of its columns."""
        if (values == values[0]).all():
            return self.row_sums * float(values[0])
        padded = np.zeros(self.words.shape[1] * _WORD_SIZE)
        padded[: self.column_count] = values
        sums: FloatArray = self._byte_matrix @ (padded.reshape(-1, 8) @ _BITS_BY_BYTE.T).ravel()
        return sums

    def sum_columns(self, weights: FloatArray) -> FloatArray:
        """Return each column's sum of the `weights` of its rows."""
        byte_sums = (self._byte_matrix.T @ weights).reshape(-1, _BYTE_VALUE_COUNT)
        sums: FloatArray = (byte_sums @ _BITS_BY_BYTE).ravel()
        return sums[: self.column_count]

    @cached_property
    def row_sums(self) -> NDArray[np.int32]:
        sums: NDArray[np.int32] = np.einsum("ij->i", np.bitwise_count(self.words), dtype=np.int32)
        return sums

    def get_elements(self, columns: int | IndexArray) -> BoolArray:
        """Return one column, or the element of each row at its own index in `columns`."""
        rows = slice(None) if np.isscalar(columns) else np.arange(len(self))
        byte_indices, shifts = np.divmod(columns, 8)
        return (self._bytes[rows, byte_indices] >> shifts.astype(np.uint8) & 1).view(np.bool_)

    def to_dense(self) -> BoolArray:
        bits = np.unpackbits(self._bytes, axis=1, count=self.column_count, bitorder="little")
        return bits.view(np.bool_)

    def to_sparse(self) -> SparseMatrix:
        """Return the CSR array of `int8`, with sorted indices."""
        byte_matrix = self._byte_matrix
        byte_indices, values = np.divmod(byte_matrix.indices, _BYTE_VALUE_COUNT)
        values = values.astype(np.uint8)
        bits = np.flatnonzero(np.unpackbits(values, bitorder="little").view(np.bool_))
        offsets = np.append(0, np.bitwise_count(values).cumsum(dtype=np.intp))[byte_matrix.indptr]
        columns = byte_indices[bits >> 3] * 8 + (bits & 7)
        return sparse.csr_array(
            (np.ones(len(bits), np.int8), columns, offsets), shape=(len(self), self.column_count)
        )

    @property
    def _bytes(self) -> NDArray[np.uint8]:
        return self.words.view(np.uint8)

    @cached_property
    def _byte_matrix(self) -> SparseMatrix:
        """The one-hot encoding of each nonzero byte, so that a product takes 8 columns a step."""
        width = self._bytes.shape[1]
        is_nonzero = self._bytes != 0
        indices = np.flatnonzero(is_nonzero)
        dtype = np.int32 if is_nonzero.size < 2**31 else np.int64
        columns: Any = indices.astype(dtype)
        columns -= columns // width * width
        columns *= _BYTE_VALUE_COUNT
        columns += self._bytes.ravel()[indices]
        offsets = np.zeros(len(self) + 1, dtype)
        lengths = BitMatrix(is_nonzero.view(_WORD), width * 8).row_sums
        np.cumsum(lengths, out=offsets[1:])
        shape = len(self), width * _BYTE_VALUE_COUNT
        return sparse.csr_array((np.ones(len(columns)), columns, offsets), shape=shape)


def _count_words(column_count: int) -> int:
    return max(-(-column_count // _WORD_SIZE), 1)
