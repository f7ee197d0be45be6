"""A line is skipped only on structural evidence, and is then reported by its number."""

import re
from collections import Counter

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import reporter
from helpers import evaluate, evaluate_to_dict, get_estimate, raises_input_error
from label_counts import aggregate_source, count_label_pairs, parse_label_pairs, to_multiline_text

TEXT_FORMATS = ["csv", "tsv", "xlsx"]
TYPED_FORMATS = ["frame", "parquet", "feather", "jsonl"]
BINARY_ROWS = "1,1 / 1,1 / 1,0 / 0,0 / 0,1 / 0,0 / 1,1"
FREE_TEXT_OPTIONS = {"levels": ["a", "b"], "unanswered": "wrong"}
TEXT_ROWS = "no,no / yes,yes / no,yes / yes,no / no,no / yes,yes"


def write_table(directory, file_format, header, rows):
    frame = pd.DataFrame(rows, columns=header)
    path = directory / f"data.{file_format}"
    match file_format:
        case "frame":
            return frame
        case "csv" | "tsv":
            frame.to_csv(path, index=False, sep="," if file_format == "csv" else "\t")
        case "xlsx":
            frame.to_excel(path, index=False)
        case "parquet":
            frame.to_parquet(path)
        case "feather":
            frame.to_feather(path)
        case "jsonl":
            frame.to_json(path, orient="records", lines=True)
    return path


def split_rows(text):
    return [[cell or None for cell in line.split(",")] for line in text.split(" / ")]


def count_pairs(rows):
    return Counter(map(tuple, rows))


def get_skipped_lines(data, **options):
    skipped_lines = aggregate_source(data, **options).origin.skipped_lines
    return {skipped.reason: list(skipped.line_numbers) for skipped in skipped_lines}


@pytest.mark.parametrize("file_format", TEXT_FORMATS + TYPED_FORMATS)
@pytest.mark.parametrize("pair", ["Target,Target Corp", "gold,unknown", "Reference,Other"])
def test_classes_named_like_columns_are_counted(pair, file_format, tmp_path):
    rows = split_rows("a,a / b,b / c,c") * 100 + split_rows(pair) * 80
    result = evaluate_to_dict(write_table(tmp_path, file_format, ["actual", "predicted"], rows))
    assert result["rows"] == {"read": 380, "used": 380, "dropped": 0}
    assert get_estimate(result, "accuracy") == 300 / 380


def test_a_class_named_like_its_own_column_is_counted(write_temporary_file):
    body = "ham,0.1,0.8,0.1\npromo,0.1,0.1,0.8\n" * 450 + "spam,0.1,0.8,0.1\n" * 100
    path = write_temporary_file("spam,p_spam,p_ham,p_promo\n" + body)
    assert evaluate(path, reference="spam", score="p_{class}")["accuracy"].estimate == 0.9


def test_a_truth_file_with_a_class_named_like_its_column(write_temporary_file):
    truth = write_temporary_file(
        to_multiline_text("id,fraud / 1,ok / 2,fraud / 3,ok / 4,fraud"), "truth.csv"
    )
    data = write_temporary_file(to_multiline_text("id,pred / 1,ok / 2,ok / 3,ok / 4,fraud"))
    assert count_label_pairs(data, truth=truth, id="id") == parse_label_pairs(
        "ok>ok ok>ok fraud>ok fraud>fraud"
    )


@pytest.mark.parametrize("file_format", TEXT_FORMATS + TYPED_FORMATS)
def test_rare_classes_with_missing_predictions_are_not_footnotes(file_format, tmp_path):
    incomplete_rows = [[f"rare class number{index}", None] for index in range(30)]
    rows = [*split_rows(TEXT_ROWS), *incomplete_rows, *split_rows(TEXT_ROWS)]
    data = write_table(tmp_path, file_format, ["actual", "predicted"], rows)
    assert count_label_pairs(data) == count_pairs(rows)
    assert not evaluate(data, require="answer_rate>=1").passed


