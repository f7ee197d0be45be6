"""The confusion matrix, as a shaded table or, for many classes, as a heatmap chart."""

import math
import string
from typing import Literal

import numpy as np

from reporter.caret.r_tables import measure_display_width
from reporter.document.blocks import Block, Figure, HorizontalGroup, Matrix, MatrixCell
from reporter.document.context import DocumentContext
from reporter.document.drawing import (
    FULL_WIDTH,
    HALF_WIDTH,
    Drawing,
    Label,
    Scale,
    create_panel,
    estimate_text_width,
    truncate_to_width,
)
from reporter.document.value_formatter import MISSING_VALUE, join_sentences
from reporter.formatted_text import attach_values
from reporter.formatting import (
    format_compact_number,
    format_count,
    format_percent,
    format_quantity,
    quote_name,
    truncate_middle,
)

Normalization = Literal["overall", "reference", "prediction"]

_MAX_LABELLED_CLASSES = 50
_UNANSWERED_COLUMN = "Unanswered"
_SHADE_THRESHOLDS = (0, 0.05, 0.2, 0.4, 0.6, 0.8)
_COLOUR_LEGEND = "Blue is correct, amber is incorrect."


def build_matrix_block(context: DocumentContext) -> Block:
    """Return the confusion matrix in the form that suits the number of classes."""
    if context.shows_every_class:
        return _build_count_matrix(context)
    if context.confusion_counts.class_count <= _MAX_LABELLED_CLASSES:
        return build_matrix_figure(context)
    return HorizontalGroup([build_matrix_figure(context), _build_sensitivity_histogram(context)])


def _build_count_matrix(context: DocumentContext) -> Matrix:
    """Return a matrix of the counts, each with its percentage of the actual class."""
    size, order, layout = context.confusion_counts.class_count, context.class_order, context.layout
    counts = context.confusion_counts.to_dense()[np.ix_(order, order)]
    support, unanswered = context.class_support[order], context.unanswered_counts[order]

    def build_cell(count: float, total: float, is_correct: bool, name: str = "") -> MatrixCell:
        if not count and size > 2:
            return MatrixCell(attach_values("0" if size <= 6 else "", value=0), "empty")
        is_abbreviated = size > 12 or (size > 4 and count >= 1e6)
        text = (
            format_compact_number(count)
            if is_abbreviated
            else context.formatter.format_observation_count(count)
        )
        percentage = format_percent(count / total) if total else MISSING_VALUE
        shade = _choose_shade(count / (total or 1), is_correct)
        return MatrixCell(text, shade, percentage if size <= 12 else "", name)

    cell_names = layout.matrix_cell_names or [[""] * size] * size
    cells = [
        [build_cell(counts[i, j], support[i], i == j, cell_names[i][j]) for j in range(size)]
        for i in range(size)
    ]
    if unanswered.any():
        row_totals = counts.sum(axis=1) + unanswered
        for row, count, total in zip(cells, unanswered, row_totals, strict=True):
            cell = build_cell(count, total, is_correct=False)
            row.append(cell if context.is_unanswered_wrong else MatrixCell(cell.text, cell.shade))

    names = _truncate_class_names(context, 70 if size <= 6 else 34 if size <= 12 else 24)
    name_width = max(map(measure_display_width, names))
    uses_column_codes = size > 2 and name_width * size > 84
    max_label_width = 34 if size <= 12 else 24
    label_width = min(max(1.15 * name_width + (4 if uses_column_codes else 2), 9), max_label_width)
    extra_columns = [_UNANSWERED_COLUMN] if unanswered.any() else []
    denominator = "actual class"
    if unanswered.any() and not context.is_unanswered_wrong:
        denominator = "actual class’s answered rows"
    subject = "Percentages and shades" if size <= 12 else "Shades"
    shade_legend = f"{subject} are proportions of the {denominator}."
    return Matrix(
        "Confusion matrix",
        names,
        [*names, *extra_columns],
        cells,
        "counts",
        label_width=layout.matrix_label_width or round(label_width, 1),
        letters=[*string.ascii_uppercase[:size], *extra_columns] if uses_column_codes else [],
        lead=_summarize_counts(context),
        legend=join_sentences(_COLOUR_LEGEND, shade_legend, _format_weight_legend(context)),
    )


