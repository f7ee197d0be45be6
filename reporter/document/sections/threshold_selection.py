"""The Threshold selection section: each rule, and its results there and on the evaluated sample."""

from collections.abc import Iterator, Sequence

from reporter.document.blocks import Block, Cell, Column, Row, Table, TextBlock
from reporter.document.cells import build_estimate_cell, format_interval_legend
from reporter.document.context import DocumentContext
from reporter.document.sections import Section
from reporter.document.threshold_text import format_exact_threshold, format_threshold
from reporter.document.value_formatter import join_sentences
from reporter.formatting import format_quantity, join_items, quote_name, truncate_middle
from reporter.metrics.threshold_sweep import YOUDEN
from reporter.schema.thresholds import SelectionRecord


def build_blocks(context: DocumentContext) -> Iterator[Block]:
    """Yield a sentence and a table for each distinct rule."""
    selections_by_rule: dict[str, list[SelectionRecord]] = {}
    for selection in context.record.threshold_selections:
        selections_by_rule.setdefault(selection.rule, []).append(selection)
    for selections in selections_by_rule.values():
        yield TextBlock(_describe_selection(context, selections))
        yield _build_table(context, selections)


def _describe_selection(context: DocumentContext, selections: Sequence[SelectionRecord]) -> str:
    first = selections[0]
    subject = "the threshold"
    if context.record.baselines:
        names = join_items(quote_name(context.format_model_name(item.model)) for item in selections)
        subject = f"a threshold for {'each of ' if len(selections) > 1 else ''}{names}"
    has_same_rows = len({selection.row_count for selection in selections}) == 1
    rows = f" ({format_quantity(first.row_count, 'row')})" if has_same_rows else ""
    return (
        f"The rule {quote_name(first.rule, 300)} selected {subject} among the scores of "
        f"{quote_name(first.sample, 40)}{rows}. No row of "
        f"{quote_name(context.record.judged.sample, 40)} was used to select it."
    )


def _build_table(context: DocumentContext, selections: Sequence[SelectionRecord]) -> Table:
    """Return two rows for each model: the selection sample, then the evaluated sample."""
    formatter, has_models = context.formatter, bool(context.record.baselines)
    rows = []
    for selection in selections:
        labels = [Cell(context.format_model_name(selection.model))] if has_models else []
        labels.append(Cell(format_threshold(selection.threshold), tone="strong"))
        selection_cells = [
            Cell(truncate_middle(selection.sample, 30), "selection"),
            *(build_estimate_cell(context, result.selection) for result in selection.results),
        ]
        evaluated_cells = [
            Cell(truncate_middle(str(context.record.judged.sample), 30), "evaluated"),
            *(build_estimate_cell(context, row.evaluated, "strong") for row in selection.results),
        ]
        rows.append(Row([*labels, *selection_cells]))
        rows.append(Row([*(Cell() for _ in labels), *evaluated_cells], "under"))
    columns = [Column("Model", "labels", 17)] if has_models else []
    columns += [Column("Threshold", "labels", 14), Column("Sample", "labels", 15)]
    columns += [
        Column(
            YOUDEN.name if row.metric == YOUDEN.key else formatter.format_metric_name(row.metric)
        )
        for row in selections[0].results
    ]
    has_youden = any(row.metric == YOUDEN.key for row in selections[0].results)
    legend = join_sentences(
        format_interval_legend(context),
        "The estimates on the selection sample are optimistic, and the CIs treat the threshold as "
        "fixed.",
        f"{YOUDEN.name} is {YOUDEN.formula}." if has_youden else "",
    )
    notes = list(_describe_exact_thresholds(context, selections))
    return Table("Performance at the selected threshold", columns, rows, legend, notes)


def _describe_exact_thresholds(
    context: DocumentContext, selections: Sequence[SelectionRecord]
) -> Iterator[str]:
    """Yield each threshold unrounded, because a rounded one may classify some rows differently."""
    for scored_class in dict.fromkeys(selection.scored_class for selection in selections):
        values = [
            format_exact_threshold(selection.threshold)
            + (
                f" ({context.format_model_name(selection.model)})"
                if context.record.baselines
                else ""
            )
            for selection in selections
            if selection.scored_class == scored_class
        ]
        yield (
            f"A score of at least {join_items(values, len(values))} means "
            f"{quote_name(scored_class, 40)}."
        )


SECTION = Section("threshold_selection", "Threshold selection", 55, build_blocks, tasks=("binary",))
