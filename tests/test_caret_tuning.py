"""Tests of `train_summary` on caret's `$pred`, and of regression in caret's text."""

import gzip
import io
import json
import sys

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import mean_absolute_error, root_mean_squared_error

import reporter
from helpers import FIXTURES, ROOT, raises_input_error
from reporter import caret

KNN, TREE, LINEAR = (ROOT / f"examples/caret/{name}.csv" for name in ("knn", "tree", "linear"))
ignore_input_warnings = pytest.mark.filterwarnings("ignore::reporter.InputWarning")
with gzip.open(FIXTURES / "caret-tuned.jsonl.gz", "rt", encoding="utf-8") as lines:
    CASES = {case["id"]: case for case in map(json.loads, lines)}
COMPARISON = CASES.pop("comparison")


def read_pred(case_id):
    return pd.read_csv(io.StringIO(CASES[case_id]["pred"]))


def summarize_case(case_id, data=None, **overrides):
    options = CASES[case_id]["options"] | overrides
    if "summary" in options:
        options["summary"] = getattr(caret, options["summary"])
    return caret.train_summary(read_pred(case_id) if data is None else data, **options)


def get_r_text(case_id):
    return CASES[case_id]["prints"][0]["text"]


@ignore_input_warnings
@pytest.mark.parametrize("case_id", CASES)
def test_text_and_results_match_r(case_id, write_temporary_file):
    case = CASES[case_id]
    fit = summarize_case(case_id, write_temporary_file(case["pred"]))
    for expected in case["prints"]:
        assert fit.to_text(**expected["arguments"] or {}) == expected["text"]
    assert fit.best_tune == pytest.approx(case["best_tune"])
    expected = pd.DataFrame(
        {name: np.atleast_1d(values).tolist() for name, values in case["results"].items()}
    ).rename(columns={".B": "Resamples"})
    assert list(fit.results) == list(expected)
    actual, expected = (
        frame.sort_values(list(fit.best_tune)).drop(columns=list(fit.best_tune)).astype(float)
        for frame in (fit.results, expected)
    )
    np.testing.assert_allclose(actual, expected, rtol=1e-9, atol=1e-12)


@ignore_input_warnings
@pytest.mark.parametrize("case_id", ["text-parameter", "wide", "leave-one-out-no-parameter"])
@pytest.mark.parametrize(
    "read_file", [pd.read_csv, pl.read_csv, pl.scan_csv, duckdb.read_csv], ids=range(4)
)
def test_each_engine_gives_r_text(case_id, read_file, write_temporary_file):
    data = read_file(str(write_temporary_file(CASES[case_id]["pred"])))
    assert summarize_case(case_id, data).to_text() == get_r_text(case_id)


@pytest.mark.parametrize("case_id", ["oneSE-repeated", "oneSE-gbm"])
def test_row_order_does_not_change_the_text(case_id):
    shuffled = read_pred(case_id).sample(frac=1, random_state=0)
    assert summarize_case(case_id, shuffled).to_text() == get_r_text(case_id)


@ignore_input_warnings
@pytest.mark.parametrize("case_id", ["tie", "leave-one-out", "regression-knn"])
def test_a_footnote_is_no_candidate(case_id, write_temporary_file):
    path = write_temporary_file(CASES[case_id]["pred"] + "Saved from the tuning run of the model\n")
    assert summarize_case(case_id, path).to_text() == get_r_text(case_id)


def test_a_parameter_may_be_named_like_a_class():
    pred = read_pred("tie").replace({"no": "B", "yes": "C"}).rename(columns={"cp": "C"})
    assert caret.train_summary(pred).results["C"].tolist() == [0, 0.001, 0.002]


def test_unknown_lines_are_omitted():
    assert caret.train_summary(KNN).to_text().splitlines()[:5] == [
        "2 classes: 'Class1', 'Class2' ",
        "",
        "No pre-processing",
        "Resampling: Bootstrapped (10 reps) ",
        "Resampling results across tuning parameters:",
    ]


