"""Conversion of SVG to PNG, with the project's fonts."""

import base64
import re
from collections.abc import Iterable
from functools import cache
from html import escape, unescape
from io import BytesIO
from numbers import Real
lazy from xml.etree import ElementTree

lazy import resvg_py
lazy from fontTools.ttLib import TTFont
lazy from PIL import Image, PngImagePlugin

from reporter.document.logo import MAX_LOGO_PIXELS
from reporter.errors import InputError, warn_about_input
from reporter.formatting import join_items, join_quoted_names
from reporter.renderers.pdf.system_libraries import suggest_font
from reporter.templating import TEMPLATE_DIRECTORY

DEFAULT_DPI = 300
CSS_DPI = 96
_MIN_DPI, _MAX_DPI = 30, 1200
_FONT_FAMILY = "Source Sans 3"
_FONT_PATHS = [
    str(TEMPLATE_DIRECTORY / f"fonts/SourceSans3-{style}.ttf") for style in ("Regular", "Semibold")
]
_TEXT_ELEMENT_PATTERN = re.compile(r"<text\b[^>]*>([^<]*)")
_UNASSIGNED_CHARACTER = "\u0378"  # every font draws its placeholder glyph for it
_GLYPH_CELL_PIXELS = 32


def export_png(svg: str, dpi: float) -> bytes:
    """Return `svg`, whose size is in CSS pixels, as an opaque PNG that records `dpi`."""
    if not isinstance(dpi, Real) or not _MIN_DPI <= dpi <= _MAX_DPI:
        raise InputError(f"`dpi=` must be a number from {_MIN_DPI} to {_MAX_DPI:,}; got {dpi!r}")
    warn_about_missing_glyphs([svg])
    png = rasterize_svg(svg, zoom=float(dpi) / CSS_DPI, background="white")
    image = PngImagePlugin.PngImageFile(BytesIO(png))  # `Image.open` warns about a large image
    buffer = BytesIO()
    image.convert("RGB").save(buffer, "png", dpi=(float(dpi), float(dpi)))
    return buffer.getvalue()


def rasterize_svg(
    svg: str,
    *,
    zoom: float | None = None,
    width: int | None = None,
    background: str | None = None,
) -> bytes:
    """Return `svg` as a PNG, scaled by `zoom` or to `width` pixels.

    The system's fonts are loaded only if the project's font lacks a character, so that other
    images are the same on every machine.
    """
    return resvg_py.svg_to_bytes(
        svg,
        zoom=zoom,
        width=width,
        dpi=CSS_DPI,
        background=background,
        font_files=_FONT_PATHS if "<text" in svg else None,
        font_family=_FONT_FAMILY,
        sans_serif_family=_FONT_FAMILY,
        skip_system_fonts=not _find_fallback_characters(svg),
    )


def rasterize_logo(data_url: str) -> bytes:
    """Return the PNG or JPEG image in `data_url`, or its SVG image as a PNG."""
    header, _, encoded = data_url.partition(",")
    content = base64.b64decode(encoded)
    if "svg" not in header:
        return content
    width, height = MAX_LOGO_PIXELS
    try:
        return resvg_py.svg_to_bytes(
            # Serializing the tree again applies any encoding that the file declares.
            ElementTree.tostring(ElementTree.fromstring(content), encoding="unicode"),
            width=width,
            height=height,
            dpi=CSS_DPI,
            font_files=_FONT_PATHS,
            font_family=_FONT_FAMILY,
            serif_family=_FONT_FAMILY,  # resvg uses it for any family that is not installed
            sans_serif_family=_FONT_FAMILY,
        )
    except ValueError as error:
        raise InputError(
            f"the SVG image of `logo=` cannot be drawn ({error}); export the logo as a PNG"
        ) from None


def warn_about_missing_glyphs(svgs: Iterable[str]) -> None:
    """Warn if no installed font has a character of the labels in `svgs`.

    resvg does not report such characters, so each is drawn and compared with the placeholder.
    """
    characters = sorted({character for svg in svgs for character in _find_fallback_characters(svg)})
    if not characters:
        return
    size, probes = _GLYPH_CELL_PIXELS, [_UNASSIGNED_CHARACTER, *characters]
    texts = "".join(
        f'<text x="8" y="{k * size + 20}">{escape(probe)}</text>' for k, probe in enumerate(probes)
    )
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{size}" height="{size * len(probes)}">'
        f"{texts}</svg>"
    )
    image = Image.open(BytesIO(rasterize_svg(svg)))
    placeholder, *glyphs = (
        image.crop((0, k * size, size, (k + 1) * size)).tobytes() for k in range(len(probes))
    )
    pairs = zip(characters, glyphs, strict=True)
    if missing := [character for character, glyph in pairs if glyph == placeholder]:
        warn_about_input(
            f"no installed font has a glyph for {join_quoted_names(missing, 5)}, so the chart "
            f"images show placeholder boxes; install "
            f"{join_items(sorted(set(map(suggest_font, missing))))}"
        )


def _find_fallback_characters(svg: str) -> set[str]:
    """Return the visible characters of the labels in `svg` that the project's font lacks."""
    text = unescape("".join(_TEXT_ELEMENT_PATTERN.findall(svg)))
    return {
        character
        for character in set(text)
        if not character.isascii()
        and character.isprintable()
        and ord(character) not in _load_character_map()
    }


@cache
def _load_character_map() -> frozenset[int]:
    with TTFont(_FONT_PATHS[0], lazy=True) as font:
        return frozenset(font.getBestCmap())
