"""The analysis context that a record's counts determine, without scores, clusters or weights."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain

import numpy as np

from reporter.analysis.context import AnalysisContext
from reporter.analysis.model_evaluation import ModelEvaluation, ModelEvaluator, ModelPair
from reporter.analysis.partitions import Partition, PartitionRole, Subgroup
from reporter.analysis.rows import RowSubset
from reporter.analysis.stored_baseline import list_embedded_reports
from reporter.arrays import MISSING
from reporter.config.model_names import CANDIDATE
from reporter.data.aggregated import AggregatedData
from reporter.inference.survey import SamplingFrame
from reporter.io.origin import InputOrigin
from reporter.metrics.inputs import TaskParameters
from reporter.schema.index import ResultIndex
from reporter.schema.record import Record
from reporter.schema.results import Agreement, ResultKey
from reporter.verification.stored_labels import restore_label_rows

# The reference class and each model's predicted class, and the number of observations.
type _Cell = tuple[Sequence[str | None], float]


def restore_context(index: ResultIndex) -> tuple[AnalysisContext, dict[ResultKey, ModelEvaluation]]:
    """Return the analysis context, and an evaluation for each stored key that it lacks."""
    record = index.record
    options = record.options
    evaluator = ModelEvaluator(_restore_task(record), options.unanswered, options.interval_method)

    @cache
    def restore_frame(sample: str | None) -> SamplingFrame:
        row_count = index.count_observations(ResultKey(CANDIDATE, sample))
        return SamplingFrame(np.array([row_count], np.float64))

    pairs = {
        baseline.name: _restore_pair(
            record,
            baseline.name,
            baseline.agreement,
            evaluator,
            restore_frame(record.judged.sample),
        )
        for baseline in record.baselines
        if baseline.agreement and (baseline.agreement.counts or baseline.agreement.unanswered)
    }

    def restore_rows(keys: Sequence[ResultKey]) -> list[RowSubset]:
        """Return the rows of `keys`, of one model and sample, as subsets that can be batched."""
        frame = restore_frame(keys[0].sample)
        if record.is_multilabel:
            return [restore_label_rows(index, key, frame) for key in keys]
        has_predictions = keys[0].model != CANDIDATE or record.judged.has_predictions
        cells = [_list_cells(index, key, has_predictions) for key in keys]
        models = [CANDIDATE] if has_predictions else []
        rows = _restore_rows(record, models, chain.from_iterable(cells), frame)
        return rows.split(np.arange(len(keys)).repeat(list(map(len, cells))), len(keys))

    def restore_subgroup(key: ResultKey) -> Subgroup:
        (rows,) = restore_rows([key])
        return Subgroup(key, rows, evaluator, {}, pairs if key == index.judged_key else {})

    evaluated_sample = restore_subgroup(index.judged_key)
    sample_keys = [ResultKey(CANDIDATE, sample.name) for sample in record.samples]
    samples = [
        evaluated_sample if key == evaluated_sample.key else restore_subgroup(key)
        for key in sample_keys
    ]
    partitions = [Partition("sample", "", samples or [evaluated_sample])]
    subgroups: dict[tuple[PartitionRole, str], list[Subgroup]] = {}
    subgroup_keys = [row.key for row in index.subgroups]
    subgroup_rows = restore_rows(subgroup_keys) if subgroup_keys else []
    for row, rows in zip(index.subgroups, subgroup_rows, strict=True):
        row_count = index.count_labelled_rows(row.key, row.row_count)
        subgroup = Subgroup(row.key, rows, evaluator, row.where, stored_row_count=row_count)
        subgroups.setdefault((row.role, row.column), []).append(subgroup)
    partitions += [Partition(role, column, items) for (role, column), items in subgroups.items()]
    score_only_baselines = [
        row for row in record.baselines if row.agreement and row.name not in pairs
    ]
    context = AnalysisContext(
        evaluated_sample.rows.data,
        evaluator,
        record.confidence,
        partitions,
        evaluated_sample,
        {report.name: report for report in list_embedded_reports(record)},
        reference_groups=options.reference_group or {},
        min_group_size=options.min_group_size,
        score_only_baseline_count=len(score_only_baselines),
    )
    context_keys = {key for key, _ in context.iter_sample_evaluations()}
    context_keys |= set(subgroup_keys)
    # A baseline with predictions is evaluated on every sample, even one where it has no counts.
    baseline_keys = {ResultKey(model, sample.name) for model in pairs for sample in samples}
    stored_keys = index.counts.keys() | index.unanswered.keys() | index.label_totals.keys()
    keys = (stored_keys | baseline_keys) - context_keys
    return context, {key: restore_subgroup(key).evaluation for key in keys}


def _list_cells(index: ResultIndex, key: ResultKey, has_predictions: bool) -> list[_Cell]:
    """Return the non-empty cells of `key`."""
    cells: list[_Cell]
    if has_predictions:
        cells = [((row.reference, row.prediction), row.n) for row in index.counts.get(key, ())]
        cells += [((row.reference, None), row.n) for row in index.unanswered.get(key, ())]
    else:
        cells = [((name,), size) for name, size in index.get_class_sizes(key).items()]
    return [(names, count) for names, count in cells if count]


def _restore_task(record: Record) -> TaskParameters:
    options = record.options
    classes = record.classes
    costs = None
    if options.costs:
        costs = np.array(
            [[options.costs[actual][predicted] for predicted in classes] for actual in classes]
        )
    positive = None if record.positive is None else classes.index(record.positive)
    return TaskParameters(
        len(classes),
        positive,
        options.prevalence,
        costs,
        options.ordinal,
        options.beta,
        options.max_fpr,
        record.is_multilabel,
    )


def _restore_pair(
    record: Record, name: str, agreement: Agreement, evaluator: ModelEvaluator, frame: SamplingFrame
) -> ModelPair:
    """Return the candidate paired with the baseline `name`, from their joint counts."""
    joint_counts = [*agreement.counts, *agreement.unanswered]
    cells = [((cell.reference, cell.prediction, cell.baseline), cell.n) for cell in joint_counts]
    return ModelPair.from_rows(
        evaluator, _restore_rows(record, [CANDIDATE, name], cells, frame), name
    )


def _restore_rows(
    record: Record, models: Sequence[str], cells: Iterable[_Cell], frame: SamplingFrame
) -> RowSubset:
    """Return aggregated rows with one element for each non-empty cell."""
    non_empty_cells = [(names, count) for names, count in cells if count]
    class_codes: dict[str | None, int] = {name: code for code, name in enumerate(record.classes)}
    class_codes[None] = MISSING
    codes = np.array(
        [[class_codes[name] for name in names] for names, _ in non_empty_cells], np.intp
    )
    reference, *predictions = codes.reshape(-1, 1 + len(models)).T
    counts = np.array([count for _, count in non_empty_cells], np.float64)
    is_simple = record.has_simple_design
    data = AggregatedData(
        classes=record.classes,
        labels=record.labels,
        positive=None if record.positive is None else class_codes[record.positive],
        reference=reference,
        predictions=dict(zip(models, predictions, strict=True)),
        row_counts=counts if is_simple else None,
        weight_sums=None if is_simple else counts,
        squared_weight_sums=None,
        origin=InputOrigin(record.input.name),
        columns={option: list(names) for option, names in record.input.columns.items()},
    )
    return replace(RowSubset.from_data(data), frame=frame)
