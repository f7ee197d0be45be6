"""Detection of partitions that are defined by the candidate's own output, such as rating grades."""

import math
from itertools import pairwise

from reporter.analysis.model_evaluation import ModelEvaluation
from reporter.analysis.partitions import Partition
from reporter.data.partitions.groups import MISSING_GROUP
from reporter.metrics.batching import Batched


def has_prediction_bands(partition: Partition) -> bool:
    """Return whether each subgroup has one predicted class, and these are not all the same."""
    is_predicted = partition.evaluation.outcomes.predicted > 0
    return bool(is_predicted.sum(axis=0).max() == 1 and is_predicted.any(axis=1).sum() > 1)


def has_score_bands(partition: Partition) -> bool:
    """Return whether the subgroups' score ranges overlap at most in their end points."""
    all_ranges = partition.evaluation.gather(_compute_score_range, 2).T.tolist()
    score_ranges = [
        score_range
        for subgroup, score_range in zip(partition.subgroups, all_ranges, strict=True)
        if subgroup.name != MISSING_GROUP and not math.isnan(score_range[0])
    ]
    return len(score_ranges) > 1 and all(
        lower_range[1] <= upper_range[0]
        for lower_range, upper_range in pairwise(sorted(score_ranges))
    )


def _compute_score_range(evaluation: ModelEvaluation) -> tuple[Batched, Batched] | None:
    if (scored_data := evaluation.primary_sample.metric_input.scored_data) is None:
        return None
    scores = evaluation.task.to_binary_scores(scored_data).values
    return scores.min(axis=(0, 1)), scores.max(axis=(0, 1))
