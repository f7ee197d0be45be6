"""Treat identical columns that share a name, as a join produces them, as one column."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
lazy import narwhals.stable.v2 as nw

from reporter.errors import InputError
from reporter.io.arrays import to_column
from reporter.io.cells import is_null
from reporter.io.dictionary_encoding import dictionary_encode
from reporter.io.source import Source, get_engine_column_name

DUPLICATE_NAME = "(duplicate)"


def mask_repeated_names(header: Sequence[str]) -> list[str]:
    """Return `header` with a placeholder in place of each name that has already occurred."""
    if not (duplicates := _find_duplicate_names(header)):
        return list(header)
    return [DUPLICATE_NAME if index in duplicates else name for index, name in enumerate(header)]


def mask_duplicate_columns(source: Source) -> Source:
    """Rename each column that has the name and the values of an earlier one to a placeholder.

    Columns that differ keep their name, so selecting that name remains an error.
    """
    if not (duplicates := _find_duplicate_names(source.header)):
        return source
    if source.lazy:
        identical_indices = {
            i for i, first in duplicates.items() if _is_equal_in_engine(source, first, i)
        }
    else:
        identical_indices = _find_identical_in_memory(source, duplicates)
    header = [
        DUPLICATE_NAME if index in identical_indices else name
        for index, name in enumerate(source.header)
    ]
    return replace(source, header=header)


def _find_duplicate_names(header: Sequence[str]) -> dict[int, int]:
    """Map the index of each repeated, non-blank name to the index of its first occurrence."""
    if len(set(header)) == len(header):
        return {}
    first_indices: dict[str, int] = {}
    return {
        index: first
        for index, name in enumerate(header)
        if name.strip() and (first := first_indices.setdefault(name, index)) != index
    }


def _find_identical_in_memory(source: Source, duplicates: Mapping[int, int]) -> set[int]:
    """Return the keys of `duplicates` whose columns equal the columns that they map to."""
    indices = sorted({*duplicates, *duplicates.values()})
    columns = source.read(dict.fromkeys(indices, "text"))
    return {i for i, first in duplicates.items() if _has_equal_values(columns[first], columns[i])}


def _has_equal_values(first: Any, second: Any) -> bool:
    """Return whether two columns are equal in every row, where a null equals a null."""
    if hasattr(first, "equals") and type(first) is type(second) and first.equals(second):
        return True
    try:
        encoded = [dictionary_encode(to_column(column, ""), "") for column in (first, second)]
    except InputError:
        return False
    shared_codes: dict[object, int] = {}
    rows = []
    for column in encoded:
        values = (None if is_null(value) else value for value in column.values)
        codes = [shared_codes.setdefault(value, len(shared_codes)) for value in values]
        rows.append(np.array(codes)[column.codes])
    return np.array_equal(*rows)


def _is_equal_in_engine(source: Source, first_index: int, second_index: int) -> bool:
    """Return whether two columns of the lazy `source` are equal in every row, as text."""
    assert source.lazy
    frame = nw.from_native(source.lazy([first_index, second_index]))
    first, second = (
        nw.col(get_engine_column_name(i)).cast(nw.String) for i in (first_index, second_index)
    )
    differs = (first != second) | (first.is_null() != second.is_null())
    return not len(frame.filter(differs).head(1).collect())
