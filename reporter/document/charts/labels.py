"""The chart of every label's performance against its frequency, for a task with many labels."""

import math

from reporter.document.blocks import Figure
from reporter.document.context import DocumentContext
from reporter.document.drawing import FULL_WIDTH, UNIT_SCALE, Scale, create_panel
from reporter.formatting import format_count
from reporter.metrics.catalog import METRICS_BY_KEY


def build_support_figure(context: DocumentContext) -> Figure:
    """Plot a point for each label that occurs, with its observations on a logarithmic axis."""
    key = context.class_ranking_key
    metric_name, average = METRICS_BY_KEY[key].name, context.get_estimate(f"macro_{key}")
    columns: dict[str, list[object]] = {"label": [], "observations": [], key: []}
    points = []
    for name, support in zip(context.record.classes, context.class_support.tolist(), strict=True):
        if support and (value := context.get_results(name)[key].estimate) is not None:
            points.append((math.log10(support), value))
            for column, item in zip(columns.values(), (name, support, value), strict=True):
                column.append(item)
    exponents = [x for x, _ in points] or [0]
    min_exponent = math.floor(min(exponents))
    ticks = list(range(min_exponent, max(math.ceil(max(exponents)), min_exponent + 1) + 1))
    panel = create_panel(
        Scale(ticks),
        UNIT_SCALE,
        "Observations with the label (logarithmic scale)",
        metric_name,
        FULL_WIDTH - 16,
        x_ticks=[(tick, format_count(10**tick)) for tick in ticks],
    )
    panel.drawing.width = FULL_WIDTH  # the last tick label is wider than its exponent
    if average is not None:
        panel.draw_line("guide", [ticks[0], ticks[-1]], [average, average])
    for x, y in points:
        panel.draw_point("dot", x, y, radius=1.8)
    return Figure(
        "labels",
        f"{metric_name} of each label by its frequency",
        f"A point for each of {len(points):,} labels: its {metric_name} against its observations.",
        panel.drawing,
        dict(columns),
        legend="Each point is a label. The dashed line is the macro average.",
    )
