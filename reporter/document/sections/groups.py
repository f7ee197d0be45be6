"""The Groups section: the candidate's metrics in each subgroup of each `by` column."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from reporter.document.blocks import Block, Cell, Column, Figure, Row, Table
from reporter.document.cells import (
    build_estimate_cell,
    build_metric_columns,
    build_sample_size_cell,
    build_sample_size_column,
    build_worst_case_difference_cell,
    format_direction_legend,
    format_interval_legend,
)
from reporter.document.charts.intervals import ChartEntry, ChartSeries, build_forest_plot
from reporter.document.context import DocumentContext, to_utility
from reporter.document.disparities import iter_ratio_notes, iter_ratio_rows
from reporter.document.sections import Section
from reporter.document.value_formatter import join_sentences
from reporter.formatted_text import add_marker, attach_values
from reporter.formatting import format_count, join_quoted_names, quote_name, truncate_middle
from reporter.schema.partitions import Group, GroupComparison
from reporter.schema.results import BoundedEstimate, Result

_MAX_PANELS = 4
# Each confusion count is the stored numerator of this metric.
_METRIC_BY_COUNT = {
    "TP": "sensitivity",
    "FN": "false_negative_rate",
    "FP": "false_positive_rate",
    "TN": "specificity",
}


def build_blocks(context: DocumentContext) -> Iterator[Block]:
    """Yield a forest plot and a table for each grouping column, and any losses to a baseline."""
    groups_by_column: dict[str, list[Group]] = {}
    for group in context.record.groups:
        groups_by_column.setdefault(group.slice, []).append(group)
    for column, all_groups in groups_by_column.items():
        groups = _select_groups(context, all_groups)
        entries = [
            ChartEntry(
                group.group,
                _get_group_results(context, group),
                [gap.metric for gap in group.significant_gaps],
            )
            for group in groups
        ]
        keys = _select_metrics(context, entries)
        title = truncate_middle(column, 60)
        if len(groups) < len(all_groups):
            title += (
                f": the {len(groups)} lowest-performing of {format_count(len(all_groups))} groups"
            )
        yield _build_figure(context, column, title, entries, keys)
        yield _build_table(context, title, groups, entries, keys)
        if comparisons := [row for row in context.record.group_comparisons if row.slice == column]:
            yield _build_comparison_table(context, column, comparisons)


def _get_group_results(context: DocumentContext, group: Group) -> Mapping[str, Result]:
    return context.get_results(partition=group.slice, group=group.group)


def _select_groups(context: DocumentContext, groups: list[Group]) -> list[Group]:
    """Return all `groups` or, above `max_table_rows`, the flagged and then the lowest."""

    def get_sort_key(group: Group) -> tuple[bool, bool, float]:
        key = context.task.gap_keys[0 if context.record.judged.has_predictions else -1]
        value = _get_group_results(context, group)[key].estimate
        return not group.significant_gaps, value is None, to_utility(key, value)

    if len(groups) <= context.max_table_rows:
        return groups
    return sorted(groups, key=get_sort_key)[: context.max_table_rows]


def _select_metrics(context: DocumentContext, entries: Sequence[ChartEntry]) -> list[str]:
    """Return the table's columns: the key metrics, any flagged metrics and the selection rate."""
    available = entries[0].results
    excluded = ("selection_rate", *context.layout.redundant_metrics)
    default_keys = [key for key in context.select_key_metrics(available) if key not in excluded]
    flagged_keys = [key for entry in entries for key in entry.flagged_metrics]
    keys = dict.fromkeys([*default_keys, *context.risk_metrics, *flagged_keys, "selection_rate"])
    return [key for key in keys if key in available]


def _build_figure(
    context: DocumentContext,
    column: str,
    title: str,
    entries: Sequence[ChartEntry],
    keys: list[str],
) -> Figure:
    """Return a forest plot of up to `_MAX_PANELS` of `keys`, preferring the flagged metrics."""
    flagged_keys = [key for entry in entries for key in entry.flagged_metrics]
    default_keys = context.record.judged.has_predictions and context.layout.group_chart_metrics
    ranked_keys = list(
        dict.fromkeys(key for key in [*flagged_keys, *(default_keys or keys)] if key in keys)
    )
    plotted_keys = [key for key in keys if key in ranked_keys[:_MAX_PANELS]]
    figure = build_forest_plot(
        f"groups:{column}",
        f"By {title}",
        ChartSeries("group", entries, plotted_keys),
        context.formatter,
        {key: context.get_estimate(key) for key in plotted_keys},
        legend=join_sentences(
            "The dashed line is the value for all rows. Each panel has its own scale.",
            "Amber is significantly worse than in the other groups." if flagged_keys else "",
        ),
    )
    return replace(figure, shown="pages only")


