"""The natural-language description of a rule, for the summary page."""

import re

from reporter.formatting import format_quantity, join_items, quote_name
from reporter.metrics.names import normalize_metric_name
from reporter.requirements.parser import Rule

_OPERATOR_WORDS = {">=": "at least", "<=": "at most", ">": "above", "<": "below"}


def describe_rule(
    rule: Rule,
    class_noun: str,
    class_name: str | None,
    subgroup_noun: str | None,
    baseline_names: list[str],
    reference_group: str | None,
    min_group_size: int | None,
) -> str:
    """Return a description such as 'Sensitivity of at least 0.60 in every age band'."""
    subject = _format_typed_metric_name(rule)
    if rule.class_name is not None:
        subject += (
            f" for every {class_noun}"
            if class_name is None
            else f" for {quote_name(class_name, 40)}"
        )
    column = (subgroup_noun or "").replace("_", " ")
    limit = f"{_OPERATOR_WORDS[rule.operator]} {_format_limit(rule.limit)}"
    phrase = f"of {limit}" if "=" in rule.operator else limit
    scope = f" in every {column}" if subgroup_noun else ""
    if reference_group is not None and rule.contrast in ("ratio", "gap"):
        contrast = "ratio to" if rule.contrast == "ratio" else "absolute difference from"
        description = (
            f"{subject} by {column}: {contrast} {quote_name(reference_group, 40)} {phrase}"
        )
    elif rule.contrast == "ratio":
        description = f"{subject} by {column}: min/max ratio {phrase}"
    elif rule.contrast == "gap":
        description = f"{subject} by {column}: max − min difference {phrase}"
    elif rule.contrast == "difference":
        baseline_text = f"that of {join_items(baseline_names, 3)}"
        description = f"{subject} {_describe_margin(rule)} {baseline_text}{scope}"
    else:
        description = f"{subject} {phrase}{scope}"
    if subgroup_noun and min_group_size:
        description += f", for groups of at least {format_quantity(min_group_size, 'row')}"
    return f"{description} ({rule.bound} CI bound)" if rule.bound else description


def describe_finding_rule(rule: Rule) -> str:
    """Return a description such as 'At most 2 serious findings'."""
    if not rule.is_satisfied_by(1) and not rule.is_lower_limit and rule.is_satisfied_by(0):
        return "No serious findings"
    words = _OPERATOR_WORDS | {">": "more than", "<": "fewer than"}
    return f"{words[rule.operator].capitalize()} {format_quantity(rule.limit, 'serious finding')}"


def _format_typed_metric_name(rule: Rule) -> str:
    """Return the metric's name or alias that `rule` uses, such as 'Recall' for `recall>=0.8`."""
    if rule.metric is None:
        return "Population stability index"
    typed_name = re.split(r"[.\[<>≥≤]", rule.text)[0]
    # A scikit-learn scorer name has the reverse word order, as in `recall_macro`.
    reversed_name = "".join(reversed(typed_name.split("_")))
    spellings = {normalize_metric_name(typed_name), normalize_metric_name(reversed_name)}
    for name in (rule.metric.name, *rule.metric.aliases):
        if normalize_metric_name(name) in spellings:
            return name.capitalize() if name.islower() else name
    return rule.metric.name


def _describe_margin(rule: Rule) -> str:
    """Return the limit of a difference rule as a phrase, such as 'at most 0.01 below'."""
    passing_side, failing_side = ("above", "below") if rule.is_lower_limit else ("below", "above")
    is_strict = "=" not in rule.operator
    margin = _format_limit(abs(rule.limit))
    if not rule.limit:
        return passing_side if is_strict else f"not {failing_side}"
    if (rule.limit > 0) == rule.is_lower_limit:
        return f"{'more than' if is_strict else 'at least'} {margin} {passing_side}"
    return f"{'less than' if is_strict else 'at most'} {margin} {failing_side}"


def _format_limit(value: float) -> str:
    text = f"{value:.2f}" if round(value, 2) == value and abs(value) < 10 else f"{value:.12g}"
    return text.replace("-", "−")
