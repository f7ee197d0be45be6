"""The checks of a PDF report's annotations and signatures."""

from dataclasses import replace
from io import BytesIO

from pypdf import PdfReader

from reporter.formatting import join_items, join_quoted_names
from reporter.verification.pdf.annotations import iter_annotations
from reporter.verification.pdf.objects import get_entry
from reporter.verification.pdf.overpainting import MALFORMED_OBJECT_ERRORS
from reporter.verification.pdf.signatures import iter_signatures
from reporter.verification.result import Verification, VerificationCheck

_ANNOTATION_CHECK = "no annotation paints over a page"
_SIGNATURE_CHECK = "the pages and the JSON are unchanged since each signature"
_UNCHECKED_SIGNATURES = (
    "whether the signatures are authentic and their certificates trusted; a PDF reader or pyHanko "
    "checks that"
)


def add_pdf_checks(verification: Verification, pdf: bytes, checksum: str) -> Verification:
    """Return `verification` with the annotations and signatures of `pdf`, and their checks."""
    try:
        reader = PdfReader(BytesIO(pdf))
        annotations = tuple(iter_annotations(reader, checksum))
        signatures = tuple(iter_signatures(reader, pdf))
        has_xfa_form = get_entry(reader.root_object, "/AcroForm", "/XFA") is not None
    except MALFORMED_OBJECT_ERRORS:
        check = VerificationCheck(_ANNOTATION_CHECK, "the annotations are malformed")
        return replace(verification, checks=(*verification.checks, check))

    failures = [
        f"the {annotation.kind} on page {annotation.page} {annotation.failure}"
        for annotation in annotations
        if annotation.failure
    ]
    if has_xfa_form:
        failures.append("a viewer can show the file’s XFA form in place of the pages")
    checks = [VerificationCheck(_ANNOTATION_CHECK, join_items(dict.fromkeys(failures), 3) or None)]
    statuses = {signature.status for signature in signatures}
    if statuses & {"signed", "changed"}:
        fields = [signature.field for signature in signatures if signature.status == "changed"]
        failure = f"they were edited after signing in {join_quoted_names(fields)}"
        checks.append(VerificationCheck(_SIGNATURE_CHECK, failure if fields else None))
    not_checked = [_UNCHECKED_SIGNATURES] if statuses - {"unsigned"} else []
    return replace(
        verification,
        checks=(*verification.checks, *checks),
        not_checked=(*verification.not_checked, *not_checked),
        annotations=annotations,
        signatures=signatures,
    )
