"""The rows of a text file or sheet, with the line number and the complete cells of each."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from reporter.arrays import IndexArray
from reporter.errors import InputError

type Cells = Sequence[str]


@dataclass(frozen=True)
class TextRows:
    """The non-blank rows below a header. Row indexes are 0-based."""

    file_name: str
    header: Cells
    preamble: Mapping[int, Cells]  # the rows above the header, by line number
    row_count: int
    blank_line_numbers: IndexArray  # below the header
    get_line_numbers: Callable[[IndexArray], IndexArray]
    get_cells: Callable[[IndexArray], Sequence[Cells]]  # of all columns, including those not read
    read_column: Callable[[int], Any]
    _row_cache: dict[int, Cells] = field(default_factory=dict, init=False)

    def get_row(self, index: int) -> Cells:
        """Return the cells at `index`, cached because `get_cells` may scan a block of the file."""
        if index not in self._row_cache:
            (self._row_cache[index],) = self.get_cells(np.array([index]))
        return self._row_cache[index]


def count_filled(cells: Cells) -> int:
    """Return the number of non-blank `cells`."""
    return sum(bool(cell.strip()) for cell in cells)


def check_line_numbers(skip_rows: Sequence[int], line_count: int, file_name: str) -> None:
    """Raise `InputError` if a line number in `skip_rows` exceeds `line_count`."""
    if skip_rows and max(skip_rows) > line_count:
        raise InputError(
            f"`skip_rows=` contains line {max(skip_rows)}, but {file_name} ends at line "
            f"{line_count}"
        )
