"""`find_errors`: the misclassified rows of an input, with their own columns."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
lazy import pandas as pd

from reporter.analysis.sample_names import select_evaluated_sample
from reporter.api.evaluate import resolve_config
from reporter.api.input_warnings import warn_about_exclusions
from reporter.api.matrix_input import get_confusion_matrix
from reporter.api.model_thresholds import select_model_thresholds, validate_threshold_options
from reporter.arrays import MISSING, BoolArray, FloatArray, IndexArray
from reporter.config.calls import accept_config_file, reject_scikit_learn_calls
from reporter.config.model_names import CANDIDATE
from reporter.config.options import OPTIONS, Config, PathLike
from reporter.data.aggregation import aggregate_predictions
from reporter.data.config import DataConfig
from reporter.data.pipeline import derive_predictions, read_predictions
from reporter.data.prediction_data import PredictionData
from reporter.data.source_rows import take_values
from reporter.errors import InputError
from reporter.io.arrays import get_frame_library
from reporter.metrics.scored_data import is_probability_matrix
lazy from reporter.data.label_sets.scores import compute_set_confidences
lazy from reporter.data.label_sets.table import join_labels


@reject_scikit_learn_calls
@accept_config_file
def find_errors(
    data: Any = None, *, config: PathLike | None = None, **options: Any
) -> pd.DataFrame:
    """Return the misclassified rows with their own columns, the most confident first.

    The input is read as `evaluate` reads it, so these are the errors that its report counts.

    Parameters
    ----------
    data : frame or path, optional
        A frame (pandas, polars, Arrow, DuckDB, Spark), a file, or a directory of files. A lazy
        frame is collected into memory.
    config : path, optional
        A TOML file with the arguments of `evaluate`.
    **options
        The arguments of `evaluate`, such as `score`, `threshold`, `truth`, `where` and `sample`.
        Those that only affect a report are ignored.

    Returns
    -------
    pandas.DataFrame
        The errors of the evaluated sample, in descending order of the score of the predicted
        class. Without a score they are in the input's order. The index is that of a pandas frame,
        or else the row's position from 0. The input's columns are followed by those of `truth`,
        any arrays, "predicted" if the scores determine it, and "confidence" if there is a score
        for each class.

    Raises
    ------
    InputError
        If the input or an argument cannot be used, or if the model has no predictions.

    Examples
    --------
    >>> import reporter
    >>> data = {"id": ["01", "02", "03"], "actual": [1, 0, 0], "p": [0.4, 0.9, 0.2]}
    >>> reporter.find_errors(data, score="p", threshold=0.5)
       id  actual    p  predicted
    1  02       0  0.9          1
    0  01       1  0.4          0
    """
    return build_error_frame(data, options, parse_numbers=True)


def build_error_frame(
    data: Any, options: Mapping[str, Any], *, parse_numbers: bool
) -> pd.DataFrame:
    """Implement `find_errors`. Without `parse_numbers`, the cells of a text file remain text."""
    if unknown_names := [name for name in options if name not in OPTIONS]:
        raise TypeError(f"find_errors() got an unexpected keyword argument {unknown_names[0]!r}")
    if get_confusion_matrix(data) is not None:
        raise InputError("a confusion matrix has no rows; pass the predictions as a frame or file")
    if isinstance(data, Mapping):
        data = _convert_iterators(data)
    config = resolve_config(replace(Config(**_convert_iterators(options)), slice_features=None))
    policy = replace(
        config.policy,
        keep_source_rows=True,
        compute_digest=False,
        allow_scores_alone=False,
        # Only a score needs the positive class.
        require_positive_class=config.score is not None or config.positive is not None,
    )
    config = replace(config, policy=policy)
    validate_threshold_options(config)
    validated = read_predictions(data, config, keep_rows=True)
    predicted_data = derive_predictions(validated, config, select_model_thresholds)
    warn_about_exclusions(aggregate_predictions(predicted_data, config), config)

    predictions = predicted_data.get_predictions(CANDIDATE)
    entries = np.flatnonzero(_get_error_mask(predicted_data, predictions, config))
    confidences = _compute_confidences(predicted_data, predictions, config)
    if confidences is not None:
        entries = entries[np.argsort(-confidences[entries], kind="stable")]  # NaN sorts last
    frame = _take_input_rows(data, predicted_data, entries, config, parse_numbers)
    if config.multilabel:
        _append_label_errors(frame, predicted_data, entries, config.label_separator or "|")
    elif CANDIDATE in predicted_data.score_predictions:
        labels = _parse_class_labels(predicted_data.classes.labels)
        _append_column(frame, "predicted", take_values(labels, predictions[entries]))
    if confidences is not None and predicted_data.scores[CANDIDATE].scores.values.shape[1] > 1:
        _append_column(frame, "confidence", pd.Series(confidences[entries]))
    return frame


def _append_label_errors(
    frame: pd.DataFrame, data: PredictionData, entries: IndexArray, separator: str
) -> None:
    """Append the actual labels that were not predicted, and the predicted ones that are wrong."""
    assert data.label_sets is not None
    actual, predicted = (
        data.label_sets[codes[entries].clip(0)]
        for codes in (data.reference, data.get_predictions(CANDIDATE))
    )
    errors = {"false_negatives": actual - predicted, "false_positives": predicted - actual}
    for name, matrix in errors.items():
        texts = join_labels(matrix, data.classes.display_names, separator)
        _append_column(frame, name, pd.Series(texts, dtype=str))


def _get_error_mask(data: PredictionData, predictions: IndexArray, config: DataConfig) -> BoolArray:
    """Return the mask of the evaluated sample's entries that a report counts as errors."""
    reference = data.reference
    is_error: BoolArray = (reference != MISSING) & (predictions != reference)
    if config.unanswered != "wrong":
        is_error &= predictions != MISSING
    for field in data.partition_names:
        if field.role == "sample":
            samples = data.get_partition(field)
            name = select_evaluated_sample(samples.names, config.judge)
            is_error &= samples.codes == samples.names.index(name)
    return is_error


