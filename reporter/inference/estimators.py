"""One interval estimator for each `IntervalMethod` that a metric can declare.

An estimator combines a measure's influence function with the sampling design. It yields the
standard error, the confidence interval, and the method name that the report stores.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from reporter.inference.binomial import compute_normal_critical_value
from reporter.inference.calibration_error import CalibrationErrorVariance
from reporter.inference.design_summary import DesignSummary
from reporter.inference.intervals import (
    BinomialProportion,
    Bounds,
    IntervalFunction,
    KornGraubardProportion,
    build_beta_interval,
    build_gamma_interval,
    build_intercept_interval,
    build_normal_interval,
    build_slope_interval,
    compute_equivalent_proportion,
    compute_mover_ratio_bounds,
)
from reporter.inference.paired import PairedVariance
from reporter.inference.variance import EffectiveSampleSize, Variance
from reporter.metrics.batching import Batched, divide, select, sqrt
from reporter.metrics.count_measures import RateRatio
from reporter.metrics.declarations import IntervalMethod
from reporter.metrics.inputs import MetricInput
from reporter.metrics.measure import Measure, ProportionMeasure
from reporter.metrics.probability_measures import CalibrationIntercept
from reporter.metrics.rank_measures import PartialRocAuc


@dataclass(eq=False)
class IntervalEstimator[M: Measure](ABC):
    """The sampling uncertainty of `value`, the estimate of `measure` on `metric_input`."""

    measure: M
    metric_input: MetricInput
    design_summary: DesignSummary
    value: Batched
    value_range: Bounds

    @property
    @abstractmethod
    def method_name(self) -> str:
        """The method's key in `CURRENT_METHODS`."""

    @abstractmethod
    def build_interval(self) -> IntervalFunction:
        """Return the function from a confidence level to the unclipped bounds."""

    @cached_property
    def variance(self) -> Variance:
        return self._compute_variance(self.measure)

    @property
    def standard_error(self) -> Batched:
        """The linearization standard error, without small-sample corrections."""
        return sqrt(self.variance.uncorrected)

    @cached_property
    def binomial_proportion(self) -> BinomialProportion:
        """The binomial proportion with the same variance. `value_range` must be finite."""
        return compute_equivalent_proportion(
            self.value, self.variance, self.value_range, self.variance.total
        )

    def _compute_variance(self, measure: Measure) -> Variance:
        return Variance(measure, measure.compute_influence(self.metric_input), self.design_summary)

    def _compute_rate(self, measure: ProportionMeasure) -> BinomialProportion:
        successes, trials = measure.count_successes_and_trials(self.metric_input)
        if self.design_summary.design.is_simple_random:
            return BinomialProportion(successes / trials, trials)
        size = EffectiveSampleSize.from_trials(
            measure.compute_trials(self.metric_input), self.design_summary
        )
        return KornGraubardProportion(successes / trials, size.value, size)


class ClopperPearsonEstimator(IntervalEstimator[ProportionMeasure]):
    """The Clopper–Pearson interval of a proportion.

    With weights or clusters, it is computed at the effective sample size, after Korn and Graubard.
    """

    exact_method_name = "clopper-pearson"

    @property
    def method_name(self) -> str:
        return (
            self.exact_method_name
            if self.design_summary.design.is_simple_random
            else "effective-cases"
        )

    @property
    def standard_error(self) -> Batched:
        if not self.design_summary.design.is_simple_random:
            return super().standard_error
        proportion = self.binomial_proportion.proportion
        binomial_error = sqrt(proportion * (1 - proportion) / self.binomial_proportion.sample_size)
        return self.measure.compute_derivative(proportion) * binomial_error

    @cached_property
    def binomial_proportion(self) -> BinomialProportion:
        return self._compute_rate(self.measure)

    def build_interval(self) -> IntervalFunction:
        rate, transform = self.binomial_proportion, self.measure.transform_proportion

        def compute_bounds(confidence: float) -> Bounds:
            lower, upper = rate(confidence)
            return transform(lower), transform(upper)

        return compute_bounds


class JaccardEstimator(ClopperPearsonEstimator):
    """The Clopper–Pearson interval of the Jaccard index, transformed to F1."""

    exact_method_name = "clopper-pearson-jaccard"


