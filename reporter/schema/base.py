"""The base class, type aliases and field annotations that all of the record's structs share."""

from enum import Flag, auto
from typing import Annotated

from msgspec import Meta, Struct


class Verify(Flag):
    """An annotation that changes how `verify` compares a field with its recomputed value.

    A field without one is always compared, at any depth of the record.
    """

    # Conditions under which the field is not compared.
    NEVER = auto()  # it is an input of the computation, or has a check of its own
    IF_STORED = auto()  # a null value is not compared
    IF_STORED_OR_SAME_RELEASE = auto()  # a null value from another release is not compared
    IF_SAME_RELEASE = auto()  # prose, which another release may word differently
    IF_SAME_FILE = auto()  # it describes the input file, so a frame cannot reproduce it
    SINCE_SCHEMA_2 = auto()  # the migration from schema 1 leaves it empty
    WITH_FINDINGS = auto()  # only if the stored revision of "findings" can be recomputed
    WITH_RULES = auto()  # likewise for "rules"
    WITH_CURVES = auto()  # likewise for "curves"
    WITH_INTERVALS = auto()  # only if the row's interval method can be recomputed

    # How the field is compared.
    EXACT = auto()  # with the strict tolerance, as it depends on no rounded sum of squares
    KEY = auto()  # it identifies its row in a table, so rows are matched by it, not by position
    EXTENSIBLE = auto()  # a later release may add rows with new values of this key


WeightedCount = int | float  # a number of observations, or the sum of their weights
ExactCount = Annotated[WeightedCount, Verify.EXACT]
ExactValue = Annotated[float | None, Verify.EXACT]
InferredValue = Annotated[float | None, Verify.WITH_INTERVALS]
Key = Annotated[str, Verify.KEY]
OptionalKey = Annotated[str | None, Verify.KEY]
MetricKey = Annotated[str, Verify.KEY, Verify.EXTENSIBLE]
Reason = Annotated[
    str | None, Meta(description="Why a value or its interval is null"), Verify.IF_SAME_RELEASE
]
UnlabelledCount = Annotated[
    int, Meta(description="Rows with no actual class, which are not among `rows`")
]
InfinityFlag = Annotated[
    bool, Meta(description="The null value is +∞: a ratio with a denominator of 0")
]


def normalize_count(value: float) -> WeightedCount:
    """Return `value` as an int if it is integral, so that the JSON has 199 and not 199.0."""
    return int(value) if value % 1 == 0 else float(value)


class RecordStruct(Struct, frozen=True, omit_defaults=True):
    """The base of the record's structs. The JSON omits a field that holds its default value."""
