"""The F-beta score, in which recall has `beta` times the weight of precision."""

from functools import lru_cache

from reporter.metrics.confusion_counts import ClassVector, OutcomeCounts
from reporter.metrics.count_measures import ClassAverage, ClassProportion
from reporter.metrics.inputs import MetricInput
from reporter.metrics.measure import InfluenceFunction, Measure
from reporter.metrics.value import MetricValue, build_ratio_value

_UNDEFINED_REASON = "this class neither occurs nor is predicted"


def compute_f_beta_terms(
    outcomes: OutcomeCounts, beta: float | None
) -> tuple[ClassVector, ClassVector]:
    """Return the numerator and the denominator of F-beta."""
    assert beta is not None
    numerator = (1 + beta**2) * outcomes.tp
    return numerator, numerator + beta**2 * outcomes.fn + outcomes.fp


class FBeta(Measure):
    """The F-beta score of one class against the rest."""

    per_class = True
    supports_batches = True

    def compute(self, metric_input: MetricInput) -> MetricValue:
        outcomes = metric_input.outcomes
        terms = compute_f_beta_terms(outcomes, metric_input.task.beta)
        return build_ratio_value(*terms, outcomes.actual + outcomes.fp, _UNDEFINED_REASON)

    def compute_influence(self, metric_input: MetricInput) -> InfluenceFunction:
        estimate, total = self.get_estimate(metric_input), self.get_denominator(metric_input)

        def compute_influences(indicators: OutcomeCounts) -> ClassVector:
            numerator, denominator = compute_f_beta_terms(indicators, metric_input.task.beta)
            return (numerator - estimate * denominator) / total

        # A pseudo-observation is correct or incorrect with equal probability.
        pseudo_squares = (compute_influences(metric_input.outcome_indicators) ** 2).mean(axis=0)
        return InfluenceFunction(compute_influences(metric_input.cell_indicators), pseudo_squares)


class MacroFBeta(Measure):
    """The unweighted mean of F-beta over the classes."""

    supports_batches = True

    def compute(self, metric_input: MetricInput) -> MetricValue:
        return _build_class_average(metric_input.task.beta).evaluate(metric_input)

    def compute_influence(self, metric_input: MetricInput) -> InfluenceFunction:
        return _build_class_average(metric_input.task.beta).compute_influence(metric_input)

    def uses_same_classes(self, first: MetricInput, second: MetricInput) -> bool:
        return _build_class_average(first.task.beta).uses_same_classes(first, second)


@lru_cache(maxsize=1)  # `MetricInput.value_cache` is keyed by the measure's identity
def _build_class_average(beta: float | None) -> ClassAverage:
    return ClassAverage(ClassProportion(lambda outcomes: compute_f_beta_terms(outcomes, beta)))
