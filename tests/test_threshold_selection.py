"""Threshold selection, compared with an exhaustive search in exact arithmetic."""

import inspect
import json
import math
from fractions import Fraction

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics as sk

import reporter
from helpers import DIGITS, LOANS, evaluate, raises_input_error
from reporter.cli import main
from reporter.cli.threshold import OPTION_NAMES
from reporter.data import lazy_aggregation
from reporter.metrics.sorting import argsort_floats
from reporter.metrics.threshold_sweep import METRICS_WITH_YOUDEN, depends_on_threshold
from reporter.schema.serialization import compute_checksum

pytestmark = pytest.mark.filterwarnings("ignore::reporter.InputWarning")
approx = pytest.approx

PARAMETERS = {"costs": {"false_negative": 0.3, "false_positive": 0.1}, "beta": 2}
RULE_OPTIONS = {"sample": "split", "threshold_sample": "train"}
# The value to maximize, from exact outcome counts. None is an unmet condition.
UTILITIES = {
    "max f1": lambda tp, fp, fn, tn: 2 * tp / (2 * tp + fp + fn),
    "max f_beta": lambda tp, fp, fn, tn: 5 * tp / (5 * tp + 4 * fn + fp),
    "max youden": lambda tp, fp, fn, tn: tp / (tp + fn) + tn / (tn + fp),
    "max balanced_accuracy": lambda tp, fp, fn, tn: tp / (tp + fn) + tn / (tn + fp),
    "max accuracy": lambda tp, fp, fn, tn: tp + tn,
    "min cost": lambda tp, fp, fn, tn: -(3 * fn + fp),
    "max npv": lambda tp, fp, fn, tn: tn / (tn + fn),
    "max mcc": lambda tp, fp, fn, tn: (
        (tp * tn - fp * fn) * abs(tp * tn - fp * fn) / ((tp + fp) * (tn + fn))
    ),
    "max specificity if sensitivity>=0.6": lambda tp, fp, fn, tn: (
        tn if tp / (tp + fn) >= Fraction(3, 5) else None
    ),
    "min fnr if precision>0.5 and selection_rate<=50%": lambda tp, fp, fn, tn: (
        -fn if tp > fp and tp + fp <= fn + tn else None
    ),
}


def search_exhaustively(frame, rule, scored_class):
    """Return the highest best score in `frame`, whose weights are in tenths, or None."""
    rows = [
        (row.p, row.actual, Fraction(round(10 * row.w) * row.k))
        for row in frame.dropna().itertuples()
        if row.k and row.w
    ]
    candidates = []
    for threshold in {score for score, _, _ in rows}:
        counts = {(actual, predicted): Fraction(0) for actual in (0, 1) for predicted in (0, 1)}
        for score, actual, weight in rows:
            counts[actual, scored_class if score >= threshold else 1 - scored_class] += weight
        try:
            utility = UTILITIES[rule](counts[1, 1], counts[0, 1], counts[1, 0], counts[0, 0])
        except ZeroDivisionError:
            continue
        if utility is not None:
            candidates.append((utility, threshold))
    return max(candidates)[1] if candidates else None


def draw_frame(rng, *, has_weights=True, has_counts=True):
    """Return rows with tied and missing scores, zero weights and missing labels."""
    row_count = rng.integers(6, 40)
    actual = rng.integers(2, size=row_count).astype(float)
    frame = pd.DataFrame(
        {
            "actual": actual,
            "p": (rng.integers(12, size=row_count) + 3 * actual) / rng.choice([20, 1, -0.7]),
            "w": rng.choice([0, 0.1, 0.2, 0.3, 0.7], row_count) if has_weights else 1.0,
            "k": rng.integers(4, size=row_count) if has_counts else 1,
        }
    )
    frame.loc[rng.random(row_count) < 0.1, "p"] = np.nan
    frame.loc[rng.random(row_count) < 0.1, "actual"] = np.nan
    frame.iloc[:2] = [[0, 0.25, 1, 1], [1, 0.25, 1, 1]]
    return frame


