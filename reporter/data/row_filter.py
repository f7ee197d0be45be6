"""Filter rows by `where=`, comparing values as normalized labels."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from reporter.arrays import BoolArray
from reporter.data.columns.column_set import ColumnSet
from reporter.data.columns.fields import Field
from reporter.data.config import ensure_list
from reporter.data.labels.normalization import Label, parse_nonblank_label, sort_labels
from reporter.errors import InputError
from reporter.formatting import join_quoted_names, quote_name

_RELATIVE_TOLERANCE = 1e-6  # R prints a tuning value to seven digits


def compute_row_mask(columns: ColumnSet) -> BoolArray | None:
    """Return the mask of rows that match every `where=` column, or None if there is none."""
    masks = []
    for field, column in columns.get_by_role("where").items():
        used_codes = column.find_used_codes()
        is_selected = np.zeros(len(column.values), bool)
        is_selected[used_codes] = compute_value_mask(field, [column.values[i] for i in used_codes])
        masks.append(is_selected[column.codes])
    return np.asarray(np.all(masks, axis=0)) if masks else None


def filter_rows(columns: ColumnSet, mask: BoolArray | None) -> ColumnSet:
    """Return the rows in `mask`, and add the others to the count of rows not selected."""
    if mask is None or mask.all():
        return columns
    if not mask.any():
        raise build_empty_selection_error(columns.get_by_role("where"))
    excluded_count = columns.unselected_row_count + columns.count_observations(~mask)
    return replace(columns.take(np.flatnonzero(mask)), unselected_row_count=excluded_count)


def build_empty_selection_error(fields: Iterable[Field]) -> InputError:
    """Return the error for `where=` conditions that no row meets together."""
    column_names = join_quoted_names(field.column_name for field in fields)
    return InputError(
        f"no row matches all the `where=` conditions on {column_names}; change or remove a "
        "condition"
    )


def compute_value_mask(field: Field, values: Sequence[object]) -> BoolArray:
    """Return the mask of a column's distinct `values` that `where=` requests.

    A requested value that no row has may be a typo, so it raises `InputError`.
    """
    labels = list(map(parse_nonblank_label, values))
    indices_by_key: dict[str | None, list[int]] = {}
    for index, label in enumerate(labels):
        indices_by_key.setdefault(label.key if label else None, []).append(index)
    is_selected = np.zeros(len(labels), bool)
    for value in ensure_list(field.values):
        requested = parse_nonblank_label(value)
        indices = indices_by_key.get(requested.key if requested else None) or _find_close_matches(
            requested, labels
        )
        if not indices:
            available_labels = sort_labels(
                {label.key: label for label in labels[:1000] if label}.values()
            )
            message = (
                f"`where=` value {quote_name(value)} matches no row; {field.description} contains "
                f"{join_quoted_names(available_labels) or 'only missing values'}"
            )
            if "," in str(value):
                message += "; to select multiple values, pass a list or repeat the option"
            raise InputError(message)
        is_selected[_filter_by_spelling(requested, indices, labels)] = True
    return is_selected


def _find_close_matches(requested: Label | None, labels: Sequence[Label | None]) -> list[int]:
    """Return the indices of the only label that equals `requested` up to case or rounding."""
    if requested is None:
        return []

    def is_close(label: Label) -> bool:
        if label.is_fraction and requested.is_fraction:
            numbers = float(label.number or 0), float(requested.number or 0)
            return math.isclose(*numbers, rel_tol=_RELATIVE_TOLERANCE)
        return label.lowercase_key == requested.lowercase_key

    key_by_index = {i: label.key for i, label in enumerate(labels) if label and is_close(label)}
    return list(key_by_index) if len(set(key_by_index.values())) == 1 else []


def _filter_by_spelling(
    requested: Label | None, indices: list[int], labels: Sequence[Label | None]
) -> list[int]:
    """Prefer the `indices` with the same spelling, as 1.1 and 1.10 may be two versions."""
    if requested is None or not requested.is_fraction:
        return indices
    return [i for i in indices if (label := labels[i]) and label.text == requested.text] or indices
