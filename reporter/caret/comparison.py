"""caret's `resamples`: comparison of several models over the same resamples."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Unpack, get_args

import numpy as np
lazy import pandas as pd

from reporter.caret.choices import Adjustment, Task
from reporter.caret.predictions import RESAMPLE_COLUMN, InputOptions, check_folds
from reporter.caret.printer import PrintableResult, Printer
from reporter.caret.r_numbers import RNumber, is_defined
from reporter.caret.r_statistics import (
    adjust_p_values,
    compute_r_mean,
    compute_r_summary,
    compute_t_test_p_value,
)
from reporter.caret.statistics import Statistics
from reporter.caret.summaries import SummaryFunction, SummarySpec, get_summary_spec, post_resample
from reporter.errors import (
    InputError,
    check_choice,
    format_type,
    to_string_tuple,
    warn_about_input,
)
from reporter.formatting import join_quoted_names, quote_name

ModelPair = tuple[int, int]  # the indices of two models
MAX_MODELS = 300  # R itself prints only part of a larger table of differences


def resamples(
    models: Mapping[str, Any] | Sequence[Any],
    *,
    summary: SummaryFunction = post_resample,
    task: Task | None = None,
    folds: Any = RESAMPLE_COLUMN,
    **options: Unpack[InputOptions],
) -> Resamples:
    """Compute each model's metrics in each resample, as caret's `resamples(list(...))` does.

    Parameters
    ----------
    models : mapping of str to DataFrame, path or array-like, or a list of those
        Each model's `fit$pred`, by model name. If `reference` and `folds` are arrays, each
        model's predictions. The models of a list are named Model1, Model2 and so on.
    summary : callable, default=post_resample
        trainControl's `summaryFunction`, such as `caret.two_class_summary`.
    task : {"classification", "regression"}, optional
        The default follows from the data, as in `post_resample`.
    folds : str or array-like, default="Resample"
        The resample in which each row was held out.
    **options
        The input options of `post_resample`. In `where`, a mapping under a model's name filters
        that model alone: `{"kNN": {"k": 9}}`.

    Returns
    -------
    Resamples
        The metrics, with the methods `summary` and `diff`.

    Raises
    ------
    InputError
        If there are fewer than 2 or more than 300 models, or their resamples or metrics differ.

    Examples
    --------
    >>> from reporter import caret
    >>> models = {"LDA": "examples/caret/lda.csv", "kNN": "examples/caret/knn.csv"}
    >>> fits = caret.resamples(models, summary=caret.two_class_summary, where={"kNN": {"k": 9}})
    >>> fits.metrics
    ('ROC', 'Sens', 'Spec')
    >>> print(f"{fits.values['kNN~ROC'].mean():.7f}")
    0.7977549
    """
    data_by_model = _index_models_by_name(models)
    spec = get_summary_spec(summary)
    where = options.get("where") or {}
    if not isinstance(where, Mapping):
        raise InputError(
            "`where=` must be a mapping, such as {'k': 9} or {'kNN': {'k': 9}}; got "
            f"{format_type(where)}"
        )
    if isinstance(skip_rows := options.get("skip_rows"), Iterator):
        options["skip_rows"] = tuple(skip_rows)  # it is read once for each model
    metrics_by_model = {}
    for name, data in data_by_model.items():
        model_options = options | InputOptions(
            where=_resolve_model_filter(name, where, data_by_model)
        )
        try:
            metrics_by_model[name] = _compute_resample_metrics(
                spec, data, model_options, task, folds
            )
        except InputError as error:
            raise InputError(f"model {quote_name(name)}: {error}") from None
    _check_comparable(metrics_by_model)

    first_model = next(iter(metrics_by_model.values()))
    fold_names = tuple(first_model)
    results = {}
    for metric in sorted(first_model[fold_names[0]], key=str.lower):
        results[metric] = {
            name: [metrics_by_fold[fold][metric] for fold in fold_names]
            for name, metrics_by_fold in metrics_by_model.items()
        }
    return Resamples(tuple(metrics_by_model), fold_names, results)


@dataclass(frozen=True, repr=False, eq=False)
class Resamples(PrintableResult):
    """Each model's metrics in each resample, as returned by `resamples`.

    Attributes
    ----------
    models : tuple of str
        The model names.
    resamples : tuple of str
        The resample names.

    Examples
    --------
    >>> from reporter import caret
    >>> models = {"A": list("abab"), "B": list("abaa")}
    >>> fits = caret.resamples(models, reference=list("abab"), folds=[1, 1, 2, 2])
    >>> fits.values["B~Accuracy"].tolist()
    [1.0, 0.5]
    """

    models: tuple[str, ...]
    resamples: tuple[str, ...]
    _results: Mapping[str, Mapping[str, Sequence[RNumber]]]  # by metric, model and resample

    @property
    def metrics(self) -> tuple[str, ...]:
        """The metric names, in alphabetical order."""
        return tuple(self._results)

    @property
    def values(self) -> pd.DataFrame:
        """caret's `$values`: a row for each resample, and columns such as "LDA~Accuracy"."""
        columns = {
            f"{model}~{metric}": self._results[metric][model]
            for model in self.models
            for metric in self.metrics
        }
        frame = _to_frame(columns)
        frame.insert(0, RESAMPLE_COLUMN, self.resamples)
        return frame

    def summary(self, metric: str | Iterable[str] | None = None) -> ResamplesSummary:
        """Compute the quartiles and mean of each metric, as R's `summary(fits)` does.

        Parameters
        ----------
        metric : str or iterable of str, optional
            The metrics to summarize. The default is all.

        Returns
        -------
        ResamplesSummary
            The statistics, by metric and model.
        """
        by_metric = {
            name: {
                model: compute_r_summary(values) for model, values in self._results[name].items()
            }
            for name in self._select_metrics(metric)
        }
        return ResamplesSummary(self.models, len(self.resamples), by_metric)

    def diff(
        self, metric: str | Iterable[str] | None = None, *, adjustment: Adjustment = "bonferroni"
    ) -> Differences:
        """Compute the differences between each pair of models, as R's `diff(fits)` does.

        Parameters
        ----------
        metric : str or iterable of str, optional
            The metrics to compare. The default is all.
        adjustment : {"bonferroni", "holm", "hochberg", "BH", "fdr", "BY", "none"}
            The multiple-comparison adjustment of the p-values, as in R's `p.adjust`.

        Returns
        -------
        Differences
            The differences in each resample. Its `summary` runs the paired t-tests.
        """
        check_choice("adjustment", adjustment, get_args(Adjustment))
        if len(self.resamples) < 2:
            raise InputError(
                "a paired t-test of the differences requires at least 2 resamples; got "
                f"{len(self.resamples)}"
            )
        by_metric = {name: self._compute_differences(name) for name in self._select_metrics(metric)}
        return Differences(self.models, adjustment, by_metric)

    def to_text(self, *, comment: str | None = None) -> str:
        """Return the text that R prints, without its call and timings.

        Parameters
        ----------
        comment : str, optional
            A prefix for each line, such as knitr's "##".

        Returns
        -------
        str
            The text, with its final newline.
        """
        return Printer(comment=comment).render(
            "resamples",
            models=self.models,
            resample_count=len(self.resamples),
            metrics=self.metrics,
        )

    def _select_metrics(self, metric: str | Iterable[str] | None) -> tuple[str, ...]:
        """Validate `metric` and return the names that it selects; None selects all."""
        selected = () if metric is None else to_string_tuple("metric", metric)
        for name in selected:
            check_choice("metric", name, self.metrics)
        return selected or self.metrics

    def _compute_differences(self, metric: str) -> dict[ModelPair, list[float]]:
        """Return the per-resample differences in `metric` for each pair of models."""
        values = np.array(list(self._results[metric].values()), dtype=np.float64)  # NA is NaN
        pairs = combinations(range(len(self.models)), 2)
        return {(i, j): (values[i] - values[j]).tolist() for i, j in pairs}


