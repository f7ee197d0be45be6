"""One model's metric input, together with the sampling design of its rows."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from reporter.arrays import MISSING, FloatArray, IndexArray, group_indices_by_code, sum_by_index
from reporter.config.value_types import IntervalMethodChoice
from reporter.inference.design_summary import DesignSummary
from reporter.inference.designs import SamplingDesign, sum_excluding
from reporter.inference.pseudo_clusters import compute_pseudo_cluster_weights
from reporter.metrics.batching import Batched, sum_items
from reporter.metrics.confusion_counts import ConfusionCounts
from reporter.metrics.inputs import MetricInput, TaskParameters
from reporter.metrics.measure import Measure


@dataclass(frozen=True, eq=False)
class ContingencyTable:
    """The sparse contingency table of the true class and one or two models' predictions."""

    class_count: int
    reference: IndexArray
    predictions: tuple[IndexArray, ...]
    counts: FloatArray
    row_counts: FloatArray  # equal to `counts` unless the rows are weighted
    design: SamplingDesign | None  # None if the counts are not observations
    _one_vs_rest_cache: dict[int, ContingencyTable] = field(default_factory=dict, init=False)

    def get_confusion_counts(self, model_index: int = 0) -> ConfusionCounts:
        """Return the confusion counts of the model at `model_index`.

        If no model has predictions, each is MISSING, so that only the class sizes are defined.
        """
        predictions = self.predictions or [np.full_like(self.reference, MISSING)]
        return ConfusionCounts(
            self.class_count, self.reference, predictions[model_index], self.counts
        )

    @cached_property
    def design_summary(self) -> DesignSummary | None:
        if self.design is None:
            return None
        class_weights = sum_by_index(self.reference, self.design.weight_sums, self.class_count)
        design_summary = DesignSummary.from_design(self.design, self.reference, class_weights)
        if self.design.is_simple_random or not (self.predictions and class_weights.any()):
            return design_summary
        weights = compute_pseudo_cluster_weights(design_summary, self.row_counts, self.predictions)
        return replace(design_summary, pseudo_cluster_weights=weights)

    @property
    def class_summary(self) -> DesignSummary | None:
        """The summary that has the size of each class."""
        return self.design_summary

    def get_one_vs_rest(self, class_index: int) -> ContingencyTable:
        """Return the cached table with `class_index` as class 1 and all others as class 0."""
        if class_index not in self._one_vs_rest_cache:
            self._one_vs_rest_cache[class_index] = self._collapse_classes(class_index)
        return self._one_vs_rest_cache[class_index]

    def _collapse_classes(self, class_index: int) -> ContingencyTable:
        columns = (self.reference, *self.predictions)
        class_cells = np.unique(
            np.concatenate([cell_indices[class_index] for cell_indices in self._cell_indices])
        )
        # Each column sets one bit of the new cell index, so cells without the class map to 0.
        bits = [(column[class_cells] == class_index) << bit for bit, column in enumerate(columns)]
        new_cells = np.sum(bits, axis=0)
        cell_count = 1 << len(columns)
        counts = sum_by_index(new_cells, self.counts[class_cells], cell_count)
        counts[0] = sum_excluding(self.counts, class_cells, self._total_count)
        row_counts = sum_by_index(new_cells, self.row_counts[class_cells], cell_count)
        row_counts[0] = self._total_row_count - sum_items(row_counts)
        reference, *predictions = (np.arange(cell_count) >> bit & 1 for bit in range(len(columns)))
        design = (
            self.design.merge_items(class_cells, new_cells, cell_count) if self.design else None
        )
        return ContingencyTable(2, reference, tuple(predictions), counts, row_counts, design)

    @cached_property
    def _total_count(self) -> Batched:
        return self.get_confusion_counts().total

    @cached_property
    def _total_row_count(self) -> Batched:
        return sum_items(self.row_counts)

    @cached_property
    def _cell_indices(self) -> list[list[IndexArray]]:
        """The cell indices of each class, for each column. Unanswered cells come last."""
        columns = (self.reference, *self.predictions)
        return [
            group_indices_by_code(column % (self.class_count + 1), self.class_count + 1)
            for column in columns
        ]


@dataclass(frozen=True, eq=False)
class ObservedSample:
    """One model's metric input, with the designs of its table cells and of its scored entries."""

    metric_input: MetricInput
    contingency_table: ContingencyTable
    model_index: int = 0  # this model's index in the table's `predictions`
    # Two models on the same rows share the design of the scored entries.
    entry_design_summary: DesignSummary | None = None
    interval_method: IntervalMethodChoice = "default"
    _inputs_by_class: dict[int, MetricInput] = field(default_factory=dict, init=False)

    @property
    def task(self) -> TaskParameters:
        return self.metric_input.task

    def get_metric_input(self, measure: Measure, class_index: int | None) -> MetricInput:
        """Return the input of `measure` for `class_index`, or for the positive class if None."""
        if not measure.per_class or class_index in (None, self.task.positive_class):
            return self.metric_input
        assert class_index is not None
        if measure.needs_scores:
            return self.metric_input.get_one_vs_rest(class_index)
        if class_index not in self._inputs_by_class:
            self._inputs_by_class[class_index] = self._build_one_vs_rest_input(class_index)
        return self._inputs_by_class[class_index]

    def get_design_summary(self, measure: Measure, class_index: int | None) -> DesignSummary | None:
        """Return the design summary of the items on which `measure` has its influence function."""
        target_class = self.task.positive_class if class_index is None else class_index
        if not measure.needs_scores:
            if measure.per_class and self.task.class_count > 2 and target_class is not None:
                return self.contingency_table.get_one_vs_rest(target_class).design_summary
            return self.contingency_table.design_summary
        if self.entry_design_summary is None:
            return None
        design_summary = (
            self.entry_design_summary
            if target_class is None
            else self.entry_design_summary.to_one_vs_rest(target_class)
        )
        if design_summary.design.is_simple_random:
            return design_summary
        # Only the contingency table has the weights of incorrect predictions.
        table = (
            self.contingency_table
            if target_class is None
            else self.contingency_table.get_one_vs_rest(target_class)
        )
        assert table.design_summary is not None
        return replace(
            design_summary, pseudo_cluster_weights=table.design_summary.pseudo_cluster_weights
        )

    def _build_one_vs_rest_input(self, class_index: int) -> MetricInput:
        """Return the one-vs-rest input of `class_index`, for measures of predictions."""
        if self.task.class_count > 2:
            return MetricInput(
                TaskParameters(2, positive_class=1, beta=self.task.beta),
                self.contingency_table.get_one_vs_rest(class_index).get_confusion_counts(
                    self.model_index
                ),
            )
        positive_prevalence = self.task.prevalence
        prevalence = None if positive_prevalence is None else 1 - positive_prevalence
        task = replace(self.task, positive_class=class_index, prevalence=prevalence)
        return MetricInput(task, self.metric_input.table)
