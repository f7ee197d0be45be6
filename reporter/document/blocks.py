"""The format-independent blocks that sections consist of and that templates render.

Users' templates read the blocks, so each `kind` and the names and literal values of the fields
and methods are public. The class names are not.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import ClassVar, Literal

from reporter.caret.r_tables import measure_display_width
from reporter.document.drawing import FULL_WIDTH, Drawing, Scale
from reporter.schema.verdicts import Finding

# HTML and PDF include every block. Markdown omits "pages only", and text also "not in text".
Visibility = Literal["everywhere", "not in text", "pages only"]
Tone = Literal["plain", "strong", "quiet", "good", "bad"]

# Matches scripts other than Latin, Greek and Cyrillic, which the monospace font lacks.
_FALLBACK_SCRIPT_PATTERN = re.compile("[\u0530-\u1dff\u2e80-\U0010ffff]+")
_CARET_HEADER_PATTERN = re.compile(r" +(Reference$|Class: )")


@dataclass(frozen=True)
class Block:
    """The base class of all blocks. `shown` selects the formats that include the block."""

    kind: ClassVar[str]  # the name of the template macro that renders the block
    shown: Visibility = field(default="everywhere", kw_only=True)


@dataclass(frozen=True)
class NumberedBlock(Block):
    """A block with a caption number, such as "Table 2", which `build_outline` assigns."""

    number: str = field(default="", kw_only=True)


@dataclass(frozen=True)
class Heading(Block):
    """A subheading within a section."""

    kind = "heading"
    text: str


@dataclass(frozen=True)
class TextBlock(Block):
    """A paragraph of generated plain text."""

    kind = "prose"
    text: str
    style: Literal["intro", "note"] = "intro"


@dataclass(frozen=True)
class ErrorBar:
    """An estimate and its confidence interval, drawn on the scale of its table column."""

    estimate: float
    lower: float | None = None
    upper: float | None = None


@dataclass(frozen=True)
class Cell:
    """A table cell, with optional secondary text in `detail` and an error bar in `strip`."""

    text: str = ""
    detail: str = ""
    tone: Tone = "plain"
    strip: ErrorBar | None = None
    is_beyond_chance: bool = False  # marks a significant difference in formats without bold


@dataclass(frozen=True)
class Column:
    """A table column. `holds` is its content type, where "strips" denotes error bars."""

    title: str = ""
    holds: Literal["labels", "numbers", "words", "strips"] = "numbers"
    width: float | None = None  # in percent; columns with None divide the remainder equally
    scale: Scale | None = None  # the axis of the error bars
    shown: Visibility = "everywhere"

    @property
    def strip_width(self) -> int:
        """The width of the error bar axis, in drawing units."""
        return round((self.width or 20) / 100 * FULL_WIDTH) - 10

    def place(self, value: float) -> float:
        """Return the x coordinate of `value`, within margins for the outer tick labels."""
        return self.scale.place(value, 12, self.strip_width - 12) if self.scale else 0


@dataclass(frozen=True)
class Row:
    """A table row. The style "sum" emphasizes it, and "under" nests it in the previous row."""

    cells: Sequence[Cell]
    style: Literal["plain", "sum", "under"] = "plain"


@dataclass(frozen=True)
class Table(NumberedBlock):
    """A table with an explanatory `legend`, and caveats in `notes` that every format includes."""

    kind = "table"
    title: str
    columns: Sequence[Column]
    rows: Sequence[Row]
    legend: str = ""
    notes: Sequence[str] = ()
    style: Literal["plain", "headline", "glossary"] = "plain"

    @property
    def is_short(self) -> bool:
        """Whether the table and a heading fit in a third of a page, and so must not be split."""
        line_count = sum(1.6 if any(cell.detail for cell in row.cells) else 1 for row in self.rows)
        return line_count <= 10


@dataclass(frozen=True)
class Figure(NumberedBlock):
    """A chart with the title, alternative text and data needed to export it separately."""

    kind = "figure"
    name: str  # the key for `report.chart`
    title: str
    description: str  # the alternative text
    drawing: Drawing
    data: Mapping[str, Sequence[object]]  # the plotted values, by column name
    legend: str = ""
    # Draws the chart for export, if it must then show what the rest of the report states.
    draw_standalone: Callable[[], Drawing] | None = field(default=None, compare=False)
    # The data of other series in the drawing, each of which `report.chart` gives under its name.
    other_data: Mapping[str, Mapping[str, Sequence[object]]] = field(default_factory=dict)


@dataclass(frozen=True)
class MatrixCell:
    """A shaded cell of a `Matrix`."""

    text: str
    shade: str  # a palette key, or "empty"
    detail: str = ""
    name: str = ""


@dataclass(frozen=True)
class Matrix(NumberedBlock):
    """A heatmap with a row for each actual class and a column for each predicted class."""

    kind = "matrix"
    title: str
    row_names: Sequence[str]
    column_names: Sequence[str]
    squares: Sequence[Sequence[MatrixCell]]
    holds: Literal["counts", "shares"]
    label_width: float  # in percent
    letters: Sequence[str] = ()  # column headers for HTML and PDF when the names are too wide
    lead: str = ""  # a text summary of the matrix
    legend: str = ""


@dataclass(frozen=True)
class HorizontalGroup(Block):
    """Blocks that HTML and PDF render side by side, and other formats in sequence."""

    kind = "beside"
    blocks: Sequence[Block]


@dataclass(frozen=True)
class KeyValueList(Block):
    """A list of (name, value) pairs."""

    kind = "facts"
    pairs: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class HeaderField:
    """A property of the evaluated data, shown in the report header."""

    name: str
    value: str
    phrase: str  # the inline form; empty if the phrase of another field includes the value


@dataclass(frozen=True)
class ReportHeader(Block):
    """The title, date and metadata at the top of the summary page."""

    kind = "masthead"
    title: str
    date: str
    about: Sequence[tuple[str, str]]  # the items of the `about` argument
    judged: Sequence[HeaderField]


@dataclass(frozen=True)
class RequirementRow:
    """The status of one requirement, with its description in `words`."""

    met: bool
    words: str
    rule: str  # the expression as the user typed it
    outcome: str


@dataclass(frozen=True)
class Verdict(Block):
    """The overall result in `ruling`, followed by the status of each requirement."""

    kind = "verdict"
    ruling: str
    alert: str  # lists the serious findings
    is_clear: bool  # true if every requirement is met and no finding is serious
    rules: Sequence[RequirementRow]
    remark: str = ""

    @property
    def words_width(self) -> float:
        """The width of the description column in percent, balanced against the outcome column."""
        description_length = max(len(rule.words or rule.rule) for rule in self.rules)
        outcome_length = max(len(rule.outcome) for rule in self.rules)
        proportional_width = 91 * description_length / (description_length + outcome_length)
        required_width = 0.85 * description_length + 4
        return min(max(min(proportional_width, required_width), 40), 62)


@dataclass(frozen=True)
class FindingList(Block):
    """A list of findings with their severities."""

    kind = "findings"
    findings: Sequence[Finding]


@dataclass(frozen=True)
class PreformattedText(Block):
    """Monospace text whose column alignment must be preserved."""

    kind = "console"
    lines: Sequence[str]
    labels: Sequence[str] = ()  # class names in `lines` that `runs` must not split

    @property
    def width(self) -> int:
        """The display width of the longest line."""
        return max(map(measure_display_width, self.lines), default=0)

    @property
    def stanzas(self) -> list[list[str]]:
        """The lines, grouped at allowed page breaks: after a blank line or before a header row."""
        groups: list[list[str]] = []
        for previous, line in pairwise(["", *self.lines]):
            if not previous.strip() or _CARET_HEADER_PATTERN.match(line):
                groups.append([])
            groups[-1].append(line)
        return groups

    def runs(self, line: str) -> list[tuple[str, int | None]]:
        """Split `line` into (text, display width) pairs.

        The width is None unless the text needs a fallback font. The template renders such text in
        a box of that width, which also stops a right-to-left label from reordering the adjacent
        numbers.
        """
        labels = sorted(filter(_FALLBACK_SCRIPT_PATTERN.search, self.labels), key=len, reverse=True)
        pattern = "|".join([*map(re.escape, labels), _FALLBACK_SCRIPT_PATTERN.pattern])
        runs = re.split(f"({pattern})", line)
        return [(run, measure_display_width(run) if k % 2 else None) for k, run in enumerate(runs)]


@dataclass(frozen=True)
class SignatureForm(Block):
    """The approval form, with a signature line for each role in `signers`."""

    kind = "signoff"
    decisions: ClassVar[Sequence[str]] = ("Approved", "Approved with conditions", "Rejected")
    signers: Sequence[str]


@dataclass(frozen=True)
class Span:
    """A run of the author's text with uniform inline formatting."""

    text: str
    strong: bool = False
    emphasis: bool = False
    code: bool = False
    link: str | None = None


@dataclass(frozen=True)
class Paragraph(Block):
    """A paragraph of the author's notes."""

    kind = "paragraph"
    spans: Sequence[Span]


@dataclass(frozen=True)
class ListBlock(Block):
    """An ordered list that is numbered from `start`, or a bullet list if `start` is None."""

    kind = "bullets"
    items: Sequence[Sequence[Block]]
    start: int | None = None


@dataclass(frozen=True)
class BlockQuote(Block):
    """A block quote in the author's notes."""

    kind = "quotation"
    blocks: Sequence[Block]


@dataclass(frozen=True)
class AuthorNote(Block):
    """A container that distinguishes the author's text from generated text."""

    kind = "authored"
    label: str
    blocks: Sequence[Block]


def iter_blocks(blocks: Sequence[Block]) -> Iterator[Block]:
    """Yield `blocks` in reading order, with each `HorizontalGroup` flattened."""
    for block in blocks:
        yield from block.blocks if isinstance(block, HorizontalGroup) else [block]
