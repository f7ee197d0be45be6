"""Input files for the benchmarks, written to the working directory on first use."""

from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa

duckdb.sql("SET enable_progress_bar = false")


def write_predictions(row_count, suffix="csv", class_count=2, with_baseline=False):
    """Write id, truth, pred, region and, if binary, distinct scores, and return the path."""
    if class_count == 2:
        label_columns = "(u < score)::INT AS truth, (score >= 0.5)::INT AS pred, score"
    else:
        incorrect_label = f"(truth + 1 + id % 7) % {class_count}"
        label_columns = (
            f"id % {class_count} AS truth, if(u < 0.8, truth, {incorrect_label}) AS pred"
        )
    baseline_columns = ", (score + u) / 2 AS old_score, (old_score >= 0.5)::INT AS old"
    query = f"""
        SELECT id, {label_columns}, ['north', 'south', 'east', 'west'][id % 4 + 1] AS region
               {baseline_columns if with_baseline else ""}
        FROM (SELECT id, hash(id) / 2.0 ** 64 AS u, (hash(hash(id) // 3) / 2.0 ** 64) ** 2 AS score
              FROM range({row_count}) t(id))"""
    return _write_if_missing(
        f"{row_count}-{class_count}-{with_baseline}.{suffix}", lambda: duckdb.sql(query)
    )


def write_wide_csv(column_count, row_count=1000):
    """Write a CSV file with truth, pred and many feature columns, and return its path."""
    path = Path(f"wide-{column_count}.csv")
    cells = np.random.default_rng(0).integers(0, 1000, (row_count, column_count))
    cells[:, :2] %= 2
    header = ",".join(["truth", "pred", *(f"x{index}" for index in range(column_count - 2))])
    np.savetxt(path, cells, "%d", ",", header=header, comments="")
    return path


def write_class_scores(row_count, class_count, suffix):
    """Write truth and one probability column per class (p_0, p_1, ...), and return the path."""

    def build_relation():
        rng = np.random.default_rng(0)
        truth, scores = (
            np.arange(row_count) % class_count,
            rng.exponential(size=(class_count, row_count)),
        )
        scores[truth, np.arange(row_count)] += rng.exponential(20, row_count)
        scores = (scores / scores.sum(axis=0)).round(8)
        columns = {f"p_{index}": column for index, column in enumerate(scores)}
        return duckdb.from_arrow(pa.table({"truth": truth, **columns}))

    return _write_if_missing(f"scores-{row_count}-{class_count}.{suffix}", build_relation)


def _write_if_missing(file_name, build_relation):
    """Write the result of `build_relation()` to `file_name` unless it exists; return the path."""
    if not Path(file_name).exists():
        if file_name.endswith(".xlsx"):
            build_relation().df().to_excel(file_name, index=False)
        elif file_name.endswith(".parquet"):
            build_relation().write_parquet(file_name)
        else:
            build_relation().write_csv(file_name)
    return Path(file_name)
