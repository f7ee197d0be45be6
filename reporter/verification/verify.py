"""The entry point that verifies a stored report, or caret's printed blocks in a text file."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from reporter.document.theme import PathLike
from reporter.errors import InputError, check_path
from reporter.renderers.stored_report import StoredReport, read_stored_report
from reporter.schema.index import ResultIndex
from reporter.schema.record import Record
from reporter.schema.results import Comparison, Result
from reporter.schema.serialization import InvalidRecordError, compute_checksum, parse_record
from reporter.verification.caret_text import read_text, verify_text
from reporter.verification.comparator import Comparator
from reporter.verification.consistency import check_consistency
from reporter.verification.from_counts import check_against_counts
from reporter.verification.from_data import check_input, list_unchecked_input
from reporter.verification.from_label_totals import check_against_label_totals
from reporter.verification.result import Verification, VerificationCheck
from reporter.verification.revisions import Revisions
from reporter.verification.row_totals import check_row_totals
from reporter.verification.verdict import check_verdict
lazy from reporter.verification.pdf.checks import add_pdf_checks

_EDITED_MESSAGE = "the content was edited after the report was created"
_PAGE_CHECK_DESCRIPTIONS = {
    "html": "the page matches its checksum",
    "pdf": "the pages match their digest",
}


def verify(
    path: PathLike,
    data: Any = None,
    *,
    truth: Any = None,
    where: Mapping[str, object] | None = None,
) -> Verification:
    """Check that a saved report is consistent with its own counts and, optionally, its input.

    The annotations and signatures of a PDF are listed, and one that paints over a page fails.
    Signatures are not validated cryptographically.

    Parameters
    ----------
    path : str or path-like
        A report saved as PDF, Word, HTML or JSON. Any other text, Markdown or HTML file is searched
        for blocks that caret printed, and each block is recomputed from its own table.
    data : str, path-like or DataFrame, optional
        The input that the report was made from. If it is given, a file's SHA-256 is compared with
        the recorded one, and the whole report is recomputed.
    truth : str, path-like or DataFrame, optional
        The second input, required with `data` if the report took its reference from one.
    where : mapping, optional
        The values of the id columns that `where=` selected. A report stores no id, so they are
        needed to recompute it from `data`.

    Returns
    -------
    Verification
        The checks that were run and the parts that were not checked. It is true if all passed.

    Raises
    ------
    InputError
        If `path` holds neither a report nor a caret block, or a required `truth` is missing.

    Examples
    --------
    >>> import reporter
    >>> reporter.evaluate("examples/data/credit.csv", positive="default").save("review.json")
    >>> reporter.verify("review.json").passed
    True
    >>> reporter.verify("review.json", "examples/data/credit.csv").not_checked
    ()
    """
    check_path("path", path)
    try:
        stored = read_stored_report(path)
    except InputError:
        text = read_text(Path(path))
        if text is None:
            raise
    else:
        verification = _verify_report(stored, data, truth, where)
        if stored.pdf is None:
            return verification
        return add_pdf_checks(verification, stored.pdf, str(stored.record["checksum"]))
    return verify_text(text, Path(path).name, has_data=data is not None)


def _verify_report(
    stored: StoredReport, data: Any, truth: Any, where: Mapping[str, object] | None
) -> Verification:
    checks = list(_check_digests(stored))
    try:
        record = parse_record(stored.record)
    except InvalidRecordError as error:
        return Verification(
            (*checks, VerificationCheck("the JSON has all its fields", str(error))), ()
        )

    revisions = Revisions(record)
    comparator = Comparator.from_revisions(revisions)
    index = ResultIndex(record)
    recomputed: list[Result | Comparison] = []
    try:
        check_counts = check_against_label_totals if record.is_multilabel else check_against_counts
        counts_check, recomputed = check_counts(index, comparator)
        checks += [
            revisions.check_revisions(),
            check_row_totals(index),
            check_consistency(record),
            counts_check,
        ]
        if record.requirements or not record.passed:
            checks.append(check_verdict(record))
    except LookupError, TypeError, ValueError, ArithmeticError, AssertionError:
        checks.append(
            VerificationCheck(
                "the metrics follow from the counts",
                "the stored values are malformed and cannot be recomputed",
            )
        )

    not_checked = []
    if stored.file_format == "pdf" and stored.is_digest_valid is None:
        not_checked.append("the printed pages, for which that release stored no digest")
    if stored.file_format == "docx":
        not_checked.append(
            "the text of the Word file, which is editable and may differ from its JSON"
        )
    if any(check.failure for check in checks):
        return Verification(
            tuple(checks), (*not_checked, "the input, as the report has already failed")
        )
    if data is None:
        not_checked.append(_describe_unchecked_data(record))
    else:
        input_checks, current = check_input(record, data, truth, comparator, where)
        checks += input_checks
        not_checked += list_unchecked_input(record, where)
        if current:
            recomputed = [*current.metrics, *current.comparison, *current.class_comparison]
        if not (record.input.sha256 and isinstance(data, str | os.PathLike)):
            not_checked.append("the input's hash, as no file was hashed")
    return Verification(tuple(checks), (*not_checked, *revisions.describe_unchecked(recomputed)))


def _check_digests(stored: StoredReport) -> Iterator[VerificationCheck]:
    is_intact = stored.record["checksum"] == compute_checksum(stored.record)
    yield VerificationCheck("the JSON matches its checksum", None if is_intact else _EDITED_MESSAGE)
    if stored.is_digest_valid is not None:
        yield VerificationCheck(
            _PAGE_CHECK_DESCRIPTIONS[stored.file_format],
            None if stored.is_digest_valid else _EDITED_MESSAGE,
        )


def _describe_unchecked_data(record: Record) -> str:
    """Describe what cannot be checked without the input data."""
    text = "the input and the metrics and curves from scores" if record.scores else "the input"
    if not record.has_simple_design and record.rows.read is not None:
        design = "stratified" if record.judged.strata else "weighted or clustered"
        text += f", the intervals of {'repeated' if record.judged.repeats else design} rows"
    elif record.is_multilabel:
        text += ", the intervals of averages over the labels and of differences between models"
    return f"{text}, and the findings; that needs the data"
