"""Rounding and text formatting of a record's values."""

import datetime as dt
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from reporter.formatted_text import attach_values
from reporter.formatting import (
    format_count,
    format_percent,
    format_quantity,
    quote_name,
    round_half_up,
)
from reporter.metrics.catalog import METRICS_BY_KEY
from reporter.schema.index import ResultIndex
from reporter.schema.record import Record
from reporter.schema.results import Comparison, Result
from reporter.tasks import get_task

MISSING_VALUE = attach_values("–", value=None)
_MONTHS = "January February March April May June July August September October November December"
_CLASS_COUNTS = re.compile(r"[\d,]+ of [\d,]+ (?=classes for which)")
_MAX_DECIMALS = 9


class HasInterval(Protocol):
    """An object with the bounds of a confidence interval."""

    @property
    def lower(self) -> float | None: ...
    @property
    def upper(self) -> float | None: ...


@dataclass(frozen=True)
class ValueFormatter:
    """Formats values with the precision and the class names of the record in `index`."""

    index: ResultIndex

    @property
    def record(self) -> Record:
        return self.index.record

    @property
    def date(self) -> str:
        return format_long_date(self.record.date)

    @property
    def confidence_label(self) -> str:
        return format_confidence_level(self.record.confidence)

    @property
    def interval_label(self) -> str:
        return f"{self.confidence_label} CI"

    @property
    def verdict(self) -> str:
        """The outcome, such as "6 of 6 requirements met" or "1 of 6 requirements not met"."""
        requirements = self.record.requirements
        total = format_quantity(len(requirements), "requirement")
        if unmet_count := sum(not requirement.met for requirement in requirements):
            return f"{unmet_count} of {total} not met"
        return f"{len(requirements)} of {total} met"

    @cached_property
    def decimals(self) -> int:
        """The default decimal places, which grow with the row count as the intervals narrow."""
        row_count = self.record.judged.rows or 0
        return 3 + sum(row_count > threshold for threshold in (5e4, 5e6, 5e8))

    def format_metric_name(self, key: str) -> str:
        """Return the column title of metric `key`, marked with "↓" if lower is better."""
        return self._annotate_name(key, METRICS_BY_KEY[key].name)

    def format_metric_label(self, key: str) -> str:
        """Return the same text as `format_metric_name`, with the metric's synonym if it has one."""
        return self._annotate_name(key, METRICS_BY_KEY[key].label)

    def _annotate_name(self, key: str, name: str) -> str:
        metric, stated_prevalence = METRICS_BY_KEY[key], self.record.options.prevalence
        if metric.required_argument == "prevalence" and stated_prevalence is not None:
            name = name.replace("prevalence", format_compact_percent(stated_prevalence))
        elif metric.required_argument == "beta":
            name = f"{name} (β\xa0=\xa0{self.record.options.beta:g})"
        elif metric.required_argument == "max_fpr":
            name = f"{name} (FPR\xa0≤\xa0{self.record.options.max_fpr:g})"
        return f"{name}\xa0↓" if metric.better == "lower" else name

    def format_observation_count(self, count: float) -> str:
        """Format `count`, rounded to an integer if the weights sum to 1,000 or more."""
        if not self.record.weighted or self._total_weight < 1000:
            return format_count(count)
        return attach_values("<1" if 0 < count < 0.5 else format_count(round(count)), value=count)

    @cached_property
    def _has_small_hamming_loss(self) -> bool:
        if not self.record.is_multilabel:
            return False
        result = self.index.get_results(self.index.judged_key).get("hamming_loss")
        return result is not None and (result.estimate or 1) < 0.01

    @cached_property
    def _total_weight(self) -> float:
        return self.index.count_observations(self.index.judged_key)

    def format_number(
        self, value: float | None, unlike: Iterable[float] = (0, 1), sign: str = ""
    ) -> str:
        """Format `value`, adding decimals until rounding reaches or crosses no value in `unlike`.

        Templates call this method as `show.number`, so its parameter names are public.
        """
        if value is None:
            return MISSING_VALUE
        if value == math.inf:
            return "∞"
        decimals = max(self._choose_decimals(value), self._choose_min_decimals(value))
        for boundary in unlike:
            if abs(boundary - value) > 1e-12:
                while decimals < _MAX_DECIMALS and _is_rounded_past(value, boundary, decimals):
                    decimals += 1
        return attach_values(_format_decimal(value, decimals, sign), value=value)

    def format_interval(self, bounds: HasInterval, sign: str = "") -> str:
        """Format a one- or two-sided interval, with "†" if it rests on too few observations."""
        text = self._format_bounds(bounds, sign)
        return attach_values(text, lower=bounds.lower, upper=bounds.upper)

    def _format_bounds(self, bounds: HasInterval, sign: str) -> str:
        lower, upper = bounds.lower, bounds.upper
        if lower is None:
            if upper is None:
                return MISSING_VALUE
            return f"up to {self.format_number(upper, sign=sign)}"
        if upper is None:
            return f"{self.format_number(lower, sign=sign)} or more"
        marker = "†" if getattr(bounds, "few_cases", False) else ""
        min_magnitude = min(abs(lower), abs(upper))
        min_decimals = self._choose_min_decimals(max(abs(lower), abs(upper)))
        decimals = max(self._choose_decimals(min_magnitude), min_decimals)
        if round_half_up(lower, decimals) == round_half_up(upper, decimals):
            # Round outwards so that the displayed interval has a non-zero width.
            decimals += 1
            lower = math.floor(lower * 10**decimals) / 10**decimals
            upper = math.ceil(upper * 10**decimals) / 10**decimals
        elif sign and lower * upper > 0 and round_half_up(min_magnitude, decimals) == 0:
            # The interval excludes zero, so neither bound may round to zero.
            lower_text = self.format_number(lower, [0], sign)
            return f"{lower_text} to {self.format_number(upper, [0], sign)}{marker}"
        separator = " to " if sign or lower < 0 else "–"
        is_wide = upper > 10 * abs(lower) and not min_decimals
        upper_decimals = self._choose_decimals(upper) if is_wide else decimals
        lower_text = _format_decimal(lower, decimals, sign)
        return f"{lower_text}{separator}{_format_decimal(upper, upper_decimals, sign)}{marker}"

    def format_percent(self, proportion: float) -> str:
        return format_percent(proportion, self.decimals - 2)

    def describe_result(self, result: Result) -> str:
        """Fill the metric's sentence template with the estimate and the class names."""
        if result.is_infinite:
            return f"Infinite: {result.reason}."
        if result.estimate is None:
            return f"Undefined: {result.reason}."
        record, metric = self.record, METRICS_BY_KEY[result.metric]
        template = get_task(record).get_sentence(metric)
        negative = next(name for name in record.classes if name != record.positive)
        sentence = template.format(
            percent=self.format_percent(result.estimate),
            value=self.format_number(result.estimate),
            positive=quote_name(record.positive, 24),
            negative=quote_name(negative, 24),
            prevalence=format_compact_percent(record.options.prevalence or 0),
        )
        return sentence or get_task(record).adapt_wording(metric.meaning)

    def format_counts(self, result: Result) -> str:
        """Return text such as "199 of 300" for an unweighted proportion, and otherwise ""."""
        if self.record.weighted or not METRICS_BY_KEY[result.metric].is_proportion:
            return ""
        if result.numerator is None or not result.denominator:
            return ""
        text = f"{format_count(result.numerator)} of {format_count(result.denominator)}"
        return attach_values(text, numerator=result.numerator, denominator=result.denominator)

    def format_calculation(self, result: Result) -> str:
        """Return "numerator / denominator = estimate" for a ratio, and otherwise the estimate."""
        if result.is_infinite:
            return f"infinite: {result.reason}"
        if result.estimate is None:
            return f"undefined: {result.reason}"
        if result.numerator is None or result.denominator is None:
            return self.format_number(result.estimate)
        ratio = f"{format_count(result.numerator)} / {format_count(result.denominator)}".replace(
            "-", "−"
        )
        return f"{ratio} = {self.format_number(result.estimate)}"

    def format_p_value(self, p: float | None) -> str:
        if p is None:
            return MISSING_VALUE
        return attach_values("<0.001" if p < 0.001 else f"{p:.3f}", value=p)

    def collect_notes(self, results: Iterable[Result | Comparison]) -> list[str]:
        """Return one table note for each distinct caveat in `results`, with its metrics' names."""
        names_by_caveat: dict[str, dict[str, None]] = {}
        has_small_sample = False
        for result in results:
            has_small_sample |= result.few_cases
            for caveat in _list_caveats(result):
                if self.record.is_multilabel and isinstance(result, Result) and result.group:
                    caveat = _CLASS_COUNTS.sub("", caveat)  # they differ from group to group
                caveat = get_task(self.record).adapt_wording(caveat)
                names_by_caveat.setdefault(caveat, {})[METRICS_BY_KEY[result.metric].name] = None
        notes = [
            f"{', '.join(names)}: {caveat}." if len(names) < 5 else f"{capitalize_first(caveat)}."
            for caveat, names in names_by_caveat.items()
        ]
        if has_small_sample:
            notes.append("† Too few observations for this CI to be reliable.")
        return notes

    def _choose_decimals(self, value: float) -> int:
        """Return `decimals`, less one for each of 10, 100 and 1,000 that `value` reaches."""
        return max(0, self.decimals - sum(abs(value) >= power for power in (10, 100, 1000)))

    def _choose_min_decimals(self, value: float) -> int:
        """Return the decimals for two significant digits, in a report that has such small rates."""
        if not 1e-6 <= abs(value) < 0.01 or not self._has_small_hamming_loss:
            return 0
        return 1 - math.floor(math.log10(abs(value)))


