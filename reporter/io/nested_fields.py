"""Expose the fields of struct columns and JSON objects as columns with dotted names."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
lazy import pyarrow as pa
lazy import pyarrow.compute as pc

from reporter.io.arrays import get_frame_library, to_arrow
from reporter.io.source import MAX_COLUMNS

SAMPLE_RECORDS = 1_000  # a key must occur in this many leading records

# Maps each field name to the fields nested in it.
type FieldTree = dict[str, FieldTree]


class ColumnPath(NamedTuple):
    """The index of a top-level column, and the keys that lead to a field nested in it."""

    column_index: int
    keys: tuple[str, ...] = ()


def expand_header(
    names: Sequence[str], trees: Iterable[FieldTree]
) -> tuple[list[str], list[ColumnPath]]:
    """Append the dotted name of each nested field to `names`, and return each column's path.

    `trees` has the fields of each top-level column. A literal name takes precedence over an equal
    dotted name, and expansion stops at `MAX_COLUMNS`.
    """
    header, paths = list(names), [ColumnPath(index) for index in range(len(names))]
    used_names = set(names)
    pending = deque(zip(names, paths, trees, strict=True))
    while pending:
        parent_name, parent, tree = pending.popleft()
        for key, subtree in tree.items():
            name, path = f"{parent_name}.{key}", parent._replace(keys=(*parent.keys, key))
            if name not in used_names and len(header) < MAX_COLUMNS:
                used_names.add(name)
                header.append(name)
                paths.append(path)
            pending.append((name, path, subtree))
    return header, paths


def build_arrow_tree(data_type: Any) -> FieldTree:
    """Return the fields nested in an Arrow type."""
    if not pa.types.is_struct(data_type):
        return {}
    return {field.name: build_arrow_tree(field.type) for field in data_type}


def build_record_tree(values: Iterable[object]) -> FieldTree:
    """Return the union of the nested keys of the mappings among `values`."""
    children: dict[str, list[object]] = {}
    for value in values:
        if isinstance(value, dict):
            for key, child in value.items():
                children.setdefault(str(key), []).append(child)
    return {key: build_record_tree(child_values) for key, child_values in children.items()}


def build_column_tree(column: Any) -> FieldTree:
    """Return the fields nested in an in-memory column, without consuming an iterator."""
    library, dtype = get_frame_library(column), getattr(column, "dtype", None)
    if library == "pyarrow":
        return build_arrow_tree(getattr(column, "type", pa.null()))
    if library == "polars" and dtype is not None and dtype.is_nested():
        return build_arrow_tree(column.head(0).to_arrow().type)
    if hasattr(dtype, "pyarrow_dtype"):
        return build_arrow_tree(column.dtype.pyarrow_dtype)
    has_objects = isinstance(dtype, np.dtype) and dtype.kind == "O" and column.ndim == 1
    if has_objects or isinstance(column, list | tuple):
        return build_record_tree(islice(column, SAMPLE_RECORDS))
    return {}


def extract_field(column: Any, keys: Sequence[str]) -> Any:
    """Return the field of `column` that `keys` lead to. It is null where any parent is null."""
    if not keys:
        return column
    if get_frame_library(column) == "polars":
        column = column.to_arrow()
    if get_frame_library(column) == "pyarrow" or hasattr(
        getattr(column, "dtype", None), "pyarrow_dtype"
    ):
        return pc.struct_field(to_arrow(column), list(keys))
    values = list(column)
    for key in keys:
        values = [_get_item(value, key) for value in values]
    return values


def _get_item(record: object, key: str) -> object:
    """Return the value of `record` whose key is `key` as text, or None."""
    if not isinstance(record, Mapping):
        return None
    if key in record:
        return record[key]
    return next((value for name, value in record.items() if str(name) == key), None)
