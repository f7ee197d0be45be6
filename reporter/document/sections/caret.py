"""The appendix with the output of R's `caret::confusionMatrix` for the report's counts."""

from collections.abc import Iterator

from reporter.caret.r_tables import measure_display_width
from reporter.document.blocks import Block, PreformattedText, TextBlock
from reporter.document.context import DocumentContext
from reporter.document.sections import Section
from reporter.document.value_formatter import format_compact_percent, join_sentences
from reporter.tasks.base import SINGLE_LABEL_TASKS

_MAX_CLASSES, _MAX_LINES = 30, 200
_WIDE_WIDTH = 96  # the most columns that fit a printed page at the normal font size
_OMISSION_NOTE = (
    "R’s output would fill many pages, so it is omitted. Saving the report as .txt gives it."
)


def build_blocks(context: DocumentContext) -> Iterator[Block]:
    """Yield caret's output with its caveats, or only a note if it exceeds the size limits."""
    if not context.record.has_matrix:
        return
    class_count = len(context.class_names)
    # At R's default width of 80, long class names wrap the values away from their row labels.
    width = (
        _WIDE_WIDTH
        if class_count > 12 or max(map(measure_display_width, context.class_names)) > 30
        else 80
    )
    lines = context.to_caret_text(width).splitlines() if class_count <= _MAX_CLASSES else []
    if not 0 < len(lines) <= _MAX_LINES:
        yield TextBlock(_OMISSION_NOTE)
        return
    width_note = "" if width == 80 else f", at a width of {width}"
    subject = "the answered rows" if context.unanswered_counts.any() else "these counts"
    yield TextBlock(
        join_sentences(
            f"What R’s caret::confusionMatrix prints for {subject}{width_note}.",
            "Here the rows are the predictions.",
            format_inference_caveat(context),
            _format_prevalence_caveat(context),
        )
    )
    while not lines[-1].strip():
        lines.pop()
    yield PreformattedText(lines, context.class_names)


def format_inference_caveat(context: DocumentContext) -> str:
    if context.record.weighted:
        return "The CI and tests are NA, as they would treat weights as counts."
    if context.record.judged.units is not None:
        return "Its CI and tests assume independent rows, but these are clustered."
    if context.record.judged.repeats:
        return "Its CI and tests assume independent rows, but these repeat each observation."
    if context.record.judged.strata:
        return "Its CI and tests assume a simple random sample, but this one is stratified."
    return ""


def _format_prevalence_caveat(context: DocumentContext) -> str:
    stated, observed = context.record.options.caret.prevalence, context.get_estimate("prevalence")
    if stated is None:
        return ""
    if observed is None:
        return "Its predictive values are at the prevalences given, and not at this data’s."
    index = context.class_order[0] if len(stated) > 1 else 0
    return (
        f"Its predictive values are at a prevalence of {format_compact_percent(stated[index])}, "
        f"and not at this data’s {format_compact_percent(observed)}."
    )


SECTION = Section(
    "caret", "Appendix: caret output", 310, build_blocks, "pages only", tasks=SINGLE_LABEL_TASKS
)
