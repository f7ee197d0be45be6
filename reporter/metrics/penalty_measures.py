"""The measures with a penalty for each confusion matrix cell: mean cost and weighted kappa."""

from dataclasses import dataclass

import numpy as np

from reporter.arrays import FloatArray, sum_by_index
from reporter.metrics.batching import add_group_axis, holds_for_any, sum_products, to_float
from reporter.metrics.confusion_counts import ConfusionCounts
from reporter.metrics.count_measures import NO_OBSERVATIONS_REASON
from reporter.metrics.inputs import MetricInput
from reporter.metrics.measure import InfluenceFunction, Measure
from reporter.metrics.slopes import compute_pseudo_squares
from reporter.metrics.value import MetricValue, build_ratio_value


class MeanCost(Measure):
    """The mean misclassification cost of an observation."""

    supports_batches = True

    def compute(self, metric_input: MetricInput) -> MetricValue:
        table = metric_input.table
        cost = sum_products(
            self._build_cost_matrix(metric_input)[table.reference, table.prediction], table.counts
        )
        return build_ratio_value(cost, table.total, table.total, NO_OBSERVATIONS_REASON)

    def compute_influence(self, metric_input: MetricInput) -> InfluenceFunction:
        influences = (
            self._build_cost_matrix(metric_input) - self.get_estimate(metric_input)
        ) / metric_input.table.total
        return _build_cell_influence(influences, metric_input.table)

    def _build_cost_matrix(self, metric_input: MetricInput) -> FloatArray:
        assert metric_input.task.costs is not None
        return add_group_axis(
            _append_unanswered_column(metric_input.task.costs), metric_input.table.counts
        )


@dataclass(frozen=True, eq=False)
class WeightedKappa(Measure):
    """Cohen's weighted kappa: 1 − observed / expected mean distance between ordinal classes."""

    power: int
    supports_batches = True

    def compute(self, metric_input: MetricInput) -> MetricValue:
        table = metric_input.table
        if not holds_for_any(table.total):
            return MetricValue(sample_size=0, reason=NO_OBSERVATIONS_REASON)
        distances, actual, predicted = self._compute_distances_and_marginals(table)
        expected_distance = to_float((actual[:, None] * distances * predicted).sum(axis=(0, 1)))
        observed_distance = (
            sum_products(distances[table.reference, table.prediction], table.counts) / table.total
        )
        undefined_reason = "reference and prediction have the same single class"
        return build_ratio_value(
            expected_distance - observed_distance, expected_distance, table.total, undefined_reason
        )

    def compute_influence(self, metric_input: MetricInput) -> InfluenceFunction:
        distances, actual, predicted = self._compute_distances_and_marginals(metric_input.table)
        expected_distance = self.get_denominator(metric_input)
        disagreement = 1 - self.get_estimate(metric_input)
        # The expected distance under independence, for each true and each predicted class.
        row_distances = (distances * predicted).sum(axis=1, keepdims=True)
        column_distances = (distances * actual[:, None]).sum(axis=0)
        expected_influences = row_distances + column_distances - expected_distance
        influences = (
            (disagreement * expected_influences - distances)
            / expected_distance
            / metric_input.table.total
        )
        return _build_cell_influence(influences, metric_input.table)

    def _compute_distances_and_marginals(
        self, table: ConfusionCounts
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return the distance matrix, and the proportions of each true and predicted class."""
        grades = np.arange(table.class_count, dtype=np.float64)
        distances = _append_unanswered_column(abs(grades[:, None] - grades) ** self.power)
        actual = sum_by_index(table.reference, table.counts, table.class_count)
        predicted = sum_by_index(
            table.prediction % (table.class_count + 1), table.counts, table.class_count + 1
        )
        return (
            add_group_axis(distances, table.counts),
            actual / table.total,
            predicted / table.total,
        )


def _append_unanswered_column(penalties: FloatArray) -> FloatArray:
    """Append a column with each row's maximum penalty, which a MISSING (−1) prediction indexes."""
    return np.column_stack([penalties, penalties.max(axis=1)])


def _build_cell_influence(influences: FloatArray, table: ConfusionCounts) -> InfluenceFunction:
    """Return the influence function, given the dense matrix of each cell's influence."""
    squares = influences[:, : table.class_count] ** 2
    correct = squares.diagonal().T
    incorrect = (squares.sum(axis=1) - correct) / (table.class_count - 1)
    pseudo_squares = compute_pseudo_squares(correct, incorrect, table, table.class_count)
    return InfluenceFunction(influences[table.reference, table.prediction], pseudo_squares)
