"""Checks for performance gaps and trends across groups and periods."""

from collections.abc import Sequence

from reporter.analysis.effect_sizes import LARGE, MEDIUM, SMALL
from reporter.analysis.groups import MIN_GROUP_CLASS_SIZE, MIN_GROUP_SIZE
from reporter.analysis.partitions import Partition, Subgroup
from reporter.analysis.periods import select_dated_periods
from reporter.analysis.recent_periods import (
    ImmaturePeriods,
    compare_recent_periods,
    find_immature_periods,
)
from reporter.analysis.subgroup_gaps import SubgroupGap, find_significant_gaps
from reporter.checks.base import (
    ALL_TASKS,
    BINARY,
    MULTICLASS,
    MULTILABEL,
    Check,
    CheckResult,
    get_severity_rank,
)
from reporter.checks.context import MAX_LISTED_ITEMS, CheckContext
from reporter.formatting import format_decimal, format_percent, join_items, quote_name
from reporter.metrics.catalog import METRICS_BY_KEY
from reporter.schema.partitions import Trend
from reporter.schema.verdicts import Severity

_MIN_COST_RATIO = 1.1
_INCONCLUSIVE_ALPHA = 0.25  # the family-wise level at which a large gap is worth a note
# Each maps to the metrics that test it between two sets of periods. Other metrics can decrease
# through a change in class proportions alone.
_PREVALENCE_INVARIANT_KEYS = {
    "sensitivity": ("sensitivity",),
    "specificity": ("specificity",),
    "balanced_accuracy": ("sensitivity", "specificity", "accuracy"),
    "micro_f1": ("micro_f1",),  # after the adjustment for the frequencies of the labels
    "roc_auc": ("roc_auc",),
    "macro_roc_auc": ("macro_roc_auc",),
    "answer_rate": ("answer_rate",),
}


class GroupGapCheck(Check):
    """Detects groups in which a metric is significantly lower than in the other groups."""

    code = "worse-group"
    title = "lower performance in a group"
    tasks = ALL_TASKS
    needs = ("groups",)

    def run(self, context: CheckContext) -> CheckResult | None:
        advice = (
            "The headline metrics do not apply there. Check those rows’ inputs and training data."
        )
        return _summarize_gaps(context.group_gaps, context, advice) or _note_large_gap(context)


class PeriodGapCheck(Check):
    """Detects periods with significantly lower metrics, unless a trend is reported instead."""

    code = "worse-period"
    title = "lower performance in a period"
    tasks = ALL_TASKS
    needs = ("periods",)

    def run(self, context: CheckContext) -> CheckResult | None:
        advice = "The cause may recur. Check what happened then."
        gaps = find_significant_gaps(context.analysis, context.analysis.get_partitions("period"))
        immature = find_immature_periods(context.analysis) if gaps else None
        gap_result = _summarize_gaps(gaps, context, advice, immature)
        trend_result = DecliningTrendCheck().run(context)
        is_covered_by_trend = (
            gap_result
            and trend_result
            and get_severity_rank(trend_result.severity) <= get_severity_rank(gap_result.severity)
        )
        return None if is_covered_by_trend else gap_result


