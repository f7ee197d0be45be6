"""Find the groups of a column and their order."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any

import numpy as np

from reporter.arrays import MISSING, IndexArray
from reporter.data.aggregated import MAX_GROUPS
from reporter.data.labels.classes import LabelOptions, assign_codes, order_class_labels
from reporter.data.labels.normalization import ClassSet, DistinctValues, parse_nonblank_label
from reporter.errors import InputError
from reporter.io.cells import is_blank
lazy from reporter.data.partitions.group_order import sort_by_numbers

MISSING_GROUP = "(missing)"


def find_groups(
    column: DistinctValues,
    ignore_case: bool,
    max_groups: int = MAX_GROUPS,
    *,
    natural_sort: bool = False,
) -> tuple[tuple[str, ...], IndexArray]:
    """Return the group names in order, and the group index of each distinct value of `column`.

    Values are normalized like class labels, except that "NA" is a valid name and blank values form
    the last group. A categorical column keeps its category order. Other columns use R's collation
    order, or natural sort order if `natural_sort` is true.
    """
    labels = list(map(parse_nonblank_label, column.values))
    if not column.category_order:
        column = replace(column, category_order=_sort_temporal_values(column.values))
    should_sort = natural_sort and not has_explicit_order(column)
    is_numeric = all(label.number is not None for label in labels if label)
    if should_sort and is_numeric:  # R's order sorts numbers by value
        column = replace(column, category_order=())
    names = order_class_labels([column], [labels], 0)
    if should_sort and not is_numeric:
        names = sort_by_numbers(names)
    codes = assign_codes(column, labels, ClassSet(names), LabelOptions(ignore_case=ignore_case))
    if (codes == MISSING).any():
        names = tuple(dict.fromkeys([*names, MISSING_GROUP]))
        codes[codes == MISSING] = names.index(MISSING_GROUP)
    check_group_count(column.name, len(names), max_groups)
    return names, codes


def has_explicit_order(column: DistinctValues) -> bool:
    """Return whether `column` has categories in an order other than the alphabetical default."""
    categories = [str(value) for value in column.category_order]
    return categories not in (sorted(categories), sorted(categories, key=str.lower))


def check_group_count(name: str, group_count: int, max_groups: int = MAX_GROUPS) -> None:
    """Raise an InputError if the column `name` has more than `max_groups` groups."""
    if group_count > max_groups:
        raise InputError(
            f"{name} has {group_count:,} groups, which exceeds the limit of {max_groups:,}; "
            "select another column or bin the values"
        )


def _sort_temporal_values(values: Sequence[Any]) -> list[Any]:
    """Sort durations, or pandas periods or intervals, by value. Return [] for any other type."""
    non_blank = [value for value in values if not is_blank(value)]
    value_types = {type(value) for value in non_blank}
    if len(value_types) != 1:
        return []
    value_type = value_types.pop()
    is_duration = issubclass(value_type, timedelta | np.timedelta64)
    is_ordered = is_duration or value_type.__module__.startswith("pandas")
    return sorted(non_blank) if is_ordered else []
