"""The statistics of a regression, as caret's `postResample` defines them."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from reporter.arrays import MISSING, FloatArray, IndexArray, sum_by_index
from reporter.caret.predictions import MISSING_FOLD_MESSAGE, encode_folds, warn_about_skipped_lines
from reporter.caret.statistics import Statistics
from reporter.data.clusters.detection import check_single_tuning_value
from reporter.data.columns.column_set import ColumnSet
from reporter.data.labels.normalization import ClassSet
from reporter.data.loading import LoadedData
from reporter.data.weights import apply_weights_and_counts
from reporter.errors import InputError, warn_about_input
from reporter.formatting import format_count, format_quantity
from reporter.io.origin import count_excluded_lines

REGRESSION_METRICS = ("RMSE", "Rsquared", "MAE")


@dataclass(frozen=True)
class RegressionData:
    """The rows of a regression that have a prediction."""

    columns: ColumnSet
    reference: FloatArray  # NaN is missing
    prediction: FloatArray
    row_counts: FloatArray

    @classmethod
    def from_loaded(cls, loaded: LoadedData) -> Self:
        """Exclude the rows without a prediction, as caret does, and warn about missing values."""
        for field, values in loaded.columns.get_by_role("outcome", "estimate").items():
            if values.ndim > 1:
                raise InputError(
                    f"{field.description} has {values.shape[1]} values per row; a regression "
                    "requires one number per row"
                )
            if np.isnan(values).all():
                raise InputError(
                    f"the input has no usable rows: every value of {field.description} is missing"
                )
        columns = _exclude_missing_predictions(loaded)
        if any(np.isnan(counts).any() for counts in columns.get_by_role("counts").values()):
            raise InputError("`counts=` contains a missing count; every prediction requires one")
        columns = apply_weights_and_counts(columns)
        (reference,) = columns.get_by_role("outcome").values()
        (prediction,) = columns.get_by_role("estimate").values()
        if missing_count := columns.count_observations(np.isnan(reference)):
            warn_about_input(
                f"the reference is missing in {format_quantity(missing_count, 'row')}, so RMSE and "
                "MAE are undefined there, as in R; remove those rows"
            )
        row_counts = columns.entry_weights.row_counts
        return cls(
            columns,
            reference.astype(np.float64, copy=False),
            prediction.astype(np.float64, copy=False),
            np.ones(len(columns)) if row_counts is None else row_counts,
        )

    def compute_statistics(self, groups: IndexArray, group_count: int) -> list[Statistics]:
        """Return the statistics of each group, given the group code of each row."""
        if (groups == MISSING).any():
            raise InputError(MISSING_FOLD_MESSAGE)
        with np.errstate(all="ignore"):
            errors = self.prediction - self.reference
            totals = sum_by_index(groups, self.row_counts, group_count)
            rmse = np.sqrt(sum_by_index(groups, self.row_counts * errors**2, group_count) / totals)
            mae = sum_by_index(groups, self.row_counts * abs(errors), group_count) / totals
            r_squared = self._compute_correlations(groups, group_count) ** 2
        return [
            {
                name: None if math.isnan(value) else value
                for name, value in zip(REGRESSION_METRICS, values, strict=True)
            }
            for values in np.column_stack([rmse, r_squared, mae]).tolist()
        ]

    def _compute_correlations(self, groups: IndexArray, group_count: int) -> FloatArray:
        """Return Pearson's correlation in each group, or NaN if either column is constant."""
        is_complete = ~np.isnan(self.reference)
        groups, row_counts = groups[is_complete], self.row_counts[is_complete]
        totals = sum_by_index(groups, row_counts, group_count)

        def sum_by_group(values: FloatArray) -> FloatArray:
            return sum_by_index(groups, row_counts * values, group_count)

        def center_values(values: FloatArray) -> FloatArray:
            # Subtracting one of the group's own values first makes a constant exactly zero.
            offsets = np.zeros(group_count)
            offsets[groups] = values
            shifted = values - offsets[groups]
            return shifted - (sum_by_group(shifted) / totals)[groups]

        x = center_values(self.reference[is_complete])
        y = center_values(self.prediction[is_complete])
        scales = np.sqrt(sum_by_group(x * x)) * np.sqrt(sum_by_group(y * y))
        return np.asarray((sum_by_group(x * y) / scales).clip(-1, 1))


def is_regression(loaded: LoadedData) -> bool:
    """Return whether `loaded` was read as a regression."""
    return bool(loaded.columns.get_by_role("estimate"))


def summarize_regression(loaded: LoadedData) -> Statistics:
    """Return the statistics of all the rows of one tuning value."""
    _check_single_tuning_value(loaded)
    data = RegressionData.from_loaded(loaded)
    return data.compute_statistics(np.zeros(len(data.prediction), np.intp), 1)[0]


def summarize_regression_by_fold(loaded: LoadedData) -> dict[str, Statistics]:
    """Return the statistics of each resample of one tuning value, by resample name."""
    _check_single_tuning_value(loaded)
    ((field, column),) = loaded.columns.get_by_role("group").items()
    names, lookup = encode_folds(field, column)  # it includes the folds without any prediction
    data = RegressionData.from_loaded(loaded)
    statistics = data.compute_statistics(lookup[data.columns.values[field].codes], len(names))
    return dict(zip(names, statistics, strict=True))


def _check_single_tuning_value(loaded: LoadedData) -> None:
    value_names = {field.column_name for field in loaded.columns.get_by_role("outcome", "estimate")}
    other_names = [name for name in loaded.header if name not in value_names]
    check_single_tuning_value(loaded.columns, other_names, ClassSet(()))


def _exclude_missing_predictions(loaded: LoadedData) -> ColumnSet:
    columns = loaded.columns
    (prediction,) = columns.get_by_role("estimate").values()
    is_missing = np.isnan(prediction)
    warn_about_skipped_lines(loaded)
    skipped_count = count_excluded_lines(loaded.origin, loaded.truth_origin)
    if excluded_count := columns.count_observations(is_missing) - skipped_count:
        row_count = columns.count_observations(np.ones(len(columns), bool))
        warn_about_input(
            f"{format_count(excluded_count)} of {format_quantity(row_count, 'row')} excluded for a "
            "missing prediction"
        )
    return columns.take(np.flatnonzero(~is_missing)) if is_missing.any() else columns
