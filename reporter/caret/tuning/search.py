"""Read the candidates of a fitted scikit-learn `GridSearchCV` or `RandomizedSearchCV`."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from inspect import isroutine
from numbers import Integral, Real
from typing import Any

import numpy as np
lazy from sklearn import base, model_selection, pipeline

from reporter.caret.r_numbers import is_defined
from reporter.caret.r_statistics import compute_r_standard_deviation
from reporter.caret.schemes import ResamplingScheme
from reporter.caret.tuning.candidates import (
    CandidateTable,
    Metric,
    Parameter,
    ParameterValue,
    TrainingDescription,
)
from reporter.errors import InputError, warn_about_input
from reporter.formatting import format_count, format_quantity

# Only scorers with caret's definition are renamed: r2 differs from caret's Rsquared.
_CARET_NAMES = {
    "accuracy": "Accuracy",
    "roc_auc": "ROC",
    "neg_log_loss": "logLoss",
    "neg_root_mean_squared_error": "RMSE",
    "neg_mean_absolute_error": "MAE",
}
_SINGLE_METRIC_KEY = "score"  # as in `mean_test_score`
_SCORER_FUNCTION = re.compile(r"make_scorer\((\w+)")
_DEFAULT_TEST_SIZE = {"GroupShuffleSplit": 0.2, "ShuffleSplit": 0.1, "StratifiedShuffleSplit": 0.1}


@dataclass(frozen=True)
class SearchResults:
    """The candidates of a search, and how the search itself selected one."""

    table: CandidateTable
    metric_names: Mapping[str, str]  # the table's name for each of scikit-learn's names
    refit_metric: str | None
    best_index: int | None  # None for several metrics with `refit=False`
    has_refit_function: bool


def read_search_results(search: Any) -> SearchResults:
    """Return the candidates of `search`, in the order of its `cv_results_`."""
    if not hasattr(search, "cv_results_") or not hasattr(search, "n_splits_"):
        raise InputError(
            f"the {type(search).__name__} has no `cv_results_`; pass a GridSearchCV or "
            "RandomizedSearchCV after calling its `fit`"
        )
    results = search.cv_results_
    if "n_resources" in results:
        raise InputError(
            "a successive halving search scores its candidates on different amounts of data, so "
            "they do not form one table; pass a GridSearchCV or RandomizedSearchCV"
        )
    candidates = [dict(candidate) for candidate in results["params"]]
    parameters = {
        name: Parameter.from_values(
            [
                convert_search_value(values[name]) if name in values else None
                for values in candidates
            ]
        )
        for name in sorted({name for values in candidates for name in values})
    }
    metrics: dict[str, Metric] = {}
    names: dict[str, str] = {}
    for key in (key.removeprefix("mean_test_") for key in results if key.startswith("mean_test_")):
        scorer_name, is_negated = _describe_scorer(search, key)
        name = _CARET_NAMES.get(
            scorer_name, scorer_name.removeprefix("neg_") if is_negated else scorer_name
        )
        name = key if name in metrics else name
        names[key] = names[scorer_name] = name
        metrics[name] = _read_metric(search, key, is_negated)
    _warn_about_failures(metrics)
    return SearchResults(
        CandidateTable(candidates, parameters, metrics, [search.n_splits_] * len(candidates)),
        names,
        refit_metric=names.get(search.refit) if isinstance(search.refit, str) else None,
        best_index=int(search.best_index_) if hasattr(search, "best_index_") else None,
        has_refit_function=callable(search.refit),
    )


def convert_search_value(value: object) -> ParameterValue:
    """Return a number as such, and any other parameter value as Python shows it, on one line."""
    if isinstance(value, Real) and not isinstance(value, bool) and not math.isnan(value):
        return int(value) if isinstance(value, Integral) else float(value)
    if isinstance(value, str):
        return str(value)
    return value.__name__ if isroutine(value) else " ".join(str(value).split())


def describe_search(search: Any, sample_count: int | None) -> TrainingDescription:
    """Return the lines above the table. A search does not store its number of samples."""
    scheme = _describe_splitter(search.cv, search.n_splits_)
    training_sizes = []
    if isinstance(search.cv, model_selection.LeaveOneOut):
        sample_count = search.n_splits_
    if sample_count and not isinstance(scheme, str) and _has_equal_folds(search.cv):
        size, remainder = divmod(sample_count, scheme.number)
        training_sizes = [sample_count - size - (i < remainder) for i in range(scheme.number)]
        training_sizes *= scheme.repeats
    *transformers, model = _list_step_names(search)
    classes = getattr(search, "classes_", ())  # it requires `refit`
    return TrainingDescription(
        scheme,
        sample_count,
        training_sizes,
        classes=[str(label) for label in classes if np.ndim(label) == 0],
        label=model,
        predictor_count=getattr(search, "n_features_in_", None),
        preprocess=", ".join(transformers) or None,
    )


def _describe_scorer(search: Any, key: str) -> tuple[str, bool]:
    """Return the name of the scorer under `key`, and whether its scores are a negated loss."""
    scorer = search.scorer_
    if isinstance(scorer, Mapping):
        scorer = scorer[key]
    # A scorer's sign has no public attribute, but its repr shows the arguments of `make_scorer`.
    is_negated = "greater_is_better=False" in repr(scorer)
    if search.multimetric_:
        return key, is_negated or key.startswith("neg_")
    if isinstance(search.scoring, str):
        return search.scoring, is_negated
    if search.scoring is None:
        return _get_default_scorer_name(search.estimator), False
    match = _SCORER_FUNCTION.match(repr(scorer))
    return match[1] if match else _SINGLE_METRIC_KEY, is_negated


def _get_default_scorer_name(estimator: Any) -> str:
    """Return the name of the metric that the `score` method of `estimator` computes."""
    while isinstance(estimator, pipeline.Pipeline):
        estimator = estimator.steps[-1][1]
    if getattr(type(estimator), "score", None) is base.RegressorMixin.score:
        return "r2"
    return "accuracy" if isinstance(estimator, base.ClassifierMixin) else _SINGLE_METRIC_KEY


def _read_metric(search: Any, key: str, is_negated: bool) -> Metric:
    """Return scikit-learn's means, with the sample standard deviations that caret reports."""
    results = search.cv_results_
    scores = np.column_stack([results[f"split{i}_test_{key}"] for i in range(search.n_splits_)])
    means = np.asarray(results[f"mean_test_{key}"], np.float64)
    return Metric(
        (0 - means if is_negated else means).tolist(),
        [
            compute_r_standard_deviation(row.tolist()) if np.isfinite(row).all() else None
            for row in scores
        ],
        maximize=not is_negated,
    )


