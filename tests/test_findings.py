"""Each finding has one input that triggers it, and a similar input that does not."""

import importlib.util
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logit

import reporter
from helpers import FIXTURES, LOANS, ROOT, SCREENING, evaluate, expand_table
from reporter.checks.registry import CHECKS, get_check_title
from reporter.formatting import quote_name

ROW_COUNT = 2400
RNG = np.random.default_rng(0)
ROW_INDEX = np.arange(ROW_COUNT)
REFERENCE = 1 * (RNG.random(ROW_COUNT) < 0.5)
NOISE, OTHER_NOISE = RNG.normal(size=(2, ROW_COUNT))
IS_ODD_ROW, MONTH, IS_FIRST_FIVE = ROW_INDEX % 2, ROW_INDEX % 12, ROW_INDEX < 5
TRAIN_TEST_SPLIT = np.where(IS_ODD_ROW, "train", "test")
RECENT_TEST_SPLIT = np.where(IS_ODD_ROW, "recent", "test")


def simulate_scores(separation=2.0, noise=NOISE):
    """Return calibrated probabilities for classes `separation` standard deviations apart."""
    return expit(separation * (separation * REFERENCE + noise) - separation**2 / 2)


def build_arguments(score=None, **overrides):
    score = simulate_scores() if score is None else score
    return {"reference": REFERENCE, "prediction": 1 * (score >= 0.5), "score": score} | overrides


def mask_values(mask, values):
    return np.where(mask, np.nan, values)


def build_table_arguments(counts):
    return {"data": reporter.from_table(counts, rows="reference", levels=[0, 1])}


def evaluate_findings(*data, **options):
    return {finding.code: finding for finding in evaluate(*data, **options).findings}


VALID_ARGUMENTS, SCORE = build_arguments(), simulate_scores()
PREDICTED = VALID_ARGUMENTS["prediction"]
BASELINE_REPORT = evaluate(**VALID_ARGUMENTS)
COSTS = {"false_negative": 1, "false_positive": 20}
CARET_TEXT = (FIXTURES / "sample-block.txt").read_text()
with pytest.warns(reporter.InputWarning, match="transposed"):
    TRANSPOSED_MATRIX = reporter.from_text(CARET_TEXT)

