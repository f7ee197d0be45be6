"""Statistics for the association between a partition of the rows and their outcomes."""

import numpy as np
from scipy import special

from reporter.arrays import FloatArray, IndexArray, combine_keys, renumber_codes, sum_by_index


def compute_scan_statistics(observed: FloatArray, expected: FloatArray, total: float) -> FloatArray:
    """Return Kulldorff's Poisson log-likelihood ratio of each region against its complement.

    Over all the rows, both `observed` and `expected` sum to `total`.
    """
    inside = special.rel_entr(observed, expected)
    return np.asarray(inside + special.rel_entr(total - observed, total - expected))


def compute_independence_p_value(
    first_codes: IndexArray, second_codes: IndexArray, counts: FloatArray
) -> float:
    """Return the p-value of Pearson's χ² test on a sparse table, or NaN if a margin is constant."""
    keys = [renumber_codes(codes)[0] for codes in (first_codes, second_codes)]
    row_sums, column_sums = (np.bincount(key, counts) for key in keys)
    cells, (rows, columns) = combine_keys(keys, [len(row_sums), len(column_sums)])
    cell_counts = sum_by_index(cells, counts, len(rows))
    phi_squared = (cell_counts**2 / (row_sums[rows] * column_sums[columns])).sum() - 1
    degrees_of_freedom = (len(row_sums) - 1) * (len(column_sums) - 1)
    if not degrees_of_freedom:
        return np.nan
    return float(special.chdtrc(degrees_of_freedom, max(phi_squared, 0) * counts.sum()))
