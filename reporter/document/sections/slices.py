"""The Weak slices section: the conditions on `slice_features` that held-out rows confirm."""

from collections.abc import Iterator

from reporter.document.blocks import Block, Cell, Column, ErrorBar, Row, Table, TextBlock
from reporter.document.cells import build_estimate_cell
from reporter.document.context import DocumentContext
from reporter.document.drawing import Scale
from reporter.document.sections import Section
from reporter.document.value_formatter import join_sentences
from reporter.formatted_text import attach_values
from reporter.formatting import (
    format_count,
    format_percent,
    format_quantity,
    join_quoted_names,
    truncate_middle,
)
from reporter.schema.partitions import Interval
from reporter.schema.slices import SliceSummary


def build_blocks(context: DocumentContext) -> Iterator[Block]:
    """Yield a description of the search, and a table of the confirmed slices."""
    if (summary := context.record.slice_search) is None:
        return
    yield TextBlock(join_sentences(_describe_search(summary), _describe_clusters(context, summary)))
    if summary.slices:
        yield _build_table(context, summary)


def _describe_search(summary: SliceSummary) -> str:
    arity = "one or two of " if len(summary.columns) > 1 else ""
    held_out = f"The other {format_quantity(summary.confirmation_count, 'row')}"
    if summary.confirmation_cluster_count is not None:
        held_out += (
            f", from {format_quantity(summary.confirmation_cluster_count, 'other cluster')},"
        )
    outcome = (
        f"The search suggested {format_quantity(summary.candidate_count, 'slice')}. "
        f"{held_out} confirmed {len(summary.slices) or 'none'}."
        if summary.candidate_count
        else "The search found no weak slice."
    )
    return join_sentences(
        f"Conditions on {arity}{join_quoted_names(summary.columns)} were searched in "
        f"{format_quantity(summary.search_count, 'row')}, a random half.",
        outcome,
        "" if summary.slices else "A small slice or a small gap can go undetected.",
        f"No condition could use {join_quoted_names(summary.unusable_columns)}, whose values are "
        "constant or too rare."
        if summary.unusable_columns
        else "",
    )


def _describe_clusters(context: DocumentContext, summary: SliceSummary) -> str:
    """Return the limit of the search if a feature is the cluster column, or else ""."""
    names = [
        name for name in context.record.input.columns.get("cluster", ()) if name in summary.columns
    ]
    if not names:
        return ""
    return (
        f"Each value of {join_quoted_names(names)} is one cluster, which lies in one half, so a "
        "single weak value cannot be confirmed. The option by= reports each value."
    )


def _build_table(context: DocumentContext, summary: SliceSummary) -> Table:
    formatter, slices = context.formatter, summary.slices
    has_scores = slices[0].expected is not None
    rows = []
    for item in slices:
        interval = Interval(item.estimate, item.lower, item.upper)
        cells = [
            Cell(
                truncate_middle(item.condition, 160),
                "Explained by the scores" if item.is_explained else "",
            ),
            Cell(
                format_count(item.count),
                attach_values(format_percent(item.proportion), proportion=item.proportion),
                "quiet",
            ),
            build_estimate_cell(context, interval, "plain" if item.is_explained else "bad"),
            Cell(strip=ErrorBar(item.estimate, item.lower, item.upper)),
            Cell(formatter.format_number(item.rest)),
            *([Cell(formatter.format_number(item.expected))] if has_scores else []),
            Cell(formatter.format_p_value(item.p_value)),
        ]
        rows.append(Row(cells))
    scale = Scale.from_values([0, *(item.upper for item in slices)], bounds=(0, 1), step_count=4)
    columns = [
        Column("Slice", "words"),
        Column("Rows", width=9),
        Column(formatter.format_metric_name(summary.metric), width=14),
        Column(holds="strips", width=18, scale=scale),
        Column("Rest", width=8),
        *([Column("Expected", width=9)] if has_scores else []),
        Column("p-value", width=8),
    ]
    legend = join_sentences(
        "The estimates are from the half that was not searched, and each slice’s has its "
        f"{formatter.interval_label}. Lower is better. “Rest” is the value outside the slice.",
        "“Expected” is the value of all rows with similar scores." if has_scores else "",
        "The p-values are Bonferroni-adjusted for the suggested slices.",
    )
    return Table("Confirmed slices, the weakest first", columns, rows, legend)


SECTION = Section("slices", "Weak slices", 105, build_blocks, aliases=("Slices",))
