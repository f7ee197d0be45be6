"""Sampling designs: independent rows, with or without weights, and clustered rows.

A design is defined over items, which are table cells or scored entries. The linearization variance
needs only `sum_squared_cluster_totals`.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from reporter.arrays import FloatArray, IndexArray, group_indices_by_code, sum_by_index
from reporter.metrics.batching import (
    Batched,
    add_group_axis,
    holds_for_any,
    maximum,
    select,
    sum_items,
    take_items,
    to_float,
)

_MAX_CROSS_PRODUCT_CELLS = 18  # the cell count of two binary models with unanswered rows


def sum_of_squares(values: FloatArray) -> Batched:
    return to_float(np.einsum("i...,i...->...", values, values))


def sum_excluding(values: FloatArray, items: IndexArray, total: Batched) -> Batched:
    """Return the sum of `values` outside `items`, given the `total` of all values.

    It scans the whole array only if `items` hold at least half of `total`.
    """
    remainder = total - values[items].sum(axis=0, dtype=np.longdouble)
    # Subtracting most of the total would cancel catastrophically.
    if holds_for_any(is_small := remainder <= total / 2):
        remainder = select(is_small, np.delete(values, items, axis=0).sum(axis=0), remainder)
    return to_float(remainder)


@dataclass(frozen=True, eq=False)
class SamplingDesign(ABC):
    """The weights and clusters of a set of items."""

    weight_sums: FloatArray  # for each item, the sum of its rows' weights
    squared_weight_sums: FloatArray  # for each item, the sum of its rows' squared weights
    cluster_count: Batched

    @abstractmethod
    def sum_squared_cluster_totals(self, influences: FloatArray) -> Batched:
        """Return the sum over clusters of the squared total of weight × influence."""

    @abstractmethod
    def merge_items(self, items: IndexArray, cells: IndexArray, cell_count: int) -> SamplingDesign:
        """Return the design with `items` merged into `cells`, and all other items into cell 0."""

    @abstractmethod
    def sum_squared_class_totals(self, class_indices: IndexArray, class_count: int) -> FloatArray:
        """Return, for each class, the sum over clusters of that class's squared weight."""

    def sum_squared_deviations(self, influences: FloatArray) -> Batched:
        """Return the variance of the total of weight × influence, without the factor n / (n − 1).

        Influences sum to zero, so the cluster totals need centering only within strata.
        """
        return self.sum_squared_cluster_totals(influences)

    @property
    def is_stratified(self) -> bool:
        return False

    @property
    def stratum_count(self) -> float:
        return 1

    @property
    def is_simple_random(self) -> bool:
        """Whether the rows are independent and unweighted, so that exact methods apply."""
        return False

    @cached_property
    def effective_cluster_count(self) -> Batched:
        """Kish's effective number of clusters."""
        return (
            self.cluster_count
            if self.is_simple_random
            else self._totals[0] ** 2 / self._squared_cluster_weight_sum
        )

    @property
    def has_one_cluster(self) -> Batched:
        return self.cluster_count < 2

    def _map_items_to_cells(self, items: IndexArray, cells: IndexArray) -> IndexArray:
        """Return the cell into which `merge_items` merges each item."""
        item_cells = np.zeros(len(self.weight_sums), np.intp)
        item_cells[items] = cells
        return item_cells

    def _merge_weight_sums(
        self, items: IndexArray, cells: IndexArray, cell_count: int
    ) -> tuple[FloatArray, FloatArray]:
        weights = sum_by_index(cells, self.weight_sums[items], cell_count)
        squared_weight_sums = sum_by_index(cells, self.squared_weight_sums[items], cell_count)
        weights[0] += sum_excluding(self.weight_sums, items, self._totals[0])
        squared_weight_sums[0] += sum_excluding(self.squared_weight_sums, items, self._totals[1])
        return weights, squared_weight_sums

    @cached_property
    def _totals(self) -> tuple[Batched, Batched]:
        return sum_items(self.weight_sums), sum_items(self.squared_weight_sums)

    @cached_property
    def _squared_cluster_weight_sum(self) -> Batched:
        return self.sum_squared_cluster_totals(np.ones(self.weight_sums.shape))


@dataclass(frozen=True, eq=False)
class IndependentDesign(SamplingDesign):
    """A design in which each row is its own cluster."""

    is_weighted: bool = False

    @property
    def is_simple_random(self) -> bool:
        return not self.is_weighted

    @property
    def has_one_cluster(self) -> Batched:
        return False  # a single row has an exact interval

    def sum_squared_cluster_totals(self, influences: FloatArray) -> Batched:
        return to_float(
            np.einsum("i...,i...,i...->...", self.squared_weight_sums, influences, influences)
        )

    def sum_squared_class_totals(self, class_indices: IndexArray, class_count: int) -> FloatArray:
        return sum_by_index(class_indices, self.squared_weight_sums, class_count)

    def merge_items(self, items: IndexArray, cells: IndexArray, cell_count: int) -> SamplingDesign:
        return IndependentDesign(
            *self._merge_weight_sums(items, cells, cell_count), self.cluster_count, self.is_weighted
        )


