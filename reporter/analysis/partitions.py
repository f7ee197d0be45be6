"""Partitions of the rows into subgroups: samples, groups, periods and resamples."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from reporter.analysis.model_evaluation import ModelEvaluation, ModelEvaluator, ModelPair
from reporter.analysis.partition_evaluation import PartitionEvaluation
from reporter.analysis.rows import RowSubset
from reporter.arrays import IndexArray, combine_keys
from reporter.config.model_names import CANDIDATE
from reporter.data.aggregated import PartitionColumn
from reporter.data.partitions.groups import MISSING_GROUP, check_group_count
from reporter.schema.results import ResultKey

CROSS = " × "  # joins the column names, and the values, of a crossed partition

type PartitionRole = Literal["sample", "group", "period", "resample", "grade"]
# The roles whose results are stored under a `slice` and a `group` of the evaluated sample.
BREAKDOWN_ROLES: tuple[PartitionRole, ...] = ("group", "period")

_GROUP_RANKS: ContextVar[Mapping[ResultKey, int]] = ContextVar("group_ranks")


@dataclass(frozen=True, eq=False)
class Subgroup:
    """The rows that share one value of a partition's column, and the models evaluated on them."""

    key: ResultKey  # of the candidate model's results
    rows: RowSubset
    evaluator: ModelEvaluator
    where: Mapping[str, str] = field(default_factory=dict)  # the value of each column
    pairs: Mapping[str, ModelPair] = field(
        default_factory=dict
    )  # by baseline name; only for samples
    stored_row_count: int | None = None  # set if `rows` is restored from weighted counts

    @property
    def labelled_row_count(self) -> int:
        """The number of rows with an actual class, including those with a missing prediction."""
        if self.stored_row_count is None:
            return self.rows.labelled_rows.row_count
        return self.stored_row_count

    @property
    def observation_count(self) -> int:
        """The number of rows with or without an actual class, other than skipped lines.

        A skipped line has no value in any column, so it is never in a sample or a period.
        """
        is_whole_input = self.key == ResultKey(CANDIDATE)
        return self.rows.row_count - is_whole_input * self.rows.data.skipped_row_count

    @property
    def observation_weight(self) -> float:
        """The weight of those rows."""
        is_weighted = self.rows.data.weight_sums is not None
        return self.rows.weight_sum if is_weighted else self.observation_count

    @property
    def unlabelled_row_count(self) -> int:
        return self.observation_count - self.rows.labelled_rows.row_count

    @property
    def unanswered_row_count(self) -> int:
        """The number of rows with an actual class for which the candidate has no prediction."""
        rows = self.rows.labelled_rows
        return rows.row_count - rows.select_answered(CANDIDATE).row_count

    @property
    def name(self) -> str:
        """The column value, which is empty for the single sample of a report without samples."""
        return (self.key.sample or "") if self.key.group is None else self.key.group

    @cached_property
    def evaluation(self) -> ModelEvaluation:
        """The evaluation of the candidate model."""
        return self.evaluator.evaluate_model(self.rows, CANDIDATE)

    @property
    def evaluations(self) -> dict[str, ModelEvaluation]:
        """The evaluation of every model, by model name."""
        return {CANDIDATE: self.evaluation} | {
            name: pair.baseline for name, pair in self.pairs.items()
        }


@dataclass(frozen=True, eq=False)
class Partition:
    """The subgroups of one column, or of several crossed columns."""

    role: PartitionRole
    column: str
    subgroups: Sequence[Subgroup]

    @cached_property
    def evaluation(self) -> PartitionEvaluation:
        """The evaluations of the candidate model, which is faster than each subgroup's own."""
        return PartitionEvaluation(self.subgroups)


def build_partition(
    role: PartitionRole, groupings: Sequence[PartitionColumn], parent: Subgroup
) -> Partition:
    """Split `parent` into one subgroup for each combination of `groupings` that has rows."""
    columns = [grouping.column for grouping in groupings]
    column = CROSS.join(columns)
    codes, combinations = _encode_combinations(parent.rows, groupings)
    if role in BREAKDOWN_ROLES:
        check_group_count(column, len(combinations))
    subgroups = []
    for values, rows in zip(combinations, parent.rows.split(codes, len(combinations)), strict=True):
        # A subgroup is retained even if all its rows are excluded, unless it is a resample, which
        # would inflate the resample count, or the missing value, which may be a file's footnote.
        needs_reference = role == "resample" or set(values) == {MISSING_GROUP}
        if not (rows.labelled_rows if needs_reference else rows).row_count:
            continue
        name = CROSS.join(values)
        if role == "sample":
            key = replace(parent.key, sample=name)
        else:
            key = replace(parent.key, slice=column, group=name)
        where = dict(zip(columns, values, strict=True))
        subgroups.append(Subgroup(key, rows, parent.evaluator, where))
    if role == "group" and (ranks := _GROUP_RANKS.get(None)):
        subgroups.sort(key=lambda subgroup: ranks.get(subgroup.key, len(ranks)))
    return Partition(role, column, subgroups)


@contextmanager
def set_group_order(keys: Iterable[ResultKey]) -> Iterator[None]:
    """Within this context, `build_partition` orders groups as `keys` lists them.

    Ties between groups are broken by their order, so recomputing a stored report needs its order.
    """
    with _GROUP_RANKS.set({key: rank for rank, key in enumerate(keys)}):
        yield


def _encode_combinations(
    rows: RowSubset, groupings: Sequence[PartitionColumn]
) -> tuple[IndexArray, list[list[str]]]:
    """Return a code for each aggregated cell, and the column values that each code denotes."""
    column_codes = [grouping.codes[rows.cells] for grouping in groupings]
    combined, keys = combine_keys(column_codes, [len(grouping.names) for grouping in groupings])
    used_codes, dense_codes = np.unique(combined, return_inverse=True)
    codes = np.zeros(len(rows.data.reference), np.intp)
    codes[rows.cells] = dense_codes
    combinations = [
        [grouping.names[key[code]] for grouping, key in zip(groupings, keys, strict=True)]
        for code in used_codes
    ]
    return codes, combinations
