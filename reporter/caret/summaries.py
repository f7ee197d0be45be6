"""caret's summary functions."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import wraps
from typing import Any, Unpack

from reporter.caret import summary_statistics
from reporter.caret.choices import Task
from reporter.caret.predictions import (
    InputOptions,
    InputRequirements,
    build_config,
    pool_predictions,
    split_by_fold,
    validate_predictions,
)
from reporter.caret.printer import PrintableResult, Printer
from reporter.caret.regression import (
    is_regression,
    summarize_regression,
    summarize_regression_by_fold,
)
from reporter.caret.statistics import Statistics
from reporter.caret.task_detection import TaskDetector, resolve_task
from reporter.config.calls import CallError
from reporter.data.aggregated import AggregatedData
from reporter.data.aggregation import aggregate_predictions
from reporter.data.config import DataConfig
from reporter.data.loading import LoadedData, load_data
from reporter.data.validation import validate_input
from reporter.errors import InputError, format_argument
from reporter.formatting import join_items, join_quoted_names
lazy from reporter.caret.summary_statistics import HeldOutPredictions


class Summary(PrintableResult, Mapping[str, float]):
    """The result of a summary function: a read-only mapping from caret's names to floats.

    It prints as a named vector does in R. An undefined statistic is NaN.

    Examples
    --------
    >>> from reporter import caret
    >>> summary = caret.post_resample(reference=list("aabb"), prediction=list("abbb"))
    >>> summary["Accuracy"]
    0.75
    """

    def __init__(self, statistics: Statistics) -> None:
        self._statistics = statistics

    def __getitem__(self, name: str) -> float:
        value = self._statistics[name]
        return math.nan if value is None else value

    def __iter__(self) -> Iterator[str]:
        return iter(self._statistics)

    def __len__(self) -> int:
        return len(self._statistics)

    def to_text(self, digits: int = 7, width: int = 80, *, comment: str | None = None) -> str:
        """Return the text that R prints.

        Parameters
        ----------
        digits : int, default=7
            The number of significant digits, as in R's `options(digits=)`.
        width : int, default=80
            The console width, as in R's `options(width=)`.
        comment : str, optional
            A prefix for each line, such as knitr's "##".

        Returns
        -------
        str
            The text, with its final newline.
        """
        printer = Printer(digits, width, comment=comment)
        return printer.render("summary", statistics=self._statistics)


def _reject_two_vectors[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Make `function` raise CallError, with the equivalent call, for R's `(pred, obs)`."""

    @wraps(function)
    def call_with_argument_check(*arguments: P.args, **keywords: P.kwargs) -> R:
        if len(arguments) > 1 or {"pred", "obs"} & keywords.keys():
            raise CallError(
                f"{function.__name__} does not accept R's arguments; call "
                f"caret.{function.__name__}(prediction=pred, reference=obs)"
            )
        return function(*arguments, **keywords)

    return call_with_argument_check


@_reject_two_vectors
def post_resample(
    data: Any = None, *, task: Task | None = None, **options: Unpack[InputOptions]
) -> Summary:
    """Compute accuracy and kappa, or RMSE, R² and MAE, as caret's `postResample` does.

    Parameters
    ----------
    data : DataFrame or path, optional
        Predictions in the layout of `fit$pred`. Omit it if the columns are arrays.
    task : {"classification", "regression"}, optional
        The default is a regression if both columns are numeric and not all their values are
        integers, unless an option such as `levels` implies classes.
    reference : str or array-like, optional
        The actual values. The default is a column with a conventional name, such as `obs`.
    prediction : str or array-like, optional
        The predicted values. The default is a column with a conventional name, such as `pred`.
    score : str, mapping or array-like, optional
        The probabilities, for the summaries that use them: a pattern such as ".pred_{class}", a
        mapping from class to column, `predict_proba`'s array, or the positive class's column.
        The default is the columns that are named after the classes.
    score_of : label, optional
        The class whose probability a single `score` is, if it is not the positive class.
    score_classes : iterable of labels, optional
        The class of each column of a `score` array, such as `model.classes_`.
    positive : label, optional
        The positive class of a binary problem. As in caret, the default is the first level.
    levels : iterable of labels, optional
        All the classes, in order. The default is the order of the probability columns of
        `fit$pred`, or else R's sort order.
    where : mapping of str to value, optional
        Keep only the rows with these column values, such as the best tuning value: `{"k": 9}`.
    counts, truth, id, missing, names, ignore_case, encoding, sheet, skip_rows
        See `reporter.confusion_matrix`.

    Returns
    -------
    Summary
        "Accuracy" and "Kappa", or "RMSE", "Rsquared" and "MAE". As in caret, "Rsquared" is the
        squared correlation, which differs from scikit-learn's `r2_score`.

    Examples
    --------
    >>> from reporter import caret
    >>> dict(caret.post_resample(reference=list("aabb"), prediction=list("abbb")))
    {'Accuracy': 0.75, 'Kappa': 0.5}
    >>> caret.post_resample(reference=[1, 2, 4], prediction=[1.5, 2.5, 3.5])["RMSE"]
    0.5
    """
    return SUMMARY_SPECS[post_resample].compute_summary(data, options, task)


