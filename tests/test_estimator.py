"""`evaluate_estimator`, against scikit-learn's own cross-validation."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import metrics
from sklearn import model_selection as selection
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.multiclass import OneVsRestClassifier, OutputCodeClassifier
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import reporter
from reporter import evaluate_estimator

FEATURE_NAMES = list("abcde")
ROW_COUNT = 150


def build_data(labels):
    """Return a frame with a shuffled index and two non-feature columns, and its text classes."""
    values, codes = make_classification(
        ROW_COUNT, 5, n_informative=3, n_classes=len(labels), flip_y=0.1, random_state=0
    )
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(values, generator.permutation(ROW_COUNT) + 1000, FEATURE_NAMES)
    frame["region"] = generator.choice(["north", "south"], ROW_COUNT)
    frame["weight"] = generator.uniform(1, 3, ROW_COUNT)
    return frame, pd.Series(np.array(labels)[codes], frame.index)


def build_pipeline(classifier):
    return make_pipeline(make_column_transformer((StandardScaler(), FEATURE_NAMES)), classifier)


def get_estimates(report, metric, model="candidate"):
    return report.folds.query("metric == @metric and model == @model").estimate.to_numpy()


FRAME, LABELS = build_data(["bad", "good"])
MULTICLASS_FRAME, MULTICLASS_LABELS = build_data(["cat", "Dog", "emu"])
X, Y = FRAME[FEATURE_NAMES].to_numpy(), (LABELS == "good").to_numpy(int)
GROUPS = np.arange(ROW_COUNT) // 5
PREDICT_ONLY = OutputCodeClassifier(GaussianNB(), code_size=4, random_state=0)


@pytest.mark.parametrize("positive", ["bad", "good"])
@pytest.mark.parametrize(
    ("classifier", "scorers"),
    [
        (LogisticRegression(), {"roc_auc": "roc_auc", "log_loss": "neg_log_loss"}),
        (SVC(), {"roc_auc": "roc_auc"}),
        (PREDICT_ONLY, {}),
    ],
)
def test_binary_folds_equal_cross_val_score(classifier, scorers, positive):
    model = build_pipeline(classifier)
    scorers = scorers | {
        "accuracy": "accuracy",
        "f1": metrics.make_scorer(metrics.f1_score, pos_label=positive),
    }
    report = evaluate_estimator(model, FRAME, LABELS, cv=4, positive=positive)
    expected = selection.cross_validate(model, FRAME, LABELS, cv=4, scoring=scorers)
    for metric in scorers:
        assert get_estimates(report, metric) == pytest.approx(abs(expected[f"test_{metric}"]))
    assert ("log_loss" in report.to_dict()) == ("log_loss" in scorers)
    assert not hasattr(model, "classes_")


@pytest.mark.parametrize(
    ("classifier", "scorers"),
    [
        (LogisticRegression(), {"macro_roc_auc": "roc_auc_ovr", "log_loss": "neg_log_loss"}),
        (RidgeClassifier(), {"top_2_accuracy": "top_k_accuracy"}),
        (PREDICT_ONLY, {}),
    ],
)
def test_multiclass_folds_equal_cross_val_score(classifier, scorers):
    model, data = build_pipeline(classifier), (MULTICLASS_FRAME, MULTICLASS_LABELS)
    scorers = scorers | {"accuracy": "accuracy", "macro_f1": "f1_macro"}
    report = evaluate_estimator(model, *data, cv=4)
    expected = selection.cross_validate(model, *data, cv=4, scoring=scorers)
    for metric in scorers:
        assert get_estimates(report, metric) == pytest.approx(abs(expected[f"test_{metric}"]))
    assert ("log_loss" in report.to_dict()) == ("log_loss" in scorers)


@pytest.mark.parametrize(
    ("cv", "groups", "cluster_count"),
    [
        (selection.RepeatedStratifiedKFold(n_splits=4, n_repeats=3, random_state=0), None, 150),
        (selection.ShuffleSplit(12, test_size=0.6, random_state=0), None, 150),
        (selection.TimeSeriesSplit(4), None, None),
        (selection.PredefinedSplit(np.arange(ROW_COUNT) % 3 - 1), None, None),
        (selection.GroupKFold(3), GROUPS, 30),
        (list(selection.KFold(3).split(X)), None, None),
        ([(GROUPS < 20, GROUPS >= 20)], None, None),
    ],
)
def test_every_splitter_equals_cross_val_score(cv, groups, cluster_count):
    splits = iter(cv) if isinstance(cv, list) else cv
    report = evaluate_estimator(GaussianNB(), X, Y, splits, groups)
    expected = selection.cross_val_score(GaussianNB(), X, Y, cv=cv, groups=groups)
    assert get_estimates(report, "accuracy") == pytest.approx(expected)
    assert report.record.judged.units == cluster_count


@pytest.mark.parametrize("options", [{}, {"cluster": False}, {"cluster": [None] * ROW_COUNT}])
def test_repeats_do_not_narrow_intervals(options):
    splits = list(selection.KFold(3).split(X))
    single = evaluate_estimator(GaussianNB(), X, Y, splits)
    repeated = evaluate_estimator(GaussianNB(), X, Y, splits * 10, **options)
    for metric in ["accuracy", "roc_auc"]:
        assert repeated[metric].lower == pytest.approx(single[metric].lower, abs=0.005)


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array, pd.DataFrame])
@pytest.mark.parametrize(
    "model", [OneVsRestClassifier(SVC()), OneVsRestClassifier(GaussianNB()), KNeighborsClassifier()]
)
def test_multilabel_folds_equal_cross_val_score(model, convert):
    indicators = np.column_stack([Y, X[:, 0] > X[:, 1], X[:, 2] > 0])
    scorers = {"subset_accuracy": "accuracy", "micro_f1": "f1_micro", "macro_roc_auc": "roc_auc"}
    report = evaluate_estimator(model, X, convert(indicators), cv=3, multilabel=True)
    expected = selection.cross_validate(model, X, indicators, cv=3, scoring=scorers)
    for metric in scorers:
        assert get_estimates(report, metric) == pytest.approx(expected[f"test_{metric}"])


def test_multilabel_frame_names_the_labels():
    indicators = pd.DataFrame({"urgent": Y, "billing": X[:, 2] > 0}).astype(int)
    model = KNeighborsClassifier().fit(X, indicators)
    report = evaluate_estimator(model, X, indicators, multilabel=True)
    expected = metrics.recall_score(Y, model.predict(X)[:, 0])
    assert report.get("recall", of_class="urgent").estimate == pytest.approx(expected)


def test_leave_one_out_stores_no_class_or_score_of_a_row():
    arguments, cv = (GaussianNB(), X[:30], Y[:30]), selection.LeaveOneOut()
    report = evaluate_estimator(*arguments, cv)
    assert list(report.folds.estimate) == list(selection.cross_val_score(*arguments, cv=cv))


def test_integer_cv_keeps_groups_whole_and_clusters_the_intervals():
    frame, model = FRAME.assign(patient=GROUPS), build_pipeline(GaussianNB())
    report = evaluate_estimator(model, frame, Y, cv=3, groups="patient")
    cv = selection.StratifiedGroupKFold(3)
    expected = selection.cross_val_score(model, frame, Y, cv=cv, groups=GROUPS)
    assert get_estimates(report, "accuracy") == pytest.approx(expected)
    assert (report.record.judged.units, report.record.judged.unit_column) == (30, "patient")


def test_splitter_that_divides_groups_is_reported():
    cv = selection.KFold(3, shuffle=True, random_state=0)
    with pytest.warns(reporter.InputWarning, match="share clusters in 3 splits"):
        report = evaluate_estimator(GaussianNB(), X, Y, cv, GROUPS)
    assert "share clusters in 3 splits" in report.record.about["Validation"]


@pytest.mark.parametrize(
    ("features", "by", "weights"),
    [
        (FRAME, "region", "weight"),
        (FRAME, FRAME.region, FRAME.weight),
        (FRAME, FRAME[["region"]], FRAME.weight.tolist()),
        (FRAME, {"region": FRAME.region.to_numpy()}, FRAME.weight.to_numpy()),
        (FRAME.astype({"region": "category"}), ["region"], "weight"),
        (pl.from_pandas(FRAME), "region", "weight"),
        (pl.from_pandas(FRAME), pl.from_pandas(FRAME.region), pl.from_pandas(FRAME.weight)),
    ],
)
def test_per_row_options_follow_the_rows_through_the_folds(features, by, weights):
    model, cv = build_pipeline(GaussianNB()), selection.KFold(3, shuffle=True, random_state=1)
    report = evaluate_estimator(model, features, Y, cv, by=by, weights=weights)
    predictions = selection.cross_val_predict(model, FRAME, Y, cv=cv)
    is_north = (FRAME.region == "north").to_numpy()
    expected = np.average((predictions == Y)[is_north], weights=FRAME.weight[is_north])
    assert report.get("accuracy", where={"region": "north"}).estimate == pytest.approx(expected)


def test_where_selects_the_evaluated_rows_and_not_the_training_rows():
    model = build_pipeline(GaussianNB())
    report = evaluate_estimator(model, FRAME, Y, cv=3, where={"region": "south"})
    is_correct = selection.cross_val_predict(model, FRAME, Y, cv=3) == Y
    assert report["accuracy"].estimate == pytest.approx(is_correct[FRAME.region == "south"].mean())


@pytest.mark.parametrize(
    ("model", "features"),
    [
        (LogisticRegression(), sparse.coo_matrix(X)),
        (LogisticRegression(), sparse.csr_array(X)),
        (GaussianNB(), X.tolist()),
        (SVC(kernel="precomputed"), X @ X.T),
        (selection.GridSearchCV(SVC(), {"C": [0.1, 1]}, cv=2), X),
        (
            make_pipeline(CountVectorizer(), MultinomialNB()),
            [f"word{round(row[0]) + 9} term{round(row[1]) + 9}" for row in X],
        ),
    ],
)
def test_every_form_of_features_equals_cross_val_score(model, features):
    expected = selection.cross_val_score(model, features, Y, cv=3)
    report = evaluate_estimator(model, features, Y, cv=3)
    assert get_estimates(report, "accuracy") == pytest.approx(expected)


def test_class_that_a_training_set_lacks_has_a_probability_of_zero():
    labels = np.where(np.arange(ROW_COUNT) < 20, "a rare one", LABELS)
    cv = selection.KFold(3)
    report = evaluate_estimator(LogisticRegression(), X, labels, cv)
    with pytest.warns(RuntimeWarning, match="Number of classes in training fold"):
        scores = selection.cross_val_predict(
            LogisticRegression(), X, labels, cv=cv, method="predict_proba"
        )
    expected = metrics.roc_auc_score(labels, scores, multi_class="ovr")
    assert report["macro_roc_auc"].estimate == pytest.approx(expected)
    report = evaluate_estimator(RidgeClassifier(), X, labels, cv)
    expected = selection.cross_val_score(RidgeClassifier(), X, labels, cv=cv)
    assert get_estimates(report, "accuracy") == pytest.approx(expected)


def test_one_vs_one_decision_function_is_not_read_as_class_scores():
    model = build_pipeline(SVC(decision_function_shape="ovo"))
    model.fit(MULTICLASS_FRAME, MULTICLASS_LABELS)
    with pytest.warns(reporter.InputWarning, match="scores pairs of classes"):
        report = evaluate_estimator(model, MULTICLASS_FRAME, MULTICLASS_LABELS)
    assert report.record.scores is None


def test_fitted_estimator_equals_evaluate_on_its_output():
    model = build_pipeline(LogisticRegression()).fit(FRAME[:90], LABELS[:90])
    features, labels = FRAME[90:], LABELS[90:]
    report = evaluate_estimator(model, features, labels, positive="bad", by="region")
    expected = reporter.evaluate(
        reference=labels,
        prediction=model.predict(features),
        score=model.predict_proba(features)[:, 0],
        positive="bad",
        by=features.region,
    )
    pd.testing.assert_frame_equal(report.metrics, expected.metrics)
    assert report.folds.empty


@pytest.mark.parametrize("classifier", [LogisticRegression(), RidgeClassifier()])
def test_test_set_may_lack_a_fitted_class(classifier):
    model = build_pipeline(classifier).fit(MULTICLASS_FRAME, MULTICLASS_LABELS)
    is_selected = (MULTICLASS_LABELS != "emu") & (model.predict(MULTICLASS_FRAME) != "emu")
    features, labels = MULTICLASS_FRAME[is_selected], MULTICLASS_LABELS[is_selected]
    report = evaluate_estimator(model, features, labels)
    assert set(report.record.classes) == {"cat", "Dog", "emu"}
    assert report["accuracy"].estimate == pytest.approx(model.score(features, labels))


def test_threshold_applies_to_the_probability_of_the_positive_class():
    model = LogisticRegression().fit(X, LABELS)
    report = evaluate_estimator(model, X, LABELS, positive="bad", threshold=0.2)
    expected = metrics.recall_score(LABELS == "bad", model.predict_proba(X)[:, 0] >= 0.2)
    assert report["sensitivity"].estimate == pytest.approx(expected)


def test_baseline_estimators_are_fitted_on_the_same_splits():
    cv = selection.KFold(3, shuffle=True, random_state=np.random.RandomState(0))
    baselines = {"same": GaussianNB(), "svm": SVC(), "constant": np.ones(ROW_COUNT, int)}
    report = evaluate_estimator(
        GaussianNB(), X, Y, cv, baseline=DummyClassifier(), baselines=baselines
    )
    cv = selection.KFold(3, shuffle=True, random_state=0)
    expected = selection.cross_val_score(SVC(), X, Y, cv=cv, scoring="roc_auc")
    assert get_estimates(report, "roc_auc", "svm") == pytest.approx(expected)
    assert list(get_estimates(report, "f1", "same")) == list(get_estimates(report, "f1"))
    assert list(get_estimates(report, "roc_auc", "baseline")) == [0.5] * 3
    assert list(get_estimates(report, "sensitivity", "constant")) == [1] * 3


def test_config_file_supplies_options_and_the_report_verifies(tmp_path):
    (config := tmp_path / "review.toml").write_text('positive = "bad"\nby = "region"\n')
    report = evaluate_estimator(build_pipeline(GaussianNB()), FRAME, LABELS, cv=3, config=config)
    report.save(path := tmp_path / "report.json")
    assert reporter.verify(path).passed
    assert (reporter.load(path).record.positive, len(report.record.groups)) == ("bad", 2)


class UnfittableClassifier(GaussianNB):
    def fit(self, X, y):
        raise AssertionError("the arguments must be rejected before the first fit")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"model": LinearRegression()}, "got the regressor LinearRegression"),
        ({"model": make_pipeline(LinearRegression()).fit(X, Y), "cv": None}, "post_resample"),
        ({"model": make_pipeline(GaussianNB()), "cv": None}, "`model` is not fitted"),
        ({"model": GaussianNB}, "pass an instance"),
        ({"model": KMeans()}, "must be a scikit-learn classifier"),
        ({"model": "model.pkl"}, "must be a scikit-learn classifier"),
        ({"model": GaussianNB().fit(X, Y), "cv": None, "y": LABELS}, "was fitted on ‘0’"),
        ({"baseline": LinearRegression()}, "the baseline ‘baseline’ must be a classifier"),
        ({"X": "rows.csv"}, "`X` must be an array"),
        ({"y": Y[1:]}, "`y` has 149 values but `X` has 150 rows"),
        ({"y": "label"}, "`y` must be an array"),
        ({"y": LABELS}, "set `positive=`"),
        ({"y": np.where(GROUPS, Y, np.nan)}, "`y` contains missing values"),
        ({"X": FRAME, "y": LABELS.sort_index()}, "same index labels in a different order"),
        ({"y": X[:, 0]}, "`y` contains fractional numbers"),
        ({"y": np.column_stack([Y, Y])}, "multilabel"),
        ({"multilabel": True}, "must be a matrix of 0 and 1"),
        ({"cv": 1}, "`cv=` cannot split the rows"),
        ({"cv": "five"}, "`cv=` must be a number of folds"),
        ({"cv": []}, "at least one split"),
        ({"cv": selection.GroupKFold()}, "groups"),
        ({"cv": [(range(100), range(90, 150))]}, "test rows are also training rows"),
        ({"by": "region"}, "`X` has no column names"),
        ({"X": FRAME, "by": "area"}, "no column ‘area’"),
        ({"weights": [1, 2]}, "`weights=` has 2 values"),
        ({"scoring": "f1"}, "has no option ‘scoring’"),
        ({"score": Y}, "`score=` does not apply to an estimator"),
        ({"folds": GROUPS}, "PredefinedSplit"),
    ],
)
def test_invalid_arguments_raise_input_error_before_fitting(arguments, message):
    with pytest.raises(reporter.InputError, match=message):
        evaluate_estimator(**{"model": UnfittableClassifier(), "X": X, "y": Y, "cv": 3} | arguments)


def test_scikit_learn_is_not_imported_until_it_is_needed():
    code = "import sys; from reporter import *; evaluate_estimator; print('sklearn' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
