"""Formatting of names and numbers for error messages, findings and report pages."""

import math
import re
from collections.abc import Iterable
from decimal import ROUND_HALF_UP, Decimal

from reporter.formatted_text import attach_values, get_values, keep_value

# DEL, the C1 controls, line separators, bidirectional overrides and lone surrogates.
NON_C0_CONTROL_CHARACTERS = "\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
_UNPRINTABLE = re.compile(f"[\x00-\x1f{NON_C0_CONTROL_CHARACTERS}\ufffe\uffff]")
_NAMED_ESCAPES = dict(zip("\a\b\t\n\v\f\r", "abtnvfr", strict=True))


def escape_unprintable(text: str) -> str:
    """Replace control and other unprintable characters in `text` with R's escape sequences."""
    return _UNPRINTABLE.sub(_escape_match, text)


def _escape_match(match: re.Match[str]) -> str:
    code_point = ord(match[0])
    if match[0] in _NAMED_ESCAPES:
        return "\\" + _NAMED_ESCAPES[match[0]]
    return f"\\{code_point:03o}" if code_point < 0x80 else f"\\u{code_point:04x}"


def truncate_middle(text: str, max_length: int) -> str:
    """Truncate `text` to `max_length` characters with an ellipsis in the middle.

    Both ends are kept because long names tend to differ in their prefix or suffix.
    """
    if len(text) <= max_length:
        return text
    tail_length = (max_length - 1) // 3
    head = text[: max_length - 1 - tail_length]
    tail = text[len(text) - tail_length :]
    return attach_values(f"{head.rstrip()}…{tail.lstrip()}", **get_values(text))


def quote_name(name: object, max_length: int = 80) -> str:
    """Return `name` in typographic quotes, truncated to `max_length` characters."""
    return f"‘{truncate_middle(str(name), max_length)}’"


def join_items(items: Iterable[str], max_items: int = 8) -> str:
    """Join `items` as "a, b and c", or as "a, b and 5 more" if they exceed `max_items`."""
    visible_items = list(items)
    if len(visible_items) > max_items:
        visible_items[max_items:] = [f"{len(visible_items) - max_items:,} more"]
    if len(visible_items) < 2:
        return "".join(visible_items)
    return f"{', '.join(visible_items[:-1])} and {visible_items[-1]}"


def join_quoted_names(names: Iterable[object], max_items: int = 8) -> str:
    """Quote each of `names` and join them as `join_items` does."""
    return join_items(map(quote_name, names), max_items)


def round_half_up(value: float, decimals: int) -> float:
    """Round `value` as its decimal form would be rounded by hand, with ties away from zero.

    `round` gives 0.797 for 0.7975, because the nearest float is slightly smaller.
    """
    if not math.isfinite(value):
        return value
    scaled = Decimal(f"{value:.15g}").scaleb(decimals)
    return float(scaled.to_integral_value(ROUND_HALF_UP).scaleb(-decimals))


def format_decimal(value: float, decimals: int = 3) -> str:
    """Format `value` with `decimals` decimal places, rounded as in the report's tables."""
    return f"{round_half_up(value, decimals):,.{decimals}f}"


@keep_value
def format_count(value: float) -> str:
    """Format an integer count in full, or a weight to about four significant digits."""
    if abs(value) >= 1e15 or 0 < abs(value) < 1e-4:
        return f"{value:.4g}"
    if value == int(value) or abs(value) >= 1e4:
        return f"{value:,.0f}"
    return f"{value:,.1f}" if abs(value) >= 100 else f"{value:.4g}"


@keep_value
def format_compact_number(value: float) -> str:
    """Format `value` in about five characters, with an SI suffix if it is large: 12k, 3.4M."""
    for scale, suffix in [(1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")]:
        if 1e4 <= abs(value) < 1e15 and abs(value) >= 0.9995 * scale:
            return f"{value / scale:.3g}{suffix}"
    return f"{value + 0.0:.4g}"


def format_quantity(count: float, noun: str) -> str:
    """Format `count` followed by `noun`, which is pluralized unless `count` is 1."""
    if count == 1:
        return f"1 {noun}"
    suffix = "es" if noun.endswith("s") else "s"
    return f"{format_count(count)} {noun}{suffix}"


@keep_value
def format_percent(proportion: float, digits: int = 1) -> str:
    """Format `proportion` as a percentage with `digits` decimal places.

    A value that would round to 0% or 100% without being equal to it is shown as a bound: <0.1%.
    """
    step = 10.0**-digits
    if 0 < 100 * proportion <= step / 2:
        return f"<{step:.{digits}f}%"
    if 0 < 100 * (1 - proportion) <= step / 2:
        return f">{100 - step:.{digits}f}%"
    return f"{round_half_up(proportion, digits + 2):.{digits}%}"
