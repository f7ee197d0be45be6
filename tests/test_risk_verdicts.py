"""Verdicts, printed summaries and verification of risk models on incomplete or shifted data."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import reporter
from helpers import evaluate, list_finding_codes, raises_input_error
from reporter.schema.serialization import compute_checksum


def draw_rows(seed, row_count=3000, mean_logit=-2):
    """Return rows whose scores are the true probabilities."""
    rng = np.random.default_rng(seed)
    risk = expit(rng.normal(mean_logit, 1.2, row_count))
    return pd.DataFrame(
        {
            "actual": 1 * (rng.random(row_count) < risk),
            "risk": risk,
            "rating": np.digitize(risk, [0.03, 0.06, 0.12, 0.25, 0.5]),
            "month": rng.choice(["2025-01", "2025-02", "2025-03"], row_count),
        }
    )


ROWS = draw_rows(0)
UNLABELLED = ROWS.drop(columns="actual")


@pytest.fixture(scope="module")
def validation():
    return evaluate(draw_rows(1), score="risk", threshold=0.2, date="2024-01-01")


def test_imputed_scores_cannot_meet_a_rule_on_observed_expected():
    frame = ROWS.assign(risk=(ROWS.risk / 1.6).mask(ROWS.index % 14 == 0))
    report = evaluate(frame, score="risk", unanswered="wrong", require="observed_expected<=1.2")
    scored = frame.dropna()
    assert report["observed_expected"] < 1.2
    assert not report.passed
    assert report.record.requirements[0].worst.value == pytest.approx(
        scored.actual.sum() / scored.risk.sum()
    )


def test_difference_rule_skips_a_report_with_no_outcomes(validation, tmp_path):
    pending = evaluate(UNLABELLED, score="risk", against=validation)
    options = {"against": [validation, pending], "require": "auc.difference>=-0.1"}
    report = evaluate(ROWS, score="risk", **options)
    assert report.passed
    assert report.record.requirements[0].outcome_count == 1
    report.save(path := tmp_path / "report.json")
    assert reporter.verify(path, ROWS)


@pytest.mark.parametrize(
    ("option", "code"), [("score", "scores-missing"), ("prediction", "unanswered")]
)
def test_missing_outputs_are_reported_without_outcomes(option, code, validation):
    outputs = ROWS.risk if option == "score" else 1 * (ROWS.risk > 0.2)
    frame = pd.DataFrame({"output": outputs.mask(ROWS.index % 5 == 0), "month": ROWS.month})
    finding = evaluate(frame, against=validation, **{option: "output"}).findings[0]
    assert (finding.code, finding.severity) == (code, "serious")
    assert "600 of 3,000 rows" in str(finding)


def test_error_for_rows_with_no_outcomes_names_against():
    with raises_input_error("pass an earlier report as `against=`"):
        evaluate(ROWS.assign(actual=np.nan), score="risk")


@pytest.mark.parametrize(("is_stale", "expected_counts"), [(False, (0, 1)), (True, (6,))])
def test_rising_brier_score_is_a_decline_only_if_calibration_fails(is_stale, expected_counts):
    """By chance, some period of a sound model looks miscalibrated in about 5% of samples."""
    finding_count = 0
    for seed in range(0, 60, 10):
        months = []
        for k in range(1, 7):
            rows = draw_rows(seed + k, mean_logit=-3 + 0.3 * k)
            months.append(rows.assign(month=f"2025-0{k}", risk=rows.risk / (k if is_stale else 1)))
        report = evaluate(pd.concat(months), score="risk", time="month")
        finding_count += "declining" in list_finding_codes(report)
    assert finding_count in expected_counts


def test_clusters_shared_with_the_selection_sample_are_reported():
    frame = ROWS.assign(split=["validation", "test"] * 1500, patient=ROWS.index // 2)
    options = {"threshold": "max f1", "threshold_sample": "validation", "cluster": "patient"}
    findings = evaluate(frame, score="risk", sample="split", **options).findings
    finding = next(item for item in findings if item.code == "shared-units")
    assert "They helped to select the threshold" in str(finding)


def test_printed_summary_has_the_history_the_grades_and_the_periods(validation):
    options = {"score": "risk", "against": validation, "grades": "rating", "require": "psi<=0.1"}
    labelled, unlabelled = (
        str(evaluate(frame, time="month", **options)) for frame in (ROWS, UNLABELLED)
    )
    assert "This report and the earlier ones" in labelled
    assert "Back-test by grade" in labelled
    assert "Rows by grade" in unlabelled
    assert "Stability by period" in unlabelled
    assert max(len(text.splitlines()) for text in (labelled, unlabelled)) <= 40


def test_smooth_calibration_curve_has_its_own_data():
    report = evaluate(ROWS, score="risk")
    curve = report.chart("smooth_calibration").data
    assert curve.columns.tolist() == ["score", "observed", "lower", "upper"]
    assert (curve.observed - curve.score).abs().max() < 0.1
    assert len(report.chart("calibration").data) == 10 < len(curve)


@pytest.mark.parametrize("field", ["events", "count", "proportion", "mean_score", "p_value"])
def test_edited_grade_fails_verification_without_the_data(field, write_temporary_file):
    payload = json.loads(evaluate(ROWS, score="risk", grades="rating").to_json())
    payload["back_test"]["grades"][3][field] += 1 if field in ("events", "count") else 0.01
    payload["checksum"] = compute_checksum(payload)
    result = reporter.verify(write_temporary_file(json.dumps(payload), "report.json"))
    assert not result
    assert "grade" in str(result)
