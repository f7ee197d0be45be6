"""The Scores section of a multiclass task: one-vs-rest curves and top-label calibration."""

from collections.abc import Iterator

from reporter.document.blocks import Block, HorizontalGroup, TextBlock
from reporter.document.calibration import build_calibration_blocks, explain_missing_calibration
from reporter.document.charts.curves import build_class_curve_figures
from reporter.document.charts.scores import build_distribution_figure
from reporter.document.context import DocumentContext
from reporter.document.drawing import HALF_WIDTH, THIRD_WIDTH
from reporter.document.sections import Section
from reporter.document.value_formatter import join_sentences


def build_blocks(context: DocumentContext) -> Iterator[Block]:
    """Yield the section's blocks. There are no curves if only the top label has a score."""
    scores = context.record.scores
    if scores is None:
        return
    if scores.curves:
        scope = "" if context.shows_every_class else ", for the lowest-performing classes"
        introduction = (
            f"Each class’s score against the rest{scope}, then the top score of each observation."
        )
        curves = build_class_curve_figures(context, scores)
    else:
        introduction = "How well the top score separates correct from incorrect predictions."
        curves = []
    introduction = join_sentences(
        context.task.adapt_wording(introduction),
        "A top score is correct if the row has that label." * context.record.is_multilabel,
        explain_missing_calibration(scores),
    )
    yield TextBlock(introduction, shown="not in text")
    histogram = build_distribution_figure(
        scores.distribution,
        THIRD_WIDTH if curves else HALF_WIDTH,
        x_title="Top score",
        names=["Correct", "Incorrect"],
        subject="correct and incorrect predictions",
    )
    yield HorizontalGroup([*curves, histogram], shown="pages only")
    yield from build_calibration_blocks(
        context,
        scores,
        x_title=f"Predicted probability of the top {context.task.class_noun}",
        y_title="Observed proportion correct",
    )


SECTION = Section(
    "scores",
    "Scores",
    110,
    build_blocks,
    aliases=("Thresholds", "Calibration"),
    tasks=("multiclass", "multilabel"),
)
