"""Parse option values from the command line.

Each parser takes the text of every occurrence of its option, and raises a ValueError whose message
completes a sentence that starts with the option's name.
"""

import csv
import re

from reporter.formatting import quote_name

MODEL_KEYS = ("prediction", "score", "score_of", "threshold")
_COMPARISON = re.compile(r"[^=]*([<>!]=|==)|[^=]*[<>][^=]*$")  # a>=1, a!=b, a==b or a<1
_COMMA_BEFORE_PAIR = re.compile(r",(?=[^,=]+=)")
_FILE_NAME = re.compile(r"[^\n]*\.(md|markdown|txt)|[^\s]*[/\\][^\s]*", re.IGNORECASE)


def is_file_name(text: str) -> bool:
    """Return whether `text` ends in .md, .markdown or .txt, or is a path without whitespace.

    The file need not exist, so that a mistyped name raises an error and is not used as the notes.
    """
    return bool(_FILE_NAME.fullmatch(text))


def split_names(text: str) -> list[str]:
    """Split comma-separated names, which may be quoted: a,b,"c, d" has three."""
    return next(csv.reader([text], skipinitialspace=True), [])


def parse_text(texts: list[str]) -> str:
    """Return the only distinct value in `texts`, or raise ValueError if there are several."""
    if len(set(texts)) > 1:
        raise ValueError(
            "was passed more than once with different values, but accepts only one value"
        )
    return texts[0]


def parse_number(texts: list[str]) -> float:
    return _to_float(parse_text(texts))


def parse_threshold(texts: list[str]) -> float | str:
    """Return a number, or else the text, which `evaluate` parses as a rule."""
    text = parse_text(texts)
    try:
        return float(text)
    except ValueError:
        return text


def parse_integer(texts: list[str]) -> int:
    if not (text := parse_text(texts)).isdecimal():
        raise ValueError(f"must be a positive integer; got {quote_name(text)}")
    return int(text)


def parse_group_values(texts: list[str]) -> dict[str, str]:
    """Accept `COL=VALUE`, repeated, with one value for each column."""
    values: dict[str, str] = {}
    for column, value in map(_split_pair, texts):
        if values.setdefault(column, value) != value:
            raise ValueError(f"has two values for the column {quote_name(column)}; pass one")
    return values


def parse_band_edges(texts: list[str]) -> dict[str, list[float]]:
    """Parse `COL=30,45,60`, repeated. `COL=none` gives no edges."""
    return {
        column: [] if edges == "none" else list(map(_to_float, split_names(edges)))
        for column, edges in map(_split_pair, texts)
    }


def parse_classes(texts: list[str]) -> list[str]:
    """Parse class labels from one comma-separated string or from separate arguments."""
    return split_names(texts[0]) if len(texts) == 1 else texts


def parse_labels(texts: list[str]) -> list[str]:
    return [name for text in texts for name in split_names(text)]


def parse_line_numbers(texts: list[str]) -> list[int]:
    numbers = parse_labels(texts)
    if not all(map(str.isdecimal, numbers)):
        raise ValueError(
            "must be comma-separated 1-based line numbers, such as 2,3; got "
            f"{quote_name(','.join(numbers))}"
        )
    return list(map(int, numbers))


def parse_pairs(texts: list[str]) -> dict[str, str]:
    return dict(map(_split_pair, texts))


def parse_class_names(texts: list[str]) -> dict[str, str]:
    """Parse LABEL=NAME pairs, repeated or comma-separated, into a mapping from label to name."""
    names: dict[str, str] = {}
    for pair in (pair for text in texts for pair in _COMMA_BEFORE_PAIR.split(text)):
        label, name = _split_pair(pair)
        if names.setdefault(label, name) != name:
            raise ValueError(
                f"maps the class {quote_name(label)} to two names, {quote_name(names[label])} and "
                f"{quote_name(name)}; pass one name per class"
            )
    return names


def parse_conditions(texts: list[str]) -> dict[str, str | list[str]]:
    """Map each column to its value, or to a list if the column occurs several times."""
    if any(map(_COMPARISON.match, texts)):
        raise ValueError(
            "must have the form COL=VALUE and does not support comparison operators; to select a "
            "range or exclude values, filter the rows in advance"
        )
    conditions: dict[str, list[str]] = {}
    for column, value in map(_split_pair, texts):
        conditions.setdefault(column, []).append(value)
    return {column: values if values[1:] else values[0] for column, values in conditions.items()}


def parse_models(texts: list[str]) -> dict[str, dict[str, object]]:
    """Parse NAME=COL (a prediction) and NAME.KEY=VALUE (KEY in MODEL_KEYS) by model name."""
    models: dict[str, dict[str, object]] = {}
    for dotted_name, value in map(_split_pair, texts):
        name, _, key = dotted_name.rpartition(".")
        if key not in MODEL_KEYS or not name:
            name, key = dotted_name, "prediction"
        if key in models.setdefault(name, {}):
            raise ValueError(
                f"specifies {quote_name(dotted_name)} more than once; remove the duplicate"
            )
        models[name][key] = parse_threshold([value]) if key == "threshold" else value
    return models


def parse_costs(texts: list[str]) -> str | dict[str, float]:
    """Return the path of a cost matrix, or parse NAME=COST pairs into a mapping."""
    if len(texts) == 1 and "=" not in texts[0]:
        return texts[0]
    pairs = [_split_pair(pair) for text in texts for pair in text.split(",")]
    costs = {name: _to_float(cost) for name, cost in pairs}
    if len(costs) < len(pairs):
        raise ValueError("contains a duplicate name; specify each cost once")
    return costs


def _split_pair(text: str) -> tuple[str, str]:
    name, separator, value = text.partition("=")
    if not separator:
        raise ValueError(f"must have the form NAME=VALUE; got {quote_name(text)}")
    return name.strip(), value.strip()


def _to_float(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise ValueError(f"requires a numeric value; got {quote_name(text)}") from None
