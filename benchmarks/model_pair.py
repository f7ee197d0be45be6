"""The paired evaluation of a simulated sample's two models, for interval_coverage.py."""

import numpy as np

from reporter.analysis.label_rows import select_all_rows
from reporter.analysis.model_evaluation import ModelEvaluator, ModelPair
from reporter.config.model_names import CANDIDATE
from reporter.data.aggregated import AggregatedData, Entries, Scores
from reporter.io.origin import InputOrigin

MODELS = (CANDIDATE, "other")


def evaluate_model_pair(sample, task, label_sets=None):
    """Return the paired evaluation of both models, with one table cell for each row."""
    names, row_count = tuple(map(str, range(task.class_count))), len(sample.reference)
    squares = None if sample.weight is None else sample.weight**2
    scores = {
        model: Scores(values.reshape(row_count, -1), task.positive_class)
        for model, values in zip(MODELS, sample.scores, strict=True)
    }
    data = AggregatedData(
        classes=names,
        labels=names,
        positive=task.positive_class,
        reference=sample.reference,
        predictions=dict(zip(MODELS, sample.predictions, strict=True)),
        row_counts=np.ones(row_count),
        weight_sums=sample.weight,
        squared_weight_sums=squares,
        origin=InputOrigin("simulated"),
        entries=Entries(np.arange(row_count), None, sample.weight, squares, sample.cluster, scores),
        cluster_column=None if sample.cluster is None else "unit",
        label_sets=label_sets,
    )
    return ModelPair.from_rows(ModelEvaluator(task, None), select_all_rows(data), MODELS[1])
