"""The back-test of rating grades: each grade's mean score against its observed rate."""

from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from reporter.analysis.context import AnalysisContext
from reporter.analysis.model_evaluation import PREVALENCE
from reporter.analysis.partitions import Subgroup
from reporter.config.model_names import CANDIDATE
from reporter.data.partitions.groups import MISSING_GROUP
from reporter.inference.binomial import compute_jeffreys_p_value
from reporter.inference.contrast import compare_unpaired
from reporter.inference.design_summary import round_significant
from reporter.inference.estimates import IntervalEstimate
from reporter.inference.intervals import BinomialProportion
from reporter.metrics.batching import sum_products
from reporter.schema.grades import BackTest, Grade


@dataclass(frozen=True)
class _GradeSummary:
    grade: Grade  # without its proportion and its reversal
    weight: float = 0.0
    risk: float = np.inf  # the mean score, oriented so that high means the positive class
    rate: IntervalEstimate | None = None


def build_back_test(context: AnalysisContext) -> BackTest | None:
    """Return the grades in order of risk, or None if there is no column of grades."""
    if (partition := context.find_partition("grade")) is None:
        return None
    summaries = [_summarize_grade(subgroup, context) for subgroup in partition.subgroups]
    summaries.sort(key=lambda summary: (summary.grade.grade == MISSING_GROUP, summary.risk))
    total_weight = sum(summary.weight for summary in summaries) or 1
    grades: list[Grade] = []
    previous_rate, previous_risk = None, -np.inf
    for summary in summaries:
        grade, rate = replace(summary.grade, proportion=summary.weight / total_weight), summary.rate
        if rate and grade.grade != MISSING_GROUP:
            if previous_rate and summary.risk > previous_risk and rate.value < previous_rate.value:
                p_value = compare_unpaired(rate, previous_rate).compute_p_value()
                grade = replace(grade, reversal_p_value=p_value)
            previous_rate, previous_risk = rate, summary.risk
        grades.append(grade)
    return BackTest(partition.column, tuple(grades), sum(row.proportion**2 for row in grades))


def list_ordered_grades(back_test: BackTest) -> list[Grade]:
    """Return the grades that are checked for a reversal: the named ones with an observed rate."""
    return [row for row in back_test.grades if row.lower is not None and row.grade != MISSING_GROUP]


def _summarize_grade(subgroup: Subgroup, context: AnalysisContext) -> _GradeSummary:
    """Summarize the rows that have a score and, if the sample has any outcomes, an outcome."""
    has_outcomes = context.overall_evaluation.has_outcomes
    rows = subgroup.rows.labelled_rows if has_outcomes else subgroup.rows
    rows = rows.positive_weight_rows.select_scored(CANDIDATE)
    if (scored_data := rows.get_scored_data(CANDIDATE)) is None:
        return _GradeSummary(Grade(subgroup.name, 0, 0.0))
    entries = context.data.entries
    assert entries is not None
    ranking, scores = scored_data.ranking, entries.scores[CANDIDATE]
    weight = sum(ranking.totals)
    mean_score = sum_products(ranking.positives + ranking.negatives, ranking.scores) / weight
    is_reversed = scores.class_index != context.data.positive
    risk = mean_score
    if is_reversed:  # a grade of points may lie between 0 and 1 by chance
        input_mean = scored_data.has_probabilities - mean_score
        risk = -input_mean
        mean_score = 1 - input_mean if scores.has_probabilities else input_mean
    risk = float(round_significant(risk))  # rounding error must not order equal grades
    grade = Grade(subgroup.name, rows.entry_row_count, 0.0, mean_score=mean_score)
    if not has_outcomes:
        return _GradeSummary(grade, weight, risk)

    is_event = scored_data.is_positive
    row_counts = entries.row_counts
    events = is_event.sum() if row_counts is None else row_counts[rows.entries][is_event].sum()
    observed_rate = ranking.totals[0] / weight
    grade = replace(grade, events=int(events), observed_rate=observed_rate)
    prevalence = subgroup.evaluation.estimate_metric(PREVALENCE)
    if (rate := prevalence.interval_estimate) is None:
        return _GradeSummary(grade, weight, risk)
    # With weights or clusters, the test is at the effective sample size, as the interval is.
    size = prevalence.effective_sample_size * weight / prevalence.sample_size
    if rows.entry_row_count != subgroup.evaluation.rows.row_count:
        rate = IntervalEstimate(observed_rate, BinomialProportion(observed_rate, size))
    lower, upper = rate.interval(context.confidence)
    grade = replace(grade, lower=lower, upper=upper)
    if scores.has_probabilities:
        p_value = compute_jeffreys_p_value(observed_rate * size, size, min(mean_score, 1.0))
        grade = replace(grade, p_value=p_value)
    return _GradeSummary(grade, weight, risk, rate)
