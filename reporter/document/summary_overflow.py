"""Splitting of content between the summary page and the sections that take its overflow."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from reporter.document.blocks import Block, Heading, Paragraph, RequirementRow, Span
from reporter.document.context import DocumentContext
from reporter.document.notes import CONCLUSION_ANCHOR, estimate_block_length
from reporter.document.sections import collect_anchors
from reporter.formatting import format_count, quote_name, truncate_middle
from reporter.requirements.parser import SERIOUS_FINDINGS
from reporter.schema.verdicts import Finding, Requirement


@dataclass(frozen=True)
class PageSplit[T]:
    """The items on the summary page, and those that overflow to a later section."""

    summary: Sequence[T]
    overflow: Sequence[T]


def split_metadata(context: DocumentContext) -> PageSplit[tuple[str, str]]:
    """Split the `about` items. The overflow repeats each truncated item in full."""
    items, max_length = list(context.record.about.items()), context.limits.max_metadata_length
    summary = [
        (truncate_middle(name, max_length), truncate_middle(value, max_length))
        for name, value in items
    ]
    summary = summary[: context.limits.max_metadata_items]
    return PageSplit(summary, [item for item in items if item not in summary])


def split_requirements(context: DocumentContext) -> PageSplit[RequirementRow]:
    """Split the requirements, with the unmet ones first."""
    requirements = sorted(context.record.requirements, key=lambda requirement: requirement.met)
    rows = [
        RequirementRow(
            row.met, row.description or "", row.rule, format_requirement_outcome(context, row)
        )
        for row in requirements
    ]
    max_count = context.limits.max_requirements
    return PageSplit(rows[:max_count], rows[max_count:])


def split_findings(context: DocumentContext) -> PageSplit[Finding]:
    """Split the findings. The overflow repeats each truncated finding in full."""
    findings = context.record.findings
    serious_count = sum(finding.severity == "serious" for finding in findings)
    summary = findings[: serious_count + context.limits.max_minor_findings]
    if not context.limits.explains_findings:
        summary = tuple(_truncate_finding(finding) for finding in summary)
    return PageSplit(summary, [finding for finding in findings if finding not in summary])


def split_conclusion(context: DocumentContext) -> PageSplit[Block]:
    """Split the author's conclusion between blocks, but never directly after a heading."""
    notes = context.notes.group_by_anchor(collect_anchors())
    blocks = [block for note in notes if note.anchor == CONCLUSION_ANCHOR for block in note.blocks]
    max_length = context.limits.max_conclusion_length
    split_index, length = 0, 0
    for k, block in enumerate(blocks):
        length += estimate_block_length(block)
        if length <= max_length and not isinstance(block, Heading):
            split_index = k + 1
    if not split_index and max_length and blocks and isinstance(blocks[0], Paragraph):
        # The first paragraph exceeds the limit: show an excerpt, and repeat it in the overflow.
        text = "".join(span.text for span in blocks[0].spans)
        excerpt = text[: max_length // 2] + "…"
        return PageSplit([Paragraph([Span(excerpt)])], blocks)
    return PageSplit(blocks[:split_index], blocks[split_index:])


def is_matrix_in_summary(context: DocumentContext) -> bool:
    return len(context.record.classes) <= context.limits.max_matrix_classes


def has_curves_in_summary(context: DocumentContext) -> bool:
    """Return whether the ROC and calibration curves replace the matrix on the summary page."""
    record = context.record
    has_curves = record.scores is not None and bool(record.scores.curves) and context.is_binary
    return has_curves and not record.judged.has_predictions and is_matrix_in_summary(context)


def has_bins_in_summary(context: DocumentContext) -> bool:
    """Return whether the bins of the PSI replace the matrix on the summary page."""
    return not context.record.has_outcomes and is_matrix_in_summary(context)


def format_requirement_outcome(context: DocumentContext, requirement: Requirement) -> str:
    """Return the worst measured value of `requirement`, with its class, group and baseline."""
    worst = requirement.worst

    def format_value(value: float | None) -> str:
        if requirement.metric == SERIOUS_FINDINGS:
            return format_count(value or 0)
        sign = "+" if worst.against else ""
        return context.formatter.format_number(value, [requirement.limit], sign)

    if worst.extended_value is None:
        text = "undefined"
    elif worst.of_answered is not None or worst.of_all is not None:
        # If only one of the two values is stored, the other is infinite.
        answered, worst_case = (
            format_value(math.inf if value is None else value)
            for value in (worst.of_answered, worst.of_all)
        )
        text = f"{answered} of those answered, {worst_case} of all"
    else:
        text = format_value(worst.extended_value)
    scopes = [quote_name(name, 30) for name in (worst.of_class, worst.group) if name is not None]
    if scopes and requirement.outcome_count > 1:
        text += f" for {' in '.join(scopes)}"
    if worst.against is not None:
        text += f" against {context.format_model_name(worst.against)}"
    if worst.extended_value is None:
        text += context.task.adapt_wording(f": {worst.reason}")
    if requirement.outcome_count > 1 and requirement.failure_count:
        text += f"; fails for {requirement.failure_count} of {requirement.outcome_count}"
    elif requirement.outcome_count > 1:
        text += f", the worst of {requirement.outcome_count}"
    if worst.note:
        text += f" ({worst.note})"
    if worst.reason and worst.extended_value is not None:
        text += f"; {worst.reason}"
    if worst.few_cases:
        text += "; too few observations to rely on this bound"
    return f"{text}; a CI crosses the limit" if requirement.uncertain else text


def _truncate_finding(finding: Finding) -> Finding:
    """Return `finding` with its message reduced to the observation, without the advice."""
    observation = truncate_middle(finding.seen or finding.message, 240)
    return Finding(finding.code, observation, finding.severity, finding.seen and observation)
