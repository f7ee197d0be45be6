"""Recomputation of a stored report's metrics, comparisons and requirements from its counts."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from reporter.analysis import comparisons
from reporter.analysis.context import AnalysisContext
from reporter.analysis.disparities import iter_disparities
from reporter.analysis.results import build_result_table
from reporter.api.model_thresholds import compute_selection_results
from reporter.config.model_names import CANDIDATE
from reporter.formatting import format_quantity, join_items
from reporter.metrics.catalog import METRICS_BY_KEY
from reporter.requirements.evaluator import evaluate_rule
from reporter.requirements.parser import Rule
from reporter.schema.base import Verify
from reporter.schema.index import ResultIndex
from reporter.schema.record import Record
from reporter.schema.results import Comparison, Result
from reporter.verification.comparator import Comparator, ValuePair
from reporter.verification.result import VerificationCheck
from reporter.verification.stored_counts import restore_context
from reporter.verification.verdict import restore_rule


def check_against_counts(
    index: ResultIndex, comparator: Comparator
) -> tuple[VerificationCheck, list[Result | Comparison]]:
    """Recompute the count-based results in `index`; return the check and the recomputed rows."""
    record = index.record
    context, evaluations = restore_context(index)
    table = build_result_table(context, evaluations.items())
    metrics = _select_reproducible_results(table.metrics, record)
    comparison = [
        *comparisons.iter_comparisons(context),
        *comparisons.iter_class_comparisons(context),
    ]

    copied_models = record.stored_baselines
    computed_rows = [row for row in record.metrics if row.model not in copied_models]
    stored_metrics = _select_reproducible_results(select_count_metrics(computed_rows), record)
    stored_comparison = select_count_metrics([*record.comparison, *record.class_comparison])
    stored_baselines = [row for row in record.baselines if row.name in context.baseline_names]
    first_agreement = record.baselines[0].agreement if record.baselines else None

    pairs = [
        ValuePair("counts", record.counts, table.counts),
        ValuePair("metrics", stored_metrics, metrics),
        ValuePair("comparison", stored_comparison, comparison),
        ValuePair("baselines", stored_baselines, list(comparisons.iter_baselines(context))),
        ValuePair("baseline", record.baseline, first_agreement),
    ]
    samples = {sample.name: sample for sample in context.samples}
    for selection in record.threshold_selections:
        if selection.model == CANDIDATE:  # a baseline's counts are of the rows that it shares
            results = compute_selection_results(
                selection.rule,
                samples[selection.sample].evaluation,
                context.overall_evaluation,
                record.confidence,
            )
            pairs.append(ValuePair("threshold_selections", selection.results, results))
    pairs += iter_rule_pairs(record, context, comparator)
    if not record.has_simple_design:
        comparator = comparator.skip_fields(Verify.WITH_INTERVALS)

    row_counts = {"metric": len(stored_metrics), "comparison": len(stored_comparison)}
    subject = join_items(
        format_quantity(count, noun) for noun, count in row_counts.items() if count
    )
    failure = comparator.describe_differences(pairs)
    verb = "follows" if sum(row_counts.values()) == 1 else "follow"
    return VerificationCheck(f"{subject} {verb} from the report's counts", failure), [
        *metrics,
        *comparison,
    ]


def iter_rule_pairs(
    record: Record, context: AnalysisContext, comparator: Comparator
) -> Iterator[ValuePair]:
    """Yield the stored and recomputed requirements and disparities that the counts determine."""
    if not comparator.revisions.can_recompute("rules"):
        return
    yield _recompute_requirements(record, context)
    if _has_exact_group_sizes(record) or not record.options.min_group_size:
        yield ValuePair("disparities", record.disparities, tuple(iter_disparities(context)))


def _recompute_requirements(record: Record, context: AnalysisContext) -> ValuePair:
    stored = []
    recomputed = []
    for requirement in record.requirements:
        rule = restore_rule(requirement, record)
        if _is_determined_by_counts(rule, record, context):
            stored.append(requirement)
            recomputed.append(evaluate_rule(rule, context, record.judged))
    return ValuePair("requirements", stored, recomputed)


def select_count_metrics[Row: (Result, Comparison)](rows: Sequence[Row]) -> list[Row]:
    """Return the rows whose metric needs no scores."""
    return [row for row in rows if not METRICS_BY_KEY[row.metric].measure.needs_scores]


def _select_reproducible_results(rows: Sequence[Result], record: Record) -> list[Result]:
    """Drop baseline values that depend on missing predictions, outside the evaluated sample.

    For other samples, the record has no joint counts that identify the rows without a candidate
    prediction.
    """
    selected = []
    for row in rows:
        if (
            row.model != CANDIDATE
            and row.metric == "prevalence"
            and not record.judged.has_predictions
        ):
            continue  # a baseline that has only scores has no counts
        if row.model == CANDIDATE or row.sample == record.judged.sample:
            selected.append(row)
        elif row.metric != "answer_rate":
            selected.append(replace(row, of_all=None))
    return selected


def _is_determined_by_counts(rule: Rule, record: Record, context: AnalysisContext) -> bool:
    if rule.metric is None or rule.metric.measure.needs_scores or context.unassigned_samples:
        return False
    if rule.by and not _has_exact_group_sizes(record):
        return False
    if rule.contrast == "difference" and (rule.by or context.score_only_baseline_count):
        return False
    is_label_average = record.is_multilabel and not (rule.class_name or rule.metric.is_proportion)
    if is_label_average and rule.bound:  # its interval depends on which labels occur together
        return False
    return record.has_simple_design or not rule.bound


def _has_exact_group_sizes(record: Record) -> bool:
    """Return whether `record` determines each subgroup's number of rows with an actual class."""
    return (
        not (record.weighted and record.judged.unanswered) or record.options.unanswered == "wrong"
    )