def test_round_sample_counts_use_r_notation():
    text = caret.train_summary(LINEAR, method="boot", sample_count=10**5, predictor_count=2)
    assert str(text).startswith("1e+05 samples\n2e+00 predictors\n")
    assert "sample sizes: 100000, 100000," in str(text)


def test_arrays_need_no_frame():
    fit = caret.train_summary(reference=list("abab"), prediction=list("abaa"), folds=[1, 1, 2, 2])
    assert fit.results["Accuracy"].tolist() == [0.75]
    assert fit.best_tune == {}
    assert str(fit).startswith("4 samples\n")


@pytest.mark.parametrize(
    ("options", "expected_cp"),
    [
        ({}, 0.01),
        ({"maximize": True}, 0.2),
        ({"selection": "tolerance", "tolerance": 9}, 0.01),  # 48.61 is 9.3% above 44.47
        ({"selection": "tolerance", "tolerance": 10}, 0.05),
        ({"selection": "tolerance", "tolerance": 50, "simplest": {"cp": "min"}}, 0.01),
        ({"selection": "tolerance", "tolerance": 0}, 0.01),
        ({"selection": "oneSE", "best_tune": {"cp": 0.05000001}}, 0.05),
        ({"where": {"cp": [0.05, 0.2]}}, 0.05),
    ],
)
def test_selection_options(options, expected_cp):
    assert caret.train_summary(TREE, **options).best_tune == {"cp": expected_cp}


def test_a_best_tune_that_is_not_the_best_warns():
    with pytest.warns(reporter.InputWarning, match="does not have the best RMSE"):
        caret.train_summary(TREE, best_tune={"cp": 0.2})


def test_an_undefined_metric_warns():
    with pytest.warns(reporter.InputWarning, match="no value of Rsquared"):
        summarize_case("undefined-metric")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "rmse"}, "must be one of ‘RMSE’"),
        ({"selection": "one_se"}, "`selection=` must be one of"),
        ({"tolerance": 2}, "requires `selection=`"),
        ({"selection": "tolerance", "tolerance": -1}, "non-negative"),
        ({"simplest": ["cp"]}, "`simplest=` must map"),
        ({"simplest": {"k": "max"}}, "`simplest=` must be one of ‘cp’"),
        ({"best_tune": {"cp": 0.3}}, "matches no candidate"),
        ({"best_tune": 0.01}, "must be a mapping"),
        ({"method": "boot632"}, "does not contain"),
        ({"method": "LOOCV"}, "have no resamples"),
        ({"sample_count": 59}, "at least 60"),
        ({"predictor_count": 0}, "positive integer"),
        ({"parameters": []}, "duplicated"),
        ({"parameters": "depth"}, "no column ‘depth’"),
        ({"task": "regression", "summary": caret.two_class_summary}, "only to a classification"),
        ({"metric": "RMSE", "levels": [1, 2]}, "only to a classification"),
    ],
)
def test_invalid_options_raise(options, message):
    with raises_input_error(message):
        caret.train_summary(TREE, **options)


@pytest.mark.parametrize(
    ("change_frame", "options", "message"),
    [
        (lambda pred: pred.assign(residual=pred.obs - pred.pred), {}, "set `parameters=`"),
        (lambda pred: pred.rename(columns={"Resample": "fold"}), {}, "`folds=`"),
        (lambda pred: pred[pred.cp == 0.2][["pred", "obs"]], {}, "no column ‘Resample’"),
        (lambda pred: pred.iloc[1:], {}, "same held-out rows"),
        (lambda pred: pd.concat([pred, pred]), {}, "duplicated"),
        (lambda pred: pred.assign(Resample=pred.Resample.mask(pred.rowIndex == 1)), {}, "a fold"),
        (lambda pred: pred.rename(columns={"cp": "x"}), {"selection": "oneSE"}, "`simplest=`"),
        (lambda pred: pred[pred.Resample == "Fold1"], {"selection": "oneSE"}, "at least 2"),
        (lambda pred: pred.assign(pred=0.5), {"metric": "Rsquared"}, "undefined for every"),
        (lambda pred: pred.iloc[:0], {}, "no rows"),
    ],
)
@ignore_input_warnings
def test_invalid_tables_raise(change_frame, options, message):
    with raises_input_error(message):
        caret.train_summary(change_frame(pd.read_csv(TREE)), **options)


