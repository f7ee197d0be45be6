"""The data that checks inspect, with helpers for significance tests and message text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from msgspec import structs

from reporter.analysis.context import AnalysisContext, build_context
from reporter.analysis.effect_sizes import SERIOUS_ALPHA
from reporter.analysis.headline import select_default_headline
from reporter.analysis.scores import summarize_scores
from reporter.analysis.subgroup_gaps import SubgroupGap
from reporter.arrays import BoolArray, FloatArray
from reporter.config.model_names import CANDIDATE
from reporter.formatting import join_quoted_names, quote_name
from reporter.inference.estimates import Estimate
from reporter.metrics.catalog import METRICS_BY_KEY, Metric
from reporter.metrics.confusion_counts import OutcomeCounts
from reporter.metrics.names import format_inline_name
from reporter.schema.record import Record
from reporter.schema.verdicts import Severity

MAX_LISTED_ITEMS = 3  # classes, groups or metrics in one sentence

type InputName = Literal[
    "table", "predictions", "scores", "weights", "clusters", "costs", "baselines", "samples",
    "groups", "periods", "grades",
]  # fmt: skip


@dataclass(frozen=True)
class CheckContext:
    """The analysis, the record and the significant group gaps of one report."""

    analysis: AnalysisContext
    record: Record  # complete except for its findings
    group_gaps: Sequence[SubgroupGap]

    @cached_property
    def inputs(self) -> frozenset[InputName]:
        """The optional inputs that are present, which a check can list in `needs`."""
        data = self.analysis.data
        is_present: dict[InputName, bool] = {
            "table": data.origin.table is not None,
            "predictions": CANDIDATE in data.predictions,
            "scores": data.entries is not None and CANDIDATE in data.entries.scores,
            "weights": data.weight_sums is not None,
            "clusters": data.cluster_column is not None,
            "costs": self.analysis.task_parameters.costs is not None,
            "baselines": bool(self.analysis.baseline_names),
            "samples": data.sample is not None,
            "groups": bool(data.groups),
            "grades": data.grades is not None,
            "periods": data.period is not None,
        }
        return frozenset(name for name in is_present if is_present[name])

    @property
    def default_context(self) -> CheckContext:
        """This context with the default `unanswered` policy, which imputes no worst-case score."""
        rows, judged = self.record.rows, self.record.judged
        has_missing_values = judged.unanswered or rows.without_score or rows.without_baseline_score
        if self.analysis.evaluator.unanswered is None or not has_missing_values:
            return self
        return self._recomputed_default_context

    @cached_property
    def _recomputed_default_context(self) -> CheckContext:
        analysis, record = self.analysis, self.record
        analysis = build_context(
            analysis.data,
            replace(analysis.evaluator, unanswered=None),
            analysis.confidence,
            baselines=list(analysis.evaluated_sample.pairs),
            judge=analysis.evaluated_sample.key.sample,
        )
        scores = summarize_scores(analysis, record.threshold)
        return replace(self, analysis=analysis, record=structs.replace(record, scores=scores))

    @property
    def outcomes(self) -> OutcomeCounts:
        return self.analysis.overall_evaluation.outcomes

    @cached_property
    def effective_class_sizes(self) -> FloatArray:
        """The effective sample size of each actual class; infinite for a table of proportions."""
        design_summary = (
            self.analysis.overall_evaluation.primary_sample.contingency_table.class_summary
        )
        if design_summary is None:
            return np.asarray(np.where(self.outcomes.actual > 0, np.inf, 0))
        return np.asarray(design_summary.effective_cluster_counts.round(6))

    @cached_property
    def headline_keys(self) -> list[str]:
        """The keys of the default headline, so that `headline=` changes no finding."""
        return [metric.key for metric in select_default_headline(self.analysis.overall_evaluation)]

    @property
    def auc_metric(self) -> Metric:
        return METRICS_BY_KEY[self.analysis.task.auc_key]

    @property
    def summary_metric(self) -> Metric:
        return METRICS_BY_KEY[self.analysis.task.summary_key]

    def get_estimate(self, key: str, class_index: int | None = None) -> Estimate:
        return self.analysis.overall_evaluation.estimate_metric(METRICS_BY_KEY[key], class_index)

    def get_value(self, key: str) -> float:
        """Return the point estimate of the metric `key`, or 0 if it is undefined."""
        return self.get_estimate(key).value or 0.0

    def compute_adjusted_bounds(
        self, estimate: Estimate, test_count: int = 1
    ) -> tuple[float, float]:
        """Return the confidence bounds of `estimate`, Bonferroni-adjusted for `test_count`."""
        return compute_bounds(estimate, 1 - self.analysis.alpha / test_count)

    def classify_severity(
        self, is_significant: Callable[[float], bool], *, is_large: bool, test_count: int = 1
    ) -> Severity | None:
        """Return the severity of an effect, or None if it is not statistically significant.

        `is_significant` takes a confidence level, which is Bonferroni-adjusted for `test_count`. A
        serious effect must be large, and also significant at `SERIOUS_ALPHA`.
        """
        if not is_significant(1 - self.analysis.alpha / test_count):
            return None
        strict_confidence = 1 - min(self.analysis.alpha, SERIOUS_ALPHA) / test_count
        return select_severity(is_large and is_significant(strict_confidence))

    def format_class_name(self, class_index: int) -> str:
        return quote_name(self.analysis.classes[class_index], 40)

    def format_class_names(self, class_mask: BoolArray, is_serious: BoolArray | None = None) -> str:
        """List the classes in `class_mask`, with those in `is_serious` before any truncation."""
        indices = np.flatnonzero(class_mask)
        if is_serious is not None:
            indices = indices[np.argsort(~is_serious[indices], kind="stable")]
        return join_quoted_names(
            (self.analysis.classes[index] for index in indices), MAX_LISTED_ITEMS
        )

    def format_metric_name(self, metric: Metric, class_index: int | None = None) -> str:
        """Return the name of `metric` for use mid-sentence. Only recall takes `class_index`."""
        if class_index is not None:
            return f"the recall of {self.format_class_name(class_index)}"
        return format_inline_name(metric.name)

    def format_column_suffix(self, option: str) -> str:
        """Return a suffix such as ' in ‘score’', or '' unless `option` has one named column."""
        column_names = self.analysis.data.columns.get(option, [])
        return f" in {quote_name(column_names[0], 40)}" if len(column_names) == 1 else ""


def compute_bounds(estimate: Estimate, confidence: float) -> tuple[float, float]:
    """Return the confidence bounds of `estimate` at the level `confidence`.

    A table of proportions has no sample size, so both bounds equal the estimate. If the
    interval is undefined, as with a single cluster, the bounds are the metric's range.
    """
    assert estimate.value is not None
    if estimate.design_summary is None:
        return estimate.value, estimate.value
    return estimate.metric.range if estimate.reason else estimate.compute_bounds(confidence)


def select_severity(is_serious: bool | np.bool_) -> Severity:
    return "serious" if is_serious else "caution"
