"""The check for a fallback value among otherwise continuous scores."""

import numpy as np

from reporter.analysis.thresholds import ScoreScale
from reporter.checks.base import ALL_TASKS, Check, CheckResult
from reporter.checks.context import CheckContext
from reporter.checks.ties import get_row_ranking
from reporter.formatting import format_count, format_percent, format_quantity
from reporter.inference.binomial import compute_binomial_upper_tail
from reporter.metrics.ranking import Ranking

_MIN_CONSTANT_RATE = 0.1
_NEIGHBOR_COUNT = 10  # distinct scores on each side
_MIN_NEIGHBOR_RATIO = 5  # of a constant's row count to that of any neighboring score
_MANY_DISTINCT_SCORES = 1000
_SATURATION_ALPHA = 0.005


class ConstantScoresCheck(Check):
    """Detects one score that many rows share, although the other scores are continuous."""

    code = "constant-scores"
    title = "a constant score"
    tasks = ALL_TASKS
    needs = ("scores",)

    def run(self, context: CheckContext) -> CheckResult | None:
        ranking = get_row_ranking(context.analysis.evaluated_sample, _MIN_CONSTANT_RATE / 2)
        if ranking is None:
            return None
        row_counts, total = ranking.positives + ranking.negatives, sum(ranking.totals)
        indices = [
            index
            for index in np.flatnonzero(row_counts / total >= _MIN_CONSTANT_RATE).tolist()
            if _is_point_mass(ranking, index) and not _is_saturated(ranking, index)
        ]
        if not indices:
            return None
        index = max(indices, key=lambda index: row_counts[index])
        scored_data = context.analysis.overall_evaluation.primary_sample.metric_input.scored_data
        assert scored_data is not None
        scale = ScoreScale.from_scores(context.analysis, scored_data)
        score = float(scale.to_input_scale(ranking.scores[index]))
        noun = "score" if context.analysis.task.has_single_score else "top score"
        return CheckResult(
            "caution",
            f"The {noun} is exactly {score:g} for "
            f"{format_count(row_counts[index])} of {format_quantity(total, 'row')} "
            f"({format_percent(row_counts[index] / total, 0)}), although the other scores are "
            "continuous.",
            "It may be a fallback for rows that the model could not score. Check those rows’ "
            "inputs.",
        )


def _is_point_mass(ranking: Ranking, index: int) -> bool:
    """Return whether the score at `index` is far more frequent than its continuous neighbors.

    The other scores are continuous if they are mostly distinct, numerous, or evenly rounded.
    """
    window = slice(max(index - _NEIGHBOR_COUNT, 0), index + _NEIGHBOR_COUNT + 1)
    window_counts = ranking.positives[window] + ranking.negatives[window]
    row_count = window_counts[index - window.start]
    if row_count < _MIN_NEIGHBOR_RATIO * np.delete(window_counts, index - window.start).max():
        return False
    other_row_count = sum(ranking.totals) - row_count
    gaps = -np.diff(ranking.scores[window])
    is_rounded = np.isclose(gaps, np.median(gaps), rtol=0.01, atol=0).mean() >= 0.75
    return bool(
        is_rounded or len(ranking.scores) >= min(other_row_count / 2, _MANY_DISTINCT_SCORES)
    )


def _is_saturated(ranking: Ranking, index: int) -> bool:
    """Return whether the score at `index` is a limit that the other scores approach.

    Such a score is the minimum or maximum, is close to its neighbors, and does not have
    significantly more errors than the next rows of the ranking.
    """
    if index == 0:
        scores, errors, correct = ranking.scores, ranking.negatives, ranking.positives
    elif index == len(ranking.scores) - 1:
        scores, errors, correct = (
            ranking.scores[::-1],
            ranking.positives[::-1],
            ranking.negatives[::-1],
        )
    else:
        return False
    if abs(scores[0] - scores[1]) > abs(scores[1] - scores[1 + _NEIGHBOR_COUNT]):
        return False
    cumulative_counts = np.cumsum(errors + correct)
    end = min(int(np.searchsorted(cumulative_counts, 2 * cumulative_counts[0])), len(scores) - 1)
    # Given equal error rates, the errors are divided binomially in proportion to the rows.
    p_value = compute_binomial_upper_tail(
        errors[0], errors[: end + 1].sum(), cumulative_counts[0] / cumulative_counts[end]
    )
    return bool(p_value >= _SATURATION_ALPHA)
