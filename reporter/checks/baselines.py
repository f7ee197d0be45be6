"""Checks that compare the candidate model with its baselines."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from reporter.analysis.baselines import BaselineComparison, build_baseline_comparisons
from reporter.analysis.differences import Difference
from reporter.analysis.effect_sizes import LARGE, MEDIUM, SMALL, EffectSize
from reporter.analysis.model_evaluation import ANSWER_RATE
from reporter.analysis.model_names import format_model_reference
from reporter.checks.base import (
    ALL_TASKS,
    BINARY,
    MULTICLASS,
    Check,
    CheckResult,
    get_severity_rank,
    select_most_severe,
)
from reporter.checks.context import MAX_LISTED_ITEMS, CheckContext
from reporter.formatting import format_decimal, join_items, quote_name
from reporter.metrics.catalog import METRICS_BY_KEY, Metric
from reporter.schema.partitions import GroupComparison
from reporter.schema.stability import SMALL_PSI
from reporter.schema.verdicts import Severity

_MIN_COST_RATIO = 1.05
_CLASS_RATE_KEYS = ("sensitivity", "specificity")
# A different threshold or test set can change other metrics of an equally good model.
_INTRINSIC_METRIC_KEYS = (
    "balanced_accuracy",
    "micro_f1",
    "roc_auc",
    "macro_roc_auc",
    "answer_rate",
)
_SIGNIFICANT_ADVICE = "That is statistically significant. Check what the change gains in return."
_TRADE_OFF_ADVICE = (
    "It does better on the other class, so this may be a trade-off. Check that it is intended."
)
_DIFFERENT_DATA_ADVICE = (
    "The rows differ, which may explain it. Check for a change in the class proportions."
)
_DETERIORATION_ADVICE = (
    "That is statistically significant. If the model is the same, it has deteriorated: check "
    "its inputs and the population."
)
_POPULATION_SHIFT_ADVICE = (
    "The scores have shifted but discriminate as well as before, so the threshold divides these "
    "rows differently. Check whether it still suits them."
)
_ABSTENTION_ADVICE = (
    "The baseline answers fewer rows, which raises precision. Check which you need more."
)
_SMALL_EFFECT_ADVICE = "That is statistically significant, but small."
_GROUP_ADVICE = "The overall comparison does not show that. Check whether the loss is acceptable."


@dataclass(frozen=True)
class _Degradation:
    """A metric in which the candidate is significantly worse than the baseline `model`."""

    model: str
    metric: Metric
    description: str
    severity: Severity
    advice: str


class WorseThanBaselineCheck(Check):
    """Detects metrics in which the candidate is significantly worse than a baseline.

    The comparison is made overall and within groups.
    """

    code = "worse-than-baseline"
    title = "worse than a baseline"
    tasks = BINARY
    needs = ("baselines",)
    trade_off_keys: tuple[str, ...] = _CLASS_RATE_KEYS  # another threshold trades these
    trade_off_advice = _TRADE_OFF_ADVICE

    def run(self, context: CheckContext) -> CheckResult | None:
        results = [self._check_overall(context), _check_groups(context)]
        if results[0] and results[0].severity != "serious":
            results.reverse()  # the advice must not excuse a loss within groups as a trade-off
        if (most_severe := select_most_severe(results)) is None:
            return None
        summaries = [result.summary for result in results if result and result is not most_severe]
        return replace(most_severe, summary=" ".join([most_severe.summary, *summaries]))

    def _check_overall(self, context: CheckContext) -> CheckResult | None:
        compared_metrics = _list_compared_metrics(context)
        comparisons = build_baseline_comparisons(context.analysis)
        test_count = len(compared_metrics) * len(comparisons)
        degradations = []
        for comparison in comparisons:
            candidates = (
                _find_degradation(comparison, metric, class_index, test_count, context)
                for metric, class_index in compared_metrics
                # On other rows, even the true probabilities have another Brier score.
                if metric.key != "brier" or comparison.has_same_class_sizes
            )
            degradations += _reduce_severity_if_explained(
                list(filter(None, candidates)),
                comparison,
                context,
                self,
            )
        if not degradations:
            return None
        most_severe = _select_most_severe(degradations)
        clauses = []
        for comparison in comparisons:
            baseline_degradations = [
                degradation for degradation in degradations if degradation.model == comparison.name
            ]
            if reported := _select_reported(
                baseline_degradations, most_severe.severity, context.headline_keys
            ):
                description = join_items(
                    (degradation.description for degradation in reported), MAX_LISTED_ITEMS
                )
                clauses.append(
                    f"{format_model_reference(comparison.name, context.analysis)} in {description}"
                )
        if len(clauses) > MAX_LISTED_ITEMS:
            clauses[MAX_LISTED_ITEMS:] = [f"{len(clauses) - MAX_LISTED_ITEMS} more"]
        summary = f"The model is worse than {'; and than '.join(clauses)}."
        return CheckResult(most_severe.severity, summary, most_severe.advice)


class MulticlassWorseThanBaselineCheck(WorseThanBaselineCheck):
    """Detects significantly worse metrics, which no threshold trade-off can explain."""

    tasks = MULTICLASS
    trade_off_keys = ()


class DifferentObservationsCheck(Check):
    """Detects a stored baseline report whose class sizes differ from the candidate's."""

    code = "different-cases"
    title = "different test sets"
    tasks = ALL_TASKS
    needs = ("baselines",)

    def run(self, context: CheckContext) -> CheckResult | None:
        if context.record.is_monitoring:  # the rows are meant to differ
            return None
        for baseline in context.record.baselines:
            difference = baseline.stored.class_size_mismatch if baseline.stored else None
            if difference:
                name = format_model_reference(baseline.name, context.analysis)
                return CheckResult(
                    "caution",
                    f"The comparison with {name} is on different observations: {difference}.",
                    "That is expected when monitoring a later period. Between two models, a "
                    "difference may come from the data.",
                )
        return None


