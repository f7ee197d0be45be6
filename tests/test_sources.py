"""Results do not depend on the source type, the row order or the class names."""

import json
import subprocess
import sys
from collections import Counter

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import reporter
from engine_cases import OPTIONS_BY_CASE, build_frame, record_collected_sizes
from helpers import (
    CREDIT,
    CREDIT_OPTIONS,
    DIGITS,
    drop_provenance,
    evaluate_to_dict,
    get_estimate,
    get_finding_codes,
    get_metric_row,
    raises_input_error,
)
from label_counts import aggregate_source
from reporter.data import lazy_aggregation
from reporter.data.scores import binning
from reporter.io import parquet


@st.composite
def draw_dataset(draw):
    names = draw(
        st.sampled_from([[0, 1], [True, False], ["no", "yes"], ["a", "B", "é"], [1, 2, 10]])
    )
    label, score = st.sampled_from([*names, None]), st.sampled_from([0.1, 0.25, 0.5, 0.9, None])
    rows = draw(st.lists(st.tuples(label, label, score, st.sampled_from(["n", "s", None]))))
    rows += [(name, name, 0.25, "n") for name in names]
    columns = dict(
        zip(["actual", "pred", "p", "region"], map(list, zip(*rows, strict=True)), strict=True)
    )
    return columns, {"by": "region"} | ({"score": "p"} if len(names) == 2 else {})


CONTAINERS = [
    lambda c: {name: np.array(values, object) for name, values in c.items()},
    lambda c: {name: iter(values) for name, values in c.items()},
    pd.DataFrame,
    lambda c: pd.DataFrame(c).convert_dtypes(),
    lambda c: pd.DataFrame(c).convert_dtypes(dtype_backend="pyarrow"),
    lambda c: pd.DataFrame(c).astype({"region": "category", "p": "category"}),
    lambda c: pd.DataFrame(c).to_dict("records"),
    pl.DataFrame,
    lambda c: pl.DataFrame(c).with_columns(pl.col("region").cast(pl.Categorical)),
    pl.LazyFrame,
    pa.table,
    lambda c: duckdb.from_arrow(pa.table(c)),
]


def write_in_each_format(columns, directory):
    frame = pd.DataFrame(columns).assign(id=1)
    frame.to_csv(directory / "a.csv")
    frame.to_csv(directory / "a.csv.gz", sep=";", decimal=",")
    frame.to_parquet(directory / "a.parquet")
    frame.to_json(directory / "a.jsonl", orient="records", lines=True)
    frame.to_excel(directory / "a.xlsx")
    return sorted(directory.iterdir())


def count_observations(data, options):
    """Return the classes, the groups and the row count of each combination in `data`."""
    aggregated = aggregate_source(data, cluster=None, **options)
    groups, entries = aggregated.groups["region"], aggregated.entries
    cells = np.column_stack([aggregated.reference, *aggregated.predictions.values(), groups.codes])
    rows = np.repeat(cells, aggregated.row_counts.astype(int), axis=0)
    if entries is not None:
        scores = np.nan_to_num(entries.scores["candidate"].values, nan=-1)
        row_counts = 1 if entries.row_counts is None else entries.row_counts.astype(int)
        rows = np.repeat(np.hstack([cells[entries.cell_indices], scores]), row_counts, axis=0)
    return (
        (aggregated.classes, aggregated.positive, groups.names, aggregated.cluster_column),
        Counter(map(tuple, rows.tolist())),
    )


@settings(max_examples=15)
@given(draw_dataset())
def test_aggregated_data_is_independent_of_container(dataset):
    columns, options = dataset
    expected = count_observations(columns, options)
    for container in CONTAINERS:
        assert count_observations(container(columns), options) == expected


@settings(max_examples=10)
@given(dataset=draw_dataset())
def test_aggregated_data_is_independent_of_file_format(dataset, tmp_path_factory):
    columns, options = dataset
    expected = count_observations(columns, options)
    for path in write_in_each_format(columns, tmp_path_factory.mktemp("formats")):
        assert count_observations(path, options) == expected, path.name


def test_report_is_independent_of_source(tmp_path):
    columns = {
        "actual": [0, 1, 1, 0, 1, None, 0],
        "pred": [0, 1, 0, 0, 1, 1, None],
        "p": [0.1, 0.5, 0.9, 0.25, None, 0.1, 0.5],
        "region": ["n", "s", "n", None, "s", "n", "s"],
    }
    options = {"score": "p", "by": "region"}
    expected = drop_provenance(evaluate_to_dict(columns, **options))
    containers = [container(columns) for container in CONTAINERS]
    for data in containers + write_in_each_format(columns, tmp_path):
        assert drop_provenance(evaluate_to_dict(data, **options)) == expected


