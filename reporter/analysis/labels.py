"""The analyses that differ in a multilabel task: stored counts and the expected value of a gap."""

from collections.abc import Iterator

import numpy as np

from reporter.analysis.context import AnalysisContext
from reporter.analysis.model_evaluation import ModelEvaluation
from reporter.analysis.partitions import BREAKDOWN_ROLES
from reporter.arrays import MISSING, FloatArray
from reporter.inference.label_sample import LabelTable
from reporter.metrics.catalog import Metric
from reporter.metrics.confusion_counts import OutcomeCounts
from reporter.metrics.inputs import MetricInput
from reporter.metrics.label_counts import LabelCounts
from reporter.schema.base import WeightedCount, normalize_count
from reporter.schema.labels import LabelTotals
from reporter.schema.results import ResultKey


def iter_label_totals(context: AnalysisContext) -> Iterator[LabelTotals]:
    """Yield the totals of each model and subgroup, if the candidate predicts label sets."""
    if not (context.data.is_multilabel and context.overall_evaluation.has_predictions):
        return
    overall, *others = context.iter_sample_evaluations()
    subgroups = ((item.key, item.evaluation) for item in context.get_subgroups(*BREAKDOWN_ROLES))
    for key, evaluation in [overall, *subgroups, *others]:
        if evaluation.has_predictions:
            yield _build_totals(key, evaluation, is_overall=key == overall[0])


def _build_totals(key: ResultKey, evaluation: ModelEvaluation, *, is_overall: bool) -> LabelTotals:
    sample, labelled_sample = evaluation.primary_sample, evaluation.labelled_sample
    assert isinstance(sample.contingency_table, LabelTable)
    table, labelled_table = sample.metric_input.table, labelled_sample.metric_input.table
    outcomes = table.outcomes
    unanswered_count = labelled_table.counts[labelled_table.prediction == MISSING].sum()
    unanswered_positives = labelled_table.outcomes.unanswered_positives if unanswered_count else []
    majority_count = sample.contingency_table.majority_match_count if is_overall else None
    return LabelTotals(
        key.model,
        key.sample,
        key.slice,
        key.group,
        n=normalize_count(table.counts[table.prediction != MISSING].sum()),
        exact=normalize_count(table.counts[table.prediction == table.reference].sum()),
        tp=_normalize_counts(outcomes.tp),
        fp=_normalize_counts(outcomes.fp),
        fn=_normalize_counts(outcomes.fn - outcomes.unanswered_positives),
        tn=_normalize_counts(outcomes.tn),
        unanswered=normalize_count(unanswered_count),
        unanswered_positives=_normalize_counts(unanswered_positives),
        majority_exact=None if majority_count is None else normalize_count(majority_count),
    )


def compute_expected_value(
    metric: Metric, label_index: int | None, subgroup: ModelEvaluation, overall: ModelEvaluation
) -> float:
    """Return the value of `metric` that the frequencies of the labels explain in `subgroup`.

    The error rates of the other rows are applied to the subgroup's actual labels, and to its
    predicted labels. Under one threshold a sound model can match either, so the larger number of
    errors is expected. With `label_index`, `metric` is that label's recall.
    """
    outcomes = subgroup.outcomes
    complement = OutcomeCounts(
        *map(np.subtract, vars(overall.outcomes).values(), vars(outcomes).values(), strict=True)
    )

    def compute_expected_errors(errors: str, *denominators: str) -> FloatArray:
        candidates = []
        for name in denominators:
            size, complement_size = getattr(outcomes, name), getattr(complement, name)
            # A label that only the subgroup has keeps its observed errors.
            is_known = complement_size > 1e-9 * size
            ratio = size / np.where(is_known, complement_size, 1)
            expected = getattr(complement, errors) * ratio
            candidates.append(np.where(is_known, expected, getattr(outcomes, errors)))
        return np.asarray(np.max(candidates, axis=0))

    fn = compute_expected_errors("fn", "actual", "predicted_negative").clip(0, outcomes.actual)
    fp = compute_expected_errors("fp", "negatives", "predicted").clip(0, outcomes.negatives)
    if label_index is not None:
        return float(1 - fn[label_index] / outcomes.actual[label_index])
    expected = OutcomeCounts(outcomes.actual - fn, fp, fn, outcomes.negatives - fp)
    metric_input = subgroup.primary_sample.metric_input
    table = LabelCounts.from_totals(expected, 0, metric_input.table.total)
    return metric.measure.evaluate(MetricInput(metric_input.task, table)).estimate or 0.0


def _normalize_counts(counts: FloatArray | list[float]) -> tuple[WeightedCount, ...]:
    return tuple(map(normalize_count, np.asarray(counts).tolist()))
