"""Identify the tuning parameters among the columns of `$pred`, and parse their values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from reporter.caret.predictions import RESAMPLE_COLUMN
from reporter.caret.task_detection import TaskDetector, convert_iterator, get_label_fields
from reporter.caret.tuning.candidates import ParameterValue
from reporter.data.columns.fields import Field, Header
from reporter.data.columns.id_names import is_row_number_name
from reporter.data.first_rows import read_first_values
from reporter.data.labels.normalization import (
    ClassSet,
    DistinctValues,
    is_missing,
    parse_nonblank_label,
)
from reporter.io.source import Source

ROW_INDEX_COLUMN = "rowIndex"
_WEIGHTS_COLUMN = "weights"  # caret fits with the weights, but does not weight its metrics
# The names that read.csv, readr, data.table, DuckDB and Spark give to write.csv's row names.
_ROW_NAMES_COLUMN = re.compile(r"X|\.\.\.1|V1|column0+|_c0")


@dataclass
class TuningColumns:
    """Selects the fields for `load_data`, adding the fold, the row index and the parameters."""

    detector: TaskDetector
    parameter_names: Sequence[str] | None  # None selects every column that has no other role
    # A lazy engine returns its rows in any order, so its first rows give the order of text values.
    first_values: dict[Field, Sequence[object]] = field(default_factory=dict)

    def select_fields(self, source: Source, fields: list[Field]) -> list[Field]:
        """Return `fields` with the tuning columns of `source`, unless it is the truth table."""
        if not any(key.model for key in fields):
            return self.detector.select_fields(source, fields)
        header = Header(source.header)
        fields = [convert_iterator(key) for key in fields if key.role not in ("case", "resample")]
        if header.find_indices(ROW_INDEX_COLUMN):
            fields.append(header.resolve_field("case", "case", ROW_INDEX_COLUMN))
        if header.find_indices(RESAMPLE_COLUMN) and not any(f.role == "group" for f in fields):
            fields.append(header.resolve_field("group", "folds", RESAMPLE_COLUMN))
        if self.parameter_names is None:
            parameters = self._detect_parameters(source, fields)
        else:
            parameters = [
                header.resolve_field("parameter", "parameters", name)
                for name in dict.fromkeys(self.parameter_names)
            ]
        if source.lazy:
            columns = read_first_values(source, parameters)
            self.first_values = {f: c.values for f, c in zip(parameters, columns, strict=True)}
        positions = {key.position for key in parameters}
        fields = [key for key in fields if not (_is_optional(key) and key.position in positions)]
        return self.detector.select_fields(source, [*fields, *parameters])

    def _detect_parameters(self, source: Source, fields: list[Field]) -> list[Field]:
        header = Header(source.header)
        used_positions = {f.position for f in fields if not _is_optional(f) and f.role != "where"}
        unused_fields = [
            header.build_field(position, "parameter", "parameters")
            for position, name in enumerate(map(str.strip, source.header))
            if position not in used_positions
            and name not in (_WEIGHTS_COLUMN, RESAMPLE_COLUMN)
            and not is_row_number_name(name)
            and not (position == 0 and _ROW_NAMES_COLUMN.fullmatch(name))
        ]
        if not unused_fields or self.detector.task == "regression":
            return unused_fields
        label_columns = read_first_values(source, get_label_fields(fields))
        if self.detector.detect_task(source, label_columns) == "regression":
            return unused_fields
        score_classes = {f.position: f.score_class for f in fields if _is_optional(f)}
        class_names = [score_classes.get(f.position, f.column_name) for f in unused_fields]
        probability_indices = _find_probability_columns(class_names, label_columns)
        parameters = [f for i, f in enumerate(unused_fields) if i not in probability_indices]
        # `resolve_field` rejects a name that occurs twice.
        return [
            header.resolve_field("parameter", "parameters", key.column_name) for key in parameters
        ]


def parse_parameter_value(value: object) -> ParameterValue:
    """Convert a cell of `$pred` to a logical value, a number, text, or None for NA."""
    label = parse_nonblank_label(value)
    if label is None or label.text == "NA":
        return None
    if label.number is None:
        return label.text
    if label.text.lower() in ("true", "false"):
        return bool(label.number)
    return float(label.number) if label.is_fraction else int(label.number)


def _is_optional(key: Field) -> bool:
    """Return whether `key` only matches a score pattern, so that it may have another role."""
    return key.role == "score" and key.is_detected


def _find_probability_columns(
    names: Sequence[object], label_columns: Sequence[DistinctValues]
) -> set[int]:
    """Return the indices of the `names` that are classes, or none unless several are.

    A single one is a parameter that is named like a class, as `C` is among classes A to D.
    """
    columns = ClassSet(tuple(map(str, names)))
    classes = {value for column in label_columns for value in column.values}
    indices = {columns.find_index(value) for value in classes if not is_missing(value)}
    found_indices = {index for index in indices if index is not None}
    return found_indices if len(found_indices) > 1 else set()
