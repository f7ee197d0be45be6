"""Rendering of a complete report as a PDF."""

from reporter.renderers.context import RenderContext
from reporter.renderers.pdf.attachment import JsonAttachment, insert_page_digest
from reporter.renderers.pdf.pagination import Paginator
from reporter.renderers.pdf.renderer import get_pdf_renderer


def render_pdf(context: RenderContext) -> bytes:
    """Return the report as a PDF with its JSON attached."""
    renderer = get_pdf_renderer()
    Paginator(context, renderer).paginate()
    output = renderer.write_pdf(
        JsonAttachment(context.report_json, context.record.date),
        is_accessible=not context.theme.has_custom_markup,
    )
    output.warn_about_missing_characters()
    return insert_page_digest(output.content)
