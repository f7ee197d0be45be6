"""Determine the class of each column of a score array that has no column names."""

from typing import Any

import numpy as np

from reporter.arrays import MISSING, FloatArray, IndexArray, sum_by_index
from reporter.data.columns.fields import Field
from reporter.data.config import DataConfig
from reporter.data.labels.classes import parse_levels
from reporter.data.labels.normalization import ClassSet, parse_label
from reporter.data.scores.class_matching import find_score_classes
from reporter.errors import InputError
from reporter.formatting import join_quoted_names, quote_name

_MIN_MARGIN = 0.1  # between a column's highest and second-highest class means
_SCORE_CLASSES_ADVICE = "set `score_classes=` to the class of each column, such as model.classes_"


def resolve_column_order(
    field: Field, scores: FloatArray, classes: ClassSet, config: DataConfig, labels: IndexArray
) -> list[int]:
    """Return the class index of each column of `scores`.

    The order is that of `score_classes=`, `levels=` or scikit-learn's sorted classes. The last two
    are checked against `labels`, which contains each row's class index.
    """
    class_count = len(classes.labels)
    column_labels = None
    if config.score_classes is not None:
        column_labels = parse_levels(config.score_classes).labels
    # Classes that `names=` merges have a column each.
    column_count = len(column_labels) if column_labels and config.names else class_count
    if scores.shape[1] != column_count:
        raise InputError(
            f"{field.description} has {scores.shape[1]} columns for {column_count} classes "
            f"({join_quoted_names(classes.labels)}); {_SCORE_CLASSES_ADVICE}"
        )
    if column_labels is not None:
        class_indices = find_score_classes(column_labels, classes, config.names)
        order = [index for index in class_indices if index is not None]
        if not len(column_labels) == len(order) == column_count or len(set(order)) != class_count:
            raise InputError(
                f"`score_classes=` must match the classes ({join_quoted_names(classes.labels)}); "
                f"got {join_quoted_names(column_labels)}"
            )
        return order
    numbers = [label.number if label else None for label in map(parse_label, classes.labels)]
    has_text_labels = None in numbers
    sort_keys: list[Any] = list(classes.labels) if has_text_labels else numbers
    sorted_order = sorted(range(class_count), key=sort_keys.__getitem__)
    assumed_order = sorted_order if config.levels is None else list(range(class_count))
    inferred_order, margin = _infer_column_order(scores, labels)
    if inferred_order == assumed_order and margin > _MIN_MARGIN:
        return assumed_order
    significant_margin = _MIN_MARGIN + 1.5 * (class_count / len(scores)) ** 0.5
    max_margin = _MIN_MARGIN if inferred_order == sorted_order else significant_margin
    needs_confirmation = has_text_labels and config.levels is None
    if margin > max_margin or needs_confirmation:
        raise InputError(
            f"the class order of the columns of {quote_name(field.column_name)} cannot be "
            f"inferred; {_SCORE_CLASSES_ADVICE}"
        )
    return assumed_order


def _infer_column_order(scores: FloatArray, labels: IndexArray) -> tuple[list[int], float]:
    """Return the class with the highest mean in each column, and the smallest margin of those.

    The order is empty and the margin is 0 if the columns do not map one-to-one to the classes.
    """
    class_count = scores.shape[1]
    is_complete = (labels != MISSING) & ~np.isnan(scores).any(axis=1)
    labels, scores = labels[is_complete], scores[is_complete]
    row_counts = sum_by_index(labels, None, class_count)
    observed_classes = np.flatnonzero(row_counts)
    if len(observed_classes) < max(2, class_count - 1):
        return [], 0
    means = np.array(
        [
            sum_by_index(labels, column, class_count)[observed_classes]
            / row_counts[observed_classes]
            for column in scores.T
        ]
    )
    order = observed_classes[means.argmax(axis=1)]
    sorted_means = np.sort(means)
    margins = sorted_means[:, -1] - sorted_means[:, -2]
    if (
        len(observed_classes) < class_count
    ):  # the class with no rows gets the column of smallest margin
        column_index = margins.argmin()
        order[column_index] = row_counts.argmin()
        margins[column_index] = np.inf
    return (order.tolist(), float(margins.min())) if len(set(order)) == class_count else ([], 0)
