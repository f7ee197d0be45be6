"""The variance of the difference between two estimates on the same items, and their correlation."""

from dataclasses import dataclass

import numpy as np

from reporter.arrays import FloatArray
from reporter.inference.design_summary import round_significant
from reporter.inference.designs import SamplingDesign
from reporter.inference.variance import Variance, remove_rounding_noise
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

# The fraction of the two corrections that applies to the difference. It is below 1 because both
# models often err on the same pseudo-cluster.
_INDEPENDENT_CORRECTION_FRACTION = 0.7
_UNINFORMATIVE_PSEUDO_CLUSTERS = 2.0  # for each model, as in Agresti and Coull's interval
_BLOCK_SIZE = 1 << 15


@dataclass(frozen=True, eq=False)
class PairedVariance:
    """The variances of two estimates, with the variance and skewness of their difference."""

    first: Variance
    second: Variance
    uncorrected: Batched  # the variance of the first estimate minus the second
    # The third moment of the difference divided by its variance. It is large if a few observations
    # that favour one model determine the difference.
    skew: Batched

    @classmethod
    def from_variances(
        cls, first: Variance, second: Variance, *, needs_skew: bool = True
    ) -> PairedVariance:
        """Return the paired variance, from the difference between the influence functions.

        Unless `needs_skew` is true, `skew` is 0.
        """
        design = first.design_summary.design
        influences = first.compute_scaled_influences() - second.compute_scaled_influences()
        uncorrected = remove_rounding_noise(design.sum_squared_deviations(influences))
        has_skew = needs_skew and holds_for_any(uncorrected)
        skew = _compute_skew(influences, design, uncorrected) if has_skew else 0.0
        return cls(first, second, uncorrected, skew)

    def compute_adjusted(self, confidence: float) -> Batched:
        """Return the corrected variance of the difference, for use with a normal quantile."""
        inflation = self.first.compute_t_inflation(confidence) * self.second.compute_t_inflation(
            confidence
        )
        return self.uncorrected * inflation + self._correction

    @property
    def correlation(self) -> Batched:
        """The correlation with which MOVER combines two Clopper–Pearson intervals."""
        product = self.first.total * self.second.total
        return divide(self._covariance, sqrt(product))

    @property
    def _covariance(self) -> Batched:
        return (self.first.uncorrected + self.second.uncorrected - self.uncorrected) / 2

    @property
    def _correction(self) -> Batched:
        """The variance from unobserved disagreements, which decreases as more are observed."""
        first, second = self.first, self.second
        correction = _INDEPENDENT_CORRECTION_FRACTION * (first.correction + second.correction)
        # Concordant scores are evidence that the models also agree on a pseudo-cluster. Equal
        # predictions are not, because a small sample often has no discordant pair.
        if first.measure.needs_scores:
            correction *= sqrt(1 - self._concordance**2)
        # The models also appear concordant if they share their only error, or have none.
        informative_count = maximum(minimum(first.informative_count, second.informative_count), 1)
        min_correction = (
            _UNINFORMATIVE_PSEUDO_CLUSTERS
            * (first.max_pseudo_influence**2 + second.max_pseudo_influence**2)
            * to_float(np.exp(1 - informative_count))
        )
        correction = round_significant(maximum(correction, min_correction))
        return divide(correction**2, correction + self.uncorrected)

    @property
    def _concordance(self) -> Batched:
        """Lin's concordance correlation of the two models' influences, and at least 0."""
        variance_sum = self.first.uncorrected + self.second.uncorrected
        return maximum(1 - divide(self.uncorrected, variance_sum, 1.0), 0)


def _compute_skew(influences: FloatArray, design: SamplingDesign, uncorrected: Batched) -> Batched:
    """Return the third moment of the difference divided by its variance, for Cornish–Fisher."""
    second_moment = third_moment = 0.0
    for start in range(0, len(influences), _BLOCK_SIZE):  # each block fits in the CPU cache
        block = slice(start, start + _BLOCK_SIZE)
        weights, squared_weight_sums = design.weight_sums[block], design.squared_weight_sums[block]
        mean_weights = divide(squared_weight_sums, weights)
        squared = squared_weight_sums * influences[block] ** 2
        second_moment += sum_items(squared)
        third_moment += to_float(
            np.einsum("i...,i...,i...->...", squared, mean_weights, influences[block])
        )
    design_effect = maximum(divide(uncorrected, second_moment), 1)
    skew = round_significant(divide(third_moment, second_moment) * design_effect)
    return select(uncorrected > 0, skew, 0.0)
