"""The variance and degrees of freedom of a domain of a stratified one-stage cluster sample.

A domain is a subset of a sample's rows, such as a group or a class. With n clusters in a stratum
of the whole sample, the stratum adds n / (n − 1) × Σt² − (Σt)² / (n − 1) to the variance, where t
is a cluster's total of weight × influence within the domain. This is the with-replacement
estimator of R's `survey` package.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from reporter.arrays import (
    BoolArray,
    FloatArray,
    IndexArray,
    group_indices_by_code,
    renumber_codes,
    sum_by_index,
)
from reporter.inference.designs import ClusterDesign, IndependentDesign, SamplingDesign
from reporter.metrics.batching import (
    Batched,
    maximum,
    select,
    sum_items,
    sum_products,
    take_items,
    to_float,
)
from reporter.metrics.scored_data import find_unique_by_group

# A variance below this fraction of the terms that cancel in it is floating-point error.
_CANCELLATION_TOLERANCE = 1e-11


@dataclass(frozen=True, eq=False)
class SamplingFrame:
    """The number of clusters in each stratum of a whole sample. Its domains share one instance.

    A stratum with one cluster is centered at the overall mean, which is conservative. This is
    `survey.lonely.psu = "adjust"`.
    """

    cluster_counts: FloatArray  # one element if the sample is not stratified

    @property
    def single_cluster_mask(self) -> BoolArray:
        return (self.cluster_counts > 0) & (self.cluster_counts < 2)

    @cached_property
    def centering_factors(self) -> FloatArray:
        """Each stratum's 1 / (n − 1), or 0 if it has one cluster."""
        return np.where(self.cluster_counts >= 2, 1 / (self.cluster_counts - 1).clip(1), 0.0)

    @cached_property
    def bessel_factors(self) -> FloatArray:
        """Each stratum's n / (n − 1), or 1 if it has one cluster."""
        return 1 + self.centering_factors


@dataclass(frozen=True, eq=False)
class SamplingStage:
    """The clusters or the strata of a domain, called its units, with the unit of each part."""

    part_units: IndexArray  # indices into `unit_codes`
    unit_codes: IndexArray  # the codes of the units in the whole data
    multiplicity: FloatArray  # the number of identical clusters that each unit stands for

    @classmethod
    def from_codes(cls, codes: IndexArray, multiplicity: FloatArray | None = None) -> SamplingStage:
        """Return the stage of parts with the unit `codes`, by which `multiplicity` is indexed."""
        if codes.ndim == 1:
            part_units, unit_codes = renumber_codes(codes)
        else:
            unit_codes, part_units = find_unique_by_group(codes)
        ones = np.ones(unit_codes.shape)
        return cls(
            part_units, unit_codes, ones if multiplicity is None else multiplicity[unit_codes]
        )

    def sum_by_unit(self, part_values: FloatArray) -> FloatArray:
        return sum_by_index(self.part_units, part_values, len(self.unit_codes))

    def get_unit_mask(self, part_mask: BoolArray) -> BoolArray:
        """Return the mask of the units that have a part in `part_mask`."""
        return self.sum_by_unit(part_mask.astype(np.float64)) > 0

    def expand_to_parts(self, unit_values: FloatArray) -> FloatArray:
        return take_items(unit_values, self.part_units)


