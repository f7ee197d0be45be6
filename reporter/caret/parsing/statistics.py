"""Parsing of the statistics that are printed below a table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from reporter.caret.choices import Mode
from reporter.caret.parsing.lines import Line, LineCursor, MalformedBlockError
from reporter.caret.parsing.table import count_columns
from reporter.caret.r_tables import escape_r_string
from reporter.caret.statistics import STATISTICS_BY_MODE
from reporter.formatting import quote_name

_MCNEMAR = "Mcnemar's Test P-Value"
_POSITIVE_CLASS = "'Positive' Class"
_INTERVAL = "95% CI"
_AVERAGE_ACCURACY = "Accuracy (average)"
_OVERALL_TITLE = "Overall Statistics"
_BY_CLASS_TITLE = "Statistics by Class"
# Maps each printed name to its keys in `$overall`.
_OVERALL_KEYS = {
    "Accuracy": ["Accuracy"],
    _INTERVAL: ["AccuracyLower", "AccuracyUpper"],
    "No Information Rate": ["AccuracyNull"],
    "P-Value [Acc > NIR]": ["AccuracyPValue"],
    "Kappa": ["Kappa"],
    _MCNEMAR: ["McnemarPValue"],
}
_VALUE_PATTERN = re.compile(r"NA|NaN|[<-]?\d{1,60}(\.\d{1,60})?(e[+-]\d\d)?", re.ASCII)
_MARKDOWN_AND_SPACE = re.compile(r"[\s*\\]")


def _normalize_name(text: str) -> str:
    """Remove the differences that editors introduce in a name: quotes, spacing, emphasis, case."""
    return re.sub(r"[\W_]", "", text).lower()


_CANONICAL_NAMES = {
    _normalize_name(name): name
    for name in (
        *_OVERALL_KEYS,
        *STATISTICS_BY_MODE["everything"],
        _POSITIVE_CLASS,
        _OVERALL_TITLE,
        _BY_CLASS_TITLE,
        _AVERAGE_ACCURACY,
    )
}
_CANONICAL_NAMES[_normalize_name("McNemar Test P-Value")] = _MCNEMAR


@dataclass(frozen=True)
class PrintedValue:
    """One printed statistic, with its value as text."""

    line_number: int
    name: str  # as printed
    key: str  # its name in `$overall` or `$byClass`
    text: str
    class_index: int | None = None  # set only for multiclass per-class statistics


@dataclass(frozen=True)
class PrintedStatistics:
    """The statistics of one block, with the mode and positive class index that they show."""

    overall: tuple[PrintedValue, ...] = ()
    by_class: tuple[PrintedValue, ...] = ()
    mode: Mode | None = None
    positive: int | None = None

    @property
    def is_empty(self) -> bool:
        return not (self.overall or self.by_class)

    @property
    def is_compact(self) -> bool:
        return bool(self.by_class) and not self.overall


@dataclass(frozen=True)
class _NameValuePair:
    line_number: int
    name: str
    value: str


def parse_statistic_name(line: Line | None) -> str | None:
    """Return the canonical name of a `name : value` line or a section title, or else None."""
    if line is None:
        return None
    name_text, colon, _ = line.text.partition(":")
    name = _CANONICAL_NAMES.get(_normalize_name(name_text))
    return name if colon or name in (_OVERALL_TITLE, _AVERAGE_ACCURACY) else None


def is_caret_specific_line(line: Line) -> bool:
    """Return whether `line` names a statistic or section that is specific to caret output."""
    return parse_statistic_name(line) in (
        "No Information Rate",
        "Detection Rate",
        _BY_CLASS_TITLE,
        _AVERAGE_ACCURACY,
    )


def read_statistics(cursor: LineCursor, labels: Sequence[str]) -> PrintedStatistics:
    """Read the statistics in caret's or the compact style. They are empty if none follow."""
    printed_labels = [escape_r_string(label) for label in labels]
    first_line = cursor.peek()
    if len(labels) == 2 and parse_statistic_name(first_line):
        return _read_binary_statistics(cursor, printed_labels)
    if parse_statistic_name(first_line) or (first_line and first_line.words[0] == "Class:"):
        return _read_multiclass_statistics(cursor, printed_labels)
    return PrintedStatistics()


