"""Display text that keeps the values it was formatted from.

Pages print the text. A spreadsheet writes the values, which are neither rounded nor truncated.
String operations return a plain `str`, so code that edits such a text attaches the values again.
"""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, Concatenate

type SourceValue = float | str | None


class FormattedText(str):
    """A string with its source values by name. The name of the primary one is "value"."""

    values: Mapping[str, SourceValue]


def attach_values(text: str, /, **values: SourceValue) -> str:
    """Return `text` with `values`, as in `attach_values("0.1–0.3", lower=0.104, upper=0.297)`."""
    formatted = FormattedText(text)
    formatted.values = values
    return formatted


def get_values(text: str) -> Mapping[str, SourceValue]:
    """Return the values of `text`. A plain string is its own value, and an empty one has none."""
    if isinstance(text, FormattedText):
        return text.values
    return {"value": text} if text else {}


def add_marker(text: str, template: str, note: str) -> str:
    """Insert `text` in `template`, such as "{} (small)", whose meaning `note` spells out."""
    return attach_values(template.format(text), **get_values(text), note=note)


def keep_value[**P](
    format_value: Callable[Concatenate[float, P], str],
) -> Callable[Concatenate[float, P], str]:
    """Decorate a function so that its result keeps the number in its first argument."""

    @wraps(format_value)
    def format_and_attach(value: float, /, *args: Any, **kwargs: Any) -> str:
        return attach_values(format_value(value, *args, **kwargs), value=value)

    return format_and_attach