def _build_table(
    context: DocumentContext,
    title: str,
    groups: Sequence[Group],
    entries: Sequence[ChartEntry],
    keys: list[str],
) -> Table:
    """Return a row for each group, followed by the ratios of each metric that has them."""
    rows = []
    for group, entry in zip(groups, entries, strict=True):
        name = truncate_middle(group.group, 70)
        if group.is_small:
            name = add_marker(name, "{} (small)", "small")
        cells = [
            Cell(name, _format_confusion_counts(context, entry.results)),
            build_sample_size_cell(group.row_count, group.cluster_count),
        ]
        for key in keys:
            cell = build_estimate_cell(context, entry.results.get(key))
            if key in entry.flagged_metrics:
                text = add_marker(cell.text, "▼\xa0{}", "significantly worse")
                cell = replace(cell, text=text, tone="bad")
            cells.append(cell)
        rows.append(Row(cells))
    rows += iter_ratio_rows(context, groups, keys)

    positive = quote_name(context.record.positive, 30)
    selection_legend = f"The selection rate is the proportion predicted as {positive}."
    legend = join_sentences(
        format_interval_legend(context),
        selection_legend if "selection_rate" in keys else "",
        format_direction_legend(keys),
    )
    results = [entry.results[key] for entry in entries for key in keys if key in entry.results]
    notes = context.formatter.collect_notes(results)
    if any(entry.flagged_metrics for entry in entries):
        notes.insert(0, "▼ Significantly worse than in the other groups.")
    if banded_columns := [
        name for name in groups[0].where if name in (context.record.options.bands or ())
    ]:
        notes.append(
            f"The values of {join_quoted_names(banded_columns)} were cut into bands. The option "
            "bands= sets the edges, or keeps each value as a group."
        )
    notes += iter_ratio_notes(context, groups[0].slice, keys)
    columns = [
        Column("Group", "labels", 23 if len(keys) < 7 else 15),
        build_sample_size_column(context),
    ]
    columns += build_metric_columns(context, keys)
    return Table(f"Groups by {title}", columns, rows, legend, notes)


def _build_comparison_table(
    context: DocumentContext, column: str, comparisons: Sequence[GroupComparison]
) -> Table:
    """Return a row for each loss to a baseline: the means first, and then the largest losses."""
    formatter = context.formatter
    ranked = sorted(
        comparisons, key=lambda row: (row.group is not None, row.candidate - row.baseline)
    )
    rows = []
    for row in ranked[: context.max_table_rows]:
        difference = BoundedEstimate(
            row.difference.estimate, row.difference.lower, row.difference.upper
        )
        cells = [
            Cell("Mean within groups" if row.group is None else truncate_middle(row.group, 70)),
            Cell(context.format_model_name(row.against)),
            Cell(formatter.format_metric_name(row.metric)),
            Cell(formatter.format_number(row.candidate)),
            Cell(formatter.format_number(row.baseline)),
            build_worst_case_difference_cell(context, row.metric, difference),
            Cell(formatter.format_p_value(row.p_value)),
        ]
        rows.append(Row(cells))
    columns = [
        Column("Group", "labels", 23),
        Column("Compared with", "labels"),
        Column("Metric", "labels"),
        Column("Model"),
        Column("Baseline"),
        Column("Difference", width=17),
        Column("p-value", width=8),
    ]
    legend = join_sentences(
        "Only statistically significant losses that exceed the overall difference are listed.",
        f"Each difference has its {formatter.interval_label}.",
        "The CIs and p-values are Bonferroni-adjusted for all groups and baselines.",
        "The JSON has the other groups." if len(ranked) > context.max_table_rows else "",
    )
    return Table(f"Losses to a baseline by {truncate_middle(column, 60)}", columns, rows, legend)


def _format_confusion_counts(context: DocumentContext, results: Mapping[str, Result]) -> str:
    """Return the TP, FN, FP and TN counts, or "" if they are weighted or not in `results`."""
    if context.record.weighted or not results.keys() >= set(_METRIC_BY_COUNT.values()):
        return ""
    counts = {name: results[key].numerator or 0 for name, key in _METRIC_BY_COUNT.items()}
    text = " · ".join(f"{name}\xa0{format_count(count)}" for name, count in counts.items())
    return attach_values(text, **counts)


SECTION = Section("groups", "Groups", 100, build_blocks, aliases=("Fairness",), needs_outcomes=True)
