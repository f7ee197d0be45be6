"""Paired comparisons with each baseline within groups, which the overall comparison can conceal."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from reporter.analysis.baselines import BaselineComparison, build_baseline_comparisons
from reporter.analysis.context import AnalysisContext
from reporter.analysis.effect_sizes import SMALL
from reporter.analysis.output_bands import has_prediction_bands, has_score_bands
from reporter.analysis.partitions import Partition
from reporter.inference.contrast import Contrast
from reporter.inference.standard import WaldStatistic
from reporter.metrics.catalog import METRICS_BY_KEY, Metric
from reporter.schema.partitions import GroupComparison, Interval


@dataclass(frozen=True)
class _GroupDifference:
    """The paired difference in one group or, if `group` is None, its mean over a partition."""

    column: str
    group: str | None
    baseline_name: str
    metric: Metric
    candidate_value: float
    baseline_value: float
    statistic: Contrast | WaldStatistic
    overall_difference: float


def iter_group_comparisons(context: AnalysisContext) -> Iterator[GroupComparison]:
    """Yield the losses to a baseline within groups that the overall difference does not show.

    A loss must be material, and significant after a Bonferroni correction for all groups and
    baselines. Bands of the candidate's own output are skipped, because they restrict the range of
    its scores and not that of the baseline's.
    """
    comparisons = [item for item in build_baseline_comparisons(context) if item.pair]
    differences = [
        difference
        for partition in context.get_partitions("group")
        if comparisons and not (has_prediction_bands(partition) or has_score_bands(partition))
        for comparison in comparisons
        for difference in _iter_group_differences(comparison, partition)
    ]
    for difference in differences:
        if not SMALL.is_reached(difference.candidate_value, difference.baseline_value):
            continue
        statistic = difference.statistic
        lower, upper = statistic.compute_bounds(1 - context.alpha / len(differences))
        if upper < 0 and (
            statistic.compute_bounds(context.confidence)[1] < difference.overall_difference
        ):
            yield GroupComparison(
                slice=difference.column,
                group=difference.group,
                against=difference.baseline_name,
                metric=difference.metric.key,
                candidate=difference.candidate_value,
                baseline=difference.baseline_value,
                difference=Interval(
                    difference.candidate_value - difference.baseline_value, max(lower, -1.0), upper
                ),
                p_value=min(statistic.compute_p_value() * len(differences), 1.0),
            )


def _iter_group_differences(
    comparison: BaselineComparison, partition: Partition
) -> Iterator[_GroupDifference]:
    """Yield each group's difference in ROC AUC, or else in the summary metric, and their mean."""
    metric = METRICS_BY_KEY[comparison.context.task.auc_key]
    if not comparison.has_metric(metric):
        metric = METRICS_BY_KEY[comparison.context.task.summary_key]
    overall = comparison.compute_differences(metric).primary
    if overall.contrast is None or len(partition.subgroups) < 2:
        return
    overall_contrast = overall.contrast

    def build_difference(
        group: str | None, values: Sequence[float], statistic: Contrast | WaldStatistic
    ) -> _GroupDifference:
        return _GroupDifference(
            partition.column,
            group,
            comparison.name,
            metric,
            values[0],
            values[1],
            statistic,
            overall_contrast.difference,
        )

    summaries = []
    for subgroup in partition.subgroups:
        difference = comparison.restrict_to_subgroup(subgroup).compute_differences(metric).primary
        if contrast := difference.contrast:
            assert difference.candidate_value is not None and difference.baseline_value is not None
            values = difference.candidate_value, difference.baseline_value
            size = subgroup.evaluation.estimate_metric(metric).sample_size
            summaries.append((size, contrast.standard_error or 0.0, *values))
            yield build_difference(subgroup.name, values, contrast)
    if len(summaries) < 2:
        return
    sizes, standard_errors, *group_values = np.array(summaries).T
    proportions = sizes / sizes.sum()
    means = [float(proportions @ model_values) for model_values in group_values]
    # The overall variance accounts for clusters that span several groups.
    variance = max(
        float(((proportions * standard_errors) ** 2).sum()),
        (overall_contrast.standard_error or 0.0) ** 2,
    )
    cluster_count = comparison.context.overall_evaluation.rows.cluster_count or math.inf
    statistic = WaldStatistic(means[0] - means[1], variance, cluster_count - 1)
    if not statistic.is_degenerate:
        yield build_difference(None, means, statistic)
