"""scikit-learn's scorer names, in `report[...]` and in requirements."""

from functools import cache

import pytest
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer, get_scorer_names

import reporter

AVERAGE_SCORERS = [
    f"{metric}_{average}"
    for metric in ("f1", "precision", "recall")
    for average in ("macro", "weighted", "micro")
]
COMMON_SCORERS = ["accuracy", "balanced_accuracy", "matthews_corrcoef"]
BINARY_SCORERS = [
    "f1",
    "precision",
    "recall",
    "roc_auc",
    "average_precision",
    "positive_likelihood_ratio",
]
MULTICLASS_SCORERS = [*AVERAGE_SCORERS, "roc_auc_ovr", "top_k_accuracy"]
NEGATED_SCORERS = {
    "neg_brier_score": "brier",
    "neg_log_loss": "log_loss",
    "neg_negative_likelihood_ratio": "lr_negative",
}
UNSUPPORTED_SCORERS = sorted(
    set(get_scorer_names())
    - {*COMMON_SCORERS, *BINARY_SCORERS, *MULTICLASS_SCORERS, *NEGATED_SCORERS}
)


@cache
def fit_model(class_count):
    """Return a fitted model, its features and its labels. The classes are imbalanced."""
    weights = {2: [0.7, 0.3], 4: [0.4, 0.3, 0.2, 0.1]}[class_count]
    features, labels = make_classification(
        300, n_informative=5, n_classes=class_count, weights=weights, random_state=0
    )
    return LogisticRegression().fit(features, labels), features, labels


@cache
def evaluate_model(class_count, require=None):
    model, features, labels = fit_model(class_count)
    return reporter.evaluate(
        reference=labels,
        prediction=model.predict(features),
        score=model.predict_proba(features),
        require=require,
    )


@pytest.mark.parametrize(
    ("class_count", "name"),
    [(2, name) for name in COMMON_SCORERS + BINARY_SCORERS]
    + [(4, name) for name in COMMON_SCORERS + MULTICLASS_SCORERS],
)
def test_result_equals_scorer(class_count, name):
    expected = get_scorer(name)(*fit_model(class_count))
    assert evaluate_model(class_count)[name].estimate == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("class_count", "names"),
    [
        (2, COMMON_SCORERS + BINARY_SCORERS + AVERAGE_SCORERS),
        (4, COMMON_SCORERS + MULTICLASS_SCORERS),
    ],
)
def test_requirement_value_equals_scorer(class_count, names):
    expected = {name: get_scorer(name)(*fit_model(class_count)) for name in names}
    rules = [f"{name}>={value - 1e-9}" for name, value in expected.items()]
    rules += [f"{name}<={value + 1e-9}" for name, value in expected.items()]
    assert evaluate_model(class_count, tuple(rules)).passed


@pytest.mark.parametrize(("name", "key"), NEGATED_SCORERS.items())
def test_negated_scorer_raises_error_that_names_the_metric(name, key):
    report = evaluate_model(2)
    assert report[key].estimate == pytest.approx(-get_scorer(name)(*fit_model(2)))
    message = f"use {key}, which is not negated"
    with pytest.raises(reporter.InputError, match=message):
        report[name]
    with pytest.raises(reporter.InputError, match=message):
        evaluate_model(2, f"{name}>=-0.5")


@pytest.mark.parametrize("name", UNSUPPORTED_SCORERS)
def test_unsupported_scorer_raises_error_with_specific_advice(name):
    advice = "Jaccard|average over samples|one-vs-rest|D²|regression scorer|clustering scorer"
    with pytest.raises(reporter.InputError, match=advice):
        evaluate_model(4)[name]
