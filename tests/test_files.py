"""Reading of CSV, JSON, Parquet and Excel files, and the errors for invalid ones."""

import gzip
import hashlib

import pandas as pd
import pytest

from helpers import CREDIT, drop_provenance, evaluate_to_dict, get_estimate, raises_input_error

FRAME = pd.read_csv(CREDIT).head(40)[["actual", "predicted", "score", "housing", "amount"]]
PLAIN_CSV = FRAME.to_csv(index=False)
HEADER, *LINES = PLAIN_CSV.splitlines(keepends=True)
BODY = "".join(LINES)
OPTIONS = {"positive": "default", "score": "score", "by": "housing"}
EXPECTED = drop_provenance(evaluate_to_dict(FRAME, **OPTIONS))
JSON_LINES = FRAME.to_json(orient="records", lines=True)

VALID_FILES = {
    "clean": PLAIN_CSV,
    "semicolons and decimal commas": FRAME.to_csv(index=False, sep=";", decimal=","),
    "tabs and decimal commas": FRAME.to_csv(index=False, sep="\t", decimal=","),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "percentages": FRAME.assign(score=FRAME.score.map("{:.2%}".format)).to_csv(index=False),
    "byte-order mark": "\ufeff" + PLAIN_CSV,
    "CRLF": PLAIN_CSV.replace("\n", "\r\n"),
    "mixed line ends": PLAIN_CSV.replace("\n", "\r\n", 7),
    "no last line end": PLAIN_CSV.rstrip(),
    "blank rows": "\n\n" + HEADER + "\n   \n,,,,\n" + BODY + " , ,,,\n\n",
    "title": "Model results, May\n\n" + PLAIN_CSV,
    "padded title": "Model results,,,,\n,,,,\n" + PLAIN_CSV,
    "two-line title": '"Model\nresults"\r\n\r\n' + PLAIN_CSV.replace("\n", "\r\n"),
    "title with quotes": '"Model 2" results\n5" screen\n' + PLAIN_CSV,
    "sep line": "sep=;\n" + PLAIN_CSV.replace(",", ";"),
    "header case and spaces": " ACTUAL , Predicted,Score ,housing,amount\n" + BODY,
    "pandas index": FRAME.to_csv(),
    "write.csv": FRAME.to_csv(quoting=2),
    "write.table": HEADER + "".join(f"{i},{line}" for i, line in enumerate(LINES, 1)),
    "write.table with tabs": FRAME[::-1].to_csv(sep="\t", index_label=False),
    "trailing separators": PLAIN_CSV.replace("\n", ",\n"),
    "short rows": HEADER + "".join(line.rpartition(",")[0] + "\n" for line in LINES),
    "line break in a cell": FRAME.assign(note="a,\nb").to_csv(index=False) + "  \n",
    "gzip": gzip.compress(PLAIN_CSV.encode(), mtime=0),
    "JSON Lines": JSON_LINES,
    "JSON Lines from Windows": "\ufeff" + JSON_LINES.replace("\n", "\r\n\r\n"),
    "JSON array": FRAME.to_json(orient="records", indent=1),
    "Parquet": FRAME.to_parquet(),
}


@pytest.mark.parametrize("variant", VALID_FILES)
def test_file_variants_give_the_same_report(variant, write_temporary_file):
    assert (
        drop_provenance(
            evaluate_to_dict(write_temporary_file(VALID_FILES[variant], "INPUT.CSV"), **OPTIONS)
        )
        == EXPECTED
    )


@pytest.mark.parametrize("name", ["a*.csv", "a[1].csv", "a?.csv", 'it\'s "x".csv', "plain.csv.gz"])
def test_special_characters_in_file_name_are_literal(name, write_temporary_file):
    write_temporary_file("actual,predicted\nx,y\n", "a1.csv")
    report = evaluate_to_dict(write_temporary_file(PLAIN_CSV, name), **OPTIONS)
    assert drop_provenance(report) == EXPECTED
    assert report["input"]["name"] == name
    assert report["input"]["sha256"] == hashlib.sha256(PLAIN_CSV.encode()).hexdigest()


@pytest.mark.parametrize("variant", ["clean", "Parquet", "JSON Lines"])
def test_parent_directory_is_not_a_partition(variant, write_temporary_file, tmp_path):
    (tmp_path / "housing=x").mkdir()
    assert (
        drop_provenance(
            evaluate_to_dict(
                write_temporary_file(VALID_FILES[variant], "housing=x/data"), **OPTIONS
            )
        )
        == EXPECTED
    )


def test_partitioned_parquet_directory_is_read(tmp_path):
    FRAME.to_parquet(tmp_path, partition_cols=["housing"])
    (tmp_path / "_SUCCESS").touch()
    assert drop_provenance(evaluate_to_dict(tmp_path, **OPTIONS)) == EXPECTED


