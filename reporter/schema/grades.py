"""The record's back-test of rating grades."""

from typing import Annotated

from msgspec import Meta

from reporter.schema.base import Key, RecordStruct


class Grade(RecordStruct, frozen=True):
    """One value of the `grades` column. With weights, the rates and the mean score are weighted."""

    grade: Key
    count: Annotated[int, Meta(description="Rows with a score and, if any has one, an outcome")]
    proportion: Annotated[float, Meta(description="Its part of the rows of all grades")]
    events: Annotated[int | None, Meta(description="Rows of the positive class")] = None
    mean_score: Annotated[
        float | None,
        Meta(description="The probability of the positive class, or else the score as given"),
    ] = None
    observed_rate: float | None = None
    lower: float | None = None
    upper: float | None = None
    p_value: Annotated[
        float | None, Meta(description="Jeffreys' test; small if the risk is understated")
    ] = None
    reversal_p_value: Annotated[
        float | None, Meta(description="Only if the observed rate is below the previous grade's")
    ] = None


class BackTest(RecordStruct, frozen=True):
    """The grades of the evaluated sample, from the lowest mean risk to the highest."""

    column: str
    grades: tuple[Grade, ...]
    herfindahl: Annotated[float, Meta(description="The sum of the squared proportions")]
