"""Describe the input files of a report."""

import msgspec

from reporter.data.aggregated import AggregatedData
from reporter.io.origin import InputOrigin
from reporter.schema.provenance import (
    InputDescription,
    InputFile,
    SkippedLineGroup,
    TableLayout,
)


def describe_input(aggregated: AggregatedData) -> InputDescription:
    """Return the names, digests, columns and skipped lines of the input."""
    origin = aggregated.origin
    truth_file = None
    if truth := aggregated.truth_origin:
        skipped_lines = _convert_skipped_lines(truth)
        truth_file = InputFile(name=truth.name, sha256=truth.sha256, skipped_lines=skipped_lines)
    return InputDescription(
        name=origin.name,
        sha256=origin.sha256,
        columns={role: tuple(names) for role, names in aggregated.columns.items()},
        table=msgspec.convert(origin.table, TableLayout) if origin.table else None,
        skipped_lines=_convert_skipped_lines(origin),
        truth=truth_file,
        softmax_models=aggregated.softmax_models,
    )


def _convert_skipped_lines(origin: InputOrigin) -> tuple[SkippedLineGroup, ...]:
    return tuple(SkippedLineGroup(*lines) for lines in origin.skipped_lines)