@pytest.mark.parametrize("file_format", TYPED_FORMATS)
@pytest.mark.parametrize(
    "text",
    [
        f"other,other / {BINARY_ROWS}",
        f"<unk>,<pad> / {TEXT_ROWS}",
        f"{TEXT_ROWS} / actual,predicted / {TEXT_ROWS}",
        f"{TEXT_ROWS} / Source: CRM,",
        f"{TEXT_ROWS} / Total,6",
    ],
)
def test_every_row_of_a_typed_source_is_data(text, file_format, tmp_path):
    rows = split_rows(text)
    data = write_table(tmp_path, file_format, ["actual", "predicted"], rows)
    assert count_label_pairs(data) == count_pairs(rows)


def test_a_last_row_of_fractions_in_a_frame_is_data():
    frame = pd.DataFrame({"actual": [1, 2, 1, 2, 3.5], "predicted": [1, 2, 2, 2, 1.5]})
    assert count_label_pairs(frame, levels=[1, 1.5, 2, 3.5])["3.5", "1.5"] == 1
    with raises_input_error("appear to be scores"):
        count_label_pairs(frame.assign(actual=[1, 2, 1, 2, 3]))
    assert count_label_pairs(frame).total() == 5


@pytest.mark.parametrize("file_format", TEXT_FORMATS)
@pytest.mark.parametrize(
    ("text", "line_numbers"),
    [
        (f"no yes,no yes / class,meta / {TEXT_ROWS}", [2, 3]),
        (f"discrete,discrete / {TEXT_ROWS}", [2]),
        (f"string,string / {TEXT_ROWS}", [2]),
        (f"<chr>,<chr> / {TEXT_ROWS}", [2]),
        (f"---,:---: / {TEXT_ROWS}", [2]),
        (f"human,gpt4 / {TEXT_ROWS}", [2]),
        (f"first,first / {BINARY_ROWS}", [2]),
        (f"{TEXT_ROWS} / Accuracy,67%", [8]),
        (f"{TEXT_ROWS} / Correct,4", [8]),
        (f"{TEXT_ROWS} / Total,5", [8]),
        (f"{TEXT_ROWS} / Precision,0.8 / Recall,0.8", [8, 9]),
        (f"{BINARY_ROWS} / Mean,1", [9]),
        (f"{BINARY_ROWS} / 0.57,0.57", [9]),
        (f"{TEXT_ROWS} / maybe,", [8]),
        (f"{TEXT_ROWS} / owl,hawk", [8]),
        (f"{TEXT_ROWS} / Source,CRM", [8]),
        (f"{TEXT_ROWS} / Date,2027-01-02", [8]),
        (f"-,- / {TEXT_ROWS}", [2]),
        (f"label,label / {TEXT_ROWS}", [2]),
        (f"True class,Model output / {TEXT_ROWS} / emu,no / {TEXT_ROWS}", [2]),
        (f"{TEXT_ROWS} / y_true,y_pred / {TEXT_ROWS}", [8]),
        (f"{TEXT_ROWS} / predicted,actual / {TEXT_ROWS}", [8]),
    ],
)
def test_an_anomalous_line_is_an_error_until_it_is_skipped(
    text, line_numbers, file_format, tmp_path
):
    rows = split_rows(text)
    path = write_table(tmp_path, file_format, ["actual", "predicted"], rows)
    with raises_input_error(r"`skip_rows=`.*`levels=`") as error:
        count_label_pairs(path)
    assert list(map(int, re.findall(r"line (\d+)", str(error.value)))) == line_numbers
    data_rows = [row for number, row in enumerate(rows, 2) if number not in line_numbers]
    assert count_label_pairs(path, skip_rows=line_numbers) == count_pairs(data_rows)
    assert get_skipped_lines(path, skip_rows=line_numbers) == {"skip_rows": line_numbers}
    levels = sorted({cell for row in rows for cell in row if cell})
    assert count_label_pairs(path, levels=levels) == count_pairs(rows)


