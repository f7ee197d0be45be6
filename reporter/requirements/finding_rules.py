"""Evaluation of rules on the number of serious findings."""

from collections.abc import Iterable

from reporter.formatting import join_items
from reporter.requirements.description import describe_finding_rule
from reporter.requirements.parser import Rule
from reporter.schema.verdicts import Finding, Requirement, RuleOutcome


def evaluate_finding_rule(rule: Rule, findings: Iterable[Finding]) -> Requirement:
    """Compare the number of serious `findings` with the limit of `rule`."""
    codes = [finding.code for finding in findings if finding.severity == "serious"]
    is_met = rule.is_satisfied_by(len(codes))
    outcome = RuleOutcome(
        group=None,
        of_class=None,
        value=float(len(codes)),
        lower=None,
        upper=None,
        met=is_met,
        uncertain=False,
        note=join_items(dict.fromkeys(codes), 3) or None,
        reason=None,
    )
    return Requirement(
        rule=rule.text,
        metric=rule.key,
        limit=rule.limit,
        met=is_met,
        uncertain=False,
        outcome_count=1,
        failure_count=0 if is_met else 1,
        worst=outcome,
        failures=() if is_met else (outcome,),
        description=describe_finding_rule(rule),
    )
