"""Charts of the score distribution, thresholds and cumulative gains."""

from collections.abc import Sequence

import numpy as np

from reporter.document.blocks import Figure
from reporter.document.drawing import UNIT_SCALE, Scale, create_panel
from reporter.formatting import format_percent, quote_name, truncate_middle
from reporter.metrics.catalog import METRICS_BY_KEY
from reporter.schema.scores import Distribution, Gain, Threshold

_ROLE_BY_THRESHOLD_METRIC = {"sensitivity": "model", "specificity": "second", "precision": "third"}


def build_distribution_figure(
    distribution: Distribution, width: float, *, x_title: str, names: Sequence[str], subject: str
) -> Figure:
    """Plot normalized histograms of the positive and the negative observations' scores.

    `names` labels the two histograms in the legend, and `subject` in the alternative text.
    """
    edges = distribution.edges
    counts_by_role = {"positives": distribution.positives, "negatives": distribution.negatives}
    heights_by_role = {
        role: np.divide(counts, sum(counts))
        for role, counts in counts_by_role.items()
        if sum(counts)
    }
    max_height = max((heights.max() for heights in heights_by_role.values()), default=1)
    nonempty = np.flatnonzero(np.add(distribution.positives, distribution.negatives))
    x = Scale.from_values([edges[nonempty[0]], edges[nonempty[-1] + 1]] if nonempty.size else edges)
    y = Scale.from_values([0, max_height])
    panel = create_panel(x, y, x_title, "Proportion of the class", width)
    for role, heights in reversed(heights_by_role.items()):
        panel.draw_line(role, np.repeat(edges, 2), [0, *np.repeat(heights, 2), 0])
    labels = [truncate_middle(name, 24) for name in names]
    panel.drawing.add_legend(zip(counts_by_role, labels, strict=True))
    return Figure(
        "distribution",
        "Score distribution",
        f"Histograms of the scores of {subject}, from {edges[0]:g} to {edges[-1]:g}.",
        panel.drawing,
        {"from": edges[:-1], "to": edges[1:], **counts_by_role},
        legend="The less overlap, the better.",
    )


def build_threshold_figure(rows: Sequence[Threshold], width: float) -> Figure:
    """Plot sensitivity, specificity and precision against the threshold."""
    thresholds = [row.threshold for row in rows]
    columns: dict[str, Sequence[float | None]] = {
        "threshold": thresholds,
        "tp": [row.tp for row in rows],
        "fn": [row.fn for row in rows],
        "fp": [row.fp for row in rows],
        "tn": [row.tn for row in rows],
        "sensitivity": [row.sensitivity for row in rows],
        "specificity": [row.specificity for row in rows],
        "precision": [row.precision for row in rows],
        "f1": [row.f1 for row in rows],
        "selection_rate": [row.selection_rate for row in rows],
    }
    panel = create_panel(Scale.from_values(thresholds), UNIT_SCALE, "Threshold", "Value", width)
    active_thresholds = [row.threshold for row in rows if row.in_use]
    for threshold in active_thresholds:
        panel.draw_line("guide", [threshold, threshold], [0, 1])
    for key, role in _ROLE_BY_THRESHOLD_METRIC.items():
        panel.draw_line(role, thresholds, columns[key])
    panel.drawing.add_legend(
        (role, METRICS_BY_KEY[key].name) for key, role in _ROLE_BY_THRESHOLD_METRIC.items()
    )
    return Figure(
        "thresholds",
        "Metrics by threshold",
        f"Sensitivity, specificity and precision at thresholds from {min(thresholds):g} to "
        f"{max(thresholds):g}.",
        panel.drawing,
        columns,
        legend="The vertical line is the threshold in use." if active_thresholds else "",
    )


def build_gains_figure(deciles: Sequence[Gain], positive: str, width: float) -> Figure:
    """Plot the cumulative gains of the class `positive` by score decile."""
    name = quote_name(positive, 24)
    proportions, gains = [row.proportion for row in deciles], [row.gain for row in deciles]
    x_title = "Top-ranked proportion"
    panel = create_panel(UNIT_SCALE, UNIT_SCALE, x_title, "Cumulative gain", width)
    panel.draw_line("guide", [0, 1], [0, 1])
    panel.draw_line("model", [0, *proportions], [0, *gains])
    for proportion, gain in zip(proportions, gains, strict=True):
        panel.draw_point("dot", proportion, gain, 1.8)
    summary = (
        f"The top-ranked {format_percent(proportions[0], 0)} of observations include "
        f"{format_percent(gains[0], 0)} of all {name}."
    )
    return Figure(
        "gains",
        "Cumulative gains",
        f"The proportion of {name} detected against the proportion of observations selected. "
        f"{summary}",
        panel.drawing,
        {
            "share": proportions,
            "gain": gains,
            "lift": [row.lift for row in deciles],
            "rate": [row.rate for row in deciles],
        },
        legend=summary,
    )