@given(draw_dataset(), st.randoms())
def test_report_is_independent_of_row_order_and_counts_all_rows(dataset, random):
    columns, options = dataset
    row_count = len(columns["actual"])
    order = random.sample(range(row_count), row_count)
    report = evaluate_to_dict(
        {name: [v[i] for i in order] for name, v in columns.items()}, **options
    )
    assert report == evaluate_to_dict(columns, **options)
    used_count = sum(
        None not in pair for pair in zip(columns["actual"], columns["pred"], strict=True)
    )
    assert [report["rows"][key] for key in ("read", "used", "dropped")] == [
        row_count,
        used_count,
        row_count - used_count,
    ]


@given(draw_dataset(), st.permutations(["x", "y", "z"]))
def test_metrics_are_independent_of_class_names(dataset, new_names):
    columns, options = dataset
    original = evaluate_to_dict(columns, **options)
    name_mapping = dict(zip(original["classes"], new_names, strict=False)) | {None: None}
    label_mapping = {
        x: name_mapping[str(x).upper() if isinstance(x, bool) else str(x)]
        for x in set(columns["actual"]) - {None}
    }
    renamed = columns | {
        name: list(map(label_mapping.get, columns[name])) for name in ("actual", "pred")
    }
    transformed = evaluate_to_dict(renamed, positive=name_mapping[original["positive"]], **options)
    for original_row in original["metrics"]:
        transformed_row = get_metric_row(
            transformed,
            original_row["metric"],
            name_mapping[original_row["class"]],
            original_row["group"],
        )
        for field in ("estimate", "lower", "upper"):
            assert transformed_row[field] == pytest.approx(original_row[field], abs=1e-9)


@pytest.mark.parametrize("dtype", [object, "string[pyarrow]", "category"])
def test_long_text_columns_are_counted(dtype):
    reference, prediction = (
        pd.Series(np.tile(np.array(labels, object), 250_000), dtype=dtype)
        for labels in (["no", "yes", "yes", "no", None], ["no", "yes", "no", "no", "no"])
    )
    report = evaluate_to_dict(reference=reference, prediction=prediction)
    assert (report["rows"]["dropped"], get_estimate(report, "sensitivity")) == (250_000, 0.5)


def test_array_protocol_and_masked_arrays():
    class Tensor:
        def __array__(self, dtype=None, copy=None):
            return np.array([0, 1, 1, 1])

    report = evaluate_to_dict(
        reference=np.ma.array([0, 1, 0, 1], mask=[0, 0, 0, 1]), prediction=Tensor()
    )
    assert (report["rows"]["dropped"], get_estimate(report, "accuracy")) == (1, 2 / 3)


def test_categorical_order_is_kept_by_each_engine():
    order, labels = ["low", "high"], ["high", "low"]
    frame = pl.DataFrame({"actual": pl.Series(labels, dtype=pl.Enum(order)), "pred": labels})
    categorical = pd.DataFrame({"actual": pd.Categorical(labels, order), "pred": labels})
    for data in (frame, frame.lazy(), categorical, duckdb.from_df(categorical)):
        assert reporter.confusion_matrix(data).levels == ("low", "high")


def test_input_arrays_are_not_modified():
    arrays = {"reference": np.array([1, 0, 1]), "prediction": np.array([1, 1, 0])}
    arrays |= {"score": np.array([0.9, 0.1, 0.5]), "weights": np.array([3.0, 1.0, 2.0])}
    original = {name: array.tolist() for name, array in arrays.items()}
    evaluate_to_dict(**arrays)
    assert {name: array.tolist() for name, array in arrays.items()} == original


@pytest.mark.parametrize("probe_row_count", [100, 100_000])
@pytest.mark.parametrize(
    ("path", "options"),
    [
        (CREDIT, CREDIT_OPTIONS),
        (CREDIT, {"positive": "default", "score": "score", "weights": "amount"}),
        (DIGITS, {"score": "score_{class}"}),
    ],
)
def test_streamed_parquet_matches_in_memory_parquet(
    path, options, probe_row_count, monkeypatch, tmp_path
):
    pd.read_csv(path).to_parquet(tmp_path / "data.parquet")
    expected = evaluate_to_dict(tmp_path / "data.parquet", **options)
    monkeypatch.setattr(parquet, "MAX_ROWS_IN_MEMORY", 0)
    monkeypatch.setattr(lazy_aggregation, "PROBE_ROW_COUNT", probe_row_count)
    assert evaluate_to_dict(tmp_path / "data.parquet", **options) == expected


