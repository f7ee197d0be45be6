"""Conversion of HTML to PDF with WeasyPrint: offline, reproducible, and without global effects."""

import datetime as dt
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from threading import Lock
from typing import Any

from reporter.document.svg_references import find_external_url, iter_svg_urls
from reporter.errors import InputError, warn_about_input
from reporter.formatting import join_items, join_quoted_names, quote_name, truncate_middle
from reporter.renderers.pdf.attachment import (
    ATTACHMENT_NAME,
    PLACEHOLDER_DESCRIPTION,
    JsonAttachment,
)
from reporter.renderers.pdf.system_libraries import load_weasyprint, suggest_font
from reporter.templating import TEMPLATE_DIRECTORY
lazy from reporter.renderers.pdf import internals

_WEASYPRINT_LOCK = Lock()  # Pango and WeasyPrint's caches are not thread-safe
# Without a base URL, WeasyPrint omits a resource with a relative URL and raises no error. This
# scheme is not hierarchical, so such a URL reaches the fetcher unchanged, and is rejected there.
_BASE_URL = "template:"
_STYLE_PATTERN = re.compile(r"<style>(.*?)</style>", re.DOTALL)
_OTHER_STYLE_PATTERN = re.compile(r"<(style|link)\b", re.IGNORECASE)
_UNDECODABLE_IMAGE_MESSAGE = (
    "an image in `templates=` or `logo=` cannot be decoded; replace the image"
)


@dataclass(frozen=True)
class PdfOutput:
    """The bytes of a PDF, and the characters in it that no installed font has."""

    content: bytes
    missing_characters: list[str]

    def warn_about_missing_characters(self) -> None:
        if characters := self.missing_characters:
            warn_about_input(
                f"no installed font has a glyph for {join_quoted_names(characters, 5)}, so the PDF "
                "shows placeholder boxes and does not conform to PDF/A; install "
                f"{join_items(sorted(set(map(suggest_font, characters))))}"
            )


class StylesheetCache:
    """Compiled style sheets with their loaded fonts, which the layouts of one report share."""

    def __init__(self) -> None:
        self._options_by_css: dict[str, dict[str, Any]] = {}

    def extract_stylesheet(self, html: str) -> tuple[str, dict[str, Any]]:
        """Return `html` without its style sheet, and the options of `render` that apply the sheet.

        An extracted sheet ranks below any other in the cascade, so only a sole one is extracted.
        """
        match = _STYLE_PATTERN.search(html)
        if not match or len(_OTHER_STYLE_PATTERN.findall(html)) > 1:
            return html, {}
        css = match[1].strip()
        if css not in self._options_by_css:
            weasyprint = load_weasyprint()
            options = {
                "font_config": weasyprint.text.fonts.FontConfiguration(),
                "counter_style": weasyprint.css.counters.CounterStyle(),
            }
            stylesheet = weasyprint.CSS(
                string=css, base_url=_BASE_URL, url_fetcher=_build_fetcher(), **options
            )
            self._options_by_css[css] = options | {"stylesheets": [stylesheet]}
        return html[: match.start()] + html[match.end() :], self._options_by_css[css]


class PdfDocument:
    """An HTML document that is laid out in pages."""

    def __init__(self, html: str, stylesheets: StylesheetCache | None = None) -> None:
        weasyprint = load_weasyprint()
        stylesheets = stylesheets or StylesheetCache()
        self._image_cache: dict[str, object] = {}
        with self._run_weasyprint():
            html, style_options = stylesheets.extract_stylesheet(html)
            source = weasyprint.HTML(string=html, base_url=_BASE_URL, url_fetcher=_build_fetcher())
            for svg in source.etree_element.iter("{http://www.w3.org/2000/svg}svg"):
                _reject_external_urls(iter_svg_urls(svg))
            self._document = source.render(cache=self._image_cache, **style_options)

    @property
    def page_count(self) -> int:
        return len(self._document.pages)

    def find_last_page_number(self, element_id: str) -> int:
        """Return the number of the last page with a fragment of the element, or 0 if none has."""
        pages = enumerate(self._document.pages, 1)
        return max((number for number, page in pages if element_id in page.anchors), default=0)

    def write_pdf(self, attachment: JsonAttachment | None, *, is_accessible: bool) -> PdfOutput:
        """Return the pages as PDF/A-3a, which also declares PDF/UA-1 if `is_accessible`.

        The PDF declares neither standard if a character is missing from all fonts. The attachment's
        description is a placeholder, which `insert_page_digest` replaces.
        """
        if is_accessible:  # `pdf_variant` declares only one standard
            self._document.metadata.xmp_metadata = [
                (TEMPLATE_DIRECTORY / "pdf/ua-identifier.xml").read_bytes()
            ]
        with self._run_weasyprint():
            internals.adjust_svg_text_layout(self._document)
            content = self._document.write_pdf(
                pdf_variant="pdf/a-3a",
                attachments=[_build_attachment(attachment)] if attachment else [],
                finisher=internals.finish_pdf,
            )
        return PdfOutput(content, internals.find_missing_characters(self._document))

    @contextmanager
    def _run_weasyprint(self) -> Iterator[None]:
        """Hold the lock, and raise InputError for any resource that WeasyPrint cannot load.

        Both layout and drawing load resources: an SVG loads its images only when it is drawn.
        """
        fetching_error = load_weasyprint().urls.FatalURLFetchingError
        try:
            with _WEASYPRINT_LOCK:
                yield
        except fetching_error as error:
            if isinstance(error.__cause__, InputError):
                raise error.__cause__ from None
            raise InputError(
                "a `data:` URL in `templates=` or `logo=` cannot be decoded; encode the resource "
                "again"
            ) from None
        if internals.has_undecodable_image(self._image_cache):
            raise InputError(_UNDECODABLE_IMAGE_MESSAGE)


@cache
def _build_fetcher() -> Any:
    """Return a URL fetcher that serves only data: URLs and the bundled fonts."""
    weasyprint = load_weasyprint()
    font_paths = {f"font:{path.name}": path for path in (TEMPLATE_DIRECTORY / "fonts").iterdir()}

    class OfflineFetcher(weasyprint.URLFetcher):  # type: ignore[name-defined,misc]
        def fetch(self, url: str, headers: Any = None) -> Any:
            if url in font_paths:
                return weasyprint.urls.URLFetcherResponse(url, font_paths[url].read_bytes())
            _reject_external_urls([url])
            return super().fetch(url, headers)

    return OfflineFetcher(allowed_protocols={"data"}, fail_on_errors=True)


def _reject_external_urls(urls: Iterable[str]) -> None:
    """Raise InputError if one of `urls`, or of the URLs in an embedded SVG, is external."""
    try:
        url = find_external_url(urls)
    except SyntaxError, ValueError:
        raise InputError(_UNDECODABLE_IMAGE_MESSAGE) from None
    if url:
        raise InputError(
            f"a template references the external resource {quote_name(truncate_middle(url, 160))}; "
            "embed the resource as a `data:` URL"
        )


def _build_attachment(attachment: JsonAttachment) -> Any:
    timestamp = dt.datetime.fromisoformat(attachment.date).replace(tzinfo=dt.UTC)
    return load_weasyprint().Attachment(
        string=attachment.report_json.encode(),
        url_fetcher=_build_fetcher(),
        name=ATTACHMENT_NAME,
        description=PLACEHOLDER_DESCRIPTION,
        created=timestamp,
        modified=timestamp,
        relationship="Data",
    )
