"""Rectangles, and access to the entries of pypdf's dictionaries."""

from collections.abc import Iterable, Sequence
from itertools import batched
from typing import Any, NamedTuple

from pypdf.generic import NullObject

_MAX_FIELD_DEPTH = 32  # terminates a cycle of /Parent entries


class Rectangle(NamedTuple):
    """An axis-aligned rectangle in PDF points, with the origin at the bottom left."""

    left: float
    bottom: float
    right: float
    top: float

    @classmethod
    def from_points(cls, points: Iterable[Sequence[float]]) -> Rectangle:
        """Return the bounding box of (x, y) `points`."""
        xs, ys = zip(*points, strict=True)
        return cls(min(xs), min(ys), max(xs), max(ys))

    @classmethod
    def from_coordinates(cls, coordinates: Iterable[Any]) -> Rectangle:
        """Return the bounding box of a flat array of x and y `coordinates`."""
        return cls.from_points(batched(read_numbers(coordinates), 2, strict=True))

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.top - self.bottom

    @property
    def corners(self) -> list[tuple[float, float]]:
        return [(x, y) for x in (self.left, self.right) for y in (self.bottom, self.top)]

    def add_margin(self, margin: float) -> Rectangle:
        left, bottom, right, top = self
        return Rectangle(left - margin, bottom - margin, right + margin, top + margin)

    def contains(self, other: Rectangle) -> bool:
        return Rectangle.from_points([*self.corners, *other.corners]) == self

    def intersects(self, other: Rectangle) -> bool:
        union = Rectangle.from_points([*self.corners, *other.corners])
        return (
            union.width <= self.width + other.width and union.height <= self.height + other.height
        )


def get_entry(dictionary: Any, *keys: str, default: Any = None) -> Any:
    """Return the resolved value at the path `keys`, or `default` if it is absent or null."""
    value = dictionary
    for key in keys:
        if not isinstance(value, dict) or key not in value:
            return default
        value = value[key]  # pypdf resolves an indirect reference in `__getitem__`
    return default if value is None or isinstance(value, NullObject) else value


def get_field_entry(field: Any, key: str) -> Any:
    """Return the entry `key` of a form field or of its nearest ancestor that has one, or None."""
    for _ in range(_MAX_FIELD_DEPTH):
        if (value := get_entry(field, key)) is not None:
            return value
        field = get_entry(field, "/Parent")
    return None


def read_numbers(array: Iterable[Any]) -> list[float]:
    return [float(item) for item in array]


def read_text(value: object) -> str:
    """Return a PDF text string, or "" for any other object."""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return str(value) if isinstance(value, str) else ""
