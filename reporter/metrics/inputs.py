"""The classification task, and the data from which one model's metrics are computed."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from reporter.arrays import MISSING, FloatArray
from reporter.metrics.batching import add_group_axis, select, to_float
from reporter.metrics.confusion_counts import ConfusionCounts, OutcomeCounts
from reporter.metrics.curves import sum_calibration_bins
from reporter.metrics.declarations import RequiredArgument, TaskKind
from reporter.metrics.scored_data import ScoredData
from reporter.metrics.value import MetricValue


@dataclass(frozen=True, eq=False)
class TaskParameters:
    """The number of classes, the positive class, and the optional arguments of `evaluate`."""

    class_count: int
    positive_class: int | None
    prevalence: float | None = None
    costs: FloatArray | None = None  # indexed by true class, then predicted class
    is_ordinal: bool = False
    beta: float | None = None
    max_fpr: float | None = None
    is_multilabel: bool = False  # the classes are labels, of which a row has any number

    @property
    def kind(self) -> TaskKind:
        if self.is_multilabel:
            return TaskKind.MULTILABEL
        return TaskKind.MULTICLASS if self.class_count > 2 else TaskKind.BINARY

    def has_argument(self, name: RequiredArgument) -> bool:
        """Return whether the argument `name` of `evaluate` was specified."""
        return self.is_ordinal if name == "ordinal" else getattr(self, name) is not None


@dataclass(frozen=True, eq=False)
class MetricInput:
    """The confusion counts and scores of one model on one set of rows.

    `table` may have empty cells, and may list a cell more than once.
    """

    task: TaskParameters
    table: ConfusionCounts
    scored_data: ScoredData | None = None
    # If True, an average counts an undefined value as 0 for a class that occurs.
    undefined_is_zero: bool = False
    # It determines the number of calibration bins. If 0, each scored entry is one row.
    scored_row_count: int = 0
    # Keyed by measure.
    value_cache: dict[Hashable, MetricValue] = field(default_factory=dict, init=False)
    _inputs_by_class: dict[int, MetricInput] = field(default_factory=dict, init=False)

    @cached_property
    def cell_indicators(self) -> OutcomeCounts:
        """The 0/1 indicator of each binary outcome, for each cell of `table`."""
        reference = add_group_axis(self.table.reference, self.table.counts)
        prediction = add_group_axis(self.table.prediction, self.table.counts)
        is_positive = reference == self.task.positive_class
        is_predicted_positive = prediction == self.task.positive_class
        is_unanswered = prediction == MISSING
        return OutcomeCounts(
            tp=(is_positive & is_predicted_positive).astype(float),
            fp=(~is_positive & is_predicted_positive).astype(float),
            fn=(is_positive & ~is_predicted_positive).astype(float),
            tn=(~is_positive & ~is_predicted_positive & ~is_unanswered).astype(float),
            unanswered_positives=(is_positive & is_unanswered).astype(float),
            unanswered_negatives=(~is_positive & is_unanswered).astype(float),
        )

    @cached_property
    def outcome_indicators(self) -> OutcomeCounts:
        """The 0/1 indicator of each binary outcome, for every possible observation.

        Each array has one column for each true class. Row 0 is a correct prediction, and row 1 an
        incorrect one.
        """
        is_positive = add_group_axis(np.arange(2) == self.task.positive_class, self.table.counts)
        is_correct = add_group_axis(np.array([[True], [False]]), self.table.counts)
        return OutcomeCounts(
            tp=1.0 * (is_positive & is_correct),
            fp=1.0 * (~is_positive & ~is_correct),
            fn=1.0 * (is_positive & ~is_correct),
            tn=1.0 * (~is_positive & is_correct),
        )

    @cached_property
    def outcomes(self) -> OutcomeCounts:
        """The outcome counts of the positive class, in a binary task."""
        masks = np.array(list(vars(self.cell_indicators).values()))
        return OutcomeCounts(*map(to_float, (masks * self.table.counts).sum(axis=1)))

    @cached_property
    def binary_scored_data(self) -> ScoredData:
        """The scores of a binary task, or else the top score against a correct prediction."""
        assert self.scored_data is not None
        is_binary = self.scored_data.positive_class is not None
        return self.scored_data if is_binary else self.scored_data.to_top_label()

    @cached_property
    def calibration_bins(self) -> list[FloatArray]:
        """The result of `sum_calibration_bins` for `binary_scored_data`."""
        scored_data = self.binary_scored_data
        ranking, row_count = scored_data.ranking, self.scored_row_count
        row_count = select(row_count > 0, row_count, len(scored_data.reference))
        return sum_calibration_bins(ranking, sum(ranking.totals) / row_count)

    def get_one_vs_rest(self, class_index: int) -> MetricInput:
        """Return the input for score metrics with `class_index` as the positive class."""
        if class_index not in self._inputs_by_class:
            scored_data = self.scored_data.to_one_vs_rest(class_index) if self.scored_data else None
            task = replace(self.task, positive_class=class_index)
            self._inputs_by_class[class_index] = MetricInput(task, self.table, scored_data)
        return self._inputs_by_class[class_index]
