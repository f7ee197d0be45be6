"""Derive predictions from scores, and check that a threshold is on the scores' scale."""

from collections.abc import Collection, Mapping

import numpy as np

from reporter.arrays import MISSING, FloatArray, IndexArray
from reporter.data.aggregated import Scores, SelectedThreshold
from reporter.data.config import DataConfig, ModelColumns
from reporter.data.scores.reader import ModelScores
from reporter.errors import InputError
lazy from reporter.data.scores.softmax import compute_range

_POINT_SCALE_LOWER_BOUND = 10  # a maximum score above this marks a scale of points


def predict_from_scores(
    scores: Mapping[str, ModelScores],
    config: DataConfig,
    models_with_predictions: Collection[str],
    selected_thresholds: Mapping[str, SelectedThreshold],
) -> dict[str, IndexArray]:
    """Return each entry's predicted class, for the models that have scores but no predictions.

    A threshold takes precedence over the top score. A model with neither is omitted, unless it
    must predict.
    """
    predictions = {}
    for name, model_scores in scores.items():
        model = config.models[name]
        if name in models_with_predictions:
            continue
        if model.threshold is not None and model_scores.scores.class_index is not None:
            selected = selected_thresholds.get(name)
            threshold = selected.value if selected else _validate_threshold(model_scores, model)
            predictions[name] = _apply_threshold(model_scores, threshold)
        elif model_scores.top_class is not None:
            predictions[name] = model_scores.top_class
        elif model.requires_prediction and not config.policy.allow_scores_alone:
            raise InputError(
                "the model has scores but no predictions; set `prediction=` to the column of "
                "predicted classes, or set `threshold=` to a threshold that was chosen before "
                "this evaluation"
            )
    check_common_scale({name: scores[name].scores for name in predictions}, config)
    return predictions


def _validate_threshold(model_scores: ModelScores, model: ModelColumns) -> float:
    """Return the threshold of `model`, which must be a number on the scale of its scores."""
    threshold = model.threshold
    assert isinstance(threshold, int | float)
    if model_scores.is_softmax:
        _check_softmax_threshold(threshold, model)
    check_threshold_range(model_scores.scores.values[:, 0], threshold, model)
    return threshold


def _apply_threshold(model_scores: ModelScores, threshold: float) -> IndexArray:
    """Return the scored class where a score reaches `threshold`, and the other class elsewhere."""
    values, score_class = model_scores.scores.values[:, 0], model_scores.scores.class_index
    assert score_class is not None
    meets_threshold = values >= model_scores.dtype.type(threshold)
    predicted: IndexArray = np.where(meets_threshold, score_class, 1 - score_class)
    predicted[np.isnan(values)] = MISSING
    return predicted


def _check_softmax_threshold(threshold: float, model: ModelColumns) -> None:
    """Raise `InputError` if `threshold` is not a probability, such as the logit 0."""
    if not 0 < threshold < 1:
        raise InputError(
            "`threshold=` must be in the range (0, 1), as the logits of "
            f"`{model.argument_names.score}=` are converted to probabilities with softmax; got "
            f"{threshold:g}; pass a probability, or a single score column to keep the logit scale"
        )


def check_common_scale(scores_by_model: Mapping[str, Scores], config: DataConfig) -> None:
    """Raise `InputError` if models with probabilities and with point scores share a threshold.

    A threshold of 0.35 is within the range of points from 0 to 100, but is on another scale.
    """
    if len(scores_by_model) < 2:
        return
    ranges = {name: compute_range(scores.values) for name, scores in scores_by_model.items()}
    probability_thresholds = {
        config.models[name].threshold
        for name, (min_score, max_score) in ranges.items()
        if min_score >= 0 and max_score <= 1
    }
    for name, (min_score, max_score) in ranges.items():
        model = config.models[name]
        is_point_scale = max_score > _POINT_SCALE_LOWER_BOUND
        if (
            is_point_scale
            and isinstance(model.threshold, int | float)
            and model.threshold in probability_thresholds
        ):
            raise _build_scale_error(model.threshold, model, min_score, max_score)


def check_threshold_range(scores: FloatArray, threshold: float, model: ModelColumns) -> None:
    """Raise `InputError` if `threshold` is on a different scale from `scores`.

    For probabilities, that is a threshold below 0, or above 1 if any score is a fraction. For other
    scores, it is an out-of-range threshold in (0, 1), or one farther from them than their range.
    """
    min_score, max_score = compute_range(scores)
    if min_score <= threshold <= max_score or np.isnan(min_score):
        return
    if min_score >= 0 and max_score <= 1:
        if threshold > 1 and (scores % 1 > 0).any():
            raise InputError(
                f"`threshold=` is {threshold:g}, but no score in `{model.argument_names.score}=` "
                "is greater than 1; pass a proportion, such as 0.5 for 50%"
            )
        is_out_of_range = threshold < 0
    else:
        distance = max(min_score - threshold, threshold - max_score)
        is_out_of_range = 0 < threshold < 1 or distance > max_score - min_score
    if is_out_of_range:
        raise _build_scale_error(threshold, model, min_score, max_score)


def _build_scale_error(
    threshold: float, model: ModelColumns, min_score: float, max_score: float
) -> InputError:
    return InputError(
        f"`threshold=` is {threshold:g}, but `{model.argument_names.score}=` ranges from "
        f"{min_score:g} to {max_score:g}; pass a threshold on the same scale, or pass the model's "
        f"predicted classes as `{model.argument_names.prediction}=`"
    )
