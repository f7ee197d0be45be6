"""Encode and validate the strata of a stratified sample, and count the clusters in each."""

import numpy as np

from reporter.arrays import MISSING, FloatArray, IndexArray, sum_by_index
from reporter.data.aggregated import AggregatedData
from reporter.data.config import DataConfig
from reporter.data.labels.normalization import DistinctValues
from reporter.data.partitions.groups import MISSING_GROUP, find_groups
from reporter.errors import InputError
from reporter.formatting import quote_name

MAX_STRATA = 1_000_000


def encode_strata(
    column: DistinctValues, raw_codes: IndexArray, reference: IndexArray, config: DataConfig
) -> tuple[tuple[str, ...], IndexArray]:
    """Return the stratum names and each cell's code. Values are normalized as group names are.

    Raises:
        InputError: A row has a reference and no stratum.
    """
    names, lookup = find_groups(column, config.ignore_case, MAX_STRATA)
    codes = lookup[raw_codes]
    if names[-1] == MISSING_GROUP and (reference[codes == len(names) - 1] != MISSING).any():
        advice = "" if config.truth is None else " in the `truth=` table"
        raise InputError(
            f"{column.name} contains a missing stratum; every row that has a reference must have "
            f"a stratum{advice}"
        )
    return names, codes


def check_strata(data: AggregatedData) -> None:
    """Raise `InputError` if a cluster spans strata, or if no stratum has two clusters."""
    if data.strata is None:
        return
    column = quote_name(data.strata.column)
    labelled_cells = np.flatnonzero(data.reference != MISSING)
    clusters, entry_strata = _select_clustered_entries(data, labelled_cells)
    if len(clusters):
        cluster_strata = np.empty(clusters.max() + 1, np.intp)
        cluster_strata[clusters] = entry_strata
        if (spans_strata := cluster_strata[clusters] != entry_strata).any():
            entry = spans_strata.argmax()
            codes = sorted([entry_strata[entry], cluster_strata[clusters[entry]]])
            first_stratum, second_stratum = (quote_name(data.strata.names[code]) for code in codes)
            raise InputError(
                f"a cluster of {quote_name(data.cluster_column)} has rows in the strata "
                f"{first_stratum} and {second_stratum} of {column}; if the cluster ids restart in "
                "each stratum, make the ids unique across strata; otherwise, omit `strata=`, as "
                "the clusters were not sampled within strata"
            )
    cluster_counts = count_clusters_by_stratum(data, labelled_cells)
    if cluster_counts.max() < 2:
        noun = "row" if data.cluster_column is None else "cluster"
        raise InputError(
            f"each stratum of {column} has only one {noun}, so no variance can be estimated; "
            "merge similar strata, or omit `strata=`"
        )


def count_clusters_by_stratum(data: AggregatedData, cells: IndexArray) -> FloatArray:
    """Return the number of clusters, or of independent rows, that `cells` have in each stratum."""
    assert data.strata is not None
    stratum_count = len(data.strata.names)
    if data.entries is None or data.entries.cluster_codes is None:
        return sum_by_index(data.strata.codes[cells], data.counts[cells], stratum_count)
    clusters, entry_strata = _select_clustered_entries(data, cells)
    cluster_strata = np.full(data.entries.cluster_codes.max() + 1, MISSING)
    cluster_strata[clusters] = entry_strata
    is_present = cluster_strata != MISSING
    multiplicity = data.entries.cluster_multiplicity
    return sum_by_index(
        cluster_strata[is_present],
        None if multiplicity is None else multiplicity[is_present],
        stratum_count,
    )


def _select_clustered_entries(
    data: AggregatedData, cells: IndexArray
) -> tuple[IndexArray, IndexArray]:
    """Return the cluster and stratum of each entry in `cells`. Without clusters, both are empty."""
    assert data.strata is not None
    if data.entries is None or data.entries.cluster_codes is None:
        return np.empty(0, np.intp), np.empty(0, np.intp)
    cell_strata = np.full(len(data.reference), MISSING)
    cell_strata[cells] = data.strata.codes[cells]
    entry_strata = cell_strata[data.entries.cell_indices]
    is_selected = entry_strata != MISSING
    return data.entries.cluster_codes[is_selected], entry_strata[is_selected]
