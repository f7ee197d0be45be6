"""Describe the columns to read, and look them up by name in a header."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from reporter.data.config import (
    CONVENTIONAL_NAMES,
    find_conventional_roles,
    normalize_column_name,
    normalize_column_names,
)
from reporter.errors import InputError
from reporter.formatting import join_quoted_names, quote_name
from reporter.io.source import ColumnKind

Role = Literal[
    "reference", "prediction", "score", "weights", "counts",
    "group", "sample", "time", "resample", "split", "where", "cluster", "id", "case",
    "strata", "grades", "fold", "repeat", "feature", "row",
    "outcome", "estimate", "parameter",  # a regression's two columns, and a tuning parameter
]  # fmt: skip
_KIND_BY_ROLE: dict[Role, ColumnKind] = {
    **dict.fromkeys(["reference", "prediction"], "class"),
    **dict.fromkeys(["score", "weights", "counts", "outcome", "estimate"], "number"),
    **dict.fromkeys(
        ["group", "sample", "resample", "where", "strata", "grades", "parameter"], "label"
    ),
    **dict.fromkeys(["time", "split", "cluster", "id", "case", "fold", "repeat"], "text"),
    **dict.fromkeys(["feature", "row"], "text"),
}


@dataclass(frozen=True, eq=False)
class Field:
    """One column to read: the header's column at `position`, or the array `values`."""

    role: Role
    option: str  # the name of the argument that selected the column
    column_name: str
    position: int | None = None
    values: Any = None  # for `where`, the values to select
    model: str | None = None
    score_class: object = None
    display_name: str | None = None  # the display name, such as a key of a `by=` mapping
    is_detected: bool = False  # detected by a pattern or a conventional name, so it may be unused
    members: tuple[Field, ...] = ()  # the indicator columns that were merged into this one

    @property
    def description(self) -> str:
        """The description of the column in error messages."""
        return (
            self.column_name if self.position is None else f"column {quote_name(self.column_name)}"
        )

    @property
    def heading(self) -> str:
        """The name of the column in a report."""
        return self.display_name or self.column_name

    @property
    def kind(self) -> ColumnKind:
        return _KIND_BY_ROLE[self.role]


@dataclass(frozen=True)
class Header:
    """The column names of a source, matched regardless of case and separators."""

    names: Sequence[str]

    def find_indices(self, column: object) -> list[int]:
        """Return the indices of the columns that match `column`, preferring exact matches."""
        matches = self._find_normalized(normalize_column_name(column))
        return [i for i in matches if self.names[i] == str(column)] or matches

    def resolve_field(self, role: Role, option: str, column: Any) -> Field:
        """Return the field for `column`, which is a unique column name or an array of values."""
        if not isinstance(column, str | int):
            return Field(role, option, option, values=column)
        if not self.names:
            if role == "group":
                raise InputError(
                    "without a frame or file, `by=` must contain arrays of group labels; pass "
                    "by={'name': values}"
                )
            raise InputError(
                f"`{option}=` refers to the column {quote_name(column)}, but no data was passed; "
                "pass a frame or file, or an array of values"
            )
        matches = self.find_indices(column)
        if len(matches) > 1:
            raise InputError(
                f"{len(matches)} columns are named {quote_name(column)}; rename the duplicate "
                "columns"
            )
        if not matches and all(map(self.find_indices, str(column).split(","))):
            raise InputError(
                f"{quote_name(column)} refers to multiple columns; pass each column name separately"
            )
        if not matches:
            raise InputError(
                f"the input has no column {quote_name(column)}; "
                f"{self.describe_columns([str(column)])}"
            )
        return self.build_field(matches[0], role, option)

    def build_field(self, position: int, role: Role, option: str) -> Field:
        """Return the field for the column at `position`, with the given `role` and `option`."""
        return Field(role, option, self.names[position].strip(), position)

    def describe_columns(self, keywords: Sequence[str]) -> str:
        """List the columns for an error message, first those that resemble one of `keywords`."""
        prefixes = [normalize_column_name(word)[:4] for word in keywords]

        def get_keyword_rank(name: str) -> int:
            normalized_name = normalize_column_name(name)
            return next(
                (i for i, prefix in enumerate(prefixes) if prefix in normalized_name), len(prefixes)
            )

        non_blank_names = [name for name in self.names if name.strip()]
        ranked_names = sorted(non_blank_names, key=get_keyword_rank)
        return f"the columns are {join_quoted_names(ranked_names, 30)}"

    @cached_property
    def normalized_names(self) -> Sequence[str]:
        return normalize_column_names(tuple(self.names))

    @cached_property
    def conventional_indices(self) -> dict[str, list[int]]:
        """The indices of the columns with a conventional reference or prediction name, by role."""
        indices: dict[str, list[int]] = {role: [] for role in CONVENTIONAL_NAMES}
        for name, role in find_conventional_roles(self._last_indices.keys()).items():
            indices[role] += self._find_normalized(name)
        return {role: sorted(role_indices) for role, role_indices in indices.items()}

    def _find_normalized(self, normalized_name: str) -> list[int]:
        names = self.normalized_names
        if (last_index := self._last_indices.get(normalized_name)) is None:
            return []
        if len(self._last_indices) == len(names):
            return [last_index]
        return [index for index, name in enumerate(names) if name == normalized_name]

    @cached_property
    def _last_indices(self) -> dict[str, int]:
        return dict(zip(self.normalized_names, range(len(self.names)), strict=True))
