"""The population stability index (PSI) between two samples' binned distributions."""

import numpy as np
from scipy import special

from reporter.arrays import FloatArray
from reporter.inference.binomial import bisect_boundary

_MAX_CHI_SQUARE_STATISTIC = 1e6


def compute_psi_terms(
    expected: FloatArray, actual: FloatArray, sample_sizes: tuple[float, float]
) -> FloatArray:
    """Return each bin's term of the PSI of two arrays of proportions.

    A bin that is empty in one sample gets half an observation there.
    """
    is_occupied = (expected > 0) | (actual > 0)
    expected = np.where(expected > 0, expected, 0.5 / sample_sizes[0])
    actual = np.where(actual > 0, actual, 0.5 / sample_sizes[1])
    return np.asarray((actual - expected) * np.log(actual / expected) * is_occupied)


def compute_psi_interval(
    psi: float, bin_count: int, sample_sizes: tuple[float, float], confidence: float
) -> tuple[float, float]:
    """Return the interval of `psi`, by inverting the noncentral chi-square distribution.

    `psi` / (1 / n₁ + 1 / n₂) approximately has that distribution, with `bin_count` − 1 degrees of
    freedom.
    """
    effective_size = 1 / (1 / sample_sizes[0] + 1 / sample_sizes[1])
    if psi:
        effective_size = min(effective_size, _MAX_CHI_SQUARE_STATISTIC / psi)
    degrees_of_freedom = max(bin_count - 1, 1)
    tail = (1 - confidence) / 2
    # Below its null expectation, the statistic would give an upper bound that shrinks to 0.
    statistic = max(psi * effective_size, degrees_of_freedom)

    def solve_bound(probability: float) -> float:
        def is_too_small(noncentrality: float) -> bool:
            return bool(special.chndtr(statistic, degrees_of_freedom, noncentrality) > probability)

        if not is_too_small(0.0):
            return 0.0
        return (
            bisect_boundary(is_too_small, 0.0, 2 * statistic + 200, max_iterations=40)
            / effective_size
        )

    return min(solve_bound(1 - tail), psi), max(solve_bound(tail), psi)
