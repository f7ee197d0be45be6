"""`folds=`, the detection of a fold column, and `Report.folds`."""

import json

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score

import reporter
from helpers import FIXTURES, evaluate
from reporter.cli import main

SURVEY = pd.read_csv(FIXTURES / "survey.csv")[["actual", "predicted", "score", "old"]]
ROWS = SURVEY.assign(part=SURVEY.index % 4)
REPEATED = pd.concat(
    [SURVEY.assign(outer=repeat, inner=(SURVEY.index // (repeat + 1)) % 3) for repeat in range(3)],
    ignore_index=True,
)


def get_estimates(report, metric, model="candidate"):
    rows = report.folds.query("metric == @metric and model == @model")
    return dict(zip(rows.fold, rows.estimate, strict=True))


def compute_by_fold(function, column, rows=ROWS):
    return {
        str(fold): function(group.actual, group[column]) for fold, group in rows.groupby("part")
    }


def test_metrics_of_each_fold_and_model_equal_scikit_learn():
    report = evaluate(ROWS, folds="part", score="score", baselines={"previous": "old"})
    assert list(report.folds) == ["fold", "model", "metric", "estimate"]
    for metric, model, function, column in [
        ("accuracy", "candidate", accuracy_score, "predicted"),
        ("roc_auc", "candidate", roc_auc_score, "score"),
        ("f1", "previous", f1_score, "old"),
    ]:
        expected = compute_by_fold(function, column)
        assert get_estimates(report, metric, model) == pytest.approx(expected)


def test_report_from_scores_alone_has_folds():
    report = evaluate(ROWS.drop(columns="predicted"), folds="part", score="score")
    expected = compute_by_fold(roc_auc_score, "score")
    assert get_estimates(report, "roc_auc") == pytest.approx(expected)
    assert "Each metric over 4 folds" in report.to_markdown()


def test_pages_show_mean_and_standard_deviation_of_each_model():
    report = evaluate(ROWS, folds="part", baseline="old")
    for text in [report.to_markdown(), report.to_html()]:
        for column in ["predicted", "old"]:
            values = list(compute_by_fold(accuracy_score, column).values())
            assert f"{np.mean(values):.3f}" in text
            assert f"SD {np.std(values, ddof=1):.3f}" in text
    assert "4 folds, assumed to share no observation" in " ".join(str(report).split())


@pytest.mark.parametrize(
    ("data", "folds"),
    [
        (ROWS, ["part"]),
        (SURVEY, ROWS.part),
        (SURVEY, ROWS.part.to_numpy()),
        (SURVEY, ROWS.part.tolist()),
        (SURVEY, ROWS[["part"]]),
        (pl.from_pandas(ROWS), "part"),
        (pl.from_pandas(ROWS).lazy(), "part"),
        (duckdb.from_df(ROWS), "part"),
        (ROWS.rename(columns={"part": "fold"}), None),
        (pl.from_pandas(ROWS.rename(columns={"part": "CV fold"})).lazy(), None),
    ],
)
def test_every_form_of_folds_gives_the_same_results_without_a_warning(data, folds):
    report = reporter.evaluate(data, folds=folds)
    expected = compute_by_fold(accuracy_score, "predicted")
    assert get_estimates(report, "accuracy") == pytest.approx(expected)


def test_list_of_text_values_is_not_stored_as_column_names():
    report = evaluate(SURVEY, folds=[f"Fold{part}" for part in ROWS.part])
    assert report.record.options.folds is None
    assert report.record.options.given_as_values == ("folds",)


def test_folds_are_in_numeric_order():
    report = evaluate(SURVEY, folds=[f"Fold{index % 12}" for index in SURVEY.index], cluster=False)
    table = report.folds.pivot(index="fold", columns="metric", values="estimate")
    assert list(table.index) == [f"Fold{number}" for number in range(12)]


@pytest.mark.parametrize("options", [{}, {"cluster": False}])
def test_named_repeats_do_not_narrow_intervals(options):
    with pytest.warns(reporter.InputWarning, match="‘outer’ is the repeat column"):
        report = reporter.evaluate(REPEATED, folds=["outer", "inner"], score="score", **options)
    single = evaluate(SURVEY, score="score")
    for metric in ["accuracy", "f1", "roc_auc"]:
        assert report[metric].lower == pytest.approx(single[metric].lower, abs=0.002)
    assert list(get_estimates(report, "accuracy"))[:4] == ["0 × 0", "0 × 1", "0 × 2", "1 × 0"]


@pytest.mark.parametrize("folds", [None, "fold", ["repeat", "fold"], ["fold", "repeat"]])
@pytest.mark.parametrize("cluster", [None, "number"])
def test_fold_numbers_that_restart_in_each_repeat_are_distinct_folds(folds, cluster):
    rows = REPEATED.rename(columns={"outer": "repeat", "inner": "fold"})
    report = evaluate(rows.assign(number=rows.index % len(SURVEY)), folds=folds, cluster=cluster)
    assert (report.record.resamples.column, report.record.resamples.count) == ("repeat × fold", 9)
    assert (report.record.judged.repeats is None) == (cluster is not None)
    assert report["accuracy"].lower == pytest.approx(evaluate(SURVEY)["accuracy"].lower, abs=0.005)


def test_many_folds_without_an_id_get_a_warning():
    with pytest.warns(reporter.InputWarning, match="50 folds of ‘fold’ are assumed to share no"):
        reporter.evaluate(SURVEY.assign(fold=SURVEY.index % 50))


@pytest.mark.parametrize("values", [["north", "south"], [0.25, 1.5]])
def test_fold_column_of_other_values_gets_a_warning(values):
    with pytest.warns(reporter.InputWarning, match="‘fold’ is named like a column of folds"):
        report = reporter.evaluate(SURVEY.assign(fold=np.resize(values, len(SURVEY))))
    assert report.folds.empty


def test_fold_column_that_is_selected_or_is_the_sample_forms_no_folds():
    rows = SURVEY.assign(fold=np.resize(["train", "test"], len(SURVEY)))
    assert reporter.evaluate(rows, sample="fold").folds.empty
    assert reporter.evaluate(SURVEY.assign(fold=ROWS.part), where={"fold": 1}).folds.empty


def test_row_without_a_fold_is_an_error_or_a_note():
    rows = SURVEY.assign(fold=ROWS.part.where(SURVEY.index >= 3))
    with pytest.raises(reporter.InputError, match="missing value in 3 evaluated rows"):
        evaluate(rows, folds="fold")
    report = evaluate(rows)
    assert report.record.resamples.count == 4
    assert "include 3 rows with no value of ‘fold’" in report.to_markdown()


def test_undefined_estimate_is_nan_and_is_excluded_from_the_mean():
    report = evaluate(reference=[1, 0, 0, 0], prediction=[1, 0, 0, 1], folds=list("aabb"))
    assert get_estimates(report, "sensitivity") == pytest.approx({"a": 1, "b": np.nan}, nan_ok=True)
    assert "defined in 1" in report.to_markdown()


@pytest.mark.parametrize(
    ("folds", "message"),
    [
        ("absent", "no column ‘absent’"),
        ([1, 2], "must have the same length"),
        (True, "`folds=` must be the column"),
        ([ROWS.part] * 4, "exceeds the limit of 3"),
    ],
)
def test_invalid_folds_raise_input_error(folds, message):
    with pytest.raises(reporter.InputError, match=message):
        evaluate(ROWS, folds=folds)


def test_fold_count_is_limited():
    rows = pd.DataFrame({"actual": [0, 1] * 600, "predicted": 1, "fold": range(1200)})
    with pytest.raises(reporter.InputError, match="1,200 folds, which exceeds the limit of 1,000"):
        evaluate(rows, folds="fold")
    with pytest.warns(reporter.InputWarning, match="only the pooled rows are evaluated"):
        assert reporter.evaluate(rows).folds.empty


def test_fold_columns_may_be_in_either_table_of_a_join():
    rows = REPEATED.assign(key=REPEATED.index)
    joined = evaluate(
        rows[["key", "predicted", "outer"]],
        truth=rows[["key", "actual", "inner"]],
        id="key",
        folds=["outer", "inner"],
    )
    pd.testing.assert_frame_equal(joined.folds, evaluate(REPEATED, folds=["outer", "inner"]).folds)


def test_command_and_config_file_store_folds_that_load_and_verify(tmp_path):
    REPEATED.to_csv(data := tmp_path / "rows.csv", index=False)
    config, path = tmp_path / "review.toml", tmp_path / "report.json"
    config.write_text('folds = ["outer", "inner"]\nbaseline = "old"\ncluster = false\n')
    arguments = ["--folds", "outer", "--folds", "inner", "--baseline", "old"]
    assert main(["report", str(data), *arguments, "-o", str(path)]) == 0
    report = evaluate(data, config=config)
    pd.testing.assert_frame_equal(reporter.load(path).folds, report.folds)
    assert reporter.verify(path).passed
    assert reporter.verify(path, data).passed
    report.save(path)
    assert reporter.verify(path, data).passed
    assert len(json.loads(path.read_text())["resamples"]["names"]) == 9


@pytest.mark.parametrize("column", ["fold", "Resample"])
@pytest.mark.filterwarnings("error")
def test_false_disables_detection(column, tmp_path):
    ROWS.rename(columns={"part": column}).to_csv(data := tmp_path / "rows.csv", index=False)
    (config := tmp_path / "review.toml").write_text('data = "rows.csv"\nfolds = false\n')
    assert not evaluate(data).folds.empty
    assert evaluate(data, folds=False).folds.empty
    assert evaluate(config=config).folds.empty
    output = tmp_path / "report.json"
    assert main(["report", str(data), "--no-folds", "-o", str(output)]) == 0
    assert reporter.load(output).folds.empty
    assert reporter.verify(output, data)


def test_false_disables_detection_in_truth():
    rows = ROWS.rename(columns={"part": "fold"}).assign(id=ROWS.index)
    tables = {"data": rows[["id", "predicted"]], "truth": rows[["id", "actual", "fold"]]}
    assert not evaluate(**tables, id="id").folds.empty
    assert evaluate(**tables, id="id", folds=False).folds.empty


def test_false_keeps_the_intervals_of_repeats():
    rows = REPEATED.rename(columns={"outer": "repeat", "inner": "fold"})
    report = evaluate(rows, folds=False)
    assert report.folds.empty
    assert report["accuracy"] == evaluate(rows)["accuracy"]
