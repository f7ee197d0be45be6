"""The options that specify which data to read, and the conventional names of columns."""

import re
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, field, replace
from functools import lru_cache
from numbers import Integral
from typing import Any

import numpy as np

from reporter.config.options import Config
from reporter.data.policy import InputPolicy
from reporter.errors import InputError
from reporter.formatting import quote_name
from reporter.io.cells import normalize_width
from reporter.io.source import MAX_COLUMNS

COUNT_NAMES = ("freq", "count", "n")
CLASS_PLACEHOLDER = "{class}"
_AXIS_WORDS = {
    "reference": "actual actuals truth true reference ref observed obs groundtruth gold target",
    "prediction": "predicted prediction predictions pred preds predict yhat",
}
# np.savetxt puts "# " before the header.
_SEPARATORS = re.compile(r"^# |[\s_.\-\ufeff\u200b]+")
_ASCII_SEPARATORS = dict.fromkeys(code for code in range(128) if _SEPARATORS.match(chr(code)))
_KNIME_PREFIX = "prediction("  # KNIME names the prediction of a column X "Prediction (X)"
_EXTRA_NAMES = {"reference": "label labels ytest", "prediction": "estimate"}
CONVENTIONAL_NAMES = {
    role: frozenset(_EXTRA_NAMES[role].split()).union(
        form.format(word)
        for word in words.split()
        for form in ("{}", "y{}", "{}class", "{}label", "{}labels", "{}value", "class{}", "label{}")
    )
    for role, words in _AXIS_WORDS.items()
}
_ROLE_BY_NAME = {name: role for role, names in CONVENTIONAL_NAMES.items() for name in names}


@dataclass(frozen=True)
class ModelArgumentNames:
    """The names of one model's arguments, for error messages and `AggregatedData.columns`."""

    prediction: str = "prediction"
    score: str = "score"
    score_of: str = "score_of"


@dataclass(frozen=True)
class ModelColumns:
    """The columns and the threshold that supply one model's predictions and scores."""

    prediction: Any = None
    score: Any = None
    score_of: object = None
    threshold: float | str | None = (
        None  # a number or a rule; used only if the model has no prediction
    )
    requires_prediction: bool = False  # require predictions, and detect their column by its name
    argument_names: ModelArgumentNames = ModelArgumentNames()
    is_score_optional: bool = False  # a score pattern may match no class


@dataclass(frozen=True)
class KnownClasses:
    """The classes of a stored report, as its input spelled them."""

    labels: tuple[str, ...]
    positive: str | None
    names: Mapping[str, str] | None


@dataclass(frozen=True)
class DataConfig(Config):
    """The input configuration of the data pipeline: a `Config` with resolved models."""

    models: Mapping[str, ModelColumns]
    policy: InputPolicy = field(default_factory=InputPolicy)
    known_classes: KnownClasses | None = None  # if set, every reference may be missing
    is_reference_optional: bool = False  # the input may also lack the reference column

    @property
    def has_threshold(self) -> bool:
        """Whether a threshold derives the predictions of some model."""
        return any(model.threshold is not None for model in self.models.values())

    @property
    def has_threshold_rule(self) -> bool:
        """Whether a rule selects the threshold of some model, which needs the exact scores."""
        return any(isinstance(model.threshold, str) for model in self.models.values())

    @property
    def allows_free_text(self) -> bool:
        """Whether a prediction outside `levels` is treated as missing instead of as an error."""
        return self.unanswered is not None and self.levels is not None

    def has_label_sets(self, role: str) -> bool:
        """Return whether a column with `role` has any number of labels in each row."""
        return bool(self.multilabel) and role in ("reference", "prediction")

    def validate(self) -> DataConfig:
        """Validate the options, and return a copy whose iterators are lists that can be reread."""
        for option, example in [("where", "{'k': 5}"), ("names", "{0: 'repaid', 1: 'default'}")]:
            if not isinstance(getattr(self, option), Mapping | None):
                raise InputError(
                    f"`{option}=` must be a mapping, such as {example}; got "
                    f"{type(getattr(self, option)).__name__}"
                )
        if self.cluster is True:
            raise InputError(
                "`cluster=` must be the column that contains the cluster id of each row; got True"
            )
        return replace(
            self,
            levels=_convert_iterator(self.levels),
            score_classes=_convert_iterator(self.score_classes),
            missing=None if self.missing is None else ensure_list(self.missing),
            where=self.where
            and {name: _convert_iterator(values) for name, values in self.where.items()},
            skip_rows=_parse_skip_rows(self.skip_rows),
        )


