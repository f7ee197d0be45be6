"""The record's counts and metric results, which `verify` recomputes with the same functions."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np

from reporter.analysis.context import AnalysisContext
from reporter.analysis.labels import iter_label_totals
from reporter.analysis.model_evaluation import ANSWER_RATE, ModelEvaluation
from reporter.analysis.partitions import BREAKDOWN_ROLES, Partition
from reporter.arrays import MISSING, sum_by_index
from reporter.inference.estimates import Estimate
from reporter.inference.estimators import RateRatioEstimator
from reporter.inference.label_sample import LabelTable
from reporter.inference.observed_sample import ObservedSample
from reporter.metrics.batching import Batched, holds_for_any, select, to_float
from reporter.metrics.catalog import Metric
from reporter.metrics.confusion_counts import ConfusionCounts
from reporter.metrics.inputs import MetricInput
from reporter.schema.base import WeightedCount, normalize_count
from reporter.schema.labels import LabelTotals
from reporter.schema.results import BoundedEstimate, Count, Result, ResultKey, Unanswered


@dataclass(frozen=True)
class ResultTable:
    """The counts and metrics of every model on every stored subgroup."""

    counts: tuple[Count, ...]
    unanswered: tuple[Unanswered, ...]
    metrics: tuple[Result, ...]
    label_totals: tuple[LabelTotals, ...] = ()


def build_result_table(
    context: AnalysisContext, extra_evaluations: Iterable[tuple[ResultKey, ModelEvaluation]] = ()
) -> ResultTable:
    """Tabulate the evaluated sample, its subgroups, and the other samples and models.

    Only the overall evaluation gets per-class metrics.
    """
    overall, *others = [
        _tabulate_evaluation(key, evaluation, context)
        for key, evaluation in [*context.iter_sample_evaluations(), *extra_evaluations]
    ]
    subgroup_tables = [
        table
        for partition in context.get_partitions(*BREAKDOWN_ROLES)
        for table in _tabulate_partition(partition, context)
    ]
    tables = [overall, *subgroup_tables, *others]
    return ResultTable(
        tuple(chain.from_iterable(table.counts for table in tables)),
        tuple(chain.from_iterable(table.unanswered for table in tables)),
        tuple(chain.from_iterable(table.metrics for table in tables)),
        tuple(iter_label_totals(context)),
    )


def _tabulate_evaluation(
    key: ResultKey, evaluation: ModelEvaluation, context: AnalysisContext
) -> ResultTable:
    (counts,) = _list_counts([key], evaluation, context.classes)
    is_overall = evaluation is context.overall_evaluation
    metrics = _iter_metrics(
        key, evaluation, context.classes, context.confidence, is_overall=is_overall
    )
    return ResultTable(*counts, tuple(metrics))


@np.errstate(all="ignore")  # a batch computes NaN for a group that has no result
def _tabulate_partition(partition: Partition, context: AnalysisContext) -> list[ResultTable]:
    """Return the table of each subgroup of `partition`."""
    keys = [subgroup.key for subgroup in partition.subgroups]

    def compute_rows[T](
        metric: Metric | None, list_rows: Callable[[list[ResultKey], ModelEvaluation], list[T]]
    ) -> list[T]:
        rows: dict[int, T] = {}
        for selector, evaluation in partition.evaluation.iter_parts(metric):
            indices = [selector] if isinstance(selector, int) else selector.tolist()
            part_rows = list_rows([keys[index] for index in indices], evaluation)
            rows.update(zip(indices, part_rows, strict=True))
        return [rows[index] for index in range(len(keys))]

    counts = compute_rows(None, partial(_list_counts, classes=context.classes))
    results_by_metric = [
        compute_rows(metric, partial(_list_results, metric=metric, confidence=context.confidence))
        for _, evaluation in islice(partition.evaluation.iter_parts(), 1)
        for metric in evaluation.list_metrics()
    ]
    partition.evaluation.release_estimates()
    return [
        ResultTable(*group_counts, results)
        for group_counts, results in zip(counts, zip(*results_by_metric, strict=True), strict=True)
    ]


def _list_counts(
    keys: Sequence[ResultKey], evaluation: ModelEvaluation, classes: Sequence[str]
) -> list[tuple[tuple[Count, ...], tuple[Unanswered, ...]]]:
    """Return the confusion matrix and the unanswered counts of each group of `evaluation`."""
    if not evaluation.has_predictions or evaluation.rows.data.is_multilabel:
        return [((), ())] * len(keys)
    table = evaluation.primary_sample.metric_input.table
    labelled_table = evaluation.labelled_sample.metric_input.table
    is_unanswered = labelled_table.prediction == MISSING
    unanswered_counts = sum_by_index(
        labelled_table.reference[is_unanswered], labelled_table.counts[is_unanswered], len(classes)
    )
    is_answered = table.prediction != MISSING
    matrices = ConfusionCounts.from_cells(
        len(classes),
        table.reference[is_answered],
        table.prediction[is_answered],
        table.counts[is_answered],
    ).split_groups()
    return [
        (
            tuple(
                Count(*fields, classes[actual], classes[predicted], normalize_count(count))
                for actual, predicted, count in evaluation.task.list_stored_cells(matrix)
            ),
            tuple(
                Unanswered(*fields, name, normalize_count(count))
                for name, count in zip(classes, class_counts, strict=True)
                if count
            ),
        )
        for fields, matrix, class_counts in zip(
            map(_get_key_fields, keys),
            matrices,
            unanswered_counts.reshape(len(classes), -1).T.tolist(),
            strict=True,
        )
    ]


def _iter_metrics(
    key: ResultKey,
    evaluation: ModelEvaluation,
    classes: Sequence[str],
    confidence: float,
    *,
    is_overall: bool,
) -> Iterator[Result]:
    """Yield the results. `is_overall` adds per-class results and the majority-class baseline."""
    majority_input = _build_majority_input(evaluation.primary_sample) if is_overall else None
    for metric in evaluation.list_metrics():
        majority_value = None
        if majority_input and _has_majority_baseline(metric):
            majority_value = metric.measure.evaluate(majority_input).estimate
        yield from _list_results(
            [key], evaluation, metric, confidence, majority_value=majority_value
        )
    per_class_metrics = evaluation.list_metrics(per_class=True) if is_overall else []
    for class_index, name in enumerate(classes):
        for metric in per_class_metrics:
            yield from _list_results(
                [key], evaluation, metric, confidence, of_class=class_index, class_name=name
            )


def iter_key_results(
    key: ResultKey, evaluation: ModelEvaluation, confidence: float
) -> Iterator[Result]:
    """Yield the overall result of each key metric."""
    for metric in evaluation.list_metrics():
        if metric.key_metric:
            yield from _list_results([key], evaluation, metric, confidence)


def iter_key_class_results(
    key: ResultKey, evaluation: ModelEvaluation, classes: Sequence[str], confidence: float
) -> Iterator[Result]:
    """Yield the result of each per-class key metric for each class."""
    metrics = [metric for metric in evaluation.list_metrics(per_class=True) if metric.key_metric]
    for class_index, name in enumerate(classes):
        for metric in metrics:
            yield from _list_results(
                [key], evaluation, metric, confidence, of_class=class_index, class_name=name
            )


def iter_extra_class_results(
    key: ResultKey, evaluation: ModelEvaluation, classes: Sequence[str], confidence: float
) -> Iterator[Result]:
    """Yield the task's extra results, such as the F1 of a binary task's negative class."""
    if not evaluation.has_predictions:
        return
    for metric, class_index in evaluation.task.list_extra_results(evaluation.primary_sample.task):
        yield from _list_results(
            [key],
            evaluation,
            metric,
            confidence,
            of_class=class_index,
            class_name=classes[class_index],
        )


def to_bounded_estimate(estimate: Estimate, confidence: float) -> BoundedEstimate:
    """Return the value of `estimate` with its interval, if it has one."""
    return BoundedEstimate(*next(_iter_rows(1, *_compute_bounded_fields(estimate, confidence))))


def to_finite_bound(bound: float) -> float | None:
    """Return `bound`, or None if it is infinite, as for a ratio whose denominator may be 0."""
    return float(bound) if math.isfinite(bound) else None


def _compute_bounded_fields(estimate: Estimate, confidence: float) -> tuple[Batched, ...]:
    """Return the fields of `BoundedEstimate`, in which a missing bound is NaN."""
    lower = upper = math.nan
    if holds_for_any(estimate.has_interval):
        lower, upper = (
            to_float(select(estimate.has_interval, bound, math.nan))
            for bound in estimate.compute_bounds(confidence)
        )
    is_infinite = estimate.metric_value.is_infinite
    if holds_for_any(has_lower_bound := is_infinite & estimate.supports_intervals):
        infinite_lower = estimate.compute_lower_bound_of_infinite_ratio(confidence)
        lower = select(has_lower_bound, infinite_lower, lower)
    return estimate.value, lower, upper, is_infinite


def _list_results(
    keys: Sequence[ResultKey],
    evaluation: ModelEvaluation,
    metric: Metric,
    confidence: float,
    *,
    of_class: int | None = None,
    class_name: str | None = None,
    majority_value: float | None = None,
) -> list[Result]:
    """Return the row of `metric` for each group, with the worst case if outputs are missing."""
    estimate = evaluation.estimate_metric(metric, of_class)
    metric_value = estimate.metric_value
    worst_cases: Sequence[BoundedEstimate | None] = [None] * len(keys)
    if holds_for_any(has_missing_outputs := evaluation.has_missing_outputs(metric)):
        worst_case_fields = _compute_bounded_fields(
            evaluation.estimate_worst_case(metric, of_class), confidence
        )
        worst_cases = [
            BoundedEstimate(*fields) if is_stored else None
            for is_stored, *fields in _iter_rows(len(keys), has_missing_outputs, *worst_case_fields)
        ]
    infinite_method = select(
        metric_value.is_infinite & estimate.supports_intervals, RateRatioEstimator.method_name, None
    )
    rows = _iter_rows(
        len(keys),
        *_compute_bounded_fields(estimate, confidence),
        select(estimate.has_interval, estimate.standard_error, None),
        select(estimate.has_interval, estimate.method, infinite_method),
        estimate.reason,
        metric_value.sample_size,
        metric_value.numerator,
        metric_value.denominator,
        metric_value.note,
        select(metric_value.is_defined, metric_value.error_bound, None),
    )
    results = []
    for key, worst_case, row in zip(keys, worst_cases, rows, strict=True):
        value, lower, upper, is_infinite, standard_error, method, reason = row[:7]
        sample_size, numerator, denominator, note, error_bound = row[7:]
        results.append(
            Result(
                model=key.model,
                sample=key.sample,
                slice=key.slice,
                group=key.group,
                of_class=class_name,
                metric=metric.key,
                estimate=value,
                lower=lower,
                upper=upper,
                standard_error=standard_error,
                n=_normalize_optional_count(sample_size),
                method=method,
                reason=reason,
                numerator=_normalize_optional_count(numerator),
                denominator=_normalize_optional_count(denominator),
                guess=majority_value,
                of_all=worst_case,
                note=note,
                error_bound=error_bound or None,
                is_infinite=is_infinite,
            )
        )
    return results


def _iter_rows(group_count: int, *columns: Batched) -> Iterator[tuple[Any, ...]]:
    """Yield each group's elements of `columns` as built-in values, with None if not finite."""
    if group_count == 1:
        return iter([tuple(map(_to_builtin, columns))])
    return zip(*(_to_list(column, group_count) for column in columns), strict=True)


