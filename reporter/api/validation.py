"""Validate the analysis options, and derive the task and the rule inputs from them."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from numbers import Integral, Real
from string import ascii_lowercase
from typing import Any

from reporter.analysis.context import AnalysisContext
from reporter.analysis.costs import build_cost_matrix, check_costs
from reporter.analysis.headline import parse_headline
from reporter.analysis.partitions import BREAKDOWN_ROLES, CROSS
from reporter.analysis.stored_baseline import StoredReport
from reporter.config.model_names import CANDIDATE
from reporter.config.options import DEFAULTS, OPTIONS
from reporter.data.aggregated import AggregatedData
from reporter.data.config import DataConfig, normalize_column_name
from reporter.data.labels.normalization import ClassSet, parse_label, sort_labels
from reporter.errors import InputError, check_choice, format_argument
from reporter.formatting import join_quoted_names, quote_name
from reporter.metrics.inputs import TaskParameters
from reporter.requirements.parser import DEFAULT_TIME_COLUMN, AvailableInputs

MAX_CLASSES_WITH_PENALTIES = 1_000  # costs and distances take a dense square matrix
# The minimum, the maximum and an example of each option that parameterizes a metric.
_PARAMETER_RANGES = {"beta": (0.001, 1000, 2), "max_fpr": (1e-9, 1, 0.1)}


def validate_analysis_options(config: DataConfig) -> None:
    """Raise InputError if an analysis option in `config` fails a data-independent check."""
    confidence, prevalence = config.confidence, config.prevalence
    if not isinstance(confidence, Real) or not 0.5 <= confidence < 1:
        raise InputError(
            "`confidence=` must be a number in the range [0.5, 1), such as 0.95; got "
            f"{format_argument(confidence)}"
        )
    if prevalence is not None and not (isinstance(prevalence, Real) and 0 < prevalence < 1):
        raise InputError(
            "`prevalence=` must be a number between 0 and 1 (exclusive), such as 0.05; got "
            f"{format_argument(prevalence)}"
        )
    _validate_metric_parameters(config)
    for name, option in OPTIONS.items():
        if option.value_type.choices and (value := getattr(config, name)) != DEFAULTS[name]:
            check_choice(name, value, option.value_type.choices)
    if config.cross and len(config.by or ()) < 2:
        raise InputError(
            f"`cross=` requires at least two columns in `by=`; got {len(config.by or ())}"
        )
    if config.judge is not None and config.sample is None:
        raise InputError(
            "`judge=` requires `sample=`; pass the column that contains each row's sample"
        )
    if isinstance(config.time, str) and config.time in (config.by or ()):
        raise InputError(
            f"the column {quote_name(config.time)} is passed as both `time=` and `by=`; remove the "
            "column from `by=`"
        )
    if config.grades is not None and config.score is None:
        raise InputError(
            "`grades=` requires `score=`, to test each grade's mean score against its observed "
            "rate; for classes that are grades, set `ordinal=`"
        )
    if config.headline is not None:
        parse_headline(config.headline, is_multilabel=config.multilabel)
    _validate_min_group_size(config)
    check_costs(config.costs)


def _validate_metric_parameters(config: DataConfig) -> None:
    for name, (lower, upper, example) in _PARAMETER_RANGES.items():
        value = getattr(config, name)
        is_number = isinstance(value, Real) and not isinstance(value, bool)
        if value is not None and not (is_number and lower <= value <= upper):
            raise InputError(
                f"`{name}=` must be a number from {lower:g} to {upper:g}, such as {example}; got "
                f"{format_argument(value)}"
            )
    if config.max_fpr is not None and config.score is None:
        raise InputError("`max_fpr=` requires `score=`")


def _validate_min_group_size(config: DataConfig) -> None:
    if (size := config.min_group_size) is None:
        return
    if isinstance(size, bool) or not isinstance(size, Integral) or size < 1:
        raise InputError(f"`min_group_size=` must be a positive integer, such as 30; got {size!r}")
    if not config.by and config.time is None:
        raise InputError("`min_group_size=` requires a grouping column; set `by=` or `time=`")


def _match_reference_columns(config: DataConfig) -> dict[str, object]:
    """Return `reference_group`, keyed by the titles of its `by` and `time` columns."""
    if not isinstance(config.reference_group, Mapping | None):
        raise InputError(
            "`reference_group=` must be a mapping from column to group, such as {'sex': 'male'}; "
            f"got {config.reference_group!r}"
        )
    titles = [*(config.by or ()), *filter(None, [_get_time_column_name(config.time)])]
    titles_by_key = {normalize_column_name(title): title for title in titles}
    values = {}
    for column, value in (config.reference_group or {}).items():
        title = column if column in titles else titles_by_key.get(normalize_column_name(column))
        if title is None:
            raise InputError(
                f"`reference_group=` has the column {quote_name(column)}, which is not a grouping "
                "column; add that column to `by=`"
            )
        values[title] = value
    return values


def resolve_reference_groups(config: DataConfig, context: AnalysisContext) -> dict[str, str]:
    """Return the name of each column's reference group, which must be in the evaluated sample."""
    partitions = {item.column: item for item in context.get_partitions(*BREAKDOWN_ROLES)}
    reference_groups = {}
    for column, value in _match_reference_columns(config).items():
        names = tuple(subgroup.name for subgroup in partitions[column].subgroups)
        if (index := ClassSet(names).find_index(value)) is None:
            raise InputError(
                f"`reference_group=` has the value {quote_name(value)}, which is not a group of "
                f"{quote_name(column)} in the evaluated rows; the groups are "
                f"{join_quoted_names(names)}"
            )
        reference_groups[column] = names[index]
    return reference_groups


