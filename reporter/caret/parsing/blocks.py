"""Detection and parsing of caret's printed blocks in a document."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import Literal

from reporter.caret.choices import Norm
from reporter.caret.matrix import has_transposed_axis_names
from reporter.caret.parsing.lines import (
    Line,
    LineCursor,
    MalformedBlockError,
    read_lines,
    strip_line_prefix,
)
from reporter.caret.parsing.statistics import (
    PrintedStatistics,
    is_caret_specific_line,
    parse_statistic_name,
    read_average_accuracy,
    read_statistics,
)
from reporter.caret.parsing.table import (
    PrintedTable,
    check_not_first_panel,
    check_percentages,
    check_standalone_table,
    count_trailing_cells,
    read_table,
)
from reporter.errors import InputError

_TITLE = re.compile(
    r"Confusion\s+Matrix\s+and\s+Statistics"
    r"|(?P<scheme>(Adaptive\w* )?(Cross-Validated|Bootstrapped|Repeated Train/Test|Rolling Fore)"
    r".{0,80}\)) Confusion Matrix"
)
_COMMENT_PREFIX = re.compile(r"\s*#+[>']?( |$)|#+")  # an indented #1 is a class
_PREFIX_CHARACTERS = re.compile(r"[\s#>'%/|*]*")
_MAX_PRINT_NOTICE = "max.print"
_EXPECTED_REMAINDER = "the rest of the table, or its statistics"


@dataclass(frozen=True)
class Resampling:
    """The resampling scheme and normalization that a resampled block's heading states."""

    scheme: str  # such as "Bootstrapped (25 reps)"
    norm: Norm


@dataclass(frozen=True)
class Block:
    """One parsed block: its table, its statistics and the line on which it starts."""

    line_number: int
    table: PrintedTable
    statistics: PrintedStatistics
    resampling: Resampling | None
    has_title: bool

    @property
    def norm(self) -> Norm:
        return self.resampling.norm if self.resampling else "none"

    @property
    def is_rounded(self) -> bool:
        """Whether the cells are proportions, averages or weights, and therefore inexact."""
        # Large weights print without decimals, but caret gives them no interval.
        overall = {printed.key: printed.text for printed in self.statistics.overall}
        is_interval_missing = overall.get("AccuracyLower") == "NA"
        return not self.table.has_integer_cells or self.norm != "none" or is_interval_missing

    @property
    def repeats_rows(self) -> bool:
        """Whether a row can be counted repeatedly; only plain cross-validation excludes that."""
        return self.resampling is not None and not self.resampling.scheme.endswith("fold)")

    @property
    def is_transposed(self) -> bool:
        """Whether the axis names, which caret ignores, indicate that rows are the reference."""
        return has_transposed_axis_names(self.table.axis_names)


@dataclass(frozen=True)
class UnreadableBlock:
    """A block that was detected but could not be parsed, with the parse error."""

    line_number: int
    error: MalformedBlockError
    cause: Literal["malformed", "no table", "max.print"]
    has_title: bool


@dataclass(frozen=True)
class _BlockStart:
    """A candidate start of a block, with a cursor over its body."""

    line: Line
    cursor: LineCursor
    has_title: bool
    scheme: str | None = None


def find_blocks(document: str) -> list[Block | UnreadableBlock]:
    """Parse every block. A block starts at caret's title or else at its default axis names."""
    lines = read_lines(document)
    blocks: list[Block | UnreadableBlock] = []
    index = 0
    while index < len(lines):
        line = lines[index]
        block: Block | UnreadableBlock | None = None
        if start := _match_title(lines, line) or _match_axis_names(lines, line):
            block = _try_parse_block(start, document, lines)
            index = start.cursor.last_consumed.index
        elif "Information" in line.text and parse_statistic_name(line) == "No Information Rate":
            error = MalformedBlockError(line.number, "no confusion table precedes the statistics")
            block = UnreadableBlock(line.number, error, "no table", has_title=False)
        if blocks and isinstance(block, UnreadableBlock) and _is_continuation(blocks[-1], block):
            blocks[-1] = _mark_malformed(blocks[-1])
        elif block is not None:
            blocks.append(block)
        index += 1
    return blocks


