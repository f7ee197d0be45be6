"""Convert the `time=` column to periods in chronological order."""

import re
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from typing import Any, NamedTuple

import numpy as np

from reporter.arrays import IndexArray
from reporter.data.labels.normalization import DistinctValues, is_missing, parse_label
from reporter.data.partitions.dates import (
    MONTH_NUMBERS,
    TIME_OF_DAY,
    WEEKDAY_NUMBERS,
    parse_dates,
    parse_short_dates,
)
from reporter.data.partitions.groups import (
    MISSING_GROUP,
    check_group_count,
    find_groups,
    has_explicit_order,
)
from reporter.errors import InputError
from reporter.formatting import join_quoted_names, quote_name

MAX_PERIODS = 36
_MAX_DISTINCT_TIMES = 50_000
_SPREADSHEET_SERIAL_DATE = re.compile(r"[345]\d{4}(\.\d+)?")  # from 1982 to 2064
_SHORT_YEAR_LAST = re.compile(
    r"[qh][1-4]\W*(fy)?\d\d|[1-4][qh]\d\d"  # Q1 24, 1H24
    r"|(c?w|wk|week|p|period|month)\W*\d\d?\W+(fy)?\d\d"  # W52-23
)
_DOTTED_MONTH = re.compile(r"\d\d?\.(19|20)\d\d")  # 11.2023


class _Frequency(NamedTuple):
    """A period length, as functions from a date to its period."""

    to_ordinal: Callable[[date], int]  # increases by one from each period to the next
    to_name: Callable[[date], str]


_DAY = _Frequency(date.toordinal, date.isoformat)
_WEEK = _Frequency(
    to_ordinal=lambda day: (day.toordinal() - 1) // 7,
    to_name=lambda day: "{}-W{:02}".format(*day.isocalendar()),
)
_MONTH = _Frequency(
    to_ordinal=lambda day: day.year * 12 + day.month,
    to_name=lambda day: day.isoformat()[:7],
)
_QUARTER = _Frequency(
    to_ordinal=lambda day: day.year * 4 + (day.month - 1) // 3,
    to_name=lambda day: f"{day.year}-Q{(day.month + 2) // 3}",
)


def check_distinct_time_count(name: str, values: Any) -> None:
    """Raise an InputError if the column `name` has too many distinct `values` to be dates."""
    if len(values) > _MAX_DISTINCT_TIMES:
        raise InputError(
            f"{name} contains more than {_MAX_DISTINCT_TIMES:,} distinct values; pass dates or "
            "periods, and convert Unix timestamps to dates first"
        )


def find_periods(column: DistinctValues, ignore_case: bool) -> tuple[tuple[str, ...], IndexArray]:
    """Return the period names, and the period index of each distinct value of `column`.

    The names are in chronological order, followed by the missing group if a value is missing.
    """
    labels = [None if is_missing(value) else parse_label(value) for value in column.values]
    texts = [re.sub(TIME_OF_DAY, "", label.text) if label else None for label in labels]
    distinct_texts = sorted({text for text in texts if text is not None})
    if not distinct_texts:
        raise InputError(
            f"every value of {column.name} is missing; `time=` must contain at least one date or "
            "period"
        )
    if all(map(_SPREADSHEET_SERIAL_DATE.fullmatch, distinct_texts)):
        raise InputError(
            f"{column.name} contains {quote_name(distinct_texts[0])}, which appears to be a "
            "spreadsheet serial date; format the column as dates, or use 1-based period numbers"
        )
    if period_by_text := _map_dates_to_periods(distinct_texts, column):
        names = list(dict.fromkeys(period_by_text.values()))
        periods = [MISSING_GROUP if text is None else period_by_text[text] for text in texts]
    else:
        spellings = [label.text if label else None for label in labels]
        groups, codes = find_groups(
            DistinctValues(column.name, spellings, column.category_order, "time"),
            ignore_case,
            natural_sort=True,
        )
        names = _sort_period_names([name for name in groups if name != MISSING_GROUP], column)
        periods = [groups[code] for code in codes]
    indices = {name: i for i, name in enumerate([*names, MISSING_GROUP])}
    all_names = (*names, MISSING_GROUP) if MISSING_GROUP in periods else tuple(names)
    return all_names, np.array([indices[name] for name in periods], np.intp)


