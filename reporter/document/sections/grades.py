"""The Grades section: the back-test of each rating grade."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from reporter.analysis.grades import list_ordered_grades
from reporter.document.blocks import Block, Cell, Column, Figure, Table, TextBlock
from reporter.document.cells import transpose_columns
from reporter.document.context import DocumentContext
from reporter.document.drawing import (
    FULL_WIDTH,
    Scale,
    create_panel,
    estimate_text_width,
    truncate_to_width,
)
from reporter.document.sections import Section
from reporter.document.value_formatter import MISSING_VALUE, join_sentences
from reporter.formatted_text import add_marker, attach_values
from reporter.formatting import (
    format_count,
    format_percent,
    format_quantity,
    join_quoted_names,
    quote_name,
    truncate_middle,
)
from reporter.schema.grades import BackTest, Grade

_MAX_LISTED_GRADES = 60  # a master scale has fewer, and is shown in full


def build_blocks(context: DocumentContext) -> Iterator[Block]:
    """Yield a summary of the concentration and the order of the grades, a chart and a table."""
    if (back_test := context.record.back_test) is None or not back_test.grades:
        return
    yield TextBlock(
        join_sentences(_describe_concentration(back_test), _describe_order(context, back_test))
    )
    if any(row.observed_rate is not None for row in back_test.grades):
        yield replace(_build_figure(context, back_test), shown="pages only")
    yield _build_table(context, back_test)


def _describe_concentration(back_test: BackTest) -> str:
    largest = max(back_test.grades, key=lambda row: row.proportion)
    count = len(back_test.grades)
    return (
        f"The largest of {format_quantity(count, 'grade')}, {quote_name(largest.grade, 30)}, has "
        f"{format_percent(largest.proportion, 0)} of the rows. The Herfindahl index of "
        f"concentration is {back_test.herfindahl:.3f}, where grades of equal size give "
        f"{1 / count:.3f}."
    )


def _describe_order(context: DocumentContext, back_test: BackTest) -> str:
    """Return a sentence on the grades whose observed rate is below that of the grade before."""
    rates = [row.observed_rate or 0 for row in list_ordered_grades(back_test)]
    if len(rates) < 2:
        return ""
    reversals = [row for row in back_test.grades if row.reversal_p_value is not None]
    if not reversals:
        if rates != sorted(rates):
            return "The observed rate falls only between grades whose mean scores are equal."
        return "There is no reversal: the observed rate never falls from one grade to the next."
    significant = [  # with the correction of the finding
        row.grade
        for row in reversals
        if context.is_significant((row.reversal_p_value or 0) * (len(rates) - 1))
    ]
    verdict = "no reversal is statistically significant"
    if significant:
        verdict = f"that is statistically significant at {join_quoted_names(significant, 3)}"
    names = join_quoted_names((row.grade for row in reversals), 5)
    return f"The order is reversed at {names}, where the observed rate falls; {verdict}."


def _has_tests(grades: Sequence[Grade]) -> bool:
    return any(row.p_value is not None for row in grades)


def _build_figure(context: DocumentContext, back_test: BackTest) -> Figure:
    """Plot each grade's observed rate with its interval, and any mean probability."""
    grades = back_test.grades
    expected = [row.mean_score if _has_tests(grades) else None for row in grades]
    bounds = [value for row in grades for value in (row.observed_rate, row.upper)]
    names = [truncate_to_width(row.grade, 90) for row in grades]
    stride = math.ceil((max(map(estimate_text_width, names)) + 6) * len(grades) / (FULL_WIDTH - 60))
    panel = create_panel(
        Scale([-0.5, len(grades) - 0.5]),
        Scale.from_values([0, *expected, *bounds], bounds=(0, 1)),
        truncate_middle(back_test.column, 60),
        f"Rate of {quote_name(context.record.positive, 16)}",
        FULL_WIDTH,
        x_ticks=list(enumerate(names))[::stride],
    )
    has_intervals = len(grades) <= _MAX_LISTED_GRADES
    panel.draw_line("third", range(len(grades)), expected)
    for k, row in enumerate(grades):
        prefix = "warning-" if context.is_significant(row.p_value) else ""
        if has_intervals:
            panel.draw_line(f"{prefix}whisker", [k, k], [row.lower, row.upper])
        panel.draw_point(f"{prefix}dot", k, row.observed_rate, 3 if has_intervals else 1.2)
    legend = [("dot", "Observed rate" + f" ({context.formatter.interval_label})" * has_intervals)]
    legend += [("third", "Mean score")] * _has_tests(grades)
    if any(context.is_significant(row.p_value) for row in grades):
        legend.append(("warning-dot", "Risk understated"))
    panel.drawing.add_legend(legend)
    rates = [row.observed_rate for row in grades if row.observed_rate is not None]
    fields = (
        "grade",
        "count",
        "events",
        "mean_score",
        "observed_rate",
        "lower",
        "upper",
        "p_value",
    )
    return Figure(
        "grades",
        "Observed rate by grade",
        f"The observed rate in each of {format_quantity(len(grades), 'grade')}, from "
        f"{format_percent(min(rates))} to {format_percent(max(rates))}.",
        panel.drawing,
        {field: [getattr(row, field) for row in grades] for field in fields},
    )


