"""Rendering of a complete report as a Word document."""

from reporter.document.summary_limits import is_summary_overflow_likely
from reporter.errors import InputError
from reporter.formatting import truncate_middle
from reporter.renderers.context import RenderContext
from reporter.renderers.docx import layout
from reporter.renderers.html import needs_table_of_contents
from reporter.renderers.raster import warn_about_missing_glyphs
from reporter.renderers.templates import load_palette, render_template
lazy from reporter.renderers.docx.package import DocumentPackage


def render_docx(context: RenderContext) -> bytes:
    """Return the report as a .docx file that embeds its JSON."""
    package = DocumentPackage(context.report_json)
    variables = {
        "record": context.record,
        "sections": context.sections,
        "has_contents": needs_table_of_contents(context.sections),
        "is_summary_long": is_summary_overflow_likely(context.record, context.theme.paper),
        "logo": context.theme.logo,
        "page": layout.PageLayout.from_paper(context.theme.paper),
        "colours": load_palette(context.theme),
        "layout": layout,
        "package": package,
        "shorten": truncate_middle,
    }
    try:
        content = package.serialize(
            lambda name: render_template(f"docx/{name}.xml", context.theme, **variables)
        )
    except SyntaxError as error:
        if context.theme.templates is None:
            raise
        raise InputError(f"a Word template in `templates=` gives invalid XML: {error}") from None
    warn_about_missing_glyphs(package.svgs)
    return content
