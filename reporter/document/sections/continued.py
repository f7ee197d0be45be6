"""The part of the author's conclusion that overflows the summary page."""

from collections.abc import Iterator

from reporter.document.blocks import AuthorNote, Block
from reporter.document.context import DocumentContext
from reporter.document.sections import Section
from reporter.document.summary_overflow import split_conclusion


def build_blocks(context: DocumentContext) -> Iterator[Block]:
    if overflow := split_conclusion(context).overflow:
        yield AuthorNote("", overflow)


SECTION = Section("continued", "Conclusion, from page one", 10, build_blocks)
