"""Resolve a multilabel `reference=` or `prediction=` to one field, or to one for each label."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from reporter.data.columns.fields import Field, Header, Role
from reporter.data.config import CLASS_PLACEHOLDER, DataConfig, infer_axis_role
from reporter.data.labels.normalization import ClassSet
from reporter.data.scores.columns import is_score_pattern, match_pattern
from reporter.errors import InputError
from reporter.formatting import quote_name
from reporter.io.arrays import list_column_names

_WORD_SEPARATOR = re.compile(r"[_.\- ]")


def resolve_label_fields(
    role: Role, option: str, argument: Any, header: Header, config: DataConfig
) -> list[Field]:
    """Return the fields of `argument`: a column, a matrix, a pattern, a list, a mapping or a frame.

    The `score_class` of an indicator column is its label.
    """
    if is_score_pattern(argument) and header.names:
        return _find_pattern_fields(role, option, argument, header, config)
    frame_names = list_column_names(argument)
    if len(frame_names) > 1 and frame_names == list(range(len(frame_names))):
        argument = argument.to_numpy()  # pandas' default column names identify no label
    elif len(frame_names) > 1:
        return [
            Field(role, option, str(name), values=argument[name], score_class=name)
            for name in frame_names
        ]
    elif len(frame_names) == 1:
        argument = argument[frame_names[0]]
    elif isinstance(argument, str) and not header.find_indices(argument):
        names = argument.split(",")  # as on the command line
        if all(map(header.find_indices, names)):
            argument = {name.strip(): name for name in names}
    elif _is_list_of_names(argument, header):
        argument = {name: name for name in argument} if len(argument) > 1 else argument[0]
    if not (isinstance(argument, Mapping) and not hasattr(argument, "shape") and argument):
        return [header.resolve_field(role, option, argument)]
    return [
        replace(header.resolve_field(role, option, column), score_class=label)
        for label, column in argument.items()
    ]


def stack_label_probabilities(score: Any) -> Any:
    """Return `score` as a matrix, if it is scikit-learn's list of a two-column array per label."""
    is_list = isinstance(score, list) and score and isinstance(score[0], np.ndarray)
    if is_list and all(getattr(item, "shape", ()) == (len(score[0]), 2) for item in score):
        return np.column_stack([item[:, 1] for item in score])
    return score


def detect_indicator_fields(role: Role, header: Header, config: DataConfig) -> list[Field]:
    """Return the columns that share a conventional prefix or suffix, such as `true_`, if any.

    A single column with a conventional name takes precedence, so there is then no field.
    """
    if header.conventional_indices[role]:
        return []
    patterns = {pattern for name in header.names for pattern in _iter_patterns(name.strip(), role)}
    patterns -= set(_list_patterns(config))
    matches = [_match_columns(pattern, header, config) for pattern in patterns]
    matches = [labels for labels in matches if len(labels) > 1]
    return _build_fields(role, role, matches[0], header) if len(matches) == 1 else []


def _iter_patterns(name: str, role: Role) -> Iterator[str]:
    """Yield the patterns of `name` whose prefix or suffix is a conventional name for `role`."""
    for separator in _WORD_SEPARATOR.finditer(name):
        if infer_axis_role(name[: separator.start()]) == role:
            yield name[: separator.end()] + CLASS_PLACEHOLDER
        if infer_axis_role(name[separator.end() :]) == role:
            yield CLASS_PLACEHOLDER + name[separator.start() :]


def _find_pattern_fields(
    role: Role, option: str, pattern: str, header: Header, config: DataConfig
) -> list[Field]:
    if not (labels := _match_columns(pattern, header, config)):
        keyword = pattern.replace(CLASS_PLACEHOLDER, "")
        raise InputError(
            f"no column matches the pattern {quote_name(pattern)} of `{option}=`; "
            f"{header.describe_columns([keyword])}"
        )
    return _build_fields(role, option, labels, header)


def _build_fields(
    role: Role, option: str, labels: Mapping[int, str], header: Header
) -> list[Field]:
    return [
        replace(header.build_field(position, role, option), score_class=label)
        for position, label in labels.items()
    ]


def _match_columns(pattern: str, header: Header, config: DataConfig) -> dict[int, str]:
    """Return the label of each column that matches `pattern`, by position.

    A column belongs to the longest pattern that matches it, or to the option that names it. A bare
    `{class}` matches any name, so it is limited to the labels of the other patterns.
    """
    labels = match_pattern(pattern, header)
    other_labels: list[str] = []
    for other_pattern in _list_patterns(config):
        if len(other_pattern) > len(pattern):
            matches = match_pattern(other_pattern, header)
            other_labels += matches.values()
            labels = {i: label for i, label in labels.items() if i not in matches}
    for column in _iter_named_columns(config):
        for position in header.find_indices(column):
            labels.pop(position, None)
    known_labels = config.levels or (other_labels if pattern == CLASS_PLACEHOLDER else ())
    if not known_labels:
        return labels
    names = tuple(dict.fromkeys(map(str, [*known_labels, *(config.names or ())])))
    classes = ClassSet(names)
    return {i: label for i, label in labels.items() if classes.find_index(label) is not None}


def _list_model_arguments(config: DataConfig) -> list[Any]:
    outputs = (item for model in config.models.values() for item in (model.prediction, model.score))
    return [config.reference, *outputs]


def _list_patterns(config: DataConfig) -> list[str]:
    return list(filter(is_score_pattern, _list_model_arguments(config)))


def _iter_named_columns(config: DataConfig) -> Iterator[str]:
    """Yield the column names that the options contain."""
    arguments = [
        *_list_model_arguments(config),
        *(config.weights, config.counts, config.cluster, config.strata),
        *(config.sample, config.time, config.id, config.by, list(config.where or ())),
    ]
    for argument in arguments:
        columns = list(argument.values()) if isinstance(argument, dict) else argument
        for column in columns if isinstance(columns, list | tuple) else [columns]:
            if isinstance(column, str):
                yield column


def _is_list_of_names(argument: Any, header: Header) -> bool:
    """Return whether `argument` lists column names, as opposed to the joined labels of each row."""
    if not (isinstance(argument, list | tuple) and argument):
        return False
    names: Sequence[object] = argument[: len(header.names)]
    return any(isinstance(name, str) and header.find_indices(name) for name in names)
