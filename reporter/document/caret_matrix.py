"""Conversion of a record's stored counts to a caret `ConfusionMatrix`."""

import numpy as np

from reporter.caret.matrix import ConfusionMatrix
from reporter.config.model_names import CANDIDATE
from reporter.data.aggregated import AggregatedData
from reporter.errors import InputError
from reporter.io.origin import InputOrigin
from reporter.metrics.confusion_counts import ConfusionCounts
from reporter.schema.index import ResultIndex
from reporter.schema.record import Record

LABEL_LEVELS = ("present", "absent")


def build_caret_matrix(record: Record) -> ConfusionMatrix:
    """Return the matrix of the evaluated rows with a prediction, for `record.positive`."""
    if record.label_totals:
        raise InputError(
            "a multilabel report has a confusion matrix for each label; select one from "
            "`Report.label_matrices`"
        )
    if not record.has_matrix:
        cause = "the model has only scores; pass `threshold=` or `prediction=` to `evaluate`"
        if not record.has_outcomes:
            cause = "no evaluated row has an actual class"
        raise InputError(f"the report has no confusion matrix, because {cause}")
    index = ResultIndex(record)
    cells = index.counts.get(index.judged_key, ())
    class_indices = {name: k for k, name in enumerate(record.classes)}
    table = ConfusionCounts.from_cells(
        len(record.classes),
        np.array([class_indices[cell.reference] for cell in cells], np.int64),
        np.array([class_indices[cell.prediction] for cell in cells], np.int64),
        np.array([cell.n for cell in cells], np.float64),
    )
    positive = None if record.positive is None else class_indices[record.positive]
    return _build_matrix(record, record.classes, table, positive)


def build_label_matrices(record: Record) -> dict[str, ConfusionMatrix]:
    """Return the binary matrix of each label of a multilabel report, on the answered rows."""
    index = ResultIndex(record)
    if (totals := index.label_totals.get(index.judged_key)) is None:
        return {}
    reference, prediction = np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1])
    counts = np.array([totals.tp, totals.fn, totals.fp, totals.tn], np.float64).T
    tables = (ConfusionCounts.from_cells(2, reference, prediction, row) for row in counts)
    return {
        name: _build_matrix(record, LABEL_LEVELS, table, 0)
        for name, table in zip(record.classes, tables, strict=True)
    }


def _build_matrix(
    record: Record, classes: tuple[str, ...], table: ConfusionCounts, positive: int | None
) -> ConfusionMatrix:
    tally = AggregatedData(
        classes=classes,
        labels=classes,
        positive=positive,
        reference=table.reference,
        predictions={CANDIDATE: table.prediction},
        row_counts=None if record.weighted else table.counts,
        weight_sums=table.counts if record.weighted else None,
        squared_weight_sums=None,
        origin=InputOrigin(record.input.name, record.input.sha256),
    )
    caret_options = record.options.caret
    return ConfusionMatrix(
        levels=classes,
        counts=table,
        dnn=caret_options.dnn,
        has_integer_counts=caret_options.integers,
        mode=caret_options.mode,
        prevalence=caret_options.prevalence,
        aggregated=tally,
    )
