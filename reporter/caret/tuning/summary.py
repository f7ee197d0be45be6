"""`train_summary` and its result: what R prints for a model that caret's `train` has tuned."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Unpack, get_args

lazy import pandas as pd

from reporter.caret.choices import Extreme, Sampling, Selection, Task, TrainMethod
from reporter.caret.predictions import InputOptions
from reporter.caret.printer import PrintableResult, Printer
from reporter.caret.regression import REGRESSION_METRICS
from reporter.caret.summaries import SummaryFunction, get_summary_spec, post_resample
from reporter.caret.task_detection import resolve_task
from reporter.caret.tuning.candidates import CandidateTable, TrainingDescription
from reporter.caret.tuning.columns import parse_parameter_value
from reporter.caret.tuning.held_out import read_held_out_results
from reporter.caret.tuning.known_models import find_known_model
from reporter.caret.tuning.resampling import check_method, describe_resampling
from reporter.caret.tuning.selection import SelectionRule, check_selection_options, find_candidate
from reporter.caret.tuning.text import TrainFormatter
from reporter.errors import InputError, check_choice, format_argument, format_type, to_string_tuple
from reporter.formatting import escape_unprintable, join_quoted_names
lazy from reporter.caret.tuning.search import (
    convert_search_value,
    describe_search,
    read_search_results,
)

_TASK_BY_METRIC: dict[str | None, Task] = {
    **dict.fromkeys(["Accuracy", "Kappa"], "classification"),
    **dict.fromkeys(REGRESSION_METRICS, "regression"),
}


def train_summary(
    data: Any = None,
    *,
    label: str | None = None,
    predictor_count: int | None = None,
    sample_count: int | None = None,
    preprocess: str | None = None,
    sampling: Sampling | None = None,
    summary: SummaryFunction = post_resample,
    task: Task | None = None,
    metric: str | None = None,
    maximize: bool | None = None,
    selection: Selection = "best",
    tolerance: float | None = None,
    simplest: Mapping[str, Extreme] | None = None,
    best_tune: Mapping[str, object] | None = None,
    parameters: str | Iterable[str] | None = None,
    folds: Any = None,
    method: TrainMethod | None = None,
    p: float | None = None,
    repeats: int | None = None,
    fixed_window: bool = True,
    **options: Unpack[InputOptions],
) -> TrainSummary:
    """Average each tuning candidate's metrics over the resamples, as caret's `train` does.

    The result prints as `print(fit)` does in R. A line that neither `data` nor an argument
    determines is omitted.

    Parameters
    ----------
    data : DataFrame, path, GridSearchCV or RandomizedSearchCV
        `fit$pred`, saved with `savePredictions = "all"`, or a fitted scikit-learn search. For a
        search, `summary`, `task` and the arguments from `parameters` on do not apply.
    label : str, optional
        The model's name, such as "Random Forest".
    predictor_count : int, optional
        The number of predictors.
    sample_count : int, optional
        The number of training rows. `$pred` determines it for cross-validation, but not for the
        bootstrap or for train/test splits.
    preprocess : str, optional
        The pre-processing as caret prints it, such as "centered (4), scaled (4)".
    sampling : {"down", "up", "smote", "rose"}, optional
        trainControl's `sampling`.
    summary : callable, default=post_resample
        trainControl's `summaryFunction`, such as `caret.two_class_summary`.
    task : {"classification", "regression"}, optional
        The default follows from `metric`, or else from the data, as in `post_resample`.
    metric : str, optional
        The metric that selects the final candidate. The default is "Accuracy" if the summary has
        it, or else its first metric. For a search, it is the one that `refit` names.
    maximize : bool, optional
        Whether a larger `metric` is better. The default is False for RMSE, MAE, logLoss and
        scikit-learn's negated scorers.
    selection : {"best", "oneSE", "tolerance"}, default="best"
        trainControl's `selectionFunction`: the best candidate, or the simplest one within one
        standard error or within `tolerance` of the best.
    tolerance : float, default=1.5
        The loss that the tolerance rule accepts, as a percentage of the best value.
    simplest : mapping of str to {"min", "max"}, optional
        Which end of each parameter gives the simpler model, the most important parameter first:
        `{"lambda": "max", "alpha": "min"}`. The default is caret's order for its common models.
    best_tune : mapping of str to value, optional
        The final candidate, as in `fit$bestTune`. It replaces the selection.
    parameters : str or iterable of str, optional
        The columns of the tuning parameters. The default is every column without another role.
    folds : str or array-like, optional
        The resample of each row. The default is the column `Resample`; a `$pred` without it is
        from leave-one-out cross-validation.
    method, p, repeats, fixed_window
        trainControl's arguments, as in `reporter.resampled`. `method` also takes "LOOCV".
    **options
        The input options of `post_resample`.

    Returns
    -------
    TrainSummary
        The text, with `results` and `best_tune`.

    Examples
    --------
    >>> from reporter import caret
    >>> fit = caret.train_summary("examples/caret/knn.csv", summary=caret.two_class_summary)
    >>> fit.best_tune
    {'k': 9}
    >>> fit.results["ROC"].round(4).tolist()
    [0.7684, 0.7978]
    """
    check_selection_options(selection, tolerance, simplest)
    given_lines = _check_description(label, predictor_count, sample_count, preprocess, sampling)
    _check_type("metric", metric, str, "the name of a metric")
    _check_type("maximize", maximize, bool, "True or False")
    _check_type("best_tune", best_tune, Mapping, "a mapping, such as {'k': 9}")

    def build_rule(table: CandidateTable, default_metric: str) -> SelectionRule:
        name = metric or default_metric
        if name not in table.metrics:
            advice = "" if is_search else "; for other metrics, set `summary=`"
            raise InputError(
                f"`metric=` must be one of {join_quoted_names(table.metrics, 20)}; got "
                f"{format_argument(name)}{advice}"
            )
        direction = table.metrics[name].maximize if maximize is None else maximize
        return SelectionRule(selection, name, direction, tolerance, simplest)

    best_index, has_refit_function = None, False
    parameter_order: Sequence[str] = ()
    if is_search := hasattr(type(data), "fit"):
        _reject_pred_options(
            summary=None if summary is post_resample else summary,
            task=task,
            parameters=parameters,
            folds=folds,
            method=method,
            p=p,
            repeats=repeats,
            fixed_window=None if fixed_window else False,
            **options,
        )
        search = read_search_results(data)
        table, description = search.table, describe_search(data, sample_count)
        is_rule_given = bool(metric or simplest or selection != "best" or maximize is not None)
        metric = metric and search.metric_names.get(metric, metric)
        rule = build_rule(table, search.refit_metric or next(iter(table.metrics)))
        if not (is_rule_given or best_tune):
            best_index, has_refit_function = search.best_index, search.has_refit_function
    else:
        check_method(method)
        task = task or _TASK_BY_METRIC.get(metric)
        held_out = read_held_out_results(
            data,
            options,
            spec=get_summary_spec(summary),
            task=resolve_task(task, options, has_class_summary=summary is not post_resample),
            folds=folds,
            parameter_names=None
            if parameters is None
            else to_string_tuple("parameters", parameters),
            is_adaptive=str(method).startswith("adaptive"),
        )
        table = held_out.table
        description = describe_resampling(held_out, sample_count, method, p, repeats, fixed_window)
        if model := find_known_model(table.parameters):
            simplest, parameter_order = simplest or model.simplest, model.parameters
        rule = build_rule(
            table, "Accuracy" if "Accuracy" in table.metrics else next(iter(table.metrics))
        )

    if best_tune:
        convert_value = convert_search_value if is_search else parse_parameter_value
        best_index = find_candidate(table, best_tune, convert_value)
        rule.warn_unless_best(table, best_index)
        if len(best_tune) == len(table.parameters):
            parameter_order = list(best_tune)
    elif best_index is None:
        best_index = rule.select_candidate(table)
    values = table.candidates[best_index]
    return TrainSummary(
        {name: values[name] for name in parameter_order or table.parameters if name in values},
        replace(description, **given_lines),
        table,
        None if has_refit_function else rule,
        best_index,
        is_search,
    )


@dataclass(frozen=True, repr=False, eq=False)
class TrainSummary(PrintableResult):
    """The resampled metrics of each tuning candidate, as returned by `train_summary`.

    Attributes
    ----------
    best_tune : dict
        caret's `$bestTune`: the parameter values of the final candidate.

    Examples
    --------
    >>> from reporter import caret
    >>> fit = caret.train_summary("examples/caret/knn.csv")
    >>> list(fit.results)
    ['k', 'Accuracy', 'Kappa', 'AccuracySD', 'KappaSD']
    """

    best_tune: dict[str, Any]
    _description: TrainingDescription
    _table: CandidateTable
    _rule: SelectionRule | None  # None if the `refit` function of a search selected the candidate
    _best_index: int
    _is_search: bool

    @property
    def results(self) -> pd.DataFrame:
        """caret's `$results`: each candidate's parameters, means and standard deviations."""
        table = self._table
        columns = {}
        for name, parameter in table.parameters.items():
            # With text among its values, a column keeps None and tuples as they are.
            is_object = self._is_search and any(isinstance(v, str) for v in parameter.levels)
            values = [candidate.get(name, float("nan")) for candidate in table.candidates]
            columns[name] = pd.Series(values, dtype=object if is_object else None)
        numbers = {name: metric.means for name, metric in table.metrics.items()}
        for name, metric in table.metrics.items():
            if metric.standard_deviations is not None:
                numbers[f"{name}SD"] = metric.standard_deviations
        if self._description.is_adaptive:
            numbers["Resamples"] = table.resample_counts
        return pd.concat([pd.DataFrame(columns), pd.DataFrame(numbers, dtype="float64")], axis=1)

    def to_text(
        self,
        digits: int = 7,
        width: int = 80,
        *,
        show_sd: bool = False,
        comment: str | None = None,
    ) -> str:
        """Return the text that R prints.

        Parameters
        ----------
        digits : int, default=7
            The number of significant digits, as in R's `print(fit, digits=)`.
        width : int, default=80
            The console width, as in R's `options(width=)`.
        show_sd : bool, default=False
            Whether each mean is followed by its standard deviation, as with R's `showSD`.
        comment : str, optional
            A prefix for each line, such as knitr's "##".

        Returns
        -------
        str
            The text, with its final newline.
        """
        printer = Printer(digits, width, comment=comment)
        formatter = TrainFormatter(
            printer, self._description, self._table, show_sd, drops_lines=not self._is_search
        )
        return printer.render(
            "train",
            formatter=formatter,
            description=self._description,
            is_tuned=len(self._table.candidates) > 1,
            rule=self._rule,
            best_index=self._best_index,
            best_names=list(self.best_tune),
            escape=escape_unprintable,
        )


def _check_description(
    label: str | None,
    predictor_count: int | None,
    sample_count: int | None,
    preprocess: str | None,
    sampling: Sampling | None,
) -> dict[str, Any]:
    """Validate the arguments for the lines above the table, and return those that are given."""
    _check_type("label", label, str, "a string")
    _check_type("preprocess", preprocess, str, "a string, such as 'centered (4), scaled (4)'")
    for option, count in (("predictor_count", predictor_count), ("sample_count", sample_count)):
        if count is not None and not (isinstance(count, Integral) and 1 <= count <= 2**53):
            raise InputError(
                f"`{option}=` must be a positive integer; got {format_argument(count)}"
            )
    if sampling is not None:
        check_choice("sampling", sampling, get_args(Sampling))
    lines = {
        "label": label,
        "predictor_count": predictor_count,
        "preprocess": preprocess,
        "sampling": sampling,
    }
    return {name: value for name, value in lines.items() if value is not None}


def _check_type(option: str, value: object, expected_type: type, description: str) -> None:
    if value is not None and not isinstance(value, expected_type):
        raise InputError(f"`{option}=` must be {description}; got {format_type(value)}")


def _reject_pred_options(**options: object) -> None:
    """Raise InputError if one of the `options`, which describe a `$pred` table, is not None."""
    for name, value in options.items():
        if value is not None:
            raise InputError(f"`{name}=` does not apply to a scikit-learn search; omit it")
