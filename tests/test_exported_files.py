"""A file as a spreadsheet exports it gives the result of a clean one, or a specific error."""

import numpy as np
import pandas as pd
import pytest

from helpers import ROOT, drop_provenance, evaluate, evaluate_to_dict, raises_input_error
from reporter import caret

pytestmark = pytest.mark.filterwarnings("ignore::reporter.InputWarning")

INCOME_OPTIONS = {"prediction": "decision", "by": "income", "slice_features": ["income"]}


@pytest.fixture(scope="module")
def loans():
    rng = np.random.default_rng(0)
    score, income = rng.random(400).round(3), rng.uniform(500, 5000, 400).round(2)
    actual = 1 * (rng.random(400) < score)
    decision = np.where(income > 4000, 1 - actual, actual)
    columns = {"actual": actual, "decision": decision, "p": score, "income": income}
    return pd.DataFrame({"loan": range(400), **columns})


@pytest.fixture(scope="module")
def monitoring_options(loans):
    return {"score": "p", "against": [evaluate(loans[:200], score="p")]}


def write_text(directory, text):
    (directory / "data.csv").write_text(text)
    return directory / "data.csv"


@pytest.mark.parametrize("outcome", ["", " ", "NA"])
def test_blank_outcomes_equal_absent_outcomes(loans, monitoring_options, outcome, tmp_path):
    path = write_text(tmp_path, loans[["p"]].assign(actual=outcome).to_csv(index=False))
    expected = evaluate(loans[["p"]], **monitoring_options)["psi"]
    assert evaluate(path, **monitoring_options)["psi"].estimate == expected.estimate


@pytest.mark.parametrize("extension", ["csv", "xlsx"])
@pytest.mark.parametrize("row", [["loan", "p"], ["Source: CRM", None]])
def test_skipped_line_does_not_change_the_psi(loans, monitoring_options, row, extension, tmp_path):
    frame, path = loans[["loan", "p"]], tmp_path / f"data.{extension}"
    extended = pd.concat([frame, pd.DataFrame([row], columns=frame.columns, dtype=object)])
    (extended.to_csv if extension == "csv" else extended.to_excel)(path, index=False)
    psi, expected = (evaluate(data, **monitoring_options)["psi"] for data in (path, frame))
    assert (psi.estimate, psi.upper) == (expected.estimate, expected.upper)


def test_summary_row_without_outcomes_is_rejected(loans, monitoring_options, tmp_path):
    path = write_text(tmp_path, loans[["loan", "p"]].to_csv(index=False) + "Average,0.5\n")
    with raises_input_error("line 402"):
        evaluate(path, **monitoring_options)


def test_summary_row_of_a_regression_is_rejected(tmp_path):
    path = write_text(tmp_path, "id,obs,pred\n1,1.5,1.2\n2,2.5,2.7\n3,3.5,3.6\nMean,2.5,2.5\n")
    with raises_input_error("line 5"):
        caret.post_resample(path)


def test_recurring_summary_word_is_data(tmp_path):
    path = write_text(tmp_path, "note,obs,pred\n" + "m1,1.5,2.5\nmean,2.5,5.5\n" * 2)
    assert caret.post_resample(path)["MAE"] == 2


def test_repeated_header_of_a_regression_is_skipped(tmp_path):
    path = write_text(tmp_path, "obs,pred\n1.5,2.5\n2.5,5.5\n" * 2)
    assert caret.post_resample(path)["MAE"] == 2


@pytest.mark.parametrize(
    ("delimiter", "separators"), [(",", ",."), (",", " ,"), (";", ".,"), (";", "\u00a0,")]
)
def test_quantities_with_thousands_separators(loans, delimiter, separators, tmp_path):
    income = loans["income"].map("{:,.2f}".format).str.translate(str.maketrans(",.", separators))
    path = write_text(tmp_path, loans.assign(income=income).to_csv(index=False, sep=delimiter))
    expected = drop_provenance(evaluate_to_dict(loans, **INCOME_OPTIONS))
    assert drop_provenance(evaluate_to_dict(path, **INCOME_OPTIONS)) == expected


@pytest.mark.parametrize("option", ["by", "slice_features"])
@pytest.mark.parametrize(("delimiter", "separator"), [(",", ","), (";", ".")])
def test_ambiguous_separator_is_rejected(loans, option, delimiter, separator, tmp_path):
    income = loans["income"].map("{:,.0f}".format).str.replace(",", separator)
    path = write_text(tmp_path, loans.assign(income=income).to_csv(index=False, sep=delimiter))
    with raises_input_error("thousands separator"):
        evaluate(path, prediction="decision", **{option: ["income"]})


def test_spaces_after_separators_in_saved_predictions(tmp_path):
    text = pd.read_csv(ROOT / "examples/caret/knn.csv", index_col=0).to_csv(index=False)
    expected = str(caret.train_summary(write_text(tmp_path, text)))
    assert str(caret.train_summary(write_text(tmp_path, text.replace(",", ", ")))) == expected


def test_few_formatted_values_remain_categories(loans):
    frame = loans.assign(limit=np.where(loans["income"] > 3000, "5,000", "1,000"))
    report = evaluate_to_dict(frame, prediction="decision", by="limit", slice_features=["limit"])
    assert {row["group"] for row in report["metrics"]} == {None, "1,000", "5,000"}
