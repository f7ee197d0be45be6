"""Open in-memory frames and lazy frames (polars, DuckDB, Spark) as sources."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
lazy import narwhals.stable.v2 as nw
lazy from pyspark.ml.functions import vector_to_array
lazy from pyspark.sql import functions as spark_functions

from reporter.errors import InputError
from reporter.io.arrays import get_frame_library
from reporter.io.duckdb_sql import (
    build_column_sql,
    convert_timestamps_to_utc,
    create_connection_getter,
    project_columns,
)
from reporter.io.duplicate_columns import mask_duplicate_columns
from reporter.io.nested_fields import (
    ColumnPath,
    FieldTree,
    build_column_tree,
    expand_header,
    extract_field,
)
from reporter.io.source import ColumnKinds, Source, get_engine_column_name

# The path of each selected column, by its name in the engine.
type _Selection = Mapping[str, ColumnPath]


def open_frame(data: Any) -> Source:
    """Open a frame, a mapping of columns, a list of records or a structured array."""
    return mask_duplicate_columns(_open_by_type(data))


def _open_by_type(data: Any) -> Source:
    if isinstance(data, np.ndarray) and data.dtype.names:
        data = {name: data[name] for name in data.dtype.names}
    elif isinstance(data, list) and data and all(isinstance(row, Mapping) for row in data):
        keys = dict.fromkeys(key for row in data for key in row)
        data = {key: [row.get(key) for row in data] for key in keys}
    if isinstance(data, Mapping):
        return _open_columns(data, list(data.values()))
    library = get_frame_library(data)
    if library == "pandas" and hasattr(data, "columns"):
        return _open_pandas(data)
    if library == "pyarrow" and hasattr(data, "read_all"):
        data = data.read_all()
    if library == "pyarrow" and hasattr(data, "column_names"):
        return _open_columns(data.column_names, data.columns)

    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        return _open_columns(frame.columns, [column.to_native() for column in frame.iter_columns()])
    if not isinstance(frame, nw.LazyFrame):
        raise InputError(
            f"the data must be a frame or a path; got {type(data).__name__}; pass arrays as "
            "keyword arguments, such as reference=y_true, prediction=y_pred"
        )
    return _open_lazy(frame)


def _open_columns(names: Iterable[object], columns: Sequence[Any]) -> Source:
    return _open_eager(names, map(build_column_tree, columns), columns.__getitem__)


def _open_eager(
    names: Iterable[object], trees: Iterable[FieldTree], get_column: Callable[[int], Any]
) -> Source:
    header, paths = expand_header([str(name) for name in names], trees)

    def read(requested: ColumnKinds) -> dict[int, Any]:
        return {
            i: extract_field(get_column(paths[i].column_index), paths[i].keys) for i in requested
        }

    return Source(header, read)


def _open_pandas(frame: Any) -> Source:
    """Open a pandas DataFrame. Each named index level, such as an id, is a column too."""
    column_count = len(frame.columns)
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]

    def get_column(index: int) -> Any:
        if index < column_count:
            return frame.iloc[:, index]
        return frame.index.get_level_values(levels[index - column_count])

    trees = [
        build_column_tree(get_column(index)) if dtype.kind in "OV" else {}
        for index, dtype in enumerate(frame.dtypes)
    ]
    return _open_eager([*frame.columns, *levels], trees + [{} for _ in levels], get_column)


def _open_lazy(frame: Any) -> Source:
    """Open a lazy frame. Its columns are renamed by index, as their names may repeat."""
    native = frame.to_native()
    select: Callable[[Any, _Selection], Any]
    if frame.implementation.is_duckdb():
        names = native.columns
        renamed = project_columns(
            native, {get_engine_column_name(i): build_column_sql(i) for i in range(len(names))}
        )
        select = partial(_select_duckdb, create_connection_getter())
    elif frame.implementation.is_spark_like():
        names = native.columns
        renamed = native.toDF(*map(get_engine_column_name, range(len(names))))
        select = _select_spark
    else:
        names = frame.collect_schema().names()
        renamed = frame.rename(
            {name: get_engine_column_name(i) for i, name in enumerate(names)}
        ).to_native()
        select = _select_narwhals
    dtypes = nw.from_native(renamed).collect_schema().dtypes()
    header, paths = expand_header(names, map(_build_narwhals_tree, dtypes))
    return Source(
        header,
        lambda _: {},
        lazy=lambda indices: select(
            renamed, {get_engine_column_name(i): paths[i] for i in indices}
        ),
    )


def _build_narwhals_tree(dtype: Any) -> FieldTree:
    if not isinstance(dtype, nw.Struct):
        return {}
    return {field.name: _build_narwhals_tree(field.dtype) for field in dtype.fields}


def _select_duckdb(get_connection: Callable[[], Any], relation: Any, selection: _Selection) -> Any:
    """Select the columns in `selection` from a DuckDB `relation`, with timestamps in UTC."""
    expressions = {name: build_column_sql(*path) for name, path in selection.items()}
    selected = convert_timestamps_to_utc(project_columns(relation, expressions))
    # An Arrow stream can be scanned only once, and a plan does not tell it from an Arrow table.
    if _has_arrow_scan(json.loads(selected.explain(format="json"))):
        return get_connection().from_arrow(selected.to_arrow_table())
    return selected


def _has_arrow_scan(operators: Sequence[Mapping[str, Any]]) -> bool:
    """Return whether a DuckDB query plan has an operator that scans a Python Arrow object."""
    return any(
        "ARROW_SCAN" in operator["name"] or _has_arrow_scan(operator["children"])
        for operator in operators
    )


def _select_spark(frame: Any, selection: _Selection) -> Any:
    """Select columns, with ML vectors as arrays and with timestamps as UTC wall-clock times."""
    selected = frame.select(
        *(
            reduce(
                lambda parent, key: parent[key], keys, frame[get_engine_column_name(index)]
            ).alias(name)
            for name, (index, keys) in selection.items()
        )
    )
    for name, dtype in selected.dtypes:
        if dtype == "vector":
            selected = selected.withColumn(name, vector_to_array(selected[name]))
        elif dtype == "timestamp":  # whose date would depend on the session's time zone
            in_utc = f"timestampadd(MICROSECOND, unix_micros({name}), TIMESTAMP_NTZ '1970-01-01')"
            selected = selected.withColumn(name, spark_functions.expr(in_utc))
    return selected


def _select_narwhals(native: Any, selection: _Selection) -> Any:
    expressions = {
        name: reduce(
            lambda parent, key: parent.struct.field(key),
            keys,
            nw.col(get_engine_column_name(index)),
        )
        for name, (index, keys) in selection.items()
    }
    return nw.from_native(native).select(**expressions).to_native()
