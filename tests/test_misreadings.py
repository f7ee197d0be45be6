"""Input that is easily misread gives the correct result or raises an InputError."""

import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

from helpers import CREDIT, evaluate, evaluate_to_dict, get_estimate, raises_input_error
from label_counts import aggregate_source, count_label_pairs, parse_label_pairs, to_multiline_text
from reporter.io import files, parquet

WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "feather": lambda frame, path: frame.to_feather(path),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
}
FRAME = pd.DataFrame({"truth": [1, 0, 1], "pred": [1, 0, 0]})


@pytest.fixture(params=[*WRITERS, "frame"])
def to_source(request, tmp_path):
    def convert_frame(frame):
        if request.param == "frame":
            return frame
        WRITERS[request.param](frame, tmp_path / f"data.{request.param}")
        return tmp_path / f"data.{request.param}"

    return convert_frame


@pytest.mark.parametrize(
    "text",
    [
        'text,truth,pred / "I loved it,1,0 / bad,0,1 / meh,1,0 / so she said",1,1 / fine,0,0',
        'text,truth,pred / ",1,0 / ",0,1 / meh,1,0 / ok,1,1 / fine,0,0',
        'truth,pred,text / 1,0,"I loved it / 0,1,bad / 1,0,a 5" / 1,1,x / 0,0,fine',
        'truth,text,pred / 1,"so,0 / 0,good",1 / 1,meh,0 / 1,x,1 / 0,fine,0',
    ],
)
@pytest.mark.parametrize("separator", ",\t;")
def test_paired_stray_quotes_report_their_line(text, separator, write_temporary_file):
    with raises_input_error("line 2 of input.csv.*quote"):
        count_label_pairs(write_temporary_file(to_multiline_text(text).replace(",", separator)))


def test_unclosed_quotes_in_tsv_are_literal(write_temporary_file):
    text = 'text\ttruth\tpred / "Hi" she said\t1\t0 / "bad\t0\t1 / fine\t0\t0'
    assert count_label_pairs(write_temporary_file(to_multiline_text(text))) == parse_label_pairs(
        "1>0 0>1 0>0"
    )


@pytest.mark.parametrize(
    ("log_path", "format_name"),
    [
        ("_delta_log/0.json", "Delta"),
        ("metadata/v2.metadata.json", "Iceberg"),
        (".hoodie/x", "Hudi"),
    ],
)
@pytest.mark.parametrize("relative_path", [".", "data", "data/day=1"])
def test_transactional_table_directory_is_rejected(log_path, format_name, relative_path, tmp_path):
    (tmp_path / "data/day=1").mkdir(parents=True)
    FRAME.to_parquet(tmp_path / "data/day=1/part-0.parquet")
    (tmp_path / log_path).parent.mkdir()
    (tmp_path / log_path).touch()
    with raises_input_error(f"{format_name} format.*read the table with"):
        count_label_pairs(tmp_path / relative_path)


@pytest.mark.parametrize("max_rows", [0, 100])
def test_only_subdirectories_are_partition_columns(max_rows, tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "MAX_ROWS_IN_MEMORY", max_rows)
    directory = tmp_path / "pred=1" / "it's [a]*" / "region=all"
    FRAME.assign(region=list("nns")).to_parquet(directory, partition_cols=["region"])
    assert count_label_pairs(directory) == parse_label_pairs("1>1 0>0 1>0")
    assert aggregate_source(directory, by="region").groups["region"].names == ("n", "s")
    with raises_input_error("‘pred’ is both a column"):
        count_label_pairs(tmp_path)


def test_where_applies_to_unlabelled_first_and_last_rows():
    labels = [None, *["0", "1", "2+"] * 5, None, None]
    frame = pd.DataFrame({"truth": labels, "pred": labels, "k": ["b", *"a" * 15, "b", "b"]})
    aggregated = aggregate_source(frame, where={"k": "a"})
    assert (aggregated.row_counts.sum(), aggregated.unselected_row_count) == (15, 3)


def test_numpy_comment_header_is_read(tmp_path):
    np.savetxt(tmp_path / "a.csv", FRAME, delimiter=",", header="truth,pred")
    assert count_label_pairs(tmp_path / "a.csv") == parse_label_pairs("1>1 0>0 1>0")


def test_stray_quote_before_multiline_cell_reports_its_line(write_temporary_file):
    text = 'text,truth,note,pred / 5" x,a,"one / two" 6",a / x,b,y,b'
    with raises_input_error("line 2 of input.csv.*stray quote"):
        count_label_pairs(write_temporary_file(to_multiline_text(text)))


def test_last_row_shortened_by_stray_quotes_is_rejected(write_temporary_file):
    text = 'id,text,truth,pred,note / 1,x,a,a,x / 2,x,b,b,x / 3,"so,b,a,5" disk'
    with raises_input_error("line 4 of input.csv"):
        count_label_pairs(write_temporary_file(to_multiline_text(text)))


