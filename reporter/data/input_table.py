"""Open one file or frame and read the requested columns of its data rows."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from reporter.data.columns.column_set import ColumnSet, read_columns
from reporter.data.columns.fields import Field
from reporter.data.config import DataConfig
from reporter.data.lines.skipping import remove_skipped_lines
from reporter.errors import InputError
from reporter.io.origin import InputOrigin
from reporter.io.source import ColumnKind, HeaderValidator, Source, check_column_count
lazy from reporter.data.label_sets.lines import check_no_blank_sheet_rows
lazy from reporter.data.lazy_aggregation import aggregate_lazy_frame
lazy from reporter.data.partitions.bands import is_banded
lazy from reporter.data.source_rows import read_source_table
lazy from reporter.io.files import open_file
lazy from reporter.io.frames import open_frame
lazy from reporter.io.inputs import open_input
lazy from reporter.io.number_parsing import check_column_decimal_points, replace_decimal_comma

_KINDS_BY_PRECEDENCE: list[ColumnKind] = ["number", "text", "label", "class"]  # later ones win
_SKIP_ROWS_UNSUPPORTED_MESSAGE = (
    "`skip_rows=` applies only to a single CSV file or sheet; for any other input, remove the "
    "rows beforehand or filter the rows with `where=`"
)


@dataclass(frozen=True)
class OpenedSource:
    """A source, with a function that returns its provenance."""

    source: Source
    get_origin: Callable[[], InputOrigin]  # blocks until the background thread has the digest


@dataclass(frozen=True)
class InputTable:
    """The requested columns of one source, without its skipped lines."""

    source: Source
    columns: ColumnSet
    origin: InputOrigin
    # The skipped lines that count as rows read: repeated headers, footnotes and totals.
    excluded_row_count: int


@contextmanager
def open_source(
    data: Any, config: DataConfig, validate_header: HeaderValidator
) -> Iterator[OpenedSource]:
    """Open a frame or a path. A file is hashed in a background thread while it is read."""
    skip_rows = tuple(config.skip_rows or ())
    if not isinstance(data, str | os.PathLike):
        if skip_rows:
            raise InputError(_SKIP_ROWS_UNSUPPORTED_MESSAGE)
        source = Source((), lambda _: {}) if data is None else open_frame(data)
        check_column_count(source.header)
        yield OpenedSource(source, lambda: InputOrigin("data passed from Python"))
        return

    with ExitStack() as stack:
        file = stack.enter_context(open_input(data, config.encoding))
        if skip_rows and file.file_format not in ("delimited", "workbook"):
            raise InputError(_SKIP_ROWS_UNSUPPORTED_MESSAGE)
        source = stack.enter_context(open_file(file, validate_header, config.sheet, skip_rows))
        executor = stack.enter_context(ThreadPoolExecutor(1))
        origin: Future[InputOrigin] = executor.submit(
            file.build_origin, include_digest=config.policy.compute_digest
        )
        is_untyped = file.file_format not in ("parquet", "feather")
        yield OpenedSource(replace(source, is_file=True, is_untyped=is_untyped), origin.result)


def read_input_table(
    opened_source: OpenedSource, config: DataConfig, fields: Sequence[Field]
) -> InputTable:
    """Read `fields` from the source. A lazy engine aggregates its rows first."""
    source = opened_source.source
    array_fields = [field for field in fields if field.position is None]
    if array_fields and (source.is_file or source.lazy):
        raise InputError(
            f"{array_fields[0].description} must be a column name if the input is a file or a "
            f"lazy frame; got {type(array_fields[0].values).__name__}"
        )
    positions = {field: field.position for field in fields if field.position is not None}
    ordered_fields = sorted(positions, key=lambda field: _KINDS_BY_PRECEDENCE.index(field.kind))
    column_kinds = {positions[field]: field.kind for field in ordered_fields}
    if config.policy.keep_source_rows:
        source, source_table = read_source_table(source, column_kinds)
    column_kinds |= {
        i: "set" for field, i in positions.items() if config.has_label_sets(field.role)
    }
    if source.lazy:
        columns = aggregate_lazy_frame(source.lazy(list(column_kinds)), fields, config)
    else:
        columns_by_position = source.read(column_kinds)
        raw_columns = {
            field: columns_by_position[positions[field]] if field in positions else field.values
            for field in fields
        }
        is_sheet = bool(source.get_text_rows()) and isinstance(raw_columns[fields[0]], list)
        columns = read_columns(raw_columns, config, is_sheet=is_sheet)
        if config.multilabel and is_sheet:
            check_no_blank_sheet_rows(columns, source.get_text_rows()[0], config.skip_rows or ())
        del columns_by_position, raw_columns  # frees the text of the labels
    if source.decimal_comma:
        for field, encoded in columns.get_by_role("group", "grades").items():
            if is_banded(field, encoded.values, config):
                check_column_decimal_points(list(encoded.values), field.description)
        normalized = {
            field: replace(encoded, values=list(map(replace_decimal_comma, encoded.values)))
            for field, encoded in columns.get_encoded_columns().items()
            if not config.has_label_sets(field.role)
        }
        columns = replace(columns, values={**columns.values, **normalized})
    if config.policy.keep_source_rows:
        option = "data" if config.models else "truth"
        row_field = Field("row", option, option, values=source_table)
        columns = replace(columns, values={**columns.values, row_field: np.arange(len(columns))})
    data_columns, skipped_lines = remove_skipped_lines(columns, source.get_text_rows(), config)
    origin = replace(opened_source.get_origin(), skipped_lines=skipped_lines)
    return InputTable(source, data_columns, origin, len(columns) - len(data_columns))
