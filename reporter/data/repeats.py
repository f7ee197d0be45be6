"""Detect a repeated cross-validation, which predicts each observation once in every repeat.

Without an id column, the rows of one observation cannot be linked into a cluster.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from reporter.arrays import MISSING, IndexArray, sum_by_index
from reporter.data.cells import CellIndex
from reporter.data.columns.fields import Field, Header, Role
from reporter.data.config import normalize_column_name
from reporter.data.labels.normalization import DistinctValues

_NAME_FORMAT = r"(cv|k|outer|test|val|random)?({})(id|idx|index|no|nr|num|number)?"
_FOLD_NAME = re.compile(_NAME_FORMAT.format("folds?|resample"))
_SPLIT_NAME = re.compile(_NAME_FORMAT.format("split"))  # a fold only beside a column of repeats
_REPEAT_NAME = re.compile(_NAME_FORMAT.format("rep|repeats?|repetition"))
# These may also name a batch of distinct observations.
_AMBIGUOUS_REPEAT_NAME = re.compile(
    _NAME_FORMAT.format("replicate|replication|run|seed|iter|iteration|round|trial|shuffle")
)
_FOLD_ROLES = ("fold", "resample")
_REPEAT_IN_FOLD_LABEL = re.compile(r"rep(?:eat)?[ _]?(\d+)", re.IGNORECASE)  # caret's Fold01.Rep2


@dataclass(frozen=True)
class FoldColumn:
    """A column of folds or repeats, with the names of its values and the code of each cell."""

    field: Field
    names: tuple[str, ...]
    codes: IndexArray


def is_fold_name(name: str) -> bool:
    return bool(_FOLD_NAME.fullmatch(normalize_column_name(name)))


def is_repeat_name(name: str) -> bool:
    patterns = (_REPEAT_NAME, _AMBIGUOUS_REPEAT_NAME)
    return any(pattern.fullmatch(normalize_column_name(name)) for pattern in patterns)


def detect_fold_fields(header: Header, fields: Sequence[Field]) -> list[Field]:
    """Return the columns named like folds, unless `folds=` names them, and those of repeats."""
    assigned_positions = {
        field.position
        for field in fields
        if field.kind in ("class", "number") or field.option in ("folds", "sample")
    }

    def find_fields(role: Role, pattern: re.Pattern[str]) -> list[Field]:
        return [
            replace(header.build_field(position, role, role), is_detected=True)
            for position, name in enumerate(header.normalized_names)
            if position not in assigned_positions and pattern.fullmatch(name)
        ]

    repeats = find_fields("repeat", _REPEAT_NAME) + find_fields("repeat", _AMBIGUOUS_REPEAT_NAME)
    if any(field.option == "folds" for field in fields):
        return repeats
    folds = find_fields("fold", _FOLD_NAME) + (find_fields("fold", _SPLIT_NAME) if repeats else [])
    return folds + repeats if folds else []


def find_repeats(
    raw_cells: CellIndex, distinct_values: Mapping[Field, DistinctValues], reference: IndexArray
) -> FoldColumn | None:
    """Return the repeats of a cross-validation, or None if the values show no such repeats.

    There must be two or more, with two or more folds each on average. Under an ambiguous column
    name, every repeat must also have the same class counts.
    """
    is_labelled = reference != MISSING
    fold_fields = [field for field in distinct_values if field.role in _FOLD_ROLES]
    if not (fold_fields and is_labelled.any()):
        return None
    for repeats in _list_candidates(raw_cells, distinct_values):
        codes = repeats.codes[is_labelled]
        repeat_count = len(np.unique(codes))
        fold_count = max(
            len(np.unique(raw_cells.keys[field][is_labelled] * len(repeats.names) + codes))
            for field in fold_fields
        )
        if repeat_count < 2 or fold_count < 2 * repeat_count:
            continue
        if not _AMBIGUOUS_REPEAT_NAME.fullmatch(normalize_column_name(repeats.field.column_name)):
            return repeats
        class_count = int(reference.max()) + 1
        class_counts = sum_by_index(
            codes * class_count + reference[is_labelled],
            raw_cells.row_counts[is_labelled],
            len(repeats.names) * class_count,
        ).reshape(-1, class_count)
        if len(np.unique(class_counts[class_counts.any(axis=1)], axis=0)) == 1:
            return repeats
    return None


def _list_candidates(
    raw_cells: CellIndex, distinct_values: Mapping[Field, DistinctValues]
) -> list[FoldColumn]:
    """Return each repeat column, and each fold column whose labels include the repeat."""
    candidates = []
    for field, column in distinct_values.items():
        if field.role == "repeat":
            names = tuple(map(str, column.values))
            candidates.append(FoldColumn(field, names, raw_cells.keys[field]))
        elif field.role in _FOLD_ROLES:
            matches = [_REPEAT_IN_FOLD_LABEL.search(str(value)) for value in column.values]
            numbers, lookup = np.unique(
                [match[1] if match else "" for match in matches], return_inverse=True
            )
            codes = lookup[raw_cells.keys[field]]
            candidates.append(FoldColumn(field, tuple(numbers.tolist()), codes))
    return candidates
