"""The annotations of a PDF report, each with the way in which it paints over its page."""

from collections.abc import Iterator
from typing import Any

from pypdf import PageObject, PdfReader, Transformation

from reporter.renderers.pdf.signature_fields import parse_field_declarations
from reporter.verification.pdf.objects import Rectangle, get_entry, get_field_entry, read_text
from reporter.verification.pdf.overpainting import PageInspector
from reporter.verification.result import Annotation

_KIND_BY_SUBTYPE = {
    "/Text": "note",
    "/FreeText": "text box",
    "/Ink": "ink drawing",
    "/Redact": "redaction",
    "/StrikeOut": "strikeout",
    "/Squiggly": "underline",
    "/FileAttachment": "attachment",
    "/Widget": "form field",
} | dict.fromkeys(["/Line", "/Square", "/Circle", "/Polygon", "/PolyLine"], "shape")


def iter_annotations(reader: PdfReader, checksum: str) -> Iterator[Annotation]:
    """Yield the annotations of the report that has `checksum`, in page order.

    Pop-up windows, signature fields and the report's own links are yielded only if they fail.
    """
    areas_by_page = [_list_declared_fields(page) for page in reader.pages]
    for page_number, page in enumerate(reader.pages, 1):
        annotations = [item.get_object() for item in get_entry(page, "/Annots", default=())]
        annotations = [annotation for annotation in annotations if isinstance(annotation, dict)]
        areas = areas_by_page[page_number - 1]
        is_last_page = page_number == len(reader.pages)
        if is_last_page and not any(areas_by_page) and any(map(_is_signature, annotations)):
            areas = _find_area_below_checksum(page, checksum)
        inspector = PageInspector(Rectangle.from_coordinates(page.mediabox), areas)
        for annotation in annotations:
            failure = inspector.find_failure(annotation)
            if failure or not _is_structural(annotation):
                author = read_text(get_entry(annotation, "/T"))
                kind, text = _get_kind(annotation), _get_text(annotation)
                yield Annotation(
                    page_number, kind, text, "" if "field" in kind else author, failure
                )


def _list_declared_fields(page: PageObject) -> list[Rectangle]:
    contents = page.get_contents()
    declarations = parse_field_declarations(b"" if contents is None else contents.get_data())
    return [Rectangle.from_coordinates(coordinates) for coordinates in declarations]


def _find_area_below_checksum(page: PageObject, checksum: str) -> list[Rectangle]:
    """Return the area with the sign-off form of a report that has no signature fields.

    Releases before 3.0 print the form at the end of the last page, directly below the checksum.
    """
    areas = []

    def visit_text(text: str, page_matrix: Any, text_matrix: Any, *_: object) -> None:
        if checksum in text:
            _x, baseline = Transformation(tuple(page_matrix)).apply_on(text_matrix[4:])
            areas.append(Rectangle.from_coordinates(page.mediabox)._replace(top=baseline))

    page.extract_text(visitor_text=visit_text)
    return areas[-1:]


def _is_signature(annotation: Any) -> bool:
    is_widget = get_entry(annotation, "/Subtype") == "/Widget"
    return bool(is_widget and get_field_entry(annotation, "/FT") == "/Sig")


def _is_structural(annotation: Any) -> bool:
    """Return whether `annotation` is a pop-up window, a signature field or a tagged link."""
    subtype = get_entry(annotation, "/Subtype")
    is_tagged_link = subtype == "/Link" and "/StructParent" in annotation
    return is_tagged_link or subtype == "/Popup" or _is_signature(annotation)


def _get_kind(annotation: Any) -> str:
    if _is_signature(annotation):
        return "signature field"
    subtype = read_text(get_entry(annotation, "/Subtype"))
    return _KIND_BY_SUBTYPE.get(subtype, subtype.removeprefix("/").lower() or "annotation")


def _get_text(annotation: Any) -> str:
    """Return the first of the entries in which the subtypes store their text."""
    is_widget = get_entry(annotation, "/Subtype") == "/Widget"
    values = [
        get_field_entry(annotation, "/V") if is_widget else None,
        *(get_entry(annotation, key) for key in ("/Contents", "/OverlayText", "/RC")),
        get_entry(annotation, "/A", "/URI"),
        get_field_entry(annotation, "/T") if is_widget else None,
    ]
    return next(filter(None, map(read_text, values)), "")
