"""Comparisons between samples: metric gaps and population stability."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from reporter.analysis.context import AnalysisContext
from reporter.analysis.partitions import Subgroup
from reporter.analysis.sample_names import is_training
from reporter.analysis.stability import StabilityReference, compute_stability
from reporter.config.model_names import CANDIDATE
from reporter.inference.contrast import compare_unpaired
from reporter.metrics.catalog import Metric
from reporter.schema import partitions
from reporter.schema.partitions import SampleGap


def iter_samples(
    context: AnalysisContext, metrics: Sequence[Metric]
) -> Iterator[partitions.Sample]:
    """Yield the record entry of each named sample, with its gaps in `metrics`."""
    if context.data.sample is None:
        return
    first_sample = context.samples[0]
    reference = StabilityReference.from_subgroup(first_sample)
    for sample in context.samples:
        compared_metrics = [] if sample is context.evaluated_sample else metrics
        stability = None
        if sample is not first_sample:
            stability = compute_stability(sample, reference, context.confidence)
        yield partitions.Sample(
            name=sample.name,
            row_count=sample.evaluation.rows.row_count,
            is_training=is_training(sample.name),
            gaps=tuple(compute_sample_gap(sample, metric, context) for metric in compared_metrics),
            stability=stability and replace(stability, bins=None),
            cluster_count=sample.evaluation.rows.cluster_count,
            unlabelled=sample.unlabelled_row_count,
            unanswered=sample.unanswered_row_count,
            without_score=context.count_missing_outputs(CANDIDATE, sample).score or 0,
        )


def compute_sample_gap(sample: Subgroup, metric: Metric, context: AnalysisContext) -> SampleGap:
    """Return the unpaired difference in `metric`: `sample` minus the evaluated sample."""
    sample_estimate = sample.evaluation.estimate_metric(metric)
    evaluated_estimate = context.overall_evaluation.estimate_metric(metric)
    if sample_estimate.interval_estimate and evaluated_estimate.interval_estimate:
        contrast = compare_unpaired(
            sample_estimate.interval_estimate, evaluated_estimate.interval_estimate
        )
        lower, upper = contrast.compute_bounds(context.confidence)
        return SampleGap(metric.key, contrast.difference, lower, upper, contrast.compute_p_value())
    difference = (
        None
        if sample_estimate.value is None or evaluated_estimate.value is None
        else sample_estimate.value - evaluated_estimate.value
    )
    return SampleGap(
        metric.key,
        difference,
        None,
        None,
        None,
        sample_estimate.reason or evaluated_estimate.reason,
    )
