"""The parts of a .docx file, and the relationships between them."""

import hashlib
import uuid
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from io import BytesIO
from itertools import count

from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.oxml import serialize_part_xml
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml.parser import parse_xml
from docx.package import Package
from PIL import Image

from reporter.renderers.docx.attachment import encode_json_part
from reporter.renderers.raster import CSS_DPI, DEFAULT_DPI, rasterize_logo, rasterize_svg
from reporter.templating import TEMPLATE_DIRECTORY

# The parts that the document refers to, by the name of their template. The numbering is rendered
# after the document, which adds the lists.
_SUPPORTING_PARTS = {
    "footer": (CONTENT_TYPE.WML_FOOTER, RELATIONSHIP_TYPE.FOOTER),
    "fontTable": (CONTENT_TYPE.WML_FONT_TABLE, RELATIONSHIP_TYPE.FONT_TABLE),
    "numbering": (CONTENT_TYPE.WML_NUMBERING, RELATIONSHIP_TYPE.NUMBERING),
    "settings": (CONTENT_TYPE.WML_SETTINGS, RELATIONSHIP_TYPE.SETTINGS),
    "styles": (CONTENT_TYPE.WML_STYLES, RELATIONSHIP_TYPE.STYLES),
    "theme": (CONTENT_TYPE.OFC_THEME, RELATIONSHIP_TYPE.THEME),
}
_FONT_TYPE = "application/vnd.openxmlformats-officedocument.obfuscatedFont"
_MAX_LOGO_WIDTH, _MAX_LOGO_HEIGHT = 2440, 750  # in twips, as in the PDF
_TWIPS_PER_INCH = 1440


class _Part(Part):
    """A part whose content can be set after its relationships, which rendering it adds."""

    content = b""

    @property
    def blob(self) -> bytes:
        return self.content


@dataclass(frozen=True)
class Picture:
    """The size of an image on the page in twips, and the relationship ids of its files."""

    width: int
    height: int
    bitmap_id: str
    svg_id: str | None = None


class DocumentPackage:
    """A Word file under construction. Templates call its `add_` methods, which return ids."""

    def __init__(self, report_json: str) -> None:
        self.svgs: list[str] = []
        self.lists: list[tuple[int | None, int]] = []  # the (start, depth) of each list
        self._ids = count(1)
        self._package = Package()
        self._document = self._create_part("word/document.xml", CONTENT_TYPE.WML_DOCUMENT_MAIN)
        self._package.relate_to(self._document, RELATIONSHIP_TYPE.OFFICE_DOCUMENT)
        self._parts_by_template = parts = {"document": self._document}
        self.relationship_ids = {}
        for name, (content_type, relationship_type) in _SUPPORTING_PARTS.items():
            path = "word/theme/theme1.xml" if name == "theme" else f"word/{name}.xml"
            parts[name] = self._create_part(path, content_type)
            self.relationship_ids[name] = self._document.relate_to(parts[name], relationship_type)
        parts["core"] = self._create_part("docProps/core.xml", CONTENT_TYPE.OPC_CORE_PROPERTIES)
        self._package.relate_to(parts["core"], RELATIONSHIP_TYPE.CORE_PROPERTIES)
        self._attach_json(report_json)

    def generate_id(self) -> int:
        """Return a number that is unique in the document, for a drawing, bookmark or file."""
        return next(self._ids)

    def add_drawing(self, svg: str, width: int, height: int, keeps_svg: bool = False) -> Picture:
        """Add `svg` as a PNG of `width` by `height` twips, and as itself if `keeps_svg`."""
        self.svgs.append(svg)
        png = rasterize_svg(str(svg), width=round(width / _TWIPS_PER_INCH * DEFAULT_DPI))
        svg_id = self._add_image(svg.encode(), "svg", "image/svg+xml") if keeps_svg else None
        return Picture(width, height, self._add_image(png, "png", CONTENT_TYPE.PNG), svg_id)

    def add_logo(self, data_url: str) -> Picture:
        """Add the image in `data_url`, reduced to the size that it has in the PDF."""
        content = rasterize_logo(data_url)
        image = Image.open(BytesIO(content))
        scale = min(
            _TWIPS_PER_INCH / CSS_DPI,
            _MAX_LOGO_WIDTH / image.width,
            _MAX_LOGO_HEIGHT / image.height,
        )
        extension = str(image.format).lower()
        bitmap_id = self._add_image(content, extension, f"image/{extension}")
        return Picture(round(image.width * scale), round(image.height * scale), bitmap_id)

    def add_link(self, url: str) -> str:
        return self._document.relate_to(url, RELATIONSHIP_TYPE.HYPERLINK, is_external=True)

    def add_list(self, start: int | None, depth: int) -> int:
        """Return the numbering id of a new list, which has bullets if `start` is None."""
        self.lists.append((start, depth))
        return len(self.lists)

    def add_font(self, name: str) -> tuple[str, str]:
        """Embed the font file `name`, and return its relationship id and its obfuscation key.

        The format requires the first 32 bytes to be XORed with the reversed bytes of the key.
        """
        font = (TEMPLATE_DIRECTORY / f"fonts/{name}.ttf").read_bytes()
        key = uuid.UUID(bytes=hashlib.sha256(font).digest()[:16])
        header = bytes(a ^ b for a, b in zip(font[:32], key.bytes[::-1] * 2, strict=True))
        part = self._create_part(f"word/fonts/{name}.odttf", _FONT_TYPE, header + font[32:])
        font_id = self._parts_by_template["fontTable"].relate_to(part, RELATIONSHIP_TYPE.FONT)
        return font_id, f"{{{key}}}".upper()

    def serialize(self, render_part: Callable[[str], str]) -> bytes:
        """Return the file, with each XML part from `render_part`, which takes its name."""
        for name, part in self._parts_by_template.items():
            # Parsing removes the templates' indentation.
            part.content = serialize_part_xml(parse_xml(render_part(name)))
        buffer = BytesIO()
        self._package.save(buffer)
        return _remove_timestamps(buffer)

    def _attach_json(self, report_json: str) -> None:
        item = self._create_part(
            "customXml/item1.xml", CONTENT_TYPE.XML, encode_json_part(report_json)
        )
        self._document.relate_to(item, RELATIONSHIP_TYPE.CUSTOM_XML)
        properties = self._create_part(
            "customXml/itemProps1.xml", CONTENT_TYPE.OFC_CUSTOM_XML_PROPERTIES
        )
        item.relate_to(properties, RELATIONSHIP_TYPE.CUSTOM_XML_PROPS)
        self._parts_by_template["itemProps"] = properties

    def _add_image(self, content: bytes, extension: str, content_type: str) -> str:
        name = f"word/media/image{self.generate_id()}.{extension}"
        part = self._create_part(name, content_type, content)
        return self._document.relate_to(part, RELATIONSHIP_TYPE.IMAGE)

    def _create_part(self, name: str, content_type: str, content: bytes = b"") -> _Part:
        part = _Part(PackURI(f"/{name}"), content_type, package=self._package)
        part.content = content
        return part


def _remove_timestamps(archive: BytesIO) -> bytes:
    """Return `archive` with a constant date on each member, so that the file is reproducible."""
    buffer = BytesIO()
    with zipfile.ZipFile(archive) as source, zipfile.ZipFile(buffer, "w") as target:
        for name in source.namelist():
            target.writestr(zipfile.ZipInfo(name), source.read(name), zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
