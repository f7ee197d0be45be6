"""The measures that are computed from the confusion counts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from reporter.arrays import BoolArray, FloatArray
from reporter.metrics.batching import (
    Batched,
    add_group_axis,
    map_groups,
    select,
    sum_items,
    sum_products,
    to_float,
)
from reporter.metrics.confusion_counts import ClassVector, ConfusionCounts, OutcomeCounts
from reporter.metrics.declarations import DifferenceMethod, IntervalMethod
from reporter.metrics.inputs import MetricInput, TaskParameters
from reporter.metrics.measure import InfluenceFunction, Measure, ProportionMeasure, TrialIndicators
from reporter.metrics.slopes import RatioFormula, compute_formula_influence, total
from reporter.metrics.value import (
    MetricValue,
    build_ratio_value,
    compute_where,
    format_average_note,
)

NO_OBSERVATIONS_REASON = "there are no observations"


@dataclass(frozen=True, eq=False)
class OverallProportion(ProportionMeasure):
    """A proportion of all observations. `is_success` selects the cells of the numerator."""

    is_success: Callable[[ConfusionCounts], BoolArray]
    supports_batches = True

    def compute(self, metric_input: MetricInput) -> MetricValue:
        table = metric_input.table
        successes = to_float(table.counts[self.is_success(table)].sum(axis=0, dtype=np.longdouble))
        return build_ratio_value(successes, table.total, table.total, NO_OBSERVATIONS_REASON)

    def compute_trials(self, metric_input: MetricInput) -> TrialIndicators:
        table = metric_input.table
        success = add_group_axis(self.is_success(table).astype(np.float64), table.counts)
        return TrialIndicators(np.ones_like(success), success)


@dataclass(frozen=True, eq=False)
class ClassProportion(ProportionMeasure):
    """A one-vs-rest proportion. `compute_terms` returns its successes and its trials."""

    compute_terms: RatioFormula
    undefined_reason: str = NO_OBSERVATIONS_REASON
    per_class = True
    supports_batches = True

    def compute(self, metric_input: MetricInput) -> MetricValue:
        successes, trials = self.compute_terms(metric_input.outcomes)
        return build_ratio_value(successes, trials, trials, self.undefined_reason)

    def compute_trials(self, metric_input: MetricInput) -> TrialIndicators:
        success, trial = self.compute_terms(metric_input.cell_indicators)
        possible_successes, possible_trials = self.compute_terms(metric_input.outcome_indicators)
        rare_outcomes = select(
            self.get_estimate(metric_input) < 0.5,
            possible_successes,
            possible_trials - possible_successes,
        )
        return TrialIndicators(trial, success, possible_trials > 0, rare_outcomes > 0)

    @cached_property
    def difference_method(self) -> DifferenceMethod:
        """Tango's method if the denominator does not depend on the predictions."""
        _, trials_if_correct = self.compute_terms(OutcomeCounts(tp=1, fp=0, fn=0, tn=2))
        _, trials_if_incorrect = self.compute_terms(OutcomeCounts(tp=0, fp=2, fn=1, tn=0))
        has_fixed_trials = trials_if_correct == trials_if_incorrect
        return DifferenceMethod.TANGO if has_fixed_trials else DifferenceMethod.NORMAL

    def compute_bias(self, outcomes: OutcomeCounts) -> ClassVector:
        """Return each class's bias, which matters in an average over many small classes."""
        return np.zeros_like(outcomes.tp)


class F1(ClassProportion):
    """The F1 score, as 2J / (1 + J), where the Jaccard index J = TP / (TP + FP + FN)."""

    interval_method = IntervalMethod.JACCARD
    difference_method = DifferenceMethod.NORMAL
    supports_batches = True

    def compute(self, metric_input: MetricInput) -> MetricValue:
        _, trial_count = self.count_successes_and_trials(metric_input)
        return replace(super().compute(metric_input), sample_size=trial_count)

    def count_successes_and_trials(self, metric_input: MetricInput) -> tuple[float, float]:
        outcomes = metric_input.outcomes
        return outcomes.tp, outcomes.actual + outcomes.fp

    def compute_trials(self, metric_input: MetricInput) -> TrialIndicators:
        indicators = metric_input.cell_indicators
        return TrialIndicators(indicators.actual + indicators.fp, indicators.tp)

    def transform_proportion(self, proportion: float) -> float:
        return 2 * proportion / (1 + proportion)

    def compute_derivative(self, proportion: float) -> float:
        return 2 / (1 + proportion) ** 2

    def compute_bias(self, outcomes: OutcomeCounts) -> ClassVector:
        # Half the second derivative of 2J / (1 + J), times the variance of J.
        trials = np.where(outcomes.actual + outcomes.fp > 0, outcomes.actual + outcomes.fp, 1)
        jaccard = outcomes.tp / trials
        return -2 / (1 + jaccard) ** 3 * jaccard * (1 - jaccard) / trials


@dataclass(frozen=True, eq=False)
class Formula(Measure):
    """A ratio of sums over the classes, such as Cohen's kappa. Write each sum with `total`."""

    compute_terms: RatioFormula
    undefined_reason: str = NO_OBSERVATIONS_REASON
    supports_batches = True

    def compute(self, metric_input: MetricInput) -> MetricValue:
        numerator, denominator = self.compute_terms(metric_input.table.outcomes)
        return build_ratio_value(
            to_float(numerator),
            to_float(denominator),
            metric_input.table.total,
            self.undefined_reason,
        )

    def compute_influence(self, metric_input: MetricInput) -> InfluenceFunction:
        return compute_formula_influence(self.compute_terms, metric_input.table)


