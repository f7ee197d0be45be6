"""Cox's logistic recalibration: a logistic regression of the outcome on logit(score)."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from reporter.arrays import BoolArray, FloatArray
from reporter.metrics.batching import (
    Batched,
    divide,
    holds_for_any,
    maximum,
    select,
    sqrt,
    sum_items,
    sum_products,
    to_float,
)
from reporter.metrics.ranking import Ranking

_MAX_ITERATIONS = 100
_STEP_TOLERANCE = 1e-6  # the next Newton step would be about its square
_MAX_STEP_NORM = 2.0  # in log odds; an undamped step far from the optimum can overshoot


@dataclass(frozen=True)
class LogisticCoefficients:
    """The coefficients, which are NaN if the regression has no solution or does not converge."""

    intercept: Batched
    slope: Batched


@dataclass(frozen=True)
class LogisticFit:
    """The fitted probabilities and Fisher information of given coefficients on a ranking."""

    log_odds: FloatArray  # logit(score) at each step
    probabilities: FloatArray
    weights: FloatArray  # each step's contribution to `information`
    information: Batched  # the Fisher information of the intercept
    mean_log_odds: Batched  # the point at which slope and intercept are uncorrelated
    slope_information: Batched  # the Fisher information of the slope

    @classmethod
    def from_coefficients(
        cls, coefficients: LogisticCoefficients, steps: Ranking, log_odds: FloatArray
    ) -> LogisticFit:
        fitted = special.expit(coefficients.intercept + coefficients.slope * log_odds)
        weights = (steps.positives + steps.negatives) * fitted * (1 - fitted)
        information = sum_items(weights)
        mean_log_odds = divide(sum_products(weights, log_odds), information)
        slope_information = sum_products(weights, (log_odds - mean_log_odds) ** 2)
        return cls(log_odds, fitted, weights, information, mean_log_odds, slope_information)

    @property
    def log_information_slope(self) -> Batched:
        """The derivative of log(`information`) by the intercept, from −1 to 1."""
        return sum_products(self.weights, 1 - 2 * self.probabilities) / self.information


def fit_logistic_regression(
    steps: Ranking, log_odds: FloatArray, fits_slope: bool
) -> LogisticCoefficients:
    """Return the maximum likelihood coefficients by damped Newton steps.

    With `fits_slope`, it starts from the intercept-only model. Otherwise the slope is fixed at 1.
    """
    positives, negatives = steps.totals
    weights = steps.positives + steps.negatives
    is_active = has_class_overlap(steps) if fits_slope else steps.has_both_classes
    intercept, slope = 0.0, 1.0
    if fits_slope:
        intercept, slope = to_float(np.log(select(is_active, divide(positives, negatives), 1))), 0.0
    has_converged = False
    for _ in range(_MAX_ITERATIONS):
        fit = LogisticFit.from_coefficients(LogisticCoefficients(intercept, slope), steps, log_odds)
        is_active = is_active & ((fit.slope_information if fits_slope else fit.information) > 0)
        if not holds_for_any(is_active):
            break
        residuals = steps.positives - weights * fit.probabilities
        intercept_step = sum_items(residuals) / fit.information
        slope_step = 0.0
        if fits_slope:
            slope_step = (
                sum_products(residuals, log_odds - fit.mean_log_odds) / fit.slope_information
            )
        step_norm = to_float(
            np.hypot(intercept_step, slope_step * sqrt(fit.slope_information / fit.information))
        )
        damping = _MAX_STEP_NORM / maximum(step_norm, _MAX_STEP_NORM)
        intercept += select(
            is_active, damping * (intercept_step - slope_step * fit.mean_log_odds), 0.0
        )
        slope += select(is_active, damping * slope_step, 0.0)
        has_converged |= is_active & (step_norm < _STEP_TOLERANCE)
        is_active = is_active & (step_norm >= _STEP_TOLERANCE)
        if not holds_for_any(is_active):
            break
    return LogisticCoefficients(
        select(has_converged, intercept, math.nan), select(has_converged, slope, math.nan)
    )


def has_class_overlap(steps: Ranking) -> Batched:
    """Return whether the classes' score ranges overlap, so that the fitted slope is finite."""
    has_positive, has_negative = steps.positives > 0, steps.negatives > 0

    def has_higher_score(is_first: BoolArray, is_second: BoolArray) -> Batched:
        return (np.logical_or.accumulate(is_first)[:-1] & is_second[1:]).any(axis=0)

    return has_higher_score(has_positive, has_negative) & has_higher_score(
        has_negative, has_positive
    )