def format_long_date(iso_date: str) -> str:
    """Format `iso_date` as "8 January 2027", independently of the locale."""
    date = dt.date.fromisoformat(iso_date)
    return f"{date.day} {_MONTHS.split()[date.month - 1]} {date.year}"


def format_confidence_level(confidence: float) -> str:
    return f"{100 * confidence:.{4 if confidence < 0.999 else 6}g}%"


def format_compact_percent(proportion: float) -> str:
    """Format `proportion` with up to three significant digits, as in "5%", "7.3%" or "0.25%"."""
    return f"{100 * proportion:.3g}%"


def capitalize_first(text: str) -> str:
    return text[:1].upper() + text[1:]


def join_sentences(*sentences: str) -> str:
    """Join the non-empty `sentences` with spaces."""
    return " ".join(filter(None, sentences))


def _list_caveats(result: Result | Comparison) -> list[str]:
    """Return the reason for a missing value or interval in `result`, and its note."""
    value = result.estimate if isinstance(result, Result) else result.difference
    caveats = []
    if isinstance(result, Result) and result.is_infinite:
        caveats.append(f"infinite, as {result.reason}")
    elif result.reason:
        caveats.append(f"{'undefined' if value is None else 'no CI'}, as {result.reason}")
    if isinstance(result, Result) and result.note:
        caveats.append(result.note)
    return caveats


def _is_rounded_past(value: float, boundary: float, decimals: int) -> bool:
    """Return whether rounding `value` to `decimals` reaches or crosses `boundary`."""
    return (round_half_up(value, decimals) - boundary) * (value - boundary) <= 0


def _format_decimal(value: float, decimals: int, sign: str) -> str:
    rounded = round_half_up(value, decimals) + 0.0
    format_spec = ".3g" if abs(value) >= 1e9 else f",.{decimals}f"
    return f"{rounded:{sign if rounded else ''}{format_spec}}".replace("-", "−")
