"""Tests that evaluating a partition's groups together gives each group's own results."""

import msgspec
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn import metrics as sklearn_metrics

import reporter
from reporter.analysis import partition_evaluation
from reporter.analysis.model_evaluation import ModelEvaluator
from reporter.metrics.catalog import METRICS, Metric
from reporter.metrics.count_measures import ClassAverage, ClassProportion
from reporter.metrics.value import build_ratio_value
from reporter.tasks import base

COLUMNS = {"reference": "truth", "prediction": "pred", "by": "site", "cluster": False}


def make_frame(class_count=2, row_count=500, group_count=25):
    """Return groups of very unequal size, so that many metrics are undefined in the smallest."""
    rng = np.random.default_rng(class_count)
    sizes = np.arange(1, group_count + 1) ** -1.5
    sites = rng.choice(group_count, row_count, p=sizes / sizes.sum())
    truth = rng.integers(0, class_count, row_count) * (rng.random(row_count) < 0.7)
    logits = rng.normal(size=(row_count, class_count)) + 1.5 * np.eye(class_count)[truth]
    frame = pd.DataFrame(softmax(logits, axis=1)).add_prefix("p")
    is_answered, is_scored = rng.random((2, row_count)) < 0.9
    return frame.assign(
        truth=truth,
        pred=logits.argmax(axis=1),
        site=[f"site {index}" for index in sites],
        weight=rng.lognormal(size=row_count) * (rng.random(row_count) < 0.95),
        patient=rng.integers(0, row_count // 5, row_count),
        region=lambda rows: rows.patient % 3,
        ward=sites // 2,
        answer=pd.Series(logits.argmax(axis=1), dtype="Int64").where(is_answered & (sites != 3)),
        rounded=frame.p1.round(1).where(is_scored & (sites != 4)),
        logit=pd.Series(logits[:, 0]).where(is_scored),
    )


def flatten(value, path=""):
    """Return the leaves of the JSON `value`, by path."""
    if not isinstance(value, dict | list | tuple):
        return {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {k: v for key, item in items for k, v in flatten(item, f"{path}/{key}").items()}


@pytest.mark.parametrize(
    ("class_count", "options"),
    [
        (2, {"prevalence": 0.1, "costs": {"false_negative": 5, "false_positive": 1}, "beta": 2}),
        (2, {"score": "p1", "max_fpr": 0.2}),
        (2, {"score": "logit", "score_of": 0}),
        (2, {"score": "p1", "weights": "weight"}),
        (2, {"score": "p1", "cluster": "patient", "weights": "weight"}),
        (2, {"score": "p1", "cluster": "ward"}),
        (2, {"score": "rounded", "prediction": "answer"}),
        (2, {"score": "rounded", "prediction": "answer", "unanswered": "wrong"}),
        (2, {"score": "p1", "strata": "region", "weights": "weight"}),
        (2, {"score": "p1", "interval_method": "standard"}),
        (2, {"score": "rounded", "interval_method": "standard", "cluster": "patient"}),
        (5, {"score": "p{class}", "strata": "region", "cluster": "patient"}),
        (5, {"score": "p{class}", "ordinal": True, "beta": 0.5}),
        (5, {"score": "p{class}", "prediction": "answer", "cluster": "patient"}),
    ],
)
@pytest.mark.filterwarnings("ignore::reporter.errors.InputWarning")
def test_batches_give_the_results_of_single_groups(class_count, options, monkeypatch):
    def evaluate():
        report = reporter.evaluate(make_frame(class_count), **COLUMNS | options)
        return flatten(msgspec.to_builtins(report.record) | {"checksum": None})

    batched = evaluate()
    monkeypatch.setattr(partition_evaluation, "_MIN_BATCH_GROUPS", 10**6)
    assert batched == {
        path: pytest.approx(value, rel=1e-7, abs=1e-12) if type(value) in (int, float) else value
        for path, value in evaluate().items()
    }


def test_many_groups_match_scikit_learn_without_an_evaluation_for_each(monkeypatch):
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 2, 12_000)
    score = expit(rng.normal(2 * truth - 1))
    frame = pd.DataFrame({"truth": truth, "pred": 1 * (score > 0.5), "score": score})
    frame["site"] = [f"site {index}" for index in rng.integers(0, 300, len(frame))]
    evaluate_models, calls = ModelEvaluator.evaluate_models, []

    def record_call(*arguments):
        calls.append(arguments)
        return evaluate_models(*arguments)

    monkeypatch.setattr(ModelEvaluator, "evaluate_models", record_call)
    report = reporter.evaluate(frame, **COLUMNS, score="score")
    assert len(calls) < 60
    for site, rows in list(frame.groupby("site"))[::60]:
        expected = {
            "mcc": sklearn_metrics.matthews_corrcoef(rows.truth, rows.pred),
            "roc_auc": sklearn_metrics.roc_auc_score(rows.truth, rows.score),
            "average_precision": sklearn_metrics.average_precision_score(rows.truth, rows.score),
            "log_loss": sklearn_metrics.log_loss(rows.truth, rows.score),
        }
        actual = {key: report.get(key, where={"site": site}).estimate for key in expected}
        assert actual == pytest.approx(expected)


class ScalarRecall(ClassProportion):
    """A subclass of a measure that supports batches, whose own code takes only scalars."""

    def compute(self, metric_input):
        successes, trials = map(float, self.compute_terms(metric_input.outcomes))
        return build_ratio_value(successes, trials, trials, self.undefined_reason)


def test_measure_without_batch_support_is_computed_for_each_group(monkeypatch):
    measure = ScalarRecall(lambda outcomes: (outcomes.tp, outcomes.actual))
    assert not ClassAverage(measure).is_batchable
    monkeypatch.setattr(base, "METRICS", (*METRICS, Metric("scalar", "Scalar", measure, "", "")))
    rows = reporter.evaluate(make_frame(), **COLUMNS).metrics
    scalar, sensitivity = (
        rows[rows.metric == key][["estimate", "lower", "upper"]].to_numpy()
        for key in ("scalar", "sensitivity")
    )
    assert len(scalar) > 20
    np.testing.assert_allclose(scalar, sensitivity)
