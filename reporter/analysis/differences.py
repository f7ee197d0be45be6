"""Differences between the candidate and a baseline, in the primary and worst-case scenarios."""

from dataclasses import dataclass

import numpy as np

from reporter.analysis.context import AnalysisContext
from reporter.analysis.model_evaluation import ModelEvaluation, ModelPair
from reporter.analysis.results import to_finite_bound
from reporter.analysis.stored_baseline import StoredReport
from reporter.data.labels.normalization import ClassSet
from reporter.formatting import format_count, quote_name
from reporter.inference.contrast import Contrast, compare_paired, compare_unpaired
from reporter.inference.estimates import Estimate
from reporter.metrics.catalog import Metric
from reporter.schema.results import BoundedEstimate, Result, StoredBaseline

DIFFERENT_CLASSES_REASON = "the two averages are over different classes"
_NOT_STORED_REASON = "the stored report does not have it"


@dataclass(frozen=True)
class Difference:
    """The candidate minus a baseline in one scenario. `reason` explains a missing `contrast`."""

    metric: Metric
    candidate_value: float | None
    baseline_value: float | None
    contrast: Contrast | None = None
    reason: str | None = None

    @property
    def value(self) -> float | None:
        return (
            None
            if self.candidate_value is None or self.baseline_value is None
            else self.candidate_value - self.baseline_value
        )

    def to_bounded_estimate(self, confidence: float) -> BoundedEstimate:
        """Return the difference and its interval, clipped to the range that the metric allows."""
        if self.contrast is None or self.value is None:
            return BoundedEstimate(self.value, None, None)
        lower, upper = self.contrast.compute_bounds(confidence)
        max_difference = self.metric.range[1] - self.metric.range[0]
        lower = max(min(lower, self.value), -max_difference)
        upper = min(max(upper, self.value), max_difference)
        return BoundedEstimate(self.value, to_finite_bound(lower), to_finite_bound(upper))


@dataclass(frozen=True)
class DifferenceScenarios:
    """The difference in the primary scenario and, if it is distinct, in the worst case."""

    primary: Difference
    worst_case: Difference | None = None  # None if it equals `primary`
    has_missing_outputs: bool = False


def compare_model_pair(
    pair: ModelPair, metric: Metric, of_class: int | None = None
) -> DifferenceScenarios:
    """Return the paired differences in `metric` between two models on the same rows."""
    candidate, baseline = pair.candidate, pair.baseline
    if not (candidate.supports_metric(metric) and baseline.supports_metric(metric)):
        missing_output = "scores" if metric.measure.needs_scores else "predictions"
        return DifferenceScenarios(
            Difference(metric, None, None, reason=f"it has no {missing_output}")
        )
    primary = _compute_paired_difference(
        candidate.estimate_metric(metric, of_class), baseline.estimate_metric(metric, of_class)
    )
    worst_case = None
    if candidate.has_distinct_worst_case(metric) or baseline.has_distinct_worst_case(metric):
        worst_case = _compute_paired_difference(
            candidate.estimate_worst_case(metric, of_class),
            baseline.estimate_worst_case(metric, of_class),
        )
    return DifferenceScenarios(primary, worst_case, candidate.has_missing_outputs(metric))


def _compare_with_stored_report(
    evaluation: ModelEvaluation,
    stored_report: StoredReport,
    metric: Metric,
    of_class: int | None,
) -> DifferenceScenarios:
    """Return the unpaired differences in `metric` from the result in `stored_report`."""
    if not evaluation.supports_metric(metric):
        return DifferenceScenarios(Difference(metric, None, None, reason="it has no predictions"))
    stored = stored_report.find_result(metric, of_class, evaluation.rows.data)
    estimate = evaluation.estimate_metric(metric, of_class)
    if stored is None:
        return DifferenceScenarios(
            Difference(metric, estimate.value, None, reason=_NOT_STORED_REASON)
        )
    worst_case = None
    if evaluation.has_distinct_worst_case(metric) or stored.of_all:
        worst_case = _compute_unpaired_difference(
            evaluation.estimate_worst_case(metric, of_class), stored.of_all or stored, stored_report
        )
    has_missing_outputs = evaluation.has_missing_outputs(metric) or stored.of_all is not None
    return DifferenceScenarios(
        _compute_unpaired_difference(estimate, stored, stored_report),
        worst_case,
        has_missing_outputs,
    )


def compare_with_baseline(
    context: AnalysisContext, name: str, metric: Metric, of_class: int | None = None
) -> DifferenceScenarios:
    """Return the differences from the baseline `name` on the evaluated sample."""
    if name in context.evaluated_sample.pairs:
        return compare_model_pair(context.evaluated_sample.pairs[name], metric, of_class)
    return _compare_with_stored_report(
        context.overall_evaluation, context.stored_reports[name], metric, of_class
    )


def _compute_paired_difference(candidate: Estimate, baseline: Estimate) -> Difference:
    """Return the paired difference, which has no contrast if the estimates are not comparable."""
    metric = candidate.metric
    reason = candidate.reason or baseline.reason
    if candidate.value is not None and baseline.value is None:
        reason = baseline.reason
    has_values = None not in (candidate.value, baseline.value)
    if has_values and not metric.measure.uses_same_classes(
        candidate.metric_input, baseline.metric_input
    ):
        reason = DIFFERENT_CLASSES_REASON
    contrast = None if reason else compare_paired(candidate, baseline)
    return Difference(metric, candidate.value, baseline.value, contrast, reason)


def _compute_unpaired_difference(
    candidate: Estimate, stored: Result | BoundedEstimate, stored_report: StoredReport
) -> Difference:
    """Return the difference from `stored`, treating the two samples as independent."""
    candidate_interval = candidate.interval_estimate
    baseline_interval = stored_report.to_interval_estimate(stored)
    if candidate_interval and baseline_interval:
        return Difference(
            candidate.metric,
            candidate_interval.value,
            baseline_interval.value,
            compare_unpaired(candidate_interval, baseline_interval),
        )
    reason = candidate.reason or _NOT_STORED_REASON
    if candidate.value is not None and stored.estimate is None:  # a missing value takes precedence
        reason = _NOT_STORED_REASON
    return Difference(candidate.metric, candidate.value, stored.estimate, reason=reason)


def describe_class_size_mismatch(stored: StoredBaseline, context: AnalysisContext) -> str | None:
    """Describe how the stored class sizes differ from the current ones, or return None.

    A report stores no rows, so class sizes are the only evidence that the samples are the same.
    """
    if not context.overall_evaluation.has_outcomes:
        return "the outcomes here are not known yet"
    class_sizes = context.overall_evaluation.labelled_outcomes.actual
    stored_sizes = np.zeros(len(class_sizes))
    classes = ClassSet(context.classes)
    for name, class_size in stored.class_sizes.items():
        if (class_index := classes.find_index(name)) is not None:
            stored_sizes[class_index] = class_size
    stored_total = sum(stored.class_sizes.values())
    if not np.isclose(stored_total, class_sizes.sum(), rtol=1e-9, atol=0):
        total = class_sizes.sum()
        noun = "actual labels" if context.data.is_multilabel else "observations"
        return f"it has {format_count(stored_total)} {noun}, against {format_count(total)} here"
    if np.allclose(class_sizes, stored_sizes, rtol=1e-9, atol=0):
        return None
    class_index = int(abs(class_sizes - stored_sizes).argmax())
    name = quote_name(context.classes[class_index])
    return (
        f"it has {format_count(stored_sizes[class_index])} observations of {name}, "
        f"against {format_count(class_sizes[class_index])} here"
    )
