"""The template variables `page` and `show`, which operate on the JSON rows of `report`.

Users' templates call the public attributes of these classes by name.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from types import SimpleNamespace

import msgspec

from reporter import formatting
from reporter.config.model_names import BASELINE
from reporter.document.context import DocumentContext
from reporter.document.summary_overflow import format_requirement_outcome
from reporter.document.theme import Theme
from reporter.metrics.catalog import METRICS_BY_KEY, Metric
from reporter.schema.migrations import Json
from reporter.schema.results import Comparison, Result
from reporter.schema.verdicts import Requirement

# Defaults for the fields that the rows of a schema 1 report lack.
_SCHEMA_1_DEFAULTS = {
    "sample": None,
    "standard_error": None,
    "guess": None,
    "method": None,
    "against": BASELINE,
}
# The template variable `say`.
TEXT_FUNCTIONS = SimpleNamespace(
    amount=formatting.format_count,
    brief=formatting.format_compact_number,
    listing=formatting.join_quoted_names,
    percent=formatting.format_percent,
    plural=formatting.format_quantity,
    printable=formatting.escape_unprintable,
    quoted=formatting.quote_name,
    series=formatting.join_items,
    shorten=formatting.truncate_middle,
)


@dataclass(frozen=True)
class TemplateLookup:
    """The template variable `page`, which looks up results and the theme."""

    record: Json
    _context: DocumentContext
    look: Theme

    @property
    def is_binary(self) -> bool:
        return self._context.is_binary

    @property
    def shows_every_class(self) -> bool:
        return self._context.shows_every_class

    @property
    def class_names(self) -> list[str]:
        """The class names. In a binary task, the positive class is first."""
        return self._context.class_names

    def metrics(
        self, of_class: str | None = None, title: str | None = None, group: str | None = None
    ) -> dict[str, Json]:
        """Return the evaluated model's rows by metric key.

        The rows are the overall results, those of the class `of_class`, or those of the subgroup
        `group` of the column `title`.
        """
        return self._rows_by_key.get((of_class, title, group), {})

    @property
    def headline(self) -> list[Json]:
        """The rows of the metrics on page one."""
        return [self.metrics()[row.metric] for row in self._context.headline_results]

    def metric(self, row: Json) -> Metric:
        """Return the catalog entry of `row`, with its `name`, `formula` and `meaning`."""
        return METRICS_BY_KEY[row["metric"]]

    def key_metrics(self, rows: Iterable[Json]) -> list[Json]:
        """Return the members of `rows` whose metric the catalog marks as a key metric."""
        return [row for row in rows if self.metric(row).key_metric]

    @cached_property
    def _rows_by_key(self) -> dict[tuple[str | None, ...], dict[str, Json]]:
        """The rows of the evaluated model and sample, by (class, column, group) and metric."""
        index: dict[tuple[str | None, ...], dict[str, Json]] = {}
        evaluated = self._context.evaluated_key
        for row in self.record["metrics"]:
            if (row["model"], row.get("sample")) == (evaluated.model, evaluated.sample):
                key = row["class"], row["slice"], row["group"]
                index.setdefault(key, {})[row["metric"]] = row
        return index


@dataclass(frozen=True)
class _Interval:
    lower: float | None
    upper: float | None
    few_cases: bool


class TemplateFormatter:
    """The template variable `show`, which formats values as the built-in sections do."""

    def __init__(self, context: DocumentContext) -> None:
        self._context = context
        self.date = context.formatter.date
        self.level = context.formatter.confidence_label
        self.verdict = context.formatter.verdict
        self.number = context.formatter.format_number
        self.p_value = context.formatter.format_p_value

    def interval(self, row: Json, sign: str = "") -> str:
        """Format the confidence interval of `row`."""
        bounds = _Interval(row["lower"], row["upper"], row.get("few_cases", False))
        return self._context.formatter.format_interval(bounds, sign)

    def sentence(self, row: Json) -> str:
        """Describe the estimate of `row` in a sentence."""
        return self._context.formatter.describe_result(_convert_to_result(row))

    def counts(self, row: Json) -> str:
        """Format the numerator and denominator of `row`."""
        return self._context.formatter.format_counts(_convert_to_result(row))

    def worked(self, row: Json) -> str:
        """Format the formula of `row` with its counts substituted."""
        return self._context.formatter.format_calculation(_convert_to_result(row))

    def notes(self, rows: Iterable[Json]) -> list[str]:
        """Return the table footnotes for result or comparison `rows`."""
        return self._context.formatter.collect_notes(
            _convert_to_result(row)
            if "estimate" in row
            else msgspec.convert(_SCHEMA_1_DEFAULTS | row, Comparison)
            for row in rows
        )

    def outcome(self, requirement: Json) -> str:
        """Describe the measured value of `requirement`."""
        return format_requirement_outcome(self._context, msgspec.convert(requirement, Requirement))


def _convert_to_result(row: Json) -> Result:
    return msgspec.convert(_SCHEMA_1_DEFAULTS | row, Result)
