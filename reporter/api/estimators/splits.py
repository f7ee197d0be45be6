"""Resolve `cv=` to splits, and select the rows of a feature matrix."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
lazy from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, check_cv
lazy from sklearn.utils import _safe_indexing, get_tags

from reporter.arrays import IndexArray
from reporter.errors import InputError, format_argument
from reporter.formatting import format_count, format_quantity


class Split(NamedTuple):
    """The row indices of one training set and of its test set."""

    train: IndexArray
    test: IndexArray


@dataclass(frozen=True)
class CrossValidation:
    """The splits of `row_count` rows, in the order of the splitter."""

    splitter_name: str
    splits: Sequence[Split]
    row_count: int
    repeat_count: int

    @cached_property
    def test_rows(self) -> IndexArray:
        """The row index of each prediction. A row may occur in any number of test sets."""
        return np.concatenate([split.test for split in self.splits])

    @cached_property
    def tested_row_count(self) -> int:
        return len(np.unique(self.test_rows))

    @property
    def has_repeated_rows(self) -> bool:
        return self.tested_row_count < len(self.test_rows)

    def build_fold_columns(self) -> list[IndexArray]:
        """Return the fold of each prediction, after its repeat if there are several, from 1."""
        split_indices = np.repeat(
            np.arange(len(self.splits)), [len(split.test) for split in self.splits]
        )
        repeats, folds = np.divmod(split_indices, len(self.splits) // self.repeat_count)
        return [repeats + 1, folds + 1] if self.repeat_count > 1 else [folds + 1]

    def count_splits_sharing(self, codes: IndexArray) -> int:
        """Return the number of splits whose training and test rows share one of `codes`."""
        return sum(bool(np.isin(codes[test], codes[train]).any()) for train, test in self.splits)

    def describe(self) -> str:
        """Return the splitter's name, the number of splits and that of rows in no test set."""
        text = f"{self.splitter_name}, {format_quantity(len(self.splits), 'split')}"
        if untested_count := self.row_count - self.tested_row_count:
            text += f"; {format_count(untested_count)} of {self.row_count:,} rows in no test set"
        return text


def build_cross_validation(cv: Any, features: Any, target: Any, groups: Any) -> CrossValidation:
    """Return the splits of `cv`. An integer gives stratified folds, which keep `groups` whole."""
    is_integer = isinstance(cv, Integral)
    is_valid = is_integer or hasattr(cv, "split") or isinstance(cv, Iterable)
    if not is_valid or isinstance(cv, bool | str):
        raise InputError(
            "`cv=` must be a number of folds, a scikit-learn splitter or an iterable of (train, "
            f"test) indices; got {format_argument(cv)}"
        )
    all_rows = np.arange(count_rows(features))
    try:
        if is_integer and groups is not None:
            cv = StratifiedGroupKFold(cv) if target.ndim == 1 else GroupKFold(cv)
        splitter = check_cv(cv, target, classifier=True)
        with warnings.catch_warnings():  # the caller warns if a group is actually divided
            warnings.filterwarnings("ignore", "The groups parameter is ignored")
            splits = [
                Split(_take_indices(all_rows, train), _take_indices(all_rows, test))
                for train, test in splitter.split(features, target, groups)
            ]
    except (ValueError, TypeError, IndexError) as error:
        raise InputError(f"`cv=` cannot split the rows: {error}") from error
    if not splits or not all(len(train) and len(test) for train, test in splits):
        raise InputError(
            "`cv=` must yield at least one split, each with training rows and test rows; a "
            "generator of splits can be used only once"
        )
    is_splitter = is_integer or hasattr(cv, "split")
    repeat_count = getattr(splitter, "n_repeats", 1)
    validation = CrossValidation(
        type(splitter).__name__ if is_splitter else "Custom splits",
        splits,
        len(all_rows),
        1 if len(splits) % repeat_count else repeat_count,
    )
    if split_count := validation.count_splits_sharing(all_rows):
        raise InputError(
            f"`cv=` yields {format_quantity(split_count, 'split')} whose test rows are also "
            "training rows; remove the training rows from each test set"
        )
    return validation


def count_rows(table: Any) -> int:
    """Return the length of a list, frame, array or sparse matrix."""
    return int(table.shape[0]) if hasattr(table, "shape") else len(table)


def take_features(model: Any, features: Any, rows: IndexArray, train: IndexArray) -> Any:
    """Select `rows`. A precomputed kernel or distance matrix keeps only the `train` columns."""
    selected = _safe_indexing(features, rows)
    if get_tags(model).input_tags.pairwise:
        return _safe_indexing(selected, train, axis=1)
    return selected


def _take_indices(all_rows: IndexArray, selection: Any) -> IndexArray:
    """Return the non-negative indices that `selection`, a mask or a list of indices, denotes."""
    return all_rows[np.asarray(selection)] if len(selection) else all_rows[:0]
