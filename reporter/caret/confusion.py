"""Constructors of caret's confusion matrix: from rows, resamples, a table or printed text."""

import os
from collections.abc import Iterable, Mapping, Sequence, Set
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from numbers import Real
from typing import Any, get_args

from reporter.arrays import sum_by_index
from reporter.caret.choices import Axis, Method, Mode, Norm
from reporter.caret.matrix import ConfusionMatrix, ResampledMatrix, get_reported_classes
from reporter.caret.predictions import (
    RESAMPLE_COLUMN,
    InputRequirements,
    build_config,
    build_confusion_counts,
    check_folds,
    get_folds,
    read_predictions,
    warn_about_labels,
)
from reporter.config.calls import reject_scikit_learn_calls
from reporter.config.model_names import CANDIDATE
from reporter.config.options import STORED_OPTIONS, select_input_options
from reporter.config.value_types import COLUMN
from reporter.data.aggregated import AggregatedData
from reporter.data.config import DataConfig, ModelColumns
from reporter.data.labels.normalization import ClassSet, get_class_index
from reporter.data.partitions.groups import MISSING_GROUP
from reporter.data.pipeline import aggregate_input
from reporter.errors import InputError, check_choice, format_argument, format_type, to_string_tuple
from reporter.formatting import format_quantity, join_quoted_names
from reporter.io.inputs import open_input
lazy from reporter.caret.parsing.loading import find_verified_block, is_literal_text
lazy from reporter.caret.schemes import resolve_scheme
lazy from reporter.data.tables.confusion_table import read_table

DEFAULT_DNN = ("Prediction", "Reference")
Prevalence = float | Mapping[Any, float] | None


@reject_scikit_learn_calls
def confusion_matrix(
    data: Any = None,
    *,
    prediction: Any = None,
    reference: Any = None,
    positive: object = None,
    levels: Iterable[object] | None = None,
    prevalence: Prevalence = None,
    mode: Mode = "sens_spec",
    dnn: Sequence[str] = DEFAULT_DNN,
    weights: Any = None,
    counts: Any = None,
    where: Mapping[str, object] | None = None,
    truth: Any = None,
    id: Any = None,
    missing: Iterable[object] | None = None,
    names: Mapping[Any, str] | None = None,
    ignore_case: bool = False,
    encoding: str | None = None,
    sheet: str | None = None,
    skip_rows: Iterable[int] | None = None,
) -> ConfusionMatrix:
    """Compute a confusion matrix and its statistics, as caret's `confusionMatrix` does.

    Parameters
    ----------
    data : DataFrame or path, optional
        The rows, if `prediction` and `reference` are column names or are omitted.
    prediction : str or array-like, optional
        The predicted classes. It is keyword-only because caret takes the predictions first and
        scikit-learn second, and swapping them exchanges sensitivity with precision.
    reference : str or array-like, optional
        The actual classes. Both columns are detected by their conventional names if omitted.
    positive : label, optional
        The positive class of a binary problem. As in caret, the default is the first level.
    levels : iterable of labels, optional
        All the classes, in order. The default is the observed classes, in R's sort order.
    prevalence : float or mapping of label to float, optional
        The prevalence for the predictive values: one number, or one per class if multiclass.
    mode : {"sens_spec", "prec_recall", "everything"}, default="sens_spec"
        The per-class statistics to print.
    dnn : pair of str, default=("Prediction", "Reference")
        The names of the prediction axis and the reference axis.
    weights : str or array-like, optional
        The weight of each row.
    counts : str or array-like, optional
        The number of observations that each row represents, as after a GROUP BY.
    where : mapping of str to value, optional
        Keep only the rows with these column values, such as `{"k": 9}`.
    truth : DataFrame or path, optional
        A second table that holds the reference.
    id : str, optional
        The column on which `truth` is joined.
    missing : iterable of labels, optional
        Additional values that denote a missing label, such as `["indeterminate"]`.
    names : mapping of label to str, optional
        The display name of each class, such as `{0: "repaid", 1: "default"}`.
    ignore_case : bool, default=False
        Whether "Yes" and "yes" in one column are the same class.
    encoding : str, optional
        The encoding of a text file that is not UTF-8.
    sheet : str, optional
        The sheet to read, if several sheets of a spreadsheet have the columns.
    skip_rows : iterable of int, optional
        The 1-based numbers of the lines to skip in a text file or sheet.

    Returns
    -------
    ConfusionMatrix
        The table and its statistics. Printing it gives caret's text.

    Raises
    ------
    InputError
        If the input or an argument is invalid or ambiguous.

    Examples
    --------
    >>> import reporter
    >>> matrix = reporter.confusion_matrix("examples/caret/held_out.csv")
    >>> matrix.table.to_numpy().tolist()
    [[48, 9], [3, 40]]
    >>> print(f"{matrix.overall['Kappa']:.4f}")
    0.7593
    """
    options = select_input_options(locals())
    check_choice("mode", mode, get_args(Mode))
    models = {CANDIDATE: ModelColumns(prediction, requires_prediction=True)}
    config = DataConfig(models, weights=weights, cluster=False, **options).validate()
    aggregated = aggregate_input(data, config)
    warn_about_labels(aggregated)
    return _build_matrix(
        aggregated,
        config,
        mode,
        dnn,
        prevalence,
        has_integer_counts=weights is None,
    )


