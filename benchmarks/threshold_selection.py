"""Time `select_threshold` beside scikit-learn's `roc_curve`, on distinct scores in memory.

Usage: python benchmarks/threshold_selection.py

Needs the `benchmark` extra, on Linux. Memory is the peak that one call allocates.
"""

import tracemalloc
from functools import partial

import numpy as np
from sklearn.metrics import roc_curve

import reporter
from speed import format_measurement, make_function_timer, measure_interleaved, print_table_row

ROW_COUNTS = (1_000_000, 10_000_000)
ROUND_COUNT = 3
COSTS = {"false_negative": 5, "false_positive": 1}
RULES = ("max f1", "max youden", "min cost", "max specificity if sensitivity>=0.9")


def measure_peak_megabytes(function):
    tracemalloc.start()
    function()
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak_bytes / 1e6


def print_rows(reference, scores, weights, rules):
    """Print a row for each of `rules`, with the ratio of `roc_curve`'s time to its own."""
    options = {"reference": reference, "score": scores, "weights": weights, "costs": COSTS}
    functions = [
        partial(roc_curve, reference, scores, sample_weight=weights),
        *(partial(reporter.select_threshold, rule=rule, **options) for rule in rules),
    ]
    peaks = list(map(measure_peak_megabytes, functions))  # this also loads the modules
    timings = measure_interleaved(list(map(make_function_timer, functions)), ROUND_COUNT)
    (peer_seconds, _), *timings = timings
    for rule, (seconds, _), peak in zip(rules, timings, peaks[1:], strict=True):
        print_table_row(
            f"`{rule}`" + ("" if weights is None else ", weighted"),
            f"{len(scores):,}",
            format_measurement(seconds, peak),
            format_measurement(peer_seconds, peaks[0]),
            f"{peer_seconds / seconds:.1f}×",
        )


def main():
    print("| Rule | Scores | reporter | `roc_curve` | Ratio |\n|---|--:|--:|--:|--:|")
    for row_count in ROW_COUNTS:
        rng = np.random.default_rng(row_count)
        reference = (rng.random(row_count) < 0.2).astype(np.int64)
        scores = rng.normal(1.5 * reference)
        print_rows(reference, scores, None, RULES)
        print_rows(reference, scores, rng.lognormal(size=row_count), RULES[:1])


if __name__ == "__main__":
    main()
