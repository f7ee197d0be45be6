"""The record's binned outputs, and the population stability index (PSI) between two of them."""

from typing import Annotated

from msgspec import Meta, field

from reporter.schema.base import RecordStruct

LARGE_PSI = 0.25
SMALL_PSI = 0.1

_Variable = Annotated[str, Meta(description="'scores' or 'predictions'")]
_Edges = Annotated[
    tuple[float, ...],
    Meta(
        description="For scores: the inclusive upper edge of each bin but the last. A score of the "
        "negative class is negated or, if it is a probability, subtracted from 1"
    ),
]
_Classes = Annotated[tuple[str, ...], Meta(description="For predictions: the class of each bin")]


class OutputDistribution(RecordStruct, frozen=True):
    """The distribution of a model's scores or predictions, over rows with or without a label."""

    variable: _Variable = field(name="of")
    proportions: Annotated[tuple[float, ...], Meta(description="Of the rows that have an output")]
    effective_size: Annotated[float, Meta(description="Kish's, of clusters or independent rows")]
    edges: _Edges = ()
    classes: _Classes = ()
    missing: Annotated[float, Meta(description="The proportion of rows with no output")] = 0.0


class StabilityBins(RecordStruct, frozen=True):
    """The proportions from which a PSI is computed, and the term that each bin adds to it."""

    expected: Annotated[tuple[float, ...], Meta(description="In the reference")]
    actual: tuple[float, ...]
    contributions: tuple[float, ...]
    edges: _Edges = ()
    classes: _Classes = ()


class Stability(RecordStruct, frozen=True):
    """The population stability index against a sample, a period or a stored report."""

    against: str
    variable: _Variable = field(name="of")
    psi: float
    lower: float | None
    upper: float | None
    bins: StabilityBins | None = None