def _convert_iterators(columns: Mapping[str, Any]) -> dict[str, Any]:
    """Return `columns` with a list for each iterator, as the values are read twice."""
    return {
        key: list(item) if isinstance(item, Iterator) else item for key, item in columns.items()
    }


def _compute_confidences(
    data: PredictionData, predictions: IndexArray, config: DataConfig
) -> FloatArray | None:
    """Return each entry's score for its predicted class, or None without scores.

    For a single score that is no probability, it is the distance from the decision boundary.
    """
    if CANDIDATE not in data.scores:
        return None
    scores = data.scores[CANDIDATE].scores
    if data.label_sets is not None:
        return compute_set_confidences(scores.values, data.label_sets, predictions)
    confidences = scores.select_predicted_class(slice(None), predictions)
    is_scored = ~np.isnan(confidences)
    if scores.class_index is None or not is_scored.any():
        return confidences
    values, is_score_class = scores.values[is_scored], predictions == scores.class_index
    if is_probability_matrix(values):
        return np.where(is_score_class, confidences, 1 + confidences)
    # The boundary is the score that gives each class its number of predictions.
    selected = data.selected_thresholds.get(CANDIDATE)
    boundary = selected.value if selected else config.models[CANDIDATE].threshold
    if not isinstance(boundary, float):
        boundary = float(np.quantile(values, 1 - is_score_class[is_scored].mean()))
    return confidences - np.where(is_score_class, boundary, -boundary)


def _take_input_rows(
    data: Any,
    predicted_data: PredictionData,
    entries: IndexArray,
    config: Config,
    parse_numbers: bool,
) -> pd.DataFrame:
    """Return the columns of `data`, then those of `truth=`, then the arguments that are arrays."""
    tables = {
        field.option: (field.values, rows[entries])
        for field, rows in predicted_data.source_rows.items()
    }
    table, rows = tables["data"]
    if get_frame_library(data) == "pandas" and (rows != MISSING).all():
        frame = data.iloc[rows]
    else:
        frame = table.take_rows(rows, parse_numbers=parse_numbers)
        is_pandas = get_frame_library(data) == "pandas"
        labels = data.index.to_flat_index() if is_pandas else _get_array_index(config, rows)
        frame.index = pd.Index(take_values(labels, rows)).rename(getattr(labels, "name", None))
    if "truth" in tables:
        truth_table, truth_rows = tables["truth"]
        truth = truth_table.take_rows(truth_rows, parse_numbers=parse_numbers)
        for name, column in truth.items():
            if name not in frame.columns:
                _append_column(frame, str(name), column)
            elif list(frame.columns).count(name) == 1:
                _merge_column(frame, str(name), column, rows == MISSING)
    for field in predicted_data.metadata.array_fields:
        name = field.heading if field.score_class is None else f"{field.option}_{field.score_class}"
        _append_column(frame, name, take_values(field.values, rows))
    return frame


def _get_array_index(config: Config, rows: IndexArray) -> Any:
    """Return the index of a pandas Series in `reference=`, or else the positions of the rows."""
    if get_frame_library(config.reference) == "pandas" and hasattr(config.reference, "index"):
        return config.reference.index.to_flat_index()
    return np.arange(rows.max(initial=0) + 1)


def _merge_column(frame: pd.DataFrame, name: str, column: pd.Series, is_absent: BoolArray) -> None:
    """Fill the absent rows of a column that both tables have, and append it if it differs."""
    column = column.set_axis(frame.index)
    if frame[name][~is_absent].astype(str).tolist() != column[~is_absent].astype(str).tolist():
        _append_column(frame, f"{name}_truth", column)
    elif is_absent.any():
        frame[name] = column.array


def _append_column(frame: pd.DataFrame, name: str, values: pd.Series) -> None:
    """Append `values` by position, under a name that replaces no column of the input."""
    while name in frame.columns:
        name += "_"
    frame[name] = values.array


def _parse_class_labels(labels: tuple[str, ...]) -> Any:
    """Return `labels` as integers or booleans if all are, so that they equal the actual classes."""
    if all(label.removeprefix("-").isdecimal() and str(int(label)) == label for label in labels):
        return list(map(int, labels))
    if set(labels) == {"FALSE", "TRUE"}:
        return [label == "TRUE" for label in labels]
    return list(labels)
