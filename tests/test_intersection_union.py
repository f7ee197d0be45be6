"""A rule on several baselines holds if it holds against each one alone."""

import pandas as pd
import pytest

import reporter
from helpers import FIXTURES, evaluate

ROWS = pd.read_csv(FIXTURES / "survey.csv")
BASELINES = {name: {"prediction": "old", "score": "old_score"} for name in "abc"}


@pytest.mark.parametrize("interval_method", ["default", "standard"])
@pytest.mark.parametrize("metric", ["accuracy", "roc_auc"])
def test_rule_is_not_corrected_for_the_number_of_baselines(metric, interval_method, tmp_path):
    options = {"score": "score", "interval_method": interval_method}

    def get_lower_bound(report):
        return next(row.lower for row in report.record.comparison if row.metric == metric)

    bound = get_lower_bound(evaluate(ROWS, baselines={"a": BASELINES["a"]}, **options))
    rules = [f"{metric}.difference.lower>={bound + shift:.6f}" for shift in (-1e-4, 1e-4)]
    report = evaluate(ROWS, baselines=BASELINES, require=rules, **options)
    assert [requirement.met for requirement in report.record.requirements] == [True, False]
    assert get_lower_bound(report) < bound - 1e-3  # the table's intervals are simultaneous
    report.save(path := tmp_path / "report.json")
    assert reporter.verify(path).passed
    assert reporter.verify(path, ROWS).passed
