"""Serialization of the record to and from JSON, with its checksum and JSON Schema.

Stored checksums depend on the exact output of the `json` module. msgspec encodes table rows several
times faster, and its output is used wherever the two are equal.
"""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from itertools import batched
from typing import Annotated, Any

import msgspec
from msgspec.structs import replace

from reporter.formatting import NON_C0_CONTROL_CHARACTERS
from reporter.schema.migrations import Json, migrate_record
from reporter.schema.record import Record
from reporter.schema.results import Count, Result

# JSON escapes the first 32 control characters. Terminals also interpret some later ones.
_CONTROL_PATTERN = re.compile(f"[{NON_C0_CONTROL_CHARACTERS}]")
_NON_ASCII_PATTERN = re.compile("[^ -~]+")
_EXPONENT_PATTERN = re.compile(rb"e-?\d+(?:[],}]|$)")
_CHUNK_ROW_COUNT = 64  # few, as one unusual number sends its whole chunk to `json`

# Conversion to this type makes each integer a float, and refuses NaN and infinity.
_Scalar = Annotated[float, msgspec.Meta(gt=-1e300, lt=1e300)] | str | bool | None
_CanonicalRows = list[dict[str, _Scalar | dict[str, _Scalar]]]

_TEXT_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False)
_CANONICAL_ENCODER = json.JSONEncoder(sort_keys=True)
_FLOAT_DECODER = json.JSONDecoder(parse_int=float)


class InvalidRecordError(ValueError):
    """The JSON lacks a field, or holds a value of the wrong type."""


def parse_record(stored: Json) -> Record:
    """Validate JSON of the current or an earlier schema, or raise `DamagedError`."""
    try:
        return msgspec.convert(migrate_record(stored), Record)
    except msgspec.ValidationError as error:
        raise InvalidRecordError(str(error)) from None
    except KeyError as error:
        raise InvalidRecordError(f"Object missing required field `{error.args[0]}`") from None
    except TypeError, AttributeError:
        raise InvalidRecordError("A field holds the wrong kind of value") from None


def serialize_with_checksum(record: Record) -> tuple[Record, str]:
    """Return `record` with its checksum, and its JSON text.

    The record is deserialized again, so that it is identical to one loaded from a file.
    """
    # The largest tables are converted in chunks, as all their dicts would double the peak memory.
    stored = to_builtins(replace(record, counts=(), metrics=()))
    tables = {"counts": record.counts, "metrics": record.metrics}
    stored["checksum"] = compute_checksum(stored | tables, allow_nan=False)
    loaded_record = replace(
        msgspec.convert(stored, Record),
        counts=_reload_rows(record.counts, list[Count]),
        metrics=_reload_rows(record.metrics, list[Result]),
    )
    return loaded_record, to_json(stored | tables)


def _reload_rows[Row](rows: Sequence[Row], chunk_type: type[list[Row]]) -> tuple[Row, ...]:
    return tuple(row for chunk in _iter_chunks(rows) for row in msgspec.convert(chunk, chunk_type))


def _iter_chunks(rows: Sequence[object]) -> Iterator[Json]:
    """Yield consecutive slices of `rows`, converted to built-in types."""
    return map(to_builtins, batched(rows, _CHUNK_ROW_COUNT, strict=False))


def to_builtins(struct: object) -> Json:
    """Convert `struct` to dicts, lists and built-in numbers, with no numpy scalars."""
    return msgspec.to_builtins(struct, enc_hook=_convert_scalar)


def _convert_scalar(value: Any) -> object:
    """Convert a subclass of `str` or a numpy scalar to its built-in type."""
    return str(value) if isinstance(value, str) else value.item()


_FAST_ENCODER = msgspec.json.Encoder(enc_hook=_convert_scalar)
_FAST_SORTED_ENCODER = msgspec.json.Encoder(order="sorted")


