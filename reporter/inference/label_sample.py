"""The contingency table and the sample of a multilabel task.

A metric of one label is computed as in a binary task. A metric of all labels has one class of
items, the rows, because a row belongs to any number of labels.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Any, Self

import numpy as np

from reporter.arrays import MISSING, FloatArray, IndexArray, SparseMatrix, sum_by_index
from reporter.bit_matrix import BitMatrix
from reporter.inference.design_summary import DesignSummary
from reporter.inference.designs import IndependentDesign, sum_excluding
from reporter.inference.observed_sample import ContingencyTable, ObservedSample
from reporter.metrics.inputs import MetricInput
from reporter.metrics.label_counts import CellOutcomes, LabelCounts
from reporter.metrics.label_measures import LabelScores
from reporter.metrics.measure import Measure, ProportionMeasure

# The states of one model's prediction for one label: absent, present or missing.
_PREDICTION_STATES = (0, 1, MISSING)


@dataclass(frozen=True, eq=False, kw_only=True)
class LabelTable(ContingencyTable):
    """The table of the actual and predicted label sets. `class_count` is the number of labels."""

    label_sets: BitMatrix  # a row for each code; that of code 0 is empty
    _counts_by_model: dict[int, LabelCounts] = field(default_factory=dict, init=False)

    @classmethod
    def from_table(cls, table: ContingencyTable, label_count: int, **fields: Any) -> Self:
        """Return the cells of `table`, whose codes are label sets, with the subclass's `fields`."""
        return cls(
            label_count,
            table.reference,
            table.predictions,
            table.counts,
            table.row_counts,
            table.design,
            **fields,
        )

    def get_confusion_counts(self, model_index: int = 0) -> LabelCounts:
        if model_index not in self._counts_by_model:
            self._counts_by_model[model_index] = self._count_outcomes(model_index)
        return self._counts_by_model[model_index]

    @cached_property
    def design_summary(self) -> DesignSummary | None:
        if self.design is None:
            return None
        total_weight = np.array([self.design.weight_sums.sum()])
        return DesignSummary.from_design(self.design, np.zeros_like(self.reference), total_weight)

    @cached_property
    def class_summary(self) -> DesignSummary | None:
        """The summary in which each class is the rows that have one label."""
        if self.design_summary is None:
            return None
        label_weights = self.get_confusion_counts().outcomes.actual
        cluster_weights = np.ones(self.class_count)
        if not self.design_summary.design.is_simple_random:
            for index in range(self.class_count):
                summary = self.get_one_vs_rest(index).design_summary
                assert summary is not None
                cluster_weights[index] = summary.typical_cluster_weights[1]
        return replace(
            self.design_summary,
            class_weights=label_weights,
            typical_cluster_weights=cluster_weights,
        )

    @cached_property
    def majority_match_count(self) -> float:
        """The weight of the rows whose actual labels are exactly those that most rows have."""
        majority = BitMatrix.from_dense(self.get_confusion_counts().majority_label_mask[None])
        return float(self.counts[(self._actual_sets.words == majority.words).all(axis=1)].sum())

    @property
    def has_cell_outcomes(self) -> bool:
        """Whether the labels of each row are known, which the variance of an average needs."""
        return True

    def _count_outcomes(self, model_index: int) -> LabelCounts:
        predictions = self.predictions or [np.full_like(self.reference, MISSING)]
        prediction = predictions[model_index]
        cell_outcomes = CellOutcomes.from_sets(
            self._actual_sets, self._get_sets(prediction), prediction, self.row_counts
        )
        unanswered_count = float(self.counts[prediction == MISSING].sum())
        outcomes = cell_outcomes.sum_outcomes(self.counts, unanswered_count)
        return LabelCounts(
            self.class_count, self.reference, prediction, self.counts, outcomes, cell_outcomes
        )

    def _collapse_classes(self, class_index: int) -> ContingencyTable:
        # The reference varies fastest.
        combinations = product(*[_PREDICTION_STATES] * len(self.predictions), (0, 1))
        reference, *predictions = np.array(list(combinations)).T[::-1]
        design = self.design
        if (
            len(predictions) == 1
            and isinstance(design, IndependentDesign)
            and not design.is_weighted
        ):
            counts = row_counts = self._binary_counts[:, class_index]
            design = replace(design, weight_sums=counts, squared_weight_sums=counts)
        else:
            cells, states = self._find_label_cells(class_index)
            counts, row_counts = (
                sum_by_index(states, values[cells], len(reference))
                for values in (self.counts, self.row_counts)
            )
            counts[0] = sum_excluding(self.counts, cells, self._total_count)
            row_counts[0] = self._total_row_count - row_counts.sum()
            design = design.merge_items(cells, states, len(reference)) if design else None
        return ContingencyTable(2, reference, tuple(predictions), counts, row_counts, design)

    @cached_property
    def _binary_counts(self) -> FloatArray:
        """The cells of one model's binary tables, with a column for each label."""
        tp, fp, fn, tn, unanswered_positives, unanswered_negatives = vars(
            self.get_confusion_counts().outcomes
        ).values()
        return np.array(
            [tn, fn - unanswered_positives, fp, tp, unanswered_negatives, unanswered_positives]
        )

    def _find_label_cells(self, class_index: int) -> tuple[IndexArray, IndexArray]:
        """Return the cells that are not true negatives of a label, and their binary cells."""
        start, end = self._states_by_label.indptr[class_index : class_index + 2]
        cells = self._states_by_label.indices[start:end].astype(np.intp)
        states = self._states_by_label.data[start:end].astype(np.intp)
        if len(self._unanswered_cells):
            other_cells = np.setdiff1d(self._unanswered_cells, cells, assume_unique=True)
            cells = np.append(cells, other_cells)
            states = np.append(states, np.zeros_like(other_cells)) + self._missing_states[cells]
        return cells, states

    def _get_sets(self, codes: IndexArray) -> BitMatrix:
        return self.label_sets[codes.clip(0)]

    @cached_property
    def _actual_sets(self) -> BitMatrix:
        return self._get_sets(self.reference)

    @cached_property
    def _states_by_label(self) -> SparseMatrix:
        """The index of each label's binary cell, with a missing prediction taken as absent."""
        states = self._actual_sets.to_sparse()
        for index, prediction in enumerate(self.predictions):
            step = 2 * len(_PREDICTION_STATES) ** index
            states = states + step * self._get_sets(prediction).to_sparse()
        return states.tocsc()

    @cached_property
    def _missing_states(self) -> IndexArray:
        """For each cell, what its missing predictions add to the index of a binary cell."""
        states = np.zeros_like(self.reference)
        for index, prediction in enumerate(self.predictions):
            step = 2 * len(_PREDICTION_STATES) ** index
            states[prediction == MISSING] += step * _PREDICTION_STATES.index(MISSING)
        return states

    @cached_property
    def _unanswered_cells(self) -> IndexArray:
        return np.flatnonzero(self._missing_states)