def _warn_about_failures(metrics: Mapping[str, Metric]) -> None:
    by_candidate = list(zip(*(metric.means for metric in metrics.values()), strict=True))
    if failed_count := sum(not all(map(is_defined, means)) for means in by_candidate):
        warn_about_input(
            f"a fit or a score failed for {format_count(failed_count)} of "
            f"{format_quantity(len(by_candidate), 'candidate')}, whose mean is therefore NaN"
        )


def _describe_splitter(cv: Any, split_count: int) -> ResamplingScheme | str:
    """Return caret's equivalent of the splitter `cv`, or else its name."""
    name = type(cv).__name__
    if isinstance(cv, model_selection.LeaveOneOut):
        return ResamplingScheme("LOOCV", split_count)
    if isinstance(cv, model_selection.RepeatedKFold | model_selection.RepeatedStratifiedKFold):
        return ResamplingScheme("repeatedcv", split_count // cv.n_repeats, cv.n_repeats)
    if cv is None or isinstance(cv, Integral) or name.endswith("KFold"):
        return ResamplingScheme("cv", split_count)
    if name in _DEFAULT_TEST_SIZE:
        p = cv.train_size or 1 - (cv.test_size or _DEFAULT_TEST_SIZE[name])
        if 0 < p < 1:  # an integer size is a number of rows
            return ResamplingScheme("LGOCV", split_count, p=p)
    name = name if hasattr(cv, "get_n_splits") else "Predefined"
    return f"{name} ({format_quantity(split_count, 'split')})"


def _has_equal_folds(cv: Any) -> bool:
    """Return whether the sizes of the folds of `cv` differ by at most one, the larger first."""
    return cv is None or isinstance(
        cv,
        Integral
        | model_selection.KFold
        | model_selection.StratifiedKFold
        | model_selection.RepeatedKFold
        | model_selection.RepeatedStratifiedKFold
        | model_selection.LeaveOneOut,
    )


def _list_step_names(search: Any) -> list[str]:
    """Return the class of each step of the estimator, or its name if the search replaces it."""
    if not isinstance(search.estimator, pipeline.Pipeline):
        return [type(search.estimator).__name__]
    tuned_names = {name for values in search.cv_results_["params"] for name in values}
    *transformers, (model_name, model) = search.estimator.steps
    return [
        *(
            name if name in tuned_names else type(step).__name__
            for name, step in transformers
            if name in tuned_names or not isinstance(step, str | None)  # "passthrough" is no step
        ),
        type(search.estimator if model_name in tuned_names else model).__name__,
    ]
