"""Pagination: the summary must fit on page one, and a long report gets a table of contents."""

from dataclasses import replace

from reporter.document.outline import SectionContent, build_outline
from reporter.document.summary_limits import (
    NO_LIMITS,
    SummaryLimits,
    build_fallback_limits,
    is_summary_overflow_likely,
)
from reporter.renderers.context import RenderContext
from reporter.renderers.html import needs_table_of_contents, render_html_sections
from reporter.renderers.pdf.renderer import PageCounts, PdfRenderer

# A report with exactly this number of pages is accepted with or without a table of contents.
_MAX_PAGES_WITHOUT_CONTENTS = 5


class Paginator:
    """A search for the least restrictive limits with which the summary fits on one page."""

    def __init__(self, context: RenderContext, renderer: PdfRenderer) -> None:
        self._context, self._renderer = context, renderer
        self._sections_by_limits = {NO_LIMITS: context.sections}

    def paginate(self) -> None:
        """Lay out the report, and leave the final layout in the renderer.

        Layout is slow, so the summary limits and the need for a table of contents are estimated
        first. The layout is repeated only if an estimate was wrong.
        """
        theme = self._context.theme
        candidate_limits = build_fallback_limits()
        if theme.overridden_templates & {"report.html", "summary.html"}:
            # These overrides could duplicate or omit content that is moved off page one.
            candidate_limits = [NO_LIMITS]
        elif is_summary_overflow_likely(self._context.record, theme.paper):
            candidate_limits = self._drop_overflowing_limits(candidate_limits)
        limits, *stricter_limits = candidate_limits
        # The section count depends on the limits: content moved off page one forms new sections.
        has_contents = needs_table_of_contents(self._get_sections(limits), theme.paper)
        page_counts = self._compute_report_layout(limits, has_contents)
        if page_counts.summary > 1 and stricter_limits:
            limits = self._drop_overflowing_limits(stricter_limits)[0]
            page_counts = self._compute_report_layout(limits, has_contents)
        needs_contents = page_counts.total > _MAX_PAGES_WITHOUT_CONTENTS
        if needs_contents != has_contents and page_counts.total != _MAX_PAGES_WITHOUT_CONTENTS:
            self._compute_report_layout(limits, needs_contents)

    def _drop_overflowing_limits(
        self, candidate_limits: list[SummaryLimits]
    ) -> list[SummaryLimits]:
        """Drop leading candidates until the summary fits on one page, or only the last remains."""
        overflowing_html = set()
        for index, limits in enumerate(candidate_limits):
            document_context = replace(self._context.document_context, limits=limits)
            sections = build_outline(document_context, summary_only=True)
            html = render_html_sections(
                self._context, sections, has_contents=False, for_print=True, limits=limits
            )
            if html not in overflowing_html and self._renderer.compute_layout(html).summary <= 1:
                return candidate_limits[index:]
            overflowing_html.add(html)
        return candidate_limits[-1:]

    def _compute_report_layout(self, limits: SummaryLimits, has_contents: bool) -> PageCounts:
        sections = self._get_sections(limits)
        html = render_html_sections(
            self._context, sections, has_contents=has_contents, for_print=True, limits=limits
        )
        return self._renderer.compute_layout(html)

    def _get_sections(self, limits: SummaryLimits) -> list[SectionContent]:
        if limits not in self._sections_by_limits:
            document_context = replace(self._context.document_context, limits=limits)
            self._sections_by_limits[limits] = build_outline(document_context)
        return self._sections_by_limits[limits]
