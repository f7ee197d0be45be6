"""The check of the groups' selection rates against the four-fifths rule."""

import math
from dataclasses import dataclass

import numpy as np

from reporter.analysis.groups import MIN_GROUP_SIZE
from reporter.analysis.partitions import Partition
from reporter.checks.base import BINARY, Check, CheckResult
from reporter.checks.context import MAX_LISTED_ITEMS, CheckContext
from reporter.formatting import format_decimal, format_percent, join_items, quote_name
from reporter.inference.contrast import build_ratio_interval
from reporter.metrics.catalog import METRICS_BY_KEY

_MIN_RATIO = 0.8
_SELECTION_RATE = METRICS_BY_KEY["selection_rate"]


@dataclass(frozen=True)
class _RateDisparity:
    """Two groups whose ratio of selection rates is significantly under `_MIN_RATIO`."""

    column: str
    ratio: float
    description: str


class SelectionDisparityCheck(Check):
    """Detects a ratio of selection rates that is significantly under four-fifths.

    Either class may be the favourable outcome, so both are tested.
    """

    code = "selection-disparity"
    title = "unequal selection rates"
    tasks = BINARY
    needs = ("predictions", "groups")

    def run(self, context: CheckContext) -> CheckResult | None:
        positive = context.analysis.task_parameters.positive_class
        assert positive is not None
        partitions = context.analysis.get_partitions("group")
        disparities = [
            disparity
            for partition in partitions
            if (
                disparity := _find_disparity(partition, positive, len(partitions), context)
                or _find_disparity(partition, 1 - positive, len(partitions), context)
            )
        ]
        if not disparities:
            return None
        disparities.sort(key=lambda disparity: disparity.ratio)
        other_columns = [quote_name(disparity.column, 40) for disparity in disparities[1:]]
        suffix = (
            f" So is a ratio by {join_items(other_columns, MAX_LISTED_ITEMS)}."
            if other_columns
            else ""
        )
        return CheckResult(
            "note",
            f"{disparities[0].description}: the ratio of selection rates, "
            f"{format_decimal(disparities[0].ratio)}, is significantly under four-fifths.{suffix}",
            "A difference in prevalence can cause that. Check whether it is justified.",
        )


def _find_disparity(
    partition: Partition, class_index: int, partition_count: int, context: CheckContext
) -> _RateDisparity | None:
    """Compare the group that has the lowest upper bound with the reference group.

    Without `reference_group=`, the reference is the group that has the highest lower bound. The
    result describes the groups with the extreme rates, as the group table does. Their ratio is at
    most that of the tested pair.
    """
    covered = context.analysis.exclude_small_subgroups(partition)
    rates = covered.evaluation.estimate_metric(_SELECTION_RATE, class_index)
    is_tested = rates.has_interval & (covered.evaluation.row_counts >= MIN_GROUP_SIZE)
    values = rates.values[is_tested]
    if len(values) < 2 or values.min() >= _MIN_RATIO * values.max():
        return None
    if values.min() == 0 and values.max() == 1:  # the groups are bands of the score
        return None
    confidence = 1 - context.analysis.alpha / (partition_count * math.comb(len(values), 2))
    lower_bounds, upper_bounds = rates.compute_bounds(confidence)
    indices = {covered.subgroups[index].name: index for index in np.flatnonzero(is_tested).tolist()}
    low_name = min(indices, key=lambda name: upper_bounds[indices[name]])
    reference_name = context.analysis.find_reference_group(partition)
    high_name = reference_name or max(indices, key=lambda name: lower_bounds[indices[name]])
    if high_name not in indices:
        return None
    low, high = (rates.get_estimate(indices[x]).interval_estimate for x in (low_name, high_name))
    assert low is not None and high is not None
    if low.value >= high.value or not build_ratio_interval(low, high)(confidence)[1] < _MIN_RATIO:
        return None
    low_name = min(indices, key=lambda name: rates.values[indices[name]])
    high_name = reference_name or max(indices, key=lambda name: rates.values[indices[name]])
    low_rate, high_rate = rates.values[[indices[low_name], indices[high_name]]].tolist()
    subject = "The model"
    if not is_tested.all():
        subject = f"Among groups of at least {MIN_GROUP_SIZE} rows, the model"
    return _RateDisparity(
        partition.column,
        low_rate / high_rate,
        f"{subject} predicts {context.format_class_name(class_index)} for "
        f"{format_percent(low_rate)} of the rows where {partition.column} is "
        f"{quote_name(low_name, 40)}, and {format_percent(high_rate)} where it is "
        f"{quote_name(high_name, 40)}",
    )
