"""Keep all the columns of an input, so that its rows can be returned as they were given."""

from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
lazy import narwhals.stable.v2 as nw
lazy import pandas as pd
lazy import pyarrow as pa
lazy import pyarrow.compute as pc

from reporter.arrays import MISSING, IndexArray
from reporter.data.columns.id_names import is_id_name
from reporter.data.partitions.quantities import parse_quantities
from reporter.errors import InputError
from reporter.io.arrays import get_frame_library, is_arrow_text, to_arrow
from reporter.io.duplicate_columns import DUPLICATE_NAME
from reporter.io.nested_fields import SAMPLE_RECORDS
from reporter.io.source import ColumnKinds, Source

_MAX_EXACT_INTEGER = 2**53


@dataclass(frozen=True)
class SourceTable:
    """The columns of a file or frame, with a row for each row that `Source.read` returns."""

    names: Sequence[str]
    columns: Sequence[Any]
    is_untyped: bool  # the file stores numbers as text
    decimal_comma: bool

    def take_rows(self, rows: IndexArray, *, parse_numbers: bool) -> pd.DataFrame:
        """Return the `rows`, with nulls for MISSING. `parse_numbers` applies to text files."""
        columns = {}
        for index, (name, column) in enumerate(zip(self.names, self.columns, strict=True)):
            if parse_numbers and self.is_untyped and not is_id_name(name):
                column = _parse_losslessly(column, self.decimal_comma)
            columns[index] = take_values(column, rows)
        return pd.DataFrame(columns, index=range(len(rows))).set_axis(list(self.names), axis=1)


def read_source_table(source: Source, kinds: ColumnKinds) -> tuple[Source, SourceTable]:
    """Read every column of `source`, and return it without its lazy engine, which has no order."""
    positions = range(len(source.header))
    if source.lazy and not source.is_file:
        table = nw.from_native(source.lazy(positions)).collect().to_arrow()
        source = replace(source, read=lambda requested: {i: table.column(i) for i in requested})
    source = replace(source, lazy=None)
    # The class columns keep their kind, by which the CSV reader validates rows of another width.
    columns = source.read({i: "class" if kinds.get(i) == "class" else "text" for i in positions})
    lengths = {len(item) if isinstance(item, Sized) else None for item in columns.values()}
    if len(lengths) > 1:
        raise InputError(
            "the columns of the input differ in length; pass one value per row in each"
        )
    parent_prefixes = tuple(f"{source.header[i]}." for i in positions if _has_records(columns[i]))
    kept_positions = [
        i
        for i, name in enumerate(source.header)
        if name != DUPLICATE_NAME and not name.startswith(parent_prefixes)
    ]
    names = [source.header[i] for i in kept_positions]
    return source, SourceTable(
        names, [columns[i] for i in kept_positions], source.is_untyped, source.decimal_comma
    )


def take_values(column: Any, rows: IndexArray) -> pd.Series:
    """Return the values of any kind of `column` at `rows`, with a null for MISSING."""
    if get_frame_library(column) == "polars" and str(getattr(column, "dtype", "")) == "Object":
        column = column.to_list()
    library = get_frame_library(column)
    if library in ("polars", "pyarrow") and len(getattr(column, "shape", ())) < 2:
        array = column.to_arrow() if library == "polars" else column
        values = array.take(pa.array(rows, mask=rows == MISSING))
        if pa.types.is_dictionary(values.type):
            values = values.cast(values.type.value_type)
        if values.null_count and pa.types.is_integer(values.type):  # floats would round an id
            return pd.Series(values, dtype=pd.ArrowDtype(values.type))
        return pd.Series(values.to_pandas())
    if getattr(column, "ndim", 1) > 1:
        matrix = column.toarray() if hasattr(column, "toarray") else np.asarray(column)
        column = matrix[:, 0] if matrix.shape[1] == 1 else list(matrix)
    series = pd.Series(column, dtype=object if isinstance(column, list | tuple) else None)
    if (rows == MISSING).any() and series.dtype.kind in "iub":
        series = series.convert_dtypes()
    values = pd.Series(series.array.take(rows, allow_fill=True))
    return values if library or values.isna().any() else values.infer_objects()


def _has_records(column: Any) -> bool:
    """Return whether `column` contains objects, whose fields the header lists as columns too."""
    head = getattr(column, "iloc", column)[:SAMPLE_RECORDS]
    cells = head.to_pylist() if hasattr(head, "to_pylist") else head
    return any(
        isinstance(cell, Mapping) or (isinstance(cell, str) and cell.startswith('{"'))
        for cell in cells
    )


def _parse_losslessly(column: Any, decimal_comma: bool) -> Any:
    """Return a text `column` as numbers, unless that would alter a code or merge two values."""
    if get_frame_library(column) != "pyarrow":
        return column
    texts = to_arrow(column)
    texts = texts.cast(pa.string()) if pa.types.is_dictionary(texts.type) else texts
    numbers = parse_quantities(texts, decimal_comma=decimal_comma) if is_arrow_text(texts) else None
    if numbers is None or not (is_present := ~np.isnan(numbers)).any():
        return column
    present_texts = texts.filter(is_present)
    if pc.any(pc.match_substring_regex(present_texts, r"^\s*\+|^\d+[eE]\d+$")).as_py():
        return column  # a telephone number, or a code such as 2E1
    if len(present_texts.unique()) > len(np.unique(numbers[is_present])):  # 1.1 and 1.10
        return column
    if not pc.all(pc.match_substring_regex(present_texts, r"^\s*-?\d+\s*$")).as_py():
        return numbers
    if np.abs(numbers[is_present]).max() >= _MAX_EXACT_INTEGER:
        return column
    return pa.array(numbers, from_pandas=True).cast(pa.int64())
