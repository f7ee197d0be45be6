"""The evaluation of the candidate on all subgroups of a partition, in batches where possible."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import Protocol

import numpy as np

from reporter.analysis.model_evaluation import ModelEvaluation, ModelEvaluator
from reporter.analysis.row_batches import RowBatch
from reporter.analysis.rows import RowSubset
from reporter.arrays import BoolArray, FloatArray, IndexArray
from reporter.config.model_names import CANDIDATE
from reporter.inference.estimates import Estimate
from reporter.metrics.batching import Batched, holds_for_any
from reporter.metrics.catalog import Metric
from reporter.metrics.confusion_counts import OutcomeCounts

_MAX_BATCH_ITEMS = 1 << 17  # including the padding; its arrays then fit in the CPU cache
_MIN_BATCH_GROUPS = 4
# NumPy has an overhead for each row of a matrix, so a batch with longer columns needs more groups.
_MAX_ITEMS_PER_BATCH_GROUP = 256

# The indices of the subgroups of a batch, or the index of a single subgroup.
type SubgroupSelector = IndexArray | int


class EvaluatedRows(Protocol):
    """The attributes of a subgroup that its evaluation needs."""

    @property
    def rows(self) -> RowSubset: ...
    @property
    def evaluator(self) -> ModelEvaluator: ...
    @property
    def evaluation(self) -> ModelEvaluation: ...


@dataclass(frozen=True, eq=False)
class EstimateArray:
    """The estimates of one metric in several subgroups. An undefined element is NaN."""

    size: int
    parts: Sequence[tuple[SubgroupSelector, Estimate]]
    get_estimate: Callable[[int], Estimate]  # returns that of the single subgroup at an index

    @classmethod
    def from_estimates(cls, estimates: Sequence[Estimate]) -> EstimateArray:
        return cls(len(estimates), list(enumerate(estimates)), estimates.__getitem__)

    @cached_property
    def values(self) -> FloatArray:
        return self.gather(lambda estimate: estimate.value)

    @cached_property
    def has_interval(self) -> BoolArray:
        return np.asarray(self.gather(lambda estimate: estimate.has_interval) == 1)

    @cached_property
    def sample_sizes(self) -> FloatArray:
        return self.gather(lambda estimate: estimate.sample_size)

    @cached_property
    def effective_sample_sizes(self) -> FloatArray:
        return self._gather_inferred(lambda estimate: estimate.effective_sample_size)

    def compute_bounds(self, confidence: float) -> tuple[FloatArray, FloatArray]:
        lower, upper = self._gather_inferred(lambda item: item.compute_bounds(confidence), 2)
        return lower, upper

    def gather(self, compute: Callable[[Estimate], Batched], *shape: int) -> FloatArray:
        """Return the result of `compute`, an array of `shape` or None, for each subgroup."""
        return _gather(self.parts, compute, (*shape, self.size))

    def _gather_inferred(self, compute: Callable[[Estimate], Batched], *shape: int) -> FloatArray:
        """Return `gather` of a result that exists only for an estimate with an interval."""
        results = self.gather(
            lambda item: compute(item) if holds_for_any(item.has_interval) else None, *shape
        )
        return np.where(self.has_interval, results, np.nan)


@dataclass(frozen=True, eq=False)
class PartitionEvaluation:
    """The candidate's evaluation on each of `subgroups`, which have disjoint rows."""

    subgroups: Sequence[EvaluatedRows]
    _array_cache: dict[tuple[Metric, int | None], EstimateArray] = field(
        default_factory=dict, init=False
    )

    def iter_parts(
        self, metric: Metric | None = None, mask: BoolArray | None = None
    ) -> Iterator[tuple[SubgroupSelector, ModelEvaluation]]:
        """Yield evaluations that support `metric` and together cover the subgroups in `mask`."""
        is_pending = np.ones(len(self.subgroups), bool) if mask is None else mask.copy()
        if metric is None or metric.measure.is_batchable:
            for indices, evaluation in self._batches:
                if is_pending[indices].any():
                    is_pending[indices] = False
                    yield indices, evaluation
        for index in np.flatnonzero(is_pending).tolist():
            yield index, self.subgroups[index].evaluation

    def estimate_metric(
        self, metric: Metric, of_class: int | None = None, mask: BoolArray | None = None
    ) -> EstimateArray:
        """Return the estimates in the primary scenario. Those outside `mask` may be omitted."""
        if cached := self._array_cache.get((metric, of_class)):
            return cached
        subgroups = self.subgroups
        with np.errstate(all="ignore"):
            parts = [
                (selector, evaluation.estimate_metric(metric, of_class))
                for selector, evaluation in self.iter_parts(metric, mask)
            ]
        estimates = EstimateArray(
            len(subgroups),
            parts,
            lambda index: subgroups[index].evaluation.estimate_metric(metric, of_class),
        )
        if mask is None:
            self._array_cache[metric, of_class] = estimates
        return estimates

    def release_estimates(self) -> None:
        """Free the batches' cached estimates, whose influences are as large as the data."""
        for _, evaluation in self._batches:
            evaluation.clear_estimates()

    def gather(self, compute: Callable[[ModelEvaluation], Batched], *shape: int) -> FloatArray:
        """Return the result of `compute`, an array of `shape` or None, for each subgroup."""
        return _gather(self.iter_parts(), compute, (*shape, len(self.subgroups)))

    @cached_property
    def outcomes(self) -> OutcomeCounts:
        """The one-vs-rest outcome counts, with a row for each class and a column for each group."""
        class_count = self.subgroups[0].evaluator.task_parameters.class_count

        def list_counts(evaluation: ModelEvaluation) -> list[FloatArray]:
            counts = evaluation.outcomes
            return [counts.tp, counts.fp, counts.fn, counts.tn, counts.unanswered_positives]

        return OutcomeCounts(*self.gather(list_counts, 5, class_count))

    @cached_property
    def row_counts(self) -> FloatArray:
        """The number of rows of each subgroup in the primary scenario."""
        return self.gather(lambda evaluation: evaluation.rows.row_count)

    @cached_property
    def _batches(self) -> list[tuple[IndexArray, ModelEvaluation]]:
        subsets = [subgroup.rows for subgroup in self.subgroups]
        if len(subsets) < _MIN_BATCH_GROUPS or not _supports_batches(subsets):
            return []
        evaluator = self.subgroups[0].evaluator
        batches = []
        for indices in _split_by_size(_count_items(subsets)):
            rows = RowBatch.from_subsets([subsets[index] for index in indices])
            batches.append((indices, evaluator.evaluate_model(rows, CANDIDATE)))
        return batches


