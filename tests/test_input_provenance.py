"""Input provenance in a report: selected ids, skipped lines and missing values."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import reporter
from helpers import evaluate, raises_input_error
from reporter.data.scores.missing_values import parse_scores

ROWS = pd.DataFrame({"actual": [0, 1] * 100, "predicted": [0, 1, 1, 1] * 50})
IDS = [f"zq{i}x" for i in range(200)]


@pytest.mark.parametrize(
    ("name", "repeat_count", "options"),
    [
        ("patient_id", 20, {}),
        ("scanID", 20, {"cluster": False}),
        ("clinic", 20, {"cluster": "clinic"}),
        ("email", 1, {}),
        ("mrn", 4, {}),
    ],
)
def test_selected_ids_are_not_stored(name, repeat_count, options):
    frame = ROWS.assign(**{name: np.repeat(IDS, repeat_count)[:200]})
    report = evaluate(frame, where={name: IDS[:6]}, **options)
    assert report.record.options.where_id_counts == {name: 6}
    assert f"{name} = 6 selected values" in report.to_text()
    assert "zq1x" not in report.to_json() + report.to_markdown() + report.to_html()


def test_selected_ids_of_a_matrix_are_not_stored():
    matrix = reporter.confusion_matrix(ROWS.assign(email=IDS), where={"email": IDS[:6]})
    assert "zq1x" not in evaluate(matrix).to_json()


def test_selected_categories_are_stored():
    frame = ROWS.assign(subject=["law"] * 100 + ["art"] * 100)
    assert evaluate(frame, where={"subject": "law"}).record.options.where == {"subject": ("law",)}


def test_verify_recomputes_only_with_the_selected_ids(tmp_path):
    data, path = tmp_path / "data.csv", tmp_path / "report.json"
    ROWS.assign(id=IDS, site="north").to_csv(data, index=False)
    evaluate(data, where={"id": IDS[:40], "site": "north"}).save(path)
    without_ids = reporter.verify(path, data)
    assert without_ids
    assert not any("follows from the input" in check.description for check in without_ids.checks)
    assert "stores no selected value of ‘id’" in str(without_ids)
    with_ids = reporter.verify(path, data, where={"id": IDS[:40]})
    assert with_ids
    assert not with_ids.not_checked
    assert not reporter.verify(path, data, where={"id": IDS[:41]})
    with raises_input_error("omit ‘site’"):
        reporter.verify(path, data, where={"site": "south"})


@pytest.mark.parametrize("unanswered", ["wrong", "drop"])
def test_missing_references_raise_a_warning_with_unanswered(unanswered):
    with pytest.warns(reporter.InputWarning, match="1 of 4 rows excluded for a missing reference"):
        reporter.evaluate(
            reference=[0, 1, None, 1], prediction=[0, 1, 1, None], unanswered=unanswered
        )


@pytest.mark.parametrize("marker", ["?", "No score", "-999"])
def test_a_listed_marker_is_a_missing_score(marker, tmp_path):
    frame = ROWS.head(4).assign(p=["0.1", "0.9", marker, "0.8"])
    frame.to_csv(path := tmp_path / "data.csv", index=False)
    for data in (frame, path, frame.to_dict("list"), pl.from_pandas(frame).lazy()):
        report = evaluate(data, score="p", missing=[marker.lower()])
        assert (report.record.rows.without_score, report["roc_auc"].estimate) == (1, 1)


@pytest.mark.parametrize(
    ("scores", "label"),
    [([0, 0.8, 0.85, 0.9], 0), ([-1, -0.5, 0.2, 3], -1), ([-2, -1, 0.5, 1], -1), ([1, 9, 20], 9)],
)
def test_a_missing_label_does_not_mask_a_real_score(scores, label):
    assert parse_scores(np.array(scores), "p", [label], False).tolist() == scores


def test_an_ambiguous_sentinel_is_kept_with_a_warning():
    with pytest.warns(reporter.InputWarning, match="could be a valid score"):
        assert parse_scores(np.array([-1, 0.2, 0.5, 0.9]), "p", [-1], False)[0] == -1


def test_skipped_lines_are_stored_and_shown(write_temporary_file):
    block = "0,0\n1,1\n1,0\n" * 3 + "actual,predicted\n"
    head = "Results\nMay\nactual,predicted\n\n0,0\n1,1\n0,1\n0,0\n1,1\nactual,predicted\n"
    report = evaluate(write_temporary_file(head + block * 24 + "0,0\nSource: CRM\n"))
    expected = "1–2 (above the header), 10, 20, 30 and 22 more (repeated header), 252 (footnote)"
    assert expected in report.to_html()
    line_numbers = {item.reason: item.line_numbers for item in report.record.input.skipped_lines}
    assert line_numbers["blank"] == (4,)


def test_softmax_is_reported():
    logits = {"actual": [0, 0, 1, 1], "l_0": [3, 5, 0, 2], "l_1": [2, 4, 1, 3]}
    report = reporter.evaluate(logits, score="l_{class}")
    assert report.record.input.softmax_models == ("candidate",)
    assert "converted by softmax" in report.to_html()


def test_pairing_by_position_is_reported():
    report = reporter.evaluate(ROWS[["predicted"]], truth=ROWS[["actual"]])
    assert "paired by row position" in report.to_html()
