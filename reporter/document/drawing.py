"""Chart geometry: conversion of data to SVG paths and labels, which templates style by role.

All drawings use the same unit, 1/648 of the text width, so that their font sizes match.
Users' templates read `Scale`, `Shape`, `Label` and `Drawing`, so the names they use are public.
"""

import math
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from reporter.caret.r_tables import measure_display_width
from reporter.formatting import format_compact_number, truncate_middle
from reporter.metrics.curves import compute_round_ticks

THIRD_WIDTH, HALF_WIDTH, FULL_WIDTH = 204, 315, 648
FONT_SIZE = 9.6
LINE_HEIGHT = 12
# A fraction of the font size. It is an overestimate, because browsers use system fonts.
_CHARACTER_WIDTH = 0.52
_MIN_SQUARE_SIDE = 220
_EXPORT_TITLE_HEIGHT = 18  # html/one_chart.html adds this much more height than width

TextAnchor = Literal["start", "middle", "end"]


@dataclass(frozen=True)
class Scale:
    """A linear axis from its first tick to its last, with an optional reference value `mark`."""

    ticks: Sequence[float]
    mark: float | None = None

    @classmethod
    def from_values(
        cls,
        values: Iterable[float | None],
        *,
        bounds: tuple[float, float] = (-np.inf, np.inf),
        step_count: int = 5,
        mark: float | None = None,
    ) -> Scale:
        """Return the narrowest scale with round ticks that contains `values` and `mark`.

        If all values are equal, the range is padded by 5%, but not beyond `bounds`.
        """
        defined_values = [value for value in [*values, mark] if value is not None] or [0.0, 1.0]
        low, high = min(defined_values), max(defined_values)
        if low == high:
            margin = 0.05 * (abs(low) or 1)
            low, high = max(low - margin, bounds[0]), min(high + margin, bounds[1])
        return cls(compute_round_ticks(low, high, step_count).tolist(), mark)

    def place(self, value: float, start: float, end: float) -> float:
        """Map `value` linearly to a coordinate between `start` and `end`."""
        return round(float(np.interp(value, [self.ticks[0], self.ticks[-1]], [start, end])), 1)

    def label(self, tick: float) -> str:
        """Format `tick`, with up to seven digits for a narrow range that is far from zero."""
        is_round = float(f"{tick:.3g}") == tick
        return (format_compact_number(tick) if is_round else f"{tick:.7g}").replace("-", "−")

    def labelled(self, axis_length: float) -> Sequence[float]:
        """Return the ticks whose labels fit on a horizontal axis of `axis_length`."""
        max_width = max(estimate_text_width(self.label(tick)) for tick in self.ticks)
        return self.select_ticks(max_width + 4, axis_length)

    def select_ticks(self, min_spacing: float, axis_length: float) -> Sequence[float]:
        """Return evenly strided ticks that are at least `min_spacing` apart, including any zero."""
        stride = math.ceil(min_spacing * (len(self.ticks) - 1) / axis_length)
        start = self.ticks.index(0) % stride if 0 in self.ticks else 0
        return self.ticks[start::stride]


UNIT_SCALE = Scale.from_values([0, 1])


@dataclass(frozen=True)
class Shape:
    """An SVG path. `role` selects its style in `html/chart.html`."""

    role: str
    path: str


@dataclass(frozen=True)
class Label:
    """A text element at (`x`, `y`), in drawing units."""

    text: str
    x: float
    y: float
    anchor: TextAnchor = "middle"
    colour: str = "muted"
    turned: bool = False  # rotated by 90° anticlockwise
    size: float = FONT_SIZE

    @property
    def needs_shaping(self) -> bool:
        """Whether the text has right-to-left or combining characters, as in Arabic or Hindi."""
        return any(
            unicodedata.bidirectional(character) in ("R", "AL")
            or unicodedata.category(character)[0] == "M"
            for character in self.text
        )


@dataclass
class Drawing:
    """A canvas with shapes and labels in painting order."""

    width: float
    height: float
    shapes: list[Shape] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)

    def add_path(self, role: str, path: str) -> None:
        """Append `path`. Consecutive paths with one `role` are merged, which renders faster."""
        if self.shapes and self.shapes[-1].role == role:
            path = self.shapes.pop().path + path
        if path:
            self.shapes.append(Shape(role, path))

    def add_legend(self, entries: Iterable[tuple[str, str]], left: float = 0) -> None:
        """Extend the drawing downwards with a legend of (role, name) `entries`."""
        x = self.width
        self.height += 4  # padding below the axis title
        for role, full_name in entries:
            name = truncate_to_width(full_name, self.width - left - 20)
            entry_width = 19 + estimate_text_width(name)
            if x + entry_width > self.width:
                x, self.height = left, self.height + LINE_HEIGHT
            self.add_legend_entry(role, name, x, self.height - 6)
            x = round(x + entry_width + 7, 1)

    def add_legend_entry(self, role: str, name: str, x: float, y: float) -> None:
        """Draw a sample of `role` that starts at (`x`, `y`), followed by `name`."""
        is_dot = role.endswith(("point", "dot"))
        self.add_path(role, _build_circle_path(x + 8, y, 3) if is_dot else f"M{x:g} {y:g}h16")
        self.labels.append(Label(name, x + 19, y + 3.2, "start"))