def test_an_id_column_as_a_parameter_exceeds_the_limit():
    values = np.arange(100_001) / 2
    with raises_input_error("more than 100,000 combinations"):
        caret.train_summary(
            pd.DataFrame({"obs": values, "pred": values, "x": values, "Resample": 1})
        )


def test_regression_comparison_matches_r():
    models = {name: read_pred(f"regression-{name}") for name in ("lm", "knn", "rpart")}
    fits = caret.resamples(models)
    assert fits.summary().to_text() == COMPARISON["summary"]
    assert fits.diff().summary().to_text() == COMPARISON["diff"]
    for name, expected in COMPARISON["post_resample"].items():
        assert caret.post_resample(models[name]).to_text() == expected


@ignore_input_warnings
@pytest.mark.parametrize(
    ("prediction", "reference", "expected"),  # from R's postResample
    [
        ([1, 2, None, 4], [1, 3, 3, 5], [0.8164966, 0.9642857, 0.6666667]),
        ([1, 2, 3, 4], [1, None, 3, 5], [np.nan, 0.9642857, np.nan]),
        ([1, 1], [1, 2], [0.7071068, np.nan, 0.5]),
        ([1, 2.5], [2, 2], [0.7905694, np.nan, 0.75]),
        ([1.5], [2], [0.5, np.nan, 0.5]),
    ],
)
def test_undefined_regression_statistics_match_r(prediction, reference, expected):
    summary = caret.post_resample(prediction=prediction, reference=reference, task="regression")
    assert list(summary.values()) == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("reference", "prediction", "options", "expected_metric"),
    [
        ([1, 2, 3], [1, 2, 4], {}, "Accuracy"),
        ([1, 2, 3], [1, 2, 4], {"task": "regression"}, "RMSE"),
        ([1, 2, 3], iter([1, 2, 3.5]), {}, "RMSE"),
        ([0.5, 1, 1], [0.5, 1, 0.5], {}, "RMSE"),
        ([0.5, 1, 1], [0.5, 1, 0.5], {"task": "classification"}, "Accuracy"),
        ([0.5, 1, 1], [0.5, 1, 0.5], {"levels": [0.5, 1]}, "Accuracy"),
        (["1.1", "1.2"], ["1.1", "1.1"], {}, "Accuracy"),
        (pd.Series([0.5, 1], dtype="category"), [0.5, 1], {}, "Accuracy"),
    ],
)
def test_task_detection(reference, prediction, options, expected_metric):
    summary = caret.post_resample(reference=reference, prediction=prediction, **options)
    assert next(iter(summary)) == expected_metric


@ignore_input_warnings
@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("obs;pred\n1;1,5\n1;1,5\n4;2\n", {}),
        ("obs,pred,n\n1,1.5,2\n4,2,1\n", {"counts": "n"}),
        ("obs,pred\n1,1.5\n1,1.5\n4,2\n7,?\n8,-999\n", {"missing": ["?", -999]}),
        ("Prices\n\nobs,pred\n1,1.5\n1,1.5\n4,2\nTotal,5\n", {}),
        ("id,y\nc,2\nb,1.5\na,1.5\n", {"truth": pl.DataFrame({"id": list("abc"), "y": [1, 1, 4]})}),
    ],
)
def test_input_options_apply_to_a_regression(content, options, write_temporary_file):
    options = options | ({"id": "id"} if "truth" in options else {})
    summary = caret.post_resample(write_temporary_file(content), **options)
    columns = [1, 1, 4], [1.5, 1.5, 2]
    assert summary["RMSE"] == pytest.approx(root_mean_squared_error(*columns))
    assert summary["MAE"] == pytest.approx(mean_absolute_error(*columns))


