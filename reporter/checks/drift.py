"""The check for a shift in the distribution of the model's outputs."""

from collections.abc import Iterator

from reporter.analysis.partitions import Subgroup
from reporter.analysis.sample_names import is_training
from reporter.analysis.stability import StabilityReference, compute_stability
from reporter.checks.base import ALL_TASKS, Check, CheckResult, select_most_severe
from reporter.checks.context import CheckContext, select_severity
from reporter.checks.samples import OverfittingCheck
from reporter.formatting import quote_name
from reporter.metrics.catalog import METRICS_BY_KEY, PSI_METRIC
from reporter.schema.index import ResultIndex
from reporter.schema.stability import LARGE_PSI, Stability

_ADVICE = "The population may have changed. Check the model’s inputs."


class DriftCheck(Check):
    """Detects a large population stability index in a sample or a period."""

    code = "drift"
    title = "distribution shift"
    tasks = ALL_TASKS
    needs_outcomes = False

    def run(self, context: CheckContext) -> CheckResult | None:
        return select_most_severe(
            [*_iter_sample_drift(context), _check_stored_report(context), _check_periods(context)]
        )


def _iter_sample_drift(context: CheckContext) -> Iterator[CheckResult]:
    """Yield a result for each sample that has shifted from the first, the largest shift first."""
    drifts = [
        (sample.stability, sample.name)
        for sample in context.record.samples
        if sample.stability and _is_large(sample.stability)
    ]
    if not drifts:
        return
    held_out = _find_out_of_sample_reference(context)
    advice = _ADVICE
    if held_out or (is_training(drifts[0][0].against) and OverfittingCheck().run(context)):
        advice = "Overfitting alone can do that. Check the inputs for a change too."
    samples = {sample.name: sample for sample in context.analysis.samples}
    for stability, name in sorted(drifts, key=lambda drift: -drift[0].psi):
        is_serious = _is_significantly_large(stability)
        if is_serious and held_out:  # in-sample scores must not explain the shift
            reference = StabilityReference.from_subgroup(held_out)
            is_serious = _is_significantly_large(
                compute_stability(samples[name], reference, context.analysis.confidence)
            )
        summary = _describe_drift(stability, f"in {quote_name(name, 40)}")
        yield CheckResult(select_severity(is_serious), summary, advice)


def _check_stored_report(context: CheckContext) -> CheckResult | None:
    """Test the PSI against the earliest stored report, unless it is another model on these rows."""
    record = context.record
    stability = next(
        (row for row in record.stability if row.against in record.stored_baselines), None
    )
    if stability is None or not _is_large(stability):
        return None
    summary = _describe_drift(stability, "here")
    if record.is_monitoring:
        return CheckResult(select_severity(_is_significantly_large(stability)), summary, _ADVICE)
    if record.stored_baselines[stability.against].class_size_mismatch is None:
        return None
    advice = "If that report is of the same model, check its inputs for a change."
    return CheckResult("caution", summary, advice)


def _check_periods(context: CheckContext) -> CheckResult | None:
    """Report the period with the largest PSI, if the pooled rows conceal it.

    It is at most a caution, because risk may be seasonal.
    """
    record = context.record
    if record.timeline is None or any(map(_is_large, record.stability[:1])):
        return None
    index = ResultIndex(record)
    results = [
        result
        for period in index.subgroups
        if period.role == "period"
        and (result := index.find_result(period.key, PSI_METRIC.key))
        and (result.lower or 0) > LARGE_PSI
    ]
    if not results:
        return None
    result = max(results)
    return CheckResult(
        "caution",
        f"The model’s outputs have shifted where {result.slice} is {quote_name(result.group, 40)}: "
        f"their population stability index is {result:.2f} {result.note}, where over {LARGE_PSI} "
        "is large.",
        _ADVICE,
    )


def _is_large(stability: Stability) -> bool:
    return stability.psi > LARGE_PSI and bool(stability.lower)


def _is_significantly_large(stability: Stability | None) -> bool:
    return stability is not None and (stability.lower or 0) > LARGE_PSI


def _describe_drift(stability: Stability, location: str) -> str:
    return (
        f"The {stability.variable} have shifted: their population stability index is "
        f"{stability.psi:.2f} {location} against {quote_name(stability.against, 40)}, where over "
        f"{LARGE_PSI} is large."
    )


def _find_out_of_sample_reference(context: CheckContext) -> Subgroup | None:
    """Return the first non-training sample, if it has over twice the training sample's errors.

    Such a model scores its training rows unlike any others, even if the population is stable.
    """
    training, *other_samples = context.analysis.samples
    held_out = next((sample for sample in other_samples if not is_training(sample.name)), None)
    if held_out is None or not is_training(training.name):
        return None
    for metric in (context.auc_metric, METRICS_BY_KEY["balanced_accuracy"]):
        training_value = training.evaluation.estimate_metric(metric).value
        held_out_value = held_out.evaluation.estimate_metric(metric).value
        if training_value is not None and held_out_value is not None:
            return held_out if 1 - held_out_value > 2 * (1 - training_value) else None
    return None
