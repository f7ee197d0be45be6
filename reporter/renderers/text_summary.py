"""Reductions that shorten page one for a terminal, and keep unmet rules and serious findings."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

from reporter.document.blocks import (
    AuthorNote,
    Block,
    FindingList,
    Matrix,
    ReportHeader,
    Table,
    TextBlock,
    Verdict,
)
from reporter.document.outline import SectionContent
from reporter.formatting import format_quantity
from reporter.schema.record import Record
from reporter.schema.verdicts import Finding

type Reduction = Callable[[Block], Iterator[Block]]

_MAX_MATRIX_CLASSES = 10


def apply_reduction(blocks: Sequence[Block], reduction: Reduction) -> list[Block]:
    return [reduced for block in blocks for reduced in reduction(block)]


def select_subject_sections(
    record: Record, sections: Sequence[SectionContent]
) -> list[SectionContent]:
    """Return the `sections` that a monitoring run or a back-test is made for, by priority."""
    periods = record.timeline.periods if record.timeline else ()
    is_subject = {
        "monitoring": record.is_monitoring and record.has_outcomes,
        "grades": True,
        "periods": record.is_monitoring or any(not period.row_count for period in periods),
    }
    return [section for section in sections if is_subject.get(section.key)]


def iter_extended_excerpts(
    excerpt: Sequence[SectionContent], section: SectionContent
) -> Iterator[list[SectionContent]]:
    """Yield `excerpt` with the first table of `section`, and then with its first paragraph.

    Each comes with ever shorter versions of page one, which is the first item of `excerpt`.
    """
    summary, *others = excerpt
    for block_type in (Table, TextBlock):
        if blocks := [block for block in section.blocks if isinstance(block, block_type)][:1]:
            part = section if len(section.blocks) == 1 else replace(section, blocks=blocks)
            for page in accumulate(_MINOR_REDUCTIONS, apply_reduction, initial=summary.blocks):
                yield [replace(summary, blocks=page), *others, part]


def _remove_secondary_tables(block: Block) -> Iterator[Block]:
    if not isinstance(block, Table) or block.style == "headline":
        yield block


def _remove_large_matrix(block: Block) -> Iterator[Block]:
    if not (isinstance(block, Matrix) and len(block.row_names) > _MAX_MATRIX_CLASSES):
        yield block


def _remove_met_rule_descriptions(block: Block) -> Iterator[Block]:
    if isinstance(block, Verdict):
        rules = [replace(rule, words="") if rule.met else rule for rule in block.rules]
        block = replace(block, rules=rules)
    yield block


def _remove_minor_advice(block: Block) -> Iterator[Block]:
    if isinstance(block, FindingList):
        findings = [
            Finding(row.code, row.seen, row.severity) if row.seen and _is_minor(row) else row
            for row in block.findings
        ]
        block = replace(block, findings=findings)
    yield block


def _remove_conclusion(block: Block) -> Iterator[Block]:
    is_conclusion = isinstance(block, AuthorNote)
    yield TextBlock("The author’s conclusion is in the full report.") if is_conclusion else block


def _remove_matrix(block: Block) -> Iterator[Block]:
    if not isinstance(block, Matrix):
        yield block


def _remove_met_rules(block: Block) -> Iterator[Block]:
    if isinstance(block, Verdict):
        block = replace(block, rules=[rule for rule in block.rules if not rule.met])
    yield block


def _remove_metadata(block: Block) -> Iterator[Block]:
    yield replace(block, about=()) if isinstance(block, ReportHeader) else block


def _remove_minor_findings(block: Block) -> Iterator[Block]:
    if not (isinstance(block, FindingList) and any(map(_is_minor, block.findings))):
        yield block
        return
    if serious_findings := [row for row in block.findings if not _is_minor(row)]:
        yield replace(block, findings=serious_findings)
    minor_count = len(block.findings) - len(serious_findings)
    yield TextBlock(f"The full report has {format_quantity(minor_count, 'minor finding')}.")


def _remove_rule_descriptions(block: Block) -> Iterator[Block]:
    if isinstance(block, Verdict):
        block = replace(block, rules=[replace(rule, words="") for rule in block.rules])
    yield block


def _is_minor(finding: Finding) -> bool:
    """Return whether `finding` is rated below serious. Schema 1 has no ratings."""
    return finding.severity not in (None, "serious")


_MINOR_REDUCTIONS = (_remove_met_rule_descriptions, _remove_secondary_tables, _remove_minor_advice)
# The least important content is removed first.
REDUCTIONS: tuple[Reduction, ...] = (
    _remove_large_matrix,
    _remove_met_rule_descriptions,
    _remove_minor_advice,
    _remove_conclusion,
    _remove_metadata,
    _remove_matrix,
    _remove_rule_descriptions,
    _remove_met_rules,
    _remove_minor_findings,
)