def _is_continuation(previous: Block | UnreadableBlock, current: UnreadableBlock) -> bool:
    """Return whether `current` is the remainder of the block `previous`.

    A line without its comment prefix ends a block early, and leaves the remainder untitled.
    """
    if current.has_title or not previous.has_title:
        return False
    if isinstance(previous, Block):
        return previous.statistics.is_empty
    return previous.cause == "malformed"


def _mark_malformed(block: Block | UnreadableBlock) -> UnreadableBlock:
    """Return `block` as an unreadable block whose remainder is missing."""
    if isinstance(block, UnreadableBlock):
        return block
    error = MalformedBlockError(
        block.table.last_line_number + 1, f"the block is malformed; expected {_EXPECTED_REMAINDER}"
    )
    return UnreadableBlock(block.line_number, error, "malformed", block.has_title)


def parse_single_block(document: str) -> Block:
    """Parse `document` as one block, for text without the title and the default axis names."""
    lines = [line for line in read_lines(document) if not line.is_fence]
    if not lines:
        raise InputError("the text is empty; pass the printed output of confusionMatrix")
    first_line = lines[0]
    has_title = _TITLE.search(first_line.text) is not None
    body = iter(lines[1:] if has_title else lines)
    cursor = LineCursor(strip_line_prefix(body, _extract_comment_prefix(first_line)), first_line)
    return _parse_block(_BlockStart(first_line, cursor, has_title), document, lines)


def _match_title(lines: Sequence[Line], line: Line) -> _BlockStart | None:
    """Return the start of a block if `line` is caret's title and a block follows it."""
    title = _TITLE.search(line.text) if "Confusion" in line.text else None
    if title is None or line.index + 1 == len(lines):
        return None
    next_line = lines[line.index + 1]
    prefix = _detect_block_prefix(line.text[: title.start()], next_line)
    cursor = _create_cursor(lines, next_line, prefix, line)

    # Authors also use the title as a heading, with prose below it.
    if title["scheme"]:
        first_line = cursor.peek()
        is_block = first_line is not None and first_line.text.lstrip().startswith("(entries")
        if is_block and _has_nested_block(cursor, lines):
            return None
    else:
        is_block = next_line.text.strip() == prefix.strip() or _is_table_start(cursor)
    return _BlockStart(line, cursor, True, title["scheme"]) if is_block else None


def _detect_block_prefix(before_title: str, next_line: Line) -> str:
    """Return the comment prefix or indentation that precedes each line of a block."""
    marker = before_title.strip()
    if marker and next_line.text.lstrip().startswith(marker):
        return before_title
    # Copied text may omit the first line's prefix, and a title may have a different prefix.
    indent = before_title if before_title.isspace() else ""
    return _extract_comment_prefix(next_line) or indent


def _has_nested_block(cursor: LineCursor, lines: Sequence[Line]) -> bool:
    """Return whether the resampling heading is followed by a block with its own title.

    caret prints that for the unnormalized counts of a single resample.
    """
    entries_line = cursor.peek()
    if (
        entries_line is None
        or "un-normalized" not in entries_line.text
        or cursor.peek(1) is not None
    ):
        return False
    next_lines = lines[entries_line.index + 1 : entries_line.index + 3]  # one may be only a prefix
    return any(_TITLE.search(line.text) for line in next_lines)


def _match_axis_names(lines: Sequence[Line], line: Line) -> _BlockStart | None:
    """Return the start of an untitled block if `line` begins caret's default axis names."""
    if not line.text.endswith("Reference") or line.index + 1 == len(lines):
        return None
    prefix, corner, _ = lines[line.index + 1].text.partition("Prediction ")
    if not (corner and _PREFIX_CHARACTERS.fullmatch(prefix)):
        return None
    return _BlockStart(line, _create_cursor(lines, line, prefix, line), has_title=False)


def _extract_comment_prefix(line: Line) -> str:
    marker = _COMMENT_PREFIX.match(line.text)
    return marker[0] if marker else ""


def _create_cursor(lines: Sequence[Line], first_line: Line, prefix: str, start: Line) -> LineCursor:
    """Return a cursor over `lines` from `first_line` to the next title, without `prefix`."""
    remaining_lines = (lines[index] for index in range(first_line.index, len(lines)))
    before_next_title = takewhile(lambda line: not _TITLE.search(line.text), remaining_lines)
    return LineCursor(strip_line_prefix(before_next_title, prefix), start)


