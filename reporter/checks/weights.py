"""Checks for bias from row weights, cluster sizes and duplicated rows."""

import numpy as np

from reporter.analysis.effect_sizes import LARGE, MEDIUM
from reporter.arrays import MISSING, sum_by_index
from reporter.checks.base import (
    ALL_TASKS,
    BINARY,
    MULTICLASS,
    MULTILABEL,
    SINGLE_LABEL,
    Check,
    CheckResult,
)
from reporter.checks.context import CheckContext
from reporter.checks.ties import MIN_DISTINCT_SCORES, count_duplicates, get_row_ranking
from reporter.config.model_names import CANDIDATE
from reporter.formatting import format_decimal, format_percent, quote_name
from reporter.inference.intervals import BinomialProportion
from reporter.metrics.ranking import Ranking
from reporter.metrics.scored_data import ScoredData

_SCORE_STRATUM_COUNT = 20
_MIN_DUPLICATE_RATE = 0.1
_DUPLICATE_ADVICE = (
    "Duplicates make every confidence interval too narrow. Remove them, or set cluster= to the id "
    "column."
)


class WeightBiasCheck(Check):
    """Detects weights that inflate balanced accuracy.

    Weights that only restore the class proportions do not change that metric.
    """

    code = "flattering-weights"
    title = "weights that favour the model"
    tasks = SINGLE_LABEL
    needs = ("predictions", "weights")

    def run(self, context: CheckContext) -> CheckResult | None:
        data = context.analysis.data
        rows = context.analysis.overall_evaluation.rows
        weighted = context.get_estimate("balanced_accuracy")
        if data.row_counts is None or weighted.value is None:
            return None
        reference = data.reference[rows.cells]
        is_correct = data.predictions[CANDIDATE][rows.cells] == reference
        correct_counts = sum_by_index(
            reference, data.row_counts[rows.cells] * is_correct, len(data.classes)
        )
        is_present = rows.class_row_counts > 0
        unweighted = float((correct_counts[is_present] / rows.class_row_counts[is_present]).mean())
        if (
            not MEDIUM.is_reached(unweighted, weighted.value)
            or context.compute_adjusted_bounds(weighted)[0] <= unweighted
        ):
            return None
        # Two-phase weights account for the whole gain without reference to the actual class.
        if _compute_stratified_balanced_accuracy(context) > (weighted.value + unweighted) / 2:
            return CheckResult(
                "note",
                f"The weights{context.format_column_suffix('weights')} follow the model’s output, "
                f"as in a two-phase sample: balanced accuracy is {format_decimal(weighted.value)} "
                f"with them, and {format_decimal(unweighted)} without.",
                "Check that they are the inverse sampling probabilities.",
            )
        return CheckResult(
            "caution",
            f"The weights{context.format_column_suffix('weights')} favour the rows that the model "
            f"gets right: balanced accuracy is {format_decimal(weighted.value)} with them, and "
            f"{format_decimal(unweighted)} without.",
            "The result depends on them. Check that they come from how the rows were sampled.",
        )


class ClusterSizeBiasCheck(Check):
    """Detects accuracy that is inflated because correctly predicted clusters have more rows."""

    code = "flattering-repeats"
    title = "informative cluster size"
    tasks = ALL_TASKS
    needs = ("predictions", "clusters")

    def run(self, context: CheckContext) -> CheckResult | None:
        data = context.analysis.data
        rows = context.analysis.overall_evaluation.rows
        row_accuracy = context.get_value("accuracy")
        # Each cluster is given the mean weight of its rows.
        multiplicity = 1.0 if rows.cluster_multiplicity is None else rows.cluster_multiplicity
        cluster_sizes = rows.cluster_row_counts / multiplicity
        cluster_weights = rows.cluster_weights / cluster_sizes
        errors = rows.sum_errors_by_cluster(CANDIDATE) / cluster_sizes
        cluster_accuracy = max(1 - float(errors.sum() / cluster_weights.sum()), 0.0)
        if not MEDIUM.is_reached(cluster_accuracy, row_accuracy):
            return None
        interval = BinomialProportion(
            cluster_accuracy,
            float(cluster_weights.sum() ** 2 / (cluster_weights**2 / multiplicity).sum()),
        )
        row_lower_bound = context.compute_adjusted_bounds(context.get_estimate("accuracy"))[0]
        is_large = LARGE.is_reached(cluster_accuracy, row_lower_bound)
        severity = context.classify_severity(
            lambda confidence: interval(confidence)[1] < row_accuracy, is_large=is_large
        )
        if severity is None:
            return None
        return CheckResult(
            severity,
            f"Correctly classified clusters have more rows: accuracy is "
            f"{format_decimal(row_accuracy)} by row, but {format_decimal(cluster_accuracy)} with "
            f"each {quote_name(data.cluster_column, 40)} "
            "counted once.",
            "The headline metrics are by row. Check why cluster sizes differ.",
        )


