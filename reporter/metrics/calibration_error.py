"""The expected calibration error (ECE). `inference.calibration_error` estimates its bias."""

from dataclasses import dataclass, replace

import numpy as np

from reporter.arrays import FloatArray, IndexArray
from reporter.metrics.batching import search_sorted, sum_items, take_items
from reporter.metrics.declarations import DifferenceMethod, InputKind, IntervalMethod
from reporter.metrics.inputs import MetricInput
from reporter.metrics.measure import InfluenceFunction, Measure, StepInfluences, require_scored_data
from reporter.metrics.probability_measures import NOT_PROBABILITIES_REASON
from reporter.metrics.rank_measures import ONE_CLASS_REASON
from reporter.metrics.ranking import Ranking
from reporter.metrics.value import MetricValue, build_ratio_value, compute_where


@dataclass(frozen=True)
class BinResiduals:
    """Each calibration bin's weight and observed minus expected positives, by descending score."""

    weights: FloatArray
    residuals: FloatArray

    @classmethod
    def from_input(cls, metric_input: MetricInput) -> BinResiduals:
        weights, positives, expected = metric_input.calibration_bins
        return cls(weights, positives - expected)

    def find_step_bins(self, steps: Ranking) -> IndexArray:
        """Return the bin index of each of `steps`."""
        midpoints = steps.tp + steps.fp - (steps.positives + steps.negatives) / 2
        return search_sorted(self.weights.cumsum(axis=0)[:-1], midpoints)


class ExpectedCalibrationError(Measure):
    """The mean absolute gap between observed proportion and mean score over the calibration bins.

    With three or more classes, it is that of the top score against a correct prediction.
    """

    input_kind = InputKind.PROBABILITIES
    interval_method = IntervalMethod.CALIBRATION_ERROR
    extra_pseudo_clusters = 1.0
    supports_batches = True

    @property
    def difference_method(self) -> DifferenceMethod:
        return DifferenceMethod.MOVER

    def compute(self, metric_input: MetricInput) -> MetricValue:
        scored_data = require_scored_data(metric_input)

        def compute_error() -> MetricValue:
            bins = BinResiduals.from_input(metric_input)
            total_weight = sum(metric_input.binary_scored_data.ranking.totals)
            value = build_ratio_value(
                sum_items(abs(bins.residuals)), total_weight, total_weight, ONE_CLASS_REASON
            )
            return replace(value, error_bound=scored_data.bin_error or None)

        undefined = MetricValue(reason=NOT_PROBABILITIES_REASON)
        return compute_where(scored_data.has_probabilities, compute_error, undefined)

    def compute_influence(self, metric_input: MetricInput) -> InfluenceFunction:
        scored_data = metric_input.binary_scored_data
        steps = scored_data.steps
        estimate, total_weight = self.get_estimate(metric_input), self.get_denominator(metric_input)
        bins = BinResiduals.from_input(metric_input)
        # The sign of a residual of 0 is positive, whatever the rounding error.
        bin_signs = np.where(bins.residuals < -1e-12 * bins.weights, -1.0, 1.0)
        signs = take_items(bin_signs, bins.find_step_bins(steps))
        negative_influences = (-signs * steps.scores - estimate) / total_weight
        influences = StepInfluences(
            scored_data, negative_influences + signs / total_weight, negative_influences
        )
        # A pseudo-observation has a uniform score, and so a mean squared residual of 1/3.
        class_count = metric_input.task.class_count
        pseudo_squares = np.full(
            (class_count, *np.shape(total_weight)), 2 / class_count / 3 / total_weight**2
        )
        if scored_data is metric_input.scored_data:
            return InfluenceFunction(influences, pseudo_squares)
        return InfluenceFunction(influences.expand_to_entries(), pseudo_squares)
