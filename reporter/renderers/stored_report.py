"""Embedding of a report's JSON in HTML, and its extraction from a PDF, Word, HTML or JSON file."""

import base64
import gzip
import hashlib
import json
import logging
import re
import zlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from reporter.document.theme import PathLike
from reporter.errors import InputError
from reporter.formatting import quote_name
from reporter.renderers.docx.attachment import extract_json
from reporter.renderers.pdf.attachment import extract_attachment
from reporter.schema.migrations import Json
from reporter.schema.record import SCHEMA_VERSION

_JSON_START_TAG = '<script type="application/json" id="report">'  # browsers do not execute it
_DIGEST_COMMENT_PATTERN = re.compile(r"<!-- sha256 of the page above: (\w{64}) -->\s*\Z")
_MAX_UNCOMPRESSED_LENGTH = 400_000

# A malformed PDF is reported as one InputError, so pypdf's log messages are suppressed.
logging.getLogger("pypdf").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class StoredReport:
    """The JSON of a saved report, before its fields are validated."""

    json: str
    file_format: Literal["pdf", "docx", "html", "json"]
    is_digest_valid: bool | None = None  # None for Word, JSON and a schema 1 PDF with no digest
    pdf: bytes | None = field(default=None, repr=False)  # the content of a PDF file

    @cached_property
    def record(self) -> Json:
        return json.loads(self.json)

    @property
    def schema(self) -> int:
        return int(self.record["schema"])


def embed_json_in_html(page: str, report_json: str) -> str:
    """Add `report_json` and a digest to the rendered `page`, so that no override can omit them."""
    if len(report_json) > _MAX_UNCOMPRESSED_LENGTH:
        encoded_json = base64.b64encode(gzip.compress(report_json.encode(), 6, mtime=0)).decode()
        report_json = json.dumps({"gzip_base64": encoded_json})
    script_element = _JSON_START_TAG + report_json.replace("<", "\\u003c") + "</script>\n"
    head, end_tag, tail = page.rpartition("</body>")
    page = head + script_element + end_tag + tail if end_tag else page + script_element
    return f"{page}<!-- sha256 of the page above: {_compute_html_digest(page)} -->\n"


def read_stored_report(path: PathLike) -> StoredReport:
    """Read the report at `path`. Raise InputError unless it is one of a supported schema."""
    try:
        content = Path(path).expanduser().read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {quote_name(path)}: {error.strerror}") from None
    name = Path(path).name
    try:
        stored = _parse_report_file(content)
        schema, _ = stored.schema, stored.record["checksum"]
    except ValueError, LookupError, TypeError, OSError, EOFError, RecursionError, zlib.error:
        raise InputError(
            f"{name} is not a PDF, Word, HTML or JSON report created by reporter, or the file is "
            "truncated"
        ) from None
    if schema > SCHEMA_VERSION:
        raise InputError(
            f"{name} has schema version {schema}, but this release supports versions up to "
            f"{SCHEMA_VERSION}; upgrade reporter"
        )
    return stored


def _parse_report_file(content: bytes) -> StoredReport:
    """Detect the format of `content` from its first bytes, and extract the JSON."""
    if content.startswith(b"%PDF"):
        return _parse_pdf(content)
    if content.startswith(b"PK\x03\x04"):
        return StoredReport(extract_json(content), "docx")
    text = content.decode("utf-8-sig")
    if text.lstrip().startswith("{"):
        return StoredReport(text, "json")
    return _parse_html(text.replace("\r\n", "\n"))


def _parse_pdf(pdf: bytes) -> StoredReport:
    attachment = extract_attachment(pdf)
    stored = StoredReport(attachment.report_json.decode(), "pdf", pdf=pdf)
    if not attachment.stored_digest and stored.schema == 1:
        return stored
    return replace(stored, is_digest_valid=attachment.stored_digest == attachment.computed_digest)


def _parse_html(page: str) -> StoredReport:
    if not (digest_match := _DIGEST_COMMENT_PATTERN.search(page[-200:])):
        raise ValueError
    remainder = page[page.rindex(_JSON_START_TAG) + len(_JSON_START_TAG) :]
    report_json = remainder[: remainder.index("</script>")]
    if report_json.startswith('{"gzip_base64"'):
        encoded_json = json.loads(report_json)["gzip_base64"]
        report_json = gzip.decompress(base64.b64decode(encoded_json)).decode()
    return StoredReport(
        report_json,
        "html",
        _compute_html_digest(page.removesuffix(digest_match[0])) == digest_match[1],
    )


def _compute_html_digest(page: str) -> str:
    return hashlib.sha256(page.encode()).hexdigest()