@dataclass(frozen=True, repr=False, eq=False)
class ResamplesSummary(PrintableResult):
    """The quartiles and mean of each model's metrics, as returned by `Resamples.summary`.

    Attributes
    ----------
    models : tuple of str
        The model names.

    Examples
    --------
    >>> from reporter import caret
    >>> models = {"A": list("abab"), "B": list("abaa")}
    >>> fits = caret.resamples(models, reference=list("abab"), folds=[1, 1, 2, 2])
    >>> fits.summary().statistics["Accuracy"]["Mean"].to_dict()
    {'A': 1.0, 'B': 0.75}
    """

    models: tuple[str, ...]
    _resample_count: int
    _by_metric: Mapping[str, Mapping[str, Statistics]]

    @property
    def statistics(self) -> dict[str, pd.DataFrame]:
        """caret's `$statistics`: for each metric, a DataFrame with one row per model."""
        return {metric: _to_frame(by_model).T for metric, by_model in self._by_metric.items()}

    def to_text(self, digits: int = 7, width: int = 80, *, comment: str | None = None) -> str:
        """Return the text that R prints, without its call.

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
        return Printer(digits, width, comment=comment).render(
            "resamples-summary",
            models=self.models,
            resample_count=self._resample_count,
            by_metric=self._by_metric,
        )


@dataclass(frozen=True, repr=False, eq=False)
class Differences(PrintableResult):
    """The per-resample differences between each pair of models, from `Resamples.diff`.

    Attributes
    ----------
    models : tuple of str
        The model names.
    adjustment : str
        The multiple-comparison adjustment that `summary` applies.

    Examples
    --------
    >>> from reporter import caret
    >>> models = {"A": list("abab"), "B": list("abaa")}
    >>> fits = caret.resamples(models, reference=list("abab"), folds=[1, 1, 2, 2])
    >>> fits.diff().difs["Accuracy"]["A.diff.B"].tolist()
    [0.0, 0.5]
    """

    models: tuple[str, ...]
    adjustment: Adjustment
    _by_metric: Mapping[str, Mapping[ModelPair, Sequence[float]]]

    @property
    def difs(self) -> dict[str, pd.DataFrame]:
        """caret's `$difs`: for each metric, a DataFrame with columns such as "LDA.diff.kNN"."""
        return {
            metric: _to_frame(
                {self._format_pair_name(pair): values for pair, values in by_pair.items()}
            )
            for metric, by_pair in self._by_metric.items()
        }

    def summary(self) -> DifferencesSummary:
        """Run a paired t-test for each pair of models, as R's `summary(diff(fits))` does.

        Returns
        -------
        DifferencesSummary
            The mean differences and their adjusted p-values.
        """
        by_metric = {metric: self._run_paired_tests(metric) for metric in self._by_metric}
        return DifferencesSummary(self.models, self.adjustment, by_metric)

    def to_text(self, *, comment: str | None = None) -> str:
        """Return the text that R prints, without its call.

        Parameters
        ----------
        comment : str, optional
            A prefix for each line, such as knitr's "##".

        Returns
        -------
        str
            The text, with its final newline.
        """
        return Printer(comment=comment).render(
            "differences",
            models=self.models,
            metrics=list(self._by_metric),
            pair_count=len(self.models) * (len(self.models) - 1) // 2,
            adjustment=self.adjustment,
        )

    def _format_pair_name(self, pair: ModelPair) -> str:
        return ".diff.".join(self.models[index] for index in pair)

    def _run_paired_tests(self, metric: str) -> _PairedTestResults:
        """Run the paired t-tests for `metric`, and warn about pairs that have no p-value."""
        estimates: dict[ModelPair, RNumber] = {}
        p_values: dict[ModelPair, RNumber] = {}
        for pair, differences in self._by_metric[metric].items():
            defined_differences = [
                difference for difference in differences if is_defined(difference)
            ]
            estimates[pair] = compute_r_mean(defined_differences)
            p_values[pair] = compute_t_test_p_value(defined_differences)
        untested_pairs = [
            self._format_pair_name(pair) for pair, p_value in p_values.items() if p_value is None
        ]
        if untested_pairs:
            warn_about_input(
                f"{metric} has no p-value for {join_quoted_names(untested_pairs, 3)}: the "
                "differences are constant, or fewer than 2 differences are defined"
            )
        adjusted = adjust_p_values(list(p_values.values()), self.adjustment)
        return _PairedTestResults(estimates, dict(zip(p_values, adjusted, strict=True)))


