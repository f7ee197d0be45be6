"""The common interface of files and frames: a header, and a function that reads columns."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from reporter.errors import InputError
from reporter.io.text_rows import TextRows

MAX_COLUMNS = 100_000
MAX_HEADER_SEARCH_ROWS = 100  # the number of non-blank rows that are searched for the header

# The content type of a column. Classes and labels have low cardinality, unlike text.
# A set is a cell of labels, which may be empty in an observation.
ColumnKind = Literal["class", "set", "label", "number", "text"]
ColumnKinds = Mapping[int, ColumnKind]
# Raises an InputError for a row that lacks the columns that the caller needs.
HeaderValidator = Callable[[Sequence[str]], object]


@dataclass(frozen=True)
class Source:
    """An opened file or frame. Columns are addressed by their position in `header`."""

    header: Sequence[str]
    read: Callable[[ColumnKinds], Mapping[int, Any]]
    lazy: Callable[[Sequence[int]], Any] | None = None  # selects columns in a lazy engine
    decimal_comma: bool = False
    is_file: bool = False
    is_untyped: bool = False  # numbers may be read as text
    # After `read`, one item for each text file or sheet, in the order of their rows.
    get_text_rows: Callable[[], Sequence[TextRows]] = tuple
    # Reads at least about this many first rows, if that is faster than `read`.
    read_head: Callable[[ColumnKinds, int], Mapping[int, Any]] | None = None


def get_engine_column_name(position: int) -> str:
    """Return a column's name in `Source.lazy`, so that no user-supplied name reaches a query."""
    return f"c{position}"


def check_column_count(header: Sequence[object]) -> None:
    """Raise `InputError` if `header` has more than `MAX_COLUMNS` columns."""
    if len(header) > MAX_COLUMNS:
        raise InputError(
            f"the input has {len(header):,} columns, which exceeds the limit of {MAX_COLUMNS:,}; "
            "remove the unused columns"
        )


def find_header(rows: Iterable[Sequence[str]], validate_header: HeaderValidator) -> int:
    """Return the index of the first of `rows` that `validate_header` accepts.

    Title rows may precede the header.
    """
    max_similarity, best_error = 0, InputError("the input is empty")
    for index, row in enumerate(rows):
        check_column_count(row)
        try:
            validate_header(row)
        except InputError as error:
            # The row with the most text cells is the likeliest header, so report its error.
            non_blank_cells = [cell for cell in row if cell.strip()]
            text_cells = [cell for cell in non_blank_cells if any(map(str.isalpha, cell))]
            if (similarity := len(non_blank_cells) + len(text_cells)) > max_similarity:
                max_similarity, best_error = similarity, error
        else:
            return index
    raise best_error
