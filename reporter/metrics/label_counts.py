"""The outcome counts of a multilabel task, and the influence of a row on any formula of them.

A cell is a pair of an actual and a predicted label set. Its influence is the sum over its labels,
so the variance treats the labels of one row as one cluster.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reporter.arrays import MISSING, FloatArray, IndexArray
from reporter.bit_matrix import BitMatrix
from reporter.metrics.confusion_counts import ClassVector, ConfusionCounts, OutcomeCounts
from reporter.metrics.measure import InfluenceFunction

type _Formula = Callable[[OutcomeCounts], tuple[ClassVector, ClassVector]]

_COMPLEX_STEP = 1e-30
_CANCELLATION_TOLERANCE = 1e-12
# The outcomes that a cell lists: false negative, false positive, true positive, and a positive
# without a prediction. Every other label is a true negative, or a negative without a prediction.
_LISTED_OUTCOME_COUNT = 4
# How those four outcomes, and then the two unlisted ones, add to the fields of `OutcomeCounts`.
_OUTCOME_INCREMENTS = np.array(
    [
        [0, 0, 1, 0, 0, 0],
        [0, 1, 0, 0, 0, 0],
        [1, 0, 0, 0, 0, 0],
        [0, 0, 1, 0, 1, 0],
        [0, 0, 0, 1, 0, 0],
        [0, 0, 0, 0, 0, 1],
    ]
)


@dataclass(frozen=True, eq=False)
class CellOutcomes:
    """The outcome of each label in each cell."""

    matrices: tuple[BitMatrix, ...]  # one for each listed outcome; the last only if it occurs
    row_counts: FloatArray  # the unweighted size of each cell

    @classmethod
    def from_sets(
        cls, actual: BitMatrix, predicted: BitMatrix, prediction: IndexArray, row_counts: FloatArray
    ) -> CellOutcomes:
        """Return the outcomes of indicator matrices, whose `predicted` row is empty if MISSING."""
        false_negatives, others = actual - predicted, [predicted - actual, actual & predicted]
        if (is_unanswered := prediction == MISSING).any():
            others.append(BitMatrix(actual.words * is_unanswered[:, None], actual.column_count))
            false_negatives -= others[-1]
        return cls((false_negatives, *others), row_counts)

    def sum_outcomes(self, counts: FloatArray, unanswered_count: float) -> OutcomeCounts:
        """Return each label's outcomes, given the weight of each cell."""
        sums = np.zeros((_LISTED_OUTCOME_COUNT, self.matrices[0].column_count))
        sums[: len(self.matrices)] = [matrix.sum_columns(counts) for matrix in self.matrices]
        fn, fp, tp, unanswered_positives = sums
        total = float(counts.sum())

        def remove_noise(remainders: FloatArray) -> FloatArray:
            return np.where(remainders > _CANCELLATION_TOLERANCE * total, remainders, 0.0)

        return OutcomeCounts(
            tp,
            fp,
            fn + unanswered_positives,
            remove_noise(total - unanswered_count - tp - fp - fn),
            unanswered_positives,
            remove_noise(unanswered_count - unanswered_positives),
        )

    def sum_by_cell(self, values: FloatArray) -> FloatArray:
        """Return each cell's sum of `values`, which has a row for each listed outcome."""
        sums: FloatArray = self.matrices[0] @ values[0]
        for matrix, outcome_values in zip(self.matrices[1:], values[1:], strict=False):
            if outcome_values.any():
                sums += matrix @ outcome_values
        return sums

    @cached_property
    def typical_error_count(self) -> float:
        """The size-biased mean number of errors in a row, with one pseudo-row wholly wrong.

        It is the mean size of a label set if no error was observed, and tends to the observed mean.
        """
        fn, fp, tp, *unanswered = (matrix.row_sums for matrix in self.matrices)
        errors, sizes = sum(unanswered, fn + fp), sum(unanswered, fn + tp)
        set_size = max(float(np.average(sizes, weights=self.row_counts)), 1.0)
        weighted_errors = self.row_counts * errors
        squares = float((weighted_errors * errors).sum())
        return (squares + set_size**2) / (float(weighted_errors.sum()) + set_size)


