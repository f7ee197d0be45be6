"""The record of how a rule selected a model's threshold."""

from collections.abc import Iterable
from typing import Annotated

from msgspec import Meta

from reporter.config.model_names import CANDIDATE
from reporter.schema.base import Key, RecordStruct, Verify
from reporter.schema.provenance import Options
from reporter.schema.results import BoundedEstimate


class SelectionResult(RecordStruct, frozen=True):
    """One metric at the selected threshold, on the selection sample and on the evaluated one."""

    metric: Annotated[str, Meta(description="A metric key, or `youden`"), Verify.KEY]
    selection: BoundedEstimate
    evaluated: BoundedEstimate


class SelectionRecord(RecordStruct, frozen=True):
    """A threshold that `rule` selected among the scores of `sample`."""

    model: Key
    rule: str
    sample: str
    threshold: Annotated[float, Verify.EXACT]
    scored_class: Annotated[str, Meta(description="Predicted at or above the threshold")]
    row_count: Annotated[int, Meta(description="The rows on which the rule was evaluated")]
    results: Annotated[
        tuple[SelectionResult, ...],
        Meta(description="The rule's metrics, sensitivity and specificity, on the model's rows"),
    ]


def get_threshold(options: Options, selections: Iterable[SelectionRecord]) -> float | None:
    """Return the candidate's threshold, whether specified or selected, or None if it has none."""
    selected = (selection.threshold for selection in selections if selection.model == CANDIDATE)
    return next(selected, None if isinstance(options.threshold, str) else options.threshold)
