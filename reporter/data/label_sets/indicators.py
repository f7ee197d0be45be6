"""Read label sets from indicators: a dense matrix, a sparse matrix, or a column for each label."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from reporter.arrays import BoolArray, IndexArray
from reporter.bit_matrix import BitMatrix
from reporter.data.columns.fields import Field
from reporter.data.label_sets.raw_sets import InvalidCell, RawLabelSets, SetFormat
from reporter.data.label_sets.table import check_element_count
from reporter.data.labels.normalization import is_missing, parse_label
from reporter.errors import InputError
from reporter.formatting import quote_name
from reporter.io.arrays import to_column
from reporter.io.cells import is_blank
from reporter.io.dictionary_encoding import dictionary_encode

_INDICATOR_BY_KEY = {"0": False, "no": False, "1": True, "yes": True}
_BLOCK_SIZE = 1 << 16  # in matrix elements; a block fits the CPU cache


def read_indicator_matrix(matrix: Any, name: str) -> RawLabelSets:
    """Return a label set for each row of a numeric `matrix`. A row that has a NaN is missing."""
    row_count, label_count = matrix.shape
    check_element_count(row_count, label_count, name)
    is_row_missing = np.zeros(row_count + 1, bool)
    is_row_missing[-1] = True
    if sparse.issparse(matrix):
        matrix = sparse.csr_array(matrix, copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        nan_indices = _find_missing_indicators(matrix.data, matrix.data == 1, name)
        is_row_missing[np.searchsorted(matrix.indptr, nan_indices, "right") - 1] = True
        blocks = [BitMatrix.from_lists(matrix.indptr, matrix.indices, label_count)]
    else:
        blocks, step = [], max(_BLOCK_SIZE // max(label_count, 1), 1)
        for start in range(0, row_count, step):
            block = matrix[start : start + step]
            is_one = block if block.dtype == bool else block == 1
            nan_indices = _find_missing_indicators(block, is_one, name)
            is_row_missing[start + nan_indices // label_count] = True
            blocks.append(BitMatrix.from_dense(is_one))
    missing_row = BitMatrix.from_dense(np.zeros((1, label_count), bool))
    rows = BitMatrix.concatenate([*blocks, missing_row])
    return RawLabelSets("unnamed indicators", range(label_count), rows, is_row_missing, label_count)


def read_indicator_columns(
    columns: Mapping[Field, Any], missing_keys: frozenset[str]
) -> RawLabelSets:
    """Return a label set for each row of `columns`. A row with any missing value is missing."""
    items: list[object] = [field.score_class for field in columns]
    if missing_keys.isdisjoint(_INDICATOR_BY_KEY) and (bits := _pack_complete_columns(columns)):
        is_last_row = np.arange(len(bits)) == len(bits) - 1
        return RawLabelSets("named indicators", items, bits, is_last_row, len(items))
    row_indices, item_codes = [], []
    is_row_missing: Any = False
    for index, (field, column) in enumerate(columns.items()):
        encoded = dictionary_encode(to_column(column, field.description), field.description)
        lookup = np.zeros(len(encoded.values), np.int32)  # -1 is missing, 0 absent, else code + 1
        values = {code: encoded.values[code] for code in encoded.find_used_codes()}
        for code, value in values.items():
            label = parse_label(value)
            if label is None or is_missing(label) or label.lowercase_key in missing_keys:
                lookup[code] = -1
            elif label.lowercase_key in _INDICATOR_BY_KEY:
                lookup[code] = (index + 1) * _INDICATOR_BY_KEY[label.lowercase_key]
            else:
                message = _describe_invalid_indicator(label.text, field.description)
                items.append(InvalidCell(label.text, message))
                lookup[code] = len(items)
        _check_has_zeros(field, list(values.values()), lookup[list(values)])
        if (lookup < 0).any():
            is_row_missing |= (lookup < 0)[encoded.codes]
        rows = np.flatnonzero((lookup > 0)[encoded.codes])
        row_indices.append(rows.astype(np.int32))
        item_codes.append(lookup[encoded.codes[rows]] - 1)
    coordinates = np.concatenate(row_indices), np.concatenate(item_codes)
    matrix = sparse.csr_array(
        (np.ones(len(coordinates[0]), bool), coordinates), shape=(len(encoded), len(items))
    )
    set_format: SetFormat = "named indicators"
    return RawLabelSets.from_lengths(
        set_format,
        items,
        np.diff(matrix.indptr),
        matrix.indices,
        np.broadcast_to(is_row_missing, len(encoded)),
        len(columns),
    )


def _pack_complete_columns(columns: Mapping[Field, Any]) -> BitMatrix | None:
    """Return `columns` with an empty last row, or None unless all are the numbers 0 and 1."""
    packed_bytes: Any = None
    for index, (field, data) in enumerate(columns.items()):
        column = to_column(data, field.description)
        if (
            isinstance(column, list | tuple)
            or (values := np.asarray(column)).dtype.kind not in "biuf"
        ):
            return None
        is_one = values == 1
        if np.count_nonzero(values != 0) != np.count_nonzero(is_one):
            return None
        if packed_bytes is None:
            packed_bytes = np.zeros((-(-len(columns) // 8), len(values) + 1), np.uint8)
        packed_bytes[index // 8, :-1] |= is_one.view(np.uint8) * np.uint8(1 << index % 8)
    return BitMatrix.from_bytes(packed_bytes.T, len(columns))


def _find_missing_indicators(values: Any, is_one: BoolArray, name: str) -> IndexArray:
    """Return the flat indices of NaN. Raise `InputError` for any other value but 0 and 1."""
    if values is is_one or np.count_nonzero(values != 0) == np.count_nonzero(is_one):
        return np.zeros(0, np.intp)
    is_other = (values != 0) & ~is_one
    other_values = values[is_other].astype(np.float64)
    if len(invalid_values := other_values[~np.isnan(other_values)]):
        raise InputError(_describe_invalid_indicator(f"{invalid_values[0]:g}", name))
    return np.flatnonzero(is_other)


def _check_has_zeros(field: Field, values: Sequence[object], states: Any) -> None:
    """Raise `InputError` if a column has blanks and no 0, as its blanks may mean 0."""
    if any(map(is_blank, values)) and (states > 0).any() and not (states == 0).any():
        raise InputError(
            f"{field.description} contains empty cells and no 0; an empty indicator is a missing "
            "value, which would exclude its row; fill the cells of absent labels with 0"
        )


def _describe_invalid_indicator(text: str, name: str) -> str:
    return (
        f"{name} contains {quote_name(text, 40)}, but an indicator must be 0 or 1; pass scores as "
        "`score=` with `threshold=`, and label numbers as a list for each row"
    )