@np.errstate(all="ignore")
def _gather[T](
    parts: Iterable[tuple[SubgroupSelector, T]],
    compute: Callable[[T], Batched],
    shape: tuple[int, ...],
) -> FloatArray:
    """Return the results of `compute` with the subgroups on the last axis, and None as NaN."""
    results = np.full(shape, np.nan)
    for selector, part in parts:
        if (result := compute(part)) is not None:
            results[..., selector] = result
    return results


def _supports_batches(subsets: Sequence[RowSubset]) -> bool:
    """Return whether `RowBatch` implements the sampling design of `subsets`."""
    data, frame = subsets[0].data, subsets[0].frame
    return (
        data.repeat is None
        and not data.is_multilabel
        and all(rows.data is data and rows.frame is frame for rows in subsets)
    )


def _count_items(subsets: Sequence[RowSubset]) -> FloatArray:
    """Return the maximum length of each subset's arrays, or infinity if no batch can hold it.

    It counts rows and not entries, whose number depends on the engine that aggregated them.
    """
    data = subsets[0].data
    item_counts = np.full(len(subsets), len(data.classes) * (len(data.classes) + 1.0))
    if data.entries is not None or subsets[0].frame is not None:
        item_counts = np.maximum(item_counts, [rows.row_count for rows in subsets])
    is_batchable = item_counts**2 <= _MAX_BATCH_ITEMS * _MAX_ITEMS_PER_BATCH_GROUP
    if is_batchable.any():
        short_rows = RowBatch.from_subsets(list(compress(subsets, is_batchable)))
        is_batchable[is_batchable.copy()] = _has_complete_rows(short_rows)
    return np.where(is_batchable, item_counts, np.inf)


def _has_complete_rows(rows: RowBatch) -> Batched:
    """Return whether each group has weight under every treatment of missing outputs."""
    complete_rows = rows.labelled_rows.select_answered(CANDIDATE)
    entries = rows.data.entries
    if entries is None or CANDIDATE not in entries.scores:
        return complete_rows.weight_sum > 0
    return complete_rows.positive_weight_rows.select_scored(CANDIDATE).entry_row_count > 0


def _split_by_size(item_counts: FloatArray) -> Iterator[IndexArray]:
    """Yield the group indices of each batch. Groups of similar size need little padding."""
    order = np.argsort(-item_counts, kind="stable")
    while len(order) >= _MIN_BATCH_GROUPS:
        length = item_counts[order[0]]
        group_count = int(min(len(order), _MAX_BATCH_ITEMS / length))
        if length <= _MAX_ITEMS_PER_BATCH_GROUP * group_count:
            yield order[:group_count]
            order = order[group_count:]
        else:
            order = order[1:]