def test_data_sheet_is_detected_or_selected_by_name(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as workbook:
        pd.DataFrame({"Notes": ["read me"]}).to_excel(workbook, sheet_name="Cover")
        FRAME.to_excel(workbook, sheet_name="May", startrow=3, startcol=1)
    assert drop_provenance(evaluate_to_dict(path, **OPTIONS)) == EXPECTED
    with pd.ExcelWriter(path, engine="openpyxl", mode="a") as workbook:
        FRAME.head(9).to_excel(workbook, sheet_name="June")
    with raises_input_error("‘May’ and ‘June’.*sheet="):
        evaluate_to_dict(path, **OPTIONS)
    assert evaluate_to_dict(path, sheet="june", **OPTIONS)["rows"]["used"] == 9


def test_merged_cell_applies_to_each_of_its_rows(tmp_path):
    FRAME.set_index(["housing", "amount"]).sort_index().to_excel(tmp_path / "book.xlsx")
    assert drop_provenance(evaluate_to_dict(tmp_path / "book.xlsx", **OPTIONS)) == EXPECTED


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
@pytest.mark.parametrize("rows_before", [0, 5000])
def test_non_utf8_file_requires_encoding(encoding, rows_before, write_temporary_file):
    path = write_temporary_file(
        ("actual,predicted\n" + "no,no\n" * rows_before + "no,né\nné,no\n").encode(encoding)
    )
    with raises_input_error("encoding="):
        evaluate_to_dict(path, positive="né")
    assert evaluate_to_dict(path, positive="né", encoding=encoding)["classes"] == ["né", "no"]


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_column_type_is_inferred_from_all_rows(suffix, write_temporary_file):
    if suffix == "csv":
        text = "actual,pred\n" + "1,1\n" * 30_000 + "007,x\n1,1\n"
    else:
        text = '{"actual": 1, "pred": 1}\n' * 30_000 + '{"actual": "007", "pred": "x"}\n'
    assert evaluate_to_dict(write_temporary_file(text))["classes"] == ["007", "1", "x"]


@pytest.mark.parametrize("preceding_row_count", [3, 3000])
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1,0,x,y\n", "more cells"),
        ("1,0,x,,y\n", "more cells"),
        ('1,"0,x\n', "quote"),
        ('1,0,"x\n', "quote"),
    ],
)
@pytest.mark.parametrize("note", ["z", '"z\nz"'])
def test_malformed_row_reports_its_line(
    preceding_row_count, line, cause, note, write_temporary_file
):
    text = (
        f"actual,predicted,note\n0,0,{note}\n"
        + "0,1,z\n" * preceding_row_count
        + line
        + "1,1,z\n" * 5
    )
    with raises_input_error(
        f"line {preceding_row_count + 3 + note.count(chr(10))} of input.csv.*{cause}"
    ):
        evaluate_to_dict(write_temporary_file(text))


def test_stray_quotes_that_span_rows_are_rejected(write_temporary_file):
    with raises_input_error("encloses the rows"):
        evaluate_to_dict(write_temporary_file('actual,predicted\n0,0\n1,"1\n0,1\n1,1"\n1,0\n'))


def test_a_row_without_labels_is_counted(write_temporary_file):
    rows = evaluate_to_dict(
        write_temporary_file("id,actual,predicted\n1,0,0\n2,1,1\n3,,\n4,1\n,,\n")
    )["rows"]
    assert rows == {"read": 4, "used": 2, "dropped": 2}


@pytest.mark.parametrize(
    "footer", ["Source: CRM,,,,", ",Made by the risk team,,,", "Total,,,,", "# end,,,,"]
)
def test_footnote_is_excluded_without_changing_results(footer, write_temporary_file):
    report = evaluate_to_dict(write_temporary_file(PLAIN_CSV + footer), **OPTIONS)
    assert report["rows"]["dropped"] == 1
    assert all(report[part] == EXPECTED[part] for part in ("classes", "metrics", "groups"))


@pytest.mark.parametrize("method_name", ["to_csv", "to_excel"])
def test_total_row_is_excluded(method_name, tmp_path):
    frame = pd.DataFrame({"actual": [1, 0, 1, 0, 2], "pred": [1, 0, 0, 1, 2]}, [*"abcd", "Total"])
    getattr(frame, method_name)(tmp_path / "data.xlsx")
    report = evaluate_to_dict(tmp_path / "data.xlsx")
    assert report["classes"] == ["0", "1"]
    assert report["rows"]["dropped"] == 1
    assert get_estimate(report, "accuracy") == 0.5


@pytest.mark.parametrize(
    ("header", "pattern"),
    [("obs,pred,a,b", "{class}"), ("truth,.pred_class,.pred_a,.pred_b", ".pred_{class}")],
)
def test_caret_and_tidymodels_score_columns_are_read(header, pattern, write_temporary_file):
    path = write_temporary_file(header + "\na,a,0.9,0.1\nb,a,0.6,0.4\n")
    assert get_estimate(evaluate_to_dict(path, score=pattern, positive="b"), "roc_auc") == 1


