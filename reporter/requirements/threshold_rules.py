"""Parse and apply a rule that selects a threshold, such as `max npv if specificity>=0.5`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from reporter.arrays import BoolArray, FloatArray
from reporter.errors import InputError, format_argument
from reporter.formatting import quote_name
from reporter.metrics.catalog import Metric
from reporter.metrics.names import (
    METRICS_BY_NAME,
    find_metric,
    normalize_metric_name,
    suggest_metric_name,
)
from reporter.metrics.threshold_sweep import YOUDEN, ThresholdSweep, depends_on_threshold
from reporter.requirements.parser import Rule, parse_condition

RULE_EXAMPLES = "'max f1', 'max youden', 'min cost' or 'max specificity if sensitivity>=0.9'"
_RULE_PATTERN = re.compile(
    r"(?P<direction>max|min)\s+(?P<objective>\S.*?)(?:\s+if\s+(?P<conditions>.+))?",
    re.IGNORECASE | re.DOTALL,
)
_CONJUNCTION = re.compile(r"\s+and\s+", re.IGNORECASE)
_MAX_RULE_LENGTH = 300
_METRICS_BY_NAME = {
    name: find_metric(name, is_multilabel=False) or metric
    for name, metric in METRICS_BY_NAME.items()
} | {normalize_metric_name(name): YOUDEN for name in (YOUDEN.key, YOUDEN.name, *YOUDEN.aliases)}


@dataclass(frozen=True)
class ThresholdRule:
    """A metric to maximize or minimize among the thresholds that meet every condition."""

    text: str
    objective: Metric
    is_maximum: bool
    conditions: tuple[Rule, ...]

    @property
    def metrics(self) -> list[Metric]:
        """The objective, then the other metrics of the conditions."""
        condition_metrics = filter(None, (condition.metric for condition in self.conditions))
        return list(dict.fromkeys([self.objective, *condition_metrics]))

    def find_best_index(self, sweep: ThresholdSweep, row_count: int, subject: str) -> int:
        """Return the index of the best threshold, which is the highest of equally good ones.

        `row_count` bounds the rounding error, and `subject` names the scores in an error message.
        """
        values = np.empty(len(sweep.thresholds))
        for block in sweep.iter_blocks():
            values[block] = sweep.compute_metric(self.objective, block)
            if self.conditions:
                values[block][~self.evaluate_conditions(sweep, row_count, block)] = np.nan
        best_value = float((np.fmax if self.is_maximum else np.fmin).reduce(values))
        if np.isnan(best_value):
            raise self._build_unsatisfiable_error(sweep, row_count, subject)
        operator = ">=" if self.is_maximum else "<="
        optimality = Rule(
            self.text,
            self.objective.key,
            self.objective,
            None,
            None,
            None,
            operator,
            best_value,
            None,
        )
        return int(_evaluate_rule(optimality, values, sweep, row_count).argmax())

    def evaluate_conditions(self, sweep: ThresholdSweep, row_count: int, block: slice) -> BoolArray:
        """Return whether each threshold in `block` meets every condition."""
        mask = np.ones(len(sweep.thresholds[block]), bool)
        for condition in self.conditions:
            assert condition.metric is not None
            values = sweep.compute_metric(condition.metric, block)
            mask &= _evaluate_rule(condition, values, sweep, row_count)
        return mask

    def _build_unsatisfiable_error(
        self, sweep: ThresholdSweep, row_count: int, subject: str
    ) -> InputError:
        prefix = f"no threshold on {subject} satisfies the rule {quote_name(self.text, 120)}"
        for condition in self.conditions:
            assert condition.metric is not None
            values = sweep.compute_metric(condition.metric, slice(None))
            if not _evaluate_rule(condition, values, sweep, row_count).any():
                extreme = "maximum" if condition.is_lower_limit else "minimum"
                nearest = (np.fmax if condition.is_lower_limit else np.fmin).reduce(values)
                value = "undefined" if np.isnan(nearest) else f"{nearest:.6g}"
                return InputError(
                    f"{prefix}: the {extreme} of {condition.key} over all thresholds is {value}; "
                    "relax the condition"
                )
        if self.evaluate_conditions(sweep, row_count, slice(None)).any():
            return InputError(
                f"{prefix}: {self.objective.key} is undefined at every eligible threshold; use "
                "another rule"
            )
        return InputError(f"{prefix}: no threshold meets all conditions at once; relax a condition")


def _evaluate_rule(
    rule: Rule, values: FloatArray, sweep: ThresholdSweep, row_count: int
) -> BoolArray:
    return rule.with_summation_error(row_count, is_weighted=sweep.is_weighted).evaluate_each(values)


def parse_threshold_rule(text: object, option: str = "threshold") -> ThresholdRule:
    """Parse `text`, the value of the argument `option`. Raise InputError if it is invalid."""
    is_text = isinstance(text, str) and len(text) <= _MAX_RULE_LENGTH
    rule_text = " ".join(str(text).split()) if is_text else ""
    if not (match := _RULE_PATTERN.fullmatch(rule_text)):
        expected = "a finite number or a rule" if option == "threshold" else "a rule"
        raise InputError(
            f"`{option}=` must be {expected} such as {RULE_EXAMPLES}; got {format_argument(text)}"
        )
    name = match["objective"]
    if (objective := _METRICS_BY_NAME.get(normalize_metric_name(name))) is None:
        advice = (
            "write a condition as in 'max specificity if sensitivity>=0.9'"
            if re.search(r"[<>=≤≥]|\bif\b", name)
            else suggest_metric_name(name)
        )
        raise _build_rule_error(rule_text, f"has the unknown metric {quote_name(name)}; {advice}")
    condition_texts = _CONJUNCTION.split(match["conditions"]) if match["conditions"] else []
    conditions = tuple(parse_condition(item, _METRICS_BY_NAME) for item in condition_texts)
    rule = ThresholdRule(rule_text, objective, match["direction"].lower() == "max", conditions)
    for metric in rule.metrics:
        if not depends_on_threshold(metric):
            raise _build_rule_error(
                rule_text,
                f"uses {metric.key}, which does not depend on a threshold between two classes; "
                "use a metric such as f1, youden, sensitivity or cost",
            )
    return rule


def check_rule_arguments(rule: ThresholdRule, arguments: Mapping[str, object]) -> None:
    """Raise InputError if a metric of `rule` needs an argument that is None in `arguments`."""
    for metric in rule.metrics:
        if metric.required_argument and arguments[metric.required_argument] is None:
            raise _build_rule_error(
                rule.text, f"cannot be evaluated without `{metric.required_argument}=`"
            )


def _build_rule_error(rule_text: str, problem: str) -> InputError:
    return InputError(f"the threshold rule {quote_name(rule_text, 120)} {problem}")
