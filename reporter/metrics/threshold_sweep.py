"""Evaluate a metric of predictions at every distinct score, with the registry's own formulas."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from reporter.arrays import MISSING, FloatArray
from reporter.metrics.catalog import METRICS_BY_KEY, Metric
from reporter.metrics.confusion_counts import ClassVector, ConfusionCounts, OutcomeCounts
from reporter.metrics.count_measures import (
    ClassAverage,
    ClassProportion,
    Formula,
    OverallProportion,
    RateRatio,
)
from reporter.metrics.declarations import TaskKind
from reporter.metrics.f_beta import FBeta, compute_f_beta_terms
from reporter.metrics.inputs import MetricInput, TaskParameters
from reporter.metrics.measure import Measure
from reporter.metrics.penalty_measures import MeanCost
from reporter.metrics.ranking import Ranking
from reporter.metrics.slopes import total

_BLOCK_SIZE = 1 << 15  # the temporary arrays of one block fit in the CPU cache
_MEASURE_TYPES = (
    ClassProportion | FBeta | RateRatio | Formula | ClassAverage | OverallProportion | MeanCost
)
_CONSTANT_KEYS = ("prevalence", "answer_rate")


def _compute_youden_terms(outcomes: OutcomeCounts) -> tuple[ClassVector, ClassVector]:
    """Return the sum of both classes' recalls minus 1, over their common denominator."""
    negatives = outcomes.fp + outcomes.tn
    return total((outcomes.tp - outcomes.fn) * negatives), total(outcomes.actual * negatives)


# It is not in the registry, because it is 2 × balanced accuracy − 1.
YOUDEN = Metric(
    "youden",
    "Youden’s J",
    Formula(_compute_youden_terms, "the reference has only one class"),
    "sensitivity + specificity − 1",
    "The vertical distance of the ROC curve from chance.",
    aliases=("Youden index", "Youden J"),
    range=(-1, 1),
    tasks=TaskKind.BINARY,
)
METRICS_WITH_YOUDEN = METRICS_BY_KEY | {YOUDEN.key: YOUDEN}


def depends_on_threshold(metric: Metric) -> bool:
    """Return whether `metric` is a function of binary predictions that a sweep can evaluate."""
    return (
        isinstance(metric.measure, _MEASURE_TYPES)
        and TaskKind.BINARY in metric.tasks
        and metric.required_argument != "ordinal"
        and metric.key not in _CONSTANT_KEYS
    )


