"""Sort group names, such as `site 2` or `46-60`, by the numbers that they contain."""

import math
import re
from collections.abc import Sequence

from reporter.io.cells import normalize_width
from reporter.io.duckdb_sql import sort_by_collation

_UPPER_BOUND_WORDS = r"<|≤|\b(?:under|below|up to|at most|less|fewer|younger|before)\b"
_LOWER_BOUND_WORDS = r">|≥|\+|\b(?:over|above|at least|more|greater|older|after|plus)\b"
# Text before the first number that belongs to a range and not to the prefix of the name.
_RANGE_SYNTAX = re.compile(rf"{_UPPER_BOUND_WORDS}|{_LOWER_BOUND_WORDS}|\b(?:than|from)\b|[\W_]")
# A hyphen is a minus sign unless it follows a word or a number.
_SIGN = r"(?P<sign>(?<![\w%])(?<![\d%] )[-–][$€£]?)?"
_SUFFIX = r"(?P<suffix>[kKM]\b)?"
_NUMBER = re.compile(
    rf"{_SIGN}(?P<digits>(?:(?<=[^\W\d])|(?<=\d\.))\d+"  # v1.10 has two integers
    r"|[1-9]\d{0,2}(?:[, ]\d{3})+(?!\d)(?:\.\d+)?"
    rf"|\d+(?:[.,]\d+)?(?:e[+-]\d+)?|(?<!\w)\.\d+){_SUFFIX}"
)
# In interval notation, such as (100,200], a comma separates the bounds.
_INTERVAL_BOUND = re.compile(rf"{_SIGN}(?P<digits>\d*\.?\d+(?:e[+-]\d+)?|[Ii]nf\b|∞){_SUFFIX}")
_MULTIPLIERS = {None: 1.0, "k": 1e3, "K": 1e3, "M": 1e6}


def sort_by_numbers(names: Sequence[str]) -> tuple[str, ...]:
    """Sort `names` by the text before their first number, and then by their numbers.

    Names that tie keep their order, and so do all `names` if none contains a number.
    """
    prefixes, numbers = zip(*map(_parse_name, names), strict=True) if names else ((), ())
    if not any(numbers):
        return tuple(names)
    prefix_ranks = {
        prefix: i for i, prefix in enumerate(sort_by_collation(tuple(sorted(set(prefixes)))))
    }
    order = sorted(range(len(names)), key=lambda i: (prefix_ranks[prefixes[i]], numbers[i]))
    return tuple(names[i] for i in order)


def _parse_name(name: str) -> tuple[str, tuple[float, ...]]:
    """Return the prefix of `name` and a numeric sort key, which is empty if it has no number."""
    text = normalize_width(name)
    pattern = _INTERVAL_BOUND if re.search(r"[(\[].*,.*[)\]]$", text) else _NUMBER
    if not (matches := list(pattern.finditer(text))):
        return text.lower(), ()
    first_number, *other_numbers = map(_parse_number, matches)
    if other_numbers and not matches[0]["suffix"]:
        scaled = first_number * _MULTIPLIERS[matches[1]["suffix"]]  # 5-10k starts at 5,000
        first_number = scaled if scaled < other_numbers[0] else first_number
    # For one number, "under 30" precedes "30-39", which precedes "over 30".
    is_upper_bound = bool(re.search(_UPPER_BOUND_WORDS, text.lower())) and not other_numbers
    is_lower_bound = bool(re.search(_LOWER_BOUND_WORDS, text.lower()))
    side = -1 if is_upper_bound else int(is_lower_bound)
    prefix = _RANGE_SYNTAX.sub("", text[: matches[0].start()].lower())
    return prefix, (first_number, side, *other_numbers)


def _parse_number(match: re.Match[str]) -> float:
    digits = re.sub(r"(?<!^0)[, ](?=\d{3}(?!\d))", "", match["digits"]).replace(",", ".")
    magnitude = math.inf if digits == "∞" else float(digits) * _MULTIPLIERS[match["suffix"]]
    return -magnitude if match["sign"] else magnitude
