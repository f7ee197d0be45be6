"""Subsets of aggregated data, and the contingency tables and scores derived from them."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from reporter.arrays import (
    MISSING,
    BoolArray,
    FloatArray,
    IndexArray,
    combine_keys,
    compact_codes,
    group_indices_by_code,
    renumber_codes,
    sum_by_index,
)
from reporter.data.aggregated import AggregatedData, Entries
from reporter.data.strata import count_clusters_by_stratum
from reporter.inference.design_summary import DesignSummary, round_significant
from reporter.inference.designs import (
    ClusterDesign,
    IndependentDesign,
    SamplingDesign,
    sum_of_squares,
)
from reporter.inference.observed_sample import ContingencyTable
from reporter.inference.survey import Domain, SamplingFrame, SamplingStage, SurveyDesign
from reporter.metrics.batching import Batched, add_group_axis, select, take_items
from reporter.metrics.scored_data import ScoredData, is_probability_matrix
from reporter.tasks import get_task

EntrySelector = IndexArray | slice  # indexing with a slice avoids a copy
ALL_ENTRIES = slice(None)


@dataclass(frozen=True, eq=False)
class RowSubset:
    """A subset of aggregated data, as indices of its cells and of its entries.

    `RowBatch` overrides the methods that sum cells and arrange entries, to add a group axis.
    """

    data: AggregatedData
    cells: IndexArray
    entries: EntrySelector = field(default_factory=lambda: ALL_ENTRIES)
    frame: SamplingFrame | None = None  # of the sample of which these rows are a domain
    _subset_cache: dict[Hashable, RowSubset | None] = field(default_factory=dict, init=False)
    _scored_data_cache: dict[str, ScoredData | None] = field(default_factory=dict, init=False)
    scored_data_type: ClassVar[type[ScoredData]] = ScoredData

    @classmethod
    def from_data(cls, data: AggregatedData) -> RowSubset:
        """Return the subset that contains all of `data`."""
        return cls(data, np.arange(len(data.reference)))

    def to_sample(self) -> RowSubset:
        """Return these rows as a whole sample, whose subsets are domains of its sampling frame."""
        rows = self.labelled_rows
        if self.data.strata:
            cluster_counts = count_clusters_by_stratum(self.data, rows.cells)
        else:
            cluster_counts = np.array([rows.cluster_count or rows.row_count], np.float64)
        return replace(self, frame=SamplingFrame(cluster_counts / rows.rows_per_observation))

    def split(self, codes: IndexArray, code_count: int) -> list[RowSubset]:
        """Return one subset for each code. `codes` has an element for each cell of `data`."""
        cells = [
            self.cells[cell_indices]
            for cell_indices in group_indices_by_code(codes[self.cells], code_count)
        ]
        if self.data.entries is None:
            return [replace(self, cells=cell_indices) for cell_indices in cells]
        entries = group_indices_by_code(
            codes.astype(np.min_scalar_type(code_count))[self._entry_cells], code_count
        )
        return [
            replace(self, cells=cell_indices, entries=self._to_absolute_indices(entry_indices))
            for cell_indices, entry_indices in zip(cells, entries, strict=True)
        ]

    @property
    def labelled_rows(self) -> RowSubset:
        """The rows that have a reference label."""
        return self._get_cached_subset("labelled", lambda: self._drop_missing(self.data.reference))

    def select_answered(self, model: str) -> RowSubset:
        """Return the rows that `model` answered: `self`, with its caches, if it answered all."""
        if (predictions := self.data.predictions.get(model)) is None:
            return self
        return self._get_cached_subset(("answered", model), lambda: self._drop_missing(predictions))

    def select_scored(self, model: str) -> RowSubset:
        """Return the entries that `model` scored. Cells are not filtered: use for scores only."""
        values = self._entries.scores[model].values
        return self._get_cached_subset(
            ("scored", model),
            lambda: self._filter_entries(~_get_missing_score_mask(values[self.entries])),
        )

    @property
    def positive_weight_rows(self) -> RowSubset:
        """The entries with a positive weight. Cells are not filtered: use for scores only."""
        if (weights := self._entries.weight_sums) is None:
            return self
        return self._get_cached_subset(
            "weighted", lambda: self._filter_entries(weights[self.entries] > 0)
        )

    @cached_property
    def row_count(self) -> int:
        return int(self._sum_cells(self.data.counts))

    @cached_property
    def weight_sum(self) -> Batched:
        return self._sum_cells(self.data.weighted_counts)

    @cached_property
    def rows_per_observation(self) -> float:
        """The number of times that a repeated cross-validation lists each observation, or else 1.

        An observation occurs once in a repeat, so the largest repeat counts the distinct ones. The
        rows of an observation are taken to be identical, which is conservative.
        """
        if self.data.repeat is None or not self.row_count:
            return 1.0
        repeat_sizes = np.bincount(self.data.repeat.codes[self.cells], self.data.counts[self.cells])
        return self.row_count / float(repeat_sizes.max())

    def sum_weights_by_prediction(self, model: str) -> FloatArray:
        """Return the total weight of the rows that `model` assigns to each class."""
        cells = self.select_answered(model).cells
        predictions = self.data.predictions[model][cells]
        return sum_by_index(predictions, self.data.weighted_counts[cells], len(self.data.classes))

    @property
    def effective_cluster_count(self) -> float:
        """Kish's effective number of clusters, or of rows if they are independent."""
        data = self.data
        if data.cluster_column is None:
            cell_squares = (
                data.counts if data.squared_weight_sums is None else data.squared_weight_sums
            )
            squared_weights: float = cell_squares[self.cells].sum() * self.rows_per_observation
        else:
            squared_weights = sum_of_squares(self._scale_by_multiplicity(self.cluster_weights))
        return float(round_significant(self.weight_sum**2 / squared_weights))

    @cached_property
    def cluster_weights(self) -> FloatArray:
        cluster_codes, cluster_count = self._dense_cluster_codes
        return sum_by_index(cluster_codes, self._entry_weights, cluster_count)

    @property
    def cluster_row_counts(self) -> FloatArray:
        entries = self._entries
        if entries.weight_sums is None:
            return self.cluster_weights
        cluster_codes, cluster_count = self._dense_cluster_codes
        return sum_by_index(
            cluster_codes,
            None if entries.row_counts is None else entries.row_counts[self.entries],
            cluster_count,
        )

    def sum_errors_by_cluster(self, model: str) -> FloatArray:
        """Return the total weight of each cluster's incorrect and missing predictions."""
        is_error = self.data.predictions[model] != self.data.reference
        error_indices = np.flatnonzero(is_error[self._entry_cells])
        cluster_codes, cluster_count = self._dense_cluster_codes
        weights = None if self._entry_weights is None else self._entry_weights[error_indices]
        return sum_by_index(cluster_codes[error_indices], weights, cluster_count)

    @cached_property
    def entry_row_count(self) -> int:
        """The number of rows that the selected entries represent."""
        row_counts = self._entries.row_counts
        return len(self._entry_cells) if row_counts is None else int(row_counts[self.entries].sum())

    @cached_property
    def class_row_counts(self) -> FloatArray:
        data = self.data
        return self._sum_cells_by_index(data.reference[self.cells], data.counts, len(data.classes))

    @cached_property
    def cluster_count(self) -> int | None:
        """The number of clusters, or None if the rows are independent."""
        if self.data.cluster_column is None:
            return None
        multiplicity = self.cluster_multiplicity
        return self._dense_cluster_codes[1] if multiplicity is None else int(multiplicity.sum())

    @cached_property
    def cluster_multiplicity(self) -> FloatArray | None:
        """The number of identical clusters that each cluster code stands for, or None if all 1."""
        if (multiplicity := self._entries.cluster_multiplicity) is None:
            return None
        return multiplicity[self._renumbered_clusters[1]]

    def build_contingency_table(self, models: Sequence[str]) -> ContingencyTable:
        """Return the joint table of the reference and `models`. All rows must be labelled."""
        data = self.data
        class_count = data.code_count
        # Keys start at 0, so the predictions are shifted up until they are combined.
        predictions = [data.predictions[model][self.cells] - MISSING for model in models]
        keys = [data.reference[self.cells], *predictions]
        combined_codes, columns = combine_keys(
            keys, [class_count] + [class_count + 1] * len(models)
        )
        is_occupied = sum_by_index(combined_codes, data.counts[self.cells], len(columns[0])) > 0
        table_size = int(is_occupied.sum())
        # An empty cell contributes 0, so it can be mapped to any index of the joint table.
        table_indices = compact_codes(combined_codes, is_occupied).clip(0)
        weighted_counts, row_counts = (
            self._sum_cells_by_index(table_indices, values, table_size)[:table_size]
            for values in (data.weighted_counts, data.counts)
        )
        reference, *shifted_predictions = (column[is_occupied] for column in columns)
        joint_predictions = tuple(column + MISSING for column in shifted_predictions)
        return ContingencyTable(
            class_count,
            reference,
            joint_predictions,
            weighted_counts,
            row_counts / self.rows_per_observation,
            self._build_table_design(table_indices, weighted_counts),
        )

    def get_scored_data(self, model: str) -> ScoredData | None:
        """Return the scores of `model`, with missing ones imputed by the worst possible score.

        In a binary task, the scores are oriented so that a high value means the positive class.
        """
        if model not in self._scored_data_cache:
            self._scored_data_cache[model] = self._build_scored_data(model)
        return self._scored_data_cache[model]

    def build_confidence_data(self, model: str) -> ScoredData | None:
        """Return confidence scores, with a correct prediction as the positive class."""
        values = self._entries.scores[model].values[self.entries]
        if not len(values):
            return None
        is_correct = self.data.predictions[model] == self.data.reference
        reference = is_correct.astype(np.intp)[self._entry_cells]
        return ScoredData(reference, values, self._entry_weights, 1, is_probability_matrix(values))

    @cached_property
    def entry_design(self) -> DesignSummary | None:
        """The sampling design of the entries, or None if there are no entries."""
        entries = self._entries
        entry_count = len(self._entry_cells)
        if not entry_count:
            return None
        weights = self._item_weights
        squared_weights = (
            weights
            if entries.squared_weight_sums is None
            else self._arrange_weights(entries.squared_weight_sums)
        )
        design: SamplingDesign
        if entries.cluster_codes is None:
            design = self._build_independent_design(weights, squared_weights, self.entry_row_count)
        else:
            design = self._build_cluster_design(weights, squared_weights, item_indices=None)
        if self.frame:
            domain = self._build_entry_domain(self.frame, entry_count, item_indices=None)
            design = SurveyDesign.from_domain(design, domain)
        class_weights = sum_by_index(
            self._entry_reference, self._entry_weights, len(self.data.classes)
        )
        return DesignSummary.from_design(design, self._entry_reference, class_weights)

    def _build_table_design(
        self, table_indices: IndexArray, weighted_counts: FloatArray
    ) -> SamplingDesign | None:
        """Return the sampling design of a contingency table, or None without row counts."""
        data = self.data
        if data.row_counts is None:
            return None
        cell_squares = (
            data.row_counts if data.squared_weight_sums is None else data.squared_weight_sums
        )
        item_count = len(weighted_counts)
        squared_weights = self._sum_cells_by_index(table_indices, cell_squares, item_count)
        squared_weights = squared_weights[:item_count]
        if data.cluster_column is None:
            design = self._build_independent_design(
                weighted_counts, squared_weights, self.row_count
            )
            if self.frame is None:
                return design
            domain = Domain(
                self.frame,
                item_count,
                self._arrange_cells(table_indices),
                self._arrange_cell_weights(data.weighted_counts),
                self._arrange_cell_weights(cell_squares) * self.rows_per_observation,
                self._arrange_cell_weights(data.row_counts) / self.rows_per_observation,
                clusters=None,
                strata=self._build_stratum_stage(self._arrange_cells(self.cells)),
            )
            return SurveyDesign.from_domain(design, domain)
        table_index_by_cell = np.zeros(len(data.reference), np.intp)
        table_index_by_cell[self.cells] = table_indices
        item_indices = self._arrange_entries(table_index_by_cell[self._entry_cells])
        design = self._build_cluster_design(
            weighted_counts, squared_weights, item_indices
        ).reduce_to_cross_products()
        if self.frame is None:
            return design
        return SurveyDesign.from_domain(
            design, self._build_entry_domain(self.frame, item_count, item_indices)
        )

    def _build_independent_design(
        self, weights: FloatArray, squared_weights: FloatArray, row_count: int
    ) -> SamplingDesign:
        """Return the design in which the repeats of an observation are one row of their weight."""
        if (repeats := self.rows_per_observation) > 1:
            return IndependentDesign(weights, squared_weights * repeats, row_count / repeats, True)
        is_weighted = self.data.weight_sums is not None
        return IndependentDesign(weights, squared_weights, row_count, is_weighted)

    def _build_entry_domain(
        self, frame: SamplingFrame, item_count: int, item_indices: IndexArray | None
    ) -> Domain:
        """Return the domain whose parts are the entries."""
        entries = self._entries
        row_counts = self._arrange_weights(entries.row_counts)
        squared_weights = row_counts
        if entries.squared_weight_sums is not None:
            squared_weights = self._arrange_weights(entries.squared_weight_sums)
        if (repeats := self.rows_per_observation) > 1:
            squared_weights, row_counts = squared_weights * repeats, row_counts / repeats
        return Domain(
            frame,
            item_count,
            item_indices,
            self._item_weights,
            squared_weights,
            row_counts,
            self._cluster_stage,
            self._build_stratum_stage(self._arrange_entries(self._entry_cells)),
        )

    @cached_property
    def _cluster_stage(self) -> SamplingStage | None:
        entries = self._entries
        if entries.cluster_codes is None:
            return None
        codes = self._arrange_entries(entries.cluster_codes[self.entries])
        return SamplingStage.from_codes(codes, entries.cluster_multiplicity)

    def _build_stratum_stage(self, part_cells: IndexArray) -> SamplingStage | None:
        strata = self.data.strata
        return None if strata is None else SamplingStage.from_codes(strata.codes[part_cells])

    def _build_cluster_design(
        self, weights: FloatArray, squared_weights: FloatArray, item_indices: IndexArray | None
    ) -> ClusterDesign:
        codes, _ = self._dense_cluster_codes
        cluster_weights = self._scale_by_multiplicity(self.cluster_weights)
        entry_weights = self._entry_weights
        if entry_weights is not None:
            entry_weights = self._scale_by_multiplicity(entry_weights, codes)
        return ClusterDesign(
            weights,
            squared_weights,
            self.cluster_count,
            cluster_weights,
            codes,
            entry_weights,
            item_indices,
        )

    def _scale_by_multiplicity(
        self, weights: FloatArray, codes: IndexArray | None = None
    ) -> FloatArray:
        """Scale cluster totals so that a code of m clusters adds total² / m to a sum of squares."""
        if (multiplicity := self.cluster_multiplicity) is None:
            return weights
        return weights / np.sqrt(multiplicity if codes is None else take_items(multiplicity, codes))

    def _build_scored_data(self, model: str) -> ScoredData | None:
        scores = self._entries.scores[model]
        positive = self.data.positive
        values = self._arrange_entries(scores.values[self.entries])
        is_missing = _get_missing_score_mask(values)
        if is_missing.all():
            return None
        present_values = values
        if is_missing.any():  # a scored entry of the same group replaces each missing one
            scored_entry = np.take_along_axis(values, is_missing.argmin(axis=0)[None, None], axis=0)
            present_values = np.where(is_missing[:, None], scored_entry, values)
        has_probabilities = is_probability_matrix(present_values)
        if scores.class_index not in (None, positive):
            values = select(has_probabilities, 1.0, -0.0) - values
        reference = self._entry_reference
        if is_missing.any():
            column_classes = get_task(self.data).list_score_classes(positive, values.shape[1])
            values = _fill_worst_scores(
                values, is_missing, reference, np.array(column_classes), has_probabilities
            )
        bin_error = self._entries.bin_error
        return self.scored_data_type(
            reference, values, self._entry_weights, positive, has_probabilities, bin_error
        )

    def _sum_cells(self, values: FloatArray) -> Batched:
        """Return this subset's sum of `values`, which has an element for each cell of `data`."""
        return float(values[self.cells].sum())

    def _sum_cells_by_index(self, indices: IndexArray, values: FloatArray, size: int) -> FloatArray:
        """Return `_sum_cells` for each of `indices`, which has an element for each of `cells`."""
        return sum_by_index(indices, values[self.cells], size)

    def _arrange_cells(self, values: NDArray[Any]) -> NDArray[Any]:
        """Return `values`, which has an element for each of `cells`, as the parts of a domain."""
        return values

    def _arrange_cell_weights(self, weights: FloatArray) -> FloatArray:
        """Return the parts' `weights`, given one for each cell of `data`."""
        return weights[self.cells]

    def _arrange_entries(self, values: NDArray[Any]) -> NDArray[Any]:
        """Return `values`, which has an element for each of `entries`, as the items of a design."""
        return values

    def _arrange_weights(self, weights: FloatArray | None) -> FloatArray:
        """Return the items' `weights`, given one for each entry of `data`. None means all 1."""
        if weights is None:
            return np.broadcast_to(1.0, len(self._entry_cells))
        return weights[self.entries]

    def _get_cached_subset(self, key: Hashable, build_subset: Callable[[], RowSubset]) -> RowSubset:
        """Return the subset cached under `key`. None denotes `self`, avoiding a reference cycle."""
        if key not in self._subset_cache:
            subset = build_subset()
            self._subset_cache[key] = None if subset is self else subset
        return self._subset_cache[key] or self

    def _drop_missing(self, cell_labels: IndexArray) -> RowSubset:
        """Return the rows of the cells whose element of `cell_labels` is not MISSING."""
        cells = self.cells[cell_labels[self.cells] != MISSING]
        if len(cells) == len(self.cells):
            return self
        if self.data.entries is None:
            return replace(self, cells=cells)
        selected_indices = np.flatnonzero(cell_labels[self._entry_cells] != MISSING)
        return replace(self, cells=cells, entries=self._to_absolute_indices(selected_indices))

    def _filter_entries(self, entry_mask: BoolArray) -> RowSubset:
        if entry_mask.all():
            return self
        return replace(self, entries=self._to_absolute_indices(np.flatnonzero(entry_mask)))

    def _to_absolute_indices(self, indices: IndexArray) -> IndexArray:
        """Convert `indices` within this subset to indices of the data's entries."""
        return indices if isinstance(self.entries, slice) else self.entries[indices]

    @property
    def _entries(self) -> Entries:
        assert self.data.entries is not None
        return self.data.entries

    @cached_property
    def _entry_cells(self) -> IndexArray:
        return self._entries.cell_indices[self.entries]

    @cached_property
    def _entry_reference(self) -> IndexArray:
        return self._arrange_entries(self.data.reference[self._entry_cells])

    @cached_property
    def _item_weights(self) -> FloatArray:
        entries = self._entries
        weights = entries.row_counts if entries.weight_sums is None else entries.weight_sums
        return self._arrange_weights(weights)

    @property
    def _entry_weights(self) -> FloatArray | None:
        """`_item_weights`, or None if all are 1, which saves a multiplication."""
        entries = self._entries
        has_weights = entries.row_counts is not None or entries.weight_sums is not None
        return self._item_weights if has_weights else None

    @property
    def _dense_cluster_codes(self) -> tuple[IndexArray, int]:
        """The cluster code of each entry and the code count, renumbered to keep sums short."""
        dense_codes, distinct_codes = self._renumbered_clusters
        return dense_codes, len(distinct_codes)

    @cached_property
    def _renumbered_clusters(self) -> tuple[IndexArray, IndexArray]:
        assert self._entries.cluster_codes is not None
        cluster_codes = self._entries.cluster_codes[self.entries]
        if self.entries is ALL_ENTRIES:  # the data's cluster codes are already consecutive
            return cluster_codes, np.arange(cluster_codes.max() + 1)
        return renumber_codes(cluster_codes)


def _get_missing_score_mask(values: FloatArray) -> BoolArray:
    return np.asarray(np.isnan(values).any(axis=1))


def _fill_worst_scores(
    values: FloatArray,
    is_missing: BoolArray,
    reference: IndexArray,
    column_classes: IndexArray,
    has_probabilities: Batched,
) -> FloatArray:
    """Impute the minimum score for the true class, and the maximum for every other class."""
    min_score = select(
        has_probabilities, 0.0, np.nextafter(np.nanmin(values, axis=(0, 1)), -np.inf)
    )
    max_score = select(has_probabilities, 1.0, np.nextafter(np.nanmax(values, axis=(0, 1)), np.inf))
    is_true_class = reference[:, None] == add_group_axis(column_classes, reference)
    return np.where(is_missing[:, None], np.where(is_true_class, min_score, max_score), values)
