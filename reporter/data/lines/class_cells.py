"""Look up the class labels of single rows, and whether other rows have the same classes."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from reporter.arrays import IndexArray
from reporter.data.columns.fields import Field
from reporter.data.labels.normalization import Label, is_missing, parse_label
from reporter.io.dictionary_encoding import DictionaryColumn

_WINDOW_ROWS = 1000  # a label that recurs within this many rows avoids a full column scan
_MIN_CELLS_PER_CLASS = 3  # a class with fewer is rare
_MAX_RARE_PROPORTION = 0.1


@dataclass(frozen=True)
class ClassCells:
    """The reference and prediction columns of a table, before its classes are determined."""

    columns: Mapping[Field, DictionaryColumn]
    declared_keys: frozenset[str]  # the caseless labels in `levels=` and `names=`
    missing_keys: frozenset[str]  # those in `missing=`
    allows_free_text: bool  # a prediction that is not declared is missing
    excluded_indexes: Sequence[int] = ()  # rows whose labels do not count as known classes

    def exclude_rows(self, indexes: Sequence[int]) -> Self:
        return replace(self, excluded_indexes=indexes)

    def get_labels(self, index: int) -> list[Label]:
        """Return the non-missing labels of the row at `index`."""
        values = {key: column.values[column.codes[index]] for key, column in self.columns.items()}
        return [label for key, value in values.items() if (label := self._parse_cell(value, key))]

    def get_reference(self, index: int) -> Label | None:
        for key, column in self.columns.items():
            if key.role == "reference":
                return self._parse_cell(column.values[column.codes[index]], key)
        return None

    def find_rows(self, predicate: Callable[[object], bool], start: int, count: int) -> IndexArray:
        """Return the rows, relative to `start`, in which every label satisfies `predicate`."""
        columns = self.columns.values()
        if not columns or not all(
            any(map(predicate, column.low_cardinality_values)) for column in columns
        ):
            return np.zeros(0, np.intp)
        masks = [column.match_rows(predicate)[start : start + count] for column in columns]
        return np.flatnonzero(np.all(masks, axis=0))

    def is_declared(self, label: Label) -> bool:
        return label.lowercase_key in self.declared_keys

    def is_known(self, label: Label) -> bool:
        """Return whether `label` is declared, or occurs in a row that is not excluded."""
        return self.is_declared(label) or label.lowercase_key in self._cell_counts

    def has_known_label(self, index: int) -> bool:
        return any(map(self.is_known, self.get_labels(index)))

    def count_cells(self, label: Label) -> int:
        return self._cell_counts[label.lowercase_key]

    def has_unseen_format(self, labels: Sequence[Label], predicate: Callable[[str], bool]) -> bool:
        """Return whether one of `labels` satisfies `predicate`, and no known class does."""
        return any(predicate(label.text) for label in labels) and not any(
            predicate(label.text) for label in self.known_labels
        )

    def is_enumeration(self, text: str) -> bool:
        """Return whether `text` lists known classes, as "no yes" does in Orange's header."""
        return all(label and self.is_known(label) for label in map(parse_label, text.split()))

    def is_rare(self, index: int) -> bool:
        """Return whether the row at `index` has a missing label, or one that no other row has."""
        row_label_counts = Counter(label.lowercase_key for label in self.get_labels(index))
        if not row_label_counts or row_label_counts.total() < len(self.columns):
            return True
        window = slice(max(index - _WINDOW_ROWS, 0), index + _WINDOW_ROWS)
        codes = (column.codes for column in self.columns.values())
        if all(np.count_nonzero(column[window] == column[index]) > 1 for column in codes):
            return False
        return any(self._cell_counts[key] == count for key, count in row_label_counts.items())

    @cached_property
    def known_labels(self) -> list[Label]:
        return [label for label, _ in self._label_counts]

    @property
    def max_word_count(self) -> int:
        return max((len(label.text.split()) for label in self.known_labels), default=0)

    @property
    def are_classes_recurrent(self) -> bool:
        """Whether the proportion of cells with a rare class is below `_MAX_RARE_PROPORTION`."""
        counts = self._cell_counts
        rare_count = sum(count for count in counts.values() if count < _MIN_CELLS_PER_CLASS)
        return rare_count < _MAX_RARE_PROPORTION * counts.total()

    @cached_property
    def _label_counts(self) -> list[tuple[Label, int]]:
        label_counts = []
        for key, column in self.columns.items():
            counts = np.bincount(column.codes)
            np.subtract.at(counts, column.codes[list(self.excluded_indexes)], 1)
            for code in np.flatnonzero(counts).tolist():
                if label := self._parse_cell(column.values[code], key):
                    label_counts.append((label, int(counts[code])))
        return label_counts

    @cached_property
    def _cell_counts(self) -> Counter[str]:
        counts = Counter[str]()
        for label, count in self._label_counts:
            counts[label.lowercase_key] += count
        return counts

    def _parse_cell(self, value: object, key: Field) -> Label | None:
        """Return the label of `value` in the column `key`, or None if it is missing."""
        label = parse_label(value)
        if label is None or label.lowercase_key in self.missing_keys:
            return None
        is_free_text = self.allows_free_text and key.role == "prediction"
        return (
            None if (is_free_text or is_missing(label)) and not self.is_declared(label) else label
        )
