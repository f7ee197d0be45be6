"""The summary page: the header, verdict, findings, conclusion, matrix and headline metrics."""

from collections import Counter
from collections.abc import Iterator, Sequence

from reporter.document import summary_overflow
from reporter.document.blocks import (
    AuthorNote,
    Block,
    FindingList,
    Heading,
    HorizontalGroup,
    ReportHeader,
    TextBlock,
    Verdict,
)
from reporter.document.charts import confusion
from reporter.document.charts.calibration import build_calibration_figure
from reporter.document.charts.curves import build_model_curve_figures
from reporter.document.context import DocumentContext
from reporter.document.drawing import HALF_WIDTH
from reporter.document.facts import build_evaluation_facts
from reporter.document.headline import build_headline_table
from reporter.document.label_counts import build_count_table, is_count_table_in_summary
from reporter.document.sections import Section
from reporter.document.stability import build_bin_blocks
from reporter.formatting import format_quantity, join_items
from reporter.schema.verdicts import Finding
lazy from reporter.checks.registry import get_check_title

_NO_FINDINGS_TEXT = (
    "The checks found nothing to flag, such as {example}, too few "
    "observations, excluded rows or possible leakage."
)


def build_blocks(context: DocumentContext) -> Iterator[Block]:
    record = context.record
    about = summary_overflow.split_metadata(context).summary
    yield ReportHeader(
        record.title, context.formatter.date, about, list(build_evaluation_facts(context))
    )
    yield from _build_verdict(context)
    yield from _build_finding_blocks(context)
    conclusion = summary_overflow.split_conclusion(context)
    if conclusion.summary:
        yield AuthorNote("The author’s conclusion", conclusion.summary)
    if conclusion.overflow:
        verb = "continues" if conclusion.summary else "comes"
        yield TextBlock(f"The author’s conclusion {verb} after this page.", "note")
    if record.has_matrix and summary_overflow.is_matrix_in_summary(context):
        yield confusion.build_matrix_block(context)
    if is_count_table_in_summary(context):
        yield build_count_table(context, "Outcomes of each label", range(len(record.classes)))
    if record.scores and summary_overflow.has_curves_in_summary(context):
        figures = build_model_curve_figures(context, record.scores, HALF_WIDTH)
        if record.scores.calibration:
            figures[1] = build_calibration_figure(record.scores, HALF_WIDTH)
        yield HorizontalGroup(figures, shown="pages only")
    yield build_headline_table(context)
    if summary_overflow.has_bins_in_summary(context):
        yield from build_bin_blocks(context)


def _build_verdict(context: DocumentContext) -> Iterator[Block]:
    """Yield the verdict with the requirements that fit, unless the report has no requirements."""
    record, requirements = context.record, summary_overflow.split_requirements(context)
    serious_findings = [finding for finding in record.findings if finding.severity == "serious"]
    if not record.requirements:
        return
    alert = ""
    if serious_findings:
        names = [
            context.task.adapt_wording(get_check_title(finding.code))
            for finding in serious_findings
        ]
        count = format_quantity(len(serious_findings), "serious finding")
        alert = f"{count} to review before signing: {'; '.join(dict.fromkeys(names))}"
    remark = ""
    if requirements.overflow:
        unmet_count = sum(not row.met for row in requirements.overflow)
        status = f"{unmet_count} not met" if unmet_count else "all met"
        overflow_text = format_quantity(
            len(requirements.overflow),
            "more requirement" if requirements.summary else "requirement",
        )
        remark = f"After this page: {overflow_text}, {status}."
    is_clear = record.passed and not serious_findings
    yield Verdict(context.formatter.verdict, alert, is_clear, requirements.summary, remark)


def _build_finding_blocks(context: DocumentContext) -> Iterator[Block]:
    """Yield the findings that fit, and a note on those that are omitted or truncated."""
    record, findings = context.record, summary_overflow.split_findings(context)
    if not record.findings:
        yield Heading("Findings", shown="not in text")
        example = "a class with low sensitivity" if record.has_matrix else "uninformative scores"
        text = context.task.adapt_wording(_NO_FINDINGS_TEXT.format(example=example))
        yield TextBlock(text, shown="not in text")
        return
    yield Heading("Findings")
    if findings.summary:
        yield FindingList(findings.summary)
    omitted = record.findings[len(findings.summary) :]
    has_truncated = len(findings.overflow) > len(omitted)
    truncation_note = "why each matters, and what to check" if has_truncated else ""
    if findings.overflow:
        overflow_text = "; ".join(filter(None, [_format_severity_counts(omitted), truncation_note]))
        yield TextBlock(f"After this page: {overflow_text}.", "note")


def _format_severity_counts(findings: Sequence[Finding]) -> str:
    counts = Counter(finding.severity or "finding" for finding in findings)
    return join_items(
        format_quantity(count, f"more {severity}") for severity, count in counts.items()
    )


SECTION = Section("summary", "", 0, build_blocks)
