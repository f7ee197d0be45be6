"""Resolution of a user's model, sample, subgroup, class and metric names to one result."""

import math
from collections.abc import Mapping
from functools import cached_property

from msgspec.structs import replace

from reporter.config.model_names import CANDIDATE
from reporter.data.config import normalize_column_name
from reporter.data.labels.normalization import ClassSet
from reporter.errors import InputError, format_type
from reporter.formatting import join_quoted_names, quote_name
from reporter.metrics.catalog import PSI_METRIC, Metric
from reporter.metrics.names import explain_multilabel_conflict, find_metric, suggest_metric_name
from reporter.schema.index import ResultIndex, StoredSubgroup
from reporter.schema.record import Record
from reporter.schema.results import Result, ResultKey
from reporter.tasks import get_task


class NoSuchResultError(InputError, KeyError):
    """The report does not contain the requested result."""

    __str__ = InputError.__str__  # KeyError.__str__ would quote the message


class ResultResolver:
    """Resolves the arguments of `Report.get` to a row of the `ResultIndex`."""

    def __init__(self, record: Record) -> None:
        self._record = record
        self._task = get_task(record)
        self._index = ResultIndex(record)

    def find_result(
        self,
        name: str,
        of_class: object = None,
        where: Mapping[str, object] | None = None,
        model: str = CANDIDATE,
        sample: object = None,
    ) -> Result:
        """Return the result of the metric called `name`, or raise `NoSuchResultError`."""
        metric = find_metric(
            str(name), is_multilabel=self._record.is_multilabel, has_class=of_class is not None
        )
        if metric is None:
            advice = suggest_metric_name(str(name))
            raise NoSuchResultError(f"unknown metric {quote_name(name)}; {advice}")
        record = self._record
        models = ClassSet((CANDIDATE, *(baseline.name for baseline in record.baselines)))
        samples = ClassSet(tuple(row.name for row in record.samples))
        key = ResultKey(
            _resolve_name(models, model, "model"),
            record.judged.sample if sample is None else _resolve_name(samples, sample, "sample"),
            *self._resolve_subgroup(where),
        )
        metric_key, class_name = self._resolve_class(metric, of_class)
        result = self._index.find_result(key, metric_key, class_name)
        if result is None:
            raise NoSuchResultError(self._explain_missing_result(metric, class_name))
        return _restore_infinity(result)

    def _resolve_class(self, metric: Metric, of_class: object) -> tuple[str, str | None]:
        """Return the metric key and class name under which the result is stored.

        A binary report stores the negative class's recall as specificity, for example.
        """
        if of_class is None:
            return metric.key, None
        if not metric.measure.per_class:
            raise NoSuchResultError(f"{metric.key} is not a per-class metric; omit `of_class=`")
        class_name = _resolve_name(self._classes, of_class, "class")
        return self._task.resolve_result_key(metric, class_name, self._record.positive)

    def _resolve_subgroup(
        self, where: Mapping[str, object] | None
    ) -> tuple[str | None, str | None]:
        """Return the `slice` and `group` of the subgroup that `where` selects."""
        if not isinstance(where, Mapping | None):
            raise InputError(
                "`where=` must be a mapping from column name to value, such as "
                f"{{'region': 'EU'}}; got {format_type(where)}"
            )
        if not where:
            return None, None
        requested = {normalize_column_name(column): value for column, value in where.items()}
        subgroups = self._subgroups_by_columns.get(frozenset(requested))
        if not subgroups:
            raise NoSuchResultError(
                f"the report has no groups by {join_quoted_names(where)}; pass the grouping "
                "columns to `evaluate` as `by=`"
            )
        for column in subgroups[0].where:
            values = ClassSet(
                tuple(dict.fromkeys(subgroup.where[column] for subgroup in subgroups))
            )
            value = _resolve_name(values, requested[normalize_column_name(column)], column)
            subgroups = [subgroup for subgroup in subgroups if subgroup.where[column] == value]
        return subgroups[0].key.slice, subgroups[0].key.group

    def _explain_missing_result(self, metric: Metric, class_name: str | None) -> str:
        record = self._record
        if record.is_multilabel and (conflict := explain_multilabel_conflict(metric)):
            return conflict
        is_per_class = self._task.is_reported_per_class(metric)
        if is_per_class and class_name is None:
            return f"{metric.key} is a per-class metric; specify the class with `of_class=`"
        if not any(row.metric == metric.key for row in (*record.metrics, *record.further_metrics)):
            if len(record.classes) < metric.min_class_count and not record.is_multilabel:
                return _explain_too_few_classes(metric, len(record.classes))
            required_option: str | None = (
                "score" if metric.measure.needs_scores else metric.required_argument
            )
            if metric is PSI_METRIC:
                return "the report has no psi, which requires `sample=`, `against=` or `time=`"
            if not (required_option or record.judged.has_predictions):
                required_option = "threshold"
            advice = f", which requires `{required_option}=`" if required_option else ""
            return f"the report has no {metric.key}{advice}"
        if class_name is not None and not is_per_class:
            return (
                f"the report stores {metric.key} only for the positive class; to evaluate "
                f"{quote_name(class_name)}, call `evaluate` with that class as `positive=`"
            )
        return (
            f"the report does not store {metric.key} for the requested class, group, model and "
            "sample; call `evaluate` with `where=` to select those rows"
        )

    @cached_property
    def _classes(self) -> ClassSet:
        return ClassSet(self._record.labels, self._record.classes)

    @cached_property
    def _subgroups_by_columns(self) -> dict[frozenset[str], list[StoredSubgroup]]:
        subgroups_by_columns: dict[frozenset[str], list[StoredSubgroup]] = {}
        for subgroup in self._index.subgroups:
            subgroups_by_columns.setdefault(
                frozenset(map(normalize_column_name, subgroup.where)), []
            ).append(subgroup)
        return subgroups_by_columns


def _explain_too_few_classes(metric: Metric, class_count: int) -> str:
    """Return the message for a `metric` that is reported only for more than `class_count` classes.

    A rule can evaluate an average of a count metric for two classes, but not one of a score metric.
    """
    average_name, _, base_key = metric.key.partition("_")
    if average_name not in ("macro", "weighted"):
        return (
            f"the report has no {metric.key}, which requires at least {metric.min_class_count} "
            f"classes; got {class_count}"
        )
    cause = f"the report has no {metric.key}: averages are reported only for three or more classes"
    if metric.measure.needs_scores:
        return f"{cause}; request {quote_name(base_key)} instead"
    return (
        f"{cause}, although a rule in `require=` can use {metric.key} with two classes; request "
        f"{quote_name(base_key)} for the positive class, or pass `of_class=` to `get` for the other"
    )


def _restore_infinity(result: Result) -> Result:
    """Return `result` with `math.inf` for each null that `is_infinite` marks."""
    if result.of_all and result.of_all.is_infinite:
        result = replace(result, of_all=replace(result.of_all, estimate=math.inf, upper=math.inf))
    return replace(result, estimate=math.inf, upper=math.inf) if result.is_infinite else result


def _resolve_name(names: ClassSet, requested: object, noun: str) -> str:
    """Return the display name that matches `requested`. `noun` names its role in the error."""
    index = names.find_index(requested)
    if index is None:
        choices = (
            f"; the valid values are {join_quoted_names(names.display_names)}"
            if names.display_names
            else ""
        )
        raise NoSuchResultError(f"the report has no {noun} {quote_name(requested)}{choices}")
    return names.display_names[index]
