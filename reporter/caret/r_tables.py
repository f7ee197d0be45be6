"""Console layout of matrices and vectors, identical to R's."""

import re
import unicodedata
from collections.abc import Sequence

from reporter.formatting import escape_unprintable

MAX_PRINT = 99_999  # R's default for options(max.print)
_ESCAPE_SEQUENCE = re.compile(r"\\([\\abtnvfr]|[0-3][0-7]{2}|u[0-9a-f]{4})")


def measure_display_width(text: str) -> int:
    """Return the number of console columns that `text` occupies, by R's rules."""
    if text.isascii():
        return len(text)
    return sum(map(_measure_character_width, text))


def _measure_character_width(character: str) -> int:
    # Unlike wcwidth, R gives a column to the vowel signs of Indic scripts.
    if unicodedata.category(character) in ("Mn", "Me", "Cf") and character != "\N{SOFT HYPHEN}":
        return 0
    return 2 if unicodedata.east_asian_width(character) in ("W", "F") else 1


def escape_r_string(text: str) -> str:
    """Escape backslashes and unprintable characters, as R does when it prints a label."""
    return escape_unprintable(text.replace("\\", "\\\\"))


def unescape_r_string(text: str) -> str:
    """Return the label that R printed as `text`."""
    return _ESCAPE_SEQUENCE.sub(lambda escape: escape[0].encode().decode("unicode_escape"), text)


def count_visible_rows(row_count: int, column_count: int) -> int:
    """Return the number of rows that R prints within its `max.print` limit."""
    return min(row_count, MAX_PRINT // column_count)


def format_r_matrix(
    columns: Sequence[Sequence[str]],
    row_names: Sequence[str],
    column_names: Sequence[str],
    width: int,
    *,
    axis_names: Sequence[str] | None = None,
    align_left: bool = False,
    gap: int = 1,
) -> str:
    """Lay out formatted `columns` as R prints a matrix.

    Columns that exceed `width` wrap into further panels, each of which repeats the row names.
    """
    visible_row_count = count_visible_rows(len(row_names), len(columns))
    row_headers, header_width = _format_row_headers(
        row_names, axis_names[0] if axis_names else None
    )

    panels: list[list[list[str]]] = []
    line_width = 0
    for name, cells in zip(map(escape_r_string, column_names), columns, strict=True):
        column_width = max(measure_display_width(name), *map(measure_display_width, cells))
        if not panels or line_width + column_width + gap >= width:
            panels.append([row_headers[: visible_row_count + 1]])
            line_width = header_width
        panels[-1].append(
            [
                _pad_text(cell, column_width, align_left)
                for cell in (name, *cells[:visible_row_count])
            ]
        )
        line_width += column_width + gap

    lines = []
    for panel in panels:
        if axis_names:
            lines.append(" " * header_width + escape_unprintable(axis_names[1]))
        lines += [(" " * gap).join(row) for row in zip(*panel, strict=True)]
    if omitted_count := len(row_names) - visible_row_count:
        noun = "row" if omitted_count == 1 else "rows"
        lines.append(
            f""" [ reached 'max' / getOption("max.print") -- omitted {omitted_count} {noun} ]"""
        )
    return "\n".join(lines)


def _format_row_headers(row_names: Sequence[str], axis_name: str | None) -> tuple[list[str], int]:
    """Return the padded corner cell and row names, and their common width."""
    names = [escape_r_string(name) for name in row_names]
    max_name_width = max(map(measure_display_width, names))
    corner = escape_unprintable(axis_name or "")
    indent = 0 if axis_name is None else max(2, measure_display_width(corner) - max_name_width)
    header_width = indent + max_name_width
    # R pads this one name by its byte length, not by its display width.
    padded_corner = corner + " " * (header_width - len(corner.encode()))
    padded_names = [_pad_text(" " * indent + name, header_width, align_left=True) for name in names]
    return [padded_corner, *padded_names], header_width


def format_r_pairs(
    pairs: Sequence[Sequence[str]], width: int, *, separate_colon: bool = False
) -> str:
    """Lay out caret's `name : value` lines as an unnamed matrix. An empty pair is a blank line."""
    column_width = max(len(pair[0]) for pair in pairs if pair)
    names = [pair[0].rjust(column_width) if pair else "" for pair in pairs]
    values = [escape_r_string(pair[1]) if pair else "" for pair in pairs]
    if separate_colon:
        columns = [names, [":" if name else "" for name in names], values]
    else:
        columns = [[f"{name} :" if name else "" for name in names], values]
    return format_r_matrix(columns, [""] * len(pairs), [""] * len(columns), width, align_left=True)


def format_r_named_vector(names: Sequence[str], values: Sequence[str], width: int) -> str:
    """Lay out `names` above `values` in equal-width columns, wrapping at `width`."""
    column_width = max(map(len, [*names, *values]))
    columns_per_line = max(width // (column_width + 1), 1)
    lines = []
    for start in range(0, len(names), columns_per_line):
        for texts in (names, values):
            lines.append(
                "".join(
                    f"{text:>{column_width}} " for text in texts[start : start + columns_per_line]
                )
            )
    return "\n".join(lines)


def _pad_text(text: str, column_width: int, align_left: bool) -> str:
    padding = " " * (column_width - measure_display_width(text))
    return text + padding if align_left else padding + text
