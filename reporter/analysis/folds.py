"""Each model's metrics in every fold or resample, with their mean and spread."""

from collections.abc import Iterator, Sequence

import numpy as np

from reporter.analysis.context import AnalysisContext
from reporter.analysis.model_evaluation import ModelEvaluation, ModelPair
from reporter.analysis.partitions import Subgroup
from reporter.data.partitions.groups import MISSING_GROUP
from reporter.schema.partitions import Resamples, ResampleSummary


def list_folds(context: AnalysisContext) -> list[Subgroup]:
    """Return the folds of the evaluated sample. Rows with a missing fold form none."""
    return [
        subgroup
        for subgroup in context.get_subgroups("resample")
        if MISSING_GROUP not in subgroup.where.values()
    ]


def count_rows_without_fold(context: AnalysisContext) -> int:
    """Return the number of evaluated rows whose fold is missing."""
    return sum(
        subgroup.evaluation.rows.row_count
        for subgroup in context.get_subgroups("resample")
        if MISSING_GROUP in subgroup.where.values()
    )


def summarize_resamples(context: AnalysisContext) -> Resamples | None:
    """Return the results of every model in each fold, or None if there are no folds.

    As in the pooled comparison, a baseline is evaluated on the rows that it shares with the
    candidate.
    """
    partition, folds = context.find_partition("resample"), list_folds(context)
    if partition is None or not folds:
        return None
    baselines = {}
    for name, pair in context.evaluated_sample.pairs.items():
        pairs = [ModelPair.from_rows(context.evaluator, fold.rows, name) for fold in folds]
        baselines[name] = tuple(_iter_summaries(pair.baseline, [item.baseline for item in pairs]))
    return Resamples(
        partition.column,
        len(folds),
        tuple(_iter_summaries(context.overall_evaluation, [fold.evaluation for fold in folds])),
        names=tuple(fold.name for fold in folds),
        baselines=baselines or None,
        rows_without_fold=count_rows_without_fold(context),
    )


def _iter_summaries(
    pooled: ModelEvaluation, evaluations: Sequence[ModelEvaluation]
) -> Iterator[ResampleSummary]:
    """Yield each metric of `pooled` that is defined in at least one of `evaluations`.

    Leave-one-out folds have only their accuracy, as other metrics reveal a row's class and score.
    """
    metrics = pooled.list_metrics()
    if all(evaluation.rows.row_count <= 1 for evaluation in evaluations):
        metrics = [metric for metric in metrics if metric.key == "accuracy"]
    for metric in metrics:
        estimates = tuple(evaluation.estimate_metric(metric).value for evaluation in evaluations)
        if values := [value for value in estimates if value is not None]:
            yield ResampleSummary(
                metric.key,
                resample_count=len(values),
                mean=float(np.mean(values)),
                standard_deviation=float(np.std(values, ddof=1)) if len(values) > 1 else None,
                minimum=min(values),
                maximum=max(values),
                estimates=estimates,
            )
