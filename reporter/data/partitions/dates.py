"""Parse dates in common formats, and truncate timestamps to dates.

A timestamp with a time zone or a UTC offset is dated in UTC. DuckDB and Spark do not store a
column's time zone, so no other convention gives the same date in every engine.
"""

import re
from collections.abc import Sequence
from datetime import date, datetime
from typing import Any

import numpy as np
lazy import pyarrow as pa
lazy import pyarrow.compute as pc

from reporter.errors import InputError
from reporter.formatting import join_quoted_names, quote_name
from reporter.io.arrays import is_arrow_text, to_arrow
from reporter.io.numeric_columns import to_numbers

TIME_OF_DAY = r"[T ,]+\d{1,2}:\d\d.*$"
TIME_WITHOUT_OFFSET = r"[T ,]+\d{1,2}:\d\d[^+-]*$"
_MONTHS = [
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
]  # fmt: skip
_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
MONTH_NUMBERS, WEEKDAY_NUMBERS = (
    {
        spelling: number
        for number, name in enumerate(names, 1)
        for spelling in (name, name[:3], name[:4])
    }
    for names in (_MONTHS, _WEEKDAYS)
)
# These formats apply to the output of `_normalize_date`.
_DATE_FORMATS = ["%Y %m %d", "%Y M%m %d", "%d M%m %Y", "M%m %d %Y", "%d M%m %y", "M%m %d %y"]
_MONTH_FORMATS = ["%Y %m", "%m %Y", "M%m %Y", "%Y M%m"]
_DAY_OR_MONTH_FIRST_FORMATS = [("%d %m %Y", "%m %d %Y"), ("%d %m %y", "%m %d %y")]
_SHORT_YEAR_FIRST_FORMAT = "%y %m %d"
_SHORT_MONTH_FORMATS = ["%m %y", "%y %m", "M%m %y", "%y M%m"]
_YEARLESS_FORMATS = ["%m %d", "%d %m", "M%m %d", "%d M%m"]
_LEAP_YEAR = 2000
_QUARTER_DAYS, _WEEK_DAYS, _DECADE_DAYS = 92, 7, 3653

_ISO_WITHOUT_OFFSET_OR_EMPTY = r"^\d{4}-\d\d-\d\d([T ][^+-]*)?$|^$"
_ISO_WITH_OFFSET = r"^(\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d)?)(?:\.\d+)? ?([+-]\d\d(?::?\d\d)?)$"
_COMPACT_DATE = re.compile(r"^((?:19|20)\d\d)(\d\d)(\d\d)(\.0)?$")  # 20240301
_ORDINAL_SUFFIX = re.compile(r"(?<=\d)(st|nd|rd|th)\b")
# From 1979 to 2096, which excludes timestamps such as 202403011230.
_EPOCH_MILLISECONDS = re.compile(r"([3-9]\d{11}|[1-3]\d{12})(\.0)?")
_SAMPLE_ROWS = 1000


def truncate_to_dates(column: Any) -> Any:
    """Truncate the timestamps in `column` to dates, of which far fewer are distinct.

    Timestamps may be typed, text, or epoch milliseconds as pandas writes them to JSON. Any other
    column is returned unchanged.
    """
    if isinstance(getattr(column, "dtype", None), np.dtype) and column.dtype.kind == "M":
        return to_arrow(np.asarray(column).astype("datetime64[D]"))
    try:
        times = to_arrow(column)
    except pa.ArrowException, OverflowError, UnicodeError:
        return column
    value_type = times.type.value_type if pa.types.is_dictionary(times.type) else times.type
    if pa.types.is_timestamp(value_type):
        return times.cast(value_type).cast(pa.timestamp(value_type.unit)).cast(pa.date32())
    sample = [str(value) for value in times.drop_null()[:_SAMPLE_ROWS].to_pylist()]
    if any(map(_EPOCH_MILLISECONDS.fullmatch, sample)):
        return truncate_to_dates(to_numbers(times, "`time=`").astype("datetime64[ms]"))
    if any(":" in text for text in sample) and is_arrow_text(texts := times.cast(value_type)):
        return _truncate_text_to_dates(texts)
    return column


def _truncate_text_to_dates(texts: Any) -> Any:
    if pc.all(pc.match_substring_regex(texts, _ISO_WITHOUT_OFFSET_OR_EMPTY)).as_py():
        return pc.utf8_slice_codeunits(texts, 0, 10)  # several times as fast as a replacement
    has_offset = pc.match_substring_regex(texts, _ISO_WITH_OFFSET)
    if pc.any(has_offset).as_py():
        zoned_texts = pc.replace_substring_regex(
            pc.if_else(has_offset, texts, None), _ISO_WITH_OFFSET, r"\1\2"
        )
        try:
            utc_dates = zoned_texts.cast(pa.timestamp("s", "UTC")).cast(pa.date32())
        except pa.ArrowInvalid as error:
            raise InputError(f"`time=` contains an invalid timestamp: {error}") from None
        texts = pc.coalesce(utc_dates.cast(texts.type), texts)
    return pc.replace_substring_regex(texts, TIME_OF_DAY, "")