def _check_groups(context: CheckContext) -> CheckResult | None:
    """Return the losses to a baseline within groups, with serious ones and then means first."""
    severities = {
        row: severity
        for row in context.record.group_comparisons
        if (severity := _classify_group_comparison(row, context))
    }
    if not severities:
        return None
    rows = sorted(
        severities,
        key=lambda row: (
            get_severity_rank(severities[row]),
            row.group is not None,
            row.candidate - row.baseline,
        ),
    )
    clauses = []
    for row in rows:
        scope = f"on average within the groups of {row.slice}"
        if row.group is not None:
            scope = f"where {row.slice} is {quote_name(row.group, 40)}"
        clauses.append(
            f"than {format_model_reference(row.against, context.analysis)} {scope} "
            f"({context.format_metric_name(METRICS_BY_KEY[row.metric])} "
            f"{format_decimal(row.candidate)} against {format_decimal(row.baseline)})"
        )
    summary = f"The model is worse {join_items(clauses, MAX_LISTED_ITEMS)}."
    return CheckResult(severities[rows[0]], summary, _GROUP_ADVICE)


def _classify_group_comparison(row: GroupComparison, context: CheckContext) -> Severity | None:
    """Return the severity of `row`, whose p-value is already Bonferroni-adjusted.

    A single group needs a larger loss than the mean, because it varies more with retraining. A
    loss in predictions needs a large one, because another threshold can cause it in one group.
    """
    min_effect = SMALL if row.group is None else MEDIUM
    if not METRICS_BY_KEY[row.metric].measure.needs_scores:
        min_effect = LARGE
    return context.classify_severity(
        lambda confidence: row.p_value < 1 - confidence,
        is_large=min_effect.is_reached(row.candidate, row.baseline),
    )


def _select_most_severe(degradations: Sequence[_Degradation]) -> _Degradation:
    return min(degradations, key=lambda degradation: get_severity_rank(degradation.severity))


def _select_reported(
    degradations: Sequence[_Degradation], severity: Severity, headline: Sequence[str]
) -> list[_Degradation]:
    """Return the degradations with `severity`, to be listed in the message.

    If none of them is in a `headline` metric, the most severe one that is comes first.
    """
    decisive = [degradation for degradation in degradations if degradation.severity == severity]
    in_headline = [
        degradation for degradation in degradations if degradation.metric.key in headline
    ]
    if (
        not decisive
        or not in_headline
        or any(degradation in in_headline for degradation in decisive)
    ):
        return decisive
    return [_select_most_severe(in_headline), *decisive]


