"""A metric's estimate and confidence interval, for independent, weighted or clustered rows."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from reporter.config.value_types import IntervalMethodChoice
from reporter.inference.design_summary import DesignSummary
from reporter.inference.estimators import ESTIMATORS, IntervalEstimator
from reporter.inference.intervals import BinomialProportion, Bounds, IntervalFunction
from reporter.inference.observed_sample import ObservedSample
from reporter.inference.standard import Linearization
from reporter.inference.variance import Variance
from reporter.metrics.batching import (
    Batched,
    divide,
    holds_for_any,
    maximum,
    minimum,
    select,
    sqrt,
    sum_items,
    to_float,
)
from reporter.metrics.catalog import Metric
from reporter.metrics.inputs import MetricInput
from reporter.metrics.measure import Measure
from reporter.metrics.value import MetricValue

NOT_COUNTS_REASON = "the counts are weights or proportions, not observations"
ONE_CLUSTER_REASON = "all rows are in one cluster"
_ROUNDING_TOLERANCE = 1e-9


@dataclass(frozen=True)
class IntervalEstimate:
    """A point estimate with its interval function, which suffice for an unpaired contrast."""

    value: Batched
    interval: IntervalFunction
    linearization: Linearization | None = None  # set if a standard contrast may use it


@dataclass(frozen=True, eq=False)
class Estimate:
    """A metric on one model's data. `design_summary` is None if the counts are not observations.

    For a batch of groups, the attributes are arrays, whose elements are arbitrary for a group that
    lacks them. None then means that every group lacks them.
    """

    metric: Metric
    metric_input: MetricInput
    design_summary: DesignSummary | None
    interval_method: IntervalMethodChoice = "default"
    undefined_reason: str | None = None  # replaces the measure's reason for having no value
    _bounds_cache: dict[float, Bounds] = field(default_factory=dict, init=False)

    @classmethod
    def from_sample(
        cls, metric: Metric, sample: ObservedSample, class_index: int | None = None
    ) -> Estimate:
        """Return the estimate of `metric` on `sample`, overall or for `class_index`."""
        metric_input = sample.get_metric_input(metric.measure, class_index)
        design_summary = sample.get_design_summary(metric.measure, class_index)
        return cls(metric, metric_input, design_summary, sample.interval_method)

    @cached_property
    def metric_value(self) -> MetricValue:
        """The measure's result, with rounding error beyond the metric's range removed."""
        result = self.metric.measure.evaluate(self.metric_input)
        lower_limit, upper_limit = self.metric.range
        estimate = result.estimate
        if estimate is None or not holds_for_any(
            (estimate < lower_limit) | (estimate > upper_limit)
        ):
            return result
        # Clip only rounding error, so that a real excess stays visible.
        clipped = minimum(maximum(estimate, lower_limit), upper_limit)
        is_rounding_error = abs(estimate - clipped) <= _ROUNDING_TOLERANCE * abs(estimate)
        return replace(result, estimate=select(is_rounding_error, clipped, estimate))

    @property
    def value(self) -> float | None:
        return self.metric_value.estimate

    @cached_property
    def reason(self) -> str | None:
        """The reason why the value or the interval is undefined, or None if both are defined."""
        design_reason = NOT_COUNTS_REASON if self.design_summary is None else ONE_CLUSTER_REASON
        reason: str | None = select(
            self.metric_value.is_defined,
            select(self.supports_intervals, None, design_reason),
            self.undefined_reason or self.metric_value.reason,
        )
        return reason

    @cached_property
    def has_interval(self) -> Batched:
        return self.metric_value.is_defined & self.supports_intervals

    @cached_property
    def supports_intervals(self) -> Batched:
        """Whether the design has more than one cluster, so that a defined value has an interval."""
        if self.design_summary is None:
            return False
        return select(self.design_summary.design.has_one_cluster, False, True)

    @property
    def interval_estimate(self) -> IntervalEstimate | None:
        if self.value is None or self.reason:
            return None
        is_usable = self.uses_standard_method and not self.linearization.is_degenerate
        linearization = self.linearization if is_usable else None
        return IntervalEstimate(self.value, self.compute_bounds, linearization)

    @property
    def uses_standard_method(self) -> bool:
        return self.interval_method == "standard"

    @cached_property
    def linearization(self) -> Linearization:
        """The textbook variance. It needs a value, and a design with a sampling frame."""
        assert self.value is not None
        return Linearization(self.metric, self.metric_input, self.value, self.variance)

    @property
    def uses_standard_interval(self) -> Batched:
        """Whether the interval is from `linearization`. An exact or a fallback interval is not."""
        if not self.uses_standard_method or self.linearization.has_exact_interval:
            return False
        return select(self.linearization.is_degenerate, False, True)

    @property
    def bias_corrected_value(self) -> Batched:
        """The point estimate minus its estimated bias."""
        assert self.value is not None
        return self.value - self.variance.bias

    @cached_property
    def estimator(self) -> IntervalEstimator[Measure]:
        """The estimator of the metric's declared interval method. It needs a value and a design."""
        metric, value = self.metric, self.value
        assert value is not None and self.design_summary is not None
        estimator_type = ESTIMATORS[metric.interval_method]
        return estimator_type(
            metric.measure, self.metric_input, self.design_summary, value, metric.range
        )

    @property
    def method(self) -> str | None:
        if not holds_for_any(self.has_interval):
            return None
        name: str = self.estimator.method_name
        if holds_for_any(is_standard := self.uses_standard_interval):
            name = select(is_standard, self.linearization.method_name, name)
        return name

    @property
    def standard_error(self) -> Batched:
        if not holds_for_any(self.has_interval):
            return None
        if self.uses_standard_method and not self.linearization.has_exact_interval:
            return sqrt(self.linearization.variance)
        return self.estimator.standard_error

    def compute_bounds(self, confidence: float) -> Bounds:
        """Return the interval, clipped to the metric's range and extended to contain the value.

        `reason` must be None.
        """
        if confidence not in self._bounds_cache:
            lower, upper = self._interval(confidence)
            lower_limit, upper_limit = self.metric.range
            self._bounds_cache[confidence] = (
                minimum(maximum(lower, lower_limit), self.value),
                maximum(minimum(upper, upper_limit), self.value),
            )
        return self._bounds_cache[confidence]

    def compute_lower_bound_of_infinite_ratio(self, confidence: float) -> Batched:
        """Return the MOVER lower bound if the denominator is 0, or None if the design has no CI."""
        metric, design_summary = self.metric, self.design_summary
        if design_summary is None or not holds_for_any(self.supports_intervals):
            return None
        estimator = ESTIMATORS[metric.interval_method](
            metric.measure, self.metric_input, design_summary, math.inf, metric.range
        )
        lower, _ = estimator.build_interval()(confidence)
        return to_float(lower)

    @property
    def variance(self) -> Variance:
        return self.estimator.variance

    @property
    def binomial_proportion(self) -> BinomialProportion:
        """The equivalent binomial proportion, for a metric with a finite range."""
        return self.estimator.binomial_proportion

    @property
    def effective_sample_size(self) -> Batched:
        """The sample size at which a binomial proportion has this estimate's variance."""
        return self.binomial_proportion.sample_size

    @property
    def sample_size(self) -> Batched:
        """The sample size. For a measure that compares classes, it is 1 / Σ(1 / class weight)."""
        if not (self.metric.measure.compares_classes and self.design_summary):
            size = self.metric_value.sample_size
            return 0 if size is None else size
        return 1 / sum_items(divide(1, self.design_summary.class_weights))

    @cached_property
    def _interval(self) -> IntervalFunction:
        is_standard = self.uses_standard_interval
        if not holds_for_any(is_standard):
            return self.estimator.build_interval()
        standard_interval = self.linearization.compute_bounds
        if np.all(is_standard):
            return standard_interval
        default_interval = self.estimator.build_interval()

        def compute_bounds(confidence: float) -> Bounds:
            lower, upper = np.where(
                is_standard, standard_interval(confidence), default_interval(confidence)
            )
            return lower, upper

        return compute_bounds