def compute_checksum(stored: Json, *, allow_nan: bool = True) -> str:
    """Return the SHA-256 of the canonical JSON, which ignores spacing, key order and 1 vs 1.0.

    Unless `allow_nan` is true, NaN or infinity raises a ValueError. msgspec would write it as null.
    """
    digest = hashlib.sha256(b"{")
    for index, key in enumerate(sorted(stored.keys() - {"checksum"})):
        digest.update(
            b"%b%b: " % (b", " if index else b"", _CANONICAL_ENCODER.encode(key).encode())
        )
        if _is_table(value := stored[key]):
            for chunk_index, rows in enumerate(_iter_chunks(value)):
                digest.update(b", " if chunk_index else b"[")
                digest.update(_encode_canonical_rows(rows, allow_nan)[1:-1])
            digest.update(b"]")
        else:
            digest.update(_encode_canonical(value, allow_nan))
    digest.update(b"}")
    return digest.hexdigest()


def to_json(stored: Json) -> str:
    """Serialize `stored` with one line per table row, which keeps diffs readable."""
    parts = ["{"]
    for index, (key, value) in enumerate(stored.items()):
        parts += [",\n " if index else "\n ", _encode_value(key).decode(), ": "]
        if not _is_table(value):
            parts.append(_encode_value(value).decode())
            continue
        for chunk_index, rows in enumerate(batched(value, _CHUNK_ROW_COUNT, strict=False)):
            lines = map(_encode_value, rows)
            parts += [",\n  " if chunk_index else "[\n  ", b",\n  ".join(lines).decode()]
        parts.append("\n ]")
    return "".join([*parts, "\n}\n"])


def _encode_value(value: object) -> bytes:
    return _try_fast_encode(value, _FAST_ENCODER, _CONTROL_PATTERN) or _escape_characters(
        _TEXT_ENCODER.encode(to_builtins(value)), _CONTROL_PATTERN
    )


def _encode_canonical(value: Json, allow_nan: bool = True) -> bytes:
    if not value and not isinstance(value, int | float):  # most fields are null or empty
        return _FAST_ENCODER.encode(value)
    float_value = _FLOAT_DECODER.decode(json.dumps(value, allow_nan=allow_nan))
    return _CANONICAL_ENCODER.encode(float_value).encode()


def _encode_canonical_rows(rows: Sequence[Json], allow_nan: bool) -> bytes:
    try:
        float_rows = msgspec.convert(rows, _CanonicalRows)
    except msgspec.ValidationError:
        return _encode_canonical(rows, allow_nan)
    text = _try_fast_encode(float_rows, _FAST_SORTED_ENCODER, _NON_ASCII_PATTERN)
    return text or _CANONICAL_ENCODER.encode(float_rows).encode()


def _try_fast_encode(
    value: object, encoder: msgspec.json.Encoder, escaped: re.Pattern[str]
) -> bytes | None:
    """Return `value` as `json` would encode it, or None if msgspec may encode it differently."""
    try:
        text = encoder.encode(value)
    except UnicodeEncodeError:  # a lone surrogate
        return None
    if b"0.0000" in text or _EXPONENT_PATTERN.search(
        text
    ):  # as 0.00001 or 1e16, not 1e-05 or 1e+16
        return None
    text = msgspec.json.format(text, indent=0)
    if text.isascii() and b"\x7f" not in text:
        return text
    return _escape_characters(text.decode(), escaped)


def _escape_characters(text: str, pattern: re.Pattern[str]) -> bytes:
    return pattern.sub(lambda match: json.dumps(match[0])[1:-1], text).encode()


def _is_table(value: object) -> bool:
    if not isinstance(value, list | tuple) or not value:
        return False
    return isinstance(value[0], dict | msgspec.Struct)


def generate_json_schema() -> str:
    """Return the JSON Schema of the record, which is the content of schema.json."""
    schema = msgspec.json.schema(Record)
    for definition in schema["$defs"].values():
        if "description" in definition:  # only a docstring's summary applies to the JSON
            definition["description"] = definition["description"].partition("\n\n")[0]
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(dialect | schema, indent=1, ensure_ascii=False) + "\n"