@dataclass(frozen=True, eq=False)
class ClassAverage(Measure):
    """The macro or support-weighted average of a proportion, over the classes that define it."""

    class_measure: ClassProportion
    is_support_weighted: bool = False
    min_defined_classes: int = 1
    undefined_reason: str = NO_OBSERVATIONS_REASON
    supports_batches = True

    def compute(self, metric_input: MetricInput) -> MetricValue:
        outcomes = metric_input.table.outcomes
        is_defined = self.get_defined_class_mask(metric_input)
        numerator, denominator = map(to_float, self._build_formula(is_defined)(outcomes))
        has_enough_classes = is_defined.sum(axis=0) >= self.min_defined_classes
        value = build_ratio_value(
            numerator,
            select(has_enough_classes, denominator, 0.0),
            metric_input.table.total,
            self.undefined_reason,
        )
        is_present = (
            outcomes.actual if self.is_support_weighted else outcomes.actual + outcomes.predicted
        ) > 0
        # scikit-learn's macro average counts a label that never occurs, but not such a class.
        is_present |= metric_input.task.is_multilabel and not self.is_support_weighted
        note = map_groups(
            format_average_note, (is_defined & is_present).sum(axis=0), is_present.sum(axis=0)
        )
        return replace(value, note=select(value.is_defined, note, None))

    def compute_influence(self, metric_input: MetricInput) -> InfluenceFunction:
        outcomes = metric_input.table.outcomes
        is_defined = self.get_defined_class_mask(metric_input)

        def compute_bias(observation_weights: FloatArray) -> Batched:
            class_biases = self.class_measure.compute_bias(outcomes) * observation_weights
            weights = self._get_class_weights(outcomes, is_defined)
            return sum_products(class_biases, weights) / sum_items(weights)

        return replace(
            compute_formula_influence(self._build_formula(is_defined), metric_input.table),
            bias=compute_bias,
        )

    def uses_same_classes(self, first: MetricInput, second: MetricInput) -> bool:
        return np.array_equal(
            self.get_defined_class_mask(first), self.get_defined_class_mask(second)
        )

    def get_defined_class_mask(self, metric_input: MetricInput) -> BoolArray:
        """Return the mask of the classes that the average includes."""
        outcomes = metric_input.table.outcomes
        _, trials = self.class_measure.compute_terms(outcomes)
        is_defined: BoolArray = (trials > 0) & (outcomes.actual + outcomes.predicted > 0)
        if metric_input.undefined_is_zero:
            is_defined |= outcomes.actual > 0
        return is_defined

    def _build_formula(self, is_defined: BoolArray) -> RatioFormula:
        """Return the formula of the average over the classes in `is_defined`."""

        def compute_average(outcomes: OutcomeCounts) -> tuple[ClassVector, ClassVector]:
            successes, trials = self.class_measure.compute_terms(outcomes)
            weights = self._get_class_weights(outcomes, is_defined)
            return total(weights * successes / np.where(trials.real > 0, trials, 1)), total(weights)

        return compute_average

    def _get_class_weights(self, outcomes: OutcomeCounts, is_defined: BoolArray) -> ClassVector:
        return np.where(is_defined, outcomes.actual if self.is_support_weighted else 1.0, 0.0)


@dataclass(frozen=True, eq=False)
class RateRatio(Measure):
    """A ratio of two proportions, such as a likelihood ratio.

    With `prior_odds`, it is the posterior probability from that ratio by Bayes' rule.
    """

    numerator_rate: ClassProportion
    denominator_rate: ClassProportion
    undefined_reason: str
    prior_odds: Callable[[TaskParameters], float] | None = None
    per_class = True
    extra_pseudo_clusters = 0.0
    interval_method = IntervalMethod.MOVER_RATIO
    difference_method = DifferenceMethod.MOVER
    supports_batches = True

    def compute(self, metric_input: MetricInput) -> MetricValue:
        first = self.numerator_rate.evaluate(metric_input)
        second = self.denominator_rate.evaluate(metric_input)

        def compute_ratio() -> MetricValue:
            assert first.estimate is not None and second.estimate is not None
            dividend, divisor = self.compute_terms(
                first.estimate, second.estimate, metric_input.task
            )
            value = build_ratio_value(
                dividend, divisor, metric_input.table.total, self.undefined_reason
            )
            return replace(value, is_infinite=(divisor <= 0) & (dividend > 0))

        return compute_where(
            first.is_defined, lambda: compute_where(second.is_defined, compute_ratio, second), first
        )

    def compute_terms(
        self, first_rate: float, second_rate: float, task: TaskParameters
    ) -> tuple[float, float]:
        """Return the metric's numerator and denominator, given the values of the two rates."""
        if self.prior_odds is None:
            return first_rate, second_rate
        odds = self.prior_odds(task)
        prior = odds / (1 + odds)
        return first_rate * prior, first_rate * prior + second_rate * (1 - prior)

    def compute_influence(self, metric_input: MetricInput) -> InfluenceFunction:
        estimate = self.get_estimate(metric_input)
        denominator = self.get_denominator(metric_input)
        influences = np.zeros_like(metric_input.table.counts)
        pseudo_squares = np.zeros((2, *influences.shape[1:]))
        for rate, direction in [(self.numerator_rate, (1, 0)), (self.denominator_rate, (0, 1))]:
            # Both terms are linear in the rates, so this is the quotient rule.
            numerator_derivative, denominator_derivative = self.compute_terms(
                *direction, metric_input.task
            )
            derivative = (numerator_derivative - estimate * denominator_derivative) / denominator
            rate_influence = rate.compute_influence(metric_input)
            influences += derivative * np.asarray(rate_influence.values)
            pseudo_squares += derivative**2 * rate_influence.pseudo_squares
        return InfluenceFunction(influences, pseudo_squares)
