"""Collect an estimator's predictions and scores, and arrange the scores by class."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
lazy from sklearn.base import clone, is_classifier, is_regressor
lazy from sklearn.utils import _safe_indexing
lazy from sklearn.utils.parallel import Parallel, delayed

from reporter.api.estimators.splits import Split, take_features
from reporter.arrays import FloatArray
from reporter.data.labels.normalization import ClassSet, get_class_index
from reporter.data.scores.softmax import compute_softmax
from reporter.errors import InputError, format_type, warn_about_input

_SCORE_METHODS = ("predict_proba", "decision_function")  # in order of preference
# Scores with a row sum other than 1 rank the classes, and get no calibration metrics.
_MARGIN_ROW_SUM = 2


@dataclass(frozen=True)
class ModelOutput:
    """The output of one fitted estimator on its test rows."""

    classes: list[Any]
    predictions: Any
    score_method: str | None
    scores: Any  # the result of `score_method`


def check_classifier(model: Any, argument: str, *, must_be_fitted: bool) -> None:
    """Raise InputError unless `model`, the value of `argument`, is a usable classifier."""
    if isinstance(model, type):
        raise InputError(
            f"{argument} must be an estimator; got the class {model.__name__}; pass an instance, "
            f"such as {model.__name__}()"
        )
    has_tags = hasattr(model, "__sklearn_tags__")
    if must_be_fitted and hasattr(model, "classes_") and hasattr(model, "predict"):
        return
    name = describe_estimator(model)
    if has_tags and is_regressor(model):
        raise InputError(
            f"{argument} must be a classifier; got the regressor {name}; for RMSE, R² and MAE, "
            "pass its predictions to reporter.caret.post_resample"
        )
    if not (has_tags and is_classifier(model)):
        raise InputError(
            f"{argument} must be a scikit-learn classifier; got {format_type(model)}; to evaluate "
            "another model, pass its predictions to reporter.evaluate"
        )
    if must_be_fitted and getattr(model, "refit", True) is False:
        raise InputError(
            f"{argument} has no best estimator, as {name} has refit=False; fit it with refit=True, "
            "or pass it to reporter.caret.train_summary"
        )
    if must_be_fitted:
        raise InputError(
            f"{argument} is not fitted, as {name} has no `classes_`; call its `fit` method on the "
            "training rows, or pass `cv=` to fit a clone in each fold"
        )


def describe_estimator(model: Any) -> str:
    """Return the class name of `model`, with that of the estimator that it wraps."""
    if steps := getattr(model, "steps", None):
        return f"{describe_estimator(steps[-1][1])} pipeline"
    inner = model.get_params(deep=False).get("estimator") if hasattr(model, "get_params") else None
    name = type(model).__name__
    return f"{name} of {describe_estimator(inner)}" if hasattr(inner, "fit") else name


def predict_outputs(model: Any, features: Any) -> ModelOutput:
    """Return the predictions of the fitted `model`, with the scores of its preferred method."""
    predictions = np.asarray(to_dense(model.predict(features)))
    classes = list(model.classes_)
    method = next((name for name in _SCORE_METHODS if hasattr(model, name)), None)
    if method == "decision_function" and len(classes) > 2 and _scores_class_pairs(model):
        warn_about_input(
            "the estimator's decision function scores pairs of classes, so the report has no "
            "metrics from scores; set decision_function_shape='ovr' on the estimator"
        )
        method = None
    scores = None if method is None else getattr(model, method)(features)
    return ModelOutput(classes, predictions, method, scores)


def to_dense(matrix: Any) -> Any:
    """Convert a sparse `matrix` to an array, and return anything else unchanged."""
    return matrix.toarray() if hasattr(matrix, "toarray") else matrix


def predict_out_of_fold(
    model: Any, features: Any, target: Any, splits: Sequence[Split]
) -> list[ModelOutput]:
    """Fit a clone of `model` on each training set, and return its output on the test set.

    `joblib.parallel_config` sets the number of concurrent fits.
    """
    fit = delayed(_fit_and_predict)
    return list(Parallel()(fit(clone(model), features, target, split) for split in splits))


def find_score_method(outputs: Iterable[ModelOutput]) -> str | None:
    """Return the method that gave the scores of all `outputs`, or None if there is no such one."""
    methods = {output.score_method for output in outputs}
    return methods.pop() if len(methods) == 1 else None


def build_model_columns(outputs: Sequence[ModelOutput], classes: ClassSet) -> dict[str, Any]:
    """Return the `prediction`, and any `score` and `score_of`, of the concatenated `outputs`."""
    predictions = np.concatenate([output.predictions for output in outputs])
    if predictions.size != len(predictions):
        raise InputError(
            "the estimator predicts several outputs for each row; if they are label indicators, "
            "pass them all as `y`, with `multilabel=True`"
        )
    columns: dict[str, Any] = {"prediction": predictions.reshape(-1)}
    if (method := find_score_method(outputs)) is None:
        return columns
    if method == "decision_function" and len(classes.labels) == 2:
        margins = np.concatenate([output.scores for output in outputs])
        if margins.ndim == 1:
            return columns | {"score": margins, "score_of": outputs[0].classes[1]}
    matrices = [_build_score_matrix(output, method, classes) for output in outputs]
    return columns | {"score": np.concatenate(matrices)}


def _fit_and_predict(model: Any, features: Any, target: Any, split: Split) -> ModelOutput:
    train, test = split
    model.fit(take_features(model, features, train, train), _safe_indexing(target, train))
    return predict_outputs(model, take_features(model, features, test, train))


def _build_score_matrix(output: ModelOutput, method: str, classes: ClassSet) -> FloatArray:
    """Return a column for each of `classes`, with 0 for one that the training rows lacked."""
    scores = np.asarray(output.scores)
    if method == "decision_function":
        margins = np.column_stack([np.zeros(len(scores)), scores]) if scores.ndim == 1 else scores
        scores = _MARGIN_ROW_SUM * compute_softmax(margins)
    if scores.shape[1:] != (len(output.classes),):
        raise InputError(
            f"the estimator's `{method}` returned an array of shape {scores.shape}, but one column "
            f"is required for each of its {len(output.classes)} classes; pass the predictions to "
            "reporter.evaluate"
        )
    matrix = np.zeros((len(scores), len(classes.labels)), np.result_type(scores, np.float32))
    matrix[:, [get_class_index(classes, label, "`classes_`") for label in output.classes]] = scores
    return matrix


def _scores_class_pairs(model: Any) -> bool:
    """Return whether the decision function is one-vs-one. With 3 classes, it also has 3 columns."""
    return any(
        getattr(estimator, "decision_function_shape", None) == "ovo"
        for estimator in _iter_delegates(model)
    )


def _iter_delegates(model: Any) -> Iterator[Any]:
    """Yield `model`, then each fitted estimator to which it forwards `decision_function`."""
    while model is not None:
        yield model
        if steps := getattr(model, "steps", None):
            model = steps[-1][1]
        else:
            names = ("best_estimator_", "final_estimator_", "estimator_")
            model = next((getattr(model, name) for name in names if hasattr(model, name)), None)
