"""The loss of each evaluated entry, and the loss that its score predicts."""

from dataclasses import dataclass

import numpy as np

from reporter.analysis.context import AnalysisContext
from reporter.analysis.rows import RowSubset
from reporter.arrays import MISSING, BoolArray, FloatArray, IndexArray
from reporter.config.model_names import CANDIDATE
from reporter.errors import InputError
from reporter.inference.isotonic import fit_isotonic_proportions
from reporter.metrics.catalog import METRICS_BY_KEY, Metric
lazy from reporter.data.label_sets.scores import compute_set_confidences


@dataclass(frozen=True)
class EntryLosses:
    """The evaluated entries of positive weight. `metric` is the weighted mean of `losses`."""

    metric: Metric
    rows: RowSubset  # the evaluated rows, of which these entries are a subset
    entries: IndexArray  # indices into the data's entries
    row_counts: FloatArray
    weights: FloatArray  # the sum of the weights of each entry's rows
    losses: FloatArray
    scores: FloatArray | None  # one value for each entry, which determines `expected_losses`
    expected_losses: FloatArray | None  # the mean loss of all rows with a similar score


def compute_entry_losses(context: AnalysisContext) -> EntryLosses:
    """Return the zero-one loss, or the squared error if the candidate has only probabilities."""
    data, evaluation = context.data, context.overall_evaluation
    assert data.entries is not None
    rows = evaluation.rows.positive_weight_rows
    if not evaluation.has_predictions and context.evaluator.unanswered != "wrong":
        rows = rows.select_scored(CANDIDATE)
    entries = np.arange(len(data.entries.cell_indices))[rows.entries]
    row_counts = data.entries.get_row_counts(entries)
    weights = row_counts if data.entries.weight_sums is None else data.entries.weight_sums[entries]
    cells = data.entries.cell_indices[entries]
    reference = data.reference[cells]

    if not evaluation.has_predictions and data.is_multilabel:
        raise InputError(
            "with `multilabel=`, `slice_features=` requires predictions; set `threshold=` or "
            "`prediction=`"
        )
    if not evaluation.has_predictions:
        scored_data = rows.get_scored_data(CANDIDATE)
        if scored_data is None or not scored_data.has_probabilities:
            raise InputError(
                "`slice_features=` requires predictions or probabilities, but `score=` has values "
                "outside [0, 1]; set `threshold=` or `prediction=`, or pass probabilities"
            )
        scores, is_positive = scored_data.values[:, 0], reference == data.positive
        risks = _fit_monotone_rates(scores, is_positive, weights)
        losses = (scores - is_positive) ** 2
        expected = risks * (1 - scores) ** 2 + (1 - risks) * scores**2
        metric = METRICS_BY_KEY["brier"]
        return EntryLosses(metric, rows, entries, row_counts, weights, losses, scores, expected)

    predictions = data.predictions[CANDIDATE][cells]
    is_error = predictions != reference
    confidences = expected_errors = None
    if candidate_scores := data.entries.scores.get(CANDIDATE):
        if data.label_sets is not None:
            values = candidate_scores.values[entries]
            confidences = compute_set_confidences(values, data.label_sets, predictions)
        else:
            confidences = candidate_scores.select_predicted_class(entries, predictions)
        expected_errors = np.full(len(entries), np.average(is_error, weights=weights))
        is_scored = ~np.isnan(confidences)
        # With one score for two classes, each predicted class has its own scale of confidence.
        scales = (
            [True] if candidate_scores.class_index is None else [predictions == 0, predictions == 1]
        )
        for scale in scales:
            if (mask := is_scored & scale & (predictions != MISSING)).any():
                expected_errors[mask] = _fit_monotone_rates(
                    -confidences[mask], is_error[mask], weights[mask]
                )
    metric, losses = METRICS_BY_KEY["error_rate"], is_error.astype(np.float64)
    return EntryLosses(
        metric, rows, entries, row_counts, weights, losses, confidences, expected_errors
    )


def _fit_monotone_rates(scores: FloatArray, is_event: BoolArray, weights: FloatArray) -> FloatArray:
    """Return each entry's event rate, as a non-decreasing function of `scores`."""
    ranks = np.unique(scores, return_inverse=True)[1]
    event_weights = np.bincount(ranks, weights * is_event).astype(np.float64)
    rank_weights = np.bincount(ranks, weights).astype(np.float64)
    return fit_isotonic_proportions(event_weights, rank_weights)[ranks]
