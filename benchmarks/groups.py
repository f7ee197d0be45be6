"""Benchmark reports with many groups.

Usage: python benchmarks/groups.py [peer] [columns] [designs]

Prints the tables in docs/performance.md. Needs the `benchmark` extra, on Linux.
"""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from fairlearn.metrics import MetricFrame, selection_rate
from scipy.special import expit
from sklearn import metrics as sklearn_metrics

import reporter
from speed import (
    format_measurement,
    make_command_timer,
    make_function_timer,
    print_comparison,
    print_table_row,
    run_benchmarks,
)

GROUP_COUNT = 1000
PEER_METRICS = {
    "accuracy": sklearn_metrics.accuracy_score,
    "precision": sklearn_metrics.precision_score,
    "recall": sklearn_metrics.recall_score,
    "f1": sklearn_metrics.f1_score,
    "selection_rate": selection_rate,
}


def make_frame(row_count, column_count=1):
    """Return scores and predictions with `column_count` independent columns of 1,000 groups."""
    rng = np.random.default_rng(row_count)
    truth = (rng.random(row_count) < 0.3).astype(np.int8)
    score = expit(rng.normal(1.5 * truth - 1.2))
    names = [f"branch {index}" for index in range(GROUP_COUNT)]
    groups = {f"g{index}": rng.choice(names, row_count) for index in range(column_count)}
    columns = {"truth": truth, "pred": (score >= 0.5).astype(np.int8), "score": score}
    return pd.DataFrame(columns | groups)


def measure_command(frame):
    """Return the seconds, peak megabytes and megabytes of JSON of a report by every group."""
    frame.to_parquet("groups.parquet")
    options = [f"--by={column}" for column in frame.filter(regex=r"^g\d")]
    timer = make_command_timer(
        "report", "groups.parquet", "--score=score", *options, "-o", "r.json"
    )
    return *timer(), Path("r.json").stat().st_size / 1e6


def benchmark_peer():
    frame = make_frame(200_000)

    def run_peer():
        return MetricFrame(
            metrics=PEER_METRICS, y_true=frame.truth, y_pred=frame.pred, sensitive_features=frame.g0
        ).by_group

    print("| Work | reporter | Peer | Its time | Ratio |\n|---|--:|---|--:|--:|")
    print_comparison(
        "200,000 scores in 1,000 groups, in memory",
        make_function_timer(lambda: reporter.evaluate(frame, score="score", by="g0")),
        {"`MetricFrame`, five metrics and no intervals": make_function_timer(run_peer)},
        round_count=3,
    )


def benchmark_columns():
    print("| Command on Parquet, to JSON | Rows | Time and memory | JSON |\n|---|--:|--:|--:|")
    for workload, column_count, row_counts in [
        ("One column of 1,000 groups", 1, (200_000, 2_000_000)),
        ("Ten columns of 1,000 groups", 10, (50_000, 500_000)),
    ]:
        for row_count in row_counts:
            seconds, megabytes, json_size = measure_command(make_frame(row_count, column_count))
            measurement = format_measurement(seconds, megabytes)
            print_table_row(workload, f"{row_count:,}", measurement, f"{json_size:.0f} MB")


def benchmark_designs():
    frame = make_frame(200_000)
    rng = np.random.default_rng(0)
    frame["weight"] = rng.lognormal(size=len(frame))
    frame["customer"] = rng.permutation(len(frame)) // 5
    frame["region"] = frame.customer % 4
    frame["old"] = expit(rng.normal(frame.truth - 1.0))
    print("| 200,000 scores in 1,000 groups, in memory | Time |\n|---|--:|")
    for workload, options in [
        ("With weights", {"weights": "weight"}),
        ("With clusters", {"cluster": "customer"}),
        ("With strata", {"strata": "region"}),
        ("With a baseline", {"baseline_score": "old", "threshold": 0.5}),
        ("With a reference group", {"reference_group": {"g0": "branch 0"}}),
        ("With a rule for each group", {"require": "roc_auc.lower>=0.6 by g0"}),
    ]:
        arguments = {"score": "score", "by": "g0", "cluster": False} | options
        seconds, _ = make_function_timer(partial(reporter.evaluate, frame, **arguments))()
        print_table_row(workload, format_measurement(seconds))


if __name__ == "__main__":
    benchmarks = {
        "peer": benchmark_peer,
        "columns": benchmark_columns,
        "designs": benchmark_designs,
    }
    run_benchmarks(benchmarks)
