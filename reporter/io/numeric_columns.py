"""Convert columns of scores, weights and table cells to floats."""

from contextlib import suppress
from typing import Any

import numpy as np
lazy import pyarrow as pa
lazy import pyarrow.compute as pc

from reporter.arrays import FloatArray, IndexArray
from reporter.errors import InputError
from reporter.io.arrays import get_frame_library, is_arrow_text, to_arrow, to_column
from reporter.io.cells import MISSING_VALUE_STRINGS, is_blank
from reporter.io.dictionary_encoding import dictionary_encode
from reporter.io.number_parsing import parse_numbers

_PROBE_ROWS = 100


def to_numbers(column: Any, name: str, *, decimal_comma: bool = False) -> FloatArray:
    """Convert `column` to floats, with NaN for missing values and a matrix row for each list.

    Single precision is kept, so that a threshold can be compared at the precision of the scores.
    """
    if isinstance(column, np.ndarray) and column.ndim == 2 and column.dtype.kind not in "biuf":
        return to_numbers(column.ravel(), name).reshape(column.shape)
    if get_frame_library(column) == "pyarrow":
        column = to_arrow(column)
        array = _convert_arrow_column(column, decimal_comma)
    else:
        array = _to_numeric_array(column)
    if array is None and (lists := _to_list_column(column, name)) is not None:
        array = _convert_lists_to_matrix(lists, name)
    if array is None:
        encoded = dictionary_encode(to_column(column, name), name)
        array = parse_numbers(encoded.values, name)[encoded.codes]
    if np.isinf(array).any():
        raise InputError(f"{name} contains an infinite value; all values must be finite")
    return np.asarray(array, None if array.dtype in (np.float16, np.float32) else np.float64)


def cast_text_to_floats(text: Any) -> Any:
    """Cast Arrow text to float64. Raise ArrowInvalid for formats such as 35%."""
    with suppress(pa.ArrowInvalid):
        return _cast_with_probe(text, pa.float64())
    return _cast_with_probe(_replace_missing_markers(pc.utf8_trim_whitespace(text)), pa.float64())


def find_text(column: Any, text: str) -> IndexArray:
    """Return the indices of the cells that equal `text` in a number column of a file or sheet."""
    if isinstance(column, list):
        return np.flatnonzero([isinstance(cell, str) and cell.strip() == text for cell in column])
    if not is_arrow_text(column):
        return np.zeros(0, np.intp)
    indices = pc.indices_nonzero(pc.equal(pc.utf8_trim_whitespace(column), text))
    return np.array(indices.to_pylist(), np.intp)


def to_integers(column: Any) -> Any:
    """Return an Arrow column as numpy integers, or None if it has a null or a non-integer."""
    is_text = is_arrow_text(column)
    if column.null_count or not (is_text or pa.types.is_integer(column.type)):
        return None
    try:
        integers = _convert_arrow_column(_cast_with_probe(column, pa.int64()), decimal_comma=False)
    except pa.ArrowInvalid:
        return None
    if is_text:  # a leading zero makes 007 an identifier that differs from 7
        zero_prefixed = column.filter(pc.starts_with(column, "0"))
        if (pc.max(pc.binary_length(zero_prefixed)).as_py() or 0) > 1:
            return None
    return integers


def _cast_with_probe(column: Any, target_type: Any) -> Any:
    """Cast `column` to `target_type`, after a trial cast of the first `_PROBE_ROWS` rows."""
    column[:_PROBE_ROWS].cast(target_type)  # fails early, as a cast with many failures is slow
    return column.cast(target_type)


def _replace_missing_markers(text: Any) -> Any:
    """Replace missing-value markers such as NA in Arrow text with nulls."""
    return pc.if_else(pc.is_in(text, pa.array(MISSING_VALUE_STRINGS, text.type)), None, text)


def _convert_arrow_column(column: Any, decimal_comma: bool) -> Any:
    """Convert a numeric, boolean or plain text Arrow column to numpy, or else return None."""
    if pa.types.is_boolean(column.type):
        column = column.cast(pa.float64())
    elif pa.types.is_decimal(column.type):  # a direct cast is not correctly rounded
        column = column.cast(pa.string())
    if is_arrow_text(column):
        if decimal_comma and pc.any(pc.match_substring(column, ",")).as_py():
            if pc.any(pc.match_substring(column, ".")).as_py():  # may separate thousands
                return None
            column = pc.replace_substring(column, ",", ".")
        try:
            column = cast_text_to_floats(column)
        except pa.ArrowInvalid:
            return None
    if not (pa.types.is_floating(column.type) or pa.types.is_integer(column.type)):
        return None
    if column.null_count or not len(column):
        return np.asarray(column)
    # Unlike to_numpy, DLPack does not make pyarrow import pandas.
    return np.concatenate(list(map(np.from_dlpack, to_arrow(column).chunks)))


def _to_list_column(column: Any, name: str) -> Any:
    """Return an Arrow list column if the cells are lists or text like "[0.1, 0.9]", or None."""
    values = getattr(column, "array", column)
    cells = (cell.as_py() if hasattr(cell, "as_py") else cell for cell in values)
    first_cell = next(
        (cell for cell in cells if isinstance(cell, np.ndarray) or not is_blank(cell)), None
    )
    is_text_list = isinstance(first_cell, str) and first_cell.lstrip().startswith("[")
    is_vector = isinstance(first_cell, dict) and first_cell.keys() == {
        "type",
        "size",
        "indices",
        "values",
    }
    if not (is_text_list or is_vector or isinstance(first_cell, list | tuple | np.ndarray)):
        return None

    try:
        lists = to_arrow(column)
    except pa.ArrowException:
        raise InputError(
            f"{name} contains both lists of numbers and other values; pass one list of numbers "
            "per row"
        ) from None
    if is_vector:  # a saved Spark ML vector; a sparse one fails the length check
        return pc.struct_field(lists, "values")
    if is_text_list:
        text = _replace_missing_markers(pc.utf8_trim(lists, "[] \t\r\n"))
        return pc.split_pattern_regex(text, r"\s*,\s*|\s+")
    return lists


def _convert_lists_to_matrix(lists: Any, name: str) -> FloatArray:
    """Convert equal-length Arrow lists to a matrix, with a row of NaN for an empty list."""
    if not pa.types.is_nested(lists.type):  # `to_arrow` has unwrapped one-item lists
        return to_numbers(lists, name)
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    non_empty = lengths > 0
    if len(sizes := np.unique(lengths[non_empty])) != 1:
        raise InputError(
            f"the lists in {name} differ in length; each list must contain one number per class"
        )
    numbers = to_numbers(pc.list_flatten(lists), name).reshape(-1, sizes[0])
    rows = np.full((len(lists), sizes[0]), np.nan, numbers.dtype)
    rows[non_empty] = numbers
    return rows[:, 0] if sizes[0] == 1 else rows


def _to_numeric_array(column: Any) -> Any:
    """Return a numeric pandas, numpy or Python column as a numpy array, or else None."""
    if get_frame_library(column) == "pandas" and not isinstance(column.dtype, np.dtype):
        if column.dtype.kind not in "biuf":
            return None
        is_float32 = column.dtype.kind == "f" and column.dtype.itemsize == 4
        return column.to_numpy(dtype=np.float32 if is_float32 else np.float64, na_value=np.nan)
    if isinstance(column, np.ma.MaskedArray):
        return column.filled(np.nan) if column.dtype.kind == "f" else None
    try:
        array = np.asarray(column)
    except ValueError:
        return None
    return array if array.dtype.kind in "biuf" else None
