"""The back-test of rating grades."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import reporter
from helpers import LOANS, evaluate, list_finding_codes, raises_input_error

LOANS_FRAME = pd.read_csv(LOANS).query("split == 'test'")
EDGES = [0.02, 0.05, 0.15]
# The alphabetical order of these names is not their order of risk.
NAMES = ["prime", "good", "watch", "doubtful"]
RATED = LOANS_FRAME.assign(
    rating=np.array(NAMES)[np.digitize(LOANS_FRAME.logistic, EDGES)],
    survival=1 - LOANS_FRAME.logistic,
)


def evaluate_grades(frame=RATED, **options):
    return evaluate(frame, **{"score": "logistic", "grades": "rating"} | options).grades


@pytest.mark.parametrize("options", [{}, {"score": "survival", "score_of": 0}, {"threshold": 0.1}])
def test_back_test_equals_scipy(options):
    grades = evaluate_grades(**options)
    assert grades.grade.tolist() == NAMES
    for row in grades.itertuples():
        rows = RATED[RATED.rating == row.grade]
        count, events, mean_score = len(rows), rows.actual.sum(), rows.logistic.mean()
        assert (row.count, row.events) == (count, events)
        assert (row.mean_score, row.observed_rate) == pytest.approx((mean_score, events / count))
        jeffreys = stats.beta(events + 0.5, count - events + 0.5)
        assert row.p_value == pytest.approx(jeffreys.cdf(mean_score))
        assert (row.lower, row.upper) == pytest.approx(
            stats.binomtest(events, count).proportion_ci()
        )


def test_bands_of_the_score_are_grades(tmp_path):
    report = evaluate(
        LOANS,
        where={"split": "test"},
        score="logistic",
        grades="logistic",
        bands={"logistic": EDGES},
    )
    pd.testing.assert_frame_equal(report.grades.iloc[:, 1:], evaluate_grades().iloc[:, 1:])
    report.save(tmp_path / "report.json")
    assert reporter.verify(tmp_path / "report.json", LOANS)


def test_scale_of_weights_does_not_change_the_test():
    weighted = evaluate_grades(RATED.assign(weight=1000.0), weights="weight")
    assert weighted.p_value.tolist() == pytest.approx(evaluate_grades().p_value.tolist(), abs=0.01)


def test_copies_within_a_cluster_do_not_sharpen_the_test():
    copied = evaluate_grades(pd.concat([RATED] * 5), cluster="loan")
    assert copied.p_value.tolist() == pytest.approx(evaluate_grades().p_value.tolist(), abs=0.03)


def test_points_are_ordered_by_risk_and_not_tested():
    grades = evaluate_grades(score="points", score_of=0)
    assert grades.grade.tolist() == NAMES
    expected_points = RATED.groupby("rating").points.mean()[NAMES]
    assert grades.mean_score.tolist() == pytest.approx(expected_points.tolist())
    assert grades.p_value.isna().all()


def test_rows_with_no_grade_come_last_and_rows_with_no_score_are_not_counted():
    frame = RATED.assign(
        rating=RATED.rating.where(RATED.loan % 10 > 0),
        logistic=RATED.logistic.where(RATED.loan % 7 > 0),
    )
    grades = evaluate_grades(frame)
    assert grades.grade.tolist() == [*NAMES, "(missing)"]
    assert grades["count"].sum() == frame.logistic.count()
    assert grades.events.sum() == frame.actual[frame.logistic.notna()].sum()


def test_page_states_the_concentration_and_a_reversal():
    report = evaluate(
        reference=[1] * 30 + [0] * 70 + [1] * 5 + [0] * 295,
        score=[0.1] * 100 + [0.2] * 300,
        grades=["A"] * 100 + ["B"] * 300,
    )
    assert report.record.back_test.herfindahl == pytest.approx(0.25**2 + 0.75**2)
    assert "The order is reversed at ‘B’" in report.to_html()


def test_grades_require_a_score_of_two_classes():
    with raises_input_error("`grades=` requires `score=`"):
        evaluate(reference=[0, 1], prediction=[0, 1], grades=["A", "B"])
    with raises_input_error("`grades=` requires two classes.*`ordinal=`"):
        evaluate(reference=[0, 1, 2], score=np.eye(3), grades=["A", "B", "C"])


def test_grades_with_equal_mean_scores_have_no_reversal():
    report = evaluate(RATED.assign(logistic=0.1), score="logistic", grades="rating")
    assert "grade-reversal" not in list_finding_codes(report)
    assert report.grades.grade.tolist() == sorted(NAMES)
    assert "falls only between grades whose mean scores are equal" in report.to_markdown()


def test_table_of_hundreds_of_grades_lists_the_smallest_p_values():
    ranks = RATED.logistic.rank(method="first").astype(int) - 1
    frame = RATED.assign(rating=[f"G{rank // 8}" for rank in ranks])
    report = evaluate(frame, score="logistic", grades="rating", sections="grades")
    listed = [line.split()[0] for line in report.to_text().splitlines() if line[:1] == "G"]
    assert len(report.grades) == 300
    assert len(listed) < 100
    assert set(report.grades.nsmallest(10, "p_value").grade) <= set(listed)
    assert "of 300 grades have the smallest p-values" in report.to_text()
