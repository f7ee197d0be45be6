"""Reports from scores alone, `headline=`, the smooth calibration curve and decision curves."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn import metrics

import reporter
from helpers import LOANS, SCREENING, evaluate, list_finding_codes, raises_input_error

RNG = np.random.default_rng(25)
RISK = expit(RNG.normal(-1, 1.2, 4000))
OUTCOME = 1 * (RNG.random(len(RISK)) < RISK)
OTHER_RISK = expit(logit(RISK) + RNG.normal(0, 0.7, len(RISK)))
SCORES_ALONE = {"reference": OUTCOME, "score": RISK}


@pytest.fixture(scope="module")
def report():
    return evaluate(**SCORES_ALONE, baselines={"other": {"score": OTHER_RISK}, "reader": OUTCOME})


def test_scores_alone_give_discrimination_and_calibration(report):
    assert report.record.headline == ("roc_auc", "observed_expected", "calibration_slope", "brier")
    assert report["auc"].estimate == pytest.approx(metrics.roc_auc_score(OUTCOME, RISK))
    assert report["brier"].estimate == pytest.approx(metrics.brier_score_loss(OUTCOME, RISK))
    assert report["O/E"].estimate == pytest.approx(OUTCOME.sum() / RISK.sum())
    assert report["prevalence"].estimate == pytest.approx(OUTCOME.mean())
    assert report.threshold is None
    assert report.findings == ()


def test_scores_alone_have_no_matrix_and_no_metric_of_predictions(report):
    assert "matrix" not in report.charts
    assert "accuracy" not in report
    with raises_input_error("no confusion matrix.*`threshold=`"):
        report.matrix.to_text()
    with raises_input_error("needs predicted classes"):
        evaluate(**SCORES_ALONE, require="sensitivity>=0.5")
    with raises_input_error("`costs=` applies to predicted classes"):
        evaluate(**SCORES_ALONE, costs={"false_negative": 5, "false_positive": 1})


@pytest.mark.parametrize("extension", ["json", "html", "docx"])
@pytest.mark.parametrize("design", [{}, {"weights": "loan", "cluster": "month"}])
def test_report_from_scores_alone_verifies(extension, design, tmp_path):
    options = {
        "sample": "split",
        "by": "sex",
        "baseline_score": "tree",
        "require": "auc>=0.7 by sex",
    }
    report = evaluate(LOANS, score="logistic", **options, **design)
    path = tmp_path / f"report.{extension}"
    report.save(path, tmp_path / "report.txt", tmp_path / "report.md", tmp_path / "report.xlsx")
    assert reporter.verify(path, LOANS).not_checked[extension == "docx" :] == ()
    assert reporter.verify(path, LOANS)
    assert reporter.load(path)["auc"] == report["auc"]


def test_outcomes_missing_for_high_scores_are_verification_bias():
    accepted_only = np.where(np.quantile(RISK, 0.7) > RISK, OUTCOME, np.nan)
    missing_at_random = np.where(np.arange(len(RISK)) % 3, OUTCOME, np.nan)
    assert "uneven-labelling" in list_finding_codes(evaluate(reference=accepted_only, score=RISK))
    assert "uneven-labelling" not in list_finding_codes(
        evaluate(reference=missing_at_random, score=RISK)
    )


def test_headline_selects_page_one_and_changes_no_finding():
    options = {
        "score": "forest",
        "threshold": 0.08,
        "baseline_score": "logistic",
        "sample": "split",
    }
    default = evaluate(LOANS, **options)
    custom = evaluate(LOANS, **options, headline=["Gini", "O/E", "psi"])
    assert custom.record.headline == ("gini", "observed_expected", "psi")
    assert custom.findings == default.findings
    assert "Gini" in custom.to_markdown()


@pytest.mark.parametrize(
    ("headline", "match"),
    [("ginni", "did you mean gini"), ([], "1 to 10"), ("f1", "`threshold=`"), ("psi", "`sample=`")],
)
def test_unavailable_headline_metric_raises(headline, match):
    with raises_input_error(match):
        evaluate(**SCORES_ALONE, headline=headline)


def test_net_benefit_of_every_model_equals_its_definition(report):
    curves = report.chart("decision").data.set_index("risk").loc[0.2]
    for column, is_treated in {
        "model": RISK >= 0.2,
        "other": OTHER_RISK >= 0.2,
        "reader": OUTCOME == 1,
        "everyone": RISK >= 0,
    }.items():
        expected = (is_treated * np.where(OUTCOME, 1, -0.2 / 0.8)).mean()
        assert curves[column] == pytest.approx(expected)


@pytest.mark.parametrize("slope", [1, 2])
def test_smooth_calibration_curve_recovers_the_true_risk(slope):
    curve = evaluate(
        reference=OUTCOME, score=expit(slope * logit(RISK))
    ).record.scores.smooth_calibration
    true_risk = expit(logit(curve.scores) / slope)
    assert curve.observed == pytest.approx(true_risk, abs=0.05)
    assert np.mean((curve.lower <= true_risk) & (true_risk <= curve.upper)) > 0.8


@pytest.mark.parametrize(
    "score", [OUTCOME * 0.5 + RISK / 2, RISK.round(1), RISK.round(0), np.full(len(RISK), 0.3)]
)
def test_separating_or_discrete_scores_give_a_finite_calibration_chart(score):
    assert "nan" not in evaluate(reference=OUTCOME, score=score).chart("calibration").to_svg()


def test_roc_curve_shows_every_reader():
    readers = {f"reader {k}": 1 * (cutoff < OTHER_RISK) for k, cutoff in enumerate([0.2, 0.4, 0.6])}
    chart = evaluate(**SCORES_ALONE, baselines=readers).chart("roc").to_svg()
    assert all(name in chart for name in readers)


def test_tables_of_models_samples_periods_and_groups_show_calibration():
    frame = pd.read_csv(LOANS)
    baselines = {name: {"score": name} for name in ("tree", "forest")}
    report = evaluate(
        frame,
        score="logistic",
        threshold=0.1,
        baselines=baselines,
        sample="split",
        time="month",
        by="sex",
    )
    html = report.to_html()
    for key in ("comparison", "samples", "periods", "groups"):
        section = html.split(f'id="{key}"')[1].split("</section>")[0]
        assert "Observed / expected" in section and "Calibration slope" in section


@pytest.mark.parametrize(
    ("max_fpr", "expected"), [(0.1, 0.5999931569349), (0.37, 0.69763098498505)]
)
def test_partial_auc_equals_proc(max_fpr, expected):
    """The values are from pROC's `auc`, with `partial.auc.correct = TRUE`."""
    report = evaluate(LOANS, score="points", score_of=0, max_fpr=max_fpr)
    assert report["partial_roc_auc"].estimate == pytest.approx(expected, abs=1e-12)


def get_site_slope(data, **options):
    """Return the calibration slope of one site, whose healthy patients have large weights."""
    options |= {"positive": "disease", "weights": "weight", "cluster": "patient_id"}
    return reporter.evaluate(data[data.site == "West"], score="score", **options)[
        "calibration_slope"
    ]


def test_slope_interval_with_heavy_clusters_is_a_small_multiple_of_the_standard_interval():
    data = pd.read_csv(SCREENING)
    default, standard = get_site_slope(data), get_site_slope(data, interval_method="standard")
    assert default.lower < standard.lower < standard.upper < default.upper
    assert default.upper - default.lower < 4 * (standard.upper - standard.lower)


def test_slope_interval_of_reversed_scores_is_mirrored():
    data = pd.read_csv(SCREENING)
    slope, reversed_slope = get_site_slope(data), get_site_slope(data.assign(score=1 - data.score))
    assert reversed_slope.estimate == pytest.approx(-slope.estimate)
    # The pseudo-cluster weights do not depend on the scores, so the margins only swap sides.
    assert (reversed_slope.lower, reversed_slope.upper) == pytest.approx(
        (-slope.upper, -slope.lower)
    )
