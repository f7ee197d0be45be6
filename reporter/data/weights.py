"""Validate `weights=` and `counts=`, and apply them to the entries."""

from dataclasses import replace

import numpy as np

from reporter.arrays import BoolArray, FloatArray
from reporter.data.columns.column_set import ColumnSet, EntryWeights
from reporter.data.columns.fields import Field
from reporter.data.labels.normalization import is_missing
from reporter.errors import InputError

# Variances multiply several sums of squares, which must neither overflow nor underflow.
MAX_WEIGHT = 1e30
MAX_COUNT = 1e15


def apply_weights_and_counts(columns: ColumnSet) -> ColumnSet:
    """Validate and apply the weight and count columns, dropping the rows with a count of 0."""
    raw_columns = columns.get_by_role("weights", "counts")
    values_by_role = {
        field.role: _validate_weights_or_counts(field, raw_values, columns)
        for field, raw_values in raw_columns.items()
    }
    counts, weights = values_by_role.get("counts"), values_by_role.get("weights")
    if not columns.is_summed:
        row_counts = columns.entry_weights.row_counts
        if counts is not None:
            row_counts = counts if row_counts is None else counts * row_counts
        aggregated_weights = EntryWeights(row_counts)
        if weights is not None:
            entry_weights = weights if row_counts is None else weights * row_counts
            aggregated_weights = EntryWeights(row_counts, entry_weights, entry_weights * weights)
        columns = replace(columns, entry_weights=aggregated_weights)
    row_counts = columns.entry_weights.row_counts
    weight_sums = columns.entry_weights.weight_sums
    if weight_sums is not None and 0 < weight_sums.max() < 1 / MAX_WEIGHT:
        raise InputError(
            f"all weights are below {1 / MAX_WEIGHT:g}; rescale `weights=` by a constant factor"
        )
    if row_counts is None or row_counts.all():
        return columns
    if not row_counts.any():
        raise InputError("all counts are 0; at least one value of `counts=` must be positive")
    return columns.take(np.flatnonzero(row_counts))


def _validate_weights_or_counts(
    field: Field, raw_values: FloatArray, columns: ColumnSet
) -> FloatArray:
    """Return the weights or counts in `raw_values` as float64, or raise if any is invalid."""
    are_counts = field.role == "counts"
    noun = "count" if are_counts else "weight"
    limit = MAX_COUNT if are_counts else MAX_WEIGHT
    if raw_values.ndim > 1:
        raise InputError(
            f"{field.description} has {raw_values.shape[1]} values per row; pass one {noun} per row"
        )
    values = raw_values.astype(np.float64, copy=False)
    if (is_nan := np.isnan(values)).any():
        if (is_nan & ~_get_missing_reference_mask(columns)).any():
            raise InputError(
                f"{field.description} contains a missing {noun}; every row that has a reference "
                f"must have a non-negative {noun}"
            )
        # A row with no reference is excluded: it counts as one row, with no weight.
        values = np.where(is_nan, 1.0 if are_counts else 0.0, values)
    if values.min() < 0:
        raise InputError(
            f"{field.description} contains the negative {noun} {values.min():g}; all {noun}s must "
            "be non-negative"
        )
    if values.max() > limit:
        raise InputError(
            f"{field.description} contains the {noun} {values.max():g}, which exceeds the limit "
            f"of {limit:g}; rescale the values by a constant factor, and pass the column as "
            "`weights=`"
        )
    if are_counts and len(fractions := values[values % 1 > 0]):
        raise InputError(
            f"the counts in {field.description} must be integers; got {fractions[0]:g}; pass "
            "sampling weights as `weights=`"
        )
    return values


def _get_missing_reference_mask(columns: ColumnSet) -> BoolArray:
    (reference,) = columns.get_by_role("reference").values()
    mask: BoolArray = reference.match_rows(is_missing)
    return mask
