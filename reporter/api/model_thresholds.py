"""Select each model's threshold by its rule, and describe the selections for the record."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reporter.analysis.context import AnalysisContext
from reporter.analysis.model_evaluation import ModelEvaluation
from reporter.analysis.results import to_bounded_estimate
from reporter.analysis.sample_names import select_evaluated_sample
from reporter.api.validation import build_task_parameters
from reporter.arrays import MISSING, BoolArray, sum_by_index
from reporter.config.model_names import CANDIDATE
from reporter.data.aggregated import AggregatedData, SelectedThreshold
from reporter.data.config import DataConfig
from reporter.data.labels.normalization import ClassSet
from reporter.errors import InputError
from reporter.formatting import join_quoted_names, quote_name
from reporter.metrics.catalog import METRICS_BY_KEY
from reporter.metrics.scored_data import ScoredData
from reporter.metrics.threshold_sweep import ThresholdSweep
from reporter.requirements.threshold_rules import (
    ThresholdRule,
    check_rule_arguments,
    parse_threshold_rule,
)
from reporter.schema.thresholds import SelectionRecord, SelectionResult

_RATE_METRICS = METRICS_BY_KEY["sensitivity"], METRICS_BY_KEY["specificity"]


@dataclass(frozen=True)
class ThresholdSearch:
    """The candidate thresholds of one model, with the index that `rule` selects."""

    rule: ThresholdRule
    sweep: ThresholdSweep
    row_count: int
    best_index: int

    @property
    def threshold(self) -> float:
        return float(self.sweep.thresholds[self.best_index])


def parse_model_rules(config: DataConfig) -> dict[str, ThresholdRule]:
    """Return the rule of each model that has one."""
    rules = {
        name: parse_threshold_rule(model.threshold)
        for name, model in config.models.items()
        if isinstance(model.threshold, str)
    }
    for rule in rules.values():
        check_rule_arguments(rule, vars(config))
    return rules


def validate_threshold_options(config: DataConfig) -> None:
    """Raise InputError unless each threshold rule is valid and has a sample to select on."""
    if not parse_model_rules(config):
        if config.threshold_sample is not None:
            raise InputError(
                "`threshold_sample=` requires a rule in `threshold=`, such as 'max f1'; pass a "
                "rule, or omit the option"
            )
    elif config.sample is None or config.threshold_sample is None:
        raise InputError(
            "a rule in `threshold=` requires `sample=` and `threshold_sample=`, because a "
            "threshold that is selected on the evaluated rows gives optimistic estimates; name "
            "the column of samples and the sample to select on, or pass a number"
        )


def find_selection_sample(data: AggregatedData, config: DataConfig) -> str | None:
    """Return the name of the sample in `threshold_sample=`, or None if there are no samples."""
    if data.sample is None:
        return None
    names = data.sample.names
    if (index := ClassSet(names).find_index(config.threshold_sample)) is None:
        raise InputError(
            f"`threshold_sample=` must be one of the samples {join_quoted_names(names)}; got "
            f"{quote_name(config.threshold_sample)}"
        )
    return names[index]


def select_model_thresholds(
    data: AggregatedData, config: DataConfig
) -> dict[str, SelectedThreshold]:
    """Apply each model's rule to the sample in `threshold_sample=`, which is not evaluated."""
    sample = find_selection_sample(data, config)
    assert data.sample is not None and sample is not None
    if sample == select_evaluated_sample(data.sample.names, config.judge):
        raise InputError(
            f"`threshold_sample=` is the evaluated sample, {quote_name(sample)}, on which a "
            "selected threshold gives optimistic estimates; select on another sample, or evaluate "
            "another with `judge=`"
        )
    selections = {}
    for model, rule in parse_model_rules(config).items():
        search = search_thresholds(data, config, model, rule, sample)
        selections[model] = SelectedThreshold(search.threshold, rule.text, sample, search.row_count)
    return selections


