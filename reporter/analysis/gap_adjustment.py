"""The part of a subgroup's gap that its distribution of scores does not explain."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from reporter.analysis.context import AnalysisContext
from reporter.analysis.expected_errors import ErrorModel
from reporter.analysis.labels import compute_expected_value
from reporter.analysis.model_evaluation import ANSWER_RATE
from reporter.analysis.output_bands import has_score_bands
from reporter.analysis.partitions import Partition, Subgroup
from reporter.arrays import FloatArray
from reporter.inference.estimates import Estimate
from reporter.metrics.batching import Batched, add_group_axis, divide
from reporter.metrics.catalog import METRICS_BY_KEY, Metric
from reporter.metrics.confusion_counts import OutcomeCounts

_ACCURACY = METRICS_BY_KEY["accuracy"]
_NPV = METRICS_BY_KEY["npv"]


@dataclass(frozen=True)
class AdjustedGap:
    """The value that a subgroup would have without excess errors, and the test for an excess."""

    expected_value: float  # at most the complement's value
    tested_estimate: Estimate
    null_value: float  # of `tested_estimate`, if there is no excess

    def is_significant(self, confidence: float) -> bool:
        """Return whether the interval of `tested_estimate` is entirely below `null_value`."""
        estimate = self.tested_estimate
        return not estimate.reason and estimate.compute_bounds(confidence)[1] < self.null_value


@dataclass(frozen=True, eq=False)
class GapAdjuster:
    """Adjusts the gaps of one partition for what the scores of its subgroups predict."""

    error_model: ErrorModel
    partition: Partition
    _between_auc_cache: dict[Metric, float] = field(default_factory=dict, init=False)

    @property
    def context(self) -> AnalysisContext:
        return self.error_model.context

    @cached_property
    def has_score_bands(self) -> bool:
        return has_score_bands(self.partition)

    def adjust_gap(
        self, subgroup: Subgroup, metric: Metric, of_class: int | None, complement_value: float
    ) -> AdjustedGap:
        """Return the adjusted gap in accuracy, a recall, ROC AUC or the answer rate."""
        estimate = subgroup.evaluation.estimate_metric(metric, of_class)
        if metric is ANSWER_RATE:
            return AdjustedGap(complement_value, estimate, complement_value)
        if metric.measure.needs_scores:
            expected_auc = self._adjust_auc(subgroup, metric, complement_value)
            return AdjustedGap(expected_auc, estimate, expected_auc)
        if self.context.data.is_multilabel:
            evaluations = subgroup.evaluation, self.context.overall_evaluation
            value = min(compute_expected_value(metric, of_class, *evaluations), complement_value)
            return AdjustedGap(value, estimate, value)

        positive = self.context.task_parameters.positive_class
        class_indices: Sequence[int | None] = [of_class]
        if positive is not None and of_class is None:
            class_indices = {"sensitivity": [positive], "specificity": [1 - positive]}.get(
                metric.key, [0, 1]
            )
        adjusted_errors = sum(self._adjust_errors(subgroup, index) for index in class_indices)
        expected_value = min(1 - adjusted_errors / estimate.sample_size, complement_value)
        # The scores predict errors given the predictions, so the test conditions on those too.
        if metric is not _ACCURACY:
            estimate = subgroup.evaluation.estimate_metric(_NPV, class_indices[0])
        expected_errors = sum(
            max(
                self.error_model.sum_expected_errors(subgroup, index),
                self._compute_error_limit(subgroup, index),
            )
            for index in class_indices
        )
        null_value = 1 - expected_errors / estimate.sample_size if estimate.sample_size else 0.0
        return AdjustedGap(expected_value, estimate, null_value)

    def _adjust_errors(self, subgroup: Subgroup, class_index: int | None) -> float:
        """Return the weight of errors that either the scores or the complement's recall explain.

        The error model is fitted to all rows, so an excess in `subgroup` raises its own expected
        errors. Scaling them by the complement's observed/expected ratio removes that bias.
        """
        classes = slice(None) if class_index is None else slice(class_index, class_index + 1)
        complement_sizes, recall = compute_complement_recall(
            subgroup.evaluation.outcomes, self.context
        )
        error_rates = 1 - recall[classes]
        expected = self.error_model.sum_expected_errors(subgroup, class_index)
        total = self.error_model.sum_expected_errors(self.context.evaluated_sample, class_index)
        if total - expected > 1e-9 * total:
            expected *= float(complement_sizes[classes] @ error_rates) / (total - expected)
        at_complement_recall = float(subgroup.evaluation.outcomes.actual[classes] @ error_rates)
        return max(expected, at_complement_recall, self._compute_error_limit(subgroup, class_index))

    def _compute_error_limit(self, subgroup: Subgroup, class_index: int | None) -> float:
        """Return the false negatives that the subgroup's risk can explain, if there are no scores.

        Rows with the same prediction still differ in risk. Under one threshold, the false omission
        rate rises with the selection rate, so that of the subgroups with a higher one bounds it.
        """
        if class_index is None or self.context.overall_evaluation.has_scores:
            return 0.0

        def get_counts(outcomes: OutcomeCounts) -> tuple[Batched, Batched, Batched]:
            return (
                outcomes.fn[class_index],
                outcomes.predicted_negative[class_index],
                outcomes.actual.sum(axis=0),
            )

        false_negatives, negatives, totals = get_counts(self.partition.evaluation.outcomes)
        _, subgroup_negatives, subgroup_total = get_counts(subgroup.evaluation.outcomes)
        has_higher_rate = negatives * subgroup_total < subgroup_negatives * totals
        if not (negative_weight := negatives[has_higher_rate].sum()):
            return 0.0
        return float(subgroup_negatives * false_negatives[has_higher_rate].sum() / negative_weight)

    def _adjust_auc(self, subgroup: Subgroup, metric: Metric, complement_value: float) -> float:
        """Return the lowest ROC AUC that a restricted range of risk explains in `subgroup`.

        Scores also predict a low ROC AUC where the model knows that it has no information, as in
        an outage. So they explain only as much as the partition takes from the pooled ROC AUC.
        """
        if metric not in self._between_auc_cache:
            self._between_auc_cache[metric] = self._compute_between_auc(metric)
        expected_auc = self.error_model.compute_expected_auc(subgroup) or 0.5
        if not self.has_score_bands:
            expected_auc = max(expected_auc, complement_value - self._between_auc_cache[metric])
        return min(expected_auc, complement_value)

    def _compute_between_auc(self, metric: Metric) -> float:
        """Return the pooled ROC AUC minus the weighted mean of those within the subgroups."""
        estimates = self.partition.evaluation.estimate_metric(metric)
        is_defined = ~np.isnan(estimates.values)
        values, sizes = estimates.values[is_defined], estimates.sample_sizes[is_defined]
        pooled_auc = self.context.overall_evaluation.estimate_metric(metric).value or 0.0
        return pooled_auc - float(np.average(values, weights=sizes))


def compute_complement_recall(
    outcomes: OutcomeCounts, context: AnalysisContext
) -> tuple[FloatArray, FloatArray]:
    """Return the size and recall of each class outside the subgroup, or each, with `outcomes`.

    A class that occurs only in the subgroup gets its recall there.
    """
    overall_outcomes = context.overall_evaluation.outcomes
    overall_sizes = add_group_axis(overall_outcomes.actual, outcomes.actual)
    complement_sizes = (overall_sizes - outcomes.actual).clip(0)
    recall = divide(outcomes.tp, outcomes.actual)
    np.divide(
        add_group_axis(overall_outcomes.tp, outcomes.tp) - outcomes.tp,
        complement_sizes,
        out=recall,
        where=complement_sizes > 1e-9 * overall_sizes,
    )
    return complement_sizes, recall.clip(0, 1)
