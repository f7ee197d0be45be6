"""The interface of a check, and its result."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar, get_args

from reporter.checks.context import CheckContext, InputName
from reporter.schema.verdicts import Severity
from reporter.tasks.base import TaskName

BINARY: frozenset[TaskName] = frozenset({"binary"})
MULTICLASS: frozenset[TaskName] = frozenset({"multiclass"})
MULTILABEL: frozenset[TaskName] = frozenset({"multilabel"})
SINGLE_LABEL = BINARY | MULTICLASS
ALL_TASKS = SINGLE_LABEL | MULTILABEL


@dataclass(frozen=True)
class CheckResult:
    """A detected problem. It is serious only if it is both statistically significant and large."""

    severity: Severity
    summary: str  # what was observed
    advice: str = ""  # why it matters, and what to investigate


class Check(ABC):
    """A test for one kind of problem. Variants for different tasks share a code and a title.

    Attributes
    ----------
    code : str
        The stable identifier that is stored in the finding.
    title : str
        A short lowercase phrase that names the finding in the verdict.
    tasks : frozenset of str
        The tasks that the check applies to.
    needs : tuple of str
        The optional inputs that must all be present for the check to run.
    needs_outcomes : bool
        False if the check also runs on an evaluated sample whose outcomes are not known yet.
    """

    code: ClassVar[str]
    title: ClassVar[str]
    tasks: ClassVar[frozenset[TaskName]]
    needs: ClassVar[tuple[InputName, ...]] = ()
    needs_outcomes: ClassVar[bool] = True

    def has_required_inputs(self, context: CheckContext) -> bool:
        """Return whether `context` has every input in `needs`."""
        has_outcomes = context.record.has_outcomes or not self.needs_outcomes
        return has_outcomes and context.inputs.issuperset(self.needs)

    @abstractmethod
    def run(self, context: CheckContext) -> CheckResult | None:
        """Return the detected problem, or None if there is none."""


def get_severity_rank(severity: Severity) -> int:
    """Return a sort key that puts the highest severity first."""
    return get_args(Severity).index(severity)


def select_most_severe(results: Iterable[CheckResult | None]) -> CheckResult | None:
    """Return the first result with the highest severity, or None if all are None."""
    return min(
        filter(None, results), key=lambda result: get_severity_rank(result.severity), default=None
    )
