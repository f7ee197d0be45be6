"""Take the classes from a stored report for rows whose outcomes are not known yet."""

from collections.abc import Mapping
from dataclasses import replace

from reporter.data.columns.fields import Field
from reporter.data.config import DataConfig
from reporter.data.labels.normalization import (
    ClassSet,
    DistinctValues,
    get_lowercase_keys,
    parse_label,
)
from reporter.io.cells import MISSING_VALUE_STRINGS


def apply_known_classes(config: DataConfig, columns: Mapping[Field, DistinctValues]) -> DataConfig:
    """Return `config` with defaults from `known_classes` if the reference lacks two classes."""
    if (known := config.known_classes) is None:
        return config
    reference = next(column for field, column in columns.items() if field.role == "reference")
    missing_keys = get_lowercase_keys(config.missing)
    labels = {
        label.name
        for label in map(parse_label, reference.values)
        if label
        and label.key not in MISSING_VALUE_STRINGS
        and label.lowercase_key not in missing_keys
    }
    classes = ClassSet(known.labels)
    if len(labels) > 1 or any(classes.find_index(label) is None for label in labels):
        return config
    return replace(
        config,
        levels=config.levels or known.labels,
        positive=known.positive if config.positive is None else config.positive,
        names=config.names or known.names,
    )
