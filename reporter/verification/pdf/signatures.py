"""The signature fields of a PDF report. No public-key signature or certificate is validated."""

import hashlib
import re
from collections.abc import Iterator
from typing import Any

from asn1crypto.cms import ContentInfo
from pypdf import PdfReader

from reporter.renderers.pdf.attachment import extract_attachment
from reporter.verification.pdf.objects import get_entry, get_field_entry, read_numbers, read_text
from reporter.verification.result import Signature, SignatureStatus

_DATE_PATTERN = re.compile(r"(?:D:)?(\d{4})(\d\d)(\d\d)")
_SIGNATURE_VALUE_PATTERN = re.compile(rb"<[0-9A-Fa-f\s]*>")


def iter_signatures(reader: PdfReader, pdf: bytes) -> Iterator[Signature]:
    """Yield each signature field of `pdf`, which `reader` has opened, whether signed or not."""
    for field, page_number in _iter_signature_fields(reader):
        value = get_field_entry(field, "/V")
        signed_data = _parse_signed_data(value)
        date = _DATE_PATTERN.match(read_text(get_entry(value, "/M")))
        yield Signature(
            field=read_text(get_field_entry(field, "/T")),
            role=read_text(get_field_entry(field, "/TU")),
            page=page_number,
            status="unsigned" if value is None else _check_signed_revision(value, signed_data, pdf),
            name=_find_signer_name(signed_data) or read_text(get_entry(value, "/Name")),
            date="-".join(date.groups()) if date else "",
            reason=read_text(get_entry(value, "/Reason")),
        )


def _iter_signature_fields(reader: PdfReader) -> Iterator[tuple[Any, int | None]]:
    """Yield each terminal signature field once, with its page number if it is on a page."""
    candidates: list[tuple[Any, int | None]] = [
        (reference.get_object(), page_number)
        for page_number, page in enumerate(reader.pages, 1)
        for reference in get_entry(page, "/Annots", default=())
    ]
    form_fields = get_entry(reader.root_object, "/AcroForm", "/Fields", default=())
    candidates += [(reference.get_object(), None) for reference in form_fields]
    visited_ids = set()
    for field, page_number in candidates:  # the list grows by the children of each field
        if id(field) in visited_ids:
            continue
        visited_ids.add(id(field))
        if children := get_entry(field, "/Kids"):
            candidates += [(reference.get_object(), None) for reference in children]
        elif get_field_entry(field, "/FT") == "/Sig":
            yield field, page_number


def _parse_signed_data(signature: Any) -> Any:
    """Return the CMS SignedData of `signature` as dictionaries, or None if it has none."""
    try:
        content = ContentInfo.load(get_entry(signature, "/Contents").original_bytes).native
    except AttributeError, LookupError, TypeError, ValueError:
        return None
    is_signed = content["content_type"] == "signed_data" and content["content"]["signer_infos"]
    return content["content"] if is_signed else None


def _find_signer_name(signed_data: Any) -> str:
    """Return the common name in the signer's certificate, or "" if there is none."""
    if signed_data is None:
        return ""
    signer_id = signed_data["signer_infos"][0]["sid"]
    for certificate in signed_data["certificates"] or ():
        fields = certificate.get("tbs_certificate", {})
        if signer_id == {key: fields.get(key) for key in ("issuer", "serial_number")}:
            return str(fields["subject"].get("common_name", ""))
    return ""


def _has_other_digest(signed_data: Any, signed_bytes: bytes) -> bool:
    """Return whether `signed_data` states a message digest that `signed_bytes` do not have."""
    if signed_data is None or signed_data["encap_content_info"]["content"] is not None:
        return False  # the digest of a document timestamp is that of its encapsulated token
    signer = signed_data["signer_infos"][0]
    algorithm = signer["digest_algorithm"]["algorithm"]
    return algorithm in hashlib.algorithms_guaranteed and any(
        attribute["values"] != [hashlib.new(algorithm, signed_bytes).digest()]
        for attribute in signer["signed_attrs"] or ()
        if attribute["type"] == "message_digest"
    )


def _check_signed_revision(signature: Any, signed_data: Any, pdf: bytes) -> SignatureStatus:
    """Compare the page digest of the revision that `signature` spans with that of `pdf`.

    A signature spans the file from its start to the end of a revision, except for its own value.
    """
    try:
        byte_range = map(int, read_numbers(get_entry(signature, "/ByteRange", default=())))
        start, value_start, value_end, tail_length = byte_range
        end = value_end + tail_length
        excluded_bytes = pdf[value_start:value_end]
        if start or end > len(pdf) or not _SIGNATURE_VALUE_PATTERN.fullmatch(excluded_bytes):
            return "void"
        if _has_other_digest(signed_data, pdf[:value_start] + pdf[value_end:end]):
            return "void"
        if end == len(pdf):
            return "signed"
        signed_digest = extract_attachment(pdf[:end]).computed_digest
    except TypeError, ValueError:
        return "void"
    return "signed" if signed_digest == extract_attachment(pdf).computed_digest else "changed"