@dataclass(frozen=True, eq=False)
class LabelSample(ObservedSample):
    """One model's label sets and scores, with their sampling designs."""

    contingency_table: LabelTable
    _summaries_by_label: dict[int, DesignSummary] = field(default_factory=dict, init=False)

    def get_design_summary(self, measure: Measure, class_index: int | None) -> DesignSummary | None:
        table = self.contingency_table
        if not measure.per_class or class_index is None:
            if measure.needs_scores:
                return self.entry_design_summary
            has_variance = table.has_cell_outcomes or isinstance(measure, ProportionMeasure)
            return table.design_summary if has_variance else None
        if not measure.needs_scores:
            return table.get_one_vs_rest(class_index).design_summary
        if self.entry_design_summary is None:
            return None
        if class_index not in self._summaries_by_label:
            summary = self._summarize_label(self.entry_design_summary, class_index)
            self._summaries_by_label[class_index] = summary
        return self._summaries_by_label[class_index]

    def _summarize_label(self, entry_summary: DesignSummary, label_index: int) -> DesignSummary:
        """Return the design summary of the scored entries without and with one label."""
        scores, design = self.metric_input.scored_data, entry_summary.design
        assert isinstance(scores, LabelScores)
        class_indices = scores.get_label_mask(label_index).astype(np.intp)
        class_weights = sum_by_index(class_indices, scores.weights, 2)
        summary = DesignSummary.from_design(design, class_indices, class_weights)
        # A ranking's influences do not read the class indices, which are large for many labels.
        summary = replace(summary, class_indices=entry_summary.class_indices)
        if design.is_simple_random:
            return summary
        table_summary = self.contingency_table.get_one_vs_rest(label_index).design_summary
        assert table_summary is not None
        return replace(summary, pseudo_cluster_weights=table_summary.pseudo_cluster_weights)

    def _build_one_vs_rest_input(self, class_index: int) -> MetricInput:
        task = replace(self.task, class_count=2, positive_class=1, is_multilabel=False)
        table = self.contingency_table.get_one_vs_rest(class_index)
        return MetricInput(task, table.get_confusion_counts(self.model_index))
