"""Recomputation of a stored report from its input data."""

import os
import warnings
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

import msgspec

from reporter.analysis.partitions import set_group_order
from reporter.api.evaluate import evaluate
from reporter.api.options import restore_arguments
from reporter.caret.confusion import from_table
from reporter.data.config import normalize_column_name
from reporter.errors import InputError, InputWarning
from reporter.formatting import join_quoted_names, quote_name
from reporter.io.inputs import open_input
from reporter.schema.base import Verify
from reporter.schema.index import ResultIndex
from reporter.schema.provenance import InputFile
from reporter.schema.record import Record
from reporter.verification.comparator import Comparator, ValuePair
from reporter.verification.result import VerificationCheck
from reporter.verification.row_totals import restore_row_accounting

_FULL_CHECK = "every count, metric, curve, requirement and finding follows from the input"
_PARTIAL_CHECK = "every count and metric follows from the input"


def check_input(
    record: Record,
    data: Any,
    truth: Any,
    comparator: Comparator,
    where: Mapping[str, object] | None = None,
) -> tuple[list[VerificationCheck], Record | None]:
    """Check the hashes of `data` and `truth`, and recompute `record` from them.

    `where` supplies the selected ids, which a report does not store. Returns the checks and the
    recomputed record, which is None if a hash differs or those ids are not supplied.
    """
    if where:
        _check_id_selection(record, where)
    if record.input.truth and truth is None:
        name = quote_name(record.input.truth.name)
        raise InputError(
            f"the report's reference labels were read from {name}; pass that input as `truth=`"
        )
    checks: list[VerificationCheck] = []
    with ExitStack() as open_sources:  # a pipe can be read only once

        def check_digest(argument: Any, file: InputFile | None, role: str) -> Any:
            """Append a check of the hash if `argument` is a path, and return what to read."""
            if not (file and file.sha256 and isinstance(argument, str | os.PathLike)):
                return argument
            source = open_sources.enter_context(open_input(argument, None))
            digest = source.compute_sha256()
            failure = None if digest == file.sha256 else f"expected {file.sha256}, got {digest}"
            checks.append(VerificationCheck(f"the {role} has the recorded SHA-256", failure))
            return source.path

        data = check_digest(data, record.input, "input")
        truth = check_digest(truth, record.input.truth, "truth")
        if any(check.failure for check in checks) or list_unchecked_input(record, where):
            return checks, None
        may_parse_differently = bool(checks) and not comparator.revisions.is_same_release
        parser_advice = (
            f"the hash matches, but reporter {record.version} interpreted this input differently, "
            "so regenerate the report"
        )
        arguments = restore_arguments(record)
        if where:
            arguments["where"] = {**arguments.get("where", {}), **where}
        try:
            recomputed = _recompute_record(record, data, truth, arguments)
        except InputError as error:
            if not may_parse_differently:
                raise
            return [
                *checks,
                VerificationCheck(_FULL_CHECK, f"{parser_advice}; in this release, {error}"),
            ], None
    if not comparator.revisions.is_same_release:
        recomputed = restore_row_accounting(record, recomputed)
    file_count = 2 if record.input.truth else 1
    if len(checks) < file_count:
        comparator = comparator.skip_fields(Verify.IF_SAME_FILE)
    failure = comparator.describe_differences([ValuePair("", record, recomputed)])
    if (
        failure
        and may_parse_differently
        and _was_parsed_differently(record, recomputed, comparator)
    ):
        failure = f"{parser_advice}; {failure}"
    components = ["findings", "rules"] if record.requirements else ["findings"]
    is_complete = all(map(comparator.revisions.can_recompute, components))
    description = _FULL_CHECK if is_complete else _PARTIAL_CHECK
    return [*checks, VerificationCheck(description, failure)], recomputed


def list_unchecked_input(record: Record, where: Mapping[str, object] | None) -> list[str]:
    """Describe what `check_input` cannot check unless `where` supplies the selected ids."""
    supplied_columns = set(map(normalize_column_name, where or ()))
    id_columns = record.options.where_id_counts or {}
    missing_columns = [
        name for name in id_columns if normalize_column_name(name) not in supplied_columns
    ]
    if not missing_columns:
        return []
    return [
        "whether the counts, metrics and findings follow from the input, as the report stores no "
        f"selected value of {join_quoted_names(missing_columns)}; pass the values with where= or "
        "--where"
    ]


def _check_id_selection(record: Record, where: Mapping[str, object]) -> None:
    """Raise if `where` has a column that is not one of the report's id selections."""
    id_columns = set(map(normalize_column_name, record.options.where_id_counts or ()))
    if unexpected_columns := [
        name for name in where if normalize_column_name(name) not in id_columns
    ]:
        raise InputError(
            "`where=` accepts only the id columns that the report was filtered by, whose values "
            f"are not stored; omit {join_quoted_names(unexpected_columns)}"
        )


def _was_parsed_differently(stored: Record, recomputed: Record, comparator: Comparator) -> bool:
    """Return whether the same file gave different counts, row counts or score conversions."""
    if stored.input.softmax_models != recomputed.input.softmax_models:
        return True
    counts = ValuePair("counts", stored.counts, recomputed.counts)
    return stored.rows.read != recomputed.rows.read or bool(
        comparator.describe_differences([counts])
    )


def _recompute_record(record: Record, data: Any, truth: Any, arguments: dict[str, Any]) -> Record:
    stored_keys = (subgroup.key for subgroup in ResultIndex(record).subgroups)
    with warnings.catch_warnings(), set_group_order(stored_keys):
        warnings.simplefilter("ignore", InputWarning)
        if table := record.input.table:
            data = from_table(
                data,
                levels=record.labels,
                names=arguments.pop("names", None),
                missing=arguments.pop("missing", None),
                **msgspec.to_builtins(table),
            )
        return evaluate(data, truth=truth, **arguments).record
