"""The measures that depend only on the order of the scores."""

import math
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np
from scipy import special

from reporter.arrays import FloatArray
from reporter.metrics.batching import (
    Batched,
    add_group_axis,
    divide,
    map_groups,
    maximum,
    minimum,
    select,
    sqrt,
    sum_items,
    sum_products,
    take_items,
    to_float,
)
from reporter.metrics.declarations import InputKind, IntervalMethod
from reporter.metrics.inputs import MetricInput
from reporter.metrics.measure import (
    InfluenceFunction,
    Measure,
    ProportionMeasure,
    StepInfluences,
    TrialIndicators,
    require_scored_data,
)
from reporter.metrics.ranking import Ranking
from reporter.metrics.scored_data import ScoredData, sum_in_sorted_order
from reporter.metrics.value import (
    MetricValue,
    build_ratio_value,
    compute_where,
    format_average_note,
)

ONE_CLASS_REASON = "the reference has only one class"
_WORST_CASE_WEIGHT = 0.3
_MAX_KS_STATISTIC = 1 - 1e-12
# Shrinks the bias, because a peak that is sharper than the binormal model's is less biased.
_KS_BIAS_SHRINKAGE = 0.7
_KOLMOGOROV_MEAN = math.sqrt(math.pi / 2) * math.log(2)
# Siegmund's correction for the maximum of a discretely observed random walk, in step deviations.
_SIEGMUND_CORRECTION = 0.5826


def build_step_influence(
    scored_data: ScoredData, positive: FloatArray, negative: FloatArray
) -> InfluenceFunction:
    """Return the influence function, given each class's influence at each step.

    A pseudo-observation of one class is assumed to have the score distribution of the other class.
    """
    steps = scored_data.steps
    positives, negatives = steps.totals
    positive_distribution = divide(steps.positives, positives, divide(steps.negatives, negatives))
    negative_distribution = divide(steps.negatives, negatives, positive_distribution)
    negative_square = sum_products(positive_distribution, negative**2)
    positive_square = sum_products(negative_distribution, positive**2)
    influences = StepInfluences(scored_data, positive, negative)
    return InfluenceFunction(influences, np.array([negative_square, positive_square]))


class RankMeasure(Measure):
    """A one-vs-rest measure of a ranking."""

    per_class = True
    input_kind = InputKind.SCORES
    compares_classes = True
    # Near the optimum, the beta interval already extends far in the other direction.
    extra_pseudo_clusters = 0.0


class RocAuc(RankMeasure):
    """The Mann–Whitney estimate of ROC AUC, with ties counted as half.

    Its influences are DeLong's structural components.
    """

    supports_batches = True

    def compute(self, metric_input: MetricInput) -> MetricValue:
        scored_data = require_scored_data(metric_input)
        positives, negatives = scored_data.ranking.totals
        pair_count = positives * negatives
        concordant_pairs = scored_data.ranking.count_concordant_pairs()
        value = build_ratio_value(
            minimum(concordant_pairs, pair_count),
            pair_count,
            positives + negatives,
            ONE_CLASS_REASON,
        )
        if (
            scored_data.bin_error and value.estimate is not None
        ):  # a pair within one bin may be in either order
            tied_pairs = scored_data.ranking.sum(lambda block: block.positives * block.negatives)
            return replace(value, error_bound=tied_pairs / pair_count / 2)
        return value

    def compute_influence(self, metric_input: MetricInput) -> InfluenceFunction:
        scored_data = require_scored_data(metric_input)
        auc = self.get_estimate(metric_input)
        steps = scored_data.steps
        positives, negatives = steps.totals
        positive_influences = (steps.count_negatives_below() / negatives - auc) / positives
        negative_influences = (steps.count_positives_above() / positives - auc) / negatives
        # A pseudo-observation has a uniform rank among the other class. If that class is mostly
        # tied, only the influence of the tie is observed, and the pseudo-observation may be on
        # either side.
        uniform_rank_square = 1 / 12 + (auc - 0.5) ** 2
        negative_square = (
            uniform_rank_square + _compute_tie_correction(steps.positives)
        ) / negatives**2
        positive_square = (
            uniform_rank_square + _compute_tie_correction(steps.negatives)
        ) / positives**2
        pseudo_squares = np.array([negative_square, positive_square])
        return InfluenceFunction(
            StepInfluences(scored_data, positive_influences, negative_influences), pseudo_squares
        )


