"""Assembly of the analyses, requirements and findings into a record."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from reporter import __version__
from reporter.analysis import comparisons, results
from reporter.analysis.context import AnalysisContext, MissingOutputCounts
from reporter.analysis.disparities import iter_disparities
from reporter.analysis.folds import summarize_resamples
from reporter.analysis.grades import build_back_test
from reporter.analysis.group_comparisons import iter_group_comparisons
from reporter.analysis.groups import iter_groups
from reporter.analysis.headline import (
    RISK_KEYS,
    check_headline,
    parse_headline,
    select_default_headline,
)
from reporter.analysis.partitions import BREAKDOWN_ROLES
from reporter.analysis.periods import build_timeline
from reporter.analysis.rows import RowSubset
from reporter.analysis.samples import iter_samples
from reporter.analysis.scores import summarize_scores
from reporter.analysis.stability import StabilityReference, iter_psi_results, iter_stabilities
from reporter.analysis.subgroup_gaps import find_significant_gaps
from reporter.analysis.training_rows import find_unrequested_training_rows
from reporter.api.model_thresholds import iter_selection_records
from reporter.checks.context import CheckContext
from reporter.checks.registry import run_checks
from reporter.config.model_names import CANDIDATE
from reporter.inference.methods import CURRENT_METHODS
from reporter.metrics.catalog import PSI_METRIC
from reporter.requirements.evaluator import evaluate_rule
from reporter.requirements.finding_rules import evaluate_finding_rule
from reporter.requirements.parser import SERIOUS_FINDINGS, Rule
from reporter.schema import provenance
from reporter.schema.provenance import EvaluatedSample, InputDescription, Options
from reporter.schema.record import SCHEMA_VERSION, Record
from reporter.schema.results import Comparison, Result
from reporter.schema.thresholds import get_threshold
lazy from reporter.analysis.slices.summary import summarize_slices

_MAX_FURTHER_RESULT_KEYS = 200


@dataclass(frozen=True)
class ReportMetadata:
    """The fields of a report that its author supplies."""

    title: str
    date: str
    about: dict[str, str]
    notes: str | None
    signers: tuple[str, ...]


def build_record(
    context: AnalysisContext,
    rules: Sequence[Rule],
    heading: ReportMetadata,
    input_description: InputDescription,
    options: Options,
) -> Record:
    """Run every analysis, requirement and check, and return a record with an empty checksum."""
    data = context.data
    judged = _describe_evaluated_sample(context, options)
    is_weighted = data.weight_sums is not None
    rules = [rule.with_summation_error(judged.rows, is_weighted=is_weighted) for rule in rules]
    # Requirements are evaluated first, so that an unknown class name fails early.
    requirements_by_rule = {
        rule: evaluate_rule(rule, context, judged) for rule in rules if rule.key != SERIOUS_FINDINGS
    }
    requirements = tuple(requirements_by_rule.values())
    table = results.build_result_table(context)
    metrics = (*table.metrics, *iter_psi_results(context))
    default_headline = select_default_headline(context.overall_evaluation)
    headline = default_headline if context.overall_evaluation.has_outcomes else [PSI_METRIC]
    if options.headline is not None:
        headline = parse_headline(options.headline, is_multilabel=data.is_multilabel)
        overall_keys = [
            row.metric
            for row in metrics
            if row.key == context.evaluated_sample.key and row.of_class is None
        ]
        check_headline(headline, overall_keys, context.overall_evaluation)
    compared_metrics = [
        metric
        for metric in context.overall_evaluation.list_metrics()
        if metric in (*default_headline, *headline) or metric.key in RISK_KEYS
    ]
    comparison = tuple(comparisons.iter_comparisons(context))
    class_comparison = tuple(comparisons.iter_class_comparisons(context))
    further_results = tuple(_iter_further_results(context))
    baselines = tuple(comparisons.iter_baselines(context))
    gaps = find_significant_gaps(context, context.get_partitions("group"))
    selections = tuple(iter_selection_records(context))
    record = Record(
        schema=SCHEMA_VERSION,
        version=__version__,
        title=heading.title,
        date=heading.date,
        about=heading.about,
        notes=heading.notes,
        signers=heading.signers,
        input=input_description,
        options=options,
        classes=data.classes,
        positive=None if data.positive is None else data.classes[data.positive],
        confidence=context.confidence,
        weighted=is_weighted,
        rows=_count_rows(context),
        judged=judged,
        passed=all(requirement.met for requirement in requirements),
        findings=(),
        requirements=requirements,
        headline=tuple(metric.key for metric in headline),
        counts=table.counts,
        unanswered=table.unanswered,
        label_totals=table.label_totals,
        metrics=(*metrics, *comparisons.iter_stored_results(context)),
        further_metrics=further_results,
        comparison=comparison,
        class_comparison=class_comparison,
        comparison_confidence=context.comparison_confidence,
        baseline=baselines[0].agreement if baselines else None,
        baselines=baselines,
        groups=tuple(iter_groups(context, gaps)),
        group_comparisons=tuple(iter_group_comparisons(context)),
        disparities=tuple(iter_disparities(context)),
        samples=tuple(iter_samples(context, compared_metrics)),
        timeline=build_timeline(context, [metric for metric in default_headline if metric.better]),
        resamples=summarize_resamples(context),
        slice_search=summarize_slices(context) if data.entries and data.entries.features else None,
        scores=summarize_scores(context, get_threshold(options, selections)),
        threshold_selections=selections,
        revisions=_collect_method_revisions(
            [*metrics, *further_results, *comparison, *class_comparison]
        ),
        checksum="",
        distributions=tuple(
            StabilityReference.from_subgroup(context.evaluated_sample).distributions
        ),
        stability=tuple(iter_stabilities(context)),
        back_test=build_back_test(context),
    )
    # Checks can read the other requirements, so rules on the findings are evaluated last.
    findings = run_checks(CheckContext(context, record, gaps))
    requirements = tuple(
        requirements_by_rule.get(rule) or evaluate_finding_rule(rule, findings) for rule in rules
    )
    passed = all(requirement.met for requirement in requirements)
    return copy.replace(record, findings=findings, requirements=requirements, passed=passed)


def _iter_further_results(context: AnalysisContext) -> Iterator[Result]:
    """Yield the results that only `Report.get` uses, within `_MAX_FURTHER_RESULT_KEYS`."""
    _, *evaluations = context.iter_sample_evaluations()
    groups = context.get_subgroups("group")
    if len(groups) * len(context.evaluated_sample.pairs) <= _MAX_FURTHER_RESULT_KEYS:
        for model, group in product(context.evaluated_sample.pairs, groups):
            key = copy.replace(group.key, model=model)
            _, evaluation = context.evaluator.evaluate_models(group.rows, [CANDIDATE, model])
            yield from results.iter_key_results(key, evaluation, context.confidence)
            evaluations.append((key, evaluation))
    subgroups = context.get_subgroups(*BREAKDOWN_ROLES)
    if (len(subgroups) + len(evaluations)) * len(context.classes) <= _MAX_FURTHER_RESULT_KEYS:
        for key, evaluation in [*((item.key, item.evaluation) for item in subgroups), *evaluations]:
            yield from results.iter_key_class_results(
                key, evaluation, context.classes, context.confidence
            )
            yield from results.iter_extra_class_results(
                key, evaluation, context.classes, context.confidence
            )
    yield from results.iter_extra_class_results(
        context.evaluated_sample.key,
        context.overall_evaluation,
        context.classes,
        context.confidence,
    )


def _count_rows(context: AnalysisContext) -> provenance.RowCounts:
    """Count the rows that were read, used and dropped, and those with missing outputs."""
    if context.data.row_counts is None:
        return provenance.RowCounts(read=None, used=None, dropped=None)
    read_count = RowSubset.from_data(context.data).row_count
    used_count = sum(sample.evaluation.rows.row_count for sample in context.samples)
    first_baseline = next(iter(context.evaluated_sample.pairs), None)
    missing_counts = (
        context.count_missing_outputs(first_baseline) if first_baseline else MissingOutputCounts()
    )
    return provenance.RowCounts(
        read=read_count,
        used=used_count,
        dropped=read_count - used_count,
        without_baseline=missing_counts.prediction,
        without_score=context.count_missing_outputs(CANDIDATE).score,
        without_baseline_score=missing_counts.score,
        not_selected=int(context.data.unselected_row_count),
    )


def _describe_evaluated_sample(context: AnalysisContext, options: Options) -> EvaluatedSample:
    """Return the evaluated sample's name and its row, cluster and missing-prediction counts."""
    rows = context.overall_evaluation.rows
    row_count = None if context.data.row_counts is None else rows.row_count
    labelled_rows = context.evaluated_sample.rows.labelled_rows
    return EvaluatedSample(
        context.evaluated_sample.key.sample,
        row_count,
        rows.cluster_count,
        context.data.cluster_column,
        context.evaluated_sample.unanswered_row_count,
        _describe_strata(labelled_rows),
        _describe_repeats(labelled_rows),
        find_unrequested_training_rows(context, options),
        has_predictions=context.overall_evaluation.has_predictions,
        unlabelled=context.evaluated_sample.unlabelled_row_count,
    )


def _describe_strata(rows: RowSubset) -> provenance.Strata | None:
    if rows.data.strata is None or rows.frame is None:
        return None
    return provenance.Strata(
        rows.data.strata.column,
        int(np.count_nonzero(rows.frame.cluster_counts)),
        int(rows.frame.single_cluster_mask.sum()),
    )


def _describe_repeats(rows: RowSubset) -> provenance.Repeats | None:
    if (repeat := rows.data.repeat) is None:
        return None
    return provenance.Repeats(repeat.column, len(np.unique(repeat.codes[rows.cells])))


def _collect_method_revisions(rows: Iterable[Result | Comparison]) -> dict[str, int]:
    """Return the current revision of each method that the record uses."""
    used_methods = {"curves", "findings", "rules", *(row.method for row in rows)}
    return {
        name: method.revision for name, method in CURRENT_METHODS.items() if name in used_methods
    }
