"""The result of `verify`."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from reporter.formatting import escape_unprintable, quote_name

type SignatureStatus = Literal["unsigned", "signed", "changed", "void"]

_MAX_PRINTED_LENGTH = 300  # characters of an annotation's text
_STATUS_REMARKS = {
    "changed": "; the report was edited afterwards",
    "void": "; VOID, because the file was rewritten afterwards",
}


class VerificationCheck(NamedTuple):
    """One statement that `verify` tested. `failure` says why it is false, or is None."""

    description: str
    failure: str | None


@dataclass(frozen=True)
class Annotation:
    """An annotation of a PDF. `failure` says how it paints over the page, or is None."""

    page: int  # numbered from 1
    kind: str  # such as "note", "highlight" or "text box"
    text: str
    author: str
    failure: str | None

    def __str__(self) -> str:
        author = f" by {quote_name(self.author)}" if self.author else ""
        failure = f", which {self.failure}" if self.failure else ""
        text = f": {quote_name(self.text, _MAX_PRINTED_LENGTH)}" if self.text else ""
        return f"page {self.page}, {self.kind}{author}{failure}{text}"


@dataclass(frozen=True)
class Signature:
    """A signature field of a PDF. `name`, `date` and `reason` are unverified claims of the file.

    `status` is "changed" if the pages or the JSON differ from those of the signed revision, and
    "void" if the file no longer contains that revision.
    """

    field: str
    role: str
    page: int | None
    status: SignatureStatus
    name: str = ""
    date: str = ""  # in ISO format
    reason: str = ""

    def __str__(self) -> str:
        page = f"page {self.page}, " if self.page else ""
        role = f" for {quote_name(self.role)}" if self.role else ""
        location = f"{page}field {quote_name(self.field)}{role}"
        if self.status == "unsigned":
            return f"{location}: not signed"
        name = f" as {quote_name(self.name)}" if self.name else ""
        date = f" on {self.date}" if self.date else ""
        reason = f", reason {quote_name(self.reason, _MAX_PRINTED_LENGTH)}" if self.reason else ""
        return f"{location}: signed{name}{date}{reason}{_STATUS_REMARKS.get(self.status, '')}"


@dataclass(frozen=True, repr=False)
class Verification:
    """The checks that `verify` ran, and what it could not check. It is true if all passed.

    Attributes
    ----------
    passed : bool
        Whether no check failed.
    checks : tuple of (str, str or None)
        Each check's `description` and its `failure`, which is None if the check passed.
    not_checked : tuple of str
        A description of each part that could not be checked.
    subject : {"report", "text"}
        Whether the file held a report or caret's printed blocks.
    annotations : tuple of Annotation
        The `page`, `kind`, `text`, `author` and `failure` of each annotation of a PDF.
    signatures : tuple of Signature
        The `field`, `role`, `page`, `status`, `name`, `date` and `reason` of each signature field
        of a PDF, whether it is signed or not.

    Examples
    --------
    >>> import reporter
    >>> reporter.evaluate("examples/data/credit.csv", positive="default").save("review.json")
    >>> verification = reporter.verify("review.json")
    >>> bool(verification)
    True
    >>> [check.description for check in verification.checks if check.failure]
    []
    """

    checks: tuple[VerificationCheck, ...]
    not_checked: tuple[str, ...]
    subject: str = "report"
    annotations: tuple[Annotation, ...] = ()
    signatures: tuple[Signature, ...] = ()

    @property
    def passed(self) -> bool:
        return not any(check.failure for check in self.checks)

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        lines = [
            f"FAILED  {description}: {failure}" if failure else f"ok      {description}"
            for description, failure in self.checks
        ]
        lines += [f"annotation: {annotation}" for annotation in self.annotations]
        lines += [f"signature: {signature}" for signature in self.signatures]
        lines += [f"not checked: {item}" for item in self.not_checked]
        if not self.checks:
            lines.append("Nothing could be checked.")
        elif self.passed:
            lines.append(f"The {self.subject} is consistent.")
        else:
            lines.append(f"The {self.subject} is NOT consistent.")
        lines.append("This is a check of consistency, not a signature.")
        return "\n".join(map(escape_unprintable, lines))
