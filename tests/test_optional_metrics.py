"""F-beta, the partial ROC AUC and the expected calibration error."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn import metrics as sk

import reporter
from helpers import DIGITS, evaluate, raises_input_error

approx = pytest.approx


def draw_frame(seed, row_count=300, decimals=2):
    rng = np.random.default_rng(seed)
    risk = expit(rng.normal(-1, 1.5, row_count))
    return pd.DataFrame(
        {
            "actual": (rng.random(row_count) < risk).astype(int),
            "p": risk.round(decimals),
            "old": expit(2 * logit(risk) + rng.normal(size=row_count)),
            "w": rng.lognormal(size=row_count),
            "site": rng.choice(["north", "south"], row_count),
        }
    )


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize(
    ("beta", "max_fpr", "decimals"), [(2, 0.1, 1), (0.5, 0.37, 2), (1, 1, 9), (3, 0.001, 9)]
)
def test_estimates_match_scikit_learn(weights, beta, max_fpr, decimals):
    frame = draw_frame(1, decimals=decimals)
    report = evaluate(frame, score="p", threshold=0.3, weights=weights, beta=beta, max_fpr=max_fpr)
    weight = frame.w if weights else None
    assert report["f_beta"].estimate == approx(
        sk.fbeta_score(frame.actual, frame.p >= 0.3, beta=beta, sample_weight=weight)
    )
    assert report["partial_roc_auc"].estimate == approx(
        sk.roc_auc_score(frame.actual, frame.p, max_fpr=max_fpr, sample_weight=weight)
    )


def test_multiclass_f_beta_matches_scikit_learn():
    frame, report = pd.read_csv(DIGITS), evaluate(DIGITS, beta=2)
    expected = sk.fbeta_score(frame.truth, frame.prediction, beta=2, average=None)
    assert report["macro_f_beta"].estimate == approx(expected.mean())
    assert report.get("f_beta", of_class=8).estimate == approx(expected[8])


def test_standard_errors_reduce_to_those_of_f1_and_auc():
    options = {"score": "p", "threshold": 0.3, "weights": "w", "beta": 1, "max_fpr": 1}
    report = evaluate(draw_frame(2, decimals=1), **options)
    assert report["f_beta"].standard_error == approx(report["f1"].standard_error)
    assert report["partial_roc_auc"].standard_error == approx(report["roc_auc"].standard_error)


def test_partial_auc_standard_error_matches_numerical_derivatives():
    frame = draw_frame(3, row_count=60, decimals=1)

    def compute_influence(index, step=1e-6):
        weights = 1 + step * (np.arange(len(frame)) == index)
        values = [
            sk.roc_auc_score(frame.actual, frame.p, max_fpr=0.23, sample_weight=weight)
            for weight in (weights, None)
        ]
        return (values[0] - values[1]) / step

    influences = pd.Series(map(compute_influence, range(len(frame))))
    by_class = influences.groupby(frame.actual)
    report = evaluate(frame, score="p", threshold=0.3, max_fpr=0.23)
    expected = (by_class.var() * by_class.size()).sum() ** 0.5
    assert report["partial_roc_auc"].standard_error == approx(expected, rel=1e-4)


def test_ece_by_hand():
    # Two bins: 5 of 20 at 0.1, and 12 of 20 at 0.8.
    reference = [1] * 5 + [0] * 15 + [1] * 12 + [0] * 8
    report = evaluate(reference=reference, score=[0.1] * 20 + [0.8] * 20, threshold=0.5)
    assert report["ece"].estimate == approx((0.15 + 0.2) / 2)


@pytest.mark.parametrize("options", [{}, {"weights": "w"}, {"cluster": "site"}])
@pytest.mark.parametrize("row_count", [70, 400])
def test_ece_follows_from_the_calibration_bins(options, row_count):
    report = evaluate(draw_frame(4, row_count), score="p", threshold=0.3, **options)
    bins = report.record.scores.calibration
    gaps = [abs(row.observed - row.score) for row in bins]
    assert report["ece"].estimate == approx(np.average(gaps, weights=[row.n for row in bins]))


def test_multiclass_ece_uses_the_top_score():
    rng = np.random.default_rng(5)
    scores, reference = rng.dirichlet(np.ones(3), 500), rng.integers(3, size=500)
    residuals = (scores.argmax(axis=1) == reference) - scores.max(axis=1)
    by_decile = residuals[scores.max(axis=1).argsort()].reshape(10, 50)
    report = evaluate(reference=reference, score=scores, score_classes=[0, 1, 2])
    assert report["ece"].estimate == approx(abs(by_decile.mean(axis=1)).mean())


@pytest.mark.parametrize(("shift", "max_width"), [(0, 0.07), (0.03, 0.085), (0.1, 0.085)])
def test_ece_interval_covers_calibrated_and_miscalibrated_scores(shift, max_width):
    rng = np.random.default_rng(6)
    results = []
    for _ in range(60):
        scores = rng.uniform(0.05, 0.85, 1000)
        reference = (rng.random(1000) < scores + shift).astype(int)
        results.append(evaluate(reference=reference, score=scores, threshold=0.5)["ece"])
    assert np.mean([result.lower <= shift <= result.upper for result in results]) >= 0.9
    assert np.median([result.upper - result.lower for result in results]) < max_width


def test_metrics_work_in_rules_groups_comparisons_and_verification(tmp_path):
    frame = draw_frame(7, 2000)
    rules = ["f_beta>=0.3 by site", "pAUC.lower>=0.5", "ece.difference.upper<=0"]
    options = {"score": "p", "threshold": 0.3, "baseline_score": "old", "by": "site"}
    report = evaluate(frame, beta=2, max_fpr=0.2, require=rules, **options)
    north = frame[frame.site == "north"]
    assert report.passed
    assert report.get("partial_roc_auc", where={"site": "north"}).estimate == approx(
        sk.roc_auc_score(north.actual, north.p, max_fpr=0.2)
    )
    assert {"f_beta", "partial_roc_auc", "ece"} <= set(report.comparison.metric)
    report.save(tmp_path / "report.json")
    assert reporter.verify(tmp_path / "report.json", data=frame)


def test_a_stored_report_with_other_parameters_is_not_compared():
    frame, options = draw_frame(8), {"score": "p", "threshold": 0.3}
    stored = evaluate(frame, beta=2, max_fpr=0.1, **options)
    report = evaluate(frame, beta=2, max_fpr=0.2, against=stored, **options)
    assert {"f_beta", "partial_roc_auc"} & set(report.comparison.metric) == {"f_beta"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"beta": 0}, "`beta=` must be a number"),
        ({"beta": "2"}, "`beta=` must be a number"),
        ({"max_fpr": 10}, "`max_fpr=` must be a number"),
        ({"max_fpr": 0.1}, "`max_fpr=` requires `score=`"),
        ({"max_fpr": 0.1, "score": "score_{class}"}, "`max_fpr=` requires two classes"),
        ({"require": "f_beta>=0.5"}, "without `beta=`"),
    ],
)
def test_invalid_parameters_are_rejected(options, message):
    with raises_input_error(message):
        evaluate(DIGITS, **options)
