"""Evaluation of rules. A rule must also hold with worst-case values for missing predictions."""

import copy
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from reporter.analysis.baselines import BaselineComparison
from reporter.analysis.context import AnalysisContext
from reporter.analysis.differences import DIFFERENT_CLASSES_REASON, Difference
from reporter.analysis.disparities import compute_disparity, compute_reference_contrast
from reporter.analysis.groups import MIN_GROUP_SIZE
from reporter.analysis.model_evaluation import ModelEvaluation
from reporter.analysis.model_names import format_model_reference
from reporter.analysis.partition_evaluation import EstimateArray
from reporter.analysis.partitions import Partition, Subgroup
from reporter.analysis.results import to_bounded_estimate
from reporter.analysis.stability import build_psi_result, find_period_reference, list_references
from reporter.config.model_names import CANDIDATE
from reporter.formatting import format_quantity, join_items, quote_name
from reporter.inference.estimates import Estimate
from reporter.metrics.catalog import Metric
from reporter.requirements.description import describe_rule
from reporter.requirements.parser import Rule
from reporter.requirements.scope import (
    get_subgroup_noun,
    resolve_baselines,
    resolve_classes,
    resolve_partition,
)
from reporter.schema.provenance import EvaluatedSample
from reporter.schema.results import BoundedEstimate
from reporter.schema.verdicts import Requirement, RuleOutcome

_MAX_STORED_FAILURES = 20
_UNDEFINED_ESTIMATE = BoundedEstimate(None, None, None)
_ZERO_DIVISION_NOTE = "with 0 for a class that is never predicted"
_UNDEFINED_RATIO_REASON = "a ratio needs a group above 0, and none below"


@dataclass(frozen=True)
class _Measurement:
    """The quantity that a rule tests, under one treatment of missing values."""

    estimate: BoundedEstimate
    reason: str | None = None
    note: str | None = None
    groups: tuple[str, ...] = ()  # the subgroups that determine a ratio or a gap


def evaluate_rule(rule: Rule, analysis: AnalysisContext, judged: EvaluatedSample) -> Requirement:
    """Evaluate `rule` with and without the rows that have no sample; return the worse result."""
    requirement = _evaluate_on_sample(rule, analysis, judged)
    if not analysis.unassigned_samples:
        return requirement
    extended = _evaluate_on_sample(rule, analysis.context_with_unassigned_rows, judged)
    worst = min(
        requirement, extended, key=lambda item: _get_sort_key(rule, item.worst.extended_value)
    )
    if worst is extended:
        row_count = sum(item.rows.labelled_rows.row_count for item in analysis.unassigned_samples)
        note = f"including {format_quantity(row_count, 'row')} with no value in sample="
        worst = replace(
            worst,
            worst=_append_note(worst.worst, note),
            failures=tuple(_append_note(outcome, note) for outcome in worst.failures),
        )
    return replace(worst, uncertain=worst.met and (requirement.uncertain or extended.uncertain))


def _append_note(outcome: RuleOutcome, note: str | None) -> RuleOutcome:
    return replace(outcome, note="; ".join(filter(None, [outcome.note, note])) or None)


