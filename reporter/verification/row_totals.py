"""Verification that a record's row counts are consistent with each other and with its tables."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from reporter.checks.missing_values import ExcludedRowsCheck, count_skipped_rows
from reporter.config.model_names import CANDIDATE
from reporter.formatting import format_count, join_items, quote_name
from reporter.schema.index import ResultIndex
from reporter.schema.record import Record
from reporter.schema.results import ResultKey
from reporter.verification.result import VerificationCheck


class _RowTotal(NamedTuple):
    description: str
    stored: float
    expected: float


def check_row_totals(index: ResultIndex) -> VerificationCheck:
    """Check that the rows read, used, excluded and in each subgroup add up."""
    record = index.record
    failures = [
        f"{description} is {format_count(stored)} but should be {format_count(expected)}"
        for description, stored, expected in _iter_totals(index)
        if not math.isclose(stored, expected, rel_tol=1e-12)
    ]
    rows = record.rows
    if rows.read is not None and rows.dropped is not None:
        if not _matches_exclusion_finding(rows.dropped, rows.read, record):
            failures.append("the excluded rows differ from those that the findings state")
    elif not record.weighted:
        failures.append("the numbers of rows are missing")
    return VerificationCheck("the numbers of rows add up", join_items(failures, 3) or None)


def restore_row_accounting(stored: Record, recomputed: Record) -> Record:
    """Return `recomputed`, with skipped lines accounted for as in the `stored` record.

    A record with no `skipped_lines` omits a skipped line, or counts it as dropped or as not
    selected, and includes it in the `rows-left-out` finding. Its row counts are accepted if those
    lines explain the difference, and `check_row_totals` verifies the finding against them.
    """
    if count_skipped_rows(stored.input) or not count_skipped_rows(recomputed.input):
        return recomputed
    findings = [
        finding for finding in recomputed.findings if finding.code != ExcludedRowsCheck.code
    ]
    for index, finding in enumerate(stored.findings):
        if finding.code == ExcludedRowsCheck.code:
            findings.insert(index, finding)
    rows = recomputed.rows
    uncounted_row_count = (rows.dropped or 0) - (stored.rows.dropped or 0)
    unselected_row_count = stored.rows.not_selected - rows.not_selected
    if 0 <= unselected_row_count <= uncounted_row_count <= count_skipped_rows(recomputed.input):
        rows = msgspec.structs.replace(
            rows,
            read=(rows.read or 0) - uncounted_row_count,
            dropped=stored.rows.dropped,
            not_selected=stored.rows.not_selected,
        )
    return msgspec.structs.replace(recomputed, findings=tuple(findings), rows=rows)


def _matches_exclusion_finding(dropped_count: int, read_count: int, record: Record) -> bool:
    """Return whether the `rows-left-out` finding states these counts, less the skipped lines.

    No table of the record contains them.
    """
    messages = [
        finding.message for finding in record.findings if finding.code == ExcludedRowsCheck.code
    ]
    skipped_count = count_skipped_rows(record.input)
    excluded_count = dropped_count - skipped_count
    if not excluded_count:
        return not messages
    prefix = f"{format_count(excluded_count)} of {format_count(read_count - skipped_count)} "
    return len(messages) == 1 and messages[0].startswith(prefix)


def _iter_totals(index: ResultIndex) -> Iterator[_RowTotal]:
    record = index.record
    rows = record.rows
    if rows.read is None:
        return
    evaluated_count = record.judged.rows or 0
    used_count = rows.used or 0
    yield _RowTotal("rows read", rows.read, used_count + (rows.dropped or 0))
    row_counts = {ResultKey(CANDIDATE, sample.name): sample.row_count for sample in record.samples}
    row_counts = row_counts or {ResultKey(CANDIDATE): used_count}
    yield _RowTotal("rows used", used_count, sum(row_counts.values()))
    yield _RowTotal("rows evaluated", evaluated_count, row_counts[index.judged_key])
    column_totals: Counter[str] = Counter()
    for subgroup in index.subgroups:
        row_counts[subgroup.key] = subgroup.row_count
        column_totals[subgroup.column] += subgroup.row_count
    for column, total in column_totals.items():
        yield _RowTotal(f"the sum of the rows by {quote_name(column)}", total, evaluated_count)
    has_class_sizes = record.judged.has_predictions or not record.is_multilabel
    if has_class_sizes and not record.weighted:
        yield from _iter_table_totals(index, row_counts)


def _iter_table_totals(index: ResultIndex, row_counts: dict[ResultKey, int]) -> Iterator[_RowTotal]:
    """Yield the totals that the confusion matrices of an unweighted report determine."""
    record = index.record
    rows = record.rows
    evaluated_count = record.judged.rows or 0
    includes_missing_predictions = record.options.unanswered == "wrong"
    for key, row_count in row_counts.items():
        total = index.count_observations(key)
        if not includes_missing_predictions:
            total -= index.count_unanswered(key)
        name = key.group or key.sample
        yield _RowTotal(
            f"the rows of {quote_name(name)}" if name else "rows used", row_count, total
        )
    yield _RowTotal(
        "rows unanswered", record.judged.unanswered, index.count_unanswered(index.judged_key)
    )
    if includes_missing_predictions:
        return
    if record.scores:
        yield _RowTotal(
            "rows without_score", rows.without_score or 0, evaluated_count - record.scores.n
        )
    if record.baseline and record.baseline.n:
        unpaired_count = evaluated_count - record.baseline.n
        yield _RowTotal("rows without_baseline", rows.without_baseline or 0, unpaired_count)
