"""The calibration subsection, which the Scores sections of all tasks share."""

from collections.abc import Iterator
from dataclasses import replace

from reporter.config.model_names import CANDIDATE
from reporter.document.blocks import Block, Cell, Column, Heading, HorizontalGroup, Row, Table
from reporter.document.cells import build_estimate_cell
from reporter.document.charts.calibration import (
    build_calibration_figure,
    build_decision_figure,
    find_max_informative_threshold,
)
from reporter.document.context import CALIBRATION_METRICS, DocumentContext
from reporter.document.drawing import HALF_WIDTH
from reporter.document.summary_overflow import has_curves_in_summary
from reporter.document.value_formatter import format_compact_percent
from reporter.metrics.catalog import METRICS_BY_KEY
from reporter.schema.scores import DecisionCurve, ScoreSummary

_MAX_THRESHOLD_COUNT = 5
_ROUND_THRESHOLDS = {
    0.3,
    *(float(f"{digit}e-{power}") for digit in (1, 2, 5) for power in range(1, 9)),
}


def select_calibration_metrics(context: DocumentContext) -> list[str]:
    """Return the keys of the metrics that this subsection shows and the Metrics section omits."""
    scores = context.record.scores
    if scores is None or not scores.calibration or has_curves_in_summary(context):
        return []
    if not context.is_section_selected("scores"):
        return []
    return [key for key in CALIBRATION_METRICS if key in context.get_results()]


def explain_missing_calibration(scores: ScoreSummary) -> str:
    """Return the reason why calibration does not apply to `scores`, or "" if it applies."""
    if scores.probabilities:
        return ""
    return "The scores are not probabilities, so calibration does not apply."


def build_calibration_blocks(
    context: DocumentContext, scores: ScoreSummary, **axis_titles: str
) -> Iterator[Block]:
    """Yield the subsections on calibration, unless page one has its curve, and on net benefit."""
    if scores.calibration and not has_curves_in_summary(context):
        yield Heading("Calibration", shown="not in text")
        figure = build_calibration_figure(scores, HALF_WIDTH, **axis_titles)
        yield HorizontalGroup([replace(figure, shown="pages only"), *_iter_metric_table(context)])
    if curve := scores.decision:
        yield Heading("Net benefit", shown="not in text")
        figure = replace(build_decision_figure(context, curve, HALF_WIDTH), shown="pages only")
        yield HorizontalGroup([figure, _build_net_benefit_table(context, curve)])


def _iter_metric_table(context: DocumentContext) -> Iterator[Table]:
    results = [context.get_results()[key] for key in select_calibration_metrics(context)]
    rows = []
    for result in results:
        name = context.formatter.format_metric_name(result.metric)
        label = Cell(name, f"ideally {METRICS_BY_KEY[result.metric].ideal or 0:g}")
        rows.append(Row([label, build_estimate_cell(context, result, "strong")]))
    if rows:
        columns = [Column("Metric", "labels", 60), Column("Estimate")]
        notes = context.formatter.collect_notes(results)
        yield Table("Calibration metrics", columns, rows, notes=notes)


def _build_net_benefit_table(context: DocumentContext, curve: DecisionCurve) -> Table:
    """Return each strategy's net benefit at the round thresholds where the model has any."""
    max_threshold = find_max_informative_threshold(curve)
    indices = [
        index
        for index, threshold in enumerate(curve.thresholds)
        if 0 < threshold <= max_threshold and threshold in _ROUND_THRESHOLDS
    ][-_MAX_THRESHOLD_COUNT:]
    benefits_by_model = {CANDIDATE: curve.model, **curve.baselines}
    strategies = [
        (context.format_model_name(model) if curve.baselines else "Model", benefits_by_model[model])
        for model in context.ranked_models
        if model in benefits_by_model
    ]
    strategies += [("Treat all", curve.treat_all), ("Treat none", (0.0,) * len(curve.thresholds))]
    rows = [
        Row(
            [Cell(name), *(Cell(context.formatter.format_number(benefits[k], ())) for k in indices)]
        )
        for name, benefits in strategies
    ]
    columns = [Column("Threshold", "labels", 28)]
    columns += [Column(format_compact_percent(curve.thresholds[k])) for k in indices]
    legend = "A net benefit of 0.01 equals one more true positive in 100, with no false positive."
    return Table("Net benefit", columns, rows, legend, shown="not in text")
