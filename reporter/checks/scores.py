"""Checks for reversed and uninformative scores."""

import numpy as np

from reporter.analysis.model_names import format_model_reference
from reporter.checks.base import (
    ALL_TASKS,
    BINARY,
    MULTICLASS,
    MULTILABEL,
    Check,
    CheckResult,
    get_severity_rank,
)
from reporter.checks.context import MAX_LISTED_ITEMS, CheckContext, select_severity
from reporter.config.model_names import BASELINE, CANDIDATE
from reporter.formatting import format_decimal, join_items
from reporter.inference.estimates import Estimate
from reporter.schema.verdicts import Severity

REVERSED_AUC_THRESHOLD = 0.35
_CHANCE_AUC_MARGIN = 0.05
MIN_USEFUL_AUC = 0.65  # an upper bound above this is inconclusive


class ReversedScoresCheck(Check):
    """Detects a model whose ROC AUC is well below 0.5."""

    code = "reversed-scores"
    title = "reversed scores"
    tasks = ALL_TASKS
    needs = ("scores",)

    def run(self, context: CheckContext) -> CheckResult | None:
        context = context.default_context
        aucs = {
            model: evaluation.estimate_metric(context.auc_metric)
            for model, evaluation in context.analysis.evaluated_sample.evaluations.items()
        }
        severities: dict[str, Severity] = {}
        for model, auc in aucs.items():
            if severity := _classify_reversal(auc, context):
                severities[model] = severity
        if not severities:
            return None
        descriptions = [
            f"{format_model_reference(model, context.analysis)} ({context.auc_metric.name} "
            f"{format_decimal(aucs[model].value or 0)})"
            for model in sorted(severities, key=lambda model: get_severity_rank(severities[model]))
        ]
        option = (
            "the option score_of=" if CANDIDATE in severities else "that model’s option score_of="
        )
        if list(severities) == [BASELINE]:
            option = "the option baseline_score_of="
        return CheckResult(
            min(severities.values(), key=get_severity_rank),
            f"The scores of {join_items(descriptions, MAX_LISTED_ITEMS)} look reversed: chance "
            "gives 0.5.",
            "They were not flipped, so every metric based on them is misleading. If a high score "
            f"means the other class, set {option}.",
        )


class UninformativeScoresCheck(Check):
    """Detects scores whose ROC AUC is close to 0.5."""

    code = "uninformative-scores"
    title = "uninformative scores"
    tasks = BINARY
    needs = ("scores",)

    def run(self, context: CheckContext) -> CheckResult | None:
        context = context.default_context
        auc = context.analysis.overall_evaluation.estimate_metric(context.auc_metric)
        if auc.value is None or _classify_reversal(auc, context) == "serious":
            return None
        if _is_uninformative(auc, context):
            return CheckResult(
                "serious",
                f"The scores{context.format_column_suffix('score')} discriminate little or no "
                f"better than chance: {context.auc_metric.name} is {format_decimal(auc.value)}.",
                "No threshold can make them useful. Check that each belongs to its row.",
            )
        return self._check_each_class(context)

    def _check_each_class(self, context: CheckContext) -> CheckResult | None:
        return None  # both classes have the overall ROC AUC


class MulticlassUninformativeScoresCheck(UninformativeScoresCheck):
    """Detects a ROC AUC close to 0.5, in the macro average or for any one class."""

    tasks = MULTICLASS | MULTILABEL

    def _check_each_class(self, context: CheckContext) -> CheckResult | None:
        class_count = context.analysis.task_parameters.class_count
        aucs = [context.get_estimate("roc_auc", class_index) for class_index in range(class_count)]
        is_uninformative = np.array(
            [_is_uninformative(auc, context, test_count=class_count) for auc in aucs]
        )
        if not is_uninformative.any():
            return None
        auc_values = np.array([auc.value or 0 for auc in aucs])
        is_serious = auc_values < 0.5 + _CHANCE_AUC_MARGIN
        return CheckResult(
            select_severity(is_serious[is_uninformative].any()),
            f"The scores of {context.format_class_names(is_uninformative, is_serious)} "
            "discriminate their class no better than chance (ROC AUC down to "
            f"{format_decimal(auc_values[is_uninformative].min())}).",
            "Check that each column of scores is matched to the right class.",
        )


def _classify_reversal(auc: Estimate, context: CheckContext) -> Severity | None:
    """Return the severity of a ROC AUC below 0.5, which is serious if it is significant."""
    if auc.value is None or auc.value > 0.5 - _CHANCE_AUC_MARGIN:
        return None
    if context.compute_adjusted_bounds(auc)[1] < 0.5:
        return "serious"
    return "caution" if auc.value < REVERSED_AUC_THRESHOLD else None


def _is_uninformative(auc: Estimate, context: CheckContext, test_count: int = 1) -> bool:
    """Return whether the confidence interval of `auc` excludes useful discrimination."""
    if auc.value is None or auc.value >= MIN_USEFUL_AUC:
        return False
    lower, upper = context.compute_adjusted_bounds(auc, test_count)
    return upper < (MIN_USEFUL_AUC if lower <= 0.5 else 0.5 + _CHANCE_AUC_MARGIN)
