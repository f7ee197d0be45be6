"""Benchmark Word, Excel and PNG output against the PDF.

Usage: python benchmarks/formats.py

Prints the table in docs/performance.md. Needs the `benchmark` extra, on Linux. Each measurement is
a new process that loads a stored report and saves it, so it includes the format's imports.
"""

import sys
from functools import partial

import numpy as np

import reporter
from speed import (
    format_measurement,
    measure_interleaved,
    measure_process,
    print_table_row,
    run_benchmarks,
)

# (classes, rows). The last has ten times the usual rows, and so fills more of its matrix.
WORKLOADS = [(2, 100_000), (1000, 100_000), (1000, 1_000_000)]
STATEMENTS = {
    "PDF": "report.save('report.pdf')",
    "Word": "report.save('report.docx')",
    "Excel": "report.save('report.xlsx')",
    "PNG": "report.chart('roc' if 'roc' in report.charts else 'matrix').save('chart.png')",
}
ROUND_COUNT = 3


def write_report(class_count, row_count):
    """Save a report as JSON and return its path. A binary one has scores and five groups."""
    rng = np.random.default_rng(class_count)
    truth = rng.integers(0, class_count, row_count)
    if class_count == 2:
        score = 1 / (1 + np.exp(-rng.normal(2 * truth - 1)))
        options = {"score": score, "threshold": 0.5, "by": {"site": rng.integers(0, 5, row_count)}}
    else:
        is_correct = rng.random(row_count) < 0.8
        options = {"prediction": np.where(is_correct, truth, rng.permutation(truth))}
    path = f"report-{class_count}-{row_count}.json"
    reporter.evaluate(reference=truth, **options).save(path)
    return path


def benchmark_formats():
    print_table_row("Report", *STATEMENTS)
    print("|---|" + "--:|" * len(STATEMENTS))
    for class_count, row_count in WORKLOADS:
        setup = f"import reporter; report = reporter.load({write_report(class_count, row_count)!r})"
        timers = [
            partial(measure_process, sys.executable, "-c", f"{setup}; {statement}")
            for statement in STATEMENTS.values()
        ]
        measurements = measure_interleaved(timers, ROUND_COUNT)
        print_table_row(
            f"{class_count:,} classes, {row_count:,} rows",
            *(format_measurement(*measurement) for measurement in measurements),
        )


if __name__ == "__main__":
    run_benchmarks({"formats": benchmark_formats})
