"""Benchmark the slice search: how often it is right, and how long it takes.

Usage: python benchmarks/slices.py [detection] [speed] [--runs N] [--seed N] [--peer PYTHON]

`--peer` is the interpreter of a separate environment with `sliceline`. Exits with 1 if
a detection rate misses its aim. Needs the `benchmark` extra, on Linux.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import reporter
from speed import compile_package, format_measurement, measure_process, print_table_row

ROW_COUNT = 6_000
FEATURES = ["age", "income", "usage", "noise", "region", "device", "channel", "store"]
# Each planted slice has about 6% of the rows.
PLANTED_SLICES = {
    "categorical": (lambda data: (data.region == "north") & (data.device == "tablet")),
    "numeric": (lambda data: (data.age >= 68) & (data.usage < 0.2)),
    "mixed": (lambda data: (data.income > 26_000) & data.channel.isna()),
}
PLANTED_COLUMNS = {
    "categorical": {"region", "device"},
    "numeric": {"age", "usage"},
    "mixed": {"income", "channel"},
}
MIN_DETECTION_RATE, MAX_FALSE_ALARM_RATE = 0.9, 0.05
PEER_MEMORY_GIGABYTES = 6  # without a limit, the peer can exhaust the machine
PEER_SCRIPT = """
import resource, sys, time
resource.setrlimit(resource.RLIMIT_AS, (int(sys.argv[2]) << 30,) * 2)
import numpy as np
from sliceline import Slicefinder
arrays = np.load(sys.argv[1])
codes, errors = arrays["codes"], arrays["errors"]
start = time.perf_counter()
try:
    Slicefinder(alpha=0.95, k=5, max_l=2, min_sup=30, verbose=False).fit(codes, errors)
    print(f"{time.perf_counter() - start:.2f} s")
except MemoryError:
    print(f"over {sys.argv[2]} GB after {time.perf_counter() - start:.2f} s")
