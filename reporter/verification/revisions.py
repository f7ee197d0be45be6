"""The method revisions of a stored report, which determine what this release can recompute."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from reporter import __version__
from reporter.formatting import format_quantity, join_items, quote_name
from reporter.inference import methods
from reporter.requirements.parser import SERIOUS_FINDINGS
from reporter.schema.record import Record
from reporter.schema.results import Comparison, Result
from reporter.verification.result import VerificationCheck

# The revised components that are not interval methods.
_COMPONENTS = ("curves", "findings", "rules")


@dataclass(frozen=True)
class Revisions:
    """Compares the revisions stored in `record` with those of this release."""

    record: Record

    @property
    def is_same_release(self) -> bool:
        return self.record.version == __version__

    def can_recompute(self, component: str) -> bool:
        """Return whether `component`, and every interval method that it may use, is current."""
        counts_findings = any(row.metric == SERIOUS_FINDINGS for row in self.record.requirements)
        if component == "rules" and counts_findings and not self._is_current("findings"):
            return False
        return self._is_current(component) and not self._retired_methods

    def can_recompute_row(self, row: Result | Comparison) -> bool:
        """Return whether the interval of the stored `row` was made by a current method."""
        # An earlier release may have had no method where this release has one.
        return self._is_current(row.method or "findings")

    def has_retired_definition(self, row: Result | Comparison) -> bool:
        """Return whether the record's release defined the metric of `row` differently."""
        return self.record.version in methods.RETIRED_DEFINITIONS.get(row.metric, ())

    def check_revisions(self) -> VerificationCheck:
        """Check that the record's release had each revision that it names."""
        failures = [
            f"{quote_name(name)} at revision {self.record.revisions.get(name)}"
            for name in (*_COMPONENTS, *self._interval_methods)
            if not self._is_known(name)
        ]
        failure = f"release {self.record.version} had no {join_items(failures, 3)}"
        return VerificationCheck("each method's revision is known", failure if failures else None)

    def describe_unchecked(self, recomputed: Sequence[Result | Comparison]) -> Iterator[str]:
        """Describe each retired method, with one of its intervals beside the recomputed one."""
        record = self.record
        origin = f"made by reporter {record.version}"
        for name in self._retired_methods:
            rows = [row for row in _list_estimates(record) if row.method == name]
            intervals = format_quantity(len(rows), "interval")
            example = _describe_first_change(rows, recomputed)
            yield f"{intervals} by the retired method {name}, {origin}{example}"
        for key in self._list_changed_metrics(recomputed):
            yield f"the values of {key}, {origin} with a definition that has since been revised"
        components = ["curves"] if record.scores and not self._is_current("curves") else []
        if not self.can_recompute("findings"):
            components.append("findings")
        if record.requirements and not self._is_current("rules"):
            components.append("rules")
        if components:
            names = join_items(components)
            yield f"the {names}, {origin} with methods that have since been revised"

    def _list_changed_metrics(self, recomputed: Sequence[Result | Comparison]) -> list[str]:
        """Return the keys of the redefined metrics whose stored and recomputed values differ."""
        values = {_get_row_key(row): _get_row_value(row) for row in recomputed}
        changed_keys = {
            row.metric
            for row in filter(self.has_retired_definition, _list_estimates(self.record))
            if _get_row_key(row) in values
            and not math.isclose(_get_row_value(row), values[_get_row_key(row)], abs_tol=1e-12)
        }
        return sorted(changed_keys)

    def _is_current(self, name: str) -> bool:
        return methods.is_current_method(name, self.record.revisions.get(name))

    def _is_known(self, name: str) -> bool:
        retired = methods.find_retired_method(name, self.record.revisions.get(name))
        return self._is_current(name) or bool(retired and self.record.version in retired.releases)

    @cached_property
    def _interval_methods(self) -> list[str]:
        return list(dict.fromkeys(row.method for row in _list_estimates(self.record) if row.method))

    @cached_property
    def _retired_methods(self) -> list[str]:
        names = (name for name in self._interval_methods if name not in _COMPONENTS)
        return [name for name in names if not self._is_current(name)]


def _list_estimates(record: Record) -> list[Result | Comparison]:
    """Return the metrics and comparisons of `record`."""
    return [*record.metrics, *record.further_metrics, *record.comparison, *record.class_comparison]


def _describe_first_change(
    stored_rows: Sequence[Result | Comparison], recomputed_rows: Sequence[Result | Comparison]
) -> str:
    """Describe the first row that has both a stored and a recomputed interval."""
    recomputed_by_key = {_get_row_key(row): row for row in recomputed_rows}
    for stored in stored_rows:
        current = recomputed_by_key.get(_get_row_key(stored))
        if current and None not in (stored.lower, stored.upper, current.lower, current.upper):
            return (
                f"; {stored.metric} had {stored.lower:.4f} to {stored.upper:.4f}, "
                f"and today has {current.lower:.4f} to {current.upper:.4f}"
            )
    return ""


def _get_row_key(row: Result | Comparison) -> object:
    return row.key if isinstance(row, Result) else row.against, row.metric, row.of_class


def _get_row_value(row: Result | Comparison) -> float:
    """Return the estimate or the difference in `row`, or 0 if it is undefined."""
    return (row.estimate if isinstance(row, Result) else row.difference) or 0.0
