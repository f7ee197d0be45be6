"""The record's requirements and findings."""

import math
from typing import Annotated, Literal

from msgspec import Meta, field

from reporter.schema.base import (
    InferredValue,
    InfinityFlag,
    Key,
    OptionalKey,
    Reason,
    RecordStruct,
    Verify,
)

Severity = Literal["serious", "caution", "note"]


class RuleOutcome(RecordStruct, frozen=True):
    """A rule's outcome for one class, group or baseline.

    `value` is the worse of the estimates that exclude and that include the unanswered rows.
    """

    group: OptionalKey
    of_class: OptionalKey = field(name="class")
    value: float | None
    lower: InferredValue
    upper: InferredValue
    met: bool
    uncertain: Annotated[bool, Verify.WITH_INTERVALS]
    note: Annotated[str | None, Verify.IF_SAME_RELEASE]
    reason: Reason
    against: OptionalKey = None
    of_answered: Annotated[float | None, Meta(description="Only if it differs from of_all")] = None
    of_all: Annotated[float | None, Meta(description="Only if it differs from of_answered")] = None
    few_cases: Annotated[bool, Meta(description="Schema 1: the bound may be too narrow")] = False
    is_infinite: InfinityFlag = False

    @property
    def extended_value(self) -> float | None:
        """The value, which is `math.inf` if `is_infinite`."""
        return math.inf if self.is_infinite else self.value


class Requirement(RecordStruct, frozen=True):
    """A rule's outcome over all the classes, groups or baselines that it covers."""

    rule: Key
    metric: Annotated[Key, Meta(description="A metric's key, 'psi' or 'serious_findings'")]
    limit: float
    met: bool
    uncertain: Annotated[
        bool, Meta(description="Met, but an interval crosses the limit"), Verify.WITH_INTERVALS
    ]
    outcome_count: Annotated[
        int, Meta(description="How many classes, groups or baselines it covers")
    ] = field(name="checked")
    failure_count: int = field(name="failed")
    worst: RuleOutcome
    failures: Annotated[tuple[RuleOutcome, ...], Meta(description="The worst 20")]
    description: Annotated[
        str | None,
        Meta(description="The rule as a sentence; not in schema 1"),
        Verify.IF_SAME_RELEASE,
    ] = field(default=None, name="words")


class Finding(RecordStruct, frozen=True):
    """A problem that a check detected. The code is stable; the wording may change.

    Attributes
    ----------
    code : str
        The identifier of the check, such as "near-perfect".
    message : str
        What was observed, why it matters and what to investigate. `str` returns it.
    severity : {"serious", "caution", "note"} or None
        None only in a report stored under schema 1.
    seen : str or None
        The start of `message`, which states only what was observed.

    Examples
    --------
    >>> import reporter
    >>> report = reporter.evaluate(reference=[0, 1] * 50, prediction=[0, 1] * 50)
    >>> finding = report.findings[0]
    >>> finding.code, finding.severity
    ('near-perfect', 'caution')
    """

    code: Key
    message: Annotated[
        str,
        Meta(description="What was observed, why it matters and what to check"),
        Verify.IF_SAME_RELEASE,
    ]
    severity: Annotated[Severity | None, Meta(description="Not in schema 1")] = None
    seen: Annotated[
        str | None,
        Meta(description="The message's start: only what was observed"),
        Verify.IF_SAME_RELEASE,
    ] = None

    def __str__(self) -> str:
        return self.message
