"""Resolve the data options to the columns to read, whether named or detected."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from reporter.data.columns.detection import (
    detect_id_fields,
    detect_label_field,
    detect_split_fields,
    has_conventional_column,
    needs_prediction_detection,
)
from reporter.data.columns.fields import Field, Header, Role
from reporter.data.config import DataConfig, normalize_groupings
from reporter.data.folds import iter_fold_fields
from reporter.data.repeats import detect_fold_fields
from reporter.data.scores.columns import build_score_fields, find_pattern_fields, is_score_pattern
from reporter.errors import InputError
lazy from reporter.data.clusters.evidence import requires_evidence
lazy from reporter.data.label_sets.fields import (
    detect_indicator_fields,
    resolve_label_fields,
    stack_label_probabilities,
)

MAX_BY_COLUMNS = 20
MAX_SLICE_FEATURES = 50


def resolve_fields(
    config: DataConfig,
    names: Sequence[str],
    *,
    with_reference: bool = True,
    optional_where_columns: Collection[str] = (),
) -> list[Field]:
    """Return the fields to read from a table with the column `names`, the reference first.

    `optional_where_columns` may be absent from this table, as the other table has them.
    """
    header = Header(names)
    fields = list(_iter_named_fields(config, header))
    for name, values in (config.where or {}).items():
        if name not in optional_where_columns or header.find_indices(name):
            fields.append(replace(header.resolve_field("where", "where", str(name)), values=values))
    if with_reference and config.is_reference_optional and config.reference is None:
        with_reference = has_conventional_column("reference", header, fields)
    if with_reference and config.reference is None:
        try:
            fields[:0] = _detect_class_fields("reference", header, fields, config)
        except InputError as error:
            if config.known_classes is None or has_conventional_column("reference", header, fields):
                raise
            raise InputError(
                f"{error}; if the outcomes are not known yet, remove every rule on a metric other "
                "than psi from `require=`"
            ) from None
    for model_index, (name, model) in enumerate(config.models.items()):
        use_if_present = config.policy.keep_raw_scores and model_index == 0
        if needs_prediction_detection(model, header, fields, use_if_present):
            detected = _detect_class_fields("prediction", header, fields, config)
            index = int(with_reference)
            fields[index:index] = (replace(field, model=name) for field in detected)
    fields += detect_id_fields(config, header, fields)
    if config.policy.detect_partitions and config.sample is None:
        fields += detect_split_fields(header, fields)[:1]
    if config.policy.detect_partitions:
        fields += detect_fold_fields(header, fields)
    # A class may be named like an id, so a score pattern also matches such candidates.
    assigned_positions = {field.position for field in fields if not requires_evidence(field)}
    for name, model in config.models.items():
        if is_score_pattern(model.score) and names:
            matching_fields = find_pattern_fields(model, header, assigned_positions)
            fields += [replace(field, model=name) for field in matching_fields]
    # The features come last, so that they affect the detection of no other column.
    features = normalize_groupings(config.slice_features, "slice_features")
    return [*fields, *_iter_titled_fields("feature", "slice_features", features, header)]


def _detect_class_fields(
    role: Role, header: Header, fields: list[Field], config: DataConfig
) -> list[Field]:
    if config.multilabel and (indicator_fields := detect_indicator_fields(role, header, config)):
        return indicator_fields
    return [detect_label_field(role, header, fields)]


def _resolve_class_fields(
    role: Role, option: str, argument: Any, header: Header, config: DataConfig
) -> list[Field]:
    if config.multilabel:
        return resolve_label_fields(role, option, argument, header, config)
    return [header.resolve_field(role, option, argument)]


def _iter_named_fields(config: DataConfig, header: Header) -> Iterator[Field]:
    """Yield a field for each column that an argument names or supplies as values."""
    if config.reference is not None:
        yield from _resolve_class_fields("reference", "reference", config.reference, header, config)
    for name, model in config.models.items():
        if model.prediction is not None:
            option = model.argument_names.prediction
            predictions = _resolve_class_fields(
                "prediction", option, model.prediction, header, config
            )
            yield from (replace(field, model=name) for field in predictions)
        if model.score is not None and not (is_score_pattern(model.score) and header.names):
            score = stack_label_probabilities(model.score) if config.multilabel else model.score
            scores = build_score_fields(replace(model, score=score), header, config.score_classes)
            yield from (replace(field, model=name) for field in scores)
    roles: tuple[Role, ...] = (
        "weights",
        "counts",
        "sample",
        "time",
        "grades",
        "cluster",
        "strata",
        "id",
    )
    for role in roles:
        if (column := getattr(config, role)) is not None and column is not False:
            field = header.resolve_field(role, role, column)
            series_name = getattr(column, "name", None)
            yield replace(field, display_name=series_name if isinstance(series_name, str) else None)
    yield from iter_fold_fields(config.folds, header)
    yield from _iter_titled_fields("group", "by", normalize_groupings(config.by), header)


def _iter_titled_fields(
    role: Role, option: str, columns: Mapping[str, Any], header: Header
) -> Iterator[Field]:
    """Yield a field for each of the `columns` of `by=` or `slice_features=`."""
    limit = MAX_BY_COLUMNS if role == "group" else MAX_SLICE_FEATURES
    if len(columns) > limit:
        raise InputError(
            f"`{option}=` has {len(columns):,} columns, which exceeds the limit of {limit}; for a "
            f"single array of values, pass {option}={{'name': values}}"
        )
    for title, column in columns.items():
        field = header.resolve_field(role, "group" if role == "group" else option, column)
        if field.position is None:
            yield replace(field, column_name=title)
        else:
            yield replace(field, display_name=None if title == str(column) else title)
