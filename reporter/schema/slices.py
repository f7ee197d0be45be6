"""The record's weak slices."""

from typing import Annotated, Literal

from msgspec import Meta

from reporter.schema.base import Key, RecordStruct

type GapSize = Literal["small", "medium", "large"]


class Slice(RecordStruct, frozen=True):
    """A confirmed slice. The estimates are those of the rows that the search did not see."""

    condition: Key
    count: Annotated[int, Meta(description="The evaluated rows that meet the condition")]
    proportion: Annotated[float, Meta(description="Of the evaluated rows, by weight")]
    confirmation_count: int
    estimate: float
    lower: float
    upper: float
    rest: Annotated[float, Meta(description="The estimate outside the slice")]
    expected: Annotated[
        float | None, Meta(description="The estimate of all rows with similar scores")
    ]
    p_value: Annotated[float, Meta(description="Against `rest`, Bonferroni-adjusted")]
    gap: Annotated[GapSize, Meta(description="A large gap is large against `expected` too")]
    is_explained: Annotated[bool, Meta(description="The scores account for the gap")]
    has_risk_factor: Annotated[
        bool, Meta(description="There are no scores, and the actual class depends on its columns")
    ]


class SliceSummary(RecordStruct, frozen=True):
    """The search of `slice_features`."""

    metric: str
    columns: tuple[str, ...]
    unusable_columns: Annotated[
        tuple[str, ...], Meta(description="Those that are constant, or have only rare categories")
    ]
    search_count: int
    confirmation_count: int
    confirmation_cluster_count: int | None
    candidate_count: Annotated[int, Meta(description="The slices that the search suggested")]
    slices: Annotated[
        tuple[Slice, ...], Meta(description="The weakest first, with the explained ones last")
    ]
