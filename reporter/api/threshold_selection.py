"""`select_threshold`: apply a rule to every distinct score of one model."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
lazy import pandas as pd

from reporter.analysis.sample_names import is_held_out, is_training
from reporter.api.evaluate import resolve_config
from reporter.api.model_thresholds import (
    ThresholdSearch,
    find_selection_sample,
    search_thresholds,
)
from reporter.caret.predictions import warn_about_excluded_rows
from reporter.config.calls import accept_config_file, reject_scikit_learn_calls
from reporter.config.model_names import CANDIDATE
from reporter.config.options import Config, PathLike
from reporter.data.aggregated import AggregatedData
from reporter.data.aggregation import aggregate_predictions
from reporter.data.pipeline import read_predictions
from reporter.errors import InputError, warn_about_input
from reporter.formatting import format_quantity, join_quoted_names, quote_name
from reporter.metrics.catalog import Metric
from reporter.metrics.threshold_sweep import METRICS_WITH_YOUDEN
from reporter.requirements.threshold_rules import check_rule_arguments, parse_threshold_rule

_TABLE_KEYS = (
    "sensitivity", "specificity", "precision", "npv", "f1", "f_beta", "accuracy", "youden",
    "selection_rate", "cost",
)  # fmt: skip
_REVERSED_Z_SCORE = 4


@dataclass(frozen=True, repr=False, eq=False)
class ThresholdSelection:
    """The threshold that `select_threshold` selected, with every candidate.

    Examples
    --------
    >>> import reporter
    >>> reporter.select_threshold(reference=[0, 0, 1, 1], score=[1, 2, 3, 4], rule="max f1")
    ThresholdSelection(threshold=3.0, rule='max f1')
    """

    _search: ThresholdSearch
    _scored_class: str

    @property
    def threshold(self) -> float:
        """The selected score. As in `evaluate`, a score at or above it predicts the scored class.

        Returns
        -------
        float
            One of the scores, and the highest of equally good ones.

        Examples
        --------
        >>> import reporter
        >>> options = {"reference": [0, 1, 0, 1], "score": [0.1, 0.3, 0.5, 0.9]}
        >>> reporter.select_threshold(**options, rule="max youden").threshold
        0.9
        """
        return self._search.threshold

    @cached_property
    def table(self) -> pd.DataFrame:
        """The outcome counts and the metrics at every candidate threshold.

        Returns
        -------
        pandas.DataFrame
            One row for each distinct score, in ascending order. An undefined metric is NaN.
            `meets_condition` and `selected` give the result of the rule.

        Examples
        --------
        >>> import reporter
        >>> options = {"reference": [0, 1, 0, 1], "score": [0.1, 0.3, 0.5, 0.9]}
        >>> table = reporter.select_threshold(**options, rule="max youden").table
        >>> table["sensitivity"].tolist()
        [1.0, 1.0, 0.5, 0.5]
        """
        search, sweep, rows = self._search, self._search.sweep, slice(None)
        outcomes = sweep.count_outcomes(rows)
        count_type = np.float64 if sweep.is_weighted else np.int64
        columns = {
            "threshold": sweep.thresholds,
            **{
                name: getattr(outcomes, name).astype(count_type)
                for name in ("tp", "fp", "fn", "tn")
            },
            **{metric.key: sweep.compute_metric(metric, rows) for metric in self._list_metrics()},
            "meets_condition": search.rule.evaluate_conditions(sweep, search.row_count, rows),
            "selected": np.arange(len(sweep.thresholds)) == search.best_index,
        }
        return pd.DataFrame({name: values[::-1] for name, values in columns.items()})

    def to_text(self) -> str:
        """Return the threshold, and the metrics that it gives on the rows that selected it.

        Returns
        -------
        str
            Plain text whose first line is "threshold" and the unrounded value.

        Examples
        --------
        >>> import reporter
        >>> options = {"reference": [0, 1, 0, 1], "score": [0.1, 0.3, 0.5, 0.9]}
        >>> reporter.select_threshold(**options, rule="max f1").to_text().split()[:2]
        ['threshold', '0.3']
        """
        search = self._search
        best = slice(search.best_index, search.best_index + 1)
        values = {"threshold": repr(self.threshold)} | {
            metric.key: f"{search.sweep.compute_metric(metric, best)[0]:.4f}"
            for metric in self._list_metrics()
        }
        width = max(map(len, values))
        lines = [f"{key:<{width}}  {value}" for key, value in values.items()]
        rows = format_quantity(search.row_count, "row")
        return "\n".join(
            [
                *lines,
                "",
                f"Selected by {quote_name(search.rule.text, 120)} on {rows}, where these "
                "estimates are optimistic.",
                f"A score at or above the threshold means {quote_name(self._scored_class)}.\n",
            ]
        )

    def __float__(self) -> float:
        return self.threshold

    def __repr__(self) -> str:
        return f"ThresholdSelection(threshold={self.threshold!r}, rule={self._search.rule.text!r})"

    def _list_metrics(self) -> list[Metric]:
        metrics = [*(METRICS_WITH_YOUDEN[key] for key in _TABLE_KEYS), *self._search.rule.metrics]
        task = self._search.sweep.task
        return [metric for metric in dict.fromkeys(metrics) if metric.supports_task(task)]


@reject_scikit_learn_calls
@accept_config_file
def select_threshold(
    data: Any = None,
    *,
    rule: str,
    score: Any = None,
    config: PathLike | None = None,
    reference: Any = None,
    positive: object = None,
    score_of: object = None,
    score_classes: Iterable[object] | None = None,
    levels: Iterable[object] | None = None,
    names: Mapping[Any, str] | None = None,
    missing: Iterable[object] | None = None,
    unanswered: Literal["wrong", "drop"] | None = None,
    where: Mapping[str, object] | None = None,
    truth: Any = None,
    id: Any = None,
    sample: Any = None,
    threshold_sample: object = None,
    weights: Any = None,
    counts: Any = None,
    cluster: Any = False,
    strata: Any = None,
    prevalence: float | None = None,
    costs: Any = None,
    beta: float | None = None,
    ignore_case: bool = False,
    encoding: str | None = None,
    sheet: str | None = None,
    skip_rows: Iterable[int] | None = None,
) -> ThresholdSelection:
    """Select the score that is the best threshold under `rule`.

    Select on other rows than those that evaluate the model. `evaluate` does both in one call, if
    its `threshold` is a rule.

    Parameters
    ----------
    data : frame or path, optional
        Any input of `evaluate` but a confusion matrix.
    rule : str
        "max" or "min", a metric or "youden", and optionally "if" and conditions joined by "and":
        "max f1", "min cost" or "max specificity if sensitivity>=0.9".
    score : column
        The positive class's score.
    config : path, optional
        A TOML file with the arguments of `evaluate`. Those that are not listed here are ignored.
    reference, positive, score_of, score_classes, levels, names, missing : optional
        The classes and the meaning of the score, as in `evaluate`.
    unanswered : {"wrong", "drop"}, optional
        "wrong" counts a row with no score as an error. By default such a row is excluded.
    where, truth, id, ignore_case, encoding, sheet, skip_rows : optional
        The rows to read, as in `evaluate`.
    sample, threshold_sample : optional
        The column of samples, and the sample to select on. By default, all rows are used.
    weights, counts, cluster, strata : column, optional
        The sampling design, as in `evaluate`. Only `weights` and `counts` affect the result.
    prevalence, costs, beta : optional
        The parameters of the metrics that need one, as in `evaluate`.

    Returns
    -------
    ThresholdSelection
        `threshold` is one of the scores, and the highest of equally good ones. `table` has every
        candidate.

    Raises
    ------
    InputError
        If the input or the rule cannot be used, or no threshold meets the condition.

    Examples
    --------
    >>> import reporter
    >>> reporter.select_threshold(
    ...     reference=[0, 0, 1, 0, 1, 1],
    ...     score=[0.1, 0.2, 0.3, 0.4, 0.6, 0.9],
    ...     rule="max specificity if sensitivity>=0.9",
    ... ).threshold
    0.3
    """
    options = {
        name: value for name, value in locals().items() if name not in ("data", "rule", "config")
    }
    parsed_rule = parse_threshold_rule(rule, "rule")
    check_rule_arguments(parsed_rule, options)
    if score is None:
        raise InputError("`score=` is missing; pass the column of the positive class's scores")
    if (sample is None) != (threshold_sample is None):
        raise InputError(
            "`sample=` and `threshold_sample=` require each other; pass both to select on one "
            "sample, or neither to select on all rows"
        )
    resolved = resolve_config(Config(threshold=parsed_rule.text, **options))
    resolved = replace(resolved, policy=replace(resolved.policy, compute_digest=False))
    aggregated = aggregate_predictions(read_predictions(data, resolved), resolved)
    warn_about_excluded_rows(aggregated, include_missing_predictions=False)
    _warn_about_pooled_samples(aggregated)
    sample_name = find_selection_sample(aggregated, resolved)
    search = search_thresholds(aggregated, resolved, CANDIDATE, parsed_rule, sample_name)
    _warn_about_reversed_scores(search, aggregated)
    return ThresholdSelection(search, aggregated.classes[search.sweep.scored_class])


def _warn_about_reversed_scores(search: ThresholdSearch, data: AggregatedData) -> None:
    """Warn if ROC AUC is far below chance, as it is for credit points without `score_of=`."""
    ranking = search.sweep.ranking
    positive_weight, negative_weight = ranking.totals
    auc = ranking.count_concordant_pairs() / (positive_weight * negative_weight)
    prevalence = positive_weight / (positive_weight + negative_weight)
    null_variance = 1 / (12 * search.row_count * prevalence * (1 - prevalence))
    if auc < 0.5 - _REVERSED_Z_SCORE * math.sqrt(null_variance):
        other_class = data.classes[1 - search.sweep.scored_class]
        warn_about_input(
            f"the scores look reversed, with a ROC AUC of {auc:.3f}; if a high score means "
            f"{quote_name(other_class)}, name that class in `score_of=`"
        )


def _warn_about_pooled_samples(data: AggregatedData) -> None:
    """Warn if a column that is named like a split has several conventional sample names."""
    if data.sample or not data.split:
        return
    names = [name for name in data.split.names if is_training(name) or is_held_out(name)]
    if len(names) > 1:
        warn_about_input(
            f"the threshold is selected on the rows of {join_quoted_names(names)} together, so "
            f"none of them can evaluate it; pass {quote_name(data.split.column)} as `sample=`, and "
            "one sample as `threshold_sample=`"
        )
