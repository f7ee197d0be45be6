"""The JSON attachment of a PDF report, whose description stores the page digest."""

from dataclasses import dataclass
from io import BytesIO

lazy from pypdf import PdfReader, apply_configuration
lazy from pypdf.errors import PyPdfError

from reporter.renderers.pdf.digest import compute_page_digest

ATTACHMENT_NAME = "report.json"
_DIGEST_LABEL = "Seal of the pages: "  # part of the file format
_DESCRIPTION_PREFIX = f"The report's counts and metrics. {_DIGEST_LABEL}"
# The placeholder has the length of a digest, so replacing it changes no byte offset in the file.
PLACEHOLDER_DESCRIPTION = _DESCRIPTION_PREFIX + "0" * 64


@dataclass(frozen=True)
class JsonAttachment:
    """The JSON to attach to a PDF, and the ISO date to record as its creation date."""

    report_json: str
    date: str


@dataclass(frozen=True)
class ExtractedAttachment:
    """The JSON of a PDF, with the stored and the recomputed page digest."""

    report_json: bytes
    stored_digest: str  # empty if the description has none
    computed_digest: str


def extract_attachment(pdf: bytes) -> ExtractedAttachment:
    """Read the attachment of `pdf` and compute the page digest.

    Raise ValueError if `pdf` is truncated or malformed, or has no single such attachment.
    """
    if not pdf.rstrip().endswith(b"%%EOF"):
        raise ValueError("the PDF has no end-of-file marker")
    try:
        # The JSON of 10,000 classes can exceed pypdf's default limit of 75 MB.
        with apply_configuration(zlib_maximum_output_length=2**31 - 1):
            reader = PdfReader(BytesIO(pdf))
            (attachment,) = (
                file for file in reader.attachment_list if file.name == ATTACHMENT_NAME
            )
            report_json = attachment.content
            return ExtractedAttachment(
                report_json,
                stored_digest=str(attachment.description).partition(_DIGEST_LABEL)[2],
                computed_digest=compute_page_digest(reader.pages, report_json),
            )
    except (PyPdfError, AttributeError) as error:
        raise ValueError("the PDF is malformed") from error


def insert_page_digest(pdf: bytes) -> bytes:
    """Replace the uncompressed `PLACEHOLDER_DESCRIPTION` in `pdf` with the final description."""
    description = _DESCRIPTION_PREFIX + extract_attachment(pdf).computed_digest
    # The unpacking fails unless the placeholder occurs exactly once.
    before, after = pdf.split(f"/Desc ({PLACEHOLDER_DESCRIPTION})".encode())
    return before + f"/Desc ({description})".encode() + after
