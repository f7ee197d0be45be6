"""The evaluation of a model on a row subset, under each treatment of missing outputs."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

from reporter.analysis.rows import RowSubset
from reporter.config.model_names import CANDIDATE
from reporter.config.value_types import IntervalMethodChoice, UnansweredPolicy
from reporter.inference.estimates import Estimate
from reporter.inference.label_sample import LabelSample
from reporter.inference.observed_sample import ObservedSample
from reporter.metrics.catalog import METRICS_BY_KEY, Metric
from reporter.metrics.confusion_counts import OutcomeCounts
from reporter.metrics.inputs import MetricInput, TaskParameters
from reporter.tasks import get_task
from reporter.tasks.base import Task

ANSWER_RATE = METRICS_BY_KEY["answer_rate"]
NO_OUTCOMES_REASON = "no row has an actual class"
PREVALENCE = METRICS_BY_KEY["prevalence"]


@dataclass(frozen=True, eq=False)
class ModelEvaluation:
    """One model's samples for the primary and worst-case scenarios, with cached estimates."""

    task: Task
    rows: RowSubset  # the rows of the primary scenario
    primary_sample: ObservedSample
    labelled_sample: ObservedSample
    has_predictions: bool
    has_scores: bool
    # Requirements must also hold if unanswered rows are errors, missing scores are the worst,
    # and a class that is never predicted has a precision of 0.
    worst_case_sample: ObservedSample
    has_missing_predictions: bool  # True if the worst case has more rows than the primary scenario
    has_missing_scores: bool
    _estimate_cache: dict[tuple[ObservedSample, Metric, int | None], Estimate] = field(
        default_factory=dict
    )

    @property
    def outcomes(self) -> OutcomeCounts:
        """The one-vs-rest outcome counts of each class, in the primary scenario."""
        return self.primary_sample.metric_input.table.outcomes

    @property
    def labelled_outcomes(self) -> OutcomeCounts:
        """The one-vs-rest outcome counts of each class, including unanswered rows."""
        return self.labelled_sample.metric_input.table.outcomes

    def supports_metric(self, metric: Metric) -> bool:
        """Return whether the model has the output, predictions or scores, that `metric` needs."""
        if metric is PREVALENCE and CANDIDATE not in self.rows.data.predictions:
            return True  # with no confusion matrix, it is the only record of the class sizes
        return self.has_scores if metric.measure.needs_scores else self.has_predictions

    def list_metrics(self, *, per_class: bool = False) -> list[Metric]:
        """Return the task's metrics that the model's outputs support."""
        metrics = _select_task_metrics(self.task, self.primary_sample.task, per_class)
        return list(filter(self.supports_metric, metrics))

    def estimate_metric(self, metric: Metric, of_class: int | None = None) -> Estimate:
        """Return the estimate of `metric` in the primary scenario."""
        sample = self.labelled_sample if metric is ANSWER_RATE else self.primary_sample
        return self._get_cached_estimate(sample, metric, of_class)

    @property
    def has_outcomes(self) -> bool:
        """Whether any row has an actual class."""
        return len(self.labelled_sample.contingency_table.counts) > 0

    @property
    def is_fully_answered(self) -> bool:
        """Whether no prediction is missing. A model that has only scores is not asked for any."""
        return not self.has_predictions or self.estimate_metric(ANSWER_RATE).value == 1

    def has_missing_outputs(self, metric: Metric) -> bool:
        """Return whether the worst case imputes outputs that the primary estimate excludes."""
        if metric.measure.needs_scores:
            return self.has_missing_scores
        return metric is not ANSWER_RATE and self.has_missing_predictions

    def has_distinct_worst_case(self, metric: Metric) -> bool:
        """Return whether the worst case can change the estimate of `metric`."""
        return self.has_missing_outputs(metric) or not metric.measure.uses_same_classes(
            self.primary_sample.metric_input, self.worst_case_sample.metric_input
        )

    def estimate_worst_case(self, metric: Metric, of_class: int | None = None) -> Estimate:
        """Return the estimate of `metric` in the worst-case scenario."""
        return self._get_cached_estimate(self.worst_case_sample, metric, of_class)

    def clear_estimates(self) -> None:
        self._estimate_cache.clear()

    def _get_cached_estimate(
        self, sample: ObservedSample, metric: Metric, of_class: int | None
    ) -> Estimate:
        key = sample, metric, of_class
        if key not in self._estimate_cache:
            estimate = Estimate.from_sample(metric, sample, of_class)
            if not self.has_outcomes:
                estimate = replace(estimate, undefined_reason=NO_OUTCOMES_REASON)
            self._estimate_cache[key] = estimate
        return self._estimate_cache[key]


@dataclass(frozen=True)
class _RowSelection:
    """The rows that one scenario includes."""

    prediction_rows: RowSubset  # for metrics computed from predictions
    score_rows: RowSubset | None  # for score metrics; None unless every model has scores

    @property
    def score_row_count(self) -> int:
        return self.score_rows.entry_row_count if self.score_rows else 0


