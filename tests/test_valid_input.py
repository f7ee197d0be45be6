"""Unusual but valid input is read, and input that exceeds a limit raises an InputError."""

import bz2
import io
import lzma
import pickle
import warnings
import zipfile

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import reporter
from helpers import FIXTURES, evaluate_to_dict, get_estimate, get_finding_codes, raises_input_error
from label_counts import aggregate_source, count_label_pairs, parse_label_pairs, to_multiline_text
from reporter.io.csv import reader

FRAME = pd.DataFrame({"truth": [*"aabc"], "pred": [*"abbc"]})
COUNTS = parse_label_pairs("a>a a>b b>b c>c")
CSV = FRAME.to_csv(index=False).encode()
SCORES = [[0.7, 0.2, 0.1], [0.4, 0.5, 0.1], [0.1, 0.8, 0.1], [0.1, 0.3, 0.6]]
LOG_LOSS = pytest.approx(-np.log([0.7, 0.4, 0.8, 0.6]).mean())


def build_zip(*names):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, CSV)
    return buffer.getvalue()


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_line_breaks_in_text_across_many_blocks(end, write_temporary_file):
    text = 'Dear all,\n\nhe said "no", twice.\n' + "word " * 100
    frame = pd.concat([FRAME] * 2000).assign(text=text)
    path = write_temporary_file(frame.to_csv(index=False, lineterminator=end))
    assert count_label_pairs(path) == dict.fromkeys(COUNTS, 2000)


@pytest.mark.parametrize("cell", ["x" * 3_000_000, 'a,"b"\n' * 500_000], ids=["plain", "quoted"])
@pytest.mark.parametrize("row", [0, 3])
def test_large_cell_in_unused_column_is_accepted(cell, row, write_temporary_file):
    frame = FRAME.assign(text=[cell if i == row else "x" for i in range(4)])
    assert count_label_pairs(write_temporary_file(frame.to_csv(index=False))) == COUNTS


def test_row_over_size_limit_is_rejected(write_temporary_file, monkeypatch):
    monkeypatch.setattr(reader, "MAX_ROW_BYTES", 1 << 20)
    with raises_input_error("row that exceeds the limit of 1 MB"):
        count_label_pairs(
            write_temporary_file(FRAME.assign(text="x" * 2_500_000).to_csv(index=False))
        )


def test_unnamed_last_column_is_accepted(write_temporary_file):
    assert count_label_pairs(
        write_temporary_file(to_multiline_text("truth,pred, / a,a,1 / b,b,1 / b,a,1"))
    ) == parse_label_pairs("a>a b>b b>a")


@pytest.mark.parametrize(
    "container",
    [
        lambda frame, _: frame,
        lambda frame, _: frame.assign(p=list(np.array(SCORES))),
        lambda frame, _: pl.from_pandas(frame).lazy(),
        lambda frame, _: duckdb.from_arrow(pa.table(frame)),
        lambda frame, write_file: write_file(frame.to_parquet()),
        lambda frame, write_file: write_file(frame.to_json(orient="records", lines=True)),
        lambda frame, write_file: write_file(frame.to_csv()),
        lambda frame, write_file: write_file(frame.assign(p=list(np.array(SCORES))).to_csv()),
    ],
)
def test_probability_list_column_is_read(container, write_temporary_file):
    actual = evaluate_to_dict(container(FRAME.assign(p=SCORES), write_temporary_file), score="p")
    assert get_estimate(actual, "log_loss") == LOG_LOSS


@pytest.mark.parametrize("options", ["--score {class}", "--score a --score b --score c"])
def test_only_columns_that_name_a_class_are_scores(
    options, write_temporary_file, run_command, tmp_path
):
    frame = FRAME.join(pd.DataFrame(SCORES, columns=[*"abc"])).assign(k=0.01, Resample="Fold1")
    result = run_command(
        "report", write_temporary_file(frame.to_csv()), *options.split(), "-o", tmp_path / "r.json"
    )
    assert (result.status, result.err) == (0, "")
    assert float(reporter.load(tmp_path / "r.json")["log_loss"]) == LOG_LOSS


def test_score_columns_are_matched_through_names():
    numbered = FRAME.map("abc".index).join(pd.DataFrame(SCORES, columns=["p_a", "p_b", "p_c"]))
    with raises_input_error("`names=`"):
        evaluate_to_dict(numbered, score="p_{class}")
    actual = evaluate_to_dict(numbered, score="p_{class}", names={0: "a", 1: "b", 2: "c"})
    assert get_estimate(actual, "log_loss") == LOG_LOSS


@pytest.mark.parametrize(
    "header",
    [
        ["truth", ".pred_class"],
        ["target", "prediction_label"],
        ["target", "Prediction (target)"],
        ["Species", "Prediction (Species)"],
    ],
)
def test_column_names_of_other_tools_are_recognized(header):
    assert count_label_pairs(FRAME.set_axis(header, axis=1)) == COUNTS


def test_error_lists_most_similar_columns_first():
    frame = pd.DataFrame(0, [0], [*(f"x{i}" for i in range(50)), "truth", "bert_pred"])
    with raises_input_error("the columns are ‘bert_pred’"):
        count_label_pairs(frame)


