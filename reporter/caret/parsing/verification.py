"""Verification of a printed block's statistics against its own table.

Numbers are compared instead of text, so spacing and the layouts of older caret releases are
irrelevant. Each statistic is recomputed as a list of possible values: one value for integer
counts, and several that span a range for rounded cells.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import product

import numpy as np

from reporter.caret import statistics
from reporter.caret.parsing.blocks import Block, UnreadableBlock, find_blocks
from reporter.caret.parsing.statistics import PrintedValue
from reporter.caret.r_numbers import (
    RNumber,
    format_r_numbers,
    format_r_p_values,
    is_defined,
    round_like_r,
    to_r_string,
)
from reporter.caret.statistics import Statistics
from reporter.formatting import join_items, quote_name
from reporter.metrics.confusion_counts import ConfusionCounts

_P_VALUE_KEYS = ("AccuracyPValue", "McnemarPValue")
_MAX_P_VALUE_BOUND = 1e-15  # R writes a p-value with "<" only below about 2.2e-16
_DEFAULT_DIGITS = 4  # a resampled table's accuracy always has this many
_RELATIVE_TOLERANCE = 1e-9  # a value on a rounding tie may print either way
_ABSOLUTE_TOLERANCE = 1e-15


@dataclass(frozen=True)
class Difference:
    """A line that is malformed, or inconsistent with its block's table."""

    line_number: int
    message: str

    def __str__(self) -> str:
        return f"line {self.line_number}: {self.message}"


@dataclass(frozen=True)
class BlockCheck:
    """The verification result of the block that starts at `line_number`."""

    line_number: int
    checked_count: int  # how many numbers were recomputed
    differences: tuple[Difference, ...]
    unchecked_items: tuple[str, ...]
    # The arguments of the original call, inferred from the statistics.
    positive: int | None = None
    prevalence: tuple[float, ...] | None = None

    @property
    def passed(self) -> bool:
        return not self.differences


@dataclass(frozen=True)
class _CallArguments:
    """Candidate values of the `confusionMatrix` arguments that a block does not state."""

    positive: int | None
    prevalence: tuple[PrintedValue, ...] | None  # None: the table's observed prevalence
    is_truncated: bool


def check_blocks(text: str) -> tuple[BlockCheck, ...]:
    """Return the verification result of each caret block in plain text, Markdown or HTML."""
    return tuple(
        _build_unreadable_block_check(block)
        if isinstance(block, UnreadableBlock)
        else check_block(block)
        for block in find_blocks(text)
    )


def check_block(block: Block) -> BlockCheck:
    """Verify `block` under each candidate call, and return the result with fewest differences."""
    if block.statistics.is_empty:
        return BlockCheck(block.line_number, 0, (), ("the table, as no statistics follow it",))
    verifier = _BlockVerifier(block)
    best_check = None
    for call in _list_candidate_calls(block):
        check = verifier.check_call(call)
        if best_check is None or len(check.differences) < len(best_check.differences):
            best_check = check
        if best_check.passed:
            break
    assert best_check is not None
    if not best_check.passed and verifier.has_conditional_proportions:
        reason = "the statistics, as proportions within each class do not give the classes' sizes"
        return BlockCheck(block.line_number, 0, (), (reason,))
    return best_check


def _build_unreadable_block_check(block: UnreadableBlock) -> BlockCheck:
    """Return a failed result for a malformed block, or else one with nothing checked."""
    if block.cause == "malformed":
        return BlockCheck(
            block.line_number, 0, (Difference(block.error.line_number, block.error.cause),), ()
        )
    return BlockCheck(block.line_number, 0, (), (f"the statistics, as {block.error.cause}",))


