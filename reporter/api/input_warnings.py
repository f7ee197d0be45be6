"""Warn about what `evaluate` excluded from the input or assumed about it."""

import numpy as np

from reporter.analysis.context import AnalysisContext
from reporter.caret.predictions import warn_about_excluded_rows, warn_about_skipped_lines
from reporter.config.model_names import CANDIDATE
from reporter.config.options import Config
from reporter.data.aggregated import AggregatedData
from reporter.errors import warn_about_input
from reporter.formatting import join_quoted_names, quote_name


def warn_about_exclusions(aggregated: AggregatedData, config: Config) -> None:
    """Warn about the rows that are excluded for a missing value."""
    excludes_unanswered = config.unanswered is None and CANDIDATE in aggregated.predictions
    warn_about_excluded_rows(aggregated, include_missing_predictions=excludes_unanswered)


def warn_about_assumptions(context: AnalysisContext, config: Config) -> None:
    """Warn about excluded rows, and about clusters or repeats that were detected."""
    aggregated, evaluation = context.data, context.overall_evaluation
    if evaluation.has_outcomes:
        warn_about_exclusions(aggregated, config)
    else:  # the PSI includes the rows that have no reference
        warn_about_skipped_lines(aggregated)
    if config.cluster is None and aggregated.cluster_column is not None:
        warn_about_input(
            f"{quote_name(aggregated.cluster_column)} was detected as the cluster column, so rows "
            "with the same value are not treated as independent; set `cluster=` to confirm the "
            "column, or `cluster=False` to disable detection"
        )
    if aggregated.repeat:
        is_detected = len(config.folds or ()) < 2
        warn_about_input(
            f"{quote_name(aggregated.repeat.column)} {'was detected as' if is_detected else 'is'} "
            "the repeat column of a repeated cross-validation, so all repeats are assumed to "
            "contain the same observations, and the confidence intervals count each observation "
            "once; set `cluster=` to an id column for narrower intervals"
            + (", or `cluster=False` to treat the rows as independent" if is_detected else "")
        )


def warn_about_single_cluster_strata(context: AnalysisContext) -> None:
    """Warn about the strata of the evaluated sample whose variance cannot be estimated."""
    strata, frame = context.data.strata, context.evaluated_sample.rows.frame
    if strata and frame and frame.single_cluster_mask.any():
        names = [strata.names[code] for code in np.flatnonzero(frame.single_cluster_mask)]
        noun = "row" if context.data.cluster_column is None else "cluster"
        warn_about_input(
            f"{quote_name(strata.column)} has only one {noun} in {join_quoted_names(names, 3)}; a "
            f"single-{noun} stratum is centred at the overall mean, which widens the confidence "
            "intervals; merge each such stratum with a similar stratum"
        )