@dataclass(frozen=True, eq=False)
class CrossProductDesign(SamplingDesign):
    """A cluster design over few cells, as the Gram matrix of the clusters' cell weights."""

    products: FloatArray

    def sum_squared_cluster_totals(self, influences: FloatArray) -> Batched:
        squares = np.einsum("i...,ij...,j...->...", influences, self.products, influences)
        return maximum(to_float(squares), 0.0)

    def sum_squared_class_totals(self, class_indices: IndexArray, class_count: int) -> FloatArray:
        is_same_class = add_group_axis(class_indices[:, None] == class_indices, self.weight_sums)
        within_class = self.products * is_same_class
        return sum_by_index(class_indices, within_class.sum(axis=1), class_count)

    def merge_items(self, items: IndexArray, cells: IndexArray, cell_count: int) -> SamplingDesign:
        indicator_matrix = np.eye(cell_count)[self._map_items_to_cells(items, cells)]
        products = np.einsum(
            "ia,ij...,jb->ab...", indicator_matrix, self.products, indicator_matrix
        )
        return CrossProductDesign(
            *self._merge_weight_sums(items, cells, cell_count), self.cluster_count, products
        )


@dataclass(frozen=True, eq=False)
class ClusterDesign(SamplingDesign):
    """A one-stage cluster design. Each part is a set of rows with the same cluster and item."""

    cluster_weights: FloatArray
    part_clusters: IndexArray
    part_weights: FloatArray | None  # None: every weight is 1
    part_items: IndexArray | None  # None: the parts are the items

    def sum_squared_cluster_totals(self, influences: FloatArray) -> Batched:
        if self.part_items is not None:
            influences = take_items(influences, self.part_items)
        if self.part_weights is not None:
            influences = influences * self.part_weights
        return sum_of_squares(
            sum_by_index(self.part_clusters, influences, len(self.cluster_weights))
        )

    def sum_squared_class_totals(self, class_indices: IndexArray, class_count: int) -> FloatArray:
        if self.part_items is not None:
            class_indices = class_indices[self.part_items]
        if class_count <= _MAX_CROSS_PRODUCT_CELLS or self._is_batch:
            return np.array(
                [sum_of_squares(row) for row in self._sum_by_cluster(class_indices, class_count)]
            )
        pair_keys, pair_indices = np.unique(
            self.part_clusters * class_count + class_indices, return_inverse=True
        )
        pair_weights = sum_by_index(pair_indices, self.part_weights, len(pair_keys))
        return sum_by_index(pair_keys % class_count, pair_weights**2, class_count)

    def reduce_to_cross_products(self) -> SamplingDesign:
        """Return a `CrossProductDesign` if there are few cells, to avoid scanning the clusters."""
        cell_count = len(self.weight_sums)
        if not 0 < cell_count <= _MAX_CROSS_PRODUCT_CELLS or self.part_items is None:
            return self
        cluster_matrix = self._sum_by_cluster(self.part_items, cell_count)
        return CrossProductDesign(
            self.weight_sums,
            self.squared_weight_sums,
            self.cluster_count,
            np.matmul(cluster_matrix, cluster_matrix, axes=[(0, 1), (1, 0), (0, 1)]),
        )

    def merge_items(self, items: IndexArray, cells: IndexArray, cell_count: int) -> SamplingDesign:
        if self._is_batch:
            assert self.part_items is not None
            weight_sums, squared_weight_sums = self._merge_weight_sums(items, cells, cell_count)
            return replace(
                self,
                weight_sums=weight_sums,
                squared_weight_sums=squared_weight_sums,
                part_items=self._map_items_to_cells(items, cells)[self.part_items],
            ).reduce_to_cross_products()
        # Scan only the clusters that contain `items`, because there may be 10,000 calls.
        item_parts = [self._parts_by_item[item] for item in items]
        part_indices = np.concatenate([np.empty(0, np.intp), *item_parts])
        part_cell = np.repeat(cells, [len(indices) for indices in item_parts])
        clusters, cluster_indices = np.unique(self.part_clusters[part_indices], return_inverse=True)
        weights = None if self.part_weights is None else self.part_weights[part_indices]
        keys = cluster_indices * cell_count + part_cell
        cluster_matrix = sum_by_index(keys, weights, len(clusters) * cell_count).reshape(
            -1, cell_count
        )
        cluster_matrix[:, 0] += self.cluster_weights[clusters] - cluster_matrix.sum(axis=1)
        products = cluster_matrix.T @ cluster_matrix
        products[0, 0] += (
            self._squared_cluster_weight_sum - (self.cluster_weights[clusters] ** 2).sum()
        )
        return CrossProductDesign(
            *self._merge_weight_sums(items, cells, cell_count), self.cluster_count, products
        )

    def _sum_by_cluster(self, part_categories: IndexArray, category_count: int) -> FloatArray:
        """Return the weight matrix with a row for each category and a column for each cluster."""
        cluster_count = len(self.cluster_weights)
        keys = part_categories * cluster_count
        keys += self.part_clusters
        return sum_by_index(keys, self.part_weights, category_count * cluster_count).reshape(
            category_count, *self.cluster_weights.shape
        )

    @property
    def _is_batch(self) -> bool:
        return self.part_clusters.ndim > 1

    @cached_property
    def _parts_by_item(self) -> list[IndexArray]:
        assert self.part_items is not None
        return group_indices_by_code(self.part_items, len(self.weight_sums))

    @cached_property
    def _squared_cluster_weight_sum(self) -> Batched:
        return sum_of_squares(self.cluster_weights)
