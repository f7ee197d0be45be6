"""Directories, compression, Arrow types, nested fields and number formats are read correctly."""

import gzip
import io
import json
import uuid
import zipfile
from compression import zstd
from decimal import Decimal
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from helpers import evaluate_to_dict, get_estimate, raises_input_error
from label_counts import aggregate_source, count_label_pairs, parse_label_pairs
from reporter.io import parquet
from reporter.io.arrays import to_arrow
from reporter.io.numeric_columns import to_numbers

COLUMNS = {"truth": [*"aabb"], "pred": [*"abbb"]}
EXPECTED_PAIRS = parse_label_pairs("a>a a>b b>b b>b")
CSV = pd.DataFrame(COLUMNS).to_csv(index=False).encode()
TYPED_SOURCES = ["arrow", "pandas_arrow", "duckdb", "parquet", "streamed", "directory", "feather"]
ALL_SOURCES = [*TYPED_SOURCES, "pandas", "records", "polars", "polars_lazy", "jsonl"]


@pytest.fixture
def convert(tmp_path, monkeypatch):
    """Return a function that converts an Arrow table to the named kind of source."""

    def convert_table(table, source):
        path = tmp_path / "data"
        match source:
            case "arrow":
                return table
            case "pandas":
                return table.to_pandas()
            case "pandas_arrow":
                return table.to_pandas(types_mapper=pd.ArrowDtype)
            case "records":
                return table.to_pylist()
            case "polars":
                return pl.from_arrow(table)
            case "polars_lazy":
                return pl.from_arrow(table).lazy()
            case "duckdb":
                return duckdb.from_arrow(table)
            case "parquet" | "streamed":
                pq.write_table(table, path)
            case "directory":
                path.mkdir()
                pq.write_table(table[:1], path / "0.parquet")
                pq.write_table(table[1:], path / "1.parquet")
            case "feather":
                with pa.ipc.new_file(path, table.schema) as writer:
                    writer.write_table(table)
            case "jsonl":
                path.write_text("\n".join(map(json.dumps, table.to_pylist())))
            case "csv":
                table.to_pandas().to_csv(path, index=False)
        if source == "streamed":
            monkeypatch.setattr(parquet, "MAX_ROWS_IN_MEMORY", 0)
        return path

    return convert_table


class TestDirectories:
    @pytest.fixture(params=[0, 100], ids=["streamed", "in_memory"])
    def directory(self, request, tmp_path, monkeypatch):
        monkeypatch.setattr(parquet, "MAX_ROWS_IN_MEMORY", request.param)
        pd.DataFrame(COLUMNS | {"site": [*"nnss"]}).to_parquet(
            tmp_path / "table", partition_cols=["site"]
        )
        return tmp_path / "table"

    def test_symlinked_partition_is_read(self, directory, tmp_path):
        (directory / "site=s").symlink_to((directory / "site=s").rename(tmp_path / "archive"))
        assert count_label_pairs(directory) == EXPECTED_PAIRS
        assert aggregate_source(directory, by="site").groups["site"].names == ("n", "s")

    @pytest.mark.parametrize("target", [".", "..", "site=s"])
    def test_cycles_and_aliases_add_no_rows(self, directory, target, tmp_path):
        pq.write_table(pa.table(COLUMNS), tmp_path / "unrelated.parquet")
        (directory / "latest").symlink_to(target)
        assert count_label_pairs(directory) == EXPECTED_PAIRS

    def test_one_file_in_two_partitions_is_an_error(self, directory):
        (directory / "site=w").symlink_to("site=s")
        with raises_input_error("same file in different partitions"):
            count_label_pairs(directory)

    def test_broken_link_is_an_error(self, directory):
        (directory / "site=w").symlink_to("absent")
        with raises_input_error("No such file.*site=w"):
            count_label_pairs(directory)

    def test_unreadable_partition_is_an_error(self, directory, monkeypatch):
        iterdir = Path.iterdir

        def deny_partition(path):  # file permissions do not apply to root
            if path.name == "site=s":
                raise PermissionError(13, "Permission denied", str(path))
            return iterdir(path)

        monkeypatch.setattr(Path, "iterdir", deny_partition)
        with raises_input_error("Permission denied.*site=s"):
            count_label_pairs(directory)


