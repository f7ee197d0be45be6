"""The Labels section: the metrics of each label of a multilabel task."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from reporter.document.blocks import Block, Figure, TextBlock
from reporter.document.charts.intervals import ChartEntry, ChartSeries, build_forest_plot
from reporter.document.charts.labels import build_support_figure
from reporter.document.context import DocumentContext
from reporter.document.sections import Section
from reporter.document.sections.classes import build_class_table
from reporter.document.value_formatter import join_sentences
from reporter.formatting import format_quantity

# The metrics of the forest plot, each with the average that its dashed line shows.
_PREDICTION_PANELS = {
    "sensitivity": "micro_sensitivity",
    "precision": "micro_precision",
    "f1": "micro_f1",
}
_SCORE_PANELS = {"roc_auc": "macro_roc_auc", "average_precision": "macro_average_precision"}


def build_blocks(context: DocumentContext) -> Iterator[Block]:
    """Yield a chart of all labels, and a table of them or of the lowest-performing ones."""
    if not context.record.has_outcomes:
        return
    if context.record.judged.has_predictions:
        yield TextBlock(_describe_cardinality(context))
    has_few_labels = context.shows_every_class
    figure = _build_forest_plot(context) if has_few_labels else build_support_figure(context)
    yield replace(figure, shown="pages only")
    yield build_class_table(context)


def _describe_cardinality(context: DocumentContext) -> str:
    """Return the mean numbers of actual and predicted labels in an answered row."""
    totals = context.index.label_totals[context.evaluated_key]
    actual, predicted = (np.add(totals.tp, errors) for errors in (totals.fn, totals.fp))
    never_predicted_count = int(np.count_nonzero((actual > 0) & (predicted == 0)))
    return join_sentences(
        f"On average, a row has {actual.sum() / totals.n:.2f} of the "
        f"{format_quantity(len(actual), 'label')}, and the model predicts "
        f"{predicted.sum() / totals.n:.2f}.",
        f"It never predicts {never_predicted_count:,} of the labels that occur."
        if never_predicted_count
        else "",
    )


def _build_forest_plot(context: DocumentContext) -> Figure:
    has_predictions = context.record.judged.has_predictions
    panels = _PREDICTION_PANELS if has_predictions else _SCORE_PANELS
    entries = [ChartEntry(name, context.get_results(name)) for name in context.record.classes]
    return build_forest_plot(
        "labels",
        "By label",
        ChartSeries("label", entries, list(panels)),
        context.formatter,
        {key: context.get_estimate(average_key) for key, average_key in panels.items()},
        legend=f"The dashed line is the {'micro' if has_predictions else 'macro'} average. Each "
        "panel has its own scale.",
    )


SECTION = Section("classes", "Labels", 60, build_blocks, "not in text", tasks=("multilabel",))
