"""The measures and scores that are specific to a multilabel task."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reporter.arrays import BoolArray, FloatArray
from reporter.bit_matrix import BitMatrix
from reporter.metrics.count_measures import Formula
from reporter.metrics.inputs import MetricInput
from reporter.metrics.label_counts import LabelCounts
from reporter.metrics.measure import InfluenceFunction
from reporter.metrics.scored_data import ScoredData
from reporter.metrics.slopes import total
from reporter.metrics.value import MetricValue, build_ratio_value


class MicroAverage(Formula):
    """A ratio whose terms, from `compute_terms`, are each summed over all labels."""

    def compute(self, metric_input: MetricInput) -> MetricValue:
        table = metric_input.table
        numerator, denominator = (float(term.sum()) for term in self.compute_terms(table.outcomes))
        return build_ratio_value(numerator, denominator, table.total, self.undefined_reason)

    def compute_influence(self, metric_input: MetricInput) -> InfluenceFunction:
        assert isinstance(metric_input.table, LabelCounts)
        return metric_input.table.compute_influence(
            lambda outcomes: tuple(map(total, self.compute_terms(outcomes))), is_pooled=True
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class LabelScores(ScoredData):
    """A column of scores for each label. `reference` indexes the rows of `label_sets`."""

    label_sets: BitMatrix

    def to_one_vs_rest(self, class_index: int) -> ScoredData:
        """Return the scores of the label `class_index`, whose presence is the positive class."""
        return ScoredData(
            self.get_label_mask(class_index).view(np.uint8),
            self.values[:, class_index : class_index + 1],
            self.weights,
            1,
            self.has_probabilities,
            is_one_vs_rest=True,
        )

    def to_top_label(self) -> ScoredData:
        """Return each entry's highest score, with an actual label as the positive class."""
        top_labels = self.values.argmax(axis=1)
        is_actual = self._actual_sets.get_elements(top_labels).astype(np.intp)
        top_scores = np.take_along_axis(self.values, top_labels[:, None], axis=1)
        return ScoredData(is_actual, top_scores, self.weights, 1, self.has_probabilities)

    def get_label_mask(self, label_index: int) -> BoolArray:
        """Return the mask of the entries that actually have the label."""
        return self._actual_sets.get_elements(label_index)

    @property
    def label_weights(self) -> FloatArray:
        """The weight of the entries that actually have each label."""
        weights = np.ones(len(self.reference)) if self.weights is None else self.weights
        return self._actual_sets.sum_columns(weights)

    @cached_property
    def _actual_sets(self) -> BitMatrix:
        return self.label_sets[self.reference]
