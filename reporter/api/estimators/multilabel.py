"""Arrange the target and the output of a multilabel estimator, with one column for each label."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from reporter.api.estimators.outputs import ModelOutput, find_score_method, to_dense
from reporter.api.estimators.row_options import ColumnReader
from reporter.errors import InputError


def read_indicator_target(reader: ColumnReader, target: Any) -> Any:
    """Return `y` as a dense indicator matrix."""
    indicators = reader.read_column("y", to_dense(target), allow_2d=True)
    is_matrix = isinstance(indicators, np.ndarray) and indicators.ndim == 2
    if not (is_matrix and np.isin(indicators, (0, 1)).all()):
        raise InputError(
            "with `multilabel=`, `y` must be a matrix of 0 and 1 with a column for each label; "
            "convert lists of labels with sklearn.preprocessing.MultiLabelBinarizer"
        )
    return indicators


def build_label_columns(outputs: Sequence[ModelOutput]) -> dict[str, Any]:
    """Return the `prediction` matrix, and any `score` matrix, of the concatenated `outputs`."""
    columns = {"prediction": np.concatenate([output.predictions for output in outputs])}
    if find_score_method(outputs):
        columns["score"] = np.concatenate(list(map(_build_score_matrix, outputs)))
    return columns


def _build_score_matrix(output: ModelOutput) -> Any:
    if not isinstance(output.scores, list):
        return to_dense(output.scores)
    # Each label has a matrix over its own classes, which lack 1 if no training row had the label.
    return np.column_stack(
        [
            scores[:, np.asarray(classes) == 1].sum(axis=1)
            for scores, classes in zip(output.scores, output.classes, strict=True)
        ]
    )
