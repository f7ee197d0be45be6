"""The HTML format: a standalone page, a notebook frame, and the source of the PDF."""

from collections.abc import Sequence
from html import escape

from reporter.document.outline import SectionContent
from reporter.document.summary_limits import NO_LIMITS, SummaryLimits
from reporter.renderers.context import RenderContext
from reporter.renderers.stored_report import embed_json_in_html

_MAX_SECTIONS_WITHOUT_CONTENTS = 7  # about five printed pages


def render_html(context: RenderContext) -> str:
    """Return a standalone page that embeds the report's JSON."""
    has_contents = needs_table_of_contents(context.sections)
    html = render_html_sections(context, context.sections, has_contents=has_contents)
    return embed_json_in_html(html, context.report_json)


def render_notebook_frame(context: RenderContext) -> str:
    """Return an `iframe`, which isolates the report's styles from those of the notebook.

    The table of contents is omitted, because fragment links do not work in such a frame.
    """
    html = render_html_sections(context, context.sections, has_contents=False)
    return (
        f'<iframe title="Evaluation report" sandbox srcdoc="{escape(html)}" '
        'style="width:100%;height:72rem;border:0;resize:vertical"></iframe>'
    )


def render_html_sections(
    context: RenderContext,
    sections: Sequence[SectionContent],
    *,
    has_contents: bool,
    for_print: bool = False,
    limits: SummaryLimits = NO_LIMITS,
) -> str:
    """Return the HTML document of `sections`, which were built with the summary `limits`."""
    return context.render_sections(
        "html/report.html",
        sections,
        for_print=for_print,
        has_contents=has_contents,
        setting=limits.density,
    )


def needs_table_of_contents(sections: Sequence[SectionContent], paper: str = "a4") -> bool:
    """Estimate from the number of sections whether the report exceeds five pages."""
    # Letter paper is shorter than A4, so the charts of the scores section take one more page.
    has_extra_page = paper == "letter" and any(section.key == "scores" for section in sections)
    return len(sections) + has_extra_page > _MAX_SECTIONS_WITHOUT_CONTENTS
