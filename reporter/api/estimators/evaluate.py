"""`evaluate_estimator`: predict with a scikit-learn classifier, and evaluate the predictions."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
lazy from sklearn.utils import indexable

from reporter.api.estimators import multilabel, outputs
from reporter.api.estimators.row_options import ColumnReader, RowSelector
from reporter.api.estimators.splits import CrossValidation, build_cross_validation, count_rows
from reporter.api.evaluate import evaluate
from reporter.api.report import Report
from reporter.arrays import MISSING, IndexArray
from reporter.config.calls import SCIKIT_LEARN_NAMES, accept_config_file
from reporter.config.model_names import BASELINE, CANDIDATE
from reporter.config.options import OPTIONS
from reporter.data.aggregated import MAX_GROUPS
from reporter.data.columns.ids import encode_ids
from reporter.data.config import ensure_list, expand_slice_features
from reporter.data.labels.classes import parse_levels
from reporter.data.labels.normalization import ClassSet, is_missing, parse_label
from reporter.errors import InputError, InputWarning, format_type, warn_about_input
from reporter.formatting import format_quantity, join_quoted_names, quote_name
from reporter.io.dictionary_encoding import dictionary_encode

# The options of `evaluate` that `model`, `X` and `y` replace.
_REPLACED_OPTIONS = frozenset({
    "reference", "prediction", "score", "score_of", "score_classes",
    "truth", "id", "encoding", "sheet", "skip_rows",
})  # fmt: skip
_CLASS_OPTIONS = ("positive", "levels", "names", "missing", "ignore_case")

type _Outputs = Mapping[str, Sequence[outputs.ModelOutput]]  # by model name, one for each split


@accept_config_file
def evaluate_estimator(
    model: Any,
    X: Any,
    y: Any,
    cv: Any = None,
    groups: Any = None,
    **options: Any,
) -> Report:
    """Evaluate a scikit-learn classifier, on a test set or by cross-validation.

    The predictions come from `predict`, and the scores from `predict_proba` or else
    `decision_function`. The estimator itself is not modified.

    Parameters
    ----------
    model : estimator
        A classifier, or a pipeline that ends in one. Without `cv`, it must be fitted.
    X : array-like, frame or sparse matrix
        The features. Without `cv`, these must be rows that `model` was not trained on.
    y : array-like
        The actual classes. With `multilabel=True`, a matrix or frame of label indicators.
    cv : int, splitter or iterable, optional
        Fit a clone of `model` on each training set, and evaluate it on the test set. An integer
        selects `StratifiedKFold`, or `StratifiedGroupKFold` with `groups`. An iterable yields
        (train, test) indices. A row that is in several test sets forms one cluster.
    groups : array-like or str, optional
        Each row's group, such as a patient. It is passed to the splitter, and the confidence
        intervals treat each group as one cluster.
    **options
        Arguments of `evaluate`, such as `positive`, `by` and `require`. A per-row option is an
        array with a value for each row of `X`, or the name of a column of `X`. `weights` applies
        to the metrics, and not to fitting. `baseline` and the values of `baselines` may also be
        estimators, which are fitted on the same splits.

    Returns
    -------
    Report
        The metrics of the pooled predictions. With `cv`, `Report.folds` has those of each fold.

    Raises
    ------
    InputError
        If `model` is not a classifier, if it is not fitted and there is no `cv`, or if the input
        or an option cannot be used.

    Examples
    --------
    >>> import reporter
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> report = reporter.evaluate_estimator(GaussianNB(), *load_iris(return_X_y=True), cv=5)
    >>> report.folds.query("metric == 'accuracy'")["estimate"].round(3).tolist()
    [0.933, 0.967, 0.933, 0.933, 1.0]
    """
    options = {name: value for name, value in options.items() if value is not None}
    options.pop("config", None)
    _check_option_names(options, is_cross_validated=cv is not None)
    if "slice_features" in options:
        options["slice_features"] = expand_slice_features(options["slice_features"])
    estimators = {CANDIDATE: model} | _extract_baseline_estimators(options)
    for name, estimator in estimators.items():
        argument = "`model`" if name == CANDIDATE else f"the baseline {quote_name(name)}"
        outputs.check_classifier(estimator, argument, must_be_fitted=cv is None)
    reader = ColumnReader(X, _count_feature_rows(X))
    is_multilabel = bool(options.get("multilabel"))
    target = (
        multilabel.read_indicator_target(reader, y) if is_multilabel else _read_target(reader, y)
    )
    if is_multilabel and hasattr(y, "columns"):
        options.setdefault("levels", list(y.columns))
    group_values = None if groups is None else reader.read_column("groups", groups)
    cluster_codes, cluster_name = _encode_clusters(reader, groups, options.pop("cluster", None))

    validation = None
    if cv is not None:
        if not is_multilabel:
            _check_class_options(target, options)
        (X,) = indexable(X)
        validation = build_cross_validation(cv, X, np.asarray(target), _to_array(group_values))
    # Every per-row option is validated before the first fit.
    selector = RowSelector(reader, validation.test_rows if validation else np.arange(len(target)))
    arguments = selector.select_options(options)
    arguments["reference"] = selector.take(target)
    facts = {"Estimator": outputs.describe_estimator(model)}
    if validation is None:
        results = {name: [outputs.predict_outputs(item, X)] for name, item in estimators.items()}
    else:
        group_codes = cluster_codes if groups is None else _encode_clusters(reader, groups, None)[0]
        facts["Validation"] = validation.describe() + _report_leakage(validation, group_codes)
        if "folds" not in options:
            arguments["folds"] = _build_folds(validation)
        if cluster_codes is None and validation.has_repeated_rows:
            cluster_codes, cluster_name = np.arange(len(target)), "observation"
        results = {
            name: outputs.predict_out_of_fold(item, X, np.asarray(target), validation.splits)
            for name, item in estimators.items()
        }
    arguments["cluster"] = cluster_codes is not None and selector.take(cluster_codes, cluster_name)
    if score_method := outputs.find_score_method(results[CANDIDATE]):
        facts["Estimator"] += f", scored by {score_method}"
    if isinstance(about := options.get("about", {}), Mapping):
        arguments["about"] = facts | dict(about)
    classes = None if is_multilabel else _find_classes(results, target, options)
    return evaluate(**arguments | _build_model_arguments(results, classes, arguments))


def _check_option_names(options: Mapping[str, Any], *, is_cross_validated: bool) -> None:
    if unknown_names := [name for name in options if name not in OPTIONS]:
        equivalent = SCIKIT_LEARN_NAMES.get(unknown_names[0])
        advice = (
            f"pass {quote_name(unknown_names[0])} as `{equivalent}=`"
            if equivalent and equivalent not in _REPLACED_OPTIONS
            else "it accepts the options of reporter.evaluate, such as `positive=` and `by=`"
        )
        raise InputError(
            f"evaluate_estimator has no option {join_quoted_names(unknown_names)}; {advice}"
        )
    if replaced_names := [name for name in options if name in _REPLACED_OPTIONS]:
        raise InputError(
            f"`{replaced_names[0]}=` does not apply to an estimator, as the rows come from `X`, "
            "`y` and `model`; omit the option, or call reporter.evaluate"
        )
    if is_cross_validated and options.get("folds", False) is not False:
        raise InputError(
            "`folds=` and `cv=` are mutually exclusive; to train on given folds, pass "
            "cv=sklearn.model_selection.PredefinedSplit(folds)"
        )


def _extract_baseline_estimators(options: dict[str, Any]) -> dict[str, Any]:
    """Remove the baselines that are estimators from `options`, and return them by name."""
    estimators = {}
    if hasattr(options.get("baseline"), "predict"):
        estimators[BASELINE] = options.pop("baseline")
    if isinstance(baselines := options.get("baselines"), Mapping):
        options["baselines"] = dict(baselines)
        for name in [name for name, value in baselines.items() if hasattr(value, "predict")]:
            if name in (CANDIDATE, *estimators):
                raise InputError(
                    f"the model name {quote_name(name)} in `baselines=` is reserved; "
                    "rename the model"
                )
            estimators[name] = options["baselines"].pop(name)
    return estimators


def _count_feature_rows(features: Any) -> int:
    is_table = getattr(features, "shape", ()) or isinstance(features, list | tuple)
    if not is_table:
        raise InputError(
            f"`X` must be an array, a frame, a sparse matrix or a list; got {format_type(features)}"
        )
    if not (row_count := count_rows(features)):
        raise InputError("`X` has no rows")
    return row_count


def _read_target(reader: ColumnReader, target: Any) -> Any:
    if isinstance(target, str | int):  # a column of `X` would also be a feature
        raise InputError(
            "`y` must be an array of classes; got a column name; pass that column as `y`, and "
            "drop it from `X`"
        )
    return reader.read_column("y", outputs.to_dense(target))


def _to_array(values: Any) -> Any:
    return None if values is None else np.asarray(values)


def _encode_clusters(
    reader: ColumnReader, groups: Any, cluster: Any
) -> tuple[IndexArray | None, str]:
    """Return each row's cluster code, from `cluster` or else `groups`, and the column's name."""
    option, column = ("groups", groups) if cluster is None else ("cluster", cluster)
    if column is None or column is False:
        return None, ""
    (codes,) = encode_ids([reader.read_column(option, column)], f"`{option}=`", ignore_case=False)
    # A row without an id is one cluster in all of its test sets.
    codes = np.where(codes == MISSING, codes.max() + 1 + np.arange(len(codes)), codes)
    name = column if isinstance(column, str | int) else getattr(column, "name", None)
    return codes, str(name or option)


def _check_class_options(target: Any, options: Mapping[str, Any]) -> None:
    """Raise InputError before any fit unless `target` has classes, and any positive one."""
    values = _list_distinct_values(target)
    labels = list(map(parse_label, values))
    if None in labels:
        raise InputError(
            "`y` contains missing values, on which no estimator can be fitted; remove those rows "
            "from `X` and `y`"
        )
    if any(
        label and label.is_fraction and isinstance(value, Real)
        for value, label in zip(values, labels, strict=True)
    ):
        raise InputError(
            "`y` contains fractional numbers, but a classifier requires classes; to evaluate a "
            "regression, pass its predictions to reporter.caret.post_resample"
        )
    if len(values) <= 2:
        class_options = {name: options[name] for name in _CLASS_OPTIONS if name in options}
        with warnings.catch_warnings(action="ignore", category=InputWarning):
            evaluate(reference=values, prediction=values, **class_options)


def _report_leakage(validation: CrossValidation, cluster_codes: IndexArray | None) -> str:
    """Warn if a split divides a cluster, and return that fact as a clause for page one."""
    if cluster_codes is None or not (count := validation.count_splits_sharing(cluster_codes)):
        return ""
    fact = f"training and test rows share clusters in {format_quantity(count, 'split')}"
    warn_about_input(
        f"{fact}, so the results may overstate the performance on new clusters; to keep each "
        "cluster whole, set `cv=` to a splitter that uses `groups=`, such as StratifiedGroupKFold"
    )
    return f"; {fact}"


def _build_folds(validation: CrossValidation) -> list[IndexArray] | None:
    if len(validation.splits) <= MAX_GROUPS:
        return validation.build_fold_columns()
    warn_about_input(
        f"`cv=` has {len(validation.splits):,} splits, which exceeds the limit of {MAX_GROUPS:,} "
        "folds, so only the pooled rows are evaluated"
    )
    return None


def _list_distinct_values(column: Any) -> list[object]:
    encoded = dictionary_encode(column, "`y`")
    return [encoded.values[code] for code in encoded.find_used_codes()]


def _find_classes(results: _Outputs, target: Any, options: Mapping[str, Any]) -> ClassSet:
    """Return the classes of every fitted estimator, then the others in `target` and `levels=`."""
    fitted_classes = parse_levels(
        _deduplicate_labels(
            label for items in results.values() for output in items for label in output.classes
        )
    )
    missing_keys = {
        label.key for label in map(parse_label, ensure_list(options.get("missing"))) if label
    }
    labels = [
        label.text
        for label in map(parse_label, _list_distinct_values(target))
        if label and not is_missing(label) and label.key not in missing_keys
    ]
    if labels and all(fitted_classes.find_index(label) is None for label in labels):
        raise InputError(
            f"`y` has the classes {join_quoted_names(labels)}, but the estimator was fitted on "
            f"{join_quoted_names(fitted_classes.labels)}; encode `y` as the training labels were"
        )
    labels += parse_levels(options["levels"]).labels if "levels" in options else ()
    other_labels = [label for label in labels if fitted_classes.find_index(label) is None]
    return ClassSet((*fitted_classes.labels, *map(str, _deduplicate_labels(other_labels))))


def _deduplicate_labels(values: Iterable[object]) -> list[object]:
    by_key = {label.key: value for value in dict.fromkeys(values) if (label := parse_label(value))}
    return list(by_key.values())


def _build_model_arguments(
    results: _Outputs, classes: ClassSet | None, arguments: Mapping[str, Any]
) -> dict[str, Any]:
    """Return the arguments of `evaluate` that hold the output of each estimator.

    `classes` is None for multilabel output.
    """
    candidate_method = outputs.find_score_method(results[CANDIDATE])
    has_threshold = "threshold" in arguments
    if has_threshold and candidate_method is None:
        raise InputError(
            "`threshold=` requires an estimator with `predict_proba` or `decision_function`; omit "
            "the option"
        )
    models = {}
    for name, items in results.items():
        columns = (
            outputs.build_model_columns(items, classes)
            if classes
            else multilabel.build_label_columns(items)
        )
        if candidate_method is None:  # a baseline's scores would have nothing to be compared with
            columns = {"prediction": columns["prediction"]}
        elif has_threshold and outputs.find_score_method(items) == candidate_method:
            del columns["prediction"]
        models[name] = columns
    model_arguments = models.pop(CANDIDATE)
    if candidate_method and classes:
        model_arguments["score_classes"] = classes.labels
    if models:
        model_arguments["baselines"] = {**models, **arguments.get("baselines", {})}
    return model_arguments
