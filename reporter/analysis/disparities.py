"""Ratios and gaps of a metric between the extreme groups, or against a reference group."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import product

import numpy as np
from msgspec.structs import replace

from reporter.analysis.context import AnalysisContext
from reporter.analysis.partition_evaluation import EstimateArray
from reporter.analysis.partitions import Partition
from reporter.analysis.results import to_finite_bound
from reporter.arrays import FloatArray
from reporter.inference.contrast import build_ratio_interval, compare_unpaired
from reporter.inference.estimates import Estimate, IntervalEstimate
from reporter.metrics.catalog import METRICS_BY_KEY
from reporter.schema.partitions import Disparity, Interval, ReferenceContrast, compute_min_max_ratio
from reporter.schema.results import BoundedEstimate

_SELECTION_RATE = METRICS_BY_KEY["selection_rate"]
_NPV = METRICS_BY_KEY["npv"]
_EXTREME_GROUP_COUNT = 3  # only groups with extreme bounds can determine the interval


def iter_disparities(context: AnalysisContext) -> Iterator[Disparity]:
    """Yield the disparity of each group partition in each of the task's disparity metrics."""
    for partition in context.get_partitions("group"):
        reference = context.find_reference_group(partition)
        covered = context.exclude_small_subgroups(partition)
        names = [subgroup.name for subgroup in covered.subgroups]
        for metric in context.overall_evaluation.list_metrics():
            if metric.key not in context.task.disparity_keys:
                continue
            estimates = covered.evaluation.estimate_metric(metric)
            indices = {names[i]: i for i in np.flatnonzero(~np.isnan(estimates.values)).tolist()}
            if len(indices) < 2 or (reference is not None and reference not in indices):
                continue
            if reference is None:
                row = compute_disparity(partition.column, names, estimates, context.confidence)
            else:
                estimates_by_name = {name: estimates.get_estimate(i) for name, i in indices.items()}
                row = _compute_reference_disparity(
                    partition.column, estimates_by_name, reference, context.confidence
                )
            if metric is _SELECTION_RATE:
                row = replace(row, negative_class_ratio=_compute_negative_ratio(covered, reference))
            yield row


def _compute_negative_ratio(partition: Partition, reference: str | None) -> float | None:
    """Return the lowest proportion of negative predictions over the highest, or over `reference`'s.

    The four-fifths rule concerns the favourable outcome, which may be the negative class. A row
    with no prediction is selected for neither class, so the rate is not 1 - `selection_rate`.
    """
    denominators = [
        partition.evaluation.estimate_metric(metric).gather(
            lambda estimate: estimate.metric_value.denominator
        )
        for metric in (_NPV, _SELECTION_RATE)
    ]
    counts, totals = np.nan_to_num(denominators).tolist()
    if reference is None:
        return compute_min_max_ratio(zip(counts, totals, strict=True))
    rates: dict[str, float] = {
        subgroup.name: count / total
        for subgroup, count, total in zip(partition.subgroups, counts, totals, strict=True)
        if total
    }
    reference_rate = rates.pop(reference)
    return min(rates.values()) / reference_rate if reference_rate else None


def compute_reference_contrast(
    name: str, estimate: Estimate, reference: Estimate, confidence: float, comparison_count: int
) -> ReferenceContrast:
    """Return the ratio and the absolute difference of two defined estimates of disjoint groups.

    The intervals are Bonferroni-adjusted for `comparison_count` comparisons with `reference`.
    """
    value, reference_value = estimate.value, reference.value
    assert value is not None and reference_value is not None
    has_ratio = min(value, reference_value) >= 0 and max(value, reference_value) > 0
    ratio = BoundedEstimate(
        value / reference_value if has_ratio and reference_value else None,
        None,
        None,
        is_infinite=has_ratio and not reference_value,
    )
    gap = BoundedEstimate(abs(value - reference_value), None, None)
    if (first := estimate.interval_estimate) and (second := reference.interval_estimate):
        adjusted_confidence = 1 - (1 - confidence) / comparison_count
        lower, upper = compare_unpaired(first, second).compute_bounds(adjusted_confidence)
        gap = replace(gap, lower=max(lower, -upper, 0.0), upper=to_finite_bound(max(-lower, upper)))
        if has_ratio:
            lower, upper = build_ratio_interval(first, second)(adjusted_confidence)
            ratio = replace(ratio, lower=lower, upper=to_finite_bound(upper))
    return ReferenceContrast(name, ratio, gap)


