"""Parsing and validation of rules such as `recall[*].lower >= 0.8 by region`."""

import math
import operator
import re
import sys
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from reporter.analysis.partitions import CROSS
from reporter.arrays import BoolArray, FloatArray
from reporter.data.config import normalize_column_name
from reporter.errors import InputError
from reporter.formatting import quote_name
from reporter.metrics.catalog import Metric
from reporter.metrics.declarations import InputKind
from reporter.metrics.names import (
    explain_multilabel_conflict,
    find_metric,
    normalize_metric_name,
    suggest_metric_name,
)
from reporter.schema.results import BoundedEstimate

MAX_RULES = 100
PSI = "psi"
SERIOUS_FINDINGS = "serious_findings"
# The keys of the quantities that are not metrics, by normalized name.
_STATISTIC_KEYS = {"psi": PSI, "populationstabilityindex": PSI, "seriousfindings": SERIOUS_FINDINGS}
DEFAULT_TIME_COLUMN = "time"  # the default column name for unnamed `time=` values
# Keywords after "by" that select the periods of `time=`, with the pattern of their labels.
PERIOD_PATTERNS = {
    "day": r"\d{4}-\d\d-\d\d",
    "week": r"\d{4}-W\d\d",
    "month": r"\d{4}-\d\d",
    "quarter": r"\d{4}-?Q\d",
    "year": r"(19|20)\d\d",
}
_PERIOD_KEYWORDS = (DEFAULT_TIME_COLUMN, "period", *PERIOD_PATTERNS)
_SUFFIX_PATTERN = r"(?:\.(?:difference|ratio|gap|lower|upper))*"
_RULE_PATTERN = re.compile(
    rf"""(?P<metric>\w[\w '’/–-]*?) \s* (?P<early_suffixes>{_SUFFIX_PATTERN})
    (?:\[(?P<of_class>.*)\])? (?P<suffixes>{_SUFFIX_PATTERN}) \s*
    (?P<operator>[<>]=?) \s* (?P<limit>[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?) \s* (?P<percent>%)?
    (?:\s*\bby\s+(?P<by>.+))?""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_OPERATORS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_TYPESET_SIGNS = str.maketrans({"≥": ">=", "≤": "<="})
_TYPESET_MINUS = re.compile("(?<=[<>= ])−")  # matches in the limit, not inside a class name


@dataclass(frozen=True)
class Rule:
    """A parsed requirement: a metric, its scope, a comparison operator and a limit."""

    text: str
    key: str  # the key of `metric`, or else PSI or SERIOUS_FINDINGS
    metric: Metric | None
    class_name: str | None  # * for every class
    contrast: str | None  # difference, ratio or gap
    bound: str | None  # lower or upper
    operator: str
    limit: float
    by: str | None
    summation_error: float = 0.0  # the relative error bound of the sums behind a value
    subject: str = "requirement"  # what an error message calls the rule

    @property
    def is_lower_limit(self) -> bool:
        return self.operator.startswith(">")

    def select_value(self, estimate: BoundedEstimate) -> float | None:
        """Return the point estimate, or the confidence bound that the rule specifies."""
        if self.bound is None:
            return estimate.extended_estimate
        if self.bound == "lower":
            return estimate.lower
        return math.inf if estimate.is_infinite else estimate.upper

    def with_summation_error(self, row_count: int | None, *, is_weighted: bool) -> Rule:
        """Return a copy that tolerates the rounding error of sums over `row_count` rows.

        A ratio of two sums of n floats has a relative error of at most n times the machine epsilon.
        The tolerance is capped at a tenth of one row's contribution. Sums of counts are exact.
        """
        sums_probabilities = (
            self.metric is not None and self.metric.measure.input_kind is InputKind.PROBABILITIES
        )
        if not row_count or not (is_weighted or sums_probabilities):
            return self
        error_bound = min(row_count * sys.float_info.epsilon, 0.1 / row_count)
        return replace(self, summation_error=error_bound)

    def round_to_limit(self, value: float) -> float:
        """Return `limit` if `value` differs from it only by rounding error, and else `value`."""
        return self.limit if abs(value - self.limit) <= self._tolerance else value

    def is_satisfied_by(self, value: float | None) -> bool:
        """Return whether `value` satisfies the rule. An undefined value never does."""
        if value is None:
            return False
        return bool(_OPERATORS[self.operator](self.round_to_limit(value), self.limit))

    def evaluate_each(self, values: FloatArray) -> BoolArray:
        """Return `is_satisfied_by` for each of `values`, in which NaN is undefined."""
        # Moving the limit is equivalent to rounding each value to it.
        direction = -1 if self.operator in (">=", "<") else 1
        limit = self.limit + direction * self._tolerance
        return np.asarray(_OPERATORS[self.operator](values, limit))

    @property
    def _tolerance(self) -> float:
        """The maximum distance from `limit` that counts as rounding error."""
        if math.isinf(self.limit):
            return 0.0
        return max(self.summation_error * self._error_scale, 1e-13 * abs(self.limit), 1e-15)

    @property
    def _error_scale(self) -> float:
        """The factor that converts `summation_error` to an absolute error at `limit`."""
        if self.metric and not self.contrast:
            if self.metric.is_proportion:  # a proportion of 0 or 1 is exact
                return min(self.limit, 1 - self.limit)
            if self.metric.range == (0, math.inf):
                return self.limit
        return max(abs(self.limit), 1)  # a subtraction retains the error of its operands

    def build_error(self, problem: str) -> InputError:
        return InputError(f"the {self.subject} {quote_name(self.text)} {problem}")


@dataclass(frozen=True)
class AvailableInputs:
    """The inputs that the arguments of `evaluate` make available to rules."""

    partition_names: Collection[str]
    time_column: str | None
    arguments: Collection[str]  # the names of the arguments that were passed
    stored_metrics: Collection[str]  # the metric keys of the report in `against=`
    reference_columns: Collection[str] = ()  # the columns in `reference_group=`
    is_multilabel: bool = False

    def has_reference_group(self, by: str) -> bool:
        """Return whether every column of the partition that `by` names has a reference group."""
        name = find_partition_name(by, self.partition_names, self.time_column) or by
        return all(column in self.reference_columns for column in name.split(CROSS))


def parse_and_validate_rules(texts: object, available: AvailableInputs) -> list[Rule]:
    """Parse `texts`, and run every validation that does not need the data."""
    if texts is None:
        return []
    rule_texts = (
        list(texts) if isinstance(texts, Iterable) and not isinstance(texts, str) else [texts]
    )
    if len(rule_texts) > MAX_RULES:
        raise InputError(
            f"`require=` must have at most {MAX_RULES} rules; got {len(rule_texts):,}; use [*] to "
            "apply one rule to every class, or a 'by' clause for every group"
        )
    rules = [parse_rule(text, is_multilabel=available.is_multilabel) for text in rule_texts]
    for rule in rules:
        _validate_form(rule, available)
        _validate_inputs(rule, available)
    return rules


def parse_rule(text: object, *, is_multilabel: bool = False) -> Rule:
    """Parse one rule, and raise InputError if its syntax or metric name is invalid."""
    rule_text = str(text).strip()
    if not (match := _match_rule(rule_text)):
        raise _build_syntax_error(rule_text)
    return _build_rule(
        match,
        rule_text,
        _resolve_metric(match["metric"], rule_text, is_multilabel, match["of_class"] is not None),
    )


def parse_condition(text: str, metrics_by_name: Mapping[str, Metric]) -> Rule:
    """Parse the condition of a threshold rule: a limit on one of `metrics_by_name`."""
    subject = "threshold rule's condition"
    match = _match_rule(text)
    if not match or any(match.group("early_suffixes", "suffixes", "of_class", "by")):
        raise InputError(
            f"the {subject} {quote_name(text)} must compare a metric with a limit, as in "
            "'sensitivity>=0.9', with no class, suffix or 'by' clause"
        )
    if (metric := metrics_by_name.get(normalize_metric_name(match["metric"]))) is None:
        advice = suggest_metric_name(match["metric"])
        raise InputError(f"the {subject} {quote_name(text)} contains an unknown metric; {advice}")
    rule = replace(_build_rule(match, text, metric), subject=subject)
    _validate_form(rule, AvailableInputs((), None, (), ()))
    return rule


def _match_rule(rule_text: str) -> re.Match[str] | None:
    return _RULE_PATTERN.fullmatch(_TYPESET_MINUS.sub("-", rule_text.translate(_TYPESET_SIGNS)))


def _build_rule(match: re.Match[str], rule_text: str, metric: Metric | None) -> Rule:
    suffixes = (match["early_suffixes"] + match["suffixes"]).lower().split(".")[1:]
    bounds = [suffix for suffix in suffixes if suffix in ("lower", "upper")]
    contrasts = [suffix for suffix in suffixes if suffix not in bounds]
    if len(bounds) > 1 or len(contrasts) > 1:
        raise _build_syntax_error(rule_text)
    return Rule(
        text=rule_text,
        key=metric.key if metric else _STATISTIC_KEYS[normalize_metric_name(match["metric"])],
        metric=metric,
        class_name=None if match["of_class"] is None else match["of_class"].strip(),
        contrast=contrasts[0] if contrasts else None,
        bound=bounds[0] if bounds else None,
        operator=match["operator"],
        limit=float(match["limit"]) / (100 if match["percent"] else 1),
        by=match["by"],
    )


def find_partition_name(
    name: str, partition_names: Collection[str], time_column: str | None
) -> str | None:
    """Return the name of the group or period partition that `name` refers to, or None."""

    def split_columns(partition_name: str) -> list[str]:
        return sorted(map(normalize_column_name, re.split(f"[*{CROSS.strip()}]", partition_name)))

    if name in partition_names:
        return name
    for partition_name in [*partition_names, *filter(None, [time_column])]:
        if split_columns(partition_name) == split_columns(name):
            return partition_name
    return time_column if normalize_column_name(name) in _PERIOD_KEYWORDS else None


def _build_syntax_error(rule_text: str) -> InputError:
    return InputError(
        f"cannot parse the requirement {quote_name(rule_text)}; use a form such as "
        "'sensitivity>=0.9', 'recall[*].lower>=0.8' or 'fpr<=0.1 by region', and quote the rule "
        "in a shell"
    )


def _resolve_metric(
    name: str, rule_text: str, is_multilabel: bool, has_class: bool
) -> Metric | None:
    """Return the metric called `name`, or None if `name` is in `_STATISTIC_KEYS`."""
    key = normalize_metric_name(name)
    if key in _STATISTIC_KEYS:
        return None
    if metric := find_metric(name, is_multilabel=is_multilabel, has_class=has_class):
        if is_multilabel and (conflict := explain_multilabel_conflict(metric)):
            raise InputError(
                f"the requirement {quote_name(rule_text)} cannot be evaluated: {conflict}"
            )
        return metric
    advice = suggest_metric_name(name)
    raise InputError(
        f"the requirement {quote_name(rule_text)} contains an unknown metric; {advice}"
    )


def _validate_form(rule: Rule, available: AvailableInputs) -> None:
    """Raise InputError if the limit is out of range or the rule's parts are incompatible."""
    if rule.key == SERIOUS_FINDINGS and (rule.contrast or rule.bound or rule.by):
        raise rule.build_error(
            "must have no suffix and no 'by' clause, because serious_findings is a count for the "
            "whole report; write 'serious_findings<=0'"
        )
    minimum, maximum = rule.metric.range if rule.metric else (0, math.inf)
    ranges = {
        "difference": (minimum - maximum, maximum - minimum),
        "gap": (0, maximum - minimum),
        "ratio": (0, math.inf if rule.by and available.has_reference_group(rule.by) else 1),
    }
    minimum, maximum = ranges.get(rule.contrast or "", (minimum, maximum))
    if not minimum <= rule.limit <= maximum:
        name = f"{rule.key}.{rule.contrast}" if rule.contrast else rule.key
        raise rule.build_error(
            f"has a limit that is out of range: {name} must be between {minimum} and {maximum}; "
            f"got {rule.limit:g}"
        )
    is_by_group = rule.by and find_partition_name(rule.by, available.partition_names, None)
    if rule.metric is None and (rule.contrast or is_by_group):
        raise rule.build_error(
            "cannot compare groups or models, because psi compares samples or periods; remove any "
            ".difference, .ratio or .gap, and any 'by' clause other than 'by time'"
        )
    if rule.class_name is not None and not (rule.metric and rule.metric.measure.per_class):
        raise rule.build_error(
            f"specifies a class, but {rule.key} is not a per-class metric; remove the class"
        )
    if rule.contrast in ("ratio", "gap") and not rule.by:
        raise rule.build_error(
            "compares groups but has no 'by' clause; append the grouping column, as in 'by region'"
        )


def _validate_inputs(rule: Rule, available: AvailableInputs) -> None:
    """Raise InputError if `rule` needs an argument that was not passed."""
    if rule.metric is None:
        if rule.key == PSI and not (rule.by or {"sample", "against"} & set(available.arguments)):
            raise rule.build_error(
                "compares two samples; pass the sample column as `sample=`, or a stored report as "
                "`against=`"
            )
    elif rule.metric.measure.needs_scores and "score" not in available.arguments:
        raise rule.build_error("cannot be evaluated without scores; pass `score=`")
    elif rule.metric.required_argument and rule.metric.required_argument not in available.arguments:
        raise rule.build_error(f"cannot be evaluated without `{rule.metric.required_argument}=`")
    elif rule.contrast == "difference":
        _validate_baseline_inputs(rule, rule.metric, available)
    if (
        rule.by
        and find_partition_name(rule.by, available.partition_names, available.time_column) is None
    ):
        raise rule.build_error(
            f"refers to the unknown grouping {quote_name(rule.by)}; "
            f"{_suggest_partition_option(rule.by, available)}"
        )


def _validate_baseline_inputs(rule: Rule, metric: Metric, available: AvailableInputs) -> None:
    arguments = available.arguments
    if "baseline" not in arguments and "against" not in arguments:
        raise rule.build_error(
            "cannot be evaluated without a baseline model; pass `baseline=` or `against=`"
        )
    if rule.by and "against" in arguments:
        raise rule.build_error(
            "cannot compare groups with the stored report in `against=`; pass that model's "
            "predictions as `baseline=`"
        )
    has_baseline_scores = "baseline_score" in arguments or metric.key in available.stored_metrics
    if metric.measure.needs_scores and not has_baseline_scores:
        raise rule.build_error(
            "cannot be evaluated without the baseline's scores; pass `baseline_score=`"
        )


def _suggest_partition_option(partition_name: str, available: AvailableInputs) -> str:
    if re.search("[*×]", partition_name):
        return "add the columns to `by=` and set `cross=`"
    if normalize_column_name(partition_name) in _PERIOD_KEYWORDS:
        return "pass a date or period column as `time=`"
    period_hint = ", or use 'by time' for the periods" if available.time_column else ""
    return f"add the column to `by=`{period_hint}"
