"""Accept a confusion matrix as the input of `evaluate`."""

from dataclasses import replace

from reporter.caret.matrix import ConfusionMatrix, ResampledMatrix, get_positive_index
from reporter.config.options import OPTIONS
from reporter.config.value_types import COLUMN_TYPES
from reporter.data.aggregated import AggregatedData
from reporter.data.config import DataConfig
from reporter.data.labels.normalization import ClassSet
from reporter.data.labels.positive_class import resolve_positive_class
from reporter.errors import InputError
from reporter.schema.provenance import CaretOptions

_COLUMN_OPTIONS = ("reference", "prediction", "weights", "counts")
_ROW_OPTIONS = (
    "baselines",
    "where",
    "truth",
    "levels",
    "missing",
    "names",
    "skip_rows",
    "multilabel",
)


def get_confusion_matrix(data: object) -> ConfusionMatrix | None:
    """Return `data` as a ConfusionMatrix, pooling resamples, or None for row-level data."""
    if isinstance(data, ConfusionMatrix):
        return data
    if not isinstance(data, ResampledMatrix):
        return None
    if data.repeats_rows:
        raise InputError(
            "the resampled matrix can count a row in several resamples, which overstates the "
            "sample size; pass the row-level predictions instead, such as the file of fit$pred, "
            "in which rowIndex (or `cluster=`) identifies the observations"
        )
    return data.pooled


def adapt_matrix(
    matrix: ConfusionMatrix, config: DataConfig
) -> tuple[AggregatedData, DataConfig, CaretOptions]:
    """Return the counts of `matrix`, `config` with the matrix's input options, and caret's options.

    The report inherits the matrix's prevalence, and its positive class if one was named.
    """
    _check_no_row_options(config)
    aggregated = matrix.aggregated
    positive_name = config.positive
    label_index = ClassSet(aggregated.labels).find_index(positive_name)
    if label_index is not None:
        positive_name = aggregated.classes[label_index]
    elif positive_name is None and aggregated.positive is not None:
        positive_name = matrix.positive
    positive = resolve_positive_class(ClassSet(matrix.levels), positive_name, is_required=True)

    prevalence = matrix.prevalence
    if prevalence and positive is not None:
        if positive != get_positive_index(aggregated):  # it was given for the other class
            prevalence = (1 - prevalence[0],)
        if config.prevalence is None and 0 < prevalence[0] < 1:
            config = replace(config, prevalence=prevalence[0])
    input_options = dict(matrix.input_options)
    if not aggregated.origin.table:
        column_names = {
            name: columns[0]
            for name, columns in aggregated.columns.items()
            if name in _COLUMN_OPTIONS
        }
        input_options |= column_names | {"levels": aggregated.labels}
    return (
        replace(aggregated, positive=positive, groups={}),
        replace(config, cluster=None, **input_options),
        CaretOptions(matrix.mode, matrix.dnn, prevalence, matrix.has_integer_counts),
    )


def _check_no_row_options(config: DataConfig) -> None:
    """Raise InputError if `config` sets an option that requires row-level data."""
    for name, option in OPTIONS.items():
        value = getattr(config, name)
        needs_rows = option.value_type in COLUMN_TYPES or name in _ROW_OPTIONS
        if needs_rows and value is not None and value is not False:
            raise InputError(
                f"`{name}=` requires row-level data, but the input is a confusion matrix; pass the "
                f"rows or omit `{name}=`"
            )
