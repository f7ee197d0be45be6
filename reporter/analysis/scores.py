"""The record's score curves and tables, which contain no individual row's score."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from reporter.analysis.context import AnalysisContext
from reporter.analysis.model_evaluation import ModelEvaluation
from reporter.analysis.thresholds import ScoreScale, build_threshold_table, compute_curve_thresholds
from reporter.arrays import FloatArray
from reporter.config.model_names import CANDIDATE
from reporter.inference.binomial import compute_normal_critical_value
from reporter.inference.design_summary import round_significant
from reporter.inference.intervals import BinomialProportion
from reporter.metrics import curves
from reporter.metrics.catalog import METRICS_BY_KEY
from reporter.metrics.ranking import Ranking
from reporter.metrics.scored_data import ScoredData
from reporter.metrics.smoothing import fit_calibration_spline
from reporter.schema.base import normalize_count
from reporter.schema.scores import (
    CalibrationBin,
    CalibrationCurve,
    Curve,
    DecisionCurve,
    Distribution,
    Gain,
    ScoreSummary,
)

_CURVE_POINT_COUNT = 41
_AUC = METRICS_BY_KEY["roc_auc"]


def summarize_scores(context: AnalysisContext, threshold: float | None) -> ScoreSummary | None:
    """Return the candidate's score summary, or None if it has no scores."""
    if (scored_data := _get_summary_scores(context)) is None:
        return None
    ranking = scored_data.ranking
    scale = ScoreScale.from_scores(context, scored_data)
    has_ranking = context.task.has_single_score and all(ranking.totals)
    has_decision_curve = has_ranking and scored_data.has_probabilities
    return ScoreSummary(
        n=normalize_count(sum(ranking.totals)),
        probabilities=scored_data.has_probabilities,
        binned=bool(scored_data.bin_error),
        curves=tuple(_iter_curves(context)),
        distribution=_compute_distribution(scored_data, scale),
        calibration=tuple(_iter_calibration_bins(ranking, context))
        if scored_data.has_probabilities
        else (),
        thresholds=build_threshold_table(context, ranking, scale, threshold) if has_ranking else (),
        decision=_compute_decision_curve(ranking, context) if has_decision_curve else None,
        gains=tuple(_iter_gains(ranking)) if has_ranking else (),
        of_class=scale.of_class,
        delong=_compute_delong_interval(context),
        smooth_calibration=_fit_calibration_curve(scored_data, context),
    )


def get_observation_weight(context: AnalysisContext) -> float:
    """Return the typical cluster weight, an upper limit for one effective observation."""
    design_summary = context.overall_evaluation.primary_sample.contingency_table.design_summary
    return float(design_summary.typical_cluster_weights.max()) if design_summary else 1.0


def estimate_bin_observation_weight(context: AnalysisContext) -> float:
    """Return the weight of one effective observation in a calibration bin.

    With clusters, it follows from the largest design effect of the prevalence, selection rate and
    accuracy, so that a few large clusters count as many observations if they are homogeneous.
    """
    cluster_weight = get_observation_weight(context)
    if context.data.cluster_column is None:
        return cluster_weight
    evaluation = context.overall_evaluation
    estimates = [
        evaluation.estimate_metric(metric)
        for metric in evaluation.list_metrics()
        if metric.key in ("prevalence", "selection_rate", "accuracy")
    ]
    weights = [
        estimate.sample_size / estimate.effective_sample_size
        for estimate in estimates
        if estimate.interval_estimate
    ]
    return float(round_significant(min(cluster_weight, max(weights, default=cluster_weight))))


def _get_summary_scores(context: AnalysisContext) -> ScoredData | None:
    """Return the candidate's scores reduced to a binary outcome, or else its confidences."""
    entries = context.data.entries
    scored_data = context.overall_evaluation.primary_sample.metric_input.scored_data
    if scored_data:
        return context.task.to_binary_scores(scored_data)
    if context.overall_evaluation.has_scores or entries is None or CANDIDATE not in entries.scores:
        return None
    answered_rows = context.overall_evaluation.rows.select_answered(CANDIDATE)
    return answered_rows.positive_weight_rows.select_scored(CANDIDATE).build_confidence_data(
        CANDIDATE
    )


def _iter_curves(context: AnalysisContext) -> Iterator[Curve]:
    """Yield the curves of the models and classes that the task selects."""
    if not context.overall_evaluation.has_scores:
        return
    task, evaluations = context.task, context.evaluated_sample.evaluations
    for model, class_index in task.select_curves(
        context.task_parameters,
        list(evaluations),
        lambda index: context.overall_evaluation.estimate_metric(_AUC, index).value,
    ):
        yield from _iter_defined_curve(context, evaluations[model], model, class_index)


def _iter_defined_curve(
    context: AnalysisContext, evaluation: ModelEvaluation, model: str, of_class: int
) -> Iterator[Curve]:
    """Yield the curve of `of_class`, unless it has no positives or no negatives."""
    scored_data = evaluation.primary_sample.get_metric_input(_AUC.measure, of_class).scored_data
    if scored_data and all(scored_data.ranking.totals):
        indices = curves.select_curve_indices(scored_data.ranking, context.task.curve_step_count)
        sensitivity, false_positive_rate, precision = (
            tuple(axis.tolist())
            for axis in curves.compute_curve_points(scored_data.ranking, indices)
        )
        scale = ScoreScale.from_scores(context, scored_data, model)
        thresholds = compute_curve_thresholds(scored_data, indices, scale)
        yield Curve(
            model,
            context.classes[of_class],
            sensitivity,
            false_positive_rate,
            precision,
            thresholds,
        )


