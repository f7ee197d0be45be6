"""Conversion of `costs=` to a matrix, indexed by true class and then predicted class."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from reporter.arrays import FloatArray
from reporter.config.model_names import CANDIDATE
from reporter.data.aggregated import AggregatedData
from reporter.data.config import infer_axis_role, normalize_column_name
from reporter.data.labels.normalization import ClassSet, get_class_index
from reporter.data.tables.confusion_table import load_raw_table, read_table
from reporter.errors import InputError, format_argument
from reporter.formatting import join_quoted_names, quote_name

CellIndices = tuple[int, int]  # the true and the predicted class index


class _Outcome(NamedTuple):
    """A cell of the binary confusion matrix."""

    is_positive: bool
    is_predicted_positive: bool


_OUTCOMES = {
    "falsenegative": _Outcome(is_positive=True, is_predicted_positive=False),
    "falsepositive": _Outcome(is_positive=False, is_predicted_positive=True),
    "truepositive": _Outcome(is_positive=True, is_predicted_positive=True),
    "truenegative": _Outcome(is_positive=False, is_predicted_positive=False),
}
_SHORT_NAMES = {"fn": "falsenegative", "fp": "falsepositive"}
_ACCEPTED_FORMS = (
    "{'false_negative': 5, 'false_positive': 1}, or a table whose rows are the actual classes"
)


def check_costs(costs: Any) -> None:
    """Raise `InputError` for an invalid outcome name or cost, before any row is read."""
    if not isinstance(costs, Mapping):
        return
    for name, cost in costs.items():
        if isinstance(cost, Mapping):
            for cell_cost in cost.values():
                _check_cost(cell_cost)
            continue
        if _find_outcome(name) is None:
            raise InputError(
                f"`costs=` has the unknown key {quote_name(name)}; pass {_ACCEPTED_FORMS}"
            )
        _check_cost(cost)


def build_cost_matrix(costs: Any, data: AggregatedData) -> FloatArray:
    """Return the cost matrix. Every error needs a cost; the diagonal defaults to 0."""
    class_count = len(data.classes)
    table = np.where(np.eye(class_count), 0, np.nan)
    for (actual, predicted), cost in _parse_cell_costs(costs, data).items():
        table[actual, predicted] = cost
    if np.isnan(table).any():
        actual_name, predicted_name = (
            quote_name(data.classes[class_index]) for class_index in np.argwhere(np.isnan(table))[0]
        )
        raise InputError(
            f"`costs=` has no entry for the actual class {actual_name} and the predicted class "
            f"{predicted_name}; specify a cost for every misclassification"
        )
    if not table.any():
        raise InputError("all values in `costs=` are 0; at least one cost must be positive")
    return table


def _parse_cell_costs(costs: Any, data: AggregatedData) -> dict[CellIndices, float]:
    """Return the cost of each cell that `costs`, a mapping or a table, specifies."""
    classes = ClassSet(data.labels, data.classes)
    if not isinstance(costs, Mapping):
        return _parse_cost_table(costs, classes)
    cells: dict[CellIndices, float] = {}
    for name, entry in costs.items():
        if isinstance(entry, Mapping):
            actual = _resolve_class_index(name, classes)
            entry_cells = {
                (actual, _resolve_class_index(predicted_name, classes)): cost
                for predicted_name, cost in entry.items()
            }
        else:
            entry_cells = {_resolve_outcome_cell(name, data): entry}
        if not cells.keys().isdisjoint(entry_cells):
            raise InputError(
                f"`costs=` specifies the cost of {quote_name(name)} more than once; remove the "
                "duplicate"
            )
        cells |= entry_cells
    return cells


def _resolve_outcome_cell(name: object, data: AggregatedData) -> CellIndices:
    """Return the cell of a binary outcome `name`, such as "false_negative"."""
    if data.positive is None:
        raise InputError(
            "`costs=` must be a table whose rows are the actual classes, because there are "
            f"{len(data.classes):,} classes ({join_quoted_names(data.classes, 4)}); got the binary "
            f"outcome {quote_name(name)}"
        )
    outcome = _find_outcome(name)
    assert outcome is not None  # `check_costs` rejects any other name
    negative = 1 - data.positive
    actual = data.positive if outcome.is_positive else negative
    predicted = data.positive if outcome.is_predicted_positive else negative
    return actual, predicted


def _parse_cost_table(costs: Any, classes: ClassSet) -> dict[CellIndices, float]:
    """Parse `costs` like a confusion table. An unlabelled table is in the order of `classes`."""
    try:
        raw_table = load_raw_table(costs)
        levels = None if raw_table.row_labels or raw_table.column_labels else classes.display_names
        row_role, column_role = map(infer_axis_role, raw_table.axis_names)
        rows = "reference" if row_role == column_role else None  # None: infer from the axis names
        table, _ = read_table(raw_table, rows, levels, None)
    except InputError as error:
        raise InputError(f"`costs=` is not a valid cost matrix: {error}") from None
    class_indices = [_resolve_class_index(name, classes) for name in table.classes]
    cells = {(actual, predicted): 0.0 for actual in class_indices for predicted in class_indices}
    columns = table.reference, table.predictions[CANDIDATE], table.weighted_counts
    return cells | {
        (class_indices[i], class_indices[j]): cost for i, j, cost in zip(*columns, strict=True)
    }


def _find_outcome(name: object) -> _Outcome | None:
    """Return the outcome that `name` denotes, or None if it is unknown."""
    key = normalize_column_name(name).removesuffix("s")
    return _OUTCOMES.get(_SHORT_NAMES.get(key, key))


def _check_cost(cost: object) -> None:
    if not isinstance(cost, Real) or not 0 <= float(cost) < math.inf:
        raise InputError(
            "each value in `costs=` must be a finite, non-negative number; got "
            f"{format_argument(cost)}"
        )


def _resolve_class_index(name: object, classes: ClassSet) -> int:
    return get_class_index(classes, name, "`costs=`")
