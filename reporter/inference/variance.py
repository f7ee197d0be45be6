"""The linearization variance from an influence function, and its small-sample corrections.

A pseudo-cluster is a cluster that the sample may lack by chance. The correction adds the squared
influences of pseudo-clusters to the variance. A pseudo-cluster has as many rows as the upper
confidence limit of the design effect, and at most as many as a real cluster. It is therefore a
whole cluster if no error was observed, and a few rows if errors are spread over the clusters.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from reporter.arrays import FloatArray, sum_by_index
from reporter.inference.design_summary import DesignSummary, round_significant
from reporter.inference.designs import SamplingDesign
from reporter.metrics.batching import (
    Batched,
    divide,
    holds_for_any,
    maximum,
    minimum,
    select,
    sqrt,
    sum_items,
    sum_products,
    take_items,
    to_float,
)
from reporter.metrics.measure import (
    INCORRECT_ROW,
    InfluenceFunction,
    Measure,
    StepInfluences,
    TrialIndicators,
)

# The uncorrected variance is too small if the sample lacks a rare, influential observation, so each
# class adds this many pseudo-clusters.
PSEUDO_CLUSTERS_PER_CLASS = 0.5
_DESIGN_EFFECT_TAIL = 0.025  # gives the upper limit of the two-sided 95% confidence interval
_MIN_DEGREES_OF_FREEDOM = 2.0
_BIAS_RELATIVE_ERROR = 0.4  # the standard deviation of the bias estimate, relative to it
_MIN_VARIANCE = 1e-27


@dataclass(frozen=True, eq=False)
class Variance:
    """The variance of one estimate, with its small-sample correction and its bias."""

    measure: Measure
    influence: InfluenceFunction
    design_summary: DesignSummary

    @cached_property
    def uncorrected(self) -> Batched:
        """The linearization variance, as in DeLong's method and R's `survey` package."""
        if self.design_summary.design.is_simple_random:  # avoids a pass over the entries
            return remove_rounding_noise(sum_items(self._even_powers[0]))
        return remove_rounding_noise(
            self.design_summary.design.sum_squared_deviations(self.compute_scaled_influences())
        )

    @cached_property
    def correction(self) -> Batched:
        """The small-sample correction: the variance that the pseudo-clusters add."""
        extra_correction = self.measure.extra_pseudo_clusters * self.max_pseudo_influence**2
        return round_significant(self._class_correction + extra_correction)

    @property
    def total(self) -> Batched:
        return self.uncorrected + self.correction

    @cached_property
    def max_pseudo_influence(self) -> Batched:
        """The largest absolute influence of one pseudo-cluster."""
        return round_significant(self._squared_pseudo_influences.max(axis=0) ** 0.5)

    def compute_inflated(self, confidence: float) -> Batched:
        """Return the uncorrected variance, inflated for its own sampling error."""
        return self.uncorrected * self.compute_t_inflation(confidence) ** 2

    def compute_adjusted(self, confidence: float) -> Batched:
        """Return the corrected variance, for use with the normal quantile of `confidence`."""
        inflated_variance = self.compute_inflated(confidence)
        return inflated_variance + self.correction + (_BIAS_RELATIVE_ERROR * self.bias) ** 2

    def compute_t_inflation(self, confidence: float) -> Batched:
        """Return the ratio of Student's t to the normal quantile, times the imbalance factor.

        It accounts for the sampling error of the uncorrected variance.
        """
        design = self.design_summary.design
        imbalance_factor = _compute_bessel_ratio(
            design.effective_cluster_count, design.cluster_count
        )
        return round_significant(
            _compute_t_ratio(self._degrees_of_freedom, confidence) * imbalance_factor
        )

    @cached_property
    def bias(self) -> Batched:
        """The estimated upward bias of the point estimate."""
        if self.influence.bias is None:
            return 0.0
        row_weights = self.design_summary.typical_row_weights
        cluster_weights = self.design_summary.typical_cluster_weights
        squares, _ = self._even_powers
        independent_variance = sum_products(squares, row_weights)
        correlated_variance = sum_products(squares, cluster_weights)
        # A cluster counts as one observation only to the extent that its influences are correlated.
        excess = self.uncorrected - independent_variance
        max_excess = maximum(correlated_variance - independent_variance, 0)
        correlation = minimum(maximum(divide(excess, max_excess, 1.0), 0), 1)
        observation_weights = row_weights + correlation**2 * (cluster_weights - row_weights)
        return round_significant(self.influence.bias(observation_weights))

    @cached_property
    def informative_count(self) -> Batched:
        """The effective number of independent observations that contribute to the variance.

        It is the reciprocal of their kurtosis. For a rare error, it is the number of errors divided
        by the design effect.
        """
        observation_weights = np.minimum(
            self.design_summary.typical_row_weights * self._design_effect,
            self.design_summary.typical_cluster_weights,
        )
        squares = sum_products(self._even_powers[0], observation_weights)
        fourth_powers = sum_products(self._even_powers[1], observation_weights**3)
        return select(self.uncorrected > 0, divide(squares**2, fourth_powers), 0.0)

    def compute_scaled_influences(self) -> FloatArray:
        """Return each item's scaled influence. It is not cached, as there may be millions."""
        influences = self.influence.values
        scale = self._scale
        if isinstance(influences, StepInfluences):
            negative = influences.negative * scale[0]
            positive = influences.positive * scale[1]
            return replace(influences, negative=negative, positive=positive).expand_to_entries()
        return np.asarray(influences * take_items(scale, self.design_summary.class_indices))

    @cached_property
    def _class_correction(self) -> Batched:
        """The part of `correction` to which every class contributes."""
        return PSEUDO_CLUSTERS_PER_CLASS * sum_items(self._squared_pseudo_influences)

    @cached_property
    def _degrees_of_freedom(self) -> Batched:
        """Satterthwaite's degrees of freedom, at most those of the design.

        The class correction is treated as having no sampling error.
        """
        design = self.design_summary.design
        degrees_of_freedom = _compute_design_degrees_of_freedom(
            design, design.effective_cluster_count
        )
        relative_correction = divide(self._class_correction, self.uncorrected)
        satterthwaite_degrees = 2 * self.informative_count * (1 + relative_correction) ** 2
        degrees_of_freedom = minimum(
            degrees_of_freedom, select(self.informative_count > 0, satterthwaite_degrees, math.inf)
        )
        return round_significant(maximum(degrees_of_freedom, _MIN_DEGREES_OF_FREEDOM))

    @cached_property
    def _design_effect(self) -> Batched:
        """The ratio of `uncorrected` to the variance that independent rows would give."""
        row_weights = self.design_summary.typical_row_weights
        return _compute_design_effect(
            self.uncorrected, sum_products(self._even_powers[0], row_weights)
        )

    @cached_property
    def _squared_pseudo_influences(self) -> FloatArray:
        if self.design_summary.design.is_simple_random:  # a pseudo-cluster is one row of weight 1
            return self.influence.pseudo_squares
        max_design_effect = _compute_design_effect_limit(
            self._design_effect, self.informative_count, self.design_summary.design
        )
        weights = self.design_summary.pseudo_cluster_weights.compute_weights(max_design_effect)
        squares: FloatArray = self.influence.pseudo_squares * weights[INCORRECT_ROW] ** 2
        return squares

    @cached_property
    def _scale(self) -> FloatArray:
        """Each class's Bessel factor, with which the squared influences sum to `uncorrected`."""
        if self.measure.compares_classes:
            return self.design_summary.class_bessel_factors
        return self.design_summary.pooled_bessel_factors

    @cached_property
    def _even_powers(self) -> tuple[FloatArray, FloatArray]:
        """Each class's weighted sums of the squares and fourth powers of its scaled influences."""
        influences = self.influence.values
        design_summary = self.design_summary
        if isinstance(influences, StepInfluences):
            squares, fourth_powers = influences.sum_even_powers()
        else:
            class_count = len(design_summary.class_weights)
            weighted_squares = design_summary.design.weight_sums * influences**2
            squares = sum_by_index(design_summary.class_indices, weighted_squares, class_count)
            fourth_powers = sum_by_index(
                design_summary.class_indices, weighted_squares * influences**2, class_count
            )
        return squares * self._scale**2, fourth_powers * self._scale**4


