"""Evaluation of requirements. Expected values are calculated by hand from each test's counts."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import precision_score, roc_auc_score

import reporter
from helpers import (
    CREDIT,
    DIGITS,
    FIXTURES,
    LOANS,
    evaluate,
    evaluate_to_dict,
    expand_table,
    raises_input_error,
)

CREDIT_FRAME = pd.read_csv(CREDIT)


def build_frame(columns, *counted_rows):
    """Return a DataFrame from tuples of (row count, *values)."""
    return pd.DataFrame(
        [row for row_count, *row in counted_rows for _ in range(row_count)], columns=columns.split()
    )


def evaluate_requirement(data, rule, **options):
    (requirement,) = evaluate(data, require=rule, **options).record.requirements
    return requirement


@pytest.mark.parametrize(
    ("rule", "met", "uncertain"),
    [
        ("sensitivity>=0.6", True, False),
        ("Recall ≥ 65%", True, True),
        ("tpr.lower>=0.65", False, False),
        ("fpr.upper<=0.26", True, False),
        ("accuracy>=0.741", True, True),
        ("accuracy>0.741", False, False),
        ("recall[repaid]>=0.7", True, False),
        ("recall[*]>=0.7", False, False),
        ("sensitivity>=0.5 by age_band", True, True),
        ("sensitivity>=0.55 by Age Band", False, False),
        ("accuracy>=0.99 by housing*age_band", False, False),
        ("roc_auc.lower>0.74", True, False),
    ],
)
def test_rule_sets_met_and_uncertain_flags(rule, met, uncertain):
    options = {
        "positive": "default",
        "score": "score",
        "by": ["age_band", "housing"],
        "cross": True,
    }
    report = evaluate_to_dict(CREDIT_FRAME, require=rule, **options)
    (requirement,) = report["requirements"]
    assert (requirement["met"], requirement["uncertain"], report["passed"]) == (met, uncertain, met)


def test_multiclass_rule_needs_a_valid_class_or_average():
    rules = ["recall[7]>=0.8", "recall[*]>=0.85", "macro_recall>0.9"]
    requirements = evaluate_to_dict(DIGITS, require=rules)["requirements"]
    assert [requirement["met"] for requirement in requirements] == [True, False, True]
    assert [failure["class"] for failure in requirements[1]["failures"]] == ["8"]
    with raises_input_error(r"sensitivity\[\*\]"):
        evaluate_to_dict(DIGITS, require="recall>0.5")
    with raises_input_error("not a class"):
        evaluate_to_dict(DIGITS, require="recall[11]>0.5")


def test_undefined_value_fails_rule():
    assert not evaluate(**expand_table([[5, 0], [5, 0]]), require="precision>=0").passed
    proportions = reporter.from_table([[0.4, 0.1], [0.1, 0.4]], rows="reference", levels=[0, 1])
    assert not evaluate(proportions, require="f1.lower>=0").passed


@pytest.mark.parametrize(
    ("rule", "match"),
    [
        ("sensitivty>=0.9", "did you mean sensitivity"),
        ("sensitivity", "quote the rule in a shell"),
        ("sensitivity>=90", "out of range"),
        ("accuracy[1]>=0.9", "not a per-class"),
        ("auc>=0.9", "without scores"),
        ("f1>=0.9 by region", "by="),
        ("f1>=0.9 by month", "time="),
        ("f1.difference>=0", "baseline=.*against="),
        ("f1.ratio>=0.8", "by region"),
        ("f1.ratio<=1.25 by region", "between 0 and 1; got 1.25"),
        ("f1.gap.ratio>=0.8 by region", "cannot parse"),
        ("psi<=0.25", "sample="),
        ("cost<=1", "costs="),
        (0.6, "cannot parse"),
    ],
)
def test_invalid_rule_raises_before_input_is_read(rule, match):
    with raises_input_error(match):
        evaluate_to_dict("no such file.csv", require=rule)


# Missing predictions and scores

MOSTLY_UNANSWERED = build_frame("actual pred", (1, 1, 1), (1, 0, 0), (4, 1, None), (4, 0, None))


def test_unanswered_rows_count_as_errors_in_rule():
    report = evaluate(MOSTLY_UNANSWERED, require="accuracy>=0.99")
    assert not report.passed
    assert "1.000 of those answered, 0.200 of all" in report.to_text()


@pytest.mark.parametrize(("policy", "accuracy"), [("drop", 1), ("wrong", 0.2)])
def test_unanswered_option_selects_rule_policy(policy, accuracy):
    report = evaluate(MOSTLY_UNANSWERED, require="accuracy>=0.99", unanswered=policy)
    assert report["accuracy"].estimate == accuracy
    assert report.passed == (policy == "drop")
    assert report["answer_rate"].estimate == 0.2


def test_confidence_bound_includes_unanswered_rows():
    frame = build_frame("actual pred", (57, 1, 1), (3, 1, 0), (40, 1, None), (50, 0, 0))
    worst = evaluate_requirement(frame, "sensitivity.lower>=0.85").worst
    assert not worst.met
    assert (worst.lower, worst.upper) == pytest.approx((0.467, 0.669), abs=5e-4)  # R's binom.test


def test_unanswered_rows_are_weighted():
    frame = build_frame("actual pred w", (49, 1, 1, 1), (50, 0, 0, 1), (1, 1, None, 99))
    assert evaluate_requirement(frame, "accuracy>=0.9", weights="w").worst.value == 0.5


@pytest.mark.parametrize("option", ["by", "time"])
def test_unanswered_rows_count_within_group_or_period(option):
    frame = build_frame(
        "actual pred g", (90, 1, 1, 1), (90, 0, 0, 1), (5, 1, 1, 2), (5, 1, None, 2)
    )
    worst = evaluate_requirement(frame, "sensitivity>=0.9 by g", **{option: "g"}).worst
    assert (worst.group, worst.value, worst.met) == ("2", 0.5, False)


def test_fully_unanswered_class_is_included_in_macro_average():
    frame = build_frame("actual pred", (40, "a", "a"), (40, "b", "b"), (2, "c", None))
    assert evaluate_requirement(frame, "balanced_accuracy>=0.9").worst.value == pytest.approx(2 / 3)


def test_never_predicted_class_has_zero_precision_in_rule():
    frame = build_frame("actual pred", (40, "a", "a"), (40, "b", "b"), (20, "c", "a"))
    requirement = evaluate_requirement(frame, "macro_precision>=0.8")
    expected = precision_score(frame.actual, frame.pred, average="macro", zero_division=0)
    assert not requirement.met
    assert requirement.worst.value == pytest.approx(expected) == pytest.approx(0.556, abs=5e-4)


def test_unanswered_row_incurs_maximum_cost():
    frame = build_frame("actual pred", (8, 0, 0), (1, 1, 1), (1, 1, None))
    costs = {"false_negative": 5, "false_positive": 1}
    assert evaluate_requirement(frame, "cost<=0.1", costs=costs).worst.value == 0.5


def test_missing_scores_are_imputed_with_worst_case():
    frame = build_frame(
        "actual pred p", (3, 1, 1, 0.9), (3, 0, 0, 0.1), (7, 1, 1, None), (2, 0, 0, None)
    )
    worst = evaluate_requirement(frame, "roc_auc>=0.8", score="p").worst
    expected = roc_auc_score(frame.actual, frame.p.fillna(1 - frame.actual))
    assert (worst.of_answered, worst.met) == (1, False)
    assert worst.of_all == pytest.approx(expected)


@pytest.mark.parametrize("classes", [["no", "yes"], ["cat", "dog", "fox"]])
def test_refusals_and_free_text_are_unanswered(classes):
    correct_rows = [(8, name, name) for name in classes]
    free_text_rows = [
        (1, name, text) for name in classes for text in ("I can’t say.", f"Maybe {name}?")
    ]
    frame = build_frame("actual pred", *correct_rows, *free_text_rows)
    for policy, expected_value in [("wrong", 0.8), ("drop", 1)]:
        report = evaluate(frame, levels=classes, unanswered=policy, require="recall[*]>=0.9")
        assert report.record.classes == tuple(classes)
        assert report.record.requirements[0].worst.value == expected_value
        assert report["answer_rate"].estimate == 0.8


# Differences


def test_difference_rule_includes_unanswered_rows():
    frame = build_frame(
        "actual pred old", (40, 1, 1, 1), (40, 0, 0, 0), (15, 1, None, 1), (5, 1, None, 0)
    )
    worst = evaluate_requirement(frame, "accuracy.difference>=-0.01", baseline="old").worst
    assert (worst.of_answered, worst.met) == (0, False)
    assert worst.of_all == pytest.approx(-0.15)


def test_missing_baseline_predictions_do_not_offset_missing_candidate_predictions(tmp_path):
    frame = build_frame("actual pred old", (40, 1, 1, 1), (10, 1, None, 1), (50, 0, 0, None))
    report = evaluate(frame, require="accuracy.difference>=-0.01", baseline="old")
    assert not report.passed
    assert report.record.requirements[0].worst.value == pytest.approx(-10 / 50)
    report.save(tmp_path / "report.json")
    assert reporter.verify(tmp_path / "report.json")


def test_missing_baseline_scores_do_not_offset_missing_candidate_scores():
    complete_rows = [(10, 1, 1, 0.9, 0.9), (10, 0, 0, 0.1, 0.1)]
    frame = build_frame(
        "actual pred p q", *complete_rows, (10, 1, 1, None, 0.9), (70, 0, 0, 0.1, None)
    )
    worst = evaluate_requirement(frame, "auc.difference>=0", score="p", baseline_score="q").worst
    assert worst.value == pytest.approx(0.5 - 1)


def test_non_inferiority_rule_uses_lower_bound():
    frame = build_frame("actual pred old", (95, 1, 1, 1), (5, 1, 0, 1), (100, 0, 0, 0))
    assert evaluate_requirement(frame, "sensitivity.difference>=-0.05", baseline="old").met
    worst = evaluate_requirement(frame, "sensitivity.difference.lower>=-0.05", baseline="old").worst
    assert not worst.met
    assert worst.value == pytest.approx(-0.112, abs=5e-4)  # Tango's score interval


def test_a_difference_covers_each_baseline_that_has_the_metric():
    baselines = {"clerk": {"prediction": "old_predicted"}, "card": {"score": "old_score"}}
    options = {"positive": "default", "score": "score", "baselines": baselines}
    for rule, against in [("f1.difference>=0", "clerk"), ("auc.difference>=0", "card")]:
        requirement = evaluate_requirement(CREDIT_FRAME, rule, **options)
        assert (requirement.met, requirement.outcome_count) == (True, 1)
        assert requirement.worst.against == against
        assert against in requirement.description


def test_difference_rule_raises_if_no_baseline_has_the_metric():
    with raises_input_error("baseline_score="):
        evaluate("no such file.csv", score="p", baseline="old", require="auc.difference>=0")
    with raises_input_error("without baseline predictions"):
        evaluate_requirement(
            CREDIT_FRAME,
            "f1.difference>=0",
            positive="default",
            score="score",
            baseline_score="old_score",
        )


def test_difference_rule_covers_each_group_and_class():
    agreeing_rows = [(10, name, name, name, group) for name in "abc" for group in "xy"]
    frame = build_frame("actual pred old g", *agreeing_rows, (10, "c", "a", "c", "y"))
    requirement = evaluate_requirement(
        frame, "recall[*].difference>=-0.1 by g", baseline="old", by="g"
    )
    worst = requirement.worst
    assert (requirement.outcome_count, requirement.failure_count) == (6, 1)
    assert (worst.of_class, worst.group, worst.value) == ("c", "y", -0.5)


def test_threshold_outside_baseline_score_range_raises():
    with raises_input_error("threshold"):
        evaluate(LOANS, score="logistic", threshold=0.1, baseline_score="points")


# Comparison with a stored report

BASELINE_FRAME = build_frame("actual pred", (8, 1, 1), (2, 1, 0), (9, 0, 0), (1, 0, 1))
CANDIDATE_FRAME = build_frame("actual pred", (6, 1, 1), (4, 1, 0), (7, 0, 0), (3, 0, 1))


@pytest.mark.parametrize(
    ("metric", "expected_difference"),
    [("f1", 12 / 19 - 16 / 19), ("recall[1]", -0.2), ("ppv[0]", -2 / 11)],
)
def test_difference_rule_compares_with_stored_report(metric, expected_difference):
    worst = evaluate_requirement(
        CANDIDATE_FRAME, f"{metric}.difference>=-0.01", against=evaluate(BASELINE_FRAME)
    ).worst
    assert (worst.met, worst.note) == (False, None)
    assert worst.value == pytest.approx(expected_difference)


@pytest.mark.parametrize("renamed_report", ["earlier", "later"])
def test_either_report_may_rename_the_classes(renamed_report, tmp_path):
    names = {renamed_report: {0: "well", 1: "ill"}}
    earlier = evaluate(BASELINE_FRAME, names=names.get("earlier"))
    report = evaluate(
        CANDIDATE_FRAME, names=names.get("later"), against=earlier, require="f1.difference<0"
    )
    assert report.passed
    assert "different-cases" not in [finding.code for finding in report.findings]
    report.save(tmp_path / "report.json")
    assert reporter.verify(tmp_path / "report.json")


def test_cost_difference_requires_identical_costs():
    def build_cost_options(false_negative_cost):
        return {"costs": {"false_negative": false_negative_cost, "false_positive": 1}}

    earlier, rule = evaluate(BASELINE_FRAME, **build_cost_options(5)), "cost.difference<=0"
    assert evaluate_requirement(
        CANDIDATE_FRAME, rule, against=earlier, **build_cost_options(5)
    ).worst.value == pytest.approx(12 / 20)
    with raises_input_error("same `costs=`"):
        evaluate_requirement(CANDIDATE_FRAME, rule, against=earlier, **build_cost_options(1))


def test_stored_report_with_different_classes_raises():
    with raises_input_error("positive class of `against=`"):
        evaluate(CANDIDATE_FRAME, positive=0, against=evaluate(BASELINE_FRAME))
    with raises_input_error("`against=` has the classes"):
        evaluate(DIGITS, against=evaluate(BASELINE_FRAME))


def test_schema_1_report_keeps_verdict_and_is_usable_as_baseline():
    path = FIXTURES / "schema-1/report.json"
    stored = reporter.load(path)
    assert stored.passed
    assert [(finding.code, finding.severity) for finding in stored.findings] == [
        ("worse-group", None)
    ]
    assert (
        evaluate_requirement(
            CREDIT_FRAME, "f1.difference>=0", positive="default", against=path
        ).worst.value
        == 0
    )


# Groups, periods and samples

GROUPED_FRAME = build_frame(
    "actual pred sex",
    *[(8, 1, 1, "f"), (2, 1, 0, "f"), (2, 0, 1, "f"), (38, 0, 0, "f")],
    *[(6, 1, 1, "m"), (4, 1, 0, "m"), (14, 0, 1, "m"), (26, 0, 0, "m")],
)


@pytest.mark.parametrize(
    ("rule", "expected_value", "met"),
    [
        ("selection_rate.ratio>=0.8", 10 / 20, False),
        ("selection_rate[repaid].ratio>=0.75", 30 / 40, True),
        ("selection_rate[0].ratio>=0.8", 30 / 40, False),
        ("sensitivity.gap<=0.1", 0.2, False),
        ("sensitivity.gap<=0.2", 0.2, True),
    ],
)
def test_ratio_and_gap_rules_match_hand_calculation(rule, expected_value, met):
    requirement = evaluate_requirement(
        GROUPED_FRAME, f"{rule} by sex", by="sex", names={0: "repaid", 1: "default"}
    )
    assert (requirement.worst.value, requirement.met) == (pytest.approx(expected_value), met)


def test_gap_rule_on_upper_bound_is_stricter():
    assert not evaluate_requirement(
        GROUPED_FRAME, "sensitivity.gap.upper<=0.2 by sex", by="sex"
    ).met


def test_ratio_rule_includes_unanswered_rows():
    frame = build_frame("actual pred sex", (10, 1, 1, "m"), (5, 1, 1, "f"), (5, 1, None, "f"))
    worst = evaluate_requirement(
        frame, "selection_rate.ratio>=0.8 by sex", by="sex", levels=[0, 1]
    ).worst
    assert (worst.of_answered, worst.of_all, worst.met) == (1, 0.5, False)


def test_ratio_rule_fails_with_single_group():
    frame = GROUPED_FRAME.assign(sex="f")
    assert not evaluate_requirement(frame, "selection_rate.ratio>=0.8 by sex", by="sex").met


DAYS = pd.date_range("2026-01-01", periods=len(GROUPED_FRAME), freq="4D")


@pytest.mark.parametrize(
    ("time", "by"),
    [
        ("opened", "opened"),
        ("opened", "time"),
        ("opened", "month"),
        (DAYS.to_numpy(), "time"),
        (DAYS.strftime("%Y-%m").tolist(), "month"),
        (pd.Series(DAYS, name="Booked On"), "booked_on"),
    ],
)
def test_a_rule_covers_every_period(time, by, tmp_path):
    report = evaluate(GROUPED_FRAME.assign(opened=DAYS), time=time, require=f"accuracy>=0 by {by}")
    (requirement,) = report.record.requirements
    assert requirement.outcome_count == 14  # January 2026 to February 2027
    assert requirement.description.endswith("in every month")
    report.save(tmp_path / "report.json")
    assert reporter.verify(tmp_path / "report.json")


def test_mismatched_period_unit_raises():
    with raises_input_error("grouped by week, but the periods have a different unit"):
        evaluate_requirement(
            GROUPED_FRAME.assign(opened=DAYS), "accuracy>=0.5 by week", time="opened"
        )


def test_monthly_auc_rule_matches_scikit_learn():
    loans = pd.read_csv(LOANS).query("split == 'recent'")
    aucs = [roc_auc_score(month.actual, month.forest) for _, month in loans.groupby("month")]
    options = {"score": "forest", "threshold": 0.1, "time": "month"}
    requirement = evaluate_requirement(loans, "roc_auc>=0.7 by month", **options)
    assert requirement.failure_count == sum(auc < 0.7 for auc in aucs) > 0
    assert requirement.worst.value == pytest.approx(min(aucs))


DRIFTED_FRAME = build_frame(
    "actual pred s",
    (50, 1, 1, "train"),
    (50, 0, 0, "train"),
    (80, 1, 1, "test"),
    (20, 0, 0, "test"),
)


def test_psi_rule_matches_hand_calculation():
    requirement = evaluate_requirement(DRIFTED_FRAME, "psi<=0.25", sample="s")
    assert not requirement.met
    assert requirement.worst.value == pytest.approx(0.3 * np.log(1.6) - 0.3 * np.log(0.4))
    with raises_input_error("judge="):
        evaluate_requirement(DRIFTED_FRAME, "psi<=0.25", sample="s", judge="train")


def test_psi_rule_includes_unanswered_rows():
    frame = DRIFTED_FRAME.copy()
    frame.loc[100:159, "pred"] = None
    worst = evaluate_requirement(frame, "psi<=0.25", sample="s").worst
    assert (worst.of_answered, worst.met) == (0, False)
    assert evaluate_requirement(frame, "psi<=0.25", sample="s", unanswered="drop").met


def test_judged_sample_defaults_only_to_test_sample():
    assert evaluate(DRIFTED_FRAME, sample="s").record.judged.sample == "test"
    with raises_input_error("judge="):
        evaluate(DRIFTED_FRAME.replace({"test": "north", "train": "south"}), sample="s")


@pytest.mark.parametrize("unanswered", [None, "wrong"])
@pytest.mark.parametrize("rule", ["fpr<=0.1", "specificity>=0.9", "lr_positive>=10"])
def test_unanswered_negatives_count_as_false_positives(rule, unanswered):
    columns = {"reference": [1] * 50 + [0] * 50, "prediction": [1] * 51 + [None] * 19 + [0] * 30}
    assert not evaluate(**columns, unanswered=unanswered, require=rule).passed
    assert evaluate(**columns, unanswered="drop", require=rule).passed


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("sensitivity>=0.6", "Sensitivity of at least 0.60"),
        ("recall.lower >= 0.6", "Recall of at least 0.60 (lower CI bound)"),
        ("ppv[default]≥0.5", "PPV for ‘default’ of at least 0.50"),
        ("true_positive_rate>0.6", "True positive rate above 0.60"),
        ("matthews_corrcoef>0", "Matthews correlation above 0.00"),
    ],
)
def test_description_uses_the_metric_name_of_the_rule(rule, expected):
    assert evaluate_requirement(CREDIT_FRAME, rule, positive="default").description == expected