def _list_compared_metrics(context: CheckContext) -> list[tuple[Metric, int | None]]:
    """Return the (metric, class index) pairs to test, omitting metrics with no better direction."""
    keys = dict.fromkeys(context.headline_keys)
    if "predictions" in context.inputs:
        task = context.analysis.task
        keys |= dict.fromkeys([task.accuracy_key, task.summary_key])
    compared_metrics: list[tuple[Metric, int | None]] = [
        (METRICS_BY_KEY[key], None) for key in keys
    ]
    if context.record.class_comparison:
        present_classes = np.flatnonzero(
            context.analysis.overall_evaluation.labelled_outcomes.actual
        )
        compared_metrics += [
            (METRICS_BY_KEY["sensitivity"], class_index) for class_index in present_classes.tolist()
        ]
    return [(metric, class_index) for metric, class_index in compared_metrics if metric.better]


def _find_degradation(
    comparison: BaselineComparison,
    metric: Metric,
    class_index: int | None,
    test_count: int,
    context: CheckContext,
) -> _Degradation | None:
    """Return the most severe degradation of `metric` over the treatments of unanswered rows."""
    degradations = []
    for difference, suffix in _iter_differences(comparison, metric, class_index):
        candidate_value, baseline_value = difference.candidate_value, difference.baseline_value
        severity = _classify_difference(difference, class_index, test_count, context)
        if candidate_value is None or baseline_value is None or severity is None:
            continue
        digits = 3 if abs(candidate_value - baseline_value) >= 0.002 else 4
        values_text = (
            f"{format_decimal(candidate_value, digits)} against "
            f"{format_decimal(baseline_value, digits)}{suffix}"
        )
        description = f"{context.format_metric_name(metric, class_index)} ({values_text})"
        advice = _SMALL_EFFECT_ADVICE if severity == "note" else _SIGNIFICANT_ADVICE
        is_later = context.record.is_monitoring or not comparison.has_same_class_sizes
        if severity != "note" and comparison.pair is None and is_later:
            advice = _DETERIORATION_ADVICE
        degradations.append(_Degradation(comparison.name, metric, description, severity, advice))
    return _select_most_severe(degradations) if degradations else None


def _iter_differences(
    comparison: BaselineComparison, metric: Metric, class_index: int | None
) -> Iterator[tuple[Difference, str]]:
    """Yield the difference under each treatment of unanswered rows, with its message suffix."""
    differences = comparison.compute_differences(metric, class_index)
    worst_case_suffix = ", with unanswered rows as wrong"
    if not comparison.has_stored_exclusions(metric, class_index):
        yield differences.primary, ""
    if differences.worst_case and differences.has_missing_outputs:
        yield differences.worst_case, worst_case_suffix
    if on_baseline_rows := comparison.compute_difference_on_baseline_rows(metric, class_index):
        yield on_baseline_rows, worst_case_suffix


def _classify_difference(
    difference: Difference, class_index: int | None, test_count: int, context: CheckContext
) -> Severity | None:
    """Return the severity of `difference`, or None unless the candidate is significantly worse."""
    candidate_value = difference.candidate_value
    baseline_value = difference.baseline_value
    contrast = difference.contrast
    if candidate_value is None or baseline_value is None or contrast is None:
        return None
    is_higher_better = difference.metric.better == "higher"
    is_worse = (
        candidate_value < baseline_value if is_higher_better else candidate_value > baseline_value
    )
    if not is_worse:
        return None
    if is_higher_better:
        min_effect, large_effect = _get_effect_thresholds(difference.metric, class_index)
        is_material = min_effect.is_reached(candidate_value, baseline_value)
        is_large = large_effect.is_reached(candidate_value, baseline_value)
    else:  # a cost has no fixed scale, so compare by ratio
        is_material = is_large = candidate_value >= _MIN_COST_RATIO * baseline_value

    def is_significant(confidence: float) -> bool:
        lower, upper = contrast.compute_bounds(confidence)
        return bool(upper < 0 if is_higher_better else lower > 0)

    severity = context.classify_severity(is_significant, is_large=is_large, test_count=test_count)
    return "note" if severity and not is_material else severity