def _to_builtin(value: object) -> Any:
    return to_finite_bound(value) if isinstance(value, float) else value


def _to_list(column: Batched, group_count: int) -> list[Any]:
    if not isinstance(column, np.ndarray):
        return [_to_builtin(column)] * group_count
    if column.dtype.kind == "f":
        column = select(np.isfinite(column), column, None)
    return list(column.tolist())


def _get_key_fields(key: ResultKey) -> tuple[str, str | None, str | None, str | None]:
    return key.model, key.sample, key.slice, key.group


def _normalize_optional_count(value: float | None) -> WeightedCount | None:
    return None if value is None else normalize_count(value)


def _has_majority_baseline(metric: Metric) -> bool:
    """Return whether `metric` applies to a constant classifier: no scores, no missing output."""
    return bool(metric.better) and not metric.measure.needs_scores and metric is not ANSWER_RATE


def _build_majority_input(sample: ObservedSample) -> MetricInput:
    """Return the input of a classifier that always predicts the majority class."""
    metric_input = sample.metric_input
    if isinstance(label_table := sample.contingency_table, LabelTable):
        counts = label_table.get_confusion_counts()
        return MetricInput(sample.task, counts.predict_majority(label_table.majority_match_count))
    table = metric_input.table
    majority_predictions = np.full_like(table.prediction, table.outcomes.actual.argmax())
    return MetricInput(
        metric_input.task,
        ConfusionCounts.from_cells(
            table.class_count, table.reference, majority_predictions, table.counts
        ),
    )
