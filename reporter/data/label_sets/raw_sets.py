"""The label sets of one input column, before their items are matched with the labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
lazy import pyarrow as pa
lazy import pyarrow.compute as pc

from reporter.arrays import BoolArray, IndexArray
from reporter.bit_matrix import BitMatrix
from reporter.io.arrays import to_arrow
from reporter.io.dictionary_encoding import DictionaryColumn, dictionary_encode

EMPTY_SET_TEXT = "[]"

type SetFormat = Literal["lists", "joined", "named indicators", "unnamed indicators"]


@dataclass(frozen=True)
class InvalidCell:
    """An item that raises `message`, unless `where=` or a skipped line removes its rows."""

    text: str
    message: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, eq=False)
class RawLabelSets(Sequence[str | None]):
    """Lists of items: the `values` of a `DictionaryColumn`.

    The last list is always missing, so that a join has a code for an absent row.
    """

    set_format: SetFormat
    items: Sequence[object]  # distinct; those of indicators start with one for each column
    content: BitMatrix | tuple[IndexArray, Any]  # a column for each item, or offsets and item codes
    is_missing: BoolArray
    indicator_count: int = 0

    @classmethod
    def from_lengths(
        cls,
        set_format: SetFormat,
        items: Sequence[object],
        lengths: IndexArray,
        item_codes: Any,
        is_missing: BoolArray,
        indicator_count: int = 0,
    ) -> RawLabelSets:
        """Return the lists that have `lengths`, followed by the missing list."""
        offsets = np.concatenate([[0], lengths, [0]]).cumsum(dtype=np.intp)
        is_missing = np.append(is_missing, True)
        return cls(set_format, items, (offsets, item_codes), is_missing, indicator_count)

    @classmethod
    def from_arrow(cls, lists: Any, name: str, set_format: SetFormat = "lists") -> RawLabelSets:
        """Return the lists of an Arrow list array. `name` identifies it in error messages."""
        flattened = pc.list_flatten(lists)
        encoded = DictionaryColumn(np.zeros(0, np.intp), [])
        if len(flattened):
            encoded = dictionary_encode(to_arrow(flattened), name, unwrap_lists=False)
        lengths = np.asarray(pc.list_value_length(lists).cast(pa.int64()).fill_null(0))
        is_missing = np.asarray(lists.is_null())
        return cls.from_lengths(
            set_format, list(encoded.values), lengths, encoded.codes, is_missing
        )

    def __len__(self) -> int:
        return len(self.is_missing)

    def __getitem__(self, index: Any) -> Any:
        """Return the list at `index` as text, or None if it is missing."""
        if self.is_missing[index]:
            return None
        codes = self.item_codes[self.offsets[index] : self.offsets[index + 1]]
        return "|".join(str(self.items[code]) for code in codes) or EMPTY_SET_TEXT

    @property
    def offsets(self) -> IndexArray:
        """The start of each list in `item_codes`, followed by the end of the last."""
        return self._compressed_rows[0]

    @property
    def item_codes(self) -> Any:
        """The indices into `items` of all lists, concatenated."""
        return self._compressed_rows[1]

    @property
    def lengths(self) -> IndexArray:
        return np.diff(self.offsets)

    def count_items(self, set_mask: BoolArray) -> IndexArray:
        """Return the number of occurrences of each item in the lists that `set_mask` selects."""
        lengths = self.lengths
        codes = self.item_codes
        if lengths[~set_mask].any():
            codes = codes[np.repeat(set_mask, lengths)]
        return np.bincount(codes, minlength=len(self.items))

    def find_sets_containing(self, item_mask: BoolArray) -> BoolArray:
        """Return the mask of the lists that contain an item in `item_mask`."""
        set_mask = np.zeros(len(self), bool)
        if item_mask.any():
            indices = np.flatnonzero(item_mask[self.item_codes])
            set_mask[np.searchsorted(self.offsets, indices, "right") - 1] = True
        return set_mask

    @cached_property
    def _compressed_rows(self) -> tuple[IndexArray, Any]:
        if not isinstance(self.content, BitMatrix):
            return self.content
        matrix = self.content.to_sparse()
        return matrix.indptr, matrix.indices
