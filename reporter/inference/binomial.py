"""Binomial intervals and tests: Clopper–Pearson, the exact binomial test, and Tango's interval."""

import math
from collections.abc import Callable

import numpy as np
from scipy import special

from reporter.metrics.batching import Batched, holds_for_any, map_groups, select, to_float

_TOLERANCE = 1e-9


def compute_clopper_pearson_interval(
    successes: Batched, trials: Batched, confidence: float
) -> tuple[Batched, Batched]:
    """Return the Clopper–Pearson interval of `successes` / `trials`, which may be fractional."""
    tail = (1 - confidence) / 2
    failures = trials - successes
    return compute_beta_quantile(successes, failures + 1, tail), compute_beta_quantile(
        successes + 1, failures, 1 - tail
    )


def compute_beta_quantile(a: Batched, b: Batched, probability: float) -> Batched:
    """Return the quantile of the Beta(`a`, `b`) distribution at `probability`.

    SciPy's `betaincinv` can be wrong when a shape is 1000 (as in 1.17), so its result is checked
    with `betainc`, and replaced by bisection if the check fails.
    """
    if not isinstance(a, np.ndarray):
        return _compute_checked_quantile(a, b, probability)
    # Small groups often have the same counts, and a quantile costs far more than sorting.
    shapes, indices = np.unique(a + 1j * b, return_inverse=True)
    return _compute_checked_quantile(shapes.real, shapes.imag, probability)[indices]


def _compute_checked_quantile(a: Batched, b: Batched, probability: float) -> Batched:
    quantile = to_float(special.betaincinv(a, b, probability))
    error = abs(to_float(special.betainc(a, b, quantile)) - probability)
    is_accurate = error <= _TOLERANCE * min(probability, 1 - probability)
    needs_bisection = select(is_accurate, False, (a > 0) & (b > 0))

    def repair_quantile(is_wrong: bool, value: float, a: float, b: float) -> float:
        if not is_wrong:
            return value
        return bisect_boundary(lambda x: bool(special.betainc(a, b, x) < probability), 0.0, 1.0)

    if holds_for_any(needs_bisection):
        quantile = to_float(map_groups(repair_quantile, needs_bisection, quantile, a, b))
    return select(a <= 0, 0.0, select(b <= 0, 1.0, quantile))


def bisect_boundary(
    predicate: Callable[[float], bool], inside: float, outside: float, max_iterations: int = 100
) -> float:
    """Return the point from `inside` to `outside` at which `predicate` becomes false."""
    for _ in range(max_iterations):
        midpoint = (inside + outside) / 2
        if midpoint in (inside, outside):
            break
        if predicate(midpoint):
            inside = midpoint
        else:
            outside = midpoint
    return (inside + outside) / 2


def compute_binomial_upper_tail(successes: float, trials: float, probability: float) -> float:
    """Return the binomial probability of at least `successes` in `trials`."""
    if successes <= 0:
        return 1.0
    return (
        float(special.betainc(successes, trials - successes + 1, probability))
        if successes <= trials
        else 0.0
    )


def compute_binomial_p_value(successes: float, trials: float, probability: float) -> float:
    """Return the two-sided exact binomial p-value, as twice the smaller tail."""
    tails = (
        compute_binomial_upper_tail(successes, trials, probability),
        compute_binomial_upper_tail(trials - successes, trials, 1 - probability),
    )
    return min(1.0, 2 * min(tails))


def compute_tango_interval(
    gain_count: float, loss_count: float, pair_count: float, confidence: float
) -> tuple[float, float]:
    """Return Tango's score interval for the difference of two paired proportions.

    `gain_count` and `loss_count` are the discordant pairs that favour the first and the second
    proportion.
    """
    z = compute_normal_critical_value(confidence)

    def is_accepted(difference: float) -> bool:
        # The constrained maximum likelihood estimate of the loss proportion is the root of a
        # quadratic.
        linear = (2 * pair_count - gain_count + loss_count) * difference - gain_count - loss_count
        constant = -loss_count * difference * (1 - difference)
        loss_proportion = (math.sqrt(max(linear**2 - 8 * pair_count * constant, 0)) - linear) / (
            4 * pair_count
        )
        variance = pair_count * (2 * loss_proportion + difference * (1 - difference))
        return (gain_count - loss_count - pair_count * difference) ** 2 <= z**2 * variance

    estimate = (gain_count - loss_count) / pair_count
    return bisect_boundary(is_accepted, estimate, -1.0, 50), bisect_boundary(
        is_accepted, estimate, 1.0, 50
    )


def compute_normal_critical_value(confidence: float) -> float:
    """Return the two-sided standard normal critical value for `confidence`."""
    return float(-special.ndtri((1 - confidence) / 2))


def compute_normal_p_value(z: float) -> float:
    """Return the two-sided p-value of the standard normal statistic `z`."""
    return float(2 * special.ndtr(-abs(z)))


def compute_jeffreys_p_value(successes: float, trials: float, probability: float) -> float:
    """Return the posterior probability, under Jeffreys' prior, of a rate below `probability`."""
    return float(special.betainc(successes + 0.5, trials - successes + 0.5, probability))
