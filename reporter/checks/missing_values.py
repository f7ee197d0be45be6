"""Checks for missing predictions, scores and reference labels."""

import numpy as np

from reporter.analysis.model_evaluation import ANSWER_RATE
from reporter.analysis.model_names import format_model_reference
from reporter.arrays import MISSING, FloatArray
from reporter.checks.base import (
    ALL_TASKS,
    Check,
    CheckResult,
)
from reporter.checks.context import MAX_LISTED_ITEMS, CheckContext, select_severity
from reporter.checks.verification_bias import TWO_PHASE_ADVICE, is_corrected_by_weights
from reporter.config.model_names import CANDIDATE
from reporter.formatting import (
    format_count,
    format_decimal,
    format_percent,
    format_quantity,
    join_items,
    quote_name,
)
from reporter.inference.design_summary import DesignSummary
from reporter.inference.intervals import BinomialProportion
from reporter.io.origin import EXCLUDED_ROW_REASONS
from reporter.metrics.batching import divide
from reporter.metrics.label_measures import LabelScores
from reporter.schema.provenance import InputDescription

_SERIOUS_UNANSWERED_RATE = 0.05
_HIGH_MISSING_RATE = 0.1
_MAX_LISTED_METRICS = 4


class MissingPredictionsCheck(Check):
    """Reports the rows without a prediction, and the metrics with them counted as errors."""

    code = "unanswered"
    title = "unanswered rows"
    tasks = ALL_TASKS
    needs_outcomes = False

    def run(self, context: CheckContext) -> CheckResult | None:
        if not context.record.has_outcomes:
            if "scores" in context.inputs:  # `MissingScoresCheck` reports those rows
                return None
            rows = context.analysis.evaluated_sample.rows.select_answered(CANDIDATE)
            return _check_unlabelled_rows(context, "prediction", rows.row_count)
        missing_count = context.record.judged.unanswered
        if not missing_count:
            return None
        evaluation = context.default_context.analysis.overall_evaluation
        row_count = context.analysis.evaluated_sample.rows.labelled_rows.row_count
        summary = (
            f"There is no prediction for {format_count(missing_count)} "
            f"of {format_quantity(row_count, 'row')}"
        )
        affected_class = _describe_most_affected_class(
            evaluation.labelled_sample.contingency_table.class_summary,
            evaluation.outcomes.actual,
            context,
        )
        summary += f", among them {affected_class}." if affected_class else "."

        metric_changes = []
        for metric in evaluation.list_metrics():
            is_shown = metric.key == "accuracy" or metric.key in context.headline_keys
            if (
                is_shown
                and evaluation.has_missing_outputs(metric)
                and not metric.measure.needs_scores
            ):
                answered_value = evaluation.estimate_metric(metric).value
                worst_case_value = evaluation.estimate_worst_case(metric).value
                if (
                    answered_value is not None
                    and worst_case_value is not None
                    and answered_value != worst_case_value
                ):
                    name = context.format_metric_name(metric)
                    metric_changes.append(
                        f"{name} from {format_decimal(answered_value)} to "
                        f"{format_decimal(worst_case_value)}"
                    )
        if metric_changes:
            summary += (
                " Counting them as wrong changes "
                f"{join_items(metric_changes[:_MAX_LISTED_METRICS])}."
            )

        if context.analysis.evaluator.unanswered == "wrong":
            return CheckResult(
                "caution",
                summary,
                "The headline metrics count them as wrong. Check why they are missing.",
            )
        is_high_rate = 1 - context.get_value(ANSWER_RATE.key) >= _SERIOUS_UNANSWERED_RATE - 1e-12
        return CheckResult(
            select_severity(is_high_rate or bool(affected_class)),
            summary,
            "A model can look good by skipping difficult rows. Check what happens to them in use.",
        )


