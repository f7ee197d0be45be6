"""Read the distinct values of the first rows of a column, before its kind is known."""

from collections.abc import Sequence
from typing import Any

import numpy as np
lazy import narwhals.stable.v2 as nw

from reporter.data.columns.column_set import PROBE_ROW_COUNT, get_first_rows
from reporter.data.columns.fields import Field
from reporter.data.labels.normalization import DistinctValues
from reporter.io.arrays import to_column
from reporter.io.dictionary_encoding import DictionaryColumn, dictionary_encode
from reporter.io.source import ColumnKinds, Source, get_engine_column_name
lazy from reporter.io.number_parsing import replace_decimal_comma

_MAX_VALUE_COUNT = 10_000


def read_first_values(source: Source, fields: Sequence[Field]) -> list[DistinctValues]:
    """Return the first distinct values of each field, among its first `PROBE_ROW_COUNT` rows."""
    columns = _read_positions(source, {f.position for f in fields if f.position is not None})
    distinct_values = []
    for field in fields:
        raw_column = field.values if field.position is None else columns[field.position]
        head = get_first_rows(to_column(raw_column, field.description), PROBE_ROW_COUNT)
        values: list[object] = []
        categories: Sequence[object] = ()
        if len(head):
            encoded = dictionary_encode(head, field.description)
            codes = list_codes_by_first_row(encoded)[:_MAX_VALUE_COUNT]
            values, categories = [encoded.values[code] for code in codes], encoded.categories
        if source.decimal_comma:
            values = list(map(replace_decimal_comma, values))
        distinct_values.append(DistinctValues(field.description, values, categories))
    return distinct_values


def list_codes_by_first_row(column: DictionaryColumn) -> list[int]:
    """Return the codes that occur in `column`, in the order of their first occurrence."""
    first_rows = np.full(len(column.values), len(column))
    np.minimum.at(first_rows, column.codes, np.arange(len(column)))
    used_count = int(np.count_nonzero(first_rows < len(column)))
    codes: list[int] = np.argsort(first_rows)[:used_count].tolist()
    return codes


def _read_positions(source: Source, positions: set[int]) -> dict[int, Any]:
    """Read the columns at `positions`. A lazy engine returns only its first rows."""
    if not positions:
        return {}
    if source.lazy is None:
        kinds: ColumnKinds = dict.fromkeys(sorted(positions), "text")
        read_head = source.read_head
        return dict(read_head(kinds, PROBE_ROW_COUNT) if read_head else source.read(kinds))
    head = nw.from_native(source.lazy(sorted(positions))).head(PROBE_ROW_COUNT)
    table = head.collect().to_arrow()
    return {position: table[get_engine_column_name(position)] for position in positions}
