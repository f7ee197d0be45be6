"""Tests of `train_summary` on scikit-learn's parameter searches."""

import subprocess
import sys

import numpy as np
import pytest
from sklearn import model_selection
from sklearn.datasets import load_diabetes, load_iris
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer, max_error
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.tree import DecisionTreeRegressor

import reporter
from helpers import ROOT, raises_input_error
from reporter import caret

IRIS, DIABETES = load_iris(return_X_y=True), load_diabetes(return_X_y=True)
ALPHAS = {"alpha": [1, 0.1, 0.01]}


def test_pipeline_results_equal_the_search(snapshot):
    pipeline = Pipeline([("scale", StandardScaler()), ("knn", KNeighborsClassifier())])
    grid = {"knn__n_neighbors": [9, 3], "knn__weights": ["uniform", "distance"], "knn__p": [2]}
    search = GridSearchCV(pipeline, grid).fit(*IRIS)
    fit = caret.train_summary(search, sample_count=150)
    assert fit.best_tune == search.best_params_
    assert fit.results["Accuracy"].tolist() == search.cv_results_["mean_test_score"].tolist()
    expected_deviations = search.cv_results_["std_test_score"] * np.sqrt(5 / 4)
    np.testing.assert_allclose(fit.results["AccuracySD"], expected_deviations)
    assert fit.to_text() == snapshot


def test_parameter_values_of_any_type(snapshot):
    pipeline = Pipeline([("scale", MinMaxScaler()), ("model", Ridge())])
    grids = [
        {"model": [DecisionTreeRegressor(random_state=0)], "model__max_depth": [None, 2]},
        {"scale__feature_range": [(0, 1), (-1, 1)], "model__fit_intercept": [True]},
    ]
    search = GridSearchCV(pipeline, grids, cv=3).fit(*DIABETES)
    fit = caret.train_summary(search)
    assert fit.best_tune == search.best_params_
    assert fit.results["model__max_depth"][:2].tolist() == [None, 2]
    assert fit.to_text(digits=3, width=120) == snapshot


@pytest.mark.parametrize(
    ("scoring", "name"),
    [
        ("neg_root_mean_squared_error", "RMSE"),
        ("neg_mean_squared_error", "mean_squared_error"),
        (make_scorer(max_error, greater_is_better=False), "max_error"),
    ],
)
def test_negated_scorers_are_shown_as_losses(scoring, name):
    search = RandomizedSearchCV(Ridge(), ALPHAS, n_iter=2, scoring=scoring, random_state=0)
    fit = caret.train_summary(search.fit(*DIABETES))
    assert fit.results[name].tolist() == (-search.cv_results_["mean_test_score"]).tolist()
    assert fit.best_tune == search.best_params_
    assert f"{name} was used" in str(fit)
    assert "smallest value" in " ".join(str(fit).split())


@pytest.mark.parametrize("refit", [False, "error"])
def test_several_metrics(refit):
    scoring = {"r2": "r2", "error": "neg_max_error"}
    search = GridSearchCV(Ridge(), ALPHAS, scoring=scoring, refit=refit).fit(*DIABETES)
    best_alphas = {
        key: {"alpha": ALPHAS["alpha"][search.cv_results_[f"rank_test_{key}"].argmin()]}
        for key in scoring
    }
    assert best_alphas["r2"] != best_alphas["error"]
    assert caret.train_summary(search).best_tune == best_alphas[refit or "r2"]
    for key, expected in best_alphas.items():
        assert caret.train_summary(search, metric=key).best_tune == expected


def test_a_rule_or_a_refit_function_selects_the_candidate():
    search = GridSearchCV(Ridge(), ALPHAS, refit=lambda results: 0).fit(*DIABETES)
    assert caret.train_summary(search).best_tune == {"alpha": 1}
    assert "The refit function was used" in str(caret.train_summary(search))
    fit = caret.train_summary(search, selection="oneSE", simplest={"alpha": "max"})
    assert fit.best_tune == {"alpha": 0.1}  # 0.480 is within 0.02 of 0.481, and 0.410 is not


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.FitFailedWarning", "ignore:One or more")
def test_a_failed_fit_is_nan():
    search = GridSearchCV(Ridge(), {"alpha": [-1, 1]}).fit(*DIABETES)
    with pytest.warns(reporter.InputWarning, match="failed for 1 of 2 candidates"):
        fit = caret.train_summary(search, metric="r2")
    assert fit.best_tune == {"alpha": 1}
    assert "NaN (" in fit.to_text(show_sd=True)


@pytest.mark.parametrize(
    ("cv", "expected"),
    [
        (model_selection.RepeatedKFold(n_splits=2, n_repeats=2), "(2 fold, repeated 2 times)"),
        (model_selection.ShuffleSplit(2, test_size=0.25), "Estimated (2 reps, 75%)"),
        (model_selection.TimeSeriesSplit(2), "TimeSeriesSplit (2 splits)"),
        (model_selection.LeaveOneOut(), "Leave-One-Out"),
    ],
)
def test_splitter_names(cv, expected):
    search = GridSearchCV(Ridge(), {}, cv=cv, scoring="neg_mean_absolute_error")
    assert expected in str(caret.train_summary(search.fit(DIABETES[0][:8], DIABETES[1][:8])))


def test_training_sizes_equal_the_splits():
    cv = model_selection.StratifiedKFold(4)
    search = GridSearchCV(KNeighborsClassifier(), {}, cv=cv).fit(*IRIS)
    sizes = ", ".join(str(len(train)) for train, _ in cv.split(*IRIS))
    assert f"sample sizes: {sizes} \n" in str(caret.train_summary(search, sample_count=150))


def test_wrapping_keeps_every_parameter():
    grid = ALPHAS | {"solver": ["svd"], "tol": [0.1], "fit_intercept": [True], "copy_X": [True]}
    text = caret.train_summary(GridSearchCV(Ridge(), grid).fit(*DIABETES)).to_text(width=30)
    assert all(f"{name} = " in " ".join(text.split()) for name in grid)


def test_invalid_searches_raise():
    with raises_input_error("after calling its `fit`"):
        caret.train_summary(GridSearchCV(Ridge(), ALPHAS))
    with raises_input_error("`folds=` does not apply"):
        caret.train_summary(GridSearchCV(Ridge(), ALPHAS).fit(*DIABETES), folds="fold")


def test_pred_does_not_import_scikit_learn():
    program = (
        "import sys; from reporter import caret; str(caret.train_summary(sys.argv[1])); "
        "sys.exit('sklearn' in sys.modules)"
    )
    command = [sys.executable, "-c", program, ROOT / "examples/caret/tree.csv"]
    assert subprocess.run(command, check=False, cwd=ROOT).returncode == 0
