"""Encode ids as integer codes, normalized like labels but vectorized with Arrow."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import numpy as np
lazy import pyarrow as pa
lazy import pyarrow.compute as pc

from reporter.arrays import MISSING, IndexArray, get_used_code_mask, group_indices_by_code
from reporter.data.labels.normalization import is_missing, parse_label
from reporter.formatting import escape_unprintable
from reporter.io.arrays import to_arrow
from reporter.io.cells import MISSING_VALUE_STRINGS
from reporter.io.dictionary_encoding import dictionary_encode
from reporter.io.duckdb_sql import connect_duckdb
from reporter.io.numeric_columns import to_integers

# Text that label normalization could change.
_NEEDS_NORMALIZATION_PATTERN = (
    r"[^ -~]"  # anything but plain ASCII
    r"|^ | $"  # a leading or trailing space
    r"|^[+-]?[0-9]*\.|^[+-]?[0-9]+[eE][+-]|^\+|^-0$"  # a number that is not in canonical form
    r"|^(?i:true|false)$"
)
_MIN_ROWS_FOR_HASHING = 500_000
_BUCKET_COUNT = 64


def has_unique_values(column: Any, name: str) -> bool:
    """Return whether the raw values of `column` are unique, which makes encoding unnecessary."""
    ids = _convert_ids(column, name)
    if isinstance(ids, np.ndarray):
        numbers = ids
    elif len(ids) < _MIN_ROWS_FOR_HASHING:
        return len(ids.unique()) == len(ids)
    else:
        numbers = _evaluate_sql(ids, "hash(id)")
    if (numbers[1:] > numbers[:-1]).all():
        return True
    numbers = np.sort(numbers)
    return bool((numbers[1:] != numbers[:-1]).all())


def encode_ids(columns: Sequence[Any], name: str, ignore_case: bool) -> list[IndexArray]:
    """Encode `columns` with shared codes that are equal for equal ids, or MISSING for no id."""
    ids = [_convert_ids(column, name) for column in columns]
    split_indices = np.cumsum([len(column) for column in ids])[:-1]
    if all(isinstance(column, np.ndarray) for column in ids):
        return np.split(
            _encode_integers(np.concatenate(ids) if len(ids) > 1 else ids[0]), split_indices
        )

    texts = [to_arrow(column).cast(pa.large_string()) for column in ids]
    chunks = [chunk for text in texts for chunk in text.chunks]
    codes, raw_ids = _encode_by_hash(pa.chunked_array(chunks))
    keys = _normalize_ids(raw_ids)
    if not keys.equals(raw_ids):
        codes, keys = _remap_codes(codes, keys)
    if ignore_case or len(columns) > 1:  # case may differ between columns, but not within one
        caseless_codes, _ = _remap_codes(codes, pc.utf8_lower(keys))
        pairs = zip(
            np.split(codes, split_indices), np.split(caseless_codes, split_indices), strict=True
        )
        if ignore_case or all(
            _count_distinct(exact) == _count_distinct(lower) for exact, lower in pairs
        ):
            codes = caseless_codes
    return np.split(codes, split_indices)


def _convert_ids(column: Any, name: str) -> Any:
    """Convert `column` to a numpy array if it is integers without nulls, else to Arrow text."""
    if isinstance(getattr(column, "dtype", None), np.dtype) and column.dtype.kind == "i":
        return np.asarray(column, np.int64)

    with suppress(pa.ArrowException, OverflowError, TypeError, UnicodeError):
        ids = to_arrow(column)
        if pa.types.is_dictionary(ids.type):
            ids = ids.cast(ids.type.value_type)
        if (integers := to_integers(ids)) is not None:
            return integers
        if pa.types.is_floating(ids.type):  # pandas stores integers with nulls as floats
            ids = to_arrow(np.asarray(ids)).cast(pa.int64())
        if pa.types.is_integer(ids.type) or "string" in str(ids.type):
            return ids if ids.type == pa.string() else ids.cast(pa.large_string())
    encoded = dictionary_encode(column, name)
    raw_ids = [
        escape_unprintable(label.text) if label else None
        for label in map(parse_label, encoded.values)
    ]
    return to_arrow(raw_ids).cast(pa.large_string()).take(encoded.codes)


def _encode_integers(ids: Any) -> IndexArray:
    """Encode integer `ids` by their offset if they are dense, and otherwise by hashing."""
    min_id, max_id = int(ids.min()), int(ids.max())
    if max_id - min_id < 4 * len(ids):  # no hashing is needed
        return np.asarray(ids - min_id if min_id else ids, np.intp)
    return _encode_by_hash(to_arrow(ids))[0]


def _encode_by_hash(column: Any) -> tuple[IndexArray, Any]:
    """Return the code of each row of `column`, and the distinct ids.

    Large columns are encoded by bucket: a hash table that fits the cache is three times as fast.
    """
    ids = column.combine_chunks()
    if len(ids) < _MIN_ROWS_FOR_HASHING:
        buckets = [np.arange(len(ids))]
    else:
        buckets = group_indices_by_code(
            _evaluate_sql(ids, f"(hash(id) % {_BUCKET_COUNT})::UTINYINT"), _BUCKET_COUNT
        )
    codes = np.empty(len(ids), np.intp)
    distinct_ids: list[Any] = []
    with ThreadPoolExecutor(pa.cpu_count()) as executor:
        encoded_buckets = executor.map(lambda rows: ids.take(rows).dictionary_encode(), buckets)
        for rows, encoded in zip(buckets, encoded_buckets, strict=True):
            code_offset = sum(len(values) for values in distinct_ids)
            bucket_codes = encoded.indices.fill_null(MISSING).to_numpy()
            codes[rows] = np.where(bucket_codes == MISSING, MISSING, bucket_codes + code_offset)
            distinct_ids.append(encoded.dictionary)
    return codes, pa.concat_arrays(distinct_ids)


def _evaluate_sql(ids: Any, expression: str) -> Any:
    """Evaluate the SQL `expression` on each `id` in DuckDB, as Arrow has no hash function."""
    # DuckDB gives each batch to one thread.
    batches = pa.table({"id": ids}).to_batches(_MIN_ROWS_FOR_HASHING)
    with connect_duckdb() as connection:
        rows = connection.from_arrow(pa.Table.from_batches(batches))
        return rows.project(f"{expression} AS result").fetchnumpy()["result"]


def _remap_codes(codes: IndexArray, keys: Any) -> tuple[IndexArray, Any]:
    """Deduplicate `keys`, and return the remapped `codes` and the distinct non-null keys."""
    lookup, distinct_ids = _encode_by_hash(to_arrow(keys))
    return np.append(lookup, MISSING)[codes], distinct_ids


def _normalize_ids(raw_ids: Any) -> Any:
    """Return the label key of each of `raw_ids`, or null for a missing value."""

    def normalize_id(raw_id: str) -> str | None:
        if (label := parse_label(raw_id)) is None or is_missing(label):
            return None
        return label.text if label.is_fraction else label.key  # 1.1 is not 1.10

    # The most common cases are vectorized, so that few ids are normalized in Python.
    raw_ids = pc.ascii_trim_whitespace(raw_ids)
    if pc.any(pc.ends_with(raw_ids, ".0")).as_py():
        raw_ids = pc.replace_substring_regex(raw_ids, r"^([1-9][0-9]*)\.0$", r"\1")
    is_missing_marker = pc.is_in(raw_ids, pa.array(MISSING_VALUE_STRINGS, raw_ids.type))
    needs_normalization = pc.or_(
        is_missing_marker, pc.match_substring_regex(raw_ids, _NEEDS_NORMALIZATION_PATTERN)
    )
    keys = pa.array(
        map(normalize_id, raw_ids.filter(needs_normalization).to_pylist()), raw_ids.type
    )
    return pc.replace_with_mask(raw_ids, needs_normalization, keys)


def _count_distinct(codes: IndexArray) -> int:
    return int(np.count_nonzero(get_used_code_mask(codes)))
