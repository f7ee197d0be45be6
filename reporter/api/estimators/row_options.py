"""Carry the per-row options of `evaluate` from the rows of `X` to the predicted rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
lazy import pandas as pd
lazy from sklearn.utils import _safe_indexing

from reporter.arrays import IndexArray
from reporter.config import value_types as types
from reporter.config.options import OPTIONS
from reporter.data.columns.fields import Header
from reporter.errors import InputError
from reporter.formatting import quote_name
from reporter.io.alignment import check_indexes_aligned
from reporter.io.arrays import get_frame_library, list_column_names, to_column
from reporter.io.dictionary_encoding import take_rows

_SINGLE_COLUMN_TYPES = (types.COLUMN, types.CLUSTER_COLUMN)


@dataclass
class ColumnReader:
    """Reads a per-row argument, which is an array or the name of a column of `features`."""

    features: Any
    row_count: int
    _indexed_inputs: list[tuple[str, Any]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._indexed_inputs.append(("`X`", self.features))

    def find_name(self, option: str, name: str | int) -> str:
        """Return the name of the column of `features` that `name` refers to."""
        return self._header.names[self._find_position(option, name)]

    def read_column(self, option: str, column: Any, *, allow_2d: bool = False) -> Any:
        """Return the values of `column`, after checking that they align with `features`."""
        if isinstance(column, str | int):
            column = _safe_indexing(self.features, self._find_position(option, column), axis=1)
        description = "`y`" if option == "y" else f"`{option}=`"
        values = to_column(column, description, allow_2d=allow_2d)
        if len(values) != self.row_count:
            raise InputError(
                f"{description} has {len(values):,} values but `X` has {self.row_count:,} rows; "
                "pass one value for each row"
            )
        self._indexed_inputs.append((description, column))
        check_indexes_aligned(self._indexed_inputs)
        return values

    @property
    def _header(self) -> Header:
        return Header(list(map(str, list_column_names(self.features))))

    def _find_position(self, option: str, name: str | int) -> int:
        if not self._header.names:
            raise InputError(
                f"`{option}=` refers to the column {quote_name(name)}, but `X` has no column "
                "names; pass `X` as a frame, or pass an array of values"
            )
        return self._header.resolve_field("where", option, name).position or 0


@dataclass
class RowSelector:
    """Selects `rows` from per-row options, and collects the columns of `X` that they name."""

    reader: ColumnReader
    rows: IndexArray
    named_columns: dict[str, Any] = field(default_factory=dict)

    def select_options(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """Return `options` with each array replaced by its `rows`, and `data` for the names."""
        selected = {name: self._select_option(name, value) for name, value in options.items()}
        if self.named_columns:
            selected["data"] = pd.DataFrame(self.named_columns)
        return selected

    def take(self, values: Any, name: object = None) -> Any:
        """Return `rows` of a column from `read_column`, as a Series with a default index."""
        selected = take_rows(values, self.rows)
        if get_frame_library(selected) == "pyarrow":
            selected = pd.arrays.ArrowExtensionArray(selected)
        elif isinstance(selected, pd.Series):
            selected = selected.array  # without its index
        elif isinstance(selected, np.ndarray) and selected.ndim > 1:
            return selected
        return pd.Series(selected, name=name, dtype=object if isinstance(selected, list) else None)

    def _select_option(self, option: str, value: Any) -> Any:
        value_type = OPTIONS[option].value_type
        if value_type is types.CONDITIONS and isinstance(value, Mapping):
            for name in value:
                self._select_column(option, str(name))
        elif value_type is types.MODELS and isinstance(value, Mapping):
            return {name: self._select_model(option, model) for name, model in value.items()}
        elif value_type in _SINGLE_COLUMN_TYPES:
            return self._select_column(option, value)
        elif value_type in types.COLUMN_TYPES:
            return self._select_columns(option, value)
        return value

    def _select_model(self, option: str, model: Any) -> Any:
        if not isinstance(model, Mapping):
            return self._select_column(option, model)
        return {
            key: self._select_columns(option, value) if key in ("prediction", "score") else value
            for key, value in model.items()
        }

    def _select_columns(self, option: str, columns: Any) -> Any:
        """Select from one column, or from each column of a list, mapping or frame."""
        if isinstance(columns, Mapping):
            return {key: self._select_column(option, column) for key, column in columns.items()}
        if hasattr(columns, "columns"):
            names = list_column_names(columns)
            return pd.DataFrame(
                {name: self._select_column(option, columns[name]) for name in names}
            )
        if isinstance(columns, list | tuple) and len(columns) != self.reader.row_count:
            return [self._select_column(option, column) for column in columns]
        return self._select_column(option, columns)

    def _select_column(self, option: str, column: Any) -> Any:
        if column is None or isinstance(column, bool):
            return column
        values = self.reader.read_column(option, column, allow_2d=True)
        if not isinstance(column, str | int):
            return self.take(values, getattr(column, "name", None))
        self.named_columns[self.reader.find_name(option, column)] = self.take(values)
        return column
