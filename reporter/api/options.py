"""Convert a configuration to stored report options, and stored options to arguments."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec

from reporter.analysis.context import AnalysisContext
from reporter.analysis.stored_baseline import list_embedded_reports
from reporter.api.selected_ids import count_selected_ids
from reporter.caret.confusion import DEFAULT_DNN
from reporter.config import value_types as types
from reporter.config.options import STORED_OPTIONS
from reporter.data.aggregated import AggregatedData
from reporter.data.config import DataConfig, ModelColumns, ensure_list
from reporter.data.labels.normalization import parse_label
from reporter.errors import InputError, to_string_tuple
from reporter.schema.provenance import CaretOptions, ModelOptions, Options
from reporter.schema.record import Record

_MODEL_OPTIONS = ("prediction", "score", "baseline", "baseline_score")  # these are listed first


def build_stored_options(
    config: DataConfig, context: AnalysisContext, caret_options: CaretOptions | None
) -> Options:
    """Return the options to store. `caret_options` is given if the input was a matrix."""
    aggregated = context.data
    id_counts = count_selected_ids(config, aggregated)
    where = {
        name: item for name, item in (config.where or {}).items() if str(name) not in id_counts
    }
    renamed_labels = {
        label: name
        for label, name in zip(aggregated.labels, aggregated.classes, strict=True)
        if label != name
    }
    resolved = replace(
        config,
        where=where or None,
        names=dict(aggregated.aliases) or renamed_labels or None,
        judge=None if config.judge is None else context.evaluated_sample.name,
        threshold_sample=next(
            (item.sample for item in aggregated.selected_thresholds.values()), None
        ),
        reference_group=dict(context.reference_groups) or None,
        bands=dict(aggregated.band_edges) or None,
        min_group_size=context.min_group_size,
        costs=_format_cost_matrix(context),
        baselines={name: config.models[name] for name in map(str, config.baselines or ())} or None,
    )
    serializer = _OptionSerializer(aggregated)
    values = {
        name: serializer.serialize(name, option.value_type, getattr(resolved, name))
        for name, option in STORED_OPTIONS.items()
    }
    has_integer_counts = config.weights is None
    return Options(
        caret=caret_options or CaretOptions("sens_spec", DEFAULT_DNN, None, has_integer_counts),
        given_as_values=tuple(
            sorted(serializer.array_options, key=lambda name: name not in _MODEL_OPTIONS)
        ),
        where_id_counts=id_counts or None,
        **values,
    )


def restore_arguments(record: Record) -> dict[str, Any]:
    """Return the arguments of `evaluate` that reproduce `record` from its input."""
    if record.options.given_as_values:
        raise InputError(
            "the report was created from arrays and stores no column names, so it cannot be "
            "recomputed from a data file or frame; omit `data=`"
        )
    stored = msgspec.json.decode(msgspec.json.encode(record.options))
    arguments = {name: value for name, value in stored.items() if name in STORED_OPTIONS}
    # Name the cluster column that was used, as a later release might detect another.
    cluster_column = next(iter(record.input.columns.get("cluster", ())), False)
    if record.judged.repeats:  # `cluster=False` would turn off their detection
        arguments.setdefault("cluster", None)
    return arguments | {
        # By its label, as a display name may be the label of another class.
        "positive": record.positive and record.labels[record.classes.index(record.positive)],
        # A column that was not cut stays uncut, as an earlier release cut none.
        "bands": dict.fromkeys(arguments.get("by", ()), ()) | arguments.get("bands", {}),
        "confidence": record.confidence,
        "require": [requirement.rule for requirement in record.requirements],
        "cluster": arguments.get("cluster", cluster_column),
        "against": list_embedded_reports(record) or None,
    }


@dataclass
class _OptionSerializer:
    """Converts option values to stored types. For an array, only the option name is recorded."""

    aggregated: AggregatedData
    array_options: list[str] = field(default_factory=list)

    def serialize(self, name: str, value_type: types.ValueType, value: Any) -> Any:
        if value_type is types.FLAG:
            return bool(value)
        if value is None:
            return None
        if value_type in types.COLUMN_TYPES:
            return self._serialize_columns(name, value_type, value)
        match value_type:
            case types.NUMBER:
                return float(value)
            case types.THRESHOLD:
                return value if isinstance(value, str) else float(value)
            case types.TEXTS | types.NAMES:
                return to_string_tuple(name, value)
            case types.LABEL:
                return _format_label(value)
            case types.LABELS | types.CLASS_LIST:
                return tuple(map(_format_label, value))
            case types.CONDITIONS:
                return {
                    str(column): tuple(sorted(map(_format_label, ensure_list(selection))))
                    for column, selection in value.items()
                }
            case types.MODELS:
                return {name: self._serialize_model(model) for name, model in value.items()}
        return value

    def _serialize_columns(self, name: str, value_type: types.ValueType, columns: Any) -> Any:
        if value_type in (types.COLUMN_LIST, types.FOLD_COLUMNS) and columns is not False:
            names = ensure_list(columns) if isinstance(columns, str | list | tuple) else [None]
            if all(isinstance(column, str) for column in names):
                return tuple(names)
        elif isinstance(columns, str | int):
            return columns
        if isinstance(columns, Mapping) and all(isinstance(c, str | int) for c in columns.values()):
            return {_format_label(key): str(column) for key, column in columns.items()}
        takes_names = value_type in (types.SCORE_COLUMNS, types.CLASS_COLUMNS)
        if takes_names and name in self.aggregated.columns and isinstance(columns, list | tuple):
            return tuple(map(str, columns))
        self.array_options.append(name)
        return None

    def _serialize_model(self, model: ModelColumns) -> ModelOptions:
        names = model.argument_names
        return ModelOptions(
            prediction=self.serialize(names.prediction, types.CLASS_COLUMNS, model.prediction),
            score=self.serialize(names.score, types.SCORE_COLUMNS, model.score),
            score_of=self.serialize(names.score_of, types.LABEL, model.score_of),
            threshold=model.threshold,
        )


def _format_cost_matrix(context: AnalysisContext) -> dict[str, dict[str, float]] | None:
    """Return the cost matrix by actual class, then by predicted class."""
    if (costs := context.task_parameters.costs) is None:
        return None
    return {
        actual: dict(zip(context.classes, row, strict=True))
        for actual, row in zip(context.classes, costs.tolist(), strict=True)
    }


def _format_label(value: object) -> str:
    """Return text that parses as the same label as `value`."""
    if isinstance(value, str):
        return value
    label = parse_label(value)
    return label.name if label else ""
