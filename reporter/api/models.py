"""Resolve the models that the options name: the candidate, baselines and a stored report."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any, TypedDict

from reporter.config.model_names import BASELINE, CANDIDATE
from reporter.config.options import Config
from reporter.data.config import ModelArgumentNames, ModelColumns
from reporter.errors import InputError, format_type
from reporter.formatting import join_quoted_names, quote_name
from reporter.requirements.threshold_rules import parse_threshold_rule

MAX_MODELS = 20
_MAX_NAME_LENGTH = 200
_BASELINE_ARGUMENTS = ModelArgumentNames("baseline", "baseline_score", "baseline_score_of")


class BaselineColumns(TypedDict, total=False):
    """One model of `baselines=`. It needs a prediction, a score or both."""

    prediction: Any
    score: Any
    score_of: object
    threshold: float | str


def resolve_models(config: Config) -> dict[str, ModelColumns]:
    """Return the columns of each model, the candidate first.

    `config.threshold` also applies to a baseline that has no threshold of its own.
    """
    candidate = {
        "prediction": config.prediction,
        "score": config.score,
        "score_of": config.score_of,
    }
    baseline = {
        "prediction": config.baseline,
        "score": config.baseline_score,
        "score_of": config.baseline_score_of,
    }
    baselines, threshold = config.baselines, config.threshold
    if not isinstance(baselines, Mapping | None):
        raise InputError(
            "`baselines=` must be a mapping from model name to columns, such as "
            f"{{'tree': {{'score': 'tree_score'}}}}; got {format_type(baselines)}"
        )
    baselines = baselines or {}
    if len(baselines) >= MAX_MODELS:
        raise InputError(
            f"the number of models, including the candidate, must be at most {MAX_MODELS}; got "
            f"{len(baselines) + 1:,}; remove models from `baselines=`"
        )
    models = {
        CANDIDATE: _resolve_model(
            candidate, threshold, ModelArgumentNames(), requires_prediction=True
        )
    }
    if any(value is not None for value in baseline.values()):
        models[BASELINE] = _resolve_model(baseline, threshold, _BASELINE_ARGUMENTS)
    for name, columns in baselines.items():
        if str(name) in models or not 0 < len(str(name)) <= _MAX_NAME_LENGTH:
            raise InputError(
                "a model name in `baselines=` must be unique, must not be reserved and must have "
                f"1 to {_MAX_NAME_LENGTH} characters; got {quote_name(name)}; rename the model"
            )
        models[str(name)] = _resolve_named_baseline(str(name), columns, threshold)

    candidate_has_score = candidate["score"] is not None
    if threshold is not None and not candidate_has_score:
        raise InputError("`threshold=` requires `score=`")
    if threshold is not None and candidate["prediction"] is not None:
        raise InputError(
            "`prediction=` and `threshold=` are mutually exclusive, because both determine the "
            "predicted classes; pass only one"
        )
    for model in models.values():
        if model.score is not None and not candidate_has_score:
            option = model.argument_names.score
            raise InputError(
                f"`{option}=` requires the candidate model's scores for the comparison; pass "
                "`score=`"
            )
    return models


def _resolve_named_baseline(name: str, columns: Any, threshold: object) -> ModelColumns:
    """Validate the entry `name` of `baselines=`; `threshold` is its default threshold."""
    if not isinstance(columns, Mapping):
        columns = {"prediction": columns}
    known_keys = list(BaselineColumns.__annotations__)
    unknown_keys = [key for key in columns if key not in known_keys]
    if unknown_keys:
        raise InputError(
            f"the model {quote_name(name)} in `baselines=` has unknown keys "
            f"({join_quoted_names(unknown_keys)}); the valid keys are "
            f"{join_quoted_names(known_keys)}"
        )
    model_threshold = columns.get("threshold")
    if model_threshold is not None and columns.get("prediction") is not None:
        raise InputError(
            f"the model {quote_name(name)} in `baselines=` has both ‘prediction’ and ‘threshold’, "
            "which are mutually exclusive; pass only one"
        )
    argument_names = ModelArgumentNames(
        *(f"{name} {key}" for key in ("prediction", "score", "score_of"))
    )
    return _resolve_model(
        columns, threshold if model_threshold is None else model_threshold, argument_names
    )


def _resolve_model(
    columns: Mapping[str, Any],
    threshold: object,
    argument_names: ModelArgumentNames,
    requires_prediction: bool = False,
) -> ModelColumns:
    """Validate one model's `columns` and `threshold`, which applies only without a prediction."""
    prediction, score, score_of = map(columns.get, ("prediction", "score", "score_of"))
    if isinstance(threshold, Real) and math.isfinite(threshold):
        threshold = float(threshold)
    elif threshold is not None:
        threshold = parse_threshold_rule(threshold).text
    if score_of is not None and score is None:
        raise InputError(f"`{argument_names.score_of}=` requires `{argument_names.score}=`")
    if prediction is None and score is None and not requires_prediction:
        raise InputError(
            f"a baseline requires `{argument_names.prediction}=` or `{argument_names.score}=`"
        )
    applied_threshold = threshold if prediction is None else None
    return ModelColumns(
        prediction, score, score_of, applied_threshold, requires_prediction, argument_names
    )
