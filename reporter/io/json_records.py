"""Read JSON Lines and JSON. Values are read as text, so no type is inferred from a sample."""

import json
from typing import Any

lazy import duckdb
lazy import pandas as pd

from reporter.errors import InputError
from reporter.formatting import truncate_middle
from reporter.io.duckdb_sql import connect_duckdb, quote_sql_path, quote_sql_string
from reporter.io.formats import matches_signature
from reporter.io.frames import open_frame
from reporter.io.inputs import PreparedInput
from reporter.io.nested_fields import SAMPLE_RECORDS, build_record_tree, expand_header
from reporter.io.source import ColumnKinds, Source

_MAX_RECORD_BYTES = 64 << 20


def open_json(file: PreparedInput) -> Source:
    """Open JSON Lines, an array of records, or an object of columns."""
    if file.encoding != "utf-8-sig" or matches_signature(file.path, b"\xef\xbb\xbf"):
        file = file.to_utf8()
    if (frame := _read_pandas_object(file)) is not None:
        return open_frame(frame)
    sample = _select_from_records(file, "json(json)", f"LIMIT {SAMPLE_RECORDS}").column(0)
    tree = build_record_tree(json.loads(record.as_py() or "null") for record in sample)
    header, paths = expand_header(list(tree), tree.values())

    def build_pointer(index: int) -> str:
        keys = (header[paths[index].column_index], *paths[index].keys)
        return "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys)

    def read(requested: ColumnKinds) -> dict[int, Any]:
        pointers = map(build_pointer, requested)
        values_sql = f"json_extract_string(json, [{', '.join(map(quote_sql_string, pointers))}])"
        table = _select_from_records(
            file, ", ".join(f"{values_sql}[{n + 1}] AS c{n}" for n in range(len(requested)))
        )
        return dict(zip(requested, table.columns, strict=True))

    return Source(header, read)


def _read_pandas_object(file: PreparedInput) -> Any:
    """Return the frame in a file that is one object, as `DataFrame.to_json` writes it, or None."""
    with file.open_text() as text:
        lines = filter(str.strip, text)
        first_line, second_line = next(lines).strip(), next(lines, None)
    if not first_line.startswith("{") or (second_line is not None and first_line.endswith("}")):
        return None
    try:
        with file.open_text() as text:
            document = json.load(text)
    except json.JSONDecodeError:
        return None
    if not all(isinstance(value, list | dict) for value in document.values()):
        return None

    try:
        if document.keys() - {"index"} == {"columns", "data"}:
            return pd.DataFrame(document["data"], columns=document["columns"], dtype=object)
        return pd.DataFrame(document["data"] if "schema" in document else document, dtype=object)
    except (ValueError, KeyError) as error:
        raise InputError(
            f"{file.name} is valid JSON but cannot be converted to a table: "
            f"{truncate_middle(str(error), 240)}"
        ) from None


def _select_from_records(file: PreparedInput, columns: str, limit: str = "") -> Any:
    """Select the SQL expressions `columns` from the records of `file`, as an Arrow table."""
    max_object_size = min(file.path.stat().st_size + 1024, _MAX_RECORD_BYTES)
    records = (
        f"read_json_objects({quote_sql_path(file.path)}, format = 'auto', hive_partitioning = "
        f"false, compression = 'uncompressed', maximum_object_size = {max_object_size})"
    )
    with connect_duckdb(file.temp_directory) as connection:
        try:
            return connection.sql(f"SELECT {columns} FROM {records} {limit}").to_arrow_table()
        except duckdb.InvalidInputException:
            raise _build_syntax_error(file) from None


def _build_syntax_error(file: PreparedInput) -> InputError:
    """Build the error for a file that DuckDB rejects, locating its first invalid line."""
    with file.open_text() as text:
        is_array = text.read(4096).lstrip().startswith("[")
        text.seek(0)
        for line_index, line in enumerate([text.read()] if is_array else text):
            try:
                json.loads(line.rstrip() or "{}")
            except json.JSONDecodeError as error:
                excerpt = truncate_middle(line.split("\n")[error.lineno - 1].strip(), 60)
                return InputError(
                    f"cannot read {file.name}: line {line_index + error.lineno} ({excerpt}) is "
                    "not valid JSON; correct or remove the line"
                )
    return InputError(
        f"cannot read {file.name}: a JSON record exceeds the limit of {_MAX_RECORD_BYTES >> 20} MB"
    )
