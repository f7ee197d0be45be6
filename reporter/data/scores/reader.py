"""Validate each model's scores, and arrange them by class."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from reporter.arrays import MISSING, FloatArray, IndexArray
from reporter.data.aggregated import Scores
from reporter.data.columns.column_set import ColumnSet
from reporter.data.columns.fields import Field
from reporter.data.config import CLASS_PLACEHOLDER, DataConfig, ModelColumns
from reporter.data.labels.normalization import ClassSet, get_class_index
from reporter.errors import InputError, warn_about_input
from reporter.formatting import join_quoted_names
lazy from reporter.data.scores.class_matching import match_score_fields
lazy from reporter.data.scores.column_order import resolve_column_order
lazy from reporter.data.scores.confidence import (
    check_separable_by_threshold,
    convert_confidence,
    is_confidence,
    is_in_confidence_range,
)
lazy from reporter.data.scores.softmax import compute_softmax, has_constant_row_sum, is_logit_matrix


@dataclass(frozen=True)
class ModelScores:
    """One model's scores, with the columns they were read from."""

    scores: Scores
    fields: list[Field]  # the columns that were used
    dtype: np.dtype[Any]  # before the cast to float64; a threshold is compared in this precision
    # Per entry, the class with the highest score. None unless it may serve as the prediction.
    top_class: IndexArray | None = None
    is_softmax: bool = False  # the columns held logits, and `scores` is their softmax


