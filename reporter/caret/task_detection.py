"""Decide whether an input is a classification or a regression, as it is opened."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import get_args

from reporter.caret.choices import Task
from reporter.caret.predictions import InputOptions
from reporter.data.columns.fields import Field, Role
from reporter.data.first_rows import read_first_values
from reporter.data.labels.normalization import DistinctValues, is_missing, parse_label
from reporter.errors import InputError, check_choice
from reporter.io.source import Source

_CLASS_OPTIONS = ("levels", "positive", "names", "score", "score_of", "score_classes")
_REGRESSION_ROLES: dict[Role, Role] = {"reference": "outcome", "prediction": "estimate"}
_MAX_PARSED_VALUES = 1_000


def resolve_task(
    task: Task | None, options: InputOptions, has_class_summary: bool = False
) -> Task | None:
    """Return the task that the arguments determine, or None if it depends on the data."""
    if task is not None:
        check_choice("task", task, get_args(Task))
    class_options = [name for name in _CLASS_OPTIONS if options.get(name) is not None]
    class_options += ["summary"] * has_class_summary
    if class_options and task == "regression":
        raise InputError(
            f"`{class_options[0]}=` applies only to a classification, not to a regression; omit it"
        )
    return "classification" if class_options else task


@dataclass
class TaskDetector:
    """Selects the fields for `load_data`: a regression's two columns are read as numbers."""

    task: Task | None

    def select_fields(self, source: Source, fields: list[Field]) -> list[Field]:
        """Detect the task from the first `source` if it is None, and assign the roles."""
        if self.task is None:
            fields = list(map(convert_iterator, fields))
            self.detect_task(source, read_first_values(source, get_label_fields(fields)))
        if self.task == "classification":
            return fields
        return [replace(f, role=_REGRESSION_ROLES.get(f.role, f.role)) for f in fields]

    def detect_task(self, source: Source, columns: Sequence[DistinctValues]) -> Task:
        """Return the task. An unknown one is a regression if `columns` have fractional numbers."""
        if self.task is None:
            is_numeric = all(_is_numeric(column, source.is_untyped) for column in columns)
            labels = (parse_label(value) for column in columns for value in column.values)
            is_regression = is_numeric and any(label and label.is_fraction for label in labels)
            self.task = "regression" if is_regression else "classification"
        return self.task


def get_label_fields(fields: Sequence[Field]) -> list[Field]:
    """Return the reference and prediction fields."""
    return [field for field in fields if field.role in _REGRESSION_ROLES]


def _is_numeric(column: DistinctValues, is_untyped: bool) -> bool:
    """Return whether most values are numbers. A file may also contain footnotes or markers.

    In a typed source, a text or categorical column contains classes, as a factor does in R.
    """
    values = list(islice((v for v in column.values if not is_missing(v)), _MAX_PARSED_VALUES))
    if column.category_order or (not is_untyped and all(isinstance(v, str) for v in values)):
        return not values
    labels = filter(None, map(parse_label, values))
    return 2 * sum(label.number is not None for label in labels) >= len(values)


def convert_iterator(field: Field) -> Field:
    """Return `field` with values that can be read twice."""
    is_iterator = isinstance(field.values, Iterator)
    return replace(field, values=list(field.values)) if is_iterator else field
