"""Benchmark `caret.train_summary` on a million rows of `$pred`, and on ten times as many.

Usage: python benchmarks/tuning.py

Exits with 1 if a million rows take `MAX_SECONDS` or more. Needs the `benchmark` extra, on Linux.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from scipy.special import expit

from reporter import caret
from speed import (
    compile_package,
    format_measurement,
    make_command_timer,
    make_function_timer,
    measure_interleaved,
    print_table_row,
)

BASE_ROW_COUNT = 1_000_000
MAX_SECONDS = 2
FOLD_COUNT = 10
# Each workload has a name, whether it is a regression, a summary, and the counts of candidates
# and repeats.
WORKLOADS = [
    ("Accuracy, 10 candidates, 10 folds", False, caret.post_resample, 10, 1),
    ("Accuracy, 100 candidates, 50 folds", False, caret.post_resample, 100, 5),
    ("ROC, 20 candidates, 50 folds", False, caret.two_class_summary, 20, 5),
    ("RMSE, 20 candidates, 50 folds", True, caret.post_resample, 20, 5),
]


def write_pred(path, row_count, is_regression, candidate_count, repeat_count):
    """Write a simulated `$pred` of repeated cross-validation, in the layout of `write.csv`."""
    rng, rows = np.random.default_rng(0), np.arange(row_count)
    sample_count = row_count // candidate_count // repeat_count
    row_indexes, runs = rows % sample_count, rows // sample_count
    signal = rng.normal(size=sample_count)[row_indexes]
    estimate = signal + rng.normal(size=row_count)
    if is_regression:
        columns = {"pred": estimate, "obs": signal}
    else:
        classes = pa.array(["no", "yes"])
        columns = {
            "pred": classes.take((estimate > 0).astype(np.int8)),
            "obs": classes.take((signal > 0).astype(np.int8)),
            "no": expit(-estimate),
            "yes": expit(estimate),
        }
    fold_names = pa.array(
        f"Fold{fold + 1:02}.Rep{repeat + 1}"
        for repeat in range(repeat_count)
        for fold in range(FOLD_COUNT)
    )
    columns |= {
        "rowIndex": row_indexes + 1,
        "k": runs % candidate_count + 1,
        "Resample": fold_names.take(
            runs // candidate_count * FOLD_COUNT + row_indexes % FOLD_COUNT
        ),
    }
    pyarrow.csv.write_csv(pa.table({"": rows + 1} | columns), path)


def print_summary(path, summary):
    return caret.train_summary(path, summary=summary).to_text()


def main():
    compile_package()
    print("| `$pred` as CSV | Python, 1 million rows | Command | Command, 10 million rows |")
    print("|---|--:|--:|--:|")
    max_seconds = 0
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "pred.csv")
        for name, is_regression, summary, *counts in WORKLOADS:
            call_timer = make_function_timer(partial(print_summary, path, summary))
            command_timer = make_command_timer("train-summary", path, "--summary", summary.__name__)
            write_pred(path, BASE_ROW_COUNT, is_regression, *counts)
            measurements = measure_interleaved([call_timer, command_timer], 3)
            max_seconds = max(max_seconds, measurements[0][0])
            write_pred(path, 10 * BASE_ROW_COUNT, is_regression, *counts)
            measurements.append(command_timer())
            print_table_row(name, *(format_measurement(*values) for values in measurements))
    return int(max_seconds >= MAX_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