@dataclass(frozen=True)
class EffectiveSampleSize:
    """The number of independent, unweighted trials that gives a proportion the same variance."""

    untruncated: Batched
    max_size: Batched  # the number of rows, unless strata may reduce the variance below theirs
    degrees_of_freedom: Batched = math.inf  # of the design

    @classmethod
    def from_trials(
        cls,
        trials: TrialIndicators,
        design_summary: DesignSummary,
        pseudo_cluster_count: float = PSEUDO_CLUSTERS_PER_CLASS,
    ) -> EffectiveSampleSize:
        """Return Korn and Graubard's effective sample size, with pseudo-clusters of one outcome.

        A cluster counts as one trial if its rows always agree, or if there is no variation from
        which to estimate their correlation.
        """
        design = design_summary.design
        trial_weight = sum_products(design.weight_sums, trials.trial)
        if design.is_simple_random:
            return cls(trial_weight, trial_weight)
        proportion = sum_products(design.weight_sums, trials.success) / trial_weight
        deviations = trials.success - trials.trial * proportion
        squares = sum_products(design.weight_sums, deviations**2)
        cluster_weight = design.sum_squared_cluster_totals(trials.trial) / trial_weight
        cluster_count = trial_weight / cluster_weight
        row_count = _count_effective_rows(trials, design)
        degrees_of_freedom = _compute_design_degrees_of_freedom(design, cluster_count)
        variance = design.sum_squared_deviations(deviations)
        variance *= _compute_bessel_ratio(cluster_count, row_count) ** 2
        row_variance = sum_products(design.squared_weight_sums, deviations**2)
        design_effect = _compute_design_effect(variance, row_variance)
        row_weight = sum_products(design.squared_weight_sums, trials.trial) / trial_weight
        informative_count = row_variance / row_weight**2 / design_effect
        max_design_effect = _compute_design_effect_limit(design_effect, informative_count, design)
        pseudo_weight = _select_pseudo_cluster_weight(
            design_summary.pseudo_cluster_weights.compute_weights(max_design_effect),
            minimum(row_weight * max_design_effect, cluster_weight),
            trials,
            design_summary,
            proportion,
        )
        sample_size = (
            trial_weight
            * (squares + pseudo_cluster_count * pseudo_weight)
            / (variance + pseudo_cluster_count * pseudo_weight**2)
        )
        max_size = math.inf if design.is_stratified else row_count
        return cls(*map(round_significant, (sample_size, max_size, degrees_of_freedom)))

    @property
    def value(self) -> Batched:
        return minimum(self.untruncated, self.max_size)

    def compute_adjusted(self, confidence: float) -> Batched:
        """Return the size after Korn and Graubard's adjustment for the degrees of freedom."""
        needs_adjustment = self.degrees_of_freedom < self.untruncated - 1
        if not holds_for_any(needs_adjustment):
            return self.value
        ratio = _compute_t_ratio(self.untruncated - 1, confidence) / _compute_t_ratio(
            self.degrees_of_freedom, confidence
        )
        adjusted_size = round_significant(minimum(self.untruncated * ratio**2, self.max_size))
        return select(needs_adjustment, adjusted_size, self.value)


