"""Array type aliases, and operations on arrays of integer codes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

IndexArray = NDArray[np.intp]
FloatArray = NDArray[np.float64]
BoolArray = NDArray[np.bool_]
type SparseMatrix = Any  # a SciPy sparse array, which has no type annotations

MISSING = -1


def combine_keys(
    keys: Sequence[NDArray[Any]], sizes: Sequence[int]
) -> tuple[IndexArray, list[IndexArray]]:
    """Encode each combination of `keys`, whose codes are below `sizes`, as a cell index.

    Returns the cell index of each row, and for each key its value in each cell. Cells are sorted
    by their keys, and some may be empty.
    """
    cell_indices = keys[0].astype(np.intp)
    cell_keys = [np.arange(sizes[0])]
    for key, size in zip(keys[1:], sizes[1:], strict=True):
        cell_indices *= size
        cell_indices += key
        combination_count = len(cell_keys[0]) * size
        if combination_count <= min(max(len(key), 1 << 10), 1 << 16):  # keep the empty cells
            combinations = np.arange(combination_count)
        elif combination_count <= 4 * len(key):  # counting is faster than sorting
            is_used = np.bincount(cell_indices, minlength=combination_count) > 0
            combinations = np.flatnonzero(is_used)
            cell_indices = compact_codes(cell_indices, is_used)
        elif (cell_indices[1:] > cell_indices[:-1]).all():  # the rows are already cells
            combinations, cell_indices = cell_indices, np.arange(len(key))
        else:
            combinations, cell_indices = np.unique(cell_indices, return_inverse=True)
        cell_keys = [previous_key[combinations // size] for previous_key in cell_keys] + [
            combinations % size
        ]
    return cell_indices, cell_keys


def get_used_code_mask(codes: IndexArray) -> BoolArray:
    """Return whether each code from 0 to the maximum occurs in `codes`, ignoring MISSING."""
    is_used = np.zeros(codes.max() + 2, bool)  # MISSING indexes the last element
    is_used[codes] = True
    return is_used[:-1]


def compact_codes(codes: IndexArray, is_used: BoolArray) -> IndexArray:
    """Renumber `codes` consecutively, in the same order, skipping those not in `is_used`."""
    return (np.cumsum(is_used) - 1)[codes]


def sum_by_index(indices: IndexArray, values: FloatArray | None, size: int) -> FloatArray:
    """Return the sum of `values` for each index below `size`, or the count if they are None.

    If either array has a second axis, of groups, each group is summed separately.
    """
    if indices.ndim == 1 and (values is None or values.ndim == 1):
        if size == 1 and values is not None:
            return values.sum(keepdims=True, dtype=np.float64)
        return np.bincount(indices, values, size).astype(np.float64, copy=False)
    if indices.ndim == 1:
        indices = indices[:, None]
    shape = indices.shape if values is None else np.broadcast_shapes(indices.shape, values.shape)
    keys = indices.astype(np.intp, copy=False) * shape[1] + np.arange(shape[1])
    flat_values = None if values is None else np.broadcast_to(values, shape).ravel()
    return sum_by_index(keys.ravel(), flat_values, size * shape[1]).reshape(size, shape[1])


def group_indices_by_code(codes: IndexArray, size: int) -> list[IndexArray]:
    """Return, for each code below `size`, the indices at which it occurs in `codes`."""
    order = np.argsort(codes.astype(np.min_scalar_type(size)), kind="stable")
    return np.split(order, np.cumsum(np.bincount(codes, minlength=size))[:-1])


def renumber_codes(codes: IndexArray) -> tuple[IndexArray, IndexArray]:
    """Return `codes` renumbered consecutively, and the original code of each new one.

    The cost follows the length of `codes`, however large their values are.
    """
    if not len(codes) or len(codes) < codes.max() / 16:
        distinct_codes, new_codes = np.unique(codes, return_inverse=True)
        return new_codes, distinct_codes
    is_used = get_used_code_mask(codes)
    new_codes = (
        codes.astype(np.intp, copy=False) if is_used.all() else compact_codes(codes, is_used)
    )
    return new_codes, np.flatnonzero(is_used)
