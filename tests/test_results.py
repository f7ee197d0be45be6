"""Access to a report's results: indexing, `get`, `to_dict`, data frames and argument errors."""

import math
from unittest.mock import Mock

import pandas as pd
import pytest
from sklearn import metrics as sklearn_metrics

import reporter
from helpers import CREDIT, DIGITS, LOANS, ROOT, evaluate, expand_table, raises_input_error
from reporter import caret
from reporter.data.labels import normalization

approx = pytest.approx
LOANS_FRAME = pd.read_csv(LOANS)


def test_report_supports_indexing_and_membership_by_metric_name(full_credit):
    assert float(full_credit["recall"]) == full_credit["sensitivity"].estimate == 199 / 300
    assert full_credit["f1"].lower < 0.605783866058 < full_credit["f1"].upper
    assert "auc" in full_credit
    assert "cost" not in full_credit


def test_undefined_metric_is_nan_and_omitted_from_to_dict():
    report = evaluate(**expand_table([[5, 0], [5, 0]]))
    assert math.isnan(float(report["precision"]))
    assert "precision" not in report.to_dict()


def test_to_dict_returns_candidate_metrics_as_floats(full_credit):
    flat_metrics = full_credit.to_dict()
    assert flat_metrics["accuracy"] == 0.741
    assert {type(value) for value in flat_metrics.values()} == {float}


def test_raise_for_requirements_lists_each_unmet_rule():
    rules = ["accuracy>=0.8", "accuracy>=0.7", "recall>=0.9"]
    with pytest.raises(AssertionError) as exception_info:
        evaluate(CREDIT, positive="default", require=rules).raise_for_requirements()
    assert str(exception_info.value).splitlines() == [
        "2 of 3 requirements not met",
        "accuracy>=0.8: 0.741",  # 741 / 1,000
        "recall>=0.9: 0.663",  # 199 / 300
    ]
    assert exception_info.traceback[-1].ishidden(exception_info)


@pytest.mark.parametrize("rules", [[], ["accuracy>=0.7"]])
def test_raise_for_requirements_returns_none_if_all_are_met(rules):
    assert evaluate(CREDIT, positive="default", require=rules).raise_for_requirements() is None


def test_report_is_truthy_only_if_requirements_are_met():
    assert evaluate(CREDIT, positive="default", require="accuracy>=0.7")
    assert not evaluate(CREDIT, positive="default", require="accuracy>=0.8")


def test_get_selects_by_class_and_group():
    frame = pd.read_csv(DIGITS).assign(half=lambda rows: rows.index % 2)
    actual = evaluate(frame, by="half").get("recall", of_class=8, where={"half": 1})
    class_8_rows = frame.query("half == 1 and truth == 8")
    assert actual.estimate == approx((class_8_rows.prediction == 8).mean())


def test_get_selects_by_model_and_sample_or_group(full_loans):
    for selectors, row_filter in [
        ({"sample": "recent"}, "split == 'recent'"),
        ({"where": {"sex": "male"}}, "split == 'test' and sex == 'male'"),
    ]:
        rows = LOANS_FRAME.query(row_filter)
        actual = full_loans.get("auc", model="tree", **selectors)
        assert actual.estimate == approx(sklearn_metrics.roc_auc_score(rows.actual, rows.tree))


def test_get_selects_by_period_and_class_label_or_display_name(full_loans):
    rows = LOANS_FRAME.query("split == 'test' and month == '2024-03'")
    expected = sklearn_metrics.recall_score(rows.actual, rows.forest >= 0.08, pos_label=0)
    for label in (0, "repaid"):
        actual = full_loans.get("recall", of_class=label, where={"month": "2024-03"})
        assert actual.estimate == approx(expected)


def test_comparison_and_requirements_frames_contain_the_results(full_credit):
    accuracy = full_credit.comparison.set_index("metric").loc["accuracy"]
    assert (accuracy.against, accuracy.difference) == ("baseline", approx(0.055))
    assert full_credit.requirements.met.tolist() == [True, True, False]


