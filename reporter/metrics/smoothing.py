"""A smooth calibration curve: a logistic regression on a natural cubic spline of logit(score)."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from reporter.arrays import FloatArray
from reporter.metrics.ranking import Ranking
from reporter.metrics.scored_data import clip_probabilities

_MAX_POOL_COUNT = 1_000
_MAX_ITERATIONS = 100
_STEP_TOLERANCE = 1e-10
_MAX_STEP = 2.0  # in log odds
# Harrell's quantiles of the knots, by the minimum effective size of the smaller class.
_KNOT_QUANTILES = {
    1_000: (0.05, 0.275, 0.5, 0.725, 0.95),
    100: (0.05, 0.35, 0.65, 0.95),
    10: (0.1, 0.5, 0.9),
}
_RANGE_QUANTILES = (0.005, 0.995)  # the curve is not drawn over the most extreme scores


@dataclass(frozen=True)
class SplineFit:
    """The fitted log odds of the positive class, as a function of the score."""

    knots: FloatArray  # in log odds
    coefficients: FloatArray
    covariance: FloatArray
    score_range: tuple[float, float]

    def predict_band(self, scores: FloatArray, critical_value: float) -> FloatArray:
        """Return three rows: the fitted proportion at each of `scores`, and its Wald bounds."""
        basis = _build_basis(special.logit(clip_probabilities(scores)), self.knots)
        margins = critical_value * np.sqrt((basis @ self.covariance * basis).sum(axis=1))
        return np.asarray(special.expit(basis @ self.coefficients + np.outer([0, -1, 1], margins)))


def fit_calibration_spline(ranking: Ranking, observation_weight: float) -> SplineFit | None:
    """Fit the spline to probabilities, or return None if a class or the scores are too few.

    One effective observation has `observation_weight`. Firth's penalty keeps the fit finite where
    the scores separate the classes.
    """
    class_size = min(ranking.totals) / observation_weight
    quantiles = next((item for size, item in _KNOT_QUANTILES.items() if class_size >= size), None)
    interior_scores = ranking.scores[(ranking.scores > 0) & (ranking.scores < 1)]
    if quantiles is None or len(interior_scores) <= len(quantiles):
        return None
    # A score of exactly 0 or 1 has infinite log odds, so it joins the nearest other score.
    scores = clip_probabilities(ranking.scores.clip(interior_scores[-1], interior_scores[0]))
    log_odds = special.logit(scores)
    weights = (ranking.positives + ranking.negatives) / observation_weight
    # The tolerance keeps rounding error in a sum of weights from selecting another score.
    levels = np.array([*quantiles, *_RANGE_QUANTILES]) * (1 - 1e-9)
    *knot_values, low, high = np.quantile(log_odds, levels, weights=weights, method="inverted_cdf")
    knots = np.unique(knot_values)
    if len(knots) < 2:
        return None
    starts = np.arange(0, len(weights), -(-len(weights) // _MAX_POOL_COUNT))
    trials = np.add.reduceat(weights, starts)
    events = np.add.reduceat(ranking.positives, starts) / observation_weight
    basis = (
        np.add.reduceat(_build_basis(log_odds, knots) * weights[:, None], starts) / trials[:, None]
    )
    coefficients = np.zeros(len(knots))
    for _ in range(_MAX_ITERATIONS):
        fitted = special.expit(basis @ coefficients)
        information = trials * fitted * (1 - fitted)
        covariance = np.linalg.pinv(basis.T * information @ basis, hermitian=True)
        leverage = information * (basis @ covariance * basis).sum(axis=1)
        step = covariance @ basis.T @ (events - trials * fitted + leverage * (0.5 - fitted))
        change = float(np.sqrt(np.average((basis @ step) ** 2, weights=trials)))
        coefficients += step * _MAX_STEP / max(change, _MAX_STEP)
        if change < _STEP_TOLERANCE:
            # The range is rounded outwards, so that it reveals no row's score.
            low, high = special.expit([np.floor(low * 10) / 10, np.ceil(high * 10) / 10]).tolist()
            return SplineFit(knots, coefficients, covariance, (low, high))
    return None


def _build_basis(values: FloatArray, knots: FloatArray) -> FloatArray:
    """Return the truncated power basis of a natural cubic spline, with one column per knot."""
    span = knots[-1] - knots[0]
    values, knots = (values - knots[0]) / span, (knots - knots[0]) / span
    cubes = (values[:, None] - knots).clip(0) ** 3
    ratios = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    return np.column_stack([np.ones(len(values)), values, ratios[:, :-1] - ratios[:, -1:]])
