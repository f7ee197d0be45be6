"""Thresholds of practical significance, as any loss is significant with millions of rows."""

from dataclasses import dataclass

from reporter.metrics.batching import Batched, select

# A report runs about ten test families, and the target for false serious findings is 10%.
SERIOUS_ALPHA = 0.01


@dataclass(frozen=True)
class EffectSize:
    """A minimum decrease in a metric whose optimum is 1.

    A smaller minimum applies if the error rate at least doubles: 0.99 to 0.97 triples it.
    """

    min_difference: float
    min_difference_if_errors_double: float

    def is_reached(self, value: Batched, reference_value: Batched) -> Batched:
        """Return whether `value` is below `reference_value` by at least this effect size."""
        is_error_rate_doubled = 1 - value >= 2 * (1 - reference_value)
        return reference_value - value >= select(
            is_error_rate_doubled, self.min_difference_if_errors_double, self.min_difference
        )


SMALL = EffectSize(0.02, min_difference_if_errors_double=0.005)
MEDIUM = EffectSize(0.05, min_difference_if_errors_double=0.02)
LARGE = EffectSize(0.1, min_difference_if_errors_double=0.05)