def _list_candidate_calls(block: Block) -> list[_CallArguments]:
    """Return the calls that could have printed `block`, with default arguments first."""
    printed_statistics = block.statistics
    positives = [printed_statistics.positive]
    if printed_statistics.is_compact and len(block.table.labels) == 2:
        positives = [0, 1]
    prevalence = tuple(
        printed for printed in printed_statistics.by_class if printed.key == "Prevalence"
    )
    prevalences: list[tuple[PrintedValue, ...] | None] = [None]
    if _can_be_prevalence_argument(prevalence, block):
        prevalences.append(prevalence)
    truncations = [False, True] if printed_statistics.is_compact else [False]
    return [
        _CallArguments(positive, prevalence_argument, is_truncated)
        for prevalence_argument, positive, is_truncated in product(
            prevalences, positives, truncations
        )
    ]


def _can_be_prevalence_argument(prevalence: Sequence[PrintedValue], block: Block) -> bool:
    """Return whether the printed `prevalence` can have been passed to caret as an argument.

    If exactly one class differs from the table's prevalence at three or more decimal places,
    that value was edited instead.
    """
    if not (prevalence and all(0 <= _parse_number(printed) <= 1 for printed in prevalence)):
        return False
    if len(prevalence) == 1 or max(map(_count_decimals, prevalence)) < 3:
        return True
    observed_prevalence = block.table.cells.sum(axis=0) / block.table.cells.sum()
    is_different = [
        abs(_parse_number(printed) - proportion) > 10.0 ** -_count_decimals(printed) / 2
        for printed, proportion in zip(prevalence, observed_prevalence, strict=True)
    ]
    return sum(is_different) != 1


