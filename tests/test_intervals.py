"""Standard errors compared with reference values, and intervals checked by simulation."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import reporter
from helpers import (
    CREDIT,
    CREDIT_OPTIONS,
    FIXTURES,
    ROOT,
    SCREENING,
    evaluate,
    evaluate_to_dict,
    expand_table,
    get_metric_row,
)
from interval_coverage import build_model_pair, check_aims, draw_settings, simulate_setting
from populations import Population, Sampling, compute_true_values, draw_sample
from reporter.analysis.differences import compare_model_pair
from reporter.metrics.catalog import METRICS_BY_KEY

approx = pytest.approx
REVIEWS = [json.loads(line) for line in (FIXTURES / "reviews.jsonl").read_text().splitlines()]
TOLERANCE = {"estimate": 1e-6, "difference": 1e-6, "standard_error": 0.02}
OVERALL_KEY = {"model": "candidate", "slice": None, "group": None, "class": None}
CREDIT_FRAME = pd.read_csv(CREDIT)
TWO_MODELS = {
    key: CREDIT_OPTIONS[key] for key in ("positive", "score", "baseline", "baseline_score")
}


@pytest.mark.parametrize("review", REVIEWS, ids=lambda review: " ".join(review["options"]))
def test_reviews_match_r(review):
    actual = evaluate_to_dict(ROOT / "examples/data" / review["file"], **review["options"])
    for section, default_key in [("metrics", OVERALL_KEY), ("comparison", {})]:
        for expected in review[section]:
            key = default_key | {name: x for name, x in expected.items() if name not in TOLERANCE}
            (actual_row,) = (
                r for r in actual[section] if all(r.get(k) == x for k, x in key.items())
            )
            for field in expected.keys() & TOLERANCE.keys():
                assert actual_row[field] == approx(expected[field], rel=TOLERANCE[field]), key


def test_delong_matches_proc(full_credit):
    # pROC's ci.auc and roc.test on the credit data.
    assert full_credit.record.scores.delong == approx((0.74779619285, 0.80930380715))
    assert full_credit["roc_auc"].standard_error == approx((0.80930380715 - 0.77855) / 1.959964)
    difference = full_credit.comparison.set_index("metric").loc["roc_auc"]
    assert difference.standard_error == approx((0.0698551932931 - 0.0421023809524) / 1.959964)


def test_paired_brier_standard_error_matches_paired_t_test(full_credit):
    outcome = CREDIT_FRAME.actual == "default"
    differences = (CREDIT_FRAME.score - outcome) ** 2 - (CREDIT_FRAME.old_score - outcome) ** 2
    difference = full_credit.comparison.set_index("metric").loc["brier"]
    assert difference.standard_error == approx(stats.sem(differences))


def test_tango_interval_with_five_discordant_pairs():
    reference = [1] * 100 + [0] * 100
    report = evaluate(reference=reference, prediction=[0] * 5 + reference[5:], baseline=reference)
    difference = report.comparison.set_index("metric").loc["sensitivity"]
    assert difference.lower == approx(-0.112, abs=5e-4)
    assert difference.p_value == approx(2 * 0.5**5)


@pytest.mark.parametrize(
    ("population", "sampling"),
    [
        (Population("normal", 0.8, 0.4, auc_gap=0.03), Sampling(400)),
        (Population("normal", 0.8, 0.4, auc_gap=0.03), Sampling(200, 4, "uniform", "random")),
        (
            Population("normal", 0.8, 0.2, class_count=4, auc_gap=0.03),
            Sampling(400, weights="random"),
        ),
        (Population("normal", 0.8, 0.2, class_count=4, auc_gap=0.03), Sampling(150, 4, "uniform")),
    ],
    ids=str,
)
def test_standard_errors_and_widths_match_sampling_distribution(population, sampling):
    """The limits reject a variance that is wrong by a factor of 4 in either direction."""
    rng, replicates = np.random.default_rng(1), {}
    for _ in range(60):
        pair = build_model_pair(draw_sample(population, sampling, rng), population)
        # The ECE of calibrated scores is not asymptotically normal, and has its own test.
        for key in sorted(compute_true_values(population)[0].keys() - {"ece"}):
            estimate = pair.candidate.estimate_metric(METRICS_BY_KEY[key])
            width = np.ptp(estimate.compute_bounds(0.95))
            replicates.setdefault(key, []).append((estimate.value, estimate.standard_error, width))
            if METRICS_BY_KEY[key].better:
                difference = compare_model_pair(pair, METRICS_BY_KEY[key]).primary.contrast
                statistics = (
                    difference.difference,
                    difference.standard_error,
                    np.ptp(difference.compute_bounds(0.95)),
                )
                replicates.setdefault(f"difference in {key}", []).append(statistics)
    for name, statistics in replicates.items():
        values, errors, widths = np.transpose(statistics)
        assert 0.7 < errors.mean() / values.std() < 1.45, name
        assert 0.75 < widths.mean() / (3.92 * values.std()) < 1.7, name


def _simulate_cells(population, sampling, metrics):
    return simulate_setting((population, sampling), metrics, max_sample_count=400)


@pytest.mark.parametrize(
    ("population", "sampling"),
    [
        (Population("hard cases", 0.95, 0.05, auc_gap=0.015), Sampling(200)),
        (Population("ranked last", 0.95, 0.05, auc_gap=0.15), Sampling(200)),
        (Population("spread", 0.995, 0.5, auc_gap=0.002), Sampling(15, 5, "lognormal", "random")),
        (
            Population("hard cases", 0.95, 0.05, auc_gap=0.015),
            Sampling(200, weights="by prediction"),
        ),
        (Population("normal", 0.8, 0.2, auc_gap=0.03), Sampling(60, 7, "few large", None, 0.9)),
        (Population("normal", 0.99, 0.3, auc_gap=0.01), Sampling(10, 30, "equal", None, 0.95, 1)),
    ],
    ids=[
        "few errors",
        "few errors and unequal models",
        "few weighted clusters",
        "weights follow the prediction",
        "a few very large clusters",
        "errors fill whole clusters",
    ],
)
def test_coverage_where_textbook_interval_undercovers(population, sampling):
    cells = _simulate_cells(population, sampling, ["roc_auc", "sensitivity", "brier"])
    assert min(cell.textbook.coverage for cell in cells) < 0.9
    for cell in cells:
        assert cell.default.coverage >= 0.93, cell


def test_coverage_where_large_clusters_often_have_no_error():
    population = Population("spread", 0.88, 0.05, auc_gap=0.08)
    sampling = Sampling(86, 11, "few large", intracluster_correlation=0.95, class_mixing=1)
    accuracy, _ = _simulate_cells(population, sampling, ["accuracy"])
    assert accuracy.textbook.coverage < 0.8
    assert accuracy.default.coverage >= 0.92


def test_coverage_of_skewed_paired_difference():
    population = Population("ranked last", 0.995, 0.1, auc_gap=0.09)
    for cell in _simulate_cells(population, Sampling(300, weights="random"), ["log_loss"]):
        assert cell.default.coverage >= 0.92, cell


def _build_site_columns(error_counts, site_size):
    """Return input columns for sites with balanced classes and the given numbers of errors."""
    reference = np.tile(np.arange(site_size) % 2, len(error_counts))
    is_error = (np.arange(site_size) < np.c_[error_counts]).ravel()
    cluster = np.repeat(range(len(error_counts)), site_size)
    return {"reference": reference, "prediction": reference ^ is_error, "cluster": cluster}


@pytest.mark.parametrize("site_size", [100, 100_000])
def test_ten_similar_sites_meet_a_lower_bound_requirement(site_size):
    error_counts = (np.linspace(0.04, 0.06, 10) * site_size).round()
    columns = _build_site_columns(error_counts, site_size)
    report = evaluate(**columns, require=["accuracy.lower>=0.9", "sensitivity.lower>=0.9"])
    assert report.passed
    # With equal sizes, the jackknife interval is the t interval of the sites' accuracies.
    jackknife = stats.ttest_1samp(1 - error_counts / site_size, 0).confidence_interval()
    binomial = stats.binomtest(len(columns["cluster"]) * 95 // 100, 10 * site_size).proportion_ci()
    expected_width = max(np.ptp(jackknife), np.ptp(binomial))
    assert 0.99 < (report["accuracy"].upper - report["accuracy"].lower) / expected_width < 1.1


def test_sites_without_errors_count_as_one_trial_each():
    actual = evaluate(**_build_site_columns([0] * 10, 1000))["accuracy"]
    assert actual.lower == approx(0.025 ** (1 / 10))


def test_errors_in_one_site_give_a_wider_interval_than_spread_errors():
    assert evaluate(**_build_site_columns([50] + [0] * 9, 100))["accuracy"].lower < 0.7
    assert evaluate(**_build_site_columns([5] * 10, 100))["accuracy"].lower > 0.93


def test_five_similar_sites_are_not_much_wider_than_textbook():
    population = Population("normal", 0.8, 0.3, auc_gap=0.03)
    sampling = Sampling(5, 100, intracluster_correlation=0.002, class_mixing=1)
    for cell in _simulate_cells(population, sampling, ["accuracy", "kappa"]):
        assert cell.default.coverage >= 0.93, cell
        assert cell.width_ratio < 1.25, cell


def test_auc_gap_is_detected_on_ten_sites():
    population = Population("normal", 0.85, 0.3, correlation=0.8, auc_gap=0.055)
    sampling = Sampling(10, 80, intracluster_correlation=0.1, class_mixing=1)
    auc, difference = _simulate_cells(population, sampling, ["roc_auc"])
    assert difference.default.power >= 0.85
    for cell in (auc, difference):
        assert cell.default.coverage >= 0.93
        assert cell.width_ratio < 1.1


def test_power_is_close_to_delong_with_100_positives():
    population = Population("normal", 0.85, 0.1, correlation=0.96, auc_gap=0.02)
    _, difference = _simulate_cells(population, Sampling(1000), ["roc_auc"])
    assert 0.7 < difference.textbook.power < 0.9
    assert difference.default.power > difference.textbook.power - 0.06
    assert difference.default.coverage >= 0.93


def test_unequal_sites_with_mixed_classes_are_not_much_wider_than_textbook():
    sampling = Sampling(16, 100, "lognormal", intracluster_correlation=0.02, class_mixing=1)
    population = Population("normal", 0.8, 0.2, auc_gap=0.03)
    for cell in _simulate_cells(population, sampling, ["roc_auc", "accuracy"]):
        assert cell.default.coverage >= 0.93, cell
        assert cell.width_ratio < 1.4, cell


@pytest.mark.parametrize("seed", range(5))
def test_model_is_non_inferior_to_its_rounded_scores(seed):
    sample = draw_sample(
        Population("normal", 0.85, 0.4), Sampling(200), np.random.default_rng(seed)
    )
    scores = sample.scores[0]
    report = evaluate(
        reference=sample.reference, score=scores, baseline_score=scores.round(2), threshold=0.5
    )
    difference = report.comparison.set_index("metric").loc["roc_auc"]
    assert -0.01 < difference.lower < difference.upper < 0.01


def test_benchmark_settings_depend_only_on_the_seed_and_include_the_extremes():
    settings = draw_settings(7, 10)
    assert settings == draw_settings(7, 10) != draw_settings(8, 10)
    layouts = {(sampling.cluster_count, sampling.cluster_size) for _, sampling in settings}
    assert {(5, 1000), (500, 1)} <= layouts


def test_benchmark_fails_if_intervals_undercover(capsys):
    population = Population("hard cases", 0.95, 0.05, auc_gap=0.015)
    cells = _simulate_cells(population, Sampling(200), ["accuracy", "sensitivity"])
    check_aims(cells)
    assert "PASS Coverage" in capsys.readouterr().out
    cells[0].default.covered_count //= 2
    assert not check_aims(cells)
    assert "FAIL Coverage" in capsys.readouterr().out


def _build_weighted_columns(tp, fn, fp, tn):
    """Return input columns, given a (row count, weight) pair for each outcome."""
    counts, weights = np.transpose([tp, fn, fp, tn])
    columns = {"reference": [1, 1, 0, 0], "prediction": [1, 0, 1, 0], "weights": weights}
    return {name: np.repeat(values, counts) for name, values in columns.items()}


@pytest.mark.parametrize("false_positive_count", [0, 20])
def test_pseudo_false_negative_has_weight_of_predicted_negatives(false_positive_count):
    """All predicted positives are verified, but only 160 of the 1,600 predicted negatives."""
    rows = _build_weighted_columns(
        tp=(40, 1), fn=(0, 10), fp=(false_positive_count, 1), tn=(160, 10)
    )
    report = evaluate(**rows, score=rows["prediction"], require="sensitivity.lower>=0.85")
    max_false_negatives = 1600 * stats.binomtest(0, 160).proportion_ci().high
    assert 0.3 < report["sensitivity"].lower < 40 / (40 + max_false_negatives)
    assert report["roc_auc"].lower < 0.8
    assert not report.passed


def test_precision_is_exact_if_all_predicted_positives_are_verified():
    rows = _build_weighted_columns(tp=(500, 1), fn=(3, 100), fp=(500, 1), tn=(997, 100))
    actual = evaluate(**rows)["precision"]
    assert (actual.lower, actual.upper) == approx(stats.binomtest(500, 1000).proportion_ci())


def test_sensitivity_is_exact_in_a_case_control_study():
    rows = _build_weighted_columns(tp=(40, 1), fn=(0, 1), fp=(20, 10), tn=(160, 10))
    assert evaluate(**rows)["sensitivity"].lower == approx(0.025 ** (1 / 40))


def test_cluster_size_adjustment_applies_only_to_class_with_few_clusters():
    def compute_effective_positives(positive_count):
        sizes = [1] * positive_count + [1] * 900 + [50] * 100
        cluster = np.repeat(range(len(sizes)), sizes)
        reference = cluster < positive_count
        lower = evaluate(reference=reference, prediction=reference, cluster=cluster)[
            "sensitivity"
        ].lower
        return np.log(0.025) / np.log(lower)

    assert compute_effective_positives(10) < 5
    assert compute_effective_positives(150) == approx(150, rel=0.01)


@pytest.mark.parametrize(("auc", "prevalence"), [(0.7, 0.5), (0.9, 0.1), (0.95, 0.3)])
def test_auc_interval_is_close_to_delong_on_1000_rows(auc, prevalence):
    cell, _ = _simulate_cells(Population("normal", auc, prevalence), Sampling(1000), ["roc_auc"])
    assert 1 < cell.width_ratio < 1.08


def _collect_bounds(report):
    tables = report.metrics, report.comparison
    return np.concatenate([table[["lower", "upper"]].to_numpy(float) for table in tables])


def test_duplicating_rows_within_clusters_preserves_intervals():
    original = CREDIT_FRAME.assign(customer_id=range(len(CREDIT_FRAME)))
    repeated = evaluate(original.loc[original.index.repeat(20)], **TWO_MODELS)
    assert (repeated.record.judged.rows, repeated.record.judged.units) == (20_000, 1000)
    expected = _collect_bounds(evaluate(original, **TWO_MODELS))
    bound_shifts = abs(_collect_bounds(repeated) - expected).max(axis=1)
    assert (bound_shifts <= 0.02 * np.ptp(expected, axis=1)).all()


@pytest.mark.parametrize("cluster", ["patient_id", False])
@pytest.mark.parametrize("factor", [1e-6, 1000])
def test_intervals_and_findings_are_invariant_to_weight_scale(cluster, factor):
    frame = pd.read_csv(SCREENING)
    options = {"positive": "disease", "score": "score", "baseline": "reader", "by": "site"}
    options |= {"weights": "weight", "cluster": cluster}
    scaled = evaluate(frame.assign(weight=frame.weight * factor), **options)
    unscaled = evaluate(frame, **options)
    assert _collect_bounds(scaled) == approx(_collect_bounds(unscaled), rel=1e-6)
    assert [f.code for f in scaled.findings] == [f.code for f in unscaled.findings]


def test_frequency_counts_match_expanded_rows():
    columns = ["actual", "predicted", "old_predicted", "housing"]
    grouped = CREDIT_FRAME.value_counts(columns).reset_index(name="n")
    options = {"positive": "default", "baseline": "old_predicted", "by": "housing"}
    aggregated, expanded = (
        evaluate_to_dict(grouped, counts="n", **options),
        evaluate_to_dict(CREDIT_FRAME, **options),
    )
    for section in ("metrics", "comparison", "findings"):
        assert aggregated[section] == expanded[section]


def test_large_weights_do_not_increase_effective_sample_size():
    actual = evaluate_to_dict(**expand_table([[3, 0], [0, 3]]), weights=[500] * 6)
    assert get_metric_row(actual, "accuracy")["lower"] == approx(
        stats.binomtest(6, 6).proportion_ci().low
    )


def test_table_of_proportions_has_no_interval():
    proportions = reporter.from_table([[0.4, 0.1], [0.2, 0.3]], rows="reference", levels=[0, 1])
    assert evaluate(proportions).metrics.lower.isna().all()


@pytest.mark.parametrize("scale", [1e-90, 1e-320])
def test_observed_expected_is_undefined_for_underflowed_scores(scale):
    scores = np.array([1, 2, 3, 0]) * scale
    report = evaluate(reference=[0, 1, 1, 0], prediction=[0, 0, 1, 0], score=scores)
    assert report["observed_expected"].reason == "every score is 0"
    assert report["roc_auc"].estimate == 1


def test_single_cluster_has_no_interval():
    actual = evaluate(**expand_table([[8, 2], [1, 9]]), cluster=["a"] * 20)["accuracy"]
    assert (actual.lower, actual.reason) == (None, "all rows are in one cluster")


def test_p_value_agrees_with_interval():
    rng = np.random.default_rng(2)
    for _ in range(15):
        comparison = evaluate(CREDIT_FRAME.sample(300, random_state=rng), **TWO_MODELS).comparison
        inexact = comparison[comparison.test != "mcnemar"]
        excludes_zero = (inexact.lower > 0) | (inexact.upper < 0)
        assert (excludes_zero == (inexact.p_value < 0.05)).all()


def test_psi_interval_width_matches_sampling_distribution():
    rng, replicates = np.random.default_rng(3), []
    sample = np.repeat(["train", "test"], 800)
    for _ in range(120):
        score = rng.normal(0.5 * (sample == "test"))
        report = evaluate(reference=1 * (score > 0), score=score, threshold=0.5, sample=sample)
        stability = report.record.samples[-1].stability
        replicates.append((stability.psi, stability.upper - stability.lower))
    values, widths = np.transpose(replicates)
    assert widths.mean() == approx(3.92 * values.std(), rel=0.3)


def test_trend_interval_matches_least_squares():
    rng, month = np.random.default_rng(4), np.repeat(range(12), 200)
    reference, is_correct = rng.integers(0, 2, len(month)), rng.random(len(month)) < 0.8
    report = evaluate(reference=reference, prediction=reference ^ ~is_correct, time=month)
    (trend,) = (trend for trend in report.record.timeline.trends if trend.metric == "accuracy")
    line = stats.linregress(month, is_correct)
    assert trend.change.estimate == approx(11 * line.slope)
    assert trend.change.upper - trend.change.estimate == approx(11 * 1.96 * line.stderr, rel=0.02)


def test_perfect_auc_on_20_positives_has_binomial_lower_bound():
    """A model that ranks 10% of positives last gives this sample with probability 0.9²⁰ = 12%."""
    reference = np.repeat([0, 1], [500, 20])
    report = evaluate(reference=reference, score=np.arange(520), threshold=500)
    assert report["roc_auc"].lower == approx(0.025 ** (1 / 20), abs=0.01)


def test_model_compared_with_itself_has_zero_difference_in_score_metrics():
    sample = draw_sample(Population("normal", 0.85, 0.4), Sampling(200), np.random.default_rng(0))
    scores = sample.scores[0]
    report = evaluate(
        reference=sample.reference, score=scores, baseline_score=scores, threshold=0.5
    )
    differences = report.comparison.set_index("metric")
    for metric in ("roc_auc", "brier"):
        assert differences.loc[metric, ["lower", "upper"]].tolist() == approx([0, 0], abs=1e-4)
    # Equal predictions do not exclude rare discordant pairs: Tango's bound is z² / (n + z²).
    assert differences.loc["accuracy"].upper == approx(1.96**2 / (200 + 1.96**2), rel=1e-3)


def test_two_perfect_rankings_have_nonzero_difference_interval():
    """A baseline that ranks 10% of positives last gives this sample with probability 12%."""
    scores = np.arange(520)
    report = evaluate(
        reference=scores >= 500, score=scores, baseline_score=scores**2, threshold=500
    )
    assert report.comparison.set_index("metric").loc["roc_auc"].upper > 0.1


def test_calibration_bins_of_homogeneous_sites_have_nearly_binomial_width():
    rng = np.random.default_rng(0)
    scores = rng.uniform(size=5000)
    labels = (rng.uniform(size=5000) < scores).astype(int)
    sites = np.repeat(np.arange(10), 500)
    report = reporter.evaluate(reference=labels, score=scores, threshold=0.5, cluster=sites)
    bins = report.record.scores.calibration
    binomial_width = 2 * 1.96 * (0.25 / 500) ** 0.5  # of 500 rows at a proportion of one half
    assert len(bins) == 10
    assert binomial_width < max(item.upper - item.lower for item in bins) < 2 * binomial_width
