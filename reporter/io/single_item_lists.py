"""Replace one-item lists, as Python objects or as text such as `["yes"]`, with their item."""

import ast
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

# One JSON or Python literal inside any number of brackets.
_SINGLE_ITEM_LIST = re.compile(
    r"""(?:\[\s*)++
    (?: (?P<json_string>"(?:[^"\\]|\\.)*+")
      | (?P<python_string>'(?:[^'\\\n\r\0]|\\['\\nrt])*+')
      | (?P<scalar>-?\d+(?:\.\d*)?|[Tt]rue|[Ff]alse)
      | null | None | nan
    )?
    (?:\s*\])++""",
    re.VERBOSE,
)
_MULTIPLE_ITEMS = re.compile(r"""\[.*[\w.'"](\s*,\s*|\s+)[-\d'"].*[\])]""", re.DOTALL)


def unwrap_list(value: Any) -> Any:
    """Return the item of a one-item list, None for an empty list, and any other value as is."""
    while isinstance(value, list | tuple | np.ndarray) and len(value) <= 1:
        value = value[0] if len(value) else None
    return value


def unwrap_distinct_values(values: Sequence[Any]) -> Sequence[Any]:
    """Unwrap the one-item tuples and textual lists among the distinct `values` of a column.

    If any value is a list of several items, the column contains intervals or multiple labels, and
    `values` is returned unchanged.
    """
    candidates = {
        index: value
        for index, value in enumerate(values)
        if (value.startswith("[") if isinstance(value, str) else isinstance(value, tuple))
    }
    if not candidates:
        return values
    unwrapped = list(values)
    for index, value in candidates.items():
        if isinstance(value, tuple):
            if len(value) > 1:
                return values
            unwrapped[index] = unwrap_list(value)
        elif match := _SINGLE_ITEM_LIST.fullmatch(value.rstrip()):
            with suppress(json.JSONDecodeError):
                unwrapped[index] = _parse_item(match)
        elif _MULTIPLE_ITEMS.fullmatch(value[:200] + value[200:][-1:]):
            return values
    has_item = any(unwrapped[index] not in (None, value) for index, value in candidates.items())
    return unwrapped if has_item else values


def _parse_item(match: re.Match[str]) -> Any:
    if match["json_string"]:
        return json.loads(match["json_string"])
    if match["python_string"]:
        return ast.literal_eval(match["python_string"])
    return match["scalar"]
