"""Find the lines of a text file or sheet that are not observations.

A line is skipped only on structural evidence: it is blank, precedes the header, repeats the
header, follows the data as one cell that contains no class, or is the sum of the other rows. Any
other anomalous line raises an error. This module is not used for other sources.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import takewhile

import numpy as np

from reporter.arrays import IndexArray, combine_keys
from reporter.data.columns.column_set import ColumnSet
from reporter.data.config import infer_axis_role, normalize_column_name, normalize_column_names
from reporter.data.labels.normalization import is_word, parse_label
from reporter.data.lines.class_cells import ClassCells
from reporter.data.row_filter import compute_row_mask
from reporter.errors import InputError
from reporter.formatting import join_items, truncate_middle
from reporter.io.cells import is_caption
from reporter.io.dictionary_encoding import take_rows
from reporter.io.origin import SkipReason
from reporter.io.text_rows import Cells, TextRows, count_filled
lazy from reporter.io.number_parsing import parse_numbers
lazy from reporter.io.numeric_columns import find_text, to_numbers

_MAX_NAME_LENGTH = 500
_MAX_EDGE_ROWS = 20  # examined at each end of the data
_MAX_FOOTNOTE_SENTENCES = 3  # more of them in the reference column may be rare classes
_MIN_TOTAL_TO_MAXIMUM_RATIO = 4  # a smaller sum with no word such as "Total" may be a rare class
TOTAL_WORD = re.compile(r"\W*((grand |sub)?totals?|sum|gesamt|summe)\W*", re.IGNORECASE)
_SUMMARY_WORD = re.compile(
    rf"{TOTAL_WORD.pattern}|\W*(average|avg|mean|count|overall|accuracy|auc|threshold)\W*",
    re.IGNORECASE,
)
_TYPE_NAME = re.compile(
    r"[\s:]*-[-+:\s]*|<\w+>|\(\w+\)"  # dashes, <chr> or (class)
    r"|(str(ing)?|text|(var)?char(acter)?|(big|small|u)?int(eger)?|float|double|num(eric|ber)"
    r"|bool(ean)?|object|factor|categor(y|ical)|nominal|discrete|continuous|meta)\(?\d*\)?",
    re.IGNORECASE,
)
_NUMERIC_CELL = re.compile(r"[\d.,]+\s*%?")
_PERCENTAGE = re.compile(r"[\d.,]+\s*%")


@dataclass
class LineClassifier:
    """Classifies the rows of one file, which start at index `offset` of `classes`."""

    rows: TextRows
    classes: ClassCells
    offset: int
    accepts_skip_rows: bool
    column_set: ColumnSet  # every column that was read
    _skipped: dict[SkipReason, list[int]] = field(default_factory=dict)

    def find_skipped_rows(self) -> dict[SkipReason, list[int]]:
        """Return the indexes to skip, by reason."""
        self._skipped["repeated header"] = self._find_repeated_headers()
        headers = set(self._skipped["repeated header"])
        indexes = range(self.rows.row_count)
        trailing_indexes = self._take_atypical_rows(
            index for index in reversed(indexes) if index not in headers
        )
        leading_indexes = self._take_atypical_rows(
            index for index in indexes if index not in headers
        )
        classes = self.classes.exclude_rows(
            [self.offset + i for i in {*leading_indexes, *trailing_indexes, *headers}]
        )
        self._check_preamble(classes)
        anomalous_indexes = [
            index for index in leading_indexes if self._is_anomalous(index, classes, is_first=True)
        ]
        if anomalous_indexes:  # the lines above an anomalous line belong to the same header
            preceding_indexes = (
                index for index in leading_indexes if index < anomalous_indexes[-1]
            )
            anomalous_indexes += [
                index
                for index in preceding_indexes
                if not classes.has_known_label(self.offset + index)
            ]
        anomalous_indexes += self._skip_footer(trailing_indexes, classes)
        skipped = {index for indexes in self._skipped.values() for index in indexes}
        anomalous_indexes = sorted(set(anomalous_indexes) - skipped)
        if anomalous_indexes and (is_selected := compute_row_mask(self.column_set)) is not None:
            anomalous_indexes = [
                index for index in anomalous_indexes if is_selected[self.offset + index]
            ]
        self._reject_rows(anomalous_indexes, "does not match the format of the data rows")
        return self._skipped

    def _take_atypical_rows(self, indexes: Iterator[int]) -> list[int]:
        """Return the leading `indexes` whose rows have a rare label or a word such as "Total".

        At most `_MAX_EDGE_ROWS` rows are examined.
        """

        def is_atypical(index: int) -> bool:
            return self.classes.is_rare(self.offset + index) or _has_total_word(
                self.rows.get_row(index)
            )

        edge_indexes = (index for index, _ in zip(indexes, range(_MAX_EDGE_ROWS), strict=False))
        return list(takewhile(is_atypical, edge_indexes))

    def _find_repeated_headers(self) -> list[int]:
        """Return the rows that equal the header. Any other row of column names is an error."""
        header = _normalize_names(self.rows.header)
        names = set(header)

        def is_name(text: object) -> bool:
            if not isinstance(text, str) or len(text) > _MAX_NAME_LENGTH:
                return False
            name = normalize_column_name(text)
            return (name in names and any(map(str.isalpha, name))) or bool(infer_axis_role(text))

        if self.classes.columns:
            candidates = self.classes.find_rows(is_name, self.offset, self.rows.row_count)
            candidates = self._exclude_class_rows(candidates)
        else:
            candidates = self._find_number_column_names()
        rows = dict(zip(candidates.tolist(), self.rows.get_cells(candidates), strict=True))
        header_like_rows = {
            cells for cells in set(rows.values()) if len(set(filter(is_name, cells))) > 1
        }
        headers = [index for index, cells in rows.items() if cells in header_like_rows]
        if not headers:
            return []
        classes = self.classes.exclude_rows([self.offset + index for index in headers])
        repeats = {cells for cells in header_like_rows if _normalize_names(cells) == header}
        has_other_columns = count_filled(header) > len(self.classes.columns)
        skipped, ambiguous_indexes = [], []
        for index in headers:
            labels = classes.get_labels(self.offset + index)
            has_class = classes.has_known_label(self.offset + index)
            if rows[index] not in repeats:
                if not has_class and all(is_name(label.text) for label in labels):
                    ambiguous_indexes.append(index)
            elif has_other_columns:
                skipped.append(index)
            elif not all(map(classes.is_declared, labels)):
                starts_run = rows.get(index + 1) == rows.get(index + 2) == rows[index]
                (ambiguous_indexes if has_class or starts_run else skipped).append(index)
        self._reject_rows(
            ambiguous_indexes,
            "may be a second header; concatenated files must have the same column names and order",
        )
        return skipped

    def _find_number_column_names(self) -> IndexArray:
        """Return the rows in which the first score or outcome column contains its own name."""
        for key, column in self.column_set.get_by_role("score", "outcome").items():
            return find_text(column[self.offset :][: self.rows.row_count], key.column_name)
        return np.zeros(0, np.intp)

    def _exclude_class_rows(self, candidates: IndexArray) -> IndexArray:
        """Remove the `candidates` whose labels are classes that also name score columns.

        One row with a number shows this for all the rows that have the same labels.
        """
        if len(candidates) <= _MAX_EDGE_ROWS:
            return candidates
        columns = self.classes.columns
        combinations, _ = combine_keys(
            [column.codes[self.offset + candidates] for column in columns.values()],
            [len(column.values) for column in columns.values()],
        )
        _, first_indexes, inverse = np.unique(combinations, return_index=True, return_inverse=True)
        examples = candidates[first_indexes]
        own_names = [key.column_name for key in columns]
        is_class_row = [
            any(_NUMERIC_CELL.fullmatch(cell.strip()) for cell in {*cells} - {*self.rows.header})
            and [label.text for label in self.classes.get_labels(self.offset + index)] != own_names
            for index, cells in zip(examples.tolist(), self.rows.get_cells(examples), strict=True)
        ]
        return candidates[~np.array(is_class_row)[inverse]]

    def _check_preamble(self, classes: ClassCells) -> None:
        """Raise `InputError` if a row above the header contains only known `classes`.

        The detected header may then be an observation.
        """
        if not self.rows.preamble:
            return
        column_names = [title.strip() for title in self.rows.header]
        positions = [
            column_names.index(key.column_name)
            for key in classes.columns
            if key.column_name in column_names
        ]
        for line_number, cells in self.rows.preamble.items():
            labels = [parse_label(cells[i]) for i in positions if i < len(cells)]
            if len(labels) > 1 and all(label and classes.is_known(label) for label in labels):
                raise self._build_error(
                    [line_number], cells, "contains class labels but precedes the header"
                )

    def _skip_footer(self, indexes: list[int], classes: ClassCells) -> list[int]:
        """Skip the footnotes and verified totals in `indexes`, and return the anomalous rows."""
        anomalous_indexes, follows_data = [], True
        for index in indexes:
            labels = classes.get_labels(self.offset + index)
            has_class = classes.has_known_label(self.offset + index)
            if follows_data and not has_class and self._is_isolated_text(index):
                if self._can_be_missing_prediction(index, classes):
                    anomalous_indexes.append(index)
                else:
                    self._skipped.setdefault("footnote", []).append(index)
            elif self._is_total(index, has_class):
                if labels and all(map(classes.is_known, labels)):
                    anomalous_indexes.append(index)
                else:
                    self._skipped.setdefault("total", []).append(index)
            elif self._is_anomalous(index, classes, is_first=False):
                anomalous_indexes.append(index)
            elif labels:
                follows_data = False
        return anomalous_indexes

    def _is_isolated_text(self, index: int) -> bool:
        """Return whether a row is one text cell, which is neither a recurring label nor an id."""
        cells = self.rows.get_row(index)
        text = "".join(cells).strip()
        if count_filled(cells) != 1 or count_filled(self.rows.header) < 2 or not is_word(text):
            return False
        if labels := self.classes.get_labels(self.offset + index):
            return self.classes.count_cells(labels[0]) == 1
        return " " in text or not self.column_set.get_by_role("id")

    def _can_be_missing_prediction(self, index: int, classes: ClassCells) -> bool:
        """Return whether a single cell may be a rare class with no prediction, not a footnote."""
        label = classes.get_reference(self.offset + index)
        if label is None:
            return False
        start = max(self.rows.row_count - _MAX_EDGE_ROWS, 0)
        last_rows = self.rows.get_cells(np.arange(start, self.rows.row_count))
        cell_count = max(map(count_filled, last_rows))
        if cell_count < 2:  # too many such rows to be footnotes
            return True
        # An observation has its separators, and a value in any column that is not model output.
        output_count = len(self.column_set.get_by_role("reference", "prediction", "score"))
        if len(self.rows.get_row(index)) == 1 or cell_count > output_count:
            return False
        is_sentence = len(label.text.split()) > max(3, classes.max_word_count)
        is_sentence &= list(map(count_filled, last_rows)).count(1) <= _MAX_FOOTNOTE_SENTENCES
        return not (is_sentence or classes.has_unseen_format([label], is_caption))

    def _is_total(self, index: int, has_class: bool) -> bool:
        """Return whether each number in the row is its column's sum, or "Total" and a row count."""
        cells = self.rows.get_row(index)
        non_blank_cells = {position: cell for position, cell in enumerate(cells) if cell.strip()}
        numeric_cells = {
            i: cell for i, cell in non_blank_cells.items() if not TOTAL_WORD.fullmatch(cell)
        }
        has_total_word = len(numeric_cells) < len(non_blank_cells)
        if (
            not numeric_cells
            or any(map(is_word, numeric_cells.values()))
            or (has_class and not has_total_word)
        ):
            return False
        if not has_total_word and self._has_comparable_predecessor(index, numeric_cells):
            return False
        preceding_indexes = np.setdiff1d(
            np.arange(index), self._skipped["repeated header"], assume_unique=True
        )
        with suppress(InputError):  # a cell or a column is not numeric
            for position, cell in numeric_cells.items():
                (total,) = parse_numbers([cell], "total")
                if min(non_blank_cells) not in numeric_cells and total == len(preceding_indexes):
                    continue
                column = to_numbers(
                    take_rows(self.rows.read_column(position), preceding_indexes), "total"
                )
                column = np.nan_to_num(column)
                is_large = total > _MIN_TOTAL_TO_MAXIMUM_RATIO * column.max(initial=0)
                if not (
                    np.isclose(column.sum(), total, rtol=1e-9, atol=0)
                    and (has_total_word or is_large)
                ):
                    return False
            return True
        return False

    def _has_comparable_predecessor(self, index: int, numeric_cells: dict[int, str]) -> bool:
        """Return whether the previous row rules out an unlabelled total, with no column scan."""
        previous_cells = self.rows.get_row(index - 1) if index else ()
        for position, cell in numeric_cells.items():
            with suppress(InputError, IndexError):  # the previous cell is absent or not numeric
                total, previous = parse_numbers([cell, previous_cells[position]], "total")
                if total <= _MIN_TOTAL_TO_MAXIMUM_RATIO * previous:
                    return True
        return False

    def _is_anomalous(self, index: int, classes: ClassCells, *, is_first: bool) -> bool:
        """Return whether a first or last row resembles types, a second header or a summary."""
        labels = classes.get_labels(self.offset + index)
        unknown_labels = [label for label in labels if not classes.is_known(label)]
        if not unknown_labels:
            return not (is_first or labels or classes.known_labels) and self._is_summary(index)
        if _find_summary_word(self.rows.get_row(index)) is not None:
            return True
        if len(unknown_labels) < len(labels):
            return False
        texts = {label.text for label in labels}
        if classes.has_unseen_format(labels, is_caption) or any(map(TOTAL_WORD.fullmatch, texts)):
            return True
        words = filter(is_word, texts)
        if is_first and any(
            _TYPE_NAME.fullmatch(word) or infer_axis_role(word) or classes.is_enumeration(word)
            for word in words
        ):
            return True
        if not classes.are_classes_recurrent:  # many classes are rare, so one more is no anomaly
            return False
        is_word_above_numbers = is_first and classes.has_unseen_format(labels, is_word)
        return (
            len(texts) > 1
            or is_word_above_numbers
            or classes.has_unseen_format(labels, _is_fraction)
        )

    def _is_summary(self, index: int) -> bool:
        """Return whether a row has a word such as "Mean" in a column of ids or numbers.

        Only this distinguishes a summary in a file without classes, as for a regression.
        """
        if (position := _find_summary_word(self.rows.get_row(index))) is None:
            return False
        edge_rows = self.rows.get_cells(np.arange(self.rows.row_count)[-_MAX_EDGE_ROWS:])
        cells = ["".join(row[position : position + 1]) for row in edge_rows]
        is_unique = cells.count(self.rows.get_row(index)[position]) == 1
        return is_unique and any(map(str.isdigit, cells[0]))

    def _reject_rows(self, indexes: Sequence[int], cause: str) -> None:
        """Raise an `InputError` with `cause` for the rows at `indexes`, if there are any."""
        if indexes:
            line_numbers: IndexArray = self.rows.get_line_numbers(np.array(indexes))
            raise self._build_error(line_numbers.tolist(), self.rows.get_row(indexes[0]), cause)

    def _build_error(self, line_numbers: list[int], cells: Cells, cause: str) -> InputError:
        first_line, *other_line_numbers = line_numbers
        if other_line_numbers:
            plural = "s" * (len(other_line_numbers) > 1)
            cause += f" (also line{plural} {join_items(map(str, other_line_numbers))})"
        remedy = (
            "add the line number to `skip_rows=`" if self.accepts_skip_rows else "remove the line"
        )
        return InputError(
            f"line {first_line} of {self.rows.file_name} ({truncate_middle(','.join(cells), 60)}) "
            f"{cause}; if the line is not an observation, {remedy}"
            + "; otherwise, list every class in `levels=`"
            * bool(self.classes.columns)
        )


def _normalize_names(cells: Cells) -> list[str]:
    """Return the non-empty cells as normalized names. R omits the name of the first column."""
    names = normalize_column_names(tuple(cells))
    return list(
        filter(None, (name.strip('"') for name in names) if '"' in "".join(names) else names)
    )


def _find_summary_word(cells: Cells) -> int | None:
    """Return the position of a word such as "Mean" that precedes a number, or None."""
    position = next((i for i, cell in enumerate(cells) if _SUMMARY_WORD.fullmatch(cell)), None)
    following_cells = () if position is None else cells[position:]
    has_number = any(_NUMERIC_CELL.fullmatch(cell.strip()) for cell in following_cells)
    return position if has_number else None


def _has_total_word(cells: Cells) -> bool:
    text = "".join(cells).casefold()  # one search of a wide row is faster than a match per cell
    return any(stem in text for stem in ("total", "sum", "gesamt")) and any(
        map(TOTAL_WORD.fullmatch, cells)
    )


def _is_fraction(text: str) -> bool:
    label = parse_label(text)
    return bool(label and label.is_fraction) or bool(_PERCENTAGE.fullmatch(text))