def build_proportion_matrix(
    context: DocumentContext,
    normalization: Normalization,
    title: str,
    legend: str,
    *,
    is_narrow: bool,
) -> Matrix:
    """Return the normalized matrix, fitted to a third of the page width if `is_narrow`."""
    size, order = context.confusion_counts.class_count, context.class_order
    proportions = context.confusion_counts.to_proportions(normalization)[np.ix_(order, order)]
    # With many classes every overall proportion is small, so shades are relative to the maximum.
    is_rescaled = normalization == "overall" and size > 2
    intensities = proportions / proportions.max() if is_rescaled else proportions

    def format_proportion(proportion: float) -> str:
        if math.isnan(proportion):
            return MISSING_VALUE
        if size <= 4:
            return format_percent(proportion)
        if not proportion:
            return ""
        decimals = 1 if normalization == "overall" and proportion < 0.0995 else 0
        return format_percent(proportion, decimals).removesuffix("%").replace("<0.", "<.")

    def build_cell(i: int, j: int) -> MatrixCell:
        shade = _choose_shade(intensities[i, j], i == j)
        proportion = proportions[i, j]
        return MatrixCell(attach_values(format_proportion(proportion), value=proportion), shade)

    cells = [[build_cell(i, j) for j in range(size)] for i in range(size)]
    names = _truncate_class_names(context, 24)
    name_width = max(map(measure_display_width, names))
    uses_column_codes = name_width * size > (24 if is_narrow else 84)
    codes = list(string.ascii_uppercase[:size]) if uses_column_codes else []
    if uses_column_codes and is_narrow:
        return Matrix(title, codes, codes, cells, "shares", 17, legend=legend)
    label_width = max(3.4 * name_width + 5, 17) if is_narrow else min(1.15 * name_width + 4, 24)
    return Matrix(title, names, names, cells, "shares", round(label_width), codes, legend=legend)


def build_matrix_figure(context: DocumentContext) -> Figure:
    """Return the matrix as a heatmap, with adjacent classes binned if there are over 50."""
    counts, names = context.confusion_counts, context.record.classes
    if counts.class_count <= _MAX_LABELLED_CLASSES:
        drawing = _draw_labelled_heatmap(context)
        layout_legend = "Only the larger counts are labelled."
    else:
        bin_size = math.ceil(counts.class_count / _MAX_LABELLED_CLASSES)
        drawing = _draw_binned_heatmap(context, bin_size)
        layout_legend = (
            f"The classes run in order from {quote_name(names[0], 24)} to "
            f"{quote_name(names[-1], 24)}, {bin_size} to a square. The JSON has every cell."
        )
    summary = _summarize_counts(context)
    subject = f"The actual against the predicted class, for {counts.class_count:,} classes."
    return Figure(
        "matrix",
        "Confusion matrix",
        join_sentences(subject, summary),
        drawing,
        {
            "reference": [names[k] for k in counts.reference],
            "prediction": [names[k] for k in counts.prediction],
            "n": counts.counts.tolist(),
        },
        legend=join_sentences(
            summary,
            _COLOUR_LEGEND,
            "Shades are proportions of the actual class.",
            _format_weight_legend(context),
            layout_legend,
        ),
    )


def _build_sensitivity_histogram(context: DocumentContext) -> Figure:
    """Return a histogram of the per-class sensitivities, which a binned heatmap does not show."""
    results = [context.get_results(name)["sensitivity"] for name in context.record.classes]
    sensitivities = np.array([row.estimate for row in results if row.estimate is not None])
    counts, edges = np.histogram(sensitivities, np.arange(21) / 20)
    x, y = Scale.from_values(edges), Scale.from_values([0, max(float(counts.max()), 5)])
    panel = create_panel(x, y, "Sensitivity (recall)", "Classes", HALF_WIDTH, HALF_WIDTH)
    panel.draw_line("positives", np.repeat(edges, 2), [0, *np.repeat(counts, 2), 0])
    low_count, class_count = int((sensitivities < 0.5).sum()), len(sensitivities)
    summary = f"Sensitivity is below 0.5 in {low_count:,} of {class_count:,} classes."
    if not low_count:
        summary = "Sensitivity is at least 0.5 in every class."
    return Figure(
        "classes",
        "Distribution of sensitivity",
        summary,
        panel.drawing,
        {"from": edges[:-1].tolist(), "to": edges[1:].tolist(), "classes": counts.tolist()},
        legend=summary,
    )


def _draw_labelled_heatmap(context: DocumentContext) -> Drawing:
    """Draw one cell for each pair of classes, with the class names on both axes."""
    size, order = context.confusion_counts.class_count, context.class_order
    font_size = 9.6 if size <= 30 else 8.4
    names = [truncate_to_width(name, 100, font_size) for name in context.class_names]
    name_width = max(estimate_text_width(name, font_size) for name in names)
    left = round(name_width) + 20
    cell_width = round(min((FULL_WIDTH - left) / size, 110) - 0.05, 1)
    cell_height = 32 if size <= 12 else 12.5 if size <= 30 else 9.4
    is_rotated = name_width > cell_width
    top = round(name_width) + 18 if is_rotated else 28
    drawing = Drawing(round(left + cell_width * size) + 1, round(top + cell_height * size) + 2)
    counts = context.confusion_counts.to_dense()[np.ix_(order, order)]
    support = context.class_support[order]
    path_by_shade: dict[str, str] = {}
    for i, j in zip(*np.nonzero(counts), strict=True):
        x, y = left + j * cell_width, top + i * cell_height
        proportion = counts[i, j] / support[i]
        shade = _choose_shade(proportion, i == j)
        rectangle = f"M{x:.1f} {y:.1f}h{cell_width:g}v{cell_height:g}h-{cell_width:g}z"
        path_by_shade[shade] = path_by_shade.get(shade, "") + rectangle
        text = format_compact_number(counts[i, j])
        is_annotated = size <= 12 or (size <= 30 and proportion >= 0.02)
        if is_annotated and estimate_text_width(text, 8.6) <= cell_width + 1:
            colour = "on-dark" if proportion > _SHADE_THRESHOLDS[4] else "ink"
            centre = round(x + cell_width / 2, 1), round(y + cell_height / 2 + 2.8, 1)
            drawing.labels.append(Label(text, *centre, colour=colour, size=8.6))
    for shade, path in path_by_shade.items():
        drawing.add_path(shade, path)
    for k, name in enumerate(names):
        x, y = round(left + (k + 0.5) * cell_width, 1), round(top + (k + 0.5) * cell_height, 1)
        drawing.labels.append(Label(name, left - 4, y + 3, "end", "ink", size=font_size))
        if is_rotated:
            drawing.labels.append(Label(name, x + 3, top - 4, "start", "ink", True, font_size))
        else:
            drawing.labels.append(Label(name, x, top - 4, colour="ink", size=font_size))
    _draw_grid(drawing, left, top, cell_width * size, cell_height * size, size)
    return drawing


