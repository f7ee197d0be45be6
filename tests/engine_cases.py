"""Inputs on which a lazy engine must give the same result as pandas."""

import numpy as np
import pandas as pd

from reporter.data import lazy_aggregation

LABELS = np.array(["a", "b", "c"])
OPTIONS_BY_CASE = {
    "threshold rule": {
        "score": "p",
        "threshold": "max f1",
        "sample": "part",
        "threshold_sample": "validation",
        "beta": 2,
        "max_fpr": 0.1,
        "headline": ["gini", "f_beta"],
    },
    "score alone with grades and folds": {
        "score": "p",
        "grades": "p",
        "bands": {"p": [0.1, 0.3, 0.7]},
        "folds": "cv",
        "strata": "region",
    },
    "bands and slices": {
        "prediction": "decision",
        "by": ["age", "income", "region"],
        "bands": {"income": [20, 40]},
        "reference_group": {"region": "north"},
        "slice_features": ["age", "region"],
    },
    "label lists": {"multilabel": True, "reference": "tags", "prediction": "model_tags"},
}


def build_frame(row_count=600):
    rng = np.random.default_rng(0)
    score = rng.beta(2, 4, row_count).round(2)
    income = rng.uniform(0, 60, row_count)
    return pd.DataFrame(
        {
            "actual": 1 * (rng.random(row_count) < score),
            "p": score.astype(np.float32),
            "decision": 1 * (score > 0.4),
            "part": rng.choice(["validation", "test"], row_count),
            "cv": rng.integers(1, 4, row_count),
            "region": rng.choice(["north", "south"], row_count),
            "age": rng.integers(18, 90, row_count),
            "income": np.where(income < 3, np.nan, income),
            "tags": [LABELS[mask].tolist() for mask in rng.random((row_count, 3)) < 0.4],
            "model_tags": [LABELS[mask].tolist() for mask in rng.random((row_count, 3)) < 0.4],
        }
    )


def record_collected_sizes(monkeypatch):
    """Return a list that receives the row count of each table that an engine returns."""
    sizes = []
    collect = lazy_aggregation._collect

    def collect_and_measure(frame):
        table = collect(frame)
        sizes.append(len(next(iter(table.values()))))
        return table

    monkeypatch.setattr(lazy_aggregation, "_collect", collect_and_measure)
    return sizes
