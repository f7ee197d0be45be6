"""The measurements and text splitting that the Word templates need. Lengths are in twips."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from reporter.document.drawing import FULL_WIDTH, estimate_text_width
from reporter.errors import InputError

TWIPS_PER_POINT = 20
_PAPER_SIZES = {"a4": (11906, 16838), "letter": (12240, 15840)}
_MAX_COLUMNS = 63
_FIELD_GAP = 200
_MIN_FONT_SIZE = 10  # in half points
_RIGHT_TO_LEFT = "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"
# A run includes the spaces, digits and punctuation between its letters, but no quote around a name.
_RIGHT_TO_LEFT_RUN_PATTERN = re.compile(
    f"([{_RIGHT_TO_LEFT}](?:[^A-Za-z‘’\u200e]*[{_RIGHT_TO_LEFT}])?)"
)


@dataclass(frozen=True)
class PageLayout:
    """The size of the paper, with the margins of the PDF."""

    width: int
    height: int
    top_margin: int = 907
    side_margin: int = 1020
    bottom_margin: int = 1077

    @classmethod
    def from_paper(cls, paper: str) -> PageLayout:
        return cls(*_PAPER_SIZES[paper])

    @property
    def text_width(self) -> int:
        return self.width - 2 * self.side_margin

    def fit_drawing(self, width: float, height: float, max_width: float) -> tuple[int, int]:
        """Convert a size in drawing units, reduced to fit `max_width` and a captioned page."""
        max_height = 0.85 * (self.height - self.top_margin - self.bottom_margin)
        scale = min(self.text_width / FULL_WIDTH, max_width / width, max_height / height)
        return round(width * scale), round(height * scale)


def distribute_width(percentages: Iterable[float | None], total: int) -> list[int]:
    """Return the width of each column. Those with no percentage share the remainder equally."""
    requested = list(percentages)
    if len(requested) > _MAX_COLUMNS:
        raise InputError(
            f"a Word table can have at most {_MAX_COLUMNS} columns, but one has {len(requested)}; "
            "split the table in `notes=`, or save the report in another format"
        )
    flexible_count = sum(not percentage for percentage in requested)
    remainder = 100 - sum(percentage or 0 for percentage in requested)
    # The columns are scaled down together if the fixed ones leave too little for the others.
    shares = [percentage or max(remainder / flexible_count, 3) for percentage in requested]
    return [int(total * share / sum(shares)) for share in shares]


def fit_font_size(texts: Iterable[str], width: int, max_size: int) -> int:
    """Return the size in half points, up to `max_size`, at which each word fits in `width`."""
    ems = max([1, *(estimate_text_width(word, 1) for text in texts for word in text.split(" "))])
    return max(min(int(2 * width / TWIPS_PER_POINT / ems), max_size), _MIN_FONT_SIZE)


def wrap_fields(fields: Sequence[tuple[str, str]], total: int) -> list[list[tuple[str, str, int]]]:
    """Break (name, value) `fields` into lines of (name, value, width) that fill `total`."""
    lines: list[list[tuple[str, str, int]]] = []
    free_width = 0
    for name, value in fields:
        points = max(estimate_text_width(name.upper(), 7.4), estimate_text_width(value, 9))
        width = min(round(points * TWIPS_PER_POINT) + _FIELD_GAP, total)
        if width > free_width:
            lines.append([])
            free_width = total
        lines[-1].append((name, value, width))
        free_width -= width
    return [
        [*head, (name, value, total - sum(width for _, _, width in head))]
        for *head, (name, value, _) in lines
    ]


def split_by_direction(text: Markup) -> list[tuple[Markup, bool]]:
    """Split escaped `text` into (run, is right to left) pairs. Word needs the direction."""
    runs = _RIGHT_TO_LEFT_RUN_PATTERN.split(text)
    return [(Markup(run), k % 2 == 1) for k, run in enumerate(runs) if run]
