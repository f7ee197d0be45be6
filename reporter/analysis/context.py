"""The context of an analysis: the aggregated data, its partitions and the models to compare."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from reporter.analysis.label_rows import select_all_rows
from reporter.analysis.model_evaluation import ModelEvaluation, ModelEvaluator, ModelPair
from reporter.analysis.partitions import (
    CROSS,
    Partition,
    PartitionRole,
    Subgroup,
    build_partition,
)
from reporter.analysis.sample_names import get_sample_order, is_held_out, select_evaluated_sample
from reporter.analysis.stored_baseline import StoredReport
from reporter.config.model_names import CANDIDATE
from reporter.data.aggregated import AggregatedData
from reporter.data.labels.normalization import is_missing
from reporter.data.partitions.groups import MISSING_GROUP
from reporter.errors import InputError
from reporter.formatting import quote_name
from reporter.metrics.inputs import TaskParameters
from reporter.schema.results import ResultKey
from reporter.tasks import get_task
from reporter.tasks.base import Task


class MissingOutputCounts(NamedTuple):
    """The counts of rows without a prediction and a score; None if the model has no such output."""

    prediction: int | None = None
    score: int | None = None


@dataclass(frozen=True, eq=False)
class AnalysisContext:
    """The data, partitions and baselines that every analysis, requirement and check reads."""

    data: AggregatedData
    evaluator: ModelEvaluator
    confidence: float
    partitions: Sequence[Partition]  # the samples, then partitions of the evaluated sample
    evaluated_sample: Subgroup
    stored_reports: Mapping[str, StoredReport] = field(default_factory=dict)  # the earliest first
    score_only_baseline_count: int = 0  # those that cannot be restored from stored counts
    reference_groups: Mapping[str, str] = field(default_factory=dict)  # group names, by column
    min_group_size: int | None = None

    @property
    def task_parameters(self) -> TaskParameters:
        return self.evaluator.task_parameters

    @cached_property
    def task(self) -> Task:
        return get_task(self.data)

    @property
    def classes(self) -> tuple[str, ...]:
        return self.data.classes

    @property
    def overall_evaluation(self) -> ModelEvaluation:
        """The evaluation of the candidate on the whole evaluated sample."""
        return self.evaluated_sample.evaluation

    @property
    def alpha(self) -> float:
        return 1 - self.confidence

    @cached_property
    def baseline_names(self) -> list[str]:
        return [*self.evaluated_sample.pairs, *self.stored_reports]

    @property
    def comparison_count(self) -> int:
        return len(self.baseline_names) + self.score_only_baseline_count

    @property
    def comparison_confidence(self) -> float:
        """The Bonferroni-adjusted confidence level for simultaneous comparisons with baselines."""
        return (
            self.confidence if self.comparison_count < 2 else 1 - self.alpha / self.comparison_count
        )

    @property
    def samples(self) -> Sequence[Subgroup]:
        """The samples. A report without `sample=` has one, which holds all the rows."""
        return self.partitions[0].subgroups

    @property
    def unassigned_samples(self) -> list[Subgroup]:
        """The samples of rows with no value in `sample=`, which may belong to the evaluated one.

        A marker such as NA counts only beside a conventional name, as it may otherwise be a region.
        """
        is_conventional = is_held_out(self.evaluated_sample.name)
        return [
            sample
            for sample in self.samples
            if sample is not self.evaluated_sample
            and (sample.name == MISSING_GROUP or (is_conventional and is_missing(sample.name)))
        ]

    @cached_property
    def context_with_unassigned_rows(self) -> AnalysisContext:
        """This context with the rows of `unassigned_samples` added to the evaluated sample."""
        column, name = self.data.sample, self.evaluated_sample.name
        assert column is not None
        codes = column.codes.copy()
        for sample in self.unassigned_samples:
            codes[sample.rows.cells] = column.names.index(name)
        context = build_context(
            replace(self.data, sample=replace(column, codes=codes)),
            self.evaluator,
            self.confidence,
            baselines=list(self.evaluated_sample.pairs),
            judge=name,
            stored_reports=list(self.stored_reports.values()),
            cross=len(self.get_partitions("group")) > len(self.data.groups),
        )
        return replace(
            self,
            data=context.data,
            partitions=context.partitions,
            evaluated_sample=context.evaluated_sample,
        )

    def exclude_small_subgroups(
        self, partition: Partition, *, needs_labels: bool = True
    ) -> Partition:
        """Return `partition` without the subgroups that have fewer than `min_group_size` rows.

        With `needs_labels`, only the rows that have an actual class count.
        """
        if not self.min_group_size:
            return partition
        subgroups = [
            item
            for item in partition.subgroups
            if (item.labelled_row_count if needs_labels else item.observation_count)
            >= self.min_group_size
        ]
        return replace(partition, subgroups=subgroups)

    def find_reference_group(self, partition: Partition) -> str | None:
        """Return the reference group's name, or None unless each column of `partition` has one."""
        columns = [column for item in partition.subgroups[:1] for column in item.where]
        if not columns or not all(column in self.reference_groups for column in columns):
            return None
        return CROSS.join(self.reference_groups[column] for column in columns)

    def get_partitions(self, *roles: PartitionRole) -> list[Partition]:
        return [partition for partition in self.partitions if partition.role in roles]

    def find_partition(self, role: PartitionRole) -> Partition | None:
        """Return the first partition with `role`, or None if there is none."""
        return next(iter(self.get_partitions(role)), None)

    def get_subgroups(self, *roles: PartitionRole) -> list[Subgroup]:
        partitions = self.get_partitions(*roles)
        return [subgroup for partition in partitions for subgroup in partition.subgroups]

    def count_missing_outputs(
        self, model: str, sample: Subgroup | None = None
    ) -> MissingOutputCounts:
        """Count the rows that have no prediction, and no score, from `model`.

        They are the evaluated rows of `sample`, which defaults to the evaluated sample.
        """
        rows = (sample or self.evaluated_sample).evaluation.rows
        entries = self.data.entries
        prediction_count = score_count = None
        if model in self.data.predictions:
            prediction_count = rows.row_count - rows.select_answered(model).row_count
        if entries and model in entries.scores:
            score_count = rows.row_count - rows.select_scored(model).entry_row_count
        return MissingOutputCounts(prediction_count, score_count)

    def iter_sample_evaluations(self) -> Iterator[tuple[ResultKey, ModelEvaluation]]:
        """Yield each model's evaluation on each sample, starting with `overall_evaluation`."""
        other_samples = [sample for sample in self.samples if sample is not self.evaluated_sample]
        for sample in [self.evaluated_sample, *other_samples]:
            yield sample.key, sample.evaluation
        for sample in [self.evaluated_sample, *other_samples]:
            for name, pair in sample.pairs.items():
                yield replace(sample.key, model=name), pair.baseline


