"""Adapt label sets to the search for footnotes, totals and repeated headers in a text file."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from reporter.arrays import IndexArray
from reporter.data.columns.column_set import ColumnSet
from reporter.data.columns.fields import Field
from reporter.data.label_sets.raw_sets import EMPTY_SET_TEXT, InvalidCell, RawLabelSets
from reporter.data.labels.normalization import parse_label
from reporter.data.lines.class_cells import ClassCells
from reporter.data.lines.classifier import TOTAL_WORD
from reporter.errors import InputError
from reporter.io.cells import is_caption
from reporter.io.dictionary_encoding import DictionaryColumn
from reporter.io.text_rows import TextRows, count_filled

_MAX_FOOTNOTE_ROWS = 20


def reduce_to_classes(cells: ClassCells, files: Sequence[TextRows]) -> ClassCells:
    """Return `cells` with each label set replaced by its most frequent item.

    Many combinations of labels occur only once, so a row is typical if any of its labels is. An
    empty cell is the empty set, except beside a footnote.
    """
    footnote_rows = _find_footnote_rows(files)
    columns: dict[Field, DictionaryColumn] = {}
    known_items: list[object] = [EMPTY_SET_TEXT]
    for field, column in cells.columns.items():
        raw_sets: RawLabelSets = column.values
        item_count = len(raw_sets.items)
        lookup = np.where(raw_sets.is_missing, item_count + 1, item_count)
        lengths = raw_sets.lengths
        set_counts = np.bincount(column.codes, minlength=len(raw_sets))
        frequencies = np.bincount(raw_sets.item_codes, np.repeat(set_counts, lengths), item_count)
        is_blank = np.array([not str(item or "").strip() for item in raw_sets.items], bool)
        order = np.argsort(np.where(is_blank, 0, -frequencies), kind="stable")
        if len(non_empty_sets := np.flatnonzero(lengths)):
            ranks = np.argsort(order)[raw_sets.item_codes]
            best_ranks = np.minimum.reduceat(ranks, raw_sets.offsets[non_empty_sets])
            lookup[non_empty_sets] = order[best_ranks]
            lookup[np.isin(lookup, np.flatnonzero(is_blank))] = item_count
            is_hidden = ranks > np.repeat(best_ranks, lengths[non_empty_sets])
            hidden_codes = np.unique(raw_sets.item_codes[is_hidden])
            known_items += (raw_sets.items[code] for code in hidden_codes if frequencies[code] > 1)
        codes = lookup[column.codes]
        codes[footnote_rows[codes[footnote_rows] == item_count]] = item_count + 1
        values = [*map(str, raw_sets.items), EMPTY_SET_TEXT, None]
        columns[field] = DictionaryColumn(codes, values)
    labels = (parse_label(item) for item in known_items if not isinstance(item, InvalidCell))
    known_keys = {label.lowercase_key for label in labels if label}
    return replace(cells, columns=columns, declared_keys=cells.declared_keys | known_keys)


def check_no_blank_sheet_rows(
    column_set: ColumnSet, rows: TextRows, skip_rows: Iterable[int]
) -> None:
    """Raise `InputError` if a blank row of a sheet may be an observation with no labels."""
    columns = column_set.get_by_role("reference", "prediction")
    is_joined = all(column.values.set_format == "joined" for column in columns.values())
    line_numbers = np.setdiff1d(rows.blank_line_numbers, list(skip_rows))
    if is_joined and len(line_numbers) and count_filled(rows.header) == len(columns):
        raise InputError(
            f"line {line_numbers[0]} of {rows.file_name} is blank, so it may be an observation "
            "with no labels; if so, add an id column; otherwise, add the line to `skip_rows=`"
        )


def _find_footnote_rows(files: Sequence[TextRows]) -> IndexArray:
    """Return the last rows of each file that are a caption, "Total", or an undelimited cell."""
    indices, offset = [], 0
    for rows in files:
        for index in range(rows.row_count)[: -_MAX_FOOTNOTE_ROWS - 1 : -1]:
            cells = rows.get_row(index)
            text = "".join(cells)
            is_footnote = len(cells) == 1 or is_caption(text) or TOTAL_WORD.fullmatch(text)
            if count_filled(cells) != 1 or not is_footnote:
                break
            indices.append(offset + index)
        offset += rows.row_count
    return np.array(indices, np.intp)
