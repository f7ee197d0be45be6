"""Checks of rating grades: understated risk, a reversed order, and grades passed as groups."""

from itertools import pairwise

from reporter.analysis.grades import list_ordered_grades
from reporter.analysis.output_bands import has_score_bands
from reporter.checks.base import BINARY, Check, CheckResult, get_severity_rank
from reporter.checks.calibration import MIN_RATIO, SERIOUS_RATIO, is_explained_by_prevalence
from reporter.checks.context import MAX_LISTED_ITEMS, CheckContext
from reporter.formatting import format_percent, join_items, quote_name
from reporter.schema.grades import Grade
from reporter.schema.verdicts import Severity


class UnderstatedGradeCheck(Check):
    """Detects grades whose observed rate is significantly and materially above their mean score."""

    code = "understated-grade"
    title = "understated risk in a grade"
    tasks = BINARY
    needs = ("grades",)

    def run(self, context: CheckContext) -> CheckResult | None:
        assert context.record.back_test
        grades = [row for row in context.record.back_test.grades if row.p_value is not None]
        severities = {
            row: severity for row in grades if (severity := _classify_grade(row, grades, context))
        }
        if not severities:
            return None
        rows = sorted(severities, key=lambda row: (get_severity_rank(severities[row]), row.p_value))
        clauses = [
            f"{quote_name(row.grade, 30)} ({format_percent(row.observed_rate or 0)} observed, "
            f"against a mean score of {format_percent(row.mean_score or 0)})"
            for row in rows
        ]
        return CheckResult(
            severities[rows[0]],
            f"The scores understate the risk in grade {join_items(clauses, MAX_LISTED_ITEMS)}.",
            "That is statistically significant after the correction for the number of grades. "
            "Check their calibration.",
        )


class GradeReversalCheck(Check):
    """Detects a grade whose observed rate is significantly below that of the grade before it."""

    code = "grade-reversal"
    title = "grades out of order"
    tasks = BINARY
    needs = ("grades",)

    def run(self, context: CheckContext) -> CheckResult | None:
        assert context.record.back_test
        grades = list_ordered_grades(context.record.back_test)
        clauses = [
            f"{quote_name(row.grade, 30)} has {format_percent(row.observed_rate or 0)} and "
            f"{quote_name(previous.grade, 30)} {format_percent(previous.observed_rate or 0)}"
            for previous, row in pairwise(grades)
            if row.reversal_p_value is not None
            and row.reversal_p_value < context.analysis.alpha / (len(grades) - 1)
        ]
        if not clauses:
            return None
        return CheckResult(
            "caution",
            "A riskier grade has a significantly lower observed rate than the one before it: "
            f"{join_items(clauses, MAX_LISTED_ITEMS)}.",
            "The grades do not rank the risk there. Check whether to merge or redraw them.",
        )


class ScoreBandsCheck(Check):
    """Points to `grades=` if the groups of a `by` column are bands of the score."""

    code = "score-bands"
    title = "groups that are bands of the score"
    tasks = BINARY
    needs = ("scores", "groups")

    def run(self, context: CheckContext) -> CheckResult | None:
        partition = next(filter(has_score_bands, context.analysis.get_partitions("group")), None)
        if partition is None or "grades" in context.inputs:
            return None
        return CheckResult(
            "note",
            f"The groups of {quote_name(partition.column, 40)} are bands of the score, so their "
            "metrics differ for any model.",
            "The option grades= takes that column, and tests the calibration of each band.",
        )


def _classify_grade(grade: Grade, grades: list[Grade], context: CheckContext) -> Severity | None:
    p_value, observed, expected = grade.p_value, grade.observed_rate, grade.mean_score
    assert p_value is not None and observed is not None and expected is not None
    if observed < MIN_RATIO * expected:
        return None
    # The test is one-sided, so it gets half of the significance level.
    return context.classify_severity(
        lambda confidence: p_value < (1 - confidence) / 2,
        is_large=observed >= SERIOUS_RATIO * expected and not is_explained_by_prevalence(context),
        test_count=len(grades),
    )
