"""The appendix with the output of R's `caret::confusionMatrix` for each label."""

from collections.abc import Iterator

from reporter.document.blocks import Block, PreformattedText, TextBlock
from reporter.document.caret_matrix import LABEL_LEVELS, build_label_matrices
from reporter.document.context import DocumentContext
from reporter.document.label_counts import format_caret_block
from reporter.document.sections import Section
from reporter.document.sections.caret import format_inference_caveat
from reporter.document.value_formatter import join_sentences
from reporter.formatting import truncate_middle

_MAX_LABELS = 12


def build_blocks(context: DocumentContext) -> Iterator[Block]:
    """Yield a block for each label, or only a note if there are over `_MAX_LABELS`."""
    record = context.record
    if not record.label_totals:
        return
    if len(record.classes) > _MAX_LABELS:
        yield TextBlock(
            f"R’s output for {len(record.classes):,} labels would fill many pages, so it is "
            "omitted. Saving the report as .txt gives it for each label."
        )
        return
    subject = "each label, on the answered rows" if record.judged.unanswered else "each label"
    yield TextBlock(
        join_sentences(
            f"What R’s caret::confusionMatrix prints for {subject}.",
            "Here the rows are the predictions.",
            format_inference_caveat(context),
        )
    )
    for name, matrix in build_label_matrices(record).items():
        heading = f"Label: {truncate_middle(name, 34)}"
        lines = format_caret_block(context, matrix).rstrip().splitlines()
        yield PreformattedText([heading, "", *lines], [heading, *LABEL_LEVELS])


SECTION = Section(
    "caret", "Appendix: caret output", 310, build_blocks, "pages only", tasks=("multilabel",)
)
