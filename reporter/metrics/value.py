"""A metric's point estimate, or the reason why it is undefined."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from reporter.metrics.batching import Batched, holds_for_any


@dataclass(frozen=True)
class MetricValue:
    """A point estimate with its terms. If `estimate` is None, `reason` explains why.

    In a batch, a field that differs between the groups is an array, with NaN for a missing number.
    """

    estimate: float | None = None
    numerator: float | None = None
    denominator: float | None = None
    sample_size: float | None = None
    reason: str | None = None
    note: str | None = None
    error_bound: float | None = None  # the maximum error that score binning can cause
    is_infinite: bool = False  # a positive number divided by 0, for which `estimate` is None

    @property
    def is_defined(self) -> Batched:
        if isinstance(self.estimate, np.ndarray):
            return ~np.isnan(self.estimate)
        return self.estimate is not None


def compute_where(
    condition: Batched, compute_value: Callable[[], MetricValue], otherwise: MetricValue
) -> MetricValue:
    """Return the result of `compute_value` where `condition` holds, and `otherwise` elsewhere."""
    if not holds_for_any(condition):
        return otherwise
    value = compute_value()
    if not isinstance(condition, np.ndarray) or condition.all():
        return value

    def merge_field(name: str) -> Batched:
        fields = getattr(value, name), getattr(otherwise, name)
        if fields[0] is fields[1]:
            return fields[0]
        if name in ("reason", "note"):
            return np.where(condition, *(np.asarray(field, object) for field in fields))
        return np.where(condition, *(math.nan if field is None else field for field in fields))

    return MetricValue(*map(merge_field, vars(value)))


def build_ratio_value(
    numerator: Batched, denominator: Batched, sample_size: Batched, undefined_reason: Batched
) -> MetricValue:
    """Return `numerator` / `denominator`, which is undefined unless `denominator` is positive."""

    def compute_ratio() -> MetricValue:
        # Adding zero turns -0.0 into 0.0.
        return MetricValue(numerator / denominator + 0.0, numerator + 0.0, denominator, sample_size)

    if isinstance(denominator, float) and denominator > 0:  # saves building the undefined value
        return compute_ratio()
    undefined = MetricValue(sample_size=sample_size, reason=undefined_reason)
    return compute_where(denominator > 0, compute_ratio, undefined)


def format_average_note(defined_count: int, class_count: int) -> str | None:
    """Return the note for an average that excludes some classes, or None if it includes all."""
    if defined_count == class_count:
        return None
    return f"over the {defined_count:,} of {class_count:,} classes for which it is defined"
