"""The record's groups, samples, periods and resamples. Their metrics are rows of `metrics`."""

from collections.abc import Iterable
from typing import Annotated

from msgspec import Meta, field

from reporter.config.model_names import CANDIDATE
from reporter.schema.base import (
    ExactValue,
    InferredValue,
    Key,
    MetricKey,
    OptionalKey,
    Reason,
    RecordStruct,
    UnlabelledCount,
    Verify,
)
from reporter.schema.results import BoundedEstimate
from reporter.schema.stability import Stability


class GroupGap(RecordStruct, frozen=True):
    """A metric that is significantly lower in one group than in the other groups."""

    metric: Key
    estimate: Annotated[float, Verify.EXACT]
    rest: float
    p_value: float


class Group(RecordStruct, frozen=True):
    """One value of a `by` column, or one combination of crossed columns."""

    slice: Key
    group: Key
    where: Annotated[
        dict[str, str], Meta(description="The value of each of its columns"), Verify.WITH_FINDINGS
    ]
    row_count: int = field(name="rows")
    is_small: Annotated[bool, Verify.WITH_FINDINGS] = field(name="small")
    significant_gaps: Annotated[tuple[GroupGap, ...], Verify.WITH_FINDINGS] = field(name="worse")
    cluster_count: int | None = field(default=None, name="units")


class Interval(RecordStruct, frozen=True):
    """An estimate with its confidence interval."""

    estimate: ExactValue
    lower: InferredValue
    upper: InferredValue


class GroupComparison(RecordStruct, frozen=True):
    """A significant loss to a baseline within groups. The inference is Bonferroni-corrected."""

    slice: Key
    group: Annotated[OptionalKey, Meta(description="Null for the weighted mean over the groups")]
    against: Key
    metric: Key
    candidate: float
    baseline: float
    difference: Interval
    p_value: float


class ReferenceContrast(RecordStruct, frozen=True):
    """A group's metric against that of the reference group."""

    group: Key
    ratio: Annotated[BoundedEstimate, Meta(description="Its value divided by the reference's")]
    gap: Annotated[BoundedEstimate, Meta(description="The absolute difference of the two values")]


class Disparity(RecordStruct, frozen=True):
    """The range of a metric over one column's groups. The intervals are Bonferroni-corrected."""

    slice: Key
    metric: Key
    min_group: str = field(name="lowest")
    max_group: str = field(name="highest")
    ratio: Annotated[Interval, Meta(description="The minimum divided by the maximum")]
    gap: Annotated[Interval, Meta(description="The maximum minus the minimum")]
    negative_class_ratio: Annotated[
        float | None, Meta(description="For selection_rate: the negative class's min/max ratio")
    ] = None
    reference_contrasts: Annotated[
        tuple[ReferenceContrast, ...],
        Meta(
            description="Only with `reference_group`. `highest` is then the reference group, "
            "`lowest` the lowest other group, `ratio` their ratio, and `gap` the largest gap"
        ),
    ] = ()


def compute_min_max_ratio(fractions: Iterable[tuple[float | None, float | None]]) -> float | None:
    """Return the smallest rate divided by the largest, or None if no rate is above 0.

    Each of `fractions` is a numerator and a denominator. Those with no denominator are ignored.
    """
    rates = [(numerator or 0) / denominator for numerator, denominator in fractions if denominator]
    return min(rates) / max(rates) if any(rates) else None


class SampleGap(RecordStruct, frozen=True):
    """The candidate's metric on one sample minus its value on the judged sample."""

    metric: MetricKey
    difference: ExactValue
    lower: float | None
    upper: float | None
    p_value: float | None
    reason: Reason = None


class Sample(RecordStruct, frozen=True):
    """One value of the `sample` column."""

    name: Key
    row_count: int = field(name="rows")
    is_training: Annotated[bool, Meta(description="Whether its name denotes a training sample")] = (
        field(name="training")
    )
    gaps: Annotated[tuple[SampleGap, ...], Meta(description="Empty for the evaluated sample")]
    stability: Annotated[Stability | None, Meta(description="Against the first sample")]
    cluster_count: int | None = field(default=None, name="units")
    unlabelled: UnlabelledCount = 0
    unanswered: Annotated[int, Meta(description="Rows with a reference and no prediction")] = 0
    without_score: Annotated[int, Meta(description="Of `rows`")] = 0


class Period(RecordStruct, frozen=True):
    """One value of the `time` column."""

    name: Key
    row_count: int = field(name="rows")
    cluster_count: int | None = field(default=None, name="units")
    unlabelled: UnlabelledCount = 0


class Trend(RecordStruct, frozen=True):
    """The linear trend of a metric over the periods: its fitted end values and their difference."""

    metric: Key
    first: float
    last: float
    change: Interval
    p_value: float


class Timeline(RecordStruct, frozen=True):
    """The judged sample's periods in time order. In `metrics`, their slice is `column`."""

    column: str
    periods: tuple[Period, ...]
    trends: tuple[Trend, ...]


class ResampleSummary(RecordStruct, frozen=True):
    """Summary statistics of a metric over the resamples in which it is defined."""

    metric: Key
    resample_count: int = field(name="resamples")
    mean: float
    standard_deviation: float | None
    minimum: float = field(name="lowest")
    maximum: float = field(name="highest")
    estimates: Annotated[
        tuple[float | None, ...], Meta(description="In the order of the resamples' `names`")
    ] = ()


class Resamples(RecordStruct, frozen=True):
    """The cross-validation folds or bootstrap resamples of the evaluated sample."""

    column: str
    count: int
    metrics: Annotated[tuple[ResampleSummary, ...], Meta(description="Of the candidate")]
    names: tuple[str, ...] = ()
    baselines: dict[str, tuple[ResampleSummary, ...]] | None = None
    rows_without_fold: int = 0

    @property
    def summaries_by_model(self) -> dict[str, tuple[ResampleSummary, ...]]:
        return {CANDIDATE: self.metrics, **(self.baselines or {})}

    @property
    def noun(self) -> str:
        """The term for one of them. caret's `Resample` column may contain bootstrap samples."""
        return "resample" if self.column.lower() == "resample" else "fold"