def describe_rule_inputs(
    config: DataConfig, stored_reports: Sequence[StoredReport]
) -> AvailableInputs:
    """Return the partitions, arguments and stored metrics that a rule may refer to."""
    group_columns = list(config.by or ())
    if config.cross:
        group_columns.append(CROSS.join(group_columns))
    baselines = [model for name, model in config.models.items() if name != CANDIDATE]
    is_passed = {
        "score": config.score is not None,
        "baseline": bool(baselines),
        "baseline_score": any(model.score is not None for model in baselines),
        "sample": config.sample is not None,
        "prevalence": config.prevalence is not None,
        "costs": config.costs is not None,
        "ordinal": config.ordinal,
        "beta": config.beta is not None,
        "max_fpr": config.max_fpr is not None,
        "against": bool(stored_reports),
    }
    argument_names = [name for name in is_passed if is_passed[name]]
    stored_metrics = {key for report in stored_reports for key, _ in report.results}
    return AvailableInputs(
        group_columns,
        _get_time_column_name(config.time),
        argument_names,
        stored_metrics,
        list(_match_reference_columns(config)),
        bool(config.multilabel),
    )


def build_task_parameters(config: DataConfig, aggregated: AggregatedData) -> TaskParameters:
    """Return the task, after checking the options against the classes of `aggregated`."""
    class_count = len(aggregated.classes)
    classes = join_quoted_names(aggregated.classes, 6)
    for name in ("prevalence", "max_fpr"):
        if getattr(config, name) is not None and class_count > 2:
            raise InputError(f"`{name}=` requires two classes; got {class_count:,} ({classes})")
    if config.grades is not None and class_count > 2:
        raise InputError(
            f"`grades=` requires two classes; got {class_count:,} ({classes}); for classes that "
            "are grades, set `ordinal=`"
        )
    if (config.ordinal or config.costs is not None) and class_count > MAX_CLASSES_WITH_PENALTIES:
        raise InputError(
            f"`costs=` and `ordinal=` support at most {MAX_CLASSES_WITH_PENALTIES:,} classes; got "
            f"{class_count:,}"
        )
    if config.ordinal and class_count == 2:
        raise InputError(f"`ordinal=` requires three or more classes; got 2 ({classes})")
    if config.ordinal and not _is_class_order_known(aggregated):
        raise InputError(
            "`ordinal=` requires the complete class order, which cannot be inferred from the "
            f"labels {join_quoted_names(aggregated.labels, 6)}; pass all classes in order as "
            "`levels=`"
        )
    if CANDIDATE not in aggregated.predictions and config.threshold is None:
        _check_no_decision_options(config)
    costs = None if config.costs is None else build_cost_matrix(config.costs, aggregated)
    prevalence, beta, max_fpr = (
        None if value is None else float(value)
        for value in (config.prevalence, config.beta, config.max_fpr)
    )
    return TaskParameters(
        class_count,
        aggregated.positive,
        prevalence,
        costs,
        bool(config.ordinal),
        beta,
        max_fpr,
        aggregated.is_multilabel,
    )


def _check_no_decision_options(config: DataConfig) -> None:
    """Raise `InputError` for an option that would have no effect on a report from scores alone."""
    for name in ("costs", "prevalence", "beta"):
        if getattr(config, name) is not None:
            raise InputError(
                f"`{name}=` applies to predicted classes, but the model has only scores; pass "
                f"`threshold=` or `prediction=`, or omit `{name}=`"
            )


def _get_time_column_name(time: Any) -> str | None:
    if time is None:
        return None
    name = time if isinstance(time, str) else getattr(time, "name", None)
    return name if isinstance(name, str) else DEFAULT_TIME_COLUMN


def _is_class_order_known(aggregated: AggregatedData) -> bool:
    """Return whether the class order of `aggregated` is a valid ordinal scale.

    Alphabetically sorted labels and unevenly spaced numbers are not, unless `levels=` lists them,
    because both would give incorrect distances between classes.
    """
    if aggregated.has_explicit_levels:
        return True
    labels = list(aggregated.labels)
    try:
        numbers = [float(label) for label in labels]
    except ValueError:
        is_from_table = aggregated.origin.table is not None
        return is_from_table or _is_alphabet_sequence(labels) or not _is_alphabetical(labels)
    steps = {round(higher - lower, 9) for lower, higher in pairwise(numbers)}
    return len(steps) == 1


def _is_alphabet_sequence(labels: Sequence[str]) -> bool:
    """Return whether `labels` are consecutive letters, such as A, B, C but not H, L, M."""
    return all(len(label) == 1 for label in labels) and "".join(labels).lower() in ascii_lowercase


def _is_alphabetical(labels: list[str]) -> bool:
    """Return whether `labels` are in R's order, or in a library's default category order."""
    collated = sort_labels(filter(None, map(parse_label, labels)))
    return labels in (collated, sorted(labels), sorted(labels, key=str.lower))
