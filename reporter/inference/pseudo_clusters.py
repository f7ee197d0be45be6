"""The weight of a pseudo-cluster: a cluster that the sample may lack by chance.

The weights of its true class do not determine it. If every predicted positive is verified but only
one in ten predicted negatives, all observed positives may have weight 1, while an unobserved false
negative has weight 10.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reporter.arrays import FloatArray, IndexArray, sum_by_index
from reporter.inference.design_summary import DesignSummary, PseudoClusterWeights
from reporter.metrics.batching import Batched, divide, maximum, minimum, sum_items, sum_products
from reporter.metrics.confusion_counts import ConfusionCounts
from reporter.metrics.measure import INCORRECT_ROW

# Mean weights that differ by fewer standard errors are treated as equal.
_WEIGHT_RATIO_Z = 2.0
# The expected count of large clusters above which observing none is unlikely to be chance.
_LARGE_CLUSTER_COUNT_SCALE = 4.5


@dataclass(frozen=True)
class _OutcomeWeights:
    """The weight sum and row count of one outcome, such as false positives, for each class."""

    weight_sums: FloatArray
    row_counts: FloatArray

    @property
    def mean_weight(self) -> FloatArray:
        """The mean row weight, or NaN for a class with no weight."""
        mean: FloatArray = np.full(self.weight_sums.shape, np.nan)
        np.divide(
            self.weight_sums,
            self.row_counts,
            out=mean,
            where=(self.weight_sums > 0) & (self.row_counts > 0),
        )
        return mean

    def compute_weight_ratio(
        self, other: _OutcomeWeights, relative_variance: Batched
    ) -> FloatArray:
        """Return the ratio of the mean weights, soft-thresholded on the log scale.

        `relative_variance` is the squared coefficient of variation of one row's weight.
        """
        log_ratio = np.log(self.mean_weight / other.mean_weight)
        threshold = _WEIGHT_RATIO_Z * np.sqrt(
            relative_variance / self.row_counts.clip(1)
            + relative_variance / other.row_counts.clip(1)
        )
        ratio: FloatArray = np.exp(log_ratio - log_ratio.clip(-threshold, threshold))
        return ratio


def compute_pseudo_cluster_weights(
    design_summary: DesignSummary, row_counts: FloatArray, predictions: Sequence[IndexArray]
) -> PseudoClusterWeights:
    """Return the row weights and sizes of each class's pseudo-cluster.

    `row_counts` has one element for each cell, as has each model's array in `predictions`.
    """
    rows_per_cluster = design_summary.typical_cluster_weights / design_summary.typical_row_weights
    class_variation, pooled_variation = _compute_weight_variation(design_summary, row_counts)
    # The rows of one cluster usually have the same weight.
    relative_variance = pooled_variation * rows_per_cluster.max(axis=0)
    means = np.max(
        [
            _estimate_mean_weights(design_summary, row_counts, prediction, relative_variance)
            for prediction in predictions
        ],
        axis=0,
    )
    if len(predictions) > 1:  # the weights may depend on one model where only the other errs
        means[INCORRECT_ROW] = means.max(axis=0)
    # Convert to a size-biased mean. A small class may lack heavy rows by chance, so the pooled
    # variation is a lower limit.
    row_weights = means * (1 + np.maximum(class_variation, pooled_variation))
    row_weights = np.where(np.isnan(row_weights), design_summary.typical_row_weights, row_weights)
    size_deficits = _estimate_size_deficits(rows_per_cluster, design_summary, row_counts)
    return PseudoClusterWeights(row_weights, rows_per_cluster, size_deficits)


def _compute_weight_variation(
    design_summary: DesignSummary, row_counts: FloatArray
) -> tuple[FloatArray, Batched]:
    """Return the within-cell squared coefficient of variation of weights, by class and pooled."""
    design = design_summary.design
    has_replicates = (design.weight_sums > 0) & (row_counts > 1)
    mean_weight = divide(design.weight_sums, row_counts)
    deviations = (divide(design.squared_weight_sums, mean_weight**2) - row_counts).clip(0)
    squares, degrees_of_freedom = (
        sum_by_index(
            design_summary.class_indices, values * has_replicates, len(design_summary.class_weights)
        )
        for values in (deviations, row_counts - 1)
    )
    pooled_variation = sum_items(squares) / maximum(sum_items(degrees_of_freedom), 1)
    return squares / degrees_of_freedom.clip(1), pooled_variation


def _estimate_mean_weights(
    design_summary: DesignSummary,
    row_counts: FloatArray,
    prediction: IndexArray,
    relative_variance: Batched,
) -> FloatArray:
    """Return each class's mean row weight for a correct (row 0) and an incorrect prediction."""
    class_count = len(design_summary.class_weights)
    weights = ConfusionCounts(
        class_count, design_summary.class_indices, prediction, design_summary.design.weight_sums
    ).outcomes
    counts = ConfusionCounts(
        class_count, design_summary.class_indices, prediction, row_counts
    ).outcomes
    true_positives = _OutcomeWeights(weights.tp, counts.tp)
    false_negatives = _OutcomeWeights(weights.fn, counts.fn)
    true_negatives = _OutcomeWeights(weights.tn, counts.tn)
    false_positives = _OutcomeWeights(weights.fp, counts.fp)

    # Whether the weights depend on the true or the predicted class, the ratio FN / TP of mean
    # weights equals TN / FP. With no errors, the dependence is unidentified, so take the larger
    # ratio.
    ratio = np.fmax(
        false_negatives.compute_weight_ratio(true_positives, relative_variance),
        true_negatives.compute_weight_ratio(false_positives, relative_variance),
    )
    max_ratio = np.fmax(true_negatives.compute_weight_ratio(true_positives, relative_variance), 1)
    ratio = np.where(np.isnan(ratio), max_ratio, ratio)
    correct_weights = _OutcomeWeights(weights.actual, counts.tp + ratio * counts.fn).mean_weight
    max_weights = np.fmax.reduce(
        [outcome.mean_weight for outcome in (true_positives, false_negatives, true_negatives)]
    )
    return np.array([correct_weights, np.minimum(ratio * correct_weights, max_weights)])


