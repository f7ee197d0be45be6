"""The appendix with the outcome counts of every label, if page one does not have them."""

from collections.abc import Iterator

import numpy as np

from reporter.document.blocks import Block, TextBlock
from reporter.document.context import DocumentContext
from reporter.document.label_counts import build_count_table, is_count_table_in_summary
from reporter.document.sections import Section
from reporter.formatting import format_count

_MAX_LABELS = 300  # about six pages


def build_blocks(context: DocumentContext) -> Iterator[Block]:
    """Yield the counts of the labels in their order or, if there are many, of the most frequent."""
    if not context.record.label_totals or is_count_table_in_summary(context):
        return
    label_count, limit = len(context.record.classes), max(_MAX_LABELS, context.max_table_rows)
    if label_count <= limit:
        yield build_count_table(context, "Outcomes of each label", range(label_count))
        return
    yield TextBlock(f"The JSON has the other {format_count(label_count - limit)} labels.")
    indices = np.argsort(-context.class_support, kind="stable")[:limit].tolist()
    yield build_count_table(context, f"Outcomes of the {limit} most frequent labels", indices)


SECTION = Section(
    "proportions", "Appendix: label counts", 300, build_blocks, "pages only", tasks=("multilabel",)
)
