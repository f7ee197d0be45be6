"""The registry of output formats.

To add a format, write a module with a function from `RenderContext` to the file's content,
register that function here, and add the extension to `reporter.output.REPORT_EXTENSIONS`.
"""

from collections.abc import Callable, Mapping
from operator import attrgetter

from reporter.renderers.context import RenderContext
from reporter.renderers.docx.report import render_docx
from reporter.renderers.html import render_html
from reporter.renderers.markdown import render_markdown
from reporter.renderers.pdf.report import render_pdf
from reporter.renderers.text import render_text_file
from reporter.renderers.xlsx.report import render_xlsx

RENDERERS_BY_EXTENSION: Mapping[str, Callable[[RenderContext], str | bytes]] = {
    ".pdf": render_pdf,
    ".docx": render_docx,
    ".xlsx": render_xlsx,
    ".html": render_html,
    ".md": render_markdown,
    ".json": attrgetter("report_json"),
    ".txt": render_text_file,
}
