"""`find_errors` and `reporter errors`."""

import csv
from io import StringIO

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import reporter
from helpers import DIGITS, LOANS, evaluate, raises_input_error
from reporter.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::reporter.InputWarning")

CSV = """\
code,actual,predicted,p,balance
007,1,0,0.40,-12.5
008,0,0,0.10,3
009,0,1,0.95,-4
010,1,0,0.20,8
011,1,1,0.70,1
"""
FRAME = pd.read_csv(StringIO(CSV), dtype={"code": str})
ERROR_CODES = ["009", "010", "007"]  # with the confidences 0.95, 0.8 and 0.6


def write_file(path, text=CSV):
    path.write_text(text, "utf-8")
    return str(path)


def read_command_output(capsys, *arguments):
    assert main(["errors", *arguments]) == 0
    return list(csv.reader(StringIO(capsys.readouterr().out, newline="")))


@pytest.mark.parametrize(
    "index", [list("vwxyz"), [1] * 5, pd.MultiIndex.from_arrays([range(5), list("aabbb")])], ids=str
)
def test_pandas_rows_keep_their_index_and_dtypes(index):
    data = FRAME.astype({"code": "category"}).set_axis(index)
    pd.testing.assert_frame_equal(reporter.find_errors(data, score="p"), data.iloc[[2, 3, 0]])


@pytest.mark.parametrize(
    "convert",
    [pl.from_pandas, lambda data: pl.from_pandas(data).lazy(), pa.table, duckdb.from_df]
    + [lambda data, orient=orient: data.to_dict(orient) for orient in ("list", "records")],
)
def test_every_frame_gives_the_same_rows(convert):
    errors = reporter.find_errors(convert(FRAME), score="p")
    pd.testing.assert_frame_equal(errors, FRAME.iloc[[2, 3, 0]])


@pytest.mark.parametrize("extension", ["csv", "parquet", "jsonl", "xlsx"])
def test_every_file_gives_the_same_rows(extension, tmp_path):
    path = tmp_path / f"data.{extension}"
    if extension == "jsonl":
        FRAME.to_json(path, orient="records", lines=True)
    else:
        getattr(FRAME, f"to_{extension.replace('xlsx', 'excel')}")(path, index=False)
    errors = reporter.find_errors(path, score="p")
    pd.testing.assert_frame_equal(errors, FRAME.iloc[[2, 3, 0]], check_dtype=extension != "xlsx")


def test_text_that_only_resembles_numbers_is_unchanged(tmp_path):
    columns = {
        "version": ["1.1", "1.10"],
        "phone": ["+4412", "+4413"],
        "card": ["12345678901234567890", "1"],
        "well": ["2E1", "3"],
        "country": ["NA", "DE"],
    }
    pd.DataFrame({"actual": [0, 1], "predicted": [1, 0]} | columns).to_csv(
        tmp_path / "a.csv", index=False
    )
    assert reporter.find_errors(tmp_path / "a.csv")[list(columns)].to_dict("list") == columns


def test_large_integers_beside_nulls_are_exact():
    data = pl.DataFrame({"actual": [0, 1], "predicted": [1, 0], "key": [2**60 + 1, None]})
    assert reporter.find_errors(data).key[0] == 2**60 + 1


def test_nested_fields_are_not_repeated_as_columns():
    records = [{"doc": {"gold": gold}, "predicted": "a"} for gold in "ab"]
    errors = reporter.find_errors(records, reference="doc.gold", positive="a")
    assert errors.to_dict("records") == records[1:]


def test_skipped_lines_and_filters_leave_rows_aligned(tmp_path):
    header, *rows = CSV.splitlines()
    lines = [
        "Export",
        header,
        rows[0],
        "",
        "junk,x,y,z,0",
        *rows[1:3],
        header,
        *rows[3:],
        "Source: CRM",
    ]
    path = write_file(tmp_path / "data.csv", "\n".join(lines))
    assert reporter.find_errors(path, score="p", skip_rows=[5]).code.tolist() == ERROR_CODES
    errors = reporter.find_errors(path, score="p", skip_rows=[5], where={"actual": 1})
    assert errors.code.tolist() == ERROR_CODES[1:]


@pytest.mark.parametrize(
    "options", [{"threshold": 0.08}, {"threshold": "max f1", "threshold_sample": "train"}], ids=str
)
def test_rows_are_those_that_the_report_counts(options):
    options = {"score": "forest", "sample": "split", **options}
    errors, report = reporter.find_errors(LOANS, **options), evaluate(LOANS, **options)
    expected = pd.read_csv(LOANS).query(
        f"split == 'test' and (forest >= {report.threshold}) != actual"
    )
    assert sorted(errors.index) == expected.index.tolist()
    assert len(errors) == report["error_rate"].numerator
    assert (errors.predicted == 1 - errors.actual).all()


@pytest.mark.parametrize(
    ("scores", "options"),
    [
        (1 - FRAME.p, {"score_of": 0}),
        (FRAME.p * 1000 + 300, {}),
        (np.maximum(FRAME.p, 1 - FRAME.p), {"score_of": "prediction"}),
    ],
    ids=["other class", "points", "confidence"],
)
def test_order_is_by_confidence_on_any_scale(scores, options):
    errors = reporter.find_errors(FRAME.assign(p=scores), score="p", **options)
    assert errors.code.tolist() == ERROR_CODES


def test_rows_without_a_score_are_last_or_in_input_order():
    data = FRAME.assign(p=FRAME.p.mask(FRAME.code == "009"))
    assert reporter.find_errors(data, score="p").code.tolist() == ["010", "007", "009"]
    assert reporter.find_errors(FRAME).code.tolist() == ["007", "009", "010"]


