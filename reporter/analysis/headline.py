"""The metrics of page one: the default ones, or those that `headline=` names."""

from collections.abc import Sequence

from reporter.analysis.model_evaluation import ANSWER_RATE, ModelEvaluation
from reporter.errors import InputError, to_string_tuple
from reporter.formatting import quote_name
from reporter.metrics.catalog import METRICS_BY_KEY, Metric
from reporter.metrics.declarations import InputKind
from reporter.metrics.names import explain_multilabel_conflict, find_metric, suggest_metric_name

MAX_HEADLINE_METRICS = 10
# The tables of models, samples, groups and periods have these wherever they are defined.
RISK_KEYS = ("roc_auc", "observed_expected", "calibration_slope")
_PROBABILITY_KEYS = (*RISK_KEYS, "brier")
_MULTILABEL_KEYS = ("macro_roc_auc", "macro_average_precision")
_RANKING_KEYS = ("roc_auc", "ks", "average_precision")


def select_default_headline(evaluation: ModelEvaluation) -> list[Metric]:
    """Return the default metrics of page one. Checks test these, whatever `headline=` shows."""
    metric_input = evaluation.primary_sample.metric_input
    if not evaluation.has_predictions:
        has_probabilities = metric_input.scored_data and metric_input.scored_data.has_probabilities
        keys = _PROBABILITY_KEYS if has_probabilities else _RANKING_KEYS
        is_multilabel = metric_input.task.is_multilabel
        return [METRICS_BY_KEY[key] for key in (_MULTILABEL_KEYS if is_multilabel else keys)]
    metrics = evaluation.task.select_headline(evaluation.list_metrics(), metric_input)
    return [
        metric for metric in metrics if not (metric is ANSWER_RATE and evaluation.is_fully_answered)
    ]


def parse_headline(names: object, *, is_multilabel: bool) -> list[Metric]:
    """Return the distinct metrics that `names`, the value of `headline=`, refers to."""
    metrics = []
    for name in to_string_tuple("headline", names):
        if (metric := find_metric(name, is_multilabel=is_multilabel)) is None:
            raise InputError(
                f"`headline=` has the unknown metric {quote_name(name)}; "
                f"{suggest_metric_name(name)}"
            )
        metrics.append(metric)
    metrics = list(dict.fromkeys(metrics))
    if not 0 < len(metrics) <= MAX_HEADLINE_METRICS:
        raise InputError(
            f"`headline=` must name 1 to {MAX_HEADLINE_METRICS} metrics; got {len(metrics)}"
        )
    return metrics


def check_headline(
    metrics: Sequence[Metric], available_keys: Sequence[str], evaluation: ModelEvaluation
) -> None:
    """Raise `InputError` if one of `metrics` is not among the report's `available_keys`."""
    for metric in metrics:
        if metric.key not in available_keys:
            raise InputError(
                f"`headline=` names {metric.key}, which this report does not have; "
                f"{_suggest_missing_input(metric, evaluation)}"
            )


def _suggest_missing_input(metric: Metric, evaluation: ModelEvaluation) -> str:
    argument = metric.required_argument
    if evaluation.rows.data.is_multilabel and (conflict := explain_multilabel_conflict(metric)):
        return conflict
    if metric.measure.input_kind is InputKind.DISTRIBUTIONS:
        return "pass `sample=` or `against=`"
    if not evaluation.supports_metric(metric):
        return "pass `score=`" if metric.measure.needs_scores else "pass `threshold=`"
    if argument and not evaluation.primary_sample.task.has_argument(argument):
        return f"pass `{argument}=`"
    return "it has no overall value for this number of classes"
