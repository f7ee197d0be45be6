"""Aggregate validated entries into counts and weight sums by cell."""

from collections.abc import Mapping

from reporter.arrays import MISSING
from reporter.data.aggregated import AggregatedData, Entries, PartitionColumn
from reporter.data.cells import CellIndex, merge_cells
from reporter.data.columns.fields import Field
from reporter.data.config import DataConfig, normalize_column_name, normalize_groupings
from reporter.data.prediction_data import PredictionData
from reporter.data.strata import check_strata
from reporter.errors import InputError


def aggregate_predictions(data: PredictionData, config: DataConfig) -> AggregatedData:
    """Sum the entries of `data` by reference, predictions and partitions.

    Raises:
        InputError: No row has both a reference and a prediction, or every weight is zero.
    """
    cells = merge_cells(data.cells, data.score_predictions)
    partitions = {
        field: PartitionColumn(field.heading, names, cells.keys[field])
        for field, names in data.partition_names.items()
    }
    partition_by_role = {field.role: partition for field, partition in partitions.items()}
    weights, predictions, metadata = cells.entry_weights, cells.predictions, data.metadata
    aggregated = AggregatedData(
        classes=data.classes.display_names,
        labels=data.classes.labels,
        positive=data.positive,
        reference=cells.reference,
        predictions={name: predictions[name] for name in config.models if name in predictions},
        row_counts=cells.row_counts,
        weight_sums=None if weights.weight_sums is None else cells.sum_by_cell(weights.weight_sums),
        squared_weight_sums=None
        if weights.weight_sums is None
        else cells.sum_by_cell(weights.squared_weight_sums),
        origin=metadata.origin,
        truth_origin=metadata.truth_origin,
        groups=_sort_groups(partitions, config),
        band_edges=metadata.band_edges,
        sample=partition_by_role.get("sample"),
        period=partition_by_role.get("time"),
        folds=tuple(item for field, item in partitions.items() if field.role == "resample"),
        split=partition_by_role.get("split"),
        grades=partition_by_role.get("grades"),
        strata=partition_by_role.get("strata"),
        repeat=partition_by_role.get("repeat"),
        entries=_build_entries(data, cells),
        cluster_column=data.clusters.column_name if data.clusters else None,
        columns=metadata.column_names,
        unselected_row_count=metadata.unselected_row_count,
        header=metadata.header,
        aliases=data.classes.aliases,
        label_sets=data.label_sets,
        selected_thresholds=data.selected_thresholds,
        has_explicit_levels=config.levels is not None,
        softmax_models=tuple(model for model, scores in data.scores.items() if scores.is_softmax),
    )
    _check_has_usable_rows(aggregated, config)
    check_strata(aggregated)
    return aggregated


def _sort_groups(
    partitions: Mapping[Field, PartitionColumn], config: DataConfig
) -> dict[str, PartitionColumn]:
    """Return the `by=` partitions in the requested order, which a join with `truth=` changes."""
    requested_names = [normalize_column_name(title) for title in normalize_groupings(config.by)]
    groups = [partition for field, partition in partitions.items() if field.role == "group"]
    groups.sort(
        key=lambda partition: requested_names.index(normalize_column_name(partition.column))
    )
    return {partition.column: partition for partition in groups}


def _build_entries(data: PredictionData, cells: CellIndex) -> Entries | None:
    """Return the entries, or None if there are no scores, clusters or features."""
    if not (data.scores or data.clusters or data.features):
        return None
    return Entries(
        cell_indices=cells.entry_cells,
        row_counts=cells.entry_weights.row_counts,
        weight_sums=cells.entry_weights.weight_sums,
        squared_weight_sums=cells.entry_weights.squared_weight_sums,
        cluster_codes=data.clusters.codes if data.clusters else None,
        scores={model: model_scores.scores for model, model_scores in data.scores.items()},
        bin_error=data.bin_error,
        cluster_multiplicity=data.clusters.multiplicity if data.clusters else None,
        features=data.features,
    )


def _check_has_usable_rows(aggregated: AggregatedData, config: DataConfig) -> None:
    """Raise `InputError` unless the first model has a complete row with a positive weight."""
    if config.known_classes and (aggregated.reference == MISSING).all():
        return  # the outcomes are not known yet
    model = next(iter(config.models))
    has_predictions = model in aggregated.predictions
    is_usable = (
        aggregated.get_complete_mask(model) if has_predictions else aggregated.reference != MISSING
    )
    if not aggregated.counts[is_usable].any():
        raise InputError(
            "the input has no usable rows: every row has a missing reference or a missing "
            "prediction"
        )
    if not aggregated.weighted_counts[is_usable].any():
        raise InputError(
            "all weights of the usable rows are 0; at least one value of `weights=` must be "
            "positive"
        )
