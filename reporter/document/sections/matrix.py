"""The confusion matrix, if it does not fit on the summary page."""

from collections.abc import Iterator

from reporter.document.blocks import Block
from reporter.document.charts import confusion
from reporter.document.context import DocumentContext
from reporter.document.sections import Section
from reporter.document.summary_overflow import is_matrix_in_summary


def build_blocks(context: DocumentContext) -> Iterator[Block]:
    if context.record.has_matrix and not is_matrix_in_summary(context):
        yield confusion.build_matrix_block(context)


SECTION = Section("matrix", "Confusion matrix", 50, build_blocks)
