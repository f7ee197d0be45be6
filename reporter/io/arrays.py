"""Convert in-memory columns from Python, numpy, pandas, polars and Arrow."""

import sys
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
lazy import pyarrow as pa

from reporter.errors import InputError
from reporter.formatting import truncate_middle
from reporter.io.arrow_types import normalize_arrow_type

_SAMPLE_ROWS = 10_000


def get_frame_library(value: object) -> str:
    """Return the frame library that defines the type of `value`, or "", without importing it."""
    packages = (base.__module__.partition(".")[0] for base in type(value).__mro__)
    return next((package for package in packages if package in ("pandas", "polars", "pyarrow")), "")


def list_column_names(frame: object) -> list[Any]:
    """Return the column names of a frame or an Arrow table, or [] for any other value."""
    return list(getattr(frame, "column_names", getattr(frame, "columns", ())))


def to_column(data: Any, name: str, *, allow_2d: bool = False) -> Any:
    """Convert `data` to a list or a numpy, pandas or Arrow array of one dimension.

    With `allow_2d`, a matrix is accepted too. `name` identifies the column in error messages.
    """
    if isinstance(data, Iterator | range):
        data = list(data)
    if isinstance(data, str | bytes | Mapping | set | frozenset):
        raise _build_sequence_error(data, name)
    if isinstance(data, list | tuple) and (not data or np.isscalar(data[0]) or data[0] is None):
        return data
    library = get_frame_library(data)
    if library and len(getattr(data, "shape", ())) < 2:
        if library == "polars":
            return _convert_polars_series(data)
        is_arrow = library == "pyarrow" or hasattr(data.dtype, "pyarrow_dtype")
        return to_arrow(data) if is_arrow else data
    if isinstance(data, np.ma.MaskedArray):
        data = data.filled(np.nan) if data.dtype.kind == "f" else np.array(data.tolist(), object)
    try:
        array = np.asarray(data)
    except (ValueError, TypeError, RuntimeError) as error:
        if isinstance(data, list | tuple):  # ragged lists, or lists among nulls
            return data
        raise InputError(
            f"{name} cannot be converted to an array: {truncate_middle(str(error), 240)}"
        ) from None
    if array.ndim > 1 and set(array.shape[1:]) == {1}:
        return array.reshape(-1)
    if array.ndim == 0:
        raise _build_sequence_error(data, name)
    if array.ndim > (2 if allow_2d else 1):
        raise build_multiple_values_error(name, array[:_SAMPLE_ROWS])
    return array


def to_arrow(column: Any) -> Any:
    """Convert a column to a normalized chunked array. Mixed types raise an Arrow error."""
    if get_frame_library(column) != "pyarrow":
        column = pa.array(column, from_pandas=True)
    return normalize_arrow_type(
        pa.chunked_array([column]) if isinstance(column, pa.Array) else column
    )


def is_arrow_text(column: Any) -> bool:
    return column.type in (pa.string(), pa.large_string())


def release_arrow_memory() -> None:
    """Return the unused memory of Arrow's pool to the operating system, so numpy can use it."""
    if pyarrow := sys.modules.get("pyarrow"):
        pyarrow.default_memory_pool().release_unused()


def build_multiple_values_error(name: str, rows: Any) -> InputError:
    """Build the error for a label column whose cells, sampled in `rows`, are collections."""
    if any(isinstance(row, Mapping) for row in rows):
        return InputError(f"{name} contains a mapping per row; pass each key as a separate column")
    if _is_multilabel(rows):
        return InputError(
            f"{name} contains multiple labels per row, but a confusion matrix requires one label "
            "per row; for a report on all the labels, set `multilabel=`"
        )
    return InputError(
        f"{name} contains multiple values per row, such as one-hot labels or scores; convert "
        "one-hot labels with .argmax(axis=1), or pass scores as `score=`"
    )


def _is_multilabel(rows: Any) -> bool:
    """Return whether `rows` are lists of labels, as opposed to one-hot vectors or scores."""
    try:
        matrix = np.array([row for row in rows if row is not None], np.float64)
    except ValueError, TypeError:
        return True
    if np.isin(matrix, (0, 1)).all():
        return bool((matrix.sum(axis=-1) > 1).any())
    return bool((matrix % 1 == 0).all())


def _build_sequence_error(data: object, name: str) -> InputError:
    return InputError(f"{name} must be a sequence of values; got {type(data).__name__}")


def _convert_polars_series(series: Any) -> Any:
    """Convert a polars `series` to an Arrow array, or to a list if its dtype is Object."""
    if series.dtype.is_object():  # Arrow would receive pointers
        return series.to_list()
    array = series.to_arrow()
    if not pa.types.is_dictionary(array.type):
        return to_arrow(array)
    if not str(series.dtype).startswith("Enum"):  # the order of a Categorical is arbitrary
        return series.cast(str).to_arrow()
    return pa.DictionaryArray.from_arrays(array.indices, array.dictionary, ordered=True)
