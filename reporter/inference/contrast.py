"""Intervals and tests for the difference between two models, groups or samples."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np

from reporter.inference.binomial import (
    bisect_boundary,
    compute_binomial_p_value,
    compute_normal_p_value,
    compute_tango_interval,
)
from reporter.inference.estimates import Estimate, IntervalEstimate
from reporter.inference.intervals import (
    Bounds,
    IntervalFunction,
    build_normal_interval,
    compute_mover_difference_bounds,
    compute_mover_ratio_bounds,
    widen_for_skewness,
)
from reporter.inference.paired import PairedVariance
from reporter.inference.standard import (
    Linearization,
    WaldStatistic,
    combine_estimates,
    divide_estimates,
)
from reporter.inference.variance import PSEUDO_CLUSTERS_PER_CLASS, EffectiveSampleSize
from reporter.metrics.batching import sum_products
from reporter.metrics.declarations import DifferenceMethod
from reporter.metrics.measure import ProportionMeasure

_MAX_Z = 7.0  # above it, the confidence level is too close to 1 for float64
_P_VALUE_ITERATIONS = 24


@dataclass(frozen=True)
class Contrast:
    """A difference between two estimates, with its interval and its test."""

    difference: float
    compute_bounds: IntervalFunction
    compute_p_value: Callable[[], float]  # two-sided; computed on demand
    method: str
    test: str
    standard_error: float | None = None


def compare_unpaired(first: IntervalEstimate, second: IntervalEstimate) -> Contrast:
    """Return the MOVER contrast of two estimates from disjoint rows.

    It is conservative if a cluster has rows in both. Two standard estimates get a Wald contrast.
    """
    if first.linearization and second.linearization:
        statistic = combine_estimates([first.linearization, second.linearization], [1, -1])
        if not statistic.is_degenerate:
            return _build_standard_contrast(statistic, first.linearization)

    def compute_bounds(confidence: float) -> Bounds:
        first_bounds = first.interval(confidence)
        second_bounds = second.interval(confidence)
        return compute_mover_difference_bounds(
            first.value, first_bounds, second.value, second_bounds, 0.0
        )

    return _build_contrast(first.value - second.value, compute_bounds, "mover-difference")


def compare_paired(first: Estimate, second: Estimate) -> Contrast:
    """Return the contrast of two models on the same rows, by the declared difference method.

    Both estimates must have an interval.
    """
    if first.uses_standard_method:
        statistic = first.linearization.subtract_paired(second.linearization)
        if not statistic.is_degenerate:
            return _build_standard_contrast(statistic, first.linearization)
        first, second = (replace(item, interval_method="default") for item in (first, second))
    variance = PairedVariance.from_variances(first.variance, second.variance)
    return _PAIRED_COMPARISONS[first.metric.measure.difference_method](first, second, variance)


def build_ratio_interval(
    numerator: IntervalEstimate, denominator: IntervalEstimate
) -> IntervalFunction:
    """Return the MOVER interval of the ratio of two non-negative estimates from disjoint rows.

    Two standard estimates get the Wald interval of the delta method.
    """
    if numerator.linearization and denominator.linearization and denominator.value:
        statistic = divide_estimates(numerator.linearization, denominator.linearization)
        if not statistic.is_degenerate:
            return statistic.compute_non_negative_bounds

    def compute_bounds(confidence: float) -> Bounds:
        numerator_bounds = numerator.interval(confidence)
        denominator_bounds = denominator.interval(confidence)
        return compute_mover_ratio_bounds(
            numerator.value, numerator_bounds, denominator.value, denominator_bounds, 0.0
        )

    return compute_bounds


def compute_p_value_by_inversion(difference: float, interval: IntervalFunction) -> float:
    """Return 1 minus the confidence level at which `interval` reaches 0.

    The test and the interval therefore always agree.
    """

    def compute_margin(z: float) -> float:
        lower, upper = interval(1 - compute_normal_p_value(z))
        return float(lower if difference > 0 else -upper)

    if not difference or compute_margin(0.0) <= 0:
        return 1.0
    min_margin = compute_margin(_MAX_Z)
    if min_margin > 0:
        # Extrapolate with the normal distribution.
        half_width = abs(difference) - min_margin
        return (
            compute_normal_p_value(_MAX_Z * abs(difference) / half_width) if half_width > 0 else 0.0
        )
    return compute_normal_p_value(
        bisect_boundary(lambda z: compute_margin(z) > 0, 0.0, _MAX_Z, _P_VALUE_ITERATIONS)
    )


def _build_standard_contrast(statistic: WaldStatistic, linearization: Linearization) -> Contrast:
    """Return the contrast with the Wald interval and test of `statistic`."""
    test = "delong" if linearization.uses_delong else "wald"
    return Contrast(
        statistic.value,
        statistic.compute_bounds,
        statistic.compute_p_value,
        f"standard-{test}-difference",
        test,
        math.sqrt(statistic.variance),
    )


def _build_contrast(
    difference: float, interval: IntervalFunction, method: str, standard_error: float | None = None
) -> Contrast:
    """Return the contrast whose p-value comes from inverting `interval`."""
    p_value = partial(compute_p_value_by_inversion, difference, interval)
    return Contrast(difference, interval, p_value, method, "interval", standard_error)


def _compare_by_influence(first: Estimate, second: Estimate, variance: PairedVariance) -> Contrast:
    """Return the contrast with a Wald interval from the difference in influence functions."""
    interval = build_normal_interval(
        first.bias_corrected_value - second.bias_corrected_value, variance.compute_adjusted
    )
    return _build_paired_contrast(first, second, variance, interval, "influence-difference")


def _compare_by_mover(first: Estimate, second: Estimate, variance: PairedVariance) -> Contrast:
    """Return the contrast with a MOVER interval from both intervals and their correlation."""

    def compute_bounds(confidence: float) -> Bounds:
        first_bounds = first.compute_bounds(confidence)
        second_bounds = second.compute_bounds(confidence)
        return compute_mover_difference_bounds(
            first.bias_corrected_value,
            first_bounds,
            second.bias_corrected_value,
            second_bounds,
            variance.correlation,
        )

    return _build_paired_contrast(first, second, variance, compute_bounds, "mover-difference")


def _build_paired_contrast(
    first: Estimate,
    second: Estimate,
    variance: PairedVariance,
    interval: IntervalFunction,
    method: str,
) -> Contrast:
    """Return the contrast whose test inverts `interval`, after the Cornish–Fisher widening."""
    assert first.interval_estimate and second.interval_estimate
    interval = widen_for_skewness(
        interval, first.bias_corrected_value - second.bias_corrected_value, variance
    )
    difference = first.interval_estimate.value - second.interval_estimate.value
    return _build_contrast(difference, interval, method, math.sqrt(variance.uncorrected))


def _compare_by_tango(first: Estimate, second: Estimate, variance: PairedVariance) -> Contrast:
    """Return the contrast of two proportions of the same trials, with Tango's score interval.

    The test is the exact McNemar test. With weights, clusters or fractional successes, it is the
    score test at the effective sample size.
    """
    measure = cast(ProportionMeasure, first.metric.measure)
    first_trials = measure.compute_trials(first.metric_input)
    differences = replace(
        first_trials,
        success=first_trials.success - measure.compute_trials(second.metric_input).success,
        rare_outcome_mask=None,
    )
    assert first.design_summary is not None
    design = first.design_summary.design
    trial_weight = sum_products(design.weight_sums, differences.trial)
    # One pseudo-cluster term is for a gain, and one for a loss.
    sample_size = EffectiveSampleSize.from_trials(
        differences, first.design_summary, 2 * PSEUDO_CLUSTERS_PER_CLASS
    )
    gain_weight = sum_products(design.weight_sums, differences.success.clip(0))
    loss_weight = sum_products(design.weight_sums, (-differences.success).clip(0))
    difference = (gain_weight - loss_weight) / trial_weight
    is_exact = design.is_simple_random and not np.any(differences.success % 1)

    def compute_bounds(confidence: float) -> Bounds:
        pair_count = sample_size.compute_adjusted(confidence)
        scale = pair_count / trial_weight
        return compute_tango_interval(
            gain_weight * scale, loss_weight * scale, pair_count, confidence
        )

    def compute_p_value() -> float:
        if is_exact:
            return compute_binomial_p_value(gain_weight, gain_weight + loss_weight, 0.5)
        return compute_p_value_by_inversion(difference, compute_bounds)

    return Contrast(
        difference,
        compute_bounds,
        compute_p_value,
        method="tango",
        test="mcnemar" if is_exact else "score",
        standard_error=math.sqrt(variance.uncorrected),
    )


_PAIRED_COMPARISONS = {
    DifferenceMethod.TANGO: _compare_by_tango,
    DifferenceMethod.MOVER: _compare_by_mover,
    DifferenceMethod.NORMAL: _compare_by_influence,
}