@pytest.mark.parametrize("source", ALL_SOURCES)
class TestListsAndStructs:
    @pytest.mark.parametrize("wrap", [lambda x: [x], lambda x: [[x]]], ids=["once", "twice"])
    def test_one_item_list_is_unwrapped(self, source, wrap, convert):
        table = pa.table({"truth": [*"aabbab"], "pred": [*map(wrap, "abbb"), [], None]})
        assert count_label_pairs(convert(table, source)) == EXPECTED_PAIRS + parse_label_pairs(
            "a> b>"
        )

    def test_one_item_lists_as_scores_and_filters(self, source, convert):
        table = pa.table(COLUMNS | {"p": [[0.1], [0.6], [0.5], [0.9]], "k": [["x"]] * 4})
        report = evaluate_to_dict(convert(table, source), score="p", positive="b", where={"k": "x"})
        assert get_estimate(report, "roc_auc") == 0.75

    def test_nested_fields_have_dotted_names(self, source, convert):
        docs = [{"gold": x, "out": {"it's": y}} for x, y in ("aa", "ab", "bb", "bb")]
        data = convert(pa.table({"doc": [*docs, None], "n": range(5)}), source)
        actual = count_label_pairs(data, reference="doc.gold", prediction="doc.out.it's")
        assert actual == EXPECTED_PAIRS + parse_label_pairs(">")

    def test_literal_dotted_name_takes_precedence(self, source, convert):
        docs = [{"gold": "z", "pred": label} for label in COLUMNS["pred"]]
        data = convert(pa.table({"doc": docs, "doc.gold": COLUMNS["truth"]}), source)
        assert (
            count_label_pairs(data, reference="doc.gold", prediction="doc.pred") == EXPECTED_PAIRS
        )


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (['["a"]', "['a']", '[ "\\u0062" ]', "b"], "a>a a>a b>b b>b"),
        (["[0]", "[0.0]", "[true]", "[1]"], "0>0 0>0 1>1 1>1"),
        (["[CLS]", "[CLS]", "[SEP]", "[SEP]"], "[CLS]>[CLS] [CLS]>[CLS] [SEP]>[SEP] [SEP]>[SEP]"),
    ],
)
def test_one_item_lists_as_text_are_unwrapped(cells, expected, convert):
    references = [pair.split(">")[0] for pair in expected.split()]
    path = convert(pa.table({"truth": references, "pred": cells}), "csv")
    assert count_label_pairs(path) == parse_label_pairs(expected)


def test_one_item_tuples_and_arrays_are_unwrapped():
    predictions = [("a",), ["b"], np.array(["b"]), "b"]
    assert count_label_pairs(reference=COLUMNS["truth"], prediction=predictions) == EXPECTED_PAIRS


def test_command_reads_nested_fields(write_temporary_file, run_command):
    rows = [{"doc": {"gold": x}, "resps": [y]} for x, y in ("aa", "ab", "bb", "bb")]
    path = write_temporary_file("\n".join(map(json.dumps, rows)), "samples.jsonl")
    result = run_command("matrix", path, "--reference", "doc.gold", "--prediction", "resps")
    assert result.status == 0
    assert "Accuracy : 0.75" in result.out


@pytest.mark.parametrize("source", ["arrow", "pandas", "parquet", "feather", "csv"])
class TestDuplicateColumns:
    @staticmethod
    def build_table(second_truth):
        return pa.table([*COLUMNS.values(), second_truth], ["truth", "pred", "truth"])

    def test_identical_columns_are_read(self, source, convert):
        assert count_label_pairs(convert(self.build_table([*"aabb"]), source)) == EXPECTED_PAIRS

    @pytest.mark.parametrize("last", ["a", None])
    def test_different_columns_are_an_error(self, source, last, convert):
        with raises_input_error("2 columns are named ‘truth’"):
            count_label_pairs(convert(self.build_table([*"aab", last]), source))


