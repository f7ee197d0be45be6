"""`interval_method="standard"` against R's answers, and where those are degenerate."""

import json

import numpy as np
import pandas as pd
import pytest

import reporter
from helpers import FIXTURES, ROOT, evaluate, raises_input_error

R_ANSWERS = [json.loads(line) for line in (FIXTURES / "survey.jsonl").read_text().splitlines()]
SIMULATED_ANSWERS = [answers for answers in R_ANSWERS if answers["file"] == "survey"]
SURVEY = FIXTURES / "survey.csv"
INPUTS = {
    "survey": (SURVEY, {"baseline": "old", "baseline_score": "old_score"}),
    "screening": (
        ROOT / "examples/data/screening.csv",
        {"baseline": "reader", "positive": "disease"},
    ),
}


def get_test_id(answers):
    return "-".join([answers["file"], *answers["options"].values()])


def evaluate_standard(data=None, **options):
    return evaluate(data, interval_method="standard", **{"cluster": False} | options)


def assert_equals_r(expected, estimate, lower, upper, standard_error=None, p_value=None):
    """Compare the values that both sides have with R's estimate, bounds, error and p-value."""
    assert None not in (estimate, lower, upper)
    actual = [estimate, lower, upper, standard_error, p_value]
    pairs = [pair for pair in zip(actual, expected, strict=True) if None not in pair]
    assert [value for value, _ in pairs] == pytest.approx([value for _, value in pairs], abs=1e-7)


def assert_result_equals_r(expected, result):
    assert_equals_r(expected, result.estimate, result.lower, result.upper, result.standard_error)


@pytest.mark.parametrize("answers", R_ANSWERS, ids=get_test_id)
def test_metrics_and_differences_equal_r(answers):
    path, options = INPUTS[answers["file"]]
    report = evaluate_standard(path, score="score", **options, **answers["options"])
    for metric, expected in answers["metrics"].items():
        assert_result_equals_r(expected, report[metric])
    comparisons = {row.metric: row for row in report.record.comparison}
    for metric, expected in answers["differences"].items():
        row = comparisons[metric]
        assert_equals_r(
            expected, row.difference, row.lower, row.upper, row.standard_error, row.p_value
        )


@pytest.mark.parametrize("answers", SIMULATED_ANSWERS, ids=get_test_id)
def test_groups_and_periods_are_domains(answers, monkeypatch):
    monkeypatch.setattr("reporter.analysis.periods.MIN_TREND_PERIODS", 3)  # the data has 3 years
    report = evaluate_standard(SURVEY, score="score", by="sex", time="year", **answers["options"])
    for metric, expected in answers["women"].items():
        assert_result_equals_r(expected, report.get(metric, where={"sex": "f"}))
    (trend,) = (row for row in report.record.timeline.trends if row.metric == "accuracy")
    change = trend.change
    assert_equals_r(
        answers["trend"], change.estimate, change.lower, change.upper, None, trend.p_value
    )


@pytest.mark.parametrize("answers", SIMULATED_ANSWERS, ids=get_test_id)
def test_rules_on_groups_use_their_covariance(answers):
    rules = ["accuracy.gap.upper<=1 by sex", "accuracy.ratio.lower>=0 by sex"]
    report = evaluate_standard(SURVEY, by="sex", require=rules, **answers["options"])
    values = [requirement.worst.value for requirement in report.record.requirements]
    assert values == pytest.approx([answers["gap"][2], answers["ratio"][1]], abs=1e-7)


@pytest.mark.parametrize("answers", SIMULATED_ANSWERS, ids=get_test_id)
def test_classes_are_domains(answers):
    report = evaluate_standard(
        SURVEY, reference="grade", prediction="predicted_grade", **answers["options"]
    )
    for metric, expected in answers["grade_2"].items():
        assert_result_equals_r(expected, report.get(metric, of_class=2))