@pytest.mark.parametrize(
    "text",
    [
        f"{BINARY_ROWS} / other,other",
        f"{BINARY_ROWS} / other,1",
        f"{BINARY_ROWS} / 1,junk",
        f"{TEXT_ROWS} / maybe,maybe",
        f"7,7 / {TEXT_ROWS}",
        "1,1 / 1,1 / 0,0 / 2,2",
        "x,x / 1,1 / 2,2 / 3,3",
        "1,1 / 2,2 / 3,3 / 6,6",
        "0,0 / " * 9 + "1,1 / " * 3 + "2,2 / 5,5",
        "Good,Good / Poor,Poor / " * 5 + "Average,Average",
        "Tax: VAT,Tax: VAT / IT: login,IT: login / " * 5 + "Legal: privacy,Legal: privacy",
        "Legal: privacy,Legal: privacy" + " / Tax: VAT,Tax: VAT / IT: login,IT: login" * 5,
        "*,* / **,** / " * 5 + "***,***",
        "0%,0% / 50%,50% / " * 5 + "100%,100%",
        f"{TEXT_ROWS}" + " / a very rare class," * 10,
    ],
)
def test_a_rare_first_or_last_class_is_data(text, write_temporary_file):
    assert count_label_pairs(
        write_temporary_file(to_multiline_text(f"truth,pred / {text}"))
    ) == count_pairs(split_rows(text))


@pytest.mark.parametrize(
    ("ending", "skipped_lines"),
    [
        ("Total,5,5", {"total": [9]}),
        (",5,5", {"total": [9]}),
        (",Total,5", {"total": [9]}),
        ("Grand Total:,5,5 /  / Source: CRM", {"total": [9], "blank": [10], "footnote": [11]}),
        ("(7 rows)", {"footnote": [9]}),
        ("Made by the risk team,, / ,# end,", {"footnote": [9, 10]}),
    ],
)
def test_footnotes_and_verified_totals_are_skipped(ending, skipped_lines, write_temporary_file):
    path = write_temporary_file(
        to_multiline_text("key,truth,pred / " + "x,1,1 / " * 5 + "x,0,0 / " * 2 + ending)
    )
    assert get_skipped_lines(path) == skipped_lines
    excluded_count = len(skipped_lines.get("total", []) + skipped_lines.get("footnote", []))
    assert count_label_pairs(path) == parse_label_pairs(
        "1>1 " * 5 + "0>0 " * 2 + "> " * excluded_count
    )


@pytest.mark.parametrize("file_format", TEXT_FORMATS)
@pytest.mark.parametrize("missing_prediction_count", [2, 19, 25])
def test_trailing_rows_without_model_output_have_missing_predictions(
    missing_prediction_count, file_format, tmp_path
):
    rows = split_rows("cat,cat,0.9 / dog,dog,0.8 / owl,cat,0.5") * 5
    rows += split_rows("fox,,") * missing_prediction_count
    path = write_table(tmp_path, file_format, ["actual", "predicted", "score"], rows)
    assert count_label_pairs(path) == count_pairs(row[:2] for row in rows)
    assert not evaluate(path, require="answer_rate>=1").passed


@pytest.mark.parametrize(
    ("text", "options", "line_number"),
    [
        ("actual,p / " + "no,0.1 / " * 5 + "yes,", {"score": "p", "threshold": 0.5}, 7),
        ("actual,pred / " + "Tax: VAT,IT: login / " * 5 + "Legal: privacy,", {}, 7),
        ("actual,pred,p / -,-,- / " + "no,no,0.1 / yes,yes,0.9 / " * 3, {"score": "p"}, 2),
    ],
    ids=["rare class without a score", "class with a colon", "units above scores"],
)
def test_an_ambiguous_row_reports_its_line(text, options, line_number, write_temporary_file):
    with raises_input_error(f"line {line_number} .*`skip_rows=`"):
        evaluate(write_temporary_file(to_multiline_text(text)), **options)


