"""Point estimates and score summaries, compared with R, scikit-learn and hand calculation."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as sk

import reporter
from helpers import (
    CREDIT,
    CREDIT_OPTIONS,
    DIGITS,
    FIXTURES,
    evaluate_to_dict,
    expand_table,
    get_estimate,
    get_finding_codes,
    get_metric_row,
    raises_input_error,
)
from reporter.metrics.catalog import METRICS_BY_KEY
from reporter.metrics.ranking import count_edges_at_most

approx = pytest.approx


def test_credit_matches_r():
    actual = evaluate_to_dict(CREDIT, **CREDIT_OPTIONS)
    expected = json.loads((FIXTURES / "credit.expected.json").read_text())
    differences = {r["metric"]: r for r in actual["comparison"]}
    pairs = [
        (r, get_metric_row(actual, r["metric"], group=r["group"])) for r in expected["metrics"]
    ]
    for expected_row, actual_row in pairs + [
        (r, differences[r["metric"]]) for r in expected["comparison"]
    ]:
        numbers = {key: x for key, x in expected_row.items() if isinstance(x, float)}
        if expected_row["metric"] == "roc_auc":  # pROC's plain intervals are in test_intervals.py
            numbers = {key: numbers[key] for key in numbers.keys() & {"estimate", "difference"}}
        assert {key: actual_row[key] for key in numbers} == approx(numbers, rel=1e-6)


@pytest.mark.filterwarnings("ignore:.*do not sum to one")
def test_digits_matches_scikit_learn():
    frame, actual = pd.read_csv(DIGITS), evaluate_to_dict(DIGITS, score="score_{class}")
    reference, scores = frame.truth, frame.filter(like="score_").to_numpy()
    one_hot = np.eye(10)[reference]
    expected = {
        "macro_roc_auc": sk.roc_auc_score(one_hot, scores),
        "macro_average_precision": sk.average_precision_score(one_hot, scores),
        "log_loss": sk.log_loss(reference, scores),
        "brier": sk.brier_score_loss(reference, scores),
        "macro_f1": sk.f1_score(reference, frame.prediction, average="macro"),
    }
    expected |= {
        f"top_{k}_accuracy": sk.top_k_accuracy_score(reference, scores, k=k) for k in (2, 3, 5)
    }
    assert {key: get_estimate(actual, key) for key in expected} == approx(expected, rel=1e-12)
    class_aucs = [get_estimate(actual, "roc_auc", str(k)) for k in range(10)]
    assert class_aucs == approx(sk.roc_auc_score(one_hot, scores, average=None))


@st.composite
def generate_samples(draw_sample, class_count):
    rng, size = (
        np.random.default_rng(draw_sample(st.integers(0, 999))),
        draw_sample(st.integers(0, 60)),
    )
    reference, predicted = (
        np.append(range(class_count), rng.integers(0, class_count, size)) for _ in "ab"
    )
    score = rng.integers(0, draw_sample(st.sampled_from([1, 2, 5, 1000])), len(reference)) / 1000
    score[0] /= 2  # scores that are all at least 0.5 would be read as confidences
    weights = draw_sample(st.sampled_from([None, rng.random(len(reference)) + 0.01]))
    return reference, predicted, score, weights


@given(generate_samples(2))
def test_binary_metrics_match_scikit_learn(sample):
    reference, predicted, score, weights = sample
    actual = evaluate_to_dict(
        reference=reference, prediction=predicted, score=score, weights=weights
    )
    for key, function, model_output in [
        ("sensitivity", sk.recall_score, predicted),
        ("precision", sk.precision_score, predicted),
        ("f1", sk.f1_score, predicted),
        ("mcc", sk.matthews_corrcoef, predicted),
        ("roc_auc", sk.roc_auc_score, score),
        ("average_precision", sk.average_precision_score, score),
        ("brier", sk.brier_score_loss, score),
        ("log_loss", sk.log_loss, score),
    ]:
        expected = function(reference, model_output, sample_weight=weights)
        assert get_estimate(actual, key) == approx(expected), key


@given(generate_samples(4))
def test_multiclass_metrics_match_scikit_learn(sample):
    reference, predicted, _, weights = sample
    actual = evaluate_to_dict(reference=reference, prediction=predicted, weights=weights)
    arguments = {"y_true": reference, "y_pred": predicted, "sample_weight": weights}
    expected = {
        "accuracy": sk.accuracy_score(**arguments),
        "balanced_accuracy": sk.balanced_accuracy_score(**arguments),
        "mcc": sk.matthews_corrcoef(**arguments),
        "kappa": sk.cohen_kappa_score(reference, predicted, sample_weight=weights),
    }
    for average in ("macro", "weighted"):
        means = sk.precision_recall_fscore_support(**arguments, average=average)
        expected |= zip(
            [f"{average}_{x}" for x in ("precision", "sensitivity", "f1")], means, strict=False
        )
    assert {key: get_estimate(actual, key) for key in expected} == approx(expected)


@given(
    st.integers(2, 4)
    .flatmap(
        lambda k: st.lists(
            st.lists(st.sampled_from([0, 0, 1, 3, 40]), min_size=k, max_size=k),
            min_size=k,
            max_size=k,
        )
    )
    .filter(np.any)
)
@example([[0, 1], [1, 0]])
@example([[1, 0], [0, 0]])
@example([[40, 0], [0, 40]])
def test_every_metric_has_valid_interval_or_reason(table):
    columns, class_count = expand_table(table), len(table)
    scores = np.eye(class_count)[columns["prediction"]]
    baseline_options = {
        "baseline": columns["reference"],
        "baseline_score": np.eye(class_count)[columns["reference"]],
    }
    actual = evaluate_to_dict(
        **columns, levels=range(class_count), score=scores, **baseline_options
    )
    for result in actual["metrics"]:
        if result.get("is_infinite"):
            assert (result["estimate"], result["upper"]) == (None, None)
            assert 0 <= result["lower"] < np.inf
            continue
        low, high = METRICS_BY_KEY[result["metric"]].range
        if result["lower"] is None:
            assert result["reason"]
        else:
            assert low <= result["lower"] <= result["estimate"] <= result["upper"] <= high, result
            assert result["lower"] < result["upper"], result
    for result in actual["comparison"]:
        if result["lower"] is None:
            assert result["reason"]
        else:
            assert result["lower"] <= result["difference"] <= result["upper"]


def test_f1_interval_is_transformed_jaccard_interval():
    actual = get_metric_row(
        evaluate_to_dict(**expand_table([[8, 2], [4, 6]]), confidence=0.9), "f1"
    )
    jaccard = stats.binomtest(6, 12).proportion_ci(0.9)
    assert [actual["lower"], actual["upper"]] == approx([2 * j / (1 + j) for j in jaccard])


def test_majority_class_baseline_values():
    actual = evaluate_to_dict(CREDIT, positive="default")
    expected = {"accuracy": 0.7, "sensitivity": 0, "precision": None}
    assert {key: get_metric_row(actual, key)["guess"] for key in expected} == expected


def test_auc_is_undefined_for_one_class():
    actual = get_metric_row(
        evaluate_to_dict(reference=[1, 1], prediction=[0, 1], score=[0.2, 0.8]), "roc_auc"
    )
    assert (actual["estimate"], actual["reason"]) == (None, "the reference has only one class")


def test_non_probability_scores_have_curves_but_no_calibration():
    actual = evaluate_to_dict(reference=[0, 1, 0, 1], score=[-3, 2, 1, 9], threshold=2)
    expected = {"accuracy": 1, "roc_auc": 1, "brier": None}
    assert {key: get_estimate(actual, key) for key in expected} == expected
    assert actual["scores"]["curves"]
    assert not actual["scores"]["calibration"]


def test_threshold_reproduces_the_predictions():
    frame = pd.read_csv(CREDIT)
    frame["predicted"] = "ignored"
    actual = evaluate_to_dict(frame, positive="default", score="score", threshold=0.35)
    assert actual["counts"] == evaluate_to_dict(CREDIT, positive="default")["counts"]
    float32_record = evaluate_to_dict(
        reference=[0, 1], score=np.float32([0.1, 0.35]), threshold=0.35
    )
    assert get_estimate(float32_record, "accuracy") == 1


def test_score_summaries_match_hand_calculation():
    frame, scores = (
        pd.read_csv(CREDIT),
        evaluate_to_dict(CREDIT, positive="default", score="score")["scores"],
    )
    reference, is_predicted_positive = frame.actual == "default", frame.score >= 0.3
    tp, fp = (reference & is_predicted_positive).sum(), (~reference & is_predicted_positive).sum()
    threshold_row = next(r for r in scores["thresholds"] if r["threshold"] == 0.3)
    assert (threshold_row["tp"], threshold_row["fp"], threshold_row["precision"]) == (
        tp,
        fp,
        tp / (tp + fp),
    )
    benefit = scores["decision"]["model"][scores["decision"]["thresholds"].index(0.3)]
    assert benefit == approx((tp - fp * 0.3 / 0.7) / 1000)
    top_rows = frame.nlargest(scores["calibration"][-1]["n"], "score")
    assert scores["calibration"][-1]["score"] == approx(top_rows.score.mean())
    assert scores["calibration"][-1]["observed"] == approx(reference[top_rows.index].mean())
    counts = np.histogram(frame.score[reference], scores["distribution"]["edges"])[0]
    assert scores["distribution"]["positives"] == counts.tolist()
    curve = scores["curves"][0]
    fpr, tpr, _ = sk.roc_curve(reference, frame.score, drop_intermediate=False)
    points = set(zip(curve["false_positive_rate"], curve["sensitivity"], strict=True))
    assert points < set(zip(fpr, tpr, strict=True))


def test_missing_score_excludes_row_only_from_score_metrics():
    actual = evaluate_to_dict(reference=[0, 1, 1], prediction=[0, 1, 0], score=[0.1, 0.9, None])
    assert (get_estimate(actual, "accuracy"), get_metric_row(actual, "roc_auc")["n"]) == (2 / 3, 2)


def test_top_k_accuracy_gives_fractional_credit_for_ties():
    actual = evaluate_to_dict(
        reference=[0, 1, 2], prediction=[0, 1, 2], score=np.full((3, 3), 1 / 3)
    )
    assert get_estimate(actual, "top_2_accuracy") == approx(2 / 3)


LABELS = {"reference": ["apple", "Zebra", "kiwi"] * 2, "prediction": ["apple", "Zebra", "kiwi"] * 2}
SORTED_CLASSES = ["Zebra", "apple", "kiwi"]  # scikit-learn's order, which differs from R's
PROBABILITIES = np.array([[0.1, 0.8, 0.1], [0.8, 0.1, 0.1], [0.1, 0.1, 0.8]] * 2)


@pytest.mark.parametrize(
    "options",
    [
        {"score": PROBABILITIES},
        {"score": PROBABILITIES, "levels": SORTED_CLASSES},
        {"score": PROBABILITIES[:, ::-1], "score_classes": SORTED_CLASSES[::-1]},
        {"score": pd.DataFrame(PROBABILITIES, columns=SORTED_CLASSES)},
        {"score": dict(zip(SORTED_CLASSES, PROBABILITIES.T, strict=True))},
        {"score": np.c_[PROBABILITIES, np.zeros(6)], "score_classes": [*SORTED_CLASSES, "unseen"]},
    ],
)
def test_score_columns_are_matched_to_classes(options):
    actual = evaluate_to_dict(**LABELS, **options)
    assert [get_estimate(actual, "roc_auc", name) for name in SORTED_CLASSES] == [1, 1, 1]


def test_score_accepts_list_of_column_names():
    frame = pd.DataFrame(PROBABILITIES, columns=["p1", "p2", "p3"]).assign(**LABELS)
    actual = evaluate_to_dict(frame, score=["p1", "p2", "p3"], score_classes=SORTED_CLASSES)
    assert get_estimate(actual, "macro_roc_auc") == 1


def test_multiclass_prediction_defaults_to_argmax_score():
    actual = evaluate_to_dict(
        reference=LABELS["reference"], score=PROBABILITIES, score_classes=SORTED_CLASSES
    )
    assert get_estimate(actual, "accuracy") == 1
    assert "reversed-scores" not in get_finding_codes(actual)


@pytest.mark.parametrize(
    ("options", "match"),
    [
        (LABELS | {"score": PROBABILITIES[:, :2]}, "2 columns for 3 classes"),
        (LABELS | {"score": PROBABILITIES[:, ::-1]}, "score_classes="),
        (LABELS | {"score": PROBABILITIES, "levels": SORTED_CLASSES[::-1]}, "score_classes="),
        (LABELS | {"score": PROBABILITIES, "score_classes": list("xyz")}, "must match the classes"),
        (
            {
                "reference": LABELS["reference"],
                "score": PROBABILITIES,
                "levels": SORTED_CLASSES[::-1],
            },
            "score_classes=",
        ),
        (
            {"reference": ["2", "1", "10"] * 40, "score": np.eye(3)[[2, 0, 1] * 40]},
            "score_classes=",
        ),
        ({"reference": [0, 1], "score": ["20%", "90%"], "threshold": 50}, "0.5 for 50%"),
        (LABELS | {"score": PROBABILITIES[:, 0]}, "specifies 1 column, but there are 3 classes"),
        (LABELS | {"score": {"apple": PROBABILITIES[:, 1]}}, "exactly one column"),
        ({"reference": [0, 1], "score": [0, np.inf], "threshold": 0.5}, "infinite"),
        ({"reference": [0, 1], "score": [0, "high"], "threshold": 0.5}, "not a number"),
        (
            {"reference": [0, 1], "prediction": [0, 1], "score": [0, 1], "threshold": 0.5},
            "mutually exclusive",
        ),
    ],
)
def test_invalid_scores_raise_input_error(options, match):
    with raises_input_error(match):
        evaluate_to_dict(**options)


@pytest.mark.parametrize(
    ("min_probability", "caret_log_loss"),
    [
        (0.2, 0.544208471922121),
        (1e-12, 7.04960427279573),
        (1e-15, 8.77654309254127),
        (5e-16, 8.77654309254127),
        (0, 8.77654309254127),
    ],
)
def test_log_loss_differs_from_caret_only_by_clipping_limit(min_probability, caret_log_loss):
    rows = {"reference": list("abab"), "prediction": list("abbb"), "positive": "a"}
    report = reporter.evaluate(**rows, score=[0.9, 0.3, min_probability, 0.1])
    clipping_difference = np.log(max(min_probability, 1e-15) / max(min_probability, 2.0**-52)) / 4
    assert report["log_loss"].estimate == pytest.approx(
        caret_log_loss + clipping_difference, rel=1e-13
    )


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1), st.integers(0, 99))
@example([0.0, 5e-324], 0)
@example([-1.7e308, 1.7e308], 0)
def test_count_edges_at_most_matches_searchsorted(extremes, seed):
    rng = np.random.default_rng(seed)
    for values in (np.array(extremes), rng.normal(size=2000).round(3)):
        edges = np.unique([values.min(), *rng.choice(values, 20)])
        assert (count_edges_at_most(edges, values) == np.searchsorted(edges, values, "right")).all()