def test_spark_csv_directory(write_temporary_file, tmp_path):
    write_temporary_file(
        to_multiline_text(r'text,truth,pred / "say \"hi\", then",a,a / "5\"",a,b'),
        "part-00000-x.csv",
    )
    write_temporary_file(
        to_multiline_text(r'text,truth,pred / "\"",b,b / plain,c,c'), "part-00001-x.csv"
    )
    for other in ("_SUCCESS", ".part-00000-x.csv.crc", "part-00002-x.csv"):
        write_temporary_file("", other)
    assert count_label_pairs(tmp_path) == COUNTS


OTHER_FORMATS = {
    "write.table": to_multiline_text(
        '"truth" "pred" / "1" "a" "a" / "2" "a" "b" / "3" "b" "b" / "4" "c" "c"'
    ),
    "ods": (FIXTURES / "small.ods").read_bytes(),
    "zip": build_zip("data.csv"),
    "bz2": bz2.compress(CSV),
    "xz": lzma.compress(CSV),
    "zst": pa.compress(CSV, "zstd", asbytes=True),
    **{x: FRAME.to_json(orient=x) for x in ("columns", "split", "table", "records")},
}


@pytest.mark.parametrize("kind", OTHER_FORMATS)
def test_format_is_detected_from_content(kind, write_temporary_file):
    assert count_label_pairs(write_temporary_file(OTHER_FORMATS[kind], "data")) == COUNTS


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (pickle.dumps(FRAME), "a pickle"),
        (b"SQLite format 3\0", "SQLite"),
        (b"\x93NUMPY\x01\0", "NumPy"),
        (build_zip("a.csv", "b.csv"), "zip file.*exactly 1 file; got ‘a.csv’ and ‘b.csv’"),
    ],
    ids=["pickle", "SQLite", "NumPy", "zip"],
)
def test_error_identifies_unsupported_format(content, name, write_temporary_file):
    with raises_input_error(name):
        count_label_pairs(write_temporary_file(content))


@pytest.mark.parametrize(
    ("common", "rare", "options"),
    [
        ("nonmalignant", "malignant", {}),
        ("normal", "abnormal", {}),
        ("hypertension", "hypotension", {}),
        ("colour", "color", {"levels": ["colour", "color"]}),
    ],
)
def test_distinct_classes_are_not_reported_as_typos(common, rare, options):
    columns = {"reference": [common] * 50 + [rare], "prediction": [common] * 51}
    with warnings.catch_warnings(action="error"):
        reporter.confusion_matrix(**columns, **options)
    assert "similar-classes" not in get_finding_codes(
        evaluate_to_dict(**columns, positive=rare, **options)
    )


@pytest.mark.parametrize(
    ("groups", "names"),
    [
        (pd.PeriodIndex(["2024-10", "2024-09"], freq="M"), ("2024-09", "2024-10")),
        (pd.to_timedelta([10, 2], "D"), ("2 days", "10 days")),
        (pd.Categorical(["high", "low"], ["low", "high"]), ("low", "high")),
        (pd.Categorical(["high", "low"], ["low", "high"], ordered=True), ("low", "high")),
        (pd.IntervalIndex.from_tuples([(10, 20), (5, 10)]), ("(5, 10]", "(10, 20]")),
    ],
)
def test_groups_keep_their_names_and_order(groups, names, write_temporary_file):
    frame = pd.DataFrame({"truth": [0, 1], "pred": [0, 1], "g": groups})
    for data in (frame, write_temporary_file(frame.to_parquet())):
        assert aggregate_source(data, by="g").groups["g"].names == names


def test_chunked_dictionaries_with_nulls():
    chunks = [pa.array(x).dictionary_encode(null_encoding="encode") for x in (["a", None], ["b"])]
    actual = count_label_pairs(reference=["a", "b", "b"], prediction=pa.chunked_array(chunks))
    assert actual == parse_label_pairs("a>a b> b>b")


def test_single_pass_relation_is_read():
    assert count_label_pairs(duckdb.from_arrow(pa.table(FRAME).to_reader())) == COUNTS


@pytest.mark.parametrize("name", ["^g$", "*", "a.b"])
def test_lazy_column_name_is_not_a_pattern(name):
    frame = pl.from_pandas(FRAME.assign(**{name: [*"xxyy"]})).lazy()
    assert aggregate_source(frame, by=name).groups[name].names == ("x", "y")


def test_malformed_json_error_has_line_number(write_temporary_file):
    valid_line = '{"truth": 1, "pred": 0}\n'
    with raises_input_error("line 3001 .*not valid JSON"):
        count_label_pairs(
            write_temporary_file(valid_line * 3000 + '{"truth": 1, "pred"\n' + valid_line)
        )


@pytest.mark.parametrize(
    ("options", "match"),
    [
        ({"weights": [1e200] * 4}, "weight 1e\\+200, which exceeds the limit"),
        ({"reference": [*"aab", "c" * 10_000]}, "10,000 characters.*limit of 500"),
        ({"by": {"g": ["x" * 501] * 4}}, "limit of 500"),
        ({"names": {"a": "x" * 501}}, "limit of 500"),
        (
            {"by": {f"g{i}": [1] * 4 for i in range(21)}},
            "21 columns, which exceeds the limit of 20",
        ),
    ],
)
def test_exceeded_limit_raises_input_error(options, match):
    with raises_input_error(match):
        evaluate_to_dict(FRAME, **options)


def test_too_many_columns_are_rejected(write_temporary_file):
    with raises_input_error("100,002 columns, which exceeds the limit of 100,000"):
        count_label_pairs(write_temporary_file("truth,pred" + ",x" * 100_000 + "\n"))
