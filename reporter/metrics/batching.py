"""Operations with which one formula serves a single sample and a batch of groups.

In a batch, every quantity has one more trailing axis, with an element for each group: a scalar
becomes a vector, and an array by item or by class becomes a matrix. Broadcasting then applies a
formula unchanged, provided that it reduces over axis 0 and branches with `select`. Shorter groups
are padded with items of weight 0, and a value that is undefined in a group is NaN there.

On scalars these functions use Python's own operations, which are many times faster than NumPy's.
"""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reporter.arrays import FloatArray, IndexArray, sum_by_index

# A scalar or, in a batch, an array with an element for each group.
Batched = Any


def select(condition: Batched, if_true: Batched, if_false: Batched) -> Batched:
    """Return `if_true` where `condition` holds, and `if_false` elsewhere."""
    if isinstance(condition, np.ndarray):
        return np.where(condition, if_true, if_false)
    return if_true if condition else if_false


def holds_for_any(condition: Batched) -> bool:
    """Return whether `condition` holds for the sample, or for any group of the batch."""
    return bool(condition.any() if isinstance(condition, np.ndarray) else condition)


def maximum(a: Batched, b: Batched) -> Batched:
    if isinstance(a, np.ndarray) or isinstance(b, np.ndarray):
        return np.maximum(a, b)
    return b if b > a else a


def minimum(a: Batched, b: Batched) -> Batched:
    if isinstance(a, np.ndarray) or isinstance(b, np.ndarray):
        return np.minimum(a, b)
    return b if b < a else a


def sqrt(value: Batched) -> Batched:
    return np.sqrt(value) if isinstance(value, np.ndarray) else math.sqrt(value)


def divide(numerator: Batched, denominator: Batched, default: Batched = 0.0) -> Batched:
    """Return `numerator` / `denominator`, or `default` where `denominator` is 0."""
    if isinstance(denominator, np.ndarray):
        is_nonzero = denominator != 0
        return np.where(is_nonzero, numerator / np.where(is_nonzero, denominator, 1), default)
    return numerator / denominator if denominator else default


def to_float(value: Batched) -> Batched:
    """Return a NumPy result as a Python float or, in a batch, as an array of float64."""
    if isinstance(value, np.ndarray) and value.ndim:
        return value.astype(np.float64, copy=False)
    return float(value)


def map_groups(function: Callable[..., Any], *arguments: Batched) -> Batched:
    """Return the result of `function`, which takes only scalars, for each group."""
    if any(isinstance(argument, np.ndarray) for argument in arguments):
        return np.frompyfunc(function, len(arguments), 1)(*arguments)
    return function(*arguments)


def sum_items(values: NDArray[Any]) -> Batched:
    """Return the sum of `values`, which has an element for each item or class."""
    sums = np.add.reduce(values)
    return float(sums) if values.ndim == 1 else to_float(sums)


def sum_products(a: NDArray[Any], b: NDArray[Any]) -> Batched:
    """Return the dot product. Unlike `a @ b`, it does not depend on the BLAS thread count."""
    return sum_items(a * b)


def take_items(values: NDArray[Any], indices: IndexArray) -> NDArray[Any]:
    """Return `values` at `indices`. In a batch, each group may have its own `indices`."""
    if indices.ndim > 1:
        return np.take_along_axis(values, indices, axis=0)
    items: NDArray[Any] = values.take(indices, axis=0)
    return items


def search_sorted(sorted_values: FloatArray, targets: FloatArray) -> IndexArray:
    """Return the number of `sorted_values` that are below each of `targets`."""
    if sorted_values.ndim == 1:
        return np.searchsorted(sorted_values, targets)
    counts: IndexArray = (sorted_values[:, None] < targets).sum(axis=0)
    return counts


def sum_segments(values: FloatArray, ends: IndexArray) -> FloatArray:
    """Return the sums of the consecutive slices of `values` that stop at the ascending `ends`."""
    if values.ndim == 1:
        return np.array([values[start:end].sum() for start, end in pairwise([0, *ends.tolist()])])
    segment_indices = sum_by_index(ends, None, len(values) + 1).cumsum(axis=0)[:-1]
    return sum_by_index(segment_indices.astype(np.intp), values, len(ends) + 1)[:-1]


def add_group_axis[T: np.generic](shared: NDArray[T], items: NDArray[Any]) -> NDArray[T]:
    """Return `shared`, which is equal in all groups, with a group axis if `items` has one."""
    return shared[..., None] if items.ndim > 1 else shared
