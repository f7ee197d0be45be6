"""Reject pandas columns whose indexes show that pairing their rows by position is wrong."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from reporter.errors import InputError
from reporter.io.arrays import get_frame_library


def check_indexes_aligned(columns: Iterable[tuple[str, Any]]) -> None:
    """Raise an InputError if two of the (name, column) pairs have incompatible pandas indexes."""
    distinct_indexes: list[tuple[str, Any]] = []
    for name, column in columns:
        has_index = get_frame_library(column) == "pandas" and hasattr(column, "iloc")
        if not has_index or any(column.index.equals(index) for _, index in distinct_indexes):
            continue
        for previous_name, index in distinct_indexes:
            _check_compatible_indexes(index, column.index, f"{previous_name} and {name}")
        distinct_indexes.append((name, column.index))


def _check_compatible_indexes(first_index: Any, second_index: Any, description: str) -> None:
    """Raise `InputError` unless one index is the default range and the other has other labels."""
    positional_hint = "or pair the rows by position with .to_numpy()"
    if first_index.isin(second_index).all() and second_index.isin(first_index).all():
        raise InputError(
            f"{description} have the same index labels in a different order; align the rows with "
            f".reindex(), join on `id=` with `truth=`, {positional_hint}"
        )
    if not (_is_default_index(first_index) or _is_default_index(second_index)):
        raise InputError(
            f"{description} have different indexes, so rows at the same position may be different "
            f"observations; join the tables with `truth=` and `id=`, {positional_hint}"
        )


def _is_default_index(index: Any) -> bool:
    return index.dtype.kind in "iu" and np.array_equal(index, np.arange(len(index)))
