"""Load the data and any truth table as parsed columns of the rows that `where=` selects."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from reporter.data.columns.column_set import ColumnSet
from reporter.data.columns.fields import Field
from reporter.data.columns.parsing import parse_columns
from reporter.data.columns.resolution import resolve_fields
from reporter.data.config import DataConfig
from reporter.data.input_table import InputTable, open_source, read_input_table
from reporter.data.row_filter import compute_row_mask, filter_rows
from reporter.data.truth_join import (
    check_truth_options,
    join_by_id,
    merge_columns,
    select_by_id,
    split_config,
)
from reporter.errors import InputError
from reporter.io.dictionary_encoding import DictionaryColumn
from reporter.io.origin import InputOrigin
from reporter.io.source import Source
lazy from reporter.data.positional_pairing import (
    check_rows_aligned,
    require_ordered_source,
    select_by_position,
)

# Returns the fields to read from an opened source, given those that the config requests.
FieldSelector = Callable[[Source, list[Field]], list[Field]]


@dataclass(frozen=True)
class LoadedData:
    """The parsed columns of an input, with its header and provenance."""

    columns: ColumnSet
    header: tuple[str, ...]
    origin: InputOrigin
    truth_origin: InputOrigin | None
    parse_errors: Mapping[Field, InputError]  # non-numeric columns that match a score pattern


def load_data(
    data: Any, config: DataConfig, select_fields: FieldSelector = lambda _, fields: fields
) -> LoadedData:
    """Read, filter and parse the columns of `data` that the config requests.

    `select_fields` is called for `data`, and then for the truth table if there is one.
    """
    check_truth_options(data, config)
    parse_errors: dict[Field, InputError] = {}
    if config.truth is None:
        with open_source(data, config, lambda row: resolve_fields(config, row)) as opened:
            fields = select_fields(opened.source, resolve_fields(config, opened.source.header))
            table = read_input_table(opened, config, fields)
        selected = filter_rows(table.columns, compute_row_mask(table.columns))
        columns = parse_columns(selected, table.source, config, parse_errors)
        excluded_count = table.excluded_row_count
        truth_origin = None
    else:
        table, truth = _read_tables(data, config, select_fields)
        columns = _join_tables(table, truth, config, parse_errors)
        excluded_count = table.excluded_row_count + truth.excluded_row_count
        truth_origin = truth.origin
    if not columns.get_by_role("reference"):  # the outcomes are not known yet
        reference = DictionaryColumn(np.zeros(len(columns), np.uint8), [None])
        field = Field("reference", "reference", "reference")
        columns = replace(columns, values={field: reference, **columns.values})
    columns = columns.append_empty_rows(excluded_count)
    return LoadedData(columns, tuple(table.source.header), table.origin, truth_origin, parse_errors)


def _read_tables(
    data: Any, config: DataConfig, select_fields: FieldSelector
) -> tuple[InputTable, InputTable]:
    """Read the prediction table and the truth table. Without `id=`, check that their rows align."""

    def choose_truth_fields(header: Sequence[str]) -> list[Field]:
        try:
            return resolve_fields(split_config(config, header)[1], header)
        except InputError as error:
            raise InputError(f"in the `truth=` table, {error}") from None

    def choose_prediction_fields(header: Sequence[str]) -> list[Field]:
        return resolve_fields(
            prediction_config,
            header,
            with_reference=False,
            optional_where_columns=truth_config.where or (),
        )

    is_positional = config.id is None
    # `skip_rows=` lists lines of the prediction table only.
    truth_config = replace(config, skip_rows=None)
    with open_source(config.truth, truth_config, choose_truth_fields) as truth_source:
        truth_header = truth_source.source.header
        prediction_config, truth_config = split_config(config, truth_header)
        if is_positional:
            truth_source = require_ordered_source(config.truth, truth_source, "`truth=`")
        truth_fields = choose_truth_fields(truth_header)
        with open_source(data, config, choose_prediction_fields) as data_source:
            if is_positional:
                data_source = require_ordered_source(data, data_source, "the prediction table")
            source = data_source.source
            fields = select_fields(source, choose_prediction_fields(source.header))
            truth_fields = select_fields(truth_source.source, truth_fields)
            truth = read_input_table(truth_source, truth_config, truth_fields)
            table = read_input_table(data_source, prediction_config, fields)
            if is_positional:
                check_rows_aligned(data, config, table, truth)
    return table, truth


def _join_tables(
    table: InputTable, truth: InputTable, config: DataConfig, parse_errors: dict[Field, InputError]
) -> ColumnSet:
    """Filter, parse and join the two tables, by id or else by position."""
    if config.id is None:
        predictions, references = select_by_position(table.columns, truth.columns)
    else:
        predictions, references = select_by_id(table.columns, truth.columns, config.ignore_case)
    predictions = parse_columns(predictions, table.source, config, parse_errors)
    references = parse_columns(references, truth.source, config, parse_errors)
    join = merge_columns if config.id is None else join_by_id
    return join(predictions, references)
