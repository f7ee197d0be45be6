"""Resolution of the partition, classes and baselines that a rule covers."""

import re
from collections.abc import Sequence

from reporter.analysis.baselines import BaselineComparison, build_baseline_comparisons
from reporter.analysis.context import AnalysisContext
from reporter.analysis.partitions import BREAKDOWN_ROLES, Partition
from reporter.analysis.periods import select_dated_periods
from reporter.data.config import normalize_column_name
from reporter.data.labels.normalization import ClassSet, get_class_index
from reporter.formatting import join_quoted_names, quote_name
from reporter.metrics.catalog import METRICS_BY_KEY, Metric
from reporter.requirements.parser import (
    DEFAULT_TIME_COLUMN,
    PERIOD_PATTERNS,
    Rule,
    find_partition_name,
)


def resolve_partition(rule: Rule, analysis: AnalysisContext) -> Partition | None:
    """Return the groups or periods that `rule` covers, or None if it has no `by` clause."""
    if rule.by is None:
        return None
    partitions = {
        partition.column: partition for partition in analysis.get_partitions(*BREAKDOWN_ROLES)
    }
    if partition_name := find_partition_name(rule.by, partitions, time_column=None):
        return partitions[partition_name]
    timeline = analysis.find_partition("period")
    assert timeline
    requested_unit = normalize_column_name(rule.by)
    period_unit = _infer_period_unit(timeline)
    is_unnamed = period_unit is None and timeline.column == DEFAULT_TIME_COLUMN
    if requested_unit in PERIOD_PATTERNS and requested_unit != period_unit and not is_unnamed:
        first_period = quote_name(timeline.subgroups[0].name)
        raise rule.build_error(
            f"is grouped by {requested_unit}, but the periods have a different unit, such as "
            f"{first_period}; use 'by time', or pass a column of {requested_unit}s as `time=`"
        )
    return timeline


def resolve_classes(rule: Rule, analysis: AnalysisContext) -> list[int | None]:
    """Return the class indices that `rule` covers. None selects the metric's default."""
    metric = rule.metric
    class_count = analysis.task_parameters.class_count
    if metric is None:
        return [None]
    _validate_metric_for_task(rule, metric, analysis)
    if rule.class_name == "*":
        return list(range(class_count))
    if rule.class_name is not None:
        return [_resolve_class_index(rule, rule.class_name, analysis)]
    if analysis.task.is_reported_per_class(metric):
        key = metric.key
        macro_hint = f", or macro_{key} for the average" if f"macro_{key}" in METRICS_BY_KEY else ""
        raise rule.build_error(
            f"must specify one of the classes ({join_quoted_names(analysis.classes, 3)}); use "
            f"{key}[{analysis.classes[0]}] for one class, {key}[*] for every class{macro_hint}"
        )
    return [None]


def resolve_baselines(
    rule: Rule,
    analysis: AnalysisContext,
    partition: Partition | None,
    classes: Sequence[int | None],
) -> list[BaselineComparison]:
    """Return a comparison for each baseline that has the metric, by subgroup if partitioned.

    A baseline may lack scores, as a human reader does, or predictions, as a scorecard does.
    """
    assert rule.metric
    metric = rule.metric
    comparisons = [
        comparison
        for comparison in build_baseline_comparisons(analysis)
        if any(comparison.has_metric(metric, index) for index in classes)
    ]
    if comparisons:
        if partition is None:
            return comparisons
        return [
            comparison.restrict_to_subgroup(subgroup)
            for comparison in comparisons
            for subgroup in partition.subgroups
        ]
    if analysis.stored_reports and not analysis.evaluated_sample.pairs:
        condition = (
            f" for the same `{metric.required_argument}=`" if metric.required_argument else ""
        )
        raise rule.build_error(
            f"cannot be evaluated, because the report in `against=` has no {metric.key} "
            f"result{condition}"
        )
    if metric.measure.needs_scores:
        raise rule.build_error(
            "cannot be evaluated without a baseline that has one score per class"
        )
    raise rule.build_error(
        "cannot be evaluated without baseline predictions; pass the predictions, or a threshold "
        "for the baseline's scores"
    )


def get_subgroup_noun(
    rule: Rule, analysis: AnalysisContext, partition: Partition | None
) -> str | None:
    """Return the noun for one subgroup in the rule's description, such as 'month'."""
    if partition is None:
        return None
    if partition.role != "period":
        return partition.column
    requested_unit = normalize_column_name(rule.by)
    if requested_unit in PERIOD_PATTERNS:
        return requested_unit
    return _infer_period_unit(partition) or "period"


def _infer_period_unit(timeline: Partition) -> str | None:
    """Return the calendar unit whose pattern matches every period label, or None."""
    names = [subgroup.name for subgroup in select_dated_periods(timeline)]
    for period_unit, pattern in PERIOD_PATTERNS.items():
        if all(re.fullmatch(pattern, name) for name in names):
            return period_unit
    return None


def _validate_metric_for_task(rule: Rule, metric: Metric, analysis: AnalysisContext) -> None:
    class_count = analysis.task_parameters.class_count
    if not (metric.measure.needs_scores or analysis.overall_evaluation.supports_metric(metric)):
        raise rule.build_error(
            "needs predicted classes, but the model has only scores; pass `threshold=` or "
            "`prediction=`"
        )
    if metric.measure.needs_scores and not analysis.overall_evaluation.has_scores:
        raise rule.build_error(
            "cannot be evaluated from the confidence of the predicted class; pass one score per "
            "class as `score=`"
        )
    if analysis.data.is_multilabel:  # the parser has rejected the other metrics
        return
    if metric.measure.needs_scores and class_count < metric.min_class_count:
        raise rule.build_error(
            f"applies only to {metric.min_class_count} or more classes; got {class_count:,}"
        )
    if (
        metric.is_binary_only
        and analysis.task_parameters.kind not in metric.tasks
        and not metric.measure.per_class
    ):
        raise rule.build_error(f"applies only to two classes; got {class_count:,}")


def _resolve_class_index(rule: Rule, name: str, analysis: AnalysisContext) -> int:
    """Return the index of the class whose display name or input label is `name`."""
    for spelling in (name, name.strip("'\"")):
        for classes in (analysis.classes, analysis.data.labels):
            if (class_index := ClassSet(classes).find_index(spelling)) is not None:
                return class_index
    return get_class_index(
        ClassSet(analysis.classes), name, f"the requirement {quote_name(rule.text)}"
    )
