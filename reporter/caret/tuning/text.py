"""Format the parts of `print(fit)`, for its template."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from reporter.caret.printer import Printer
from reporter.caret.r_numbers import format_r_numbers, is_defined
from reporter.caret.r_tables import escape_r_string, format_r_matrix
from reporter.caret.tuning.candidates import (
    PLACEHOLDER_PARAMETER,
    CandidateTable,
    Metric,
    ParameterValue,
    TrainingDescription,
)
from reporter.formatting import escape_unprintable

_R_DIGITS = 7  # R's default, which applies wherever caret does not pass `digits`
_COLUMN_GAP = 2
_MAX_LISTED_SIZES = 6
_WHITESPACE = re.compile(r"\s")


@dataclass(frozen=True)
class TrainFormatter:
    """The formatted parts of one summary."""

    printer: Printer
    description: TrainingDescription
    table: CandidateTable
    show_sd: bool
    drops_lines: bool  # reproduce caret's loss of lines in `wrap_text`

    def format_count_lines(self) -> list[str]:
        """Return the lines with the numbers of samples, predictors and classes."""
        counts = {
            "samples": self.description.sample_count,
            "predictors": self.description.predictor_count,
            "classes": len(self.description.classes),
        }
        counts = {noun: count for noun, count in counts.items() if count}
        lines = []
        for noun, text in zip(counts, format_r_numbers(list(counts.values())), strict=True):
            if noun == "classes":
                names = ", ".join(f"'{name}'" for name in self.description.classes)
                lines.append(f"{text} classes: {escape_unprintable(names)} ")
            elif noun == "predictors" and text <= "1":  # caret compares the padded text
                lines.append(f"{text} predictor")
            else:
                lines.append(f"{text} {noun}")
        return lines

    def format_training_sizes(self) -> str:
        sizes = [str(size) for size in self.description.training_sizes[:_MAX_LISTED_SIZES]]
        return ", ".join(sizes + ["..."] * (len(sizes) == _MAX_LISTED_SIZES))

    def format_table(self) -> str:
        """Return the table of the parameters that vary and the metrics, sorted by parameter."""
        columns = [
            (name, self._format_values(parameter.values, self.printer.significant_digits))
            for name, parameter in self.table.parameters.items()
            if len(parameter.levels) > 1
        ]
        columns += [(name, self._format_metric(m)) for name, m in self.table.metrics.items()]
        if self.description.is_adaptive:
            columns.append(("Resamples", format_r_numbers(self.table.resample_counts)))
        order = self.table.sort_candidates()
        return format_r_matrix(
            [[cells[index] for index in order] for _, cells in columns],
            [""] * len(order),
            [name for name, _ in columns],
            self.printer.width,
            align_left=True,
            gap=_COLUMN_GAP,
        )

    def list_constants(self) -> list[tuple[str, str]]:
        """Return the name and formatted value of each parameter that has a single value."""
        return [
            (escape_unprintable(name), self._format_values(parameter.levels, _R_DIGITS)[0])
            for name, parameter in self.table.parameters.items()
            if len(parameter.levels) == 1 and name != PLACEHOLDER_PARAMETER
        ]

    def format_candidate(self, index: int, names: Sequence[str]) -> str:
        """Return the values of the parameters `names`, as in "a = 1, b = 2 and c = 3"."""
        values = [self.table.parameters[name].values[index] for name in names]
        *others, last = [
            f"{escape_unprintable(name)} = "
            f"{self._format_values([value], self.printer.significant_digits)[0]}"
            for name, value in zip(names, values, strict=True)
        ] or ["none"]
        return f"{', '.join(others)} and {last}" if others else last

    def wrap_text(self, text: str) -> str:
        """Break `text` as caret does: before the last but one whitespace that fits the width.

        Of more than three pieces, caret prints only the first and the last two.
        """
        pieces = []
        while len(text) > self.printer.width:
            spaces = [match.start() for match in _WHITESPACE.finditer(text, 1, self.printer.width)]
            if not spaces:  # a word exceeds the width
                spaces = [match.start() for match in _WHITESPACE.finditer(text, 1)][:1]
            if not spaces:
                break
            end = spaces[-2:][0]
            pieces.append(text[:end])
            text = text[end:]
        if self.drops_lines:
            del pieces[1:-1]
        return "\n".join([*pieces, text])

    def _format_metric(self, metric: Metric) -> list[str]:
        means = self.printer.format_numbers(metric.means)
        deviations = metric.standard_deviations or ()
        if not (self.show_sd and any(map(is_defined, deviations))):
            return means
        texts = self.printer.format_numbers(deviations)
        return [f"{mean} ({text})" for mean, text in zip(means, texts, strict=True)]

    @staticmethod
    def _format_values(values: Sequence[ParameterValue], digits: int) -> list[str]:
        """Format numbers together, and right-align them and logical values, as R does."""
        if all(isinstance(value, bool | None) for value in values):
            texts = ["NA" if value is None else str(value).upper() for value in values]
            width = max(map(len, texts))
            return [text.rjust(width) for text in texts]
        numbers = [value for value in values if not isinstance(value, str)]
        number_texts = iter(format_r_numbers(numbers, digits))
        return [escape_r_string(v) if isinstance(v, str) else next(number_texts) for v in values]