def test_duplicate_columns_in_duckdb():
    relation = duckdb.from_df(pd.DataFrame(COLUMNS))
    assert count_label_pairs(relation.project("truth, pred, truth")) == EXPECTED_PAIRS
    with raises_input_error("2 columns are named ‘truth’"):
        count_label_pairs(relation.project("truth, pred, pred AS truth"))


UUIDS = [uuid.UUID(int=n * 0xABCDEF << 90) for n in (1, 2)]
BINARY_ARRAYS = {
    "boolean": pa.array([False, False, True, True]),
    "bool8": pa.ExtensionArray.from_storage(pa.bool8(), pa.array([0, 0, 1, 7], pa.int8())),
    "decimal32": pa.array([0, 0, 1, 1], pa.decimal32(5, 2)),
    "decimal64": pa.array([0, 0, 1, 1], pa.decimal64(12, 2)),
    "run_end_encoded": pc.run_end_encode(pa.array([0, 0, 1, 1])),
    "string_view": pa.array([*"0011"], pa.string_view()),
    "dictionary_of_views": pa.array([*"0011"], pa.string_view()).dictionary_encode(),
}


@pytest.mark.parametrize("source", TYPED_SOURCES)
@pytest.mark.parametrize("type_name", BINARY_ARRAYS)
def test_arrow_types_are_supported_in_every_role(type_name, source, convert):
    array = BINARY_ARRAYS[type_name]
    table = pa.table({"truth": [0, 1, 1, 1]} | dict.fromkeys(["pred", "p", "w", "g", "k"], array))
    try:
        data = convert(table, source)
    except pa.ArrowNotImplementedError:
        pytest.skip(f"pyarrow cannot write {type_name} as {source}")
    report = evaluate_to_dict(data, score="p", by="g", cluster="k")
    assert (get_estimate(report, "accuracy"), get_estimate(report, "roc_auc")) == pytest.approx(
        (0.75, 5 / 6)
    )
    assert aggregate_source(data, weights="w").weight_sums.sum() == 2


@pytest.mark.parametrize("source", [*TYPED_SOURCES, "pandas", "records"])
def test_uuids_are_converted_to_canonical_text(source, convert):
    ids = pa.array([UUIDS[i].bytes for i in (0, 0, 1, 1)], pa.uuid())
    data = convert(pa.table(COLUMNS | {"patient_id": ids}), source)
    assert aggregate_source(data, by="patient_id").groups["patient_id"].names == tuple(
        map(str, UUIDS)
    )
    assert aggregate_source(data, cluster=None).cluster_column == "patient_id"
    assert count_label_pairs(data, where={"patient_id": str(UUIDS[0])}) == parse_label_pairs(
        "a>a a>b"
    )


def test_parquet_uuids_join_with_their_text(convert):
    ids = pa.array([value.bytes for value in UUIDS], pa.uuid())
    data = convert(pa.table({"id": ids, "pred": ["a", "a"]}), "parquet")
    truth = {"id": [str(value) for value in reversed(UUIDS)], "truth": ["b", "a"]}
    assert count_label_pairs(data, truth=truth, id="id") == parse_label_pairs("a>a b>a")


def test_sliced_uuids_with_nulls_are_converted():
    ids = pa.array([UUIDS[0].bytes, None, UUIDS[1].bytes], pa.uuid())
    assert to_arrow(ids[1:]).to_pylist() == [None, str(UUIDS[1])]
    assert to_arrow(ids[:0]).to_pylist() == []


def test_decimals_are_correctly_rounded():
    decimals = pa.array([Decimal("0.35"), Decimal("0.07")], pa.decimal32(3, 2))
    assert to_numbers(decimals, "p").tolist() == [0.35, 0.07]