def two_class_summary(data: Any = None, **options: Unpack[InputOptions]) -> Summary:
    """Compute ROC AUC, sensitivity and specificity, as caret's `twoClassSummary` does.

    Parameters
    ----------
    data : DataFrame or path, optional
        Predictions in the layout of `fit$pred`. Omit it if the columns are arrays.
    **options
        The input options of `post_resample`.

    Returns
    -------
    Summary
        "ROC", "Sens" and "Spec". "ROC" is NaN without probabilities.

    Examples
    --------
    >>> from reporter import caret
    >>> summary = caret.two_class_summary("examples/caret/lda.csv")
    >>> {name: round(value, 7) for name, value in summary.items()}
    {'ROC': 0.8317103, 'Sens': 0.7297297, 'Spec': 0.7732794}
    """
    return SUMMARY_SPECS[two_class_summary].compute_summary(data, options)


def pr_summary(data: Any = None, **options: Unpack[InputOptions]) -> Summary:
    """Compute the precision-recall statistics of caret's `prSummary`, from probabilities.

    Parameters
    ----------
    data : DataFrame or path, optional
        Predictions in the layout of `fit$pred`. Omit it if the columns are arrays.
    **options
        The input options of `post_resample`.

    Returns
    -------
    Summary
        "AUC" (the trapezoidal area under the precision-recall curve), "Precision", "Recall"
        and "F".

    Examples
    --------
    >>> from reporter import caret
    >>> summary = caret.pr_summary(
    ...     reference=list("aabb"), prediction=list("abbb"), score=[0.9, 0.4, 0.3, 0.1]
    ... )
    >>> summary["Precision"], summary["Recall"]
    (1.0, 0.5)
    """
    return SUMMARY_SPECS[pr_summary].compute_summary(data, options)


def mn_log_loss(data: Any = None, **options: Unpack[InputOptions]) -> Summary:
    """Compute the multinomial log loss from probabilities, as caret's `mnLogLoss` does.

    Parameters
    ----------
    data : DataFrame or path, optional
        Predictions in the layout of `fit$pred`. Omit it if the columns are arrays.
    **options
        The input options of `post_resample`.

    Returns
    -------
    Summary
        "logLoss". As in caret, probabilities are clipped to [1e-15, 1 - 1e-15].

    Examples
    --------
    >>> from reporter import caret
    >>> summary = caret.mn_log_loss(reference=["a", "b"], score=[0.8, 0.2])
    >>> round(summary["logLoss"], 4)  # -log(0.8)
    0.2231
    """
    return SUMMARY_SPECS[mn_log_loss].compute_summary(data, options)


