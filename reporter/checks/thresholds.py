"""Checks of whether a threshold on the scores explains the predicted classes."""

import numpy as np

from reporter.analysis.rows import RowSubset
from reporter.checks.base import BINARY, Check, CheckResult
from reporter.checks.context import CheckContext
from reporter.config.model_names import CANDIDATE
from reporter.formatting import format_count, format_percent, format_quantity, quote_name
from reporter.metrics.scored_data import ScoredData

# Fewer exceptions than these, as a count and relative to the rarer prediction, are ignored.
_MIN_EXCEPTION_COUNT = 3
_MIN_EXCEPTION_RATE = 0.02


class InconsistentPredictionsCheck(Check):
    """Detects predicted classes that no single threshold on the scores reproduces."""

    code = "inconsistent-predictions"
    title = "predictions that contradict the scores"
    tasks = BINARY
    needs = ("predictions", "scores")

    def run(self, context: CheckContext) -> CheckResult | None:
        analysis = context.analysis
        rows = analysis.evaluated_sample.rows
        tolerance = _compute_tolerance(rows)
        exception_count = _count_exceptions(rows)
        # Other checks report reversed scores and swapped classes.
        if exception_count < tolerance or _count_exceptions(rows, is_reversed=True) == 0:
            return None
        for partition in analysis.get_partitions("group", "period", "resample"):
            if sum(_count_exceptions(group.rows) for group in partition.subgroups) < min(
                tolerance, exception_count * _MIN_EXCEPTION_RATE
            ):
                return CheckResult(
                    "note",
                    f"Each value of {quote_name(partition.column, 40)} has its own threshold: no "
                    "single threshold on the scores explains the predictions.",
                    "Rows with equal scores are treated differently. Check that this is intended.",
                )
        row_count = _select_scored_rows(rows).entry_row_count
        return CheckResult(
            "caution",
            f"No threshold on the scores{context.format_column_suffix('score')} explains the "
            f"predictions: at least {format_count(exception_count)} of "
            f"{format_quantity(row_count, 'row')} ({format_percent(exception_count / row_count)}) "
            "contradict any threshold.",
            "The scores and the predictions may come from different models. Check for overrides, "
            "thresholds by group, and misaligned rows.",
        )


def is_explained_by_threshold(rows: RowSubset) -> bool:
    """Return whether one threshold reproduces nearly all the candidate's predictions in `rows`."""
    return _count_exceptions(rows) < _compute_tolerance(rows)


def _compute_tolerance(rows: RowSubset) -> float:
    """Return the smallest number of exceptions to a threshold that is reported."""
    cells = rows.labelled_rows.select_answered(CANDIDATE).cells
    prediction_counts = np.bincount(
        rows.data.predictions[CANDIDATE][cells], rows.data.counts[cells], minlength=2
    )
    return max(_MIN_EXCEPTION_COUNT, _MIN_EXCEPTION_RATE * float(prediction_counts.min()))


def _select_scored_rows(rows: RowSubset) -> RowSubset:
    answered_rows = rows.labelled_rows.select_answered(CANDIDATE)
    return answered_rows.positive_weight_rows.select_scored(CANDIDATE)


def _count_exceptions(rows: RowSubset, *, is_reversed: bool = False) -> float:
    """Return the minimum, over all thresholds, of the number of predictions that contradict it.

    A score equal to the threshold may have either prediction, because it may be rounded.
    """
    rows = _select_scored_rows(rows)
    data, scored_data = rows.data, rows.get_scored_data(CANDIDATE)
    if scored_data is None:
        return 0
    assert data.entries is not None
    is_positive_cell = (data.predictions[CANDIDATE] == data.positive) != is_reversed
    is_positive = is_positive_cell[data.entries.cell_indices[rows.entries]]
    scores = scored_data.values[:, 0]
    min_positive_score = np.where(is_positive, scores, np.inf).min()
    max_negative_score = np.where(is_positive, -np.inf, scores).max()
    if max_negative_score <= min_positive_score:
        return 0
    # Only the range in which both predictions occur needs sorting.
    is_in_overlap = (scores >= min_positive_score) & (scores <= max_negative_score)
    row_counts = data.entries.row_counts
    ranking = ScoredData(
        is_positive[is_in_overlap].astype(np.intp),
        scores[is_in_overlap, None],
        None if row_counts is None else row_counts[rows.entries][is_in_overlap],
        positive_class=1,
        has_probabilities=False,
    ).ranking
    return float(ranking.totals[0] + (ranking.fp - ranking.negatives - ranking.tp).min())