@dataclass(frozen=True, eq=False)
class ThresholdSweep:
    """The outcomes at each score of `ranking`, at or above which the scored class is predicted.

    The ranking is on the input's scale, and its `positives` are the weights of the scored class.
    """

    task: TaskParameters
    ranking: Ranking
    scored_class: int
    is_weighted: bool
    unanswered_weights: FloatArray  # by class, of the rows without a score that count as errors

    @property
    def thresholds(self) -> FloatArray:
        """The candidate thresholds, in descending order."""
        return self.ranking.scores

    def iter_blocks(self) -> Iterator[slice]:
        for start in range(0, len(self.thresholds), _BLOCK_SIZE):
            yield slice(start, start + _BLOCK_SIZE)

    def count_outcomes(self, block: slice) -> OutcomeCounts:
        """Return the positive class's outcome counts at the thresholds in `block`."""
        assert self.task.positive_class is not None
        return self._count_class_outcomes(self.task.positive_class, block)

    def compute_metric(self, metric: Metric, block: slice) -> FloatArray:
        """Return `metric` at the thresholds in `block`. NaN is undefined, and inf is infinite."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return self._compute_measure(metric.measure, block)

    def _compute_measure(self, measure: Measure, block: slice) -> FloatArray:
        numerator, denominator = self._compute_terms(measure, block)
        values: FloatArray = numerator / denominator
        return values

    def _compute_terms(self, measure: Measure, block: slice) -> tuple[ClassVector, ClassVector]:
        """Return the numerator and the denominator of `measure`."""
        match measure:
            case ClassProportion():
                return measure.compute_terms(self.count_outcomes(block))
            case FBeta():
                return compute_f_beta_terms(self.count_outcomes(block), self.task.beta)
            case RateRatio():
                first_rate: ClassVector = self._compute_measure(measure.numerator_rate, block)
                second_rate: ClassVector = self._compute_measure(measure.denominator_rate, block)
                return measure.compute_terms(first_rate, second_rate, self.task)
            case Formula():
                return measure.compute_terms(self._stack_class_outcomes(block))
            case ClassAverage():
                outcomes = self._stack_class_outcomes(block)
                successes, trials = measure.class_measure.compute_terms(outcomes)
                weights = outcomes.actual if measure.is_support_weighted else np.ones((2, 1))
                return total(weights * successes / trials), total(weights)
        return self._sum_cell_values(measure, block)

    def _sum_cell_values(self, measure: Measure, block: slice) -> tuple[ClassVector, float]:
        """Return the weighted sum and the total weight of `measure`, a mean over observations."""
        value_sum: ClassVector = 0.0
        scored, other = self.scored_class, 1 - self.scored_class
        scored_above, other_above, scored_below, other_below = self._get_weights(block)
        cells = [
            (scored, scored, scored_above),
            (other, scored, other_above),
            (scored, other, scored_below),
            (other, other, other_below),
            *((index, MISSING, weight) for index, weight in enumerate(self.unanswered_weights)),
        ]
        for reference, prediction, weights in cells:
            value_sum += weights * measure.get_estimate(self._cell_inputs[reference, prediction])
        return value_sum, sum(self.ranking.totals) + float(self.unanswered_weights.sum())

    @cached_property
    def _cell_inputs(self) -> dict[tuple[int, int], MetricInput]:
        """The input of one observation, by its true and its predicted class."""
        return {
            (reference, prediction): MetricInput(
                self.task,
                ConfusionCounts(2, np.array([reference]), np.array([prediction]), np.ones(1)),
            )
            for reference in (0, 1)
            for prediction in (0, 1, MISSING)
        }

    def _count_class_outcomes(self, class_index: int, block: slice) -> OutcomeCounts:
        weights = self._get_weights(block)
        tp, fp, fn, tn = weights if class_index == self.scored_class else weights[::-1]
        if not self.unanswered_weights.any():
            return OutcomeCounts(tp, fp, fn, tn)
        positives, negatives = self.unanswered_weights[[class_index, 1 - class_index]]
        return OutcomeCounts(tp, fp, fn + positives, tn, positives, negatives)

    def _stack_class_outcomes(self, block: slice) -> OutcomeCounts:
        """Return the outcomes as in `ConfusionCounts.outcomes`, with a row for each class."""
        first, second = (self._count_class_outcomes(class_index, block) for class_index in (0, 1))
        outcomes = OutcomeCounts(
            tp=np.stack([first.tp, second.tp]),
            fp=np.stack([first.fp, second.fp]),
            fn=np.stack([first.fn, second.fn]),
            tn=0,
            unanswered_positives=self.unanswered_weights[:, None],
        )
        return replace(outcomes, tn=(outcomes.tp + outcomes.unanswered_positives)[::-1])

    def _get_weights(self, block: slice) -> tuple[FloatArray, ...]:
        """Return the scored and the other class's weight at or above each threshold, then below."""
        above = self.ranking.tp[block], self.ranking.fp[block]
        if self.is_weighted:
            return *above, *(weights[block] for weights in self._weights_below)
        return *above, self.ranking.totals[0] - above[0], self.ranking.totals[1] - above[1]

    @cached_property
    def _weights_below(self) -> list[FloatArray]:
        # Subtracting a sum of weights from the total would cancel catastrophically.
        return [
            np.append(np.cumsum(weights[:0:-1])[::-1], 0.0)
            for weights in (self.ranking.positives, self.ranking.negatives)
        ]
