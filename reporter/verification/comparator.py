"""Field-by-field comparison of stored values with recomputed ones, as their annotations direct."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import chain, islice
from operator import attrgetter
from typing import Any, NamedTuple, get_args

import msgspec

from reporter.formatting import join_items
from reporter.schema.base import RecordStruct, Verify
from reporter.schema.results import Comparison, Result
from reporter.verification.revisions import Revisions

_MAX_REPORTED_DIFFERENCES = 3
# Sums of squares are rounded to nine digits, so values derived from them may differ in the ninth.
_TOLERANCE = 1e-7
_EXACT_TOLERANCE = 1e-9

type _RowKey = tuple[str | None, ...]


class ValuePair(NamedTuple):
    """A stored value and its recomputed counterpart. `path` locates it in a failure message."""

    path: str
    stored: object
    recomputed: object


class _Field(NamedTuple):
    json_key: str
    get_value: Callable[[RecordStruct], Any]
    default: object
    flags: Verify


@dataclass(frozen=True)
class Comparator:
    """Compares every field of two values, except as the field's `Verify` annotation allows.

    A later release may add fields and metrics, so a report of another release may lack them.
    """

    revisions: Revisions
    skipped: Verify  # a field with any of these flags is not compared

    @classmethod
    def from_revisions(cls, revisions: Revisions) -> Comparator:
        """Return a comparator that skips the fields that this release cannot recompute."""
        is_comparable = {
            Verify.IF_SAME_RELEASE: revisions.is_same_release,
            Verify.SINCE_SCHEMA_2: revisions.record.schema >= 2,
            Verify.WITH_FINDINGS: revisions.can_recompute("findings"),
            Verify.WITH_RULES: revisions.can_recompute("rules"),
            Verify.WITH_CURVES: revisions.can_recompute("curves"),
        }
        skipped = Verify.NEVER
        for flag in is_comparable:
            if not is_comparable[flag]:
                skipped |= flag
        return cls(revisions, skipped)

    def skip_fields(self, flags: Verify) -> Comparator:
        """Return a comparator that also skips the fields with any of `flags`."""
        return replace(self, skipped=self.skipped | flags)

    def describe_differences(self, pairs: Iterable[ValuePair]) -> str | None:
        """Describe up to `_MAX_REPORTED_DIFFERENCES` differences in `pairs`, or return None."""
        differences = chain.from_iterable(self._compare_values(*pair) for pair in pairs)
        reported = list(islice(differences, _MAX_REPORTED_DIFFERENCES + 1))
        if len(reported) > _MAX_REPORTED_DIFFERENCES:
            reported[-1] = "more"
        return join_items(reported) or None

    @cached_property
    def _without_intervals(self) -> Comparator:
        return self.skip_fields(Verify.WITH_INTERVALS)

    def _compare_values(
        self, path: str, stored: object, recomputed: object, tolerance: float = _TOLERANCE
    ) -> Iterator[str]:
        if stored == recomputed:
            return
        match stored, recomputed:
            case Result() | Comparison(), RecordStruct() if self.revisions.has_retired_definition(
                stored
            ):
                return
            case Result() | Comparison(), RecordStruct() if not self.revisions.can_recompute_row(
                stored
            ):
                yield from self._without_intervals._compare_fields(path, stored, recomputed)
            case RecordStruct(), RecordStruct():
                yield from self._compare_fields(path, stored, recomputed)
            case dict(), dict():
                for key in stored | recomputed if self.revisions.is_same_release else stored:
                    yield from self._compare_values(
                        f"{path} {key}", stored.get(key), recomputed.get(key)
                    )
            case list() | tuple(), list() | tuple():
                yield from self._compare_sequences(path, stored, recomputed)
            case int() | float(), int() | float():
                if not math.isclose(
                    stored, recomputed, rel_tol=tolerance, abs_tol=tolerance / 1000
                ):
                    yield f"{path} is {stored} but should be {recomputed}"
            case _:
                yield f"{path} differs"

    def _compare_fields(
        self, path: str, stored: RecordStruct, recomputed: RecordStruct
    ) -> Iterator[str]:
        for field in _select_fields(type(stored), self.skipped):
            stored_value, recomputed_value = field.get_value(stored), field.get_value(recomputed)
            if stored_value == recomputed_value or self._is_field_absent(field, stored_value):
                continue
            tolerance = _EXACT_TOLERANCE if Verify.EXACT in field.flags else _TOLERANCE
            field_path = f"{path} {field.json_key}".strip()
            yield from self._compare_values(field_path, stored_value, recomputed_value, tolerance)

    def _is_field_absent(self, field: _Field, stored_value: object) -> bool:
        """Return whether `stored_value` means that the report was made without this field."""
        if stored_value is None and Verify.IF_STORED in field.flags:
            return True
        if self.revisions.is_same_release:
            return False
        if Verify.IF_STORED_OR_SAME_RELEASE in field.flags:
            return stored_value is None
        return stored_value == field.default

    def _compare_sequences(
        self, path: str, stored: Sequence[Any], recomputed: Sequence[Any]
    ) -> Iterator[str]:
        stored_rows, recomputed_rows = _index_rows(stored), _index_rows(recomputed)
        if stored_rows is not None and recomputed_rows is not None:
            yield from self._compare_tables(path, stored_rows, recomputed_rows)
        elif len(stored) == len(recomputed):
            for index, pair in enumerate(zip(stored, recomputed, strict=True)):
                yield from self._compare_values(f"{path}[{index}]", *pair)
        else:
            yield f"{path} differs"

    def _compare_tables(
        self,
        path: str,
        stored: dict[_RowKey, RecordStruct],
        recomputed: dict[_RowKey, RecordStruct],
    ) -> Iterator[str]:
        for key, row in stored.items():
            yield from self._compare_values(
                f"{path} ({_format_key(key)})", row, recomputed.get(key)
            )
        missing_keys = [key for key in recomputed if key not in stored]
        if missing_keys and not self.revisions.is_same_release:
            # The empty tuple stands for a row without an extensible key, which is never new.
            known_values = {(), *(_get_key(row, Verify.EXTENSIBLE) for row in stored.values())}
            missing_keys = [
                key
                for key in missing_keys
                if _get_key(recomputed[key], Verify.EXTENSIBLE) in known_values
            ]
        for key in missing_keys:
            yield f"{path} ({_format_key(key)}) is missing"


def _iter_fields(struct_type: type[RecordStruct]) -> Iterator[_Field]:
    for field in msgspec.structs.fields(struct_type):
        flags = Verify(0)
        for annotation in get_args(field.type):
            if isinstance(annotation, Verify):
                flags |= annotation
        yield _Field(field.encode_name, attrgetter(field.name), field.default, flags)


@cache
def _select_fields(struct_type: type[RecordStruct], skipped: Verify) -> list[_Field]:
    """Return the fields without a `skipped` flag, with findings and rules after their causes."""
    fields = [field for field in _iter_fields(struct_type) if not field.flags & skipped]
    derived = Verify.WITH_FINDINGS | Verify.WITH_RULES
    return sorted(fields, key=lambda field: bool(field.flags & derived))


@cache
def _select_key_fields(struct_type: type[RecordStruct], flag: Verify) -> list[_Field]:
    return [field for field in _iter_fields(struct_type) if flag in field.flags]


def _get_key(row: RecordStruct, flag: Verify = Verify.KEY) -> _RowKey:
    return tuple(field.get_value(row) for field in _select_key_fields(type(row), flag))


def _index_rows(rows: Sequence[object]) -> dict[_RowKey, RecordStruct] | None:
    """Return `rows` by key, or None unless each is a struct with a distinct, non-empty key."""
    rows_by_key = {_get_key(row): row for row in rows if isinstance(row, RecordStruct)}
    return rows_by_key if len(rows_by_key) == len(rows) and all(map(any, rows_by_key)) else None


def _format_key(key: _RowKey) -> str:
    return ", ".join(value for value in key if value is not None)