def _evaluate_on_sample(
    rule: Rule, analysis: AnalysisContext, judged: EvaluatedSample
) -> Requirement:
    """Evaluate `rule` for every class, subgroup and baseline that it covers."""
    partition = resolve_partition(rule, analysis)
    classes = resolve_classes(rule, analysis)
    comparisons = (
        resolve_baselines(rule, analysis, partition, classes)
        if rule.contrast == "difference"
        else []
    )
    covered = partition and analysis.exclude_small_subgroups(
        partition, needs_labels=bool(rule.metric)
    )
    reference = analysis.find_reference_group(partition) if partition else None
    outcomes = []
    for class_index in classes:
        name = None if class_index is None else analysis.classes[class_index]
        outcomes += [
            replace(outcome, of_class=name)
            for outcome in _iter_outcomes(rule, analysis, covered, comparisons, class_index)
        ]
    if partition and covered:
        note = _describe_excluded_subgroups(partition, covered)
        outcomes = [_append_note(outcome, note) for outcome in outcomes]
    if reason := _describe_training_rows(judged):
        outcomes = [
            replace(outcome, met=False, uncertain=False, reason=outcome.reason or reason)
            for outcome in outcomes
        ]
    outcomes.sort(key=lambda outcome: _get_sort_key(rule, outcome.extended_value))
    failures = [outcome for outcome in outcomes if not outcome.met]
    class_name = None if rule.class_name == "*" else outcomes[0].of_class
    baseline_names = list(
        dict.fromkeys(
            format_model_reference(comparison.name, analysis) for comparison in comparisons
        )
    )
    return Requirement(
        rule=rule.text,
        metric=rule.key,
        limit=rule.limit,
        met=not failures,
        uncertain=not failures and any(outcome.uncertain for outcome in outcomes),
        outcome_count=len(outcomes),
        failure_count=len(failures),
        worst=outcomes[0],
        failures=tuple(failures[:_MAX_STORED_FAILURES]),
        description=describe_rule(
            rule,
            analysis.task.class_noun,
            class_name,
            get_subgroup_noun(rule, analysis, partition),
            baseline_names,
            reference,
            analysis.min_group_size,
        ),
    )


def _describe_training_rows(judged: EvaluatedSample) -> str | None:
    """Return the reason why training rows fail every rule, or None if `judged` has none."""
    if (rows := judged.training_rows) is None:
        return None
    fix = (
        "evaluate held-out rows, or select these with judge="
        if rows.value == judged.sample
        else "pass that column as sample=, or select rows with where="
    )
    return (
        f"the evaluated rows include {format_quantity(rows.row_count, 'training row')} "
        f"({quote_name(rows.value, 30)} in {quote_name(rows.column, 30)}): {fix}"
    )


def _iter_outcomes(
    rule: Rule,
    analysis: AnalysisContext,
    partition: Partition | None,
    comparisons: Sequence[BaselineComparison],
    class_index: int | None,
) -> Iterator[RuleOutcome]:
    """Yield the outcomes of `rule` for one class: one for each subgroup or baseline."""
    if partition and not partition.subgroups:
        reason = f"no group has the {analysis.min_group_size:,} rows that min_group_size= requires"
        yield _build_undefined_outcome(rule, reason)
    elif (metric := rule.metric) is None:
        yield from _iter_stability_outcomes(rule, analysis, partition)
    elif rule.contrast == "difference":
        groups = {subgroup.name for subgroup in partition.subgroups} if partition else {None}
        yield from (
            _evaluate_difference(rule, metric, comparison, class_index)
            for comparison in comparisons
            if comparison.group in groups
        )
    elif partition is None:
        evaluation = _select_evaluation(analysis.evaluated_sample, metric, analysis)
        yield _evaluate_value(rule, metric, evaluation, class_index, analysis.confidence)
    elif not rule.contrast:
        for subgroup in partition.subgroups:
            evaluation = _select_evaluation(subgroup, metric, analysis)
            outcome = _evaluate_value(rule, metric, evaluation, class_index, analysis.confidence)
            outcome = replace(outcome, group=subgroup.name)
            yield _note_small_subgroup(outcome, [subgroup], "min_group_size=")
    elif len(partition.subgroups) < 2:
        yield _build_undefined_outcome(rule, "there is only one group")
    elif (reference := analysis.find_reference_group(partition)) is None:
        yield _evaluate_disparity(rule, metric, partition, class_index, analysis.confidence)
    else:
        yield from _iter_reference_outcomes(
            rule, metric, partition, reference, class_index, analysis.confidence
        )


def _describe_excluded_subgroups(partition: Partition, covered: Partition) -> str | None:
    """Return a note that names the subgroups of `partition` that `covered` omits, if any."""
    covered_subgroups = set(covered.subgroups)
    names = [
        quote_name(item.name, 30) for item in partition.subgroups if item not in covered_subgroups
    ]
    return f"min_group_size= excludes {join_items(names, 3)}" if names else None


