"""The value types of options: how each is written in TOML and on the command line, and stored."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, get_args

from reporter.config import syntax

ColumnName = str | int
ScoreColumns = ColumnName | tuple[str, ...] | dict[str, str]
_Scalar = str | int | float | bool


@dataclass(frozen=True, eq=False)
class ValueType:
    """The representations of one kind of option value."""

    metavar: str | None  # None for a flag, which takes no value
    toml_type: Any
    stored_type: Any = None  # in the report's JSON; None if no stored option has this type
    parse: Callable[[list[str]], object] = syntax.parse_text  # takes each command-line occurrence
    is_path: Callable[[str], bool] = lambda _: False  # whether a text value names a file
    choices: tuple[str, ...] = ()


def create_choice_type(choices: Any) -> ValueType:
    """Return the type of an option that takes one value of the Literal `choices`."""
    return ValueType("|".join(get_args(choices)), choices, choices, choices=get_args(choices))


UnansweredPolicy = Literal["wrong", "drop"]
IntervalMethodChoice = Literal["default", "standard"]
PaperSize = Literal["a4", "letter"]

FLAG = ValueType(None, bool, bool)
NUMBER = ValueType("X", float, float, syntax.parse_number)
THRESHOLD = ValueType("X|RULE", float | str, float | str, syntax.parse_threshold)
INTEGER = ValueType("N", int, int, syntax.parse_integer)
TEXT = ValueType("TEXT", str, str)
TEXTS = ValueType("TEXT", str | list[str], tuple[str, ...], list)
NAMES = ValueType("A,B", str | list[str], tuple[str, ...], syntax.parse_labels)
COLUMN = ValueType("COL", ColumnName, ColumnName)
CLUSTER_COLUMN = ValueType("COL", ColumnName | bool, ColumnName | bool)
GROUP_COLUMNS = ValueType("COL", str | list[str] | dict[str, str], dict[str, ColumnName], list)
COLUMN_LIST = ValueType("COL", str | list[str], tuple[ColumnName, ...], list)
FOLD_COLUMNS = ValueType("COL", str | list[str] | bool, tuple[ColumnName, ...] | bool, list)
SCORE_COLUMNS = ValueType("COL", str | list[str] | dict[str, str], ScoreColumns)
# A column or, with `multilabel=`, an indicator column for each label.
CLASS_COLUMNS = ValueType("COL", ColumnName | list[str] | dict[str, str], ScoreColumns)
LABEL = ValueType("CLASS", _Scalar, str)
VALUE = ValueType("VALUE", _Scalar, str)
CLASS_LIST = ValueType("A,B", list[_Scalar], tuple[str, ...], syntax.parse_classes)
LABELS = ValueType("VALUE", _Scalar | list[_Scalar], tuple[str, ...], syntax.parse_labels)
LINE_NUMBERS = ValueType("LINES", list[int], tuple[int, ...], syntax.parse_line_numbers)
CLASS_NAMES = ValueType("CLASS=NAME", dict[str, _Scalar], dict[str, str], syntax.parse_class_names)
CONDITIONS = ValueType(
    "COL=VALUE",
    dict[str, _Scalar | list[_Scalar]],
    dict[str, tuple[str, ...]],
    syntax.parse_conditions,
)
GROUP_VALUES = ValueType("COL=VALUE", dict[str, _Scalar], dict[str, str], syntax.parse_group_values)
BAND_EDGES = ValueType(
    "COL=EDGES", dict[str, list[float]], dict[str, tuple[float, ...]], syntax.parse_band_edges
)
MODELS = ValueType("NAME=COL", dict[str, str | dict[str, Any]], parse=syntax.parse_models)
COSTS = ValueType(
    "NAME=COST",
    str | list[list[float]] | dict[str, float | dict[str, float]],
    dict[str, dict[str, float]],
    syntax.parse_costs,
    is_path=lambda _: True,
)
METADATA = ValueType("NAME=VALUE", dict[str, Any], parse=syntax.parse_pairs)
DATE = ValueType("YYYY-MM-DD", Any)
PATH = ValueType("PATH", str, is_path=lambda text: text != "-")
PATHS = ValueType("PATH", str | list[str], parse=list, is_path=lambda _: True)
MARKDOWN = ValueType("FILE", str, is_path=syntax.is_file_name)

# These also take arrays.
COLUMN_TYPES = (
    COLUMN, CLASS_COLUMNS, CLUSTER_COLUMN, COLUMN_LIST, FOLD_COLUMNS, GROUP_COLUMNS, SCORE_COLUMNS,
)  # fmt: skip
