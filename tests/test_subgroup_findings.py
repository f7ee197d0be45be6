"""Findings about groups and periods, and comparisons with a baseline within groups."""

import numpy as np
import pytest
from pytest import approx
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import reporter
import verdict_kinds_groups as kinds
from verdict_simulator import SCENARIOS, Simulator
from verdicts import has_serious_finding, is_detected

GROUP_SCENARIOS = [item for item in SCENARIOS if item.simulate.__module__ == kinds.__name__]


def create_simulator(row_count=8000, prevalence=0.2):
    return Simulator(np.random.default_rng(0), row_count, prevalence, auc=0.85)


def evaluate_findings(**arguments):
    return {finding.code: finding for finding in reporter.evaluate(**arguments).findings}


@pytest.mark.filterwarnings("ignore::reporter.InputWarning")
@pytest.mark.parametrize("scenario", GROUP_SCENARIOS, ids=lambda item: item.simulate.__name__)
def test_benchmark_scenario_gets_expected_verdict(scenario):
    findings = evaluate_findings(**scenario.simulate(create_simulator()))
    assert is_detected(scenario, findings) if scenario.code else not has_serious_finding(findings)


def test_gap_that_scores_explain_is_a_caution_with_its_cause():
    finding = evaluate_findings(**kinds.simulate_age_bands(create_simulator()))["worse-group"]
    assert finding.severity == "caution"
    assert "distribution of risk" in finding.message


def test_rating_grades_raise_no_gap():
    report = reporter.evaluate(**kinds.simulate_rating_grades(create_simulator()))
    assert "worse-group" not in [finding.code for finding in report.findings]
    assert not any(group.significant_gaps for group in report.record.groups)


def test_site_with_scores_on_another_scale_is_not_taken_for_a_grade():
    simulator = create_simulator()
    truth, site = simulator.draw_truth(), simulator.draw_codes(2)
    score = simulator.draw_score(truth) - site
    findings = evaluate_findings(**simulator.build_binary_arguments(truth, score, by={"s": site}))
    assert findings["worse-group"].severity == "serious"


def test_scores_do_not_explain_a_higher_threshold_in_one_group():
    simulator = create_simulator()
    arguments, group = simulator.build_binary_arguments(), simulator.draw_codes(3)
    prediction = 1 * (arguments["score"] >= np.where(group == 0, 0.6, 0.2))
    findings = evaluate_findings(**arguments | {"prediction": prediction, "by": {"g": group}})
    assert findings["worse-group"].severity == "serious"


def test_seasonal_prevalence_is_not_reported_as_immature_outcomes():
    simulator = create_simulator()
    month = simulator.draw_codes(12)
    arguments = kinds.build_true_risk_arguments(simulator, -month / 5, time=month)
    finding = evaluate_findings(**arguments)["declining"]
    assert finding.severity == "caution"
    assert "immature" not in finding.message


@pytest.mark.parametrize(("period_count", "code"), [(3, "worse-period"), (4, "declining")])
def test_decline_needs_four_periods(period_count, code):
    simulator = create_simulator()
    truth, period = simulator.draw_truth(), simulator.draw_codes(period_count)
    score = simulator.draw_score(truth, 0.9 - 0.1 * period)
    findings = evaluate_findings(**simulator.build_binary_arguments(truth, score, time=period))
    assert findings.keys() & {"worse-period", "declining"} == {code}


def test_loss_in_one_group_is_stored_and_shown():
    arguments = kinds.simulate_group_regression(create_simulator())
    report = reporter.evaluate(**arguments)
    (row,) = report.record.group_comparisons
    in_group = arguments["by"]["region"] == 0
    expected = [
        roc_auc_score(arguments["reference"][in_group], arguments[key][in_group])
        for key in ("score", "baseline_score")
    ]
    assert (row.slice, row.group, row.metric) == ("region", "0", "roc_auc")
    assert [row.candidate, row.baseline] == approx(expected)
    assert "Mean within groups" not in report.to_markdown()
    assert "Bonferroni-adjusted for all groups" in report.to_markdown()


def test_equal_baseline_adds_no_table():
    report = reporter.evaluate(**kinds.simulate_equal_baseline_in_groups(create_simulator()))
    assert not report.record.group_comparisons
    assert "Bonferroni-adjusted for all groups" not in report.to_markdown()


def test_loss_within_many_small_groups_is_found_in_their_mean():
    simulator = create_simulator(4000)
    group = simulator.draw_codes(40)
    prevalence = expit(np.linspace(-2, 2, 40))[group]
    truth = simulator.draw_truth(prevalence)
    score = simulator.draw_score(truth, 0.65, prevalence=prevalence)
    baseline_score = simulator.draw_score(truth, 0.73, prevalence=0.5)
    arguments = kinds.build_baseline_arguments(
        simulator, truth, score, baseline_score, by={"shop": group}
    )
    assert roc_auc_score(truth, score) > roc_auc_score(truth, baseline_score)
    message = evaluate_findings(**arguments)["worse-than-baseline"].message
    assert "on average within the groups of shop" in message


def test_rating_grades_do_not_favour_the_baseline():
    simulator = create_simulator()
    arguments = simulator.build_comparison_arguments(0.85, 0.85)
    grade = np.digitize(arguments["score"], [0.05, 0.1, 0.2, 0.4])
    assert "worse-than-baseline" not in evaluate_findings(**arguments, by={"grade": grade})


def test_significant_loss_in_auc_is_never_called_a_trade_off():
    borderline_count = 0
    for seed in range(30):
        simulator = Simulator(np.random.default_rng(seed), 300, 0.3, auc=0.8)
        arguments = simulator.build_comparison_arguments(0.77, 0.82)
        arguments["prediction"] = 1 * (arguments["score"] >= 0.45)
        report = reporter.evaluate(**arguments)
        (row,) = (row for row in report.record.comparison if row.metric == "roc_auc")
        if row.upper < 0 and row.p_value > 0.01:
            borderline_count += 1
            assert not any("trade-off" in finding.message for finding in report.findings)
    assert borderline_count


def build_rows(group, true_positives, false_negatives, true_negatives, false_positives):
    counts = [true_positives, false_negatives, true_negatives, false_positives]
    return {
        "reference": [1, 1, 0, 0],
        "prediction": [1, 0, 0, 1],
        "counts": counts,
        "by": [group] * 4,
    }


def concatenate_rows(parts):
    return {key: [value for part in parts for value in part[key]] for key in parts[0]}


@pytest.mark.parametrize(
    ("true_positives", "severity"), [(36, None), (30, "note"), (18, "serious")]
)
def test_large_gap_that_is_not_significant_is_a_note(true_positives, severity):
    parts = [build_rows(site, 37, 3, 57, 3) for site in ("north", "south")]
    rows = concatenate_rows(
        [*parts, build_rows("west", true_positives, 40 - true_positives, 57, 3)]
    )
    finding = evaluate_findings(**rows | {"by": {"site": rows["by"]}}).get("worse-group")
    assert (finding and finding.severity) == severity
    assert finding is None or "‘west’" in finding.message


def test_trend_states_an_abrupt_decrease_in_the_last_period():
    parts = [build_rows(month, 190, 10, 190, 10) for month in range(1, 6)]
    rows = concatenate_rows([*parts, build_rows(6, 120, 80, 190, 10)])
    rows["time"] = rows.pop("by")
    assert "(the last period has 0.600)" in evaluate_findings(**rows)["declining"].message