@dataclass(frozen=True)
class _PairedTestResults:
    """The mean difference and adjusted p-value of one metric, by pair of models."""

    estimates: Mapping[ModelPair, RNumber]
    p_values: Mapping[ModelPair, RNumber]  # adjusted


@dataclass(frozen=True, repr=False, eq=False)
class DifferencesSummary(PrintableResult):
    """The mean difference between each pair of models, and its adjusted p-value.

    Attributes
    ----------
    models : tuple of str
        The model names.
    adjustment : str
        The multiple-comparison adjustment of the p-values.

    Examples
    --------
    >>> from reporter import caret
    >>> models = {"LDA": "examples/caret/lda.csv", "kNN": "examples/caret/knn.csv"}
    >>> fits = caret.resamples(models, summary=caret.two_class_summary, where={"kNN": {"k": 9}})
    >>> table = fits.diff("ROC").summary().table["ROC"]
    >>> print(f"{table.loc['LDA', 'kNN']:.5f}, p = {table.loc['kNN', 'LDA']:.5f}")
    0.03825, p = 0.06262
    """

    models: tuple[str, ...]
    adjustment: Adjustment
    _by_metric: Mapping[str, _PairedTestResults]

    @property
    def table(self) -> dict[str, pd.DataFrame]:
        """caret's `$table`, by metric: differences above the diagonal, and p-values below it."""
        return {
            metric: self._build_triangular_frame(tests) for metric, tests in self._by_metric.items()
        }

    def to_text(self, digits: int = 4, width: int = 80, *, comment: str | None = None) -> str:
        """Return the text that R prints, without its call.

        Parameters
        ----------
        digits : int, default=4
            The number of significant digits, as in R's `summary(digits=)`.
        width : int, default=80
            The console width, as in R's `options(width=)`.
        comment : str, optional
            A prefix for each line, such as knitr's "##".

        Returns
        -------
        str
            The text, with its final newline.
        """
        return Printer(digits, width, comment=comment).render(
            "differences-summary",
            models=self.models,
            adjustment=self.adjustment,
            by_metric=self._by_metric,
        )

    def _build_triangular_frame(self, tests: _PairedTestResults) -> pd.DataFrame:
        columns: dict[str, Statistics] = {name: dict.fromkeys(self.models) for name in self.models}
        for pair, estimate in tests.estimates.items():
            first, second = (self.models[index] for index in pair)
            columns[second][first] = estimate
            columns[first][second] = tests.p_values[pair]
        return _to_frame(columns)