def read_average_accuracy(cursor: LineCursor) -> PrintedStatistics:
    """Read the average accuracy of a resampled table, which older caret releases omit."""
    if parse_statistic_name(cursor.peek()) != _AVERAGE_ACCURACY:
        return PrintedStatistics()
    line = cursor.read_line(_AVERAGE_ACCURACY)
    text = line.text
    while not text.partition(":")[2]:  # a narrow console wraps the line
        line = cursor.read_line("the accuracy")
        text += line.text
    value = _parse_value(line.number, _AVERAGE_ACCURACY, text.partition(":")[2])
    return PrintedStatistics(
        overall=(PrintedValue(line.number, _AVERAGE_ACCURACY, "Accuracy", value),)
    )


def _read_binary_statistics(cursor: LineCursor, labels: Sequence[str]) -> PrintedStatistics:
    pairs = _read_pairs(cursor)
    mode = _infer_mode(pairs)
    statistic_names = STATISTICS_BY_MODE[mode]
    positive = None
    if pairs[0].name in statistic_names:  # the compact style
        _check_statistic_names(pairs, statistic_names, cursor)
    else:
        optional_names = _list_optional_names(pairs)
        _check_statistic_names(
            pairs, [*_OVERALL_KEYS, *statistic_names, _POSITIVE_CLASS], cursor, optional_names
        )
        positive = _find_positive_index(pairs[-1], labels)
    by_class = tuple(
        PrintedValue(
            pair.line_number,
            pair.name,
            pair.name,
            _parse_value(pair.line_number, pair.name, pair.value),
        )
        for pair in pairs
        if pair.name in statistic_names
    )
    return PrintedStatistics(_parse_overall_values(pairs), by_class, mode, positive)


def _read_multiclass_statistics(cursor: LineCursor, labels: Sequence[str]) -> PrintedStatistics:
    pairs: list[_NameValuePair] = []
    optional_names: Sequence[str] = ()
    if parse_statistic_name(cursor.peek()):
        _read_title(cursor, _OVERALL_TITLE)
        pairs = _read_pairs(cursor)
        optional_names = _list_optional_names(pairs)
        _check_statistic_names(pairs, list(_OVERALL_KEYS), cursor, optional_names)
        _read_title(cursor, _BY_CLASS_TITLE)

    titles = [f"Class: {label}" for label in labels]
    by_class: list[PrintedValue] = []
    names: Sequence[str] = ()
    parsed_count = 0
    while parsed_count < len(titles):
        expected = f"the column {quote_name(titles[parsed_count])}"
        header = cursor.peek()
        column_count = count_columns(header, [], titles[parsed_count:]) if header else 0
        if not column_count:
            raise cursor.build_syntax_error(expected)
        cursor.read_line(expected)
        rows = _read_class_rows(cursor, column_count)
        if names:  # each later panel repeats the rows of the first
            _check_statistic_names(rows, names, cursor)
        else:
            mode = _infer_mode(rows)
            _check_statistic_names(rows, STATISTICS_BY_MODE[mode], cursor, optional_names)
            names = [row.name for row in rows]
        for row in rows:
            for class_index, text in enumerate(row.value.split(), parsed_count):
                value = _parse_value(row.line_number, row.name, text)
                by_class.append(
                    PrintedValue(row.line_number, row.name, row.name, value, class_index)
                )
        parsed_count += column_count
    return PrintedStatistics(_parse_overall_values(pairs), tuple(by_class), mode)


def _read_title(cursor: LineCursor, title: str) -> None:
    if parse_statistic_name(cursor.peek()) != title:
        raise cursor.build_syntax_error(quote_name(title))
    cursor.read_line(title)


def _read_pairs(cursor: LineCursor) -> list[_NameValuePair]:
    """Read consecutive `name : value` lines, up to a section title or the positive class."""
    pairs: list[_NameValuePair] = []
    while (name := parse_statistic_name(cursor.peek())) not in (
        None,
        _OVERALL_TITLE,
        _BY_CLASS_TITLE,
    ):
        line = cursor.read_line(name)
        pairs.append(_NameValuePair(line.number, name, line.text.partition(":")[2].strip()))
        if name == _POSITIVE_CLASS:
            break
    if not pairs:
        raise cursor.build_syntax_error(quote_name("Accuracy"))
    if len(pairs) > 1 and not any(pair.value for pair in pairs):
        # On a narrow console, R prints all the names and then all the values.
        lines = [cursor.read_line(f"the value of {quote_name(pair.name)}") for pair in pairs]
        pairs = [
            _NameValuePair(line.number, pair.name, line.text.strip())
            for pair, line in zip(pairs, lines, strict=True)
        ]
    return pairs


