"""The rules that decide whether an annotation paints over its page.

A subtype paints over the page unless a rule here permits it. Flags that hide an annotation are
ignored, because a viewer can show or print it regardless.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import batched
from typing import Any

import numpy as np
from pypdf.errors import PyPdfError

from reporter.verification.pdf.appearance import (
    Mark,
    compute_luminance,
    compute_transmittance,
    list_appearance_streams,
    list_marks,
)
from reporter.verification.pdf.objects import Rectangle, get_entry, get_field_entry, read_numbers

# What pypdf and the functions of this package raise for an object of the wrong type or length.
MALFORMED_OBJECT_ERRORS = (
    PyPdfError,
    ArithmeticError,
    AttributeError,
    LookupError,
    RecursionError,
    TypeError,
    ValueError,
)

# Lengths are in points.
_MAX_ICON_SIZE = 32  # viewers draw a note's icon at 16 to 32
_MAX_LINE_THICKNESS = 4  # includes the amplitude of a squiggly underline
_TEXT_HEIGHT = 6  # of a digit in the body font
_FIELD_TOLERANCE = 1  # for a signing tool that rounds coordinates
_MAX_PAGE_SIZE = 2000  # bounds the memory of the contrast grid
_MIN_TRANSMITTANCE = 0.25  # a saturated red highlight leaves 0.3 of the contrast
_MIN_COMBINED_TRANSMITTANCE = 0.15  # lower, because the marks of adjacent lines overlap
_MAX_LINE_LUMINANCE = 0.9  # a lighter line looks like paper, so it would erase text


class PageInspector:
    """Inspects the annotations of one page in order, and accumulates their combined effect."""

    def __init__(self, page_box: Rectangle, signature_areas: Sequence[Rectangle]) -> None:
        self._signature_areas = signature_areas
        self._icon_clusters: list[Rectangle] = []
        # The proportion of contrast that remains in each square point of the page.
        shape = [min(math.ceil(size), _MAX_PAGE_SIZE) for size in (page_box.top, page_box.right)]
        self._contrast = np.ones(shape, dtype=np.float32)

    def find_failure(self, annotation: Any) -> str | None:
        """Return how `annotation` paints over the page, or None if it does not."""
        try:
            return self._apply_subtype_rule(annotation)
        except MALFORMED_OBJECT_ERRORS:
            return "is malformed, so what it paints is unknown"

    def _apply_subtype_rule(self, annotation: Any) -> str | None:
        rectangle = Rectangle.from_coordinates(annotation["/Rect"])
        streams = list_appearance_streams(annotation)
        match get_entry(annotation, "/Subtype"):
            case "/Text" | "/FileAttachment":
                return self._check_icon(rectangle, streams)
            case "/Highlight" | "/Underline" | "/Squiggly":
                return self._check_text_markup(annotation, rectangle, streams)
            case "/Link" | "/Popup":
                has_marks = any(list_marks(stream, rectangle) for stream in streams)
                if not has_marks and _get_border_width(annotation) <= _MAX_LINE_THICKNESS:
                    return None
            case "/Widget" if get_field_entry(annotation, "/FT") == "/Sig":
                return self._check_signature(rectangle)
        return "paints over the page"

    def _check_signature(self, rectangle: Rectangle) -> str | None:
        is_invisible = rectangle.width == rectangle.height == 0
        areas = (area.add_margin(_FIELD_TOLERANCE) for area in self._signature_areas)
        if is_invisible or any(area.contains(rectangle) for area in areas):
            return None
        return "extends outside the report’s signature fields"

    def _check_icon(self, rectangle: Rectangle, streams: Sequence[Any]) -> str | None:
        if not streams:  # the viewer draws its own icon, whatever the size of `rectangle`
            return None
        if max(rectangle.width, rectangle.height) > _MAX_ICON_SIZE:
            return "is larger than an icon"
        if any(mark.kind == "text" for stream in streams for mark in list_marks(stream, rectangle)):
            return "draws text on the page"
        reach = rectangle.add_margin(_MAX_LINE_THICKNESS)
        adjacent = [cluster for cluster in self._icon_clusters if cluster.intersects(reach)]
        union = Rectangle.from_points(
            corner for box in (rectangle, *adjacent) for corner in box.corners
        )
        self._icon_clusters = [*(box for box in self._icon_clusters if box not in adjacent), union]
        if max(union.width, union.height) > 2 * _MAX_ICON_SIZE:
            return "covers part of the page together with the adjacent notes"
        return None

    def _check_text_markup(
        self, annotation: Any, rectangle: Rectangle, streams: Sequence[Any]
    ) -> str | None:
        is_highlight = annotation["/Subtype"] == "/Highlight"
        # A viewer may draw the annotation from its properties even if it has an appearance.
        default_marks = list(_iter_default_marks(annotation, rectangle, is_highlight=is_highlight))
        stream_marks = [mark for stream in streams for mark in list_marks(stream, rectangle)]
        for mark in (*default_marks, *stream_marks):
            if mark.kind != "shape":
                return "draws text or an image on the page"
            is_line = mark.box.height <= _MAX_LINE_THICKNESS and not is_highlight
            is_visible_line = is_line and mark.luminance <= _MAX_LINE_LUMINANCE
            if mark.transmittance < _MIN_TRANSMITTANCE and not is_visible_line:
                return "is too opaque to read through"
        are_legible = [self._composite_mark(mark) for mark in stream_marks or default_marks]
        return None if all(are_legible) else "is too opaque to read through where marks overlap"

    def _composite_mark(self, mark: Mark) -> bool:
        """Reduce the contrast under `mark`, and return whether text there is still legible.

        Contrast is averaged over `_TEXT_HEIGHT`, so that a thin opaque band does not fail.
        """
        left, bottom, right, top = (max(round(coordinate), 0) for coordinate in mark.box)
        self._contrast[bottom : max(top, bottom + 1), left:right] *= mark.transmittance
        region = self._contrast[max(bottom - _TEXT_HEIGHT, 0) : top + _TEXT_HEIGHT, left:right]
        sums = region.cumsum(axis=0)
        means = (sums[_TEXT_HEIGHT:] - sums[:-_TEXT_HEIGHT]) / _TEXT_HEIGHT
        return bool((means >= _MIN_COMBINED_TRANSMITTANCE).all())


def _iter_default_marks(
    annotation: Any, rectangle: Rectangle, *, is_highlight: bool
) -> Iterator[Mark]:
    """Yield what a viewer paints for a text markup annotation that has no appearance stream."""
    color = read_numbers(get_entry(annotation, "/C", default=()))
    if not color:  # the annotation is transparent, or has the viewer's default colour
        return
    luminance = compute_luminance(color)
    opacity = float(get_entry(annotation, "/CA", default=1))
    transmittance = compute_transmittance(luminance, opacity, is_darkening=is_highlight)
    coordinates = read_numbers(get_entry(annotation, "/QuadPoints", default=()))
    boxes = [Rectangle.from_coordinates(quad) for quad in batched(coordinates, 8, strict=True)]
    for box in boxes or [rectangle]:
        painted_box = box if is_highlight else box._replace(top=box.bottom + 1)
        yield Mark("shape", painted_box, transmittance, luminance)


def _get_border_width(annotation: Any) -> float:
    border = get_entry(annotation, "/Border", default=(0, 0, 1))
    return max(float(border[2]), float(get_entry(annotation, "/BS", "/W", default=0)))