@pytest.mark.parametrize("delimiter", [";", "\t"])
@pytest.mark.parametrize(
    ("weights", "expected"),
    [
        (["1.200,25", "3"], 1203.25),
        (["1.200,25", "1.000"], 2200.25),
        (["0,25", "1.000"], 1000.25),
        (["1.200.000", "1.000"], 1_201_000),
        (["1 200,25", "1 000"], 2200.25),
        (["1\u00a0200,25", "1\u202f000,5"], 2200.75),
        (["1'200.25", "1’000"], 2200.25),
        (["1,200.25", "1,000"], 2200.25),
    ],
)
def test_thousands_separators_are_parsed(weights, expected, delimiter, write_temporary_file):
    rows = [["truth", "pred", "w"], ["a", "a", weights[0]], ["b", "b", weights[1]]]
    path = write_temporary_file("\n".join(map(delimiter.join, rows)))
    assert aggregate_source(path, weights="w").weight_sums.sum() == expected


@pytest.mark.parametrize("texts", [["1.200,25", "0.5"], ["1.200,25", "1,200.25"], ["1 2", "3"]])
def test_inconsistent_separators_are_an_error(texts):
    with raises_input_error("same decimal separator|not a number"):
        to_numbers(texts, "w")


def build_zip(content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_ZSTANDARD) as archive:
        archive.writestr("data", content)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        b"\x50\x2a\x4d\x18\x04\0\0\0meta" + zstd.compress(CSV),
        zstd.compress(CSV[:9]) + zstd.compress(CSV[9:]),
        build_zip(CSV),
        build_zip(gzip.compress(CSV)),
    ],
    ids=["skippable_frame", "two_frames", "zstd_zip", "gzip_in_zip"],
)
def test_compressed_input_is_read(content, write_temporary_file):
    assert count_label_pairs(write_temporary_file(content)) == EXPECTED_PAIRS


@pytest.mark.parametrize(
    "content",
    [
        build_zip(CSV).replace(b"\x28\xb5\x2f\xfd", b"\0\0\0\0"),
        build_zip(CSV)[:-30],
        zstd.compress(CSV)[:-3],
    ],
    ids=["zip_member", "truncated_zip", "truncated_zstd"],
)
def test_corrupt_compressed_file_raises_input_error(content, write_temporary_file):
    with raises_input_error("corrupt or truncated"):
        count_label_pairs(write_temporary_file(content))


@pytest.mark.parametrize("source", ["jsonl", "streamed"])
@pytest.mark.parametrize("name", ["a[1]", "a*", "a?", "[a1", "a]", "a{1,2}", "**", "a'"])
def test_file_name_is_not_a_glob_pattern(name, source, convert, write_temporary_file, tmp_path):
    write_temporary_file('{"truth": "x", "pred": "y"}', "a1.jsonl")
    path = convert(pa.table(COLUMNS), source).rename(tmp_path / f"{name}.jsonl")
    assert count_label_pairs(path) == EXPECTED_PAIRS


def build_stata_file(version):
    pd.DataFrame(COLUMNS).to_stata(buffer := io.BytesIO(), version=version)
    return buffer.getvalue()


@pytest.mark.parametrize("compress", [bytes, gzip.compress], ids=["plain", "gzip"])
@pytest.mark.parametrize(
    ("content", "format_name"),
    [
        (build_stata_file(114), "Stata"),
        (build_stata_file(118), "Stata"),
        (b"$FL2@(#) IBM SPSS STATISTICS\0\xff", "SPSS"),
        (b"\xc1" * 40 + b"ASCII SPSS PORT FILE", "SPSS"),
        (bytes(12) + b"\xc2\xea\x81\x60", "SAS"),
        (b"HEADER RECORD*******LIBRARY HEADER RECORD!!!!!!!\0", "SAS"),
        (b"X\n\0\0\0\3\0\4\4\1", "R data"),
        (b"A\n3\n263169\n197888\n", "R data"),
        (b"RDX3\nX\n\0\0\0\3", "R data"),
    ],
    ids=lambda parameter: parameter if isinstance(parameter, str) else "",
)
def test_error_identifies_unsupported_statistical_format(
    content, format_name, compress, write_temporary_file
):
    with raises_input_error(f"{format_name} file, which is not a supported format"):
        count_label_pairs(write_temporary_file(compress(content)))
