"""Join the predictions to a `truth=` table, which contains the reference, on the `id=` column."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from reporter.arrays import MISSING, IndexArray
from reporter.data.columns.column_set import ColumnSet
from reporter.data.columns.fields import Header
from reporter.data.config import DataConfig, normalize_groupings
from reporter.data.folds import list_fold_columns
from reporter.data.row_filter import compute_row_mask, filter_rows
from reporter.errors import InputError
from reporter.formatting import format_quantity, join_quoted_names, quote_name
from reporter.io.dictionary_encoding import dictionary_encode, take_rows
lazy from reporter.data.columns.ids import encode_ids


def check_truth_options(data: Any, config: DataConfig) -> None:
    """Raise `InputError` if `truth=`, `id=` and `reference=` conflict with each other or `data`."""
    if config.truth is None:
        if config.id is not None:
            raise InputError(
                "`id=` requires `truth=`; pass the table of actual classes as `truth=`, or omit "
                "`id=`"
            )
        return
    if data is None or not isinstance(config.id, str | int | None):
        raise InputError(
            "`truth=` requires the predictions as a frame or file, and `id=` must be the name of "
            "a column that both tables contain"
        )
    is_column_list = config.multilabel and isinstance(config.reference, list | tuple | dict)
    if not (is_column_list or isinstance(config.reference, str | int | None)):
        raise InputError(
            "`reference=` must be the name of a column of the `truth=` table; got "
            f"{type(config.reference).__name__}"
        )
    if isinstance(data, str) and isinstance(config.truth, str) and data == config.truth == "-":
        raise InputError(
            f"only one table can be read from standard input ({quote_name('-')}); pass the "
            "predictions or `truth=` as a file"
        )


def split_config(config: DataConfig, truth_header: Sequence[str]) -> tuple[DataConfig, DataConfig]:
    """Return the configs for reading the prediction table and the truth table.

    A column that the truth table has is read from it, as it includes the ids with no prediction.
    """
    header = Header(truth_header)

    def is_in_truth(column: Any) -> bool:
        return isinstance(column, str | int) and bool(header.find_indices(column))

    by = normalize_groupings(config.by)
    prediction_by = {title: column for title, column in by.items() if not is_in_truth(column)}
    truth_by = {title: column for title, column in by.items() if is_in_truth(column)}
    where = {name: values for name, values in (config.where or {}).items() if is_in_truth(name)}
    folds = list_fold_columns(config.folds)
    prediction_folds = [column for column in folds if not is_in_truth(column)]
    truth_folds = list(filter(is_in_truth, folds))
    prediction_config = replace(config, reference=None, by=prediction_by, folds=prediction_folds)
    truth_config = replace(
        config, models={}, by=truth_by, folds=truth_folds, where=where, skip_rows=None
    )
    features = normalize_groupings(config.slice_features)
    truth_features = {title: column for title, column in features.items() if is_in_truth(column)}
    other_features = {title: features[title] for title in features if title not in truth_features}
    prediction_config = replace(prediction_config, slice_features=other_features)
    truth_config = replace(truth_config, slice_features=truth_features)
    for option in ("weights", "counts", "sample", "time", "grades", "cluster", "strata"):
        if (column := getattr(config, option)) is not None:
            unset_option: Any = {option: False if option == "cluster" else None}
            if is_in_truth(column):
                prediction_config = replace(prediction_config, **unset_option)
            else:
                truth_config = replace(truth_config, **unset_option)
    return prediction_config, truth_config


def select_by_id(
    predictions: ColumnSet, truth: ColumnSet, ignore_case: bool
) -> tuple[ColumnSet, ColumnSet]:
    """Apply `where=` to both tables, and replace their ids by shared integer codes.

    Excluding an id from the truth also excludes its predictions. Excluding a prediction leaves its
    id in the truth, with a missing prediction. Excluded rows do not affect how ids are compared.
    """
    ((prediction_field, _),) = predictions.get_by_role("id").items()
    ((truth_field, all_truth_ids),) = truth.get_by_role("id").items()
    truth_mask = compute_row_mask(truth)
    predictions, truth = (
        filter_rows(predictions, compute_row_mask(predictions)),
        filter_rows(truth, truth_mask),
    )
    prediction_ids, truth_ids = predictions.values[prediction_field], truth.values[truth_field]

    def encode_id_columns(*columns: Any) -> list[IndexArray]:
        return encode_ids(columns, prediction_field.description, ignore_case)

    prediction_codes, truth_codes = encode_id_columns(prediction_ids, truth_ids)
    is_matched = (prediction_codes != MISSING) & np.isin(prediction_codes, truth_codes)
    if not is_matched.any():
        raise InputError(
            f"the predictions and `truth=` share no id: {prediction_field.description} starts "
            f"with {_format_ids(prediction_ids, np.arange(len(predictions)))} in the predictions, "
            f"and with {_format_ids(truth_ids, np.arange(len(truth)))} in `truth=`"
        )
    _check_unique_ids(truth_codes, truth_ids)
    predictions = replace(
        predictions, values={**predictions.values, prediction_field: prediction_codes}
    )
    truth = replace(truth, values={**truth.values, truth_field: truth_codes})
    if truth_mask is None or truth_mask.all() or is_matched.all():
        return predictions, truth

    unmatched_rows = np.flatnonzero(~is_matched)
    unmatched_codes, excluded_codes = encode_id_columns(
        take_rows(prediction_ids, unmatched_rows),
        take_rows(all_truth_ids, np.flatnonzero(~truth_mask)),
    )
    is_selected = np.ones(len(predictions), bool)
    is_selected[unmatched_rows] = (unmatched_codes == MISSING) | ~np.isin(
        unmatched_codes, excluded_codes
    )
    return filter_rows(predictions, is_selected), truth


def join_by_id(predictions: ColumnSet, truth: ColumnSet) -> ColumnSet:
    """Return the full outer join: every prediction, then every truth row that has none."""
    prediction_codes, truth_codes = _get_id_codes(predictions), _get_id_codes(truth)
    # The extra last element is the one that MISSING, which is -1, indexes.
    truth_row_by_code = np.full(max(prediction_codes.max(), truth_codes.max()) + 2, MISSING)
    truth_row_by_code[truth_codes] = np.arange(len(truth))
    truth_row_by_code[MISSING] = MISSING
    matched_rows = truth_row_by_code[prediction_codes]
    has_prediction = np.zeros(len(truth), bool)
    has_prediction[matched_rows[matched_rows != MISSING]] = True
    missing_prediction_rows = np.flatnonzero(~has_prediction)
    if len(missing_prediction_rows) and predictions.get_by_role("sample"):
        raise InputError(
            f"`truth=` has {format_quantity(len(missing_prediction_rows), 'row')} with no "
            "prediction, and therefore no sample; move the `sample=` column to the `truth=` table"
        )
    if len(missing_prediction_rows) and predictions.get_by_role("weights"):
        raise InputError(
            f"`truth=` has {format_quantity(len(missing_prediction_rows), 'row')} with no "
            "prediction, and therefore a missing weight; move the `weights=` column to the "
            "`truth=` table"
        )
    prediction_count = len(predictions)
    predictions = predictions.append_empty_rows(len(missing_prediction_rows))
    if len(missing_prediction_rows):
        for counts in predictions.get_by_role("counts").values():
            counts[prediction_count:] = 1  # an id with no prediction is one observation
    return merge_columns(
        predictions, truth.take_with_nulls(np.append(matched_rows, missing_prediction_rows))
    )


def merge_columns(predictions: ColumnSet, truth: ColumnSet) -> ColumnSet:
    """Combine two tables whose rows are aligned. A column that both have comes from `truth`."""
    truth_values = {field: column for field, column in truth.values.items() if field.role != "id"}
    truth_keys = {(field.role, field.column_name) for field in truth_values}
    prediction_values = {
        field: column
        for field, column in predictions.values.items()
        if (field.role, field.column_name) not in truth_keys
    }
    return replace(
        predictions,
        values=truth_values | prediction_values,
        unselected_row_count=predictions.unselected_row_count or truth.unselected_row_count,
    )


def _check_unique_ids(codes: IndexArray, raw_ids: Any) -> None:
    """Raise `InputError` if a non-missing id occurs more than once in `codes`."""
    row_counts = np.bincount(codes - MISSING)
    duplicate_rows = np.flatnonzero((codes != MISSING) & (row_counts[codes - MISSING] > 1))
    if len(duplicate_rows):
        raise InputError(
            f"the id {_format_ids(raw_ids, duplicate_rows[:1])} occurs in multiple rows of "
            "`truth=`; the table must have one row per id"
        )


def _get_id_codes(columns: ColumnSet) -> IndexArray:
    codes: IndexArray = next(iter(columns.get_by_role("id").values()))
    return codes


def _format_ids(raw_ids: Any, rows: IndexArray) -> str:
    """List the ids of the first three `rows`, for an error message."""
    column = dictionary_encode(take_rows(raw_ids, rows[:3]), "id")
    return join_quoted_names(column.values[code] for code in column.codes)
