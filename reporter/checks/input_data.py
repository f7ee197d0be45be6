"""Checks of the input data: table orientation, labels, class sizes and score binning."""

import numpy as np

from reporter.caret.matrix import has_transposed_axis_names
from reporter.checks.base import (
    ALL_TASKS,
    Check,
    CheckResult,
)
from reporter.checks.context import CheckContext
from reporter.data.labels.typos import describe_typos
from reporter.formatting import join_items, quote_name

MIN_CLASS_SIZE = 30


class TransposedTableCheck(Check):
    """Detects a confusion matrix whose axis names contradict the orientation it was read in."""

    code = "transposed-table"
    title = "a transposed table"
    tasks = ALL_TASKS
    needs = ("table",)

    def run(self, context: CheckContext) -> CheckResult | None:
        axis_names = context.record.options.caret.dnn
        if not has_transposed_axis_names(axis_names):
            return None
        row_axis_name, column_axis_name = axis_names
        return CheckResult(
            "serious",
            f"The table looks transposed: its rows, {quote_name(row_axis_name, 30)}, were taken as "
            f"the predictions, and its columns, {quote_name(column_axis_name, 30)}, as the actual "
            "classes.",
            "That swaps sensitivity and precision. If the names are correct, set rows=reference.",
        )


class SimilarClassesCheck(Check):
    """Detects class names that look like misspellings of each other."""

    code = "similar-classes"
    title = "similar classes"
    tasks = ALL_TASKS

    def run(self, context: CheckContext) -> CheckResult | None:
        if context.analysis.data.has_explicit_levels:
            return None
        typos = describe_typos(
            context.analysis.classes, context.outcomes.actual, context.outcomes.predicted
        )
        if not typos:
            return None
        return CheckResult(
            "caution",
            f"{typos}, but they were counted as different classes.",
            "If that is a typo, correct predictions count as errors. Check the labels.",
        )


class NormalizedTableCheck(Check):
    """Detects a confusion matrix that is normalized by row or by column."""

    code = "normalised-table"
    title = "normalised table"
    tasks = ALL_TASKS

    def run(self, context: CheckContext) -> CheckResult | None:
        if context.analysis.data.row_counts is not None:
            return None
        for totals, axis in [
            (context.outcomes.actual, "actual"),
            (context.outcomes.predicted, "predicted"),
        ]:
            if any(np.allclose(totals, unit_total, rtol=0.011) for unit_total in (1, 100)):
                return CheckResult(
                    "caution",
                    f"Each {axis} class of this table sums to 100%, so the class sizes are "
                    "unknown.",
                    "Metrics that mix classes, such as accuracy, assume equal sizes. "
                    "Use the counts.",
                )
        return None


class AbsentClassCheck(Check):
    """Detects classes that never occur in the reference."""

    code = "never-present"
    title = "an absent class"
    tasks = ALL_TASKS

    def run(self, context: CheckContext) -> CheckResult | None:
        outcomes = context.analysis.overall_evaluation.labelled_outcomes
        is_absent = outcomes.actual == 0
        if not is_absent.any():
            return None
        metric_name = "Sensitivity" if "predictions" in context.inputs else "Discrimination"
        advice = f"{metric_name} cannot be estimated for an absent class. Add observations of it."
        may_be_free_text = (
            np.count_nonzero(outcomes.actual) > 1 and not context.analysis.data.has_explicit_levels
        )
        if may_be_free_text and outcomes.predicted[is_absent].any():
            advice = (
                "Such predictions count as classes, and lower the averages. If they are refusals "
                "or free text, the options levels= and unanswered= treat them as unanswered."
            )
        return CheckResult(
            "caution",
            f"No observation is actually {context.format_class_names(is_absent)}.",
            advice,
        )


class SmallClassCheck(Check):
    """Detects classes with a small effective sample size."""

    code = "few-cases"
    title = "few observations"
    tasks = ALL_TASKS

    def run(self, context: CheckContext) -> CheckResult | None:
        is_small = (context.effective_class_sizes > 0) & (
            context.effective_class_sizes < MIN_CLASS_SIZE
        )
        if not is_small.any():
            return None
        data = context.analysis.data
        qualifier = ""
        if data.cluster_column:
            qualifier = f", counting each {quote_name(data.cluster_column, 40)} once"
        elif data.repeat:
            qualifier = ", counting the repeats of each once"
        elif data.weight_sums is not None:
            qualifier = ", by effective sample size"
        return CheckResult(
            "caution",
            f"There are fewer than {MIN_CLASS_SIZE} observations of "
            f"{context.format_class_names(is_small)}{qualifier}.",
            "Estimates based on them are imprecise. Use the confidence intervals, or collect "
            "more data.",
        )


class BinnedScoresCheck(Check):
    """Reports the error bounds that result from binning the scores."""

    code = "binned-scores"
    title = "binned scores"
    tasks = ALL_TASKS
    needs = ("scores",)

    def run(self, context: CheckContext) -> CheckResult | None:
        evaluation = context.analysis.overall_evaluation
        descriptions = []
        for metric in evaluation.list_metrics():
            error_bound = evaluation.estimate_metric(metric).metric_value.error_bound
            if error_bound and not metric.equivalent_key:
                descriptions.append(f"{metric.name} by at most {error_bound:.1e}")
        if not descriptions:
            return None
        summary = "There were too many distinct scores, so they were binned."
        return CheckResult("note", summary, f"That changes {join_items(descriptions)}.")