# By finding code: the expected severity, arguments that trigger it, and arguments that do not.
CASES = {
    "training-rows": (
        "serious",
        build_arguments(by={"split": TRAIN_TEST_SPLIT}),
        build_arguments(by={"vehicle": np.where(IS_ODD_ROW, "train", "bus")}),
    ),
    "transposed-table": (
        "serious",
        {"data": TRANSPOSED_MATRIX},
        {"data": reporter.from_text(CARET_TEXT, rows="reference")},
    ),
    "similar-classes": (
        "caution",
        {"reference": ["yes"] * 20 + ["no"], "prediction": ["yes!"] + ["yes"] * 20},
        {"reference": ["yes"] * 20 + ["no"], "prediction": ["maybe"] + ["yes"] * 20},
    ),
    "normalised-table": (
        "caution",
        build_table_arguments([[0.9, 0.1], [0.2, 0.8]]),
        build_table_arguments([[0.6, 0.1], [0.1, 0.2]]),
    ),
    "reversed-scores": (
        "serious",
        VALID_ARGUMENTS | {"score": 1 - SCORE},
        build_arguments(simulate_scores(0.0)),
    ),
    "unanswered": (
        "serious",
        VALID_ARGUMENTS | {"prediction": mask_values(MONTH == 0, PREDICTED)},
        VALID_ARGUMENTS | {"reference": mask_values(MONTH == 0, REFERENCE)},
    ),
    "uneven-labelling": (
        "serious",
        VALID_ARGUMENTS | {"reference": mask_values(IS_ODD_ROW & (1 - PREDICTED), REFERENCE)},
        VALID_ARGUMENTS | {"reference": mask_values(IS_ODD_ROW, REFERENCE)},
    ),
    "near-perfect": (
        "serious",
        expand_table([[500, 0], [0, 500]]),
        expand_table([[995, 0], [4, 1]]),
    ),
    "never-predicted": (
        "serious",
        expand_table([[50, 0], [50, 0]]),
        expand_table([[50, 0], [49, 1]]),
    ),
    "no-better-than-guessing": (
        "serious",
        expand_table([[810, 90], [90, 10]]),
        expand_table([[9405, 495], [5, 95]]),
    ),
    "uninformative-scores": (
        "serious",
        VALID_ARGUMENTS | {"score": RNG.permutation(SCORE)},
        build_arguments(simulate_scores(0.6)),
    ),
    "costlier-than-guessing": (
        "serious",
        build_arguments(costs=COSTS),
        build_arguments(costs=COSTS) | {"prediction": 1 * (SCORE > 20 / 21)},
    ),
    "overfitted": (
        "serious",
        build_arguments(simulate_scores(1 + 2 * IS_ODD_ROW), sample=TRAIN_TEST_SPLIT),
        build_arguments(simulate_scores(3 - 2 * IS_ODD_ROW), sample=TRAIN_TEST_SPLIT),
    ),
    "shared-units": (
        "caution",
        build_arguments(sample=TRAIN_TEST_SPLIT, cluster=ROW_INDEX // 4),
        build_arguments(sample=TRAIN_TEST_SPLIT, cluster=ROW_INDEX % 600),
    ),
    "worse-than-baseline": (
        "serious",
        build_arguments(baseline=REFERENCE),
        build_arguments(baseline=1 - PREDICTED),
    ),
    "declining": (
        "serious",
        build_arguments(simulate_scores(2.5 - MONTH / 6), time=MONTH),
        build_arguments(simulate_scores(0.7 + MONTH / 6), time=MONTH),
    ),
    "worse-sample": (
        "serious",
        build_arguments(simulate_scores(2 - 1.5 * IS_ODD_ROW), sample=RECENT_TEST_SPLIT),
        build_arguments(sample=RECENT_TEST_SPLIT),
    ),
    "drift": (
        "serious",
        build_arguments(simulate_scores(noise=NOISE + 1.5 * IS_ODD_ROW), sample=RECENT_TEST_SPLIT),
        build_arguments(simulate_scores(noise=NOISE + 0.3 * IS_ODD_ROW), sample=RECENT_TEST_SPLIT),
    ),
    "understated-grade": (
        "serious",
        build_arguments(np.where(SCORE < 0.3, SCORE / 3, SCORE), grades=SCORE < 0.3),
        build_arguments(grades=SCORE < 0.3),
    ),
    "grade-reversal": (
        "caution",
        build_arguments(
            np.where(SCORE < 0.3, 0.3 - SCORE, SCORE), grades=np.digitize(SCORE, [0.1, 0.3])
        ),
        build_arguments(grades=np.digitize(SCORE, [0.1, 0.3])),
    ),
    "score-bands": (
        "note",
        build_arguments(by={"band": SCORE < 0.3}),
        build_arguments(by={"half": IS_ODD_ROW}),
    ),
    "worse-group": (
        "serious",
        build_arguments(simulate_scores(2 - 1.5 * IS_ODD_ROW), by={"half": IS_ODD_ROW}),
        build_arguments(by={"said": PREDICTED, "was": REFERENCE}),
    ),
    "weak-slice": (
        "serious",
        build_arguments(np.where(MONTH == 5, 1 - SCORE, SCORE), slice_features={"month": MONTH}),
        build_arguments(slice_features={"month": MONTH}),
    ),
    "worse-period": (
        "serious",
        build_arguments(simulate_scores(np.where(MONTH == 5, 0.1, 2)), time=MONTH),
        build_arguments(time=MONTH),
    ),
    "weak-class": (
        "serious",
        expand_table([[890, 10], [98, 2]]),
        expand_table([[890, 10], [40, 60]]),
    ),
    "miscalibrated": (
        "serious",
        build_arguments(expit(3 * logit(SCORE))),
        VALID_ARGUMENTS | {"score": logit(SCORE)},
    ),
    "scores-missing": (
        "serious",
        VALID_ARGUMENTS | {"score": mask_values(IS_ODD_ROW, SCORE)},
        VALID_ARGUMENTS | {"score": None},
    ),
    "never-present": ("caution", expand_table([[50, 5], [0, 0]]), expand_table([[50, 5], [1, 0]])),
    "few-cases": ("caution", expand_table([[25, 4], [2, 28]]), expand_table([[26, 4], [2, 28]])),
    "flattering-repeats": (
        "serious",
        build_arguments(
            simulate_scores(0.8),
            cluster=ROW_INDEX,
            counts=1 + 4 * ((simulate_scores(0.8) >= 0.5) == REFERENCE),
        ),
        build_arguments(simulate_scores(0.8), cluster=ROW_INDEX, counts=1 + 4 * IS_ODD_ROW),
    ),
    "flattering-weights": (
        "caution",
        build_arguments(weights=np.where(PREDICTED == REFERENCE, 1, IS_ODD_ROW * 0.5)),
        build_arguments(weights=np.where(REFERENCE, 1, 50)),
    ),
    "repeated-rows": (
        "caution",
        {name: np.tile(column, 2) for name, column in VALID_ARGUMENTS.items()},
        build_arguments(SCORE.round(2)),
    ),
    "constant-scores": (
        "caution",
        build_arguments(np.where(MONTH < 2, 0.3, SCORE)),
        build_arguments(SCORE.clip(0.1, 0.9)),
    ),
    "inconsistent-predictions": (
        "caution",
        VALID_ARGUMENTS | {"score": simulate_scores(noise=OTHER_NOISE)},
        VALID_ARGUMENTS | {"score": SCORE.round(1)},
    ),
    "selection-disparity": (
        "note",
        build_arguments(simulate_scores(noise=NOISE - IS_ODD_ROW), by={"half": IS_ODD_ROW}),
        build_arguments(by={"half": IS_ODD_ROW}),
    ),
    "different-cases": (
        "caution",
        {name: column[5:] for name, column in VALID_ARGUMENTS.items()}
        | {"against": BASELINE_REPORT},
        build_arguments(simulate_scores(noise=OTHER_NOISE), against=BASELINE_REPORT),
    ),
    "baseline-missing": (
        "caution",
        build_arguments(baseline=mask_values(IS_FIRST_FIVE, PREDICTED)),
        build_arguments(baseline=PREDICTED),
    ),
    "mostly-false-alarms": (
        "note",
        expand_table([[9405, 495], [5, 95]]),
        expand_table([[9890, 10], [5, 95]]),
    ),
    "rows-left-out": (
        "note",
        VALID_ARGUMENTS | {"reference": mask_values(IS_FIRST_FIVE, REFERENCE)},
        VALID_ARGUMENTS
        | {"prediction": mask_values(IS_FIRST_FIVE, PREDICTED), "unanswered": "wrong"},
    ),
    "small-group": (
        "note",
        build_arguments(by={"first": IS_FIRST_FIVE}),
        build_arguments(by={"month": MONTH}),
    ),
}


@pytest.mark.parametrize("code", CASES)
def test_finding_is_reported_with_expected_severity(code):
    severity, arguments, _ = CASES[code]
    finding = evaluate_findings(**arguments)[code]
    assert finding.severity == severity
    assert (
        len(finding.seen) < len(finding.message) < 400
    )  # the message adds advice, within a length limit


@pytest.mark.parametrize("code", CASES)
def test_finding_is_not_reported_for_similar_valid_input(code):
    assert code not in evaluate_findings(**CASES[code][2])


def test_every_check_has_test_cases():
    # test_sources.py tests binned scores.
    assert {check.code for check in CHECKS} == {*CASES, "binned-scores"}


@pytest.mark.parametrize("task", ["binary", "multiclass", "multilabel"])
def test_a_task_has_at_most_one_check_per_code(task):
    codes = [check.code for check in CHECKS if task in check.tasks]
    assert len(codes) == len(set(codes))
    assert ("mostly-false-alarms" in codes) == (task == "binary")


def test_a_code_without_a_check_still_has_a_title():
    assert get_check_title("overfitted") == "overfitting"
    assert get_check_title("removed-check") == "removed check"


def test_valid_model_has_no_findings():
    baseline_score = simulate_scores(noise=OTHER_NOISE)
    baseline = {"baseline": 1 * (baseline_score >= 0.5), "baseline_score": baseline_score}
    assert (
        evaluate_findings(
            **build_arguments(
                by={"g": ROW_INDEX % 5}, time=ROW_INDEX % 7, sample=TRAIN_TEST_SPLIT, **baseline
            )
        )
        == {}
    )


def test_large_weights_do_not_increase_effective_sample_size():
    report = evaluate(reference=[0, 1] * 3, prediction=[0, 1] * 3, weights=[500] * 6)
    assert report["accuracy"].lower < 0.6
    assert "few-cases" in [finding.code for finding in report.findings]


def test_low_precision_for_rare_class_is_the_only_finding():
    (finding,) = evaluate(**expand_table([[9405, 495], [5, 95]])).findings
    assert "Precision is low" in finding.message
    assert "wrong 84% of the time" in finding.message  # 495 of 590


@pytest.mark.parametrize(
    ("counts", "severity", "expected_text"),
    [
        ([[20, 80], [80, 20]], "serious", "worse than chance"),
        (
            [[252_000, 248_000], [248_000, 252_000]],
            "serious",
            "barely better than the majority-class baseline",
        ),
        ([[6, 4], [3, 7]], "caution", "too few observations"),
    ],
)
def test_no_skill_severity_depends_on_effect_and_sample_size(counts, severity, expected_text):
    finding = evaluate_findings(**build_table_arguments(counts))["no-better-than-guessing"]
    assert finding.severity == severity
    assert expected_text in finding.message


def test_perfect_accuracy_on_small_sample_is_a_caution():
    assert (
        evaluate_findings(**expand_table([[100, 0], [0, 100]]))["near-perfect"].severity
        == "caution"
    )


def test_rare_event_calibration_uses_observed_expected_ratio():
    score = np.repeat([0.05, 0.0005], [100, 900])
    reference = np.repeat([1, 0, 1, 0], [40, 60, 10, 890])
    finding = evaluate_findings(reference=reference, score=score, threshold=0.01)["miscalibrated"]
    assert finding.severity == "serious"
    assert "expected count of ‘1’ is 5.5, and the observed count is 50" in finding.message


def test_false_negatives_at_score_rounded_to_zero_are_not_miscalibration():
    score = simulate_scores(3.0).round(2)
    reference = REFERENCE.copy()
    reference[np.flatnonzero(score == 0)[:7]] = 1
    report = evaluate(**build_arguments(score) | {"reference": reference})
    assert report["calibration_slope"].estimate < 0.75
    assert not report.findings


def test_subgroup_miscalibration_is_a_caution():
    group = np.where(RNG.random(ROW_COUNT) < 0.5, REFERENCE, IS_ODD_ROW)
    finding = evaluate_findings(**build_arguments(simulate_scores(0.8), by={"ward": group}))[
        "miscalibrated"
    ]
    assert finding.severity == "caution"
    assert "where ward is" in finding.message


def test_imputed_worst_case_scores_trigger_no_other_finding():
    findings = evaluate_findings(
        **VALID_ARGUMENTS | {"score": mask_values(ROW_INDEX % 3, SCORE), "unanswered": "wrong"}
    )
    assert list(findings) == ["scores-missing"]


def test_per_class_recall_is_compared_with_baseline():
    reference = np.repeat(["a", "b", "c"], [300, 300, 60])
    candidate, baseline = reference.copy(), reference.copy()
    candidate[-25:], baseline[:13], baseline[300:312] = "a", "b", "a"
    finding = evaluate_findings(reference=reference, prediction=candidate, baseline=baseline)[
        "worse-than-baseline"
    ]
    assert finding.severity == "serious"
    assert "the recall of ‘c’ (0.583 against 1.000)" in finding.message


def test_threshold_trade_off_is_a_caution():
    arguments = VALID_ARGUMENTS | {"prediction": 1 * (SCORE > 0.65), "baseline": 1 * (SCORE > 0.35)}
    assert evaluate_findings(**arguments)["worse-than-baseline"].severity == "caution"


def test_baseline_abstentions_downgrade_degradation_to_caution():
    abstaining_report = evaluate(
        reference=REFERENCE, prediction=mask_values(abs(SCORE - 0.5) < 0.3, PREDICTED)
    )
    assert abstaining_report["accuracy"].estimate > BASELINE_REPORT["accuracy"].estimate + 0.05
    (finding,) = evaluate_findings(**build_arguments(against=abstaining_report)).values()
    assert finding.severity == "caution"
    assert "accuracy" not in finding.message
    assert "answers fewer rows" in finding.message


def test_significant_but_small_difference_is_a_note():
    cells = np.indices((2, 2, 2, 2)).reshape(4, -1)
    reference, is_correct, is_baseline_correct, group = cells
    accuracy = 0.9 - 0.005 * group
    proportion = np.where(is_correct, accuracy, 1 - accuracy) * np.where(
        is_baseline_correct, 0.905, 0.095
    )
    findings = evaluate_findings(
        reference=reference,
        prediction=reference == is_correct,
        baseline=reference == is_baseline_correct,
        by={"group": group},
        counts=(250_000 * proportion).round(),
    )
    assert {code: finding.severity for code, finding in findings.items()} == {
        "worse-than-baseline": "note"
    }


def test_group_gap_message_names_group_and_metric():
    score = SCORE.copy()
    score[IS_ODD_ROW == 1] = RNG.permutation(score[IS_ODD_ROW == 1])
    rare_positive_prediction = 1 * (score > np.quantile(score, 0.995))
    findings = evaluate_findings(
        reference=REFERENCE,
        prediction=rare_positive_prediction,
        score=score,
        by={"half": IS_ODD_ROW},
    )
    assert "ROC AUC is significantly lower where half is ‘1’" in findings["worse-group"].message


def test_group_without_predictions_has_serious_answer_rate_gap():
    is_small_group = ROW_INDEX < 60
    prediction = mask_values(is_small_group, PREDICTED)
    findings = evaluate_findings(
        reference=REFERENCE, prediction=prediction, by={"deaf": is_small_group}
    )
    assert findings["unanswered"].severity == "caution"
    assert findings["worse-group"].severity == "serious"
    assert "Answer rate is significantly lower" in findings["worse-group"].message


def test_unanswered_message_states_answered_and_worst_case_accuracy():
    findings = evaluate_findings(reference=[0, 1, 1, 1, None], prediction=[0, 1, 1, None, 1])
    assert "accuracy from 1.000 to 0.750" in findings["unanswered"].message
    assert "2 of 5 rows" in findings["rows-left-out"].message


def test_missing_predictions_concentrated_in_rare_class_are_serious():
    reference = np.repeat([0, 1], [1950, 50])
    findings = evaluate_findings(
        reference=reference, prediction=mask_values(np.arange(2000) >= 1975, reference)
    )
    assert findings["unanswered"].severity == "serious"
    assert "50% of ‘1’" in findings["unanswered"].message


def test_free_text_predictions_get_advice_on_levels_option():
    answers = ["cat", "dog", "fox"] * 10
    findings = evaluate_findings(
        reference=[*answers, "cat"], prediction=[*answers, "Sorry, I can’t."]
    )
    assert "options levels= and unanswered=" in findings["never-present"].message


def test_degradation_on_later_sample_is_not_reported_as_overfitting():
    sample = np.array(["train", "test", "recent"])[ROW_INDEX % 3]
    score = simulate_scores(np.where(sample == "recent", 0.7, 2))
    findings = evaluate_findings(**build_arguments(score, sample=sample, judge="recent"))
    assert "overfitted" not in findings
    assert "worse-sample" in findings


def test_reversed_baseline_scores_are_reported():
    options = {"prediction": "actual", "score": "logistic", "baseline_score": "points"}
    message = evaluate_findings(LOANS, reference="actual", **options)["reversed-scores"].message
    assert "‘points’" in message
    assert "baseline_score_of=" in message


def test_loans_findings_distinguish_overfitted_forest_from_logistic_model():
    def evaluate_loans(score, **options):
        return evaluate_findings(LOANS, score=score, threshold=0.1, **options)

    assert "sample=" in evaluate_loans("forest")["training-rows"].message
    assert evaluate_loans("forest", sample="split")["overfitted"].severity == "serious"
    recent = evaluate_loans("forest", sample="split", judge="recent", time="month")
    assert "overfitted" in recent
    assert "specificity from" in recent["declining"].seen
    logistic = evaluate_loans("logistic", sample="split", time="month", by="sex")
    assert "overfitted" not in logistic
    assert "serious" not in [finding.severity for finding in logistic.values()]


@pytest.mark.parametrize("weights", [None, "weight"])
def test_screening_sites_have_no_group_gap(weights):
    options = {"positive": "disease", "score": "score", "by": "site", "weights": weights}
    assert "worse-group" not in evaluate_findings(SCREENING, **options)


def test_precision_is_shown_at_stated_and_observed_prevalence():
    counts = [[95, 5], [10, 90]]
    matrix = reporter.from_table(counts, rows="reference", levels=["ill", "well"], prevalence=0.05)
    page = evaluate(matrix, positive="ill").to_markdown()
    assert "90.5% of the time, at this data’s prevalence of 50%" in page  # 95 / 105
    assert "Where 5% are ‘ill’, that prediction is correct 33.3%" in page  # 4.75 / (4.75 + 9.5)


def test_glossary_states_precision_of_the_report():
    page = evaluate(**expand_table([[9405, 495], [5, 95]])).to_html()
    assert "prevalence of 1%, 16.1% of positive results are correct" in page  # 95 of 590


def test_benchmark_detects_met_and_missed_targets(monkeypatch):
    spec = importlib.util.spec_from_file_location("verdicts", ROOT / "benchmarks/verdicts.py")
    benchmark = importlib.util.module_from_spec(spec)
    monkeypatch.setitem(sys.modules, "verdicts", benchmark)
    spec.loader.exec_module(benchmark)
    (scenario,) = (
        scenario for scenario in benchmark.SCENARIOS if scenario.description == "Classes swapped"
    )
    findings = list(benchmark.iter_findings(scenario, report_count=2, seed=1))
    assert benchmark.summarize_detection(scenario, findings)[1]
    assert not benchmark.summarize_false_positives(replace(scenario, code=None), findings)[1]


def test_degradation_message_lists_headline_metric_first(full_loans):
    assert "accuracy" not in full_loans.record.headline
    (finding,) = (
        finding for finding in full_loans.findings if finding.code == "worse-than-baseline"
    )
    assert finding.seen.startswith("The model is worse than ‘logistic’ in specificity (")


def test_truncated_name_has_no_space_next_to_ellipsis():
    name = "Invasive ductal carcinoma, segment II"
    assert quote_name(name, 24) == "‘Invasive ductal…ment II’"


HEADER = "actual,predicted\n"
DATA_LINES = ["1,1\n"] * 40 + ["1,0\n"] * 10 + ["0,0\n"] * 40 + ["0,1\n"] * 10


@pytest.mark.parametrize(
    ("text", "reason", "skipped_count"),
    [
        (HEADER + HEADER.join(DATA_LINES), "repeated header", 99),
        (HEADER + "".join(DATA_LINES) + "Source: CRM\n", "footnote", 1),
        (HEADER + "".join(DATA_LINES) + "Total,100\n", "total", 1),
    ],
    ids=["repeated header", "footnote", "total"],
)
def test_skipped_lines_trigger_no_finding(text, reason, skipped_count, write_temporary_file):
    path = write_temporary_file(text)
    report = evaluate(path)
    assert [group.reason for group in report.record.input.skipped_lines] == [reason]
    assert report.record.rows.dropped == skipped_count
    assert not report.findings
    assert reporter.verify(write_temporary_file(report.to_json(), "report.json"), path)


@pytest.mark.parametrize(
    ("incomplete_lines", "severity", "expected_summary"),
    [
        ([",1\n"] * 2, "note", "2 of 102 rows excluded: 2 with no actual class."),
        ([",1\n"] * 12, "caution", "12 of 112 rows excluded: 12 with no actual class."),
        (["1,\n"], "note", "1 of 101 rows excluded from the estimates."),
        (
            ["1,\n", ",1\n"],
            "note",
            "2 of 102 rows excluded: 1 with no prediction and 1 with no actual class.",
        ),
    ],
)
def test_excluded_rows_finding_counts_only_observations(
    incomplete_lines, severity, expected_summary, write_temporary_file
):
    path = write_temporary_file(HEADER + "\n" + HEADER.join(incomplete_lines + DATA_LINES))
    report = evaluate(path)
    (finding,) = (finding for finding in report.findings if finding.code == "rows-left-out")
    assert (finding.severity, finding.seen) == (severity, expected_summary)
    assert reporter.verify(write_temporary_file(report.to_json(), "report.json"), path)


def test_skipped_lines_of_data_and_truth_trigger_no_finding(write_temporary_file):
    def write_column(name, position):
        lines = [f"id,{name}\n{index},{line[position]}\n" for index, line in enumerate(DATA_LINES)]
        return write_temporary_file("".join(lines), f"{name}.csv")

    truth_path, data_path = write_column("actual", 0), write_column("predicted", 2)
    report = evaluate(data_path, truth=truth_path, id="id")
    assert report.record.rows.dropped == 2 * 99
    assert not report.findings
    report_path = write_temporary_file(report.to_json(), "report.json")
    assert reporter.verify(report_path, data_path, truth=truth_path)
