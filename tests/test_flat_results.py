"""`Report.to_dict` with per-class values and bounds."""

import math
import re

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import f1_score

from helpers import INJECTION_STRINGS, evaluate, expand_table

MLFLOW_KEY_PATTERN = re.compile(r"[\w\-. ]{1,250}")


@pytest.mark.parametrize("table", [[[6, 4], [2, 8]], [[6, 4, 1], [2, 8, 0], [3, 1, 5]]])
def test_per_class_values_and_bounds(table):
    labels = expand_table(table)
    report = evaluate(**labels)
    values = report.to_dict(per_class=True, bounds=True)
    for k, f1 in enumerate(f1_score(labels["reference"], labels["prediction"], average=None)):
        assert values[f"f1.class.{k}"] == pytest.approx(f1)
        interval = binomtest(table[k][k], sum(table[k])).proportion_ci()
        assert values[f"sensitivity.class.{k}.lower"] == pytest.approx(interval.low)
    assert values["accuracy.upper"] == report["accuracy"].upper
    assert report.to_dict() == {key: value for key, value in values.items() if "." not in key}


def test_keys_are_valid_and_distinct_for_any_class_names():
    names = ["a/b", "a_b", "a.b", "a", "a.lower", "lower", "Cat", "cat", "..", "猫", "x" * 300]
    names += ["x" * 301, "𠀀" * 90, *INJECTION_STRINGS]
    labels = np.repeat(names, 3)
    report = evaluate(reference=labels, prediction=np.roll(labels, 1), levels=names)
    values = report.to_dict(per_class=True, bounds=True)
    assert all(MLFLOW_KEY_PATTERN.fullmatch(key) and len(key.encode()) < 256 for key in values)
    assert all(map(math.isfinite, values.values()))
    keys = {key.casefold() for key in values if key.startswith("sensitivity.class.")}
    assert len(keys) == 3 * len(report.record.classes)
    assert "sensitivity.class.猫" in keys
