"""Benchmark a multilabel report against scikit-learn's `classification_report`.

Usage: python benchmarks/multilabel.py [peer] [growth]

The report has intervals and findings, and is saved as JSON. Needs the `benchmark` extra, on Linux.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet
from scipy import sparse
from sklearn.metrics import classification_report

import reporter
from speed import (
    format_measurement,
    make_command_timer,
    make_function_timer,
    measure_interleaved,
    print_comparison,
    print_table_row,
    run_benchmarks,
)

ROW_COUNT, LABEL_COUNT = 1_000_000, 50
BASE_ROW_COUNT = 100_000


def generate_indicators(row_count, mean_label_count=3):
    """Return actual and predicted 0/1 matrices, in which label k has a frequency of 1 / √k."""
    rng = np.random.default_rng(row_count)
    frequencies = np.arange(1, LABEL_COUNT + 1) ** -0.5
    prevalences = (frequencies * mean_label_count / frequencies.sum()).astype(np.float32)
    actual = rng.random((row_count, LABEL_COUNT), np.float32) < prevalences
    noise = rng.random(actual.shape, np.float32)
    return actual, np.where(actual, noise < 0.8, noise < 0.2 * prevalences)


def _to_frame(matrix):
    return pd.DataFrame(matrix.astype(np.int64)).add_prefix("tag")


def benchmark_peer():
    print("| Work | reporter | Peer | Its time | Ratio |\n|---|--:|---|--:|--:|")
    for form, convert, mean_label_count in [
        ("dense, 3 labels a row", lambda matrix: matrix.astype(np.int64), 3),
        ("dense, 10 labels a row", lambda matrix: matrix.astype(np.int64), 10),
        ("a frame, 3 labels a row", _to_frame, 3),
        ("dense bytes, 3 labels a row", lambda matrix: matrix.astype(np.int8), 3),
        ("sparse, 3 labels a row", lambda matrix: sparse.csr_array(matrix, dtype=np.int64), 3),
    ]:
        actual, predicted = map(convert, generate_indicators(ROW_COUNT, mean_label_count))

        def run_reporter(actual=actual, predicted=predicted):
            reporter.evaluate(reference=actual, prediction=predicted, multilabel=True).to_json()

        def run_peer(actual=actual, predicted=predicted):
            classification_report(actual, predicted, zero_division=0)

        print_comparison(
            f"{ROW_COUNT:,} rows of {LABEL_COUNT} labels, {form}",
            make_function_timer(run_reporter),
            {"classification_report": make_function_timer(run_peer)},
            round_count=3,
        )


def write_labels(row_count, suffix):
    """Write label lists as Parquet, or joined labels as CSV; return the path."""
    names = pa.array([f"tag{index}" for index in range(LABEL_COUNT)])
    matrices = map(sparse.csr_array, generate_indicators(row_count))
    columns = [pa.ListArray.from_arrays(x.indptr, names.take(x.indices)) for x in matrices]
    path, write_table = Path(f"labels-{row_count}{suffix}"), pyarrow.parquet.write_table
    if suffix == ".csv":
        columns, write_table = [pc.binary_join(x, "|") for x in columns], pyarrow.csv.write_csv
    write_table(pa.table(columns, ["actual", "predicted"]), path)
    return path


def benchmark_scaling():
    print("| Work | Command | Ten times as much |\n|---|--:|--:|")
    for form, suffix in [("lists in Parquet", ".parquet"), ("joined text in CSV", ".csv")]:
        paths = (write_labels(scale * BASE_ROW_COUNT, suffix) for scale in (1, 10))
        timers = [make_command_timer("report", x, "--multilabel", "-o", "r.json") for x in paths]
        print_table_row(
            f"{BASE_ROW_COUNT:,} rows of {LABEL_COUNT} labels, {form}",
            *(format_measurement(*result) for result in measure_interleaved(timers, 1)),
        )


if __name__ == "__main__":
    benchmarks = {"peer": benchmark_peer, "growth": benchmark_scaling}
    run_benchmarks(benchmarks)
