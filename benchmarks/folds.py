"""Benchmark `folds=` and `evaluate_estimator`.

Usage: python benchmarks/folds.py [folds] [estimator]

Needs the `benchmark` extra, on Linux.
"""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_validate

import reporter
from features import make_report_timers
from speed import (
    format_measurement,
    make_function_timer,
    make_script_timer,
    measure_interleaved,
    print_comparison,
    print_table_row,
    run_benchmarks,
)

ROW_COUNTS = (100_000, 1_000_000)
SCORERS = ["accuracy", "precision", "recall", "f1", "roc_auc", "neg_log_loss"]
ESTIMATOR_SCRIPT = """
import sys, reporter
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
X, y = make_classification(int(sys.argv[1]), random_state=0)
reporter.evaluate_estimator(LogisticRegression(), X, y, cv=5)
"""


def write_fold_data(row_count, fold_count):
    """Write a Parquet file of classes, scores and folds, and return its path."""
    path, rng = Path(f"folds-{row_count}-{fold_count}.parquet"), np.random.default_rng(0)
    truth = rng.integers(0, 2, row_count)
    score = expit(rng.normal(2 * truth - 1))
    columns = {"truth": truth, "score": score, "part": rng.integers(0, fold_count, row_count)}
    pd.DataFrame(columns).to_parquet(path)
    return path


def benchmark_folds():
    print("| Work | Rows | In Python | Whole process |\n|---|--:|--:|--:|")
    options = {"score": "score", "threshold": 0.5, "folds": "part"}
    for row_count, fold_count in [(ROW_COUNTS[0], 10), (ROW_COUNTS[1], 10)]:
        timers = make_report_timers(write_fold_data(row_count, fold_count), options)
        cells = [format_measurement(*measurement) for measurement in measure_interleaved(timers, 3)]
        print_table_row(f"{fold_count} folds with scores", f"{row_count:,}", *cells)
    for row_count in ROW_COUNTS:
        measurement = format_measurement(*make_script_timer(ESTIMATOR_SCRIPT, row_count)())
        print_table_row("`evaluate_estimator`, 5 folds", f"{row_count:,}", "", measurement)


def benchmark_estimator():
    print("| Work | reporter | Peer | Its time | Ratio |\n|---|--:|---|--:|--:|")
    arguments = (LogisticRegression(), *make_classification(ROW_COUNTS[0], random_state=0))
    run_peer = partial(cross_validate, *arguments, cv=5, scoring=SCORERS)
    print_comparison(
        f"`evaluate_estimator`, 5 folds of {ROW_COUNTS[0]:,} rows",
        make_function_timer(partial(reporter.evaluate_estimator, *arguments, cv=5)),
        {"`cross_validate`, six metrics and no intervals": make_function_timer(run_peer)},
        3,
    )


if __name__ == "__main__":
    run_benchmarks({"folds": benchmark_folds, "estimator": benchmark_estimator})