class _BlockVerifier:
    """Recomputes the statistics of one block and compares them with the printed values."""

    def __init__(self, block: Block) -> None:
        self.block = block
        cells = block.table.cells
        prediction, reference = np.nonzero(cells)
        self.table = ConfusionCounts.from_cells(
            len(cells), reference, prediction, cells[prediction, reference]
        )
        self.cell_tolerance = _compute_cell_tolerance(block)
        self.digits = (
            _DEFAULT_DIGITS if block.resampling else _infer_digits(block.statistics.overall)
        )
        self.overall = self._compute_overall_values()

    @property
    def has_conditional_proportions(self) -> bool:
        """Whether the cells are proportions that sum to 1 in each row or in each column."""
        cells = self.block.table.cells
        sums_to_one = (
            np.allclose(cells.sum(axis), 1, rtol=0, atol=self.cell_tolerance * len(cells))
            for axis in (0, 1)
        )
        return self.cell_tolerance > 0 and any(sums_to_one)

    def check_call(self, call: _CallArguments) -> BlockCheck:
        """Compare every printed statistic with its possible values under `call`."""
        printed_statistics = self.block.statistics
        candidates = [
            (printed, self.overall.get(printed.key)) for printed in printed_statistics.overall
        ]
        by_class = self._compute_values_by_class(call)
        for printed in printed_statistics.by_class:
            class_values = by_class[printed.class_index or 0]
            candidates.append((printed, [values[printed.key] for values in class_values]))

        compared = [(printed, values) for printed, values in candidates if values is not None]
        differences = [
            self._describe_difference(printed, values)
            for printed, values in compared
            if not self._is_consistent(printed, values, call.is_truncated)
        ]
        skipped = [printed for printed, values in candidates if values is None]
        return BlockCheck(
            line_number=self.block.line_number,
            checked_count=len(compared),
            differences=tuple(
                sorted(dict.fromkeys(differences), key=lambda difference: difference.line_number)
            ),
            unchecked_items=tuple(self._list_unchecked_items(skipped, call)),
            positive=call.positive,
            prevalence=tuple(map(_parse_number, call.prevalence)) if call.prevalence else None,
        )

    def _compute_overall_values(self) -> dict[str, list[RNumber]]:
        """Return the possible overall statistics. Rounded cells determine only accuracy."""
        if not self.cell_tolerance:
            return {
                key: [value]
                for key, value in statistics.compute_overall_statistics(self.table).items()
            }
        class_count = self.table.class_count
        correct = float(self.table.outcomes.tp.sum())
        counts = [correct, self.table.total - correct]
        extremes = self._list_extreme_counts(
            counts, cells_per_count=[class_count, class_count * (class_count - 1)]
        )
        return {"Accuracy": [correct / (correct + incorrect) for correct, incorrect in extremes]}

    def _compute_values_by_class(self, call: _CallArguments) -> list[list[Statistics]]:
        """Return the possible statistics of each printed class."""
        if not self.block.statistics.by_class:
            return []
        class_indices = range(self.table.class_count) if call.positive is None else [call.positive]
        prevalence_argument = call.prevalence or [None] * len(class_indices)
        return [
            self._compute_class_values(k, printed)
            for k, printed in zip(class_indices, prevalence_argument, strict=True)
        ]

    def _compute_class_values(
        self, class_index: int, prevalence: PrintedValue | None
    ) -> list[Statistics]:
        """Return one class's statistics at each combination of extreme counts and prevalence."""
        outcomes = self.table.outcomes
        counts = [
            float(outcome_counts[class_index])
            for outcome_counts in (outcomes.tp, outcomes.fp, outcomes.fn, outcomes.tn)
        ]
        other_class_count = self.table.class_count - 1
        class_values = []
        cells_per_count = [1, other_class_count, other_class_count, other_class_count**2]
        for extreme in self._list_extreme_counts(counts, cells_per_count):
            tp, fp, fn, _ = extreme
            total = sum(extreme)
            observed_prevalence = (tp + fn) / total
            candidates = [observed_prevalence]
            if prevalence is not None:
                candidates = _list_candidate_prevalences(prevalence, observed_prevalence)
            for proportion in candidates:
                class_values.append(
                    statistics.compute_one_vs_rest_statistics(extreme, proportion, tp + fp, total)
                )
        return class_values

    def _list_extreme_counts(
        self, counts: Sequence[float], cells_per_count: Sequence[int]
    ) -> list[tuple[float, ...]]:
        """Return every combination of the lower and upper bounds of `counts` before rounding.

        Each statistic attains its minimum and maximum at one of these combinations.
        """
        bounds = [
            {
                max(count - cell_count * self.cell_tolerance, 0.0),
                count + cell_count * self.cell_tolerance,
            }
            for count, cell_count in zip(counts, cells_per_count, strict=True)
        ]
        return [extreme for extreme in product(*bounds) if any(extreme)]

    def _is_consistent(
        self, printed: PrintedValue, values: Sequence[RNumber], is_truncated: bool
    ) -> bool:
        """Return whether some number within the range of `values` prints as `printed`."""
        defined = _drop_undefined(values)
        printed_value = _parse_number(printed)
        if math.isnan(printed_value):  # releases of caret differ in printing NA or NaN
            return len(defined) < len(values)
        if not defined:
            return False
        minimum = min(defined)
        maximum = max(defined)
        if printed.text.startswith("<"):
            return max(minimum, printed_value) < _MAX_P_VALUE_BOUND
        resolution = self._compute_resolution(printed, maximum)
        tolerance = _RELATIVE_TOLERANCE * abs(maximum)
        if printed.key not in _P_VALUE_KEYS:
            tolerance += _ABSOLUTE_TOLERANCE
        # The maximum distance of the exact value from the printed value, in each direction.
        lower_margin = 0 if is_truncated else resolution / 2
        upper_margin = resolution - lower_margin
        return (
            printed_value - lower_margin - tolerance <= maximum
            and minimum <= printed_value + upper_margin + tolerance
        )

    def _compute_resolution(self, printed: PrintedValue, value: float) -> float:
        """Return the unit in the last place of `printed`.

        R drops trailing zeros, so 0.9 among four-digit numbers represents 0.9000.
        """
        printed_resolution = 10.0 ** -_count_decimals(printed)
        if not self.digits:
            return printed_resolution
        if printed in self.block.statistics.overall and printed.key not in _P_VALUE_KEYS:
            return min(printed_resolution, 10.0**-self.digits)
        magnitude = math.floor(math.log10(abs(value))) if value else 0
        return min(printed_resolution, 10.0 ** (magnitude + 1 - self.digits))

    def _describe_difference(self, printed: PrintedValue, values: Sequence[RNumber]) -> Difference:
        name = printed.name
        if printed.class_index is not None:
            name += f" of {quote_name(self.block.table.labels[printed.class_index])}"
        defined = _drop_undefined(values)
        bounds = [min(defined), max(defined)] if defined else [None]
        expected_text = " to ".join(
            dict.fromkeys(self._format_like_printed(printed, value) for value in bounds)
        )
        return Difference(
            printed.line_number, f"{name} shows {printed.text}, but the table gives {expected_text}"
        )

    def _format_like_printed(self, printed: PrintedValue, value: RNumber) -> str:
        digits = self.digits or _DEFAULT_DIGITS
        if printed.key in _P_VALUE_KEYS:
            return format_r_p_values([value], digits)[0]
        if "e" in printed.text:
            return format_r_numbers([value], digits)[0]
        return to_r_string(round_like_r(value, max(_count_decimals(printed), self.digits or 1)))

    def _list_unchecked_items(
        self, skipped: Sequence[PrintedValue], call: _CallArguments
    ) -> list[str]:
        """Describe the parts of the block that cannot be verified, with the reasons."""
        notes = []
        if self.cell_tolerance:
            cause = "as the table holds rounded proportions or weights, not counts"
            names = dict.fromkeys(printed.name for printed in skipped if printed.text != "NA")
            if names:
                notes.append(f"{join_items(names)}, {cause}")
            notes.append(f"the statistics' last digits, {cause}")
        if call.prevalence:
            notes.append("Prevalence, which is not the table's and so was given to caret")
        if self.block.is_transposed:
            notes.append(
                "whether the statistics mean what they say: the axis names suggest that the "
                "table went into caret transposed, which exchanges sensitivity with precision"
            )
        return notes


