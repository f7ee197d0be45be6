"""The variance and the upward bias of the expected calibration error."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reporter.arrays import FloatArray, sum_by_index
from reporter.inference.design_summary import round_significant
from reporter.inference.variance import Variance
from reporter.metrics.batching import Batched, divide, holds_for_any, minimum, sum_items
from reporter.metrics.calibration_error import BinResiduals
from reporter.metrics.inputs import MetricInput
from reporter.metrics.measure import StepInfluences


@dataclass(frozen=True, eq=False)
class CalibrationErrorVariance(Variance):
    """The variance of a sum of absolute residuals, with a bias from each residual's variance."""

    metric_input: MetricInput

    @cached_property
    def bias(self) -> Batched:
        """An estimate of the bias that is never too low in expectation.

        If a residual r is normal with mean 0 and standard deviation σ, |r| has the bias σ√(2/π).
        The term 2σ/√π × exp(−r²/2σ²) has that expectation. At any other mean, its expectation
        exceeds the bias, and both tend to 0.
        """
        bins = BinResiduals.from_input(self.metric_input)
        variances = self._compute_bin_variances(bins)
        squared_z = divide(bins.residuals**2, variances)
        terms = 2 * np.sqrt(variances / math.pi) * np.exp(-squared_z / 2)
        max_bias = sum_items(abs(bins.residuals) * (variances > 0))
        return round_significant(minimum(sum_items(terms), max_bias) / sum_items(bins.weights))

    def _compute_bin_variances(self, bins: BinResiduals) -> FloatArray:
        """Return the variance of each bin's residual, under the hypothesis that its mean is 0.

        A bin with few positives underestimates it, so the Bernoulli variance of calibrated scores
        is a lower limit.
        """
        scored_data, summary = self.metric_input.binary_scored_data, self.design_summary
        steps = scored_data.steps
        scores, step_bins = steps.scores, bins.find_step_bins(steps)
        row_weights = summary.typical_row_weights
        if len(row_weights) > 2:
            row_weights = np.array(
                [np.average(row_weights, axis=0, weights=summary.class_weights)] * 2
            )
        negative_squares = row_weights[0] * scores**2
        positive_squares = row_weights[1] * (1 - scores) ** 2
        step_variances = [
            steps.positives * positive_squares + steps.negatives * negative_squares,
            (steps.positives + steps.negatives)
            * (scores * positive_squares + (1 - scores) * negative_squares),
        ]
        bin_count = len(bins.weights)
        variances = [sum_by_index(step_bins, values, bin_count) for values in step_variances]
        has_clusters = (summary.typical_cluster_weights > summary.typical_row_weights).any(axis=0)
        if holds_for_any(has_clusters):
            cluster_variances = [
                summary.design.sum_squared_cluster_totals(
                    StepInfluences(
                        scored_data, mask * (1 - scores), mask * -scores
                    ).expand_to_entries()
                )
                for mask in (step_bins == index for index in range(bin_count))
            ]
            variances.append(np.array(cluster_variances) * has_clusters)
        max_variances: FloatArray = np.max(variances, axis=0)
        return max_variances
