"""Detect CSV rows that a stray quote, delimiter or line break has corrupted.

A line is an observation if its class columns contain labels that also occur in well-formed rows.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from reporter.errors import InputError
from reporter.io.cells import is_caption
from reporter.io.csv.layout import split_rows
from reporter.io.csv.line_index import UNCLOSED_QUOTE_MESSAGE, LineIndex
from reporter.io.text_rows import count_filled

_SOME_LABELS, _ALL_LABELS = 1, 2  # the results of `compute_row_similarity`
_MAX_FOOTER_ROWS = 1000
_LINE_BREAK = re.compile(r"\r\n?|\n")
_WORD = re.compile(r"[\w.-]+")


@dataclass(frozen=True)
class RaggedRow:
    """A row with more or fewer cells than the header."""

    number: int
    width: int
    text: str


@dataclass(frozen=True)
class LabelEvidence:
    """The labels of the well-formed rows, and the positions of the class columns."""

    positions: Sequence[int]
    known_labels: Collection[str]
    is_complete: bool  # there are enough rows for every class to have occurred

    def get_labels(self, row: RaggedRow, delimiter: str) -> list[str]:
        """Return the cells of `row` in the class columns, omitting positions beyond its width."""
        parsed = split_rows([row.text], delimiter) if '"' in row.text else []
        cells = parsed[0] if parsed else row.text.split(delimiter)
        return [cells[i].strip() for i in self.positions if i < len(cells)]

    def compute_known_label_mask(self, row: RaggedRow, delimiter: str) -> list[bool]:
        """Return, for each non-empty label of `row`, whether a well-formed row has it too."""
        return [label in self.known_labels for label in self.get_labels(row, delimiter) if label]

    def compute_row_similarity(self, cells: list[str], width: int) -> int:
        """Return `_ALL_LABELS`, `_SOME_LABELS` or 0, by how many class `cells` are valid labels.

        `width` is the header's cell count. Unquoted delimiters in a text cell may have shifted the
        later labels to the right.
        """
        if (extra_count := len(cells) - width) < 0:
            return 0
        label_count = 0
        accepts_new_label = not (extra_count or self.is_complete)
        for position in self.positions:
            label = cells[position].strip(' "')
            shifted_label = cells[position + extra_count].strip(' "')
            if (
                label in self.known_labels
                or shifted_label in self.known_labels
                or (accepts_new_label and _WORD.fullmatch(label))
            ):
                label_count += 1
            elif label or shifted_label:
                return 0
        if not label_count:
            return 0
        return _ALL_LABELS if label_count == len(self.positions) else _SOME_LABELS


def check_quotes(lines: LineIndex, evidence: LabelEvidence) -> None:
    """Raise if two stray quotes, such as ditto marks, enclose lines that look like rows."""
    if lines.quoting == "none" and any(label.startswith('"') for label in evidence.known_labels):
        raise lines.build_error(lines.unclosed_spans[0].line, UNCLOSED_QUOTE_MESSAGE)
    delimiter, width = lines.layout.delimiter, len(lines.layout.header)
    for span, span_lines in lines.iter_multiline_spans():
        if span_lines.count(delimiter) < 2 * (width - 1):
            continue
        similarities = [
            evidence.compute_row_similarity(line.split(delimiter), width)
            for line in _LINE_BREAK.split(span_lines)
        ]
        # In a valid file, adjacent labels make the first or last line resemble a row.
        has_row_inside = _ALL_LABELS in similarities[1:-1]
        has_several_rows = _ALL_LABELS in similarities and sum(similarities) > _ALL_LABELS
        if has_row_inside or has_several_rows:
            last_line = span.line + span.break_count
            raise lines.build_error(
                span.line,
                f"opens a quote that encloses the rows through line {last_line}; remove the stray "
                "quotes or, if the quoted text is a single cell, convert the file to Parquet",
            )


def normalize_ragged_rows(
    ragged_rows: list[RaggedRow],
    lines: LineIndex,
    evidence: LabelEvidence,
    has_unread_columns: bool,
) -> bytes:
    """Return `ragged_rows` as CSV at the width of the header.

    An unread column may contain free text with line breaks, so with `has_unread_columns` each row
    must have a known label.
    """
    delimiter, width = lines.layout.delimiter, len(lines.layout.header)
    last_data_number = _find_last_data_row(lines, evidence)
    texts = []
    for row, next_row in zip(ragged_rows, [*ragged_rows[1:], None], strict=True):
        if row.text.strip(" \t\xa0" + delimiter) in ("", '""'):
            texts.append(delimiter * (width - 1))
            continue
        is_known = evidence.compute_known_label_mask(row, delimiter)
        is_observation = any(is_known) and (row.width < width or all(is_known))
        # A single cell below the data is padded here, and classified with the other lines later.
        is_footer = row.number > last_data_number and row.width == 1
        if is_footer:
            is_malformed = (
                evidence.compute_row_similarity(row.text.split(delimiter), width) == _ALL_LABELS
            )
        elif is_observation:
            is_malformed = has_unread_columns and _is_split_by_line_break(
                row, next_row, evidence, width
            )
        else:
            is_malformed = has_unread_columns or is_caption(row.text)
        if is_malformed:
            raise _build_ragged_row_error(row, lines)
        texts.append(_resize_row(row, lines))
    return "".join(text + "\n" for text in texts).encode()


def _find_last_data_row(lines: LineIndex, evidence: LabelEvidence) -> int:
    """Return the 1-based number of the last row that has multiple cells or a known label."""
    start = max(lines.row_count - _MAX_FOOTER_ROWS, 0)
    rows = enumerate(lines.get_cells(np.arange(start, lines.row_count)), start + 1)
    return max(
        (
            n
            for n, cells in rows
            if count_filled(cells) > 1 or "".join(cells) in evidence.known_labels
        ),
        default=start,
    )


def _is_split_by_line_break(
    row: RaggedRow, next_row: RaggedRow | None, evidence: LabelEvidence, width: int
) -> bool:
    """Return whether `row` ends in a text column and `next_row` contains the remaining cells."""
    ends_in_text = row.width - 1 not in evidence.positions and row.width <= max(evidence.positions)
    if next_row is None or next_row.number != row.number + 1:
        return False
    return ends_in_text and row.width + next_row.width <= width + 1


def _resize_row(row: RaggedRow, lines: LineIndex) -> str:
    """Return `row` with its missing cells appended, or its empty extra cells removed."""
    delimiter, width = lines.layout.delimiter, len(lines.layout.header)
    if row.width < width:
        return row.text + delimiter * (width - row.width)
    text, *extra_cells = row.text.rsplit(delimiter, row.width - width)
    if any(cell.strip() not in ("", '""') for cell in extra_cells):
        raise _build_ragged_row_error(row, lines)
    return text


def _build_ragged_row_error(row: RaggedRow, lines: LineIndex) -> InputError:
    width = len(lines.layout.header)
    comparison, character = (
        ("more", "the separator") if row.width > width else ("fewer", "a line break")
    )
    return lines.build_error(
        int(lines.get_line_numbers(np.array([row.number - 1]))[0]),
        f"has {comparison} cells than the header (expected {width}, got {row.width}); quote any "
        f"value that contains {character}, correct the row, or add the line number to `skip_rows=`",
    )
