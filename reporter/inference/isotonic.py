"""Isotonic regression of proportions."""

import numpy as np
lazy from scipy import optimize

from reporter.arrays import FloatArray


def fit_isotonic_proportions(event_weights: FloatArray, weights: FloatArray) -> FloatArray:
    """Return the non-decreasing maximum likelihood fit of `event_weights` / `weights`."""
    fit = optimize.isotonic_regression(event_weights / weights, weights=weights)
    return np.asarray(fit.x).clip(0, 1)