def build_context(
    data: AggregatedData,
    evaluator: ModelEvaluator,
    confidence: float,
    *,
    baselines: Sequence[str] = (),
    judge: object = None,
    cross: bool = False,
    stored_reports: Sequence[StoredReport] = (),
) -> AnalysisContext:
    """Partition `data` into samples, and the evaluated sample by every other grouping column."""
    sample_partition = _build_sample_partition(data, evaluator, baselines)
    samples = sample_partition.subgroups
    evaluated_sample = samples[0]
    if data.sample:
        names = [sample.name for sample in samples]
        evaluated_sample = samples[names.index(select_evaluated_sample(names, judge))]
    # Rows whose outcomes are not known yet can still be compared with a reference, by the PSI.
    is_monitored = not evaluated_sample.evaluation.has_outcomes and (
        stored_reports or evaluated_sample is not samples[0]
    )
    if not (is_monitored or evaluated_sample.evaluation.primary_sample.metric_input.table.total):
        raise InputError(
            f"the sample {quote_name(evaluated_sample.key.sample)} contains no rows that can be "
            "evaluated; check for missing labels and zero weights, or set `judge=` to another "
            "sample"
        )

    groupings = list(data.groups.values())
    partitions = [sample_partition]
    partitions += [build_partition("group", [grouping], evaluated_sample) for grouping in groupings]
    if cross:
        partitions.append(build_partition("group", groupings, evaluated_sample))
    if data.period:
        partitions.append(build_partition("period", [data.period], evaluated_sample))
    if data.folds:
        partitions.append(build_partition("resample", data.folds, evaluated_sample))
    if data.grades:
        partitions.append(build_partition("grade", [data.grades], evaluated_sample))
    stored = {report.name: report for report in stored_reports}
    return AnalysisContext(data, evaluator, confidence, partitions, evaluated_sample, stored)


def _build_sample_partition(
    data: AggregatedData, evaluator: ModelEvaluator, baselines: Sequence[str]
) -> Partition:
    """Return the samples in their conventional order, each paired with every baseline."""
    all_rows = Subgroup(ResultKey(CANDIDATE), select_all_rows(data), evaluator)
    partition = Partition("sample", "", [all_rows])
    if data.sample:
        partition = build_partition("sample", [data.sample], all_rows)
    subgroups = partition.subgroups
    if data.strata or evaluator.interval_method == "standard":
        subgroups = [replace(sample, rows=sample.rows.to_sample()) for sample in subgroups]
    samples = [
        replace(
            sample,
            pairs={name: ModelPair.from_rows(evaluator, sample.rows, name) for name in baselines},
        )
        for sample in sorted(subgroups, key=lambda sample: get_sample_order(sample.name))
    ]
    return replace(partition, subgroups=samples)
