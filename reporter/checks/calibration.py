"""Checks of probability calibration. Each test requires significance and a minimum effect size."""

from dataclasses import replace
from itertools import compress

import numpy as np

from reporter.analysis.partitions import BREAKDOWN_ROLES, Subgroup
from reporter.analysis.scores import estimate_bin_observation_weight
from reporter.checks.base import (
    BINARY,
    MULTICLASS,
    MULTILABEL,
    Check,
    CheckResult,
    select_most_severe,
)
from reporter.checks.context import CheckContext, compute_bounds
from reporter.checks.scores import REVERSED_AUC_THRESHOLD
from reporter.formatting import format_count, format_percent, quote_name
from reporter.inference.binomial import compute_binomial_p_value
from reporter.inference.estimates import Estimate
from reporter.metrics.catalog import METRICS_BY_KEY

# Each test has one effect-size threshold for a caution and one for a serious finding.
MIN_RATIO = 1.2
SERIOUS_RATIO = 1.5
_OVERCONFIDENT_SLOPE = 0.75
_SERIOUS_SLOPE = 0.6
_MIN_CALIBRATION_ERROR = 0.05
_SERIOUS_CALIBRATION_ERROR = 0.1
_UNDERCONFIDENT_SLOPE = 1.5
_TEST_COUNT = 4
_DEFAULT_ADVICE = "Recalibrate them on other data before using them as probabilities."
_OBSERVED_EXPECTED = METRICS_BY_KEY["observed_expected"]


class CalibrationCheck(Check):
    """Detects miscalibration in the total, the slope, the bins or a subgroup."""

    code = "miscalibrated"
    title = "miscalibrated scores"
    tasks = BINARY
    needs = ("scores",)

    def run(self, context: CheckContext) -> CheckResult | None:
        context = context.default_context
        scores = context.record.scores
        auc = context.analysis.overall_evaluation.estimate_metric(context.auc_metric).value
        if (
            scores is None
            or not scores.calibration
            or (auc is not None and auc < REVERSED_AUC_THRESHOLD)
        ):
            return None
        result = select_most_severe(self._run_tests(context))
        if result is None:
            return None
        return CheckResult(
            result.severity,
            f"The scores{context.format_column_suffix('score')} are miscalibrated: "
            f"{result.summary}.",
            result.advice or _DEFAULT_ADVICE,
        )

    def _run_tests(self, context: CheckContext) -> list[CheckResult | None]:
        return [
            _check_overall_ratio(context),
            _check_slope(context),
            _check_bins(context, is_top_score=False),
            _check_subgroup_ratios(context),
        ]


class MulticlassCalibrationCheck(CalibrationCheck):
    """Detects miscalibration of the top score in the bins."""

    tasks = MULTICLASS | MULTILABEL

    def _run_tests(self, context: CheckContext) -> list[CheckResult | None]:
        return [_check_bins(context, is_top_score=True)]


def _check_overall_ratio(context: CheckContext) -> CheckResult | None:
    """Test calibration-in-the-large: the observed/expected ratio of all evaluated rows."""
    result = _check_ratio(
        context.analysis.overall_evaluation.estimate_metric(_OBSERVED_EXPECTED),
        context,
        _TEST_COUNT,
    )
    if result and is_explained_by_prevalence(context):
        advice = "The prevalence here differs from the stated one, which may explain it. "
        return CheckResult(
            "caution", result.summary, advice + "Check calibration on a representative sample."
        )
    return result


def _check_subgroup_ratios(context: CheckContext) -> CheckResult | None:
    """Test the observed/expected ratio in each subgroup.

    The result is at most a caution, because a model without the group as a feature is
    miscalibrated wherever base rates differ.
    """
    analysis = context.analysis
    test_count = _TEST_COUNT * len(analysis.get_subgroups(*BREAKDOWN_ROLES))
    significant_subgroups: list[Subgroup] = []
    for partition in analysis.get_partitions(*BREAKDOWN_ROLES):
        ratios = partition.evaluation.estimate_metric(_OBSERVED_EXPECTED)
        lower, upper = ratios.compute_bounds(1 - analysis.alpha / test_count)
        significant_subgroups += compress(partition.subgroups, (lower > 1) | (upper < 1))
    candidates = []
    for subgroup in significant_subgroups:
        estimate = subgroup.evaluation.estimate_metric(_OBSERVED_EXPECTED)
        result = _check_ratio(estimate, context, test_count, min_ratio=SERIOUS_RATIO)
        if result:
            excess = abs(
                (estimate.metric_value.numerator or 0) - (estimate.metric_value.denominator or 0)
            )
            condition = f"{subgroup.key.slice} is {quote_name(subgroup.name, 40)}"
            candidates.append((excess, f"where {condition}, {result.summary}"))
    advice = "The same score means a different risk there. Check for a missing predictor."
    if not candidates:
        return None
    _, worst_summary = max(candidates)
    return CheckResult("caution", worst_summary, advice)


