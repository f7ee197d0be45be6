"""The Excel format: unrounded numbers, whole tables, sheet names and users' text."""

import re
from io import BytesIO

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn.metrics import recall_score, roc_auc_score

import reporter
from helpers import CREDIT, INJECTION_STRINGS, SMALL_MATRIX, evaluate, expand_table
from reporter.formatting import escape_unprintable
from reporter.renderers.xlsx import sheets, workbook
from test_formats import REPORT_FACTORIES

FORMATTED_NUMBER_PATTERN = re.compile(r"[▼<>+−\s]*[\d,]*\.?\d+%?(?:(?:–| to | of )[+−]?[\d.,]+)?")


def open_workbook(report):
    return openpyxl.load_workbook(BytesIO(report.to_xlsx()))


def read_sheet(report, name):
    """Return the sheet `name` as a frame, indexed by its first column."""
    header, *rows = open_workbook(report)[name].values
    return pd.DataFrame(rows, columns=header).set_index(header[0])


def list_cells(book):
    return [cell for sheet in book for row in sheet for cell in row if cell.value is not None]


def test_estimates_and_bounds_are_unrounded_numbers(full_credit):
    data = pd.read_csv(CREDIT)
    metrics = read_sheet(full_credit, "Performance on the evaluated")
    expected_auc = roc_auc_score(data.actual == "default", data.score)
    assert metrics.loc["ROC AUC", "Estimate"] == pytest.approx(expected_auc, abs=1e-14)
    assert metrics.loc["Gini", "Estimate"] == pytest.approx(2 * expected_auc - 1, abs=1e-14)
    # binom.test(199, 300) in R
    bounds = metrics.loc["Sensitivity (recall)", ["95% CI lower", "95% CI upper"]]
    assert bounds.tolist() == pytest.approx([0.606776982015, 0.716626011730], abs=1e-11)
    groups, oldest = read_sheet(full_credit, "Groups by age_band"), data[data.age_band == "60+"]
    expected_recall = recall_score(oldest.actual, oldest.predicted, pos_label="default")
    assert groups.loc["60+", "Sensitivity"] == pytest.approx(expected_recall, abs=1e-15)
    assert groups.loc["60+", ["TP", "FN"]].tolist() == [7, 6]


@pytest.mark.parametrize("report_name", ["full_credit", "full_loans", "full_screening"])
def test_no_number_is_written_as_text(report_name, request):
    book = open_workbook(request.getfixturevalue(report_name))
    texts = [
        (cell.parent.title, cell.value)
        for cell in list_cells(book)
        if cell.row > 1 and cell.data_type == "s" and FORMATTED_NUMBER_PATTERN.fullmatch(cell.value)
    ]
    # These sheets have the author's text, and the glossary's worked calculations.
    prose_titles = ("Report", "Table in the notes", "The metrics")
    assert [text for text in texts if not text[0].startswith(prose_titles)] == []


def test_each_table_and_chart_has_a_linked_sheet(full_loans):
    book = open_workbook(full_loans)
    links = {row[0].value: row[0].hyperlink.location for row in book["Report"] if row[0].hyperlink}
    numbers = re.findall(r'class="caption"><span>(.*?)</span>', full_loans.to_html())
    assert len(numbers) > 15
    assert set(numbers) <= links.keys()
    assert set(links.values()) <= {f"'{name}'!A1" for name in book.sheetnames}
    assert "Keep the scorecard." in [cell.value for cell in book["Report"]["B"]]
    assert book["All results"].max_row > len(full_loans.metrics)


