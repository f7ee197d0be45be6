"""Search for weak slices, confirm them, and build their part of the record."""

from collections.abc import Sequence

import numpy as np

from reporter.analysis.context import AnalysisContext
from reporter.analysis.effect_sizes import LARGE, MEDIUM, SERIOUS_ALPHA
from reporter.analysis.slices.confirmation import (
    SliceTest,
    is_material,
    remove_redundant_slices,
    select_rows,
)
from reporter.analysis.slices.holdout import draw_search_fractions
from reporter.analysis.slices.losses import compute_entry_losses
from reporter.analysis.slices.search import SliceSearch
from reporter.arrays import combine_keys
from reporter.errors import InputError
from reporter.formatting import quote_name
from reporter.inference.association import compute_independence_p_value
from reporter.schema.slices import GapSize, Slice, SliceSummary


def summarize_slices(context: AnalysisContext) -> SliceSummary:
    """Return the slices that one half of the evaluated rows suggests and the other confirms."""
    data = context.data
    assert data.entries is not None
    if data.repeat:
        raise InputError(
            f"`slice_features=` must keep the rows of an observation together, but the repeats in "
            f"{quote_name(data.repeat.column)} have no id; set `cluster=` to the observation's id "
            "column, or select one repeat with `where=`"
        )
    features = data.entries.features
    if reference_names := {item.name for item in features} & {*data.columns.get("reference", ())}:
        raise InputError(
            f"`slice_features=` contains {quote_name(min(reference_names))}, the actual class, "
            "whose errors the report already gives by class; remove that column"
        )
    if not context.overall_evaluation.rows.row_count:
        raise InputError(
            "`slice_features=` requires actual classes, but the evaluated sample has none; set "
            "`judge=` to another sample, or omit `slice_features=`"
        )
    losses = compute_entry_losses(context)
    search_fractions = draw_search_fractions(losses)
    baselines = [np.ones(len(losses.entries))]
    if losses.expected_losses is not None:  # first, so that explained slices mask no other
        baselines.insert(0, losses.expected_losses)
    candidates = []
    if search_fractions.any():
        candidates = SliceSearch(features, losses, search_fractions).find_candidates(baselines)

    fractions = 1 - search_fractions
    tests = [SliceTest(context, losses, fractions, item, len(candidates)) for item in candidates]
    tests = [test for test in tests if test.is_confirmed(context.alpha)]
    tests = remove_redundant_slices(tests, baselines, context.alpha)
    confirmation_rows = select_rows(losses, fractions)
    return SliceSummary(
        metric=losses.metric.key,
        columns=tuple(feature.name for feature in features),
        unusable_columns=tuple(feature.name for feature in features if not feature.is_usable),
        search_count=int(losses.row_counts.sum()) - confirmation_rows.row_count,
        confirmation_count=confirmation_rows.row_count,
        confirmation_cluster_count=confirmation_rows.cluster_count,
        candidate_count=len(candidates),
        slices=tuple(_rank_slices(tests)),
    )


def _rank_slices(tests: Sequence[SliceTest]) -> list[Slice]:
    """Return the slices, the weakest first and those that the scores explain last.

    The latter are all regions near the threshold, so of two that are mostly nested, one suffices.
    """
    slices = {test: _build_slice(test, tests) for test in tests}
    ranked = sorted(tests, key=lambda test: (slices[test].is_explained, -round(test.loss, 9)))
    listed: list[SliceTest] = []
    for test in ranked:
        if not any(slices[other].is_explained and test.is_nested(other) for other in listed):
            listed.append(test)
    return [slices[test] for test in listed]


def _build_slice(test: SliceTest, tests: Sequence[SliceTest]) -> Slice:
    losses, alpha = test.losses, test.context.alpha
    strict_alpha = min(alpha, SERIOUS_ALPHA)
    expected_loss, is_explained = None, False
    is_large = is_material(test.loss, test.complement_loss, LARGE) and test.is_confirmed(
        strict_alpha
    )
    if losses.expected_losses is not None:
        expected_loss = test.compute_mean(losses.expected_losses, test.mask)
        is_explained = not (
            test.exceeds_baseline(losses.expected_losses, alpha)
            and test.exceeds_baseline(test.absorb_others(losses.expected_losses, tests), alpha)
        )
        is_large = is_large and test.exceeds_baseline(losses.expected_losses, strict_alpha, LARGE)
    gap: GapSize = "medium" if is_material(test.loss, test.complement_loss, MEDIUM) else "small"
    lower, upper = test.estimate.compute_bounds(test.context.confidence)
    assert test.contrast is not None and test.estimate.value is not None
    return Slice(
        condition=" and ".join(condition.format_text() for condition in test.conditions),
        count=int(losses.row_counts[test.mask].sum()),
        proportion=float(losses.weights[test.mask].sum() / losses.weights.sum()),
        confirmation_count=test.rows.row_count,
        estimate=test.estimate.value,
        lower=lower,
        upper=upper,
        rest=test.complement_loss,
        expected=expected_loss,
        p_value=min(test.contrast.compute_p_value() * test.test_count, 1.0),
        gap="large" if is_large else gap,
        is_explained=is_explained,
        has_risk_factor=expected_loss is None and _has_risk_factor(test),
    )


def _has_risk_factor(test: SliceTest) -> bool:
    """Return whether the actual class depends on the slice's columns, by Pearson's χ² test.

    Without scores, that is the only evidence that the distribution of risk differs in the slice.
    """
    losses, data = test.losses, test.losses.rows.data
    assert data.entries is not None
    features = [condition.feature for condition in test.conditions]
    bins, _ = combine_keys(
        [feature.codes[losses.entries] for feature in features],
        [feature.code_count for feature in features],
    )
    classes = data.reference[data.entries.cell_indices[losses.entries]]
    return compute_independence_p_value(bins, classes, losses.row_counts) < SERIOUS_ALPHA
