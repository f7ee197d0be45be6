"""Benchmark the reports on risk models and the error analysis, through the API and the command.

Usage: python benchmarks/risk_models.py

Prints the table in docs/performance.md. Needs the `benchmark` extra, on Linux.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import reporter
from features import iter_command_arguments, make_report_timers
from speed import (
    format_measurement,
    make_command_timer,
    make_function_timer,
    measure_interleaved,
    run_benchmarks,
)

BASE_ROW_COUNT = 100_000
SCORE = {"score": "risk"}
REPORT_OPTIONS = {
    "A score alone": SCORE,
    "`grades=`, 20 of them": SCORE | {"grades": "rating"},
    "`beta=`, `max_fpr=` and `headline=`": SCORE
    | {"threshold": 0.2, "beta": 2, "max_fpr": 0.1, "headline": "gini"},
    "A threshold rule": SCORE
    | {"sample": "split", "threshold": "max f1", "threshold_sample": "train"},
    "`against=`, with the PSI of 12 months": SCORE | {"against": "earlier.json", "time": "month"},
    "The same with no outcomes": SCORE
    | {"against": "earlier.json", "time": "month", "reference": "unknown"},
    "A numeric `by=`": SCORE | {"by": "amount"},
}


def write_loans(row_count):
    """Write a Parquet file of calibrated, distinct scores, and return its path."""
    rng = np.random.default_rng(row_count)
    risk = expit(rng.normal(-2.5, 1.2, row_count))
    columns = {
        "actual": (rng.random(row_count) < risk).astype(np.int8),
        "unknown": np.full(row_count, np.nan),
        "risk": risk,
        "rating": pd.qcut(risk, 20, labels=False),
        "split": pd.Categorical.from_codes(rng.integers(0, 2, row_count), ["train", "test"]),
        "month": np.datetime64("2026-01-01") + rng.integers(0, 365, row_count).astype("m8[D]"),
        "amount": rng.lognormal(8, 1, row_count).round(2),
    }
    pd.DataFrame(columns).to_parquet(path := Path(f"loans-{row_count}.parquet"))
    return path


def make_timers(path):
    """Return the Python timer and the command's timer of each workload on the file `path`."""
    timers = {name: make_report_timers(path, options) for name, options in REPORT_OPTIONS.items()}
    options = SCORE | {"threshold": 0.2}
    timers["`find_errors`"] = (
        make_function_timer(lambda: reporter.find_errors(path, **options)),
        make_command_timer("errors", path, *iter_command_arguments(options), "-o", "errors.csv"),
    )
    return timers


def benchmark_reports():
    reporter.evaluate(write_loans(5_000), **SCORE).save("earlier.json")
    usual, tenfold = (make_timers(write_loans(scale * BASE_ROW_COUNT)) for scale in (1, 10))
    print("| 100,000 scores | Python | Ten times as many | Command | Ten times as many |")
    print("|---|--:|--:|--:|--:|")
    for workload in usual:
        timers = [
            timer for pair in zip(usual[workload], tenfold[workload], strict=True) for timer in pair
        ]
        cells = [format_measurement(*item) for item in measure_interleaved(timers, 3)]
        print(f"| {workload} | {' | '.join(cells)} |")


if __name__ == "__main__":
    run_benchmarks({"reports": benchmark_reports})
