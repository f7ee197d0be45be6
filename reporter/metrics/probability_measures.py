"""The measures that interpret scores as probabilities: losses and calibration."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from reporter.arrays import FloatArray
from reporter.metrics.batching import holds_for_any, select
from reporter.metrics.declarations import InputKind, IntervalMethod
from reporter.metrics.inputs import MetricInput
from reporter.metrics.measure import InfluenceFunction, Measure, require_scored_data
from reporter.metrics.rank_measures import ONE_CLASS_REASON, build_step_influence
from reporter.metrics.ranking import Ranking
from reporter.metrics.recalibration import LogisticFit, has_class_overlap
from reporter.metrics.scored_data import ScoredData, sum_in_sorted_order
from reporter.metrics.value import MetricValue, build_ratio_value, compute_where

NOT_PROBABILITIES_REASON = "the scores are not probabilities"
_MIN_MEAN_SCORE = 1e-35  # below it, the variance of O/E would overflow


class ProbabilityMeasure(Measure):
    """A measure that is undefined unless the scores are probabilities."""

    input_kind = InputKind.PROBABILITIES

    def compute(self, metric_input: MetricInput) -> MetricValue:
        scored_data = require_scored_data(metric_input)
        return compute_where(
            scored_data.has_probabilities,
            lambda: self.compute_from_probabilities(scored_data),
            MetricValue(reason=NOT_PROBABILITIES_REASON),
        )

    @abstractmethod
    def compute_from_probabilities(self, scored_data: ScoredData) -> MetricValue: ...


@dataclass(frozen=True, eq=False)
class MeanLoss(ProbabilityMeasure):
    """The mean of `loss`, a function of the probability of each observation's true class."""

    loss: Callable[[FloatArray], FloatArray]
    other_classes_loss: Callable[[ScoredData], FloatArray] | None = None
    # The gamma interval's upper bound includes part of a pseudo-cluster, which suffices for a
    # bounded loss.
    extra_pseudo_clusters: float = 0.0
    interval_method = IntervalMethod.GAMMA
    supports_batches = True

    def compute_from_probabilities(self, scored_data: ScoredData) -> MetricValue:
        if scored_data.positive_class is None:
            losses = self._compute_entry_losses(scored_data)
            total_loss = sum_in_sorted_order(losses, scored_data.weights)
            total_weight = sum_in_sorted_order(np.ones_like(losses), scored_data.weights)
        else:
            total_loss = scored_data.ranking.sum(self._compute_block_losses)
            total_weight = sum(scored_data.ranking.totals)
        # Both losses are 1-Lipschitz in the log odds, so the binning error bounds their error.
        return replace(
            build_ratio_value(total_loss, total_weight, total_weight, ONE_CLASS_REASON),
            error_bound=scored_data.bin_error or None,
        )

    def compute_influence(self, metric_input: MetricInput) -> InfluenceFunction:
        scored_data = require_scored_data(metric_input)
        mean = self.get_estimate(metric_input)
        total_weight = self.get_denominator(metric_input)
        class_count = metric_input.task.class_count
        # Whatever the observed losses, a pseudo-observation may give its true class this low a
        # probability.
        pseudo_loss = self.loss(np.array([0.2 / class_count]))[0]
        if self.other_classes_loss and class_count > 2:
            pseudo_loss *= 2  # the remaining probability goes to one incorrect class
        min_pseudo_square = 2 / class_count * (pseudo_loss / total_weight) ** 2
        min_pseudo_squares = np.full((class_count, *np.shape(total_weight)), min_pseudo_square)
        if scored_data.positive_class is None:
            return InfluenceFunction(
                (self._compute_entry_losses(scored_data) - mean) / total_weight, min_pseudo_squares
            )
        positive_influences = (self.loss(scored_data.steps.scores) - mean) / total_weight
        negative_influences = (self.loss(1 - scored_data.steps.scores) - mean) / total_weight
        influence = build_step_influence(scored_data, positive_influences, negative_influences)
        return replace(
            influence, pseudo_squares=np.maximum(influence.pseudo_squares, min_pseudo_squares)
        )

    def _compute_block_losses(self, block: Ranking) -> FloatArray:
        positive_losses = block.positives * self.loss(block.scores)
        return positive_losses + block.negatives * self.loss(1 - block.scores)

    def _compute_entry_losses(self, scored_data: ScoredData) -> FloatArray:
        losses = self.loss(scored_data.true_class_scores)
        if self.other_classes_loss:
            return losses + self.other_classes_loss(scored_data)
        return losses