def _compute_reference_disparity(
    column: str, estimates: Mapping[str, Estimate], reference: str, confidence: float
) -> Disparity:
    """Return each group's contrast with `reference`, with the lowest ratio and the largest gap."""
    contrasts = tuple(
        compute_reference_contrast(
            name, estimate, estimates[reference], confidence, len(estimates) - 1
        )
        for name, estimate in estimates.items()
        if name != reference
    )
    lowest = min(contrasts, key=lambda contrast: estimates[contrast.group].value or 0)
    max_gap = max((contrast.gap for contrast in contrasts), key=lambda gap: gap.estimate or 0)
    return Disparity(
        column,
        estimates[reference].metric.key,
        lowest.group,
        reference,
        Interval(lowest.ratio.estimate, lowest.ratio.lower, lowest.ratio.upper),
        Interval(max_gap.estimate, max_gap.lower, max_gap.upper),
        reference_contrasts=contrasts,
    )


def compute_disparity(
    column: str, names: Sequence[str], estimates: EstimateArray, confidence: float
) -> Disparity:
    """Return the min/max ratio and the range of those `estimates` that are defined.

    The intervals are Bonferroni-adjusted for all pairs of groups.
    """
    order = _sort_defined(estimates.values)
    min_index, max_index = order[0], order[-1]
    min_value, max_value = estimates.values[[min_index, max_index]].tolist()
    gap = max_value - min_value
    has_ratio = min_value >= 0 and max_value > 0
    ratio = min_value / max_value if has_ratio else None
    ratio_interval = Interval(ratio, None, None)
    gap_interval = Interval(gap, None, None)

    if estimates.has_interval.sum() == len(order) > 1:
        adjusted_confidence = 1 - (1 - confidence) / math.comb(len(order), 2)
        pairs = [
            (_get_interval_estimate(estimates, low), _get_interval_estimate(estimates, high))
            for low, high in [
                (min_index, max_index),
                *_iter_extreme_pairs(estimates, adjusted_confidence),
            ]
        ]
        gap_bounds = [
            compare_unpaired(high, low).compute_bounds(adjusted_confidence) for low, high in pairs
        ]
        # The observed extremes determine the bound nearer to parity; any pair may set the other.
        gap_lower_bound, _ = gap_bounds[0]
        gap_interval = Interval(
            gap, max(gap_lower_bound, 0.0), to_finite_bound(max(upper for _, upper in gap_bounds))
        )
        if has_ratio:
            ratio_bounds = [
                build_ratio_interval(low, high)(adjusted_confidence) for low, high in pairs
            ]
            _, ratio_upper_bound = ratio_bounds[0]
            ratio_interval = Interval(
                ratio, min(lower for lower, _ in ratio_bounds), min(ratio_upper_bound, 1.0)
            )
    metric = estimates.get_estimate(min_index).metric
    return Disparity(
        column, metric.key, names[min_index], names[max_index], ratio_interval, gap_interval
    )


def _iter_extreme_pairs(estimates: EstimateArray, confidence: float) -> Iterator[tuple[int, int]]:
    """Yield the indices of a group with a low lower bound and a group with a high upper bound."""
    lower_bounds, upper_bounds = estimates.compute_bounds(confidence)
    lowest_groups = _sort_defined(lower_bounds)[:_EXTREME_GROUP_COUNT]
    highest_groups = _sort_defined(-upper_bounds)[:_EXTREME_GROUP_COUNT]
    return ((low, high) for low, high in product(lowest_groups, highest_groups) if low != high)


def _sort_defined(values: FloatArray) -> list[int]:
    """Return the indices of the `values` that are not NaN, in stable ascending order."""
    order = np.argsort(values, kind="stable")
    return list(order[~np.isnan(values[order])].tolist())


def _get_interval_estimate(estimates: EstimateArray, index: int) -> IntervalEstimate:
    interval_estimate = estimates.get_estimate(index).interval_estimate
    assert interval_estimate is not None
    return interval_estimate
