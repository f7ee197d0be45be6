"""Validation of a logo, and its conversion to a format that browsers and PDF/A both accept."""

import base64
import os
from io import BytesIO
from pathlib import Path

lazy from PIL import Image, ImageOps

from reporter.document.svg_references import find_external_url, iter_svg_file_urls
from reporter.errors import InputError
from reporter.formatting import quote_name, truncate_middle

_MAX_FILE_BYTES = 5_000_000
MAX_LOGO_PIXELS = (1200, 400)  # 600 dpi at the maximum size of the logo on page one
_RASTER_SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff")


def load_logo_data_url(path: str | os.PathLike[str]) -> str:
    """Return the image at `path` as a data: URL, so that a report loads no external file."""
    try:
        with Path(path).expanduser().open("rb") as file:
            content = file.read(_MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(
            f"cannot read the logo file {quote_name(path)}: {error.strerror}"
        ) from None
    is_raster = content.startswith(_RASTER_SIGNATURES)
    if len(content) > _MAX_FILE_BYTES or not (is_raster or b"<svg" in content[:4096]):
        raise InputError(
            f"`logo=` must be a PNG, JPEG or SVG file of at most 5 MB; got {quote_name(path)}"
        )
    media_subtype, external_url = "svg+xml", None
    try:
        if is_raster:
            media_subtype, content = _normalize_raster_image(content)
        else:
            external_url = find_external_url(iter_svg_file_urls(content))
    except OSError, SyntaxError, ValueError:
        raise InputError(
            f"the logo {quote_name(path)} cannot be decoded; export the image again"
        ) from None
    if external_url:
        raise InputError(
            f"the logo {quote_name(path)} references the external resource "
            f"{quote_name(truncate_middle(external_url, 160))}; embed the resource as a `data:` "
            "URL, or export the logo as a PNG"
        )
    return f"data:image/{media_subtype};base64,{base64.b64encode(content).decode()}"


def _normalize_raster_image(content: bytes) -> tuple[str, bytes]:
    """Return the media subtype and the bytes of the image, re-encoded as 8-bit RGB or RGBA.

    The EXIF orientation is applied, and the image is scaled down to `MAX_LOGO_PIXELS`. The PDF
    has an sRGB output intent, with which PDF/A forbids CMYK.
    """
    try:
        original = Image.open(BytesIO(content), formats=["PNG", "JPEG"])
    except Image.DecompressionBombError as error:
        raise ValueError from error
    media_subtype = "png" if original.format == "PNG" else "jpeg"
    image = ImageOps.exif_transpose(original)
    if image.mode == "I;16":  # `convert` clips 16-bit intensities instead of scaling them
        image = image.point(lambda intensity: intensity / 256)
    image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    image.thumbnail(MAX_LOGO_PIXELS)
    buffer = BytesIO()
    image.save(buffer, media_subtype, quality=92, icc_profile=None)
    return media_subtype, buffer.getvalue()
