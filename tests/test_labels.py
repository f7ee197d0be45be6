"""Label normalization, class order, missing values and the positive class."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import reporter
from helpers import (
    evaluate_to_dict,
    get_estimate,
    get_finding_codes,
    get_metric_row,
    raises_input_error,
)

NAN = float("nan")


def evaluate_labels(reference, prediction, **options):
    """Return the JSON record for labels given as arrays, or as words in one string."""

    def to_column(labels):
        return labels.split() if isinstance(labels, str) else labels

    return evaluate_to_dict(
        reference=to_column(reference), prediction=to_column(prediction), **options
    )


def get_levels(reference, prediction=None, **options):
    prediction = reference if prediction is None else prediction
    return list(
        reporter.confusion_matrix(reference=reference, prediction=prediction, **options).levels
    )


def test_class_never_predicted():
    report = evaluate_labels("a a b c", "a a b b")
    assert report["classes"] == ["a", "b", "c"]
    assert get_estimate(report, "sensitivity", "c") == 0
    assert get_estimate(report, "precision", "c") is None
    assert "never predicted" in get_metric_row(report, "precision", "c")["reason"]


def test_class_absent_from_reference():
    report = evaluate_labels("a a b b", "a c b b")
    assert (len(report["classes"]), get_estimate(report, "accuracy")) == (3, 0.75)
    assert get_estimate(report, "sensitivity", "c") is None


def test_single_class_requires_levels():
    assert get_estimate(evaluate_labels([1, 1, 1], [1, 1, 1], levels=[0, 1]), "specificity") is None
    with raises_input_error("levels"):
        evaluate_labels([1, 1, 1], [1, 1, 1])


@pytest.mark.parametrize("missing", [NAN, None, pd.NA, pd.NaT, "", " ", "NA", "N/A", "NaN", "NULL"])
def test_missing_rows_are_counted_and_reported(missing):
    with pytest.warns(reporter.InputWarning, match="1 of 4 rows excluded") as warning_records:
        report = reporter.evaluate(reference=[0, 1, 1, 0], prediction=[0.0, 1.0, missing, 1.0])
    assert warning_records[0].filename == __file__
    assert '"rows": {"read": 4, "used": 3, "dropped": 1}' in report.to_json()
    assert report.matrix.levels == ("0", "1")


def test_distinct_nan_objects_are_not_distinct_classes():
    prediction = [0, 1] + [float("nan") for _ in range(50_000)]
    assert evaluate_labels([0, 1] * 25_001, prediction)["rows"]["used"] == 2


def test_none_is_a_label_and_levels_can_include_na():
    assert get_levels(["None", "Mild", "Na"]) == ["Mild", "Na", "None"]
    assert get_levels(["NA", "EU"], levels=["NA", "EU"]) == ["NA", "EU"]


@pytest.mark.parametrize(
    "prediction",
    [
        [False, True, False, False],
        ["FALSE", "TRUE", "false", "False"],
        ["0.0", "1.0", " 0", "0.000e+00"],
        ["０", "１", "0\u00a0", "-0"],
        [b"0", b"1", b"0", b"0"],
        [Decimal("0.0"), Decimal("1.00"), 0, 0],
        np.array([0, 1, 0, 0], np.float32),
        np.array([[0], [1], [0], [0]]),
    ],
)
def test_representations_of_zero_and_one_are_equivalent(prediction):
    report = evaluate_labels([0, 1, 1, 0], prediction)
    assert (report["classes"], get_estimate(report, "accuracy")) == (["0", "1"], 0.75)


def test_mixed_numeric_and_text_labels():
    report = evaluate_labels(["foo", "101", "101"], ["foo", 101, "foo"], positive="foo")
    assert (report["classes"], get_estimate(report, "accuracy")) == (["101", "foo"], 2 / 3)


@pytest.mark.parametrize("names", [["007", "7"], ["20", "2E1"], ["x2", "x²"], [2**60, 2**60 + 1]])
def test_similar_codes_are_distinct_classes(names):
    assert get_levels(names) == list(map(str, names))


def test_numerically_equal_versions_are_ambiguous():
    with raises_input_error("1.1.*1.10"):
        get_levels(["1.1", "1.10", "1.2"])
    assert get_levels(["1.1", "1.10"], levels=["1.1", "1.10"]) == ["1.1", "1.10"]


def test_unicode_form_and_whitespace_are_normalized():
    assert get_levels(["café", "AB"], ["cafe\u0301 ", "\ufeffＡＢ"]) == ["AB", "café"]


def test_letter_case_is_ignored_between_columns_but_not_within_a_column():
    assert get_levels(["Yes", "No"], ["yes", "no"]) == ["No", "Yes"]
    with raises_input_error("‘A’ and ‘a’.*ignore_case.*levels"):
        get_levels(["a", "A", "b"])
    assert get_levels(["a", "A", "b"], ignore_case=True) == ["a", "b"]
    assert get_levels(["a", "A", "b"], levels=["a", "A", "b"]) == ["a", "A", "b"]


def test_inaccurate_numeric_predictions_are_not_detected_as_scores():
    assert len(get_levels(range(30), [0, 1] * 15)) == 30
    assert len(get_levels([0.5, 1.5, 2], [2, 2, 2])) == 3


def test_a_date_is_one_label_in_any_type():
    days = ["2027-01-02", "2027-02-01"]
    for typed_dates in (
        pd.to_datetime(days),
        np.array(days, "datetime64[ns]"),
        pd.to_datetime(days).date,
    ):
        assert get_levels(typed_dates, days) == days


def test_class_order():
    assert get_levels(["10", "2", "1"]) == ["1", "2", "10"]
    assert get_levels(["Zebra", "éclair", "apple"]) == ["apple", "éclair", "Zebra"]
    grades = pd.Categorical(["low", "high"], categories=["low", "mid", "high"])
    assert get_levels(["high", "low"], grades) == ["low", "high"]
    assert get_levels(grades, levels=["high", "mid", "low"]) == ["high", "mid", "low"]


@pytest.mark.parametrize(
    ("reference", "prediction", "options", "match"),
    [
        ([0, 1, 0, 1], [0.2, 0.9, 0.4, 0.7], {}, "scores.*score=.*threshold="),
        ([0, 1, 0, 1], [0.0, 1.0, 0.4, 1.0], {}, "scores"),
        (np.linspace(0, 1, 40), [0, 1] * 20, {}, "scores"),
        ([0, 1] * 20, range(40), {}, "scores"),
        ([0, 1] * 25_000, np.linspace(0, 1, 50_000), {}, "scores"),
        ([0, 1, 2], np.eye(3), {}, "one-hot.*argmax.*score="),
        ([0, 1], pd.Series([[1, 0], [0, 1]]), {}, "one-hot"),
        ("cat dog", [0, 1], {}, "share no class.*cat.*dog.*0.*1"),
        ([0, 1, 0, 1], [0, 1, 0, 1, 1], {}, "4 values.*has 5"),
        ("a b c", "a b b", {"levels": ["a", "b"]}, "‘c’.*not in `levels"),
        ("a b", "a b", {"levels": ["a", "b", "a"]}, "more than once"),
        ("a b", "a b", {}, "positive="),
        ([1, 2], [1, 2], {}, "positive="),
        ([], [], {}, "no rows"),
        ([None, None], [0, 1], {}, "missing"),
        ([0, None], [None, 1], {"levels": [0, 1]}, "no usable rows"),
        ({0, 1}, [0, 1], {}, "sequence of values; got set"),
        ([0, 1], [0, 1], {"weights": [1, -1]}, "negative"),
        ([0, 1], [0, 1], {"weights": [1, NAN]}, "missing weight"),
        ([0, 1], [0, 1], {"weights": [0, 0]}, "all weights of the usable rows are 0"),
        (range(10_001), range(10_001), {}, "limit of 10,000"),
        ([0, 1] * 501, [0, 1] * 501, {"by": {"id": range(1002)}}, "limit of 1,000"),
    ],
)
def test_invalid_labels_raise_input_error(reference, prediction, options, match):
    with raises_input_error(match) as error:
        evaluate_labels(reference, prediction, **options)
    assert isinstance(error.value, ValueError)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize("pair", ["0 1", "-1 1", "FALSE TRUE", "No Yes", "negative POSITIVE"])
def test_conventional_positive_class(pair):
    assert evaluate_labels(pair, pair, levels=pair.split()[::-1])["positive"] == pair.split()[1]


def test_a_matrix_keeps_only_a_named_positive_class():
    labels = {"reference": [0, 1], "prediction": [0, 1]}
    assert evaluate_to_dict(reporter.confusion_matrix(**labels))["positive"] == "1"
    assert evaluate_to_dict(reporter.confusion_matrix(**labels, positive=0))["positive"] == "0"


def test_weighted_specificity():
    assert (
        get_estimate(
            evaluate_labels([0, 0, 1, 1], [0, 1, 1, 1], weights=[1, 2, 3, 4]), "specificity"
        )
        == 1 / 3
    )


def test_reordered_pandas_index_raises_input_error():
    reference = pd.Series([0, 1, 1])
    with raises_input_error("same index labels in a different order"):
        evaluate_labels(reference, pd.Series([1, 0, 1], index=[2, 0, 1]))
    with raises_input_error("same index labels in a different order"):
        evaluate_labels(reference, reference, score=pd.Series([0.9, 0.1, 0.8], index=[2, 0, 1]))
    assert (
        get_estimate(evaluate_labels(reference, pd.Series([0, 1, 1], index=[7, 5, 9])), "accuracy")
        == 1
    )


def test_probable_typo_is_reported():
    reference = ["repaid"] * 30 + ["default"] * 10
    prediction = ["repaid.", *reference[1:]]
    with raises_input_error("‘repaid.’ looks like ‘repaid’"):
        evaluate_labels(reference, prediction, positive="default")
    assert "similar-classes" in get_finding_codes(evaluate_labels(reference, prediction))
    with pytest.warns(reporter.InputWarning, match="‘repiad’ looks like ‘repaid’"):
        get_levels(reference, ["repiad", *reference[1:]])


def test_ten_thousand_classes_give_a_report():
    labels = np.arange(10_000)
    report = reporter.evaluate(reference=labels, prediction=np.minimum(labels, 4_999))
    assert "5,000 of 10,000" in report.to_text()