def _map_dates_to_periods(texts: list[str], column: DistinctValues) -> dict[str, str]:
    """Map `texts` to period names in chronological order. The result is empty for non-dates."""
    exceeds_limit = len(texts) > MAX_PERIODS
    are_dotted_months = all(map(_DOTTED_MONTH.fullmatch, texts))  # which would sort as decimals
    dates = parse_dates(texts, column.name, allow_months=exceeds_limit or are_dotted_months)
    if dates:
        names = _bin_dates(dates, column.name)
    elif not has_explicit_order(column) and (dates := parse_short_dates(texts, column.name)):
        are_months = all(day.day == 1 for day in dates)
        if exceeds_limit and are_months:
            names = _bin_dates(dates, column.name)
        else:  # the first spelling of each date names it
            names = [texts[dates.index(day)] for day in dates]
    else:
        return {}
    return {text: name for _, text, name in sorted(zip(dates, texts, names, strict=True))}


def _bin_dates(dates: list[date], name: str) -> list[str]:
    """Return the period of each date, at the highest frequency that fits in `MAX_PERIODS`."""
    are_month_ends = all((day + timedelta(1)).day == 1 for day in dates if day < date.max)
    are_months = len(set(dates)) > 1 and (are_month_ends or len({day.day for day in dates}) == 1)
    frequencies = (_MONTH, _QUARTER) if are_months else (_DAY, _WEEK, _MONTH, _QUARTER)
    for frequency in frequencies:
        if frequency.to_ordinal(max(dates)) - frequency.to_ordinal(min(dates)) < MAX_PERIODS:
            return list(map(frequency.to_name, dates))
    if len(years := {day.year for day in dates}) > MAX_PERIODS:
        raise InputError(
            f"{name} contains dates in {len(years)} years, which exceeds the limit of "
            f"{MAX_PERIODS}; bin the dates into ranges of years"
        )
    return [str(day.year) for day in dates]


def _sort_period_names(names: list[str], column: DistinctValues) -> list[str]:
    """Sort `names` chronologically. They arrive in categorical, numeric or alphabetical order."""
    check_group_count(column.name, len(names))
    is_numeric = all(getattr(parse_label(name), "number", None) is not None for name in names)
    if is_numeric or has_explicit_order(column):
        return names
    templates, sort_keys = zip(*map(_parse_period_name, names), strict=True)
    if len(set(templates)) == 1 and len(set(sort_keys)) == len(names):
        return [name for _, name in sorted(zip(sort_keys, names, strict=True))]
    if column.category_order or len(names) == 1:
        return names
    raise InputError(
        f"the chronological order of {join_quoted_names(names, 4)} in {column.name} cannot be "
        "inferred; pass period numbers, dates or an ordered categorical, or pass the column as "
        "`by=`"
    )


def _parse_period_name(name: str) -> tuple[str, Sequence[int]]:
    """Split `name` into a template and its numbers, year first: Q1 2024 gives (2024, 1)."""
    tokens = re.split(r"(\d+|[^\W\d_]+)", name.lower())
    numbers = [token for token in tokens if token.isdecimal()]
    if _SHORT_YEAR_LAST.fullmatch(name.lower()):
        numbers.reverse()
    years = [int(number) for number in numbers if len(number) == 4]
    other_numbers = [int(number) for number in numbers if len(number) != 4]
    months = [MONTH_NUMBERS[token] for token in tokens if token in MONTH_NUMBERS]
    weekdays = [WEEKDAY_NUMBERS[token] for token in tokens if token in WEEKDAY_NUMBERS]
    template = "".join(
        "#" if token.isdecimal() or token in MONTH_NUMBERS or token in WEEKDAY_NUMBERS else token
        for token in tokens
    )
    # Beside a four-digit year, another number subdivides the month. Without one, it is the year.
    return template, (*years, *months, *other_numbers, *weekdays) if years else (
        *other_numbers,
        *months,
        *weekdays,
    )
