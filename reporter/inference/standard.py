"""The textbook intervals and tests of `interval_method="standard"`.

They equal those of R's pROC and `survey` packages, and have no small-sample correction. A statistic
with no variance or no degree of freedom is degenerate: its interval would have zero or infinite
width, so the caller uses the default method instead.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from scipy import special

from reporter.arrays import BoolArray, FloatArray
from reporter.inference.design_summary import round_significant
from reporter.inference.intervals import Bounds
from reporter.inference.paired import PairedVariance
from reporter.inference.survey import DomainTotals, SurveyDesign, combine_domains
from reporter.inference.variance import Variance, remove_rounding_noise
from reporter.metrics.batching import Batched, select, sqrt, to_float
from reporter.metrics.catalog import Metric
from reporter.metrics.inputs import MetricInput
from reporter.metrics.measure import ProportionMeasure, StepInfluences
from reporter.metrics.rank_measures import Gini, RocAuc


@dataclass(frozen=True)
class WaldStatistic:
    """An estimate with a Student's t distribution, or a normal one if its degrees are infinite."""

    value: Batched
    variance: Batched
    degrees_of_freedom: Batched

    @property
    def is_degenerate(self) -> Batched:
        return select((self.variance > 0) & (self.degrees_of_freedom >= 1), False, True)

    def compute_bounds(self, confidence: float) -> Bounds:
        critical_value = -to_float(special.stdtrit(self.degrees_of_freedom, (1 - confidence) / 2))
        half_width = critical_value * sqrt(self.variance)
        return self.value - half_width, self.value + half_width

    def compute_non_negative_bounds(self, confidence: float) -> Bounds:
        lower, upper = self.compute_bounds(confidence)
        return max(lower, 0.0), upper

    def compute_p_value(self) -> float:
        """Return the two-sided p-value of the hypothesis that the true value is 0."""
        t = abs(self.value) / math.sqrt(self.variance)
        return float(2 * special.stdtr(self.degrees_of_freedom, -t))


@dataclass(frozen=True, eq=False)
class Linearization:
    """The Taylor linearization of `value`, the estimate of `metric` on `metric_input`."""

    metric: Metric
    metric_input: MetricInput
    value: Batched
    default_variance: Variance  # supplies the influence function and the design

    @property
    def design(self) -> SurveyDesign:
        design = self.default_variance.design_summary.design
        assert isinstance(design, SurveyDesign)
        return design

    @property
    def has_exact_interval(self) -> bool:
        """Whether the Clopper–Pearson interval applies, as under the default method."""
        return self.metric.is_proportion and self.design.is_simple_random

    @property
    def uses_delong(self) -> bool:
        return isinstance(self.metric.measure, RocAuc | Gini) and self.design.is_simple_random

    @property
    def method_name(self) -> str:
        if self.uses_delong:
            return "standard-delong"
        return "standard-logit" if self.metric.is_proportion else "standard-wald"

    @cached_property
    def variance(self) -> Batched:
        if self.uses_delong:
            return self.default_variance.uncorrected
        return remove_rounding_noise(self.design.compute_variance(self._get_influences()))

    @cached_property
    def degrees_of_freedom(self) -> Batched:
        """The cluster count minus the stratum count of the domain (a proportion's denominator)."""
        return round_significant(self.design.count_degrees_of_freedom(self._domain_mask))

    @property
    def is_degenerate(self) -> Batched:
        return self._statistic.is_degenerate

    def compute_bounds(self, confidence: float) -> Bounds:
        """Return the Wald interval, which for a proportion is computed on the logit scale."""
        if not self.metric.is_proportion:
            return self._statistic.compute_bounds(confidence)
        logit = replace(
            self._statistic,
            value=to_float(special.logit(self.value)),
            variance=self.variance / (self.value * (1 - self.value)) ** 2,
        )
        lower, upper = map(to_float, special.expit(logit.compute_bounds(confidence)))
        return lower, upper

    def subtract_paired(self, other: Linearization) -> WaldStatistic:
        """Return this estimate minus `other`, which is another model's on the same items."""
        difference = self.value - other.value
        if self.uses_delong:
            paired = PairedVariance.from_variances(self.default_variance, other.default_variance)
            return replace(self._statistic, value=difference, variance=paired.uncorrected)
        variance = self.design.compute_variance(self._get_influences() - other._get_influences())
        mask, other_mask = self._domain_mask, other._domain_mask
        union = None if mask is None or other_mask is None else mask | other_mask
        degrees_of_freedom = round_significant(self.design.count_degrees_of_freedom(union))
        return WaldStatistic(difference, remove_rounding_noise(variance), degrees_of_freedom)

    @cached_property
    def totals(self) -> DomainTotals:
        return self.design.compute_totals(self._get_influences(), self._domain_mask)

    @cached_property
    def _statistic(self) -> WaldStatistic:
        if self.uses_delong:  # each class's variance needs two observations
            is_estimable = self.default_variance.design_summary.class_weights.min(axis=0) >= 2
            return WaldStatistic(self.value, self.variance, select(is_estimable, math.inf, 0))
        is_at_boundary = self.metric.is_proportion and (self.value <= 0) | (self.value >= 1)
        variance = select(is_at_boundary, 0.0, self.variance)
        return WaldStatistic(self.value, variance, self.degrees_of_freedom)

    @cached_property
    def _domain_mask(self) -> BoolArray | None:
        """The items in the denominator of a proportion, or None if the domain has all items."""
        measure = self.metric.measure
        if not (self.metric.is_proportion and isinstance(measure, ProportionMeasure)):
            return None
        mask = measure.compute_trials(self.metric_input).trial > 0
        return None if mask.all() else mask

    def _get_influences(self) -> FloatArray:
        """Return each item's influence. It is not cached, as there may be millions."""
        influences = self.default_variance.influence.values
        if isinstance(influences, StepInfluences):
            return influences.expand_to_entries()
        return influences


def combine_estimates(
    estimates: Sequence[Linearization], coefficients: Sequence[float]
) -> WaldStatistic:
    """Return a linear combination of `estimates` of one metric on disjoint rows.

    Domains of one sample have their covariances, and the degrees of freedom of their union, as in
    `svycontrast`. Separate samples, and DeLong's estimates, are independent and have the
    Welch–Satterthwaite degrees of freedom, as in `t.test` and pROC's unpaired `roc.test`.
    """
    terms = list(zip(estimates, coefficients, strict=True))
    value = sum(coefficient * estimate.value for estimate, coefficient in terms)
    frames = {estimate.design.domain.frame for estimate in estimates}
    if len(frames) == 1 and not estimates[0].uses_delong:
        variance, degrees_of_freedom = combine_domains(
            [estimate.totals for estimate in estimates], coefficients
        )
    else:
        variances = [coefficient**2 * estimate.variance for estimate, coefficient in terms]
        variance = sum(variances)
        degrees_of_freedom = variance**2 / sum(
            term**2 / estimate.degrees_of_freedom
            for term, estimate in zip(variances, estimates, strict=True)
        )
    return WaldStatistic(
        value, remove_rounding_noise(variance), round_significant(degrees_of_freedom)
    )


def divide_estimates(numerator: Linearization, denominator: Linearization) -> WaldStatistic:
    """Return the ratio of two estimates on disjoint rows, with the delta method's variance."""
    ratio = numerator.value / denominator.value
    gradient = [1 / denominator.value, -ratio / denominator.value]
    return replace(combine_estimates([numerator, denominator], gradient), value=ratio)