@dataclass(frozen=True, eq=False)
class Gini(RankMeasure):
    """The Gini coefficient (Somers' D): 2 × ROC AUC − 1."""

    auc: RocAuc
    supports_batches = True

    def compute(self, metric_input: MetricInput) -> MetricValue:
        auc = self.auc.evaluate(metric_input)
        if auc.estimate is None:
            return auc
        error_bound = None if auc.error_bound is None else 2 * auc.error_bound
        return replace(
            auc,
            estimate=2 * auc.estimate - 1,
            numerator=None,
            denominator=None,
            error_bound=error_bound,
        )

    def compute_influence(self, metric_input: MetricInput) -> InfluenceFunction:
        auc_influence = self.auc.compute_influence(metric_input)
        influences = auc_influence.values
        assert isinstance(influences, StepInfluences)
        doubled = StepInfluences(
            influences.scored_data, 2 * influences.positive, 2 * influences.negative
        )
        return InfluenceFunction(doubled, 4 * auc_influence.pseudo_squares)


class PartialRocAuc(RankMeasure):
    """The area under the ROC curve up to `max_fpr`, with McClish's standardization."""

    interval_method = IntervalMethod.PARTIAL_AUC
    supports_batches = True

    def compute_minimum(self, metric_input: MetricInput) -> float:
        """Return the standardized value of an area of 0."""
        max_fpr = metric_input.task.max_fpr
        assert max_fpr is not None
        return 1 - _compute_mcclish_scale(max_fpr) * max_fpr

    def compute(self, metric_input: MetricInput) -> MetricValue:
        scored_data, max_fpr = require_scored_data(metric_input), metric_input.task.max_fpr
        assert max_fpr is not None
        ranking = scored_data.ranking
        positives, negatives = ranking.totals
        scale = _compute_mcclish_scale(max_fpr)

        def compute_area() -> MetricValue:
            area = ranking.sum(lambda block: block.positives * _clip_segments(block, max_fpr)[1])
            error_bound = None
            if scored_data.bin_error:  # a pair within one bin may be in either order
                tied_pairs = ranking.sum(lambda block: block.positives * block.negatives)
                error_bound = scale * tied_pairs / (positives * negatives)
            return MetricValue(
                1 - scale * maximum(max_fpr - area / positives, 0),
                sample_size=positives + negatives,
                error_bound=error_bound,
            )

        undefined = MetricValue(sample_size=positives + negatives, reason=ONE_CLASS_REASON)
        return compute_where(ranking.has_both_classes, compute_area, undefined)

    def compute_influence(self, metric_input: MetricInput) -> InfluenceFunction:
        scored_data, max_fpr = require_scored_data(metric_input), metric_input.task.max_fpr
        assert max_fpr is not None
        steps = scored_data.steps
        positives, negatives = steps.totals
        scale = _compute_mcclish_scale(max_fpr)
        fractions, areas = _clip_segments(steps, max_fpr)
        area = sum_products(steps.positives, areas) / positives
        # A negative observation lowers the area of each positive below it that is within the range.
        in_range = steps.positives * fractions / positives
        outranked = _compute_reverse_cumsum(in_range) - in_range * (1 - fractions / 2)
        mean_outranked = sum_products(steps.negatives, outranked) / negatives
        influences = StepInfluences(
            scored_data,
            scale * (areas - area) / positives,
            scale * (mean_outranked - outranked) / negatives,
        )
        # A pseudo-positive is at either end of the range. A pseudo-negative has a uniform rank
        # among the positives within it.
        positive_square = (area**2 + (max_fpr - area) ** 2) / 2 / positives**2
        negative_square = (sum_items(in_range) / negatives) ** 2 / 3
        return InfluenceFunction(
            influences, scale**2 * np.array([negative_square, positive_square])
        )


