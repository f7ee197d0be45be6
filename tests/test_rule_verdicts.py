"""Verdicts on edge cases. Expected values are from hand calculation, SciPy or scikit-learn."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import reporter
from helpers import evaluate, expand_table, raises_input_error
from reporter.cli import main
from reporter.schema.serialization import compute_checksum


def build_frame(columns, *counted_rows):
    """Return a DataFrame from tuples of (row count, *values)."""
    rows = [row for row_count, *row in counted_rows for _ in range(row_count)]
    return pd.DataFrame(rows, columns=columns.split())


@pytest.fixture
def evaluate_and_verify(tmp_path):
    """Return a function that evaluates a frame as a CSV file, and verifies the saved report."""

    def evaluate_frame(frame, **options):
        frame.to_csv(tmp_path / "data.csv", index=False)
        report = evaluate(tmp_path / "data.csv", **options)
        report.save(tmp_path / "report.json", tmp_path / "report.html")
        verification = reporter.verify(tmp_path / "report.json", tmp_path / "data.csv")
        assert verification, verification
        return report

    return evaluate_frame


def save_payload(payload, path):
    """Write the edited report `payload` to `path` with a valid checksum, and return `path`."""
    path.write_text(json.dumps(payload | {"checksum": compute_checksum(payload)}))
    return path


@pytest.mark.parametrize("shift", [-10, -1, 0, 1])
def test_ks_is_one_sided(shift):
    reference = np.arange(200) % 2
    scores = np.random.default_rng(0).normal(shift * reference)
    report = evaluate(reference=reference, score=scores, threshold=0, require="ks>=0.3")
    expected = stats.ks_2samp(scores[::2], scores[1::2], alternative="greater").statistic
    assert report["ks"].estimate == pytest.approx(expected)
    assert report["ks"].lower <= report["ks"].estimate < report["ks"].upper
    assert report.passed == (shift > 0)


def test_stored_two_sided_ks_is_listed_as_not_checked(evaluate_and_verify, tmp_path):
    frame = build_frame("actual score", (20, 1, 0.2), (20, 0, 0.8))
    payload = json.loads(evaluate_and_verify(frame, score="score", threshold=0.5).to_json())
    (row,) = (row for row in payload["metrics"] if row["metric"] == "ks")
    row.update(estimate=1.0, upper=1.0)
    data_path, report_path = tmp_path / "data.csv", tmp_path / "edited.json"
    assert not reporter.verify(save_payload(payload, report_path), data_path)
    verification = reporter.verify(
        save_payload(payload | {"version": "2.1.0"}, report_path), data_path
    )
    assert verification
    assert "the values of ks" in verification.not_checked[0]


@pytest.mark.parametrize(
    ("correct_count", "expected"),
    [
        (900_000, [True, False, True, False]),
        (899_999, [False, False, True, True]),
        (900_001, [True, True, False, False]),
    ],
)
def test_summation_error_decides_no_rule(correct_count, expected, tmp_path):
    indices = np.arange(1_000_000)
    reference = indices % 2
    report = evaluate(
        reference=reference,
        prediction=np.where(indices < correct_count, reference, 1 - reference),
        weights=np.full(len(indices), 0.1),
        require=[f"accuracy{operator}0.9" for operator in (">=", ">", "<=", "<")],
    )
    assert [requirement.met for requirement in report.record.requirements] == expected
    report.save(tmp_path / "report.json")
    assert reporter.verify(tmp_path / "report.json")


def test_summation_error_decides_no_gap_or_loss():
    # Both groups have an accuracy of 0.9, and every squared error is 0.01 or 0.81.
    indices = np.arange(300_000)
    reference = (indices % 10 == 0).astype(int)
    report = evaluate(
        reference=reference,
        score=np.full(len(indices), 0.1),
        threshold=0.5,
        by={"site": indices < 100_000},
        weights=np.where(indices < 100_000, 0.1, 0.7),
        require=[
            "accuracy.gap<=0 by site",
            "accuracy.ratio>=1 by site",
            "brier<=0.09",
            "brier>=0.09",
        ],
    )
    assert report.passed


def test_error_with_negligible_weight_fails_a_limit_of_one():
    columns = expand_table([[50_000, 1], [0, 50_000]])
    weights = np.where(columns["reference"] == columns["prediction"], 1, 1e-6)
    assert not evaluate(**columns, weights=weights, require="accuracy>=1").passed


# The accuracy is 1 on the training rows, 0.7 on the test rows and 0.91 overall.
SPLIT_FRAME = build_frame(
    "split actual predicted",
    (35, "train", 1, 1), (35, "train", 0, 0),
    (11, "test", 1, 1), (10, "test", 0, 0), (9, "test", 1, 0),
)  # fmt: skip


@pytest.mark.parametrize(
    ("column", "options"), [("split", {}), ("split", {"by": "split"}), ("part", {"by": "part"})]
)
def test_training_rows_fail_a_rule(column, options, evaluate_and_verify):
    frame = SPLIT_FRAME.rename(columns={"split": column})
    report = evaluate_and_verify(frame, require="accuracy>=0.9", **options)
    assert not report.passed
    assert report.record.requirements[0].worst.value == pytest.approx(0.91)
    expected_message = rf"70 training rows \(‘train’ in ‘{column}’\).*sample="
    with pytest.raises(AssertionError, match=expected_message):
        report.raise_for_requirements()


@pytest.mark.parametrize(
    "options",
    [
        {"sample": "split"},
        {"sample": "split", "judge": "train"},
        {"where": {"split": "test"}},
        {"where": {"split": "train"}},
        {"where": {"split": ["train", "test"]}},
        {"where": {"split": "train"}, "sample": "split"},
    ],
)
def test_selected_rows_can_meet_a_rule(options, evaluate_and_verify):
    assert evaluate_and_verify(SPLIT_FRAME, require="accuracy>=0.7", **options).passed


def test_sole_training_sample_needs_judge():
    report = evaluate(SPLIT_FRAME[:70], sample="split", require="accuracy>=0.7")
    assert not report.passed
    assert "judge=" in report.record.requirements[0].worst.reason


def test_group_named_train_is_not_a_training_sample():
    frame = SPLIT_FRAME.replace({"test": "bus"}).rename(columns={"split": "vehicle"})
    assert evaluate(frame, by="vehicle", require="accuracy>=0.9").passed


@pytest.mark.parametrize("missing_value", [None, "NA"])
@pytest.mark.parametrize(
    ("rule", "expected_value", "is_met"),
    [
        ("accuracy>=0.9", 80 / 100, False),
        ("accuracy>=0.8", 80 / 100, True),
        ("accuracy>=0.9 by site", 40 / 60, False),
        ("accuracy.ratio>=0.9 by site", 40 / 60, False),
        ("accuracy.difference>=0", -20 / 100, False),
        ("roc_auc>=0.9", 40 / 60, False),
    ],
)
def test_rule_must_hold_with_rows_that_have_no_sample(
    rule, expected_value, is_met, missing_value, evaluate_and_verify
):
    frame = build_frame(
        "split site actual predicted old score",
        (10, "train", "a", 1, 1, 1, 0.9),
        (40, "test", "a", 1, 1, 1, 0.9),
        (40, "test", "b", 0, 0, 0, 0.2),
        (20, missing_value, "a", 1, 0, 1, 0.1),
    )
    report = evaluate_and_verify(
        frame, sample="split", by="site", baseline="old", score="score", require=rule
    )
    worst = report.record.requirements[0].worst
    assert (worst.value, report.passed) == (pytest.approx(expected_value), is_met)
    assert "including 20 rows with no value in sample=" in worst.note
    assert report["accuracy"].estimate == 1


def test_rows_that_have_no_sample_cannot_rescue_a_rule():
    frame = SPLIT_FRAME.replace({"train": None})
    report = evaluate(frame, sample="split", require="accuracy>=0.9")
    assert (report.passed, report.record.requirements[0].worst.value) == (False, 0.7)


def test_serious_findings_rule_counts_serious_findings(evaluate_and_verify):
    rules = ["serious_findings<=0", "accuracy>=0.5", "Serious findings < 2"]
    report = evaluate_and_verify(SPLIT_FRAME, where={"split": ["train", "test"]}, require=rules)
    assert [row.code for row in report.findings if row.severity == "serious"] == ["training-rows"]
    assert [(row.met, row.description) for row in report.record.requirements] == [
        (False, "No serious findings"),
        (True, "Accuracy of at least 0.50"),
        (True, "Fewer than 2 serious findings"),
    ]
    with pytest.raises(AssertionError, match=r"serious_findings<=0: 1 \(training-rows\)"):
        report.raise_for_requirements()
    assert evaluate(**expand_table([[80, 20], [20, 80]]), require=rules).passed


def test_verify_rejects_edited_count_of_serious_findings(tmp_path):
    payload = json.loads(evaluate(SPLIT_FRAME, require="serious_findings<=0").to_json())
    (requirement,) = payload["requirements"]
    requirement.update(met=True, failed=0, failures=[])
    requirement["worst"].update(met=True, value=0)
    path = save_payload(payload | {"passed": True}, tmp_path / "edited.json")
    assert "does not follow from the stored findings" in str(reporter.verify(path))


@pytest.mark.parametrize("rule", ["serious_findings.upper<=0", "serious_findings<=0 by split"])
def test_serious_findings_rule_takes_no_qualifier(rule):
    with raises_input_error("count for the whole report"):
        evaluate(SPLIT_FRAME, by="split", require=rule)


def test_likelihood_ratio_without_false_positives_is_infinite(evaluate_and_verify):
    rules = ["lr_positive>=10", "lr_positive.lower>=10", "lr_positive.lower>=50", "lr_positive<=99"]
    frame = pd.DataFrame(expand_table([[200, 0], [20, 80]]))
    report = evaluate_and_verify(frame, require=rules)
    # MOVER with a denominator of 0: sqrt(p² − (p − lower)²) / the denominator's upper bound.
    sensitivity_lower = stats.binomtest(80, 100).proportion_ci().low
    fpr_upper = stats.binomtest(0, 200).proportion_ci().high
    expected_lower = math.sqrt(0.8**2 - (0.8 - sensitivity_lower) ** 2) / fpr_upper
    result = report["lr_positive"]
    assert (result.estimate, result.upper) == (math.inf, math.inf)
    assert result.lower == pytest.approx(expected_lower)
    assert report.requirements["met"].tolist() == [True, True, False, False]
    assert report.requirements["value"][0] == math.inf
    assert "lr_positive<=99: ∞" in report.to_text()
    (row,) = (row for row in json.loads(report.to_json())["metrics"] if "is_infinite" in row)
    assert (row["metric"], row["estimate"], row["upper"]) == ("lr_positive", None, None)


@pytest.mark.parametrize(
    "options",
    [
        {"weights": "weight"},
        {"cluster": "site"},
        {"interval_method": "standard"},
        {"baseline": "reference", "by": "site"},
    ],
)
def test_infinite_ratio_has_a_lower_bound_in_every_design(options, evaluate_and_verify):
    frame = pd.DataFrame(expand_table([[200, 0], [20, 80]]))
    frame = frame.assign(weight=0.1 + frame.index % 3 / 7, site=frame.index % 30)
    report = evaluate_and_verify(frame, require="lr_positive.lower>=2", **options)
    assert report.passed
    assert report["lr_positive"].lower < report["lr_positive"].estimate == math.inf


def test_only_a_positive_number_divided_by_zero_is_infinite():
    assert evaluate(**expand_table([[0, 50], [10, 40]]))["lr_negative"].estimate == math.inf
    report = evaluate(**expand_table([[50, 0], [50, 0]]), require="lr_positive>=10")
    assert (report["lr_positive"].estimate, report.passed) == (None, False)


def test_missing_predictions_make_an_infinite_ratio_finite(evaluate_and_verify):
    frame = build_frame("actual predicted", (50, 1, 1), (40, 0, 0), (10, 0, None))
    report = evaluate_and_verify(frame, require="lr_positive>=10")
    assert "∞ of those answered, 5.000 of all" in report.to_text()


# The selection rates are 0.5 (male), 0.45 (female), 0.6 (other) and 0 (the one blank cell).
GROUP_FRAME = build_frame(
    "sex actual predicted",
    (50, "male", 1, 1), (50, "male", 0, 0),
    (45, "female", 1, 1), (45, "female", 0, 0), (10, "female", 1, 0),
    (30, "other", 1, 1), (20, "other", 0, 0),
    (1, None, 0, 0),
)  # fmt: skip
GROUP_OPTIONS = {"by": "sex", "reference_group": {"Sex": "male"}, "min_group_size": 30}


@pytest.mark.parametrize(
    "rule", ["selection_rate.ratio>=0.8", "selection_rate.gap<=0.2", "sensitivity.ratio>=0.8"]
)
def test_outcome_names_the_small_group_that_decides_it(rule, evaluate_and_verify):
    report = evaluate_and_verify(GROUP_FRAME, by="sex", require=f"{rule} by sex")
    assert not report.passed
    expected = "‘(missing)’ has only 1 row: see min_group_size= and reference_group="
    assert expected in report.record.requirements[0].worst.note


@pytest.mark.parametrize("design", [{}, {"weights": "weight"}])
@pytest.mark.parametrize(
    ("rule", "reference_group", "expected_value", "is_met"),
    [
        ("selection_rate.ratio>=0.8", None, 0.45 / 0.6, False),
        ("selection_rate.ratio>=0.8", {"sex": "male"}, 0.45 / 0.5, True),
        ("selection_rate.ratio<=1.1", {"sex": "male"}, 0.6 / 0.5, False),
        ("selection_rate.gap<=0.1", {"sex": "male"}, 0.1, True),
        ("selection_rate.gap<=0.1", {"sex": "other"}, 0.15, False),
        ("sensitivity>=0.8", None, 45 / 55, True),
        ("sensitivity.difference>=-0.2", None, -10 / 55, True),
    ],
)
def test_group_options_determine_the_value(
    rule, reference_group, expected_value, is_met, design, evaluate_and_verify
):
    report = evaluate_and_verify(
        GROUP_FRAME.assign(weight=40, old=GROUP_FRAME["actual"]),
        **GROUP_OPTIONS | design | {"reference_group": reference_group},
        baseline="old",
        require=f"{rule} by sex",
    )
    worst = report.record.requirements[0].worst
    assert (worst.value, report.passed) == (pytest.approx(expected_value), is_met)
    assert "excludes ‘(missing)’" in worst.note


def test_stored_disparities_are_against_the_reference_group():
    report = evaluate(GROUP_FRAME, **GROUP_OPTIONS)
    (row,) = (row for row in report.record.disparities if row.metric == "selection_rate")
    assert (row.min_group, row.max_group) == ("female", "male")
    assert (row.ratio.estimate, row.gap.estimate) == pytest.approx((0.9, 0.1))
    assert row.negative_class_ratio == pytest.approx(0.4 / 0.5)
    assert [item.ratio.estimate for item in row.reference_contrasts] == pytest.approx([0.9, 1.2])
    # The MOVER bound r solves (a − r·b)² = l² + r²·u², at the level for two comparisons.
    female_margin = 0.45 - stats.binomtest(45, 100).proportion_ci(0.975).low
    male_margin = stats.binomtest(50, 100).proportion_ci(0.975).high - 0.5
    roots = np.roots([0.5**2 - male_margin**2, -2 * 0.45 * 0.5, 0.45**2 - female_margin**2])
    assert row.ratio.lower == pytest.approx(roots.min())
    assert len(report.record.groups) == 4
    assert "Ratio: other / male" in report.to_markdown()


def test_description_states_the_group_options():
    report = evaluate(GROUP_FRAME, require="selection_rate.ratio>=0.8 by sex", **GROUP_OPTIONS)
    assert report.record.requirements[0].description == (
        "Selection rate by sex: ratio to ‘male’ of at least 0.80, for groups of at least 30 rows"
    )


@pytest.mark.parametrize(
    ("rule", "options", "reason"),
    [
        ("accuracy>=0", {"min_group_size": 101}, "no group has the 101 rows"),
        ("accuracy.ratio>=0", {"min_group_size": 101}, "no group has the 101 rows"),
        ("accuracy.gap<=1", {"min_group_size": 51, "reference_group": {"sex": "other"}}, "too few"),
    ],
)
def test_rule_that_covers_no_group_is_not_met(rule, options, reason, evaluate_and_verify):
    report = evaluate_and_verify(GROUP_FRAME, by="sex", require=f"{rule} by sex", **options)
    assert not report.passed
    assert reason in report.record.requirements[0].worst.reason


@pytest.mark.parametrize("design", [{}, {"weights": "weight"}])
def test_missing_predictions_count_towards_the_group_size(design, evaluate_and_verify):
    frame = GROUP_FRAME.assign(weight=0.5)
    frame.loc[200:240, "predicted"] = None
    report = evaluate_and_verify(frame, require="accuracy>=0.8 by sex", **GROUP_OPTIONS, **design)
    worst = report.record.requirements[0].worst
    assert (worst.group, worst.value) == ("other", pytest.approx(9 / 50))


def test_ratio_to_a_reference_value_of_zero_is_infinite(evaluate_and_verify):
    report = evaluate_and_verify(
        GROUP_FRAME,
        by="sex",
        reference_group={"sex": "(missing)"},
        require=["selection_rate.ratio>=0.8 by sex", "selection_rate.ratio<=1.25 by sex"],
    )
    assert report.requirements["met"].tolist() == [True, False]
    assert report.requirements["value"].tolist() == [math.inf, math.inf]


def test_group_options_apply_to_crossed_groups_and_periods(evaluate_and_verify):
    frame = pd.concat(
        [GROUP_FRAME.assign(site=site, year=year) for site, year in [("a", 2024), ("b", 2025)]]
    )
    report = evaluate_and_verify(
        frame,
        by=["sex", "site"],
        cross=True,
        time="year",
        reference_group={"sex": "male", "site": "a", "year": 2024},
        min_group_size=30,
        require=["selection_rate.ratio<=1.25 by sex*site", "accuracy.ratio<=1.25 by year"],
    )
    assert report.requirements["value"].tolist() == pytest.approx([1.2, 1])
    assert report.requirements["checked"].tolist() == [5, 1]


def test_group_options_on_the_command_line_and_in_toml(tmp_path):
    GROUP_FRAME.to_csv(tmp_path / "data.csv", index=False)
    config = tmp_path / "review.toml"
    config.write_text('min_group_size = 30\nreference_group = { sex = "male" }\n')
    arguments = ["report", str(tmp_path / "data.csv"), "--by", "sex"]
    arguments += ["--require", "selection_rate.ratio>=0.8 by sex"]
    assert main(arguments) == 1
    assert main([*arguments, "--min-group-size", "30", "--reference-group", "sex=male"]) == 0
    assert main([*arguments, "--config", str(config)]) == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reference_group": "male"}, "must be a mapping"),
        ({"reference_group": {"age": 30}}, "‘age’, which is not a grouping column"),
        ({"reference_group": {"sex": "man"}}, "‘man’, which is not a group of ‘sex’"),
        ({"min_group_size": 0}, "positive integer"),
        ({"min_group_size": 2.5}, "positive integer"),
        ({"min_group_size": 30, "by": None}, "requires a grouping column"),
        ({"require": "accuracy.ratio<=1.25 by sex"}, "range"),
    ],
)
def test_invalid_group_options_are_rejected(options, message):
    with raises_input_error(message):
        evaluate(GROUP_FRAME, **{"by": "sex"} | options)
