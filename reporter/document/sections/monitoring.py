"""The Monitoring section: the trend over the stored reports, and the bins of the PSI."""

from collections.abc import Iterator

from reporter.config.model_names import CANDIDATE
from reporter.document.blocks import Block, Cell, Column, Row, Table
from reporter.document.cells import (
    SIGNIFICANCE_LEGEND,
    build_difference_cell,
    build_estimate_cell,
    build_metric_columns,
    build_psi_cell,
    format_interval_legend,
)
from reporter.document.context import DocumentContext
from reporter.document.sections import Section
from reporter.document.stability import build_bin_blocks
from reporter.document.summary_overflow import has_bins_in_summary
from reporter.document.value_formatter import join_sentences
from reporter.formatted_text import attach_values
from reporter.formatting import format_count, quote_name
from reporter.metrics.catalog import METRICS_BY_KEY
from reporter.metrics.names import format_inline_name
from reporter.schema.results import BoundedEstimate
from reporter.schema.stability import SMALL_PSI

_MAX_METRICS = 3
_CHECKSUM_LENGTH = 12


def build_blocks(context: DocumentContext) -> Iterator[Block]:
    """Yield the trend table, and the bins if the PSI is gated, is not small, or is the subject."""
    record = context.record
    has_history = record.is_monitoring or any(
        stored.class_size_mismatch for stored in record.stored_baselines.values()
    )
    if has_history:
        yield _build_history_table(context)
    is_gated = any(row.metric == "psi" for row in record.requirements)
    has_shifted = any(row.psi > SMALL_PSI and row.lower for row in record.stability[:1])
    is_relevant = has_history or is_gated or has_shifted or not record.has_outcomes
    if is_relevant and not has_bins_in_summary(context):
        yield from build_bin_blocks(context)


def _build_history_table(context: DocumentContext) -> Table:
    """Return a row for each stored report, the earliest first, and then one for this report."""
    record = context.record
    headline_keys = [key for key in record.headline if key != "psi"]
    keys = context.select_table_metrics([context.ranking_metric, *headline_keys], _MAX_METRICS)
    compared_key = context.ranking_metric
    shifts = {row.against: BoundedEstimate.from_stability(row) for row in record.stability}

    def build_cells(model: str, row_count: int | None) -> list[Cell]:
        results = context.get_results(model=model)
        return [
            Cell("" if row_count is None else format_count(row_count), tone="quiet"),
            *(build_estimate_cell(context, results.get(key)) for key in keys),
            build_psi_cell(context, results.get("psi")),
        ]

    rows = []
    for name, stored in record.stored_baselines.items():
        detail = f"{stored.date} · {stored.checksum[:_CHECKSUM_LENGTH]}"
        detail = attach_values(detail, date=stored.date, checksum=stored.checksum)
        cells = [Cell(context.format_model_name(name, 40), detail)]
        cells += build_cells(name, stored.row_count or None)
        cells.append(build_psi_cell(context, shifts.get(name)))
        if record.has_outcomes:
            cells.append(
                build_difference_cell(context, context.get_comparisons(name).get(compared_key))
            )
        rows.append(Row(cells))
    columns = [
        Column("Report and checksum", "labels", 21),
        Column("Rows", width=7),
        *build_metric_columns(context, keys),
        Column("PSI as reported"),
        Column("PSI of these rows"),
    ]
    if record.has_outcomes:
        metric_name = format_inline_name(METRICS_BY_KEY[compared_key].name)
        columns.append(Column(f"Change in {metric_name}", width=14))
    cells = [Cell("This report", attach_values(record.date, date=record.date))]
    cells += build_cells(CANDIDATE, record.judged.rows or record.judged.unlabelled or None)
    rows.append(Row([*cells, *[Cell()] * (len(columns) - len(cells))], "sum"))
    reference = quote_name(record.stability[0].against, 30) if record.stability else ""
    legend = join_sentences(
        format_interval_legend(context),
        "Each report’s PSI is as it stated it"
        + (f"; this report’s is against {reference}." if reference else "."),
        "The PSI of these rows is against the report on that line.",
        SIGNIFICANCE_LEGEND if record.has_outcomes else "",
    )
    notes = ["The outcomes of these rows are not known yet."] * (not record.has_outcomes)
    return Table("This report and the earlier ones", columns, rows, legend, notes)


SECTION = Section("monitoring", "Monitoring", 65, build_blocks, aliases=("Stability", "Drift"))