class DecliningTrendCheck(Check):
    """Detects a significant adverse trend of a headline metric over the periods."""

    code = "declining"
    title = "a decline over time"
    tasks = ALL_TASKS
    needs = ("periods",)

    def run(self, context: CheckContext) -> CheckResult | None:
        timeline = context.analysis.find_partition("period")
        assert timeline is not None
        assert context.record.timeline is not None
        trends = context.record.timeline.trends
        severities = {
            trend.metric: severity
            for trend in trends
            if (severity := _classify_trend(trend, len(trends), context))
        }
        if severities.keys() == {"brier"} and _is_calibrated_throughout(timeline, context):
            return None  # even the true probabilities have a higher Brier score as risk rises
        if not severities:
            return None
        immature = find_immature_periods(context.analysis)
        recent_gaps = compare_recent_periods(context.analysis)
        unexplained_keys = {
            key
            for key in severities
            for gap in recent_gaps
            if gap.metric.key in _PREVALENCE_INVARIANT_KEYS.get(key, ())
            and gap.is_unexplained(context.analysis.confidence)
            and not (immature and immature.can_explain(gap))
        }
        for key in severities.keys() - unexplained_keys:
            severities[key] = "caution"
        adverse_trends = [trend for trend in trends if trend.metric in severities]
        adverse_trends.sort(
            key=lambda trend: (
                get_severity_rank(severities[trend.metric]),
                trend.last - trend.first,
            )
        )
        periods = select_dated_periods(timeline)
        metric_changes = [_describe_trend(trend, periods[-1], context) for trend in adverse_trends]
        first_period = quote_name(periods[0].name, 30)
        last_period = quote_name(periods[-1].name, 30)
        if unexplained_keys:
            advice = "The headline metrics pool all periods, so they overstate current performance."
        elif severities.keys() & _PREVALENCE_INVARIANT_KEYS:
            advice = "A change in the distribution of risk, as between seasons, can cause that."
        else:
            advice = "A change in prevalence can cause that."
        advice += " Check what changed."
        if immature:
            advice = _describe_immature_periods(immature, context)
        return CheckResult(
            severities[adverse_trends[0].metric],
            f"Performance is declining: from {first_period} to "
            f"{last_period}{context.format_column_suffix('time')}, the trend takes "
            f"{join_items(metric_changes, MAX_LISTED_ITEMS)}.",
            advice,
        )


class SmallGroupCheck(Check):
    """Reports the groups that are too small to evaluate."""

    code = "small-group"
    title = "small group"
    tasks = BINARY
    needs = ("groups",)
    criterion = f"under {MIN_GROUP_SIZE} observations, or {MIN_GROUP_CLASS_SIZE} of a class"

    def run(self, context: CheckContext) -> CheckResult | None:
        small_groups = [
            f"{group.slice} {quote_name(group.group, 40)}"
            for group in context.record.groups
            if group.is_small
        ]
        if not small_groups:
            return None
        return CheckResult(
            "note",
            f"Too small to evaluate ({self.criterion}): "
            f"{join_items(small_groups, MAX_LISTED_ITEMS)}.",
            "A problem there could go undetected.",
        )


class MulticlassSmallGroupCheck(SmallGroupCheck):
    """Reports the groups that are too small in total, with no limit per class."""

    tasks = MULTICLASS | MULTILABEL
    criterion = f"under {MIN_GROUP_SIZE} observations"


def _describe_trend(trend: Trend, last_period: Subgroup, context: CheckContext) -> str:
    """Return the ends of `trend`, and the last period's value if the fitted line overstates it."""
    metric = METRICS_BY_KEY[trend.metric]
    text = (
        f"{context.format_metric_name(metric)} from {format_decimal(trend.first)} to "
        f"{format_decimal(trend.last)}"
    )
    estimate = last_period.evaluation.estimate_metric(metric)
    if (
        metric.better != "lower"
        and not estimate.reason
        and estimate.value is not None
        and MEDIUM.is_reached(estimate.value, trend.last)
    ):
        text += f" (the last period has {format_decimal(estimate.value)})"
    return text


def _is_calibrated_throughout(timeline: Partition, context: CheckContext) -> bool:
    """Return whether no period's observed / expected or slope differs significantly from 1."""
    estimates = [
        period.evaluation.estimate_metric(METRICS_BY_KEY[key])
        for period in select_dated_periods(timeline)
        for key in ("observed_expected", "calibration_slope")
    ]
    bounds = (
        context.compute_adjusted_bounds(estimate, len(estimates))
        for estimate in estimates
        if estimate.value is not None
    )
    return all(lower <= 1 <= upper for lower, upper in bounds)


