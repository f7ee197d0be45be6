"""Renaming and merging classes with `names=`, and labels that are joined in one value."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.metrics import log_loss

import reporter
from helpers import drop_provenance, evaluate, evaluate_to_dict, get_estimate, raises_input_error
from label_counts import aggregate_source, count_label_pairs, parse_label_pairs

GRADES = ["Low", "Medium", "High"]
MERGE = {"Low": 0, "Medium": 1, "High": 1}
FRAME = pd.DataFrame({"actual": GRADES * 3, "predicted": sorted(GRADES * 3)})
RECODED = FRAME.map(MERGE.get)
LOGITS = np.random.default_rng(0).normal(size=(9, 3))
BINARY = {"reference": [0, 1, 1], "prediction": [0, 1, 0]}


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ({0: "positive", 1: "negative"}, "positive"),
        ({0: "Yes", 1: "No"}, "Yes"),
        ({0: "True", 1: "False"}, "True"),
        ({0: "1", 1: "0"}, "1"),
        ({0: "repaid", 1: "default"}, "default"),
        ({0: "show", 1: "no show"}, "no show"),
    ],
)
def test_names_determine_the_positive_class(names, expected, write_temporary_file):
    data = write_temporary_file(pd.DataFrame(BINARY).to_csv(index=False))
    report = evaluate(data, names=names)
    assert report.record.positive == expected
    assert reporter.verify(write_temporary_file(report.to_json(), "report.json"), data)


@pytest.mark.parametrize(
    "names", [{0: "positive"}, {0: "Pos", 1: "Neg"}, {0: "ill", 1: "Tested negative"}]
)
def test_names_that_contradict_the_labels_require_positive(names):
    with raises_input_error("`positive=`"):
        evaluate(**BINARY, names=names)
    assert evaluate(**BINARY, names=names, positive=0).record.positive == names[0]


@pytest.mark.parametrize(
    "frame",
    [FRAME, FRAME.assign(predicted=RECODED.predicted), FRAME.assign(actual=RECODED.actual == 1)],
)
@pytest.mark.parametrize("options", [{}, {"positive": "High"}, {"levels": GRADES}])
def test_merging_equals_recoding(frame, options, write_temporary_file):
    data = write_temporary_file(frame.to_csv(index=False))
    report = evaluate(data, names=MERGE, **options)
    expected = evaluate(RECODED).record
    assert (report.record.counts, report.record.metrics) == (expected.counts, expected.metrics)
    assert reporter.verify(write_temporary_file(report.to_json(), "report.json"), data)
    matrix = reporter.confusion_matrix(data, names=MERGE, **options)
    assert reporter.verify(write_temporary_file(evaluate(matrix).to_json(), "matrix.json"), data)


def test_the_command_merges_classes(run_command, write_temporary_file):
    data = write_temporary_file(FRAME.to_csv(index=False))
    expected = run_command(
        "matrix", write_temporary_file(RECODED.to_csv(index=False), "recoded.csv")
    ).out
    assert run_command("matrix", data, "--names", "Low=0,Medium=1,High=1").out == expected


def test_a_label_merges_into_an_existing_class():
    assert count_label_pairs(FRAME, names={"Medium": "High"}) == count_label_pairs(
        FRAME.replace("Medium", "High")
    )
    actual = count_label_pairs(reference=[0, 1, 2], prediction=[0, 2, 1], names={2: 1})
    assert actual == parse_label_pairs("0>0 1>1 1>1")


def test_merged_classes_follow_the_category_order():
    frame = FRAME.astype(pd.CategoricalDtype(GRADES, ordered=True))
    names = {"Low": "safe", "Medium": "risky", "High": "risky"}
    assert aggregate_source(frame, names=names).classes == ("safe", "risky")


def test_names_that_are_also_labels_are_resolved_or_rejected():
    stars = {1: 0, 2: 0, 3: 1, 4: 1}
    actual = count_label_pairs(reference=[1, 2, 3, 4], prediction=[0, 1, 1, 0], names=stars)
    assert actual == parse_label_pairs("0>0 0>1 1>1 1>0")
    with raises_input_error("both a label and a name"):
        count_label_pairs(reference=[0, 1, 2], prediction=[0, 1, 1], names={0: 0, 1: 0, 2: 1})


def test_a_misspelled_label_in_a_merge_is_an_error():
    with raises_input_error("‘Lwo’"):
        count_label_pairs(FRAME, names={"Lwo": 0, "Medium": 1, "High": 1})


@pytest.mark.parametrize("scores", [LOGITS, softmax(LOGITS, axis=1)])
def test_probabilities_of_merged_classes_are_summed(scores):
    expected = log_loss(RECODED.actual, softmax(LOGITS, axis=1)[:, 1:].sum(axis=1))
    frame = FRAME.join(pd.DataFrame(scores, columns=GRADES).add_prefix("p_"))
    for options in [{"score": "p_{class}"}, {"score": scores, "score_classes": GRADES}]:
        assert get_estimate(
            evaluate_to_dict(frame, names=MERGE, **options), "log_loss"
        ) == pytest.approx(expected)


def test_scores_that_cannot_be_merged_are_rejected():
    frame = FRAME.assign(p_Low=np.linspace(0, 1, 9), p_Medium=0.6, p_High=0.7)
    with raises_input_error("scores cannot be summed"):
        evaluate_to_dict(frame, names=MERGE, score="p_{class}")
    with raises_input_error("confidence"):
        evaluate_to_dict(frame, names=MERGE, score="p_High", score_of="prediction")


@pytest.mark.parametrize(
    ("text", "levels"),
    [
        (",Low,Medium,High\nLow,5,1,2\nMedium,3,6,1\nHigh,1,2,7\n", None),
        ("5,1,2\n3,6,1\n1,2,7\n", GRADES),
    ],
)
def test_a_table_merges_classes(text, levels, write_temporary_file):
    data = write_temporary_file(text)
    names = dict(reversed(MERGE.items()))
    matrix = reporter.from_table(data, rows="reference", levels=levels, names=names)
    expected = reporter.from_table([[5, 3], [4, 16]], rows="reference", levels=[0, 1])
    assert matrix.to_text() == expected.to_text()
    assert (
        drop_provenance(evaluate_to_dict(matrix))["metrics"]
        == drop_provenance(evaluate_to_dict(expected))["metrics"]
    )
    assert reporter.verify(write_temporary_file(evaluate(matrix).to_json(), "report.json"), data)


@pytest.mark.parametrize("separator", ["|", ";", ",", "+", ", ", " + "])
@pytest.mark.parametrize("text", ["bug|docs bug docs", "a|b b|c a|c", "1|2 1 2 3", "a|b b|a c"])
def test_joined_labels_are_rejected(text, separator):
    labels = [label.replace("|", separator) for label in text.split()]
    with raises_input_error("`multilabel=`"):
        count_label_pairs(reference=labels, prediction=labels[::-1])
    assert count_label_pairs(reference=labels, prediction=labels, levels=labels).total() == len(
        labels
    )


def test_the_command_rejects_labels_joined_in_one_column(run_command, write_temporary_file):
    result = run_command(
        "report", write_temporary_file("actual,predicted\nbug|docs,bug\ndocs,docs\n")
    )
    assert result.status == 2
    assert "multilabel" in result.err


@pytest.mark.parametrize(
    "labels",
    [
        ["Sci/Tech", "Sci", "Tech"],
        ["C", "C++", "C#"],
        ["A+", "A", "B+", "B", "AB+"],
        ["Smith, John", "Smith, Jane", "Doe, John", "Doe, Jane"],
        ["Asthma", "Asthma, severe", "Diabetes", "Diabetes, severe"],
        ["3+3", "3+4", "4+3", "4+4"],
        ["(0,10]", "(10,20]", "(20,30]"],
        ["Sports|Tennis", "Sports|Golf", "News|World"],
    ],
)
def test_classes_that_contain_a_separator_are_accepted(labels):
    assert sorted(aggregate_source(reference=labels, prediction=labels).classes) == sorted(labels)
