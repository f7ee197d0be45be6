"""The Scores section of a binary task: curves, thresholds, gains and calibration."""

from collections.abc import Iterator, Sequence

from reporter.document.blocks import (
    Block,
    Cell,
    Column,
    Figure,
    Heading,
    HorizontalGroup,
    Row,
    Table,
    TextBlock,
)
from reporter.document.calibration import build_calibration_blocks, explain_missing_calibration
from reporter.document.cells import build_metric_columns
from reporter.document.charts.curves import build_model_curve_figures
from reporter.document.charts.scores import (
    build_distribution_figure,
    build_gains_figure,
    build_threshold_figure,
)
from reporter.document.context import DocumentContext
from reporter.document.drawing import HALF_WIDTH, THIRD_WIDTH
from reporter.document.sections import Section
from reporter.document.summary_overflow import has_curves_in_summary
from reporter.document.value_formatter import join_sentences
from reporter.formatted_text import add_marker, attach_values
from reporter.formatting import format_percent, join_items, quote_name
from reporter.schema.scores import Gain, ScoreSummary


def build_blocks(context: DocumentContext) -> Iterator[Block]:
    """Yield the section's blocks, without the curves that page one or the Models section shows."""
    scores = context.record.scores
    if scores is None:
        return
    orientation = (
        f"A high score means {quote_name(scores.of_class, 40)}." if scores.of_class else ""
    )
    if introduction := join_sentences(orientation, explain_missing_calibration(scores)):
        yield TextBlock(introduction, shown="not in text")
    curves: list[Figure] = []
    width = HALF_WIDTH if has_curves_in_summary(context) else THIRD_WIDTH
    if has_curves_in_summary(context):
        if scores.calibration:  # page one has the calibration curve in place of the second curve
            curves = build_model_curve_figures(context, scores, width)[1:]
    elif scores.curves and not context.has_curve_comparison:
        curves = build_model_curve_figures(context, scores, width)
    if curves:
        yield HorizontalGroup(
            [*curves, _build_histogram(context, scores, width)], shown="pages only"
        )
    elif not scores.thresholds:
        yield HorizontalGroup([_build_histogram(context, scores, HALF_WIDTH)], shown="pages only")
    if scores.thresholds:
        if curves:
            yield Heading("Thresholds", shown="not in text")
        yield from _build_threshold_blocks(context, scores, include_histogram=not curves)
    yield from build_calibration_blocks(context, scores)


def _build_histogram(context: DocumentContext, scores: ScoreSummary, width: float) -> Figure:
    names = context.class_names
    subject = join_items(quote_name(name, 40) for name in names)
    return build_distribution_figure(
        scores.distribution, width, x_title="Score", names=names, subject=subject
    )


def _build_threshold_blocks(
    context: DocumentContext, scores: ScoreSummary, *, include_histogram: bool
) -> Iterator[Block]:
    positive = context.class_names[0]
    width = THIRD_WIDTH if include_histogram and scores.gains else HALF_WIDTH
    figures = [_build_histogram(context, scores, width)] if include_histogram else []
    figures.append(build_threshold_figure(scores.thresholds, width))
    if scores.gains:
        figures.append(build_gains_figure(scores.gains, positive, width))
    yield HorizontalGroup(figures, shown="pages only")
    yield _build_threshold_table(context, scores)
    if scores.gains:
        yield _build_gains_table(scores.gains, positive)


def _build_threshold_table(context: DocumentContext, scores: ScoreSummary) -> Table:
    """Return a row for each stored threshold, with its confusion counts and defined metrics."""
    formatter, thresholds = context.formatter, scores.thresholds
    metrics = {
        "sensitivity": [row.sensitivity for row in thresholds],
        "specificity": [row.specificity for row in thresholds],
        "precision": [row.precision for row in thresholds],
        "f1": [row.f1 for row in thresholds],
        "selection_rate": [row.selection_rate for row in thresholds],
        "cost": [row.cost for row in thresholds],
    }
    keys = [key for key, values in metrics.items() if any(value is not None for value in values)]
    rows = []
    for k, row in enumerate(thresholds):
        name = attach_values(f"{row.threshold:g}".replace("-", "−"), value=row.threshold)
        cells = [Cell(add_marker(name, "{}, in use", "in use") if row.in_use else name)]
        counts = row.tp, row.fn, row.fp, row.tn
        cells += [Cell(formatter.format_observation_count(count), tone="quiet") for count in counts]
        cells += [Cell(formatter.format_number(metrics[key][k])) for key in keys]
        rows.append(Row(cells, "sum" if row.in_use else "plain"))
    count_width = max(6, max(len(cell.text) for row in rows for cell in row.cells[1:5]) + 2)
    count_titles = "TP", "FN", "FP", "TN"
    columns = [
        Column("Threshold", "labels", 14),
        *(Column(title, width=count_width, shown="not in text") for title in count_titles),
        *build_metric_columns(context, keys),
    ]
    scored_class = quote_name(scores.of_class or context.record.positive, 30)
    legend = "Choose a threshold on other data: one selected here gives optimistic estimates."
    note = f"A score at or above the threshold means {scored_class}."
    return Table("Performance at each threshold", columns, rows, legend, [note])


def _build_gains_table(deciles: Sequence[Gain], positive: str) -> Table:
    """Return the cumulative gain, the lift and the event rate, with a column for each decile."""
    name = quote_name(positive, 24)
    texts_by_label = {
        "Cumulative gain": [format_percent(row.gain, 0) for row in deciles],
        "Cumulative lift": [attach_values(f"{row.lift:.1f}", value=row.lift) for row in deciles],
        f"{name} in this decile": [format_percent(row.rate) for row in deciles],
    }
    columns = [Column("Top-ranked observations", "labels", 27)]
    columns += [Column(format_percent(row.proportion, 0)) for row in deciles]
    rows = [Row([Cell(label), *map(Cell, texts)]) for label, texts in texts_by_label.items()]
    return Table("Gains and lift, by score decile", columns, rows)


SECTION = Section(
    "scores",
    "Scores",
    110,
    build_blocks,
    aliases=("Thresholds", "Calibration", "Net benefit"),
    tasks=("binary",),
)
