"""The influence function of any formula of the outcome counts, by the delta method.

Derivatives come from complex-step differentiation: the imaginary part of f(x + ih) is h f'(x), to
full precision.
"""

from collections.abc import Callable

import numpy as np

from reporter.arrays import MISSING
from reporter.metrics.batching import Batched, add_group_axis
from reporter.metrics.confusion_counts import ClassVector, ConfusionCounts, OutcomeCounts
from reporter.metrics.label_counts import LabelCounts
from reporter.metrics.measure import InfluenceFunction

RatioFormula = Callable[[OutcomeCounts], tuple[ClassVector, ClassVector]]
_COMPLEX_STEP = 1e-30


def total(per_class: ClassVector) -> ClassVector:
    """Return the sum over classes. A complex step keeps a separate derivative for each class."""
    if np.iscomplexobj(per_class):
        return per_class.real.sum(axis=1, keepdims=True) + 1j * per_class.imag
    return per_class.sum(axis=0)  # a second axis is that of groups or of candidate thresholds


def compute_formula_influence(formula: RatioFormula, table: ConfusionCounts) -> InfluenceFunction:
    """Return the influence of each cell of `table` on the ratio that `formula` returns."""
    if isinstance(table, LabelCounts):
        return table.compute_influence(formula, is_pooled=False)
    tp, fp, fn, tn, unanswered = _compute_partial_derivatives(formula, table)
    # An observation is a true negative of every class but its true and predicted classes.
    correct = tn.sum(axis=0) - tn + tp
    false_negative_terms = tn.sum(axis=0) - tn + fn
    false_positive_terms = fp - tn
    is_unanswered = add_group_axis(table.prediction == MISSING, table.counts)
    prediction_terms = np.where(
        is_unanswered, unanswered[table.reference], false_positive_terms[table.prediction]
    )
    incorrect = false_negative_terms[table.reference] + prediction_terms
    is_correct = add_group_axis(table.reference == table.prediction, table.counts)
    influences = np.where(is_correct, correct[table.reference], incorrect)

    is_present = table.outcomes.actual + table.outcomes.predicted > 0
    is_present |= is_present.sum(axis=0) < 2
    present_count = is_present.sum(axis=0)
    incorrect_squares = _compute_off_diagonal_mean_square(
        false_negative_terms, false_positive_terms * is_present, present_count - 1
    )
    return InfluenceFunction(
        influences,
        is_present * compute_pseudo_squares(correct**2, incorrect_squares, table, present_count),
    )


def compute_pseudo_squares(
    correct: ClassVector, incorrect: ClassVector, table: ConfusionCounts, class_count: Batched
) -> ClassVector:
    """Return the expected squared influence of a pseudo-observation of each true class.

    `correct` and `incorrect` are the squared influences of such predictions. With two classes, both
    are equally probable. With more, the probability of an error tends to the observed error rate;
    otherwise 1,000 classes would add 500 pseudo-errors.
    """
    error_rate = table.outcomes.fn.sum(axis=0) / table.total
    error_probability = error_rate + (0.5 - error_rate) * 2 / class_count
    return (1 - error_probability) * correct + error_probability * incorrect


def _compute_partial_derivatives(formula: RatioFormula, table: ConfusionCounts) -> ClassVector:
    """Return the partial derivatives, with a row for each outcome and a column for each class."""
    outcomes = table.outcomes
    step = _COMPLEX_STEP * table.total
    counts = outcomes.tp, outcomes.fp, outcomes.fn, outcomes.tn, outcomes.unanswered_positives
    perturbations = 1j * step * add_group_axis(np.eye(len(counts))[:, :, None], table.counts)
    perturbed = OutcomeCounts(
        *(count + perturbation for count, perturbation in zip(counts, perturbations, strict=True))
    )
    numerator, denominator = formula(perturbed)
    return np.broadcast_to(
        np.imag(numerator / denominator) / step, (len(counts), *outcomes.tp.shape)
    )


def _compute_off_diagonal_mean_square(
    row_terms: ClassVector, column_terms: ClassVector, other_class_count: Batched
) -> ClassVector:
    """Return, for each class i, the mean of (row_terms[i] + column_terms[j])² over j ≠ i."""
    mean = (column_terms.sum(axis=0) - column_terms) / other_class_count
    mean_square = ((column_terms**2).sum(axis=0) - column_terms**2) / other_class_count
    return (row_terms**2 + 2 * row_terms * mean + mean_square).clip(0)
