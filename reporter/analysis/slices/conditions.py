"""Conditions on one feature: a category, a range of bins, or a missing value."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reporter.arrays import BoolArray, FloatArray, IndexArray
from reporter.data.aggregated import Feature
from reporter.formatting import truncate_middle

_MAX_VALUE_LENGTH = 60


@dataclass(frozen=True)
class Condition:
    """The rows whose code in `feature` is at least `start` and below `stop`."""

    feature: Feature
    start: int
    stop: int

    def match_entries(self, entries: IndexArray) -> BoolArray:
        codes = self.feature.codes[entries]
        return np.asarray((codes >= self.start) & (codes < self.stop))

    def is_adjacent(self, other: Condition) -> bool:
        """Return whether the conditions are on one feature, and overlap or share an edge."""
        are_ranges = self.feature.edges is not None and (
            max(self.stop, other.stop) <= self.feature.missing_code
        )
        overlap = min(self.stop, other.stop) - max(self.start, other.start)
        return self.feature is other.feature and overlap >= (0 if are_ranges else 1)

    def format_text(self) -> str:
        """Return text such as "region = north", "30 ≤ age < 45" or "income is missing"."""
        name, edges = self.feature.name, self.feature.edges or ()
        if self.start == self.feature.missing_code:
            return f"{name} is missing"
        if self.stop == self.start + 1 and (value := self.feature.values[self.start]) is not None:
            return f"{name} = {truncate_middle(value, _MAX_VALUE_LENGTH)}"
        if self.start == 0:
            return f"{name} < {edges[self.stop - 1]}"
        if self.stop == self.feature.missing_code:
            return f"{name} ≥ {edges[self.start - 1]}"
        return f"{edges[self.start - 1]} ≤ {name} < {edges[self.stop - 1]}"


type Conjunction = Sequence[Condition]


def match_all(conditions: Conjunction, entries: IndexArray) -> BoolArray:
    """Return the mask of the `entries` that meet all `conditions`."""
    return np.logical_and.reduce([condition.match_entries(entries) for condition in conditions])


@dataclass(frozen=True, eq=False)
class ConditionSet:
    """All the conditions on one feature."""

    feature: Feature

    @cached_property
    def bounds(self) -> tuple[IndexArray, IndexArray]:
        """The `start` and `stop` of each condition. The last is the missing value."""
        bin_count = self.feature.missing_code
        if self.feature.edges is None:
            return np.arange(bin_count + 1), np.arange(1, bin_count + 2)
        starts, stops = np.triu_indices(bin_count + 1, 1)
        is_proper = stops - starts < bin_count
        return np.append(starts[is_proper], bin_count), np.append(stops[is_proper], bin_count + 1)

    @cached_property
    def penalties(self) -> FloatArray:
        """The log of the number of conditions of each one's form, which favours simple forms."""
        starts, stops = self.bounds
        forms = np.zeros(len(starts), np.intp)
        if self.feature.edges is not None:
            forms[(starts > 0) & (stops < self.feature.missing_code)] = 1
        return np.log(np.bincount(forms))[forms]

    def get_condition(self, index: int) -> Condition:
        starts, stops = self.bounds
        return Condition(self.feature, int(starts[index]), int(stops[index]))

    def sum_by_condition(self, sums_by_code: FloatArray) -> FloatArray:
        """Convert the first axis of `sums_by_code` from codes to conditions."""
        if self.feature.edges is None:
            return sums_by_code[: self.feature.missing_code + 1]
        return np.asarray(self._membership @ sums_by_code)

    @cached_property
    def _membership(self) -> FloatArray:
        starts, stops = self.bounds
        codes = np.arange(self.feature.code_count)
        return np.asarray((starts[:, None] <= codes) & (codes < stops[:, None]), np.float64)
