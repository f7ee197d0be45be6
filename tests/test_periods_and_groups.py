"""Periods are in chronological order and groups in numeric order, from every engine."""

import os
import random
import subprocess
import sys

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import reporter
from helpers import raises_input_error
from label_counts import aggregate_source
from reporter.api.evaluate import REPORT_POLICY
from reporter.io import parquet as columnar


def build_frame(values):
    return pd.DataFrame({"truth": np.arange(len(values)) % 2, "pred": 1, "x": values})


def get_periods(data):
    return aggregate_source(data, time="x").period.names


def get_groups(data):
    return aggregate_source(data, by="x", policy=REPORT_POLICY).groups["x"].names


def shuffle(values):
    return random.Random(0).sample(values, len(values))


@pytest.mark.parametrize(
    "periods",
    [
        ["11/23", "12/23", "01/24"],
        ["9/23", "12/23", "3/24", "6/24"],
        ["11.23", "12.23", "01.24"],
        ["23-11", "23-12", "24-01"],
        ["Nov-23", "Jan-24", "Feb-24"],
        ["Nov 23", "Nov 30", "Dec 7"],
        ["30/1", "31/1", "1/2"],
        ["W51-23", "W52-23", "W1-24"],
        ["Dec 2023 week 4", "Jan 2024 week 1", "Jan 2024 week 2", "Feb 2024 week 1"],
        ["1", "2", "10"],
        ["1-3", "4-6", "10-12"],
        ["1.25", "1.75", "2.25"],
    ],
    ids=" ".join,
)
def test_period_names_are_in_chronological_order(periods):
    frame = build_frame(shuffle(periods))
    assert get_periods(frame) == get_periods(frame.astype({"x": "category"})) == tuple(periods)


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["11.2023", "01.2024"], ("2023-11", "2024-01")),
        (["99-12-31", "99-12-30"], ("1999-12-30", "1999-12-31")),
        (["31/01/24", "01/02/24"], ("2024-01-31", "2024-02-01")),
        (["31-01-24", "01-02-24"], ("2024-01-31", "2024-02-01")),
    ],
)
def test_unambiguous_short_dates(texts, expected):
    assert get_periods(build_frame(texts)) == expected


@pytest.mark.parametrize(
    "texts",
    [
        [f"23-11-{day:02}" for day in range(1, 29)],
        ["23/11/05", "23/11/20"],
        ["23.11.01", "23.12.01", "24.01.01"],
        ["21-12-31", "22-12-31", "23-12-31"],
        ["12/30", "12/31", "01/01"],
    ],
)
def test_ambiguous_short_dates_are_an_error(texts):
    with raises_input_error("YYYY-MM-DD"):
        get_periods(build_frame(texts))


def test_many_short_months_become_quarters():
    months = pd.period_range("2020-01", periods=48, freq="M").strftime("%m/%y")
    periods = get_periods(build_frame(months))
    assert (len(periods), periods[0], periods[-1]) == (16, "2020-Q1", "2023-Q4")


@pytest.mark.filterwarnings("ignore:.*epoch")
@pytest.mark.parametrize("date_format", ["epoch", "iso"])
@pytest.mark.parametrize("orient", ["records", "columns", "split"])
def test_pandas_json_dates(date_format, orient, write_temporary_file):
    frame = build_frame(pd.to_datetime(["2024-01-31 23:30", "2024-02-02 00:00", None]))
    path = write_temporary_file(frame.to_json(orient=orient, date_format=date_format), "data.json")
    assert get_periods(path) == ("2024-01-31", "2024-02-02", "(missing)")


@pytest.mark.parametrize("zone", ["America/New_York", "Asia/Tokyo", "UTC"])
def test_zoned_timestamps_are_dated_in_utc(zone, write_temporary_file, monkeypatch):
    times = pd.to_datetime(["2024-01-31 23:30", "2024-02-02 00:30"], utc=True).tz_convert(zone)
    frame = build_frame(times)
    connection = duckdb.connect()
    connection.execute("SET TimeZone = 'Pacific/Auckland'")
    connection.from_df(frame).create("narrow")
    parquet = write_temporary_file(frame.to_parquet(), "data.parquet")
    sources = [
        frame,
        frame.to_dict("records"),
        pl.from_pandas(frame),
        pl.from_pandas(frame).lazy(),
        connection.from_df(frame),
        connection.from_arrow(pa.table(frame)),
        connection.table("narrow"),
        parquet,
        write_temporary_file(frame.to_csv(index=False)),
        pl.scan_csv(write_temporary_file(frame.to_csv(index=False))),
        write_temporary_file(frame.to_json(date_format="iso"), "data.json"),
    ]
    expected = ("2024-01-31", "2024-02-02")
    assert list(map(get_periods, sources)) == [expected] * len(sources)
    monkeypatch.setattr(columnar, "MAX_ROWS_IN_MEMORY", 0)
    assert get_periods(parquet) == expected


