"""An indirect sort of floats that runs at nearly the speed of NumPy's direct sort."""

import numpy as np

from reporter.arrays import FloatArray, IndexArray

_MAGNITUDE_BITS = np.iinfo(np.int64).max


def argsort_floats(values: FloatArray) -> tuple[IndexArray, FloatArray]:
    """Return the indices that sort `values`, which have no NaN, and the sorted values.

    It sorts integer keys that hold a value's leading bits and its index, and then corrects the
    order of the values whose leading bits are equal.
    """
    index_mask = (1 << len(values).bit_length()) - 1
    bits = np.asarray(values, np.float64).view(np.int64)
    keys = bits >> 63  # a negative float needs its magnitude inverted to sort as an integer
    keys &= _MAGNITUDE_BITS
    keys ^= bits
    keys &= ~index_mask
    keys |= np.arange(len(values))
    keys.sort()
    order = keys & index_mask
    sorted_values = values.take(order)
    if (sorted_values[1:] < sorted_values[:-1]).any():
        keys |= index_mask
        is_repeat = np.concatenate([[False], keys[1:] == keys[:-1], [False]])
        indices = np.flatnonzero(is_repeat[1:] | is_repeat[:-1])
        corrected = indices[np.argsort(sorted_values[indices], kind="stable")]
        order[indices], sorted_values[indices] = order[corrected], sorted_values[corrected]
    return order, sorted_values
