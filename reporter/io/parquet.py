"""Read Parquet and Feather with pyarrow, and stream large Parquet input through DuckDB."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import pyarrow as pa
lazy import pandas as pd
lazy from pyarrow.parquet import ParquetFile, read_metadata, read_schema

from reporter.io.directories import parse_partition_values
from reporter.io.duckdb_sql import (
    build_column_sql,
    convert_timestamps_to_utc,
    create_connection_getter,
    project_columns,
    quote_sql_path,
    quote_sql_string,
)
from reporter.io.inputs import PreparedInput
from reporter.io.nested_fields import ColumnPath, build_arrow_tree, expand_header, extract_field
from reporter.io.source import ColumnKinds, Source, get_engine_column_name

_FILE_COLUMN = "reporter_file_name"
MAX_ROWS_IN_MEMORY = 20_000_000  # DuckDB streams Parquet input that has more rows


def open_feather(file: PreparedInput) -> Source:
    """Open an Arrow IPC file through a memory map."""
    table = pa.ipc.open_file(pa.memory_map(str(file.path))).read_all()
    header, paths = _expand_schema(table.schema)
    return Source(
        header, lambda requested: {i: _extract_column(table, paths[i]) for i in requested}
    )


def open_parquet(file: PreparedInput) -> Source:
    """Open a Parquet file, of which only the requested columns and fields are read."""
    with ParquetFile(file.path) as parquet:
        schema = parquet.schema_arrow
        leaf_names = {column.path for column in parquet.schema}
    header, paths = _expand_schema(schema)
    names = schema.names
    # `read_dictionary` would clear the `ordered` flag of a column that is already a dictionary.
    encodable = leaf_names - {field.name for field in schema if pa.types.is_dictionary(field.type)}
    encodable &= set(names)

    def read(requested: ColumnKinds) -> dict[int, Any]:
        labels = {header[i] for i, kind in requested.items() if kind in ("class", "label")}
        with ParquetFile(
            file.path, read_dictionary=labels & encodable, pre_buffer=False
        ) as parquet:
            table = parquet.read(list(dict.fromkeys(header[i] for i in requested)))
        columns = {}
        for i in requested:
            index, keys = paths[i]
            name = names[index]
            occurrence = schema.get_all_field_indices(name).index(index)
            table_index = table.schema.get_all_field_indices(name)[occurrence]
            columns[i] = _extract_column(table, ColumnPath(table_index, keys))
        return columns

    return Source(header, read)


def stream_if_large(
    source: Source, parquet: PreparedInput, partition_names: Sequence[str]
) -> Source:
    """Add a lazy DuckDB scan to `source` if `parquet` has over `MAX_ROWS_IN_MEMORY` rows."""
    files = parquet.original_paths if parquet.path.is_dir() else [parquet.path]
    if sum(read_metadata(path).num_rows for path in files) <= MAX_ROWS_IN_MEMORY:
        return source
    get_connection = create_connection_getter(parquet.temp_directory)
    schemas = [read_schema(path) for path in files]
    # DuckDB's `union_by_name` also orders the columns by their first occurrence.
    fields = list(schemas[0]) if len(schemas) == 1 else _merge_fields(schemas)
    header, paths = _expand_schema(pa.schema(fields))

    @cache
    def build_sql(index: int) -> str:
        name = source.header[index]
        if name in partition_names:
            return _build_partition_sql(name, parquet)
        path = paths[index if len(schemas) == 1 else header.index(name)]
        sql = build_column_sql(*path)
        field = fields[path.column_index]
        if field.type == pa.bool8():  # which Parquet stores as an integer
            return f"{sql}::BOOLEAN"
        if _has_text_categories(field, schemas[0]) and (
            categories := _read_categories(files, name)
        ):
            return f"{sql}::ENUM({', '.join(map(quote_sql_string, categories))})"
        return sql

    def scan(indices: Sequence[int]) -> Any:
        # DuckDB's Hive partitioning would also parse the directories above `parquet.path`.
        relation = get_connection().sql(
            f"FROM read_parquet([{', '.join(map(quote_sql_path, files))}], union_by_name = true, "
            f"hive_partitioning = false, filename = '{_FILE_COLUMN}')"
        )
        expressions = {get_engine_column_name(index): build_sql(index) for index in indices}
        return convert_timestamps_to_utc(project_columns(relation, expressions))

    return replace(source, lazy=scan)


def _expand_schema(schema: Any) -> tuple[list[str], list[ColumnPath]]:
    return expand_header(schema.names, map(build_arrow_tree, schema.types))


def _merge_fields(schemas: Sequence[Any]) -> list[Any]:
    """Return one field for each column name in `schemas`, with the union of any struct fields."""
    fields: dict[str, Any] = {}
    for schema in dict.fromkeys(schema.remove_metadata() for schema in schemas):
        for field in schema:
            previous = fields.setdefault(field.name, field)
            if pa.types.is_struct(field.type):
                versions = [pa.schema([previous]), pa.schema([field])]
                fields[field.name] = pa.unify_schemas(versions, promote_options="permissive")[0]
    return list(fields.values())


def _build_partition_sql(name: str, directory: PreparedInput) -> str:
    """Return the SQL expression that maps each row's file to its value of the partition `name`."""
    files = [quote_sql_string(str(path.absolute())) for path in directory.original_paths]
    values = [
        parse_partition_values(directory.path, path).get(name) for path in directory.original_paths
    ]
    literals = ["NULL" if value is None else quote_sql_string(value) for value in values]
    file_index = f"enum_code({_FILE_COLUMN}::ENUM({', '.join(files)}))::BIGINT"
    return f"list_extract([{', '.join(literals)}]::VARCHAR[], {file_index} + 1)"


