"""Recognize numeric columns, and select round edges that cut them into bands."""

import math
from collections.abc import Sequence
from decimal import Decimal
from itertools import count
from typing import Any

import numpy as np
lazy import pyarrow as pa
lazy import pyarrow.compute as pc

from reporter.arrays import FloatArray, IndexArray
from reporter.data.columns.id_names import is_id_name, split_words
from reporter.io.arrays import is_arrow_text, to_arrow
from reporter.io.cells import is_null
lazy from reporter.io.numeric_columns import cast_text_to_floats

_CODE_WORDS = frozenset({
    "code", "key", "no", "nr", "number", "zip", "zipcode", "postcode", "fips", "sku", "version",
    "site", "store", "shop", "outlet", "branch", "office", "plant", "warehouse", "hospital",
    "clinic", "ward", "centre", "center", "lab", "school", "team", "department", "dept", "unit",
    "region", "district", "county", "state", "country", "city", "zone", "location", "station",
    "merchant", "vendor", "supplier", "provider", "agent", "product", "device", "machine", "batch",
    "group", "segment", "cluster", "cohort", "category", "class", "type", "fold", "nbr", "num",
    "facility", "firm", "company", "agency", "market", "route", "practice",
})  # fmt: skip
_QUANTITY_WORDS = frozenset({
    "age", "income", "salary", "amount", "balance", "price", "cost", "revenue", "spend", "score",
    "length", "len", "size", "width", "height", "weight", "distance", "duration", "tenure", "bmi",
    "count", "total", "quantity", "percent", "pct", "rate", "ratio", "tokens", "words", "chars",
    "years", "months", "weeks", "days", "hours", "minutes", "seconds",
})  # fmt: skip
_COUNT_PREFIXES = ("n", "num")
_LEADING_ZERO = r"^\s*0\d"
_MIN_GROUPED_MAGNITUDE = 100_000  # smaller edges, such as years, have no thousands separator


def is_code_name(name: str) -> bool:
    """Return whether the integers of a column called `name` are codes, as in `store_id`."""
    words = split_words(name)
    is_count = "per" in words or (len(words) > 1 and words[0] in _COUNT_PREFIXES)
    return is_id_name(name) or (bool(words) and words[-1] in _CODE_WORDS and not is_count)


def is_quantity_name(name: str) -> bool:
    """Return whether `name` denotes a quantity, as `age` and `n_visits` do."""
    words = split_words(name)
    return bool(words) and (words[0] in _COUNT_PREFIXES or not _QUANTITY_WORDS.isdisjoint(words))


def parse_quantities(column: Any, *, decimal_comma: bool = False) -> FloatArray | None:
    """Return `column` as floats with NaN for a missing value, or None if it is not numeric.

    Booleans, categorical columns and text with leading zeros, such as 007, are not numeric.
    """
    if hasattr(getattr(column, "dtype", None), "categories"):
        return None
    try:
        values = to_arrow(column)
    except pa.ArrowException, OverflowError, UnicodeError:  # mixed types, as in a spreadsheet
        values = to_arrow([None if is_null(value) else ascii(value).strip("'") for value in column])
    if pa.types.is_dictionary(values.type) and not values.type.ordered:
        values = values.cast(values.type.value_type)
    if pa.types.is_decimal(values.type):  # a direct cast is not correctly rounded
        values = values.cast(pa.string())
    if is_arrow_text(values):
        try:
            numbers = cast_text_to_floats(
                pc.replace_substring(values, ",", ".") if decimal_comma else values
            )
        except pa.ArrowInvalid:
            return None
        has_leading_zero = pc.any(pc.match_substring_regex(values, _LEADING_ZERO)).as_py()
        return None if has_leading_zero else np.asarray(numbers)
    if pa.types.is_floating(values.type):
        return np.asarray(values)
    return np.asarray(values, np.float64) if pa.types.is_integer(values.type) else None


def are_integers(numbers: FloatArray) -> bool:
    """Return whether all of `numbers` are integers, ignoring NaN."""
    return not (numbers > np.floor(numbers)).any()


def count_distinct_numbers(
    numbers: FloatArray, counts: FloatArray | None
) -> tuple[FloatArray, FloatArray]:
    """Return the distinct finite `numbers` in ascending order, and the sum of their `counts`."""
    is_finite = np.isfinite(numbers)
    if counts is None:
        values, value_counts = np.unique(numbers[is_finite], return_counts=True)
        return values, value_counts.astype(np.float64)
    values, indices = np.unique(numbers[is_finite], return_inverse=True)
    return values, np.bincount(indices, counts[is_finite]).astype(np.float64)


def select_round_edges(
    values: FloatArray,
    counts: FloatArray,
    windows: Sequence[tuple[float, float]],
    min_proportion: float = 0.0,
) -> list[float]:
    """Return the roundest number between each pair of quantiles in `windows`, in ascending order.

    `values` are distinct and ascending. A window within the ties of one value gives an edge just
    above that value. After the first edge, every band has at least `min_proportion` of `counts`.
    """
    if len(values) < 2:
        return []
    cumulative = np.cumsum(counts) / counts.sum()
    edges: list[float] = []
    covered = 0.0  # the proportion below the last edge
    for window in windows:
        low, high = np.searchsorted(cumulative, window).tolist()
        low = min(low, len(values) - 2)
        edge = find_roundest_number(values[low], values[min(max(high, low + 1), len(values) - 1)])
        below = float(cumulative[np.searchsorted(values, values.dtype.type(edge)) - 1])
        if not edges or min(below - covered, 1 - below) > min_proportion:
            edges.append(edge)
            covered = below
    return edges


def find_roundest_number(low: np.floating, high: np.floating) -> float:
    """Return the number in (`low`, `high`] that is a multiple of the largest of 1, 5, 10, 50, …

    Of several, it is the nearest to the midpoint. The comparison has the precision of `low`.
    """
    midpoint = (Decimal(float(low)) + Decimal(float(high))) / 2
    for exponent in count(Decimal(float(max(abs(low), abs(high)))).adjusted() + 1, -1):
        for step in (Decimal(1).scaleb(exponent), Decimal(5).scaleb(exponent - 1)):
            floor = math.floor(midpoint / step) * step
            for candidate in sorted([floor + step, floor], key=lambda x: abs(x - midpoint)):
                with np.errstate(over="ignore"):
                    if low < type(low)(candidate) <= high:
                        return float(candidate)
    raise AssertionError("unreachable")


def assign_bands(numbers: FloatArray, edges: Sequence[float]) -> IndexArray:
    """Return the band of each of `numbers`, which includes its lower edge. NaN follows the last."""
    return np.searchsorted(np.array([*edges, np.nan], numbers.dtype), numbers, side="right")


def format_edges(edges: Sequence[float]) -> list[str]:
    """Format `edges` without rounding, and with thousands separators if any is large."""
    separator = "," if max(map(abs, edges), default=0) >= _MIN_GROUPED_MAGNITUDE else ""
    return [
        f"{Decimal(repr(edge + 0.0)).normalize():{separator}f}"
        if edge == 0 or 1e-6 <= abs(edge) < 1e15
        else repr(edge)
        for edge in edges
    ]