@pytest.mark.parametrize(
    ("id_prefix", "reference", "prediction", "options", "expected"),
    [
        ("q", "a", "", {}, ("a", None)),
        ("q", "", "a", {}, (None, "a")),
        ("", "a", "Answer: a", FREE_TEXT_OPTIONS, ("a", None)),
        ("", "a", "0.5", FREE_TEXT_OPTIONS, ("a", None)),
        ("", "Total", "Total", {"levels": ["a", "b", "Total"]}, ("Total", "Total")),
    ],
)
def test_a_last_row_with_an_id_is_joined(
    id_prefix, reference, prediction, options, expected, write_temporary_file
):
    body = "".join(f"{id_prefix}{i},{label}\n" for i, label in enumerate("ab" * 3))
    truth = write_temporary_file(f"id,actual\n{body}{id_prefix}6,{reference}\n", "truth.csv")
    data = write_temporary_file(f"id,predicted\n{body}{id_prefix}6,{prediction}\n")
    actual = count_label_pairs(data, truth=truth, id="id", **options)
    assert actual == {("a", "a"): 3, ("b", "b"): 3, expected: 1}


def test_an_id_that_equals_the_row_count_does_not_identify_a_total_row(write_temporary_file):
    body = "".join(f"{i},{label}\n" for i, label in enumerate("ab" * 3))
    truth = write_temporary_file(f"id,actual\n{body}6,Total\n", "truth.csv")
    with raises_input_error("line 8 of truth.csv"):
        count_label_pairs(write_temporary_file(f"id,predicted\n{body}"), truth=truth, id="id")


def test_a_free_text_last_prediction_is_paired_by_position(write_temporary_file):
    truth = write_temporary_file(to_multiline_text("actual / a / b / a"), "truth.csv")
    data = write_temporary_file(to_multiline_text("predicted / a / b / Answer: a"))
    actual = count_label_pairs(data, truth=truth, **FREE_TEXT_OPTIONS)
    assert actual == parse_label_pairs("a>a b>b a>")


@pytest.mark.parametrize(
    ("last_row", "options", "expected"),
    [("total,a,42", FREE_TEXT_OPTIONS, "a>"), ("average,c,c", {}, "c>c")],
)
def test_a_summary_word_in_free_text_keeps_the_last_row(
    last_row, options, expected, write_temporary_file
):
    path = write_temporary_file("text,actual,predicted\n" + "x,a,a\ny,b,b\n" * 3 + last_row)
    assert count_label_pairs(path, **options) == parse_label_pairs("a>a b>b " * 3 + expected)


def test_an_anomalous_row_that_where_excludes_is_accepted(write_temporary_file):
    text = "model,actual,predicted\nold,fox,wolf\n" + "new,a,a\nnew,b,b\n" * 3 + "old,Mean,0.5\n"
    actual = count_label_pairs(write_temporary_file(text), where={"model": "new"})
    assert actual == parse_label_pairs("a>a b>b " * 3)


@pytest.mark.parametrize(
    ("ending", "line_numbers"),
    [("truth,pred", [8]), (f"truth,pred / truth,pred / {TEXT_ROWS}", [8, 9])],
)
def test_the_header_of_an_empty_shard_is_skipped(ending, line_numbers, write_temporary_file):
    path = write_temporary_file(to_multiline_text(f"truth,pred / {TEXT_ROWS} / {ending}"))
    assert get_skipped_lines(path) == {"repeated header": line_numbers}


def test_a_total_is_verified_by_a_column_that_is_not_evaluated(write_temporary_file):
    text = "truth,pred,amount / a,a,1.5 / b,b,2 / a,b,4 / b,a,1 / Total,,"
    assert get_skipped_lines(write_temporary_file(to_multiline_text(text + "8.5"))) == {
        "total": [6]
    }
    with raises_input_error("line 6"):
        count_label_pairs(write_temporary_file(to_multiline_text(text + "9")))