def _parse_skip_rows(skip_rows: Any) -> tuple[int, ...] | None:
    """Return `skip_rows` as sorted, distinct line numbers.

    A single integer is rejected, as pandas reads `skiprows=2` as the first two lines.
    """
    if skip_rows is None:
        return None
    is_sequence = isinstance(skip_rows, Iterable) and not isinstance(skip_rows, str | bytes)
    numbers = list(skip_rows) if is_sequence else []
    invalid_values = [n for n in numbers if not (isinstance(n, Integral) and int(n) >= 1)]
    if not is_sequence:
        invalid_values = [skip_rows]
    if invalid_values:
        raise InputError(
            "`skip_rows=` must be a list of 1-based line numbers, such as [2, 3]; got "
            f"{quote_name(invalid_values[0], 40)}"
        )
    return tuple(sorted(set(map(int, numbers)))) or None


def _convert_iterator(values: Any) -> Any:
    return list(values) if isinstance(values, Iterator) else values


def ensure_list(value: Any) -> list[object]:
    """Return `value` as a list. A string or other scalar becomes a list of one item."""
    is_collection = isinstance(value, Iterable) and not isinstance(value, str | bytes)
    return list(value) if is_collection else [value]


def normalize_column_name(name: object) -> str:
    """Return a column name in lowercase, without whitespace or separators."""
    return _normalize_text(str(name))


@lru_cache(maxsize=MAX_COLUMNS)  # several stages normalize every name of a wide header
def _normalize_text(text: str) -> str:
    return _SEPARATORS.sub("", normalize_width(text).lower())


@lru_cache(maxsize=2)
def normalize_column_names(names: tuple[str, ...]) -> tuple[str, ...]:
    """Apply `normalize_column_name` to each of `names`, in one pass if they are plain ASCII."""
    text = "\0".join(names)
    if not text.isascii() or "#" in text or text.count("\0") != len(names) - 1:
        return tuple(map(normalize_column_name, names))
    return tuple(text.lower().translate(_ASCII_SEPARATORS).split("\0"))


def infer_axis_role(name: object) -> str | None:
    """Return "reference" or "prediction" if `name` is a conventional name for it, else None."""
    return lookup_column_role(normalize_column_name(name))


def find_conventional_roles(normalized_names: Set[str]) -> dict[str, str]:
    """Return the role of each of `normalized_names` that conventionally denotes one."""
    has_knime_name = _KNIME_PREFIX in "".join(normalized_names)
    candidates = normalized_names if has_knime_name else _ROLE_BY_NAME.keys() & normalized_names
    return {name: role for name in candidates if (role := lookup_column_role(name))}


def lookup_column_role(normalized_name: str) -> str | None:
    """Return the role that a normalized column name conventionally denotes, or None."""
    if normalized_name.startswith(_KNIME_PREFIX) and normalized_name.endswith(")"):
        return "prediction"
    return _ROLE_BY_NAME.get(normalized_name)


def normalize_groupings(by: Any, option: str = "by") -> dict[str, Any]:
    """Return `by` as {title: column}. It may be a name, an array, a list of them or a mapping."""
    if by is None:
        return {}
    if isinstance(by, Mapping):
        return {str(title): column for title, column in by.items()}
    if hasattr(by, "columns"):
        return {str(name): by[name] for name in by.columns}
    columns_by_title: dict[str, Any] = {}
    for number, column in enumerate(by if isinstance(by, list | tuple) else [by], 1):
        title = _get_grouping_title(column, number)
        existing = columns_by_title.setdefault(title, column)
        is_same_name = isinstance(existing, str | int) and isinstance(column, str | int)
        if existing is not column and not is_same_name:
            raise InputError(
                f"two groupings in `{option}=` are named {quote_name(title)}; pass a unique name "
                f"per grouping, such as {option}={{'name': values}}"
            )
    return columns_by_title


def expand_slice_features(features: Any) -> Any:
    """Return a collection of names as a list, and a matrix as {"x0": column, ...}."""
    if isinstance(features, np.ndarray) and features.ndim == 2:
        return {f"x{index}": column for index, column in enumerate(features.T)}
    # An array of distinct strings, such as `feature_names_in_`, would be a useless feature.
    is_name_array = (
        isinstance(features, np.ndarray)
        and all(isinstance(item, str) for item in features.flat)
        and len(set(features)) == len(features)
    )
    is_collection = isinstance(features, Set | Iterator) or type(features).__name__ == "Index"
    return list(features) if is_collection or is_name_array else features


def normalize_slice_features(features: Any) -> Any:
    """Return `features` as a list of column names, or as {title: column} if any has values."""
    columns = normalize_groupings(expand_slice_features(features), "slice_features")
    are_names = all(
        isinstance(item, str | int) and title == str(item) for title, item in columns.items()
    )
    return (list(columns) if are_names else columns) or None


def _get_grouping_title(column: Any, number: int) -> str:
    if isinstance(column, str | int):
        return str(column)
    return str(getattr(column, "name", None) or f"group {number}")
