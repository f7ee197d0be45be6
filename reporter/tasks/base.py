"""The interface of a task, which supplies everything that depends on the kind of label."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import ClassVar, Literal, Protocol

from reporter.metrics.catalog import METRICS, Metric
from reporter.metrics.confusion_counts import ConfusionCounts, OutcomeCounts
from reporter.metrics.inputs import MetricInput, TaskParameters
from reporter.metrics.scored_data import ScoredData

type TaskName = Literal["binary", "multiclass", "multilabel"]
SINGLE_LABEL_TASKS: tuple[TaskName, ...] = ("binary", "multiclass")


class LabelledData(Protocol):
    """The part of a record, or of aggregated data, that determines its task."""

    @property
    def classes(self) -> Sequence[str]: ...
    @property
    def is_multilabel(self) -> bool: ...


class TaskSpecific(Protocol):
    """A component that declares the tasks to which it applies, such as a check or a section."""

    @property
    def tasks(self) -> Collection[TaskName]: ...


class Task(ABC):
    """A stateless strategy for one kind of classification problem.

    The `parameters` argument of a method holds one evaluation's class count, positive class and
    optional arguments.
    """

    name: ClassVar[TaskName]
    class_noun: ClassVar[str] = "class"
    accuracy_key: ClassVar[str] = "accuracy"  # the proportion of rows that are wholly correct
    summary_key: ClassVar[str] = "balanced_accuracy"  # the metric that summarizes the predictions
    auc_key: ClassVar[str]  # the metric that summarizes how well the scores rank
    disparity_keys: ClassVar[tuple[str, ...]]  # the metrics whose min/max ratio is reported
    gap_keys: ClassVar[tuple[str, ...]]  # the metrics in which each subgroup is tested for a gap
    curve_step_count: ClassVar[int]  # the resolution of a stored curve
    # Whether one score orders all rows, as thresholds, gains and score deciles require.
    has_single_score: ClassVar[bool] = False
    # Whether one class with few rows makes a whole group too small to evaluate.
    requires_rows_per_class: ClassVar[bool] = False

    @abstractmethod
    def supports_data(self, data: LabelledData) -> bool:
        """Return whether `data` poses this task."""

    def adapt_wording(self, text: str) -> str:
        """Return `text`, which is written for classes, in the terms of this task."""
        return text

    def select_applicable[T: TaskSpecific](self, components: Iterable[T]) -> list[T]:
        """Return the checks or sections among `components` that declare this task."""
        return [component for component in components if self.name in component.tasks]

    @abstractmethod
    def is_reported_per_class(self, metric: Metric) -> bool:
        """Return whether `metric` has a result for each class instead of one overall result."""

    def select_metrics(
        self, parameters: TaskParameters, *, per_class: bool = False
    ) -> list[Metric]:
        """Return the metrics that are reported overall or, with `per_class`, for each class."""
        return [
            metric
            for metric in METRICS
            if metric.supports_task(parameters) and self.is_reported_per_class(metric) == per_class
        ]

    @abstractmethod
    def get_sentence(self, metric: Metric) -> str:
        """Return the page-one sentence template of `metric`, which is empty if it has none."""

    @abstractmethod
    def select_redundant_keys(self, metric_input: MetricInput) -> set[str]:
        """Return the keys of the metrics that the headline omits in favour of others."""

    def select_headline(self, metrics: Iterable[Metric], metric_input: MetricInput) -> list[Metric]:
        """Return the headline `metrics`: those with a sentence template that are not redundant."""
        redundant_keys = self.select_redundant_keys(metric_input)
        return [
            metric
            for metric in metrics
            if self.get_sentence(metric) and metric.key not in redundant_keys
        ]

    def select_reported_classes(self, outcomes: OutcomeCounts) -> list[int]:
        """Return the indices of the classes whose recall is compared separately."""
        return []

    def list_extra_results(self, parameters: TaskParameters) -> list[tuple[Metric, int]]:
        """Return each metric and class index to store beyond those of `select_metrics`."""
        return []

    def resolve_result_key[C](
        self, metric: Metric, of_class: C | None, positive: C | None
    ) -> tuple[str, C | None]:
        """Return the metric key and class under which the result for `of_class` is stored.

        `of_class` and `positive` are both names or both indices.
        """
        return metric.key, of_class

    @abstractmethod
    def list_stored_cells(self, table: ConfusionCounts) -> list[tuple[int, int, float]]:
        """Return the true class, predicted class and count of each cell that a record stores."""

    @abstractmethod
    def list_score_classes(self, positive: int | None, column_count: int) -> Sequence[int]:
        """Return the class index that each score column ranks, which is empty if there is none."""

    @abstractmethod
    def to_binary_scores(self, scored_data: ScoredData) -> ScoredData:
        """Return one score and binary outcome for each entry, for histograms and calibration."""

    @abstractmethod
    def select_curves(
        self,
        parameters: TaskParameters,
        models: Sequence[str],
        compute_auc: Callable[[int], float | None],
    ) -> list[tuple[str, int]]:
        """Return the model and class index of each curve to store.

        `models` starts with the candidate, and `compute_auc` returns its AUC for a class index.
        """