def test_a_large_offset_does_not_change_r_squared():
    reference, prediction = np.random.default_rng(0).normal(size=(2, 50))
    summary = caret.post_resample(reference=reference + 1e9, prediction=prediction + 1e9)
    assert summary["Rsquared"] == pytest.approx(np.corrcoef(reference, prediction)[0, 1] ** 2, 1e-4)


def test_a_regression_requires_one_tuning_value():
    with raises_input_error("single value of ‘cp’ with `where=`"):
        caret.post_resample(TREE)
    with raises_input_error("model ‘tree’.*single value of ‘cp’"):
        caret.resamples({"linear": LINEAR, "tree": TREE})


@pytest.mark.parametrize(
    ("reference", "prediction"),
    [
        ([3, -0.5, 2, 7], [2.5, 0, 2, 8]),
        (np.arange(30), np.arange(30) + 0.25),
        (np.arange(30) * 10, np.arange(30) * 10 + 1),
        np.random.default_rng(0).normal(size=(2, 50_000)),
    ],
)
def test_evaluate_refers_a_regression_to_the_caret_functions(reference, prediction):
    with raises_input_error("regression report is not offered.*caret.train_summary"):
        reporter.evaluate(reference=reference, prediction=prediction)


def test_evaluate_refuses_a_regression_given_as_scores():
    reference, score = np.random.default_rng(0).normal(size=(2, 50))
    with raises_input_error("regression report is not offered"):
        reporter.evaluate(reference=reference, score=score)


def test_commands_print_r_text(run_command, write_temporary_file, monkeypatch):
    case = CASES["oneSE-knn"]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(case["pred"].encode())))
    arguments = ["--label", "k-Nearest Neighbors", "--predictor-count", 3, "--selection", "oneSE"]
    result = run_command("train-summary", "-", *arguments, "--simplest", "k=max", "--show-sd")
    assert result.out == case["prints"][1]["text"]
    paths = [
        write_temporary_file(CASES[f"regression-{name}"]["pred"], f"{name}.csv")
        for name in ("lm", "knn", "rpart")
    ]
    assert run_command("resamples", *paths, "--diff").out == COMPARISON["diff"]
    expected = COMPARISON["post_resample"]["lm"]
    assert run_command("summary", paths[0], "--task", "regression").out == expected


def test_command_errors_name_the_flag(run_command):
    result = run_command("train-summary", TREE, "--best-tune", "0.01")
    assert result.status == 2
    assert "--best-tune" in result.err


@pytest.mark.parametrize(
    "render_text",
    [
        lambda: caret.train_summary(KNN, summary=caret.two_class_summary, sample_count=150),
        lambda: caret.train_summary(TREE, label="CART", selection="oneSE").to_text(show_sd=True),
        lambda: caret.post_resample(LINEAR),
        lambda: caret.resamples([LINEAR, TREE], where={"Model2": {"cp": 0.01}}).summary("RMSE"),
        lambda: caret.resamples([LINEAR, TREE], where={"Model2": {"cp": 0.01}}).diff().summary(),
    ],
    ids=["classifier", "regression", "post-resample", "resamples", "differences"],
)
def test_text_snapshot(render_text, snapshot):
    assert str(render_text()) == snapshot


@pytest.mark.parametrize("note", ["none", "first\nsecond\nthird"], ids=["plain", "multiline"])
def test_a_file_longer_than_the_detection_sample(note, tmp_path):
    rows = np.arange(120_000)
    frame = pd.DataFrame({"obs": rows % 7, "pred": rows % 7 + rows / len(rows), "note": note})
    frame.to_csv(tmp_path / "pred.csv", index=False)
    expected = mean_absolute_error(frame.obs, frame.pred)
    assert caret.post_resample(tmp_path / "pred.csv")["MAE"] == pytest.approx(expected)


@ignore_input_warnings
def test_only_the_header_rows_of_a_pred_with_probabilities_are_skipped(write_temporary_file):
    header, *rows = CASES["level-order"]["pred"].splitlines(keepends=True)
    path = write_temporary_file("".join([header, *rows[:50], header, *rows[50:]]))
    assert summarize_case("level-order", path).to_text() == get_r_text("level-order")
