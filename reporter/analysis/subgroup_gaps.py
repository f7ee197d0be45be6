"""Tests for groups and periods that perform significantly worse than their complement."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import filterfalse

import numpy as np

from reporter.analysis.context import AnalysisContext
from reporter.analysis.effect_sizes import SMALL
from reporter.analysis.expected_errors import ErrorModel
from reporter.analysis.gap_adjustment import AdjustedGap, GapAdjuster, compute_complement_recall
from reporter.analysis.model_evaluation import ANSWER_RATE
from reporter.analysis.output_bands import has_prediction_bands
from reporter.analysis.partition_evaluation import EstimateArray
from reporter.analysis.partitions import Partition, Subgroup
from reporter.arrays import BoolArray, FloatArray
from reporter.inference.contrast import Contrast, compare_unpaired
from reporter.inference.estimates import IntervalEstimate
from reporter.inference.intervals import BinomialProportion
from reporter.metrics.batching import Batched, divide
from reporter.metrics.catalog import METRICS_BY_KEY, Metric

_MIN_ERROR_RATE_RATIO = 1.2
_RECALL = METRICS_BY_KEY["sensitivity"]


@dataclass(frozen=True)
class SubgroupGap:
    """A subgroup's value of one metric, compared with the rest of its partition."""

    subgroup: Subgroup
    metric: Metric
    of_class: int | None
    subgroup_value: float
    complement_value: float
    contrast: Contrast
    adjuster: GapAdjuster
    test_count: int = 1  # the number of tests in the Bonferroni correction

    def is_significant(self, confidence: float) -> bool:
        """Return whether the interval of the difference at `confidence` is entirely below 0."""
        return bool(self.contrast.compute_bounds(confidence)[1] < 0)

    @cached_property
    def adjusted(self) -> AdjustedGap:
        """The gap that remains after the adjustment for the subgroup's scores."""
        return self.adjuster.adjust_gap(
            self.subgroup, self.metric, self.of_class, self.complement_value
        )

    def is_unexplained(self, confidence: float) -> bool:
        """Return whether the adjusted gap is material, and significant at `confidence`."""
        return bool(
            _is_material(self.subgroup_value, self.adjusted.expected_value)
        ) and self.adjusted.is_significant(confidence)


@dataclass(frozen=True, eq=False)
class _GapArray:
    """The gaps of a partition's subgroups in one metric. A complement value is NaN if untested."""

    adjuster: GapAdjuster
    metric: Metric
    of_class: int | None
    estimates: EstimateArray
    complement_values: FloatArray
    complement_sizes: FloatArray  # effective sample sizes

    @property
    def is_tested(self) -> BoolArray:
        return ~np.isnan(self.complement_values)

    def list_candidates(self, confidence: float) -> list[int]:
        """Return the indices of the material gaps that can be significant at `confidence`.

        For that, the subgroup's own interval must be below the value of its complement.
        """
        is_candidate = _is_material(self.estimates.values, self.complement_values)
        if is_candidate.any():
            is_candidate &= self.estimates.compute_bounds(confidence)[1] < self.complement_values
        return list(np.flatnonzero(is_candidate).tolist())

    def build_gap(self, index: int) -> SubgroupGap:
        """Return the gap of the subgroup at `index`, which must be tested."""
        estimate = self.estimates.get_estimate(index).interval_estimate
        assert estimate is not None
        value, size = float(self.complement_values[index]), float(self.complement_sizes[index])
        complement = IntervalEstimate(value, BinomialProportion(value, size))
        return SubgroupGap(
            self.adjuster.partition.subgroups[index],
            self.metric,
            self.of_class,
            estimate.value,
            complement.value,
            compare_unpaired(estimate, complement),
            self.adjuster,
        )


def find_significant_gaps(
    context: AnalysisContext, partitions: Sequence[Partition], alpha: float | None = None
) -> list[SubgroupGap]:
    """Return the material gaps, largest first, at significance level `alpha` or the report's.

    The Bonferroni correction covers all metrics of all `partitions` together. Bands of the score
    differ for any model, so a gap between them counts only if the scores do not explain it.
    """
    gap_arrays: list[_GapArray] = []
    test_count = 0
    error_model = ErrorModel(context)
    for partition in filterfalse(has_prediction_bands, partitions):
        adjuster = GapAdjuster(error_model, partition)
        for metric in _select_tested_metrics(context):
            gap_arrays.append(_compute_metric_gaps(adjuster, metric))
            test_count += int(gap_arrays[-1].is_tested.sum())
        if classes := context.task.select_reported_classes(context.overall_evaluation.outcomes):
            gap_arrays += _iter_worst_class_gaps(adjuster)
            test_count += int(np.count_nonzero(partition.evaluation.outcomes.actual[classes]))
    confidence = 1 - (alpha or context.alpha) / max(test_count, 1)
    gaps = (
        replace(gap_array.build_gap(index), test_count=test_count)
        for gap_array in gap_arrays
        for index in gap_array.list_candidates(confidence)
    )
    significant_gaps = [
        gap
        for gap in gaps
        if _is_unexplained_by_class_mix(gap, context)
        and gap.is_significant(confidence)
        and (not gap.adjuster.has_score_bands or gap.is_unexplained(confidence))
    ]
    return sorted(significant_gaps, key=lambda gap: gap.subgroup_value - gap.complement_value)


