"""Tests of `confusion_matrix` and `from_table` against caret's output."""

import json
import re
from typing import Literal, get_args, get_origin, get_type_hints

import numpy as np
import pandas as pd
import pytest

import reporter
from helpers import FIXTURES, evaluate_to_dict, expand_table, get_estimate, raises_input_error
from reporter.caret.r_numbers import truncate_decimals

R_CASES = [
    json.loads(argument) for argument in (FIXTURES / "caret.jsonl").read_text("utf-8").splitlines()
]
BINARY_TABLE = {"table": [[6, 4], [2, 8]], "rows": "reference", "levels": ["Positive", "Negative"]}
MULTICLASS_TABLE = {
    "table": [[9, 1, 0], [2, 7, 0], [3, 1, 0]],
    "rows": "reference",
    "levels": list("abc"),
}


@pytest.mark.filterwarnings("ignore::reporter.InputWarning")
@pytest.mark.parametrize("case", R_CASES, ids=lambda case: case["question"]["id"])
def test_text_and_statistics_match_r(case):
    call, r_output = case["question"], case["answer"]
    arguments = {name: argument for name, argument in call.items() if name not in ("id", "print")}
    if "table" in arguments:
        matrix = reporter.from_table(rows="prediction", **arguments)
    else:
        matrix = (reporter.resampled if "folds" in arguments else reporter.confusion_matrix)(
            **arguments
        )
    assert matrix.to_text(**call.get("print", {})) in [r_output["text"], *r_output.get("also", [])]
    for attribute in ("overall", "by_class"):
        for name, expected in r_output.get(attribute, {}).items():
            actual = np.ravel(getattr(matrix, attribute)[name])
            np.testing.assert_allclose(actual, np.array(expected, float), rtol=1e-9, atol=1e-14)


def test_print_output_equals_to_text(capsys):
    matrix = reporter.from_table(**BINARY_TABLE)
    print(matrix)
    assert capsys.readouterr().out == matrix.to_text()


def test_compact_style_reproduces_sample_block(snapshot):
    text = reporter.from_table(
        [[2025, 102], [145, 174]],
        rows="prediction",
        levels=[0, 1],
        mode="everything",
        dnn=("actual_class", "predicted_class"),
    ).to_text(style="compact", proportions="overall", digits=3, truncate=True, comment="##")
    expected = (FIXTURES / "sample-block.txt").read_text()
    assert re.sub(" +", " ", text).splitlines() == expected.splitlines()
    assert text == snapshot


def test_truncation_uses_decimal_arithmetic():
    assert [truncate_decimals(n / 100, 2) for n in range(-100, 101)] == [
        n / 100 for n in range(-100, 101)
    ]
    assert truncate_decimals(0.9999999999, 3) == 0.999
    matrix = reporter.from_table([[29, 71], [1, 2]], rows="reference")
    for style in ("caret", "compact"):
        text = matrix.to_text(digits=2, truncate=True, style=style)
        assert "Sensitivity : 0.29" in text
        assert "Specificity : 0.66" in text


@pytest.mark.parametrize("mode", ["sens_spec", "prec_recall", "everything"])
def test_mode_selects_printed_statistics(mode, snapshot):
    assert reporter.from_table(**BINARY_TABLE, mode=mode).to_text() == snapshot


@pytest.mark.parametrize(
    ("within", "expected"),
    [
        ("overall", [[0.3, 0.1], [0.2, 0.4]]),
        ("reference", [[0.6, 0.2], [0.4, 0.8]]),
        ("prediction", [[0.75, 0.25], [4 / 12, 8 / 12]]),
    ],
)
def test_proportions_normalize_table_only(within, expected, snapshot):
    matrix = reporter.from_table(**BINARY_TABLE)
    np.testing.assert_allclose(matrix.proportions(within), expected)
    assert matrix.to_text(proportions=within, print_stats=False) == snapshot
    assert matrix.to_text(proportions=within).endswith(matrix.to_text().split("  8\n", 1)[1])


def test_compact_style_with_multiclass_table(snapshot):
    matrix = reporter.from_table(**MULTICLASS_TABLE)
    assert matrix.to_text(style="compact", proportions="prediction", digits=2) == snapshot


def test_report_metrics_match_hand_calculation():
    report_record = evaluate_to_dict(reporter.from_table(**BINARY_TABLE))
    expected = {"error_rate": 0.3, "accuracy": 0.7, "sensitivity": 0.6, "specificity": 0.8}
    expected |= {"precision": 0.75, "false_positive_rate": 0.2, "f1": 2 / 3}
    assert {key: get_estimate(report_record, key) for key in expected} == expected


def test_table_has_predictions_in_rows():
    table = reporter.confusion_matrix(**expand_table([[6, 4], [2, 8]])).table
    assert (table.index.name, table.columns.name) == ("Prediction", "Reference")
    assert table.to_numpy().tolist() == [[6, 2], [4, 8]]


def test_labels_are_keyword_only():
    with pytest.raises(TypeError):
        reporter.confusion_matrix([0, 1], [0, 1])


def test_large_table_is_truncated_at_max_print():
    labels = np.arange(400)
    text = reporter.confusion_matrix(reference=labels, prediction=labels).to_text()
    assert """ [ reached 'max' / getOption("max.print") -- omitted 151 rows ]\n""" in text


def test_resampled_accepts_data_frame():
    frame = pd.DataFrame({"obs": list("aabb"), "pred": list("abbb"), "fold": [1, 2, 1, 2]})
    table = reporter.resampled(frame, folds="fold", norm="average").table
    assert table.to_numpy().tolist() == [[0.5, 0], [0.5, 1]]


@pytest.mark.parametrize(
    ("options", "match"),
    [
        ({"mode": "all"}, "sens_spec"),
        ({"positive": "maybe"}, "not a class"),
        ({"prevalence": 3}, "between 0 and 1"),
        ({"dnn": "ab"}, "two names"),
    ],
)
def test_invalid_option_raises_input_error(options, match):
    with raises_input_error(match):
        reporter.from_table(**BINARY_TABLE, **options)


@pytest.mark.parametrize(
    ("function", "argument"),
    [
        (reporter.confusion_matrix, "mode"),
        (reporter.from_table, "mode"),
        (reporter.from_table, "rows"),
        (reporter.from_text, "rows"),
        (reporter.resampled, "norm"),
        (reporter.resampled, "method"),
        (reporter.ConfusionMatrix.to_text, "style"),
        (reporter.ConfusionMatrix.to_text, "proportions"),
    ],
)
def test_choice_arguments_have_literal_types(function, argument):
    hint = get_type_hints(function)[argument]
    choices = hint if get_origin(hint) is Literal else get_args(hint)[0]  # of `... | None`
    assert get_origin(choices) is Literal