def _note_small_subgroup(
    outcome: RuleOutcome, subgroups: Iterable[Subgroup], options: str
) -> RuleOutcome:
    """Add the size of the smallest of `subgroups`, and `options`, to the note of a failed outcome.

    `subgroups` determine the outcome. The note is added only below `MIN_GROUP_SIZE` rows.
    """
    smallest = min(subgroups, key=lambda subgroup: subgroup.labelled_row_count)
    if outcome.met or smallest.labelled_row_count >= MIN_GROUP_SIZE:
        return outcome
    row_count = smallest.labelled_row_count
    size = f"only {format_quantity(row_count, 'row')}" if row_count else "no outcomes"
    return _append_note(outcome, f"{quote_name(smallest.name, 30)} has {size}: see {options}")


def _select_evaluation(
    subgroup: Subgroup, metric: Metric, analysis: AnalysisContext
) -> ModelEvaluation:
    """Return the evaluation of `subgroup` on which a rule for `metric` is tested.

    The scores that `unanswered="wrong"` imputes can move a metric such as observed / expected
    towards its ideal value, so its rule must hold on the scored rows too.
    """
    evaluation, evaluator = subgroup.evaluation, analysis.evaluator
    is_two_sided = metric.measure.needs_scores and not metric.better
    if evaluator.unanswered != "wrong" or not is_two_sided or not evaluation.has_scores:
        return evaluation
    return copy.replace(evaluator, unanswered=None).evaluate_model(subgroup.rows, CANDIDATE)


def _evaluate_value(
    rule: Rule,
    metric: Metric,
    evaluation: ModelEvaluation,
    class_index: int | None,
    confidence: float,
) -> RuleOutcome:
    def to_measurement(estimate: Estimate) -> _Measurement:
        return _Measurement(
            to_bounded_estimate(estimate, confidence), estimate.reason, estimate.metric_value.note
        )

    measurements = [to_measurement(evaluation.estimate_metric(metric, class_index))]
    if evaluation.has_distinct_worst_case(metric):
        measurements.append(to_measurement(evaluation.estimate_worst_case(metric, class_index)))
    return _build_worst_outcome(rule, measurements, evaluation.has_missing_outputs(metric))


def _evaluate_difference(
    rule: Rule, metric: Metric, comparison: BaselineComparison, class_index: int | None
) -> RuleOutcome:
    """Return the worst outcome for the difference between the candidate and one baseline.

    A rule must hold against every baseline. That is an intersection–union test, so its confidence
    level needs no correction for the number of baselines.
    """
    note = None if comparison.has_same_class_sizes else "on different observations"

    def to_measurement(difference: Difference) -> _Measurement:
        confidence = comparison.context.confidence
        return _Measurement(difference.to_bounded_estimate(confidence), difference.reason, note)

    differences = comparison.compute_differences(metric, class_index)
    variants = (
        [differences.primary, differences.worst_case]
        if differences.worst_case
        else [differences.primary]
    )
    if differences.worst_case and differences.primary.reason == DIFFERENT_CLASSES_REASON:
        variants = [
            differences.worst_case
        ]  # only in this variant do the averages cover the same classes
    outcomes = [
        _build_worst_outcome(
            rule, list(map(to_measurement, variants)), differences.has_missing_outputs
        )
    ]
    if on_baseline_rows := comparison.compute_difference_on_baseline_rows(metric, class_index):
        outcome = _build_worst_outcome(rule, [to_measurement(on_baseline_rows)], has_gaps=True)
        outcomes.append(replace(outcome, note="on all the rows that it answered"))
    worst = min(outcomes, key=lambda outcome: _get_sort_key(rule, outcome.extended_value))
    is_uncertain = worst.met and any(outcome.uncertain for outcome in outcomes)
    return replace(worst, uncertain=is_uncertain, against=comparison.name, group=comparison.group)


