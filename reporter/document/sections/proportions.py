"""The appendix with the confusion matrix normalized overall, by row and by column."""

import string
from collections.abc import Iterator

from reporter.document.blocks import Block, HorizontalGroup, TextBlock
from reporter.document.charts.confusion import Normalization, build_proportion_matrix
from reporter.document.context import DocumentContext
from reporter.document.sections import Section
from reporter.document.value_formatter import join_sentences
from reporter.formatting import truncate_middle
from reporter.tasks.base import SINGLE_LABEL_TASKS

_MAX_CLASSES_SIDE_BY_SIDE = 10
_MATRIX_ARGUMENTS: list[tuple[Normalization, str, str]] = [
    ("overall", "Of all observations", "The table sums to 100%."),
    ("reference", "Of each actual class", "Each row sums to 100%."),
    ("prediction", "Of each predicted class", "Each column sums to 100%."),
]


def build_blocks(context: DocumentContext) -> Iterator[Block]:
    """Yield the three matrices, after a legend of any letter codes that replace class names."""
    if not (context.record.has_matrix and context.shows_every_class):
        return
    class_count = len(context.class_names)
    is_narrow = class_count <= _MAX_CLASSES_SIDE_BY_SIDE and not context.is_unabridged
    matrices = [
        build_proportion_matrix(context, *arguments, is_narrow=is_narrow)
        for arguments in _MATRIX_ARGUMENTS
    ]
    code_legend = ""
    if (
        list(matrices[0].row_names)
        == list(string.ascii_uppercase[:class_count])
        != context.class_names
    ):
        pairs = zip(matrices[0].row_names, context.class_names, strict=True)
        code_legend = (
            "; ".join(f"{code} is {truncate_middle(name, 70)}" for code, name in pairs) + "."
        )
    introduction = join_sentences(
        "In percent." if class_count > 4 else "",
        "Of the answered rows." if context.unanswered_counts.any() else "",
        code_legend,
    )
    if introduction:
        yield TextBlock(introduction)
    yield from [HorizontalGroup(matrices)] if is_narrow else matrices


SECTION = Section(
    "proportions",
    "Appendix: proportions",
    300,
    build_blocks,
    "pages only",
    tasks=SINGLE_LABEL_TASKS,
)
