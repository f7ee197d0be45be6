"""The Markdown format: page one, for a pull-request comment or a job summary."""

from reporter.document.outline import filter_sections
from reporter.renderers import text_tables
from reporter.renderers.context import RenderContext


def render_markdown(context: RenderContext) -> str:
    """Return the summary as GitHub Flavored Markdown."""
    sections = filter_sections(context.sections, {"everywhere", "not in text"})
    return context.render_sections("markdown/report.md", sections, text_tables=text_tables)
