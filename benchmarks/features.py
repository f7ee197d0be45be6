"""Benchmark the individual features of a report.

Usage: python benchmarks/features.py [growth] [ratios] [clusters]

Prints the tables in docs/performance.md. Needs the `benchmark` extra, on Linux.
"""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn import metrics as sklearn_metrics

import reporter
from speed import (
    format_measurement,
    make_command_timer,
    make_function_timer,
    measure_interleaved,
    print_table_row,
    run_benchmarks,
)

SCREENING = Path(__file__).resolve().parent.parent / "examples/data/screening.csv"
MODEL_COUNT = 10
BASE_ROW_COUNT = 100_000
SCORE_OPTIONS = {"score": "m0", "threshold": 0.2}
SAMPLE_AND_TIME_OPTIONS = {"sample": "split", "time": "day"}
BASELINES = {f"m{index}": {"score": f"m{index}"} for index in range(1, MODEL_COUNT)}


def write_review_data(row_count, model_count=MODEL_COUNT):
    """Write a Parquet file with 5 rows per cluster, 3 samples and 36 months; return its path."""
    path, rng = Path(f"review-{row_count}-{model_count}.parquet"), np.random.default_rng(row_count)
    if not path.exists():
        truth = (rng.random(row_count) < 0.1).astype(np.int8)
        columns = {
            "key": rng.permutation(row_count),
            "cluster": rng.permutation(row_count) // 5,
            "split": pd.Categorical.from_codes(
                rng.integers(0, 3, row_count), ["train", "test", "late"]
            ),
            "day": np.datetime64("2024-01-01")
            + rng.integers(0, 3 * 365, row_count).astype("timedelta64[D]"),
            "truth": truth,
        }
        scores = {f"m{index}": expit(rng.normal(1.5 * truth - 2.5)) for index in range(model_count)}
        pd.DataFrame(columns | scores).to_parquet(path)
    return path


def iter_command_arguments(options):
    """Yield the command-line arguments that are equivalent to the `evaluate` `options`."""
    for name, value in options.items():
        if name == "baselines":
            yield from (f"--baselines={model}.score={model}" for model in value)
        else:
            yield f"--{name.replace('_', '-')}={value}"


def make_report_timers(path, options, output_path="report.json"):
    """Return two timers for one report: the Python call (without imports) and the command."""
    python_timer = make_function_timer(lambda: reporter.evaluate(path, **options).save(output_path))
    return python_timer, make_command_timer(
        "report", path, *iter_command_arguments(options), "-o", output_path
    )


def make_option_timers(options, scale):
    return make_report_timers(write_review_data(scale * BASE_ROW_COUNT), SCORE_OPTIONS | options)


def make_join_timers(scale):
    frame = pd.read_parquet(
        write_review_data(scale * BASE_ROW_COUNT), columns=["key", "truth", "m0"]
    )
    scores_path, truth_path = Path(f"scores-{scale}.csv"), Path(f"truth-{scale}.csv")
    frame[["key", "m0"]].to_csv(scores_path, index=False)
    frame[["key", "truth"]].sort_values("key").to_csv(truth_path, index=False)
    return make_report_timers(scores_path, SCORE_OPTIONS | {"truth": truth_path, "id": "key"})


def make_notes_timers(scale):
    notes_path = Path(f"notes-{scale}.md")
    notes_path.write_text("# Data\n\n" + ("The loans are *simulated*. " * 20 + "\n\n") * 10 * scale)
    return make_report_timers(
        write_review_data(1000), SCORE_OPTIONS | {"notes": notes_path}, "report.pdf"
    )


def make_verify_timers(scale):
    matrix = reporter.confusion_matrix(SCREENING, reference="grade", prediction="predicted_grade")
    path = Path(f"blocks-{scale}.txt")
    path.write_text(matrix.to_text() * 20 * scale)
    return make_function_timer(lambda: reporter.verify(path)), make_command_timer("verify", path)


def benchmark_scaling():
    print("| Work | Python | Ten times as much | Command | Ten times as much |")
    print("|---|--:|--:|--:|--:|")
    for workload, make_timers in [
        ("100,000 scores in clusters", partial(make_option_timers, {"cluster": "cluster"})),
        ("100,000 rows of ten models", partial(make_option_timers, {"baselines": BASELINES})),
        (
            "100,000 scores by sample and month",
            partial(make_option_timers, SAMPLE_AND_TIME_OPTIONS),
        ),
        ("100,000 scores joined to their truth", make_join_timers),
        ("5,000 characters of notes, to PDF", make_notes_timers),
        ("`verify` of 20 pasted blocks", make_verify_timers),
    ]:
        (python_timer, command_timer), (tenfold_python_timer, tenfold_command_timer) = (
            make_timers(1),
            make_timers(10),
        )
        measurements = measure_interleaved(
            [python_timer, tenfold_python_timer, command_timer, tenfold_command_timer], 3
        )
        print(
            f"| {workload} |",
            " | ".join(format_measurement(seconds) for seconds, _ in measurements),
            "|",
        )


