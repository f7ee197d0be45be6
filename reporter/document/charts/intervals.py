"""Charts of estimates with confidence intervals: forest plots and trends over periods."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from reporter.document.blocks import Figure
from reporter.document.drawing import (
    FULL_WIDTH,
    LINE_HEIGHT,
    Drawing,
    Label,
    Panel,
    Scale,
    estimate_text_width,
    truncate_to_width,
)
from reporter.document.value_formatter import ValueFormatter
from reporter.metrics.catalog import METRICS_BY_KEY
from reporter.schema.partitions import Trend
from reporter.schema.results import Result

_ROW_HEIGHT = 18
_PREFERRED_MAX_HEIGHT = 10 * _ROW_HEIGHT
_PANEL_GAP = 26  # wide enough for the outer tick labels of adjacent panels


@dataclass(frozen=True)
class ChartEntry:
    """A group, model or period, with its results by metric key."""

    name: str
    results: Mapping[str, Result]
    flagged_metrics: Collection[str] = ()  # drawn in the warning colour


@dataclass(frozen=True)
class ChartSeries:
    """The input of an interval chart: the metrics in `metric_keys` for each of `entries`."""

    entry_type: str  # "group", "model" or "period"; also the name of a column in `to_columns`
    entries: Sequence[ChartEntry]
    metric_keys: Sequence[str]

    def get_results(self, key: str) -> list[Result | None]:
        """Return the result of metric `key` for each entry, or None where it is absent."""
        return [entry.results.get(key) for entry in self.entries]

    def build_scale(self, key: str, step_count: int, mark: float | None = None) -> Scale:
        """Return a scale that contains every estimate and interval of metric `key`."""
        results = [result for result in self.get_results(key) if result is not None]
        values = [value for row in results for value in (row.estimate, row.lower, row.upper)]
        return Scale.from_values(
            values, bounds=METRICS_BY_KEY[key].range, step_count=step_count, mark=mark
        )

    def to_columns(self) -> dict[str, Sequence[object]]:
        """Return the plotted values in long format, for `Figure.data`."""
        points = [
            (entry.name, entry.results[key])
            for key in self.metric_keys
            for entry in self.entries
            if key in entry.results
        ]
        return {
            self.entry_type: [name for name, _ in points],
            "metric": [result.metric for _, result in points],
            "estimate": [result.estimate for _, result in points],
            "lower": [result.lower for _, result in points],
            "upper": [result.upper for _, result in points],
        }

    def describe_ranges(self, formatter: ValueFormatter) -> str:
        """Return alternative text that names the minimum and maximum of each metric."""
        sentences = []
        for key in self.metric_keys:
            estimates = [
                (result.estimate, entry.name)
                for entry, result in zip(self.entries, self.get_results(key), strict=True)
                if result is not None and result.estimate is not None
            ]
            if estimates:
                (low, min_name), (high, max_name) = min(estimates), max(estimates)
                sentences.append(
                    f"{METRICS_BY_KEY[key].name} ranges from {formatter.format_number(low)} "
                    f"({min_name}) to {formatter.format_number(high)} ({max_name})."
                )
        return " ".join(sentences) or "No value is defined."


def build_forest_plot(
    name: str,
    title: str,
    series: ChartSeries,
    formatter: ValueFormatter,
    reference_values: Mapping[str, float | None],
    *,
    legend: str,
) -> Figure:
    """Plot a row for each entry and a panel for each metric, with lines at `reference_values`."""
    entries = series.entries
    names = [truncate_to_width(entry.name, 0.24 * FULL_WIDTH) for entry in entries]
    margin = round(max(map(estimate_text_width, names))) + 8
    # A chart cannot span pages, so the row height decreases when there are many entries.
    height = max(min(_ROW_HEIGHT * len(entries), _PREFERRED_MAX_HEIGHT), LINE_HEIGHT * len(entries))
    top, bottom = 18, 18 + height
    drawing = Drawing(FULL_WIDTH, bottom + 17)
    y = Scale([-len(entries) + 0.5, 0.5])  # entry k is at y = −k, so the first is at the top
    stride = (FULL_WIDTH - margin - 10 + _PANEL_GAP) / len(series.metric_keys)
    for panel_index, key in enumerate(series.metric_keys):
        left = round(margin + panel_index * stride)
        x = series.build_scale(key, 5 if stride > 160 else 4, reference_values.get(key))
        panel = Panel(drawing, x, y, left, round(left + stride - _PANEL_GAP), top, bottom)
        _draw_forest_panel(panel, series, key)
        heading = truncate_to_width(formatter.format_metric_name(key), stride - 4)
        drawing.labels.append(Label(heading, (panel.left + panel.right) / 2, 11, colour="ink"))
    for k, text in enumerate(names):
        drawing.labels.append(Label(text, 0, y.place(-k, bottom, top) + 3.2, "start", "ink"))
    description = series.describe_ranges(formatter)
    return Figure(name, title, description, drawing, series.to_columns(), legend)


def _draw_forest_panel(panel: Panel, series: ChartSeries, key: str) -> None:
    y_limits = panel.y.ticks
    for tick in panel.x.ticks:
        panel.draw_line("grid", [tick, tick], y_limits)
    panel.draw_x_axis()
    if panel.x.mark is not None:
        panel.draw_line("guide", [panel.x.mark] * 2, y_limits)
    for k, (entry, result) in enumerate(zip(series.entries, series.get_results(key), strict=True)):
        if result is None:
            continue
        role_prefix = "warning-" if key in entry.flagged_metrics else ""
        if result.lower is not None:
            upper = panel.x.ticks[-1] if result.upper is None else result.upper
            panel.draw_line(f"{role_prefix}whisker", [result.lower, upper], [-k, -k])
        panel.draw_point(f"{role_prefix}dot", result.estimate, -k, 3)


def build_trend_figure(
    series: ChartSeries, formatter: ValueFormatter, trends: Mapping[str, Trend], legend: str
) -> Figure:
    """Plot each metric over the periods in stacked panels, with the fitted lines in `trends`."""
    period_count, panel_height, heading_height = len(series.entries), 52, 24
    stride = panel_height + heading_height
    drawing = Drawing(FULL_WIDTH, stride * len(series.metric_keys) + 17)
    x = Scale([-0.5, period_count - 0.5])
    for panel_index, key in enumerate(series.metric_keys):
        top = panel_index * stride + heading_height
        y = series.build_scale(key, 5)
        panel = Panel(drawing, x, y, 34, FULL_WIDTH - 16, top, top + panel_height)
        heading = formatter.format_metric_name(key)
        drawing.labels.append(Label(heading, panel.left, top - 6, "start", "ink"))
        panel.draw_y_axis()
        _draw_trend_panel(panel, series.get_results(key))
        if trend := trends.get(key):
            panel.draw_line("second", [0, period_count - 1], [trend.first, trend.last])
    names = [truncate_to_width(entry.name, 90) for entry in series.entries]
    period_width = (panel.right - panel.left) / period_count
    label_stride = math.ceil((max(map(estimate_text_width, names)) + 6) / period_width)
    panel.draw_x_axis(list(enumerate(names))[::label_stride])
    title, description = f"By {series.entry_type}", series.describe_ranges(formatter)
    return Figure("periods", title, description, drawing, series.to_columns(), legend)


def _draw_trend_panel(panel: Panel, results: Sequence[Result | None]) -> None:
    """Draw the estimates as a line, with a band over each run of periods that have intervals."""
    estimates = [result.estimate if result else None for result in results]
    lowers = [result.lower if result else None for result in results]
    uppers = [result.upper if result else None for result in results]

    def has_interval(index: int) -> bool:
        return lowers[index] is not None and uppers[index] is not None

    for has_band, run in groupby(range(len(results)), has_interval):
        if has_band:
            indices = list(run)
            # Pad both ends, so that the band of a single period has a non-zero width.
            xs = [indices[0] - 0.3, *indices, indices[-1] + 0.3]
            padded = [indices[0], *indices, indices[-1]]
            ys = [uppers[k] for k in padded] + [lowers[k] for k in reversed(padded)]
            panel.draw_line("band", [*xs, *reversed(xs)], ys)
    panel.draw_line("model", range(len(results)), estimates)
    for k, estimate in enumerate(estimates):
        panel.draw_point("dot", k, estimate, 2)
