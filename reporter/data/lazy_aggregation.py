"""Aggregate a lazy frame in its own engine (DuckDB, polars or Spark) through narwhals."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from reporter.arrays import FloatArray
from reporter.data.columns.column_set import (
    PROBE_ROW_COUNT,
    ColumnSet,
    EntryWeights,
    check_cardinality,
    encode_split_column,
    read_columns,
)
from reporter.data.columns.fields import Field
from reporter.data.columns.id_names import is_cluster_name
from reporter.data.config import DataConfig
from reporter.data.partitions.bands import get_requested_edges
from reporter.data.row_filter import build_empty_selection_error, compute_value_mask
from reporter.data.scores.binning import ScoreBins, find_bins
from reporter.data.weights import MAX_COUNT, MAX_WEIGHT
from reporter.errors import InputError
from reporter.io.dictionary_encoding import DictionaryColumn, dictionary_encode
from reporter.io.duckdb_sql import count_distinct
from reporter.io.source import get_engine_column_name
lazy from reporter.data.clusters.evidence import is_refuted_by_sample
lazy from reporter.data.partitions.dates import TIME_WITHOUT_OFFSET
lazy from reporter.io.numeric_columns import to_numbers

MAX_EXACT_SCORES = 20_000_000
_MAX_ENGINE_EDGES = 100  # Spark is slow to build a larger expression
_ArrowColumns = dict[str, Any]  # Arrow columns, keyed by their names in the query


@dataclass(frozen=True)
class _Query:
    """A lazy frame and the field that each of its columns contains."""

    frame: Any
    fields: Mapping[str, Field]  # keyed by column name

    @property
    def schema(self) -> Mapping[str, Any]:
        return dict(self.frame.collect_schema())

    def get_names(self, *roles: str) -> list[str]:
        return [name for name, field in self.fields.items() if field.role in roles]

    def drop(self, names: Sequence[str]) -> _Query:
        fields = {name: field for name, field in self.fields.items() if name not in names}
        return _Query(self.frame.select(*fields), fields)


def aggregate_lazy_frame(native: Any, fields: Sequence[Field], config: DataConfig) -> ColumnSet:
    """Aggregate the `fields` of a lazy frame whose columns are named by their index."""
    query = _build_query(nw.from_native(native), fields, config)
    # A join needs every row, and a filter needs a column that the engine can cast to text.
    filter_types = [query.schema[name] for name in query.get_names("where")]
    can_filter = not any(dtype.is_nested() or dtype == nw.Binary for dtype in filter_types)
    if query.get_names("id") or not can_filter:
        return _to_columns(_collect(query.frame), query, config)
    query, excluded_count = _apply_filter(query)
    if not config.multilabel:
        query = query.drop(_find_refuted_clusters(query))
    query = query.drop(_find_unique_id_columns(query) + _find_non_split_columns(query))
    # The filter is already applied. Repeating it would reject a value that it has eliminated.
    query = query.drop(query.get_names("where"))
    return replace(_aggregate_query(query, config), unselected_row_count=excluded_count)


def _build_query(frame: Any, fields: Sequence[Field], config: DataConfig) -> _Query:
    """Select one column per field, as fields may share a column, cast for aggregation."""
    schema = frame.collect_schema()
    expressions, field_by_alias = {}, {}
    for index, field in enumerate(fields):
        name = get_engine_column_name(field.position or 0)
        column = nw.col(name)
        dtype = schema[name]
        is_optional = field.is_detected and not (
            field.role == "cluster" and is_cluster_name(field.column_name)
        )
        if is_optional and field.kind != "number" and dtype.is_nested():
            continue
        if field.kind == "number" and dtype.is_numeric() and not dtype.is_float():
            column = column.cast(nw.Float64)
        elif field.role == "time" and dtype == nw.Datetime:
            column = (column.dt.convert_time_zone("UTC") if dtype.time_zone else column).dt.date()
        elif field.role == "time" and dtype == nw.String:
            column = column.str.replace_all(TIME_WITHOUT_OFFSET, "")
        elif (dtype.is_float() or dtype.is_integer()) and (edges := _get_edges(field, config)):
            column = _round_to_bands(column, dtype, edges)
        alias = f"f{index}"
        expressions[alias] = column
        field_by_alias[alias] = field
    return _Query(frame.select(**expressions), field_by_alias)


def _get_edges(field: Field, config: DataConfig) -> tuple[float, ...] | None:
    """Return the edges in `bands=` of a grouping `field`, if the engine can apply that many."""
    edges = get_requested_edges(field, config) if field.role in ("group", "grades") else None
    return edges if edges and len(edges) <= _MAX_ENGINE_EDGES else None


def _round_to_bands(column: nw.Expr, dtype: Any, edges: Sequence[float]) -> nw.Expr:
    """Return an expression that replaces each number by a constant within its band of `edges`.

    Between integer edges a fraction remains a fraction, as the names of the bands depend on it.
    """
    bounds = np.array(edges, np.float32 if dtype == nw.Float32 else np.float64).tolist()
    constants = [float(math.floor(math.nextafter(edges[0], -math.inf))), *edges]

    def build_binary_search(first: int, last: int) -> nw.Expr:
        if first == last:
            return nw.lit(constants[first])
        middle = (first + last) // 2
        lower, upper = build_binary_search(first, middle), build_binary_search(middle + 1, last)
        return nw.when(column < bounds[middle]).then(lower).otherwise(upper)

    value = column.cast(nw.Float64).fill_nan(None)
    rounded = build_binary_search(0, len(edges)).cast(nw.Float64)
    if all(edge.is_integer() for edge in edges):
        rounded += (value != value.round()).cast(nw.Float64) * 0.5
    return nw.when(~value.is_null()).then(rounded)


def _apply_filter(query: _Query) -> tuple[_Query, float]:
    """Apply `where=`, and return the filtered query and the number of excluded rows.

    The distinct values are collected and matched as labels. The engine filters on their text.
    """
    if not (names := query.get_names("where")):
        return query, 0
    texts = {f"{name}_text": nw.col(name).cast(nw.String) for name in names}
    frame = query.frame.with_columns(**texts)
    value_counts = _collect(frame.group_by(*names, *texts).agg(rows=nw.len()))
    if not len(value_counts["rows"]):
        raise InputError("the input has no rows")
    selected_mask = np.ones(len(value_counts["rows"]), bool)
    for name, text in zip(names, texts, strict=True):
        encoded = dictionary_encode(value_counts[name], query.fields[name].description)
        value_mask = compute_value_mask(query.fields[name], encoded.values)[encoded.codes]
        selected_mask &= value_mask
        spellings = set(value_counts[text].filter(value_mask).to_pylist())
        condition = nw.col(text).is_in(list(spellings - {None}))
        if None in spellings:
            condition |= nw.col(text).is_null()
        frame = frame.filter(condition)
    if not selected_mask.any():
        raise build_empty_selection_error(query.fields[name] for name in names)
    excluded_count = to_numbers(value_counts["rows"], "rows")[~selected_mask].sum()
    return _Query(frame.drop(*texts), query.fields), excluded_count


def _find_refuted_clusters(query: _Query) -> list[str]:
    """Return the names of the cluster candidates in `query` that `is_refuted_by_sample` rejects.

    The sample is the first `PROBE_ROW_COUNT` rows.
    """
    names, references = query.get_names("cluster"), query.get_names("reference")
    if not (names and references):
        return []
    head = _collect(query.frame.select(*names, *references).head(PROBE_ROW_COUNT))
    reference = head[references[0]]
    return [
        name for name in names if is_refuted_by_sample(query.fields[name], head[name], reference)
    ]


def _find_unique_id_columns(query: _Query) -> list[str]:
    """Return the cluster columns without repeated ids, which need not be collected.

    With `counts=` there is none, as one row may represent several observations.
    """
    names = [] if query.get_names("counts") else query.get_names("cluster")
    non_null_ids = {name: query.frame.select(name).drop_nulls() for name in names}
    # Most columns with repeated ids have a repeat within the first rows.
    return [
        name
        for name, ids in non_null_ids.items()
        if not (_has_duplicates(ids.head(PROBE_ROW_COUNT)) or _has_duplicates(ids))
    ]


def _has_duplicates(ids: Any) -> bool:
    """Return whether the single-column lazy frame `ids` contains a duplicate value."""
    (name,) = ids.collect_schema()
    if ids.implementation.is_duckdb():
        return bool(count_distinct(ids.to_native(), name) < len(ids.to_native()))
    return bool(ids.select(nw.col(name).n_unique() < nw.len()).collect().item())


def _find_non_split_columns(query: _Query) -> list[str]:
    """Return the names of the split columns in `query` that `encode_split_column` rejects.

    Only the first `PROBE_ROW_COUNT` rows are tested.
    """
    heads = {
        name: _collect(query.frame.select(name).head(PROBE_ROW_COUNT))[name]
        for name in query.get_names("split")
    }
    return [
        name for name, head in heads.items() if not len(head) or encode_split_column(head) is None
    ]


def _aggregate_query(query: _Query, config: DataConfig) -> ColumnSet:
    """Collect the query as grouped counts, as single rows, or with binned scores."""
    schema = query.schema
    scores = query.get_names("score")
    # Vectors of per-class scores remain distinct after grouping or binning.
    has_class_scores = any(query.fields[name].score_class is not None for name in scores)
    has_nested_values = any(
        dtype.is_nested() and not _is_label_list(query.fields[name], dtype, config)
        for name, dtype in schema.items()
    )
    # The split of the slice search needs the weight of each row.
    if has_class_scores or has_nested_values or query.get_names("feature"):
        return _to_columns(_collect(query.frame), query, config)

    # The first rows suffice to reject an id column given as labels, before a full aggregation.
    head = _collect(_group_rows(replace(query, frame=query.frame.head(PROBE_ROW_COUNT))))
    probe = _to_columns(head, query, config)
    for field, encoded in probe.get_by_role("reference", "prediction", "group", "sample").items():
        check_cardinality(field, encoded.values, config)
    # If nearly every row is distinct, grouping in a local engine only costs time.
    is_local = not query.frame.implementation.is_spark_like()
    is_mostly_distinct = bool(scores) and len(probe) > 0.99 * PROBE_ROW_COUNT
    aggregated = query.frame if is_local and is_mostly_distinct else _group_rows(query)
    scores = [name for name in scores if schema[name].is_float()]
    # Binning saves nothing if `by=` or `grades=` needs every distinct value of the same column.
    key_positions = {
        field.position
        for field in query.fields.values()
        if field.role in ("group", "grades") and not _get_edges(field, config)
    }
    needs_exact_scores = (
        config.policy.keep_raw_scores
        or config.has_threshold_rule
        or any(query.fields[name].position in key_positions for name in scores)
    )
    if not scores or needs_exact_scores or query.get_names("cluster", "case"):
        return _to_columns(_collect(aggregated), query, config)
    exact_table = _collect(aggregated.head(MAX_EXACT_SCORES + 1))
    if len(exact_table[scores[0]]) <= MAX_EXACT_SCORES:
        return _to_columns(exact_table, query, config)
    del exact_table
    return _aggregate_binned(query, scores, config)


def _is_label_list(field: Field, dtype: Any, config: DataConfig) -> bool:
    """Return whether `field` contains multilabel lists, which every engine can group by."""
    is_flat_list = isinstance(dtype, nw.List | nw.Array) and not dtype.inner.is_nested()
    return is_flat_list and config.has_label_sets(field.role)


def _aggregate_binned(query: _Query, scores: list[str], config: DataConfig) -> ColumnSet:
    """Aggregate with each high-cardinality column of `scores` rounded to bin centers."""
    bins: dict[str, ScoreBins] = {}
    frame = query.frame
    for name in scores:
        field = query.fields[name]
        score = nw.col(name).cast(nw.Float64)
        threshold = config.models[field.model or ""].threshold
        assert not isinstance(threshold, str)
        if threshold is not None and query.schema[name] == nw.Float32:
            threshold = float(np.float32(threshold))
        without_nan = frame.with_columns(score.fill_nan(None))
        if score_bins := find_bins(
            without_nan, name, field.description, threshold, len(scores), MAX_EXACT_SCORES
        ):
            bins[name] = score_bins
            frame = without_nan.with_columns(score_bins.build_index_expression(name).alias(name))
    table = _collect(_group_rows(replace(query, frame=frame)))
    for name, score_bins in bins.items():
        table[name] = score_bins.compute_centers(to_numbers(table[name], name))
    error = max((score_bins.max_error for score_bins in bins.values()), default=0.0)
    return replace(_to_columns(table, query, config), bin_error=error)


def _group_rows(query: _Query) -> Any:
    """Group by all columns, summing valid weights and counts under the key 1.

    An invalid weight or count remains a group key, so that validation can report it.
    """
    schema = query.schema
    names = query.get_names("weights", "counts")
    # Each row without an id is a separate cluster, so with clusters the weight remains a key.
    if (
        not names
        or query.get_names("cluster")
        or not all(schema[name].is_float() for name in names)
    ):
        return query.frame.group_by(*schema).agg(rows=nw.len())
    keys = {}
    observations = weight = one = nw.lit(1.0)
    for name in names:
        value = nw.col(name).cast(nw.Float64)
        if query.fields[name].role == "counts":
            is_valid = (value >= 0) & (value <= MAX_COUNT) & (value == value.round())
            observations = nw.when(is_valid).then(value).otherwise(one)
        else:
            is_valid = (value >= 0) & (value <= MAX_WEIGHT)
            weight = nw.when(is_valid).then(value).otherwise(nw.lit(0.0))
        keys[name] = nw.when(is_valid).then(one).otherwise(value).cast(nw.Float64)
    observations = observations.cast(nw.Float64)
    weight = weight.cast(nw.Float64)
    sums = {"observations": observations}
    if query.get_names("weights"):
        sums |= {"weight": observations * weight, "squared_weight": observations * weight * weight}
    frame = query.frame.with_columns(**sums, **keys)
    return frame.group_by(*schema).agg(nw.col(*sums).sum())


def _collect(frame: Any) -> _ArrowColumns:
    table = frame.collect().to_arrow()
    return {name: table[name] for name in table.column_names}


def _to_columns(table: _ArrowColumns, query: _Query, config: DataConfig) -> ColumnSet:
    """Convert a collected table to columns, with its row counts and weight sums."""
    columns = read_columns({field: table[name] for name, field in query.fields.items()}, config)
    values = dict(columns.values)
    for name, dtype in query.schema.items():
        field = query.fields[name]
        if isinstance(dtype, nw.Enum) and isinstance(column := values[field], DictionaryColumn):
            values[field] = replace(column, categories=dtype.categories)

    def get_sums(name: str) -> FloatArray | None:
        return to_numbers(table[name], name) if name in table else None

    is_summed = "observations" in table
    entry_weights = EntryWeights(
        get_sums("observations" if is_summed else "rows"),
        get_sums("weight"),
        get_sums("squared_weight"),
    )
    return ColumnSet(values, entry_weights, is_summed=is_summed)