def test_last_row_of_class_named_total_is_counted(write_temporary_file):
    text = "truth,pred / Date,Date / Due,Date / Total,Due"
    assert count_label_pairs(write_temporary_file(to_multiline_text(text))) == parse_label_pairs(
        "Date>Date Due>Date Total>Due"
    )


def test_total_like_row_before_multiline_row_is_counted(write_temporary_file):
    text = 'truth,text,pred / 1,a,1 / 3,b,3 / 4,Total,4 / 3,"c / d",4'
    assert count_label_pairs(write_temporary_file(to_multiline_text(text))) == parse_label_pairs(
        "1>1 3>3 4>4 3>4"
    )


@pytest.mark.parametrize("cell", ["['a' 'b']", "{'a', 'b'}", "(2, 1)", "[1 0 1]", "[1. 0. 1.]"])
def test_python_collection_literals_are_rejected(cell, write_temporary_file):
    with raises_input_error("multiple labels per row"):
        count_label_pairs(write_temporary_file(f'truth,pred\n"{cell}","{cell}"\n'))


def test_classes_may_have_the_names_of_columns(write_temporary_file):
    text = "truth,pred / gold,silver / silver,silver / gold,gold / silver,gold"
    assert count_label_pairs(write_temporary_file(to_multiline_text(text))).total() == 4


@pytest.mark.parametrize("preceding_row_count", [0, 200, 50_000])
@pytest.mark.parametrize("option", ["weights", "counts"])
def test_ambiguous_thousands_separator_is_rejected_on_any_line(
    preceding_row_count, option, write_temporary_file
):
    path = write_temporary_file(
        "truth;pred;w\n" + "0;0;800\n" * preceding_row_count + "1;1;12.000\n0;1;5\n"
    )
    with raises_input_error("‘12.000’, in which the period may be a thousands separator"):
        count_label_pairs(path, **{option: "w"})


def test_ambiguous_thousands_separator_is_rejected_in_text_cells(tmp_path):
    FRAME.assign(text=["800", "1.200", "5"], number=1.125).to_excel(tmp_path / "a.xlsx")
    assert aggregate_source(tmp_path / "a.xlsx", weights="number").weight_sums.sum() == 3.375
    with raises_input_error("may be a thousands separator"):
        count_label_pairs(tmp_path / "a.xlsx", weights="text")


def test_series_with_mismatched_indexes_are_rejected():
    reference = pd.Series([0, 1, 1, 0], index=[1, 2, 3, 4])
    with raises_input_error("`truth=` and `id=`"):
        count_label_pairs(
            reference=reference, prediction=pd.Series([0, 1, 1, 1], index=[3, 4, 1, 9])
        )
    actual = count_label_pairs(reference=reference, prediction=pd.Series([0, 1, 1, 1]))
    assert actual == parse_label_pairs("0>0 1>1 1>1 0>1")


def test_confidence_column_requires_score_of(write_temporary_file):
    path = write_temporary_file(
        to_multiline_text("truth,pred,conf / 1,1,0.9 / 1,1,0.8 / 0,0,0.85 / 0,0,0.7")
    )
    with raises_input_error("`score_of=`"):
        evaluate_to_dict(path, score="conf")
    assert get_estimate(evaluate_to_dict(path, score="conf", score_of="prediction"), "roc_auc") == 1
    assert get_estimate(evaluate_to_dict(path, score="conf", score_of=1), "roc_auc") == 0.75


def test_scores_consistent_with_a_threshold_are_not_confidences(write_temporary_file):
    path = write_temporary_file(
        to_multiline_text("truth,pred,p / 1,1,0.9 / 1,0,0.8 / 0,1,0.85 / 0,0,0.7")
    )
    assert get_estimate(evaluate_to_dict(path, score="p"), "roc_auc") == 0.75


@pytest.mark.parametrize("tuning_columns", [["k"], ["alpha", "lambda"]])
def test_multiple_tuning_values_require_where(tuning_columns, to_source):
    frame = pd.DataFrame(
        {"pred": [*"abb"], "obs": [*"aba"], "rowIndex": [1, 2, 3], "Resample": "F1"}
    )
    frames = [
        frame.assign(**dict.fromkeys(tuning_columns, 5)),
        frame.assign(**dict.fromkeys(tuning_columns, 7), pred="a"),
    ]
    data = to_source(pd.concat(frames, ignore_index=True))
    with raises_input_error(f"‘{tuning_columns[-1]}’ with `where=`"):
        count_label_pairs(data)
    assert count_label_pairs(data, where={tuning_columns[0]: 5}) == parse_label_pairs("a>a b>b a>b")


