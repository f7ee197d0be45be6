"""The section on folds and resamples: each metric's mean and spread, by model and by fold."""

from collections.abc import Iterator

from reporter.config.model_names import CANDIDATE
from reporter.document.blocks import Block, Cell, Column, Row, Table
from reporter.document.cells import build_metric_columns, format_direction_legend
from reporter.document.context import DocumentContext
from reporter.document.sections import Section
from reporter.document.value_formatter import MISSING_VALUE, join_sentences
from reporter.formatted_text import attach_values
from reporter.formatting import format_count, format_quantity, quote_name, truncate_middle
from reporter.schema.partitions import Resamples, ResampleSummary


def build_blocks(context: DocumentContext) -> Iterator[Block]:
    resamples = context.record.resamples
    if resamples is None:
        return
    yield _build_summary_table(context, resamples)
    summaries = {row.metric: row for row in resamples.metrics}
    headline = [summaries[key] for key in context.record.headline if key in summaries]
    if headline and resamples.baselines:
        yield _build_model_table(context, resamples, [row.metric for row in headline])
    if headline and 1 < len(resamples.names) <= context.max_table_rows:
        yield _build_fold_table(context, resamples, headline)


def _build_summary_table(context: DocumentContext, resamples: Resamples) -> Table:
    """Return each metric's pooled estimate, beside its mean and spread over the folds."""
    formatter, noun = context.formatter, resamples.noun
    pairs = context.pair_visible_metrics({row.metric: row for row in resamples.metrics})
    summaries = [row for row, _ in pairs]
    rows = []
    for row in summaries:
        dispersion = [row.standard_deviation, row.minimum, row.maximum]
        pooled = context.get_results().get(row.metric)
        cells = [
            Cell(formatter.format_metric_label(row.metric), _format_defined_count(row, resamples)),
            Cell(formatter.format_number(row.mean), tone="strong"),
            *(Cell(formatter.format_number(value)) for value in dispersion),
            Cell(
                formatter.format_number(pooled.extended_estimate if pooled else None), tone="quiet"
            ),
        ]
        rows.append(Row(cells))
    legend = join_sentences(
        f"The other sections pool the rows of all {noun}s. The {noun}s share their training rows, "
        "so their spread is not a confidence interval.",
        f"Each summary omits any {noun} in which the metric is undefined or infinite."
        if any(row.resample_count < resamples.count for row in summaries)
        else "",
        format_direction_legend(row.metric for row in summaries),
    )
    notes = []
    if resamples.rows_without_fold:
        notes.append(
            f"The pooled estimates include {format_quantity(resamples.rows_without_fold, 'row')} "
            f"with no value of {quote_name(resamples.column, 40)}."
        )
    columns = [
        Column("Metric", "labels", 28),
        Column("Mean"),
        Column("Standard deviation", width=20),
        *map(Column, ["Minimum", "Maximum", "Pooled"]),
    ]
    title = f"Each metric over {format_quantity(resamples.count, noun)}"
    return Table(title, columns, rows, legend, notes)


def _build_model_table(context: DocumentContext, resamples: Resamples, keys: list[str]) -> Table:
    """Return the mean and standard deviation of the metrics in `keys`, for each model."""

    def build_cell(row: ResampleSummary | None) -> Cell:
        if row is None:
            return Cell(MISSING_VALUE, tone="quiet")
        spread = f"SD {context.formatter.format_number(row.standard_deviation)}"
        detail = ", ".join(filter(None, [spread, _format_defined_count(row, resamples)]))
        detail = attach_values(detail, SD=row.standard_deviation)
        return Cell(context.formatter.format_number(row.mean), detail)

    rows = []
    for model in context.ranked_models:
        if model in resamples.summaries_by_model:
            summaries = {row.metric: row for row in resamples.summaries_by_model[model]}
            name = Cell(context.format_model_name(model))
            cells = [name, *(build_cell(summaries.get(key)) for key in keys)]
            rows.append(Row(cells, "sum" if model == CANDIDATE else "plain"))
    columns = [Column("Model", "labels", 20), *build_metric_columns(context, keys)]
    legend = f"Each value is the mean over the {resamples.noun}s, with its standard deviation (SD)."
    return Table(
        f"Each model over the {resamples.noun}s", columns, rows, legend, shown="not in text"
    )


def _build_fold_table(
    context: DocumentContext, resamples: Resamples, summaries: list[ResampleSummary]
) -> Table:
    """Return the candidate's estimate of each of `summaries` in every fold."""
    format_number = context.formatter.format_number
    rows = [
        Row([Cell(truncate_middle(name, 40)), *map(Cell, map(format_number, estimates))])
        for name, *estimates in zip(
            resamples.names, *(row.estimates for row in summaries), strict=False
        )
    ]
    columns = [
        Column(truncate_middle(resamples.column, 40), "labels", 20),
        *build_metric_columns(context, (row.metric for row in summaries)),
    ]
    return Table(f"By {resamples.noun}", columns, rows, shown="not in text")


def _format_defined_count(row: ResampleSummary, resamples: Resamples) -> str:
    is_always_defined = row.resample_count == resamples.count
    return "" if is_always_defined else f"defined in {format_count(row.resample_count)}"


SECTION = Section(
    "resamples",
    "Folds and resamples",
    65,
    build_blocks,
    aliases=("Folds", "Cross-validation"),
    needs_outcomes=True,
)
