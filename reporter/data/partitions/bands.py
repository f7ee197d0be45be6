"""Cut the numeric columns of `by=` and `grades=` into bands."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np

from reporter.arrays import FloatArray, sum_by_index
from reporter.data.columns.fields import Field
from reporter.data.config import DataConfig, normalize_column_name
from reporter.errors import InputError, format_argument
from reporter.formatting import quote_name
from reporter.io.dictionary_encoding import DictionaryColumn
lazy from reporter.data.partitions import quantities
lazy from reporter.io.number_parsing import parse_formatted_numbers

MAX_UNBANDED_VALUES = 20
MAX_UNBANDED_INTEGERS = 100  # if the column's name denotes neither a quantity nor a code
MAX_SENTINEL_COUNT = 3  # codes may have a few negative values, such as -1 for unknown
_MIN_BAND_COUNT, _MAX_BAND_COUNT = 4, 8
_ROWS_PER_BAND = 250
_EDGE_TOLERANCE = 0.35  # the distance of an edge from its quantile, as a proportion of a band


def validate_band_edges(bands: Any, titles: Iterable[str]) -> dict[str, tuple[float, ...]]:
    """Return the edges in `bands=`, keyed by the matching one of the columns' `titles`."""
    if not isinstance(bands, Mapping | None):
        raise InputError(
            "`bands=` must be a mapping from column to edges, such as {'age': [30, 45, 60]}; got "
            f"{format_argument(bands)}"
        )
    titles = list(titles)
    edges_by_title = {}
    for column, edges in (bands or {}).items():
        if (title := _find_title(str(column), titles)) is None:
            raise InputError(
                f"`bands=` has the column {quote_name(column)}, which is not a grouping column; "
                "add that column to `by=`, or pass it as `grades=`"
            )
        numbers: list[Any] = list(edges) if isinstance(edges, Iterable) else [None]
        if not all(isinstance(edge, Real) and math.isfinite(edge) for edge in numbers) or any(
            low >= high for low, high in pairwise(numbers)
        ):
            raise InputError(
                f"the edges of {quote_name(column)} in `bands=` must be a list of finite numbers "
                "in ascending order, such as [30, 45, 60], or an empty list for no bands"
            )
        edges_by_title[title] = tuple(map(float, numbers))
    return edges_by_title


def is_banded(field: Field, values: Any, config: DataConfig) -> bool:
    """Return whether `field` is cut into bands, given some of its distinct `values`."""
    return _parse_banded_values(field, values, config) is not None


def _parse_banded_values(field: Field, values: Any, config: DataConfig) -> FloatArray | None:
    """Return the distinct `values` of `field` as numbers if it is cut into bands, or else None."""
    edges = get_requested_edges(field, config)
    if (
        field.role not in ("group", "grades")
        or not config.policy.band_numeric_groups
        or edges == ()
    ):
        return None
    if edges is None and len(values) <= MAX_UNBANDED_VALUES:
        return None
    numbers = quantities.parse_quantities(values)
    if numbers is None and (edges or not quantities.is_code_name(field.heading)):
        numbers = parse_formatted_numbers(values, field.description)
    if edges and numbers is None:
        raise InputError(
            f"`bands=` requires a numeric column, but {field.description} contains other values; "
            "remove the column from `bands=`"
        )
    if edges or numbers is None:
        return numbers
    max_value_count: float = MAX_UNBANDED_VALUES
    if quantities.are_integers(numbers):
        if quantities.is_code_name(field.heading):
            return None
        has_negative_range = np.count_nonzero(numbers < 0) > MAX_SENTINEL_COUNT
        if not (has_negative_range or quantities.is_quantity_name(field.heading)):
            max_value_count = MAX_UNBANDED_INTEGERS
    distinct_numbers, _ = quantities.count_distinct_numbers(numbers, None)
    return numbers if len(distinct_numbers) > max_value_count else None


def cut_into_bands(
    field: Field, column: DictionaryColumn, row_counts: FloatArray | None, config: DataConfig
) -> tuple[DictionaryColumn, tuple[float, ...]] | None:
    """Return `column` as named bands with their edges, or None if each value is a group."""
    edges = get_requested_edges(field, config)
    if not edges and (column.categories or len(column.values) <= MAX_UNBANDED_VALUES):
        return None
    counts = sum_by_index(column.codes.astype(np.intp), row_counts, len(column.values))
    used_codes = np.flatnonzero(counts)
    used_values = (
        column.values[used_codes]
        if isinstance(column.values, np.ndarray)
        else [column.values[code] for code in used_codes.tolist()]
    )
    if (numbers := _parse_banded_values(field, used_values, config)) is None:
        return None
    edges = edges or _select_edges(numbers, counts[used_codes])
    names = _format_band_names(edges, quantities.are_integers(np.append(numbers, edges)))
    band_by_code = np.zeros(len(counts), np.intp)
    band_by_code[used_codes] = quantities.assign_bands(numbers, edges)
    banded = replace(
        column, codes=band_by_code[column.codes], values=[*names, None], categories=names
    )
    return banded, edges


def get_requested_edges(field: Field, config: DataConfig) -> tuple[float, ...] | None:
    """Return the edges that `bands=` has for the column of `field`, or None."""
    bands = config.bands or {}
    title = _find_title(field.heading, list(bands))
    return None if title is None else tuple(bands[title])


def _find_title(name: str, titles: Sequence[str]) -> str | None:
    """Return the one of `titles` that equals `name`, or else matches it as a column name."""
    key = normalize_column_name(name)
    matches = (title for title in titles if normalize_column_name(title) == key)
    return name if name in titles else next(matches, None)


def _select_edges(numbers: FloatArray, counts: FloatArray) -> tuple[float, ...]:
    """Return round edges that cut `numbers` into bands of similar `counts`."""
    values, value_counts = quantities.count_distinct_numbers(numbers, counts)
    band_count = int(
        np.clip(value_counts.sum() // _ROWS_PER_BAND, _MIN_BAND_COUNT, _MAX_BAND_COUNT)
    )
    windows = [
        ((index - _EDGE_TOLERANCE) / band_count, (index + _EDGE_TOLERANCE) / band_count)
        for index in range(1, band_count)
    ]
    min_proportion = (1 - 2 * _EDGE_TOLERANCE) / band_count
    return tuple(quantities.select_round_edges(values, value_counts, windows, min_proportion))


def _format_band_names(edges: Sequence[float], are_integers: bool) -> list[str]:
    """Return names such as "under 30", "30 to 39" and "40 and over"."""
    texts = quantities.format_edges([*edges, *(edge - 1 for edge in edges if are_integers)])
    lower_texts, last_integers = texts[: len(edges)], texts[len(edges) + 1 :]
    upper_texts = last_integers if are_integers else [f"under {text}" for text in lower_texts[1:]]
    inner_names = [
        low if low == high else f"{low} to {high}"
        for low, high in zip(lower_texts[:-1], upper_texts, strict=True)
    ]
    return [f"under {lower_texts[0]}", *inner_names, f"{lower_texts[-1]} and over"]
