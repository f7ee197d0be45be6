"""Split the evaluated rows into a search half and a confirmation half.

The split is a function of the rows' values, so it depends neither on their order nor on whether an
engine has merged identical rows.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reporter.analysis.slices.losses import EntryLosses
from reporter.arrays import FloatArray, renumber_codes

_SEED = 0
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # of Fibonacci hashing


def draw_search_fractions(losses: EntryLosses) -> FloatArray:
    """Return the fraction of each entry's rows that is searched. A cluster is never split."""
    entries = losses.rows.data.entries
    assert entries is not None
    hashes = np.zeros(len(losses.entries), np.uint64)
    for key in _iter_keys(losses):
        hashes = (hashes + key.astype(np.uint64) + np.uint64(1)) * _MULTIPLIER
        hashes ^= hashes >> np.uint64(32)
    if entries.cluster_codes is None:
        return _draw_fractions(hashes, losses.row_counts)
    codes, original_codes = renumber_codes(entries.cluster_codes[losses.entries])
    multiplicity = np.ones(len(original_codes))
    if entries.cluster_multiplicity is not None:
        multiplicity = entries.cluster_multiplicity[original_codes]
    cluster_hashes = np.zeros(len(original_codes), np.uint64)
    rows_per_cluster = (losses.row_counts / multiplicity[codes]).astype(np.uint64)
    np.add.at(cluster_hashes, codes, hashes * rows_per_cluster)
    return _draw_fractions(cluster_hashes, multiplicity)[codes]


def _iter_keys(losses: EntryLosses) -> Iterator[NDArray[Any]]:
    """Yield integer columns that together determine an entry's part in the analysis.

    Floats are replaced by their ranks, as CSV parsers differ in the last bit.
    """
    data = losses.rows.data
    assert data.entries is not None
    cells = data.entries.cell_indices[losses.entries]
    class_ranks = np.append(np.argsort(np.argsort(data.labels)), len(data.labels))
    if data.label_sets is not None:  # the codes of label sets depend on the order of the rows
        class_ranks = data.label_sets @ (class_ranks[:-1] + 1) ** 3
    yield from (feature.codes[losses.entries] for feature in data.entries.features)
    yield class_ranks[data.reference[cells]]
    yield losses.losses == 1
    if data.strata:
        yield np.argsort(np.argsort(data.strata.names))[data.strata.codes[cells]]
    if losses.scores is not None:
        yield np.unique(losses.scores, return_inverse=True)[1]
    if data.weight_sums is not None:
        yield np.unique(losses.weights / losses.row_counts, return_inverse=True)[1]


def _draw_fractions(hashes: NDArray[np.uint64], counts: FloatArray) -> FloatArray:
    """Select each of the `counts` items of every hash with probability ½; return the fractions.

    Items with equal hashes are interchangeable, so one binomial draw serves them all.
    """
    order = np.argsort(hashes)
    hashes, counts = hashes[order], counts[order]
    is_first = np.append(True, hashes[1:] != hashes[:-1])
    starts, runs = np.flatnonzero(is_first), np.cumsum(is_first) - 1
    # Unlike that of Generator, the stream of RandomState is the same in every NumPy release.
    selected_counts = np.random.RandomState(_SEED).binomial(
        np.add.reduceat(counts, starts).astype(np.int64), 0.5
    )
    preceding_counts = np.cumsum(counts) - counts
    preceding_counts -= preceding_counts[starts][runs]
    fractions = np.empty(len(counts))
    fractions[order] = (selected_counts[runs] - preceding_counts).clip(0, counts) / counts
    return fractions
