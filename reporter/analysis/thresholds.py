"""The thresholds of a curve's points, and the table of metrics at alternative thresholds."""

from dataclasses import dataclass

import numpy as np

from reporter.analysis.context import AnalysisContext
from reporter.arrays import FloatArray, IndexArray
from reporter.config.model_names import CANDIDATE
from reporter.metrics import curves
from reporter.metrics.catalog import METRICS_BY_KEY
from reporter.metrics.confusion_counts import ConfusionCounts
from reporter.metrics.inputs import MetricInput, TaskParameters
from reporter.metrics.ranking import Ranking, RankingSteps
from reporter.metrics.scored_data import ScoredData
from reporter.schema.base import normalize_count
from reporter.schema.scores import Threshold

_TARGET_SENSITIVITIES = np.array([0.1, 0.25, 0.5, 0.75, 0.9, 0.97])
_TARGET_SPECIFICITIES = np.array([0.25, 0.5, 0.75, 0.9])
_MIN_RATE_CHANGE = 0.06
_MAX_SIGNIFICANT_DIGITS = 6


@dataclass(frozen=True)
class ScoreScale:
    """The input's score scale, which a ranking reverses if high scores mean the negative class."""

    of_class: str | None  # the scored class if the scale is reversed, otherwise None
    origin: float = 0.0

    @classmethod
    def from_scores(
        cls, context: AnalysisContext, scored_data: ScoredData, model: str = CANDIDATE
    ) -> ScoreScale:
        assert context.data.entries is not None
        score_class = context.data.entries.scores[model].class_index
        if score_class is None or score_class == context.task_parameters.positive_class:
            return cls(None)
        return cls(context.classes[score_class], 1.0 if scored_data.has_probabilities else 0.0)

    def to_input_scale(self, ranking_scores: FloatArray) -> FloatArray:
        """Convert `ranking_scores` to the scale of the input."""
        return self.origin - ranking_scores if self.of_class else ranking_scores

    def to_ranking_thresholds(self, thresholds: FloatArray) -> FloatArray:
        """Convert `thresholds` to the ranking's scale. A tie is assigned to the scored class."""
        if not self.of_class:
            return thresholds
        return np.nextafter(self.origin - thresholds, np.inf)


def compute_curve_thresholds(
    scored_data: ScoredData, indices: IndexArray, scale: ScoreScale
) -> tuple[float, ...]:
    """Return a short decimal, on the input's scale, that separates the scores up to each index.

    It is strictly between two adjacent scores, so that the record contains no row's score.
    """
    ranking = scored_data.ranking
    min_scores = ranking.min_scores if isinstance(ranking, RankingSteps) else ranking.scores
    next_indices = np.minimum(indices + 1, len(min_scores) - 1)
    upper_scores = min_scores[indices]
    # The score of a pooled step is its midpoint.
    lower_scores = 2 * ranking.scores[next_indices] - min_scores[next_indices]
    is_last = next_indices == indices
    min_score = float(min_scores[-1])
    score_range = float(ranking.scores[0]) - min_score
    is_above_zero = scored_data.has_probabilities and min_score > 0
    lower_scores[is_last] = 0 if is_above_zero else min_score - (score_range or 1) / 10
    margins = (upper_scores - lower_scores) / 4
    limits = scale.to_input_scale(np.column_stack([lower_scores + margins, upper_scores - margins]))
    return tuple(curves.find_shortest_decimal(*sorted(pair)) for pair in limits.tolist())


def build_threshold_table(
    context: AnalysisContext, ranking: Ranking, scale: ScoreScale, specified_threshold: float | None
) -> tuple[Threshold, ...]:
    """Return a row for each round threshold and the active one, omitting duplicate outcomes."""
    active_threshold = (
        _infer_threshold(context, ranking, scale)
        if specified_threshold is None
        else specified_threshold
    )
    candidates = _select_round_thresholds(ranking, scale)
    if active_threshold is not None:
        candidates.append(active_threshold)
    thresholds = np.unique(candidates)
    true_positives, false_positives = ranking.count_outcomes_at(
        scale.to_ranking_thresholds(thresholds)
    )
    rows: dict[tuple[float, float], Threshold] = {}
    for threshold, tp, fp in zip(
        thresholds.tolist(), true_positives.tolist(), false_positives.tolist(), strict=True
    ):
        if (tp, fp) not in rows or threshold == active_threshold:
            rows[tp, fp] = _build_threshold_row(
                threshold, tp, fp, ranking, context.task_parameters, threshold == active_threshold
            )
    return tuple(rows.values())


