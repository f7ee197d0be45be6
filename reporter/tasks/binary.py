"""Binary classification, in which the positive class's metrics are the overall metrics."""

from collections.abc import Callable, Sequence

import numpy as np

from reporter.metrics.catalog import METRICS_BY_KEY, NEGATIVE_CLASS_KEYS, Metric
from reporter.metrics.confusion_counts import ConfusionCounts
from reporter.metrics.inputs import MetricInput, TaskParameters
from reporter.metrics.scored_data import ScoredData
from reporter.tasks.base import LabelledData, Task

_RARE_CLASS_PROPORTION = 0.2  # below it, balanced accuracy replaces accuracy in the headline


class BinaryTask(Task):
    """The task of two classes, one of which is the positive class."""

    name = "binary"
    auc_key = "roc_auc"
    disparity_keys = ("selection_rate", "sensitivity", "specificity", "precision")
    gap_keys = ("accuracy", "sensitivity", "specificity", auc_key)
    curve_step_count = 40
    has_single_score = True
    requires_rows_per_class = True

    def supports_data(self, data: LabelledData) -> bool:
        return len(data.classes) <= 2

    def is_reported_per_class(self, metric: Metric) -> bool:
        return False

    def get_sentence(self, metric: Metric) -> str:
        return metric.sentence

    def select_redundant_keys(self, metric_input: MetricInput) -> set[str]:
        parameters, table = metric_input.task, metric_input.table
        has_rare_class = 0 < table.outcomes.actual.min() < _RARE_CLASS_PROPORTION * table.total
        keys = {"accuracy" if has_rare_class else "balanced_accuracy"}
        if parameters.prevalence or parameters.beta or parameters.costs is not None:
            keys.add("f1")
        return keys

    def list_extra_results(self, parameters: TaskParameters) -> list[tuple[Metric, int]]:
        """Return the negative class's metrics that have no counterpart in the positive class."""
        assert parameters.positive_class is not None
        negative_class = 1 - parameters.positive_class
        return [(METRICS_BY_KEY[key], negative_class) for key in ("f1", "selection_rate")]

    def resolve_result_key[C](
        self, metric: Metric, of_class: C | None, positive: C | None
    ) -> tuple[str, C | None]:
        """Return an overall key where one exists: the negative class's recall is specificity."""
        if of_class in (None, positive):
            return metric.key, None
        if metric.key in NEGATIVE_CLASS_KEYS:
            return NEGATIVE_CLASS_KEYS[metric.key], None
        return metric.key, of_class

    def list_stored_cells(self, table: ConfusionCounts) -> list[tuple[int, int, float]]:
        """Return all four cells, including empty ones."""
        cells = np.ndenumerate(table.to_dense())
        return [(actual, predicted, float(count)) for (actual, predicted), count in cells]

    def list_score_classes(self, positive: int | None, column_count: int) -> Sequence[int]:
        assert positive is not None
        return [positive]

    def to_binary_scores(self, scored_data: ScoredData) -> ScoredData:
        return scored_data

    def select_curves(
        self,
        parameters: TaskParameters,
        models: Sequence[str],
        compute_auc: Callable[[int], float | None],
    ) -> list[tuple[str, int]]:
        """Return the positive class of every model."""
        assert parameters.positive_class is not None
        return [(model, parameters.positive_class) for model in models]