class ObservedOverExpected(ProbabilityMeasure):
    """The ratio of the observed to the expected number of positives (O/E)."""

    supports_batches = True

    def compute_from_probabilities(self, scored_data: ScoredData) -> MetricValue:
        ranking = scored_data.ranking
        expected = ranking.sum(lambda block: block.scores * (block.positives + block.negatives))
        total_weight = sum(ranking.totals)
        is_zero = expected < _MIN_MEAN_SCORE * total_weight
        return build_ratio_value(
            ranking.totals[0], select(is_zero, 0.0, expected), total_weight, "every score is 0"
        )

    def compute_influence(self, metric_input: MetricInput) -> InfluenceFunction:
        scored_data = require_scored_data(metric_input)
        expected = self.get_denominator(metric_input)
        negative_influences = -self.get_estimate(metric_input) * scored_data.steps.scores / expected
        return build_step_influence(
            scored_data, negative_influences + 1 / expected, negative_influences
        )


class Recalibration(ProbabilityMeasure):
    """A coefficient of Cox's logistic recalibration: the outcome regressed on logit(score)."""

    fits_slope: bool
    extra_pseudo_clusters = 1.0

    def compute_from_probabilities(self, scored_data: ScoredData) -> MetricValue:
        steps = scored_data.steps
        total_weight = sum(scored_data.ranking.totals)
        coefficients = scored_data.fit_recalibration(self.fits_slope)
        estimate = coefficients.slope if self.fits_slope else coefficients.intercept
        has_estimate = ~np.isnan(estimate)
        reason = "its logistic regression does not converge"
        if holds_for_any(~has_estimate):
            if self.fits_slope:
                overlap_reason = "the two classes’ scores do not overlap"
                reason = select(has_class_overlap(steps), reason, overlap_reason)
            reason = select(steps.has_both_classes, reason, ONE_CLASS_REASON)
        return compute_where(
            has_estimate,
            lambda: MetricValue(estimate, sample_size=total_weight),
            MetricValue(sample_size=total_weight, reason=reason),
        )

    def get_fit(self, metric_input: MetricInput) -> LogisticFit:
        scored_data = require_scored_data(metric_input)
        coefficients = scored_data.fit_recalibration(self.fits_slope)
        return LogisticFit.from_coefficients(
            coefficients, scored_data.steps, scored_data.compute_log_odds()
        )

    def compute_influence(self, metric_input: MetricInput) -> InfluenceFunction:
        scored_data = require_scored_data(metric_input)
        fit = self.get_fit(metric_input)
        # The change in the coefficient for a unit residual at each step.
        leverage: FloatArray | float = 1 / fit.information
        if self.fits_slope:
            leverage = (fit.log_odds - fit.mean_log_odds) / fit.slope_information
        negative_influences = -fit.probabilities * leverage
        return build_step_influence(
            scored_data, negative_influences + leverage, negative_influences
        )


class CalibrationSlope(Recalibration):
    """The slope of the logistic regression."""

    fits_slope = True
    interval_method = IntervalMethod.CALIBRATION_SLOPE
    supports_batches = True


class CalibrationIntercept(Recalibration):
    """The intercept of the logistic regression, with the slope fixed at 1."""

    fits_slope = False
    interval_method = IntervalMethod.CALIBRATION_INTERCEPT
    supports_batches = True
