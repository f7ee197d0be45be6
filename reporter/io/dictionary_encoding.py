"""Dictionary-encode a column as integer codes and distinct values."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd
lazy import pyarrow as pa

from reporter.arrays import BoolArray, IndexArray
from reporter.io.arrays import build_multiple_values_error, get_frame_library, to_arrow
from reporter.io.cells import is_null
from reporter.io.single_item_lists import unwrap_distinct_values, unwrap_list

_MIN_ROWS_FOR_PANDAS = 500_000
_MAX_LOW_CARDINALITY = 10_000
_SAMPLE_ROWS = 10_000
_MAX_SCANNED_VALUES = 50_000


@dataclass(frozen=True)
class DictionaryColumn:
    """A column whose row `i` is `values[codes[i]]`, with any ordered `categories`."""

    codes: NDArray[np.integer[Any]]
    values: Any  # a sequence or an array, which may have unused or equal entries
    categories: Sequence[object] = ()

    def __len__(self) -> int:
        return len(self.codes)

    def find_used_codes(self, rows: BoolArray | slice = slice(None)) -> list[int]:
        """Return the sorted codes that occur in `rows`."""
        return np.flatnonzero(np.bincount(self.codes[rows])).tolist()

    @property
    def low_cardinality_values(self) -> Any:
        """The distinct values, or an empty tuple if there are over `_MAX_SCANNED_VALUES`."""
        return self.values if len(self.values) <= _MAX_SCANNED_VALUES else ()

    def match_rows(self, predicate: Callable[[Any], object]) -> BoolArray:
        """Return the mask of rows that satisfy `predicate`, which is called once per value."""
        matches = np.fromiter(
            (bool(predicate(value)) for value in self.values), bool, len(self.values)
        )
        return np.asarray(matches[self.codes])


def dictionary_encode(column: Any, name: str, *, unwrap_lists: bool = True) -> DictionaryColumn:
    """Dictionary-encode a column from `to_column`.

    With `unwrap_lists`, a one-item tuple or a text such as `["a"]` is read as its item.
    """
    try:
        encoded = _encode_by_type(column)
    except TypeError, NotImplementedError:  # the values are not hashable
        if get_frame_library(column) == "pyarrow":
            raise build_multiple_values_error(name, column[:_SAMPLE_ROWS].to_pylist()) from None
        items = list(map(unwrap_list, column))
        try:
            encoded = _encode_objects(items)
        except TypeError:
            raise build_multiple_values_error(name, list(column)[:_SAMPLE_ROWS]) from None
    if unwrap_lists and isinstance(encoded.values, list):
        return replace(encoded, values=unwrap_distinct_values(encoded.values))
    return encoded


def _encode_by_type(column: Any) -> DictionaryColumn:
    if get_frame_library(column) == "pyarrow":
        return _encode_arrow(column)
    if getattr(getattr(column, "dtype", None), "storage", None) == "pyarrow":
        return _encode_arrow(to_arrow(column))
    if isinstance(column, list | tuple):
        return _encode_objects(column)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return _encode_numbers(np.asarray(column))
    if get_frame_library(column) == "pandas" or len(column) > _MIN_ROWS_FOR_PANDAS:
        return _encode_with_pandas(column)
    return _encode_objects(column.tolist() if column.dtype.kind in "OUS" else list(column))


def take_rows(column: Any, rows: IndexArray) -> Any:
    """Select `rows` by index from a column that `to_column` or `dictionary_encode` returned."""
    if isinstance(column, DictionaryColumn):
        return DictionaryColumn(column.codes[rows], column.values, column.categories)
    if isinstance(column, list | tuple):
        return [column[row] for row in rows.tolist()]
    return column[rows] if isinstance(column, np.ndarray) else column.take(rows)


def _encode_objects(values: Sequence[object]) -> DictionaryColumn:
    distinct_values = list(dict.fromkeys(values))
    if (
        len(distinct_values) > _MAX_LOW_CARDINALITY
    ):  # NaN objects are unequal, so each is a separate key
        values = [None if is_null(value) else value for value in values]
        distinct_values = list(dict.fromkeys(values))
    code_by_value = {value: code for code, value in enumerate(distinct_values)}
    return DictionaryColumn(
        np.fromiter(map(code_by_value.__getitem__, values), np.intp, len(values)), distinct_values
    )


def _encode_numbers(array: Any) -> DictionaryColumn:
    if array.dtype.kind == "b":
        return DictionaryColumn(array.astype(np.uint8), [False, True])
    min_value, max_value = array.min(), array.max()
    if -_MAX_LOW_CARDINALITY < min_value <= max_value < _MAX_LOW_CARDINALITY:
        # Small integers serve as codes directly, which avoids hashing and sorting.
        codes = array.astype(np.intp, copy=False)
        if array.dtype.kind != "f" or (codes == array).all():
            offset = min(int(min_value), 0)
            return DictionaryColumn(
                codes - offset if offset else codes, range(offset, int(max_value) + 1)
            )
    if len(array) > _MIN_ROWS_FOR_PANDAS and "pandas" in sys.modules:
        return _encode_with_pandas(array)
    values, codes = np.unique(array, return_inverse=True)
    return DictionaryColumn(codes, values)


def _encode_with_pandas(column: Any) -> DictionaryColumn:
    is_large_object_column = column.dtype == object and len(column) > _MIN_ROWS_FOR_PANDAS
    if is_large_object_column and (encoded_column := _encode_by_address(np.asarray(column))):
        return encoded_column
    codes, values = pd.factorize(column)
    order = list(column.dtype.categories) if isinstance(column.dtype, pd.CategoricalDtype) else []
    distinct_values = list(np.asarray(values))
    if codes.min() < 0:  # pandas' code for a null
        return DictionaryColumn(codes + 1, [None, *distinct_values], order)
    return DictionaryColumn(codes, distinct_values, order)


def _encode_by_address(objects: Any) -> DictionaryColumn | None:
    """Encode `objects` by memory address, which hashes faster than text.

    Return None if the rows do not share a small number of objects.
    """
    addresses = np.frombuffer(objects.tobytes(), np.uintp)
    if len(pd.unique(addresses[:_MIN_ROWS_FOR_PANDAS])) > _MAX_LOW_CARDINALITY:
        return None
    codes, distinct_values = pd.factorize(addresses)
    representative_rows = np.empty(len(distinct_values), np.intp)
    representative_rows[codes] = np.arange(len(codes))
    encoded_objects = _encode_objects(objects[representative_rows].tolist())
    return DictionaryColumn(encoded_objects.codes[codes], encoded_objects.values)


def _encode_arrow(column: Any) -> DictionaryColumn:
    column = to_arrow(column)
    if pa.types.is_null(column.type):
        return DictionaryColumn(np.zeros(len(column), np.uint8), [None])
    if pa.types.is_floating(column.type):
        return _encode_numbers(np.asarray(column))
    is_dictionary = pa.types.is_dictionary(column.type)
    ordered = is_dictionary and column.type.ordered
    if is_dictionary and any(chunk.dictionary.null_count for chunk in column.chunks):
        column = column.cast(column.type.value_type)  # Arrow cannot unify these
    if not pa.types.is_dictionary(column.type):
        column = column.dictionary_encode()
    chunks = column.unify_dictionaries().chunks
    values = chunks[0].dictionary.to_pylist()
    # A null gets the code after the last. Unlike to_numpy, DLPack does not import pandas.
    indices = [
        chunk.indices.cast("int64").fill_null(len(values)) if chunk.null_count else chunk.indices
        for chunk in chunks
    ]
    code_dtype = np.int16 if len(values) < 2**15 else np.intp
    codes: Any = np.concatenate(
        list(map(np.from_dlpack, indices)), dtype=code_dtype, casting="unsafe"
    )
    return DictionaryColumn(
        codes, [*values, None] if column.null_count else values, values if ordered else []
    )
