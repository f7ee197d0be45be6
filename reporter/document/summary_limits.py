"""Limits that keep the summary on one PDF page. Content over a limit moves to later sections."""

from dataclasses import dataclass, replace
from typing import Literal

from reporter.schema.record import Record

_UNLIMITED = 1_000_000
# The lines of requirements and findings that fit at the "open" density, by paper size.
_MAX_LINES_BY_PAPER = {"a4": 12, "letter": 9}


@dataclass(frozen=True)
class SummaryLimits:
    """The typographic density of the summary page and the maximum size of each of its parts."""

    density: Literal["open", "close", "tight"] = "open"  # a CSS class of the summary section
    max_minor_findings: int = _UNLIMITED  # serious findings have no limit
    explains_findings: bool = True  # if false, each finding is reduced to its observation
    explains_metrics: bool = True  # if false, only the glossary describes the metrics
    max_requirements: int = _UNLIMITED
    max_conclusion_length: int = _UNLIMITED  # in characters
    max_matrix_classes: int = _UNLIMITED
    max_metadata_items: int = _UNLIMITED
    max_metadata_length: int = _UNLIMITED  # in characters, for each name and each value


NO_LIMITS = SummaryLimits()


def build_fallback_limits() -> list[SummaryLimits]:
    """Return increasingly strict limits, which remove the least important content first."""
    return [
        current := NO_LIMITS,
        current := replace(current, density="close"),
        current := replace(current, max_minor_findings=4, max_requirements=8),
        current := replace(current, density="tight"),
        current := replace(current, max_matrix_classes=6),
        current := replace(current, max_minor_findings=2, max_metadata_length=120),
        current := replace(current, max_conclusion_length=1000),
        current := replace(current, explains_metrics=False),
        current := replace(current, max_minor_findings=0, max_requirements=5),
        current := replace(current, max_matrix_classes=0),
        current := replace(current, max_metadata_items=8, max_metadata_length=60),
        current := replace(current, explains_findings=False),
        current := replace(current, max_conclusion_length=500, max_requirements=3),
        current := replace(current, max_conclusion_length=0, max_metadata_items=3),
        replace(current, max_requirements=0),
    ]


def is_summary_overflow_likely(record: Record, paper: str) -> bool:
    """Return whether the summary should be fitted to `paper` before the full report is laid out."""
    texts = [finding.message for finding in record.findings]
    texts += [requirement.description or requirement.rule for requirement in record.requirements]
    line_count = sum(2 + len(text) // 100 for text in texts)
    return line_count > _MAX_LINES_BY_PAPER[paper] or len(record.classes) > 10 or bool(record.notes)
