"""The record's baseline comparisons and agreement counts."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from reporter.analysis.context import AnalysisContext
from reporter.analysis.differences import (
    DifferenceScenarios,
    compare_with_baseline,
    describe_class_size_mismatch,
)
from reporter.analysis.model_evaluation import ModelPair
from reporter.arrays import MISSING, BoolArray
from reporter.inference.observed_sample import ContingencyTable
from reporter.metrics.catalog import METRICS_BY_KEY, Metric
from reporter.schema.base import normalize_count
from reporter.schema.results import Agreement, Baseline, Comparison, JointCount, Result


def iter_comparisons(context: AnalysisContext) -> Iterator[Comparison]:
    """Yield a comparison for each baseline and each shared metric that has a better direction."""
    for name in context.baseline_names:
        for metric in _select_shared_metrics(context, name):
            if metric.better:
                yield _build_comparison(context, name, compare_with_baseline(context, name, metric))


def iter_class_comparisons(context: AnalysisContext) -> Iterator[Comparison]:
    """Yield a comparison of recall for each baseline and each of the task's reported classes."""
    reported_classes = context.task.select_reported_classes(context.overall_evaluation.outcomes)
    accuracy = METRICS_BY_KEY[context.task.accuracy_key]
    for name in context.baseline_names:
        if reported_classes and accuracy in _select_shared_metrics(context, name):
            for class_index in reported_classes:
                metric_differences = compare_with_baseline(
                    context, name, METRICS_BY_KEY["sensitivity"], class_index
                )
                yield _build_comparison(
                    context, name, metric_differences, context.classes[class_index]
                )


def iter_baselines(context: AnalysisContext) -> Iterator[Baseline]:
    """Yield each baseline with its agreement counts or, if it is a stored report, its metadata."""
    for name, pair in context.evaluated_sample.pairs.items():
        yield Baseline(name, agreement=_compute_agreement(pair, context.classes))
    for name, report in context.stored_reports.items():
        mismatch = describe_class_size_mismatch(report.metadata, context)
        yield Baseline(name, stored=replace(report.metadata, class_size_mismatch=mismatch))


def iter_stored_results(context: AnalysisContext) -> Iterator[Result]:
    """Yield copies of the stored reports' results, so that verification does not need them."""
    sample = context.evaluated_sample.key.sample
    for name, report in context.stored_reports.items():
        for (_, of_class), row in report.results.items():
            yield replace(
                row, model=name, sample=sample, of_class=of_class, method=None, guess=None
            )


def _select_shared_metrics(context: AnalysisContext, name: str) -> list[Metric]:
    """Return the metrics that both the candidate and the baseline `name` have."""
    if not context.overall_evaluation.has_outcomes:
        return []
    if name in context.evaluated_sample.pairs:
        metrics = context.evaluated_sample.pairs[name].baseline.list_metrics()
        return list(filter(context.overall_evaluation.supports_metric, metrics))
    stored_results = context.stored_reports[name].results
    return [
        metric
        for metric in context.overall_evaluation.list_metrics()
        if (metric.key, None) in stored_results
    ]


def _build_comparison(
    context: AnalysisContext,
    name: str,
    metric_differences: DifferenceScenarios,
    of_class: str | None = None,
) -> Comparison:
    """Return a comparison row with a Bonferroni-adjusted interval and p-value."""
    confidence = context.comparison_confidence
    contrast = metric_differences.primary.contrast
    bounded_difference = metric_differences.primary.to_bounded_estimate(confidence)
    return Comparison(
        metric=metric_differences.primary.metric.key,
        against=name,
        candidate=metric_differences.primary.candidate_value,
        baseline=metric_differences.primary.baseline_value,
        difference=bounded_difference.estimate,
        lower=bounded_difference.lower,
        upper=bounded_difference.upper,
        standard_error=contrast.standard_error if contrast else None,
        p_value=min(contrast.compute_p_value() * context.comparison_count, 1.0)
        if contrast
        else None,
        method=contrast.method if contrast else None,
        test=contrast.test if contrast else None,
        reason=metric_differences.primary.reason,
        of_class=of_class,
        of_all=metric_differences.worst_case.to_bounded_estimate(confidence)
        if metric_differences.worst_case and metric_differences.has_missing_outputs
        else None,
    )


def _compute_agreement(pair: ModelPair, classes: Sequence[str]) -> Agreement:
    """Count the observations that both, one or neither of the two models classify correctly."""
    if not (pair.candidate.has_predictions and pair.baseline.has_predictions):
        return Agreement(0, 0, 0, 0, 0, ())
    table = pair.candidate.labelled_sample.contingency_table
    candidate_prediction, baseline_prediction = table.predictions
    is_answered = (candidate_prediction != MISSING) & (baseline_prediction != MISSING)
    is_candidate_correct = candidate_prediction == table.reference
    is_baseline_correct = baseline_prediction == table.reference

    def sum_answered_counts(mask: BoolArray) -> int | float:
        return normalize_count(table.counts[mask & is_answered].sum())

    has_cells = not pair.rows.data.is_multilabel  # a rare label set could identify a row
    return Agreement(
        n=sum_answered_counts(is_answered),
        only_candidate_correct=sum_answered_counts(is_candidate_correct & ~is_baseline_correct),
        only_baseline_correct=sum_answered_counts(~is_candidate_correct & is_baseline_correct),
        both_correct=sum_answered_counts(is_candidate_correct & is_baseline_correct),
        both_incorrect=sum_answered_counts(~is_candidate_correct & ~is_baseline_correct),
        counts=_build_joint_counts(table, is_answered & has_cells, classes),
        unanswered=_build_joint_counts(table, ~is_answered & has_cells, classes),
    )


def _build_joint_counts(
    table: ContingencyTable, mask: BoolArray, classes: Sequence[str]
) -> tuple[JointCount, ...]:
    """Return the non-empty cells of `table` that `mask` selects, with their class names."""
    names: list[str | None] = [*classes, None]  # MISSING (-1) indexes the last element
    mask = mask & (table.counts > 0)
    columns = (
        column[mask].tolist() for column in (table.reference, *table.predictions, table.counts)
    )
    return tuple(
        JointCount(
            classes[reference],
            names[candidate_prediction],
            names[baseline_prediction],
            normalize_count(count),
        )
        for reference, candidate_prediction, baseline_prediction, count in zip(
            *columns, strict=True
        )
    )