def test_samples_are_compared_by_welch_and_unpaired_delong_tests():
    report = evaluate_standard(SURVEY, score="score", sample="phase")
    gaps = {gap.metric: gap for gap in report.record.samples[0].gaps}
    for metric, expected in SIMULATED_ANSWERS[0]["samples"].items():
        gap = gaps[metric]
        assert_equals_r(expected, gap.difference, gap.lower, gap.upper, None, gap.p_value)


@pytest.mark.parametrize("answers", SIMULATED_ANSWERS[::3], ids=get_test_id)
def test_report_verifies_with_and_without_data(answers, tmp_path):
    rules = ["f1.lower>=0.5", "accuracy.difference.lower>=-0.1", "recall.gap.upper<=0.5 by sex"]
    report = evaluate_standard(
        SURVEY, score="score", baseline="old", by="sex", time="year", sample="phase",
        require=rules, **answers["options"],
    )  # fmt: skip
    report.save(path := tmp_path / "report.json")
    assert reporter.verify(path).passed
    assert reporter.verify(path, SURVEY).passed


def test_methods_have_their_own_keys():
    options = {"score": "score", "baseline": "old", "baseline_score": "old_score"}
    independent = evaluate_standard(SURVEY, **options)
    clustered = evaluate_standard(SURVEY, cluster="ward", **options)
    keys = ["accuracy", "f1", "roc_auc"]
    assert [independent[key].method for key in keys] == [
        "clopper-pearson", "standard-wald", "standard-delong",
    ]  # fmt: skip
    assert [clustered[key].method for key in keys] == [
        "standard-logit", "standard-wald", "standard-wald",
    ]  # fmt: skip
    methods = {row.metric: row.method for row in independent.record.comparison}
    assert [methods[key] for key in keys] == [
        "standard-wald-difference", "standard-wald-difference", "standard-delong-difference",
    ]  # fmt: skip


@pytest.mark.parametrize("metric", ["accuracy", "sensitivity", "f1", "mcc", "roc_auc"])
@pytest.mark.parametrize("design", [{}, {"cluster": np.arange(12) // 3}, {"strata": [0, 1] * 6}])
def test_perfect_small_sample_fails_a_lower_bound_rule(metric, design):
    labels = [0, 1] * 6
    report = evaluate_standard(
        reference=labels, prediction=labels, score=labels, require=f"{metric}.lower>=0.9", **design
    )
    assert not report.passed
    assert 0 < report[metric].lower < 0.9 or metric == "mcc"
    assert not report[metric].method.startswith("standard")


def test_identical_clusters_get_the_default_interval():
    rows = pd.DataFrame({"actual": [0, 1, 1] * 7, "predicted": [0, 1, 0] * 7})
    options = {"cluster": np.arange(21) // 3, "weights": np.full(21, 0.1)}
    standard, default = evaluate_standard(rows, **options), evaluate(rows, **options)
    for metric in ["accuracy", "f1", "kappa"]:
        assert standard[metric].standard_error == 0
        assert standard[metric].lower == default[metric].lower < default[metric].estimate - 0.1


def test_identical_models_are_not_shown_to_be_equivalent():
    report = evaluate_standard(
        reference=[0, 1] * 10, prediction=[0, 1, 1, 1] * 5, baseline=[0, 1, 1, 1] * 5,
        require="accuracy.difference.lower>=-0.01",
    )  # fmt: skip
    assert not report.passed
    assert report.record.comparison[0].method == "tango"


def test_group_without_errors_is_not_compared_as_if_it_were_certain():
    report = evaluate_standard(
        reference=[1, 0] * 501,
        prediction=[1, 0] * 496 + [0, 1] * 4 + [1, 0],
        by={"site": ["large"] * 1000 + ["small"] * 2},
        require="accuracy.gap.upper<=0.1 by site",
    )
    assert not report.passed


def test_unknown_interval_method_is_rejected():
    with raises_input_error("interval_method"):
        evaluate(SURVEY, interval_method="wald")
