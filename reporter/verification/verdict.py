"""Verification that a stored verdict follows from the stored estimates."""

from collections.abc import Iterator

from reporter.analysis.differences import DIFFERENT_CLASSES_REASON
from reporter.config.model_names import CANDIDATE
from reporter.formatting import format_quantity, join_items, quote_name
from reporter.requirements.finding_rules import evaluate_finding_rule
from reporter.requirements.parser import SERIOUS_FINDINGS, Rule, find_partition_name, parse_rule
from reporter.schema.index import ResultIndex
from reporter.schema.record import Record
from reporter.schema.results import BoundedEstimate, ResultKey
from reporter.schema.verdicts import Requirement
from reporter.verification.result import VerificationCheck

_FIRST_REVISION_WITH_SUMMATION_ERROR = 3  # of "rules"


def check_verdict(record: Record) -> VerificationCheck:
    """Check, under any revision, that a met rule holds for every stored value that it covers."""
    failures = [
        f"the requirement {quote_name(requirement.rule)} {failure}"
        for requirement in record.requirements
        for failure in _iter_verdict_failures(requirement, record)
    ]
    if record.passed != all(requirement.met for requirement in record.requirements):
        failures.append("passed does not follow from the requirements")
    rules = format_quantity(len(record.requirements), "requirement")
    return VerificationCheck(
        f"the verdict on {rules} follows from the numbers", join_items(failures, 3) or None
    )


def restore_rule(requirement: Requirement, record: Record) -> Rule:
    """Return the rule of `requirement`, with the tolerance under which it was evaluated."""
    rule = parse_rule(requirement.rule, is_multilabel=record.is_multilabel)
    if record.revisions.get("rules", 0) < _FIRST_REVISION_WITH_SUMMATION_ERROR:
        return rule
    return rule.with_summation_error(record.judged.rows, is_weighted=record.weighted)


def _iter_verdict_failures(requirement: Requirement, record: Record) -> Iterator[str]:
    rule = restore_rule(requirement, record)
    if (requirement.metric, requirement.limit) != (rule.key, rule.limit):
        yield "is stored with another metric or limit"
    if rule.key == SERIOUS_FINDINGS:
        expected = evaluate_finding_rule(rule, record.findings)
        if (requirement.met, requirement.worst.value) != (expected.met, expected.worst.value):
            yield "does not follow from the stored findings"
        return
    stored_verdicts = {
        requirement.met,
        requirement.worst.met,
        not requirement.failure_count,
        not requirement.failures,
    }
    is_met = (
        rule.is_satisfied_by(requirement.worst.extended_value) and not record.judged.training_rows
    )
    if stored_verdicts != {is_met}:
        yield "has a verdict that contradicts its value"
    elif requirement.met and not all(map(rule.is_satisfied_by, _iter_covered_values(rule, record))):
        yield "is marked as met, but a stored value fails it"


def _iter_covered_values(rule: Rule, record: Record) -> Iterator[float | None]:
    """Yield the values that `rule` covers, as far as the record stores them."""
    if rule.metric is None:
        yield from map(rule.select_value, _iter_covered_results(rule, record))
        for sample in record.samples:
            if sample.name == record.judged.sample and (psi := sample.stability) and not rule.by:
                yield rule.select_value(BoundedEstimate.from_stability(psi))
    elif rule.contrast == "difference" and not rule.by and rule.class_name is None:
        yield from map(rule.select_value, _iter_covered_differences(rule, record))
    elif rule.contrast is None:
        yield from map(rule.select_value, _iter_covered_results(rule, record))


def _iter_covered_differences(rule: Rule, record: Record) -> Iterator[BoundedEstimate]:
    """Yield the stored differences that `rule` covers.

    A rule's interval lies within the stored Bonferroni-corrected interval, so each corrected bound
    is replaced by the most favorable value that the rule's bound can have.
    """
    is_corrected = record.comparison_confidence != record.confidence
    unlabelled = {name for name, item in record.stored_baselines.items() if not item.has_outcomes}
    for row in record.comparison:
        if row.against in unlabelled:
            continue
        if row.metric != rule.key or row.reason == DIFFERENT_CLASSES_REASON:
            continue
        for value in filter(
            None, [BoundedEstimate(row.difference, row.lower, row.upper), row.of_all]
        ):
            if not is_corrected:
                yield value
            elif rule.is_lower_limit:
                yield BoundedEstimate(value.estimate, value.estimate, value.upper)
            else:
                yield BoundedEstimate(value.estimate, value.lower, value.estimate)


def _iter_covered_results(rule: Rule, record: Record) -> Iterator[BoundedEstimate]:
    columns = {row.slice or "" for row in record.metrics}
    time_column = record.timeline.column if record.timeline else None
    column = find_partition_name(rule.by, columns, time_column) if rule.by else None
    excluded_groups = set(ResultIndex(record).list_excluded_subgroups(column))
    for row in record.metrics:
        key = ResultKey(CANDIDATE, record.judged.sample, column, row.group)
        matches_class = rule.class_name in ("*", row.of_class)
        if (
            row.metric == rule.key
            and matches_class
            and row.key == key
            and row.group not in excluded_groups
        ):
            yield BoundedEstimate(row.estimate, row.lower, row.upper, row.is_infinite)
            if row.of_all:
                yield row.of_all
