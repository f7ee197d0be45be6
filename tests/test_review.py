"""Group metrics, baseline comparisons and their requirements."""

import copy
import gc
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from helpers import (
    CREDIT,
    LOANS,
    LOANS_OPTIONS,
    evaluate,
    evaluate_to_dict,
    get_estimate,
    get_finding_codes,
    get_metric_row,
)
from reporter.data.aggregated import AggregatedData
from reporter.schema.index import ResultIndex

CREDIT_FRAME = pd.read_csv(CREDIT)


@pytest.mark.parametrize("weights", [None, "amount"])
def test_group_counts_sum_to_overall_counts(weights):
    frame = CREDIT_FRAME.assign(housing=CREDIT_FRAME.housing.where(CREDIT_FRAME.index % 7 > 0))
    report = evaluate_to_dict(
        frame, positive="default", by=["age_band", "housing"], cross=True, weights=weights
    )
    totals = {}
    for cell in report["counts"]:
        partition_counts = totals.setdefault(cell["slice"], Counter())
        partition_counts[cell["reference"], cell["prediction"]] += cell["n"]
    assert list(totals) == [None, "age_band", "housing", "age_band × housing"]
    assert all(cells == totals[None] for cells in totals.values())
    row_counts = {group["group"]: group["rows"] for group in report["groups"]}
    assert row_counts["(missing)"] == 143
    assert row_counts["60+ × Own"] == ((frame.age_band == "60+") & (frame.housing == "Own")).sum()


def test_group_metrics_equal_metrics_of_filtered_input():
    options = {"positive": "default", "score": "score"}
    grouped_report = evaluate_to_dict(CREDIT_FRAME, by="housing", **options)
    subset_report = evaluate_to_dict(CREDIT_FRAME.query("housing == 'Rent'"), **options)
    for expected in subset_report["metrics"]:
        actual = get_metric_row(grouped_report, expected["metric"], group="Rent")
        assert all(actual[key] == expected[key] for key in ("estimate", "lower", "upper"))


def test_group_gap_false_positive_rate_is_at_most_five_percent():
    rng, false_positive_count = np.random.default_rng(3), 0
    for _ in range(100):
        reference = 1 * (rng.random(3000) < 0.3)
        predicted = reference ^ (rng.random(3000) < 0.2)
        report = evaluate_to_dict(
            reference=reference, prediction=predicted, by={"g": rng.integers(0, 20, 3000)}
        )
        false_positive_count += "worse-group" in get_finding_codes(report)
    assert false_positive_count <= 5


def test_identical_baseline_has_zero_differences():
    baseline_options = {"baseline": "predicted", "baseline_score": "score"}
    report = evaluate_to_dict(CREDIT, positive="default", score="score", **baseline_options)
    assert {row["difference"] for row in report["comparison"]} == {0}
    assert {row["p_value"] for row in report["comparison"]} <= {1, None}
    assert (report["baseline"]["gained"], report["baseline"]["lost"]) == (0, 0)


def test_the_comparison_uses_the_rows_that_both_answered():
    options = {"positive": "default", "score": "score", "baseline": "old_predicted"}
    options["baseline_score"] = "old_score"
    incomplete_frame = CREDIT_FRAME.copy()
    incomplete_frame.loc[:99, ["old_predicted", "old_score"]] = None
    report = evaluate_to_dict(incomplete_frame, **options)
    answered_rows = [
        {key: value for key, value in row.items() if key != "of_all"}
        for row in report["comparison"]
    ]
    expected = evaluate_to_dict(CREDIT_FRAME[100:], **options)["comparison"]
    differing_metrics = [
        actual_row["metric"]
        for actual_row, expected_row in zip(answered_rows, expected, strict=True)
        if actual_row != expected_row
    ]
    assert differing_metrics == ["answer_rate"]
    assert get_estimate(report, "accuracy") == 0.741


def test_mcnemar_for_sensitivity_pairs_only_the_positives():
    models = {"prediction": [1] * 6 + [0] * 4, "baseline": [0] * 5 + [1] * 5}
    comparisons = {
        row["metric"]: row
        for row in evaluate_to_dict(reference=[1] * 6 + [0] * 4, **models)["comparison"]
    }
    assert comparisons["sensitivity"]["p_value"] == pytest.approx(2 * 0.5**5)
    assert comparisons["specificity"]["p_value"] == pytest.approx(2 * 0.5**4)


def test_averages_over_different_classes_are_not_tested():
    report = evaluate_to_dict(
        reference=[0, 1] * 50, prediction=[0, 1] * 50, baseline=[2, 1] + [0, 1] * 49
    )
    assert {row["metric"]: row["p_value"] for row in report["comparison"]}["macro_f1"] is None


def test_crossed_group_is_listed_when_all_rows_are_excluded():
    rows = [(0, 0, "a", "x"), (1, 1, "a", "x"), (1, 1, "b", "y"), (1, None, "a", "y"), [None] * 4]
    frame = pd.DataFrame(rows, columns=["actual", "pred", "g", "h"])
    report = evaluate_to_dict(frame, by=["g", "h"], cross=True, require="accuracy>=0.9 by g*h")
    row_counts = {
        group["group"]: group["rows"] for group in report["groups"] if group["slice"] == "g × h"
    }
    assert row_counts == {"a × x": 2, "a × y": 0, "b × y": 1}
    assert not report["passed"]


def test_rule_resolves_partition_by_its_alias():
    options = {"by": {"Age": "age_band"}, "require": "recall>=0.6 by Age"}
    assert evaluate_to_dict(CREDIT, positive="default", **options)["requirements"][0]["failed"] == 1


def test_reference_column_can_define_groups():
    report = evaluate_to_dict(CREDIT, positive="default", by="actual")
    assert get_estimate(report, "accuracy", group="default") == 199 / 300


def test_score_only_baseline_is_compared_on_ranking_metrics():
    report = evaluate_to_dict(CREDIT, positive="default", score="score", baseline_score="old_score")
    assert [row["metric"] for row in report["comparison"]][:3] == ["roc_auc", "gini", "ks"]


def test_weighted_report_has_intervals_except_in_caret_text():
    report = evaluate(CREDIT, positive="default", baseline="old_predicted", weights="amount")
    assert report.metrics.lower.notna().all()
    assert set(report.comparison.test) == {"score", "interval"}
    assert "95% CI : (NA, NA)" in report.to_html()


def test_a_report_frees_its_rows_without_the_garbage_collector():
    """A reference cycle would retain the arrays of every evaluation in a loop."""

    def count_aggregates():
        return sum(isinstance(instance, AggregatedData) for instance in gc.get_objects())

    gc.collect()
    gc.disable()
    try:
        initial_count = count_aggregates()
        evaluate(LOANS, **LOANS_OPTIONS)
        assert count_aggregates() == initial_count
    finally:
        gc.enable()


def test_the_negative_class_ratio_is_stored_and_derived_for_older_reports():
    """Group a has 8 of 10 rows predicted negative, and group b has 5 of 10."""
    prediction = [0] * 8 + [1] * 2 + [0] * 5 + [1] * 5
    groups = {"g": ["a"] * 10 + ["b"] * 10}
    record = evaluate(reference=[0, 1] * 10, prediction=prediction, by=groups).record
    (disparity,) = (row for row in record.disparities if row.metric == "selection_rate")
    assert disparity.negative_class_ratio == pytest.approx(5 / 8)
    older_disparity = copy.replace(disparity, negative_class_ratio=None)
    assert ResultIndex(record).get_negative_class_ratio(older_disparity) == pytest.approx(5 / 8)
