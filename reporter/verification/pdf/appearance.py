"""A conservative model of what an annotation's appearance streams paint.

Each painted shape is reduced to its bounding box and the proportion of the page's contrast that
remains under it. A colour or blend mode that is not modelled counts as opaque.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import batched
from typing import Any, Literal

from pypdf import Transformation
from pypdf.generic import ContentStream, StreamObject

from reporter.verification.pdf.objects import Rectangle, get_entry, read_numbers

type MarkKind = Literal["shape", "text", "image"]

_MAX_OPERATIONS = 20_000  # for one annotation; this also terminates a form that draws itself
_IDENTITY = (1, 0, 0, 1, 0, 0)
_DARKENING_BLEND_MODES = ("/Multiply", "/Darken")
_NORMAL_BLEND_MODES = ("/Normal", "/Compatible")
_DEVICE_COLOR_SPACES = {"/DeviceGray", "/DeviceRGB", "/DeviceCMYK", "/CalRGB", "/ICCBased"}
_FILL_OPERATORS = {"f", "F", "f*", "B", "B*", "b", "b*"}
_STROKE_OPERATORS = {"S", "s", "B", "B*", "b", "b*"}
_TEXT_OPERATORS = {"Tj", "TJ", "'", '"'}


@dataclass(frozen=True)
class Mark:
    """One painted shape, text or image."""

    kind: MarkKind
    box: Rectangle
    transmittance: float = 0  # the proportion of the underlying contrast that remains
    luminance: float = 0  # from 0 for black to 1 for white


@dataclass(frozen=True)
class _Paint:
    luminance: float = 0
    opacity: float = 1
    has_device_colors: bool = True  # false if the operands of `sc` are not gray, RGB or CMYK


@dataclass(frozen=True)
class _GraphicsState:
    matrix: Transformation
    fill: _Paint = _Paint()
    stroke: _Paint = _Paint()
    line_width: float = 1
    blend_mode: str = "/Normal"
    # The enclosing transparency groups are composited with these, whatever their content sets.
    group_opacity: float = 1
    is_group_darkening: bool = False


def list_appearance_streams(annotation: Any) -> list[Any]:
    """Return the normal, rollover and down appearances of `annotation`, in all their states."""
    entries = [get_entry(annotation, "/AP", key) for key in ("/N", "/R", "/D")]
    streams = []
    for entry in entries:
        if isinstance(entry, StreamObject):
            streams.append(entry)
        elif entry is not None:
            streams += [entry[state] for state in entry]
    return streams


def list_marks(stream: Any, rectangle: Rectangle) -> list[Mark]:
    """Return what the appearance `stream` paints when it is fitted to `rectangle`."""
    form_matrix = _read_matrix(get_entry(stream, "/Matrix", default=_IDENTITY))
    box = _transform_points(Rectangle.from_coordinates(stream["/BBox"]).corners, form_matrix)
    matrix = (
        Transformation()
        .translate(-box.left, -box.bottom)
        .scale(rectangle.width / (box.width or 1), rectangle.height / (box.height or 1))
        .translate(rectangle.left, rectangle.bottom)
    )
    return list(_Interpreter(rectangle).iter_marks(stream, _GraphicsState(matrix), None))


def compute_luminance(components: Sequence[float]) -> float:
    """Return the luma of a gray, RGB or CMYK colour, or 0 for any other number of components."""
    match [min(max(component, 0), 1) for component in components]:
        case [gray]:
            return gray
        case [red, green, blue]:
            return 0.3 * red + 0.59 * green + 0.11 * blue
        case [cyan, magenta, yellow, black]:
            return compute_luminance([1 - cyan, 1 - magenta, 1 - yellow]) * (1 - black)
    return 0


def compute_transmittance(luminance: float, opacity: float, *, is_darkening: bool) -> float:
    """Return the proportion of contrast that remains under a colour."""
    return 1 - min(max(opacity, 0), 1) * (1 - luminance if is_darkening else 1)


class _Interpreter:
    """Executes the content streams of one appearance."""

    def __init__(self, rectangle: Rectangle) -> None:
        self._rectangle = rectangle
        self._operation_count = 0

    def iter_marks(self, form: Any, state: _GraphicsState, resources: Any) -> Iterator[Mark]:
        """Yield the marks of the form XObject `form`, which inherits `state` and `resources`."""
        resources = get_entry(form, "/Resources", default=resources)
        form_matrix = _read_matrix(get_entry(form, "/Matrix", default=_IDENTITY))
        state = replace(state, matrix=form_matrix.transform(state.matrix))
        saved_states: list[_GraphicsState] = []
        subpaths: list[list[tuple[float, ...]]] = []
        for operands, encoded_operator in ContentStream(form, None).operations:
            self._operation_count += 1
            if self._operation_count > _MAX_OPERATIONS:
                raise ValueError(f"the appearance has over {_MAX_OPERATIONS} operations")
            match operator := encoded_operator.decode("latin-1"):
                case "q":
                    saved_states.append(state)
                case "Q":
                    state = saved_states.pop() if saved_states else state
                case "re":
                    x, y, width, height = read_numbers(operands)
                    subpaths.append([*Rectangle(x, y, x + width, y + height).corners])
                case "m" | "l" | "c" | "v" | "y":
                    if operator == "m":
                        subpaths.append([])
                    subpaths[-1] += batched(read_numbers(operands), 2, strict=True)
                case _ if operator in {"n", *_FILL_OPERATORS, *_STROKE_OPERATORS}:
                    yield from _iter_path_marks(subpaths, operator, state)
                    subpaths = []
                case _ if operator in _TEXT_OPERATORS:
                    yield Mark("text", self._rectangle)
                case "sh" | "INLINE IMAGE":
                    yield Mark("image", self._rectangle)
                case "Do":
                    yield from self._iter_xobject_marks(operands[0], state, resources)
                case _:
                    state = _update_state(state, operator, operands, resources)

    def _iter_xobject_marks(
        self, name: str, state: _GraphicsState, resources: Any
    ) -> Iterator[Mark]:
        xobject = get_entry(resources, "/XObject", name)
        if get_entry(xobject, "/Subtype") != "/Form":
            yield Mark("image", self._rectangle)
            return
        if get_entry(xobject, "/Group", "/S") == "/Transparency":
            if state.blend_mode not in (*_NORMAL_BLEND_MODES, *_DARKENING_BLEND_MODES):
                yield Mark("image", self._rectangle)
            state = replace(
                state,
                fill=replace(state.fill, opacity=1),
                stroke=replace(state.stroke, opacity=1),
                blend_mode="/Normal",
                group_opacity=state.group_opacity * min(state.fill.opacity, 1),
                is_group_darkening=_is_darkening(state),
            )
        yield from self.iter_marks(xobject, state, resources)


def _iter_path_marks(
    subpaths: Sequence[Sequence[Sequence[float]]], operator: str, state: _GraphicsState
) -> Iterator[Mark]:
    scale = math.hypot(*state.matrix.ctm[:4]) / math.sqrt(2)
    for points in subpaths:
        box = _transform_points(points, state.matrix)
        if operator in _FILL_OPERATORS:
            yield _build_shape_mark(box, state.fill, state)
        if operator in _STROKE_OPERATORS:
            stroke_box = box.add_margin(scale * abs(state.line_width) / 2)
            yield _build_shape_mark(stroke_box, state.stroke, state)


def _build_shape_mark(box: Rectangle, paint: _Paint, state: _GraphicsState) -> Mark:
    if state.blend_mode not in (*_NORMAL_BLEND_MODES, *_DARKENING_BLEND_MODES):
        return Mark("image", box)
    opacity = paint.opacity * state.group_opacity
    transmittance = compute_transmittance(
        paint.luminance, opacity, is_darkening=_is_darkening(state)
    )
    return Mark("shape", box, transmittance, paint.luminance)


def _is_darkening(state: _GraphicsState) -> bool:
    return state.is_group_darkening or state.blend_mode in _DARKENING_BLEND_MODES


def _update_state(
    state: _GraphicsState, operator: str, operands: Any, resources: Any
) -> _GraphicsState:
    """Return `state` after `operator`. An operator that cannot hide content has no effect."""
    paint = state.stroke if operator.isupper() else state.fill
    match operator:
        case "cm":
            return replace(state, matrix=_read_matrix(operands).transform(state.matrix))
        case "w":
            return replace(state, line_width=float(operands[0]))
        case "gs":
            return _apply_parameters(state, get_entry(resources, "/ExtGState", operands[0]))
        case "g" | "G" | "rg" | "RG" | "k" | "K":
            paint = _Paint(compute_luminance(read_numbers(operands)), paint.opacity)
        case "cs" | "CS":
            space = get_entry(resources, "/ColorSpace", operands[0], default=operands[0])
            family = str(space[0] if isinstance(space, list) else space)
            paint = _Paint(0, paint.opacity, family in _DEVICE_COLOR_SPACES)
        case "sc" | "SC" | "scn" | "SCN" if paint.has_device_colors:
            paint = replace(paint, luminance=compute_luminance(read_numbers(operands)))
    return replace(state, stroke=paint) if operator.isupper() else replace(state, fill=paint)


def _apply_parameters(state: _GraphicsState, parameters: Any) -> _GraphicsState:
    """Apply a graphics state parameter dictionary to `state`."""
    fill_opacity = float(get_entry(parameters, "/ca", default=state.fill.opacity))
    stroke_opacity = float(get_entry(parameters, "/CA", default=state.stroke.opacity))
    return replace(
        state,
        fill=replace(state.fill, opacity=fill_opacity),
        stroke=replace(state.stroke, opacity=stroke_opacity),
        line_width=float(get_entry(parameters, "/LW", default=state.line_width)),
        blend_mode=str(get_entry(parameters, "/BM", default=state.blend_mode)),
    )


def _read_matrix(array: Any) -> Transformation:
    a, b, c, d, e, f = read_numbers(array)
    return Transformation((a, b, c, d, e, f))


def _transform_points(points: Sequence[Sequence[float]], matrix: Transformation) -> Rectangle:
    return Rectangle.from_points(matrix.apply_on((x, y)) for x, y in points)