class AveragePrecision(RankMeasure):
    """The area under the precision–recall curve as a step sum, without interpolation."""

    extra_pseudo_clusters = 2.0
    supports_batches = True

    def compute(self, metric_input: MetricInput) -> MetricValue:
        scored_data = require_scored_data(metric_input)
        ranking = scored_data.ranking
        positives, _ = ranking.totals

        def compute_area() -> MetricValue:
            area = ranking.sum(lambda block: block.positives * block.tp / (block.tp + block.fp))
            value = build_ratio_value(
                minimum(area, positives), positives, positives, ONE_CLASS_REASON
            )
            if not scored_data.bin_error:
                return value
            return replace(value, error_bound=ranking.sum(_compute_precision_ranges) / positives)

        undefined = MetricValue(sample_size=positives, reason=ONE_CLASS_REASON)
        return compute_where(ranking.has_both_classes, compute_area, undefined)

    def compute_influence(self, metric_input: MetricInput) -> InfluenceFunction:
        scored_data = require_scored_data(metric_input)
        area = self.get_estimate(metric_input)
        steps = scored_data.steps
        positives, _ = steps.totals
        cumulative_weights = steps.tp + steps.fp
        precision = steps.tp / cumulative_weights
        # An observation changes the precision at every positive with an equal or lower score.
        precision_gains = _compute_reverse_cumsum(
            steps.positives * (1 - precision) / cumulative_weights
        )
        precision_losses = _compute_reverse_cumsum(steps.positives * precision / cumulative_weights)
        influences = StepInfluences(
            scored_data,
            (precision - area + precision_gains) / positives,
            -precision_losses / positives,
        )
        # A pseudo-positive may rank first or last, and a pseudo-negative among the positives. Both
        # are worst cases, so each gets a fractional weight.
        positive_square = maximum(area, 1 - area) ** 2 / positives**2
        negative_square = sum_products(steps.positives / positives, influences.negative**2)
        pseudo_squares = _WORST_CASE_WEIGHT * np.array([negative_square, positive_square])
        return InfluenceFunction(
            influences, pseudo_squares, partial(_estimate_average_precision_bias, steps)
        )


class KolmogorovSmirnov(RankMeasure):
    """The one-sided two-sample Kolmogorov–Smirnov statistic: the maximum of TPR − FPR.

    Scores that rank the negative class above the positive class have a statistic of 0.
    """

    extra_pseudo_clusters = 1.0
    supports_batches = True

    def compute(self, metric_input: MetricInput) -> MetricValue:
        ranking = require_scored_data(metric_input).ranking
        total_weight = sum(ranking.totals)

        def compute_statistic() -> MetricValue:
            maxima = (_compute_rate_differences(x).max(axis=0) for x in ranking.iter_blocks())
            return MetricValue(to_float(reduce(maximum, maxima, 0.0)), sample_size=total_weight)

        undefined = MetricValue(sample_size=total_weight, reason=ONE_CLASS_REASON)
        return compute_where(ranking.has_both_classes, compute_statistic, undefined)

    def compute_influence(self, metric_input: MetricInput) -> InfluenceFunction:
        scored_data = require_scored_data(metric_input)
        steps = scored_data.steps
        positives, negatives = steps.totals
        rate_differences = _compute_rate_differences(steps)
        max_index = rate_differences.round(12).argmax(axis=0, keepdims=True)
        tp, fp, statistic = (
            take_items(values, max_index)[0] for values in (steps.tp, steps.fp, rate_differences)
        )
        is_above = add_group_axis(np.arange(len(steps.scores)), steps.scores) <= max_index
        positive_influences = (is_above - tp / positives) / positives
        negative_influences = (fp / negatives - is_above) / negatives
        influence = build_step_influence(scored_data, positive_influences, negative_influences)
        return replace(influence, bias=partial(_estimate_ks_bias, steps, abs(statistic)))


