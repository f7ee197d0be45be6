"""The Classes section: one-vs-rest metrics and the most frequent misclassifications."""

from collections.abc import Iterator

import numpy as np

from reporter.document.blocks import Block, Cell, Column, Row, Table
from reporter.document.cells import (
    build_estimate_cell,
    format_direction_legend,
    format_interval_legend,
)
from reporter.document.context import DocumentContext
from reporter.document.sections import Section
from reporter.document.value_formatter import join_sentences
from reporter.formatting import format_count, format_percent, truncate_middle
from reporter.metrics.catalog import METRICS_BY_KEY

_MAX_CONFUSION_ROWS = 8
# With fewer classes, the confusion matrix is small enough to show the largest errors directly.
_MIN_CLASSES_FOR_CONFUSION_TABLE = 7


def build_blocks(context: DocumentContext) -> Iterator[Block]:
    yield build_class_table(context)
    if len(context.record.classes) >= _MIN_CLASSES_FOR_CONFUSION_TABLE:
        yield from _build_confusion_table(context)


def build_class_table(context: DocumentContext) -> Table:
    """Return the support and the key metrics of each class in `listed_class_indices`."""
    names, formatter = context.record.classes, context.formatter
    keys = context.select_key_metrics(context.get_results(names[0]))
    rows, results = [], []
    for k in context.listed_class_indices:
        class_results = [context.get_results(names[k])[key] for key in keys]
        results += class_results
        support = Cell(formatter.format_observation_count(context.class_support[k]), tone="quiet")
        estimates = [build_estimate_cell(context, result) for result in class_results]
        rows.append(Row([Cell(truncate_middle(names[k], 70)), support, *estimates]))
    adapt_wording = context.task.adapt_wording
    title, omission_note = "Each class against the rest", ""
    if len(rows) < len(names):
        metric_name = METRICS_BY_KEY[context.class_ranking_key].name
        if context.record.is_multilabel:
            metric_name = f"upper bound of {metric_name}"
        title = f"The {len(rows)} classes with the lowest {metric_name}"
        proportions = " and the tables of proportions" * context.record.has_matrix
        omission_note = adapt_wording(
            f"The other {format_count(len(names) - len(rows))}{proportions} are omitted; the JSON "
            "has every class and count."
        )
    name_length = max(len(row.cells[0].text) for row in rows)
    label_width = min(max(name_length + 2, 12), 81 - 10 * len(keys))
    columns = [
        Column(adapt_wording("Class"), "labels", label_width),
        Column("Observations", width=12),
    ]
    columns += [Column(formatter.format_metric_label(key)) for key in keys]
    legend = join_sentences(
        format_interval_legend(context), format_direction_legend(keys), omission_note
    )
    return Table(adapt_wording(title), columns, rows, legend, formatter.collect_notes(results))


def _build_confusion_table(context: DocumentContext) -> Iterator[Table]:
    """Yield a table of the largest off-diagonal counts, unless there are no errors."""
    counts, names = context.confusion_counts, context.record.classes
    error_indices = np.flatnonzero(counts.reference != counts.prediction)
    order = np.argsort(-counts.counts[error_indices], kind="stable")
    rows = []
    for k in error_indices[order[:_MAX_CONFUSION_ROWS]]:
        actual, predicted, count = counts.reference[k], counts.prediction[k], counts.counts[k]
        texts = [
            truncate_middle(names[actual], 70),
            truncate_middle(names[predicted], 70),
            context.formatter.format_observation_count(count),
            format_percent(count / context.class_support[actual]),
        ]
        rows.append(Row([Cell(text) for text in texts]))
    columns = [
        Column("Actual", "labels"),
        Column("Predicted as", "words"),
        Column("Observations", width=14),
        Column("Of the actual class", width=22),
    ]
    if rows:
        yield Table("Most frequent misclassifications", columns, rows)


SECTION = Section(
    "classes",
    "Classes",
    60,
    build_blocks,
    "not in text",
    tasks=("multiclass",),
    needs_outcomes=True,
)