def resampled(
    data: Any = None,
    *,
    prediction: Any = None,
    reference: Any = None,
    folds: Any = RESAMPLE_COLUMN,
    norm: Norm = "overall",
    method: Method | None = None,
    p: float | None = None,
    repeats: int | None = None,
    fixed_window: bool = True,
    levels: Iterable[object] | None = None,
    dnn: Sequence[str] = DEFAULT_DNN,
    counts: Any = None,
    where: Mapping[str, object] | None = None,
    truth: Any = None,
    id: Any = None,
    missing: Iterable[object] | None = None,
    names: Mapping[Any, str] | None = None,
    ignore_case: bool = False,
    encoding: str | None = None,
    sheet: str | None = None,
    skip_rows: Iterable[int] | None = None,
) -> ResampledMatrix:
    """Compute the confusion matrix over resamples, as caret's `confusionMatrix(fit)` does.

    Parameters
    ----------
    data : DataFrame or path, optional
        The held-out predictions, such as `fit$pred`. Omit it if the columns are arrays.
    folds : str or array-like, default="Resample"
        The resample in which each row was held out.
    norm : {"overall", "average", "none"}, default="overall"
        The cell values: percentages, mean counts per resample, or total counts.
    method : str, optional
        trainControl's `method`, such as "cv", "repeatedcv", "boot" or "LGOCV". It changes only
        the heading, and is usually inferred from the resample names.
    p : float, optional
        For "LGOCV", the proportion of rows used for training. The default is caret's 0.75.
    repeats : int, optional
        For "repeatedcv", the number of repeats, if the folds are not named like "Fold1.Rep1".
    fixed_window : bool, default=True
        For "timeslice", trainControl's `fixedWindow`.
    prediction, reference, levels, dnn, counts, where, truth, id
        See `confusion_matrix`.
    missing, names, ignore_case, encoding, sheet, skip_rows
        See `confusion_matrix`.

    Returns
    -------
    ResampledMatrix
        The normalized table. Printing it gives caret's text.

    Examples
    --------
    >>> import reporter
    >>> matrix = reporter.resampled("examples/caret/knn.csv", where={"k": 9})
    >>> matrix.table.round(1).to_numpy().tolist()
    [[41.1, 15.8], [13.4, 29.7]]
    """
    check_choice("norm", norm, get_args(Norm))
    check_folds(data, folds)
    options: Any = select_input_options(locals())
    config = build_config(data, options, InputRequirements(), folds)
    aggregated = read_predictions(data, config, InputRequirements())
    grouping = get_folds(aggregated)
    held_out_counts = sum_by_index(grouping.codes, aggregated.counts, len(grouping.names))
    resample_sizes = dict(zip(grouping.names, held_out_counts.tolist(), strict=True))
    resample_sizes.pop(MISSING_GROUP, None)
    pooled = _build_matrix(
        aggregated,
        config,
        "sens_spec",
        dnn,
        prevalence=None,
        has_integer_counts=True,
    )
    return ResampledMatrix(
        levels=pooled.levels,
        counts=pooled.counts,
        dnn=pooled.dnn,
        has_integer_counts=True,
        folds=len(resample_sizes),
        norm=norm,
        pooled=pooled,
        scheme=resolve_scheme(resample_sizes, method, p, repeats, fixed_window),
    )


