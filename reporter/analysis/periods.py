"""The periods in chronological order, and the linear trend of each headline metric."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from reporter.analysis.context import AnalysisContext
from reporter.analysis.partitions import Partition, Subgroup
from reporter.data.partitions.groups import MISSING_GROUP
from reporter.inference.estimates import Estimate
from reporter.inference.standard import WaldStatistic, combine_estimates
from reporter.metrics.catalog import Metric
from reporter.schema.partitions import Interval, Period, Timeline, Trend

MIN_TREND_PERIODS = 4  # a line through fewer periods describes any difference as a trend


def build_timeline(context: AnalysisContext, metrics: Sequence[Metric]) -> Timeline | None:
    """Return the periods and the trends of `metrics`, or None if there is no period column."""
    if (partition := context.find_partition("period")) is None:
        return None
    periods = (
        Period(
            subgroup.name,
            subgroup.evaluation.rows.row_count,
            subgroup.evaluation.rows.cluster_count,
            subgroup.unlabelled_row_count,
        )
        for subgroup in partition.subgroups
    )
    trends = (_fit_trend(partition, metric, context) for metric in metrics)
    return Timeline(partition.column, tuple(periods), tuple(trend for trend in trends if trend))


def select_dated_periods(partition: Partition) -> list[Subgroup]:
    """Return the periods of `partition`, excluding the subgroup with a missing date."""
    return [subgroup for subgroup in partition.subgroups if is_dated(subgroup.name)]


def is_dated(period_name: str) -> bool:
    return period_name != MISSING_GROUP


def _fit_trend(partition: Partition, metric: Metric, context: AnalysisContext) -> Trend | None:
    """Fit a linear trend by least squares, weighting each period by its sample size."""
    estimates = [
        subgroup.evaluation.estimate_metric(metric) for subgroup in select_dated_periods(partition)
    ]
    points = [
        (period_index, estimate.value, estimate.sample_size)
        for period_index, estimate in enumerate(estimates)
        if estimate.value is not None
    ]
    overall = context.overall_evaluation.estimate_metric(metric)
    if len(points) < MIN_TREND_PERIODS or overall.reason:
        return None
    period_indices, values, sample_sizes = np.array(points).T
    period_indices -= np.average(period_indices, weights=sample_sizes)
    time_sum_of_squares = (sample_sizes * period_indices**2).sum()
    slope = (sample_sizes * period_indices * values).sum() / time_sum_of_squares
    mean_value = np.average(values, weights=sample_sizes)
    # The overall variance accounts for clusters that span several periods.
    observation_variance = overall.variance.total * overall.sample_size
    span = period_indices[-1] - period_indices[0]
    change = float(slope * span)
    statistic = WaldStatistic(
        change, float(span**2 * observation_variance / time_sum_of_squares), math.inf
    )
    if overall.uses_standard_method or context.data.strata:
        coefficients = span * sample_sizes * period_indices / time_sum_of_squares
        defined_estimates = [estimate for estimate in estimates if estimate.value is not None]
        statistic = _apply_survey_variance(statistic, defined_estimates, coefficients.tolist())
    first_fitted, last_fitted = np.clip(
        mean_value + slope * period_indices[[0, -1]], *metric.range
    ).tolist()
    p_value = statistic.compute_p_value() if statistic.variance else 1.0
    return Trend(
        metric.key,
        first_fitted,
        last_fitted,
        Interval(change, *statistic.compute_bounds(context.confidence)),
        p_value,
    )


def _apply_survey_variance(
    default: WaldStatistic, estimates: Sequence[Estimate], coefficients: Sequence[float]
) -> WaldStatistic:
    """Return the trend's statistic, given that it is a linear contrast of `estimates`.

    The standard method uses the contrast's variance, unless a period's estimate is degenerate.
    Otherwise that variance is a lower limit, as strata can reduce the overall variance more than
    that of a period.
    """
    linearizations = [estimate.linearization for estimate in estimates]
    is_degenerate = any(linearization.is_degenerate for linearization in linearizations)
    if is_degenerate and not linearizations[0].design.is_stratified:
        return default
    contrast = combine_estimates(linearizations, coefficients)
    if estimates[0].uses_standard_method and not (is_degenerate or contrast.is_degenerate):
        return replace(contrast, value=default.value)
    return replace(default, variance=max(default.variance, contrast.variance))
