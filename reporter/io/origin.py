"""The provenance of an input: its name, digest and skipped lines."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

MAX_LINE_NUMBERS = 20
EXCLUDED_ROW_REASONS = ("repeated header", "footnote", "total")  # these count as rows read

type SkipReason = Literal[
    "blank", "above header", "repeated header", "footnote", "total", "skip_rows"
]


class SkippedLines(NamedTuple):
    """The lines of a text file or sheet that were skipped for one reason."""

    reason: SkipReason
    line_count: int
    line_numbers: tuple[int, ...]  # 1-based; at most the first MAX_LINE_NUMBERS


@dataclass(frozen=True)
class InputOrigin:
    """The source of the input. Reports show `name`, which has no directory, and never `path`."""

    name: str
    sha256: str | None = None
    path: Path | None = None
    table: Mapping[str, object] | None = None  # the options that read a confusion table again
    skipped_lines: tuple[SkippedLines, ...] = ()


def count_excluded_lines(*origins: InputOrigin | None) -> int:
    """Return the number of skipped lines of `origins` that count as rows read."""
    return sum(
        lines.line_count
        for origin in filter(None, origins)
        for lines in origin.skipped_lines
        if lines.reason in EXCLUDED_ROW_REASONS
    )
