"""Handle a score that is the confidence in the predicted class."""

import numpy as np

from reporter.arrays import MISSING, FloatArray, IndexArray
from reporter.data.columns.fields import Field
from reporter.data.config import ModelColumns
from reporter.errors import InputError

_SAMPLE_ROW_COUNT = 1000  # most other scores are ruled out within these rows


def is_confidence(model: ModelColumns) -> bool:
    return isinstance(model.score_of, str) and model.score_of == "prediction"


def convert_confidence(
    values: FloatArray,
    predicted: IndexArray | None,
    score_class: int | None,
    field: Field,
    model: ModelColumns,
) -> FloatArray:
    """Convert confidences to the probability of `score_class`, or keep them if it is None.

    `score_class` is None for three or more classes. A row without a prediction gets NaN.
    """
    option = model.argument_names.score_of
    if predicted is None:
        raise InputError(
            f"if `{option}=` is 'prediction', `{model.argument_names.prediction}=` is required "
            "and `threshold=` must be omitted"
        )
    if (values < 0).any() or (values > 1).any():
        raise InputError(
            f"if `{option}=` is 'prediction', {field.description} must be in the range [0, 1]; "
            f"got values from {np.nanmin(values):g} to {np.nanmax(values):g}"
        )
    values = np.where(predicted == MISSING, np.nan, values)
    if score_class is None:
        return values
    # Rounding makes the complement of 0.7 tie with a confidence of 0.3.
    complement = (1 - values.astype(np.float64)).round(15)
    return np.where(predicted == score_class, values, complement)


def is_in_confidence_range(values: FloatArray) -> bool:
    """Return whether all `values` are in [0.5, 1], as binary confidences are."""
    return not (
        (values[:_SAMPLE_ROW_COUNT] < 0.5).any() or (values < 0.5).any() or (values > 1).any()
    )


def check_separable_by_threshold(
    values: FloatArray, predicted: IndexArray, field: Field, model: ModelColumns
) -> None:
    """Raise `InputError` if no threshold on `values` separates the two predicted classes.

    A class's score has such a threshold, and a confidence does not.
    """
    has_score = ~np.isnan(values)
    first_scores = values[has_score & (predicted == 0)]
    second_scores = values[has_score & (predicted == 1)]
    if not (len(first_scores) and len(second_scores)):
        return
    if first_scores.max() > second_scores.min() and second_scores.max() > first_scores.min():
        raise InputError(
            f"{field.description} appears to be the confidence in the predicted class, as no "
            f"value is below 0.5; if so, set `{model.argument_names.score_of}=` to 'prediction'; "
            "otherwise, set the option to the class that the scores refer to"
        )