@dataclass(frozen=True, eq=False)
class MacroRankAverage(Measure):
    """The unweighted mean of a one-vs-rest measure, over the classes for which it is defined."""

    class_measure: RankMeasure
    input_kind = InputKind.SCORES
    compares_classes = True
    extra_pseudo_clusters = 0.0
    supports_batches = True

    def compute(self, metric_input: MetricInput) -> MetricValue:
        class_values = self._evaluate_classes(metric_input).values()
        defined_count = sum(value.is_defined for value in class_values)
        total_weight = sum(require_scored_data(metric_input.get_one_vs_rest(0)).ranking.totals)
        average = build_ratio_value(
            sum(select(value.is_defined, value.estimate, 0.0) for value in class_values),
            defined_count,
            select(defined_count > 0, total_weight, 0),
            ONE_CLASS_REASON,
        )
        note = map_groups(format_average_note, defined_count, metric_input.task.class_count)
        return replace(average, note=select(average.is_defined, note, None))

    def compute_influence(self, metric_input: MetricInput) -> InfluenceFunction:
        influences = np.zeros(require_scored_data(metric_input).reference.shape)
        pseudo_squares = np.zeros((metric_input.task.class_count, *influences.shape[1:]))
        biases = []
        for class_index, value in self._evaluate_classes(metric_input).items():
            class_influence = self.class_measure.compute_influence(
                metric_input.get_one_vs_rest(class_index)
            )
            assert isinstance(class_influence.values, StepInfluences)
            is_defined = value.is_defined
            influences += select(is_defined, class_influence.values.expand_to_entries(), 0.0)
            pseudo_squares[class_index] = select(
                is_defined, sum_items(class_influence.pseudo_squares), 0.0
            )
            if class_influence.bias:
                biases.append((class_index, is_defined, class_influence.bias))
        defined_count = self.get_denominator(metric_input)
        if metric_input.task.is_multilabel:
            pseudo_squares = self._adjust_for_labels(pseudo_squares, metric_input)

        def compute_bias(observation_weights: FloatArray) -> Batched:
            class_biases = (
                select(is_defined, bias(observation_weights[[i, i]]), 0.0)
                for i, is_defined, bias in biases
            )
            return sum(class_biases) / defined_count

        return InfluenceFunction(
            influences / defined_count, pseudo_squares / defined_count**2, compute_bias
        )

    def _adjust_for_labels(self, squares: FloatArray, metric_input: MetricInput) -> FloatArray:
        """Return the pseudo-observations' `squares` for the mean over many labels.

        As for counts, an error is as probable as observed if there are many labels. The most
        influential label keeps all the pseudo-observations that it has on its own.
        """
        error_rate = 1 - (self.evaluate(metric_input).estimate or 0)
        scale = 2 * error_rate + (1 - 2 * error_rate) * 2 / self.get_denominator(metric_input)
        scales: FloatArray = np.full(len(squares), min(scale, 1.0))
        scales[squares.argmax()] = 1 + 2 * self.class_measure.extra_pseudo_clusters
        return squares * scales

    def _evaluate_classes(self, metric_input: MetricInput) -> dict[int, MetricValue]:
        """Return the value of each class for which it is defined, by class index."""
        values = (
            self.class_measure.evaluate(metric_input.get_one_vs_rest(class_index))
            for class_index in range(metric_input.task.class_count)
        )
        return {index: value for index, value in enumerate(values) if value.estimate is not None}


@dataclass(frozen=True, eq=False)
class TopKAccuracy(ProportionMeasure):
    """Top-k accuracy. A tie at rank `k` counts as its expectation under random tie-breaking."""

    k: int
    input_kind = InputKind.SCORES
    supports_batches = True

    @property
    def min_class_count(self) -> int:
        return self.k + 1

    def compute(self, metric_input: MetricInput) -> MetricValue:
        weights = require_scored_data(metric_input).weights
        trials = self.compute_trials(metric_input)
        total_weight = sum_in_sorted_order(trials.trial, weights)
        return build_ratio_value(
            sum_in_sorted_order(trials.success, weights),
            total_weight,
            total_weight,
            ONE_CLASS_REASON,
        )

    def compute_trials(self, metric_input: MetricInput) -> TrialIndicators:
        higher_count, tied_count = require_scored_data(metric_input).true_class_rank_counts
        credit = ((self.k - higher_count) / tied_count).clip(0, 1)
        return TrialIndicators(np.ones_like(credit), credit)


def _compute_tie_correction(weights: FloatArray) -> Batched:
    """Return the proportion of the rank variance that ties remove."""
    proportions = weights / sum_items(weights)
    return sum_products(proportions**2, proportions)