class RateRatioEstimator(IntervalEstimator[RateRatio]):
    """Zou and Donner's MOVER interval of a ratio, from two Clopper–Pearson intervals."""

    method_name = "ratio-of-rates"

    def build_interval(self) -> IntervalFunction:
        measure, task = self.measure, self.metric_input.task
        numerator = self._compute_rate(measure.numerator_rate)
        denominator = self._compute_rate(measure.denominator_rate)
        correlation = PairedVariance.from_variances(
            self._compute_variance(measure.numerator_rate),
            self._compute_variance(measure.denominator_rate),
            needs_skew=False,
        ).correlation

        def transform_ratio(ratio: Batched) -> Batched:
            is_infinite = ratio == math.inf
            rates = select(is_infinite, 1.0, ratio), select(is_infinite, 0.0, 1.0)
            return divide(*measure.compute_terms(*rates, task), math.inf)

        def compute_bounds(confidence: float) -> Bounds:
            lower, upper = compute_mover_ratio_bounds(
                numerator.proportion,
                numerator(confidence),
                denominator.proportion,
                denominator(confidence),
                correlation,
            )
            return transform_ratio(lower), transform_ratio(upper)

        return compute_bounds


class BetaEstimator(IntervalEstimator[Measure]):
    """A beta interval with the influence-function variance, for a metric with a finite range."""

    method_name = "influence-beta"

    def build_interval(self) -> IntervalFunction:
        return build_beta_interval(self.value, self.variance, self.value_range)


class PartialAucEstimator(IntervalEstimator[PartialRocAuc]):
    """A beta interval over the attainable range, whose minimum depends on `max_fpr`."""

    method_name = "influence-beta"

    def build_interval(self) -> IntervalFunction:
        limits = self.measure.compute_minimum(self.metric_input), 1
        return build_beta_interval(self.value, self.variance, limits)


class GammaEstimator(IntervalEstimator[Measure]):
    """A Fay–Feuer gamma interval with the influence-function variance, for a loss or a cost."""

    method_name = "influence-gamma"

    def build_interval(self) -> IntervalFunction:
        return build_gamma_interval(self.value, self.variance, self.value_range)


class NormalEstimator(IntervalEstimator[Measure]):
    """A Wald interval with the influence-function variance, for an unbounded metric."""

    method_name = "influence-normal"

    def build_interval(self) -> IntervalFunction:
        return build_normal_interval(self.value, self.variance.compute_adjusted)


class CalibrationSlopeEstimator(IntervalEstimator[Measure]):
    """A Wald interval of the calibration slope, extended away from 0."""

    method_name = "influence-normal"

    def build_interval(self) -> IntervalFunction:
        return build_slope_interval(self.value, self.variance)


class CalibrationInterceptEstimator(IntervalEstimator[CalibrationIntercept]):
    """A Wald interval of the calibration intercept, extended where the Fisher information falls."""

    method_name = "influence-normal"

    def build_interval(self) -> IntervalFunction:
        return build_intercept_interval(
            self.value, self.variance, self.measure.get_fit(self.metric_input)
        )


class CalibrationErrorEstimator(IntervalEstimator[Measure]):
    """A Wald interval in which only the lower bound is corrected, as the bias may be 0."""

    method_name = "bias-bounded-normal"

    def _compute_variance(self, measure: Measure) -> Variance:
        influence = measure.compute_influence(self.metric_input)
        return CalibrationErrorVariance(measure, influence, self.design_summary, self.metric_input)

    def build_interval(self) -> IntervalFunction:
        variance = self.variance

        def compute_bounds(confidence: float) -> Bounds:
            margin = compute_normal_critical_value(confidence) * sqrt(
                variance.compute_inflated(confidence) + variance.correction
            )
            return self.value - variance.bias - margin, self.value + margin

        return compute_bounds


ESTIMATORS: Mapping[IntervalMethod, type[IntervalEstimator[Any]]] = {
    IntervalMethod.CLOPPER_PEARSON: ClopperPearsonEstimator,
    IntervalMethod.JACCARD: JaccardEstimator,
    IntervalMethod.MOVER_RATIO: RateRatioEstimator,
    IntervalMethod.BETA: BetaEstimator,
    IntervalMethod.PARTIAL_AUC: PartialAucEstimator,
    IntervalMethod.GAMMA: GammaEstimator,
    IntervalMethod.NORMAL: NormalEstimator,
    IntervalMethod.CALIBRATION_SLOPE: CalibrationSlopeEstimator,
    IntervalMethod.CALIBRATION_INTERCEPT: CalibrationInterceptEstimator,
    IntervalMethod.CALIBRATION_ERROR: CalibrationErrorEstimator,
}
