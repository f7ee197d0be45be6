"""The check for actual classes that are missing more often for some outputs of the model."""

import numpy as np

from reporter.analysis.rows import RowSubset
from reporter.analysis.scores import get_observation_weight
from reporter.arrays import MISSING, FloatArray, IndexArray, sum_by_index
from reporter.checks.base import (
    ALL_TASKS,
    Check,
    CheckResult,
)
from reporter.checks.context import CheckContext
from reporter.config.model_names import CANDIDATE
from reporter.formatting import (
    format_percent,
)
from reporter.inference.contrast import compare_unpaired
from reporter.inference.estimates import IntervalEstimate
from reporter.inference.intervals import BinomialProportion
from reporter.metrics.batching import divide

_MIN_MISSING_RATE_GAP = 0.25
_MAX_STANDARD_ERRORS = 3
TWO_PHASE_ADVICE = (
    "The weights restore the proportions of the predicted classes, as in a two-phase sample."
)


class VerificationBiasCheck(Check):
    """Detects a reference that is missing more often for one predicted class.

    This happens when only flagged patients get a biopsy, or only accepted loans have an outcome.
    """

    code = "uneven-labelling"
    title = "verification bias"
    tasks = ALL_TASKS

    def run(self, context: CheckContext) -> CheckResult | None:
        data, rows = context.analysis.data, context.analysis.evaluated_sample.rows
        if data.row_counts is None or rows.labelled_rows is rows:
            return None
        class_totals, unlabeled = _sum_weights_by_output(rows)
        class_count = len(class_totals)
        if not unlabeled.any() or np.count_nonzero(class_totals) < 2:
            return None

        def estimate_missing_rate(missing_weight: float, total_weight: float) -> IntervalEstimate:
            missing_rate = missing_weight / total_weight
            return IntervalEstimate(
                missing_rate,
                BinomialProportion(
                    missing_rate, total_weight / get_observation_weight(context.analysis)
                ),
            )

        worst_class = int(divide(unlabeled, class_totals).argmax())
        class_rate = estimate_missing_rate(unlabeled[worst_class], class_totals[worst_class])
        other_rate = estimate_missing_rate(
            np.delete(unlabeled, worst_class).sum(), np.delete(class_totals, worst_class).sum()
        )
        compute_difference_bounds = compare_unpaired(class_rate, other_rate).compute_bounds
        may_be_corrected = data.weight_sums is not None
        severity = context.classify_severity(
            lambda confidence: compute_difference_bounds(confidence)[0] > 0,
            is_large=not may_be_corrected,
            test_count=class_count,
        )
        if class_rate.value - other_rate.value < _MIN_MISSING_RATE_GAP or severity is None:
            return None
        class_name = context.format_class_name(worst_class)
        output = f"with the higher scores for {class_name}"
        if "predictions" in context.inputs:
            output = f"predicted {class_name}"
        if data.is_multilabel:
            output = f"with {'a' if worst_class else 'no'} predicted label"
        summary = (
            f"The {'reference' if data.is_multilabel else 'actual class'} is missing for "
            f"{format_percent(class_rate.value, 0)} of the rows {output}, but for "
            f"{format_percent(other_rate.value, 0)} of the others."
        )
        if is_corrected_by_weights(context):
            return CheckResult("note", summary, TWO_PHASE_ADVICE)
        return CheckResult(
            severity,
            summary,
            "The labelled rows are not representative, so the metrics are biased. Check how rows "
            "were chosen for labelling, and give weights if they were sampled.",
        )


def _classify_outputs(rows: RowSubset) -> tuple[IndexArray, IndexArray, FloatArray, FloatArray]:
    """Return the predicted class, cell, row count and weight of each part of `rows` with an output.

    Without predictions, the median score serves as the threshold. The two classes of a multilabel
    task are the rows without and with a predicted label.
    """
    data = rows.data
    if CANDIDATE in data.predictions or data.is_multilabel:
        cells = rows.select_answered(CANDIDATE).cells
        predicted = data.get_predictions(CANDIDATE)[cells]
        if data.is_multilabel:
            predicted = predicted.clip(0, 1)
        return predicted, cells, data.counts[cells], data.weighted_counts[cells]
    assert data.entries is not None and data.positive is not None
    rows = rows.select_scored(CANDIDATE)
    cells = data.entries.cell_indices[rows.entries]
    row_counts = data.entries.get_row_counts(rows.entries)
    if (scored_data := rows.get_scored_data(CANDIDATE)) is None:
        return cells, cells, row_counts, row_counts  # all are empty
    scores = scored_data.values[:, 0]
    median = np.quantile(scores, 0.5, weights=row_counts, method="inverted_cdf")
    predicted = np.where(scores > median, data.positive, 1 - data.positive)
    weights = row_counts if scored_data.weights is None else scored_data.weights
    return predicted, cells, row_counts, weights


def _sum_weights_by_output(rows: RowSubset) -> tuple[FloatArray, FloatArray]:
    """Return the weight of all `rows`, and of those with no actual class, by predicted class."""
    predicted, cells, _, weights = _classify_outputs(rows)
    class_count, is_unlabelled = len(rows.data.classes), rows.data.reference[cells] == MISSING
    return (
        sum_by_index(predicted, weights, class_count),
        sum_by_index(predicted, weights * is_unlabelled, class_count),
    )


def is_corrected_by_weights(context: CheckContext) -> bool:
    """Return whether the labelled rows represent each predicted class only when weighted."""
    data = context.analysis.data
    if data.squared_weight_sums is None:
        return False
    predicted, cells, counts, part_weights = _classify_outputs(
        context.analysis.evaluated_sample.rows
    )
    is_labelled = data.reference[cells] != MISSING
    row_counts = np.bincount(predicted, counts)
    # A part has its cell's size-biased mean weight.
    part_squares = data.squared_weight_sums[cells] * divide(
        part_weights, data.weighted_counts[cells]
    )

    def is_representative(weights: FloatArray, squared_weights: FloatArray) -> bool:
        totals = np.bincount(predicted, weights * is_labelled)
        variances = np.bincount(predicted, squared_weights * is_labelled)
        proportions = row_counts / row_counts.sum()
        residual_variances = (1 - 2 * proportions) * variances + proportions**2 * variances.sum()
        residuals = totals - proportions * totals.sum()
        return bool((residuals**2 <= _MAX_STANDARD_ERRORS**2 * residual_variances).all())

    return is_representative(part_weights, part_squares) and not is_representative(counts, counts)
