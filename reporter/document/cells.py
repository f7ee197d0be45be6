"""Builders of the table cells, columns and legends that several sections use."""

from collections.abc import Iterable, Sequence

from reporter.document.blocks import Cell, Column, ErrorBar, Row, Tone
from reporter.document.context import DocumentContext, to_utility
from reporter.document.drawing import Scale
from reporter.document.value_formatter import MISSING_VALUE, HasInterval, format_confidence_level
from reporter.formatted_text import add_marker, attach_values
from reporter.formatting import format_count, format_quantity
from reporter.metrics.catalog import METRICS_BY_KEY
from reporter.schema.partitions import Interval, Period, Sample, SampleGap
from reporter.schema.results import BoundedEstimate, Comparison, Result
from reporter.schema.stability import LARGE_PSI, SMALL_PSI

WORST_CASE_LEGEND = "“Of all rows” counts each unanswered row as wrong."
SIGNIFICANCE_LEGEND = "A difference in bold is statistically significant."


def get_estimate_title(context: DocumentContext, *, has_worst_case: bool) -> str:
    """Return the title of a column of estimates, which may be beside one of the worst case."""
    return "Answered" if has_worst_case and not context.is_unanswered_wrong else "Estimate"


def transpose_columns(
    columns: Sequence[tuple[Column, Sequence[Cell]]],
) -> tuple[list[Column], list[Row]]:
    """Convert (column, cells) pairs to the `columns` and `rows` arguments of `Table`."""
    cells_by_row = zip(*(cells for _, cells in columns), strict=True)
    return [column for column, _ in columns], [Row(cells) for cells in cells_by_row]


def build_metric_columns(context: DocumentContext, keys: Iterable[str]) -> list[Column]:
    return [Column(context.formatter.format_metric_name(key)) for key in keys]


def format_direction_legend(keys: Iterable[str]) -> str:
    """Return the legend of the "↓" marker, or "" if no metric in `keys` has that marker."""
    return (
        "↓\xa0Lower is better."
        if any(METRICS_BY_KEY[key].better == "lower" for key in keys)
        else ""
    )


def format_interval_legend(context: DocumentContext) -> str:
    """Return the legend of the intervals, or "" if there are none, as for proportion input."""
    if all(result.lower is None for result in context.headline_results):
        return ""
    return f"Each value has its {context.formatter.interval_label}."


def format_difference_label(context: DocumentContext, confidence: float) -> str:
    """Return the label of a row of differences whose intervals have the level `confidence`."""
    if context.record.rows.used is None:
        return "Difference"
    return f"Difference ({format_confidence_level(confidence)}\xa0CI)"


def build_estimate_cell(
    context: DocumentContext,
    result: Result | BoundedEstimate | Interval | None,
    tone: Tone = "plain",
) -> Cell:
    """Return a cell with the estimate of `result` as its text and the interval as its detail."""
    if result is None:
        return Cell(MISSING_VALUE, tone="quiet")
    value = result.estimate if isinstance(result, Interval) else result.extended_estimate
    # A value that rounds to an ideal of 1, unlike one that rounds to a limit, misleads no one.
    has_ideal = isinstance(result, Result) and METRICS_BY_KEY[result.metric].ideal is not None
    estimate = context.formatter.format_number(value, () if has_ideal else (0, 1))
    return Cell(estimate, _format_optional_interval(context, result), tone)


def build_difference_cell(
    context: DocumentContext, comparison: Comparison | SampleGap | None
) -> Cell:
    """Return a cell with a difference and its interval, coloured if it is significant."""
    if comparison is None:
        return Cell()
    is_significant = context.is_significant(comparison.p_value)
    return _build_signed_cell(
        context, comparison.metric, comparison.difference, comparison, is_significant
    )


def build_worst_case_difference_cell(
    context: DocumentContext, key: str, difference: BoundedEstimate
) -> Cell:
    """Return the cell of a difference that counts unanswered rows as errors.

    Such a difference has no p-value, so it is significant if its interval excludes zero.
    """
    lower, upper = difference.lower, difference.upper
    is_significant = lower is not None and upper is not None and not lower <= 0 <= upper
    return _build_signed_cell(context, key, difference.estimate, difference, is_significant)


def _build_signed_cell(
    context: DocumentContext,
    key: str,
    difference: float | None,
    bounds: HasInterval,
    is_significant: bool,
) -> Cell:
    text = context.formatter.format_number(difference, sign="+")
    interval = _format_optional_interval(context, bounds, "+")
    if not is_significant or not difference:
        return Cell(text, interval, "quiet")
    tone: Tone = "strong"
    if METRICS_BY_KEY[key].better:
        tone = "good" if to_utility(key, difference) > 0 else "bad"
    return Cell(text, interval, tone, is_beyond_chance=True)


def build_sample_size_column(context: DocumentContext) -> Column:
    """Return the column of row counts, widened if its cells also state a cluster count."""
    return Column("Rows", width=8 if context.record.judged.units is None else 11.5)


def build_sample_size_cell(row_count: int, cluster_count: int | None) -> Cell:
    detail = ""
    if cluster_count is not None:
        detail = attach_values(format_quantity(cluster_count, "cluster"), clusters=cluster_count)
    return Cell(format_count(row_count), detail, "quiet")


def build_monitored_size_cell(subgroup: Sample | Period) -> Cell:
    """Return the evaluated rows or, if none has an outcome yet, the rows that the PSI covers."""
    if subgroup.row_count or not subgroup.unlabelled:
        return build_sample_size_cell(subgroup.row_count, subgroup.cluster_count)
    return Cell(
        add_marker(format_count(subgroup.unlabelled), "{}\xa0‡", "no outcomes"), tone="quiet"
    )


def build_psi_cell(context: DocumentContext, psi: Result | BoundedEstimate | None) -> Cell:
    """Return a cell with a population stability index, which is coloured if it is large."""
    if psi is None or psi.estimate is None:
        return Cell(MISSING_VALUE, tone="quiet")
    text = context.formatter.format_number(psi.estimate, unlike=[SMALL_PSI, LARGE_PSI])
    tone: Tone = "bad" if psi.estimate > LARGE_PSI and psi.lower else "plain"
    return Cell(text, _format_optional_interval(context, psi), tone)


def list_unlabelled_notes(subgroups: Iterable[Sample | Period]) -> list[str]:
    """Return the note on the marker of `build_monitored_size_cell`, if a subgroup has it."""
    is_marked = any(item.unlabelled and not item.row_count for item in subgroups)
    return ["‡ No outcomes are known yet."] * is_marked


def build_error_bar_column(results: Sequence[Result], width: float) -> tuple[Column, list[Cell]]:
    """Return error bars on a common scale. Only metrics whose optimum is 1 get a bar."""
    plotted = [result for result in results if _is_optimal_at_one(result.metric)]
    values = [value for row in plotted for value in (row.estimate, row.lower, row.upper)]
    scale = Scale.from_values(values, bounds=(-1, 1), step_count=6)
    cells = [
        Cell(strip=ErrorBar(result.estimate, result.lower, result.upper))
        if result in plotted and result.estimate is not None
        else Cell()
        for result in results
    ]
    return Column(holds="strips", width=width, scale=scale), cells


def _is_optimal_at_one(key: str) -> bool:
    return METRICS_BY_KEY[key].better == "higher" and METRICS_BY_KEY[key].range[1] == 1


def _format_optional_interval(context: DocumentContext, bounds: HasInterval, sign: str = "") -> str:
    is_missing = bounds.lower is None and bounds.upper is None
    return "" if is_missing else context.formatter.format_interval(bounds, sign)