def _evaluate_disparity(
    rule: Rule, metric: Metric, partition: Partition, class_index: int | None, confidence: float
) -> RuleOutcome:
    """Return the outcome for the min/max ratio or the range of `metric` over `partition`."""

    def compare_extremes(estimates: dict[str, Estimate]) -> _Measurement:
        estimate_array = EstimateArray.from_estimates(list(estimates.values()))
        disparity = compute_disparity(partition.column, list(estimates), estimate_array, confidence)
        value = disparity.ratio if rule.contrast == "ratio" else disparity.gap
        groups = disparity.min_group, disparity.max_group
        note = " against ".join(quote_name(name, 30) for name in groups)
        return _Measurement(
            BoundedEstimate(value.estimate, value.lower, value.upper), note=note, groups=groups
        )

    options = "min_group_size= and reference_group="
    return _evaluate_contrast(
        rule, metric, partition.subgroups, class_index, compare_extremes, options
    )


def _iter_reference_outcomes(
    rule: Rule,
    metric: Metric,
    partition: Partition,
    reference: str,
    class_index: int | None,
    confidence: float,
) -> Iterator[RuleOutcome]:
    """Yield the outcome of each other subgroup's ratio to, or gap from, the group `reference`."""
    subgroups = {subgroup.name: subgroup for subgroup in partition.subgroups}
    if (reference_subgroup := subgroups.pop(reference, None)) is None:
        reason = f"the reference group {quote_name(reference, 30)} has too few rows"
        yield _build_undefined_outcome(rule, reason)
        return

    def compare_with_reference(estimates: dict[str, Estimate]) -> _Measurement:
        (name,) = estimates.keys() - {reference}
        contrast = compute_reference_contrast(
            name, estimates[name], estimates[reference], confidence, len(subgroups)
        )
        value = contrast.ratio if rule.contrast == "ratio" else contrast.gap
        note = f"{quote_name(name, 30)} against {quote_name(reference, 30)}"
        return _Measurement(
            value, note=note if len(subgroups) == 1 else None, groups=(name, reference)
        )

    for subgroup in subgroups.values():
        outcome = _evaluate_contrast(
            rule,
            metric,
            [subgroup, reference_subgroup],
            class_index,
            compare_with_reference,
            "min_group_size=",
        )
        yield replace(outcome, group=subgroup.name)


def _evaluate_contrast(
    rule: Rule,
    metric: Metric,
    subgroups: Sequence[Subgroup],
    class_index: int | None,
    compare_estimates: Callable[[dict[str, Estimate]], _Measurement],
    options: str,
) -> RuleOutcome:
    """Return the worst outcome of `compare_estimates`, which takes defined estimates by group.

    The note suggests `options` if a small subgroup determines a failure.
    """

    def to_measurement(estimates: dict[str, Estimate]) -> _Measurement:
        for name, estimate in estimates.items():
            if estimate.value is None:
                reason = f"for {quote_name(name, 30)}, {estimate.reason}"
                return _Measurement(_UNDEFINED_ESTIMATE, reason, groups=(name,))
        measurement = compare_estimates(estimates)
        if measurement.estimate.extended_estimate is None:
            return copy.replace(measurement, reason=_UNDEFINED_RATIO_REASON)
        reasons = (estimate.reason for estimate in estimates.values() if estimate.reason)
        return copy.replace(measurement, reason=next(reasons, None))

    evaluations = {subgroup.name: subgroup.evaluation for subgroup in subgroups}
    scenarios = [ModelEvaluation.estimate_metric]
    if any(evaluation.has_distinct_worst_case(metric) for evaluation in evaluations.values()):
        scenarios.append(ModelEvaluation.estimate_worst_case)
    measurements = [
        to_measurement(
            {name: estimate(item, metric, class_index) for name, item in evaluations.items()}
        )
        for estimate in scenarios
    ]
    has_missing_outputs = any(item.has_missing_outputs(metric) for item in evaluations.values())
    outcome = _build_worst_outcome(rule, measurements, has_missing_outputs)
    worst = min(
        measurements, key=lambda item: _get_sort_key(rule, rule.select_value(item.estimate))
    )
    deciding_subgroups = (subgroup for subgroup in subgroups if subgroup.name in worst.groups)
    return _note_small_subgroup(outcome, deciding_subgroups, options)


