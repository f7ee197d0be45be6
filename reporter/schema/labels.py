"""The counts of a multilabel report."""

from typing import Annotated

from msgspec import Meta

from reporter.schema.base import ExactCount, WeightedCount
from reporter.schema.results import KeyedRow

_ByLabel = tuple[WeightedCount, ...]


class LabelTotals(KeyedRow, frozen=True):
    """The outcomes of one model on one subgroup. The arrays are in the order of `classes`."""

    n: Annotated[ExactCount, Meta(description="The observations that have a prediction")]
    exact: Annotated[ExactCount, Meta(description="Those whose predicted set is the actual one")]
    tp: _ByLabel
    fp: _ByLabel
    fn: _ByLabel
    tn: _ByLabel
    unanswered: Annotated[ExactCount, Meta(description="The observations with no prediction")] = 0
    unanswered_positives: Annotated[
        _ByLabel, Meta(description="How many of those have each label")
    ] = ()
    majority_exact: Annotated[
        WeightedCount | None, Meta(description="`exact` for the majority-class baseline")
    ] = None
