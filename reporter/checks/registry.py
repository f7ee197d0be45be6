"""The built-in checks, and the function that turns their results into findings."""

from collections.abc import Iterable

from reporter.checks import (
    baselines,
    calibration,
    constant_scores,
    drift,
    grades,
    input_data,
    labels,
    missing_values,
    predictions,
    samples,
    scores,
    selection_rates,
    slices,
    subgroups,
    thresholds,
    training_overlap,
    verification_bias,
    weights,
)
from reporter.checks.base import Check, get_severity_rank
from reporter.checks.context import CheckContext
from reporter.schema.verdicts import Finding

# Findings of equal severity are reported in this order, the most important first.
CHECKS: tuple[Check, ...] = (
    samples.TrainingRowsCheck(),
    input_data.TransposedTableCheck(),
    input_data.SimilarClassesCheck(),
    input_data.NormalizedTableCheck(),
    scores.ReversedScoresCheck(),
    missing_values.MissingPredictionsCheck(),
    verification_bias.VerificationBiasCheck(),
    predictions.NearPerfectCheck(),
    predictions.NeverPredictedCheck(),
    predictions.NoSkillCheck(),
    labels.MultilabelNoSkillCheck(),
    scores.UninformativeScoresCheck(),
    scores.MulticlassUninformativeScoresCheck(),
    predictions.ExcessCostCheck(),
    samples.OverfittingCheck(),
    training_overlap.TrainingOverlapCheck(),
    baselines.WorseThanBaselineCheck(),
    baselines.MulticlassWorseThanBaselineCheck(),
    labels.MultilabelWorseThanBaselineCheck(),
    subgroups.DecliningTrendCheck(),
    samples.SampleGapCheck(),
    drift.DriftCheck(),
    subgroups.GroupGapCheck(),
    subgroups.PeriodGapCheck(),
    slices.WeakSliceCheck(),
    predictions.LowRecallCheck(),
    predictions.MulticlassLowRecallCheck(),
    labels.MultilabelLowRecallCheck(),
    calibration.CalibrationCheck(),
    calibration.MulticlassCalibrationCheck(),
    grades.UnderstatedGradeCheck(),
    grades.GradeReversalCheck(),
    missing_values.MissingScoresCheck(),
    constant_scores.ConstantScoresCheck(),
    thresholds.InconsistentPredictionsCheck(),
    input_data.AbsentClassCheck(),
    input_data.SmallClassCheck(),
    weights.ClusterSizeBiasCheck(),
    weights.WeightBiasCheck(),
    labels.MultilabelWeightBiasCheck(),
    weights.DuplicateRowsCheck(),
    weights.MulticlassDuplicateRowsCheck(),
    baselines.DifferentObservationsCheck(),
    missing_values.MissingBaselineCheck(),
    selection_rates.SelectionDisparityCheck(),
    predictions.LowPrecisionCheck(),
    missing_values.ExcludedRowsCheck(),
    grades.ScoreBandsCheck(),
    subgroups.SmallGroupCheck(),
    subgroups.MulticlassSmallGroupCheck(),
    input_data.BinnedScoresCheck(),
)
_TITLES = {check.code: check.title for check in CHECKS}


def get_check_title(code: str) -> str:
    """Return the title of the check with `code`, or the code as words if no check has it."""
    return _TITLES.get(code, code.replace("-", " "))


def run_checks(context: CheckContext, checks: Iterable[Check] = CHECKS) -> tuple[Finding, ...]:
    """Run each check that applies to `context`, and return the findings, the most severe first."""
    results = [
        (check.code, result)
        for check in context.analysis.task.select_applicable(checks)
        if check.has_required_inputs(context) and (result := check.run(context))
    ]
    results.sort(key=lambda item: get_severity_rank(item[1].severity))
    adapt_wording = context.analysis.task.adapt_wording
    return tuple(
        Finding(
            code,
            f"{result.summary} {adapt_wording(result.advice)}".strip(),
            result.severity,
            result.summary,
        )
        for code, result in results
    )
