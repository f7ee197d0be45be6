"""The Metrics section: the candidate's overall metrics on the evaluated sample."""

from collections.abc import Callable, Iterator

from reporter.document.blocks import Block, Cell, Column, Table, Tone
from reporter.document.calibration import select_calibration_metrics
from reporter.document.cells import (
    WORST_CASE_LEGEND,
    build_error_bar_column,
    format_direction_legend,
    get_estimate_title,
    transpose_columns,
)
from reporter.document.context import DocumentContext
from reporter.document.sections import Section
from reporter.document.value_formatter import join_sentences
from reporter.formatting import join_quoted_names, quote_name
from reporter.schema.results import Result


def build_blocks(context: DocumentContext) -> Iterator[Block]:
    """Yield a table of the visible metrics, except those in the calibration subsection."""
    formatter, calibration_keys = context.formatter, select_calibration_metrics(context)
    pairs = context.pair_visible_metrics(context.get_results())
    pairs = [pair for pair in pairs if pair[0].metric not in calibration_keys]
    results = [result for result, _ in pairs]

    def build_cells(format_result: Callable[[Result], str], tone: Tone = "plain") -> list[Cell]:
        """Return a cell for each metric, with any equivalent metric as the detail."""
        return [
            Cell(format_result(result), format_result(equivalent) if equivalent else "", tone)
            for result, equivalent in pairs
        ]

    def format_worst_case(result: Result) -> str:
        return formatter.format_number(result.of_all.extended_estimate) if result.of_all else ""

    def format_majority_baseline(result: Result) -> str:
        return "" if result.guess is None else formatter.format_number(result.guess, unlike=())

    has_worst_case = any(result.of_all for result in results)
    names = build_cells(lambda result: formatter.format_metric_label(result.metric))
    estimates = build_cells(
        lambda result: formatter.format_number(result.extended_estimate), "strong"
    )
    columns = [
        (Column("Metric", "labels"), names),
        (Column(get_estimate_title(context, has_worst_case=has_worst_case), width=9), estimates),
    ]
    if any(result.lower is not None for result in results):
        intervals = build_cells(formatter.format_interval)
        columns.append((Column(formatter.interval_label, width=17), intervals))
    columns.append(build_error_bar_column(results, 15 if has_worst_case else 22))
    if has_worst_case:
        columns.append((Column("Of all rows", width=10), build_cells(format_worst_case)))
    baseline_legend = ""
    if context.record.has_matrix or context.record.label_totals:
        baseline_cells = build_cells(format_majority_baseline, "quiet")
        columns.append((Column("Majority-class baseline", width=12.5), baseline_cells))
        baseline_legend = (
            f"The majority-class baseline always predicts {_describe_majority(context)}."
        )
    counts = build_cells(formatter.format_counts, "quiet")
    if max_length := max(len(cell.text) for cell in counts):
        columns.append((Column("Observations", width=max(12, round(0.9 * max_length) + 1)), counts))

    all_results = [result for pair in pairs for result in pair if result]
    legend = join_sentences(
        WORST_CASE_LEGEND if has_worst_case else "",
        baseline_legend,
        format_direction_legend(result.metric for result in all_results),
        _describe_delong_interval(context),
    )
    notes = formatter.collect_notes(all_results)
    yield Table("Performance on the evaluated rows", *transpose_columns(columns), legend, notes)


def _describe_majority(context: DocumentContext) -> str:
    """Return the most frequent class, or the labels that most rows have."""
    classes = context.record.classes
    if not context.record.is_multilabel:
        return quote_name(classes[context.class_support.argmax()], 40)
    labels = [x for x in classes if (context.get_results(x)["prevalence"].estimate or 0) > 0.5]
    return join_quoted_names(labels, 4) or "no label, as each is absent from most rows"


def _describe_delong_interval(context: DocumentContext) -> str:
    scores = context.record.scores
    if scores is None or scores.delong is None:
        return ""
    lower, upper = (context.formatter.format_number(bound, unlike=()) for bound in scores.delong)
    method = "is named under Methods" if context.is_section_selected("provenance") else "differs"
    return (
        f"The DeLong CI for ROC AUC, as in pROC, is {lower}–{upper}; the table’s method {method}."
    )


SECTION = Section("metrics", "Metrics", 40, build_blocks, "not in text", needs_outcomes=True)
