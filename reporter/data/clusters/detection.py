"""Detect and encode clusters: observations that share an id are not independent."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from reporter.arrays import (
    MISSING,
    FloatArray,
    IndexArray,
    combine_keys,
    compact_codes,
    get_used_code_mask,
    sum_by_index,
)
from reporter.data.columns.column_set import ColumnSet
from reporter.data.columns.fields import Field
from reporter.data.columns.id_names import is_observation_id_name, is_row_number_name
from reporter.data.config import DataConfig, normalize_column_name
from reporter.data.labels.normalization import ClassSet
from reporter.errors import InputError
from reporter.formatting import join_quoted_names, quote_name
lazy from reporter.data.clusters.evidence import has_cluster_evidence, requires_evidence


@dataclass(frozen=True)
class Clusters:
    """The cluster column, and the cluster code of each entry."""

    field: Field
    codes: IndexArray  # from 0, with no gaps
    multiplicity: FloatArray | None  # as in `Entries.cluster_multiplicity`

    @property
    def column_name(self) -> str:
        return self.field.heading or "row index"  # pandas saves its index under a blank name


def find_cluster_candidates(columns: ColumnSet, config: DataConfig) -> dict[Field, IndexArray]:
    """Return the id codes of each named or candidate cluster column in which an id repeats."""
    candidates = columns.get_by_role("cluster")
    if config.cluster is None:
        candidates |= columns.get_by_role("id")  # several predictions for one row of `truth=`
        partition_names = {
            normalize_column_name(name)
            for field in columns.get_by_role("group", "sample", "time", "grades", "strata")
            for name in (field.column_name, field.heading)
        }
        candidates = {
            field: ids
            for field, ids in candidates.items()
            if normalize_column_name(field.column_name) not in partition_names
        }
    return {field: ids for field, ids in candidates.items() if _has_repeats(field, ids, columns)}


def select_clusters(
    candidates: Mapping[Field, IndexArray],
    columns: ColumnSet,
    classes: ClassSet,
    cell_reference: IndexArray,
    entry_cells: IndexArray,
) -> Clusters | None:
    """Return the clusters of the coarsest of the supported `candidates`, or None.

    A candidate that `requires_evidence` is supported only if `has_cluster_evidence` is true.
    Supported candidates that are not nested raise an `InputError`.
    """
    score_column_names = {field.column_name for field in _get_class_score_fields(columns, classes)}

    def is_supported(field: Field, ids: IndexArray) -> bool:
        if (
            field.is_detected and field.column_name in score_column_names
        ):  # a class may be called `index`
            return False
        return not requires_evidence(field) or has_cluster_evidence(
            field, ids, cell_reference[entry_cells], columns.entry_weights.row_counts
        )

    supported_candidates = {
        field: ids for field, ids in candidates.items() if is_supported(field, ids)
    }
    if not supported_candidates:
        return None
    row_counts = columns.entry_weights.row_counts
    # Of equivalent columns, the one with a conventional name is reported.
    for field in sorted(supported_candidates, key=requires_evidence):
        clusters = _encode_clusters(field, supported_candidates[field], row_counts)
        other_ids = (ids for other, ids in supported_candidates.items() if other is not field)
        if all(_is_nested(ids, clusters) for ids in other_ids):
            return clusters
    raise InputError(
        f"the columns {join_quoted_names(field.heading for field in supported_candidates)} each "
        "contain repeated values; set `cluster=` to the cluster column, or pass `cluster=False` to "
        "treat the rows as independent"
    )


def check_single_tuning_value(columns: ColumnSet, header: Sequence[str], classes: ClassSet) -> None:
    """Raise `InputError` if a row index of caret's `$pred` repeats within a resample.

    Such rows are the predictions of multiple tuning values.
    """
    row_indexes, folds = columns.get_by_role("case"), columns.get_by_role("resample")
    if not row_indexes:
        return
    ((index_field, ids),) = row_indexes.items()
    has_id = ids != MISSING
    keys = [ids[has_id], *(column.codes[has_id] for column in folds.values())]
    sizes = [int(ids.max()) + 1, *(len(column.values) for column in folds.values())]
    cell_indices, cell_keys = combine_keys(keys, sizes)
    row_counts = (
        None
        if columns.entry_weights.row_counts is None
        else columns.entry_weights.row_counts[has_id]
    )
    max_repeats = sum_by_index(cell_indices, row_counts, len(cell_keys[0])).max(initial=0)
    if columns.get_by_role("counts") or max_repeats <= 1:
        return
    # Any column that has no known role in `$pred` may be a tuning parameter.
    score_fields = _get_class_score_fields(columns, classes)
    known_fields = [
        *columns.get_by_role("reference", "prediction"),
        *score_fields,
        index_field,
        *folds,
    ]
    known_names = {field.column_name for field in known_fields} | {"", "Unnamed: 0", "weights"}
    tuning_names = [
        name
        for name in map(str.strip, header)
        if name not in known_names and classes.find_index(name) is None
    ]
    scope = "".join(f" within a {quote_name(fold.column_name)}" for fold in folds)
    raise InputError(
        f"{quote_name(index_field.column_name)} contains duplicates{scope}, so the rows come from "
        "multiple tuning values or models; select a single value of "
        f"{join_quoted_names(tuning_names) or 'each tuning parameter'} with `where=`"
    )


def _get_class_score_fields(columns: ColumnSet, classes: ClassSet) -> list[Field]:
    return [
        field
        for field in columns.get_by_role("score")
        if classes.find_index(field.score_class) is not None
    ]


def _has_repeats(field: Field, ids: IndexArray, columns: ColumnSet) -> bool:
    """Return whether an id has several observations. A detected column also needs two ids."""
    id_count = np.count_nonzero(get_used_code_mask(ids))
    has_id = ids != MISSING
    repeat_count = columns.count_observations(has_id) - id_count
    if field.role == "cluster" and not field.is_detected:
        return bool(repeat_count > 0)
    may_be_row_number = is_row_number_name(field.column_name) or (
        requires_evidence(field) and not is_observation_id_name(field.column_name)
    )
    if may_be_row_number and (count_columns := columns.get_by_role("counts")):
        # The observations that `counts=` puts on one input row are not repeats of its number.
        (counts,) = count_columns.values()
        assert columns.entry_weights.row_counts is not None
        input_row_counts = columns.entry_weights.row_counts / np.nan_to_num(counts, nan=1)
        repeat_count = input_row_counts[has_id].sum() - id_count
    return bool(repeat_count > 0 and id_count > 1)


def _encode_clusters(field: Field, ids: IndexArray, row_counts: FloatArray | None) -> Clusters:
    """Renumber `ids` without gaps. Each observation without an id is a cluster of its own."""
    is_used = get_used_code_mask(ids)
    entries_without_id = np.flatnonzero(ids == MISSING)
    if is_used.all() and not len(entries_without_id):
        return Clusters(field, ids, None)
    id_count = np.count_nonzero(is_used)
    codes = compact_codes(ids, is_used)
    codes[entries_without_id] = id_count + np.arange(len(entries_without_id))
    if row_counts is None or (row_counts[entries_without_id] == 1).all():
        return Clusters(field, codes, None)
    return Clusters(field, codes, np.append(np.ones(id_count), row_counts[entries_without_id]))


def _is_nested(ids: IndexArray, clusters: Clusters) -> bool:
    """Return whether all the entries that share one of `ids` are in the same cluster."""
    has_id = ids != MISSING
    ids, codes = ids[has_id], clusters.codes[has_id]
    if clusters.multiplicity is not None and (clusters.multiplicity[codes] > 1).any():
        return False
    cluster_by_id = np.empty(ids.max() + 1, np.intp)
    cluster_by_id[ids] = codes
    return np.array_equal(cluster_by_id[ids], codes)
