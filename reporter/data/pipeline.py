"""The data pipeline: read, validate, apply thresholds and aggregate."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from reporter.data.aggregated import AggregatedData, SelectedThreshold
from reporter.data.aggregation import aggregate_predictions
from reporter.data.config import DataConfig
from reporter.data.loading import load_data
from reporter.data.prediction_data import PredictionData, apply_thresholds
from reporter.data.validation import validate_input
from reporter.io.arrays import release_arrow_memory

type ThresholdSelector = Callable[[AggregatedData, DataConfig], Mapping[str, SelectedThreshold]]

_MIN_VALUES_TO_RELEASE_MEMORY = 1_000_000


def aggregate_input(
    data: Any, config: DataConfig, select_thresholds: ThresholdSelector | None = None
) -> AggregatedData:
    """Run every stage of the pipeline on the file, frame or arrays in `data` and `config`."""
    config = config.validate()
    validated = read_predictions(data, config)
    return aggregate_predictions(derive_predictions(validated, config, select_thresholds), config)


def derive_predictions(
    data: PredictionData, config: DataConfig, select_thresholds: ThresholdSelector | None
) -> PredictionData:
    """Apply each threshold. `select_thresholds` first resolves any that is a rule."""
    if select_thresholds and config.has_threshold_rule:
        selected = select_thresholds(aggregate_predictions(data, config), config)
        data = replace(data, selected_thresholds=selected)
    return apply_thresholds(data, config)


def read_predictions(data: Any, config: DataConfig, *, keep_rows: bool = False) -> PredictionData:
    """Read and validate `data` for an already validated `config`, without applying a threshold.

    With `keep_rows`, the loaded rows stay separate entries even if they only have labels.
    """
    loaded = load_data(data, config)
    if len(loaded.columns) * len(loaded.columns.values) > _MIN_VALUES_TO_RELEASE_MEMORY:
        release_arrow_memory()
    return validate_input(loaded, config, keep_rows=keep_rows)
