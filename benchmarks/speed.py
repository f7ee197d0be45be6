"""Benchmark reporter against peer libraries.

Usage: python benchmarks/speed.py [peers] [wide] [growth] [memory]

Prints the tables in docs/performance.md. Needs the `benchmark` extra, on Linux. caret is timed if
RSCRIPT names an Rscript that has caret and data.table.
"""

import compileall
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
from sklearn import metrics as sklearn_metrics

import peers
import reporter
from inputs import write_class_scores, write_predictions, write_wide_csv

SMALL_ROW_COUNT, LARGE_ROW_COUNT = 10_000, 10_000_000
# A child process inherits its parent's peak RSS, so a small intermediate process measures it.
MEASUREMENT_SCRIPT = """
import os, sys, time
start_time = time.perf_counter()
discard_stdout = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child_pid = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=discard_stdout)
_, status, usage = os.wait4(child_pid, 0)
print(time.perf_counter() - start_time, usage.ru_maxrss / 1024)
sys.exit(status > 0)
"""


def compile_package():
    """Compile reporter's bytecode, so that no timing of a process includes that."""
    compileall.compile_dir(Path(reporter.__file__).parent, quiet=1)


def run_benchmarks(benchmarks):
    """Run the `benchmarks` that the command line names, or all, in a temporary directory."""
    compile_package()
    with tempfile.TemporaryDirectory() as working_directory:
        os.chdir(working_directory)
        for name in sys.argv[1:] or benchmarks:
            benchmarks[name]()
            print()


def measure_process(*command):
    """Run `command`, and return its elapsed seconds and peak memory in megabytes."""
    wrapper_command = [sys.executable, "-S", "-c", MEASUREMENT_SCRIPT, *map(str, command)]
    return tuple(map(float, subprocess.check_output(wrapper_command).split()))


def make_command_timer(*arguments):
    """Return a function that measures the `reporter` command with `arguments`."""
    return partial(measure_process, Path(sys.executable).with_name("reporter"), *arguments)


def make_script_timer(source, path):
    """Return a function that measures the Python program `source` on the file `path`."""
    return partial(measure_process, sys.executable, "-c", source, path)


def make_function_timer(function, call_count=1):
    """Return a function that measures the mean duration of `call_count` calls of `function`."""

    def measure_calls():
        start_time = time.perf_counter()
        for _ in range(call_count):
            function()
        return (time.perf_counter() - start_time) / call_count, 0

    return measure_calls


def measure_interleaved(timers, round_count):
    """Return each timer's median measurement, interleaving runs so that load affects all alike."""
    results = [[timer() for timer in timers] for _ in range(round_count)]
    return [
        tuple(map(median, zip(*measurements, strict=True)))
        for measurements in zip(*results, strict=True)
    ]


def format_measurement(seconds, megabytes=0):
    text = f"{seconds:.2f} s" if seconds >= 0.02 else f"{1000 * seconds:.2f} ms"
    return f"{text}, {megabytes:,.0f} MB" if megabytes else text


def print_table_row(*cells):
    print("|", " | ".join(cells), "|")


def print_comparison(workload, reporter_timer, peer_timers, round_count):
    """Print one table row per peer, with its duration relative to reporter's."""
    reporter_measurement, *peer_measurements = measure_interleaved(
        [reporter_timer, *peer_timers.values()], round_count
    )
    for peer_name, (seconds, _) in zip(peer_timers, peer_measurements, strict=True):
        print_table_row(
            workload,
            format_measurement(*reporter_measurement),
            peer_name,
            format_measurement(seconds),
            f"{seconds / reporter_measurement[0]:.1f}×",
        )


def benchmark_peers():
    print("| Work | reporter | Peer | Its time | Ratio |\n|---|--:|---|--:|--:|")
    for row_count, round_count in [(SMALL_ROW_COUNT, 7), (LARGE_ROW_COUNT, 3)]:
        path = write_predictions(row_count)
        peer_timers = {
            "PyCM": make_script_timer(peers.PYCM_SCRIPT, path),
            "scikit-learn": make_script_timer(peers.SCIKIT_LEARN_SCRIPT, path),
        }
        if rscript := os.environ.get("RSCRIPT"):
            peer_timers["caret"] = partial(
                measure_process, rscript, "-e", peers.CARET_SCRIPT.strip().replace("\n", ";"), path
            )
        print_comparison(
            f"CSV to caret text, {row_count:,} rows",
            make_command_timer("matrix", path),
            peer_timers,
            round_count,
        )
        reporter_timer = make_command_timer("report", path, "--score", "score", "-o", "report.pdf")
        peer_timers = {
            "scikit-learn + matplotlib": make_script_timer(peers.MATPLOTLIB_SCRIPT, path)
        }
        print_comparison(
            f"CSV to PDF with curves, {row_count:,} rows", reporter_timer, peer_timers, round_count
        )

    rng = np.random.default_rng(0)
    score = rng.random(LARGE_ROW_COUNT) ** 2
    truth, prediction = 1 * (rng.random(LARGE_ROW_COUNT) < score), 1 * (score >= 0.5)
    string_labels = [
        pd.Series(np.array(["repaid", "default"])[labels]) for labels in (truth, prediction)
    ]

    def format_matrix(reference, prediction):
        return reporter.confusion_matrix(prediction=prediction, reference=reference).to_text()

    def compute_areas_under_curves():
        roc_auc = sklearn_metrics.roc_auc_score(truth, score)
        return roc_auc, sklearn_metrics.average_precision_score(truth, score)

    for workload, run_reporter, peer_name, run_peer, call_count in [
        (
            "10 million integer labels",
            lambda: format_matrix(truth, prediction),
            "`confusion_matrix`",
            lambda: sklearn_metrics.confusion_matrix(truth, prediction),
            1,
        ),
        (
            "10 million string labels",
            lambda: format_matrix(*string_labels),
            "`pandas.crosstab`",
            lambda: pd.crosstab(*string_labels),
            1,
        ),
        (
            "Whole evaluation, 10 million scores",
            lambda: reporter.evaluate(reference=truth, prediction=prediction, score=score),
            "AUC and average precision alone",
            compute_areas_under_curves,
            1,
        ),
        (
            "200 rows to text",
            lambda: format_matrix(truth[:200], prediction[:200]),
            "`classification_report`",
            lambda: sklearn_metrics.classification_report(truth[:200], prediction[:200]),
            200,
        ),
    ]:
        print_comparison(
            f"{workload}, in memory",
            make_function_timer(run_reporter, call_count),
            {peer_name: make_function_timer(run_peer, call_count)},
            3,
        )