def _read_class_rows(cursor: LineCursor, column_count: int) -> list[_NameValuePair]:
    """Read the rows of one panel of the per-class statistics."""
    rows: list[_NameValuePair] = []
    while line := cursor.peek():
        name = _CANONICAL_NAMES.get(_normalize_name("".join(line.words[:-column_count])))
        if name is None:
            break
        cursor.read_line(name)
        rows.append(_NameValuePair(line.number, name, " ".join(line.words[-column_count:])))
        if name == "Balanced Accuracy":
            break
    return rows


def _infer_mode(pairs: Sequence[_NameValuePair]) -> Mode:
    names = {pair.name for pair in pairs}
    if names.isdisjoint({"Precision", "Recall", "F1"}):
        return "sens_spec"
    if names.isdisjoint({"Sensitivity", "Specificity"}):
        return "prec_recall"
    return "everything"


def _list_optional_names(pairs: Sequence[_NameValuePair]) -> Sequence[str]:
    """Return the statistics that may be absent because older caret releases omit them.

    A blank line after Kappa identifies a recent release, which omits none.
    """
    line_numbers = {pair.name: pair.line_number for pair in pairs}
    if {"Accuracy", _INTERVAL, "Kappa", _MCNEMAR} <= line_numbers.keys():
        line_spacing = line_numbers[_INTERVAL] - line_numbers["Accuracy"]
        if line_numbers[_MCNEMAR] - line_numbers["Kappa"] > line_spacing:
            return ()
    return (_MCNEMAR, "Balanced Accuracy")


def _check_statistic_names(
    pairs: Sequence[_NameValuePair],
    expected: Sequence[str],
    cursor: LineCursor,
    optional_names: Sequence[str] = (),
) -> None:
    """Raise MalformedBlockError unless `pairs` has the `expected` names, in order."""
    present_names = {pair.name for pair in pairs}
    required_names = [
        name for name in expected if name in present_names or name not in optional_names
    ]
    for pair, name in zip(pairs, required_names, strict=False):
        if pair.name != name:
            raise MalformedBlockError(
                pair.line_number, f"the block is malformed; expected {quote_name(name)}"
            )
    if len(pairs) < len(required_names):
        raise cursor.build_syntax_error(f"the line for {quote_name(required_names[len(pairs)])}")
    if len(pairs) > len(required_names):
        extra_pair = pairs[len(required_names)]
        raise MalformedBlockError(
            extra_pair.line_number,
            f"the block is malformed; unexpected statistic {quote_name(extra_pair.name)}",
        )


def _parse_overall_values(pairs: Sequence[_NameValuePair]) -> tuple[PrintedValue, ...]:
    """Extract the overall statistics from `pairs`, splitting the interval into its bounds."""
    printed_values = []
    for pair in pairs:
        texts = [pair.value]
        if pair.name == _INTERVAL:
            lower, _, upper = pair.value.strip("()* ").partition(",")
            texts = [lower, upper]
        for key, text in zip(_OVERALL_KEYS.get(pair.name, ()), texts, strict=False):
            printed_values.append(
                PrintedValue(
                    pair.line_number,
                    pair.name,
                    key,
                    _parse_value(pair.line_number, pair.name, text),
                )
            )
    return tuple(printed_values)


def _parse_value(line_number: int, name: str, text: str) -> str:
    """Strip Markdown and spaces from `text`. Raise MalformedBlockError if it is not a number."""
    value = _MARKDOWN_AND_SPACE.sub("", text)
    if not _VALUE_PATTERN.fullmatch(value):
        cause = f"{quote_name(text.strip())} is not a number" if value else "the value is missing"
        raise MalformedBlockError(line_number, f"{name} is malformed; {cause}")
    return value


def _find_positive_index(pair: _NameValuePair, labels: Sequence[str]) -> int:
    # A quote or a note may follow the label, so the longer label is tried first.
    words = pair.value.split()
    for label in sorted(labels, key=len, reverse=True):
        if words[: len(label.split())] == label.split():
            return labels.index(label)
    raise MalformedBlockError(
        pair.line_number, f"the positive class {quote_name(pair.value)} is not a class of the table"
    )