def _check_ratio(
    ratio: Estimate, context: CheckContext, test_count: int, min_ratio: float = MIN_RATIO
) -> CheckResult | None:
    """Test the observed/expected ratio of the minority class, whose relative error is larger."""
    metric_value = ratio.metric_value
    minority_class = context.analysis.task_parameters.positive_class or 0
    if (
        metric_value.numerator is None
        or metric_value.denominator is None
        or metric_value.sample_size is None
    ):
        return None
    observed, expected = metric_value.numerator, metric_value.denominator
    if observed + expected > metric_value.sample_size:
        observed = metric_value.sample_size - observed
        expected = metric_value.sample_size - expected
        minority_class = 1 - minority_class
    smaller, larger = sorted([observed, expected])
    if larger <= min_ratio * smaller:
        return None

    def is_significant(confidence: float) -> bool:
        lower, upper = compute_bounds(ratio, confidence)
        return not lower <= 1 <= upper

    severity = context.classify_severity(
        is_significant, is_large=larger >= SERIOUS_RATIO * smaller, test_count=test_count
    )
    class_name = context.format_class_name(minority_class)
    summary = (
        f"the expected count of {class_name} is {_format_approximate_count(expected)}, and the "
        f"observed count is {_format_approximate_count(observed)}"
    )
    if context.record.weighted:  # weights have an arbitrary scale, so report percentages
        percentages = [
            f"{100 * weight / metric_value.sample_size:.3g}%" for weight in (expected, observed)
        ]
        summary = (
            f"the expected proportion of {class_name} is {percentages[0]}, and the observed "
            f"proportion is {percentages[1]}"
        )
    return CheckResult(severity, summary) if severity else None


def _check_slope(context: CheckContext) -> CheckResult | None:
    """Test whether the calibration slope shows overconfidence or underconfidence."""
    slope = context.get_estimate("calibration_slope")
    if slope.value is None or _OVERCONFIDENT_SLOPE <= slope.value <= _UNDERCONFIDENT_SLOPE:
        return None
    slope_text = f"with a calibration slope of {slope.value:.2f} (ideally 1)"
    if slope.value > 1:
        is_underconfident = context.compute_adjusted_bounds(slope, _TEST_COUNT)[0] > 1
        return (
            CheckResult("caution", f"they are underconfident, {slope_text}")
            if is_underconfident
            else None
        )
    clipped_slope = _clip_extreme_scores(slope)
    if clipped_slope.value is None or clipped_slope.value >= _OVERCONFIDENT_SLOPE:
        return None
    is_large = clipped_slope.value < _SERIOUS_SLOPE
    severity = context.classify_severity(
        lambda confidence: compute_bounds(clipped_slope, confidence)[1] < 1,
        is_large=is_large,
        test_count=_TEST_COUNT,
    )
    return CheckResult(severity, f"they are overconfident, {slope_text}") if severity else None


def _clip_extreme_scores(slope: Estimate) -> Estimate:
    """Return `slope` recomputed with scores of exactly 0 or 1 clipped into the open interval.

    Such scores have extreme log odds, so a single error among them biases the slope to zero.
    """
    scored_data = slope.metric_input.scored_data
    assert scored_data is not None
    scores = scored_data.ranking.scores
    interior_scores = scores[(scores > 0) & (scores < 1)]
    if len(interior_scores) in (0, len(scores)):
        return slope
    values = scored_data.values.clip(interior_scores[-1] / 4, 1 - (1 - interior_scores[0]) / 4)
    return replace(
        slope,
        metric_input=replace(slope.metric_input, scored_data=replace(scored_data, values=values)),
    )


def _check_bins(context: CheckContext, *, is_top_score: bool) -> CheckResult | None:
    """Test the expected calibration error, with a binomial test in each bin."""
    assert context.record.scores
    bins = context.record.scores.calibration
    observation_weight = estimate_bin_observation_weight(context.analysis)
    residuals = np.array([score_bin.observed - score_bin.score for score_bin in bins])
    bin_sizes = [score_bin.n for score_bin in bins]
    calibration_error = float(np.average(abs(residuals), weights=bin_sizes))
    if calibration_error < _MIN_CALIBRATION_ERROR:
        return None
    p_value = min(
        compute_binomial_p_value(
            score_bin.positives / observation_weight,
            score_bin.n / observation_weight,
            min(score_bin.score, 1),
        )
        for score_bin in bins
    )
    # Only overconfidence can be serious, as it is more harmful than underconfidence.
    directions = [1 if is_top_score or score_bin.score > 0.5 else -1 for score_bin in bins]
    overconfidence = float(np.average((-residuals * directions).clip(0), weights=bin_sizes))
    severity = context.classify_severity(
        lambda confidence: p_value < 1 - confidence,
        is_large=overconfidence >= _SERIOUS_CALIBRATION_ERROR
        and not is_explained_by_prevalence(context),
        test_count=len(bins) * _TEST_COUNT,
    )
    worst_bin = bins[int(abs(residuals).argmax())]
    summary = (
        f"the mean error is {100 * calibration_error:.0f} percentage points, and where the "
        f"predicted probability is {format_percent(worst_bin.score, 0)}, the observed proportion "
        f"is {format_percent(worst_bin.observed, 0)}"
    )
    return CheckResult(severity, summary) if severity else None


def is_explained_by_prevalence(context: CheckContext) -> bool:
    """Return whether oversampling, relative to the stated prevalence, explains the ratio.

    Scores that are calibrated for the population are too low in a sample enriched with
    positives.
    """
    stated_prevalence = context.analysis.task_parameters.prevalence
    ratio = context.get_estimate(_OBSERVED_EXPECTED.key).value if stated_prevalence else None
    if not stated_prevalence or not ratio:
        return False
    enrichment = context.get_value("prevalence") / stated_prevalence
    return min(1, enrichment) / MIN_RATIO <= ratio <= max(1, enrichment) * MIN_RATIO


def _format_approximate_count(count: float) -> str:
    return format_count(round(count) if count >= 10 else float(f"{count:.2g}"))
