"""Conversion of a record's tables to pandas DataFrames. The columns are JSON keys."""

import math
from collections.abc import Mapping, Sequence

import msgspec
import pandas as pd

from reporter.schema.partitions import Resamples
from reporter.schema.record import Record

_METRIC_COLUMNS = (
    "model", "slice", "group", "class", "metric", "estimate", "lower", "upper",
    "n", "method", "reason", "sample", "standard_error",
)  # fmt: skip
_COMPARISON_COLUMNS = (
    "against", "class", "metric", "candidate", "baseline", "difference", "lower", "upper",
    "standard_error", "p_value", "test", "reason",
)  # fmt: skip
_REQUIREMENT_COLUMNS = (
    "rule", "metric", "limit", "met", "uncertain", "value", "lower", "upper",
    "class", "group", "against", "checked", "failed", "reason",
)  # fmt: skip
_GRADE_COLUMNS = (
    "grade", "count", "events", "mean_score", "observed_rate", "p_value", "lower", "upper",
)  # fmt: skip
_SLICE_COLUMNS = (
    "condition", "count", "proportion", "metric", "estimate", "lower", "upper", "rest",
    "expected", "p_value", "is_explained", "confirmation_count",
)  # fmt: skip
_FLOAT_COLUMNS = {
    "estimate", "lower", "upper", "standard_error", "candidate", "baseline", "difference",
    "p_value", "limit", "value", "proportion", "rest", "expected", "mean_score", "observed_rate",
}  # fmt: skip
_INFINITE_VALUES = dict.fromkeys(["estimate", "value", "upper"], math.inf)


def build_metrics_frame(record: Record) -> pd.DataFrame:
    """Return one row per model, sample, group, class and metric."""
    return _build_frame(msgspec.to_builtins(record.metrics), _METRIC_COLUMNS)


def build_comparison_frame(record: Record) -> pd.DataFrame:
    """Return one row per baseline, class and metric."""
    rows = msgspec.to_builtins([*record.comparison, *record.class_comparison])
    return _build_frame(rows, _COMPARISON_COLUMNS)


def build_requirements_frame(record: Record) -> pd.DataFrame:
    """Return one row per rule, with the values of its worst outcome."""
    rows = msgspec.to_builtins(record.requirements)
    return _build_frame([row["worst"] | row for row in rows], _REQUIREMENT_COLUMNS)


def build_grades_frame(record: Record) -> pd.DataFrame:
    """Return one row per grade, which is none without `grades=`."""
    grades = record.back_test.grades if record.back_test else ()
    return _build_frame(msgspec.to_builtins(grades), _GRADE_COLUMNS)


def build_folds_frame(record: Record) -> pd.DataFrame:
    """Return one row per model, fold and metric. The folds are ordered categories."""
    resamples = record.resamples or Resamples("", 0, ())
    rows = [
        {"fold": name, "model": model, "metric": row.metric, "estimate": row.estimates[index]}
        for model, summaries in resamples.summaries_by_model.items()
        for index, name in enumerate(resamples.names)
        for row in summaries
    ]
    fold_type = pd.CategoricalDtype(list(dict.fromkeys(resamples.names)), ordered=True)
    return _build_frame(rows, ("fold", "model", "metric", "estimate")).astype({"fold": fold_type})


def build_slices_frame(record: Record) -> pd.DataFrame:
    """Return one row per confirmed slice."""
    search = msgspec.to_builtins(record.slice_search) or {"slices": ()}
    rows = [row | {"metric": search["metric"]} for row in search["slices"]]
    return _build_frame(rows, _SLICE_COLUMNS)


def _build_frame(rows: Sequence[Mapping[str, object]], columns: Sequence[str]) -> pd.DataFrame:
    rows = [{**row, **_INFINITE_VALUES} if row.get("is_infinite") else row for row in rows]
    frame = pd.DataFrame({column: [row.get(column) for row in rows] for column in columns})
    return frame.astype({column: "float64" for column in columns if column in _FLOAT_COLUMNS})
