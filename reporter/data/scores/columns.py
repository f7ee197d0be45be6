"""Resolve `score=`, which is a column, a list, a mapping, a frame or a pattern, to fields."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from reporter.data.columns.fields import Field, Header
from reporter.data.config import CLASS_PLACEHOLDER, ModelColumns
from reporter.errors import InputError
from reporter.formatting import format_quantity, quote_name
from reporter.io.arrays import list_column_names


def is_score_pattern(score: Any) -> bool:
    return isinstance(score, str) and CLASS_PLACEHOLDER in score


def match_pattern(pattern: str, header: Header) -> dict[int, str]:
    """Return the text that replaces `{class}` in each column name that matches, by position."""
    prefix, _, suffix = pattern.partition(CLASS_PLACEHOLDER)
    regex = f"{re.escape(prefix)}(.+){re.escape(suffix)}".replace("_", "[_ ]")
    matches = (re.fullmatch(regex, name.strip(), re.IGNORECASE) for name in header.names)
    return {position: match[1] for position, match in enumerate(matches) if match}


def find_pattern_fields(
    model: ModelColumns, header: Header, used_positions: set[int | None]
) -> list[Field]:
    """Return a field for each column outside `used_positions` that matches the score pattern."""
    prefix, _, _ = model.score.partition(CLASS_PLACEHOLDER)
    fields = [
        replace(
            header.build_field(i, "score", model.argument_names.score),
            score_class=label,
            is_detected=True,
        )
        for i, label in match_pattern(model.score, header).items()
        if i not in used_positions
    ]
    if not fields and not model.is_score_optional:
        raise InputError(
            f"no column matches the pattern {quote_name(model.score)}; "
            f"{header.describe_columns([prefix])}"
        )
    return fields


def build_score_fields(model: ModelColumns, header: Header, score_classes: Any) -> list[Field]:
    """Return the fields of a `score=` that is not a pattern."""
    score, option = model.score, model.argument_names.score
    frame_names = list_column_names(score)
    if _is_list_of_names(score, header):
        score = score[0] if len(score) == 1 else _map_classes_to_columns(list(score), score_classes)
    elif len(frame_names) > 1:
        # pandas' default column names 0, 1, ... do not identify classes.
        has_default_names = frame_names == list(range(len(frame_names)))
        score = (
            np.asarray(score) if has_default_names else {name: score[name] for name in frame_names}
        )
    if not isinstance(score, Mapping):
        return [header.resolve_field("score", option, score)]
    return [
        replace(header.resolve_field("score", option, column), score_class=label)
        for label, column in score.items()
    ]


def _is_list_of_names(score: Any, header: Header) -> bool:
    """Return whether `score` lists column names, as opposed to scores as text such as "0.35"."""
    if not (isinstance(score, list | tuple) and score and header.names):
        return False
    first = score[0]
    return isinstance(first, str) and (bool(header.find_indices(first)) or first[:1].isalpha())


def _map_classes_to_columns(columns: list[str], score_classes: Any) -> dict[Any, str]:
    classes = columns if score_classes is None else list(score_classes)
    if len(columns) != len(classes):
        raise InputError(
            "`score_classes=` must contain one class per score column; got "
            f"{format_quantity(len(classes), 'class')} for {len(columns)} columns"
        )
    return dict(zip(classes, columns, strict=True))
