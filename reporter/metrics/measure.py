"""The base classes of measures, which compute a point estimate and its influence function."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reporter.arrays import BoolArray, FloatArray
from reporter.metrics.batching import Batched, add_group_axis, sum_items, sum_products, take_items
from reporter.metrics.declarations import DifferenceMethod, InputKind, IntervalMethod
from reporter.metrics.inputs import MetricInput
from reporter.metrics.scored_data import ScoredData
from reporter.metrics.value import MetricValue

INCORRECT_ROW = 1  # the row index of incorrect predictions; row 0 has the correct ones


@dataclass(frozen=True)
class StepInfluences:
    """The influence of a positive and of a negative observation at each step of a ranking."""

    scored_data: ScoredData
    positive: FloatArray
    negative: FloatArray

    def expand_to_entries(self) -> FloatArray:
        """Return the influence of each scored entry."""
        by_step_index: FloatArray = np.concatenate([self.negative, self.positive])
        return take_items(by_step_index, self.scored_data.step_indices)

    def sum_even_powers(self) -> FloatArray:
        """Return the weighted sums of the squared influences (row 0) and fourth powers (row 1).

        Column 0 is the negative class, and column 1 the positive class.
        """
        steps = self.scored_data.steps
        sums = np.empty((2, 2, *self.positive.shape[1:]))
        classes = [(steps.negatives, self.negative), (steps.positives, self.positive)]
        for column, (weights, influences) in enumerate(classes):
            squares = influences**2
            weighted_squares = weights * squares
            sums[:, column] = sum_items(weighted_squares), sum_products(weighted_squares, squares)
        return sums


@dataclass(frozen=True)
class InfluenceFunction:
    """The empirical influence function: the derivative of a metric by an observation's weight."""

    values: FloatArray | StepInfluences  # for each table cell or scored entry
    # For each true class, the squared influence of a pseudo-observation: one that the sample may
    # lack by chance. `StepInfluences` has two classes: the negative, then the positive.
    pseudo_squares: FloatArray
    # Returns the estimate's upward bias, given each class's weight of one effective observation.
    bias: Callable[[FloatArray], Batched] | None = None


class Measure(ABC):
    """The computation of a metric, with the input and the interval methods that it declares."""

    input_kind = InputKind.PREDICTIONS
    interval_method: IntervalMethod | None = None  # None: chosen from `Metric.range`
    per_class = False  # True if it is computed for one class against the rest
    compares_classes = False  # True if its variance is a sum over the classes, as in DeLong's
    # The number of pseudo-clusters added for the class with the largest influence. A class with no
    # errors has zero variance; this generalizes Agresti and Coull's two pseudo-observations.
    extra_pseudo_clusters = 2.0
    # True if its methods also accept a batch of groups (see `batching`). Otherwise they are called
    # once for each group.
    supports_batches = False

    def __init_subclass__(cls) -> None:
        """Reset `supports_batches`, as a subclass may override a method with scalar code."""
        cls.supports_batches = vars(cls).get("supports_batches", False)

    @property
    def difference_method(self) -> DifferenceMethod:
        return DifferenceMethod.NORMAL

    @cached_property
    def is_batchable(self) -> bool:
        """Whether this measure, and each that it is composed of, supports batches."""
        components = [value for value in vars(self).values() if isinstance(value, Measure)]
        return self.supports_batches and all(measure.is_batchable for measure in components)

    @cached_property
    def needs_scores(self) -> bool:
        return self.input_kind is not InputKind.PREDICTIONS

    @property
    def min_class_count(self) -> int:
        return 2

    def evaluate(self, metric_input: MetricInput) -> MetricValue:
        """Return the result of `compute`, cached in `metric_input`."""
        if self not in metric_input.value_cache:
            if self.needs_scores and metric_input.scored_data is None:
                return MetricValue(sample_size=0, reason="no row has a score")
            metric_input.value_cache[self] = self.compute(metric_input)
        return metric_input.value_cache[self]

    def get_estimate(self, metric_input: MetricInput) -> Batched:
        """Return the point estimate, which must be defined."""
        estimate = self.evaluate(metric_input).estimate
        assert estimate is not None
        return estimate

    def get_denominator(self, metric_input: MetricInput) -> Batched:
        """Return the denominator of a measure that is a ratio, which must be defined."""
        denominator = self.evaluate(metric_input).denominator
        assert denominator is not None
        return denominator

    def uses_same_classes(self, first: MetricInput, second: MetricInput) -> bool:
        """Return whether the estimates on both inputs cover the same classes, and so compare."""
        return True

    @abstractmethod
    def compute(self, metric_input: MetricInput) -> MetricValue:
        """Return the point estimate, or the reason why it is undefined."""

    @abstractmethod
    def compute_influence(self, metric_input: MetricInput) -> InfluenceFunction:
        """Return the influence function. The point estimate must be defined."""


class DistributionShift(Measure):
    """A distance between the outputs on two sets of rows, which is undefined on one set."""

    input_kind = InputKind.DISTRIBUTIONS

    def compute(self, metric_input: MetricInput) -> MetricValue:
        return MetricValue(reason="it needs a reference distribution")

    def compute_influence(self, metric_input: MetricInput) -> InfluenceFunction:
        raise AssertionError("an undefined estimate has no influence function")


@dataclass(frozen=True)
class TrialIndicators:
    """The contribution of each cell or entry to a proportion.

    `trial` is 1 if its observations are in the denominator. `success` is their contribution to the
    numerator, from 0 to 1.
    """

    trial: FloatArray
    success: FloatArray
    # Masks over the possible observations, laid out as `outcome_indicators`. None means all.
    trial_mask: BoolArray | None = None
    rare_outcome_mask: BoolArray | None = None  # success or failure, whichever is rarer


class ProportionMeasure(Measure):
    """A binomial proportion, or an increasing function of one."""

    interval_method = IntervalMethod.CLOPPER_PEARSON
    extra_pseudo_clusters = 0.0

    @property
    def difference_method(self) -> DifferenceMethod:
        return DifferenceMethod.TANGO

    @abstractmethod
    def compute_trials(self, metric_input: MetricInput) -> TrialIndicators:
        """Return the contribution of each cell or entry to the proportion."""

    def count_successes_and_trials(self, metric_input: MetricInput) -> tuple[float, float]:
        value = self.evaluate(metric_input)
        assert value.numerator is not None and value.denominator is not None
        return value.numerator, value.denominator

    def transform_proportion(self, proportion: float) -> float:
        """Return the metric as an increasing function of `proportion`; by default, the identity."""
        return proportion

    def compute_influence(self, metric_input: MetricInput) -> InfluenceFunction:
        trials = self.compute_trials(metric_input)
        successes, trial_count = self.count_successes_and_trials(metric_input)
        proportion = successes / trial_count
        derivative = self.compute_derivative(proportion) / trial_count
        mask = trials.rare_outcome_mask
        is_eligible = (
            add_group_axis(np.ones(metric_input.task.class_count), trials.trial)
            if mask is None
            else mask.any(axis=0)
        )
        pseudo_square = (proportion**2 + (1 - proportion) ** 2) * derivative**2
        influences = (trials.success - proportion * trials.trial) * derivative
        return InfluenceFunction(influences, pseudo_square * is_eligible / is_eligible.sum(axis=0))

    def compute_derivative(self, proportion: float) -> float:
        """Return the derivative of `transform_proportion`, for the delta method."""
        return 1.0


def require_scored_data(metric_input: MetricInput) -> ScoredData:
    assert metric_input.scored_data is not None
    return metric_input.scored_data