@dataclass(frozen=True, eq=False)
class LabelCounts(ConfusionCounts):
    """The cells of a multilabel task. `class_count` counts labels, and the codes denote sets."""

    label_outcomes: OutcomeCounts
    cell_outcomes: CellOutcomes | None = None  # None if only the totals are known

    @classmethod
    def from_totals(
        cls, outcomes: OutcomeCounts, exact: float, inexact: float, unanswered: float = 0
    ) -> LabelCounts:
        """Return the counts of the rows whose predicted set is correct, incorrect or missing."""
        counts = np.array([exact, inexact, unanswered], np.float64)
        prediction = np.array([0, 1, MISSING])
        return cls(len(outcomes.tp), np.zeros(3, np.intp), prediction, counts, outcomes)

    @property
    def outcomes(self) -> OutcomeCounts:
        return self.label_outcomes

    def predict_majority(self, exact: float) -> LabelCounts:
        """Return the counts of always predicting the labels of most rows, `exact` times rightly."""
        actual, negatives = self.outcomes.actual, self.outcomes.negatives
        is_predicted = self.majority_label_mask
        outcomes = OutcomeCounts(
            actual * is_predicted,
            negatives * is_predicted,
            actual * ~is_predicted,
            negatives * ~is_predicted,
        )
        return LabelCounts.from_totals(outcomes, exact, self.total - exact)

    @property
    def majority_label_mask(self) -> ClassVector:
        return self.outcomes.actual > self.outcomes.negatives

    def compute_influence(self, formula: _Formula, *, is_pooled: bool) -> InfluenceFunction:
        """Return the influence of each cell on the ratio that `formula` returns.

        One pseudo-observation is a row with a typical number of errors. Unless the labels are
        pooled, each label adds one too, as a rare label may have no observed variance.
        """
        assert self.cell_outcomes is not None
        derivatives = self._compute_derivatives(formula)
        true_negative, unanswered_negative = derivatives[_LISTED_OUTCOME_COUNT:]
        unlisted = np.array([true_negative, true_negative, true_negative, unanswered_negative])
        effects = derivatives[:_LISTED_OUTCOME_COUNT] - unlisted
        influences = self.cell_outcomes.sum_by_cell(effects)
        influences += true_negative.sum()
        influences[self.prediction == MISSING] += (unanswered_negative - true_negative).sum()

        false_negative, false_positive, true_positive = squares = effects[:3] ** 2
        outcomes = self.outcomes
        frequencies = outcomes.actual + outcomes.fp
        if not frequencies.any():
            frequencies = np.ones(self.class_count)
        error_square = np.average(squares.max(axis=0), weights=frequencies)
        pseudo_squares = [error_square * self.cell_outcomes.typical_error_count**2]
        if not is_pooled:
            # As in a multiclass task, an error is as probable as observed if there are many labels.
            error_rate = 1 - outcomes.tp.sum() / frequencies.sum()
            probability = error_rate + (0.5 - error_rate) * 2 / max(
                np.count_nonzero(frequencies), 2
            )
            incorrect = np.maximum(false_negative, false_positive)
            label_squares = (1 - probability) * true_positive + probability * incorrect
            pseudo_squares += label_squares[frequencies > 0].tolist()
        return InfluenceFunction(influences, np.array(pseudo_squares))

    def _compute_derivatives(self, formula: _Formula) -> FloatArray:
        """Return the complex-step derivatives, with a row for each of `_OUTCOME_INCREMENTS`."""
        step = _COMPLEX_STEP * self.total
        perturbations = 1j * step * _OUTCOME_INCREMENTS.T[:, :, None]
        counts = vars(self.outcomes).values()
        numerator, denominator = formula(
            OutcomeCounts(*map(np.add, counts, perturbations, strict=True))
        )
        shape = len(_OUTCOME_INCREMENTS), self.class_count
        return np.broadcast_to(np.imag(numerator / denominator) / step, shape)
