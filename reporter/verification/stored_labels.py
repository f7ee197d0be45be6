"""The rows that the stored totals of a multilabel report determine.

The totals give every count-based estimate, and each label's exact intervals. They omit which labels
occur together, on which the intervals of averages and paired differences depend.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reporter.analysis.rows import RowSubset
from reporter.arrays import MISSING
from reporter.bit_matrix import BitMatrix
from reporter.config.model_names import CANDIDATE
from reporter.data.aggregated import AggregatedData
from reporter.inference.label_sample import LabelTable
from reporter.inference.observed_sample import ContingencyTable
from reporter.inference.survey import SamplingFrame
from reporter.io.origin import InputOrigin
from reporter.metrics.confusion_counts import OutcomeCounts
from reporter.metrics.label_counts import LabelCounts
from reporter.schema.index import ResultIndex
from reporter.schema.labels import LabelTotals
from reporter.schema.record import Record
from reporter.schema.results import ResultKey

_UNKNOWN_SETS = BitMatrix.from_dense(np.zeros((2, 0), bool))  # two codes, of unknown labels


@dataclass(frozen=True, eq=False, kw_only=True)
class _StoredRows(RowSubset):
    """The rows whose predicted set is correct, incorrect or missing, with each label's totals."""

    totals: LabelTotals

    def build_contingency_table(self, models: Sequence[str]) -> LabelTable:
        table = super().build_contingency_table(models)
        return _StoredTable.from_table(
            table, len(self.data.classes), label_sets=_UNKNOWN_SETS, rows=self
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class _StoredTable(LabelTable):
    rows: _StoredRows

    @property
    def has_cell_outcomes(self) -> bool:
        return False

    @property
    def majority_match_count(self) -> float:
        return self.rows.totals.majority_exact or 0

    def _count_outcomes(self, model_index: int) -> LabelCounts:
        totals = self.rows.totals
        tp, fp, fn, tn = np.array([totals.tp, totals.fp, totals.fn, totals.tn], np.float64)
        positives = negatives = np.zeros_like(tp)
        if (self.predictions[0] == MISSING).any():
            positives = np.array(totals.unanswered_positives, np.float64)
            negatives = (totals.unanswered - positives).clip(0)
        outcomes = OutcomeCounts(tp, fp, fn + positives, tn, positives, negatives)
        return LabelCounts(len(tp), self.reference, self.predictions[0], self.counts, outcomes)

    def _collapse_classes(self, class_index: int) -> ContingencyTable:
        outcomes = vars(self.get_confusion_counts().outcomes).values()
        tp, fp, fn, tn, positives, negatives = (counts[class_index] for counts in outcomes)
        cells = {(1, 1): tp, (0, 1): fp, (1, 0): fn - positives, (0, 0): tn}
        cells |= {(1, MISSING): positives, (0, MISSING): negatives}
        data = _build_data(cells, ("0", "1"), self.design is not None)
        rows = RowSubset(data, np.arange(len(data.reference)), frame=self.rows.frame)
        return rows.build_contingency_table([CANDIDATE])


def restore_label_rows(index: ResultIndex, key: ResultKey, frame: SamplingFrame) -> RowSubset:
    """Return the rows of `key`, as if its model were the candidate."""
    record, totals = index.record, index.label_totals[key]
    inexact = max(totals.n - totals.exact, 0)
    cells = {(0, 0): totals.exact, (0, 1): inexact, (0, MISSING): totals.unanswered}
    data = _build_data(cells, record.classes, record.has_simple_design, record)
    return _StoredRows(data, np.arange(len(data.reference)), frame=frame, totals=totals)


def _build_data(
    cells: dict[tuple[int, int], float],
    classes: tuple[str, ...],
    is_simple: bool,
    record: Record | None = None,
) -> AggregatedData:
    """Return the non-empty `cells`. With `record`, their codes denote label sets."""
    cells = {codes: count for codes, count in cells.items() if count}
    reference, prediction = np.array(list(cells), np.intp).reshape(-1, 2).T
    counts = np.array(list(cells.values()), np.float64)
    columns = record.input.columns if record else {}
    return AggregatedData(
        classes=classes,
        labels=record.labels if record else classes,
        positive=None if record else 1,
        reference=reference,
        predictions={CANDIDATE: prediction},
        row_counts=counts if is_simple else None,
        weight_sums=None if is_simple else counts,
        squared_weight_sums=None,
        origin=InputOrigin(""),
        columns={option: list(names) for option, names in columns.items()},
        label_sets=_UNKNOWN_SETS if record else None,
    )
