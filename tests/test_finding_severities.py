"""Severities that tell a defect from a valid design: thresholds, forests, weights and copies."""

import numpy as np
import pytest
from scipy.special import expit, ndtri

import reporter
from helpers import evaluate
from reporter.checks.ties import count_copies
from reporter.metrics.ranking import Ranking

ROW_COUNT = 6000
ROW_INDEX = np.arange(ROW_COUNT)
SPLIT = np.where(ROW_INDEX < ROW_COUNT // 2, "train", "test")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def simulate_columns(rng, auc=0.9, prevalence=0.5):
    """Return the reference, calibrated scores and predictions of a binormal model."""
    reference = 1 * (rng.random(ROW_COUNT) < prevalence)
    separation = 2**0.5 * ndtri(auc)
    latent = separation * (reference - 0.5) + rng.normal(size=ROW_COUNT)
    score = expit(separation * latent + np.log(prevalence / (1 - prevalence)))
    return {"reference": reference, "score": score, "prediction": 1 * (score >= prevalence)}


def take_rows(columns, indices):
    return {name: column[indices] for name, column in columns.items()}


def evaluate_findings(columns, **options):
    return {finding.code: finding for finding in evaluate(**columns | options).findings}


def list_serious_codes(findings):
    return [code for code, finding in findings.items() if finding.severity == "serious"]


def copy_training_rows(copy_count):
    """Return row indices in which the last `copy_count` test rows are training rows."""
    return np.append(ROW_INDEX[:-copy_count], ROW_INDEX[:copy_count])


@pytest.mark.parametrize("prevalence", [0.5, 0.1])
@pytest.mark.parametrize("has_scores", [True, False])
def test_alerts_on_top_scores_are_a_caution(rng, prevalence, has_scores):
    columns = simulate_columns(rng, prevalence=prevalence)
    score = columns["score"]
    prediction = 1 * (score > np.quantile(score, 0.995))
    findings = evaluate_findings(
        columns, prediction=prediction, score=score if has_scores else None
    )
    assert not list_serious_codes(findings)
    assert "0.5% of the rows are predicted ‘1’" in findings["weak-class"].message


def test_alerts_that_are_not_the_top_scores_are_serious(rng):
    columns = simulate_columns(rng)
    columns["prediction"] *= rng.random(ROW_COUNT) < 0.03
    assert evaluate_findings(columns)["weak-class"].severity == "serious"


@pytest.mark.parametrize(("test_auc", "serious_codes"), [(0.93, []), (0.7, ["overfitted"])])
def test_perfect_training_fit_is_rated_by_held_out_skill(rng, test_auc, serious_codes):
    columns = simulate_columns(rng, test_auc)
    in_sample_score = 0.632 * columns["reference"] + 0.368 * columns["score"]
    score = np.where(SPLIT == "train", in_sample_score, columns["score"])
    findings = evaluate_findings(columns, score=score, prediction=1 * (score >= 0.5), sample=SPLIT)
    assert list_serious_codes(findings) == serious_codes
    assert "overfitted" in findings


def test_drift_from_held_out_scores_is_serious_despite_perfect_training_fit(rng):
    columns = simulate_columns(rng)
    sample = np.array(["train", "test", "recent"])[ROW_INDEX % 3]
    score = columns["score"] ** np.where(sample == "recent", 5, 1)
    score = np.where(sample == "train", 0.632 * columns["reference"] + 0.368 * score, score)
    finding = evaluate_findings(columns, score=score, sample=sample, judge="test")["drift"]
    assert finding.severity == "serious"
    assert "‘recent’" in finding.seen


def test_two_phase_weights_are_a_note(rng):
    columns = simulate_columns(rng)
    probability = np.where(abs(columns["score"] - 0.5) < 0.3, 1, 0.2)
    is_sampled = rng.random(ROW_COUNT) < probability
    findings = evaluate_findings(take_rows(columns | {"weights": 1 / probability}, is_sampled))
    assert {code: finding.severity for code, finding in findings.items()} == {
        "flattering-weights": "note"
    }


@pytest.mark.parametrize(("weight", "severity"), [(5, "note"), (2, "caution")])
def test_unlabelled_rows_are_a_note_only_with_correct_weights(rng, weight, severity):
    columns = simulate_columns(rng)
    is_verified = (columns["prediction"] == 1) | (rng.random(ROW_COUNT) < 0.2)
    findings = evaluate_findings(
        columns,
        reference=np.where(is_verified, columns["reference"], np.nan),
        weights=np.where(columns["prediction"], 1, weight),
    )
    assert findings["uneven-labelling"].severity == findings["rows-left-out"].severity == severity


@pytest.mark.parametrize(("copy_count", "severity"), [(60, "caution"), (150, "serious")])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_copies_without_ids_are_serious_from_five_percent(rng, copy_count, severity, is_weighted):
    columns = take_rows(simulate_columns(rng), copy_training_rows(copy_count))
    weights = rng.uniform(1, 3, ROW_COUNT) if is_weighted else None
    finding = evaluate_findings(columns, sample=SPLIT, weights=weights)["shared-units"]
    assert finding.severity == severity
    assert f"of 3,000 rows ({copy_count / 3000:.0%})" in finding.seen


@pytest.mark.parametrize("id_column", ["id", "loan_id", "imageID"])
def test_copies_with_rounded_scores_are_found_by_id(rng, id_column):
    columns = simulate_columns(rng)
    columns |= {"score": columns["score"].round(1), id_column: ROW_INDEX}
    data = take_rows(columns, copy_training_rows(150)) | {"split": SPLIT}
    finding = evaluate_findings({"data": data}, score="score", sample="split")["shared-units"]
    assert finding.severity == "serious"
    assert "150 of 3,000 rows (5%)" in finding.seen


@pytest.mark.parametrize("decimals", [1, 12, None])
def test_other_observations_of_a_training_patient_are_a_caution(rng, decimals):
    columns = simulate_columns(rng, auc=0.999)
    columns = take_rows(columns, np.argsort(columns["reference"], kind="stable"))
    score = None if decimals is None else columns["score"].round(decimals)
    sample = np.where(ROW_INDEX % 2, "train", "test")
    findings = evaluate_findings(columns, score=score, sample=sample, cluster=ROW_INDEX // 2)
    assert findings["shared-units"].severity == "caution"


@pytest.mark.parametrize("decimals", [4, 12])
def test_a_third_of_rows_duplicated_is_a_caution(rng, decimals):
    columns = take_rows(simulate_columns(rng), np.append(ROW_INDEX[:2000], ROW_INDEX[:1000]))
    findings = evaluate_findings(columns, score=columns["score"].round(decimals))
    assert findings["repeated-rows"].severity == "caution"
    assert decimals == 4 or "about 33%" in findings["repeated-rows"].seen


def test_copies_in_a_long_ranking_are_estimated_from_score_ranges(rng):
    source_scores = rng.random(500_000)
    scores = np.append(source_scores[:50_000], rng.random(450_000))
    ranking, source_ranking = (
        Ranking.from_rows(values, values * 1e6 % 1 < values) for values in (scores, source_scores)
    )
    assert count_copies(ranking, source_ranking) == pytest.approx(50_000, rel=0.03)


TIE_CODES = {"repeated-rows", "shared-units", "constant-scores", "inconsistent-predictions"}


@pytest.mark.parametrize("decimals", [2, 3, 4, 5])
@pytest.mark.parametrize(("auc", "prevalence"), [(0.8, 0.5), (0.9, 0.02), (0.999, 0.3)])
def test_rounded_scores_are_not_copies_or_constants(rng, decimals, auc, prevalence):
    columns = simulate_columns(rng, auc, prevalence)
    findings = evaluate_findings(columns, score=columns["score"].round(decimals), sample=SPLIT)
    assert not TIE_CODES & set(findings)


@pytest.mark.parametrize("leaf_count", [8, 100, 3000])
def test_tree_scores_are_not_copies_or_constants(rng, leaf_count):
    score = rng.random(leaf_count)[rng.integers(leaf_count, size=ROW_COUNT)]
    columns = {"reference": 1 * (rng.random(ROW_COUNT) < score), "score": score}
    assert not TIE_CODES & set(evaluate_findings(columns, threshold=0.5, sample=SPLIT))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_saturated_scores_are_not_copies_or_constants(rng, dtype):
    columns = simulate_columns(rng, auc=0.99)
    score = expit(6 * np.log(columns["score"] / (1 - columns["score"]))).astype(dtype)
    assert not TIE_CODES & set(evaluate_findings(columns, score=score, sample=SPLIT))


@pytest.mark.parametrize("fallback", [0, 0.5, -1])
@pytest.mark.parametrize("decimals", [2, 12])
def test_fallback_score_is_named(rng, fallback, decimals):
    columns = simulate_columns(rng, auc=0.8)
    score = np.where(ROW_INDEX % 5, columns["score"].round(decimals), fallback)
    finding = evaluate_findings(columns, score=score)["constant-scores"]
    assert f"exactly {fallback} for {np.count_nonzero(score == fallback):,} of" in finding.seen


def test_exceptions_to_the_best_threshold_are_counted():
    score = np.linspace(0, 1, 100)
    prediction = 1 * (score > 0.5)
    prediction[[3, 10, 20, 90]] ^= 1
    columns = {"reference": 1 * (score > 0.4), "prediction": prediction, "score": score}
    assert "at least 4 of 100 rows" in evaluate_findings(columns)["inconsistent-predictions"].seen


def test_thresholds_by_group_are_a_note(rng):
    columns, group = simulate_columns(rng), ROW_INDEX % 2
    prediction = 1 * (columns["score"] > np.where(group, 0.4, 0.6))
    findings = evaluate_findings(columns, prediction=prediction, by={"region": group})
    assert findings["inconsistent-predictions"].severity == "note"
    assert "‘region’ has its own threshold" in findings["inconsistent-predictions"].seen


@pytest.mark.parametrize(
    ("positive_counts", "expected_text"),
    [
        ((200, 400), "‘1’ for 20.0% of the rows where sex is ‘f’, and 40.0%"),
        ((800, 950), "‘0’ for 5.0% of the rows where sex is ‘m’, and 20.0%"),
        ((310, 400), None),  # 0.775 is not significantly under 0.8
    ],
)
def test_selection_rates_of_either_class_are_compared(positive_counts, expected_text):
    prediction = np.concatenate([1 * (np.arange(1000) < count) for count in positive_counts])
    columns = {"reference": np.arange(2000) % 2, "prediction": prediction}
    findings = evaluate_findings(columns, by={"sex": np.repeat(["f", "m"], 1000)})
    if expected_text:
        assert expected_text in findings["selection-disparity"].seen
    else:
        assert "selection-disparity" not in findings


@pytest.mark.parametrize(
    ("missing_rows", "severity", "expected_text"),
    [(slice(-380, None), "caution", "380 of 2,000 rows (19%)"), (slice(900), "note", "0 of 2,000")],
)
def test_missing_outcomes_are_counted_for_the_evaluated_sample(
    rng, missing_rows, severity, expected_text, write_temporary_file
):
    columns = simulate_columns(rng)
    reference = columns["reference"].astype(float)
    reference[missing_rows] = np.nan
    sample = np.where(ROW_INDEX < 4000, "train", "test")
    report = evaluate(**columns | {"reference": reference}, sample=sample)
    assert [finding.severity for finding in report.findings] == [severity]
    assert expected_text in " ".join(str(report).split())
    assert reporter.verify(write_temporary_file(report.to_json(), "report.json"))


@pytest.mark.parametrize(
    ("options", "expected_ratio"),
    [
        ({}, "0.333"),
        ({"reference_group": {"site": "b"}}, "0.500"),
        ({"min_group_size": 600}, "0.500"),
    ],
)
def test_selection_disparity_follows_group_options(options, expected_ratio):
    site = np.repeat(["a", "b", "c"], [1000, 1000, 500])
    prediction = 1 * (np.arange(2500) % 10 < np.repeat([2, 4, 6], [1000, 1000, 500]))
    columns = {"reference": np.arange(2500) % 2, "prediction": prediction}
    finding = evaluate_findings(columns, by={"site": site}, **options)["selection-disparity"]
    assert f"selection rates, {expected_ratio}," in finding.seen


def test_serious_class_is_listed_before_lesser_ones():
    reference = np.repeat(list("abcdefgh"), [1, 1, 1, 1, 1, 50, 50, 50])
    prediction = np.where(reference == "g", "g", "h")
    findings = evaluate_findings({"reference": reference, "prediction": prediction})
    assert "never predicts ‘f’, ‘a’, ‘b’ and 3 more" in findings["never-predicted"].seen
