"""The weight of each class in a sampling design: in total, per row and per cluster."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reporter.arrays import FloatArray, IndexArray, sum_by_index
from reporter.inference.designs import SamplingDesign
from reporter.metrics.batching import Batched, divide, sum_items, sum_products


@dataclass(frozen=True, eq=False)
class PseudoClusterWeights:
    """The factors of the weight of a pseudo-cluster: a cluster that the sample may lack."""

    # One row's weight by true class, for a correct (row 0) and an incorrect prediction (row 1).
    row_weights: FloatArray
    cluster_sizes: FloatArray  # each class's size-biased mean number of rows in a cluster
    # The additional rows of a large cluster, for a class that may lack such clusters by chance.
    size_deficits: FloatArray | float = 0.0

    @classmethod
    def from_typical_weights(
        cls, row_weights: FloatArray, cluster_weights: FloatArray
    ) -> PseudoClusterWeights:
        return cls(np.array([row_weights] * 2), cluster_weights / row_weights)

    def compute_weights(self, design_effect: Batched) -> FloatArray:
        """Return the weights of `design_effect` rows, or of a whole cluster if that is smaller."""
        sizes = np.minimum(design_effect, self.cluster_sizes) + self.size_deficits
        weights: FloatArray = self.row_weights * sizes
        return weights


@dataclass(frozen=True, eq=False)
class DesignSummary:
    """A design with the class of each item and the weight statistics of each class."""

    design: SamplingDesign
    class_indices: IndexArray  # the true class index of each item
    class_weights: FloatArray
    # The size-biased mean weight, Σw² / Σw, of each class's rows and of its clusters.
    typical_row_weights: FloatArray
    typical_cluster_weights: FloatArray
    pseudo_cluster_weights: PseudoClusterWeights

    @classmethod
    def from_design(
        cls, design: SamplingDesign, class_indices: IndexArray, class_weights: FloatArray
    ) -> DesignSummary:
        """Return the summary of `design`, given the total weight of each class."""
        class_count = len(class_weights)
        if design.is_simple_random or not class_weights.any():
            row_weights, cluster_weights = np.ones_like(class_weights), np.ones_like(class_weights)
        else:
            row_squares = sum_by_index(class_indices, design.squared_weight_sums, class_count)
            cluster_squares = design.sum_squared_class_totals(class_indices, class_count)
            row_weights = _compute_size_biased_means(row_squares, class_weights)
            cluster_weights = _compute_size_biased_means(cluster_squares, class_weights)
            cluster_weights = np.maximum(cluster_weights, row_weights)
        pseudo_weights = PseudoClusterWeights.from_typical_weights(row_weights, cluster_weights)
        return cls(
            design, class_indices, class_weights, row_weights, cluster_weights, pseudo_weights
        )

    def to_one_vs_rest(self, class_index: int) -> DesignSummary:
        """Return the summary with `class_index` as class 1 and all other classes as class 0.

        The items' class indices are unchanged, so it serves only `StepInfluences`, which do not
        read them.
        """
        if len(self.class_weights) == 2 and class_index == 1:
            return self
        other_weights = np.delete(self.class_weights, class_index, axis=0)
        class_weights = np.array([sum_items(other_weights), self.class_weights[class_index]])

        def collapse_classes(mean_weights: FloatArray) -> FloatArray:
            other_squares = sum_products(
                other_weights, np.delete(mean_weights, class_index, axis=0)
            )
            return _compute_size_biased_means(
                np.array([other_squares, mean_weights[class_index] * class_weights[1]]),
                class_weights,
            )

        row_weights = collapse_classes(self.typical_row_weights)
        cluster_weights = collapse_classes(self.typical_cluster_weights)
        pseudo_weights = PseudoClusterWeights.from_typical_weights(row_weights, cluster_weights)
        return DesignSummary(
            self.design,
            self.class_indices,
            class_weights,
            row_weights,
            cluster_weights,
            pseudo_weights,
        )

    @property
    def effective_cluster_counts(self) -> FloatArray:
        """Kish's effective number of clusters in each class."""
        return self.class_weights / self.typical_cluster_weights

    @cached_property
    def class_bessel_factors(self) -> FloatArray:
        """Each class's Bessel factor, from its own effective number of clusters."""
        return _compute_bessel_factor(self.effective_cluster_counts)

    @cached_property
    def pooled_bessel_factors(self) -> FloatArray:
        """The Bessel factor of all clusters, repeated for each class."""
        return _compute_bessel_factor(np.full_like(self.class_weights, self.design.cluster_count))


def round_significant(value: Batched) -> Batched:
    """Round to nine significant digits, because the last digits of a sum depend on row order."""
    if not isinstance(value, np.ndarray):
        return float(f"{value:.9g}")
    with np.errstate(all="ignore"):
        scale = 10 ** (8 - np.floor(np.log10(abs(value))))
        rounded = np.rint(value * scale) / scale
    return np.where(np.isfinite(rounded), rounded, value)


def _compute_bessel_factor(cluster_counts: FloatArray) -> FloatArray:
    """Return √(n / (n − 1)) with n at least 2. Below that, only the correction applies."""
    cluster_counts = np.maximum(cluster_counts, 2)
    return np.sqrt(cluster_counts / (cluster_counts - 1))


def _compute_size_biased_means(squares: FloatArray, weights: FloatArray) -> FloatArray:
    """Return each class's size-biased mean, Σw² / Σw. An empty class gets the pooled one."""
    mean_weights: FloatArray = round_significant(
        divide(squares, weights, sum_items(squares) / sum_items(weights))
    )
    return mean_weights
