"""Test the candidate slices on the rows that the search did not see."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from reporter.analysis.context import AnalysisContext
from reporter.analysis.effect_sizes import SMALL, EffectSize
from reporter.analysis.rows import RowSubset
from reporter.analysis.slices.conditions import Conjunction, match_all
from reporter.analysis.slices.losses import EntryLosses
from reporter.analysis.slices.search import MIN_LOSS_RATIO, absorb_slices
from reporter.arrays import BoolArray, FloatArray, sum_by_index
from reporter.config.model_names import CANDIDATE
from reporter.data.aggregated import MIN_SLICE_SIZE
from reporter.inference.contrast import Contrast, compare_unpaired
from reporter.inference.estimates import Estimate

MIN_CLUSTER_COUNT = 5  # of a slice, in the confirmation half


def is_material(loss: float, reference_loss: float, effect_size: EffectSize = SMALL) -> bool:
    """Return whether `loss` exceeds `reference_loss` enough, both as a difference and a ratio."""
    return loss >= MIN_LOSS_RATIO * reference_loss and effect_size.is_reached(
        1 - loss, 1 - reference_loss
    )


def select_rows(losses: EntryLosses, fractions: FloatArray) -> RowSubset:
    """Return the subset that has the given fraction of the rows of each entry of `losses`."""
    data, entries = losses.rows.data, losses.rows.data.entries
    assert entries is not None
    indices, fractions = losses.entries[fractions > 0], fractions[fractions > 0]
    cells = entries.cell_indices[indices]

    def scale_values(values: FloatArray | None) -> FloatArray | None:
        if values is None:
            return None
        scaled = values.copy()
        scaled[indices] *= fractions
        return scaled

    def sum_by_cell(values: FloatArray | None) -> FloatArray:
        return sum_by_index(cells, None if values is None else values[indices], len(data.reference))

    if (fractions < 1).any():
        row_counts, multiplicity = scale_values(entries.row_counts), entries.cluster_multiplicity
        assert row_counts is not None
        if multiplicity is not None and entries.cluster_codes is not None:
            multiplicity, codes = multiplicity.copy(), entries.cluster_codes[indices]
            multiplicity[codes] = (multiplicity[codes] * fractions).round()
        entries = replace(
            entries,
            row_counts=row_counts.round(),
            weight_sums=scale_values(entries.weight_sums),
            squared_weight_sums=scale_values(entries.squared_weight_sums),
            cluster_multiplicity=multiplicity,
        )
    is_weighted = entries.weight_sums is not None
    data = replace(
        data,
        entries=entries,
        row_counts=sum_by_cell(entries.row_counts),
        weight_sums=sum_by_cell(entries.weight_sums) if is_weighted else None,
        squared_weight_sums=sum_by_cell(entries.squared_weight_sums) if is_weighted else None,
    )
    return replace(losses.rows, data=data, cells=np.flatnonzero(data.counts), entries=indices)


@dataclass(frozen=True, eq=False)
class SliceTest:
    """A candidate slice, compared with its complement within the confirmation half."""

    context: AnalysisContext
    losses: EntryLosses
    fractions: FloatArray  # of each entry's rows, in the confirmation half
    conditions: Conjunction
    test_count: int  # the number of candidates, for the Bonferroni correction

    @cached_property
    def mask(self) -> BoolArray:
        return match_all(self.conditions, self.losses.entries)

    @cached_property
    def rows(self) -> RowSubset:
        """The slice's rows in the confirmation half."""
        return select_rows(self.losses, self.fractions * self.mask)

    @cached_property
    def estimate(self) -> Estimate:
        return self._estimate_loss(self.rows)

    @cached_property
    def loss(self) -> float:
        return self.compute_mean(self.losses.losses, self.mask)

    @cached_property
    def complement_loss(self) -> float:
        return self.compute_mean(self.losses.losses, ~self.mask)

    @cached_property
    def contrast(self) -> Contrast | None:
        """The slice's loss minus its complement's, or None if either has no interval."""
        complement = self._estimate_loss(select_rows(self.losses, self.fractions * ~self.mask))
        first, second = self.estimate.interval_estimate, complement.interval_estimate
        return compare_unpaired(first, second) if first and second else None

    def compute_mean(self, values: FloatArray, mask: BoolArray) -> float:
        """Return the weighted mean of `values` in `mask` and the confirmation half, or NaN."""
        weights = self._weights[mask]
        return float(np.average(values[mask], weights=weights)) if weights.any() else math.nan

    def is_nested(self, other: SliceTest) -> bool:
        """Return whether most rows of the smaller slice are in the larger one."""
        counts = self.losses.row_counts
        smaller_count = min(counts[self.mask].sum(), counts[other.mask].sum())
        return bool(counts[self.mask & other.mask].sum() > smaller_count / 2)

    def is_confirmed(self, alpha: float) -> bool:
        """Return whether the slice is large enough, and materially worse than its complement."""
        return (
            int(self.losses.row_counts[self.mask].sum()) >= MIN_SLICE_SIZE
            and is_material(self.loss, self.complement_loss)
            and (self.rows.cluster_count or self.rows.row_count) >= MIN_CLUSTER_COUNT
            and self.contrast is not None
            and self.contrast.compute_bounds(1 - alpha / self.test_count)[0] > 0
        )

    def exceeds_baseline(
        self, baseline: FloatArray, alpha: float, effect_size: EffectSize = SMALL
    ) -> bool:
        """Return whether the slice's loss is significantly and materially above `baseline`.

        A baseline is fitted to all rows, so the slice's own excess raises it. For the size of the
        effect, scaling by the complement's observed/expected ratio removes that bias.
        """
        expected = self.compute_mean(baseline, self.mask)
        complement_expected = self.compute_mean(baseline, ~self.mask)
        scaled = expected * (
            self.complement_loss / complement_expected if complement_expected else 1
        )
        lower, _ = self.estimate.compute_bounds(1 - alpha / self.test_count)
        return lower > max(expected, scaled) and is_material(self.loss, scaled, effect_size)

    def absorb_others(self, baseline: FloatArray, tests: Sequence[SliceTest]) -> FloatArray:
        """Return `baseline` with the excess loss of each of the other `tests` absorbed."""
        masks = [test.mask for test in tests if test is not self]
        return absorb_slices(baseline, self.losses.losses, self._weights, masks)

    @cached_property
    def _weights(self) -> FloatArray:
        return self.losses.weights * self.fractions

    def _estimate_loss(self, rows: RowSubset) -> Estimate:
        evaluation = self.context.evaluator.evaluate_model(rows, CANDIDATE)
        return evaluation.estimate_metric(self.losses.metric)


def remove_redundant_slices(
    tests: Sequence[SliceTest], baselines: Sequence[FloatArray], alpha: float
) -> list[SliceTest]:
    """Drop each slice, from the last to the first, whose excess the remaining slices explain."""
    remaining = list(tests)
    for test in reversed(tests):
        if len(remaining) > 1 and not any(
            test.exceeds_baseline(test.absorb_others(baseline, remaining), alpha)
            for baseline in baselines
        ):
            remaining.remove(test)
    return remaining