def multi_class_summary(data: Any = None, **options: Unpack[InputOptions]) -> Summary:
    """Compute the overall and macro-averaged statistics of caret's `multiClassSummary`.

    Parameters
    ----------
    data : DataFrame or path, optional
        Predictions in the layout of `fit$pred`. Omit it if the columns are arrays.
    **options
        The input options of `post_resample`.

    Returns
    -------
    Summary
        "Accuracy", "Kappa", and means over the classes such as "Mean_F1". A binary problem has
        the positive class's values instead, such as "F1". "logLoss", "AUC" and "prAUC" are
        included if there are probabilities.

    Examples
    --------
    >>> from reporter import caret
    >>> summary = caret.multi_class_summary(reference=list("aabbcc"), prediction=list("aabbca"))
    >>> round(summary["Mean_Sensitivity"], 4)  # (1 + 1 + 0.5) / 3
    0.8333
    """
    return SUMMARY_SPECS[multi_class_summary].compute_summary(data, options)


@dataclass(frozen=True)
class SummarySpec:
    """The input requirements of a summary function, and the function that computes it."""

    compute_statistics: Callable[[HeldOutPredictions], Statistics]
    requirements: InputRequirements
    is_binary_only: bool = False

    def load_input(
        self, data: Any, options: InputOptions, task: Task | None, folds: Any = None
    ) -> tuple[LoadedData, DataConfig]:
        """Load `data` as the numbers of a regression, or as classes."""
        config = build_config(data, options, self.requirements, folds)
        has_class_summary = self is not SUMMARY_SPECS[post_resample]
        detector = TaskDetector(resolve_task(task, options, has_class_summary))
        return load_data(data, config, detector.select_fields), config

    def aggregate(self, loaded: LoadedData, config: DataConfig) -> AggregatedData:
        """Aggregate a classification. Raise InputError if its class count is unsupported."""
        aggregated = aggregate_predictions(validate_input(loaded, config), config)
        aggregated = validate_predictions(aggregated, config, self.requirements)
        if self.is_binary_only and len(aggregated.classes) != 2:
            raise InputError(
                f"{self.compute_statistics.__name__} requires two classes; got "
                f"{len(aggregated.classes):,} ({join_quoted_names(aggregated.classes)}); use "
                "multi_class_summary"
            )
        return aggregated

    def compute_summary(
        self, data: Any, options: InputOptions, task: Task | None = None
    ) -> Summary:
        """Load `data` and compute the statistics over all its rows."""
        loaded, config = self.load_input(data, options, task)
        if is_regression(loaded):
            return Summary(summarize_regression(loaded))
        return Summary(self.compute_statistics(pool_predictions(self.aggregate(loaded, config))))

    def compute_by_fold(
        self, data: Any, options: InputOptions, task: Task | None, folds: Any
    ) -> dict[str, Statistics]:
        """Load `data` and compute the statistics of each resample, by resample name."""
        loaded, config = self.load_input(data, options, task, folds)
        if is_regression(loaded):
            return summarize_regression_by_fold(loaded)
        return self.summarize_folds(self.aggregate(loaded, config))

    def summarize_folds(self, aggregated: AggregatedData) -> dict[str, Statistics]:
        """Compute the statistics of each resample of a classification, by resample name."""
        return {
            fold: self.compute_statistics(predictions)
            for fold, predictions in split_by_fold(aggregated).items()
        }


SummaryFunction = Callable[..., Summary]
SUMMARY_SPECS: dict[SummaryFunction, SummarySpec] = {
    post_resample: SummarySpec(summary_statistics.post_resample, InputRequirements()),
    two_class_summary: SummarySpec(
        summary_statistics.two_class_summary,
        InputRequirements(scores="optional"),
        is_binary_only=True,
    ),
    pr_summary: SummarySpec(
        summary_statistics.pr_summary, InputRequirements(scores="required"), is_binary_only=True
    ),
    mn_log_loss: SummarySpec(
        summary_statistics.mn_log_loss, InputRequirements(scores="required", prediction="optional")
    ),
    multi_class_summary: SummarySpec(
        summary_statistics.multi_class_summary, InputRequirements(scores="optional")
    ),
}


def get_summary_spec(summary: object) -> SummarySpec:
    """Return the specification of the argument `summary=`, or raise InputError."""
    if not callable(summary) or summary not in SUMMARY_SPECS:
        functions = join_items(f"caret.{function.__name__}" for function in SUMMARY_SPECS)
        raise InputError(
            f"`summary=` must be one of the functions {functions}; got {format_argument(summary)}"
        )
    return SUMMARY_SPECS[summary]
