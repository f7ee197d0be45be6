"""PDF renderers: one runs in the calling process, and the other in a worker process.

Importing WeasyPrint takes as long as computing a small report, so the command does both
concurrently with a worker. The library starts no process, and does them sequentially.
"""

import gc
import os
import pickle
import subprocess
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from importlib import import_module
from tempfile import TemporaryDirectory
from typing import IO, Any

from reporter.errors import InputError
from reporter.renderers.pdf.system_libraries import skip_foreign_library_names
lazy from reporter.renderers.pdf.attachment import JsonAttachment
lazy from reporter.renderers.pdf.document import PdfDocument, PdfOutput, StylesheetCache
lazy from reporter.templating import get_environment

_WARM_UP_HTML = """<html lang="en"><style>{css}</style><h1>The first page</h1>
<p>is the <b>slowest</b>, as it loads what all the others need.<pre>1</pre>
<table><tr><td>1</table><svg><title>1</title><path d="M0 0h1"/><text>1</text></svg>"""
# WeasyPrint imports these for images and fonts that most reports do not have.
_DEFERRED_IMPORTS = ("fontTools", "PIL", "pyphen")


@dataclass(frozen=True)
class PageCounts:
    """The number of pages of a document, and of its summary section."""

    total: int
    summary: int


class PdfRenderer:
    """A renderer that lays out HTML documents, and writes the most recent one as a PDF."""

    _document: PdfDocument

    def __init__(self) -> None:
        self._stylesheets = StylesheetCache()

    def compute_layout(self, html: str) -> PageCounts:
        self._document = PdfDocument(html, self._stylesheets)
        return PageCounts(
            self._document.page_count, self._document.find_last_page_number("summary")
        )

    def write_pdf(self, attachment: JsonAttachment | None, is_accessible: bool) -> PdfOutput:
        return self._document.write_pdf(attachment, is_accessible=is_accessible)


class _WorkerPdfRenderer(PdfRenderer):
    """A proxy that forwards each call to the worker process."""

    def __init__(self, request_pipe: IO[bytes], response_pipe: IO[bytes]) -> None:
        self._request_pipe, self._response_pipe = request_pipe, response_pipe

    def compute_layout(self, html: str) -> PageCounts:
        page_counts: PageCounts = self._send_request(PdfRenderer.compute_layout, html)
        return page_counts

    def write_pdf(self, attachment: JsonAttachment | None, is_accessible: bool) -> PdfOutput:
        output: PdfOutput = self._send_request(PdfRenderer.write_pdf, attachment, is_accessible)
        return output

    def _send_request(self, method: object, *arguments: object) -> Any:
        try:
            _send_message((method, arguments), self._request_pipe)
            import_module("pypdf")  # the page digest needs it, and this process is otherwise idle
            response = pickle.load(self._response_pipe)
        except EOFError, BrokenPipeError:
            raise OSError("the PDF worker process terminated unexpectedly") from None
        if isinstance(response, Exception):
            raise response
        return response


_WORKER_RENDERER: ContextVar[PdfRenderer | None] = ContextVar("worker_renderer", default=None)


def get_pdf_renderer() -> PdfRenderer:
    """Return the worker's renderer inside `start_pdf_worker`, and otherwise a new local one."""
    return _WORKER_RENDERER.get() or PdfRenderer()


@contextmanager
def start_pdf_worker() -> Iterator[None]:
    """Start a worker process, which renders the PDFs of reports until the context exits."""
    program = (
        f"import sys; sys.path[:] = {sys.path!r}; "
        f"import {__name__} as renderer; renderer._serve_requests()"
    )
    with (
        # WeasyPrint writes copies of the fonts to the temporary directory.
        TemporaryDirectory(prefix="reporter-") as temporary_directory,
        subprocess.Popen(
            [sys.executable, "-c", program],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"TMPDIR": temporary_directory},
        ) as process,
    ):
        assert process.stdin and process.stdout
        token = _WORKER_RENDERER.set(_WorkerPdfRenderer(process.stdin, process.stdout))
        try:
            yield
        finally:
            _WORKER_RENDERER.reset(token)
            process.kill()
            with suppress(BrokenPipeError):  # raised if a request was only partly written
                process.stdin.close()


def _serve_requests() -> None:
    """Run the worker's request loop, which ends with EOFError if the parent process is killed."""
    gc.disable()  # garbage collection would take a quarter of the time, and free little memory
    # WeasyPrint prints to standard output if Pango is missing.
    response_pipe, sys.stdout = sys.stdout.buffer, sys.stderr
    skip_foreign_library_names()
    _defer_optional_imports()
    renderer = PdfRenderer()
    template = get_environment("html").get_template("html/sheet.css")
    default_css = template.render(for_print=True, page={"look": {"paper": "a4"}})
    with suppress(InputError):  # the first request raises the same error
        renderer.compute_layout(_WARM_UP_HTML.format(css=default_css))
        renderer.write_pdf(None, is_accessible=False)
    while True:
        method, arguments = pickle.load(sys.stdin.buffer)
        try:
            response = method(renderer, *arguments)
        except (InputError, MemoryError, OSError) as error:
            response = error
        except Exception:  # noqa: BLE001, because the parent process raises it
            # Pickling discards a traceback, so it is sent as text.
            response = RuntimeError(f"the PDF worker process failed:\n{traceback.format_exc()}")
        _send_message(response, response_pipe)


def _defer_optional_imports() -> None:
    """Make WeasyPrint's imports of `_DEFERRED_IMPORTS` lazy. The setting is global."""

    def is_deferred(importer: str | None, name: str, _from_list: object) -> bool:
        return str(importer).startswith("weasyprint") and name.startswith(_DEFERRED_IMPORTS)

    sys.set_lazy_imports_filter(is_deferred)
    sys.set_lazy_imports("all")


def _send_message(message: object, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe)
    pipe.flush()