def _has_text_categories(field: Any, schema: Any) -> bool:
    """Return whether `field` is a dictionary of text whose order is meaningful."""
    if not (pa.types.is_dictionary(field.type) and "string" in str(field.type.value_type)):
        return False
    metadata = _get_pandas_metadata(schema, field.name)
    return bool(field.type.ordered) or metadata.get("pandas_type") == "categorical"


def _read_categories(files: Sequence[Path], name: str) -> list[str]:
    """Return the dictionary values of the column `name` in order, which DuckDB does not keep."""
    categories: dict[str, None] = {}
    for path in files:
        with ParquetFile(path) as parquet:
            for batch in parquet.iter_batches(1 << 20, columns=[name]):
                for column in batch.columns:
                    values = getattr(column, "dictionary", None) or column.unique()
                    categories |= dict.fromkeys(values.drop_null().to_pylist())
    return list(categories)


def _extract_column(table: Any, path: ColumnPath) -> Any:
    """Return the column or nested field at `path`, with the dtype that pandas recorded for it.

    Only the pandas metadata shows that an unordered dictionary is a categorical, or that integers
    are periods.
    """
    column = table.column(path.column_index)
    if path.keys:
        return extract_field(column, path.keys)
    metadata = _get_pandas_metadata(table.schema, table.field(path.column_index).name)
    if metadata.get("pandas_type") == "categorical" and pa.types.is_dictionary(column.type):
        return column.cast(pa.dictionary(pa.int32(), column.type.value_type, ordered=True))
    if (dtype := str(metadata.get("numpy_type"))).startswith(("period[", "interval[")):
        return pd.Series(pd.api.types.pandas_dtype(dtype).__from_arrow__(column))
    return column


def _get_pandas_metadata(schema: Any, name: str) -> Mapping[str, object]:
    entries = _parse_pandas_metadata((schema.metadata or {}).get(b"pandas", b"{}"))
    return entries.get(name, {})


@lru_cache(maxsize=1)
def _parse_pandas_metadata(content: bytes) -> dict[str, Mapping[str, object]]:
    return {entry.get("field_name"): entry for entry in json.loads(content).get("columns", [])}
