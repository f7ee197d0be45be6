"""The table of distinct label sets, which the codes of the reference and predictions index."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa

from reporter.arrays import IndexArray
from reporter.bit_matrix import BitMatrix
from reporter.errors import InputError

MAX_ELEMENT_COUNT = 10**10  # rows × labels of one column, each of which takes one bit


def check_element_count(row_count: int, label_count: int, name: str) -> None:
    if row_count * label_count > MAX_ELEMENT_COUNT:
        raise InputError(
            f"{name} has {row_count:,} rows of {label_count:,} labels, but `multilabel=` supports "
            f"at most {MAX_ELEMENT_COUNT:,} rows × labels; evaluate fewer rows or labels"
        )


def encode_rows(matrices: Sequence[BitMatrix]) -> tuple[BitMatrix, list[IndexArray]]:
    """Return the distinct rows of the indicator `matrices`, and the code of each of their rows.

    Code 0 is the empty set, and the others follow in order of first occurrence.
    """
    empty_set = BitMatrix.from_dense(np.zeros((1, matrices[0].column_count), bool))
    words = BitMatrix.concatenate([empty_set, *matrices]).words
    row_type = pa.uint64() if words.shape[1] == 1 else pa.binary(words[0].nbytes)
    rows = pa.Array.from_buffers(row_type, len(words), [None, pa.py_buffer(words)])
    encoded = rows.dictionary_encode()
    word_count = len(encoded.dictionary) * words.shape[1]
    distinct_words = np.frombuffer(encoded.dictionary.buffers()[1], words.dtype, word_count)
    label_sets = BitMatrix(distinct_words.reshape(-1, words.shape[1]), empty_set.column_count)
    codes = np.from_dlpack(encoded.indices).astype(np.intp)
    return label_sets, np.split(codes, np.cumsum([1, *map(len, matrices[:-1])]))[1:]


def join_labels(label_sets: BitMatrix, labels: Sequence[str], separator: str) -> list[str]:
    """Return the `labels` of each of `label_sets`, as one text."""
    matrix = label_sets.to_sparse()
    names = np.array(labels, object)[matrix.indices]
    return [separator.join(names[start:end]) for start, end in pairwise(matrix.indptr)]