@pytest.mark.parametrize("max_grid_classes", [2000, 25])
def test_tables_list_every_class_and_group_in_full(max_grid_classes, monkeypatch):
    monkeypatch.setattr(sheets, "_MAX_GRID_CLASSES", max_grid_classes)
    names = [f"{'a' * 60} {k:02} {'z' * 60}" for k in range(30)]
    reference = names * 3
    report = evaluate(
        reference=reference, prediction=names * 2 + names[::-1], by={"site": reference}
    )
    classes = read_sheet(report, "Each class against the rest")
    assert classes.index.tolist() == names
    assert classes["Sensitivity (recall)"].tolist() == pytest.approx([2 / 3] * 30, abs=1e-15)
    assert set(names) <= set(read_sheet(report, "Groups by site").index)
    matrix = read_sheet(report, "Confusion matrix")
    if max_grid_classes < len(names):
        matrix = matrix.pivot(columns="prediction", values="n")
    assert matrix.loc[names[0], [names[0], names[-1]]].tolist() == [2, 1]


def test_rows_beyond_the_limit_continue_on_another_sheet(monkeypatch):
    report = evaluate(**expand_table(np.eye(9, dtype=int) + 1))
    expected = list(open_workbook(report)["All results"].values)
    monkeypatch.setattr(workbook, "_MAX_ROWS", 60)
    book = open_workbook(report)
    assert [*book["All results"].values, *list(book["All results (2)"].values)[1:]] == expected


@pytest.mark.parametrize("report_name", REPORT_FACTORIES)
def test_undefined_values_are_neither_errors_nor_text(report_name):
    cells = list_cells(open_workbook(REPORT_FACTORIES[report_name]()))
    assert {cell.data_type for cell in cells} <= {"s", "n", "b"}
    assert not {cell.value for cell in cells} & {"nan", "None", "inf", "–"}


@pytest.mark.parametrize(
    "label",
    [
        *INJECTION_STRINGS,
        *["=1+1", "{=A1}", "@SUM(1)", "007", "1e5", "https://example.org", "שלום 12"],
        *["<r><t>x</t></r>", "'a/b:[c]?'", "😀" * 40],
    ],
)
def test_user_text_stays_text(label):
    labels = [label, "plain", "other"] * 2
    book = open_workbook(
        evaluate(
            reference=labels,
            prediction=labels,
            by={label: labels},
            title=label,
            about={"Owner": label},
        )
    )
    cells = [cell for cell in list_cells(book) if cell.value == escape_unprintable(label)]
    assert len(cells) >= 6
    assert all(cell.data_type == "s" and cell.quotePrefix and not cell.hyperlink for cell in cells)
    assert all(len(name.encode("utf-16-le")) <= 62 for name in book.sheetnames)


def test_sheet_names_are_unique_regardless_of_case():
    columns = ["site", "SITE", "x" * 40 + "1", "x" * 40 + "2"]
    report = evaluate(
        reference=[0, 1] * 2, prediction=[0, 1] * 2, by=dict.fromkeys(columns, tuple("aabb"))
    )
    names = [name for name in open_workbook(report).sheetnames if name.startswith("Groups by")]
    assert len({name.lower() for name in names}) == len(columns)


def test_a_note_longer_than_a_cell_is_kept_whole():
    book = open_workbook(evaluate(SMALL_MATRIX, notes="A long note. " * 4000))
    text = " ".join(cell.value or "" for cell in book["Report"]["B"])
    assert text.count("A long note.") == 4000


def test_an_input_workbook_is_not_overwritten(tmp_path):
    pd.read_csv(CREDIT).head(50).to_excel(path := tmp_path / "data.xlsx", index=False)
    with pytest.raises(reporter.InputError, match="is an input file"):
        evaluate(path, positive="default").save(path)


@pytest.mark.parametrize("class_count", [2, 25])
def test_caption_numbers_match_the_pages(class_count):
    rows = np.arange(1000)
    report = evaluate(
        reference=rows % class_count,
        prediction=(rows + (rows % 7 == 0)) % class_count,
        folds=rows // 40,
        by={"site": rows % 3},
        cluster=False,
    )
    captions = re.findall(r'class="caption"><span>(.*?)</span>', report.to_html())
    labels = [str(label) for label, _ in open_workbook(report)["Report"].values]
    assert [label for label in labels if re.fullmatch(r"(Table|Figure) \d+", label)] == captions
    assert "Table" in labels  # the 25 folds, which no page lists