@dataclass(frozen=True, eq=False)
class Domain:
    """The rows of a domain, as parts: sets of rows with the same item, stratum and cluster."""

    frame: SamplingFrame
    item_count: int
    part_items: IndexArray | None  # None: the parts are the items
    weight_sums: FloatArray
    squared_weight_sums: FloatArray
    row_counts: FloatArray
    clusters: SamplingStage | None  # None: each row is a cluster
    strata: SamplingStage | None

    def expand_to_parts[T: (FloatArray, BoolArray)](self, item_values: T) -> T:
        return item_values if self.part_items is None else take_items(item_values, self.part_items)

    @cached_property
    def has_weight(self) -> BoolArray:
        return self.weight_sums > 0

    @cached_property
    def cluster_scales(self) -> FloatArray:
        """For each cluster, the factor with which its squared total is its term of the variance."""
        assert self.clusters is not None
        factors = np.ones(self.clusters.unit_codes.shape)
        np.put_along_axis(factors, self.clusters.part_units, self.get_part_bessel_factors(), axis=0)
        return np.sqrt(factors / self.clusters.multiplicity)

    @cached_property
    def stratum_scales(self) -> FloatArray:
        """For each stratum, the factor with which its squared total is its centering term."""
        assert self.strata is not None
        return np.sqrt(self.frame.centering_factors[self.strata.unit_codes])

    def get_part_bessel_factors(self) -> FloatArray:
        """Return the Bessel factor of each part's stratum, or the only one without strata."""
        if self.strata is None:
            return self.frame.bessel_factors
        return self.strata.expand_to_parts(self.frame.bessel_factors[self.strata.unit_codes])

    def count_units(self, part_mask: BoolArray) -> tuple[Batched, Batched]:
        """Return the numbers of clusters and of strata that have weight within `part_mask`."""
        part_mask = part_mask & self.has_weight
        stratum_count = sum_items(self.strata.get_unit_mask(part_mask)) if self.strata else 1.0
        if self.clusters is None:
            return sum_products(self.row_counts, part_mask), stratum_count
        cluster_mask = self.clusters.get_unit_mask(part_mask)
        return sum_products(self.clusters.multiplicity, cluster_mask), stratum_count

    def count_units_of_items(self, items: IndexArray, is_complement: bool) -> tuple[float, float]:
        """Return `count_units` of `items`, or of all other items, scanning only their parts."""
        parts = np.concatenate([np.empty(0, np.intp), *(self._parts_by_item[i] for i in items)])
        parts = parts[self.has_weight[parts]]

        def count_stage_units(stage: SamplingStage) -> float:
            part_units, units = renumber_codes(stage.part_units[parts])
            if is_complement:  # a unit leaves the complement only if all its parts do
                units = units[np.bincount(part_units) == self._unit_part_counts[stage][units]]
            return float(stage.multiplicity[units].sum())

        cluster_count = (
            count_stage_units(self.clusters)
            if self.clusters
            else float(self.row_counts[parts].sum())
        )
        if not is_complement:
            return cluster_count, count_stage_units(self.strata) if self.strata else 1.0
        total_clusters, total_strata = self.unit_counts
        stratum_count = count_stage_units(self.strata) if self.strata else 0.0
        return total_clusters - cluster_count, total_strata - stratum_count

    @cached_property
    def unit_counts(self) -> tuple[Batched, Batched]:
        """The numbers of clusters and of strata that have weight."""
        return self.count_units(self.has_weight)

    @cached_property
    def _parts_by_item(self) -> list[IndexArray]:
        assert self.part_items is not None
        return group_indices_by_code(self.part_items, self.item_count)

    @cached_property
    def _unit_part_counts(self) -> dict[SamplingStage, FloatArray]:
        stages = filter(None, (self.clusters, self.strata))
        return {stage: stage.sum_by_unit(self.has_weight.astype(np.float64)) for stage in stages}


@dataclass(frozen=True)
class UnitTotals:
    """The scaled totals of weight × influence of some clusters or strata."""

    codes: IndexArray
    totals: FloatArray
    multiplicity: FloatArray


@dataclass(frozen=True)
class DomainTotals:
    """The terms of an estimate's variance, from which its covariances follow."""

    clusters: UnitTotals | None
    strata: UnitTotals | None
    # Without clusters, the rows' scaled sum of squares and their count.
    row_sum_of_squares: float = 0.0
    row_count: float = 0.0