@dataclass(frozen=True)
class Panel:
    """A rectangular plotting area of `drawing`, with the scales `x` and `y`."""

    drawing: Drawing
    x: Scale
    y: Scale
    left: float
    right: float
    top: float
    bottom: float

    def transform_x(self, x: float) -> float:
        return self.x.place(x, self.left, self.right)

    def transform_y(self, y: float) -> float:
        return self.y.place(y, self.bottom, self.top)

    def draw_line(self, role: str, xs: Iterable[float], ys: Iterable[float | None]) -> None:
        """Draw a polyline in data coordinates, with a gap at each None in `ys`."""
        path, command = "", "M"
        for x, y in zip(xs, ys, strict=True):
            if y is not None:
                path += f"{command}{self.transform_x(x):g} {self.transform_y(y):g}"
            command = "M" if y is None else "L"
        self.drawing.add_path(role, path)

    def draw_point(self, role: str, x: float | None, y: float | None, radius: float = 2.4) -> None:
        """Draw a circle in data coordinates, unless `x` or `y` is None."""
        if x is not None and y is not None:
            path = _build_circle_path(self.transform_x(x), self.transform_y(y), radius)
            self.drawing.add_path(role, path)

    def draw_y_axis(self) -> None:
        """Draw a grid line at each y tick, and the tick labels that fit."""
        labelled_ticks = self.y.select_ticks(LINE_HEIGHT, self.bottom - self.top)
        for tick in self.y.ticks:
            y = self.transform_y(tick)
            self.drawing.add_path("grid", f"M{self.left:g} {y:g}H{self.right:g}")
            if tick in labelled_ticks:
                self.drawing.labels.append(Label(self.y.label(tick), self.left - 3, y + 3, "end"))

    def draw_x_axis(self, ticks: Iterable[tuple[float, str]] | None = None) -> None:
        """Draw the x axis with (value, label) `ticks`, which default to those of the scale."""
        if ticks is None:
            ticks = [(tick, self.x.label(tick)) for tick in self.x.labelled(self.right - self.left)]
        self.drawing.add_path("axis", f"M{self.left:g} {self.bottom:g}H{self.right:g}")
        for tick, text in ticks:
            x = self.transform_x(tick)
            self.drawing.add_path("axis", f"M{x:g} {self.bottom:g}v3")
            self.drawing.labels.append(Label(text, x, self.bottom + 13))


def create_panel(
    x: Scale,
    y: Scale,
    x_title: str,
    y_title: str,
    width: float = THIRD_WIDTH,
    height: float = 170,
    x_ticks: Iterable[tuple[float, str]] | None = None,
) -> Panel:
    """Return the only panel of a new drawing, with both axes and their titles drawn."""
    left = round(17 + max(estimate_text_width(y.label(tick)) for tick in y.ticks))
    right = width - max(8, estimate_text_width(x.label(x.ticks[-1])) / 2)
    panel = Panel(Drawing(width, height), x, y, left, round(right), top=6, bottom=height - 30)
    panel.draw_y_axis()
    panel.draw_x_axis(x_ticks)
    panel.drawing.labels += [
        Label(truncate_to_width(x_title, right - left), round((left + right) / 2), height - 4),
        Label(truncate_to_width(y_title, 150), 8, (height - 24) / 2, turned=True),
    ]
    return panel


def create_square_panel(x_title: str, y_title: str, legend: Sequence[tuple[str, str]]) -> Panel:
    """Return a square panel with unit scales, above a line for each (role, name) in `legend`.

    The drawing is widened so that its exported image, which adds a title, is square too.
    """
    side, top = max(_MIN_SQUARE_SIDE, *(round(estimate_text_width(name)) for _, name in legend)), 6
    height = top + side + 34 + LINE_HEIGHT * len(legend)
    drawing = Drawing(height + _EXPORT_TITLE_HEIGHT, height)
    left = round((drawing.width - side) / 2) + 12
    panel = Panel(drawing, UNIT_SCALE, UNIT_SCALE, left, left + side, top, top + side)
    panel.draw_y_axis()
    panel.draw_x_axis()
    drawing.labels += [
        Label(x_title, left + side / 2, top + side + 26),
        Label(y_title, left - 24, top + side / 2, turned=True),
    ]
    for k, (role, name) in enumerate(legend):
        drawing.add_legend_entry(role, name, left, top + side + 40 + k * LINE_HEIGHT)
    return panel


def estimate_text_width(text: str, font_size: float = FONT_SIZE) -> float:
    """Estimate the width of `text` in drawing units, counting capitals as 25% wider."""
    capital_count = sum(map(str.isupper, text))
    return (measure_display_width(text) + 0.25 * capital_count) * _CHARACTER_WIDTH * font_size


def truncate_to_width(text: str, max_width: float, font_size: float = FONT_SIZE) -> str:
    """Truncate `text` until its estimated width is at most `max_width`."""
    length = min(len(text), int(max_width / (_CHARACTER_WIDTH * font_size)) + 1)
    while length > 3 and estimate_text_width(truncate_middle(text, length), font_size) > max_width:
        length -= 1
    return truncate_middle(text, length)


def _build_circle_path(x: float, y: float, radius: float) -> str:
    arc = f"a{radius} {radius} 0 1 0"
    return f"M{x - radius:.1f} {y:g}{arc} {2 * radius} 0{arc} {-2 * radius} 0z"