def _compute_design_degrees_of_freedom(design: SamplingDesign, cluster_count: Batched) -> Batched:
    """Return the degrees of freedom of `design` for an effective count of `cluster_count`."""
    return cluster_count - maximum(design.stratum_count * cluster_count / design.cluster_count, 1)


def _compute_bessel_ratio(effective_count: Batched, actual_count: Batched) -> Batched:
    """Return the factor that replaces `actual_count` with `effective_count` in √(n / (n − 1))."""
    return sqrt((1 - 1 / maximum(actual_count, 2)) / (1 - 1 / maximum(effective_count, 2)))


def _compute_t_ratio(degrees_of_freedom: Batched, confidence: float) -> Batched:
    """Return the ratio of Student's t to the normal quantile at `confidence`."""
    tail = min(1 - confidence, 0.5) / 2  # both quantiles are 0 at the median
    degrees_of_freedom = maximum(degrees_of_freedom, _MIN_DEGREES_OF_FREEDOM)
    return to_float(special.stdtrit(degrees_of_freedom, tail) / special.ndtri(tail))


def _compute_design_effect(variance: Batched, independent_variance: Batched) -> Batched:
    """Return `variance` / `independent_variance`, and at least 1."""
    return maximum(divide(variance, independent_variance), 1.0)