@pytest.mark.parametrize("labels", [[["a", "b"], ["b"]], [[1, 1, 0], [0, 1, 0]], [[3, 1], [2]]])
def test_multilabel_rows_are_rejected(labels, to_source):
    with raises_input_error("multiple labels per row"):
        count_label_pairs(to_source(pd.DataFrame({"label": labels, "pred": labels[::-1]})))


def test_indicator_matrices_are_rejected():
    multilabel, one_hot = np.array([[1, 1, 0], [0, 1, 0]]), np.eye(3)
    with raises_input_error("multiple labels per row"):
        count_label_pairs(reference=multilabel, prediction=multilabel)
    with raises_input_error("argmax"):
        count_label_pairs(reference=one_hot, prediction=one_hot)


@pytest.mark.parametrize("dtype", ["float32", "Float32", "float32[pyarrow]", "float16"])
def test_low_precision_score_equal_to_threshold_is_positive(dtype):
    frame = pd.DataFrame({"truth": [1, 0, 0], "p": pd.Series([0.7, 0.1, None], dtype=dtype)})
    for data in (frame, pa.table(frame)):
        assert get_estimate(evaluate_to_dict(data, score="p", threshold=0.7), "sensitivity") == 1


def test_group_named_na_is_not_missing(to_source):
    frame = pd.DataFrame({"truth": [0, 1, 0, 1], "pred": 1, "region": ["EU", "NA", "APAC", None]})
    groups = aggregate_source(to_source(frame), by="region").groups
    assert groups["region"].names == ("APAC", "EU", "NA", "(missing)")


@pytest.mark.parametrize("cached_value", [b"<v />", b"<v>0</v>"])  # openpyxl, XlsxWriter
def test_uncalculated_formulas_are_rejected(cached_value, tmp_path):
    workbook = openpyxl.Workbook()
    for cells in [("truth", "p", "pred"), (1, 0.9, "=1*(B2>0.5)"), (0, 0.1, "=1*(B3>0.5)")]:
        workbook.active.append(cells)
    workbook.save(tmp_path / "a.xlsx")
    with (
        zipfile.ZipFile(tmp_path / "a.xlsx") as original_archive,
        zipfile.ZipFile(tmp_path / "b.xlsx", "w") as patched_archive,
    ):
        for name in original_archive.namelist():
            patched_archive.writestr(
                name,
                original_archive.read(name)
                .replace(b"<v />", cached_value)
                .replace(b"<v></v>", cached_value),
            )
    with raises_input_error("starting at cell C2, were never calculated; open the workbook"):
        count_label_pairs(tmp_path / "b.xlsx")


@pytest.mark.parametrize("error", ["#SPILL!", "#CALC!", "#N/A", "#BLOCKED!", "\\N"])
def test_spreadsheet_errors_and_database_nulls_are_missing(error, to_source):
    frame = pd.DataFrame({"truth": [*"aba"], "pred": ["a", "b", error]})
    assert count_label_pairs(to_source(frame)) == parse_label_pairs("a>a b>b a>")


@pytest.mark.parametrize("is_replaced", [True, False])
def test_file_modified_during_read_is_rejected(is_replaced, write_temporary_file, monkeypatch):
    path, open_delimited = write_temporary_file("truth,pred\n0,0\n1,1\n"), files.open_delimited

    def modify_and_open(*arguments):
        changed = write_temporary_file(
            "truth,pred\n0,1\n1,0\n1,1\n", "new.csv" if is_replaced else path.name
        )
        changed.replace(path)
        return open_delimited(*arguments)

    monkeypatch.setattr(files, "open_delimited", modify_and_open)
    with raises_input_error("was modified while being read"):
        evaluate(path)


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ("--prediction predicted --prediction old_predicted", "--baseline"),
        ("--reference actual --reference predicted", "--reference was passed more than once"),
        ("--names 0=a --names 0=b", "two names"),
        ("--where amount>=1000", "filter the rows in advance"),
        ("--names bad=default", "none of the keys of --names (‘bad’) is a label"),
        ("--where housing=Own,Rent", "repeat the option"),
        ("--by age_band,housing", "refers to multiple columns"),
    ],
)
def test_ineffective_option_exits_with_status_2(arguments, advice, run_command):
    result = run_command("report", CREDIT, *arguments.split())
    assert result.status == 2
    assert advice in result.err


@pytest.mark.parametrize("first_grouping", ["age", pd.Series([False, True, True], name="age")])
def test_duplicate_grouping_names_are_rejected(first_grouping):
    frame = FRAME.assign(age=[20, 50, 70])
    with raises_input_error("two groupings in `by=` are named ‘age’"):
        aggregate_source(frame, by=[first_grouping, frame["age"] > 60])
    assert list(aggregate_source(frame, by=["age", "age"]).groups) == ["age"]


def test_levels_mapping_error_suggests_names():
    with raises_input_error("`names=`"):
        evaluate(FRAME, levels={0: "cat", 1: "dog"})