def _compute_distribution(scored_data: ScoredData, scale: ScoreScale) -> Distribution:
    """Return the score histograms of positives and negatives, on the input scale."""
    min_score, max_score = sorted(
        scale.to_input_scale(scored_data.ranking.scores[[0, -1]]).tolist()
    )
    if scored_data.has_probabilities:
        min_score = 0.0
        max_score = _get_axis_limit(max_score)
    edges = curves.compute_round_ticks(min_score, max_score, 20)
    inner_edges = scale.to_ranking_thresholds(edges[1:-1])
    positives, negatives = curves.compute_score_histogram(scored_data.ranking, np.sort(inner_edges))
    if scale.of_class:
        positives, negatives = positives[::-1], negatives[::-1]
    return Distribution(
        tuple(edges.tolist()), _normalize_counts(positives), _normalize_counts(negatives)
    )


def _get_axis_limit(max_probability: float) -> float:
    """Return the upper limit of a probability axis, which is below 1 for a rare class."""
    return max_probability if 0 < max_probability <= 0.3 else 1.0


def _iter_calibration_bins(ranking: Ranking, context: AnalysisContext) -> Iterator[CalibrationBin]:
    """Yield each calibration bin, with a binomial interval for its observed proportion."""
    observation_weight = estimate_bin_observation_weight(context)
    # The bins are those of `ece`, whose estimate must not depend on the sampling design.
    row_count = context.overall_evaluation.primary_sample.metric_input.scored_row_count
    for bin_weight, positive_weight, mean_score in curves.compute_calibration_bins(
        ranking, sum(ranking.totals) / row_count if row_count else observation_weight
    ):
        lower, upper = BinomialProportion(
            positive_weight / bin_weight, bin_weight / observation_weight
        )(context.confidence)
        yield CalibrationBin(
            normalize_count(bin_weight),
            normalize_count(positive_weight),
            mean_score,
            positive_weight / bin_weight,
            lower,
            upper,
        )


def _fit_calibration_curve(
    scored_data: ScoredData, context: AnalysisContext
) -> CalibrationCurve | None:
    """Return the smooth calibration curve, or None if the scores do not support one."""
    if not scored_data.has_probabilities:
        return None
    fit = fit_calibration_spline(scored_data.steps, estimate_bin_observation_weight(context))
    if fit is None:
        return None
    scores = np.linspace(*fit.score_range, _CURVE_POINT_COUNT)
    band = fit.predict_band(scores, compute_normal_critical_value(context.confidence))
    return CalibrationCurve(tuple(scores.tolist()), *map(tuple, band.tolist()))


def _compute_decision_curve(ranking: Ranking, context: AnalysisContext) -> DecisionCurve:
    """Return the net benefit of each model and of treating all, by threshold probability."""
    thresholds = curves.compute_round_ticks(0, _get_axis_limit(float(ranking.scores[0])), 100)[:-1]

    def compute_benefit(tp: Any, fp: Any, total_weight: float) -> tuple[float, ...]:
        return tuple(curves.compute_net_benefit(tp, fp, total_weight, thresholds).tolist())

    def compute_score_benefit(scores: Ranking) -> tuple[float, ...]:
        return compute_benefit(*scores.count_outcomes_at(thresholds), sum(scores.totals))

    baselines = {}
    for name, pair in context.evaluated_sample.pairs.items():
        metric_input = pair.baseline.primary_sample.metric_input
        if metric_input.scored_data and metric_input.scored_data.has_probabilities:
            baselines[name] = compute_score_benefit(metric_input.scored_data.ranking)
        elif pair.baseline.has_predictions and metric_input.table.total:
            outcomes = metric_input.outcomes
            baselines[name] = compute_benefit(outcomes.tp, outcomes.fp, metric_input.table.total)
    treat_all = compute_benefit(*ranking.totals, sum(ranking.totals))
    return DecisionCurve(
        tuple(thresholds.tolist()), compute_score_benefit(ranking), treat_all, baselines
    )


def _iter_gains(ranking: Ranking) -> Iterator[Gain]:
    """Yield the cumulative gain, lift and positive rate of each score decile."""
    proportions = np.arange(1, 11) / 10
    gains = curves.compute_cumulative_gains(ranking, proportions) / ranking.totals[0]
    prevalence = ranking.totals[0] / sum(ranking.totals)
    rates = (np.diff(gains, prepend=0) * 10 * prevalence).clip(0, 1)
    for proportion, gain, rate in zip(
        proportions.tolist(), gains.tolist(), rates.tolist(), strict=True
    ):
        yield Gain(proportion, gain, gain / proportion, rate)


def _compute_delong_interval(context: AnalysisContext) -> tuple[float, float] | None:
    """Return DeLong's interval for a binary ROC AUC beside the default one, if it applies."""
    if not context.task.has_single_score:
        return None
    auc = context.overall_evaluation.estimate_metric(_AUC)
    if (
        auc.value is None
        or auc.uses_standard_method
        or not auc.standard_error
        or not (auc.design_summary and auc.design_summary.design.is_simple_random)
    ):
        return None
    margin = compute_normal_critical_value(context.confidence) * auc.standard_error
    return max(auc.value - margin, 0.0), min(auc.value + margin, 1.0)


def _normalize_counts(values: FloatArray) -> tuple[int | float, ...]:
    return tuple(map(normalize_count, values.tolist()))
