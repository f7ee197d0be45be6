"""Read the reference and each model's predictions as one dictionary-encoded column of sets."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from reporter.data.columns.fields import Field
from reporter.data.config import DataConfig
from reporter.data.label_sets.indicators import read_indicator_columns, read_indicator_matrix
from reporter.data.label_sets.raw_sets import RawLabelSets
from reporter.data.label_sets.text import (
    detect_separator,
    is_list_format,
    parse_printed_lists,
    split_joined_labels,
)
from reporter.data.labels.normalization import get_lowercase_keys, parse_label
from reporter.errors import InputError
from reporter.io.arrays import get_frame_library, to_column
from reporter.io.cells import is_null
from reporter.io.dictionary_encoding import DictionaryColumn, dictionary_encode

_COLLECTION_TYPES = (list, tuple, set, frozenset, np.ndarray)


def read_label_sets(
    raw_columns: Mapping[Field, Any], config: DataConfig, is_sheet: bool
) -> dict[Field, DictionaryColumn]:
    """Return a column of `RawLabelSets` for the reference and for each model in `raw_columns`.

    A sheet has no empty text, so with `is_sheet` a null is read as an empty cell.
    """
    missing_keys = get_lowercase_keys(config.missing)
    columns_by_model: dict[str | None, dict[Field, Any]] = {}
    for field, column in raw_columns.items():
        columns_by_model.setdefault(field.model, {})[field] = column
    results: dict[Field, DictionaryColumn] = {}
    for columns in columns_by_model.values():
        field, column = next(iter(columns.items()))
        if field.score_class is None:
            results[field] = _read_column(column, field.description, is_sheet)
            continue
        _check_equal_lengths(columns)
        raw_sets = read_indicator_columns(columns, missing_keys)
        merged_field = Field(
            field.role, field.option, f"`{field.option}=`", model=field.model, members=(*columns,)
        )
        results[merged_field] = _wrap_rows(raw_sets)
    return results | _parse_text_columns(results, config.label_separator, "" in missing_keys)


def _check_equal_lengths(columns: Mapping[Field, Any]) -> None:
    if len({len(to_column(column, field.description)) for field, column in columns.items()}) > 1:
        raise InputError(
            f"the columns of `{next(iter(columns)).option}=` must all have the same length"
        )


def _read_column(data: Any, name: str, is_sheet: bool) -> DictionaryColumn:
    """Return the sets of a matrix or of lists. For scalars, return their distinct texts."""
    if sparse.issparse(data) and data.ndim == 2:
        return _wrap_rows(read_indicator_matrix(data, name))
    if isinstance(data, Iterator | range):
        data = list(data)
    if isinstance(data, list | tuple):
        return _read_cells(data, name, is_sheet)
    if get_frame_library(data) == "polars" and not data.dtype.is_object():
        data = data.to_arrow()
    elif hasattr(getattr(data, "dtype", None), "pyarrow_dtype"):
        data = pa.array(data)
    if get_frame_library(data) == "pyarrow":
        if isinstance(data, pa.Array):
            data = pa.chunked_array([data])
        if isinstance(data.type, pa.BaseExtensionType):
            data = data.cast(data.type.storage_type)
        if pa.types.is_nested(data.type):
            return _read_arrow_lists(data, name)
    column = to_column(data, name, allow_2d=True)
    if getattr(column, "ndim", 1) == 2 and column.dtype.kind in "biuf":
        return _wrap_rows(read_indicator_matrix(column, name))
    if isinstance(column, list):
        return _read_cells(column, name, is_sheet)
    if getattr(column, "ndim", 1) == 2 or getattr(column, "dtype", None) == np.dtype(object):
        return _read_cells(column.tolist(), name, is_sheet)
    return _encode_scalars(column, name, is_sheet)


def _read_cells(cells: Sequence[Any], name: str, is_sheet: bool) -> DictionaryColumn:
    """Read Python objects, which may mix collections, text and nulls."""
    cell_types = set(map(type, cells))
    if any(issubclass(cell_type, Mapping) for cell_type in cell_types):
        raise _build_nested_error(name)
    if not any(issubclass(cell_type, _COLLECTION_TYPES) for cell_type in cell_types):
        return _encode_scalars(cells, name, is_sheet)
    if not any(issubclass(cell_type, str | bytes) for cell_type in cell_types):
        try:
            lists = pa.array(cells, from_pandas=True)
        except pa.ArrowException, OverflowError:
            pass  # the items have mixed types
        else:
            return _read_arrow_lists(lists, name)
    texts = [
        json.dumps([_to_text(item, name) for item in cell])
        if isinstance(cell, _COLLECTION_TYPES)
        else cell
        for cell in cells
    ]
    return _encode_scalars(texts, name, is_sheet)


def _read_arrow_lists(lists: Any, name: str) -> DictionaryColumn:
    item_type = getattr(lists.type, "value_type", None)
    if item_type is None or pa.types.is_nested(item_type):
        raise _build_nested_error(name)
    return _wrap_rows(RawLabelSets.from_arrow(lists, name))


def _encode_scalars(column: Any, name: str, is_sheet: bool) -> DictionaryColumn:
    if not len(column):
        raise InputError("the input has no rows")
    encoded = dictionary_encode(column, name, unwrap_lists=False)
    texts = [_to_text(value, name) for value in encoded.values]
    return DictionaryColumn(encoded.codes, [text or "" for text in texts] if is_sheet else texts)


def _to_text(value: object, name: str) -> str | None:
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, (*_COLLECTION_TYPES, Mapping)):
        raise _build_nested_error(name)
    return None if is_null(value) or not (label := parse_label(value)) else label.text


def _parse_text_columns(
    columns: Mapping[Field, DictionaryColumn], separator: str | None, is_blank_missing: bool
) -> dict[Field, DictionaryColumn]:
    """Parse the `columns` that are still text. One separator is detected for all of them."""
    text_columns = {
        field: column for field, column in columns.items() if isinstance(column.values, list)
    }
    joined_columns = {
        field: column for field, column in text_columns.items() if not is_list_format(column.values)
    }
    joined_separator = separator or detect_separator(
        text for column in joined_columns.values() for text in column.values
    )
    results = {}
    for field, column in text_columns.items():
        texts = [text or None for text in column.values] if is_blank_missing else column.values
        if field in joined_columns:
            raw_sets = split_joined_labels(texts, joined_separator, field.description)
        else:
            raw_sets = parse_printed_lists(texts, separator, field.description)
        results[field] = replace(column, values=raw_sets)
    return results


def _wrap_rows(raw_sets: RawLabelSets) -> DictionaryColumn:
    """Return the column whose row `i` has the list `i`."""
    return DictionaryColumn(np.arange(len(raw_sets) - 1), raw_sets)


def _build_nested_error(name: str) -> InputError:
    return InputError(
        f"{name} contains mappings or nested lists; pass a flat list of labels for each row, or "
        "select the keys of a mapping with a pattern such as 'column.{class}'"
    )