class DuplicateRowsCheck(Check):
    """Detects duplicated rows, as after a faulty join or oversampling, from tied scores."""

    code = "repeated-rows"
    title = "duplicate rows"
    tasks = BINARY
    needs = ("scores",)

    def run(self, context: CheckContext) -> CheckResult | None:
        return self._check_uniform_copies(context) or self._check_partial_copies(context)

    def _check_partial_copies(self, context: CheckContext) -> CheckResult | None:
        """Detect ties among scores that are otherwise distinct."""
        data = context.analysis.data
        has_counts = (
            data.columns.get("counts") or "counts" in context.record.options.given_as_values
        )
        if data.cluster_column is not None or data.repeat or has_counts:
            return None
        ranking = get_row_ranking(context.analysis.evaluated_sample, _MIN_DUPLICATE_RATE)
        if ranking is None:
            return None
        duplicate_rate = count_duplicates(ranking) / sum(ranking.totals)
        if duplicate_rate < _MIN_DUPLICATE_RATE:
            return None
        return CheckResult(
            "caution",
            f"Rows look duplicated: about {format_percent(duplicate_rate, 0)} repeat the score and "
            "actual class of another row, although the scores are otherwise distinct.",
            _DUPLICATE_ADVICE,
        )

    def _check_uniform_copies(self, context: CheckContext) -> CheckResult | None:
        """Detect a class whose tie sizes have a common divisor, even if the scores are rounded."""
        evaluation = context.analysis.overall_evaluation
        scored_data = evaluation.primary_sample.metric_input.scored_data
        design_summary = evaluation.primary_sample.entry_design_summary
        if not (scored_data and design_summary and design_summary.design.is_simple_random):
            return None
        ranking = self._get_ranking(scored_data)
        for counts_by_score in (ranking.positives, ranking.negatives):
            if (counts_by_score == 1).any():
                continue
            counts = counts_by_score[counts_by_score > 0]
            if len(counts) < MIN_DISTINCT_SCORES:
                continue
            copy_count = int(np.gcd.reduce(counts.astype(np.int64)))
            if copy_count > 1:
                return CheckResult(
                    "caution",
                    "Rows look duplicated: within a class, the scores come in sets of "
                    f"{copy_count:,}.",
                    _DUPLICATE_ADVICE,
                )
        return None

    def _get_ranking(self, scored_data: ScoredData) -> Ranking:
        return scored_data.ranking


class MulticlassDuplicateRowsCheck(DuplicateRowsCheck):
    """Detects duplicated rows from ties in the first class's one-vs-rest scores."""

    tasks = MULTICLASS | MULTILABEL

    def _get_ranking(self, scored_data: ScoredData) -> Ranking:
        return scored_data.to_one_vs_rest(0).ranking


def _compute_stratified_balanced_accuracy(context: CheckContext) -> float:
    """Return the balanced accuracy with each weight replaced by the mean weight of its stratum.

    The strata are the predicted classes, divided by quantiles of the score if there is one.
    """
    data, rows = context.analysis.data, context.analysis.overall_evaluation.rows
    cells, row_counts, weights = (
        rows.cells,
        data.counts[rows.cells],
        data.weighted_counts[rows.cells],
    )
    score_strata = np.zeros(len(cells), np.intp)
    if (entries := data.entries) and CANDIDATE in entries.scores:
        assert entries.weight_sums is not None
        cells, weights = entries.cell_indices[rows.entries], entries.weight_sums[rows.entries]
        row_counts = entries.get_row_counts(rows.entries)
        scores = np.nan_to_num(entries.scores[CANDIDATE].values[rows.entries].max(axis=1))
        # Quantiles of the distinct scores do not depend on how the rows were aggregated.
        edges = np.quantile(np.unique(scores), np.linspace(0, 1, _SCORE_STRATUM_COUNT + 1)[1:-1])
        score_strata = np.searchsorted(edges, scores)
    reference, predicted = data.reference[cells], data.predictions[CANDIDATE][cells]
    strata = (predicted - MISSING) * _SCORE_STRATUM_COUNT + score_strata
    mean_weights = np.bincount(strata, weights) / np.bincount(strata, row_counts).clip(min=1)
    weights = mean_weights[strata] * row_counts
    class_weights = np.bincount(reference, weights)
    correct_weights = np.bincount(reference, weights * (predicted == reference))
    return float((correct_weights[class_weights > 0] / class_weights[class_weights > 0]).mean())
