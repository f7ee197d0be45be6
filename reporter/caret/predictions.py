"""Loading of held-out predictions in the layout of caret's `$pred`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypedDict

import numpy as np

from reporter.arrays import MISSING, BoolArray, FloatArray, IndexArray, group_indices_by_code
from reporter.caret.matrix import get_positive_index
from reporter.config.model_names import CANDIDATE
from reporter.data.aggregated import AggregatedData, PartitionColumn, Scores
from reporter.data.columns.fields import Field
from reporter.data.config import CLASS_PLACEHOLDER, DataConfig, ModelColumns
from reporter.data.labels.normalization import ClassSet, DistinctValues
from reporter.data.labels.typos import describe_typos
from reporter.data.loading import LoadedData
from reporter.data.partitions.groups import MISSING_GROUP, check_group_count, find_groups
from reporter.data.pipeline import aggregate_input
from reporter.data.policy import MAX_FOLDS, InputPolicy
from reporter.errors import InputError, warn_about_input
from reporter.formatting import format_count, format_quantity, quote_name
from reporter.io.dictionary_encoding import DictionaryColumn
from reporter.io.origin import EXCLUDED_ROW_REASONS
from reporter.metrics.confusion_counts import ConfusionCounts
lazy from reporter.caret.summary_statistics import ClassProbabilities, HeldOutPredictions

RESAMPLE_COLUMN = "Resample"  # caret's column name
MISSING_FOLD_MESSAGE = (
    "`folds=` contains missing values; every row with a prediction or a probability must have a "
    "fold"
)
ColumnUsage = Literal["required", "optional", "unused"]


class InputOptions(TypedDict, total=False):
    """The keywords of the summary functions, for type checkers. `post_resample` documents them."""

    reference: Any
    prediction: Any
    score: Any
    score_of: object
    score_classes: Iterable[object] | None
    positive: object
    levels: Iterable[object] | None
    counts: Any
    where: Mapping[str, object] | None
    truth: Any
    id: Any
    missing: Iterable[object] | None
    names: Mapping[Any, str] | None
    ignore_case: bool
    encoding: str | None
    sheet: str | None
    skip_rows: Iterable[int] | None


@dataclass(frozen=True)
class InputRequirements:
    """The columns that a function reads in addition to the reference."""

    scores: ColumnUsage = "unused"
    prediction: ColumnUsage = "required"


def build_config(
    data: Any, options: InputOptions, requirements: InputRequirements, folds: Any = None
) -> DataConfig:
    """Convert `options` to a validated data configuration, grouped by `folds` if given."""
    if unknown_options := options.keys() - InputOptions.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown_options)!r}")
    config_options: dict[str, Any] = dict(options)
    score = config_options.pop("score", None)
    is_score_explicit = score is not None
    if requirements.scores == "unused":
        score = None
    elif not is_score_explicit and data is not None:
        score = CLASS_PLACEHOLDER  # caret names each column of probabilities after its class
    model = ModelColumns(
        prediction=config_options.pop("prediction", None),
        score=score,
        score_of=config_options.pop("score_of", None),
        requires_prediction=requirements.prediction == "required",
        is_score_optional=not is_score_explicit,
    )
    by = None if folds is None else {"folds": folds}
    return DataConfig(
        {CANDIDATE: model},
        InputPolicy(keep_raw_scores=True),
        by=by,
        cluster=False,
        **config_options,
    ).validate()


def read_predictions(
    data: Any, config: DataConfig, requirements: InputRequirements
) -> AggregatedData:
    """Aggregate `data`, validate its probabilities, and order its classes as caret does."""
    return validate_predictions(aggregate_input(data, config), config, requirements)


def validate_predictions(
    aggregated: AggregatedData, config: DataConfig, requirements: InputRequirements
) -> AggregatedData:
    """Validate the probabilities of `aggregated`, and order its classes as caret does."""
    scores = _get_scores(aggregated)
    if scores is None and requirements.scores == "required":
        raise InputError(
            "class probabilities are required, but no column name matches a class label; train "
            "with classProbs = TRUE, or pass the probabilities as `score=`"
        )
    if scores and config.models[CANDIDATE].score_of is None and config.positive is None:
        _check_score_orientation(aggregated, scores)
    if config.levels is None:
        aggregated = _reorder_classes_by_columns(aggregated)
    if CANDIDATE in aggregated.predictions:
        warn_about_labels(aggregated)
    return aggregated


def build_confusion_counts(
    aggregated: AggregatedData, cell_indices: IndexArray | None = None
) -> ConfusionCounts:
    """Return the confusion counts of `cell_indices` (default: all), excluding missing labels."""
    if cell_indices is None:
        cell_indices = np.arange(len(aggregated.reference))
    reference = aggregated.reference[cell_indices]
    prediction = _get_prediction_codes(aggregated)[cell_indices]
    is_complete = (reference != MISSING) & (prediction != MISSING)
    return ConfusionCounts.from_cells(
        len(aggregated.classes),
        reference[is_complete],
        prediction[is_complete],
        aggregated.weighted_counts[cell_indices][is_complete],
    )


def check_folds(data: Any, folds: Any) -> None:
    """Raise InputError if `folds` is None, or is a column name while `data` is None."""
    if folds is None or (data is None and isinstance(folds, str)):
        raise InputError("`folds=` is required; pass the fold of each row")


def get_folds(aggregated: AggregatedData) -> PartitionColumn:
    """Return the grouping by fold. Its MISSING_GROUP, if it has one, is not a fold.

    Only a row with neither a prediction nor a probability may lack a fold, such as an id that
    occurs only in `truth=`. Raise InputError for any other.
    """
    (folds,) = aggregated.groups.values()
    if MISSING_GROUP in folds.names:
        has_no_fold = folds.codes == folds.names.index(MISSING_GROUP)
        if len(folds.names) == 1 or _find_cells_with_output(aggregated)[has_no_fold].any():
            raise InputError(MISSING_FOLD_MESSAGE)
    return folds


def encode_folds(field: Field, column: DictionaryColumn) -> tuple[tuple[str, ...], IndexArray]:
    """Return the sorted fold names, and the fold of each of `column.values`, or MISSING."""
    used_codes = column.find_used_codes()
    values = [column.values[code] for code in used_codes]
    check_group_count(field.description, len(values) - 1, MAX_FOLDS)  # one may be a null
    names, folds = find_groups(
        DistinctValues(field.description, values, column.categories, field.role),
        ignore_case=False,
        max_groups=MAX_FOLDS,
    )
    if names[-1] == MISSING_GROUP:
        names, folds = names[:-1], np.where(folds == len(names) - 1, MISSING, folds)
    lookup = np.full(len(column.values), MISSING)
    lookup[used_codes] = folds
    return names, lookup


def _find_cells_with_output(aggregated: AggregatedData) -> BoolArray:
    """Return the mask of the cells that have a prediction or a probability."""
    has_output = np.zeros(len(aggregated.reference), bool)
    if CANDIDATE in aggregated.predictions:
        has_output |= aggregated.predictions[CANDIDATE] != MISSING
    if aggregated.entries and (scores := _get_scores(aggregated)):
        has_output[aggregated.entries.cell_indices[~np.isnan(scores.values).all(axis=1)]] = True
    return has_output


def pool_predictions(aggregated: AggregatedData) -> HeldOutPredictions:
    """Return the predictions of all resamples combined."""
    return HeldOutPredictions(
        build_confusion_counts(aggregated),
        get_positive_index(aggregated),
        _build_probabilities(aggregated),
    )


def split_by_fold(aggregated: AggregatedData) -> dict[str, HeldOutPredictions]:
    """Return the predictions of each resample, by resample name."""
    folds = get_folds(aggregated)
    fold_count = len(folds.names)
    tables = [
        build_confusion_counts(aggregated, cell_indices)
        for cell_indices in group_indices_by_code(folds.codes, fold_count)
    ]
    fold_probabilities: Sequence[ClassProbabilities | None] = [None] * fold_count
    if aggregated.entries and (all_probabilities := _build_probabilities(aggregated)):
        entry_folds = folds.codes[aggregated.entries.cell_indices]
        fold_probabilities = [
            all_probabilities.select_entries(entries)
            for entries in group_indices_by_code(entry_folds, fold_count)
        ]
    return {
        name: HeldOutPredictions(table, get_positive_index(aggregated), probabilities)
        for name, table, probabilities in zip(folds.names, tables, fold_probabilities, strict=True)
        if name != MISSING_GROUP
    }


def warn_about_labels(aggregated: AggregatedData) -> None:
    """Warn about rows with a missing label, and about classes that look like typos."""
    warn_about_excluded_rows(aggregated)
    if aggregated.has_explicit_levels:
        return
    outcomes = build_confusion_counts(aggregated).outcomes
    if typos := describe_typos(aggregated.classes, outcomes.actual, outcomes.predicted):
        warn_about_input(f"{typos}, but the labels were counted as different classes")


def warn_about_skipped_lines(data: AggregatedData | LoadedData) -> None:
    """Warn about each kind of skipped line that counts as a row read."""
    for origin in filter(None, (data.origin, data.truth_origin)):
        for reason, line_count, line_numbers in origin.skipped_lines:
            if reason in EXCLUDED_ROW_REASONS:
                ellipsis = ", …" * (line_count > len(line_numbers))
                numbers = ", ".join(map(str, line_numbers)) + ellipsis
                noun = "line" if line_count == 1 else "lines"
                warn_about_input(f"skipped {noun} {numbers} of {origin.name} as a {reason}")


def warn_about_excluded_rows(
    aggregated: AggregatedData, include_missing_predictions: bool = True
) -> None:
    """Warn about skipped lines, and about rows with no reference or, optionally, no prediction."""
    warn_about_skipped_lines(aggregated)
    is_excluded = aggregated.reference == MISSING
    if include_missing_predictions:
        is_excluded |= aggregated.predictions[CANDIDATE] == MISSING
    if excluded_count := aggregated.counts[is_excluded].sum() - aggregated.skipped_row_count:
        warn_about_input(
            f"{format_count(excluded_count)} of {format_quantity(aggregated.counts.sum(), 'row')} "
            f"excluded for a missing reference{' or prediction' * include_missing_predictions}"
        )


def _get_prediction_codes(aggregated: AggregatedData) -> IndexArray:
    """Return the predicted class codes, or the reference codes if there are no predictions.

    Log loss needs no predictions; substituting the reference marks no prediction as missing.
    """
    return aggregated.predictions.get(CANDIDATE, aggregated.reference)


def _get_scores(aggregated: AggregatedData) -> Scores | None:
    return aggregated.entries.scores.get(CANDIDATE) if aggregated.entries else None


def _build_probabilities(aggregated: AggregatedData) -> ClassProbabilities | None:
    """Return each entry's class probabilities, or None without scores. Warn about NaNs."""
    scores = _get_scores(aggregated)
    if scores is None or aggregated.entries is None:
        return None
    cell_indices = aggregated.entries.cell_indices
    row_counts = aggregated.entries.row_counts
    probabilities = ClassProbabilities(
        reference=aggregated.reference[cell_indices],
        is_prediction_missing=_get_prediction_codes(aggregated)[cell_indices] == MISSING,
        values=_expand_to_all_classes(scores, len(aggregated.classes)),
        row_counts=np.ones(len(cell_indices)) if row_counts is None else row_counts,
    )
    is_incomplete = np.isnan(probabilities.values).any(axis=1)
    if incomplete_count := probabilities.row_counts[is_incomplete].sum():
        warn_about_input(
            f"a class probability is missing in {format_count(incomplete_count)} of "
            f"{format_quantity(probabilities.row_counts.sum(), 'row')}"
        )
    return probabilities