def test_a_total_that_equals_a_class_is_an_error(write_temporary_file):
    with raises_input_error("line 5"):
        count_label_pairs(
            write_temporary_file(
                to_multiline_text("key,truth,pred / a,0,0 / b,1,1 / c,0,0 / Total,1,1")
            )
        )


@pytest.mark.parametrize("file_format", TEXT_FORMATS)
def test_the_word_total_in_free_text_changes_nothing(file_format, tmp_path):
    rows = split_rows("Total,3,2 / Invoice,1,1 / Date,2,2 / Due,3,3 / Sum,3,1 / Total,3,3")
    path = write_table(tmp_path, file_format, ["text", "truth", "pred"], rows)
    assert count_label_pairs(path) == count_pairs(row[1:] for row in rows)


@pytest.mark.parametrize("header", ["\ufefftruth,pred", '"Truth","Pred"'])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_each_skipped_line_is_reported(header, line_end, write_temporary_file):
    text = f'Results /  / truth,pred / a,a / , / b,"a" / {header} / b,b / a,b / Source: CRM'
    path = write_temporary_file(to_multiline_text(text).replace("\n", line_end))
    assert count_label_pairs(path) == parse_label_pairs("a>a b>a b>b a>b > >")
    assert get_skipped_lines(path) == {
        "above header": [1],
        "blank": [5],
        "repeated header": [7],
        "footnote": [10],
    }


def test_line_numbers_account_for_quoted_line_breaks(write_temporary_file):
    text = 'truth,text,pred / a,"x / y",a /  / b,z,b / truth,text,pred / a," / ",b / Source: CRM'
    expected = {"blank": [4], "repeated header": [6], "footnote": [9]}
    assert get_skipped_lines(write_temporary_file(to_multiline_text(text))) == expected


def test_a_header_that_may_be_an_observation_is_an_error(write_temporary_file):
    path = write_temporary_file(
        to_multiline_text("gold,silver / gold,gold / gold,silver / silver,silver")
    )
    with raises_input_error("line 3.*`levels=`"):
        count_label_pairs(path, prediction="silver")
    assert count_label_pairs(path, prediction="silver", levels=["gold", "silver"]).total() == 3


def test_observations_above_the_header_are_an_error(write_temporary_file):
    with raises_input_error("line 2.*precedes the header"):
        count_label_pairs(
            write_temporary_file(
                to_multiline_text(f"first,second / {TEXT_ROWS} / target,predicted / {TEXT_ROWS}")
            )
        )


def test_a_comment_among_the_rows_is_an_error(write_temporary_file):
    with raises_input_error("line 3.*`skip_rows=`"):
        count_label_pairs(
            write_temporary_file(to_multiline_text("truth,pred / a,a / # second batch / b,b"))
        )


def test_a_sheet_row_of_only_an_error_is_excluded(tmp_path):
    book = openpyxl.Workbook()
    for cells in [("truth", "pred"), (1, 1), ("#N/A",), (0, 0), ("#N/A", "#N/A")]:
        book.active.append(cells)
    book.save(tmp_path / "book.xlsx")
    assert evaluate_to_dict(tmp_path / "book.xlsx")["rows"] == {"read": 4, "used": 2, "dropped": 2}


def test_skip_rows_is_applied_by_the_command_and_by_verify(
    write_temporary_file, run_command, tmp_path
):
    path = write_temporary_file(
        to_multiline_text(f'churn,Tree / no yes,no yes / class,"meta / {TEXT_ROWS}')
    )
    arguments = [path, "--reference", "churn", "--prediction", "Tree", "--skip-rows", "2,3"]
    assert "Accuracy : 0.6667" in run_command("matrix", *arguments).out
    assert run_command("report", *arguments, "-o", tmp_path / "report.json").status == 0
    assert reporter.verify(tmp_path / "report.json", path)