@dataclass(frozen=True)
class ScoreReader:
    """Convert the parsed score columns to one `ModelScores` per model."""

    columns: ColumnSet
    parse_errors: Mapping[Field, InputError]  # columns that match a pattern but failed to parse
    classes: ClassSet
    positive: int | None
    config: DataConfig
    cell_indices: IndexArray  # the cell index of each entry
    reference: IndexArray  # per cell
    predictions: Mapping[str, IndexArray]  # per cell, by model name

    def read_all(self) -> dict[str, ModelScores]:
        """Return the scores of every model that has any, by model name."""
        results = {}
        for name, model in self.config.models.items():
            fields = [field for field in self._score_fields if field.model == name]
            if not fields and model.score_of is not None:
                raise InputError(
                    f"`{model.argument_names.score_of}=` requires "
                    f"`{model.argument_names.score}=`; pass a score column, or omit "
                    f"`{model.argument_names.score_of}=`"
                )
            if fields and (result := self._read_model(model, fields, self.predictions.get(name))):
                results[name] = result
        return results

    @property
    def _score_fields(self) -> list[Field]:
        return [*self.columns.get_by_role("score"), *self.parse_errors]

    @property
    def _class_count(self) -> int:
        return len(self.classes.labels)

    def _read_model(
        self, model: ModelColumns, fields: list[Field], prediction: IndexArray | None
    ) -> ModelScores | None:
        """Return one model's scores, or None if they are optional and no column names a class."""
        is_unlabeled = fields[0].score_class is None
        if is_unlabeled and self.columns.values[fields[0]].ndim == 1:
            values = self._read_single_column(model, fields[0], prediction)
            return self._build_single_score(model, values, fields)
        if model.score_of is not None and (self._class_count > 2 or is_confidence(model)):
            raise InputError(
                f"`{model.argument_names.score_of}=` applies only to a single column of scores; "
                f"omit the option, or pass one column as `{model.argument_names.score}=`"
            )
        if is_unlabeled:
            return self._read_array(model, fields[0], prediction)
        return self._read_class_columns(model, fields, prediction)

    def _read_single_column(
        self, model: ModelColumns, field: Field, prediction: IndexArray | None
    ) -> FloatArray:
        values: FloatArray = self.columns.values[field]
        if is_confidence(model):
            if self.classes.aliases:
                raise InputError(
                    f"`names=` merges classes, so the confidence in {field.description} does not "
                    "apply to the merged class; pass one column per class as "
                    f"`{model.argument_names.score}=`"
                )
            predicted = None if prediction is None else prediction[self.cell_indices]
            return convert_confidence(values, predicted, self._get_score_class(model), field, model)
        if self._class_count > 2:
            raise InputError(
                f"`{model.argument_names.score}=` specifies 1 column, but there are "
                f"{self._class_count} classes ({join_quoted_names(self.classes.labels)}); pass "
                f"one column per class, such as 'score_{{class}}', or, if the column is the "
                f"confidence in the predicted class, set `{model.argument_names.score_of}=` to "
                "'prediction'"
            )
        is_class_assumed = model.score_of is None and self.config.policy.reject_confidence_scores
        if is_class_assumed and prediction is not None and is_in_confidence_range(values):
            check_separable_by_threshold(values, prediction[self.cell_indices], field, model)
        return values

    def _read_array(
        self, model: ModelColumns, field: Field, prediction: IndexArray | None
    ) -> ModelScores:
        """Read a 2-D array or list column, whose columns have no class names."""
        matrix: FloatArray = self.columns.values[field]
        is_softmax = self._needs_softmax(matrix)
        if is_softmax:
            matrix = compute_softmax(matrix)
        labels = (self.reference if prediction is None else prediction)[self.cell_indices]
        class_indices = resolve_column_order(field, matrix, self.classes, self.config, labels)
        matrix = self._sum_by_class(model, matrix, class_indices)
        return self._build_class_scores(model, matrix, [field], prediction, is_softmax)

    def _read_class_columns(
        self, model: ModelColumns, fields: list[Field], prediction: IndexArray | None
    ) -> ModelScores | None:
        """Read columns that are named after classes. Those that name no class are ignored."""
        fields_by_class = match_score_fields(fields, self.classes, self.config.names)
        unmatched_fields = fields_by_class.pop(None, [])
        if not fields_by_class and model.is_score_optional:
            return None
        score_class = None if self.config.policy.keep_raw_scores else self._get_score_class(model)
        required_classes = range(self._class_count) if score_class is None else [score_class]
        self._check_class_columns(model, fields, fields_by_class, required_classes)
        class_indices, class_fields = [], []
        for class_index in range(self._class_count):
            for field in fields_by_class.get(class_index, ()):
                if self._is_numeric_column(field):
                    class_indices.append(class_index)
                    class_fields.append(field)
        if score_class is not None and len(set(class_indices)) == len(class_fields) == 1:
            values = self.columns.values[class_fields[0]]
            return self._build_single_score(model, values, class_fields)

        matrix = self._stack_columns(class_fields)
        is_softmax = self._needs_softmax(matrix)
        if is_softmax and (extra_fields := self._filter_unused_fields(model, unmatched_fields)):
            # The percentages of a class that has no rows complete the row sums.
            is_softmax = is_logit_matrix(self._stack_columns(class_fields + extra_fields))
            if is_softmax:
                warn_about_input(
                    "softmax excludes the columns "
                    f"{join_quoted_names(f.column_name for f in extra_fields)} of "
                    f"`{model.argument_names.score}=`, which match no class; if these columns are "
                    "the logits of classes that have no rows, list every class in `levels=`"
                )
        if is_softmax:
            matrix = compute_softmax(matrix)
        matrix = self._sum_by_class(model, matrix, class_indices)
        result = self._build_class_scores(model, matrix, class_fields, prediction, is_softmax)
        if score_class is None or is_softmax or result.top_class is not None:
            return result
        return replace(result, fields=fields_by_class[score_class])

    def _check_class_columns(
        self,
        model: ModelColumns,
        fields: list[Field],
        fields_by_class: Mapping[int | None, list[Field]],
        required_classes: Sequence[int],
    ) -> None:
        """Raise `InputError` unless each of `required_classes` has numeric scores."""
        if missing_classes := [
            self.classes.labels[i] for i in required_classes if i not in fields_by_class
        ]:
            advice = "map the labels with `names=`, or pass a mapping from class to column"
            if not fields[0].is_detected:
                advice = f"use a pattern such as 'p_{{class}}', {advice}"
            raise InputError(
                f"`{model.argument_names.score}=` must have exactly one column for "
                f"{join_quoted_names(missing_classes)}; got columns for "
                f"{join_quoted_names(f.score_class for f in fields)}; {advice}"
            )
        for class_index in required_classes:
            for field in fields_by_class[class_index]:
                if field in self.parse_errors:
                    raise self.parse_errors[field]
                if self.columns.values[field].ndim > 1:
                    raise InputError(
                        f"{field.description} has {self.columns.values[field].shape[1]} scores "
                        "per row but is assigned to a single class; pass one score per row"
                    )

    def _is_numeric_column(self, field: Field) -> bool:
        return field not in self.parse_errors and self.columns.values[field].ndim == 1

    def _filter_unused_fields(self, model: ModelColumns, fields: list[Field]) -> list[Field]:
        """Return the numeric `fields` that may score a class that has no rows."""
        if isinstance(model.score, str) and model.score == CLASS_PLACEHOLDER:
            return []  # this pattern matches every column
        used_positions = {
            field.position
            for field in self._score_fields
            if self.classes.find_index(field.score_class) is not None or field.score_class is None
        } - {None}
        return [
            field
            for field in fields
            if self._is_numeric_column(field) and field.position not in used_positions
        ]

    def _stack_columns(self, fields: list[Field]) -> FloatArray:
        return np.stack([self.columns.values[field] for field in fields]).T

    def _needs_softmax(self, matrix: FloatArray) -> bool:
        # caret's summary functions use the scores as given, as they do in R.
        return not self.config.policy.keep_raw_scores and is_logit_matrix(matrix)

    def _sum_by_class(
        self, model: ModelColumns, matrix: FloatArray, class_indices: list[int]
    ) -> FloatArray:
        """Return one column per class, in class order. The columns of merged classes are summed."""
        if class_indices == list(range(self._class_count)):
            return matrix  # a copy may take gigabytes
        if len(class_indices) == len(set(class_indices)) == self._class_count:
            return matrix[:, np.argsort(class_indices)]
        if not has_constant_row_sum(matrix):
            raise InputError(
                f"`names=` merges classes, but the columns of `{model.argument_names.score}=` do "
                "not sum to 1 per row, so the scores cannot be summed; pass one score column per "
                "merged class"
            )
        sums = np.zeros((len(matrix), self._class_count))
        for class_index, column in zip(class_indices, matrix.T, strict=True):
            sums[:, class_index] += column
        # The sum of rounded probabilities may exceed 1.
        return sums if (matrix > 1).any() else sums.clip(max=1)

    def _build_single_score(
        self, model: ModelColumns, values: FloatArray, fields: list[Field]
    ) -> ModelScores:
        """Return the result for `values`, which score one class or are a confidence."""
        scores = Scores(
            values[:, None].astype(np.float64, copy=False), self._get_score_class(model)
        )
        return ModelScores(scores, fields, values.dtype)

    def _build_class_scores(
        self,
        model: ModelColumns,
        matrix: FloatArray,
        fields: list[Field],
        prediction: IndexArray | None,
        is_softmax: bool,
    ) -> ModelScores:
        """Return the result for `matrix`, which has one column per class."""
        score_class = None if self.config.policy.keep_raw_scores else self._get_score_class(model)
        top_class = None
        # Of two classes, a model that need not predict is compared by its scores alone.
        needs_prediction = prediction is None and (
            model.requires_prediction or self._class_count > 2
        )
        if needs_prediction and (score_class is None or model.threshold is None):
            top_class = matrix.argmax(axis=1)
            top_class[np.isnan(matrix).any(axis=1)] = MISSING
        if score_class is not None:
            if is_softmax and model.threshold is None and self.positive is not None:
                score_class = self.positive  # 1 - p would round small probabilities to ties
            matrix = matrix[:, [score_class]]
        scores = Scores(matrix.astype(np.float64, copy=False), score_class)
        return ModelScores(scores, fields, matrix.dtype, top_class, is_softmax)

    def _get_score_class(self, model: ModelColumns) -> int | None:
        """Return the index of the class whose score is used, or None for three or more classes."""
        if self._class_count > 2:
            return None
        if model.score_of is None or is_confidence(model):
            return 0 if self.positive is None else self.positive
        return get_class_index(self.classes, model.score_of, f"`{model.argument_names.score_of}=`")