def _iter_stability_outcomes(
    rule: Rule, analysis: AnalysisContext, periods: Partition | None
) -> Iterator[RuleOutcome]:
    """Yield the outcome for the PSI of each of `periods`, or else of the evaluated sample.

    The latter rule also covers each sample that has no outcomes, as no other rule can.
    """
    subgroups = periods.subgroups if periods else [analysis.evaluated_sample]
    if periods is None:
        subgroups = [
            *subgroups,
            *(
                sample
                for sample in analysis.samples[1:]
                if sample not in subgroups and not sample.evaluation.has_outcomes
            ),
        ]
    references = [find_period_reference(analysis)] if periods else list_references(analysis)
    if not (reference := next(iter(references), None)):
        raise rule.build_error(
            "compares the evaluated sample with the first, but both are "
            f"{quote_name(analysis.evaluated_sample.name)}; name another with `judge=`, or pass a "
            "stored report as `against=`"
        )
    for subgroup in subgroups:
        result = build_psi_result(subgroup, reference, analysis)
        estimates = BoundedEstimate(result.estimate, result.lower, result.upper), result.of_all
        measurements = [
            _Measurement(item, result.reason, result.note) for item in estimates if item
        ]
        outcome = _build_worst_outcome(rule, measurements, has_gaps=True)
        yield replace(outcome, group=subgroup.name) if periods or subgroups[1:] else outcome


def _build_worst_outcome(
    rule: Rule, measurements: Sequence[_Measurement], has_gaps: bool
) -> RuleOutcome:
    """Return the outcome of the least favorable of `measurements`.

    The first measurement is of the answered rows, and the optional second is the worst case.
    """
    values = [rule.select_value(measurement.estimate) for measurement in measurements]
    values = [None if value is None else rule.round_to_limit(value) for value in values]
    worst_index = min(range(len(values)), key=lambda i: _get_sort_key(rule, values[i]))
    worst = measurements[worst_index]
    value = values[worst_index]
    bounds = [
        bound
        for measurement in measurements
        for bound in (measurement.estimate.lower, measurement.estimate.upper)
        if bound is not None
    ]
    reports_both_values = has_gaps and len(values) == 2 and values[0] != values[1]
    has_imputed_zero = worst_index == 1 and not has_gaps
    return RuleOutcome(
        group=None,
        of_class=None,
        value=_to_stored_value(value),
        lower=worst.estimate.lower,
        upper=worst.estimate.upper,
        met=rule.is_satisfied_by(value),
        uncertain=rule.is_satisfied_by(value) and not all(map(rule.is_satisfied_by, bounds)),
        note=_ZERO_DIVISION_NOTE if has_imputed_zero else worst.note,
        reason=(worst.reason or "its CI is unbounded") if value is None else None,
        of_answered=_to_stored_value(values[0]) if reports_both_values else None,
        of_all=_to_stored_value(values[1]) if reports_both_values else None,
        is_infinite=value == math.inf,
    )


def _to_stored_value(value: float | None) -> float | None:
    """Return `value`, or None if it is infinite, which JSON cannot represent."""
    return None if value == math.inf else value


def _get_sort_key(rule: Rule, value: float | None) -> float:
    """Return a key that sorts the least favorable value first, and None before all others."""
    if value is None:
        return -math.inf
    return value if rule.is_lower_limit else -value


def _build_undefined_measurement(reason: str) -> _Measurement:
    return _Measurement(_UNDEFINED_ESTIMATE, reason)


def _build_undefined_outcome(rule: Rule, reason: str) -> RuleOutcome:
    return _build_worst_outcome(rule, [_build_undefined_measurement(reason)], False)
