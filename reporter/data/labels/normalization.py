"""Normalize values of any type to labels, and look labels up among the classes."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np

from reporter.errors import InputError
from reporter.formatting import join_quoted_names, quote_name
from reporter.io.cells import MISSING_VALUE_STRINGS, is_blank, is_null, normalize_width
from reporter.io.duckdb_sql import sort_by_collation

AXES = ("reference", "prediction")
_BOOLEANS = {"false": "0", "true": "1"}
# 007 and 2E1 are codes, not numbers: a leading zero or an unsigned exponent keeps them text.
_NUMBER = re.compile(r"[+-]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][+-]\d{1,3})?", re.ASCII)
_PADDED_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?", re.ASCII)
# Includes zero-width spaces. The lookbehind avoids quadratic time on a long run of whitespace.
_SURROUNDING_WHITESPACE = re.compile(
    r"\A[\s\u200b\ufeff]+|(?<![\s\u200b\ufeff])[\s\u200b\ufeff]+\Z"
)


@dataclass(frozen=True)
class Label:
    """A value normalized for comparison as a class or group."""

    text: str  # the input text, without surrounding whitespace
    name: str  # the canonical text, for display
    key: str  # equal for 1, 1.0, "1" and True
    number: Decimal | None = None

    @property
    def lowercase_key(self) -> str:
        return self.key.lower()

    @property
    def is_fraction(self) -> bool:
        return self.number is not None and self.number != self.number.to_integral_value()


@dataclass(frozen=True)
class DistinctValues:
    """The distinct values of one column, with its category order if it is categorical."""

    name: str
    values: Sequence[object]
    category_order: Sequence[object] = ()
    role: str = "reference"
    option: str = "reference"  # the argument that named the column, for error messages


def is_missing(value: object) -> bool:
    """Return whether `value` is a null or a missing-value marker such as NA."""
    label = value if isinstance(value, Label) else parse_label(value)
    return label is None or label.key in MISSING_VALUE_STRINGS


def is_word(value: object) -> bool:
    """Return whether `value` is text that is neither a number nor a missing-value marker."""
    label = parse_label(value) if isinstance(value, str) else None
    return label is not None and label.number is None and not is_missing(label)


def parse_label(value: object) -> Label | None:
    """Return the normalized label of `value`, or None for a null.

    Markers such as NA are returned as labels, because `levels=` may list them.
    """
    if is_null(value):
        return None
    if isinstance(value, bool | np.bool_):
        value = str(value).upper()
    elif isinstance(value, float | np.floating | Decimal) and np.isfinite(float(value)):
        # Round to 15 significant digits, as R does, so that 0.1 + 0.2 is the label 0.3.
        is_integer = value == int(value)
        value = int(value) if is_integer else _format_number(Decimal(f"{float(str(value)):.15g}"))
    elif isinstance(value, datetime | np.datetime64):
        timestamp = (
            value.astype("datetime64[us]").item() if isinstance(value, np.generic) else value
        )
        value = str(timestamp).removesuffix(" 00:00:00")
    elif isinstance(value, timedelta | np.timedelta64):
        value = _format_duration(value)
    elif isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    spelling = unicodedata.normalize("NFC", _strip_whitespace(str(value)))
    key = normalize_width(spelling)
    if key.lower() in _BOOLEANS:
        digit = _BOOLEANS[key.lower()]
        return Label(spelling, spelling, digit, Decimal(digit))
    if _NUMBER.fullmatch(key):
        name = _format_number(Decimal(key))
        return Label(spelling, name, name, Decimal(key))
    return Label(spelling, spelling, key, Decimal(key) if _PADDED_NUMBER.fullmatch(key) else None)


def get_lowercase_keys(values: Iterable[object] | None) -> frozenset[str]:
    """Return the caseless keys of the labels in `values`, such as those of `missing=`."""
    return frozenset(label.lowercase_key for label in map(parse_label, values or ()) if label)


def parse_nonblank_label(value: object) -> Label | None:
    """Return the label of `value`, or None if it is blank. Groups and `where=` keep NA as text."""
    return None if is_blank(value) else parse_label(value)


def _strip_whitespace(text: str) -> str:
    return text.strip() if text.isascii() else _SURROUNDING_WHITESPACE.sub("", text)


def _format_duration(value: Any) -> str:
    """Format a duration as pandas prints a timedelta column."""
    duration = value.astype("timedelta64[us]").item() if isinstance(value, np.generic) else value
    remainder = timedelta(seconds=duration.seconds, microseconds=duration.microseconds)
    return (
        f"{duration.days} days {str(remainder).zfill(8)}" if remainder else f"{duration.days} days"
    )


def _format_number(number: Decimal) -> str:
    """Format `number` as R does, in the shorter of fixed and scientific notation."""
    if number == number.to_integral_value():
        return f"{number.to_integral_value():f}" if number else "0"
    scientific = np.format_float_scientific(float(number), trim="-")
    return min(f"{number:f}".rstrip("0"), scientific, key=len)


def sort_labels(labels: Iterable[Label]) -> list[str]:
    """Return the labels' names in R's order: numbers by value, and text by English collation."""
    labels = list(labels)
    if all(label.name.lower() in _BOOLEANS for label in labels):
        return sorted(label.name.upper() for label in labels)
    if all(label.number is not None for label in labels):
        return [
            label.name for label in sorted(labels, key=lambda label: (label.number, label.name))
        ]
    return list(sort_by_collation(tuple(sorted(label.name for label in labels))))


@dataclass(frozen=True)
class ClassSet:
    """An ordered set of classes, searchable by any spelling that matches exactly one."""

    labels: tuple[str, ...]
    custom_names: tuple[str, ...] = ()  # the display names, if `names=` gives any
    aliases: tuple[tuple[str, str], ...] = ()  # (label, class name) pairs, if classes are merged

    @property
    def display_names(self) -> tuple[str, ...]:
        return self.custom_names or self.labels

    def find_index(self, value: object) -> int | None:
        """Return the index of the class whose label, display name or alias is `value`, or None."""
        label = value if isinstance(value, Label) else parse_label(value)
        for lookup_key in _get_lookup_keys(label):
            if len(indices := self._indices_by_key.get(lookup_key, [])) == 1:
                return indices[0]
        if self.custom_names:
            return self._display_classes.find_index(label)
        if self.aliases and (alias_index := self._alias_labels.find_index(label)) is not None:
            return self._without_aliases.find_index(self.aliases[alias_index][1])
        return None

    @cached_property
    def _without_aliases(self) -> ClassSet:
        return ClassSet(self.labels)

    @cached_property
    def _alias_labels(self) -> ClassSet:
        return ClassSet(tuple(label for label, _ in self.aliases))

    @cached_property
    def _display_classes(self) -> ClassSet:
        return ClassSet(self.custom_names)

    @cached_property
    def _indices_by_key(self) -> dict[tuple[str, str], list[int]]:
        indices_by_key: dict[tuple[str, str], list[int]] = {}
        for index, label in enumerate(map(parse_label, self.labels)):
            for lookup_key in _get_lookup_keys(label):
                indices_by_key.setdefault(lookup_key, []).append(index)
        return indices_by_key


def get_class_index(classes: ClassSet, value: object, option: str) -> int:
    """Return the class index of `value`, or raise an `InputError` that names `option`."""
    if (index := classes.find_index(value)) is None:
        raise InputError(
            f"{option} refers to {quote_name(value)}, which is not a class; the classes are "
            f"{join_quoted_names(classes.display_names)}"
        )
    return index


def _get_lookup_keys(label: Label | None) -> list[tuple[str, str]]:
    """Return the keys under which `label` is looked up, from the strictest to the loosest."""
    if label is None:
        return []
    return [("spelling", label.text), ("key", label.key), ("caseless", label.lowercase_key)]