def parse_dates(texts: Sequence[str], name: str, *, allow_months: bool) -> list[date] | None:
    """Parse `texts` with one common date format, or return None if they are not dates.

    With `allow_months`, a month such as 2024-03 is parsed as its first day. An ambiguous format
    raises an InputError about the column `name`.
    """
    normalized = [_normalize_date(text) for text in texts]
    for date_format in _DATE_FORMATS + (_MONTH_FORMATS if allow_months else []):
        if dates := _try_parse_dates(normalized, date_format):
            return dates
    has_two_digit_start = all(re.match(r"\d\d \d\d ", text) for text in normalized)
    year_first = (
        _try_parse_dates(normalized, _SHORT_YEAR_FIRST_FORMAT) if has_two_digit_start else None
    )
    for day_format, month_format in _DAY_OR_MONTH_FIRST_FORMATS:
        day_first = _try_parse_dates(normalized, day_format)
        month_first = _try_parse_dates(normalized, month_format)
        if not (year_last := day_first or month_first):
            continue
        if year_first and year_first != year_last:
            _check_year_is_last(texts, year_first, year_last, name)
        is_dotted = all("." in text for text in texts)  # by convention, the day is first
        if day_first and month_first and day_first != month_first and not is_dotted:
            example = next(text for i, text in enumerate(texts) if day_first[i] != month_first[i])
            raise InputError(
                f"{name} contains {quote_name(example)}, which may be day-first or month-first; "
                "format the dates as YYYY-MM-DD"
            )
        return year_last
    if not year_first:
        _check_no_dates(texts, normalized, name)
    return year_first


def parse_short_dates(texts: Sequence[str], name: str) -> list[date] | None:
    """Parse two-part names such as 11/23 or Nov 23, or return None if `texts` are not such names.

    The number beside the month may be a year or a day. A format is plausible if its dates are on
    average at most a quarter apart (months) or a week apart (days), or if one part is constant.
    An InputError is raised unless the plausible formats agree on one order.
    """
    # Without a leading zero, 1.25 and 10.50 are decimal numbers.
    if all(re.fullmatch(r"[+-]?(0|[1-9]\d*)\.\d+", text) for text in texts):
        return None
    normalized = [_normalize_date(text) for text in texts]
    with_year = [f"{text} {_LEAP_YEAR}" for text in normalized]
    months = [
        dates
        for date_format in _SHORT_MONTH_FORMATS
        if (dates := _try_parse_dates(normalized, date_format))
    ]
    days = [
        dates
        for date_format in _YEARLESS_FORMATS
        if (dates := _try_parse_dates(with_year, f"{date_format} %Y"))
    ]
    is_range = all(re.fullmatch(r"\d\d?[-–]\d\d?", text) for text in texts)  # 1-3, 4-6
    if not (months or (days and not is_range)):
        return None
    parts = zip(*map(str.split, normalized), strict=True)
    has_constant_part = any(len(set(values)) == 1 for values in parts)
    plausible_dates = [
        dates
        for candidates, max_gap in ((months, _QUARTER_DAYS), (days, _WEEK_DAYS))
        for dates in candidates
        if has_constant_part or _compute_span(dates) <= max_gap * (len(dates) - 1)
    ]
    orders = {tuple(sorted(range(len(texts)), key=dates.__getitem__)) for dates in plausible_dates}
    if len(orders) != 1:
        raise InputError(
            f"{name} contains {join_quoted_names(texts, 3)}, in which the order of year, month "
            "and day is ambiguous; format the periods as YYYY-MM or YYYY-MM-DD"
        )
    return plausible_dates[0]


def _check_year_is_last(
    texts: Sequence[str], year_first: list[date], year_last: list[date], name: str
) -> None:
    """Raise an InputError unless dates such as 23-11-05 are implausible with the year first.

    Days that are misread as years spread the dates over a longer span. Hyphens suggest the ISO
    order, so with them that span must also exceed a decade.
    """
    min_span = max(_compute_span(year_last), _DECADE_DAYS if "-" in texts[0] else 0)
    if _compute_span(year_first) < min_span:
        raise InputError(
            f"{name} contains {quote_name(texts[0])}, which may be year-first or year-last; "
            "format the dates as YYYY-MM-DD"
        )


def _compute_span(dates: Sequence[date]) -> int:
    """Return the number of days from the earliest to the latest of `dates`."""
    return (max(dates) - min(dates)).days


def _check_no_dates(texts: Sequence[str], normalized: Sequence[str], name: str) -> None:
    """Raise an InputError if a sample of `texts`, which share no date format, contains a date."""
    iso_format = _DATE_FORMATS[0]
    formats = (iso_format, *_DAY_OR_MONTH_FIRST_FORMATS[0])
    sample = normalized[:: len(normalized) // 50 + 1]
    if any(_try_parse_dates([text], date_format) for text in sample for date_format in formats):
        non_iso_texts = [
            texts[i]
            for i, text in enumerate(normalized)
            if not _try_parse_dates([text], iso_format)
        ]
        raise InputError(
            f"{name} contains mixed date formats, or both dates and other text "
            f"({join_quoted_names(non_iso_texts[::-1], 3)}); format all values as YYYY-MM-DD"
        )


def _normalize_date(text: str) -> str:
    """Return the parts of a date joined by spaces: "Friday, March 1st 2024" gives "M3 1 2024"."""
    text = _COMPACT_DATE.sub(r"\1 \2 \3", text.lower())
    text = _ORDINAL_SUFFIX.sub("", text)
    words = [word for word in re.findall(r"\d+|[^\W\d]+", text) if not _is_weekday(word)]
    return " ".join(f"M{MONTH_NUMBERS[word]}" if word in MONTH_NUMBERS else word for word in words)


def _is_weekday(word: str) -> bool:
    return len(word) > 2 and any(day.startswith(word) for day in _WEEKDAYS)


def _try_parse_dates(texts: Sequence[str], date_format: str) -> list[date] | None:
    """Parse all `texts` with `date_format`, or return None if any does not match it."""
    try:
        return [datetime.strptime(text, date_format).date() for text in texts]
    except ValueError:
        return None
