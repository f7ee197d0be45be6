"""R-compatible rounding and formatting of numbers. None represents NA."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import ROUND_DOWN, Context, Decimal
from typing import Self, TypeGuard

RNumber = float | None
_EPSILON = 2.0**-52


def is_defined(value: RNumber) -> TypeGuard[float]:
    """Return whether `value` is neither NA nor NaN."""
    return value is not None and not math.isnan(value)


def round_like_r(value: RNumber, digits: int) -> RNumber:
    """Round as R does: to the nearer candidate in double precision, with ties to even."""
    if value is None or not math.isfinite(value) or value == 0:
        return value
    integer_digits = (math.frexp(value)[1] - 0.5) * math.log10(2)
    if integer_digits + digits > 15:  # beyond double precision
        return value
    magnitude = abs(value)
    scale = 10.0**digits
    floor = math.floor(magnitude * scale)
    rounded_down = floor / scale
    rounded_up = math.ceil(magnitude * scale) / scale
    is_tie = magnitude - rounded_down == rounded_up - magnitude
    is_nearer_down = magnitude - rounded_down < rounded_up - magnitude
    should_round_down = is_nearer_down or (is_tie and floor % 2 == 0)
    return math.copysign(rounded_down if should_round_down else rounded_up, value)


def truncate_decimals(value: RNumber, digits: int) -> RNumber:
    """Truncate in decimal arithmetic, so 0.29 stays 0.29 although its double is slightly less."""
    if value is None or not math.isfinite(value):
        return value
    decimal = Decimal(f"{value:.{max(13, digits + 1)}e}")
    return float(decimal.quantize(Decimal(1).scaleb(-digits), ROUND_DOWN, Context(prec=400)))


@dataclass(frozen=True)
class _DigitCounts:
    """The field widths that one number needs for a given number of significant digits."""

    significant_digits: int  # without trailing zeros
    integer_width: int  # in fixed notation, with any sign
    decimal_places: int
    exponent_width: int  # with its sign

    @classmethod
    def from_number(cls, value: float, digits: int) -> Self:
        mantissa, _, exponent_text = f"{abs(value):.{digits - 1}e}".partition("e")
        exponent = int(exponent_text)
        significant_digits = max(len(mantissa.replace(".", "").rstrip("0")), 1)
        integer_digits = exponent + 1
        half_ulp = 0.5 / 10 ** max(digits - exponent, 0)
        if exponent > 0 and abs(value) < 10.0**exponent - half_ulp:
            integer_digits -= 1  # 99999 rounds up to 1e+05, but is written in five digits
        sign_width = 1 if value < 0 else 0
        decimal_places = max(significant_digits - exponent - 1, 0)
        return cls(
            significant_digits,
            sign_width + max(integer_digits, 1),
            decimal_places,
            len(exponent_text),
        )


def format_r_numbers(values: Sequence[RNumber], digits: int = 7) -> list[str]:
    """Format `values` as R's `format` does: in one notation, to `digits` significant digits."""
    finite = {value for value in values if value is not None and math.isfinite(value)}
    digit_counts = [_DigitCounts.from_number(value, digits) for value in finite or [0.0]]

    decimals = max(counts.decimal_places for counts in digit_counts)
    fixed_width = max(counts.integer_width for counts in digit_counts) + _measure_fraction_width(
        decimals
    )

    mantissa_decimals = max(counts.significant_digits for counts in digit_counts) - 1
    sign_width = 1 if any(value < 0 for value in finite) else 0
    mantissa_width = sign_width + 1 + _measure_fraction_width(mantissa_decimals)
    scientific_width = (
        mantissa_width + len("e") + max(counts.exponent_width for counts in digit_counts)
    )

    if fixed_width <= scientific_width:
        return format_fixed(values, decimals)
    return _format_right_aligned(values, f".{mantissa_decimals}e")


def _measure_fraction_width(decimals: int) -> int:
    return len(".") + decimals if decimals else 0


def format_fixed(values: Sequence[RNumber], digits: int) -> list[str]:
    """Format `values` right-aligned in fixed notation, with `digits` decimal places."""
    return _format_right_aligned(values, f".{digits}f")


def to_r_string(value: RNumber) -> str:
    """Format `value` as R's `as.character` does."""
    return format_r_numbers([value], 15)[0]


def format_r_p_values(values: Sequence[RNumber], digits: int) -> list[str]:
    """Format p-values as R's `format.pval` does; each value affects the format of the others."""
    defined = [p for p in values if is_defined(p)]
    above_epsilon = [p for p in defined if p >= _EPSILON]
    min_fixed_exponent = -4 if digits > 1 else -3
    fixed_group = [p for p in above_epsilon if math.floor(math.log10(p)) >= min_fixed_exponent]
    scientific_group = [p for p in above_epsilon if math.floor(math.log10(p)) < min_fixed_exponent]
    texts: dict[RNumber, str] = {}
    for group in (fixed_group, scientific_group):
        texts.update(zip(group, format_r_numbers(group, digits), strict=True))
    bound = _format_epsilon_bound(digits, max_width=max(map(len, texts.values()), default=0))
    return [texts.get(p, bound) if is_defined(p) else "NA" for p in values]


def _format_epsilon_bound(digits: int, max_width: int) -> str:
    """Return `< 2.2e-16`, shortened to suit `max_width`, the width of the widest other p-value."""
    digits = max(1, digits - 2)
    if max_width and digits > 1 and digits + 6 > max_width:
        digits = max(1, max_width - 7)
    separator = "" if digits == 1 and max_width <= 6 else " "
    return f"<{separator}{format_r_numbers([_EPSILON], digits)[0]}"


def _format_right_aligned(values: Sequence[RNumber], format_spec: str) -> list[str]:
    texts = [_format_value(value, format_spec) for value in values]
    width = max(map(len, texts), default=0)
    return [text.rjust(width) for text in texts]


def _format_value(value: RNumber, format_spec: str) -> str:
    if value is None:
        return "NA"
    if math.isnan(value):
        return "NaN"
    if math.isinf(value):
        return "Inf" if value > 0 else "-Inf"
    return format(value + 0.0, format_spec)  # adding zero turns -0.0 into 0.0
