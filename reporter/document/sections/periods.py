"""The Periods section: the candidate's metrics on the evaluated sample over time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from reporter.analysis.periods import is_dated
from reporter.document.blocks import Block, Cell, Column, Row, Table, TextBlock
from reporter.document.cells import (
    build_estimate_cell,
    build_metric_columns,
    build_monitored_size_cell,
    build_psi_cell,
    build_sample_size_column,
    format_direction_legend,
    format_interval_legend,
    list_unlabelled_notes,
)
from reporter.document.charts.intervals import ChartEntry, ChartSeries, build_trend_figure
from reporter.document.context import DocumentContext
from reporter.document.sections import Section
from reporter.document.value_formatter import join_sentences
from reporter.formatting import format_quantity, join_items, quote_name, truncate_middle
from reporter.metrics.catalog import METRICS_BY_KEY
from reporter.metrics.names import format_inline_name
from reporter.schema.partitions import Timeline, Trend

_MAX_PANELS = 3
_MAX_COLUMNS = 7
_MAX_PERIODS_WITH_INTERVALS = 12  # with more periods, each table row is a single line


def build_blocks(context: DocumentContext) -> Iterator[Block]:
    """Yield a description of the significant trends, a trend chart and a table of the periods."""
    timeline = context.record.timeline
    if timeline is None or not timeline.periods:
        return
    entries = [
        ChartEntry(period.name, context.get_results(partition=timeline.column, group=period.name))
        for period in timeline.periods
    ]
    keys = [key for key in context.record.headline if key in entries[0].results and key != "psi"]
    trends = sorted(timeline.trends, key=lambda trend: trend.p_value)
    significant = {trend.metric: trend for trend in trends if context.is_significant(trend.p_value)}
    dated_entries = [entry for entry in entries if is_dated(entry.name)] or entries
    if trends:
        yield TextBlock(_describe_trends(context, list(significant.values()), len(dated_entries)))
    trend_keys = list(significant)[: _MAX_PANELS - 1]
    plotted_keys = list(dict.fromkeys([*trend_keys, context.ranking_metric, *keys]))[:_MAX_PANELS]
    if any(period.unlabelled and not period.row_count for period in timeline.periods):
        plotted_keys = [*plotted_keys[:-1], "psi"] if context.record.has_outcomes else ["psi"]
    legend = join_sentences(
        f"The band is each period’s {context.formatter.interval_label}.",
        "A dashed line is a statistically significant trend." if significant else "",
    )
    chart_series = ChartSeries("period", dated_entries, plotted_keys)
    figure = build_trend_figure(chart_series, context.formatter, significant, legend)
    yield replace(
        figure, title=f"Trend by {truncate_middle(timeline.column, 40)}", shown="pages only"
    )
    yield _build_table(context, timeline, entries, keys)


def _describe_trends(context: DocumentContext, trends: Sequence[Trend], period_count: int) -> str:
    """Return a sentence with the first and last fitted values of the significant `trends`."""
    scope, sample = f"the {format_quantity(period_count, 'period')}", context.record.judged.sample
    if sample is not None:
        scope += f" of {quote_name(sample, 40)}"
    if not trends:
        return f"No headline metric has a statistically significant trend over {scope}."
    changes = []
    for trend in trends:
        name = format_inline_name(METRICS_BY_KEY[trend.metric].name)
        verb = "rises" if trend.last > trend.first else "falls"
        first, last = map(context.formatter.format_number, (trend.first, trend.last))
        changes.append(f"{name} {verb} from {first} to {last}")
    return f"On the linear trend over {scope}, {join_items(changes)}."


def _build_table(
    context: DocumentContext,
    timeline: Timeline,
    entries: Sequence[ChartEntry],
    headline_keys: list[str],
) -> Table:
    keys = [*context.layout.leading_period_metrics, *headline_keys]
    keys = context.select_table_metrics(keys, _MAX_COLUMNS) if context.record.has_outcomes else []
    psi_results = [entry.results["psi"] for entry in entries if "psi" in entry.results]
    has_intervals = context.is_unabridged or len(entries) <= _MAX_PERIODS_WITH_INTERVALS
    rows = []
    for period, entry in zip(timeline.periods, entries, strict=True):
        cells = [build_monitored_size_cell(period)]
        cells += [build_estimate_cell(context, entry.results.get(key)) for key in keys]
        if psi_results:
            cells.append(build_psi_cell(context, entry.results["psi"]))
        if not has_intervals:
            cells = [replace(cell, detail="") for cell in cells]
        rows.append(Row([Cell(truncate_middle(period.name, 40)), *cells]))
    columns = [
        Column(
            truncate_middle(timeline.column, 20), "labels", 13 if len(keys) < _MAX_COLUMNS else 10
        ),
        build_sample_size_column(context),
        *build_metric_columns(context, keys),
        *[Column("PSI")] * bool(psi_results),
    ]
    legend = join_sentences(
        format_interval_legend(context) if has_intervals else "The JSON has each CI.",
        format_direction_legend(keys),
    )
    results = [
        entry.results[key]
        for period, entry in zip(timeline.periods, entries, strict=True)
        for key in keys
        if key in entry.results and (period.row_count or not period.unlabelled)
    ]
    notes = context.formatter.collect_notes([*results, *psi_results])
    notes += list_unlabelled_notes(timeline.periods)
    return Table(
        "Performance by period" if keys else "Stability by period", columns, rows, legend, notes
    )


SECTION = Section("periods", "Periods", 90, build_blocks, aliases=("Time",))
