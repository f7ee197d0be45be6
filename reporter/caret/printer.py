"""Rendering of caret's console text: the print options, and the formatters for its templates."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import get_args

import numpy as np

from reporter.caret.choices import Mode, Proportions, Style
from reporter.caret.r_numbers import (
    RNumber,
    format_fixed,
    format_r_numbers,
    format_r_p_values,
    round_like_r,
    to_r_string,
    truncate_decimals,
)
from reporter.caret.r_tables import (
    count_visible_rows,
    format_r_matrix,
    format_r_named_vector,
    format_r_pairs,
)
from reporter.caret.statistics import STATISTICS_BY_MODE, Statistics
from reporter.errors import InputError, check_choice, format_argument
from reporter.formatting import escape_unprintable
from reporter.metrics.confusion_counts import ConfusionCounts
from reporter.templating import get_environment

_MAX_R_INTEGER = 2**31 - 1  # R stores anything larger as a double
_FULL_PRECISION_DIGITS = 15  # enough to print a rounded number unchanged
_TRANSPOSED_PROPORTIONS = {
    "overall": "overall",
    "reference": "prediction",
    "prediction": "reference",
}


class PrintableResult(ABC):
    """A result whose `str` and `repr` are the text that R prints."""

    @abstractmethod
    def to_text(self) -> str: ...

    def __str__(self) -> str:
        # print() adds the last newline.
        return self.to_text().removesuffix("\n")

    __repr__ = __str__


@dataclass(frozen=True)
class Printer:
    """The print options. Templates access it as `printer` to format every number."""

    digits: int = 7
    width: int = 80
    style: Style = "caret"
    truncate: bool = False
    proportions: Proportions | None = None
    comment: str | None = None

    def __post_init__(self) -> None:
        check_choice("style", self.style, get_args(Style))
        if self.proportions is not None:
            check_choice("proportions", self.proportions, get_args(Proportions))
        if self.comment and not isinstance(self.comment, str):
            raise InputError(
                "`comment=` must be a string to use as the line prefix, such as '##'; got "
                f"{format_argument(self.comment)}"
            )
        _check_integer_range("digits", self.digits, 0, 22)
        _check_integer_range("width", self.width, 10, 10_000)

    @property
    def significant_digits(self) -> int:
        return max(self.digits, 1)

    def render(self, template: str, **context: object) -> str:
        """Render the caret template `template`, prefixing each line with `comment` if set."""
        text = (
            get_environment("caret")
            .get_template(f"caret/{template}.txt")
            .render(printer=self, **context)
        )
        if not self.comment:
            return text
        prefix = escape_unprintable(self.comment)
        return "".join(
            f"{prefix} {line}\n" if line else f"{prefix}\n" for line in text.splitlines()
        )

    def round_value(self, value: RNumber) -> RNumber:
        """Round `value` to `digits` decimal places, or truncate it if `truncate` is set."""
        return (
            truncate_decimals(value, self.digits)
            if self.truncate
            else round_like_r(value, self.digits)
        )

    def format_number(self, value: RNumber) -> str:
        return to_r_string(self.round_value(value))

    def format_numbers(self, values: Sequence[RNumber]) -> list[str]:
        """Format `values` with a common notation and width."""
        if self.style == "compact":
            return format_fixed([self.round_value(value) for value in values], self.digits)
        if self.truncate:
            return format_r_numbers(
                [self.round_value(value) for value in values], _FULL_PRECISION_DIGITS
            )
        return format_r_numbers(values, self.significant_digits)

    def format_p_values(self, *values: RNumber) -> list[str]:
        return format_r_p_values(values, self.significant_digits)

    def format_names(self, names: Sequence[str]) -> str:
        return ", ".join(map(escape_unprintable, names))

    def format_pairs(self, pairs: Sequence[Sequence[str]], separate_colon: bool = False) -> str:
        """Format (name, value) pairs as aligned `name : value` lines."""
        text = format_r_pairs(pairs, self.width, separate_colon=separate_colon)
        if self.style == "compact":
            return "\n".join(line.rstrip() for line in text.splitlines()[1:])
        return text

    def format_vector(self, values: Statistics) -> str:
        return format_r_named_vector(
            list(values), self.format_numbers(list(values.values())), self.width
        )

    def format_matrix(self, rows: Mapping[str, Statistics]) -> str:
        """Format named rows of numbers as an R matrix. Each column is formatted separately."""
        column_names = list(next(iter(rows.values())))
        columns = [
            self.format_numbers([row[name] for row in rows.values()]) for name in column_names
        ]
        return format_r_matrix(columns, list(rows), column_names, self.width)

    def format_pairwise_matrix(
        self,
        names: Sequence[str],
        estimates: Mapping[tuple[int, int], RNumber],
        p_values: Mapping[tuple[int, int], RNumber],
    ) -> str:
        """Format a square matrix with `estimates` above the diagonal and `p_values` below."""
        columns = [[""] * len(names) for _ in names]
        # R formats the estimates along with the diagonal's NA, which widens a single 0.
        *upper_triangle, _ = self.format_numbers([*estimates.values(), None])
        lower_triangle = self.format_p_values(*p_values.values())
        for (first, second), estimate, p_value in zip(
            estimates, upper_triangle, lower_triangle, strict=True
        ):
            columns[second][first] = estimate
            columns[first][second] = p_value
        return format_r_matrix(columns, names, names, self.width, align_left=True)

    def format_statistics(self, values: Statistics, mode: Mode) -> list[tuple[str, str]]:
        """Return (name, formatted value) pairs for the statistics that `mode` prints."""
        names = STATISTICS_BY_MODE[mode]
        return list(zip(names, self.format_numbers([values[name] for name in names]), strict=True))

    def format_class_statistics(
        self, class_statistics: Sequence[Statistics], classes: Sequence[str], mode: Mode
    ) -> str:
        """Format the statistics that `mode` prints as a matrix with one column per class."""
        names = STATISTICS_BY_MODE[mode]
        columns = [
            self.format_numbers([values[name] for name in names]) for values in class_statistics
        ]
        return format_r_matrix(columns, names, [f"Class: {name}" for name in classes], self.width)

    def format_table(
        self,
        table: ConfusionCounts,
        names: Sequence[str],
        dnn: Sequence[str],
        has_integer_counts: bool,
        round_cells: bool = False,
    ) -> str:
        """Format `table` with predictions as rows, up to R's `max.print` limit."""
        table = table.transpose()
        visible_row_count = count_visible_rows(table.class_count, table.class_count)
        if self.proportions:
            cells = table.to_proportions(
                _TRANSPOSED_PROPORTIONS[self.proportions], visible_row_count
            )
            unique_values = np.unique(cells)
        else:
            cells = table.to_dense(visible_row_count)
            # R chooses one format for the whole table, including omitted rows.
            # Without `return_counts`, np.unique imports numpy.ma, which delays the command.
            unique_values, _ = np.unique(np.append(cells, table.counts), return_counts=True)
        texts = np.array(
            self._format_cells(unique_values.tolist(), has_integer_counts, round_cells),
            dtype=object,
        )
        columns = texts[np.searchsorted(unique_values, cells.T)].tolist()
        return format_r_matrix(columns, names, names, self.width, axis_names=dnn)

    def _format_cells(
        self, values: Sequence[float], has_integer_counts: bool, round_cells: bool
    ) -> list[str]:
        """Format the distinct cell values of a table with a common notation and width."""
        if self.proportions and self.style == "compact":
            return self.format_numbers(values)
        if self.proportions:
            return format_r_numbers(
                [self.round_value(value) for value in values], _FULL_PRECISION_DIGITS
            )
        if has_integer_counts and max(values) <= _MAX_R_INTEGER:
            return format_fixed(values, 0)
        if self.style == "compact" and any(value % 1 for value in values):
            return self.format_numbers(values)
        return format_r_numbers(
            [self.round_value(value) for value in values] if round_cells else values
        )


def _check_integer_range(option: str, value: object, minimum: int, maximum: int) -> None:
    if not isinstance(value, Integral) or not minimum <= int(value) <= maximum:
        raise InputError(
            f"`{option}=` must be an integer from {minimum} to {maximum}; got "
            f"{format_argument(value)}"
        )
