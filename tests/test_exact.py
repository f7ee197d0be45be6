"""Clopper–Pearson bounds, compared with R and with the binomial tails that define them."""

import numpy as np
import pytest
from scipy import stats

import reporter
from reporter.inference.binomial import compute_clopper_pearson_interval

COUNTS = [0, 1, 2, 17, 500, 998, 999, 1000, 1001, 4545]


def test_interval_with_999_errors_matches_r():
    matrix = reporter.from_table([[4545, 500], [499, 4545]], rows="prediction")
    assert "95% CI : (0.895, 0.9067)" in matrix.to_text()


@pytest.mark.parametrize("confidence", [0.95, 0.999])
@pytest.mark.parametrize("count", COUNTS)
def test_binomial_tail_at_each_bound_equals_half_alpha(count, confidence):
    other_counts = np.unique([*COUNTS[1:], *np.geomspace(1, 1e7, 150).astype(int)])
    trials = np.tile(count + other_counts, 2)
    successes = np.concatenate([np.full(len(other_counts), count), other_counts])
    bounds = [
        compute_clopper_pearson_interval(k, n, confidence)
        for k, n in zip(successes, trials, strict=True)
    ]
    lower, upper = np.array(bounds).T
    tail = pytest.approx((1 - confidence) / 2, rel=1e-5)
    assert stats.binom.sf(successes - 1, trials, lower)[successes > 0] == tail
    assert stats.binom.cdf(successes, trials, upper)[successes < trials] == tail
    assert not lower[successes == 0].any()
    assert (upper[successes == trials] == 1).all()