def _clip_segments(ranking: Ranking, max_fpr: float) -> tuple[FloatArray, FloatArray]:
    """Return the fraction of each ROC segment below `max_fpr`, and its area per unit of TPR."""
    negatives = ranking.totals[1]
    widths = ranking.negatives / negatives
    remaining = max_fpr - (ranking.fp - ranking.negatives) / negatives
    # The tolerance excludes a vertical segment at `max_fpr`, whatever the rounding error.
    is_vertical_in_range = (remaining > 1e-12 * max_fpr).astype(np.float64)
    fractions = np.divide(
        remaining.clip(0, widths), widths, out=is_vertical_in_range, where=widths > 0
    )
    return fractions, fractions * (remaining - fractions * widths / 2)


def _compute_mcclish_scale(max_fpr: float) -> float:
    """Return the factor that maps the partial areas of chance and of a perfect model 0.5 apart."""
    return 1 / (max_fpr * (2 - max_fpr))


def _compute_rate_differences(ranking: Ranking) -> FloatArray:
    """Return the true positive rate minus the false positive rate at each score."""
    positives, negatives = ranking.totals
    return np.asarray(ranking.tp / positives - ranking.fp / negatives)


def _estimate_average_precision_bias(steps: Ranking, observation_weights: FloatArray) -> Batched:
    """Return the bias from counting each positive in the precision at its own score."""
    cumulative_weights = steps.tp + steps.fp
    self_proportions = np.minimum(observation_weights[1] / cumulative_weights, 1)
    return (
        sum_products(steps.positives, steps.fp / cumulative_weights * self_proportions)
        / steps.totals[0]
    )


def _estimate_ks_bias(
    steps: Ranking, statistic: Batched, observation_weights: FloatArray
) -> Batched:
    """Return the upward bias of the Kolmogorov–Smirnov statistic, a maximum of noisy differences.

    Near its maximum, the difference is a parabola plus a random walk, so Chernoff's distribution
    applies. The parabola is that of the binormal model. Ties reduce the number of candidate
    thresholds.
    """
    positives, negatives = steps.totals
    inverse_negative_count, inverse_positive_count = observation_weights / [negatives, positives]
    variance = inverse_negative_count + inverse_positive_count
    half_distance = to_float(special.ndtri((1 + minimum(statistic, _MAX_KS_STATISTIC)) / 2))
    density = np.exp(-(half_distance**2) / 2) / math.sqrt(2 * math.pi)
    # With no separation, the difference is a Brownian bridge, whose maximum has Kolmogorov's
    # distribution.
    bridge_bias = _KOLMOGOROV_MEAN * sqrt(variance)
    chernoff_bias = divide(density * variance**2, half_distance, math.inf) ** (1 / 3)

    positive_proportions = steps.positives / positives
    negative_proportions = steps.negatives / negatives
    step_variances = (
        positive_proportions * inverse_positive_count
        + negative_proportions * inverse_negative_count
    )
    step_deviation = sqrt(
        sum_products(step_variances, positive_proportions + negative_proportions) / 2
    )
    bias = _KS_BIAS_SHRINKAGE * maximum(
        minimum(chernoff_bias, bridge_bias) - _SIEGMUND_CORRECTION * step_deviation, 0.0
    )
    threshold_count = maximum(sum_items(steps.positives + steps.negatives > 0) - 1, 1)
    return bias * (1 - 1 / threshold_count)  # a single threshold has no selection bias


def _compute_reverse_cumsum(values: FloatArray) -> FloatArray:
    return np.cumsum(values[::-1], axis=0)[::-1]


def _compute_precision_ranges(block: Ranking) -> FloatArray:
    """Return the range of each bin's sum of precisions over all orders of its observations."""

    def compute_precision(tp: FloatArray, fp: FloatArray) -> FloatArray:
        proportions: FloatArray = np.divide(tp, tp + fp, out=np.ones_like(tp), where=tp + fp > 0)
        return proportions

    max_precision = compute_precision(block.tp, block.fp - block.negatives)
    min_precision = compute_precision(block.tp - block.positives, block.fp)
    return block.positives * (max_precision - min_precision)
