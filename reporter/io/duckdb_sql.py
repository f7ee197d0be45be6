"""DuckDB connections, SQL construction and ICU collation."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

lazy import duckdb
lazy from duckdb import DuckDBPyConnection

from reporter.formatting import escape_unprintable

_MAX_BITSTRING_LENGTH = 1_000_000_000  # DuckDB's limit
_ZONED_TIMESTAMP = re.compile(r"TIMESTAMP( WITH TIME ZONE|TZ\w*)$")
_ICU_ORDER = " _-.0123456789abcdefghijklmnopqrstuvwxyz"


def connect_duckdb(temp_directory: Path | None = None) -> DuckDBPyConnection:
    """Open an in-memory database that downloads no extension and shows no progress bar."""
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            # By default, DuckDB spills into the working directory.
            "temp_directory": str(temp_directory or ""),
        }
    )
    # In a notebook without ipywidgets the bar is already off, and setting it is an error.
    if connection.execute("SELECT current_setting('enable_progress_bar')").fetchall() == [(True,)]:
        connection.execute("SET enable_progress_bar = false")
    return connection


def create_connection_getter(
    temp_directory: Path | None = None,
) -> Callable[[], DuckDBPyConnection]:
    """Return a function that opens a connection on its first call and then keeps it open."""
    return cache(lambda: connect_duckdb(temp_directory))


def count_distinct(relation: Any, column: str) -> int:
    """Count the distinct values of `column`, with a possible undercount from hash collisions.

    A bitmap or 64-bit hashes replace a hash table of the values, which is slow and large.
    """
    if relation.project(column).types[0].id in ("integer", "bigint"):
        min_value, max_value = relation.aggregate(f"min({column}), max({column})").fetchall()[0]
        if min_value is not None and max_value - min_value < _MAX_BITSTRING_LENGTH:
            bounds = f"{min_value}::BIGINT, {max_value}::BIGINT"
            bit_count_sql = f"bit_count(bitstring_agg({column}::BIGINT, {bounds}))"
            return int(relation.aggregate(bit_count_sql).fetchall()[0][0])
    return int(relation.aggregate(f"count(DISTINCT hash({column}))").fetchall()[0][0])


def build_column_sql(column_index: int, keys: Sequence[str] = ()) -> str:
    """Return the SQL expression for a column, or for the struct field that `keys` lead to."""
    sql = f"#{column_index + 1}"
    for key in keys:
        sql = f"struct_extract({sql}, {quote_sql_string(key)})"
    return sql


def project_columns(relation: Any, expressions: Mapping[str, str]) -> Any:
    """Select the SQL `expressions` from `relation`, each under its key as the column name."""
    return relation.project(", ".join(f"{sql} AS {name}" for name, sql in expressions.items()))


def convert_timestamps_to_utc(relation: Any) -> Any:
    """Convert zoned timestamps to naive UTC, so that the session's time zone has no effect."""
    expressions = {
        name: f"make_timestamp(epoch_us({name}))" if _ZONED_TIMESTAMP.match(str(dtype)) else name
        for name, dtype in zip(relation.columns, relation.types, strict=True)
    }
    return project_columns(relation, expressions)


def quote_sql_string(text: str) -> str:
    """Quote `text` as a SQL string literal."""
    return "'" + text.replace("'", "''") + "'"


def quote_sql_path(path: Path) -> str:
    """Quote `path` as a SQL string literal, escaping the characters that DuckDB would glob."""
    return quote_sql_string("".join(f"[{c}]" if c in "*?[" else c for c in str(path.absolute())))


@lru_cache(maxsize=64)
def sort_by_collation(names: tuple[str, ...]) -> tuple[str, ...]:
    """Sort `names` as R does in an English locale, with DuckDB's built-in ICU collation."""
    if set("".join(names).lower()) <= set(_ICU_ORDER) and "".join(names).isascii():
        return tuple(sorted(names, key=_build_ascii_sort_key))  # avoids DuckDB's start-up time
    rows = ", ".join(
        f"({i}, {quote_sql_string(escape_unprintable(name))})" for i, name in enumerate(names)
    )
    with connect_duckdb() as connection:
        query = f"SELECT i FROM (VALUES {rows}) t(i, name) ORDER BY name COLLATE en_US, i"
        return tuple(names[i] for (i,) in connection.execute(query).fetchall())


def _build_ascii_sort_key(name: str) -> tuple[list[int], str]:
    """Return the ICU sort key of an ASCII name: case only breaks ties, with lowercase first."""
    return [_ICU_ORDER.index(character) for character in name.lower()], name.swapcase()
