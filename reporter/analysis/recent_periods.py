"""Comparisons of the last periods with the earlier ones, which show the cause of a decline."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from reporter.analysis.context import AnalysisContext
from reporter.analysis.effect_sizes import LARGE
from reporter.analysis.expected_errors import ErrorModel
from reporter.analysis.gap_adjustment import GapAdjuster
from reporter.analysis.model_evaluation import ANSWER_RATE
from reporter.analysis.partitions import Partition, Subgroup
from reporter.analysis.periods import MIN_TREND_PERIODS, select_dated_periods
from reporter.analysis.subgroup_gaps import SubgroupGap, iter_metric_gaps
from reporter.arrays import FloatArray
from reporter.inference.intervals import BinomialProportion
from reporter.metrics.catalog import METRICS_BY_KEY

# The minimum ratios of the expected to the observed count, in the last period.
_MIN_CLASS_RATIO = 1.5
_MIN_LABELLED_RATIO = 1 / (1 - LARGE.min_difference)


@dataclass(frozen=True)
class ImmaturePeriods:
    """The last periods, in which outcomes are missing or the rarer class is under-recorded."""

    periods: Sequence[Subgroup]
    class_index: int | None  # the under-recorded class; None if rows lack an actual class
    observed: float  # the proportion of rows with that class, or with any actual class
    expected: float
    unaffected_keys: tuple[str, ...]  # the metrics that immature outcomes cannot lower

    def can_explain(self, gap: SubgroupGap) -> bool:
        """Return whether immature outcomes can cause `gap`."""
        return gap.metric.key not in self.unaffected_keys and any(
            np.isin(period.rows.cells, gap.subgroup.rows.cells).all() for period in self.periods
        )


def compare_recent_periods(context: AnalysisContext) -> list[SubgroupGap]:
    """Return the gaps of the later half of the periods from the earlier half."""
    periods = _select_periods(context)
    later_periods = periods[len(periods) // 2 :]
    codes = np.zeros(len(context.data.reference), np.intp)
    for period in later_periods:
        codes[period.rows.cells] = 1
    sample = context.evaluated_sample
    halves = [replace(sample, rows=rows, pairs={}) for rows in sample.rows.split(codes, 2)]
    adjuster = GapAdjuster(ErrorModel(context), Partition("period", "", halves))
    return [
        gap
        for metric in context.overall_evaluation.list_metrics()
        if metric.key in (*context.task.gap_keys, ANSWER_RATE.key)
        for gap in iter_metric_gaps(adjuster, metric)
        if gap.subgroup is halves[1]
    ]


def find_immature_periods(context: AnalysisContext) -> ImmaturePeriods | None:
    """Return the last periods if they have far fewer recorded outcomes than the earlier ones.

    Either rows lack an actual class, or the rarer of two classes has become rarer although the
    model's output has not changed accordingly, as it does when risk is seasonal.
    """
    periods = _select_periods(context)
    if len(periods) < MIN_TREND_PERIODS or context.data.row_counts is None:
        return None
    row_counts = np.array([period.rows.row_count for period in periods], np.float64)
    labelled_counts = np.array([period.rows.labelled_rows.row_count for period in periods], float)
    if shortfall := _find_shortfall(
        labelled_counts, row_counts, row_counts, 1.0, context, _MIN_LABELLED_RATIO
    ):
        start, observed, expected = shortfall
        return ImmaturePeriods(periods[start:], None, observed, expected, (ANSWER_RATE.key,))

    positive = context.task_parameters.positive_class
    if positive is None:
        return None
    class_index = int(context.overall_evaluation.outcomes.actual.argmin())
    outcomes = [period.evaluation.outcomes for period in periods]
    totals = np.array([item.actual.sum() for item in outcomes])
    actual = np.array([item.actual[class_index] for item in outcomes])
    error_model = ErrorModel(context)
    # The expected class size is its predictions − false positives + false negatives. Without
    # predictions, every observation of the class is a false negative.
    has_predictions = context.overall_evaluation.has_predictions
    predicted = np.array(
        [
            item.predicted[class_index]
            - has_predictions * error_model.sum_expected_errors(period, 1 - class_index)
            + error_model.sum_expected_errors(period, class_index)
            for item, period in zip(outcomes, periods, strict=True)
        ]
    )
    prevalence = context.overall_evaluation.estimate_metric(METRICS_BY_KEY["prevalence"])
    if prevalence.reason:
        return None
    scale = prevalence.effective_sample_size / prevalence.sample_size
    shortfall = _find_shortfall(actual, predicted, totals, scale, context)
    if not (shortfall and _find_shortfall(actual, totals, totals, scale, context)):
        return None
    start, observed, expected = shortfall
    recall_key = "sensitivity" if class_index == positive else "specificity"
    return ImmaturePeriods(
        periods[start:], class_index, observed, expected, (recall_key, ANSWER_RATE.key)
    )


def _select_periods(context: AnalysisContext) -> list[Subgroup]:
    partition = context.find_partition("period")
    assert partition is not None
    return select_dated_periods(partition)


def _find_shortfall(
    counts: FloatArray,
    predicted_counts: FloatArray,
    totals: FloatArray,
    size_per_weight: float,
    context: AnalysisContext,
    min_ratio: float = _MIN_CLASS_RATIO,
) -> tuple[int, float, float] | None:
    """Return the first of the last periods whose `counts` fall short, and their two proportions.

    The expected counts are `predicted_counts`, scaled to the earlier half of the periods. The
    proportions, observed and expected, are of `totals`. The result is None unless the shortfall is
    significant at the effective sample size, which is `size_per_weight` times the total.
    """
    midpoint = (len(counts) + 1) // 2
    if not predicted_counts[:midpoint].sum() > 0:
        return None
    expected_counts = predicted_counts * counts[:midpoint].sum() / predicted_counts[:midpoint].sum()
    # A CUSUM locates the start. Its reference ratio is midway between 1 and `min_ratio`.
    shortfalls = (expected_counts / min_ratio**0.5 - counts)[midpoint:]
    cumulative_shortfalls = shortfalls[::-1].cumsum()[::-1]
    if not cumulative_shortfalls.max() > 0:
        return None
    start = midpoint + int(cumulative_shortfalls.argmax())
    total = float(totals[start:].sum())
    observed = float(counts[start:].sum()) / total
    expected = float(expected_counts[start:].sum()) / total
    interval = BinomialProportion(observed, total * size_per_weight)
    is_significant = interval(1 - context.alpha / len(shortfalls))[1] < expected
    is_large = expected_counts[-1] >= min_ratio * counts[-1]
    return (start, observed, expected) if is_significant and is_large else None
