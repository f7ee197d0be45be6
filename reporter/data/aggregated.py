"""Aggregated predictions: the count of each combination of labels, partitions and scores."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reporter.arrays import MISSING, BoolArray, FloatArray, IndexArray
from reporter.bit_matrix import BitMatrix
from reporter.io.origin import InputOrigin, count_excluded_lines

MAX_CLASSES = 10_000
MAX_GROUPS = 1_000
MIN_SLICE_SIZE = 30  # rows; no condition on a feature describes fewer


@dataclass(frozen=True)
class PartitionColumn:
    """A partition of the cells by the values of one column."""

    column: str  # the title that pages and rules use
    names: tuple[str, ...]  # periods are in time order
    codes: IndexArray  # the index into `names` of each cell


@dataclass(frozen=True)
class Scores:
    """One model's scores, on the scale of the input. NaN is a missing score."""

    values: FloatArray  # (entries, 1) with two classes or a confidence; else (entries, classes)
    # The class that a single column scores. If None, there is a column for each class, or a single
    # column that contains the confidence in the predicted class.
    class_index: int | None

    @cached_property
    def has_probabilities(self) -> bool:
        """Whether every score that is not missing lies from 0 to 1."""
        return not ((self.values < 0).any() or (self.values > 1).any())

    def select_predicted_class(
        self, entries: IndexArray | slice, predictions: IndexArray
    ) -> FloatArray:
        """Return the score of each of `predictions`, or NaN. The other class's is negated."""
        values = self.values[entries]
        selected = values[:, 0]
        if values.shape[1] > 1:
            selected = values[np.arange(len(values)), predictions]
        elif self.class_index is not None:
            selected = np.where(predictions == self.class_index, selected, -selected)
        return np.where(predictions == MISSING, np.nan, selected)


@dataclass(frozen=True, eq=False)
class Feature:
    """A column of `slice_features=`, as bins or categories.

    Their codes are followed by one for a missing value, and one for all the rare categories.
    """

    name: str
    codes: NDArray[np.integer[Any]]  # of each entry
    values: tuple[str | None, ...]  # of each category, or of a bin that has only one
    edges: tuple[str, ...] | None  # between the bins; None for categories

    @property
    def missing_code(self) -> int:
        return len(self.values)

    @property
    def code_count(self) -> int:
        return len(self.values) + 2

    @property
    def is_usable(self) -> bool:
        """Whether some condition on the feature is true of only a part of the entries."""
        return bool(self.codes.min() < self.codes.max())


@dataclass(frozen=True)
class Entries:
    """The cells, subdivided by score and cluster.

    An entry is one observation, or several with identical values.
    """

    cell_indices: IndexArray
    row_counts: FloatArray | None  # the observation count of each entry; None if all are 1
    weight_sums: FloatArray | None  # the sum of the weights of each entry's observations
    squared_weight_sums: FloatArray | None  # the sum of their squared weights
    cluster_codes: IndexArray | None  # cluster codes, from 0 with no gaps; the ids are not kept
    scores: Mapping[str, Scores]  # by model
    bin_error: float = 0.0  # the maximum error of a binned probability, in log odds
    # For each cluster code, the number of identical clusters that it represents: more than 1 for
    # an entry of several observations without an id. None if every code is one cluster.
    cluster_multiplicity: FloatArray | None = None
    features: tuple[Feature, ...] = ()

    def get_row_counts(self, indices: IndexArray | slice) -> FloatArray:
        """Return the observation count of each entry at `indices`."""
        if self.row_counts is None:
            return np.ones(len(self.cell_indices[indices]))
        return self.row_counts[indices]


@dataclass(frozen=True)
class SelectedThreshold:
    """The threshold that `rule` selected on `row_count` rows of `sample`."""

    value: float
    rule: str
    sample: str
    row_count: int


@dataclass(frozen=True)
class AggregatedData:
    """Observation counts by cell, a combination of reference, predictions and partitions.

    Each array has one element per non-empty cell. Labels index `classes`, or are MISSING.
    """

    classes: tuple[str, ...]  # the display names
    labels: tuple[str, ...]  # the same classes, as written in the input
    positive: int | None
    reference: IndexArray
    predictions: Mapping[str, IndexArray]  # by model; omits a model that only has scores
    row_counts: FloatArray | None  # observation counts; None for a table of proportions
    weight_sums: FloatArray | None
    squared_weight_sums: FloatArray | None  # None without weights, and for a table of proportions
    origin: InputOrigin
    truth_origin: InputOrigin | None = None
    groups: Mapping[str, PartitionColumn] = field(default_factory=dict)
    band_edges: Mapping[str, tuple[float, ...]] = field(default_factory=dict)  # by group column
    sample: PartitionColumn | None = None
    period: PartitionColumn | None = None
    folds: tuple[PartitionColumn, ...] = ()  # each combination of their values is one fold
    split: PartitionColumn | None = None  # a column that is named like a split into samples
    grades: PartitionColumn | None = None
    strata: PartitionColumn | None = None  # only the cells with a reference have valid codes
    repeat: PartitionColumn | None = None  # the repeat of a cross-validation that has no id column
    entries: Entries | None = None  # present if there are scores, clusters or features
    cluster_column: str | None = None
    columns: Mapping[str, list[str]] = field(default_factory=dict)  # the names read, by option
    unselected_row_count: float = 0  # the count of rows that `where=` removed; they are in no cell
    header: tuple[str, ...] = ()  # all the input's columns, in order
    has_explicit_levels: bool = False  # `levels=` was given, so no class is a typo
    selected_thresholds: Mapping[str, SelectedThreshold] = field(default_factory=dict)  # by model
    softmax_models: tuple[str, ...] = ()  # the models whose scores were converted by softmax
    aliases: tuple[tuple[str, str], ...] = ()  # (label, class name), if `names=` merges classes
    # In a multilabel task, `classes` are the labels, and the codes of the reference and predictions
    # index the rows of this indicator matrix. Code 0 is the empty set.
    label_sets: BitMatrix | None = None

    @property
    def is_multilabel(self) -> bool:
        return self.label_sets is not None

    @property
    def code_count(self) -> int:
        """The number of codes that the reference and the predictions may have, besides MISSING."""
        return len(self.classes) if self.label_sets is None else len(self.label_sets)

    @property
    def weighted_counts(self) -> FloatArray:
        """Each cell's contribution to a metric: its weight sum, or its count if unweighted."""
        weight_sums = self.row_counts if self.weight_sums is None else self.weight_sums
        assert weight_sums is not None
        return weight_sums

    @property
    def counts(self) -> FloatArray:
        """Each cell's observation count, or its weight in a table of proportions."""
        return self.weighted_counts if self.row_counts is None else self.row_counts

    @property
    def skipped_row_count(self) -> int:
        """The number of skipped lines, each aggregated as a row whose values are all missing."""
        return count_excluded_lines(self.origin, self.truth_origin)

    def get_predictions(self, model: str) -> IndexArray:
        """Return each cell's predicted class, which is MISSING if `model` has only scores."""
        if model in self.predictions:
            return self.predictions[model]
        return np.full_like(self.reference, MISSING)

    def get_complete_mask(self, model: str) -> BoolArray:
        """Return the mask of cells that have both a reference and a prediction of `model`."""
        return np.asarray((self.reference != MISSING) & (self.predictions[model] != MISSING))