def _draw_binned_heatmap(context: DocumentContext, bin_size: int) -> Drawing:
    """Draw one cell for each pair of bins, where a bin has `bin_size` adjacent classes."""
    counts = context.confusion_counts
    bin_count, margin = math.ceil(counts.class_count / bin_size), 15
    step = round((HALF_WIDTH - margin - 1) / bin_count, 2)
    rows, columns = counts.reference // bin_size, counts.prediction // bin_size
    row_totals = np.bincount(rows, counts.counts, bin_count)
    path_by_shade: dict[str, str] = {}
    for is_correct in (False, True):  # in a diagonal bin, correct predictions cover the errors
        mask = (counts.reference == counts.prediction) == is_correct
        cells = np.zeros((bin_count, bin_count))
        np.add.at(cells, (rows[mask], columns[mask]), counts.counts[mask])
        for i, j in zip(*np.nonzero(cells), strict=True):
            shade = _choose_shade(cells[i, j] / row_totals[i], is_correct)
            rectangle = f"M{margin + j * step:.1f} {margin + i * step:.1f}h{step}v{step}h-{step}z"
            path_by_shade[shade] = path_by_shade.get(shade, "") + rectangle
    drawing = Drawing(HALF_WIDTH, HALF_WIDTH)
    for shade, path in path_by_shade.items():
        drawing.add_path(shade, path)
    _draw_grid(drawing, margin, margin, step * bin_count, step * bin_count, 1)
    return drawing


def _draw_grid(
    drawing: Drawing, left: float, top: float, width: float, height: float, size: int
) -> None:
    """Draw a grid of `size` by `size` cells, and the titles of both axes."""
    for k in range(size + 1):
        drawing.add_path("grid", f"M{left} {top + k * height / size:.1f}h{width:.1f}")
        drawing.add_path("grid", f"M{left + k * width / size:.1f} {top}v{height:.1f}")
    drawing.labels.append(Label("Predicted", round(left + width / 2), 9))
    drawing.labels.append(Label("Actual", 9, round(top + height / 2), turned=True))


def _summarize_counts(context: DocumentContext) -> str:
    """Describe the correct, incorrect and unanswered totals, and any positive class's errors."""
    outcomes, unanswered = context.confusion_counts.outcomes, context.unanswered_counts.sum()
    correct, incorrect = outcomes.tp.sum(), outcomes.fn.sum()
    if context.record.weighted:
        accuracy = context.get_results()["accuracy"]
        estimate = accuracy.of_all.estimate if unanswered and accuracy.of_all else accuracy.estimate
        return f"By weight, the model classifies {format_percent(estimate or 0)} correctly."
    total = correct + incorrect + unanswered
    text = (
        f"Of {format_quantity(total, 'observation')}, the model classifies "
        f"{format_count(correct)} correctly and {format_count(incorrect)} incorrectly"
    )
    text += f", and leaves {format_count(unanswered)} unanswered." if unanswered else "."
    if (positive := context.record.positive) is not None and incorrect:
        k = context.record.classes.index(positive)
        text += (
            f" For {quote_name(positive, 24)}, it has "
            f"{format_quantity(outcomes.fn[k], 'false negative')} and "
            f"{format_quantity(outcomes.fp[k], 'false positive')}."
        )
    return text


def _format_weight_legend(context: DocumentContext) -> str:
    return "The counts are weighted." if context.record.weighted else ""


def _truncate_class_names(context: DocumentContext, max_length: int) -> list[str]:
    return [truncate_middle(name, max_length) for name in context.class_names]


def _choose_shade(proportion: float, is_correct: bool) -> str:
    """Return the palette key for `proportion`: blue if `is_correct`, and otherwise amber."""
    level = sum(proportion > threshold for threshold in _SHADE_THRESHOLDS)
    return f"{'right' if is_correct else 'wrong'}{level}" if level else "empty"