def _compute_cell_tolerance(block: Block) -> float:
    """Return the maximum rounding error of a printed cell."""
    if not block.is_rounded:
        return 0.0
    may_be_truncated = block.statistics.is_compact
    return block.table.resolution if may_be_truncated else block.table.resolution / 2


def _infer_digits(overall: Sequence[PrintedValue]) -> int:
    """Return a lower bound on R's `digits`, or 0 if it is unknown.

    The bound is the second largest decimal count, because one number may have been edited.
    """
    decimals = sorted(
        _count_decimals(printed) for printed in overall if printed.key not in _P_VALUE_KEYS
    )
    return min(decimals[-2], 15) if len(decimals) > 1 else 0


def _list_candidate_prevalences(printed: PrintedValue, observed_prevalence: float) -> list[float]:
    """Return the bounds of the `prevalence` argument that can have printed as `printed`."""
    proportion = _parse_number(printed)
    rounding_error = 10.0 ** -_count_decimals(printed) / 2
    if (
        abs(proportion - observed_prevalence) <= rounding_error
    ):  # a range would weaken the check of typical blocks
        return [proportion]
    return [max(proportion - rounding_error, 0.0), min(proportion + rounding_error, 1.0)]


def _drop_undefined(values: Sequence[RNumber]) -> list[float]:
    return [value for value in values if is_defined(value)]


def _parse_number(printed: PrintedValue) -> float:
    return math.nan if printed.text == "NA" else float(printed.text.removeprefix("<"))


def _count_decimals(printed: PrintedValue) -> int:
    if math.isnan(_parse_number(printed)):
        return 0
    return -int(Decimal(printed.text.removeprefix("<")).as_tuple().exponent)
