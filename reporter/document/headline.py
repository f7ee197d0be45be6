"""The table of headline metrics on the summary page."""

from msgspec.structs import replace

from reporter.config.model_names import CANDIDATE
from reporter.document.blocks import Cell, Column, Table
from reporter.document.cells import (
    WORST_CASE_LEGEND,
    build_difference_cell,
    build_error_bar_column,
    build_estimate_cell,
    build_worst_case_difference_cell,
    format_direction_legend,
    get_estimate_title,
    transpose_columns,
)
from reporter.document.context import DocumentContext, to_utility
from reporter.document.value_formatter import MISSING_VALUE, format_compact_percent, join_sentences
from reporter.formatted_text import add_marker
from reporter.metrics.catalog import METRICS_BY_KEY
from reporter.schema.results import Comparison, Result

_MAX_BASELINES = 2
# Even the true probabilities have other values of these in a riskier population.
_POPULATION_DEPENDENT_KEYS = ("brier", "log_loss")
_LABEL_BY_TONE = {
    "good": "better",
    "bad": "worse",
    "strong": "significant",
    "quiet": "not significant",
}


def build_headline_table(context: DocumentContext) -> Table:
    """Return the headline estimates with their intervals and differences from the baselines."""
    results, formatter = context.headline_results, context.formatter
    has_intervals = any(row.lower is not None for row in results)
    has_worst_case = any(row.of_all for row in results)
    baselines = [model for model in context.ranked_models if model != CANDIDATE]
    stored = context.record.stored_baselines
    baselines = [
        model
        for model in baselines
        if context.get_comparisons(model) and (model not in stored or stored[model].has_outcomes)
    ]
    truncation_note = f"These are the best {_MAX_BASELINES} of {len(baselines)} baselines."
    if context.record.is_monitoring and set(baselines) <= stored.keys():
        history = [model for model in stored if model in baselines]
        baselines = list(dict.fromkeys([*history[:1], *reversed(history)]))
        truncation_note = f"These are the earliest and the latest of {len(history)} reports."
    best_baselines = baselines[:_MAX_BASELINES]

    names = [
        Cell(formatter.format_metric_label(row.metric), formatter.format_counts(row))
        for row in results
    ]
    estimates = [Cell(formatter.format_number(row.estimate), tone="strong") for row in results]
    columns = [
        (Column("Metric", "labels", 19), names),
        (Column(get_estimate_title(context, has_worst_case=has_worst_case), width=8.5), estimates),
    ]
    if has_intervals:
        intervals = [Cell(formatter.format_interval(row)) for row in results]
        width = max(13, 1.05 * max(len(cell.text) for cell in intervals))
        columns.append((Column(formatter.interval_label, width=width), intervals))
    if has_worst_case:
        worst_case_cells = [
            build_estimate_cell(context, row.of_all, "strong") if row.of_all else Cell()
            for row in results
        ]
        columns.append((Column("Of all rows", width=12), worst_case_cells))
    for model in best_baselines:
        comparisons = context.get_comparisons(model)
        has_other_rows = model in stored and stored[model].class_size_mismatch is not None
        cells = [
            _build_comparison_cell(context, comparisons.get(row.metric))
            if (row.metric in comparisons or _is_comparable(row.metric))
            and not (has_other_rows and row.metric in _POPULATION_DEPENDENT_KEYS)
            else _build_baseline_value_cell(context, row.metric, model)
            for row in results
        ]
        title = f"Against {context.format_model_name(model)}"
        columns.append((Column(title, width=12.5), cells))
    error_bar_column, error_bars = build_error_bar_column(results, 18)
    if not baselines and not has_worst_case and sum(bool(cell.strip) for cell in error_bars) > 1:
        columns.append((error_bar_column, error_bars))
    if context.limits.explains_metrics:
        descriptions = [Cell(_describe_headline_result(context, row)) for row in results]
        title = "In words, of all rows" if has_worst_case else "In words"
        columns.append((Column(title, "words", shown="not in text"), descriptions))

    legend = join_sentences(
        WORST_CASE_LEGEND if has_worst_case else "",
        "Each difference is the less favourable of the two."
        if has_worst_case and baselines
        else "",
        "“Better” and “worse” are statistically significant."
        if baselines and has_intervals
        else "",
        truncation_note if len(baselines) > _MAX_BASELINES else "",
        format_direction_legend(row.metric for row in results),
    )
    is_requested = context.record.options.headline is not None
    notes = formatter.collect_notes(
        row for row in results if row.estimate is not None or is_requested
    )
    return Table("Headline metrics", *transpose_columns(columns), legend, notes, "headline")


def _is_comparable(key: str) -> bool:
    """Return whether a difference in metric `key` says which of two models is better."""
    return METRICS_BY_KEY[key].better is not None and key != "psi"


def _build_baseline_value_cell(context: DocumentContext, key: str, model: str) -> Cell:
    if (value := context.get_estimate(key, model)) is None:
        return Cell(MISSING_VALUE, "not compared", "quiet")
    text = context.formatter.format_number(value)
    return Cell(add_marker(text, "vs\xa0{}", "the baseline’s own value"), "not tested", "quiet")


def _build_comparison_cell(context: DocumentContext, comparison: Comparison | None) -> Cell:
    """Return the less favourable of the differences on the answered rows and on all rows.

    This prevents a model from appearing better by abstaining on difficult observations.
    """
    if comparison is None or comparison.difference is None:
        return Cell(MISSING_VALUE, "not compared", "quiet")
    key, worst_case = comparison.metric, comparison.of_all
    cell = build_difference_cell(context, comparison)
    if worst_case and to_utility(key, worst_case.estimate) < to_utility(key, comparison.difference):
        cell = build_worst_case_difference_cell(context, key, worst_case)
    label = _LABEL_BY_TONE[cell.tone] if cell.detail or cell.is_beyond_chance else "not tested"
    return Cell(cell.text, label, cell.tone, is_beyond_chance=cell.is_beyond_chance)


def _describe_headline_result(context: DocumentContext, result: Result) -> str:
    """Describe `result` in a sentence, using its estimate on all rows if it has one.

    A predictive value names the observed prevalence if the report also uses a stated prevalence.
    """
    if result.of_all and result.of_all.estimate is not None:
        result = replace(result, estimate=result.of_all.estimate)
    sentence, options = context.formatter.describe_result(result), context.record.options
    has_stated_prevalence = options.prevalence is not None or options.caret.prevalence is not None
    is_predictive_value = result.metric in ("precision", "npv")
    prevalence = context.get_estimate("prevalence")
    if is_predictive_value and has_stated_prevalence and prevalence and result.estimate:
        qualifier = f"at this data’s prevalence of {format_compact_percent(prevalence)}"
        return f"{sentence.removesuffix('.')}, {qualifier}."
    return sentence