def search_thresholds(
    data: AggregatedData, config: DataConfig, model: str, rule: ThresholdRule, sample: str | None
) -> ThresholdSearch:
    """Evaluate `rule` at each distinct score of `model` in `sample`, or in all rows if None."""
    subject = "the scores" if model == CANDIDATE else f"the scores of {quote_name(model)}"
    is_selected = data.reference != MISSING
    if data.sample and sample is not None:
        is_selected &= data.sample.codes == data.sample.names.index(sample)
        subject += f" in the sample {quote_name(sample)}"
    sweep, row_count = _build_sweep(data, config, model, is_selected, subject)
    return ThresholdSearch(rule, sweep, row_count, rule.find_best_index(sweep, row_count, subject))


def _build_sweep(
    data: AggregatedData, config: DataConfig, model: str, cell_mask: BoolArray, subject: str
) -> tuple[ThresholdSweep, int]:
    """Return the sweep over the rows of `cell_mask` with a positive weight, and their count."""
    entries = data.entries
    assert entries is not None
    scores = entries.scores[model]
    assert scores.class_index is not None
    cell_classes: NDArray[Any] = np.where(cell_mask, data.reference, MISSING).astype(np.int8)
    reference = cell_classes[entries.cell_indices]
    weights = entries.row_counts if entries.weight_sums is None else entries.weight_sums
    is_labelled = reference != MISSING
    if weights is not None:
        is_labelled &= weights > 0
    is_scored = is_labelled & ~np.isnan(scores.values[:, 0])
    is_counted = is_labelled if config.unanswered == "wrong" else is_scored
    is_unanswered = is_counted & ~is_scored
    unanswered_weights = sum_by_index(
        reference[is_unanswered], None if weights is None else weights[is_unanswered], 2
    )
    selection = slice(None) if is_scored.all() else is_scored
    reference = reference[selection]
    for class_index, name in enumerate(data.classes):
        if not (reference == class_index).any():
            advice = "other rows" if data.sample is None else "another `threshold_sample=`"
            raise InputError(
                f"no threshold can be selected on {subject}, because no row of the class "
                f"{quote_name(name)} has a score and a positive weight; pass {advice}"
            )
    scored_data = ScoredData(
        reference,
        scores.values[selection],
        None if weights is None else weights[selection],
        scores.class_index,
        has_probabilities=False,
    )
    sweep = ThresholdSweep(
        build_task_parameters(config, data),
        scored_data.ranking,
        scores.class_index,
        entries.weight_sums is not None,
        unanswered_weights,
    )
    counts = entries.row_counts
    return sweep, int(np.count_nonzero(is_counted) if counts is None else counts[is_counted].sum())


def iter_selection_records(context: AnalysisContext) -> Iterator[SelectionRecord]:
    """Yield each selected threshold, with its results on both samples."""
    data = context.data
    for model, selected in data.selected_thresholds.items():
        assert data.entries is not None
        scored_class = data.entries.scores[model].class_index
        assert scored_class is not None
        selection_sample = next(item for item in context.samples if item.name == selected.sample)
        selection, evaluated = (
            context.evaluator.evaluate_model(sample.rows, model)
            for sample in (selection_sample, context.evaluated_sample)
        )
        yield SelectionRecord(
            model,
            selected.rule,
            selected.sample,
            selected.value,
            data.classes[scored_class],
            selected.row_count,
            compute_selection_results(selected.rule, selection, evaluated, context.confidence),
        )


def compute_selection_results(
    rule: str, selection: ModelEvaluation, evaluated: ModelEvaluation, confidence: float
) -> tuple[SelectionResult, ...]:
    """Return the metrics of `rule`, sensitivity and specificity, on both samples."""
    return tuple(
        SelectionResult(
            metric.key,
            to_bounded_estimate(selection.estimate_metric(metric), confidence),
            to_bounded_estimate(evaluated.estimate_metric(metric), confidence),
        )
        for metric in dict.fromkeys([*parse_threshold_rule(rule).metrics, *_RATE_METRICS])
    )
