"""The errors that the candidate's own output predicts, by indirect standardization.

Under one threshold, error rates follow the distribution of risk, so they differ between subgroups
even if the scores are the true probabilities. A subgroup is served worse only if it has more errors
than other observations with the same scores.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from reporter.analysis.context import AnalysisContext
from reporter.analysis.partitions import Subgroup
from reporter.arrays import MISSING, BoolArray, FloatArray, IndexArray, sum_by_index
from reporter.config.model_names import CANDIDATE
from reporter.inference.isotonic import fit_isotonic_proportions
from reporter.metrics.batching import divide
from reporter.metrics.ranking import Ranking
from reporter.metrics.scored_data import ScoredData


@dataclass(frozen=True, eq=False)
class ErrorModel:
    """The expected errors of any subgroup of the evaluated sample, computed on demand.

    The scores are recalibrated on the whole sample by isotonic regression, so they need not be
    probabilities. For a row without a score, the predicted class serves as a coarse score.
    """

    context: AnalysisContext
    _cell_error_cache: dict[int | None, FloatArray] = field(default_factory=dict, init=False)

    def sum_expected_errors(self, subgroup: Subgroup, class_index: int | None) -> float:
        """Return the expected weight of the false negatives of `class_index` in `subgroup`.

        With three or more classes, `class_index` may be None for the errors of all classes.
        """
        if class_index not in self._cell_error_cache:
            self._cell_error_cache[class_index] = self._compute_cell_errors(class_index)
        return float(self._cell_error_cache[class_index][subgroup.evaluation.rows.cells].sum())

    def compute_expected_auc(self, subgroup: Subgroup) -> float | None:
        """Return the ROC AUC that a single score predicts in `subgroup`, or None if undefined."""
        scored_data = subgroup.evaluation.primary_sample.metric_input.scored_data
        if scored_data is None or not self.context.task.has_single_score:
            return None
        steps = scored_data.steps
        weights = steps.positives + steps.negatives
        positives = weights * np.interp(steps.scores, *self._calibration_curve)
        expected = Ranking.from_sorted(steps.scores, positives, weights - positives)
        pair_weight = expected.totals[0] * expected.totals[1]
        if not pair_weight > 0:
            return None
        return float(expected.count_concordant_pairs() / pair_weight)

    @cached_property
    def _calibration_curve(self) -> tuple[FloatArray, FloatArray]:
        """The single score in ascending order, and the fitted probability of the positive class."""
        scored_data = self.context.overall_evaluation.primary_sample.metric_input.scored_data
        assert scored_data is not None
        steps = scored_data.steps
        weights = steps.positives + steps.negatives
        return steps.scores[::-1], fit_isotonic_proportions(steps.positives[::-1], weights[::-1])

    def _compute_cell_errors(self, class_index: int | None) -> FloatArray:
        """Return the expected weight of the errors in each cell."""
        data, evaluation = self.context.data, self.context.overall_evaluation
        weights = np.zeros(len(data.reference))
        weights[evaluation.rows.cells] = data.weighted_counts[evaluation.rows.cells]
        predictions = data.get_predictions(CANDIDATE)
        is_error = data.reference != predictions
        if class_index is not None:
            is_error &= data.reference == class_index
        codes, code_count = predictions - MISSING, len(data.classes) + 1
        error_rates: FloatArray = divide(
            sum_by_index(codes, weights * is_error, code_count),
            sum_by_index(codes, weights, code_count),
        )[codes]
        if not evaluation.has_scores:
            return weights * error_rates
        rows = evaluation.rows.positive_weight_rows.select_scored(CANDIDATE)
        if (scored_data := rows.get_scored_data(CANDIDATE)) is None:
            return weights * error_rates

        assert data.entries is not None
        cells = data.entries.cell_indices[rows.entries]
        entry_weights = np.ones(len(cells)) if scored_data.weights is None else scored_data.weights
        ranks = _rank_scores(scored_data, class_index)
        rank_weights = np.bincount(ranks, entry_weights)

        def fit_probability(cell_mask: BoolArray) -> FloatArray:
            return fit_isotonic_proportions(
                np.bincount(ranks, entry_weights * cell_mask[cells]), rank_weights
            )

        if class_index is None:
            rank_error_rates = 1 - fit_probability(~is_error)
        else:
            # The decision is fitted too, so that the scores do not explain the errors of
            # predictions that depart from them.
            risk = fit_probability(data.reference == class_index)
            rank_error_rates = risk * (1 - fit_probability(predictions == class_index))
        scored_errors = sum_by_index(cells, entry_weights * rank_error_rates[ranks], len(weights))
        unscored_weights = (weights - sum_by_index(cells, entry_weights, len(weights))).clip(0)
        return scored_errors + unscored_weights * error_rates


def _rank_scores(scored_data: ScoredData, class_index: int | None) -> IndexArray:
    """Return the dense rank of each entry's score for `class_index`, or of its highest score."""
    if scored_data.positive_class is None:
        values = scored_data.values
        scores = values.max(axis=1) if class_index is None else values[:, class_index]
        return np.unique(scores, return_inverse=True)[1]
    step_count = len(scored_data.steps.scores)  # the cached steps avoid another sort
    ranks = (scored_data.step_indices % step_count).astype(np.intp)
    return step_count - 1 - ranks if class_index == scored_data.positive_class else ranks
