"""The Samples section: each sample's metrics, and its difference from the evaluated sample."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from reporter.config.model_names import CANDIDATE
from reporter.document.blocks import Block, Cell, Column, Row, Table
from reporter.document.cells import (
    SIGNIFICANCE_LEGEND,
    build_difference_cell,
    build_estimate_cell,
    build_metric_columns,
    build_monitored_size_cell,
    build_psi_cell,
    build_sample_size_column,
    format_difference_label,
    format_direction_legend,
    format_interval_legend,
    list_unlabelled_notes,
    transpose_columns,
)
from reporter.document.context import DocumentContext
from reporter.document.sections import Section
from reporter.document.value_formatter import join_sentences
from reporter.formatting import format_count, quote_name, truncate_middle
from reporter.metrics.catalog import METRICS_BY_KEY
from reporter.metrics.names import format_inline_name
from reporter.schema.partitions import Sample
from reporter.schema.results import BoundedEstimate
from reporter.schema.stability import LARGE_PSI, SMALL_PSI

_MAX_COLUMNS = 7
_MAX_BASELINES = 3


def build_blocks(context: DocumentContext) -> Iterator[Block]:
    """Yield tables of up to `max_table_rows` samples, which include the evaluated one."""
    samples = context.record.samples
    others = [row for row in samples if not _is_evaluated(context, row)][
        : context.max_table_rows - 1
    ]
    selected = [row for row in samples if _is_evaluated(context, row) or row in others]
    if not others:
        return
    if labelled := [row for row in selected if row.row_count]:
        yield _build_performance_table(context, labelled)
    yield _build_composition_table(context, selected)
    if any(row.unlabelled or row.unanswered or row.without_score for row in selected):
        yield _build_row_table(context, selected)


def _build_performance_table(context: DocumentContext, samples: Sequence[Sample]) -> Table:
    """Return each sample's headline metrics, with their differences in a nested row."""
    difference_label = format_difference_label(context, context.record.confidence)
    evaluated_name = quote_name(context.record.judged.sample, 30)
    keys = [key for key in context.record.headline if key not in ("prevalence", "psi")]
    keys = context.select_table_metrics(keys or [context.ranking_metric], _MAX_COLUMNS)
    has_differences = context.record.has_outcomes
    rows, results = [], []
    for sample in samples:
        sample_results = [context.get_results(sample=sample.name).get(key) for key in keys]
        results += [result for result in sample_results if result]
        estimates = [build_estimate_cell(context, result) for result in sample_results]
        if _is_evaluated(context, sample):
            rows.append(
                Row([Cell(truncate_middle(sample.name, 60), "evaluated"), *estimates], "sum")
            )
            continue
        gaps = {gap.metric: gap for gap in sample.gaps}
        rows.append(Row([Cell(truncate_middle(sample.name, 60)), *estimates]))
        differences = [build_difference_cell(context, gaps.get(key)) for key in keys]
        if sample.is_training:  # a better result on training data is no improvement
            differences = [
                replace(cell, tone="strong") if cell.is_beyond_chance else cell
                for cell in differences
            ]
        if has_differences:
            rows.append(Row([Cell(difference_label, tone="quiet"), *differences], "under"))
    legend = join_sentences(
        format_interval_legend(context),
        SIGNIFICANCE_LEGEND if has_differences else "",
        format_direction_legend(keys),
        "The JSON has the other samples."
        if len(context.record.samples) > context.max_table_rows
        else "",
    )
    columns = [
        Column("Sample", "labels", 18 if len(keys) < _MAX_COLUMNS else 16),
        *build_metric_columns(context, keys),
    ]
    notes = [f"Each difference is the sample above it minus {evaluated_name}."] * has_differences
    notes += context.formatter.collect_notes(results)
    return Table("Performance by sample", columns, rows, legend, notes)


def _build_composition_table(context: DocumentContext, samples: Sequence[Sample]) -> Table:
    """Return each sample's size, rates and PSI, and the baselines' ranking metric on it."""
    ranking_key = context.ranking_metric
    baselines = [
        model
        for model in context.ranked_models
        if model != CANDIDATE and context.get_results(model=model, sample=samples[0].name)
    ][:_MAX_BASELINES]
    rate_keys = [key for key in ("prevalence", "selection_rate") if key in context.get_results()]
    rows = []
    for sample in samples:
        results = context.get_results(sample=sample.name)
        cells = [
            Cell(truncate_middle(sample.name, 60)),
            build_monitored_size_cell(sample),
        ]
        cells += [build_estimate_cell(context, results.get(key)) for key in rate_keys]
        stability = sample.stability
        psi = BoundedEstimate.from_stability(stability) if stability else None
        cells.append(build_psi_cell(context, psi))
        for model in baselines:
            result = context.get_results(model=model, sample=sample.name).get(ranking_key)
            cells.append(build_estimate_cell(context, result))
        rows.append(Row(cells))
    metric_name = format_inline_name(METRICS_BY_KEY[ranking_key].name)
    columns = [
        Column("Sample", "labels", 18),
        build_sample_size_column(context),
        *build_metric_columns(context, rate_keys),
        Column("PSI"),
        *(Column(f"{context.format_model_name(model)}: {metric_name}") for model in baselines),
    ]
    stability = next((sample.stability for sample in samples if sample.stability), None)
    legend = ""
    if stability:
        legend = (
            f"PSI, the population stability index, is how far the {stability.variable} have "
            f"shifted from those of {quote_name(stability.against, 30)}: under {SMALL_PSI} is "
            f"small, and over {LARGE_PSI} is large."
        )
    title = "Sample composition" + (" and baseline performance" if baselines else "")
    return Table(title, columns, rows, legend, list_unlabelled_notes(samples))


def _build_row_table(context: DocumentContext, samples: Sequence[Sample]) -> Table:
    """Return the rows of each sample that were read, excluded for each reason, and evaluated."""
    excludes_unanswered = not context.is_unanswered_wrong
    counts_by_title = {
        "Read": [
            row.row_count + row.unlabelled + excludes_unanswered * row.unanswered for row in samples
        ],
        "Excluded: no actual class": [row.unlabelled for row in samples],
        "Excluded: no prediction": [excludes_unanswered * row.unanswered for row in samples],
        "Evaluated": [row.row_count for row in samples],
        "Of these, with no score": [row.without_score for row in samples],
    }
    columns = [
        (Column("Sample", "labels", 18), [Cell(truncate_middle(row.name, 60)) for row in samples])
    ]
    columns += [
        (Column(title), [Cell(format_count(count)) for count in counts])
        for title, counts in counts_by_title.items()
        if any(counts) or title == "Evaluated"
    ]
    return Table("Rows read, excluded and evaluated", *transpose_columns(columns))


def _is_evaluated(context: DocumentContext, sample: Sample) -> bool:
    return sample.name == context.record.judged.sample


SECTION = Section("samples", "Samples", 80, build_blocks)