@pytest.mark.parametrize("lazy", [pl.LazyFrame, lambda c: duckdb.from_arrow(pa.table(c))])
@pytest.mark.parametrize("scale", [1, 50])
def test_binned_scores_stay_within_their_bound(lazy, scale, monkeypatch):
    rng = np.random.default_rng(1)
    score = rng.random(5000)
    columns = {"actual": 1 * (rng.random(5000) < score), "p": np.append(np.nan, score[1:] * scale)}
    options = {"score": "p", "threshold": 0.3141 * scale}
    exact = evaluate_to_dict(columns, **options)
    monkeypatch.setattr(lazy_aggregation, "MAX_EXACT_SCORES", 1000)
    monkeypatch.setitem(binning._BIN_COUNTS, 1, 400)
    binned = evaluate_to_dict(lazy(columns), **options)
    assert "binned-scores" in get_finding_codes(binned)
    assert "binned-scores" not in get_finding_codes(exact)
    assert binned["counts"] == exact["counts"]
    probability_metrics = ["brier", "log_loss"] if scale == 1 else []
    for key in ["roc_auc", "average_precision", *probability_metrics]:
        error = abs(get_estimate(binned, key) - get_estimate(exact, key))
        assert 0 < error <= get_metric_row(binned, key)["error_bound"] < 0.1


@pytest.fixture(params=[pl.scan_parquet, duckdb.read_parquet], ids=["polars", "duckdb"])
def to_lazy_frame(request, tmp_path):
    def convert_frame(frame):
        frame.to_parquet(tmp_path / "data.parquet")
        return request.param(str(tmp_path / "data.parquet"))

    return convert_frame


@pytest.mark.parametrize("case", OPTIONS_BY_CASE)
def test_options_match_pandas(to_lazy_frame, case):
    frame, options = build_frame(), OPTIONS_BY_CASE[case]
    assert evaluate_to_dict(to_lazy_frame(frame), **options) == evaluate_to_dict(frame, **options)


@pytest.mark.parametrize(
    ("options", "max_row_count"),
    [
        ({"prediction": "decision", "by": "income", "bands": {"income": [20, 40]}}, 2 * 2 * 4),
        ({"prediction": "decision", "by": "age", "bands": {"age": [30, 31]}}, 2 * 2 * 3),
        ({"prediction": "decision", "by": "age", "bands": {"age": [30.5]}}, 2 * 2 * 2),
        (OPTIONS_BY_CASE["label lists"], 8 * 8),
    ],
)
def test_engine_aggregates_bands_and_lists(to_lazy_frame, options, max_row_count, monkeypatch):
    frame, sizes = build_frame(), record_collected_sizes(monkeypatch)
    assert evaluate_to_dict(to_lazy_frame(frame), **options) == evaluate_to_dict(frame, **options)
    assert max(sizes) <= max_row_count


@pytest.mark.parametrize("bands", [{"p": [0.1, 0.3, 0.7]}, None])
def test_grades_are_cut_from_unbinned_scores(to_lazy_frame, bands, monkeypatch):
    frame, options = build_frame(), {"score": "p", "grades": "p", "bands": bands}
    expected = reporter.evaluate(frame, **options).grades[["grade", "count", "events"]]
    monkeypatch.setattr(lazy_aggregation, "MAX_EXACT_SCORES", 10)
    monkeypatch.setitem(binning._BIN_COUNTS, 1, 400)
    report = reporter.evaluate(to_lazy_frame(frame), **options)
    assert report.grades[expected.columns].equals(expected)
    assert ("binned-scores" in get_finding_codes(json.loads(report.to_json()))) == bool(bands)


def test_duckdb_connects_in_a_notebook_without_widgets():
    # DuckDB looks for a notebook once, when it is imported.
    code = """
import sys, types
shell = types.SimpleNamespace(config={"IPKernelApp": {}})
sys.modules["IPython"] = types.SimpleNamespace(get_ipython=lambda: shell)
sys.modules["ipywidgets"] = None
from reporter.io.duckdb_sql import connect_duckdb
print(connect_duckdb().execute("SELECT current_setting('enable_progress_bar')").fetchall())
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[(False,)]\n"


def test_positional_array_is_rejected():
    with raises_input_error("as keyword arguments"):
        evaluate_to_dict([0, 1])