def _to_frame(columns: Mapping[str, Sequence[RNumber] | Statistics]) -> pd.DataFrame:
    return pd.DataFrame(columns, dtype="float64")


def _index_models_by_name(models: Mapping[str, Any] | Sequence[Any]) -> dict[str, Any]:
    """Return each model's data by name, with caret's default names for a list."""
    if isinstance(models, Mapping):
        data_by_model = {str(name): data for name, data in models.items()}
    elif isinstance(models, list | tuple):
        digit_count = len(str(len(models)))
        data_by_model = {
            f"Model{number:0{digit_count}}": data for number, data in enumerate(models, 1)
        }
    else:
        raise InputError(
            "`models=` must be a list or a mapping from model name to predictions, such as "
            f"{{'LDA': lda_pred, 'kNN': knn_pred}}; got {format_type(models)}"
        )
    if not 2 <= len(data_by_model) <= MAX_MODELS:
        raise InputError(
            f"a comparison requires 2 to {MAX_MODELS} models; got {len(data_by_model):,}"
        )
    return data_by_model


def _resolve_model_filter(
    model: str, where: Mapping[str, object], models: Iterable[str]
) -> dict[str, object]:
    """Return the conditions of `where` that apply to all models, plus those for `model`."""
    conditions = {}
    for key, value in where.items():
        if not isinstance(value, Mapping):
            conditions[key] = value
        elif key not in models:
            raise InputError(
                f"`where=` contains the unknown model {quote_name(key)}; the models are "
                f"{join_quoted_names(models)}"
            )
    model_conditions = where.get(model)
    if isinstance(model_conditions, Mapping):
        conditions.update(model_conditions)
    return conditions


def _compute_resample_metrics(
    spec: SummarySpec, data: Any, options: InputOptions, task: Task | None, folds: Any
) -> dict[str, Statistics]:
    """Return one model's metrics, by resample name."""
    if isinstance(data, list | tuple) or getattr(data, "ndim", None) == 1:
        options = options | InputOptions(prediction=data)
        data = None
    check_folds(data, folds)
    return spec.compute_by_fold(data, options, task, folds)


def _check_comparable(metrics_by_model: Mapping[str, Mapping[str, Statistics]]) -> None:
    """Raise InputError unless all models have the same resamples and the same metrics."""
    (first_name, first), *others = metrics_by_model.items()
    for name, other in others:
        pair_description = f"{quote_name(first_name)} and {quote_name(name)}"
        if mismatched_names := sorted(first.keys() ^ other.keys()):
            raise InputError(
                f"the models {pair_description} must have the same resamples, but only one has "
                f"{join_quoted_names(mismatched_names, 3)}; train every model with the same "
                "trainControl and seed"
            )
        fold = next(iter(first))
        if mismatched_names := sorted(first[fold].keys() ^ other[fold].keys()):
            raise InputError(
                f"the models {pair_description} must have the same metrics, but only one has "
                f"{join_quoted_names(mismatched_names, 3)}; use the same classes for every model, "
                "pass probabilities for all models or for none, and set `task=` for a regression"
            )