@pytest.mark.parametrize("rule", UTILITIES)
def test_selection_equals_exhaustive_search(rule):
    rng = np.random.default_rng(list(rule.encode()))
    for _ in range(60):
        has_weights, has_counts, scored_class = rng.integers(2, size=3).tolist()
        frame = draw_frame(rng, has_weights=has_weights, has_counts=has_counts)
        options = PARAMETERS | {
            "rule": rule,
            "score": "p",
            "score_of": scored_class,
            "weights": "w" if has_weights else None,
            "counts": "k" if has_counts else None,
        }
        if (expected := search_exhaustively(frame, rule, scored_class)) is None:
            with raises_input_error("no threshold on the scores satisfies"):
                reporter.select_threshold(frame, **options)
        else:
            assert reporter.select_threshold(frame, **options).threshold == expected


@pytest.mark.parametrize("unanswered", [None, "wrong"])
@pytest.mark.parametrize("scored_class", [0, 1])
def test_every_metric_equals_the_report_at_that_threshold(unanswered, scored_class):
    frame = draw_frame(np.random.default_rng(3))
    frame.loc[[4, 5], ["actual", "p", "w", "k"]] = [[0, np.nan, 0.2, 2], [1, np.nan, 0.7, 1]]
    options = PARAMETERS | {"score": "p", "weights": "w", "counts": "k", "prevalence": 0.1}
    options |= {"unanswered": unanswered, "score_of": scored_class}
    keys = [key for key, metric in METRICS_WITH_YOUDEN.items() if depends_on_threshold(metric)]
    tables = {
        key: reporter.select_threshold(frame, rule=f"max {key}", **options).table for key in keys
    }
    row_index = len(tables["f1"]) // 2
    report = evaluate(frame, threshold=tables["f1"].threshold[row_index], **options)
    expected = report.to_dict() | {"youden": 2 * report["balanced_accuracy"].estimate - 1}
    assert len(keys) > 15
    assert {key: tables[key][key][row_index] for key in keys} == approx(
        {key: expected[key] for key in keys}
    )


def test_rounding_error_decides_no_condition_in_a_long_sum():
    scores = np.arange(200_000)
    options = {"reference": scores % 2, "score": scores, "weights": np.full(len(scores), 0.1)}
    rule = "max specificity if sensitivity{}0.9"
    assert reporter.select_threshold(rule=rule.format(">="), **options).threshold == 20_001
    assert reporter.select_threshold(rule=rule.format(">"), **options).threshold == 19_999
    assert reporter.select_threshold(rule="max youden", **options).threshold == 199_999


def test_table_matches_scikit_learn():
    frame = pd.read_csv(LOANS).query("split == 'train'")
    selection = reporter.select_threshold(frame, rule="max f1 if recall>=0.5", score="logistic")
    precision, recall, thresholds = sk.precision_recall_curve(frame.actual, frame.logistic)
    table = selection.table
    assert table.threshold.tolist() == thresholds.tolist()
    assert table.precision.to_numpy() == approx(precision[:-1])
    assert table.meets_condition.tolist() == (recall[:-1] >= 0.5).tolist()
    assert table.threshold[table.selected].tolist() == [selection.threshold]


def test_each_model_gets_its_own_threshold_and_verifies(tmp_path):
    frame = pd.read_csv(LOANS)
    train, test = (frame[frame.split == name] for name in ("train", "test"))
    baselines = {
        "forest": {"score": "forest"},
        "points": {"score": "points", "score_of": 0},
        "tree": {"score": "tree", "threshold": 0.1},
    }
    report = evaluate(
        LOANS, score="logistic", threshold="max youden", baselines=baselines, **RULE_OPTIONS
    )
    selections = {row.model: row for row in report.record.threshold_selections}
    assert list(selections) == ["candidate", "forest", "points"]
    for model, column in [("candidate", "logistic"), ("forest", "forest")]:
        false_positive_rates, sensitivities, thresholds = sk.roc_curve(train.actual, train[column])
        youden = sensitivities - false_positive_rates
        assert selections[model].threshold == thresholds[youden.argmax()]
        assert selections[model].results[0].selection.estimate == approx(youden.max())
        expected = sk.recall_score(test.actual, test[column] >= selections[model].threshold)
        assert report.get("sensitivity", model=model).estimate == approx(expected)
    assert report.get("sensitivity", model="points").estimate == approx(
        sk.recall_score(test.actual, test.points < selections["points"].threshold)
    )
    report.save(tmp_path / "report.html")
    loaded = reporter.load(tmp_path / "report.html")
    assert loaded.threshold == report.threshold == selections["candidate"].threshold
    assert "selected on ‘train’ by ‘max youden’" in loaded.to_text()
    assert "Threshold selection" in loaded.to_markdown()
    assert reporter.verify(tmp_path / "report.html", data=LOANS)