def test_a_row_that_equals_a_numbered_header_is_data(write_temporary_file):
    assert (
        evaluate_to_dict(
            write_temporary_file("0,1\n0,1\n1,1\n0,0\n"), reference="0", prediction="1"
        )["rows"]["used"]
        == 3
    )


@pytest.mark.parametrize("method_name", ["to_csv", "to_parquet", "to_json", "to_excel"])
def test_column_names_may_contain_special_characters(method_name, tmp_path):
    names = ['the "truth"', "it's; DROP --/~.*"]
    path, write_options = (
        tmp_path / "data.xlsx",
        {"orient": "records"} if method_name == "to_json" else {},
    )
    getattr(pd.DataFrame([[0, 0], [1, 0]], columns=names), method_name)(path, **write_options)
    assert (
        get_estimate(evaluate_to_dict(path, reference=names[0], prediction=names[1]), "accuracy")
        == 0.5
    )


@pytest.mark.parametrize(
    ("weights", "specificity"), [("1 2 3 4", 1 / 3), ('"0,5" 1 "1,5" 0', 1 / 3), ("0 1 1 1", 0)]
)
def test_weights_are_read_from_a_file(weights, specificity, write_temporary_file):
    rows = "".join(map("{},{},{}\n".format, "0011", "0111", weights.split(), strict=True)) * 2
    assert (
        get_estimate(
            evaluate_to_dict(write_temporary_file("actual,pred,w\n" + rows), weights="w"),
            "specificity",
        )
        == specificity
    )


@pytest.mark.parametrize(
    ("content", "options", "match"),
    [
        ("", {}, "empty"),
        ("actual,predicted\n", {}, "no rows"),
        ('actual,pred,"note\n' + "0,0,x\n1,1,x\n" * 99, {}, "header.*quote"),
        (
            "actual;pred;w\n0;0;1.200\n1;1;800\n",
            {"weights": "w"},
            "thousands separator or a decimal",
        ),
        ("actual,pred,n\n0,0,50\n0,1,3\n1,0,4\n1,1,40\n", {}, "‘n’.*table="),
        ("a,b\n1,2\n", {}, "reference=.*‘a’ and ‘b’"),
        ("actual,truth,pred\n1,1,1\n", {}, "‘actual’ and ‘truth’ could each"),
        ("actual,actual,pred\n1,0,1\n", {}, "2 columns are named"),
        ("Title\n" + PLAIN_CSV, {"score": "p"}, "no column ‘p’.*‘housing’"),
        ("actual,pred,w\n0,0,1\n0,0,-1\n1,1,1\n", {"weights": "w"}, "negative"),
        ("actual,pred,w\n0,0,1\n0,0,\n1,1,1\n", {"weights": "w"}, "missing weight"),
        (
            'actual,pred,w\n0,0,"1,200"\n1,1,1\n',
            {"weights": "w"},
            "thousands separator or a decimal",
        ),
        ("actual,pred,s\n0,0,high\n1,1,1\n", {"score": "s"}, "‘high’, which is not a number"),
        ("actual,pred,s\n0,0,Inf\n1,1,1\n", {"score": "s"}, "infinite"),
        (PLAIN_CSV, {"score": [1, 2]}, "must be a column name"),
        (PLAIN_CSV, {"encoding": "klingon"}, "known text encoding.*got ‘klingon’"),
        (VALID_FILES["gzip"][:-30], {}, "cannot read"),
        (VALID_FILES["Parquet"][:-30], {}, "cannot read input.csv"),
        (JSON_LINES[:-30], {}, "cannot read input.csv"),
        (b"PK\x03\x04broken", {}, "spreadsheet"),
    ],
    ids=lambda x: repr(x)[:30].replace("\\x", ""),
)
def test_invalid_file_raises_input_error(content, options, match, write_temporary_file):
    with raises_input_error(match):
        evaluate_to_dict(write_temporary_file(content), **options)


def test_url_is_not_fetched():
    with raises_input_error("No such file"):
        evaluate_to_dict("http://localhost/data.csv")


def test_too_many_classes_error_names_the_column(write_temporary_file):
    with raises_input_error("column ‘id’ contains more than 10,000"):
        evaluate_to_dict(
            write_temporary_file("id,pred\n" + "".join(f"{i},1\n" for i in range(50_000))),
            reference="id",
        )


def test_nul_character_is_named_in_the_error(write_temporary_file):
    with raises_input_error("NUL character.*`encoding=`"):
        evaluate_to_dict(write_temporary_file("actual,predicted,note\n1,1,a\0b\n0,0,c\n"))