def test_multiclass_errors_are_ordered_by_the_predicted_class_score():
    data = pd.read_csv(DIGITS)
    errors = reporter.find_errors(data, score="score_{class}")
    assert sorted(errors.index) == data.index[data.truth != data.prediction].tolist()
    expected = [row[f"score_{int(row.prediction)}"] for _, row in errors.iterrows()]
    assert errors.confidence.tolist() == expected == sorted(expected, reverse=True)


def test_iterators_are_read_once():
    errors = reporter.find_errors({"actual": iter([0, 1])}, prediction=iter([1, 1]))
    assert errors.to_dict("records") == [{"actual": 0, "prediction": 1}]


def test_arrays_become_columns():
    scores = np.array([[0.2, 0.7, 0.1], [0.1, 0.0, 0.9], [0.1, 0.1, 0.8]])
    errors = reporter.find_errors(
        reference=pd.Series(list("abc"), index=[7, 8, 9]), score=scores, score_classes=list("abc")
    )
    assert errors[["reference", "predicted", "confidence"]].to_dict("index") == {
        8: {"reference": "b", "predicted": "c", "confidence": 0.9},
        7: {"reference": "a", "predicted": "b", "confidence": 0.7},
    }


@pytest.mark.parametrize(("unanswered", "codes"), [(None, ["009", "010"]), ("wrong", ERROR_CODES)])
@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas])
def test_truth_columns_are_joined(unanswered, codes, convert):
    truth = FRAME[["code", "actual", "balance"]][::-1]
    data = convert(FRAME[["code", "predicted", "p"]][1:])
    errors = reporter.find_errors(data, truth=truth, id="code", score="p", unanswered=unanswered)
    assert list(errors.columns) == ["code", "predicted", "p", "actual", "balance"]
    assert errors.code.tolist() == codes
    assert errors.balance.tolist() == [-4, 8, -12.5][: len(codes)]


def test_added_column_replaces_none_of_the_input():
    data = FRAME.assign(predicted="keep")
    errors = reporter.find_errors(data, score="p", threshold=0.5)
    assert (errors.predicted.tolist(), errors.predicted_.tolist()) == (["keep"] * 3, [1, 0, 0])
    assert "predicted_" not in data


def test_perfect_model_has_an_empty_frame(tmp_path, capsys):
    path = write_file(tmp_path / "data.csv", "actual,p\n0,0.1\n1,0.9\n")
    assert reporter.find_errors(path, score="p", threshold=0.5).shape == (0, 3)
    rows = read_command_output(capsys, path, "--score", "p", "--threshold", "0.5")
    assert rows == [["actual", "p", "predicted"]]


def test_unusable_input_is_rejected():
    with raises_input_error("set `threshold=`"):
        reporter.find_errors(FRAME.drop(columns="predicted"), score="p")
    with raises_input_error("has no rows"):
        reporter.find_errors(reporter.from_table([[6, 4], [2, 8]], rows="reference"))
    with raises_input_error("differ in length"):
        reporter.find_errors({"actual": [0, 1], "predicted": [1, 0], "x": [1]})
    with pytest.raises(TypeError, match="scoer"):
        reporter.find_errors(FRAME, scoer="p")


def test_command_writes_the_cells_as_they_were(tmp_path):
    write_file(tmp_path / "data.csv")
    config = write_file(tmp_path / "review.toml", 'data = "data.csv"\nscore = "p"\ntitle = "T"')
    assert main(["errors", "--config", config, "-o", str(tmp_path / "errors.csv")]) == 0
    lines = CSV.splitlines()
    assert (tmp_path / "errors.csv").read_text().splitlines() == [lines[i] for i in (0, 3, 4, 1)]


def test_command_lists_multilabel_errors(tmp_path, capsys):
    path = write_file(tmp_path / "tags.csv", "actual,predicted\na/b,a\nb,b\na,a/b\n")
    assert read_command_output(capsys, path, "--multilabel", "--label-separator", "/") == [
        ["actual", "predicted", "false_negatives", "false_positives"],
        ["a/b", "a", "b", ""],
        ["a", "a/b", "", "b"],
    ]


@pytest.mark.parametrize("extension", ["csv", "parquet"])
def test_command_writes_no_formula(extension, tmp_path, capsys):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "＝1", '=T("a,b")', "-1-1"]
    literals = ["-3", "-0.5", "-1e-07", "a=b", "a\nb"]
    texts = formulas + literals
    actual = np.arange(len(texts)) % 2
    data = pd.DataFrame({"=head": texts, "actual": actual, "predicted": 1 - actual, "x": -1.5})
    path = tmp_path / f"data.{extension}"
    getattr(data, f"to_{extension}")(path, index=False)
    header, *rows = read_command_output(capsys, str(path))
    assert header[0] == "'=head"
    assert [row[0] for row in rows] == [f"'{text}" for text in formulas] + literals
    assert {row[3] for row in rows} == {"-1.5"}


def test_command_never_overwrites_an_input(tmp_path, capsys):
    (tmp_path / "parts").mkdir()
    path, part = write_file(tmp_path / "data.csv"), write_file(tmp_path / "parts" / "part.csv")
    (tmp_path / "link.csv").symlink_to(path)
    for arguments in (
        [path, "-o", path],
        [path, "-o", str(tmp_path / "link.csv")],
        [part, "--truth", path, "--id", "code", "-o", path],
        [str(tmp_path / "parts"), "-o", part],
    ):
        assert main(["errors", *arguments]) == 2
        assert "choose a different output path" in capsys.readouterr().err
    assert {file.read_text() for file in tmp_path.rglob("*.csv")} == {CSV}


def test_predictions_without_scores_need_no_positive_class():
    errors = reporter.find_errors(reference=["cat", "dog", "dog"], prediction=["cat", "cat", "dog"])
    assert errors.index.tolist() == [1]