class MissingScoresCheck(Check):
    """Reports the rows without a score, and the ROC AUC with worst-case scores imputed."""

    code = "scores-missing"
    title = "missing scores"
    tasks = ALL_TASKS
    needs = ("scores",)
    needs_outcomes = False

    def run(self, context: CheckContext) -> CheckResult | None:
        if not context.record.has_outcomes:
            rows = context.analysis.evaluated_sample.rows.select_scored(CANDIDATE)
            return _check_unlabelled_rows(context, "score", rows.entry_row_count)
        missing_count = context.record.rows.without_score
        if not missing_count:
            return None
        evaluation = context.default_context.analysis.overall_evaluation
        row_count = context.analysis.overall_evaluation.rows.row_count
        summary = (
            f"There is no score{context.format_column_suffix('score')} for "
            f"{format_count(missing_count)} of {format_quantity(row_count, 'row')}"
        )
        missing_rate = missing_count / row_count
        affected_class = None
        if scored_summary := evaluation.primary_sample.entry_design_summary:
            missing_rate = (
                1
                - scored_summary.class_weights.sum()
                / evaluation.primary_sample.metric_input.table.total
            )
            scored_data = evaluation.primary_sample.metric_input.scored_data
            affected_class = _describe_most_affected_class(
                evaluation.primary_sample.contingency_table.class_summary,
                scored_data.label_weights
                if isinstance(scored_data, LabelScores)
                else scored_summary.class_weights,
                context,
            )
        summary += f", among them {affected_class}." if affected_class else "."
        observed_auc = evaluation.estimate_metric(context.auc_metric).value
        if evaluation.has_missing_scores and observed_auc is not None:
            worst_case_auc = evaluation.estimate_worst_case(context.auc_metric).value or 0
            change = (
                f"{context.auc_metric.name} from {format_decimal(observed_auc)} to "
                f"{format_decimal(worst_case_auc)}"
            )
            summary += f" Imputing the worst score for each changes {change}."
        is_excluded = context.analysis.evaluator.unanswered != "wrong"
        return CheckResult(
            select_severity(
                is_excluded and (missing_rate >= _HIGH_MISSING_RATE - 1e-12 or bool(affected_class))
            ),
            summary,
            "Check why they are missing, as they may be the difficult rows.",
        )


class ExcludedRowsCheck(Check):
    """Reports the observations that are excluded from the estimates. Skipped lines are ignored."""

    code = "rows-left-out"
    title = "excluded rows"
    tasks = ALL_TASKS
    needs_outcomes = False

    def run(self, context: CheckContext) -> CheckResult | None:
        data = context.analysis.data
        rows = context.record.rows
        if rows.dropped is None or rows.read is None:
            return None
        skipped_count = count_skipped_rows(context.record.input)
        excluded_count = rows.dropped - skipped_count
        if not excluded_count:
            return None
        observation_count = rows.read - skipped_count
        unlabeled_count = data.counts[data.reference == MISSING].sum() - skipped_count
        # `verify` parses this text.
        prefix = (
            f"{format_count(excluded_count)} of {format_quantity(observation_count, 'row')} "
            "excluded"
        )
        if not context.record.has_outcomes:
            return CheckResult(
                "note",
                f"{prefix} from the performance metrics: no evaluated row has an actual class.",
                "This report shows only whether the model’s outputs are stable. Run it again when "
                "the outcomes are known.",
            )
        if not unlabeled_count:
            advice = "The option unanswered=wrong would count them as errors."
            return CheckResult("note", f"{prefix} from the estimates.", advice)
        counts_by_cause = {
            "no prediction": excluded_count - unlabeled_count,
            "no reference" if data.is_multilabel else "no actual class": unlabeled_count,
        }
        causes = join_items(
            f"{format_count(count)} with {cause}"
            for cause, count in counts_by_cause.items()
            if count
        )
        summary = f"{prefix}: {causes}."
        missing_rate = float(unlabeled_count / observation_count)
        if context.record.judged.sample is not None:
            sample = context.analysis.evaluated_sample
            missing_count = sample.rows.row_count - sample.rows.labelled_rows.row_count
            missing_rate = missing_count / sample.rows.row_count
            summary += (
                f" In the evaluated sample, {quote_name(sample.name, 40)}, the actual class is "
                f"missing for {format_count(missing_count)} of "
                f"{format_quantity(sample.rows.row_count, 'row')} "
                f"({format_percent(missing_rate, 0)})."
            )
        if is_corrected_by_weights(context):
            return CheckResult("note", summary, TWO_PHASE_ADVICE)
        return CheckResult(
            "caution" if missing_rate >= _HIGH_MISSING_RATE else "note",
            summary,
            "If they differ from the rest, the metrics do not apply to them.",
        )


