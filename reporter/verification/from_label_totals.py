"""Recomputation of a multilabel report's metrics and requirements from each label's totals."""

from collections.abc import Iterable, Iterator

import numpy as np
from msgspec.structs import replace

from reporter.analysis.results import build_result_table
from reporter.config.model_names import CANDIDATE
from reporter.metrics.catalog import METRICS_BY_KEY
from reporter.schema.base import Verify
from reporter.schema.index import ResultIndex
from reporter.schema.results import Comparison, Result, ResultKey
from reporter.verification.comparator import Comparator, ValuePair
from reporter.verification.from_counts import (
    iter_rule_pairs,
    select_count_metrics,
)
from reporter.verification.result import VerificationCheck
from reporter.verification.stored_counts import restore_context


def check_against_label_totals(
    index: ResultIndex, comparator: Comparator
) -> tuple[VerificationCheck, list[Result | Comparison]]:
    """Recompute the count-based results in `index`; return the check and the recomputed rows."""
    record = index.record
    if not record.judged.has_predictions:
        failure = comparator.describe_differences([ValuePair("totals", record.label_totals, ())])
        return VerificationCheck("a report from scores alone has no counts", failure), []
    context, evaluations = restore_context(index)
    table = build_result_table(context, evaluations.items())
    stored = select_count_metrics(
        [row for row in record.metrics if row.model not in record.stored_baselines]
    )
    stored, recomputed = (_select_reproducible(rows, index) for rows in (stored, table.metrics))
    pairs = [ValuePair("metrics", stored, recomputed), *_iter_identities(index)]
    pairs += iter_rule_pairs(record, context, comparator)
    # A reason may explain that there is no interval, as is so here for an average.
    estimate_comparator = comparator.skip_fields(Verify.WITH_INTERVALS)
    failure = estimate_comparator.describe_differences(pairs)
    if record.has_simple_design and not failure:
        exact_rows = (
            [row for row in rows if _has_exact_interval(row)] for rows in (stored, recomputed)
        )
        failure = comparator.describe_differences([ValuePair("metrics", *exact_rows)])
    description = f"{len(stored):,} metrics follow from the report's counts"
    return VerificationCheck(description, failure), list(table.metrics)


def _select_reproducible(rows: Iterable[Result], index: ResultIndex) -> list[Result]:
    """Drop a baseline's values that include rows without a candidate prediction.

    A baseline's totals are of the rows that both models answered.
    """
    selected = []
    for row in rows:
        if row.model == CANDIDATE or not index.count_unanswered(ResultKey(CANDIDATE, row.sample)):
            selected.append(row)
        elif row.metric != "answer_rate":
            selected.append(replace(row, of_all=None))
    return selected


def _has_exact_interval(row: Result) -> bool:
    """Return whether the totals of independent rows determine the interval of `row`."""
    return row.of_class is not None or METRICS_BY_KEY[row.metric].is_proportion


def _iter_identities(index: ResultIndex) -> Iterator[ValuePair]:
    """Yield each stored value that must equal another stored value, with that value."""
    record = index.record
    for totals in record.label_totals:
        observations = np.sum([totals.tp, totals.fp, totals.fn, totals.tn], axis=0).tolist()
        yield ValuePair("each label's observations", observations, [totals.n] * len(record.classes))
    for row in select_count_metrics([*record.comparison, *record.class_comparison]):
        key = ResultKey(row.against, record.judged.sample)
        values = {key: row.baseline}
        if not index.count_unanswered(key):  # otherwise the comparison has fewer rows
            values[index.judged_key] = row.candidate
        for result_key, value in values.items():
            if result := index.find_result(result_key, row.metric, row.of_class):
                path = f"comparison ({row.metric}, {row.against}) of {result_key.model}"
                yield ValuePair(path, value, result.estimate)
