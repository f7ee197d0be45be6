"""The confusion matrix in sparse form, so that 10,000 classes need little memory."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from reporter.arrays import MISSING, FloatArray, IndexArray, combine_keys, sum_by_index
from reporter.metrics.batching import Batched, to_float

# An array by class, or a scalar for one class. It is complex during complex-step differentiation.
ClassVector = Any


@dataclass(frozen=True)
class OutcomeCounts:
    """The one-vs-rest outcome counts, of one class or of each class."""

    tp: ClassVector
    fp: ClassVector
    fn: ClassVector
    tn: ClassVector
    unanswered_positives: ClassVector = 0  # also counted in `fn`
    # Only the per-class measures exclude these from `tn`.
    unanswered_negatives: ClassVector = 0

    @property
    def actual(self) -> ClassVector:
        return self.tp + self.fn

    @property
    def predicted(self) -> ClassVector:
        return self.tp + self.fp

    @property
    def negatives(self) -> ClassVector:
        return self.fp + self.tn + self.unanswered_negatives

    @property
    def predicted_negative(self) -> ClassVector:
        return self.tn + self.fn - self.unanswered_positives

    @property
    def observations(self) -> ClassVector:
        return self.actual + self.negatives


@dataclass(frozen=True)
class ConfusionCounts:
    """A confusion matrix in coordinate format: each cell's true class, predicted class and count.

    A MISSING prediction is a false negative of its true class, and a false positive of no class.
    The groups of a batch share `reference` and `prediction`, so only `counts` has a group axis.
    """

    class_count: int
    reference: IndexArray
    prediction: IndexArray
    counts: FloatArray

    @classmethod
    def from_cells(
        cls, class_count: int, reference: IndexArray, prediction: IndexArray, counts: FloatArray
    ) -> ConfusionCounts:
        """Return the matrix of cells that may be unordered, repeated or empty."""
        cell_indices, (rows, columns) = combine_keys(
            [reference, prediction], [class_count, class_count]
        )
        totals = sum_by_index(cell_indices, counts, len(rows))
        is_occupied = (totals > 0).any(axis=tuple(range(1, totals.ndim)))
        return cls(class_count, rows[is_occupied], columns[is_occupied], totals[is_occupied])

    def split_groups(self) -> list[ConfusionCounts]:
        """Return the matrix of each group of a batch without its empty cells, or else this one."""
        if self.counts.ndim == 1:
            return [self]
        return [
            ConfusionCounts(
                self.class_count, self.reference[mask], self.prediction[mask], counts[mask]
            )
            for counts, mask in zip(self.counts.T, self.counts.T > 0, strict=True)
        ]

    @cached_property
    def total(self) -> Batched:
        return to_float(self.counts.sum(axis=0, dtype=np.longdouble))

    @cached_property
    def outcomes(self) -> OutcomeCounts:
        is_incorrect = self.reference != self.prediction
        tp = self.sum_by_class(self.reference[~is_incorrect], self.counts[~is_incorrect])
        fn = self.sum_by_class(self.reference[is_incorrect], self.counts[is_incorrect])
        is_answered = self.prediction != MISSING
        fp = self.sum_by_class(
            self.prediction[is_incorrect & is_answered], self.counts[is_incorrect & is_answered]
        )
        unanswered = self.sum_by_class(self.reference[~is_answered], self.counts[~is_answered])
        # Subtracting a large class from the total would cancel catastrophically, so sum the other
        # classes.
        by_reference = _sum_leave_one_out(tp + fn) - fp
        by_prediction = _sum_leave_one_out(tp + fp) + unanswered.sum(axis=0) - fn
        tn = np.minimum(by_reference, by_prediction).clip(0)
        if self.class_count == 2:
            tn = (tp + unanswered)[::-1]
        return OutcomeCounts(
            *(outcome_counts.astype(np.float64) for outcome_counts in (tp, fp, fn, tn, unanswered))
        )

    def sum_by_class(self, class_indices: IndexArray, counts: FloatArray) -> ClassVector:
        """Return the sum of `counts` for each class.

        It uses extended precision, as R does, because the last bit decides how a tie is rounded.
        """
        sums = np.zeros((self.class_count, *counts.shape[1:]), np.longdouble)
        np.add.at(sums, class_indices, counts.astype(np.longdouble))
        return sums

    def to_dense(self, row_count: int | None = None) -> FloatArray:
        """Return the dense matrix, with a row for each of the first `row_count` true classes."""
        matrix = np.zeros((self.class_count if row_count is None else row_count, self.class_count))
        is_included = self.reference < len(matrix)
        matrix[self.reference[is_included], self.prediction[is_included]] = self.counts[is_included]
        return matrix

    def transpose(self) -> ConfusionCounts:
        return ConfusionCounts(self.class_count, self.prediction, self.reference, self.counts)

    def to_proportions(self, within: str, row_count: int | None = None) -> FloatArray:
        """Return the dense matrix divided by its total, its row sums or its column sums.

        `within` is "overall", "reference" or "prediction". A zero sum gives NaN.
        """
        denominators: FloatArray = {
            "overall": np.array(self.total),
            "reference": self.outcomes.actual[:row_count, None],
            "prediction": self.outcomes.predicted[None, :],
        }[within]
        with np.errstate(invalid="ignore"):
            return self.to_dense(row_count) / denominators


def _sum_leave_one_out(values: ClassVector) -> ClassVector:
    """Return, for each index, the sum of all other elements, without subtraction."""
    sums = np.zeros_like(values)
    sums[1:] += np.cumsum(values[:-1], axis=0)
    sums[:-1] += np.cumsum(values[:0:-1], axis=0)[::-1]
    return sums
