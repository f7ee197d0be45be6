"""Convert Arrow's alternative layouts and extension types to a small set of basic types."""

from typing import Any

import numpy as np
lazy import pyarrow as pa
lazy import pyarrow.compute as pc

_UUID_BYTES = 16
_UUID_HYPHEN_OFFSETS = [8, 12, 16, 20]


def normalize_arrow_type(column: Any) -> Any:
    """Return the chunked array `column` in a type that every Arrow kernel in use supports.

    Run-end encoding is decoded, views become large strings, binaries or lists, narrow decimals
    are widened, bool8 becomes boolean and a UUID becomes its canonical text. A column of lists
    with at most one item each becomes a column of those items.
    """
    data_type = column.type
    if pa.types.is_run_end_encoded(data_type):
        return normalize_arrow_type(pc.run_end_decode(column))
    if extension_name := getattr(data_type, "extension_name", None):
        return _normalize_extension(column, extension_name)
    if pa.types.is_dictionary(data_type):
        value_type = _get_basic_type(data_type.value_type)
        if value_type == data_type.value_type:
            return column
        return column.cast(pa.dictionary(data_type.index_type, value_type, data_type.ordered))
    if pa.types.is_nested(data_type) and hasattr(data_type, "value_type"):
        return _unwrap_single_item_lists(column)
    basic_type = _get_basic_type(data_type)
    return column if basic_type == data_type else column.cast(basic_type)


def _get_basic_type(data_type: Any) -> Any:
    """Return the type that replaces a view or narrow decimal `data_type`, or else `data_type`."""
    if pa.types.is_string_view(data_type):
        return pa.large_string()
    if pa.types.is_binary_view(data_type):
        return pa.large_binary()
    if pa.types.is_decimal(data_type) and data_type.bit_width < 128:
        return pa.decimal128(data_type.precision, data_type.scale)
    return data_type


def _normalize_extension(column: Any, extension_name: str) -> Any:
    """Convert Arrow's canonical extension types. Others, such as pandas periods, are unchanged."""
    if not extension_name.startswith("arrow."):
        return column
    storage = pa.chunked_array([chunk.storage for chunk in column.chunks], column.type.storage_type)
    if extension_name == "arrow.uuid":
        return pa.chunked_array(map(_format_uuids, storage.chunks), pa.large_string())
    if extension_name == "arrow.bool8":
        return storage.cast(pa.bool_())
    return normalize_arrow_type(storage)


def _format_uuids(uuids: Any) -> Any:
    """Format an array of 16-byte values as canonical UUID text, without a loop over rows."""
    content = uuids.buffers()[1].slice(uuids.offset * _UUID_BYTES, len(uuids) * _UUID_BYTES)
    digits = np.frombuffer(content.hex().lower(), np.uint8).reshape(-1, 2 * _UUID_BYTES)
    characters = np.ascontiguousarray(np.insert(digits, _UUID_HYPHEN_OFFSETS, ord("-"), axis=1))
    buffers = [None, pa.py_buffer(characters)]
    texts = pa.Array.from_buffers(pa.binary(characters.shape[1]), len(uuids), buffers)
    return pc.if_else(uuids.is_valid(), texts.cast(pa.large_string()), None)


def _unwrap_single_item_lists(lists: Any) -> Any:
    """Return the item of each of `lists`, or `lists` unchanged if any has multiple items.

    An empty list becomes null.
    """
    if pa.types.is_map(lists.type):
        return lists
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    if lengths.max(initial=0) > 1:
        return lists
    items = normalize_arrow_type(pc.list_flatten(lists))
    return items.take(pa.array(np.cumsum(lengths) - 1, mask=lengths == 0))