def _select_tested_metrics(context: AnalysisContext) -> list[Metric]:
    """Return the task's gap metrics, and the answer rate if it is below 1."""
    keys = list(context.task.gap_keys)
    if not context.overall_evaluation.is_fully_answered:
        keys.append(ANSWER_RATE.key)
    return [metric for metric in context.overall_evaluation.list_metrics() if metric.key in keys]


def iter_metric_gaps(adjuster: GapAdjuster, metric: Metric) -> Iterator[SubgroupGap]:
    """Yield the gap in `metric` of each subgroup that has an interval, significant or not."""
    gaps = _compute_metric_gaps(adjuster, metric)
    return map(gaps.build_gap, np.flatnonzero(gaps.is_tested).tolist())


def _compute_metric_gaps(adjuster: GapAdjuster, metric: Metric) -> _GapArray:
    """Return each subgroup's gap from the weighted mean of the other subgroups.

    The others are not pooled, because differences in base rate would inflate a pooled AUC.
    """
    estimates = adjuster.partition.evaluation.estimate_metric(metric)
    overall = adjuster.context.overall_evaluation.estimate_metric(metric)
    complement_values, complement_sizes = np.full((2, estimates.size), np.nan)
    is_tested = estimates.has_interval
    if is_tested.sum() >= 2 and not overall.reason:
        sizes = estimates.sample_sizes[is_tested]
        other_sizes = _sum_others(sizes)
        means = _sum_others(sizes * estimates.values[is_tested]) / other_sizes
        complement_values[is_tested] = np.minimum(means, 1.0)
        # The first size accounts for unequal weights, the second for clusters that span groups.
        variances = _sum_others(sizes**2 / estimates.effective_sample_sizes[is_tested])
        complement_sizes[is_tested] = np.minimum(
            other_sizes**2 / variances,
            overall.effective_sample_size * other_sizes / overall.sample_size,
        )
    return _GapArray(adjuster, metric, None, estimates, complement_values, complement_sizes)


def _sum_others(values: FloatArray) -> FloatArray:
    """Return, for each of the non-negative `values`, the sum of all the others."""
    sums: FloatArray = (values.sum(dtype=np.longdouble) - values).astype(np.float64)
    # Subtracting the largest value may cancel catastrophically.
    sums[values.argmax()] = np.delete(values, values.argmax()).sum(dtype=np.longdouble)
    return sums


def _iter_worst_class_gaps(adjuster: GapAdjuster) -> Iterator[_GapArray]:
    """Yield, by class, the recall gap of each subgroup's worst class, which accuracy conceals."""
    context, evaluation = adjuster.context, adjuster.partition.evaluation
    outcomes = evaluation.outcomes
    complement_sizes, complement_recall = compute_complement_recall(outcomes, context)
    excess_false_negatives = complement_recall * outcomes.actual - outcomes.tp
    standard_deviation = np.sqrt(
        outcomes.actual * (complement_recall * (1 - complement_recall) + SMALL.min_difference)
    )
    worst_classes = divide(excess_false_negatives, standard_deviation).argmax(axis=0)
    for of_class in np.unique(worst_classes).tolist():
        recall = divide(outcomes.tp[of_class], outcomes.actual[of_class], np.nan)
        is_tested = (worst_classes == of_class) & _is_material(recall, complement_recall[of_class])
        overall = context.overall_evaluation.estimate_metric(_RECALL, of_class)
        if not is_tested.any() or overall.reason:
            continue
        class_size = context.overall_evaluation.outcomes.actual[of_class]
        yield _GapArray(
            adjuster,
            _RECALL,
            of_class,
            evaluation.estimate_metric(_RECALL, of_class, is_tested),
            np.where(is_tested, complement_recall[of_class], np.nan),
            overall.effective_sample_size * complement_sizes[of_class] / class_size,
        )


def _is_material(value: Batched, complement_value: Batched) -> Batched:
    """Return whether the gap is large enough both in absolute terms and in error rate ratio."""
    has_higher_error_rate = 1 - value >= _MIN_ERROR_RATE_RATIO * (1 - complement_value)
    return SMALL.is_reached(value, complement_value) & has_higher_error_rate


def _is_unexplained_by_class_mix(gap: SubgroupGap, context: AnalysisContext) -> bool:
    """Return False if the subgroup's class proportions explain its lower accuracy or micro F1."""
    if gap.metric.key == "micro_f1":
        expected = gap.adjusted.expected_value
    elif gap.metric.key == "accuracy":
        _, recall = compute_complement_recall(gap.subgroup.evaluation.outcomes, context)
        expected = float(np.average(recall, weights=gap.subgroup.evaluation.outcomes.actual))
    else:
        return True
    return (
        _is_material(gap.subgroup_value, expected)
        and expected - gap.subgroup_value >= (gap.complement_value - gap.subgroup_value) / 2
    )
