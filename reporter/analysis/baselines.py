"""The comparison with one baseline, as requirements and checks use it."""

from dataclasses import dataclass
from functools import cached_property

from reporter.analysis.context import AnalysisContext
from reporter.analysis.differences import (
    Difference,
    DifferenceScenarios,
    compare_model_pair,
    compare_with_baseline,
    describe_class_size_mismatch,
)
from reporter.analysis.model_evaluation import ModelPair
from reporter.analysis.partitions import Subgroup
from reporter.analysis.rows import RowSubset
from reporter.metrics.catalog import Metric
from reporter.schema.results import Result


@dataclass(frozen=True)
class BaselineComparison:
    """The comparison of the candidate with a baseline model or a stored report."""

    context: AnalysisContext
    name: str
    pair: ModelPair | None  # None for a stored report
    group: str | None = None

    def restrict_to_subgroup(self, subgroup: Subgroup) -> BaselineComparison:
        """Return the same comparison on the rows of `subgroup`."""
        pair = ModelPair.from_rows(self.context.evaluator, subgroup.rows, self.name)
        return BaselineComparison(self.context, self.name, pair, subgroup.name)

    def has_metric(self, metric: Metric, of_class: int | None = None) -> bool:
        """Return whether both models have a result for `metric` and `of_class`."""
        if not self.context.overall_evaluation.supports_metric(metric):
            return False
        if self.pair:
            return self.pair.baseline.supports_metric(metric)
        has_outcomes = self.context.stored_reports[self.name].metadata.has_outcomes
        return has_outcomes and self._find_stored_result(metric, of_class) is not None

    def has_stored_exclusions(self, metric: Metric, of_class: int | None = None) -> bool:
        """Return whether this is a stored report whose estimate excludes its unanswered rows."""
        stored_result = None if self.pair else self._find_stored_result(metric, of_class)
        return bool(stored_result and stored_result.of_all)

    @cached_property
    def has_same_class_sizes(self) -> bool:
        """Whether the class sizes are equal, which only a stored report can violate."""
        stored_report = self.context.stored_reports.get(self.name)
        return not (
            stored_report and describe_class_size_mismatch(stored_report.metadata, self.context)
        )

    def compute_differences(
        self, metric: Metric, of_class: int | None = None
    ) -> DifferenceScenarios:
        """Return the candidate minus the baseline in `metric`, in each scenario."""
        if self.pair:
            return compare_model_pair(self.pair, metric, of_class)
        return compare_with_baseline(self.context, self.name, metric, of_class)

    def compute_difference_on_baseline_rows(
        self, metric: Metric, of_class: int | None = None
    ) -> Difference | None:
        """Return the worst-case difference on the rows for which the baseline has an output.

        Over all rows, the baseline's missing outputs would offset the candidate's. The result is
        None unless both models have missing outputs.
        """
        pair = self._scored_pair if metric.measure.needs_scores else self._answered_pair
        if pair is None:
            return None
        paired_differences = compare_model_pair(pair, metric, of_class)
        return paired_differences.worst_case if paired_differences.has_missing_outputs else None

    def _find_stored_result(self, metric: Metric, of_class: int | None) -> Result | None:
        context = self.context
        return context.stored_reports[self.name].find_result(metric, of_class, context.data)

    @cached_property
    def _answered_pair(self) -> ModelPair | None:
        if self.pair is None:
            return None
        return self._restrict_pair(
            self.pair, self.pair.rows.labelled_rows.select_answered(self.name)
        )

    @cached_property
    def _scored_pair(self) -> ModelPair | None:
        if self.pair is None or not self.pair.baseline.has_scores:
            return None
        return self._restrict_pair(self.pair, self.pair.rows.labelled_rows.select_scored(self.name))

    def _restrict_pair(self, pair: ModelPair, rows: RowSubset) -> ModelPair | None:
        """Return the pair on `rows`, or None if no row is excluded or `unanswered` is set."""
        if self.context.evaluator.unanswered is not None or rows is pair.rows.labelled_rows:
            return None
        return ModelPair.from_rows(self.context.evaluator, rows, self.name)


def build_baseline_comparisons(context: AnalysisContext) -> list[BaselineComparison]:
    """Return a comparison for each baseline, on the evaluated sample."""
    return [
        BaselineComparison(context, name, context.evaluated_sample.pairs.get(name))
        for name in context.baseline_names
    ]
