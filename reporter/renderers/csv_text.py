"""Format a frame as CSV in which no cell is a spreadsheet formula."""

import json
import re

import numpy as np
lazy import pandas as pd

# Spreadsheets ignore leading whitespace, and some locales accept full-width operators.
_FORMULA = re.compile(r"[\t\r\n]|[\s\x00\ufeff\u200b]*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r" *[+-](\d[\d.,]*|[.,]\d+)([eE][+-]?\d+)?%? *", re.ASCII)
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')  # some locales split on semicolons or tabs


def format_csv(frame: pd.DataFrame) -> str:
    """Return `frame` without its index. Text that starts like a formula gets an apostrophe."""
    columns = [[_format_cell(name), *_format_column(column)] for name, column in frame.items()]
    return "\n".join(map(",".join, zip(*columns, strict=True))) + "\n"


def _format_column(column: pd.Series) -> list[str]:
    """Return the cells of `column`. A finite number needs no escaping, and others often repeat."""
    if column.dtype.kind in "iuf" and not column.eq(-np.inf).any():
        return list(column.astype("str").fillna("").tolist())
    if column.dtype.kind == "O" and column.dtype not in ("str", "category"):  # may be unhashable
        return list(map(_format_cell, column.array))
    codes, values = pd.factorize(column, use_na_sentinel=False)
    return list(np.array(list(map(_format_cell, values)), object)[codes])


def _format_cell(value: object) -> str:
    if isinstance(value, str):
        text = value
    elif isinstance(value, dict | list | np.ndarray):
        text = json.dumps(value, ensure_ascii=False, default=_to_json_value)
    else:
        text = "" if pd.isna(value) else str(value)
    if _FORMULA.match(text) and not _NUMBER.fullmatch(text):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _to_json_value(value: object) -> object:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)
