"""Charts of probabilities against outcomes: the calibration curve and the decision curve."""

from collections.abc import Sequence

import numpy as np

from reporter.config.model_names import CANDIDATE
from reporter.document.blocks import Figure
from reporter.document.charts.curves import assign_baseline_roles
from reporter.document.context import DocumentContext
from reporter.document.drawing import Panel, Scale, create_panel
from reporter.document.value_formatter import join_sentences
from reporter.formatting import format_percent
from reporter.schema.scores import CalibrationCurve, DecisionCurve, ScoreSummary

_HISTOGRAM_HEIGHT = 0.2  # of the panel's


def build_calibration_figure(
    scores: ScoreSummary,
    width: float,
    *,
    x_title: str = "Predicted probability",
    y_title: str = "Observed proportion",
) -> Figure:
    """Plot the bins' observed proportions and any smooth curve, over a histogram of the scores."""
    bins, curve = scores.calibration, scores.smooth_calibration
    values = [value for row in bins for value in (row.score, row.observed, row.lower, row.upper)]
    scale = Scale.from_values([*values, *(curve.scores if curve else ())], bounds=(0, 1))
    panel = create_panel(scale, scale, x_title, y_title, width)
    _draw_histogram(panel, scores)
    if curve:
        _draw_band(panel, curve)
    panel.draw_line("guide", scale.ticks, scale.ticks)
    if curve:
        visible = [y if scale.ticks[0] <= y <= scale.ticks[-1] else None for y in curve.observed]
        panel.draw_line("model", curve.scores, visible)
    else:
        for row in bins:
            panel.draw_line("whisker", [row.score] * 2, [row.lower, row.upper])
    for row in bins:
        panel.draw_point(
            "point" if curve else "dot", row.score, row.observed, 1.8 if curve else 2.4
        )
    if curve:
        panel.drawing.add_legend([("model", "Smooth fit"), ("point", "Bins of equal size")])
    worst_bin = max(bins, key=lambda row: abs(row.score - row.observed))
    predicted, observed = format_percent(worst_bin.score), format_percent(worst_bin.observed)
    return Figure(
        "calibration",
        "Calibration curve",
        f"Observed proportion against predicted probability, in {len(bins)} bins. They are "
        f"furthest apart where {predicted} was predicted and {observed} observed.",
        panel.drawing,
        {
            "score": [row.score for row in bins],
            "observed": [row.observed for row in bins],
            "lower": [row.lower for row in bins],
            "upper": [row.upper for row in bins],
            "n": [row.n for row in bins],
            "positives": [row.positives for row in bins],
        },
        legend=join_sentences(
            "The diagonal is ideal.",
            "The band is the fit’s CI, and the" if curve else "The bins have equal sizes. The",
            "bars are a histogram of the scores.",
        ),
        other_data={"smooth_calibration": _to_columns(curve)} if curve else {},
    )


def _to_columns(curve: CalibrationCurve) -> dict[str, Sequence[float]]:
    return {
        "score": curve.scores,
        "observed": curve.observed,
        "lower": curve.lower,
        "upper": curve.upper,
    }


def _draw_histogram(panel: Panel, scores: ScoreSummary) -> None:
    """Draw the scores of both classes as bars along the horizontal axis."""
    distribution = scores.distribution
    edges = np.array(distribution.edges)
    counts = np.add(distribution.positives, distribution.negatives)
    low, high = panel.y.ticks[0], panel.y.ticks[-1]
    heights = low + counts / counts.max() * _HISTOGRAM_HEIGHT * (high - low)
    xs = np.repeat(1 - edges if scores.of_class else edges, 2)
    panel.draw_line("rule", xs, [low, *np.repeat(heights, 2), low])


def _draw_band(panel: Panel, curve: CalibrationCurve) -> None:
    panel.draw_line(
        "band", [*curve.scores, *reversed(curve.scores)], [*curve.upper, *reversed(curve.lower)]
    )


def build_decision_figure(context: DocumentContext, curve: DecisionCurve, width: float) -> Figure:
    """Plot the net benefit of each model, of treating all and of treating none."""
    thresholds = curve.thresholds
    positive_ticks = Scale.from_values([0, curve.treat_all[0]]).ticks
    # Extend the axis below zero to the model's minimum, by at most half of the positive range.
    negative_count = np.clip(
        np.ceil(-min(curve.model) / positive_ticks[1]), 1, len(positive_ticks) // 2
    )
    negative_ticks = [-tick for tick in positive_ticks[int(negative_count) : 0 : -1]]
    y = Scale([*negative_ticks, *positive_ticks])
    x = Scale.from_values([0, find_max_informative_threshold(curve)])
    panel = create_panel(x, y, "Threshold probability", "Net benefit", width)
    roles = assign_baseline_roles(context)
    lines: list[tuple[str, str, Sequence[float]]] = [
        (
            "model",
            context.format_model_name(CANDIDATE) if curve.baselines else "Model",
            curve.model,
        ),
        *(
            (role, context.format_model_name(model), curve.baselines[model])
            for model, role in roles.items()
            if model in curve.baselines
        ),
        ("faint", "Treat all", curve.treat_all),
        ("guide", "Treat none", [0.0] * len(thresholds)),
    ]
    for role, _, benefits in reversed(lines):
        # Omit the points outside the axes, which would otherwise be clamped to the border.
        visible_benefits = [
            benefit if benefit >= y.ticks[0] and threshold <= x.ticks[-1] else None
            for threshold, benefit in zip(thresholds, benefits, strict=True)
        ]
        panel.draw_line(role, thresholds, visible_benefits)
    panel.drawing.add_legend((role, name) for role, name, _ in lines)
    data = {"risk": thresholds, "model": curve.model, "everyone": curve.treat_all}
    data |= {
        f"baseline {name}" if name in data else name: benefits
        for name, benefits in curve.baselines.items()
    }
    return Figure(
        "decision",
        "Decision curve",
        "The net benefit of each model, of treating all and of treating none, at each threshold "
        "probability.",
        panel.drawing,
        data,
        legend="At each threshold probability, the highest line is the best strategy.",
    )


def find_max_informative_threshold(curve: DecisionCurve) -> float:
    """Return the highest threshold at which the model's net benefit is visibly different from 0.

    With a rare class, no score reaches the higher thresholds.
    """
    min_benefit = Scale.from_values([0, curve.treat_all[0]]).ticks[1] / 20
    thresholds = [
        threshold
        for threshold, benefit in zip(curve.thresholds, curve.model, strict=True)
        if abs(benefit) > min_benefit
    ]
    return max(thresholds[1:], default=curve.thresholds[-1])
