"""ROC and precision-recall charts, with one curve for each model or for each class."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle

import numpy as np

from reporter.config.model_names import CANDIDATE
from reporter.document.blocks import Figure
from reporter.document.context import DocumentContext
from reporter.document.drawing import (
    THIRD_WIDTH,
    UNIT_SCALE,
    Drawing,
    Label,
    Panel,
    create_panel,
    create_square_panel,
)
from reporter.document.value_formatter import join_sentences
from reporter.formatting import join_items, truncate_middle
from reporter.metrics.catalog import METRICS_BY_KEY
from reporter.metrics.names import format_inline_name
from reporter.schema.scores import Curve, ScoreSummary

_ROC_AXIS_TITLES = ("False positive rate", "Sensitivity (recall)")
_BASELINE_ROLES = ("second", "third", "fourth", "fifth", "sixth", "seventh", "eighth")
_COORDINATE_GETTERS: dict[str, Callable[[Curve], Sequence[float]]] = {
    "sensitivity": lambda curve: curve.sensitivity,
    "false_positive_rate": lambda curve: curve.false_positive_rate,
    "precision": lambda curve: curve.precision,
}


@dataclass(frozen=True)
class _StyledCurve:
    role: str
    name: str
    curve: Curve


@dataclass(frozen=True)
class _CurveSet:
    """The curves to draw, the primary one first, and the metric keys of their areas."""

    curves: Sequence[_StyledCurve]
    roc_area_key: str
    precision_recall_area_key: str


@dataclass(frozen=True)
class _OperatingPoint:
    role: str
    name: str  # in the legend
    label: str  # beside the point
    x: float
    y: float

    def draw(self, panel: Panel) -> None:
        panel.draw_point(self.role, self.x, self.y, 3.2)
        if self.label:
            x, y = panel.transform_x(self.x) + 4, panel.transform_y(self.y) + 8
            panel.drawing.labels.append(Label(self.label, x, y, "start", "ink", size=8))


def build_model_curve_figures(
    context: DocumentContext, scores: ScoreSummary, width: float = THIRD_WIDTH
) -> list[Figure]:
    """Return the ROC and precision-recall charts of a binary task, with a curve per model."""
    candidate, *baselines = scores.curves
    baselines.sort(key=lambda curve: context.ranked_models.index(curve.model))
    roles = assign_baseline_roles(context)
    name = context.format_model_name(CANDIDATE) if baselines else "Scores"
    curves = [_StyledCurve("model", name, candidate)]
    for curve in baselines:
        curves.append(
            _StyledCurve(roles[curve.model], context.format_model_name(curve.model), curve)
        )
    curve_set = _CurveSet(curves, "roc_auc", "average_precision")
    return [
        _build_roc_figure(context, scores, curve_set, width),
        _build_precision_recall_figure(context, scores, curve_set, width),
    ]


def assign_baseline_roles(context: DocumentContext) -> dict[str, str]:
    """Return the line style of each paired baseline, which is the same in every chart."""
    unpaired_models = {CANDIDATE, *context.record.stored_baselines}
    baselines = [model for model in context.ranked_models if model not in unpaired_models]
    return dict(zip(baselines, cycle(_BASELINE_ROLES)))


def build_class_curve_figures(context: DocumentContext, scores: ScoreSummary) -> list[Figure]:
    """Return the one-vs-rest ROC and precision-recall charts, with the worst class highlighted."""
    worst, *others = scores.curves
    curves = [_StyledCurve("model", f"Worst: {truncate_middle(worst.of_class, 16)}", worst)]
    curves += [
        _StyledCurve("faint", "Others", curve) for curve in others if curve.model == CANDIDATE
    ]
    curve_set = _CurveSet(curves, "macro_roc_auc", "macro_average_precision")
    return [
        _build_roc_figure(context, scores, curve_set, THIRD_WIDTH),
        _build_precision_recall_figure(context, scores, curve_set, THIRD_WIDTH),
    ]


def _build_roc_figure(
    context: DocumentContext, scores: ScoreSummary, curve_set: _CurveSet, width: float
) -> Figure:
    panel = create_panel(UNIT_SCALE, UNIT_SCALE, *_ROC_AXIS_TITLES, width)
    _draw_roc_curves(panel, curve_set)
    _draw_points_and_legend(context, panel, curve_set, "false_positive_rate", "sensitivity")
    areas = _describe_areas(context, curve_set.roc_area_key)
    return Figure(
        "roc",
        "ROC curve",
        f"Sensitivity against the false positive rate. {areas}",
        panel.drawing,
        _collect_curve_columns(scores, "false_positive_rate", "sensitivity"),
        legend="The nearer the top left, the better. The diagonal is chance.",
        draw_standalone=lambda: _draw_square_roc(context, curve_set),
    )


def _draw_roc_curves(panel: Panel, curve_set: _CurveSet) -> None:
    panel.draw_line("guide", [0, 1], [0, 1])
    for styled in reversed(curve_set.curves):  # the primary curve is drawn last, on top
        curve = styled.curve
        panel.draw_line(styled.role, [0, *curve.false_positive_rate], [0, *curve.sensitivity])


def _draw_square_roc(context: DocumentContext, curve_set: _CurveSet) -> Drawing:
    """Draw the ROC chart as journals print it: square, with each AUC in the legend."""
    legend: dict[tuple[str, str], None] = {}
    for styled in curve_set.curves:
        model, name, label = styled.curve.model, styled.name, "AUC"
        result = context.get_results(model=model).get(curve_set.roc_area_key)
        if styled.role == "faint":  # one entry stands for all the other classes
            label = "overall macro AUC"
        elif not context.is_binary:
            result = context.get_results(styled.curve.of_class, model=model).get("roc_auc")
        if result is not None and result.estimate is not None:
            area = f"{label} {context.formatter.format_number(result.estimate)}"
            if result.lower is not None:
                interval = context.formatter.format_interval(result)
                area += f", {context.formatter.interval_label} {interval}"
            name += f" ({area})"
        legend[styled.role, name] = None
    points = list(_iter_points(context, curve_set, "false_positive_rate", "sensitivity"))
    panel = create_square_panel(
        *_ROC_AXIS_TITLES, [*legend, *((item.role, item.name) for item in points)]
    )
    _draw_roc_curves(panel, curve_set)
    for point in points:
        point.draw(panel)
    return panel.drawing


def _build_precision_recall_figure(
    context: DocumentContext, scores: ScoreSummary, curve_set: _CurveSet, width: float
) -> Figure:
    panel = create_panel(UNIT_SCALE, UNIT_SCALE, "Sensitivity (recall)", "Precision (PPV)", width)
    prevalence = context.get_estimate("prevalence")
    panel.draw_line("guide", [0, 1], [prevalence] * 2)
    for styled in reversed(curve_set.curves):
        # Draw steps, as average precision does, because linear interpolation is optimistic.
        recall, indices = np.unique(styled.curve.sensitivity, return_index=True)
        precision = np.array(styled.curve.precision)[indices[recall > 0]]
        recall = recall[recall > 0]
        panel.draw_line(styled.role, np.repeat([0, *recall], 2)[1:-1], np.repeat(precision, 2))
    _draw_points_and_legend(context, panel, curve_set, "sensitivity", "precision")
    areas = _describe_areas(context, curve_set.precision_recall_area_key)
    chance_legend = "" if prevalence is None else "The horizontal line is chance."
    return Figure(
        "precision_recall",
        "Precision–recall curve",
        f"Precision against recall. {areas}",
        panel.drawing,
        _collect_curve_columns(scores, "sensitivity", "precision"),
        legend=join_sentences("The nearer the top right, the better.", chance_legend),
    )


def _draw_points_and_legend(
    context: DocumentContext, panel: Panel, curve_set: _CurveSet, x_key: str, y_key: str
) -> None:
    legend = list(dict.fromkeys((styled.role, styled.name) for styled in curve_set.curves))
    for point in _iter_points(context, curve_set, x_key, y_key):
        point.draw(panel)
        legend.append((point.role, point.name))
    panel.drawing.add_legend(legend)


def _iter_points(
    context: DocumentContext, curve_set: _CurveSet, x_key: str, y_key: str
) -> Iterator[_OperatingPoint]:
    """Yield the points of the candidate and of each model with no curve, numbered if several."""
    omitted_models = {styled.curve.model for styled in curve_set.curves}
    if context.record.is_monitoring:
        omitted_models.update(context.record.stored_baselines)
    other_models = [model for model in context.ranked_models if model not in omitted_models]
    points = [(CANDIDATE, "point", "Operating point", "")]
    for number, model in enumerate(other_models, 1):
        label, name = str(number) if other_models[1:] else "", context.format_model_name(model)
        points.append((model, "warning-dot", f"{label} {name}".strip(), label))
    for model, role, name, label in points:
        x, y = context.get_estimate(x_key, model), context.get_estimate(y_key, model)
        if x is not None and y is not None:
            yield _OperatingPoint(role, name, label, x, y)


def _describe_areas(context: DocumentContext, key: str) -> str:
    """Return a sentence with the area metric `key` of each model for which it is defined."""
    areas = {
        model: context.formatter.format_number(area)
        for model in context.ranked_models
        if (area := context.get_estimate(key, model)) is not None
    }
    labelled = [f"{area} for {context.format_model_name(model)}" for model, area in areas.items()]
    text = join_items(labelled if len(areas) > 1 else areas.values())
    return f"The {format_inline_name(METRICS_BY_KEY[key].name)} is {text or 'undefined'}."


def _collect_curve_columns(scores: ScoreSummary, x_key: str, y_key: str) -> dict[str, list[object]]:
    """Return the points of every stored curve in long format, for `Figure.data`."""
    columns: dict[str, list[object]] = {
        "model": [],
        "class": [],
        x_key: [],
        y_key: [],
        "threshold": [],
    }
    for curve in scores.curves:
        point_count = len(curve.sensitivity)
        columns["model"] += [curve.model] * point_count
        columns["class"] += [curve.of_class] * point_count
        columns[x_key] += _COORDINATE_GETTERS[x_key](curve)
        columns[y_key] += _COORDINATE_GETTERS[y_key](curve)
        columns["threshold"] += curve.thresholds or [math.nan] * point_count
    return columns