@dataclass(frozen=True, eq=False)
class SurveyDesign(SamplingDesign):
    """The design `unstratified`, as a domain of a sample that may be stratified."""

    unstratified: SamplingDesign
    domain: Domain
    # Designs whose sums of squares are the two terms of a stratified variance.
    variance_terms: tuple[SamplingDesign, SamplingDesign] | None
    merged_items: tuple[IndexArray, IndexArray] | None = None  # the arguments of `merge_items`
    _unit_counts_by_mask: dict[bytes, tuple[float, float]] = field(default_factory=dict, init=False)

    @classmethod
    def from_domain(cls, design: SamplingDesign, domain: Domain) -> SurveyDesign:
        """Return `design`, whose rows are those of `domain`, with the domain's strata and frame."""
        terms = None if domain.strata is None else _build_variance_terms(design, domain)
        return cls(
            design.weight_sums,
            design.squared_weight_sums,
            design.cluster_count,
            design,
            domain,
            terms,
        )

    @property
    def is_stratified(self) -> bool:
        return self.variance_terms is not None

    @property
    def stratum_count(self) -> Batched:
        return self.domain.unit_counts[1]

    @property
    def is_simple_random(self) -> bool:
        return self.unstratified.is_simple_random and not self.is_stratified

    @property
    def has_one_cluster(self) -> Batched:
        return self.unstratified.has_one_cluster

    def sum_squared_cluster_totals(self, influences: FloatArray) -> Batched:
        return self.unstratified.sum_squared_cluster_totals(influences)

    def sum_squared_class_totals(self, class_indices: IndexArray, class_count: int) -> FloatArray:
        return self.unstratified.sum_squared_class_totals(class_indices, class_count)

    def sum_squared_deviations(self, influences: FloatArray) -> Batched:
        if not self.is_stratified:
            return self.sum_squared_cluster_totals(influences)
        return self.compute_variance(influences) * (1 - 1 / maximum(self.cluster_count, 2))

    def merge_items(self, items: IndexArray, cells: IndexArray, cell_count: int) -> SamplingDesign:
        assert self.merged_items is None
        merged = self.unstratified.merge_items(items, cells, cell_count)
        terms = None
        if self.variance_terms:
            first, second = (t.merge_items(items, cells, cell_count) for t in self.variance_terms)
            terms = first, second
        return replace(
            self,
            weight_sums=merged.weight_sums,
            squared_weight_sums=merged.squared_weight_sums,
            unstratified=merged,
            variance_terms=terms,
            merged_items=(items, cells),
        )

    def compute_variance(self, influences: FloatArray) -> Batched:
        """Return the variance of the total of weight × `influences`, which sum to zero."""
        if self.variance_terms is None:
            bessel_factor = float(self.domain.frame.bessel_factors[0])
            variance = bessel_factor * self.sum_squared_cluster_totals(influences)
            magnitude = 0.0
        else:
            magnitude, centering = (
                term.sum_squared_cluster_totals(influences) for term in self.variance_terms
            )
            variance = magnitude - centering
        if self.domain.clusters:  # influences of either sign also cancel within a cluster
            absolute_total = to_float(
                np.einsum("i...,i...->...", self.weight_sums, abs(influences))
            )
            magnitude = maximum(magnitude, absolute_total**2 / self.cluster_count)
        return select(variance > _CANCELLATION_TOLERANCE * magnitude, variance, 0.0)

    def count_degrees_of_freedom(self, item_mask: BoolArray | None) -> Batched:
        """Return the clusters minus the strata that have rows in `item_mask`, or in any item."""
        if item_mask is None or item_mask.all():
            cluster_count, stratum_count = self.domain.unit_counts
            return cluster_count - stratum_count
        key = item_mask.tobytes()
        if key not in self._unit_counts_by_mask:
            self._unit_counts_by_mask[key] = self._count_units(item_mask)
        cluster_count, stratum_count = self._unit_counts_by_mask[key]
        return cluster_count - stratum_count

    def compute_totals(self, influences: FloatArray, item_mask: BoolArray | None) -> DomainTotals:
        """Return the totals of the units in `item_mask`, outside which `influences` are zero."""
        domain = self.domain
        part_influences = self._expand_to_parts(influences)
        part_totals = domain.weight_sums * part_influences
        part_mask = domain.has_weight
        if item_mask is not None:
            part_mask = part_mask & self._expand_to_parts(item_mask)

        def sum_by_unit(stage: SamplingStage, scales: FloatArray) -> UnitTotals:
            totals, mask = stage.sum_by_unit(part_totals) * scales, stage.get_unit_mask(part_mask)
            return UnitTotals(stage.unit_codes[mask], totals[mask], stage.multiplicity[mask])

        strata = sum_by_unit(domain.strata, domain.stratum_scales) if domain.strata else None
        if domain.clusters:
            return DomainTotals(sum_by_unit(domain.clusters, domain.cluster_scales), strata)
        squares = domain.squared_weight_sums * domain.get_part_bessel_factors() * part_influences**2
        return DomainTotals(
            None, strata, float(squares.sum()), float(domain.row_counts[part_mask].sum())
        )

    def _count_units(self, item_mask: BoolArray) -> tuple[Batched, Batched]:
        if self.merged_items is None or item_mask.ndim > 1:
            return self.domain.count_units(self._expand_to_parts(item_mask))
        items, cells = self.merged_items
        is_complement = bool(item_mask[0])  # cell 0 holds every item that is not in `items`
        return self.domain.count_units_of_items(
            items[item_mask[cells] != is_complement], is_complement
        )

    def _expand_to_parts[T: (FloatArray, BoolArray)](self, item_values: T) -> T:
        if self.merged_items:
            items, cells = self.merged_items
            item_cells = np.zeros(self.domain.item_count, np.intp)
            item_cells[items] = cells
            item_values = item_values[item_cells]
        return self.domain.expand_to_parts(item_values)


