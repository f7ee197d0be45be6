"""Joining a `truth=` table: with `where=`, and by position."""

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest

import reporter
from helpers import drop_provenance, evaluate, evaluate_to_dict, get_estimate, raises_input_error
from label_counts import count_label_pairs, parse_label_pairs, to_multiline_text

TRUTH = pd.DataFrame({"label": [0, 1, 1, 0]})
PREDICTIONS = pd.DataFrame({"pred": [0, 1, 0, 0]})


def drop_selection_count(report):
    report = drop_provenance(report)
    report["rows"].pop("not_selected", None)
    return report


@pytest.mark.parametrize("old_ids", [[3, 4], [1, 2, 3, 4]])
def test_ids_predicted_only_by_an_excluded_model_have_missing_predictions(old_ids):
    truth = TRUTH.assign(id=[1, 2, 3, 4])
    predictions = pd.DataFrame(
        {"id": [1, 2, *old_ids], "pred": [0, 1] + [1] * len(old_ids)}
    ).assign(model=["new"] * 2 + ["old"] * len(old_ids))
    options = {"truth": truth, "id": "id", "where": {"model": "new"}}
    assert count_label_pairs(predictions, **options) == parse_label_pairs("0>0 1>1 1> 0>")
    assert get_estimate(evaluate_to_dict(predictions, **options), "answer_rate") == 0.5


@pytest.mark.parametrize("seed", range(12))
def test_where_equals_filtering_the_tables_beforehand(seed):
    rng = np.random.default_rng(seed)
    truth = pd.DataFrame({"id": [f"r{i}" for i in range(40)], "label": rng.integers(2, size=40)})
    truth["site"] = rng.choice(["north", "south"], 40, p=[0.7, 0.3])
    ids = rng.choice(50, 45, replace=seed % 2 == 0)
    predictions = pd.DataFrame({"id": [f"R{i}" for i in ids], "pred": rng.integers(2, size=45)})
    predictions["score"] = rng.random(45).round(2).astype(str)
    predictions["model"] = rng.choice(["new", "old"], 45, p=[0.7, 0.3])
    # Excluded rows have another class, an invalid score, and ids that differ only in case.
    predictions.loc[predictions.model == "old", ["pred", "score"]] = [7, "failed"]
    if seed % 2 == 0:
        predictions.loc[45] = ["x", 0, "0.5", "old"]
        predictions.loc[46] = ["X", 0, "0.5", "old"]
    where = {"model": "new"}
    filtered, filtered_truth = predictions.query("model == 'new'"), truth
    if seed % 3 == 0:
        where["site"] = "north"
        filtered_truth = truth.query("site == 'north'")
        filtered = filtered[~filtered.id.str.lower().isin(truth.query("site == 'south'").id)]

    actual = evaluate_to_dict(predictions, truth=truth, id="id", score="score", where=where)
    expected = evaluate_to_dict(filtered, truth=filtered_truth, id="id", score="score")
    assert drop_selection_count(actual) == drop_selection_count(expected)


def test_an_id_without_a_prediction_counts_once_but_has_no_weight():
    options = {"truth": {"id": [1, 2, 3], "label": [0, 1, 1]}, "id": "id"}
    predictions = {"id": [1, 2], "pred": [0, 1], "n": [2, 1]}
    assert count_label_pairs(predictions, counts="n", **options) == parse_label_pairs(
        "0>0 0>0 1>1 1>"
    )
    with raises_input_error("move the `weights=` column to the `truth=` table"):
        count_label_pairs(predictions, weights="n", **options)


def test_frames_are_paired_by_position():
    expected = evaluate_to_dict(TRUTH.join(PREDICTIONS))
    assert drop_provenance(
        evaluate_to_dict(PREDICTIONS, truth=pl.from_pandas(TRUTH))
    ) == drop_provenance(expected)
    assert "position" in evaluate(PREDICTIONS, truth=TRUTH).to_text()


def test_the_command_pairs_files_by_position(run_command, write_temporary_file, tmp_path):
    data = write_temporary_file(
        to_multiline_text("Model 3 /  / pred,text / 0,a / 1,b / 0,c / 0,d / ")
    )
    truth = write_temporary_file(
        to_multiline_text("text,label / a,0 / b,1 / c,1 / d,0"), "truth.csv"
    )
    output = tmp_path / "report.json"
    assert run_command("report", data, "--truth", truth, "-o", output).status == 0
    assert float(reporter.load(output)["accuracy"]) == 0.75
    assert run_command("verify", output, "--data", data, "--truth", truth).status == 0


def test_where_selects_pairs_of_rows():
    predictions, truth = PREDICTIONS.assign(k=[5, 5, 5, 7]), TRUTH.assign(site=[*"snnn"])
    assert count_label_pairs(
        predictions, truth=truth, where={"k": 5, "site": "n"}
    ) == parse_label_pairs("1>1 1>0")


@pytest.mark.parametrize(
    ("predictions", "truth", "message"),
    [
        (PREDICTIONS.head(3), TRUTH, "3 rows and `truth=` has 4"),
        (PREDICTIONS.assign(doc_id=range(4)), TRUTH, "id column ‘doc_id’"),
        (PREDICTIONS, TRUTH.assign(id=range(4)), "id column ‘id’"),
        (pl.from_pandas(PREDICTIONS).lazy(), TRUTH, "lazy frame"),
        (PREDICTIONS, duckdb.from_df(TRUTH), "lazy frame"),
        (PREDICTIONS[::-1], TRUTH, "same index labels in a different order"),
        (PREDICTIONS.assign(file=[*"abcd"]), TRUTH.assign(file=[*"bacd"]), "different order"),
    ],
)
def test_tables_that_cannot_be_paired_by_position_are_rejected(predictions, truth, message):
    with raises_input_error(f"{message}.*`id=`"):
        count_label_pairs(predictions, truth=truth)


def test_blank_lines_do_not_misalign_paired_rows(write_temporary_file):
    truth = write_temporary_file(to_multiline_text("label / 0 / 1 /  / 1 / 0"), "truth.csv")
    with raises_input_error("blank lines.*`id=`"):
        count_label_pairs(
            write_temporary_file(to_multiline_text("pred / 0 /  / 1 / 1 / 0")), truth=truth
        )
    assert count_label_pairs(
        write_temporary_file(to_multiline_text("pred / 0 / 1 /  / 0 / 0")), truth=truth
    ) == parse_label_pairs("0>0 1>1 1>0 0>0")


def test_skip_rows_applies_to_the_predictions_only(write_temporary_file):
    truth = write_temporary_file(to_multiline_text("label / 0 / 1"), "truth.csv")
    data = write_temporary_file(to_multiline_text("pred / int / 0 / 1"))
    assert count_label_pairs(data, truth=truth, skip_rows=[2]) == parse_label_pairs("0>0 1>1")
