"""Arguments as users of scikit-learn and R write them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV

import reporter
from helpers import evaluate
from reporter import caret

FEATURES = pd.DataFrame({"age": np.arange(600) % 60, "height": np.arange(600) % 7})
TARGET = (FEATURES["age"] < 12).to_numpy(int)
MODEL = DummyClassifier().fit(FEATURES, TARGET)


@pytest.mark.parametrize(
    ("features", "expected"),
    [
        (FEATURES.columns, "age < 12"),
        (MODEL.feature_names_in_, "age < 12"),
        (FEATURES.to_numpy(), "x0 < 12"),
    ],
)
def test_slice_features_from_an_index_or_array(features, expected):
    reports = [
        evaluate(FEATURES.assign(actual=TARGET, predicted=0), slice_features=features),
        reporter.evaluate_estimator(MODEL, FEATURES, TARGET, slice_features=features),
    ]
    assert [report.slices["condition"][0] for report in reports] == [expected] * 2


def test_slice_section_states_that_one_cluster_cannot_be_confirmed():
    rows = FEATURES.assign(actual=TARGET, predicted=0, user=FEATURES.index // 15)
    sentence = "Each value of ‘user’ is one cluster"
    assert sentence in evaluate(rows, cluster="user", slice_features="user").to_markdown()
    assert sentence not in evaluate(rows, cluster="user", slice_features="age").to_markdown()


def test_estimator_error_names_the_equivalent_option():
    with pytest.raises(reporter.InputError, match="pass ‘pos_label’ as `positive=`"):
        reporter.evaluate_estimator(MODEL, FEATURES, TARGET, pos_label=1)


def test_search_without_refit_is_rejected():
    search = GridSearchCV(MODEL, {"strategy": ["prior"]}, refit=False).fit(FEATURES, TARGET)
    with pytest.raises(reporter.InputError, match="has refit=False"):
        reporter.evaluate_estimator(search, FEATURES, TARGET)


def test_estimator_without_folds_has_only_pooled_results():
    report = reporter.evaluate_estimator(MODEL, FEATURES, TARGET, cv=3, folds=False)
    assert report.folds.empty
    assert report["accuracy"].estimate == pytest.approx(0.8)


@pytest.mark.parametrize(
    ("arguments", "keywords"), [(([1.5], [2.5]), {}), ((), {"pred": [1.5], "obs": [2.5]})]
)
def test_post_resample_error_shows_the_equivalent_call(arguments, keywords):
    with pytest.raises(reporter.InputError, match=r"\(prediction=pred, reference=obs\)"):
        caret.post_resample(*arguments, **keywords)