def _get_effect_thresholds(
    metric: Metric, class_index: int | None
) -> tuple[EffectSize, EffectSize]:
    """Return the minimum effect sizes of a material and of a serious degradation.

    Per-class rates have higher thresholds, because they vary with retraining.
    """
    if class_index is not None:
        return MEDIUM, LARGE
    return SMALL, MEDIUM if metric.measure.per_class else SMALL


def _reduce_severity_if_explained(
    degradations: Sequence[_Degradation],
    comparison: BaselineComparison,
    context: CheckContext,
    check: WorseThanBaselineCheck,
) -> list[_Degradation]:
    """Downgrade to cautions if the threshold, test set or abstentions explain all degradations.

    None of these explains a loss in an intrinsic metric. Such a loss is tested as in the table of
    differences, with no correction for the other metrics, so that the two agree.
    """
    material_degradations = [
        degradation for degradation in degradations if degradation.severity != "note"
    ]
    keys = {degradation.metric.key for degradation in material_degradations}
    if keys and _is_explained_by_score_shift(keys, comparison, context):
        return [
            replace(degradation, severity="caution", advice=_POPULATION_SHIFT_ADVICE)
            for degradation in material_degradations
        ]
    if not keys or keys & set(_INTRINSIC_METRIC_KEYS):
        return list(degradations)
    intrinsic_losses = [
        loss
        for metric in context.analysis.overall_evaluation.list_metrics()
        if metric.key in _INTRINSIC_METRIC_KEYS
        and (
            loss := _find_degradation(
                comparison, metric, None, context.analysis.comparison_count, context
            )
        )
        and loss.severity != "note"
    ]
    if intrinsic_losses:
        severity = _select_most_severe(degradations).severity
        return [*(replace(loss, severity=severity) for loss in intrinsic_losses), *degradations]
    has_higher_answer_rate = (comparison.compute_differences(ANSWER_RATE).primary.value or 0) > 0
    if has_higher_answer_rate and all("precision" in key for key in keys):
        advice = _ABSTENTION_ADVICE
    elif not comparison.has_same_class_sizes and not keys & set(_CLASS_RATE_KEYS):
        advice = _DIFFERENT_DATA_ADVICE
    elif not keys & {"cost", "brier"} and _has_compensating_gain(comparison, check.trade_off_keys):
        advice = check.trade_off_advice
    else:
        return list(degradations)
    return [
        replace(degradation, severity="caution", advice=advice)
        for degradation in material_degradations
    ]


def _is_explained_by_score_shift(
    keys: Collection[str], comparison: BaselineComparison, context: CheckContext
) -> bool:
    """Return whether a fixed threshold loses in `keys` only because the population has shifted.

    The rows and the scores must differ from those of a stored report, and ROC AUC must not be
    materially lower.
    """
    record = context.record
    stability = next((row for row in record.stability if row.against == comparison.name), None)
    if comparison.has_same_class_sizes or stability is None or stability.variable != "scores":
        return False
    if record.threshold is None or record.judged.unanswered or context.auc_metric.key in keys:
        return False
    auc = comparison.compute_differences(context.auc_metric).primary
    return (
        stability.psi > SMALL_PSI
        and bool(stability.lower)
        and auc.candidate_value is not None
        and auc.baseline_value is not None
        and not MEDIUM.is_reached(auc.candidate_value, auc.baseline_value)
    )


def _has_compensating_gain(comparison: BaselineComparison, keys: Sequence[str]) -> bool:
    """Return whether one of two rates rises materially, or by at least half the other's fall."""
    if not keys:
        return False
    rate_differences = [comparison.compute_differences(METRICS_BY_KEY[key]) for key in keys]
    worst_cases = [
        differences.worst_case or differences.primary for differences in rate_differences
    ]
    decrease, increase = sorted(worst_cases, key=lambda rate: rate.value or 0)
    if (
        increase.candidate_value is None
        or increase.baseline_value is None
        or increase.candidate_value <= increase.baseline_value
    ):
        return False
    gain = increase.candidate_value - increase.baseline_value
    loss = -(decrease.value or 0)
    return SMALL.is_reached(increase.baseline_value, increase.candidate_value) or 2 * gain >= loss
