"""Tests of the task registry and of the decisions that each task makes."""

from types import SimpleNamespace

import pytest

from reporter.metrics.catalog import METRICS_BY_KEY
from reporter.metrics.inputs import TaskParameters
from reporter.tasks import get_task

BINARY = get_task(SimpleNamespace(classes=("no", "yes"), is_multilabel=False))
MULTICLASS = get_task(SimpleNamespace(classes=("a", "b", "c"), is_multilabel=False))


def test_task_selects_the_components_that_declare_it():
    binary_only = SimpleNamespace(tasks=("binary",))
    multiclass_only = SimpleNamespace(tasks=("multiclass",))
    shared = SimpleNamespace(tasks=("binary", "multiclass"))
    components = [binary_only, multiclass_only, shared]
    assert BINARY.select_applicable(components) == [binary_only, shared]
    assert MULTICLASS.select_applicable(components) == [multiclass_only, shared]


@pytest.mark.parametrize(
    ("task", "positive", "key", "of_class", "expected"),
    [
        (BINARY, "yes", "sensitivity", "yes", ("sensitivity", None)),
        (BINARY, "yes", "sensitivity", "no", ("specificity", None)),
        (BINARY, 1, "precision", 0, ("npv", None)),
        (BINARY, "yes", "f1", "no", ("f1", "no")),
        (MULTICLASS, None, "sensitivity", "a", ("sensitivity", "a")),
    ],
)
def test_class_result_resolves_to_its_stored_key(task, positive, key, of_class, expected):
    assert task.resolve_result_key(METRICS_BY_KEY[key], of_class, positive) == expected


def test_multiclass_curves_are_sorted_by_auc_and_skip_undefined_classes():
    aucs = [0.9, None, 0.6]
    curves = MULTICLASS.select_curves(TaskParameters(3, None), ["new", "old"], aucs.__getitem__)
    assert curves == [("new", 2), ("new", 0)]
