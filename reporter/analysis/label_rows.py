"""Subsets of multilabel data, in which a code of the reference or a prediction denotes a set."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from reporter.analysis.rows import RowSubset
from reporter.arrays import FloatArray, IndexArray
from reporter.bit_matrix import BitMatrix
from reporter.data.aggregated import AggregatedData
from reporter.inference.label_sample import LabelTable
from reporter.metrics.label_measures import LabelScores

NO_LABEL = "(no label)"  # names the last element of `sum_weights_by_prediction`


class LabelRowSubset(RowSubset):
    """A subset of rows that each have any number of labels."""

    def build_contingency_table(self, models: Sequence[str]) -> LabelTable:
        table = super().build_contingency_table(models)
        return LabelTable.from_table(table, len(self.data.classes), label_sets=self._label_sets)

    def sum_weights_by_prediction(self, model: str) -> FloatArray:
        """Return the weight of each predicted label, and then that of the rows with none.

        A row's weight is divided among its labels, so that the result is a distribution.
        """
        data, cells = self.data, self.select_answered(model).cells
        weights = data.weighted_counts[cells]
        predicted_sets = self._label_sets[data.predictions[model][cells]]
        set_sizes = predicted_sets.row_sums
        label_weights = predicted_sets.sum_columns(weights / set_sizes.clip(1))
        return np.append(label_weights, weights[set_sizes == 0].sum())

    @cached_property
    def class_row_counts(self) -> FloatArray:
        data = self.data
        return self._label_sets[data.reference[self.cells]].sum_columns(data.counts[self.cells])

    @property
    def _label_sets(self) -> BitMatrix:
        assert self.data.label_sets is not None
        return self.data.label_sets

    def _build_scored_data(self, model: str) -> LabelScores | None:
        """Return the scores of `model`, with the worst possible ones for a row that lacks any."""
        values = self._entries.scores[model].values[self.entries]
        is_missing = np.isnan(values).any(axis=1)
        if is_missing.all():
            return None
        present_values = values[~is_missing] if is_missing.any() else values
        min_score, max_score = present_values.min(), present_values.max()
        has_probabilities = bool(min_score >= 0 and max_score <= 1)
        reference = self.data.reference[self._entry_cells]
        if is_missing.any():
            limits = np.nextafter([min_score, max_score], [-np.inf, np.inf])
            is_actual = self._label_sets[reference[is_missing]].to_dense()
            values = values.copy()
            values[is_missing] = np.where(is_actual, *((0, 1) if has_probabilities else limits))
        return LabelScores(
            reference,
            values,
            self._entry_weights,
            None,
            has_probabilities,
            label_sets=self._label_sets,
        )

    @cached_property
    def _entry_reference(self) -> IndexArray:
        """The class of each entry in a sampling design, which is the same for all of them."""
        return np.zeros_like(self._entry_cells)


def select_all_rows(data: AggregatedData) -> RowSubset:
    """Return the subset that contains all of `data`, of the type that its task needs."""
    return (LabelRowSubset if data.is_multilabel else RowSubset).from_data(data)
