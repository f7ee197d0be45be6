"""Seeded multilabel data, and scikit-learn's values of its metrics."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

LABELS = ["api", "bug", "docs", "speed", "tests"]


@dataclass
class LabelData:
    labels: list
    actual: np.ndarray
    scores: np.ndarray

    @property
    def predicted(self):
        return (self.scores >= 0.5).astype(int)

    def to_lists(self, matrix):
        return [[self.labels[j] for j in np.flatnonzero(row)] for row in matrix]

    def to_frame(self, convert="|".join, **columns):
        actual, predicted = (self.to_lists(matrix) for matrix in (self.actual, self.predicted))
        cells = {"actual": list(map(convert, actual)), "predicted": list(map(convert, predicted))}
        return pd.DataFrame(cells | columns)

    def to_columns(self, matrix, pattern):
        return {pattern.format(label): matrix[:, j] for j, label in enumerate(self.labels)}


def generate_labels(seed, row_count=300, labels=LABELS, signal=2.0, offset=-1.0):
    """Return labels that are correlated within a row, with their true probabilities as scores."""
    rng = np.random.default_rng(seed)
    shape = row_count, len(labels)
    noise = 0.6 * rng.normal(size=(row_count, 1)) + 0.8 * rng.normal(size=shape)
    scores = 1 / (1 + np.exp(-signal * noise - offset + np.linspace(0, 1.5, len(labels))))
    return LabelData(list(labels), (rng.random(shape) < scores).astype(int), scores)


def assert_matches_scikit_learn(report, data, weights=None, names=None, **subgroup):
    actual, predicted = data.actual, data.predicted
    options = {"sample_weight": weights}
    expected = {
        "subset_accuracy": metrics.accuracy_score(actual, predicted, **options),
        "hamming_loss": metrics.hamming_loss(actual, predicted, **options),
    }
    options["zero_division"] = np.nan
    keys = ("precision", "sensitivity", "f1")
    for average in ("micro", "macro", "weighted"):
        values = metrics.precision_recall_fscore_support(
            actual, predicted, average=average, **options
        )
        expected |= {f"{average}_{key}": value for key, value in zip(keys, values, strict=False)}
    assert {key: report.get(key, **subgroup).estimate for key in expected} == pytest.approx(
        expected
    )
    names = names or [str(label) for label in data.labels]
    assert sorted(report.record.classes) == sorted(names)
    by_label = metrics.precision_recall_fscore_support(actual, predicted, average=None, **options)
    for key, values in zip(keys, by_label, strict=False):
        estimates = [float(report.get(key, of_class=name, **subgroup)) for name in names]
        assert estimates == pytest.approx(values, nan_ok=True)
