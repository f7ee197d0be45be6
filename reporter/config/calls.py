"""Decorators that inspect the arguments of a call before default values are applied."""

from collections.abc import Callable
from functools import wraps
from typing import Any
lazy from inspect import getfullargspec

from reporter.errors import InputError
lazy from reporter.config.toml_file import load_config

SCIKIT_LEARN_NAMES = {
    "y_true": "reference",
    "y_pred": "prediction",
    "y_score": "score",
    "y_prob": "score",
    "y_proba": "score",
    "pos_label": "positive",
    "labels": "levels",
    "target_names": "names",
    "sample_weight": "weights",
}


class CallError(InputError, TypeError):
    """A function was called with the arguments of scikit-learn or R."""


def reject_scikit_learn_calls[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Make `function` raise CallError, with the equivalent call, for scikit-learn arguments."""

    @wraps(function)
    def call_with_argument_check(*arguments: P.args, **keywords: P.kwargs) -> R:
        names = ["y_true", "y_pred"] if len(arguments) > 1 else []
        names += [name for name in keywords if name in SCIKIT_LEARN_NAMES and name not in names]
        if names:
            call = [f"{SCIKIT_LEARN_NAMES[name]}={name}" for name in names]
            if "y_true" not in names:
                call.insert(0, "...")
            raise CallError(
                f"{function.__name__} does not accept scikit-learn's arguments; call "
                f"reporter.{function.__name__}({', '.join(call)})"
            )
        return function(*arguments, **keywords)

    return call_with_argument_check


def accept_config_file[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Fill the arguments that a call omits from the TOML file in its `config` keyword.

    A key that `function` does not accept is ignored, so that one file serves every function.
    """

    @wraps(function)
    def call_with_config(*arguments: P.args, **keywords: P.kwargs) -> R:
        path: Any = keywords.get("config")
        defaults = {} if path is None else load_config(path)
        if arguments:
            defaults.pop("data", None)
        if defaults and not (spec := getfullargspec(function)).varkw:
            accepted_names = {*spec.args, *spec.kwonlyargs}
            defaults = {name: value for name, value in defaults.items() if name in accepted_names}
        keywords.update(defaults | keywords)
        return function(*arguments, **keywords)

    return call_with_config