@pytest.mark.parametrize(
    ("file_format", "skip_rows", "message"),
    [
        ("csv", [8], "ends at line 7"),
        ("xlsx", [8], "ends at line 7"),
        ("csv", [0], "1-based line numbers.*got ‘0’"),
        ("csv", 2, "list of 1-based line numbers.*got ‘2’"),
        ("frame", [2], "applies only to a single CSV file or sheet"),
        ("jsonl", [2], "applies only to a single CSV file or sheet"),
    ],
)
def test_invalid_skip_rows_raises_input_error(file_format, skip_rows, message, tmp_path):
    data = write_table(tmp_path, file_format, ["actual", "predicted"], split_rows(TEXT_ROWS))
    with raises_input_error(message):
        count_label_pairs(data, skip_rows=skip_rows)


HEADERS = [["actual", "predicted"], ["gold", "pred"], ["key", "label", "prediction"]]
CLASS_NAMES = [
    *["actual", "predicted", "gold", "pred", "label", "prediction", "key", "Target", "y_true"],
    *["Reference", "truth", "estimate", "string", "int64", "<chr>", "factor", "class", "meta"],
    *["Source: CRM", "Total", "Mean", "Accuracy", "Made by the risk team", "# end", "(3 rows)"],
    *["cat", "dog", "0", "1", "7", "---"],
]


@st.composite
def draw_table(draw):
    header = draw(st.sampled_from(HEADERS))
    classes = draw(st.lists(st.sampled_from(CLASS_NAMES), min_size=2, max_size=6, unique=True))
    rows = [[name, name] for name in classes[:2]] * draw(st.integers(1, 4))
    labels = st.sampled_from(classes)
    for _ in range(draw(st.integers(1, 5))):
        index = draw(st.sampled_from([0, len(rows) // 2, len(rows)]))
        rows[index:index] = [[draw(labels), draw(labels)]] * draw(st.sampled_from([1, 1, 3]))
    return header, rows


@pytest.mark.parametrize("file_format", TEXT_FORMATS + TYPED_FORMATS)
@settings(max_examples=60)
@given(table=draw_table())
def test_counts_are_those_written_or_an_error_names_the_line(file_format, table, tmp_path_factory):
    header, rows = table
    keyed_rows = [[f"k{index}", *row][-len(header) :] for index, row in enumerate(rows)]
    data = write_table(tmp_path_factory.mktemp("table"), file_format, header, keyed_rows)
    try:
        counts = count_label_pairs(data)
    except reporter.InputError as error:
        assert file_format in TEXT_FORMATS, error
        assert re.match(r"line \d+ of ", str(error)), error
        counts = count_label_pairs(data, levels=sorted({label for row in rows for label in row}))
    # A row that equals the whole header or is a proven total cannot be told from one.
    skipped_lines = {} if counts == count_pairs(rows) else get_skipped_lines(data)
    skipped_rows = [rows[number - 2] for numbers in skipped_lines.values() for number in numbers]
    assert all(row == header or "Total" in row or row == ["7", "7"] for row in skipped_rows)
    assert counts == count_pairs(rows) - count_pairs(skipped_rows) + parse_label_pairs(
        "> " * len(skipped_rows)
    )


@pytest.mark.parametrize("rows", ["no,no / yes,yes", "no,no / yes,yes / no,no", TEXT_ROWS])
@pytest.mark.parametrize("types", ["no yes,no yes", "d,d"])
def test_three_line_header_is_rejected_at_any_size(types, rows, write_temporary_file):
    path = write_temporary_file(to_multiline_text(f"truth,pred / {types} / class,meta / {rows}"))
    with raises_input_error(r"line 2 .*line 3.*`skip_rows=`"):
        count_label_pairs(path)
