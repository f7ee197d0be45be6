"""The outcome counts of each label of a multilabel report: as a table, and in caret's format."""

from collections.abc import Sequence

import numpy as np

from reporter.caret.matrix import ConfusionMatrix
from reporter.document.blocks import Cell, Column, Row, Table
from reporter.document.caret_matrix import build_label_matrices
from reporter.document.context import DocumentContext
from reporter.document.value_formatter import join_sentences
from reporter.formatting import escape_unprintable, truncate_middle

MAX_SUMMARY_LABELS = 10
_COUNT_TITLES = ("True positives", "False negatives", "False positives", "True negatives")
_METRIC_KEYS = ("sensitivity", "precision", "f1")


def is_count_table_in_summary(context: DocumentContext) -> bool:
    """Return whether page one has the counts of each label, in place of a confusion matrix."""
    max_label_count = min(context.limits.max_matrix_classes, MAX_SUMMARY_LABELS)
    return bool(context.record.label_totals) and len(context.record.classes) <= max_label_count


def build_count_table(context: DocumentContext, title: str, indices: Sequence[int]) -> Table:
    """Return one line for each label in `indices`, with its four outcomes and its estimates."""
    totals, formatter = context.index.label_totals[context.evaluated_key], context.formatter
    counts = np.array([totals.tp, totals.fn, totals.fp, totals.tn], np.float64).T
    rows = []
    for index in indices:
        name = context.record.classes[index]
        results = context.get_results(name)
        cells = [Cell(truncate_middle(name, 70))]
        cells += (Cell(formatter.format_observation_count(count)) for count in counts[index])
        cells += (
            Cell(formatter.format_number(results[key].estimate), tone="strong")
            for key in _METRIC_KEYS
        )
        rows.append(Row(cells))
    columns = [
        Column("Label", "labels"),
        *(Column(text, width=10) for text in _COUNT_TITLES),
        *(Column(formatter.format_metric_label(key), width=10) for key in _METRIC_KEYS),
    ]
    legend = join_sentences(
        "The counts are sums of weights." if context.record.weighted else "",
        "The counts are of the answered rows." if totals.unanswered else "",
        "The metrics count the other rows as wrong."
        if totals.unanswered and context.is_unanswered_wrong
        else "",
    )
    return Table(title, columns, rows, legend)


def format_caret_block(context: DocumentContext, matrix: ConfusionMatrix) -> str:
    return matrix.to_text(inference=not context.record.weighted)


def format_caret_blocks(context: DocumentContext) -> str:
    """Return the output of caret's `confusionMatrix` for each label, under the label's name."""
    return "".join(
        f"\nLabel: {escape_unprintable(name)}\n\n{format_caret_block(context, matrix)}"
        for name, matrix in build_label_matrices(context.record).items()
    )
