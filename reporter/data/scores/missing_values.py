"""Apply `missing=` to a column of scores."""

from collections.abc import Iterable
from typing import Any

import numpy as np
lazy import pyarrow as pa
lazy import pyarrow.compute as pc

from reporter.arrays import FloatArray
from reporter.data.labels.normalization import Label, parse_label
from reporter.errors import InputError, warn_about_input
from reporter.io.arrays import get_frame_library, is_arrow_text
from reporter.io.numeric_columns import to_numbers

_MIN_DISTINCT_SCORES = 3  # fewer do not establish a range


def parse_scores(
    column: Any, name: str, missing: Iterable[object], decimal_comma: bool
) -> FloatArray:
    """Convert `column` to floats, with NaN for the values of `missing` that cannot be scores."""
    labels = list(filter(None, map(parse_label, missing)))
    try:
        scores = to_numbers(column, name, decimal_comma=decimal_comma)
    except InputError:
        if not (markers := {label.lowercase_key for label in labels if label.number is None}):
            raise
        scores = to_numbers(_mask_text(column, markers), name, decimal_comma=decimal_comma)
    return _mask_sentinels(scores, labels, name)


def parse_values(
    column: Any, name: str, missing: Iterable[object], decimal_comma: bool
) -> FloatArray:
    """Convert a regression's `column` to floats, with NaN for every value of `missing`."""
    labels = list(filter(None, map(parse_label, missing)))
    markers = [label.text for label in labels if label.number is None]
    numbers = [float(label.number) for label in labels if label.number is not None]
    values = parse_scores(column, name, markers, decimal_comma)
    return np.where(np.isin(values, numbers), np.nan, values)


def _mask_text(column: Any, markers: set[str]) -> Any:
    """Return `column` with nulls for the cells whose lowercase text is in `markers`."""
    if get_frame_library(column) == "pyarrow":
        if is_arrow_text(column):
            text = pc.utf8_lower(pc.utf8_trim_whitespace(column))
            return pc.if_else(pc.is_in(text, pa.array(markers, text.type)), None, column)
        column = column.to_pylist()

    def mask_cell(cell: object) -> object:
        return None if isinstance(cell, str) and cell.strip().lower() in markers else cell

    if isinstance(column, np.ndarray):
        return np.frompyfunc(mask_cell, 1, 1)(column)
    return list(map(mask_cell, column))


def _mask_sentinels(scores: FloatArray, labels: list[Label], name: str) -> FloatArray:
    """Return `scores` with NaN for each number in `labels` that is a sentinel, such as -999.

    `missing=` also lists labels, which may equal real scores. A number is a sentinel only if its
    distance from the other scores exceeds their range, and never if it is from -1 to 1.
    """
    numbers = [float(label.number) for label in labels if label.number is not None]
    numbers = [number for number in numbers if not 0 <= number <= 1]
    if not numbers or not (is_listed := np.isin(scores, numbers)).any():
        return scores
    other_scores = np.unique(scores[~is_listed & ~np.isnan(scores)])
    if not len(other_scores):
        return scores
    min_score, max_score = other_scores[0], other_scores[-1]
    are_probabilities = min_score >= 0 and max_score <= 1
    has_range = are_probabilities or len(other_scores) >= _MIN_DISTINCT_SCORES
    for number in np.unique(scores[is_listed]):
        distance = max(min_score - number, number - max_score)
        if has_range and distance > max_score - min_score and abs(number) > 1:
            scores = np.where(scores == number, np.nan, scores)
        elif distance > 0 and (are_probabilities or abs(number) > 1):
            warn_about_input(
                f"{name} contains {number:g}, which is in `missing=` but could be a valid score, "
                "so the value is used as a score; if the value denotes a missing score, leave "
                "those cells empty"
            )
    return scores