def combine_domains(
    domains: Sequence[DomainTotals], coefficients: Sequence[float]
) -> tuple[float, float]:
    """Return the variance and degrees of freedom of a linear combination of estimates.

    The estimates are of disjoint domains of one sample, which may share clusters and strata.
    """

    def combine_units(stages: Sequence[UnitTotals | None]) -> tuple[float, float]:
        """Return the sum of squares of the combined totals, and the number of distinct units."""
        terms = [(stage, c) for stage, c in zip(stages, coefficients, strict=True) if stage]
        if not terms:
            return 0.0, 0.0
        indices, codes = renumber_codes(np.concatenate([stage.codes for stage, _ in terms]))
        totals = np.concatenate([stage.totals * coefficient for stage, coefficient in terms])
        multiplicity = np.empty(len(codes))
        multiplicity[indices] = np.concatenate([stage.multiplicity for stage, _ in terms])
        sum_of_squares = (sum_by_index(indices, totals, len(codes)) ** 2).sum()
        return float(sum_of_squares), float(multiplicity.sum())

    squares, cluster_count = combine_units([domain.clusters for domain in domains])
    centering, stratum_count = combine_units([domain.strata for domain in domains])
    for domain, coefficient in zip(domains, coefficients, strict=True):
        squares += coefficient**2 * domain.row_sum_of_squares
        cluster_count += domain.row_count
    variance = squares - centering
    is_positive = variance > _CANCELLATION_TOLERANCE * squares
    return variance if is_positive else 0.0, cluster_count - max(stratum_count, 1)


def _build_variance_terms(
    design: SamplingDesign, domain: Domain
) -> tuple[SamplingDesign, SamplingDesign]:
    """Return designs with rescaled weights, whose sums of squares are the terms of the variance.

    Like any design, they merge items without scanning all rows.
    """

    def build_stage_design(stage: SamplingStage, scales: FloatArray) -> SamplingDesign:
        part_weights = domain.weight_sums * stage.expand_to_parts(scales)
        return ClusterDesign(
            design.weight_sums,
            design.squared_weight_sums,
            len(scales),
            stage.sum_by_unit(part_weights),
            stage.part_units,
            part_weights,
            domain.part_items,
        ).reduce_to_cross_products()

    assert domain.strata is not None
    centering_term = build_stage_design(domain.strata, domain.stratum_scales)
    if domain.clusters:
        return build_stage_design(domain.clusters, domain.cluster_scales), centering_term
    squares = domain.squared_weight_sums * domain.get_part_bessel_factors()
    if domain.part_items is not None:
        squares = sum_by_index(domain.part_items, squares, domain.item_count)
    return IndependentDesign(design.weight_sums, squares, design.cluster_count), centering_term
