"""The check for evaluated rows and clusters that also occur in a training sample."""

from collections.abc import Sequence

import numpy as np

from reporter.analysis.partitions import Subgroup
from reporter.analysis.sample_names import is_training
from reporter.arrays import MISSING
from reporter.checks.base import ALL_TASKS, Check, CheckResult, select_most_severe
from reporter.checks.context import CheckContext, select_severity
from reporter.checks.ties import count_copies, get_row_ranking
from reporter.config.model_names import CANDIDATE
from reporter.data.columns.id_names import is_observation_id_name
from reporter.formatting import format_count, format_percent, format_quantity, quote_name

_MIN_COPY_RATE = 0.01
_SERIOUS_COPY_RATE = 0.05
# An id identifies copies if nearly every row that shares it with training has the same values.
_MIN_ID_MATCH_RATE = 0.98
_MIN_ID_MATCH_COUNT = 5
_MIN_DISTINCT_VALUES = 4  # of the scores, for equal ones to be evidence of a copy


class TrainingOverlapCheck(Check):
    """Detects evaluated rows that copy training rows, or that share a cluster with them."""

    code = "shared-units"
    title = "rows or clusters shared with training"
    tasks = ALL_TASKS
    needs = ("samples",)

    def run(self, context: CheckContext) -> CheckResult | None:
        evaluated = context.analysis.evaluated_sample
        training_samples = [
            sample for sample in context.analysis.samples if is_training(sample.name)
        ]
        if is_training(evaluated.name):
            return None
        # A threshold is fitted too, on the sample that selects it.
        selection_names = {selection.sample for selection in context.record.threshold_selections}
        results = [
            _check_copies(evaluated, sample)
            for sample in context.analysis.samples
            if is_training(sample.name) or sample.name in selection_names
        ]
        selection_samples = [
            sample for sample in context.analysis.samples if sample.name in selection_names
        ]
        results += [
            _check_clusters(evaluated, training_samples, "The model may have memorised them."),
            _check_clusters(evaluated, selection_samples, "They helped to select the threshold."),
        ]
        return select_most_severe(results)


def _check_copies(evaluated: Subgroup, training: Subgroup) -> CheckResult | None:
    copy_count = max(
        _count_copies_by_score(evaluated, training), _count_copies_by_id(evaluated, training)
    )
    row_count = evaluated.rows.labelled_rows.row_count
    copy_rate = round(copy_count / row_count, 2)  # as printed; the count is an estimate
    if copy_rate < _MIN_COPY_RATE:
        return None
    return CheckResult(
        select_severity(copy_rate >= _SERIOUS_COPY_RATE),
        f"In {quote_name(evaluated.name, 40)}, about {format_count(round(copy_count))} of "
        f"{format_quantity(row_count, 'row')} ({format_percent(copy_rate, 0)}) look like copies of "
        f"rows in {quote_name(training.name, 40)}, with the same actual class and model output.",
        "Performance on training data is optimistic. Remove duplicates before splitting the data.",
    )


def _count_copies_by_score(evaluated: Subgroup, training: Subgroup) -> float:
    ranking, training_ranking = get_row_ranking(evaluated), get_row_ranking(training)
    return count_copies(ranking, training_ranking) if ranking and training_ranking else 0


def _count_copies_by_id(evaluated: Subgroup, training: Subgroup) -> float:
    """Count the evaluated rows that equal every training row with their id.

    Other observations of one person can have equal values too, so return 0 unless nearly all the
    shared ids match, and either the scores vary or the column's name denotes an observation.
    """
    data = evaluated.rows.data
    if (entries := data.entries) is None or (cluster_codes := entries.cluster_codes) is None:
        return 0
    training_entries = training.rows.labelled_rows.entries
    training_codes = cluster_codes[training_entries]
    is_in_training = np.zeros(cluster_codes.max() + 1, bool)
    is_in_training[training_codes] = True
    indices = np.arange(len(cluster_codes))[evaluated.rows.labelled_rows.entries]
    indices = indices[is_in_training[cluster_codes[indices]]]
    if not len(indices):
        return 0
    columns = [
        labels[entries.cell_indices].astype(np.float64)
        for labels in (data.reference, data.get_predictions(CANDIDATE))
    ]
    if CANDIDATE in entries.scores:
        columns.append(np.nan_to_num(entries.scores[CANDIDATE].values.max(axis=1), nan=MISSING))
    is_copy = np.ones(len(indices), bool)
    for column in columns:
        for reduction, initial_value in [(np.minimum, np.inf), (np.maximum, -np.inf)]:
            extremes = np.full(len(is_in_training), initial_value)
            reduction.at(extremes, training_codes, column[training_entries])
            is_copy &= extremes[cluster_codes[indices]] == column[indices]
    row_counts = entries.get_row_counts(indices)
    copy_count = float(row_counts[is_copy].sum())
    if copy_count < max(_MIN_ID_MATCH_COUNT, _MIN_ID_MATCH_RATE * row_counts.sum()):
        return 0
    has_varied_scores = (
        CANDIDATE in entries.scores and len(np.unique(columns[-1][indices])) >= _MIN_DISTINCT_VALUES
    )
    return (
        copy_count if has_varied_scores or is_observation_id_name(data.cluster_column or "") else 0
    )


def _check_clusters(
    evaluated: Subgroup, training_samples: Sequence[Subgroup], consequence: str
) -> CheckResult | None:
    data = evaluated.rows.data
    cluster_codes = data.entries.cluster_codes if data.entries else None
    if cluster_codes is None or not training_samples:
        return None
    is_evaluated, is_in_training = np.zeros((2, cluster_codes.max() + 1), bool)
    is_evaluated[cluster_codes[evaluated.rows.entries]] = True
    for sample in training_samples:
        is_in_training[cluster_codes[sample.rows.entries]] = True
    overlap_count = int(np.count_nonzero(is_evaluated & is_in_training))
    if not overlap_count:
        return None
    return CheckResult(
        "caution",
        f"In {quote_name(evaluated.name, 40)}, {format_count(overlap_count)} of "
        f"{format_count(evaluated.rows.cluster_count or 0)} values of "
        f"{quote_name(data.cluster_column, 40)} also have rows in "
        f"{quote_name(training_samples[0].name, 40)}.",
        f"{consequence} Unless they recur in use, split the data by that column.",
    )
