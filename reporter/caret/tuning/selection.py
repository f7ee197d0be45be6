"""Selection of the final candidate: caret's `best`, `oneSE` and `tolerance` rules."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import get_args

from reporter.caret.choices import Extreme, Selection
from reporter.caret.r_numbers import is_defined
from reporter.caret.tuning.candidates import CandidateTable, ParameterValue
from reporter.errors import InputError, check_choice, format_argument, warn_about_input
from reporter.formatting import join_quoted_names, quote_name

DEFAULT_TOLERANCE = 1.5  # caret's default, in percent


@dataclass(frozen=True)
class SelectionRule:
    """A rule, with the metric that it compares and the order of complexity that it prefers."""

    name: Selection
    metric: str
    maximize: bool
    tolerance: float | None = None
    simplest: Mapping[str, Extreme] | None = None

    def select_candidate(self, table: CandidateTable) -> int:
        """Return the index of the simplest candidate that the rule accepts."""
        indices = self._sort_by_complexity(table)
        if len(indices) == 1:
            return indices[0]
        if self.name != "best" and not self.simplest:
            raise InputError(
                f"the {self.name} rule selects the simplest acceptable candidate, but the order of "
                f"complexity of {join_quoted_names(table.parameters)} is unknown; set `simplest=` "
                "to map each parameter to min or max, whichever gives the simpler model"
            )
        losses = self._compute_losses(table)
        if not losses:
            raise InputError(
                f"{self.metric} is undefined for every candidate; set `metric=` to another metric"
            )
        indices = [index for index in indices if index in losses]
        best_index = min(indices, key=losses.__getitem__)
        best_loss = losses[best_index]
        if self.name == "oneSE":
            max_loss = best_loss + self._compute_standard_error(table, best_index)
            return next(index for index in indices if losses[index] <= max_loss)
        if self.name == "tolerance" and best_loss:
            tolerance = DEFAULT_TOLERANCE if self.tolerance is None else self.tolerance
            percentages = {i: (losses[i] - best_loss) / abs(best_loss) * 100 for i in indices}
            return next((i for i in indices if percentages[i] < tolerance), best_index)
        return best_index

    def warn_unless_best(self, table: CandidateTable, index: int) -> None:
        """Warn if the text would wrongly call the candidate at `index` the best."""
        losses = self._compute_losses(table)
        if self.name != "best" or not losses:
            return
        if not math.isclose(losses.get(index, math.inf), min(losses.values()), abs_tol=1e-12):
            warn_about_input(
                f"`best_tune=` does not have the best {self.metric}; set `metric=` and "
                "`selection=` to those that selected it"
            )

    def _compute_losses(self, table: CandidateTable) -> dict[int, float]:
        """Return the metric, negated if it is maximized, of each candidate that is eligible.

        A candidate that adaptive resampling eliminated is not eligible.
        """
        max_count = max(table.resample_counts)
        return {
            index: -mean if self.maximize else mean
            for index, mean in enumerate(table.metrics[self.metric].means)
            if is_defined(mean) and table.resample_counts[index] == max_count
        }

    def _compute_standard_error(self, table: CandidateTable, index: int) -> float:
        deviations = table.metrics[self.metric].standard_deviations
        deviation = deviations[index] if deviations else None
        if not is_defined(deviation):
            raise InputError(
                f"the oneSE rule requires the standard deviation of {self.metric} over at least 2 "
                "resamples; set `selection=` to best or tolerance"
            )
        return deviation / math.sqrt(table.resample_counts[index])

    def _sort_by_complexity(self, table: CandidateTable) -> list[int]:
        simplest = self.simplest or {}
        for name in simplest:
            check_choice("simplest", name, table.parameters)
        keys = [
            (table.parameters[name].codes, 1 if extreme == "min" else -1)
            for name, extreme in simplest.items()
        ]
        return sorted(
            table.sort_candidates(), key=lambda index: [sign * codes[index] for codes, sign in keys]
        )


def check_selection_options(
    selection: Selection, tolerance: float | None, simplest: Mapping[str, Extreme] | None
) -> None:
    """Raise InputError unless the arguments form a valid rule."""
    check_choice("selection", selection, get_args(Selection))
    if tolerance is not None:
        if selection != "tolerance":
            raise InputError("`tolerance=` requires `selection=` to be tolerance")
        if not (isinstance(tolerance, Real) and tolerance >= 0):
            raise InputError(
                "`tolerance=` must be a non-negative percentage, such as 2; got "
                f"{format_argument(tolerance)}"
            )
    if simplest is not None and not (
        isinstance(simplest, Mapping) and all(e in get_args(Extreme) for e in simplest.values())
    ):
        raise InputError(
            "`simplest=` must map each parameter to min or max, whichever gives the simpler model"
        )


def find_candidate(
    table: CandidateTable,
    best_tune: Mapping[str, object],
    convert_value: Callable[[object], ParameterValue],
) -> int:
    """Return the index of the only candidate that has the values of `best_tune`."""
    matches = set(range(len(table.candidates)))
    for name, value in best_tune.items():
        check_choice("best_tune", name, table.parameters)
        parameter = table.parameters[name]
        if not (indices := parameter.find_candidates(convert_value(value))):
            raise InputError(
                f"`best_tune=` value {quote_name(value)} matches no candidate; the values of "
                f"{quote_name(name)} are {join_quoted_names(parameter.levels)}"
            )
        matches &= indices
    if len(matches) != 1:
        raise InputError(
            f"`best_tune=` must match one candidate, but matches {len(matches):,}; pass one "
            f"candidate's values of {join_quoted_names(table.parameters)}"
        )
    return matches.pop()
