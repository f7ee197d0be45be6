"""Parse numbers that have decimal commas, thousands separators or percent signs."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
lazy import pyarrow.compute as pc

from reporter.arrays import FloatArray
from reporter.errors import InputError
from reporter.formatting import quote_name
from reporter.io.cells import MISSING_VALUE_STRINGS, is_null, normalize_width

_AMBIGUOUS_COMMA = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")  # 1,200
_COMMA_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")  # 1,200,000.5
_POINT_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?")  # 1.200.000,5
_SPACE_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([\s'’]\d{3})+([.,]\d*)?")  # 1 200,5 or 1'200.5
_DECIMAL_COMMA = re.compile(r"\s*-?(\d+|[1-9]\d{0,2}([.\s'’]\d{3})+),\d+\s*")  # 1,5 or 1.200,5
_FORMATTED_NUMBER = re.compile(
    rf"({_COMMA_GROUPED.pattern}|{_POINT_GROUPED.pattern}|{_SPACE_GROUPED.pattern}"
    r"|[+-]?(0|[1-9]\d*)([.,]\d+)?)\s*%?"
)
_BOOLEANS = {"false": 0.0, "true": 1.0}


def parse_numbers(values: Sequence[object], name: str) -> FloatArray:
    """Parse the `values` of the column `name` as floats, with NaN for a missing value.

    The decimal separator is inferred from all values together. If it is ambiguous, or if a value
    is not a number, an InputError is raised.
    """
    texts = ["" if is_null(value) else normalize_width(str(value)).strip() for value in values]
    separators = str.maketrans(_infer_separators(texts, name))
    return np.array([_parse_number(text, separators, name) for text in texts], np.float64)


def replace_decimal_comma(value: object) -> object:
    """Replace the decimal comma of a numeric label from a semicolon-delimited file."""
    if not (isinstance(value, str) and _DECIMAL_COMMA.fullmatch(value)):
        return value
    return re.sub(r"[.\s'’]", "", value).replace(",", ".")


def parse_formatted_numbers(values: Sequence[object], name: str) -> FloatArray | None:
    """Apply `parse_numbers`, or return None if a value is a word or a code such as 007."""
    texts = (normalize_width(str(value)).strip() for value in values if not is_null(value))
    if all(text in MISSING_VALUE_STRINGS or _FORMATTED_NUMBER.fullmatch(text) for text in texts):
        return parse_numbers(values, name)
    return None


def check_column_decimal_points(column: Any, name: str) -> None:
    """Apply `check_decimal_points` to a list of spreadsheet cells or to an Arrow column."""
    if isinstance(column, list):
        texts = [cell for cell in column if isinstance(cell, str)]
    else:
        text_column = column.cast("string")
        if not pc.any(pc.match_substring(text_column, ".")).as_py():
            return
        texts = text_column.unique().drop_null().to_pylist()
    if not any("," in text for text in texts):  # which `parse_numbers` would infer from
        check_decimal_points(texts, name)


def check_decimal_points(texts: Iterable[str], name: str) -> None:
    """Raise an InputError if every point in `texts` could be a thousands separator.

    This applies to semicolon-delimited files and to text cells of spreadsheets.
    """
    texts_with_points = [text.strip() for text in texts if "." in text]
    as_commas = (text.replace(".", ",") for text in texts_with_points)
    if texts_with_points and all(map(_AMBIGUOUS_COMMA.fullmatch, as_commas)):
        raise InputError(
            f"{name} contains {quote_name(texts_with_points[0])}, in which the period may be a "
            "thousands separator or a decimal separator; remove the thousands separators, or use "
            "a comma-separated file"
        )


def _infer_separators(texts: Sequence[str], name: str) -> dict[str, str]:
    """Return the replacements of commas and points that make `texts` Python float literals."""
    texts_with_commas = [text for text in texts if "," in text]
    texts_with_points = [text for text in texts if "." in text]
    point_grouped = [text for text in texts_with_points if _POINT_GROUPED.fullmatch(text)]
    # Unlike 1.200, neither 1.200,25 nor 1.200.000 can have a decimal point.
    if unambiguous_texts := [text for text in point_grouped if "," in text or text.count(".") > 1]:
        if conflicting_texts := [
            text for text in texts_with_points if not _POINT_GROUPED.fullmatch(text)
        ]:
            raise InputError(
                f"{name} contains both {quote_name(unambiguous_texts[0])} and "
                f"{quote_name(conflicting_texts[0])}; all numbers must use the same decimal "
                "separator"
            )
        return {".": "", ",": "."}
    if texts_with_commas and all(map(_AMBIGUOUS_COMMA.fullmatch, texts_with_commas)):
        raise InputError(
            f"{name} contains {quote_name(texts_with_commas[0])}, in which the comma may be a "
            "thousands separator or a decimal separator; remove the thousands separators, and use "
            "a decimal point"
        )
    if all(map(_COMMA_GROUPED.fullmatch, texts_with_commas)):
        return {",": ""}
    return {".": "", ",": "."} if point_grouped == texts_with_points else {",": "."}


def _parse_number(text: str, separators: dict[int, str], name: str) -> float:
    if text in MISSING_VALUE_STRINGS:
        return np.nan
    digits = re.sub(r"[\s'’]", "", text) if _SPACE_GROUPED.fullmatch(text) else text
    digits = digits.translate(separators)
    try:
        # Shifting the exponent, unlike dividing by 100, makes 35% exactly 0.35.
        return float(digits[:-1].strip() + "e-2" if digits.endswith("%") else digits)
    except ValueError:
        if text.lower() in _BOOLEANS:
            return _BOOLEANS[text.lower()]
        raise InputError(
            f"{name} contains {quote_name(text)}, which is not a number; correct or remove the "
            "value"
        ) from None
