"""Validate loaded columns. Labels are normalized once per distinct value, never per row."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from reporter.arrays import MISSING, IndexArray
from reporter.data.aggregated import Feature
from reporter.data.cells import CellIndex, build_raw_cells
from reporter.data.clusters.detection import (
    Clusters,
    check_single_tuning_value,
    find_cluster_candidates,
    select_clusters,
)
from reporter.data.columns.column_set import ColumnSet
from reporter.data.columns.fields import Field
from reporter.data.config import DataConfig
from reporter.data.folds import encode_folds
from reporter.data.labels.classes import LabelOptions, find_classes
from reporter.data.labels.known_classes import apply_known_classes
from reporter.data.labels.normalization import ClassSet, DistinctValues, parse_label, sort_labels
from reporter.data.labels.positive_class import check_binary_options, resolve_positive_class
from reporter.data.loading import LoadedData
from reporter.data.long_form import check_not_long_form
from reporter.data.partitions.groups import MISSING_GROUP, find_groups
from reporter.data.prediction_data import InputMetadata, PredictionData
from reporter.data.scores.reader import ModelScores, ScoreReader
from reporter.data.scores.unseen_classes import find_unseen_classes
from reporter.data.strata import encode_strata
from reporter.data.weights import apply_weights_and_counts
from reporter.errors import InputError
lazy from reporter.data.features import encode_features
lazy from reporter.data.label_sets.encoding import encode_label_sets
lazy from reporter.data.partitions.bands import cut_into_bands
lazy from reporter.data.partitions.periods import find_periods


def validate_input(
    loaded: LoadedData, config: DataConfig, *, keep_rows: bool = False
) -> PredictionData:
    """Validate and encode the classes, weights, clusters, partitions and scores of `loaded`.

    No threshold is applied. Rows that only have labels are collapsed to one entry per cell, unless
    `keep_rows` is true.
    """
    columns = apply_weights_and_counts(
        loaded.columns if keep_rows else loaded.columns.collapse_rows()
    )
    features: tuple[Feature, ...] = ()
    if feature_columns := columns.get_by_role("feature"):
        row_counts = columns.entry_weights.row_counts
        features = encode_features(feature_columns, row_counts, config.ignore_case)
    source_rows = columns.get_by_role("row")
    columns, band_edges = _cut_group_columns(columns.drop_roles("feature", "row"), config)
    encoded_sets = None
    if config.multilabel:
        encoded_sets = encode_label_sets(columns, loaded.parse_errors, config)
        columns = encoded_sets.columns
    cluster_candidates = find_cluster_candidates(columns, config)
    keep_entries = keep_rows or bool(features or cluster_candidates or columns.get_by_role("score"))
    raw_cells, distinct_values = build_raw_cells(columns, config, keep_entries)
    if (
        len(distinct_values) == len(columns.values) == 2
        and config.truth is None
        and not encoded_sets
    ):
        check_not_long_form(loaded.header, raw_cells.row_counts)

    config = apply_known_classes(config, distinct_values)
    if encoded_sets:
        classes, cells = encoded_sets.classes, encoded_sets.decode_cells(raw_cells, distinct_values)
    else:
        classes, cells = _encode_classes(raw_cells, distinct_values, columns, config)
    check_single_tuning_value(columns, loaded.header, classes)
    clusters = select_clusters(
        cluster_candidates, columns, classes, cells.reference, cells.entry_cells
    )
    positive = None
    if not encoded_sets:
        check_binary_options(classes, cells, config)
        positive = resolve_positive_class(
            classes, config.positive, config.policy.require_positive_class
        )
    partition_names, cells = _encode_partitions(cells, raw_cells, distinct_values, config)
    for column in encode_folds(
        raw_cells, distinct_values, cells, config, has_clusters=clusters is not None
    ):
        partition_names[column.field] = column.names
        cells = replace(cells, keys={**cells.keys, column.field: column.codes})
    score_reader = ScoreReader(
        columns=columns,
        parse_errors=loaded.parse_errors,
        classes=classes,
        positive=positive,
        config=config,
        cell_indices=cells.entry_cells,
        reference=cells.reference,
        predictions=cells.predictions,
    )
    scores = encoded_sets.scores if encoded_sets else score_reader.read_all()
    metadata = InputMetadata(
        origin=loaded.origin,
        truth_origin=loaded.truth_origin,
        header=loaded.header,
        column_names=_list_used_columns(loaded, scores, clusters),
        unselected_row_count=columns.unselected_row_count,
        band_edges=band_edges,
        array_fields=tuple(
            field
            for key in columns.values
            for field in key.members or [key]
            if field.position is None
        ),
    )
    return PredictionData(
        classes,
        positive,
        cells,
        partition_names,
        scores,
        clusters,
        columns.bin_error,
        metadata,
        features,
        source_rows,
        label_sets=encoded_sets.label_sets if encoded_sets else None,
    )


def _cut_group_columns(
    columns: ColumnSet, config: DataConfig
) -> tuple[ColumnSet, dict[str, tuple[float, ...]]]:
    """Replace each quantity in `by=` or `grades=` by its bands, and return the edges."""
    values, band_edges = dict(columns.values), {}
    for field, column in columns.get_by_role("group", "grades").items():
        if banded := cut_into_bands(field, column, columns.entry_weights.row_counts, config):
            values[field], band_edges[field.heading] = banded
    return replace(columns, values=values), band_edges


def _encode_classes(
    raw_cells: CellIndex,
    distinct_values: Mapping[Field, DistinctValues],
    columns: ColumnSet,
    config: DataConfig,
) -> tuple[ClassSet, CellIndex]:
    """Return the classes, and the cells keyed by the class codes of reference and predictions."""
    fields = [*columns.get_by_role("reference"), *columns.get_by_role("prediction")]
    label_columns = [distinct_values[field] for field in fields]
    label_options = LabelOptions.from_config(config)
    classes, lookups = find_classes(label_columns, label_options)
    if score_only_classes := find_unseen_classes(columns, classes, config):
        levels = sort_labels(filter(None, map(parse_label, [*classes.labels, *score_only_classes])))
        classes, lookups = find_classes(label_columns, replace(label_options, levels=levels))
    keys = {
        field: lookup[raw_cells.keys[field]] for field, lookup in zip(fields, lookups, strict=True)
    }
    return classes, replace(raw_cells, keys=keys)


def _encode_partitions(
    cells: CellIndex,
    raw_cells: CellIndex,
    distinct_values: Mapping[Field, DistinctValues],
    config: DataConfig,
) -> tuple[dict[Field, tuple[str, ...]], CellIndex]:
    """Return the subgroup names of each partition column, and `cells` with those keys added."""
    names = {}
    keys = dict(cells.keys)
    for field, column in distinct_values.items():
        if field.kind == "class" or field.role in ("resample", "fold", "repeat"):
            continue
        if partition := _encode_partition(column, raw_cells.keys[field], cells.reference, config):
            names[field], keys[field] = partition
    return names, replace(cells, keys=keys)


def _encode_partition(
    column: DistinctValues, raw_codes: IndexArray, reference: IndexArray, config: DataConfig
) -> tuple[tuple[str, ...], IndexArray] | None:
    """Return the subgroup names and each cell's code, or None if `column` is not to be used."""
    if column.role == "split":  # it was detected, not requested, so it must raise no error
        with suppress(InputError):
            names, lookup = find_groups(column, ignore_case=True)
            return names, lookup[raw_codes]
        return None
    if column.role == "strata":
        return encode_strata(column, raw_codes, reference, config)
    if column.role == "time":
        names, lookup = find_periods(column, config.ignore_case)
    else:
        # caret keeps R's order, and the order of samples decides the reference sample of the PSI.
        natural_sort = config.policy.sort_groups_by_number and column.role == "group"
        names, lookup = find_groups(
            column, config.ignore_case, config.policy.max_group_count, natural_sort=natural_sort
        )
    codes = lookup[raw_codes]
    if column.role == "resample" and names[-1] == MISSING_GROUP and len(names) > 1:
        is_missing = codes == len(names) - 1
        if (reference[is_missing] == MISSING).all():  # excluded rows form no resample
            return names[:-1], np.where(is_missing, 0, codes)
    return names, codes


def _list_used_columns(
    loaded: LoadedData, scores: Mapping[str, ModelScores], clusters: Clusters | None
) -> dict[str, list[str]]:
    """Return the names of the columns that were used, by option."""
    used_fields = [
        field
        for key in loaded.columns.values
        for field in key.members or [key]
        if not field.is_detected and field.role not in ("score", "cluster")
    ]
    used_fields += [field for model_scores in scores.values() for field in model_scores.fields]
    if clusters:
        used_fields.append(replace(clusters.field, option="cluster"))
    names: dict[str, list[str]] = {}
    for field in used_fields:
        if field.position is not None:
            names.setdefault(field.option, []).append(field.column_name)
    return names