def _classify_trend(trend: Trend, test_count: int, context: CheckContext) -> Severity | None:
    """Return the severity of `trend`, or None unless it is adverse, material and significant."""
    if METRICS_BY_KEY[trend.metric].better == "lower":  # a cost has no fixed scale
        is_material = trend.last > _MIN_COST_RATIO * trend.first
    else:
        is_material = SMALL.is_reached(trend.last, trend.first)
    if not is_material:
        return None
    is_large = trend.metric in _PREVALENCE_INVARIANT_KEYS and MEDIUM.is_reached(
        trend.last, trend.first
    )
    return context.classify_severity(
        lambda confidence: trend.p_value < 1 - confidence, is_large=is_large, test_count=test_count
    )


def _summarize_gaps(
    gaps: Sequence[SubgroupGap],
    context: CheckContext,
    advice: str,
    immature: ImmaturePeriods | None = None,
) -> CheckResult | None:
    """Return one result that lists a gap for each subgroup, with serious gaps first."""
    if not gaps:
        return None
    other_gaps = [gap for gap in gaps if not (immature and immature.can_explain(gap))]
    serious_gaps = [gap for gap in other_gaps if _is_serious_gap(gap, context)]
    gap_by_subgroup: dict[Subgroup, SubgroupGap] = {}
    for gap in [*serious_gaps, *gaps]:
        gap_by_subgroup.setdefault(gap.subgroup, gap)
    clauses = [
        f"{context.format_metric_name(gap.metric, gap.of_class)} is significantly lower where "
        f"{gap.subgroup.key.slice} is {quote_name(gap.subgroup.name, 40)} "
        f"({format_decimal(gap.subgroup_value)}, against "
        f"{format_decimal(gap.complement_value)} in the rest)"
        for gap in gap_by_subgroup.values()
    ]
    if immature and not other_gaps:
        advice = _describe_immature_periods(immature, context)
    elif not any(gap.is_unexplained(context.analysis.confidence) for gap in gaps):
        advice = (
            "The distribution of risk differs there too, which can explain it in a sound model. "
            "Check that the gap is acceptable."
        )
    gap_text = join_items(clauses, MAX_LISTED_ITEMS)
    summary = f"{gap_text[0].upper()}{gap_text[1:]}."
    return CheckResult("serious" if serious_gaps else "caution", summary, advice)


def _note_large_gap(context: CheckContext) -> CheckResult | None:
    """Return a note on the largest unexplained gap that the sample is too small to establish."""
    analysis = context.analysis
    for gap in find_significant_gaps(
        analysis, analysis.get_partitions("group"), _INCONCLUSIVE_ALPHA
    ):
        if LARGE.is_reached(gap.subgroup_value, gap.adjusted.expected_value):
            return CheckResult(
                "note",
                "There may be a large gap in "
                f"{context.format_metric_name(gap.metric, gap.of_class)} "
                f"where {gap.subgroup.key.slice} is {quote_name(gap.subgroup.name, 40)} "
                f"({format_decimal(gap.subgroup_value)}, against "
                f"{format_decimal(gap.complement_value)} in the rest).",
                "It is not significant after the correction for multiple comparisons. "
                "Check it on more observations of that group.",
            )
    return None


def _is_serious_gap(gap: SubgroupGap, context: CheckContext) -> bool:
    """Return whether `gap` is significant and large, both before and after its adjustment."""
    severity = context.classify_severity(
        gap.is_significant,
        is_large=LARGE.is_reached(gap.subgroup_value, gap.adjusted.expected_value),
        test_count=gap.test_count,
    )
    return severity == "serious" and gap.is_unexplained(1 - context.analysis.alpha / gap.test_count)


def _describe_immature_periods(immature: ImmaturePeriods, context: CheckContext) -> str:
    """Return the advice that names immature outcomes as the likely cause."""
    if immature.class_index is None:
        quantity = "the proportion of rows with an actual class"
    else:
        quantity = f"the prevalence of {context.format_class_name(immature.class_index)}"
    return (
        f"The likely cause is immature outcomes: from {quote_name(immature.periods[0].name, 30)} "
        f"on, {quantity} is {format_percent(immature.observed, 1)}, where "
        f"{format_percent(immature.expected, 1)} is expected. If outcomes take time to be known, "
        "exclude those periods with where=."
    )