def _estimate_size_deficits(
    rows_per_cluster: FloatArray, design_summary: DesignSummary, row_counts: FloatArray
) -> FloatArray:
    """Return the rows by which each class's `rows_per_cluster` may be too small by chance.

    It is large only if a few clusters hold most rows, the class has few clusters, and the rows of a
    cluster tend to have the same class.
    """
    design = design_summary.design
    effective_rows = sum_items(design_summary.class_weights) ** 2 / sum_items(
        design.squared_weight_sums
    )
    pooled_rows_per_cluster = effective_rows / design.effective_cluster_count
    size_imbalance = maximum(
        pooled_rows_per_cluster / (sum_items(row_counts) / design.cluster_count), 1
    )
    pooled_sizes = np.clip(
        pooled_rows_per_cluster, rows_per_cluster, rows_per_cluster * size_imbalance**2
    )
    expected_large_clusters = design_summary.effective_cluster_counts / size_imbalance
    pooling_fraction = np.exp(-((expected_large_clusters / _LARGE_CLUSTER_COUNT_SCALE) ** 2))
    deficits: FloatArray = pooling_fraction * (pooled_sizes - rows_per_cluster)
    deficits *= _compute_class_correlation(design_summary)
    return deficits


def _compute_class_correlation(design_summary: DesignSummary) -> Batched:
    """Return the intracluster correlation of the true class, as a kappa over pairs of rows."""
    total_weight = sum_items(design_summary.class_weights)
    proportions = design_summary.class_weights / total_weight
    chance_agreement = sum_items(proportions**2)
    pooled_cluster_weight = total_weight / design_summary.design.effective_cluster_count
    agreement = (
        sum_products(proportions, design_summary.typical_cluster_weights) / pooled_cluster_weight
    )
    kappa = divide(agreement - chance_agreement, maximum(1 - chance_agreement, 0), 1.0)
    return minimum(maximum(kappa, 0), 1)
