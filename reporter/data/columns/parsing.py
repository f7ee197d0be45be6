"""Convert raw columns to numbers and id codes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
lazy import pyarrow as pa

from reporter.arrays import MISSING, IndexArray, get_used_code_mask
from reporter.data.columns.column_set import (
    PROBE_ROW_COUNT,
    ColumnSet,
    encode_split_column,
    get_first_rows,
)
from reporter.data.columns.fields import Field
from reporter.data.columns.id_names import is_cluster_name, is_entity_name
from reporter.data.config import DataConfig
from reporter.data.labels.normalization import parse_label
from reporter.data.policy import MAX_FOLDS
from reporter.errors import InputError
from reporter.io.arrays import get_frame_library
from reporter.io.dictionary_encoding import dictionary_encode, take_rows
from reporter.io.source import Source
lazy from reporter.data.clusters.evidence import (
    MIN_ID_COUNT,
    has_only_category_words,
    is_refuted_by_sample,
)
lazy from reporter.data.columns.ids import encode_ids, has_unique_values
lazy from reporter.data.features import parse_feature
lazy from reporter.data.scores.missing_values import parse_scores, parse_values
lazy from reporter.io.number_parsing import check_column_decimal_points
lazy from reporter.io.numeric_columns import to_numbers


def parse_columns(
    columns: ColumnSet, source: Source, config: DataConfig, score_errors: dict[Field, InputError]
) -> ColumnSet:
    """Convert numbers to floats and ids to codes, and drop the columns that are not needed.

    This runs after `where=`, as a row that was not selected may be invalid. The error of a column
    that only matches a score pattern is stored in `score_errors`, and raised if it is used.
    """
    values: dict[Field, Any] = {}
    for field in columns.values:
        try:
            parsed = _parse_column(field, columns, source, config)
        except InputError as error:
            if field.is_detected and field.role == "cluster":
                raise InputError(
                    f"{error}; the column was read for cluster detection, which `cluster=False` "
                    "disables"
                ) from None
            if not (field.is_detected and field.role == "score"):
                raise
            score_errors[field] = error
        else:
            if parsed is not None:
                values[field] = parsed
    return replace(columns, values=values)


def _parse_column(field: Field, columns: ColumnSet, source: Source, config: DataConfig) -> Any:
    """Return the parsed values of `field`, or None if the column is not needed."""
    column = columns.values[field]
    if field.role == "score":
        return parse_scores(column, field.description, config.missing or (), source.decimal_comma)
    if field.role in ("outcome", "estimate") and config.missing:
        return parse_values(column, field.description, config.missing, source.decimal_comma)
    if field.kind == "number":
        is_sheet = source.is_file and isinstance(column, list)
        if source.decimal_comma or is_sheet:
            check_column_decimal_points(column, field.description)
        return to_numbers(column, field.description, decimal_comma=source.decimal_comma)
    if field.role == "cluster" and field.is_detected:
        return _parse_cluster_candidate(field, columns, config)
    if field.role in ("cluster", "case"):
        return encode_ids([column], field.description, config.ignore_case)[0]
    if field.role == "feature":
        return parse_feature(column, field, decimal_comma=source.decimal_comma)
    if field.role == "split":
        return encode_split_column(column)
    if field.role in ("fold", "repeat"):
        return encode_split_column(column, MAX_FOLDS)
    return None if field.role == "where" else column


def _parse_cluster_candidate(
    field: Field, columns: ColumnSet, config: DataConfig
) -> IndexArray | None:
    """Return the id codes of the candidate `field`, or None if it cannot be a cluster column.

    A candidate is excluded if its values are nested, unique, refuted by the first
    `PROBE_ROW_COUNT` rows, or categories instead of ids.
    """
    column = columns.values[field]
    if not is_cluster_name(field.column_name) and _has_nested_values(column):  # such as `input_ids`
        return None
    if len(columns) > PROBE_ROW_COUNT:
        for reference in columns.get_by_role("reference").values():
            reference_head = take_rows(reference, np.arange(PROBE_ROW_COUNT))
            if is_refuted_by_sample(field, get_first_rows(column, PROBE_ROW_COUNT), reference_head):
                return None
    is_one_observation_per_entry = (
        columns.entry_weights.row_counts is None and config.counts is None
    )
    if is_one_observation_per_entry and has_unique_values(column, field.description):
        return None
    (ids,) = encode_ids([column], field.description, config.ignore_case)
    if (
        is_entity_name(field.column_name)
        and np.count_nonzero(get_used_code_mask(ids)) < MIN_ID_COUNT
    ):
        row_by_id = np.full(ids.max() + 2, MISSING)  # MISSING indexes the last element
        row_by_id[ids] = np.arange(len(ids))
        example_rows = row_by_id[:-1][get_used_code_mask(ids)]
        if not len(example_rows):
            return None
        examples = dictionary_encode(take_rows(column, example_rows), field.description)
        values = [examples.values[code] for code in examples.codes]
        # An indicator such as `case` in a case-control study is not an id.
        is_indicator = {label.key for label in map(parse_label, values) if label} <= {"0", "1"}
        if is_indicator or has_only_category_words(values, field.column_name):
            return None
    return ids


def _has_nested_values(column: Any) -> bool:
    """Return whether the cells of `column` are lists or records."""
    if get_frame_library(column) == "pyarrow":
        return bool(pa.types.is_nested(column.type))
    if getattr(getattr(column, "dtype", None), "kind", "O") != "O":
        return np.ndim(column) > 1
    cells = get_first_rows(column, PROBE_ROW_COUNT)
    cell_types = set(map(type, cells.tolist() if hasattr(cells, "tolist") else cells))
    return any(issubclass(kind, list | tuple | Mapping | np.ndarray) for kind in cell_types)
