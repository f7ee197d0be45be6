"""Validated predictions, the input of the threshold and aggregation stages."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from reporter.arrays import IndexArray
from reporter.bit_matrix import BitMatrix
from reporter.data.aggregated import Feature, PartitionColumn, SelectedThreshold
from reporter.data.cells import CellIndex
from reporter.data.clusters.detection import Clusters
from reporter.data.columns.fields import Field
from reporter.data.config import DataConfig
from reporter.data.labels.normalization import ClassSet
from reporter.data.scores.reader import ModelScores
from reporter.data.scores.thresholds import predict_from_scores
from reporter.io.origin import InputOrigin
lazy from reporter.data.label_sets.scores import predict_label_sets


@dataclass(frozen=True)
class InputMetadata:
    """The source of the data, and the columns and rows that were selected from it."""

    origin: InputOrigin
    truth_origin: InputOrigin | None
    header: tuple[str, ...]
    column_names: Mapping[str, list[str]]  # by option
    unselected_row_count: float
    band_edges: Mapping[str, tuple[float, ...]]  # of each `by=` column that was cut
    array_fields: tuple[Field, ...]  # the columns that were passed as values


@dataclass(frozen=True)
class PredictionData:
    """Validated entries with their class codes, scores, weights, clusters and partitions.

    An entry is one row, or several with identical values. Class and partition codes are stored once
    per cell, and expanded to entries only on request.
    """

    classes: ClassSet
    positive: int | None
    cells: CellIndex  # also contains the count and weight of each entry
    partition_names: Mapping[Field, tuple[str, ...]]
    scores: Mapping[str, ModelScores]  # by model
    clusters: Clusters | None
    bin_error: float  # the maximum error of a binned probability, in log odds
    metadata: InputMetadata
    features: tuple[Feature, ...] = ()
    # With `keep_source_rows`: each entry's row in the table that is the field's `values`.
    source_rows: Mapping[Field, IndexArray] = field(default_factory=dict)
    label_sets: BitMatrix | None = None  # as in `AggregatedData`
    # By model, each entry's prediction derived from scores.
    score_predictions: Mapping[str, IndexArray] = field(default_factory=dict)
    selected_thresholds: Mapping[str, SelectedThreshold] = field(default_factory=dict)  # by model

    @property
    def reference(self) -> IndexArray:
        """The class code of each entry, or MISSING."""
        return self.cells.reference[self.cells.entry_cells]

    def get_predictions(self, model: str) -> IndexArray:
        """Return the class code that `model` predicts for each entry, or MISSING."""
        if model in self.score_predictions:
            return self.score_predictions[model]
        return self.cells.predictions[model][self.cells.entry_cells]

    def get_partition(self, column: Field) -> PartitionColumn:
        """Return the partition by `column`, with a code for each entry."""
        codes = self.cells.keys[column][self.cells.entry_cells]
        return PartitionColumn(column.heading, self.partition_names[column], codes)


def apply_thresholds(data: PredictionData, config: DataConfig) -> PredictionData:
    """Derive predictions from scores for the models of `config` that have no prediction column."""
    if data.label_sets is not None:
        label_sets, predictions = predict_label_sets(data.scores, data.label_sets, config)
        return replace(data, label_sets=label_sets, score_predictions=predictions)
    predictions = predict_from_scores(
        data.scores, config, data.cells.predictions, data.selected_thresholds
    )
    return replace(data, score_predictions=predictions)