def compute_cluster_bootstrap(frame, resample_count=1000):
    """Return 95% percentile intervals of scikit-learn's metrics, resampling patients."""
    rng = np.random.default_rng(0)
    row_indices_by_patient = list(frame.groupby("patient_id").indices.values())
    labels = [(frame[name] == "disease").to_numpy() for name in ("actual", "predicted")]
    replicates = []
    for _ in range(resample_count):
        patients = rng.integers(0, len(row_indices_by_patient), len(row_indices_by_patient))
        row_indices = np.concatenate([row_indices_by_patient[patient] for patient in patients])
        truth, predicted, score = (
            labels[0][row_indices],
            labels[1][row_indices],
            frame.score.to_numpy()[row_indices],
        )
        precision, recall, f1, _ = sklearn_metrics.precision_recall_fscore_support(
            truth, predicted, average=None
        )
        label_metrics = [
            sklearn_metrics.accuracy_score,
            sklearn_metrics.cohen_kappa_score,
            sklearn_metrics.matthews_corrcoef,
        ]
        score_metrics = [
            sklearn_metrics.roc_auc_score,
            sklearn_metrics.average_precision_score,
            sklearn_metrics.brier_score_loss,
            sklearn_metrics.log_loss,
        ]
        values = [*precision, *recall, f1[1], recall.mean()]
        values += [metric(truth, predicted) for metric in label_metrics]
        replicates.append(values + [metric(truth, score) for metric in score_metrics])
    return np.quantile(replicates, [0.025, 0.975], axis=0)


def benchmark_clusters():
    """Compare 10 million shuffled rows in 2 million clusters with the same rows unclustered."""
    frame = pd.read_parquet(
        write_review_data(10_000_000, model_count=1), columns=["cluster", "truth", "m0"]
    )
    frame = frame.assign(
        pred=(frame.m0 >= 0.2).astype(np.int8), text="P" + frame.cluster.astype(str)
    )
    frame.to_parquet(path := Path("clusters.parquet"))

    def make_parquet_timer(**options):
        return make_command_timer("report", path, *iter_command_arguments(options))

    def make_frame_timer(**options):
        return make_function_timer(lambda: reporter.evaluate(frame, **options))

    print(
        "| 10 million rows in 2 million clusters | Independent | Ids that are integers |", end=" "
    )
    print("Ids in text |\n|---|--:|--:|--:|")
    for workload, make_timer in [
        ("Command on Parquet, with scores", partial(make_parquet_timer, score="m0")),
        ("Command on Parquet, no scores", make_parquet_timer),
        ("In memory, with scores", partial(make_frame_timer, score="m0")),
        ("In memory, no scores", make_frame_timer),
    ]:
        independent, *clustered = measure_interleaved(
            [make_timer(), make_timer(cluster="cluster"), make_timer(cluster="text")], 5
        )
        cells = (
            f"{format_measurement(*measurement)} ({measurement[0] / independent[0]:.1f}×)"
            for measurement in clustered
        )
        print(f"| {workload} | {format_measurement(*independent)} |", " | ".join(cells), "|")


def benchmark_ratios():
    screening_options = {"positive": "disease", "score": "score", "cluster": "patient_id"}
    screening, million_row_path = pd.read_csv(SCREENING), write_review_data(1_000_000)
    print("| Work | Time | Against | Its time | Ratio |\n|---|--:|---|--:|--:|")
    for workload, timer, baseline_name, baseline_timer in [
        (
            "Cluster bootstrap of screening.csv, 1,000 draws",
            make_function_timer(lambda: compute_cluster_bootstrap(screening)),
            "Our whole evaluation",
            make_function_timer(lambda: reporter.evaluate(screening, **screening_options), 5),
        ),
        (
            "Ten models on 1 million rows, 3 samples, 36 months",
            make_report_timers(
                million_row_path, SCORE_OPTIONS | SAMPLE_AND_TIME_OPTIONS | {"baselines": BASELINES}
            )[0],
            "The same, with one model",
            make_report_timers(million_row_path, SCORE_OPTIONS | SAMPLE_AND_TIME_OPTIONS)[0],
        ),
    ]:
        measurement, baseline_measurement = measure_interleaved([timer, baseline_timer], 3)
        ratio = measurement[0] / baseline_measurement[0]
        print_table_row(
            workload,
            format_measurement(*measurement),
            baseline_name,
            format_measurement(*baseline_measurement),
            f"{ratio:.1f}×",
        )


if __name__ == "__main__":
    benchmarks = {
        "growth": benchmark_scaling,
        "ratios": benchmark_ratios,
        "clusters": benchmark_clusters,
    }
    run_benchmarks(benchmarks)