@pytest.mark.parametrize(
    ("metric", "selectors", "match"),
    [
        ("sensitivty", {}, "did you mean sensitivity"),
        ("cost", {}, "requires `costs=`"),
        ("f1", {"model": "tree"}, "no model ‘tree’; the valid values are"),
        ("f1", {"sample": "test"}, "no sample"),
        ("f1", {"where": {"region": "EU"}}, "no groups by"),
        ("f1", {"where": {"housing": "Tent"}}, "no housing"),
        ("accuracy", {"of_class": "default"}, "not a per-class"),
    ],
)
def test_get_raises_key_error_for_unavailable_result(full_credit, metric, selectors, match):
    with raises_input_error(match) as exception_info:
        full_credit.get(metric, **selectors)
    assert isinstance(exception_info.value, KeyError)


@pytest.mark.parametrize(
    ("metric", "match"),
    [
        ("f1_macro", "three or more classes, although a rule .* two classes; request ‘f1’"),
        ("weighted_precision", "three or more classes, although a rule .* request ‘precision’"),
        ("roc_auc_ovr", "three or more classes; request ‘roc_auc’ instead"),
        ("top_3_accuracy", "requires at least 4 classes; got 2"),
    ],
)
def test_multiclass_metric_of_binary_report_raises_with_explanation(full_credit, metric, match):
    with raises_input_error(match):
        full_credit[metric]


@pytest.mark.parametrize(
    ("options", "expected_suffix"),
    [
        ({"confidence": 95}, "got 95"),
        ({"confidence": "high"}, "got ‘high’"),
        ({"confidence": ["patient-17"] * 1000}, "got an object of type list"),
        ({"about": "patient-17"}, "got an object of type str"),
    ],
)
def test_error_shows_scalar_value_or_only_the_type(options, expected_suffix):
    with raises_input_error(f"; {expected_suffix}$"):
        evaluate(**SMALL_INPUT, **options)


def test_class_lookup_does_not_reparse_all_labels(monkeypatch):
    classes, parse_label_spy = range(30), Mock(wraps=normalization.parse_label)
    columns = {"reference": list(classes), "prediction": list(classes)}
    monkeypatch.setattr(normalization, "parse_label", parse_label_spy)
    costs = {
        actual: {predicted: abs(actual - predicted) for predicted in classes} for actual in classes
    }
    report = evaluate(**columns, costs=costs)
    assert parse_label_spy.call_count < 3 * len(classes) ** 2

    parse_label_spy.reset_mock()
    assert all(report.get("recall", of_class=label).estimate == 1 for label in classes)
    reporter.confusion_matrix(**columns, prevalence=dict.fromkeys(classes, 1 / 30))
    assert parse_label_spy.call_count < len(classes) ** 2 / 2


SMALL_INPUT = expand_table([[2, 1], [1, 2]])
LDA_PATH = ROOT / "examples/caret/lda.csv"


@pytest.mark.parametrize(
    ("invalid_call", "match"),
    [
        (lambda: reporter.verify(evaluate(**SMALL_INPUT)), "must be a file path; got .* Report"),
        (lambda: reporter.load(evaluate(**SMALL_INPUT)), "must be a file path; got .* Report"),
        (lambda: evaluate(**SMALL_INPUT, signers=2), "`signers=` must be a string or a list"),
        (
            lambda: evaluate(**SMALL_INPUT, notes=["Fine.", "Sign."]),
            "`notes=` must be a Markdown string",
        ),
        (
            lambda: reporter.confusion_matrix(**SMALL_INPUT, dnn={"a", "b"}),
            "`dnn=` must be an ordered",
        ),
        (
            lambda: reporter.confusion_matrix(**SMALL_INPUT).to_text(comment=True),
            "`comment=` must be a string",
        ),
        (lambda: caret.resamples([LDA_PATH, LDA_PATH]).summary(1), "`metric=` must be a string"),
    ],
)
def test_argument_of_wrong_type_is_rejected(invalid_call, match):
    with raises_input_error(match):
        invalid_call()


def test_get_returns_metrics_of_the_negative_class(full_loans):
    rows = LOANS_FRAME.query("split == 'test'")
    expected = sklearn_metrics.f1_score(rows.actual, rows.forest >= 0.08, pos_label=0)
    assert float(full_loans.get("f1", of_class="repaid")) == approx(expected)
    selection_rate = full_loans.get("selection_rate", of_class="repaid", where={"sex": "male"})
    assert float(selection_rate) == approx((rows[rows.sex == "male"].forest < 0.08).mean())
    with raises_input_error("positive="):
        full_loans.get("average_precision", of_class="repaid")