def _select_listed_grades(context: DocumentContext, grades: Sequence[Grade]) -> Sequence[Grade]:
    """Return `grades` or, of too many, those with the smallest p-values and then the most rows."""
    if len(grades) <= _MAX_LISTED_GRADES:
        return grades
    ranked = sorted(grades, key=lambda row: (1 if row.p_value is None else row.p_value, -row.count))
    listed = set(ranked[: context.max_table_rows])
    return [row for row in grades if row in listed]


def _build_table(context: DocumentContext, back_test: BackTest) -> Table:
    grades, formatter = _select_listed_grades(context, back_test.grades), context.formatter
    has_outcomes = context.record.has_outcomes

    def format_rate(value: float | None) -> str:
        """Format a rate with two significant digits or more, as the best grades' are tiny."""
        if not value or abs(value) >= 0.01:
            return formatter.format_number(value)
        return attach_values(
            f"{value:.{min(1 - math.floor(math.log10(abs(value))), 9)}f}", value=value
        )

    def build_name_cell(row: Grade) -> Cell:
        name = truncate_middle(row.grade, 40)
        return Cell(
            name if row.reversal_p_value is None else add_marker(name, "{}\xa0▽", "reversal")
        )

    def build_test_cell(row: Grade) -> Cell:
        is_significant = context.is_significant(row.p_value)
        text = formatter.format_p_value(row.p_value)
        return Cell(
            text, tone="bad" if is_significant else "plain", is_beyond_chance=is_significant
        )

    columns = [
        (
            Column(truncate_middle(back_test.column, 20), "labels", 18),
            list(map(build_name_cell, grades)),
        ),
        (Column("Count"), [Cell(format_count(row.count)) for row in grades]),
        (
            Column("Proportion"),
            [Cell(format_percent(row.proportion), tone="quiet") for row in grades],
        ),
        (Column("Mean score"), [Cell(format_rate(row.mean_score)) for row in grades]),
    ]
    if has_outcomes:
        events = [
            MISSING_VALUE if row.events is None else format_count(row.events) for row in grades
        ]
        columns.insert(3, (Column("Events"), list(map(Cell, events))))
        columns += [
            (
                Column("Observed rate", width=13),
                [Cell(format_rate(row.observed_rate), tone="strong") for row in grades],
            ),
            (
                Column(formatter.interval_label, width=15),
                [Cell(formatter.format_interval(row)) for row in grades],
            ),
        ]
    legend = "The scores are not probabilities, so no grade is tested." * has_outcomes
    if _has_tests(grades):
        columns.append((Column("p-value"), list(map(build_test_cell, grades))))
        legend = join_sentences(
            "A small p-value of Jeffreys’ one-sided test means that the mean score understates the "
            "risk. The p-values are not adjusted for the number of grades.",
            "" if context.record.has_simple_design else "The test is at the effective sample size.",
        )
    notes = ["The mean scores, proportions and rates are weighted."] * context.record.weighted
    if len(grades) < len(back_test.grades):
        criterion = "the smallest p-values" if _has_tests(grades) else "the most rows"
        notes.append(
            f"These {len(grades)} of {len(back_test.grades):,} grades have {criterion}. The JSON "
            "has the others."
        )
    if any(row.reversal_p_value is not None for row in grades):
        notes.append("▽ The observed rate is below that of the grade before.")
    return Table(
        "Back-test by grade" if has_outcomes else "Rows by grade",
        *transpose_columns(columns),
        legend,
        notes,
    )


SECTION = Section("grades", "Grades", 68, build_blocks, aliases=("Back-test",), tasks=("binary",))
