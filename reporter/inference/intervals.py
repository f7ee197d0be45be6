"""Confidence interval constructions.

Each interval is a function of the confidence level, so that a test can invert it.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

from scipy import special

from reporter.inference.binomial import (
    compute_beta_quantile,
    compute_clopper_pearson_interval,
    compute_normal_critical_value,
)
from reporter.inference.design_summary import round_significant
from reporter.inference.paired import PairedVariance
from reporter.inference.variance import PSEUDO_CLUSTERS_PER_CLASS, EffectiveSampleSize, Variance
from reporter.metrics.batching import (
    Batched,
    divide,
    holds_for_any,
    maximum,
    minimum,
    select,
    sqrt,
    to_float,
)
from reporter.metrics.recalibration import LogisticFit

Bounds = tuple[Batched, Batched]
IntervalFunction = Callable[[float], Bounds]  # maps a confidence level to bounds

_MAX_SMOOTHING = 0.35  # 0 gives the Clopper–Pearson interval, and 0.5 Jeffreys'
# This gives an AUC of 1 on m positives the lower bound of m successes in m trials.
_BOUNDARY_SHIFT = math.sqrt(1 / 6)
# The Cornish–Fisher coefficient (2z² + 1) / 6z² at 95%. It is constant so that the term vanishes
# with z.
_CORNISH_FISHER_COEFFICIENT = 0.377


@dataclass(frozen=True)
class BinomialProportion:
    """A proportion with its effective sample size. A call returns Clopper–Pearson bounds."""

    proportion: Batched
    sample_size: Batched

    def __call__(self, confidence: float) -> Bounds:
        return compute_clopper_pearson_interval(
            self.proportion * self.sample_size, self.sample_size, confidence
        )


@dataclass(frozen=True)
class KornGraubardProportion(BinomialProportion):
    """A proportion whose bounds allow for the degrees of freedom of its sampling design."""

    effective_size: EffectiveSampleSize

    def __call__(self, confidence: float) -> Bounds:
        sample_size = self.effective_size.compute_adjusted(confidence)
        return BinomialProportion(self.proportion, sample_size)(confidence)


def compute_equivalent_proportion(
    estimate: Batched, variance: Variance, limits: Bounds, target_variance: Batched
) -> BinomialProportion:
    """Return the binomial proportion whose variance, scaled to `limits`, is `target_variance`."""
    lower_limit, upper_limit = limits
    span = upper_limit - lower_limit
    proportion = minimum(maximum((estimate - variance.bias - lower_limit) / span, 0), 1)
    # A proportion of 0 or 1 has zero variance, so it is shifted inwards by a pseudo-cluster.
    bernoulli_variance = minimum(
        proportion * (1 - proportion) + _BOUNDARY_SHIFT * variance.correction**0.5 / span, 0.25
    )
    sample_size = divide(bernoulli_variance * span**2, target_variance)
    if holds_for_any(target_variance == 0):  # all influences are zero, as with constant scores
        counts = variance.design_summary.effective_cluster_counts
        min_count = counts.min(axis=0, where=counts > 0, initial=math.inf)
        sample_size = select(target_variance == 0, min_count, sample_size)
    return BinomialProportion(proportion, to_float(sample_size))


def build_beta_interval(estimate: Batched, variance: Variance, limits: Bounds) -> IntervalFunction:
    """Return the beta interval of the equivalent proportion, scaled to `limits`.

    It moves from the Clopper–Pearson interval towards Jeffreys' as the small-sample correction
    vanishes.
    """
    lower_limit, upper_limit = limits
    span = upper_limit - lower_limit
    # Clopper–Pearson corrects for discreteness, which matters only while the small-sample
    # correction does.
    uncorrected_fraction = divide(variance.uncorrected, variance.total)
    smoothing = _MAX_SMOOTHING * uncorrected_fraction**2

    def compute_bounds(confidence: float) -> Bounds:
        rate = compute_equivalent_proportion(
            estimate, variance, limits, variance.compute_adjusted(confidence)
        )
        successes = rate.proportion * rate.sample_size
        failures = (1 - rate.proportion) * rate.sample_size
        tail = (1 - confidence) / 2
        lower = compute_beta_quantile(successes + smoothing, failures + 1 - smoothing, tail)
        upper = compute_beta_quantile(successes + 1 - smoothing, failures + smoothing, 1 - tail)
        return lower_limit + span * lower, lower_limit + span * upper

    return compute_bounds


def build_gamma_interval(estimate: Batched, variance: Variance, limits: Bounds) -> IntervalFunction:
    """Return a gamma interval for a sum of rare, large terms, after Fay and Feuer.

    The upper bound adds half of the largest pseudo-cluster influence to the mean.
    """
    lower_limit, _ = limits

    def compute_quantile(mean: Batched, adjusted_variance: Batched, probability: float) -> Batched:
        scale = select(mean < 1e-100, 0.0, divide(adjusted_variance, mean))
        quantile = to_float(special.gammaincinv(divide(mean, scale, 1.0), probability)) * scale
        return lower_limit + select(scale == 0, mean, quantile)

    def compute_bounds(confidence: float) -> Bounds:
        tail = (1 - confidence) / 2
        adjusted_variance = variance.compute_adjusted(confidence)
        mean = estimate - lower_limit
        upper_mean = mean + PSEUDO_CLUSTERS_PER_CLASS * variance.max_pseudo_influence
        return compute_quantile(mean, adjusted_variance, tail), compute_quantile(
            upper_mean, adjusted_variance, 1 - tail
        )

    return compute_bounds


def build_normal_interval(
    centre: Batched, compute_variance: Callable[[float], Batched]
) -> IntervalFunction:
    """Return the Wald interval, with a variance that may depend on the confidence level."""

    def compute_bounds(confidence: float) -> Bounds:
        half_width = compute_normal_critical_value(confidence) * sqrt(compute_variance(confidence))
        return centre - half_width, centre + half_width

    return compute_bounds


def build_intercept_interval(
    estimate: Batched, variance: Variance, fit: LogisticFit
) -> IntervalFunction:
    """Return a Wald interval, extended on the side where the Fisher information decreases.

    For calibrated scores the residuals decrease on that side too, so only the overdispersion
    contributes.
    """
    wald_interval = build_normal_interval(estimate, variance.compute_adjusted)
    dispersion = (
        variance.uncorrected
        * fit.information
        / variance.design_summary.typical_cluster_weights.max(axis=0)
    )
    curvature = round_significant(-fit.log_information_slope * (1 - 1 / maximum(dispersion, 1)))

    def compute_bounds(confidence: float) -> Bounds:
        lower, upper = wald_interval(confidence)
        half_width = upper - estimate
        extension = curvature * half_width * minimum(half_width, 2) / 2
        return lower + minimum(extension, 0), upper + maximum(extension, 0)

    return compute_bounds


def build_slope_interval(estimate: Batched, variance: Variance) -> IntervalFunction:
    """Return a Wald interval that is extended away from 0 if few observations limit the slope.

    The linear influence of a heavy pseudo-cluster overstates its effect, which is to flatten the
    slope towards 0. So its squared margin is at most the observed one, plus the squared slope on
    the side of 0.
    """

    def compute_bounds(confidence: float) -> Bounds:
        squared_z = compute_normal_critical_value(confidence) ** 2
        uncorrected = squared_z * variance.uncorrected
        observed = uncorrected * variance.compute_t_inflation(confidence) ** 2
        correction = squared_z * variance.correction
        inner_margin = sqrt(observed + minimum(correction, observed + estimate**2))
        outer_margin = sqrt(observed + minimum(correction, observed))
        outer_margin += minimum(divide(outer_margin**2 - uncorrected, abs(estimate)), outer_margin)
        is_negative = estimate < 0
        return (
            estimate - select(is_negative, outer_margin, inner_margin),
            estimate + select(is_negative, inner_margin, outer_margin),
        )

    return compute_bounds


def widen_for_skewness(
    interval: IntervalFunction, centre: Batched, variance: PairedVariance
) -> IntervalFunction:
    """Return `interval`, widened to contain the Wald interval with the Cornish–Fisher term.

    That term, for skewness, is added only on the side of the longer tail.
    """

    def compute_bounds(confidence: float) -> Bounds:
        lower, upper = interval(confidence)
        z = compute_normal_critical_value(confidence)
        half_width = z * sqrt(variance.uncorrected)
        extension = variance.skew * _CORNISH_FISHER_COEFFICIENT * z**2
        skewed_lower = centre - half_width + minimum(extension, 0)
        skewed_upper = centre + half_width + maximum(extension, 0)
        return minimum(lower, skewed_lower), maximum(upper, skewed_upper)

    return compute_bounds


def build_rescaled_interval(
    estimate: float, stored_bounds: Bounds, stored_confidence: float
) -> IntervalFunction:
    """Return an interval function from bounds at one confidence level, by normal scaling."""

    def compute_bounds(confidence: float) -> Bounds:
        factor = compute_normal_critical_value(confidence) / compute_normal_critical_value(
            stored_confidence
        )
        lower, upper = stored_bounds
        return estimate - factor * (estimate - lower), estimate + factor * (upper - estimate)

    return compute_bounds


def compute_mover_difference_bounds(
    a: Batched, a_bounds: Bounds, b: Batched, b_bounds: Bounds, correlation: Batched
) -> Bounds:
    """Return Zou and Donner's MOVER bounds of `a` − `b`.

    The distance from an estimate to each bound represents its standard deviation on that side. The
    correlated component moves both estimates in one direction, so it compares their margins on the
    same side.
    """
    a_lower_margin, a_upper_margin = a - a_bounds[0], a_bounds[1] - a
    b_lower_margin, b_upper_margin = b - b_bounds[0], b_bounds[1] - b

    def combine_margins(
        first_margin: Batched, second_margin: Batched, correlated_margin: Batched
    ) -> Batched:
        independent_variance = (1 - abs(correlation)) * (first_margin**2 + second_margin**2)
        correlated_term = select(
            correlation > 0, maximum(correlated_margin, 0), first_margin + second_margin
        )
        return sqrt(maximum(independent_variance + abs(correlation) * correlated_term**2, 0))

    # The correlated component lowers a − b if a decreases more than b, or b increases more than a.
    correlated_decrease = maximum(a_lower_margin - b_lower_margin, b_upper_margin - a_upper_margin)
    correlated_increase = maximum(a_upper_margin - b_upper_margin, b_lower_margin - a_lower_margin)
    lower = a - b - combine_margins(a_lower_margin, b_upper_margin, correlated_decrease)
    upper = a - b + combine_margins(a_upper_margin, b_lower_margin, correlated_increase)
    return lower, upper


def compute_mover_ratio_bounds(
    a: Batched, a_bounds: Bounds, b: Batched, b_bounds: Bounds, correlation: Batched
) -> Bounds:
    """Return the MOVER bounds of `a` / `b`, for non-negative `a` and `b`.

    They enclose the ratios r for which the interval of a − r·b contains 0.
    """
    lower = _compute_ratio_lower_bound(a, a - a_bounds[0], b, b_bounds[1] - b, correlation)
    inverse_upper = _compute_ratio_lower_bound(b, b - b_bounds[0], a, a_bounds[1] - a, correlation)
    return lower, divide(1, inverse_upper, math.inf)


def _compute_ratio_lower_bound(
    a: Batched, a_lower_margin: Batched, b: Batched, b_upper_margin: Batched, correlation: Batched
) -> Batched:
    """Return the smaller root r of (a − r·b)² = l² + r²·u² − 2·r·correlation·l·u.

    Here l is `a_lower_margin`, and u is `b_upper_margin`.
    """
    constant = a**2 - a_lower_margin**2
    linear = a * b - correlation * a_lower_margin * b_upper_margin
    quadratic = b**2 - b_upper_margin**2
    divisor = linear + sqrt(maximum(linear**2 - quadratic * constant, 0))
    return divide(maximum(constant, 0.0), maximum(divisor, 0.0))