def _select_round_thresholds(ranking: Ranking, scale: ScoreScale) -> list[float]:
    """Return round thresholds near the quantiles of each class's scores."""
    positives, negatives = ranking.totals
    indices = np.concatenate(
        [
            np.searchsorted(ranking.tp, _TARGET_SENSITIVITIES * positives),
            np.searchsorted(ranking.fp, (1 - _TARGET_SPECIFICITIES) * negatives),
        ]
    )
    scores = np.unique(scale.to_input_scale(ranking.scores[_drop_close_indices(indices, ranking)]))
    if len(scores) == 1:
        return [float(f"{scores[0]:.2g}")]
    gaps = np.diff(scores)
    half_widths = np.minimum(np.append(gaps[0], gaps), np.append(gaps, gaps[-1])) / 2
    min_score, max_score = np.sort(scale.to_input_scale(ranking.scores[[0, -1]]))
    lower_limits = (scores - half_widths).clip(min_score).tolist()
    upper_limits = (scores + half_widths).clip(max=max_score).tolist()
    return list(map(curves.find_shortest_decimal, lower_limits, upper_limits, strict=True))


def _drop_close_indices(indices: IndexArray, ranking: Ranking) -> list[int]:
    """Return sorted `indices`, omitting those with nearly the same rates as the previous one."""
    positives, negatives = ranking.totals
    selected_indices: list[int] = []
    for index in sorted(indices.tolist()):
        previous_index = selected_indices[-1] if selected_indices else 0
        tpr_change = (ranking.tp[index] - ranking.tp[previous_index]) / positives
        fpr_change = (ranking.fp[index] - ranking.fp[previous_index]) / negatives
        if not selected_indices or max(tpr_change, fpr_change) >= _MIN_RATE_CHANGE:
            selected_indices.append(index)
    return selected_indices


def _infer_threshold(context: AnalysisContext, ranking: Ranking, scale: ScoreScale) -> float | None:
    """Return a short decimal threshold that reproduces the report's counts, if one exists."""
    outcomes = context.overall_evaluation.primary_sample.metric_input.outcomes
    last_index = int(np.searchsorted(ranking.tp + ranking.fp, outcomes.predicted * (1 - 1e-12)))
    if last_index >= len(ranking.scores) - 1:
        return None
    if not np.allclose(
        [ranking.tp[last_index], ranking.fp[last_index]], [outcomes.tp, outcomes.fp], atol=0
    ):
        return None
    min_score, max_score = sorted(
        scale.to_input_scale(ranking.scores[last_index : last_index + 2]).tolist()
    )
    threshold = curves.find_shortest_decimal(float(np.nextafter(min_score, np.inf)), max_score)
    return threshold if threshold == float(f"{threshold:.{_MAX_SIGNIFICANT_DIGITS}g}") else None


def _build_threshold_row(
    threshold: float,
    tp: float,
    fp: float,
    ranking: Ranking,
    task_parameters: TaskParameters,
    is_active: bool,
) -> Threshold:
    """Return the outcome counts and metrics at `threshold`, from its `tp` and `fp`."""
    positives, negatives = ranking.totals
    fn = max(positives - tp, 0)
    tn = max(negatives - fp, 0)
    positive_class = task_parameters.positive_class or 0
    negative_class = 1 - positive_class
    reference = np.array([positive_class, negative_class, positive_class, negative_class])
    prediction = np.array([positive_class, positive_class, negative_class, negative_class])
    metric_input = MetricInput(
        task_parameters,
        ConfusionCounts(2, reference, prediction, np.array([tp, fp, fn, tn], np.float64)),
    )

    def compute_metric(key: str) -> float | None:
        metric = METRICS_BY_KEY[key]
        return (
            metric.measure.evaluate(metric_input).estimate
            if metric.supports_task(task_parameters)
            else None
        )

    return Threshold(
        threshold=threshold,
        tp=normalize_count(tp),
        fp=normalize_count(fp),
        fn=normalize_count(fn),
        tn=normalize_count(tn),
        sensitivity=compute_metric("sensitivity"),
        specificity=compute_metric("specificity"),
        precision=compute_metric("precision"),
        f1=compute_metric("f1"),
        selection_rate=compute_metric("selection_rate"),
        cost=compute_metric("cost"),
        in_use=is_active,
    )
