"""Scores with one column per class: logits, the top score, and the class in a column's name."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import log_softmax, softmax
from sklearn.metrics import accuracy_score, log_loss, roc_auc_score

import reporter
from helpers import drop_provenance, evaluate, evaluate_to_dict, get_estimate, raises_input_error
from reporter import caret
from reporter.data.scores.softmax import compute_softmax, is_logit_matrix


def simulate_logits(class_count, scale=1.0, row_count=200):
    """Return labels, and logits with a per-row offset that makes each column uninformative."""
    rng = np.random.default_rng(class_count)
    labels = rng.integers(class_count, size=row_count)
    logits = rng.normal(size=(row_count, class_count)) + 1.5 * np.eye(class_count)[labels]
    return labels, scale * logits + rng.normal(scale=20, size=(row_count, 1))


def build_frame(labels, scores, template="l_{}"):
    columns = {template.format(i): column for i, column in enumerate(scores.T)}
    return pd.DataFrame({"label": labels, **columns})


@pytest.mark.parametrize("options", ["", "--prediction guess"])
def test_the_command_applies_softmax_and_verifies(
    options, run_command, write_temporary_file, tmp_path
):
    data = write_temporary_file("label,l_0,l_1,guess\n0,3,2,0\n0,5,4,0\n1,0,1,1\n1,2,3,1\n")
    output = tmp_path / "report.json"
    result = run_command("report", data, "--score", "l_{class}", *options.split(), "-o", output)
    assert result.status == 0
    report = reporter.load(output)
    assert (float(report["roc_auc"]), float(report["accuracy"])) == (1, 1)
    assert "softmax" in report.to_text()
    assert run_command("verify", output, "--data", data).status == 0


@pytest.mark.parametrize("class_count", [2, 4])
@pytest.mark.parametrize(
    "form", ["pattern", "list", "mapping", "array", "list column", "lazy", "log-probabilities"]
)
def test_logits_are_converted_with_softmax(form, class_count):
    labels, logits = simulate_logits(class_count)
    frame = build_frame(labels, logits)
    columns = list(frame.columns[1:])
    data, score = {
        "pattern": (frame, "l_{class}"),
        "list": (frame, columns[::-1]),
        "mapping": (frame, dict(enumerate(columns))),
        "array": (frame, logits),
        "list column": (frame.assign(logits=list(logits)), "logits"),
        "lazy": (pl.from_pandas(frame).lazy(), "l_{class}"),
        "log-probabilities": (frame, log_softmax(logits, axis=1)),
    }[form]
    actual = evaluate_to_dict(data, score=score)
    assert get_estimate(actual, "log_loss") == pytest.approx(
        log_loss(labels, softmax(logits, axis=1))
    )
    assert get_estimate(actual, "accuracy") == pytest.approx(
        accuracy_score(labels, logits.argmax(axis=1))
    )


def test_baseline_logits_are_converted_with_softmax():
    labels, logits = simulate_logits(2)
    frame = build_frame(labels, logits).assign(p=np.linspace(0, 1, len(labels)), pred=labels)
    actual = evaluate_to_dict(frame, score="p", baseline_score="l_{class}")
    margins = logits[:, 1] - logits[:, 0]
    expected = roc_auc_score(labels, margins)
    assert get_estimate(actual, "roc_auc", model="baseline") == pytest.approx(expected)


@pytest.mark.parametrize("score_of", [None, 0])
@pytest.mark.parametrize("scale", [40, 5000])
def test_saturation_does_not_change_the_auc(scale, score_of):
    labels, logits = simulate_logits(2, scale)
    actual = evaluate_to_dict(build_frame(labels, logits), score="l_{class}", score_of=score_of)
    expected = roc_auc_score(labels, logits[:, 1] - logits[:, 0])
    assert get_estimate(actual, "roc_auc") == pytest.approx(expected, abs=1e-12)


def test_saturated_probabilities_keep_their_order_and_ties():
    logits = np.array(
        [[0, 50, 0], [0, 60, 0], [1, 61, 1], [0, 900, 0], [0, 950, 0], [0, np.nan, 0]]
    )
    probabilities = compute_softmax(logits)
    assert np.sign(np.diff(probabilities[:5, 1])).tolist() == [1, 0, 1, 1]
    assert np.sign(np.diff(probabilities[:5, 0])).tolist() == [-1, 0, -1, -1]
    np.testing.assert_allclose(probabilities, softmax(logits, axis=1), atol=1e-14)


@pytest.mark.parametrize(
    "scores",
    [
        pytest.param([[0.9, 0.8, 0.1], [0.1, 0.2, 0.1]], id="one-vs-rest"),
        pytest.param([[0.33, 0.33, 0.33], [0.67, 0.17, 0.17]], id="rounded"),
        pytest.param([[1 + 1e-7, -1e-9, 0], [0.2, 0.3, 0.5]], id="floating-point error"),
        pytest.param([[33, 33, 33], [67, 17, 17], [np.nan, 1, 2]], id="percentages"),
        pytest.param([[5, 2, 0], [1, 3, 3], [0, 0, 0]], id="votes"),
    ],
)
def test_softmax_is_not_applied_to_other_scores(scores):
    assert not is_logit_matrix(np.array(scores, float))


def test_percentages_keep_their_scale():
    frame = pd.DataFrame({"label": [0, 0, 1, 1], "p_0": [90, 60, 55, 20], "p_1": [10, 40, 45, 80]})
    report = evaluate(frame, score="p_{class}", threshold=42)
    assert float(report["accuracy"]) == 1
    assert "softmax" not in report.to_text()


def test_caret_summaries_use_the_scores_as_given():
    frame = pd.DataFrame(
        {"obs": [*"aabb"], "pred": [*"aabb"], "a": [0, 5, 3, 1], "b": [-1, 4, 4, 2]}
    )
    # Column a ranks 2 of the 4 pairs correctly; its softmax would rank all 4.
    assert caret.two_class_summary(frame)["ROC"] == 0.5


def test_the_threshold_applies_to_the_softmax_probability():
    labels, logits = simulate_logits(2)
    frame = build_frame(labels, logits)
    expected = accuracy_score(labels, softmax(logits, axis=1)[:, 1] >= 0.8)
    actual = evaluate_to_dict(frame, score="l_{class}", threshold=0.8)
    assert get_estimate(actual, "accuracy") == pytest.approx(expected)
    for threshold in (0, 2.5):
        with raises_input_error(rf"range \(0, 1\), as the logits.*softmax; got {threshold}"):
            evaluate_to_dict(frame, score="l_{class}", threshold=threshold)


def test_the_larger_of_two_probabilities_is_the_prediction():
    frame = pd.DataFrame({"label": [0, 0, 1, 1], "p_0": [0.9, 0.4, 0.3, 0.2]})
    frame["p_1"] = 1 - frame.p_0
    assert get_estimate(evaluate_to_dict(frame, score="p_{class}"), "accuracy") == 0.75
    assert evaluate_to_dict(frame.drop(columns="p_0"), score="p_{class}")["counts"] == []


def test_a_logit_column_without_a_class_issues_a_warning():
    labels, logits = simulate_logits(4)
    frame = build_frame(labels, logits).query("label < 3")
    with pytest.warns(reporter.InputWarning, match="‘l_3’.*`levels=`"):
        reporter.evaluate(frame, score="l_{class}")


@pytest.mark.parametrize(
    "labels", [(0, 1), ("no", "yes"), ("cat", "cow", "rat"), (-1, 1), (10, 11)]
)
@pytest.mark.parametrize("template", ["probability({})", "p{}", "P({})", "{}_prob", "prob[y={}]"])
def test_listed_columns_equal_the_pattern_form(template, labels):
    codes, logits = simulate_logits(len(labels), row_count=40)
    columns = [template.format(label) for label in labels]
    frame = pd.DataFrame(softmax(logits, axis=1), columns=columns)
    frame["label"] = np.array(labels)[codes]
    options = {"positive": labels[1]} if len(labels) == 2 else {}
    expected = evaluate_to_dict(frame, score=template.format("{class}"), **options)
    assert drop_provenance(
        evaluate_to_dict(frame, score=columns[::-1], **options)
    ) == drop_provenance(expected)


def test_command_accepts_a_list_of_score_columns(run_command, write_temporary_file, tmp_path):
    data = write_temporary_file(
        "label,probability(0),probability(1)\n0,.9,.1\n0,.4,.6\n1,.5,.5\n1,.2,.8\n"
    )
    output = tmp_path / "report.json"
    scores = ["--score", "probability(0)", "--score", "probability(1)"]
    assert run_command("report", data, *scores, "-o", output).status == 0
    assert float(reporter.load(output)["roc_auc"]) == 0.75
    assert run_command("verify", output, "--data", data).status == 0


def test_listed_columns_may_add_a_class_without_rows():
    frame = pd.DataFrame({"label": [0, 1], "p0": [0.7, 0.1], "p1": [0.2, 0.3], "p2": [0.1, 0.6]})
    actual = evaluate_to_dict(frame, score=["p0", "p1", "p2"])
    assert (actual["classes"], get_estimate(actual, "accuracy")) == (["0", "1", "2"], 0.5)


@pytest.mark.parametrize("columns", [["p1", "p2"], ["p10", "p11"]])
def test_column_numbers_that_do_not_match_the_classes_are_rejected(columns):
    frame = pd.DataFrame([[0.9, 0.1], [0.2, 0.8]], columns=columns).assign(
        label=[0, 1], pred=[0, 1]
    )
    with raises_input_error("must have exactly one column"):
        evaluate_to_dict(frame, score=columns)
