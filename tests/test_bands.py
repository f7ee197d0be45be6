"""The bands of a numeric `by=` column."""

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest

import reporter
from helpers import evaluate, raises_input_error
from reporter.cli import main
from reporter.data.partitions import bands
from reporter.data.partitions.quantities import find_roundest_number


def build_frame(name, values):
    rng = np.random.default_rng(0)
    actual = rng.integers(0, 2, len(values))
    predicted = actual ^ (rng.random(len(values)) < 0.1)
    return pd.DataFrame({name: values, "actual": actual, "predicted": predicted})


def count_groups(data, **options):
    return {group.group: group.row_count for group in evaluate(data, **options).record.groups}


AGES = build_frame("age", np.repeat(np.arange(20, 60), 10))
AGE_BANDS = {"under 30": 100, "30 to 39": 100, "40 to 49": 100, "50 and over": 100}


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [(17, 23, 20), (21, 29, 25), (20, 23, 22), (-3, 8, 0), (0.61, 0.74, 0.7), (900, 1800, 1000)],
)
def test_roundest_number(low, high, expected):
    assert find_roundest_number(np.float64(low), np.float64(high)) == expected


def test_quantity_is_cut_at_round_edges_and_the_page_says_so():
    assert list(count_groups(AGES, by="age").items()) == list(AGE_BANDS.items())
    report = evaluate(AGES, by="age")
    assert "‘age’ were cut into bands" in report.to_markdown()
    rows = AGES.query("30 <= age < 40")
    result = report.get("accuracy", where={"age": "30 to 39"})
    assert result.estimate == pytest.approx((rows.actual == rows.predicted).mean())


@pytest.mark.parametrize("dtype", [np.float64, np.float32, str])
def test_fractions_on_an_edge_are_in_the_upper_band(dtype):
    data = build_frame("x", (np.repeat(np.arange(-10, 30), 10) / 100).round(2).astype(dtype))
    names = ["under 0", "0 to under 0.1", "0.1 to under 0.2", "0.2 and over"]
    assert list(count_groups(data, by="x").items()) == [(name, 100) for name in names]


@pytest.mark.parametrize("missing_value", [None, "", "NA"])
def test_missing_values_are_the_last_group(missing_value):
    data = build_frame("age", [*AGES.age, *[missing_value] * 7])
    assert list(count_groups(data, by="age").items()) == [*AGE_BANDS.items(), ("(missing)", 7)]


def test_ties_outliers_and_infinity_leave_no_empty_band():
    values = np.concatenate([np.zeros(900), np.arange(1, 100) * 1.5, [np.inf]])
    assert count_groups(build_frame("x", values), by="x") == {"under 1": 900, "1 and over": 100}


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("site", np.arange(40)),
        ("store_id", np.arange(1000, 1300)),
        ("Branch No", np.arange(300)),
        ("g", np.arange(100)),
        ("age", np.arange(20)),
        ("x", [f"{index:04}" for index in range(300)]),
        ("age", pd.Categorical(np.arange(40))),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_codes_and_few_values_remain_groups(name, values):
    report = evaluate(build_frame(name, values), by=name)
    assert [group.group for group in report.record.groups] == list(map(str, values))
    assert "cut into bands" not in report.to_markdown()


def test_many_integers_are_cut_and_reveal_a_gap():
    data = build_frame("x", np.random.default_rng(1).integers(0, 777, 4000))
    data.loc[(data.x >= 600) & (data.index % 2 == 0), "predicted"] = 1 - data.actual
    report = evaluate(data, by="x", require="accuracy>=0.8 by x")
    assert len(report.record.groups) == 8
    assert "worse-group" in [finding.code for finding in report.findings]
    assert report.requirements[["met", "failed"]].to_numpy().tolist() == [[False, 2]]


def test_every_engine_gives_the_same_bands(tmp_path):
    data = build_frame("income", np.random.default_rng(2).lognormal(10, 1, 120_000).round(2))
    data.to_csv(tmp_path / "data.csv", index=False)
    expected = count_groups(data, by="income")
    assert len(expected) == 8
    for source in (tmp_path / "data.csv", pl.from_pandas(data).lazy(), duckdb.from_df(data)):
        assert count_groups(source, by="income") == expected


def test_edges_follow_counts_and_the_selected_rows():
    data = pd.concat([AGES.assign(keep=1), AGES.assign(keep=0, age=AGES.age * 9)])
    counted = data.value_counts().reset_index(name="n")
    assert count_groups(counted, by="age", counts="n", where={"keep": 1}) == AGE_BANDS


def test_bands_option_sets_the_edges_or_keeps_the_values():
    expected = {"under 25": 50, "25": 10, "26 and over": 340}
    assert count_groups(AGES, by="age", bands={"Age": [25, 26]}) == expected
    assert len(count_groups(AGES, by="age", bands={"age": []})) == 40


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        ([30], "must be a mapping"),
        ({"x": [30]}, "not a grouping column"),
        ({"age": [40, 30]}, "ascending order"),
        ({"age": 5}, "must be a list"),
        ({"age": [np.nan]}, "finite numbers"),
        ({"sex": [1]}, "requires a numeric column"),
    ],
)
def test_invalid_edges_are_rejected(edges, message):
    with raises_input_error(message):
        evaluate(AGES.assign(sex="f"), by=["age", "sex"], bands=edges)


@pytest.mark.parametrize(
    ("options", "group_count"),
    [([], 4), (["--bands", "age=25,35"], 3), (["--bands", "age=none"], 40)],
)
def test_command_stores_bands_that_verify(options, group_count, tmp_path):
    data_path, report_path = str(tmp_path / "data.csv"), str(tmp_path / "report.json")
    AGES.to_csv(data_path, index=False)
    assert main(["report", data_path, "--by", "age", *options, "-o", report_path]) == 0
    assert len(reporter.load(report_path).record.groups) == group_count
    assert main(["verify", report_path, "--data", data_path]) == 0


def test_report_from_before_bands_verifies(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(bands, "MAX_UNBANDED_VALUES", 1_000)
        evaluate(AGES, by="age").save(tmp_path / "report.json")
    assert len(reporter.load(tmp_path / "report.json").record.groups) == 40
    assert reporter.verify(tmp_path / "report.json", data=AGES)