def from_table(
    table: Any,
    *,
    rows: Axis | None = None,
    levels: Iterable[object] | None = None,
    positive: object = None,
    prevalence: Prevalence = None,
    mode: Mode | None = None,
    dnn: Sequence[str] | None = None,
    block: int | None = None,
    missing: Iterable[object] | None = None,
    names: Mapping[Any, str] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> ConfusionMatrix:
    """Build a confusion matrix from a table, as caret's `confusionMatrix(table)` does.

    Parameters
    ----------
    table : nested lists, array, DataFrame, path or str
        The counts, weights or proportions. Text that caret printed, or a file with such text,
        is parsed as by `from_text`.
    rows : {"reference", "prediction"}, optional
        The axis that the rows represent. It is required unless the axis names determine it.
    levels : iterable of labels, optional
        The classes of an unlabelled table, or the class order of a labelled one.
    block : int, optional
        The 1-based index of the printed block to read, if the text has several.
    positive, prevalence, mode, dnn, missing, names, encoding, sheet
        See `confusion_matrix`. For printed text, the defaults are the values that it shows.

    Returns
    -------
    ConfusionMatrix
        The table and its statistics.

    Examples
    --------
    >>> import reporter
    >>> matrix = reporter.from_table([[6, 4], [2, 8]], rows="reference", levels=["ill", "well"])
    >>> matrix.by_class[["Sensitivity", "Specificity", "Precision"]].tolist()
    [0.6, 0.8, 0.75]
    """
    if mode is not None:
        check_choice("mode", mode, get_args(Mode))
    config = DataConfig({}, missing=missing, names=names).validate()
    table_reader = partial(
        read_table, encoding=encoding, sheet=sheet, missing=config.missing, names=names
    )
    with _open_if_path(table, encoding) as source:
        if parsed := find_verified_block(source, block):
            aggregated = parsed.aggregate_counts(table_reader, rows, levels, positive)
            has_integer_counts = parsed.grid.is_integer_type
            mode = mode or parsed.mode
            dnn = parsed.get_dnn(rows) if dnn is None else dnn
            prevalence = parsed.get_prevalence(aggregated) if prevalence is None else prevalence
        else:
            aggregated, has_integer_counts = table_reader(source, rows, levels, positive)
    warn_about_labels(aggregated)
    dnn = DEFAULT_DNN if dnn is None else dnn
    return _build_matrix(
        aggregated,
        config,
        mode or "sens_spec",
        dnn,
        prevalence,
        has_integer_counts,
    )


def from_text(
    text: str | os.PathLike[str], *, block: int | None = None, rows: Axis | None = None
) -> ConfusionMatrix:
    """Parse a block that caret printed, with its levels, axis names, mode and positive class.

    Parameters
    ----------
    text : str or path
        Plain text, Markdown or HTML, or the path of such a file. The lines may have a comment
        prefix such as "##".
    block : int, optional
        The 1-based index of the block to read, if the text has several.
    rows : {"reference", "prediction"}, optional
        "reference" if the table was passed to caret transposed. By default the rows are read as
        predictions, as caret read them.

    Returns
    -------
    ConfusionMatrix
        The parsed table and its recomputed statistics.

    Raises
    ------
    InputError
        If the block is truncated, or its statistics are inconsistent with its table.

    Examples
    --------
    >>> import reporter
    >>> matrix = reporter.from_text("examples/caret/output.txt", block=2)
    >>> matrix.positive, matrix.table.to_numpy().tolist()
    ('Class1', [[48, 9], [3, 40]])
    """
    if not isinstance(text, str | os.PathLike):
        raise InputError(f"`text=` must be a string or a file path; got {format_type(text)}")
    return from_table(text, rows=rows, block=block)


def _build_matrix(
    aggregated: AggregatedData,
    config: DataConfig,
    mode: Mode,
    dnn: Sequence[str],
    prevalence: Prevalence,
    has_integer_counts: bool,
) -> ConfusionMatrix:
    """Validate `dnn` and `prevalence`, and build the matrix of the aggregated data."""
    axis_names = to_string_tuple("dnn", dnn)
    if len(axis_names) != 2 or isinstance(dnn, Set):  # a set has no order
        raise InputError(
            "`dnn=` must be an ordered sequence of two names, for the prediction axis and the "
            f"reference axis; got {format_quantity(len(axis_names), 'name')} in {format_type(dnn)}"
        )
    return ConfusionMatrix(
        levels=aggregated.classes,
        counts=build_confusion_counts(aggregated),
        dnn=axis_names,
        has_integer_counts=has_integer_counts,
        mode=mode,
        prevalence=None if prevalence is None else _resolve_prevalences(prevalence, aggregated),
        aggregated=aggregated,
        input_options=_extract_input_options(config),
    )


def _extract_input_options(config: DataConfig) -> dict[str, Any]:
    """Return the input options that a report stores. Arrays are omitted, to free their memory."""
    return {
        name: value
        for name, option in STORED_OPTIONS.items()
        if option.section == "input"
        and (value := getattr(config, name)) is not None
        and (option.value_type is not COLUMN or isinstance(value, str | int))
    }


def _open_if_path(table: Any, encoding: str | None) -> AbstractContextManager[Any]:
    """Return a context manager that opens `table` if it is a path, or else yields it as is."""
    is_text = isinstance(table, str) and is_literal_text(table)
    if isinstance(table, str | os.PathLike) and not is_text:
        return open_input(table, encoding)
    return nullcontext(table)


def _resolve_prevalences(prevalence: Any, aggregated: AggregatedData) -> tuple[float, ...]:
    """Validate `prevalence` and return one value for each class that has statistics."""
    class_indices = get_reported_classes(aggregated)
    if hasattr(prevalence, "items"):
        classes = ClassSet(aggregated.labels, aggregated.classes)
        prevalence_by_class = {
            get_class_index(classes, name, "`prevalence=`"): value
            for name, value in prevalence.items()
        }
    elif len(class_indices) == 1:
        prevalence_by_class = {class_indices[0]: prevalence}
    else:
        prevalence_by_class = {}
    missing_classes = [aggregated.classes[k] for k in class_indices if k not in prevalence_by_class]
    if missing_classes:
        raise InputError(
            "`prevalence=` must have one value per class; got no value for "
            f"{join_quoted_names(missing_classes)}"
        )
    for value in prevalence_by_class.values():
        if not (isinstance(value, Real) and 0 <= float(value) <= 1):
            raise InputError(
                f"`prevalence=` must be a number between 0 and 1; got {format_argument(value)}"
            )
    return tuple(float(prevalence_by_class[k]) for k in class_indices)
