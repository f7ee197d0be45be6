"""Ordering, rounding, equality and repr of `Result`."""

import copy
import math

import numpy as np
import pytest

from helpers import evaluate


@pytest.fixture(scope="module")
def report():
    """TP 8, FN 2, FP 4 and TN 6: sensitivity 0.8, specificity 0.6 and precision 2/3."""
    return evaluate(reference=[1] * 10 + [0] * 10, prediction=[1] * 8 + [0] * 8 + [1] * 4)


@pytest.mark.parametrize("number_type", [float, np.float64])
def test_result_compares_as_its_estimate_as_either_operand(number_type, report):
    result, limit = report["sensitivity"], number_type(0.8)
    assert [result < limit, result <= limit, result > limit, result >= limit] == [0, 1, 0, 1]
    assert [limit < result, limit <= result, limit > result, limit >= result] == [0, 1, 0, 1]
    assert 0 < result < 1


def test_results_sort_and_round_as_their_estimates(report):
    results = [report["precision"], report["sensitivity"], report["specificity"]]
    assert [round(result, 3) for result in sorted(results)] == [0.6, 0.667, 0.8]
    assert max(results) is report["sensitivity"]
    assert round(report["precision"]) == 1
    with pytest.raises(TypeError):
        sorted([report["f1"], "0.5"])


def test_undefined_result_behaves_as_nan():
    result = evaluate(reference=[0, 1] * 5, prediction=[0] * 10)["precision"]
    assert not any([result < 0.5, result <= 0.5, result > 0.5, result >= 0.5])
    assert math.isnan(round(result, 3))
    assert repr(result).startswith("Result(metric='precision', estimate=None, ci=None, reason=")


def test_equality_and_hashing_use_every_field(report):
    result = report["sensitivity"]
    renamed = copy.replace(result, metric="other")
    assert result == copy.replace(result)
    assert result != renamed
    assert result != 0.8
    assert len({result, copy.replace(result), renamed}) == 2


def test_repr_is_one_line(report):
    # R: binom.test(8, 10)$conf.int is 0.4439045 to 0.9747893.
    expected = "Result(metric='sensitivity', estimate=0.8, ci=(0.443905, 0.974789))"
    assert repr(report["sensitivity"]) == expected
    assert "\n" not in repr(copy.replace(report["f1"], group="two\nlines"))
