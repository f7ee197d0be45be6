"""Baselines, samples, costs and ordinal classes, against scikit-learn and hand calculations."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics as sk

import reporter
from helpers import (
    CREDIT,
    DIGITS,
    LOANS,
    LOANS_OPTIONS,
    SCREENING,
    drop_provenance,
    evaluate,
    evaluate_to_dict,
    raises_input_error,
)

approx = pytest.approx
LOANS_FRAME = pd.read_csv(LOANS)
TRAIN, TEST, RECENT = (
    LOANS_FRAME[LOANS_FRAME.split == name] for name in ("train", "test", "recent")
)


def test_headline_uses_only_the_judged_sample(full_loans):
    assert float(full_loans["auc"]) == approx(sk.roc_auc_score(TEST.actual, TEST.forest))
    assert full_loans.record.judged.rows == len(TEST)


def test_judged_sample_is_detected_by_name_or_required():
    options = {"score": "forest", "threshold": 0.08, "sample": "split"}
    assert evaluate(LOANS_FRAME, **options).record.judged.sample == "test"
    with raises_input_error("judge="):
        evaluate(LOANS_FRAME.replace({"split": {"test": "spring"}}), **options)


def test_psi_matches_hand_calculation(full_loans):
    edges = np.quantile(TRAIN.forest, np.arange(1, 10) / 10)
    train_proportions, recent_proportions = (
        np.bincount(np.searchsorted(edges, rows.forest)) / len(rows) for rows in (TRAIN, RECENT)
    )
    recent = next(sample for sample in full_loans.record.samples if sample.name == "recent")
    assert recent.stability.psi == approx(
        (
            (recent_proportions - train_proportions)
            * np.log(recent_proportions / train_proportions)
        ).sum(),
        0.02,
    )


def test_gain_and_lift_match_hand_calculation(full_loans):
    top_decile = TEST.nlargest(len(TEST) // 10, "forest")
    first_decile = full_loans.record.scores.gains[0]
    assert first_decile.gain == approx(top_decile.actual.sum() / TEST.actual.sum(), abs=0.006)
    assert first_decile.lift == approx(first_decile.gain / 0.1)


def test_p_values_are_bonferroni_adjusted_for_baseline_count(full_loans):
    is_candidate_correct, is_baseline_correct = (
        (TEST[model] >= 0.08) == TEST.actual for model in ("forest", "logistic")
    )
    gained_count, lost_count = (
        int((is_candidate_correct & ~is_baseline_correct).sum()),
        int((~is_candidate_correct & is_baseline_correct).sum()),
    )
    comparison = full_loans.comparison.set_index(["against", "metric"]).loc["logistic", "accuracy"]
    assert comparison.p_value == approx(
        2 * stats.binomtest(gained_count, gained_count + lost_count).pvalue
    )


def test_multiclass_cost_matrix_gives_mean_cost():
    frame, costs = pd.read_csv(DIGITS), abs(np.subtract.outer(range(10), range(10)))
    costs[8] *= 3  # makes the cost matrix asymmetric
    expected = costs[frame.truth, frame.prediction].mean()
    assert float(evaluate(frame, costs=pd.DataFrame(costs))["cost"]) == approx(expected)


def test_ordinal_kappa_with_row_weights_matches_scikit_learn():
    frame = pd.read_csv(SCREENING)
    grades = {"reference": "grade", "prediction": "predicted_grade"}
    report = evaluate(frame, **grades, weights="weight", ordinal=True)
    for weighting in ("linear", "quadratic"):
        expected = sk.cohen_kappa_score(
            frame.grade, frame.predicted_grade, weights=weighting, sample_weight=frame.weight
        )
        assert float(report[f"{weighting}_kappa"]) == approx(expected)


def test_combined_options_are_invariant_to_row_order():
    frame = LOANS_FRAME.assign(customer=LOANS_FRAME.loan // 3, weight=1 + LOANS_FRAME.loan % 4)
    options = LOANS_OPTIONS | {"weights": "weight"}
    report = evaluate_to_dict(frame, **options)
    assert report["judged"]["unit_column"] == "customer"
    assert drop_provenance(
        evaluate_to_dict(frame.sample(frac=1, random_state=0), **options)
    ) == drop_provenance(report)
    males = frame.query("split == 'test' and sex == 'male'")
    expected = sk.roc_auc_score(males.actual, males.forest, sample_weight=males.weight)
    (auc,) = (
        row for row in report["metrics"] if (row["group"], row["metric"]) == ("male", "roc_auc")
    )
    assert auc["estimate"] == approx(expected)


def test_stored_baseline_gets_unpaired_interval(tmp_path):
    evaluate(CREDIT, positive="default", prediction="old_predicted").save(tmp_path / "old.json")
    report = evaluate(CREDIT, positive="default", against=tmp_path / "old.json")
    comparison = report.comparison.set_index("metric").loc["accuracy"]
    assert comparison.difference == approx(0.055)
    unpaired_half_width = 1.96 * np.sqrt((0.741 * 0.259 + 0.686 * 0.314) / 1000)
    assert comparison.upper - comparison.difference == approx(unpaired_half_width, rel=0.05)


@pytest.mark.parametrize(
    ("options", "match"),
    [
        ({"costs": {"false_negativ": 5, "false_positive": 1}}, "false_negative"),
        ({"costs": {"false_negative": -5, "false_positive": 1}}, "cost"),
        ({"costs": {"default": {"late": 1}}}, "late"),
        ({"sample": "housing", "judge": "test"}, "must be one of the samples"),
        ({"judge": "test"}, "sample="),
        ({"prevalence": 5}, "prevalence"),
        ({"require": "f1.difference>=0"}, "baseline"),
        ({"baselines": {"candidate": {"prediction": "old_predicted"}}}, "candidate"),
        ({"baselines": {"old": {"predictions": "old_predicted"}}}, "predictions"),
    ],
)
def test_invalid_option_raises_single_line_error(options, match):
    with raises_input_error(match) as error_info:
        evaluate(CREDIT, positive="default", **options)
    assert "\n" not in str(error_info.value)


def test_psi_needs_no_labels(full_loans):
    unlabeled_frame = LOANS_FRAME.assign(
        actual=LOANS_FRAME.actual.where(LOANS_FRAME.split != "recent")
    )
    samples = evaluate(unlabeled_frame, **LOANS_OPTIONS).record.samples
    assert samples[-1].row_count == 0
    assert samples[-1].stability == full_loans.record.samples[-1].stability


def test_stored_baseline_is_never_overwritten(tmp_path, run_command):
    evaluate(CREDIT, positive="default").save(path := tmp_path / "old.json")
    original_bytes = path.read_bytes()
    result = run_command("report", CREDIT, "--positive=default", "--against", path, "-o", path)
    assert (result.status, path.read_bytes()) == (2, original_bytes)


@pytest.mark.parametrize(
    "grades",
    [["L", "M", "H"], ["faible", "moyen", "élevé"], ["<10", "10-50", ">50"], ["-", "0", "+"]],
)
@pytest.mark.parametrize("column_type", [list, pd.Categorical])
def test_ordinal_order_is_not_inferred_by_sorting(grades, column_type):
    columns = {"reference": column_type(grades), "prediction": column_type(grades)}
    with raises_input_error("requires the complete class order"):
        evaluate(**columns, ordinal=True)
    assert evaluate(**columns, ordinal=True, levels=grades).record.classes == tuple(grades)


def test_ordinal_order_is_taken_from_letters_or_matrix_levels():
    assert evaluate(reference=list("CAB"), prediction=list("CAB"), ordinal=True)
    grades = ["grade a", "grade b", "grade c"]
    matrix = reporter.confusion_matrix(reference=grades, prediction=grades, levels=grades)
    assert evaluate(matrix, ordinal=True)["linear_kappa"].estimate == 1


def test_duplicate_cost_alias_raises():
    with raises_input_error("cost of ‘false_negative’ more than once"):
        evaluate(CREDIT, positive="default", costs={"fn": 5, "false_negative": 1, "fp": 1})