def _compute_design_effect_limit(
    design_effect: Batched, informative_count: Batched, design: SamplingDesign
) -> Batched:
    """Return the sum of the upper confidence limits of the two components of `design_effect`.

    For the row-level component, 1, each informative observation gives one degree of freedom. The
    between-cluster component has at most those of the design. Unequal cluster sizes reduce their
    number by Kish's factor, because errors in small clusters say little about large ones.
    """
    cluster_count = design.effective_cluster_count
    row_degrees = informative_count * cluster_count / design.cluster_count
    limit = _compute_variance_limit(row_degrees)
    if holds_for_any(design_effect > 1):
        design_degrees = maximum(_compute_design_degrees_of_freedom(design, cluster_count), 1)
        cluster_limit = _compute_variance_limit(minimum(row_degrees, design_degrees))
        limit += (design_effect - 1) * select(design_effect > 1, cluster_limit, 0.0)
    return limit


def _compute_variance_limit(degrees_of_freedom: Batched) -> Batched:
    """Return the upper chi-square limit of a unit variance; infinity at 0 degrees of freedom."""
    quantile = to_float(special.chdtri(degrees_of_freedom, 1 - _DESIGN_EFFECT_TAIL))
    return divide(degrees_of_freedom, select(quantile > _MIN_VARIANCE, quantile, 0.0), math.inf)


def _select_pseudo_cluster_weight(
    weights: FloatArray,
    trial_cluster_weight: Batched,
    trials: TrialIndicators,
    design_summary: DesignSummary,
    proportion: Batched,
) -> Batched:
    """Return the pseudo-cluster weight for `proportion`, given the `weights` of each outcome.

    Near 0 or 1, only a cluster with the rarer outcome matters. Near 0.5, any cluster does,
    including one that pools the trials of all classes and weighs `trial_cluster_weight`.
    """
    trial_mask = (
        design_summary.class_weights > 0 if trials.trial_mask is None else trials.trial_mask
    )
    any_outcome_weight = maximum(trial_cluster_weight, (weights * trial_mask).max(axis=(0, 1)))
    if trials.rare_outcome_mask is None:
        return to_float(any_outcome_weight)
    rare_outcome_weight = (weights * trials.rare_outcome_mask).max(axis=(0, 1))
    balance = 4 * proportion * (1 - proportion)
    excess_weight = maximum(any_outcome_weight - rare_outcome_weight, 0)
    return to_float(rare_outcome_weight + balance * excess_weight)


def _count_effective_rows(trials: TrialIndicators, design: SamplingDesign) -> Batched:
    """Return the number of rows that are trials, as the sum of Kish's count within each item."""
    return sum_products(divide(design.weight_sums**2, design.squared_weight_sums), trials.trial)


def remove_rounding_noise(variance: Batched) -> Batched:
    """Return `variance` rounded to nine digits, or 0 if it is only floating-point error."""
    return select(variance > _MIN_VARIANCE, round_significant(variance), 0.0)
