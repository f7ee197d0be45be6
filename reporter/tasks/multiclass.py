"""Multiclass classification, in which each class is evaluated against the rest."""

from collections.abc import Callable, Sequence
from typing import ClassVar

import numpy as np

from reporter.metrics.catalog import Metric
from reporter.metrics.confusion_counts import ConfusionCounts, OutcomeCounts
from reporter.metrics.inputs import MetricInput, TaskParameters
from reporter.metrics.scored_data import ScoredData
from reporter.tasks.base import LabelledData, Task, TaskName

_MAX_CURVE_COUNT = 20


class MulticlassTask(Task):
    """The task of three or more mutually exclusive classes."""

    name: ClassVar[TaskName] = "multiclass"
    auc_key = "macro_roc_auc"
    disparity_keys: ClassVar[tuple[str, ...]] = ("accuracy",)
    gap_keys = ("accuracy", auc_key)
    curve_step_count = 20

    def supports_data(self, data: LabelledData) -> bool:
        return len(data.classes) > 2

    def is_reported_per_class(self, metric: Metric) -> bool:
        return metric.measure.per_class

    def get_sentence(self, metric: Metric) -> str:
        return metric.multiclass_sentence

    def select_redundant_keys(self, metric_input: MetricInput) -> set[str]:
        return {"kappa", "macro_precision"} if metric_input.task.is_ordinal else set()

    def select_reported_classes(self, outcomes: OutcomeCounts) -> list[int]:
        """Return the classes that occur in the reference."""
        return list(np.flatnonzero(outcomes.actual).tolist())

    def list_stored_cells(self, table: ConfusionCounts) -> list[tuple[int, int, float]]:
        """Return only the cells that `table` lists, as the full matrix may be large and sparse."""
        columns = table.reference.tolist(), table.prediction.tolist(), table.counts.tolist()
        return list(zip(*columns, strict=True))

    def list_score_classes(self, positive: int | None, column_count: int) -> Sequence[int]:
        """Return every class, unless the only column is the confidence in the prediction."""
        return range(column_count) if column_count > 1 else ()

    def to_binary_scores(self, scored_data: ScoredData) -> ScoredData:
        """Return the highest score of each entry, and whether its class is the true one."""
        return scored_data.to_top_label()

    def select_curves(
        self,
        parameters: TaskParameters,
        models: Sequence[str],
        compute_auc: Callable[[int], float | None],
    ) -> list[tuple[str, int]]:
        """Return the candidate's classes with the lowest AUC, in ascending order."""
        aucs = map(compute_auc, range(parameters.class_count))
        ranked = sorted((auc, index) for index, auc in enumerate(aucs) if auc is not None)
        return [(models[0], index) for _, index in ranked[:_MAX_CURVE_COUNT]]