class MissingBaselineCheck(Check):
    """Reports the rows for which a baseline has no prediction or no score."""

    code = "baseline-missing"
    title = "missing baseline values"
    tasks = ALL_TASKS
    needs = ("baselines",)

    def run(self, context: CheckContext) -> CheckResult | None:
        descriptions = []
        for model in context.analysis.evaluated_sample.pairs:
            missing_prediction_count, missing_score_count = context.analysis.count_missing_outputs(
                model
            )
            descriptions += [
                f"{format_quantity(row_count, 'row')} with no {output_name} from "
                f"{format_model_reference(model, context.analysis)}"
                for row_count, output_name in [
                    (missing_prediction_count, "prediction"),
                    (missing_score_count, "score"),
                ]
                if row_count
            ]
        if not descriptions:
            return None
        if context.analysis.evaluator.unanswered == "wrong":
            summary = (
                f"The comparison counts as wrong {join_items(descriptions, MAX_LISTED_ITEMS)}."
            )
            return CheckResult(
                "caution", summary, "That favours the model. Check why they are missing."
            )
        return CheckResult(
            "caution",
            f"The comparison excludes {join_items(descriptions, MAX_LISTED_ITEMS)}.",
            "It may not apply to those rows. Check why they are missing.",
        )


def _check_unlabelled_rows(
    context: CheckContext, output_name: str, output_count: int
) -> CheckResult | None:
    """Report the missing outputs of a sample with no outcomes, of which `output_count` exist."""
    row_count = context.analysis.evaluated_sample.observation_count
    if (missing_count := row_count - output_count) <= 0:
        return None
    return CheckResult(
        select_severity(missing_count / row_count >= _HIGH_MISSING_RATE),
        f"There is no {output_name}{context.format_column_suffix(output_name)} for "
        f"{format_count(missing_count)} of {format_quantity(row_count, 'row')}.",
        "Check why they are missing, as the model’s inputs may have changed.",
    )


def count_skipped_rows(source: InputDescription) -> int:
    """Return the number of skipped lines, in the data and the truth, that count as rows read.

    Each is aggregated as a row in which every value is missing, but is not an observation.
    """
    return sum(
        group.line_count
        for file in filter(None, [source, source.truth])
        for group in file.skipped_lines
        if group.reason in EXCLUDED_ROW_REASONS
    )


def _describe_most_affected_class(
    design_summary: DesignSummary | None, observed_weights: FloatArray, context: CheckContext
) -> str | None:
    """Return text such as '40% of ‘ill’' for the class with the most excess missing values.

    Return None unless its missing rate significantly exceeds both the overall rate and
    `_HIGH_MISSING_RATE`. `observed_weights` is the non-missing weight of each class.
    """
    if design_summary is None or not design_summary.class_weights.any():
        return None
    weights = design_summary.class_weights
    effective_sizes = design_summary.effective_cluster_counts
    missing_rates = divide(weights - observed_weights, weights).clip(0, 1)
    rate_threshold = max(_HIGH_MISSING_RATE, 1 - observed_weights.sum() / weights.sum())
    worst_class = int(((missing_rates - rate_threshold) * np.sqrt(effective_sizes)).argmax())
    if missing_rates[worst_class] <= rate_threshold:
        return None
    interval = BinomialProportion(
        float(missing_rates[worst_class]), float(effective_sizes[worst_class])
    )
    severity = context.classify_severity(
        lambda confidence: interval(confidence)[0] > rate_threshold,
        is_large=True,
        test_count=len(weights),
    )
    return (
        f"{format_percent(missing_rates[worst_class], 0)} of "
        f"{context.format_class_name(worst_class)}"
        if severity
        else None
    )