def test_verification_repeats_the_selection(tmp_path):
    frame = pd.read_csv(LOANS)
    evaluate(frame, score="logistic", threshold="max f1", **RULE_OPTIONS).save(tmp_path / "r.json")
    frame.loc[frame.split == "train", "logistic"] *= 0.999999
    assert not reporter.verify(tmp_path / "r.json", data=frame)


def test_edited_selection_result_fails_verification_without_data(tmp_path):
    report = evaluate(LOANS, score="logistic", threshold="max youden", **RULE_OPTIONS)
    payload, path = json.loads(report.to_json()), tmp_path / "report.json"
    payload["threshold_selections"][0]["results"][0]["evaluated"]["estimate"] += 0.01
    path.write_text(json.dumps(payload | {"checksum": compute_checksum(payload)}))
    assert "threshold_selections" in str(reporter.verify(path))


def test_copies_of_the_selection_sample_are_a_finding():
    rng = np.random.default_rng(5)
    scores = rng.random(500)
    rows = pd.DataFrame({"actual": rng.random(500) < scores, "p": scores})
    frame = pd.concat([rows.assign(split="validation"), rows.assign(split="test")])
    options = {"score": "p", "sample": "split"}
    report = evaluate(frame, threshold="max f1", threshold_sample="validation", **options)
    assert "shared-units" in [finding.code for finding in report.findings]


def test_report_threshold_without_a_rule():
    assert evaluate(LOANS, score="logistic", threshold=0.1).threshold == 0.1
    assert evaluate(LOANS, score="logistic").threshold is None


@pytest.mark.parametrize("convert", [lambda frame: pl.from_pandas(frame).lazy(), duckdb.from_df])
def test_lazy_engine_selects_an_exact_score(convert, monkeypatch):
    monkeypatch.setattr(lazy_aggregation, "MAX_EXACT_SCORES", 50)
    frame = pd.read_csv(LOANS, usecols=["actual", "logistic", "split"]).astype({"logistic": "f4"})
    options = {"score": "logistic", "threshold": "max f1", **RULE_OPTIONS}
    expected, actual = evaluate(frame, **options), evaluate(convert(frame), **options)
    assert actual.threshold == expected.threshold
    assert actual.record.counts == expected.record.counts
    assert (frame.logistic.astype(float) == actual.threshold).any()


def test_command_and_config_file(tmp_path, capsys):
    expected = reporter.select_threshold(LOANS, rule="max f1", score="logistic", **RULE_OPTIONS)
    arguments = [str(LOANS), "--score=logistic", "--sample=split", "--threshold-sample=train"]
    assert main(["threshold", *arguments, "--rule", "max f1"]) == 0
    assert float(capsys.readouterr().out.split()[1]) == expected.threshold
    config = tmp_path / "review.toml"
    config.write_text('threshold = "max f1"')
    for option in ("--threshold=max f1", f"--config={config}"):
        assert main(["report", *arguments, option, "-o", str(tmp_path / "report.json")]) == 0
        assert reporter.load(tmp_path / "report.json").threshold == expected.threshold
    capsys.readouterr()
    assert main(["threshold", *arguments, f"--config={config}", "--rule", "max f1"]) == 0
    assert capsys.readouterr().out == expected.to_text()
    parameters = inspect.signature(reporter.select_threshold).parameters
    assert {"data", "rule", "config", *OPTION_NAMES} == parameters.keys()


