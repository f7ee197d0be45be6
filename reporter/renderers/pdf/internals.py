"""All access to WeasyPrint's undocumented attributes and to the pydyf objects that it generates.

Each function does something for which WeasyPrint has no option. Review this module before
raising the upper bound on WeasyPrint in pyproject.toml.
"""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from io import BytesIO
from typing import Any

import pydyf
from fontTools.ttLib import TTFont

from reporter.renderers.pdf.signature_fields import FIELD_NAME_PATTERN, format_field_declaration

_NUMBER_PATTERN = re.compile(r"-?[\d.]+")
_PER_CHARACTER_ATTRIBUTES = {"dx", "dy", "rotate", "letter-spacing", "textLength"}


def find_missing_characters(document: Any) -> list[str]:
    """Return the characters that no font has. The pages of `document` must have been drawn."""
    return sorted({chr(code) for font in document.fonts.values() for code in font.missing})


def has_undecodable_image(image_cache: Mapping[str, object]) -> bool:
    """Return whether WeasyPrint failed to decode an image, which it caches as None."""
    return None in image_cache.values()


def adjust_svg_text_layout(document: Any) -> None:
    """Make the SVG images in `document` lay out each label as one run, each time it is drawn.

    WeasyPrint adds padding to the cached bounding box of a text element after drawing it. In an
    SVG that is drawn again, as in a repeated table header, centred text would shift to the left.
    """
    for page in document.pages:
        for box in page._page_box.descendants(placeholders=True):
            svg = getattr(getattr(box, "replacement", None), "_svg", None)
            if svg is not None:
                svg.draw_node = partial(_draw_svg_node, svg)


def _draw_svg_node(svg: Any, node: Any, *arguments: object, **options: object) -> None:
    if node.is_text:
        node.bounding_box = None
        has_one_position = all(_NUMBER_PATTERN.fullmatch(node.get(key, "0")) for key in "xy")
        is_plain = has_one_position and _PER_CHARACTER_ATTRIBUTES.isdisjoint(node.attrib)
        if is_plain and node.text and node.text.isascii():
            node._etree_node.text = _TextRun(node.text)
    type(svg).draw_node(svg, node, *arguments, **options)


class _TextRun(str):
    """Text that iterates as one item. WeasyPrint creates three Pango layouts for each item."""

    __slots__ = ()

    def __iter__(self) -> Iterator[str]:
        yield str(self)


def finish_pdf(document: Any, pdf: pydyf.PDF) -> None:
    """Modify `pdf` just before it is serialized. This is the `finisher` of `write_pdf`."""
    _reset_font_timestamps(pdf)
    _convert_signature_fields(pdf)
    for image in _find_objects(pdf, "Subtype", "/Image"):
        image.extra["Interpolate"] = "false"  # PDF/A forbids interpolation
    if find_missing_characters(document):
        # PDF/A and PDF/UA forbid the .notdef glyph, and the metadata declares conformance.
        del pdf.catalog["Metadata"]
    pdf.objects[1:] = map(_SerializedObject, pdf.objects[1:])  # object 0 heads the free list


def _find_objects(pdf: pydyf.PDF, key: str, value: str) -> Iterator[Any]:
    """Yield the dictionaries and streams whose entry `key` equals `value`."""
    for pdf_object in pdf.objects:
        entries = getattr(pdf_object, "extra", pdf_object)
        if isinstance(entries, dict) and entries.get(key) == value:
            yield pdf_object


def _convert_signature_fields(pdf: pydyf.PDF) -> None:
    """Convert the sign-off form's buttons to empty signature fields, which HTML cannot express.

    WeasyPrint has already positioned each button and added it to the structure tree.
    """
    for widget in list(_find_objects(pdf, "FT", "/Btn")):
        if not FIELD_NAME_PATTERN.fullmatch(widget["T"].string):
            continue
        left, top, right, bottom = widget["Rect"]
        bounding_box = pydyf.Array([0, 0, right - left, top - bottom])
        appearance = pydyf.Stream(
            extra={"Type": "/XObject", "Subtype": "/Form", "BBox": bounding_box}
        )
        pdf.add_object(appearance)  # PDF/A requires an appearance, even if it is empty
        widget["FT"] = "/Sig"
        widget["Rect"] = pydyf.Array([left, bottom, right, top])
        widget["AP"] = pydyf.Dictionary({"N": appearance.reference})
        for key in ("DA", "Ff"):
            widget.pop(key, None)
        for key in ("DR", "NeedAppearances"):  # PDF/A forbids appearances that a viewer generates
            pdf.catalog["AcroForm"].pop(key, None)
        page = _resolve_reference(pdf, widget["P"])
        content_stream = _resolve_reference(pdf, page["Contents"])
        content_stream.stream.append(format_field_declaration(widget["Rect"]))


def _resolve_reference(pdf: pydyf.PDF, reference: bytes) -> Any:
    return pdf.objects[int(reference.split()[0])]


def _reset_font_timestamps(pdf: pydyf.PDF) -> None:
    """Make embedded fonts reproducible.

    fontTools writes the current time into each font that WeasyPrint saves with it: emoji fonts,
    variable fonts, and all fonts on a system without HarfBuzz-Subset.
    """
    for descriptor in _find_objects(pdf, "Type", "/FontDescriptor"):
        reference = descriptor.get("FontFile2") or descriptor["FontFile3"]
        stream = _resolve_reference(pdf, reference)
        font = TTFont(BytesIO(stream.stream[0]), recalcBBoxes=False, recalcTimestamp=False)
        font["head"].modified = font["head"].created
        font.save(buffer := BytesIO())
        stream.stream = [buffer.getvalue()]
        if "Length1" in stream.extra:
            stream.extra["Length1"] = buffer.tell()


class _SerializedObject(pydyf.Object):  # type: ignore[misc]
    """An object that is serialized once. pydyf would do so again for the file identifier.

    Only the structure tree goes in the compressed object stream. The page digest can then replace a
    placeholder in the written bytes, and is computed without parsing that large stream.
    """

    compressible = False
    data = b""

    def __init__(self, pdf_object: pydyf.Object) -> None:
        super().__init__()
        self.number, self.data = pdf_object.number, pdf_object.data
        entries = pdf_object if isinstance(pdf_object, dict) else {}
        self.compressible = entries.get("Type") in ("/StructElem", "/OBJR") or "Nums" in entries