"""


def generate_features(rng, row_count):
    return pd.DataFrame({
        "age": rng.integers(18, 90, row_count),
        "income": rng.lognormal(10, 1, row_count).round(),
        "usage": rng.random(row_count),
        "noise": rng.normal(size=row_count),
        "region": rng.choice(["north", "south", "east", "west"], row_count),
        "device": rng.choice(["phone", "tablet", "laptop", "desktop"], row_count),
        "channel": rng.choice(["web", "mail", "branch", None], row_count, p=[0.4, 0.26, 0.2, 0.14]),
        "store": rng.integers(1, 60, row_count),
    })  # fmt: skip


def add_predictions(rng, data, error_rates):
    actual = rng.integers(0, 2, len(data))
    predicted = actual ^ (rng.random(len(data)) < error_rates)
    return data.assign(actual=actual, predicted=predicted)


def simulate_planted_slice(rng, kind, error_rate):
    """Return whether the first slice has the planted columns and about the planted size."""
    data = generate_features(rng, ROW_COUNT)
    mask = PLANTED_SLICES[kind](data)
    data = add_predictions(rng, data, np.where(mask, 4 * error_rate, error_rate))
    slices = reporter.evaluate(data, slice_features=FEATURES).slices
    if slices.empty:
        return False
    columns = set(re.findall(r"[a-z]+", slices.condition[0])) & set(FEATURES)
    return columns == PLANTED_COLUMNS[kind] and 0.5 <= slices["count"][0] / mask.sum() <= 2


def simulate_no_slice(rng, cluster_count=None, *, is_weighted=False):
    """Return whether `weak-slice` is raised. Clusters share an error rate and most features."""
    data, error_rates, options = generate_features(rng, ROW_COUNT), 0.1, {}
    if cluster_count:
        clusters = rng.integers(0, cluster_count, ROW_COUNT)
        data = data.iloc[clusters].assign(patient=clusters, usage=data.usage.to_numpy())
        error_rates = expit(rng.normal(-2.5, 1.2, cluster_count))[clusters]
        options["cluster"] = "patient"
    if is_weighted:
        data["weight"], options["weights"] = rng.lognormal(0, 1.2, ROW_COUNT), "weight"
    report = reporter.evaluate(
        add_predictions(rng, data, error_rates), slice_features=FEATURES, **options
    )
    return any(finding.code == "weak-slice" for finding in report.findings)


def simulate_calibrated_model(rng, **options):
    """Return whether `weak-slice` is serious, although the scores are the true probabilities."""
    data = generate_features(rng, ROW_COUNT)
    risk = expit((data.age - 60) / 10 + data.noise + (data.region == "north"))
    data = data.assign(actual=rng.binomial(1, risk), risk=risk)
    if not options:
        data["predicted"] = (risk >= 0.5).astype(int)
    findings = reporter.evaluate(data, slice_features=FEATURES, **options).findings
    return any(item.code == "weak-slice" and item.severity == "serious" for item in findings)


def benchmark_detection(run_count, seed):
    """Print the rate of each scenario, and return whether all meet their aims."""
    detections = {
        f"A {kind} slice is first, at a base error rate of {rate:.0%}": (
            lambda rng, kind=kind, rate=rate: simulate_planted_slice(rng, kind, rate)
        )
        for kind in PLANTED_SLICES
        for rate in (0.1, 0.05)
    }
    false_alarms = {
        "Raised with no slice": simulate_no_slice,
        "Raised with no slice, with weights": lambda rng: simulate_no_slice(rng, is_weighted=True),
        "Raised with no slice, 600 clusters": lambda rng: simulate_no_slice(rng, 600),
        "Raised with no slice, 40 clusters": lambda rng: simulate_no_slice(rng, 40),
        "Serious for true probabilities": lambda rng: simulate_calibrated_model(
            rng, score="risk", threshold=0.5
        ),
        "Serious for those scores alone": lambda rng: simulate_calibrated_model(rng, score="risk"),
        "Serious for their predictions alone": simulate_calibrated_model,
    }
    print_table_row("Scenario", f"Of {run_count} runs")
    meets_aims = True
    for index, (name, simulate) in enumerate((detections | false_alarms).items()):
        rng = np.random.default_rng([seed, index])
        rate = np.mean([simulate(rng) for _ in range(run_count)])
        print_table_row(name, f"{rate:.0%}")
        meets_aims &= (
            rate >= MIN_DETECTION_RATE if name in detections else rate <= MAX_FALSE_ALARM_RATE
        )
    return meets_aims


def generate_wide_data(row_count):
    """Return 10 numeric and 10 categorical columns, with one planted slice."""
    rng = np.random.default_rng(row_count)
    columns = {f"x{index}": rng.random(row_count) for index in range(10)}
    for index in range(10):
        codes = rng.integers(0, 4 + index, row_count)
        columns[f"c{index}"] = pd.Categorical.from_codes(codes, [f"v{i}" for i in range(4 + index)])
    data = pd.DataFrame(columns)
    return add_predictions(rng, data, np.where((data.x0 >= 0.75) & (data.c0 == "v1"), 0.4, 0.1))


def time_peer(python, data, features, directory):
    """Describe the duration of SliceLine's search, on columns that are already cut into deciles."""
    codes = [
        data[name].cat.codes if name.startswith("c") else (data[name] * 10).astype(np.int8)
        for name in features
    ]
    path = directory / "peer.npz"
    np.savez(path, codes=np.column_stack(codes), errors=(data.actual != data.predicted) * 1.0)
    command = [python, "-c", PEER_SCRIPT, path, str(PEER_MEMORY_GIGABYTES)]
    return subprocess.check_output(command, text=True).splitlines()[-1]


def benchmark_speed(peer_python):
    compile_package()
    print_table_row("Rows of 20 columns", "`evaluate`", "The command", "SliceLine")
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        for row_count in (100_000, 1_000_000):
            data = generate_wide_data(row_count)
            features = list(data.columns[:20])
            reporter.evaluate(data.head(1_000), slice_features=features)  # imports the modules
            start = time.perf_counter()
            reporter.evaluate(data, slice_features=features)
            seconds = time.perf_counter() - start
            data.to_parquet(directory / "data.parquet")
            command = measure_process(
                sys.executable, "-m", "reporter", "report", directory / "data.parquet",
                *(f"--slice-features={feature}" for feature in features),
            )  # fmt: skip
            peer = "not run"
            if peer_python:
                peer = time_peer(peer_python, data, features, directory)
            print_table_row(
                f"{row_count:,}", format_measurement(seconds), format_measurement(*command), peer
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=["detection", "speed"])
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--peer")
    arguments = parser.parse_args()
    parts = arguments.parts or ["detection", "speed"]
    warnings.simplefilter("ignore", reporter.InputWarning)
    meets_aims = "detection" not in parts or benchmark_detection(arguments.runs, arguments.seed)
    if "speed" in parts:
        benchmark_speed(arguments.peer)
    return 0 if meets_aims else 1


if __name__ == "__main__":
    sys.exit(main())