@dataclass(frozen=True)
class ModelEvaluator:
    """A factory of model evaluations that applies the `unanswered` policy."""

    task_parameters: TaskParameters
    unanswered: UnansweredPolicy | None
    interval_method: IntervalMethodChoice = "default"

    def evaluate_model(self, rows: RowSubset, model: str) -> ModelEvaluation:
        return self.evaluate_models(rows, [model])[0]

    def evaluate_models(self, rows: RowSubset, models: Sequence[str]) -> list[ModelEvaluation]:
        """Evaluate `models` on the rows that they share."""
        labelled_rows = rows.labelled_rows
        task = get_task(rows.data)
        has_scores = all(self._has_scores(task, rows, model) for model in models)
        all_rows = _RowSelection(
            labelled_rows, labelled_rows.positive_weight_rows if has_scores else None
        )
        complete_rows = _select_complete_rows(labelled_rows, models, has_scores)
        primary_rows = all_rows if self.unanswered == "wrong" else complete_rows
        worst_case_rows = complete_rows if self.unanswered == "drop" else all_rows

        primary_samples = self._build_samples(primary_rows, models)
        worst_case_samples = (
            primary_samples
            if worst_case_rows == primary_rows
            else self._build_samples(worst_case_rows, models)
        )
        labelled_samples = worst_case_samples
        if worst_case_rows.prediction_rows is not labelled_rows:
            labelled_samples = self._build_samples(_RowSelection(labelled_rows, None), models)
        return [
            ModelEvaluation(
                task=task,
                rows=primary_rows.prediction_rows,
                primary_sample=_with_undefined_as_zero(primary_samples[model])
                if self.unanswered == "wrong"
                else primary_samples[model],
                labelled_sample=labelled_samples[model],
                has_predictions=model in rows.data.predictions,
                has_scores=has_scores,
                worst_case_sample=_with_undefined_as_zero(worst_case_samples[model]),
                has_missing_predictions=worst_case_rows.prediction_rows.weight_sum
                > primary_rows.prediction_rows.weight_sum,
                has_missing_scores=worst_case_rows.score_row_count > primary_rows.score_row_count,
            )
            for model in models
        ]

    def _build_samples(
        self, selection: _RowSelection, models: Sequence[str]
    ) -> dict[str, ObservedSample]:
        """Return the sample of each model on `selection`, with one shared contingency table."""
        predicting_models = [
            model for model in models if model in selection.prediction_rows.data.predictions
        ]
        table = selection.prediction_rows.build_contingency_table(predicting_models)
        design = selection.score_rows.entry_design if selection.score_rows else None
        sample_type: type[ObservedSample] = (
            LabelSample if self.task_parameters.is_multilabel else ObservedSample
        )
        samples = {}
        for model in models:
            prediction_index = predicting_models.index(model) if model in predicting_models else 0
            scored_data = (
                selection.score_rows.get_scored_data(model) if selection.score_rows else None
            )
            metric_input = MetricInput(
                self.task_parameters,
                table.get_confusion_counts(prediction_index),
                scored_data,
                scored_row_count=selection.score_row_count,
            )
            samples[model] = sample_type(
                metric_input, table, prediction_index, design, self.interval_method
            )
        return samples

    def _has_scores(self, task: Task, rows: RowSubset, model: str) -> bool:
        """Return whether `model` has scores that rank a class, and not only a confidence."""
        entries = rows.data.entries
        if entries is None or model not in entries.scores:
            return False
        column_count = entries.scores[model].values.shape[1]
        return bool(task.list_score_classes(self.task_parameters.positive_class, column_count))


@dataclass(frozen=True)
class ModelPair:
    """The candidate and a baseline, evaluated on the rows that they share."""

    candidate: ModelEvaluation
    baseline: ModelEvaluation
    rows: RowSubset  # including those that either model left unanswered

    @classmethod
    def from_rows(cls, evaluator: ModelEvaluator, rows: RowSubset, baseline: str) -> ModelPair:
        candidate_evaluation, baseline_evaluation = evaluator.evaluate_models(
            rows, [CANDIDATE, baseline]
        )
        return cls(candidate_evaluation, baseline_evaluation, rows)


@lru_cache(maxsize=2)  # every evaluation of a report has the same `parameters`
def _select_task_metrics(task: Task, parameters: TaskParameters, per_class: bool) -> list[Metric]:
    return task.select_metrics(parameters, per_class=per_class)


def _select_complete_rows(
    labelled_rows: RowSubset, models: Sequence[str], has_scores: bool
) -> _RowSelection:
    """Return the rows for which none of `models` has a missing output."""
    answered_rows = labelled_rows
    for model in models:
        answered_rows = answered_rows.select_answered(model)
    if not has_scores:
        return _RowSelection(answered_rows, None)
    scored_rows = labelled_rows.select_answered(models[0]).positive_weight_rows
    for model in models:
        scored_rows = scored_rows.select_scored(model)
    return _RowSelection(answered_rows, scored_rows)


def _with_undefined_as_zero(sample: ObservedSample) -> ObservedSample:
    """Return a copy of `sample` in which class averages count undefined values as 0."""
    return replace(sample, metric_input=replace(sample.metric_input, undefined_is_zero=True))