def benchmark_wide_files():
    path = write_wide_csv(10_000)
    print("| Work | reporter | Peer | Its time | Ratio |\n|---|--:|---|--:|--:|")
    peer_timers = {"`pandas.read_csv(usecols=)`": make_script_timer(peers.PANDAS_READ_SCRIPT, path)}
    print_comparison(
        "CSV of 10,000 columns and 1,000 rows to caret text",
        make_command_timer("matrix", path),
        peer_timers,
        5,
    )
    path = write_wide_csv(10_000, 300)
    read_columns = partial(pd.read_csv, path, usecols=["truth", "pred"])
    print_comparison(
        "CSV of 10,000 columns and 300 rows to caret text, with the library loaded",
        make_function_timer(lambda: reporter.confusion_matrix(path).to_text()),
        {"`pandas.read_csv(usecols=)`": make_function_timer(read_columns)},
        21,
    )

    paths = {suffix: write_class_scores(50_000, 1000, suffix) for suffix in ("parquet", "csv")}
    frame = pd.read_parquet(paths["parquet"])

    def make_evaluation_timer(data):
        return make_function_timer(lambda: reporter.evaluate(data, score="p_{class}"))

    print(
        "\n| 50,000 rows of 1,000 classes' scores | Time | Over memory | pandas' read | Command |"
    )
    print("|---|--:|--:|--:|--:|")
    timers = [make_evaluation_timer(frame), *map(make_evaluation_timer, paths.values())]
    timers += [make_function_timer(partial(pd.read_parquet, paths["parquet"]))]
    timers += [make_function_timer(partial(pd.read_csv, paths["csv"], engine="pyarrow"))]
    in_memory_seconds, *durations = (seconds for seconds, _ in measure_interleaved(timers, 2))
    print(f"| In memory | {format_measurement(in_memory_seconds)} | | | |")
    for format_name, path, reporter_seconds, pandas_seconds in zip(
        ["Parquet", "CSV"], paths.values(), durations[:2], durations[2:], strict=True
    ):
        command_measurement = format_measurement(
            *make_command_timer("report", path, "--score", "p_{class}", "-o", "report.json")()
        )
        print_table_row(
            format_name,
            format_measurement(reporter_seconds),
            f"{reporter_seconds - in_memory_seconds:.2f} s",
            format_measurement(pandas_seconds),
            command_measurement,
        )


def benchmark_scaling():
    print("| Work | Rows | Time | Ten times the rows | Growth |\n|---|--:|--:|--:|--:|")
    score_arguments, json_arguments = ["--score", "score"], ["-o", "report.json"]
    baseline_arguments = ["--baseline", "old", "--baseline-score", "old_score"]
    for workload, row_count, input_options, arguments in [
        ("Scores and groups", 500_000, {}, [*score_arguments, "--by", "region", *json_arguments]),
        (
            "Scores and a baseline",
            500_000,
            {"with_baseline": True},
            [*score_arguments, *baseline_arguments, *json_arguments],
        ),
        ("1,000 classes to PDF", 50_000, {"class_count": 1000}, ["-o", "report.pdf"]),
        ("Scores to HTML", 500_000, {}, [*score_arguments, "-o", "report.html"]),
        ("Parquet", 1_000_000, {"suffix": "parquet"}, json_arguments),
        (".xlsx with scores", 20_000, {"suffix": "xlsx"}, [*score_arguments, *json_arguments]),
        ("`verify --data` with scores", 500_000, {}, None),
    ]:
        timers = []
        for path in (
            write_predictions(size, **input_options) for size in (row_count, 10 * row_count)
        ):
            if arguments is None:
                make_command_timer("report", path, *score_arguments, "-o", f"{path}.pdf")()
                timers.append(make_command_timer("verify", f"{path}.pdf", "--data", path))
            else:
                timers.append(make_command_timer("report", path, *arguments))
        base_measurement, tenfold_measurement = measure_interleaved(timers, 2)
        time_ratio = tenfold_measurement[0] / base_measurement[0]
        print_table_row(
            workload,
            f"{row_count:,}",
            format_measurement(*base_measurement),
            format_measurement(*tenfold_measurement),
            f"{time_ratio:.1f}×",
        )


def benchmark_memory():
    path = write_predictions(10 * LARGE_ROW_COUNT, "parquet")
    print("| 100 million rows of Parquet to PDF | Time and memory |\n|---|--:|")
    for workload, arguments in [
        ("By region, no scores", ["--by", "region"]),
        ("Scores, binned", ["--score", "score"]),
    ]:
        timer = make_command_timer("report", path, *arguments, "-o", "report.pdf")
        print_table_row(workload, format_measurement(*timer()))


if __name__ == "__main__":
    benchmarks = {
        "peers": benchmark_peers,
        "wide": benchmark_wide_files,
        "growth": benchmark_scaling,
        "memory": benchmark_memory,
    }
    run_benchmarks(benchmarks)
