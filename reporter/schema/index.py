"""The index of a record's results, counts and subgroups."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import Literal, NamedTuple

from reporter.config.model_names import CANDIDATE
from reporter.schema.labels import LabelTotals
from reporter.schema.partitions import Disparity, compute_min_max_ratio
from reporter.schema.record import Record
from reporter.schema.results import Count, KeyedRow, Result, ResultKey, Unanswered

type _ResultsByClass = dict[tuple[ResultKey, str | None], dict[str, Result]]


class StoredSubgroup(NamedTuple):
    """A group or period of the judged sample, with the column values that select its rows."""

    role: Literal["group", "period"]
    column: str
    key: ResultKey
    where: Mapping[str, str]
    row_count: int


@dataclass(frozen=True, eq=False)
class ResultIndex:
    """The rows of a record by `ResultKey`. Each table is indexed on first use."""

    record: Record

    @cached_property
    def judged_key(self) -> ResultKey:
        """The key of the candidate model on the whole judged sample."""
        return ResultKey(CANDIDATE, self.record.judged.sample)

    @cached_property
    def subgroups(self) -> list[StoredSubgroup]:
        """The groups, followed by the periods."""
        sample = self.record.judged.sample
        subgroups = []
        for group in self.record.groups:
            key = ResultKey(CANDIDATE, sample, group.slice, group.group)
            subgroups.append(
                StoredSubgroup("group", group.slice, key, group.where, group.row_count)
            )
        if timeline := self.record.timeline:
            column = timeline.column
            for period in timeline.periods:
                key = ResultKey(CANDIDATE, sample, column, period.name)
                where = {column: period.name}
                subgroups.append(StoredSubgroup("period", column, key, where, period.row_count))
        return subgroups

    @cached_property
    def counts(self) -> Mapping[ResultKey, Sequence[Count]]:
        """The cells of each confusion matrix."""
        return _group_by_key(self.record.counts)

    @cached_property
    def unanswered(self) -> Mapping[ResultKey, Sequence[Unanswered]]:
        """The per-class counts of observations without a prediction, for keys that have any."""
        return _group_by_key(self.record.unanswered)

    @cached_property
    def label_totals(self) -> Mapping[ResultKey, LabelTotals]:
        """The outcomes of each label, in a multilabel report."""
        return {row.key: row for row in self.record.label_totals}

    def count_observations(self, key: ResultKey) -> float:
        """Return the weight of the rows that have an actual class, with or without a prediction."""
        if totals := self.label_totals.get(key):
            return totals.n + totals.unanswered
        if self.record.is_multilabel:
            return self.get_results(key, self.record.classes[0])["prevalence"].denominator or 0
        return sum(self.get_class_sizes(key).values())

    def count_unanswered(self, key: ResultKey) -> float:
        """Return the weight of the observations that have an actual class and no prediction."""
        if key in self.label_totals:
            return self.label_totals[key].unanswered
        return sum(cell.n for cell in self.unanswered.get(key, ()))

    def get_class_sizes(self, key: ResultKey) -> dict[str, float]:
        """Return the weight of each actual class, including the rows with no prediction."""
        record = self.record
        if totals := self.label_totals.get(key):
            counts = zip_longest(totals.tp, totals.fn, totals.unanswered_positives, fillvalue=0)
            return dict(zip(record.classes, map(sum, counts), strict=True))
        if record.is_multilabel:
            prevalences = {
                name: self.get_results(key, name)["prevalence"] for name in record.classes
            }
            return {name: result.numerator or 0 for name, result in prevalences.items()}
        sizes = dict.fromkeys(record.classes, 0.0)
        cells: list[Count | Unanswered] = [*self.counts.get(key, ()), *self.unanswered.get(key, ())]
        for cell in cells:
            sizes[cell.reference] += cell.n
        if not record.judged.has_predictions:
            prevalence = self.get_results(key)["prevalence"]
            positives, total = prevalence.numerator or 0, prevalence.denominator or 0
            for name in sizes:
                sizes[name] = positives if name == record.positive else total - positives
        return sizes

    def count_labelled_rows(self, key: ResultKey, row_count: int) -> int:
        """Return a subgroup's stored `row_count` plus its rows with a missing prediction.

        A weighted record stores only the weight of those rows, so the result is a lower bound.
        """
        if self.record.weighted or self.record.options.unanswered == "wrong":
            return row_count
        return row_count + int(self.count_unanswered(key))

    def list_excluded_subgroups(self, column: str | None) -> list[str]:
        """Return the names of the subgroups of `column` that are smaller than `min_group_size`."""
        min_size = self.record.options.min_group_size or 0
        return [
            subgroup.key.group or ""
            for subgroup in self.subgroups
            if subgroup.column == column
            and self.count_labelled_rows(subgroup.key, subgroup.row_count) < min_size
        ]

    def get_results(self, key: ResultKey, of_class: str | None = None) -> Mapping[str, Result]:
        """Return the rows of `metrics` for `key` and `of_class`, by metric key."""
        return self._results.get((key, of_class), {})

    def list_results(self, key: ResultKey) -> list[Result]:
        """Return the rows of `metrics` for `key`, including those of single classes."""
        classes = [of_class for row_key, of_class in self._results if row_key == key]
        return [row for of_class in classes for row in self._results[key, of_class].values()]

    def find_result(
        self, key: ResultKey, metric: str, of_class: str | None = None
    ) -> Result | None:
        """Return one row of `metrics` or `further_metrics`, or None if neither has it."""
        result = self.get_results(key, of_class).get(metric)
        if result is None:
            return self._further_results.get((key, of_class), {}).get(metric)
        return result

    def get_negative_class_ratio(self, disparity: Disparity) -> float | None:
        """Return the min/max ratio of the negative class's selection rates over the groups.

        `disparity` is that of `selection_rate`. For a report stored without the ratio, it is
        derived from the groups' stored denominators.
        """
        options = self.record.options
        has_group_options = options.reference_group or options.min_group_size
        if disparity.negative_class_ratio is not None or has_group_options:
            return disparity.negative_class_ratio
        groups = [
            self.get_results(subgroup.key)
            for subgroup in self.subgroups
            if subgroup.role == "group" and subgroup.column == disparity.slice
        ]
        return compute_min_max_ratio(
            (results["npv"].denominator, results["selection_rate"].denominator)
            for results in groups
        )

    @cached_property
    def _results(self) -> _ResultsByClass:
        return _group_by_class(self.record.metrics)

    @cached_property
    def _further_results(self) -> _ResultsByClass:
        return _group_by_class(self.record.further_metrics)


def _group_by_key[Row: KeyedRow](rows: Iterable[Row]) -> dict[ResultKey, list[Row]]:
    rows_by_key: dict[ResultKey, list[Row]] = {}
    for row in rows:
        rows_by_key.setdefault(row.key, []).append(row)
    return rows_by_key


def _group_by_class(results: Iterable[Result]) -> _ResultsByClass:
    results_by_class: _ResultsByClass = {}
    for result in results:
        results_by_class.setdefault((result.key, result.of_class), {})[result.metric] = result
    return results_by_class
