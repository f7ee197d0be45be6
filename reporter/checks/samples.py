"""Checks across samples: training rows, overfitting, performance gaps and drift."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from reporter.analysis.effect_sizes import LARGE, MEDIUM, EffectSize
from reporter.analysis.partitions import Subgroup
from reporter.analysis.sample_names import is_held_out, is_sample_column, is_training
from reporter.analysis.training_rows import find_training_codes
from reporter.checks.base import (
    ALL_TASKS,
    Check,
    CheckResult,
    select_most_severe,
)
from reporter.checks.context import CheckContext
from reporter.formatting import format_decimal, format_percent, quote_name
from reporter.inference.contrast import compare_unpaired
from reporter.metrics.catalog import Metric
from reporter.schema.verdicts import Severity

# The training error is often near 0, so only absolute differences are meaningful.
_MIN_OVERFITTING_EFFECT = EffectSize(0.05, min_difference_if_errors_double=0.05)
_SERIOUS_OVERFITTING_EFFECT = EffectSize(0.1, min_difference_if_errors_double=0.1)
# Skill is a metric's excess over chance. Flexible models, such as random forests, fit their
# training rows perfectly, so a gap is serious only if the held-out sample retains little skill.
_MIN_RETAINED_SKILL = 2 / 3
_OPTIMISM_ADVICE = "Performance on training data is optimistic."


@dataclass(frozen=True)
class _SampleGap:
    """A metric that is significantly lower on one sample than on another."""

    severity: Severity
    description: str


class TrainingRowsCheck(Check):
    """Detects training rows among the evaluated rows."""

    code = "training-rows"
    title = "evaluation on training rows"
    tasks = ALL_TASKS

    def run(self, context: CheckContext) -> CheckResult | None:
        analysis = context.analysis
        data = context.analysis.data
        row_filters = context.record.options.where or {}
        selected_samples = [
            name
            for column in row_filters
            if is_sample_column(column)
            for name in row_filters[column]
        ]
        training_name = next(
            filter(is_training, [analysis.evaluated_sample.name, *selected_samples]), None
        )
        if training_name:
            summary = f"The verdict is based on the training rows, {quote_name(training_name, 40)}."
            return CheckResult(
                "serious", summary, f"{_OPTIMISM_ADVICE} Evaluate the model on held-out rows."
            )

        cells = analysis.evaluated_sample.rows.labelled_rows.cells
        counts = data.counts[cells]
        for partition in [*data.groups.values(), *filter(None, [data.split])]:
            codes = find_training_codes(partition)
            training_proportion = (
                counts[np.isin(partition.codes[cells], codes)].sum() / counts.sum()
            )
            if training_proportion:
                name = quote_name(partition.names[codes[0]], 40)
                column = partition.column
                return CheckResult(
                    "serious",
                    "The headline metrics include training rows: "
                    f"{format_percent(training_proportion, 0)} have {name} in "
                    f"{quote_name(column, 40)}.",
                    f"{_OPTIMISM_ADVICE} The option sample= takes that column, and evaluates "
                    "held-out rows.",
                )
        return None


class OverfittingCheck(Check):
    """Detects higher performance on a training sample than on a held-out one.

    A test sample is preferred, because a later sample may be worse for other reasons.
    """

    code = "overfitted"
    title = "overfitting"
    tasks = ALL_TASKS
    needs = ("samples",)

    def run(self, context: CheckContext) -> CheckResult | None:
        non_training_samples = [
            sample
            for sample in [context.analysis.evaluated_sample, *context.analysis.samples[::-1]]
            if not _is_training(sample) and sample.evaluation.has_outcomes
        ]
        if not non_training_samples:
            return None
        held_out = next(
            (sample for sample in non_training_samples if is_held_out(sample.name)),
            non_training_samples[0],
        )
        return select_most_severe(
            self._describe_gap(gap, _retains_skill(training_sample, held_out, context))
            for training_sample in filter(_is_training, context.analysis.samples)
            for gap in _find_gaps(training_sample, held_out, context)
        )

    def _describe_gap(self, gap: _SampleGap, retains_skill: bool) -> CheckResult:
        if retains_skill:
            return CheckResult(
                "caution",
                f"The training metrics are optimistic: {gap.description}.",
                "Most of the performance holds on held-out rows, as is usual for a flexible model "
                "such as a random forest. Quote only the held-out metrics.",
            )
        return CheckResult(
            gap.severity,
            f"The model is overfitted: {gap.description}.",
            "Its training metrics are optimistic. Check whether a simpler model does as well.",
        )


class SampleGapCheck(Check):
    """Detects a significant difference between the judged sample and another held-out one."""

    code = "worse-sample"
    title = "a performance gap between samples"
    tasks = ALL_TASKS
    needs = ("samples",)

    def run(self, context: CheckContext) -> CheckResult | None:
        return select_most_severe(_iter_gap_results(context))


def _retains_skill(training: Subgroup, held_out: Subgroup, context: CheckContext) -> bool:
    """Return whether `held_out` has `_MIN_RETAINED_SKILL` of the skill on `training`.

    Skill is measured by ROC AUC, which no threshold affects, or else by balanced accuracy.
    """
    class_count = int(np.count_nonzero(held_out.evaluation.outcomes.actual))
    for metric, chance_level in [
        (context.auc_metric, 0.5),
        (context.summary_metric, 1 / max(class_count, 2)),
    ]:
        training_value = training.evaluation.estimate_metric(metric).value
        held_out_value = held_out.evaluation.estimate_metric(metric).value
        if training_value is not None and held_out_value is not None:
            return bool(
                held_out_value - chance_level
                >= _MIN_RETAINED_SKILL * (training_value - chance_level)
            )
    return False


def _iter_gap_results(context: CheckContext) -> Iterator[CheckResult]:
    """Yield a result for each gap between the judged sample and another non-training sample."""
    judged = context.analysis.evaluated_sample
    if _is_training(judged):
        return
    for other_sample in context.analysis.samples:
        if other_sample is judged or _is_training(other_sample):
            continue
        for gap in _find_gaps(judged, other_sample, context):
            advice = "The headline metrics do not apply there. Check which is more like real use."
            yield CheckResult(
                gap.severity, f"Another sample does worse: {gap.description}.", advice
            )
        for gap in _find_gaps(other_sample, judged, context):
            advice = "The result depends on the sample. Check what differs between them."
            yield CheckResult(
                "caution", f"The evaluated sample does worse: {gap.description}.", advice
            )


def _find_gaps(
    first_sample: Subgroup, second_sample: Subgroup, context: CheckContext
) -> list[_SampleGap]:
    """Return the gaps in ROC AUC and balanced accuracy where `second_sample` is worse."""
    metrics = [
        metric
        for metric in (context.auc_metric, context.summary_metric)
        if metric in first_sample.evaluation.list_metrics()
    ]
    test_count = len(metrics) * (len(context.analysis.samples) - 1)
    gaps = (
        _find_gap(metric, first_sample, second_sample, test_count, context) for metric in metrics
    )
    return list(filter(None, gaps))


def _find_gap(
    metric: Metric,
    first_sample: Subgroup,
    second_sample: Subgroup,
    test_count: int,
    context: CheckContext,
) -> _SampleGap | None:
    """Return the gap if `metric` is significantly and materially lower on `second_sample`."""
    first_estimate = first_sample.evaluation.estimate_metric(metric).interval_estimate
    second_estimate = second_sample.evaluation.estimate_metric(metric).interval_estimate
    min_effect, large_effect = (
        (_MIN_OVERFITTING_EFFECT, _SERIOUS_OVERFITTING_EFFECT)
        if _is_training(first_sample)
        else (MEDIUM, LARGE)
    )
    if not (
        first_estimate
        and second_estimate
        and min_effect.is_reached(second_estimate.value, first_estimate.value)
    ):
        return None
    compute_difference_bounds = compare_unpaired(first_estimate, second_estimate).compute_bounds
    is_large = large_effect.is_reached(second_estimate.value, first_estimate.value)
    severity = context.classify_severity(
        lambda confidence: compute_difference_bounds(confidence)[0] > 0,
        is_large=is_large,
        test_count=test_count,
    )
    description = (
        f"{context.format_metric_name(metric)} is {format_decimal(first_estimate.value)} on "
        f"{quote_name(first_sample.name, 40)} but {format_decimal(second_estimate.value)} on "
        f"{quote_name(second_sample.name, 40)}"
    )
    return _SampleGap(severity, description) if severity else None


def _is_training(sample: Subgroup) -> bool:
    return is_training(sample.name)
