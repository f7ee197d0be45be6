"""Arrange multilabel scores by label, and derive label sets from them with a threshold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from reporter.arrays import MISSING, FloatArray, IndexArray
from reporter.bit_matrix import BitMatrix
from reporter.data.aggregated import Scores
from reporter.data.columns.column_set import ColumnSet
from reporter.data.columns.fields import Field
from reporter.data.config import DataConfig
from reporter.data.label_sets.naming import ColumnGroup
from reporter.data.label_sets.table import encode_rows
from reporter.data.labels.normalization import ClassSet
from reporter.data.scores.reader import ModelScores
from reporter.data.scores.softmax import compute_range
from reporter.data.scores.thresholds import check_common_scale, check_threshold_range
from reporter.errors import InputError
from reporter.formatting import join_quoted_names


@dataclass(frozen=True)
class ScoreColumns:
    """The score columns of one model, before they are matched with the labels."""

    group: ColumnGroup
    fields: list[Field]  # one for each column, or a single one for a matrix
    columns: Sequence[FloatArray | InputError]  # an error is raised only if its column is used

    @classmethod
    def from_fields(
        cls, fields: list[Field], columns: ColumnSet, parse_errors: Mapping[Field, InputError]
    ) -> ScoreColumns:
        option = fields[0].option
        values: list[Any] = [parse_errors.get(field) or columns.values[field] for field in fields]
        if fields[0].score_class is not None:
            names = [field.score_class for field in fields]
            has_column_names = not fields[0].is_detected and all(
                field.position is None or field.column_name == field.score_class for field in fields
            )
            return cls(
                ColumnGroup(option, len(names), names, has_column_names, True), fields, values
            )
        if values[0].ndim == 1:
            raise InputError(
                f"`{option}=` specifies 1 column, but `multilabel=` requires a score for each "
                "label; pass a matrix, a list of columns, or a pattern such as 'score_{class}'"
            )
        return cls(
            ColumnGroup(option, values[0].shape[1], None, is_score=True), fields, values[0].T
        )

    def to_model_scores(self, labels: Sequence[object], classes: ClassSet) -> ModelScores:
        """Return a column for each of `classes`, given the `labels` of these columns."""
        indices_by_class: dict[int | None, list[int]] = {}
        for index, label in enumerate(labels):
            indices_by_class.setdefault(classes.find_index(label), []).append(index)
        matches = [indices_by_class.get(i, []) for i in range(len(classes.labels))]
        if invalid := [classes.labels[i] for i, indices in enumerate(matches) if len(indices) != 1]:
            raise InputError(
                f"`{self.group.option}=` must have exactly one column for "
                f"{join_quoted_names(invalid)}; got columns for {join_quoted_names(labels)}; use "
                "a pattern such as 'p_{class}', or pass a mapping from label to column"
            )
        used_columns = []
        for (index,) in matches:
            if isinstance(column := self.columns[index], InputError):
                raise column
            if column.ndim > 1:
                raise InputError(
                    f"a column of `{self.group.option}=` has {column.shape[1]} scores per row but "
                    "is assigned to a single label; pass one score per row"
                )
            used_columns.append(column)
        matrix = np.stack(used_columns).T
        fields = [self.fields[index] for (index,) in matches] if self.group.names else self.fields
        return ModelScores(
            Scores(matrix.astype(np.float64, copy=False), None), fields, matrix.dtype
        )


def predict_label_sets(
    scores: Mapping[str, ModelScores], label_sets: BitMatrix, config: DataConfig
) -> tuple[BitMatrix, dict[str, IndexArray]]:
    """Return `label_sets` with the predicted sets appended, and each model's code for each entry.

    A label is predicted if its score reaches the model's threshold. A row with a missing score has
    a missing prediction. Models without a threshold are omitted.
    """
    matrices, missing_masks = [], {}
    for name, model_scores in scores.items():
        model, values = config.models[name], model_scores.scores.values
        if model.threshold is None:
            continue
        assert not isinstance(model.threshold, str)
        check_threshold_range(values, model.threshold, model)
        matrices.append(BitMatrix.from_dense(values >= model_scores.dtype.type(model.threshold)))
        missing_masks[name] = np.isnan(values).any(axis=1)
    if not matrices:
        return label_sets, {}
    check_common_scale({name: scores[name].scores for name in missing_masks}, config)
    label_sets, (_, *codes) = encode_rows([label_sets, *matrices])
    return label_sets, {
        name: np.where(is_missing, MISSING, model_codes)
        for (name, is_missing), model_codes in zip(missing_masks.items(), codes, strict=True)
    }


def compute_set_confidences(
    values: FloatArray, label_sets: BitMatrix, predictions: IndexArray
) -> FloatArray:
    """Return the model's confidence in each predicted set, or NaN if an output is missing.

    For probabilities it is the probability of that set if the labels are independent. For other
    scores it is the smallest margin from 0, as in a decision function.
    """
    is_predicted = label_sets[predictions.clip(0)].to_dense()
    min_score, max_score = compute_range(values)
    if min_score >= 0 and max_score <= 1:
        confidences = np.where(is_predicted, values, 1 - values).prod(axis=1)
    else:
        confidences = np.where(is_predicted, values, -values).min(axis=1)
    return np.where(predictions == MISSING, np.nan, confidences)
