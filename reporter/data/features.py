"""Encode the columns of `slice_features=` as a small number of bins or categories."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date
from itertools import pairwise
from typing import Any

import numpy as np

from reporter.arrays import FloatArray, sum_by_index
from reporter.data.aggregated import MIN_SLICE_SIZE, Feature
from reporter.data.columns.fields import Field
from reporter.data.labels.normalization import Label, parse_nonblank_label
from reporter.data.partitions import quantities
from reporter.data.partitions.dates import truncate_to_dates
from reporter.io.cells import is_blank
from reporter.io.dictionary_encoding import DictionaryColumn, dictionary_encode
lazy from reporter.io.number_parsing import check_column_decimal_points, parse_formatted_numbers

# One edge lies between each two consecutive quantiles: every 5%, and one more in each tail.
_QUANTILES = (0.005, *(index / 40 for index in range(1, 40, 2)), 0.995)
_MAX_BIN_COUNT = len(_QUANTILES)
_ISO_DATE = re.compile(r"(\d{4}-\d\d-\d\d)( 00:00:00)?")


def parse_feature(column: Any, field: Field, *, decimal_comma: bool) -> Any:
    """Return the raw `column` as floats if it is a quantity, and else dictionary-encoded."""
    is_code = quantities.is_code_name(field.heading)
    numbers = quantities.parse_quantities(column, decimal_comma=decimal_comma)
    if numbers is None:
        with suppress(NotImplementedError):  # Arrow cannot cast pandas' intervals
            column = truncate_to_dates(column)
        encoded = dictionary_encode(column, field.description)
        if is_code or encoded.categories or len(encoded.values) <= _MAX_BIN_COUNT:
            return encoded
        numbers = parse_formatted_numbers(encoded.values, field.description)
        return encoded if numbers is None else numbers[encoded.codes]
    if is_code and quantities.are_integers(numbers):
        return dictionary_encode(numbers, field.description)
    if decimal_comma and not is_code:
        check_column_decimal_points(column, field.description)
    return numbers


def encode_features(
    columns: Mapping[Field, Any], row_counts: FloatArray | None, ignore_case: bool
) -> tuple[Feature, ...]:
    """Encode the parsed `columns`, sorted by name. No code depends on the order of the rows."""
    features = []
    for field, column in columns.items():
        if not isinstance(column, DictionaryColumn):
            features.append(_encode_numbers(field.heading, column, row_counts))
            continue
        counts = sum_by_index(column.codes.astype(np.intp), row_counts, len(column.values))
        if (days := _parse_days(column.values, counts)) is not None:
            features.append(
                _encode_numbers(field.heading, days[column.codes], row_counts, are_days=True)
            )
        else:
            features.append(_encode_categories(field.heading, column, counts, ignore_case))
    return tuple(sorted(features, key=lambda feature: feature.name))


def _encode_numbers(
    name: str, numbers: FloatArray, row_counts: FloatArray | None, *, are_days: bool = False
) -> Feature:
    values, counts = quantities.count_distinct_numbers(numbers, row_counts)
    if len(values) <= _MAX_BIN_COUNT:
        edges = [quantities.find_roundest_number(low, high) for low, high in pairwise(values)]
    else:
        edges = quantities.select_round_edges(values, counts, list(pairwise(_QUANTILES)))

    def format_numbers(items: Sequence[float]) -> tuple[str, ...]:
        if are_days:
            return tuple(date.fromordinal(int(item)).isoformat() for item in items)
        return tuple(quantities.format_edges(items))

    bounds = [0, *np.searchsorted(values, np.array(edges, values.dtype)).tolist(), len(values)]
    bin_values = tuple(
        format_numbers([float(str(values[start]))])[0]
        if end - start == 1 and counts[start] >= MIN_SLICE_SIZE
        else None
        for start, end in pairwise(bounds)
    )
    codes = quantities.assign_bands(numbers, edges).astype(np.uint8)
    return Feature(name, codes, bin_values, format_numbers(edges))


def _parse_days(values: Sequence[object], counts: FloatArray) -> FloatArray | None:
    """Return the ordinal day of each of `values`, or None unless all that occur are ISO dates."""
    days = np.full(len(values), np.nan)
    for code in np.flatnonzero(counts).tolist():
        if not is_blank(values[code]):
            match = _ISO_DATE.fullmatch(str(values[code]))
            try:
                days[code] = date.fromisoformat(match[1] if match else "").toordinal()
            except ValueError:
                return None
    return days


def _encode_categories(
    name: str, column: DictionaryColumn, counts: FloatArray, ignore_case: bool
) -> Feature:
    """Give a code to each category of at least `MIN_SLICE_SIZE` rows. The others share one."""
    codes_by_key: dict[str, list[int]] = {}
    name_by_key: dict[str, str] = {}
    blank_codes = []
    # In a column of ids, normalizing every value would be slow and would yield no category.
    min_count = 1 if np.count_nonzero(counts) * MIN_SLICE_SIZE <= counts.sum() else 2
    for code in np.flatnonzero(counts >= min_count).tolist():
        if (label := parse_nonblank_label(column.values[code])) is None:
            blank_codes.append(code)
            continue
        key = label.lowercase_key if ignore_case else label.key
        codes_by_key.setdefault(key, []).append(code)
        name_by_key[key] = min(name_by_key.get(key, _get_name(label)), _get_name(label))
    keys = sorted(
        key for key, codes in codes_by_key.items() if counts[codes].sum() >= MIN_SLICE_SIZE
    )
    lookup = np.full(len(counts), len(keys) + 1, np.min_scalar_type(len(keys) + 1))
    lookup[blank_codes] = len(keys)
    for index, key in enumerate(keys):
        lookup[codes_by_key[key]] = index
    return Feature(name, lookup[column.codes], tuple(name_by_key[key] for key in keys), None)


def _get_name(label: Label) -> str:
    """Return the name of `label`. Booleans are lowercase, as each engine spells them its way."""
    return label.name.lower() if label.name.lower() in ("true", "false") else label.name
