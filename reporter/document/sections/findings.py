"""The findings that overflow the summary page."""

from collections.abc import Iterator

from reporter.document.blocks import Block, FindingList
from reporter.document.context import DocumentContext
from reporter.document.sections import Section
from reporter.document.summary_overflow import split_findings


def build_blocks(context: DocumentContext) -> Iterator[Block]:
    if overflow := split_findings(context).overflow:
        yield FindingList(overflow)


SECTION = Section("findings", "Further findings", 30, build_blocks)
