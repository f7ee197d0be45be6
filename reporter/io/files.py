"""Open a file or a directory as a source, with the reader for its format."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import pyarrow as pa

from reporter.errors import InputError
from reporter.formatting import quote_name, truncate_middle
from reporter.io.csv.reader import open_delimited
from reporter.io.duplicate_columns import mask_duplicate_columns, mask_repeated_names
from reporter.io.inputs import PreparedInput
from reporter.io.source import ColumnKind, ColumnKinds, HeaderValidator, Source
lazy from reporter.io.directories import parse_partition_values
lazy from reporter.io.json_records import open_json
lazy from reporter.io.parquet import open_feather, open_parquet, stream_if_large
lazy from reporter.io.spreadsheet import open_workbook


@contextmanager
def open_file(
    file: PreparedInput,
    validate_header: HeaderValidator,
    sheet: str | None,
    skip_rows: Sequence[int] = (),
) -> Iterator[Source]:
    """Yield the source of `file`, converting Arrow errors inside the context to InputError.

    `validate_header` and `skip_rows` apply only to delimited text and to spreadsheets.
    """

    def validate_distinct_names(row: Sequence[str]) -> object:
        return validate_header(mask_repeated_names(row))

    try:
        source = _open_by_format(file, validate_distinct_names, sheet, skip_rows)
        if file.file_format == "parquet":
            source = stream_if_large(source, file, [])
        yield mask_duplicate_columns(source)
    except pa.ArrowMemoryError:
        raise
    except pa.ArrowException as error:
        cause = truncate_middle(str(error).partition("\n")[0], 240)
        raise InputError(f"cannot read {file.name}: {cause}") from None


def _open_by_format(
    file: PreparedInput,
    validate_header: HeaderValidator,
    sheet: str | None,
    skip_rows: Sequence[int],
) -> Source:
    match file.file_format:
        case "delimited":
            return open_delimited(file, validate_header, skip_rows)
        case "json":
            return open_json(file)
        case "workbook":
            return open_workbook(file, validate_header, sheet, skip_rows)
        case "feather":
            return open_feather(file)
        case "parquet":
            return open_parquet(file)
        case "directory":
            return _open_directory(file, validate_header)


def _open_directory(directory: PreparedInput, validate_header: HeaderValidator) -> Source:
    """Open the part files as one table, with a column for each name=value partition."""
    partitions = [parse_partition_values(directory.path, path) for path in directory.original_paths]
    partition_names = list(dict.fromkeys(name for values in partitions for name in values))
    files = [directory.open_part(path) for path in directory.original_paths]
    if mismatched_files := [file for file in files if file.file_format != files[0].file_format]:
        raise InputError(
            f"{files[0].name} and {mismatched_files[0].name} have different formats; all part "
            "files must have the same format"
        )
    parts = [
        mask_duplicate_columns(
            _open_by_format(file, lambda row: validate_header([*row, *partition_names]), None, ())
        )
        for file in files
    ]
    stored_names = list(dict.fromkeys(name for part in parts for name in part.header))
    if conflicts := [name for name in partition_names if name in stored_names]:
        raise InputError(
            f"{quote_name(conflicts[0])} is both a column of the files in {directory.name} and a "
            "partition key in the subdirectory names; rename the column or the key, or pass a "
            "single partition directory"
        )
    header = [*stored_names, *partition_names]

    def read(requested: ColumnKinds) -> dict[int, Any]:
        kinds = {header[i]: kind for i, kind in requested.items()}
        tables = map(partial(_read_part, kinds), files, parts, partitions, strict=True)
        table = pa.concat_tables(tables, promote_options="permissive")
        return {i: table[header[i]] for i in requested}

    source = Source(
        header,
        read,
        decimal_comma=any(part.decimal_comma for part in parts),
        get_text_rows=lambda: [rows for part in parts for rows in part.get_text_rows()],
    )
    is_parquet = files[0].file_format == "parquet"
    return stream_if_large(source, directory, partition_names) if is_parquet else source


def _read_part(
    kinds: Mapping[str, ColumnKind],
    file: PreparedInput,
    part: Source,
    partition: Mapping[str, str | None],
) -> Any:
    """Read the columns named in `kinds` from one part file, adding its `partition` values."""
    stored_names = [name for name in kinds if name not in partition]
    for name in stored_names:
        if not (match_count := part.header.count(name)):
            raise InputError(
                f"{file.name} is missing the column {quote_name(name)}; every part file must "
                "contain the selected columns"
            )
        if match_count > 1:
            raise InputError(
                f"{match_count} columns of {file.name} are named {quote_name(name)}; rename the "
                "duplicate columns"
            )
    requested = {part.header.index(name): kinds[name] for name in stored_names}
    columns = part.read(requested or {0: "text"})  # at least one column gives the row count
    table = pa.table({part.header[i]: column for i, column in columns.items()})
    for name, value in partition.items():
        table = table.append_column(name, pa.repeat(pa.scalar(value, pa.string()), len(table)))
    return table.select(list(kinds))