def _is_table_start(cursor: LineCursor) -> bool:
    """Return whether the next four lines start with "Reference" or include a numeric row."""
    first_lines = list(islice(cursor.iter_remaining(), 4))
    for index, line in enumerate(first_lines):
        if line.words == ["Reference"]:
            return index == 0
    return any(count_trailing_cells(line) for line in first_lines[1:])


def _try_parse_block(
    start: _BlockStart, document: str, lines: Sequence[Line]
) -> Block | UnreadableBlock | None:
    """Parse the block at line index `start`.

    Return a block marked unreadable if parsing fails, or None if the text is not caret output.
    """
    cursor = start.cursor
    try:
        return _parse_block(start, document, lines)
    except MalformedBlockError as error:
        cursor.consumed_count = 0
        remaining_lines = _collect_remaining_lines(start)
        if not start.has_title and not any(map(is_caret_specific_line, remaining_lines)):
            return None  # some other table with the same axis names
        cursor.consumed_count = len(remaining_lines)
        notice = next((line for line in remaining_lines if _MAX_PRINT_NOTICE in line.text), None)
        if notice:
            truncation_error = MalformedBlockError(
                notice.number, "R truncated the table at the max.print limit"
            )
            return UnreadableBlock(
                start.line.number, truncation_error, "max.print", start.has_title
            )
        return UnreadableBlock(start.line.number, error, "malformed", start.has_title)


def _collect_remaining_lines(start: _BlockStart) -> list[Line]:
    """Return the lines of a malformed block. An untitled block ends at the next axis name."""
    output = takewhile(_is_output_line, start.cursor.iter_remaining())
    if start.has_title:
        return list(output)
    return [*islice(output, 1), *takewhile(lambda line: line.words != ["Reference"], output)]


def _parse_block(start: _BlockStart, document: str, lines: Sequence[Line]) -> Block:
    """Parse the block at `start`. Raise MalformedBlockError if it is malformed or truncated."""
    cursor = start.cursor
    resampling = _parse_resampling(start.scheme, cursor) if start.scheme else None
    table = read_table(cursor)
    if resampling:
        if resampling.norm == "overall":
            check_percentages(table)
        statistics = read_average_accuracy(cursor)
    else:
        statistics = read_statistics(cursor, table.labels)
    if statistics.is_empty:
        _check_no_trailing_output(start, table)
        # Percentages that have decimals and sum to 100 are complete, regardless of spacing.
        are_percentages = resampling is not None and resampling.norm == "overall"
        if not (are_percentages and table.resolution < 1):
            is_at_end_of_text = cursor.last_consumed.index == lines[-1].index
            check_standalone_table(
                table, may_end_mid_line=is_at_end_of_text and document[-1].isdigit()
            )
            if start.has_title:
                check_not_first_panel(table)
    return Block(start.line.number, table, statistics, resampling, start.has_title)


def _parse_resampling(scheme: str, cursor: LineCursor) -> Resampling:
    entries_line = cursor.read_line("the ‘(entries are …)’ line").text
    if "percent" in entries_line:
        return Resampling(scheme, "overall")
    return Resampling(scheme, "average" if "average" in entries_line else "none")


def _is_output_line(line: Line) -> bool:
    return not line.text.startswith("> ")  # R's prompt


def _check_no_trailing_output(start: _BlockStart, table: PrintedTable) -> None:
    """Raise MalformedBlockError if more of the block follows a table that has no statistics.

    A malformed line can make the start of a block look like a complete table.
    """
    cursor = start.cursor
    for offset, line in enumerate(takewhile(_is_output_line, cursor.iter_remaining())):
        is_heading = table.heading is not None and line.words == table.heading.words
        next_line = cursor.peek(offset + 1)
        if is_heading and next_line and next_line.words == table.header.words:
            return  # another table of the same classes
        is_adjacent_to_table = (
            line.number == table.last_line_number + 1 and not line.text.startswith("[1]")
        )
        if is_heading or is_caret_specific_line(line) or (start.has_title and is_adjacent_to_table):
            raise cursor.build_syntax_error(_EXPECTED_REMAINDER)
