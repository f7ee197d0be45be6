"""The requirements that overflow the summary page."""

from collections.abc import Iterator

from reporter.document.blocks import Block, Verdict
from reporter.document.context import DocumentContext
from reporter.document.sections import Section
from reporter.document.summary_overflow import split_requirements


def build_blocks(context: DocumentContext) -> Iterator[Block]:
    if overflow := split_requirements(context).overflow:
        yield Verdict("", "", all(row.met for row in overflow), overflow)


SECTION = Section("requirements", "Further requirements", 20, build_blocks)