def _expand_to_all_classes(scores: Scores, class_count: int) -> FloatArray:
    """Return one probability column per class, adding the complement of a binary score."""
    if scores.values.shape[1] == class_count:
        return scores.values
    if scores.class_index is None:
        raise InputError(
            "caret's summary functions require one probability per class, but `score=` contains "
            "only the confidence of the predicted class; pass one column per class"
        )
    with_complement = np.hstack([scores.values, 1 - scores.values])
    return with_complement if scores.class_index == 0 else with_complement[:, ::-1]


def _check_score_orientation(aggregated: AggregatedData, scores: Scores) -> None:
    """Raise InputError if a single score column is higher on average for the second class.

    caret's positive class is the first, but a score from Python is often the second's probability.
    """
    if scores.values.shape[1] > 1 or aggregated.entries is None:
        return
    values = scores.values[:, 0]
    for labels in (_get_prediction_codes(aggregated), aggregated.reference):
        entry_labels = np.where(np.isnan(values), MISSING, labels[aggregated.entries.cell_indices])
        first_class_scores = values[entry_labels == 0]
        second_class_scores = values[entry_labels == 1]
        if len(first_class_scores) and len(second_class_scores):
            if first_class_scores.mean() >= second_class_scores.mean():
                return
            first, second = map(quote_name, aggregated.classes)
            raise InputError(
                f"caret's positive class is the first level, {first}, but the mean score is higher "
                f"for {second}; set `score_of=` to the class that the score refers to, or set "
                "`positive=`"
            )


def _reorder_classes_by_columns(aggregated: AggregatedData) -> AggregatedData:
    """Reorder the classes to match the probability columns of a `$pred` table.

    A file stores no factor levels, but `$pred` has its probability columns in level order.
    """
    if "rowIndex" not in aggregated.header:
        return aggregated
    column_classes = map(ClassSet(aggregated.labels).find_index, aggregated.header)
    order = [k for k in column_classes if k is not None]
    if sorted(order) != list(range(len(aggregated.classes))):
        return aggregated
    # The appended element maps MISSING, which is the index -1, to itself.
    code_mapping = np.append(np.argsort(order), MISSING)

    entries = aggregated.entries
    if entries and (scores := _get_scores(aggregated)):
        values = _expand_to_all_classes(scores, len(order))[:, order]
        entries = replace(entries, scores={CANDIDATE: Scores(values, class_index=None)})
    return replace(
        aggregated,
        classes=tuple(aggregated.classes[k] for k in order),
        labels=tuple(aggregated.labels[k] for k in order),
        positive=None if aggregated.positive is None else int(code_mapping[aggregated.positive]),
        reference=code_mapping[aggregated.reference],
        predictions={model: code_mapping[codes] for model, codes in aggregated.predictions.items()},
        entries=entries,
    )