def test_selection_on_pooled_samples_warns():
    with pytest.warns(reporter.InputWarning, match="‘train’ together"):
        reporter.select_threshold(LOANS, rule="max f1", score="logistic")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sample": None, "threshold_sample": None}, "requires `sample=` and `threshold_sample=`"),
        ({"threshold_sample": None}, "requires `sample=` and `threshold_sample=`"),
        ({"threshold_sample": "test"}, "`threshold_sample=` is the evaluated sample"),
        ({"judge": "train"}, "`threshold_sample=` is the evaluated sample"),
        ({"threshold_sample": "valid"}, "`threshold_sample=` must be one of the samples"),
        ({"threshold": 0.1}, "`threshold_sample=` requires a rule"),
        ({"threshold": "best"}, "must be a finite number or a rule"),
        ({"threshold": "max f11"}, "did you mean f1"),
        ({"threshold": "max roc_auc"}, "does not depend on a threshold"),
        ({"threshold": "min cost"}, "without `costs=`"),
        ({"threshold": "max f1 if recall.lower>=0.5"}, "with no class, suffix"),
        ({"threshold": "max f1 if recall>=90"}, "out of range"),
        ({"threshold": "max f1 if youden>=0.99"}, "the maximum of youden over all thresholds is"),
        ({"threshold": "max f1 if tpr>=0.9 and tnr>=0.9"}, "all conditions at once"),
        ({"where": {"actual": 0}, "levels": [0, 1]}, "no row of the class ‘1’ has a score"),
    ],
)
def test_invalid_selection_is_rejected(options, message):
    with raises_input_error(message):
        evaluate(LOANS, **{"score": "logistic", "threshold": "max f1"} | RULE_OPTIONS | options)


@pytest.mark.parametrize("scored_class", [0, 1])
@pytest.mark.parametrize("column", ["logistic", "points"])
def test_curve_thresholds_give_their_points_and_are_no_score(column, scored_class):
    frame = pd.read_csv(LOANS, usecols=["actual", column])
    report = evaluate(frame, score=column, score_of=scored_class)
    curve = report.chart("roc").data
    for point in curve.itertuples():
        is_predicted = (frame[column] >= point.threshold) == scored_class
        rates = is_predicted.groupby(frame.actual).mean().tolist()
        assert rates == approx([point.false_positive_rate, point.sensitivity])
    assert len(curve) > 40
    assert not curve.threshold.isin(frame[column]).any()
    assert report.chart("precision_recall").data.threshold.tolist() == curve.threshold.tolist()


def test_one_vs_rest_curve_thresholds_give_their_points():
    frame = pd.read_csv(DIGITS)
    (curve, *_) = json.loads(evaluate(DIGITS, score="score_{class}").to_json())["scores"]["curves"]
    scores, is_positive = frame[f"score_{curve['class']}"], frame.truth == int(curve["class"])
    assert all(map(math.isfinite, curve["thresholds"]))
    rates = [(scores[~is_positive] >= threshold).mean() for threshold in curve["thresholds"]]
    assert rates == approx(curve["false_positive_rate"])


def test_find_errors_applies_a_rule():
    options = {"score": "logistic", "threshold": "max f1", **RULE_OPTIONS}
    errors = reporter.find_errors(LOANS, **options)
    assert len(errors) == evaluate(LOANS, **options)["error_rate"].numerator


@pytest.mark.parametrize("spread", [0, 1e-15, 1e-13, 1, 1e300])
def test_argsort_floats_matches_a_stable_sort(spread):
    rng = np.random.default_rng(4)
    values = rng.choice([-2.5, -1, 0, 1, 7], 5000) + spread * rng.integers(-99, 99, 5000)
    order, sorted_values = argsort_floats(values)
    assert order.tolist() == np.argsort(values, kind="stable").tolist()
    assert sorted_values.tolist() == sorted(values)


def test_reversed_scores_warn():
    with pytest.warns(reporter.InputWarning, match="look reversed.*`score_of=`"):
        reporter.select_threshold(LOANS, score="points", where={"split": "train"}, rule="max f1")


def test_models_table_has_the_metrics_of_the_rule_and_of_beta():
    baselines = {name: {"score": name} for name in ("forest", "tree")}
    options = {"threshold": "max mcc if npv>=0.9", "beta": 2, "sections": "models"} | RULE_OPTIONS
    report = evaluate(LOANS, score="logistic", baselines=baselines, **options)
    header = report.to_markdown().partition("All models")[2].partition("\n|-")[0].split("---")[0]
    for name in ("Matthews correlation", "Negative predictive value", "F-beta"):
        assert name in header