def test_periods_do_not_depend_on_the_system_time_zone(write_temporary_file):
    # DuckDB reads TZ once per process.
    times = pd.to_datetime(["2024-01-31 23:30", "2024-02-02 00:30"], utc=True)
    path = write_temporary_file(build_frame(times).to_parquet(), "data.parquet")
    code = """
import sys
from reporter.data.config import DataConfig, ModelColumns
from reporter.data.pipeline import aggregate_input
from reporter.io import parquet
parquet.MAX_ROWS_IN_MEMORY = 0
config = DataConfig({"candidate": ModelColumns(requires_prediction=True)}, time="x")
print(*aggregate_input(sys.argv[1], config).period.names)
"""
    environment = os.environ | {"TZ": "Pacific/Auckland"}
    output = subprocess.check_output([sys.executable, "-c", code, path], env=environment, text=True)
    assert output.split() == ["2024-01-31", "2024-02-02"]


@pytest.mark.parametrize(
    "groups",
    [
        ["1", "2", "10"],
        ["1", "2", "10", "NA", "other"],
        ["other", "site 2", "site 10"],
        ["site-2", "site-10", "ward-1"],
        ["<=45", "46-60", ">60"],
        ["under 30", "30-44", "45 - 59", "60+", "unknown"],
        ["age < 5", "age 5 to 17", "age 18 and over"],
        ["< -10", "-10 to -5", "-5 to 0", "0 to 5", "> 5"],
        ["(-Inf,-1]", "(-1,50]", "(50,100]", "(100,1e+03]", "(1e+03, Inf]"],
        ["$0-$999", "$1,000-$4,999", "$5-10k", "$10k-$1M", "$1M+"],
        ["dose 0.125", "dose 0.25", "dose 0.5"],
        ["v1.2", "v1.10", "v2.0"],
        ["2023-12", "2024-01", "2024-10"],
    ],
    ids=" ".join,
)
def test_groups_are_sorted_by_their_numbers(groups):
    frame = build_frame([None, *shuffle(groups)])
    for data in (frame, frame.astype({"x": "category"}), pl.from_pandas(frame).lazy()):
        assert get_groups(data) == (*groups, "(missing)")


def test_caret_groups_keep_the_order_of_r():
    folds = build_frame(["Fold2", "Fold10", "Fold1"] * 2)
    assert aggregate_source(folds, by="x").groups["x"].names == ("Fold1", "Fold10", "Fold2")


@pytest.mark.parametrize("max_rows", [0, 100], ids=["streamed", "in_memory"])
def test_categorical_order_is_kept_in_files(max_rows, tmp_path, monkeypatch):
    monkeypatch.setattr(columnar, "MAX_ROWS_IN_MEMORY", max_rows)
    order, labels = ("low", "mid", "high"), ["high", "low", "mid", "high"]
    frame = pl.DataFrame(dict.fromkeys(["truth", "pred", "x"], labels)).cast(pl.Enum(order))
    dictionary = pa.DictionaryArray.from_arrays([2, 0, 1, 2], order, ordered=True)
    table = pa.table(dict.fromkeys(frame.columns, dictionary))
    frame.write_parquet(tmp_path / "polars.parquet", row_group_size=1)
    frame.write_ipc(tmp_path / "polars.feather")
    pq.write_table(table, tmp_path / "arrow.parquet", row_group_size=1)
    pq.write_to_dataset(table.append_column("k", [[1, 2, 2, 2]]), tmp_path / "parts", ["k"])
    frame.to_pandas().to_parquet(tmp_path / "pandas.parquet")
    for path in tmp_path.iterdir():
        assert reporter.confusion_matrix(path).levels == order, path.name
        assert get_groups(path) == get_periods(path) == order, path.name
