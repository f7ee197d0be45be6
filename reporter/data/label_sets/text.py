"""Parse label sets that were saved as text: joined labels, or the printed form of a list."""

import ast
import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reporter.data.label_sets.raw_sets import InvalidCell, RawLabelSets
from reporter.formatting import quote_name

# In order of precedence, as a label may contain a comma if a bar separates the labels.
DETECTED_SEPARATORS = "|;,"
_QUOTED = r""" "(?:[^"\\]|\\.)*+" | '(?:[^'\\]|\\.)*+' """
_NUMPY_SCALAR = rf"np\.\w+\((?:{_QUOTED}|[^()]*)\)"
# A list, tuple or set as Python, NumPy, JSON, R, PostgreSQL or DuckDB prints it.
_LIST = re.compile(
    rf"""(?:frozenset|set|character|integer|list)\(0?\)
    | (?:frozenset\()? (?:c\(|[\[({{])
      (?P<body>(?:{_QUOTED} | {_NUMPY_SCALAR} | \([^()]*\) | [^\[\](){{}}])*+)
      [\])}}] \)?""",
    re.VERBOSE | re.DOTALL,
)
_QUOTED_LIST_START = re.compile(r"""(?:c\(|[\[({])\s*["'\[{]""")
_ITEM = re.compile(rf"{_QUOTED} | {_NUMPY_SCALAR} | [^,\s][^,]*", re.VERBOSE | re.DOTALL)
_SPACED_NUMBERS = re.compile(r"(?:\s*+(?:-?\d+\.?\d*|True|False|nan|\.\.\.)(?!\S))++\s*")
_NULL_ITEMS = frozenset({"None", "null", "NULL", "nan", "NaN"})


def is_list_format(texts: Iterable[str | None]) -> bool:
    """Return whether `texts` are printed lists, as opposed to joined labels such as `[a]|[b]`."""
    has_list = False
    for text in texts:
        if text and text.startswith(("[", "(", "{", "c(", "set(", "frozenset(", "character(")):
            if _QUOTED_LIST_START.match(text):
                return True
            if not _LIST.fullmatch(text):
                return False
            has_list = True
    return has_list


def detect_separator(texts: Iterable[str | None]) -> str | None:
    """Return the first of `DETECTED_SEPARATORS` that occurs in `texts`, or None."""
    content = "".join(filter(None, texts))
    return next((separator for separator in DETECTED_SEPARATORS if separator in content), None)


def split_joined_labels(
    texts: Sequence[str | None], separator: str | None, name: str
) -> RawLabelSets:
    """Split each of `texts` at `separator`. An empty text has no label, and None is missing."""
    array = pa.array(texts, pa.large_string())
    if separator is None:
        offsets = np.arange(len(array) + 1)
        lists = pa.LargeListArray.from_arrays(offsets, array, mask=array.is_null())
    elif separator == " ":
        lists = pc.utf8_split_whitespace(array)
    else:
        lists = pc.split_pattern(array, separator.strip(" "))
    return RawLabelSets.from_arrow(lists, name, "joined")


def parse_printed_lists(
    texts: Sequence[str | None], separator: str | None, name: str
) -> RawLabelSets:
    """Parse each of `texts` as a list. An empty text is missing, as an empty list is `[]`."""
    token_lists = [_split_list(text, separator, name) if text else [] for text in texts]
    tokens = list(chain.from_iterable(token_lists))
    code_by_token = {token: code for code, token in enumerate(dict.fromkeys(tokens))}
    raw_sets = RawLabelSets.from_lengths(
        "lists",
        list(code_by_token),
        np.fromiter(map(len, token_lists), np.intp, len(texts)),
        np.fromiter(map(code_by_token.__getitem__, tokens), np.intp, len(tokens)),
        np.array([not text for text in texts], bool),
    )
    return replace(raw_sets, items=[_parse_item(token, name) for token in code_by_token])


def _split_list(text: str, separator: str | None, name: str) -> Sequence[str | InvalidCell]:
    """Return the tokens of `text`. R prints a list of one label without brackets."""
    if match := _LIST.fullmatch(text):
        body = match["body"] or ""
        if _SPACED_NUMBERS.fullmatch(body):
            return body.split()
        if separator and separator.strip(", ") and not _QUOTED_LIST_START.match(text):
            return body.split(separator)
        return _ITEM.findall(body)
    if text.startswith(("[", "{", "c(")):
        return [_build_malformed_cell(text, name)]
    return text.split(separator) if separator else [text]


def _parse_item(token: str | InvalidCell, name: str) -> object:
    """Return the value of one token of a printed list."""
    if isinstance(token, InvalidCell):
        return token
    token = token.strip()
    if token.startswith("np.") and token.endswith(")"):
        token = token[token.index("(") + 1 : -1]
    if token == "...":
        return InvalidCell(
            token,
            f"{name} contains an array that NumPy abbreviated with ‘...’, so labels were lost; "
            "convert the arrays with .tolist() before saving them, or save the data as Parquet",
        )
    if token.startswith(":"):  # it follows the key of a mapping
        return _build_malformed_cell(token, name)
    if not token.startswith(("'", '"')):
        return None if token in _NULL_ITEMS else token
    if "\\" not in token and len(token) > 1 and token[-1] == token[0]:
        return token[1:-1]
    for parse_literal in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError):
            return parse_literal(token)
    return _build_malformed_cell(token, name)


def _build_malformed_cell(text: str, name: str) -> InvalidCell:
    return InvalidCell(
        text,
        f"{name} contains {quote_name(text, 40)}, which is not a list of labels; write a list as "
        '["a", "b"], or select the keys of a mapping with a pattern such as \'column.{class}\'',
    )
