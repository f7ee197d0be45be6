"""The candidates of a tuning run, with their parameter values and resampled metrics."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from reporter.caret.r_numbers import RNumber
from reporter.caret.schemes import ResamplingScheme

ParameterValue = bool | int | float | str | None  # None is NA
PLACEHOLDER_PARAMETER = "parameter"  # caret's column for a model without tuning parameters


@dataclass(frozen=True)
class Parameter:
    """One tuning parameter: its distinct values in sort order, and each candidate's index."""

    levels: Sequence[ParameterValue]
    codes: Sequence[int]

    @classmethod
    def from_values(
        cls, values: Sequence[ParameterValue], text_order: Sequence[ParameterValue] = ()
    ) -> Parameter:
        """Sort numbers by value, then text by `text_order` or first occurrence, and then NA."""
        text_ranks = {text: i for i, text in enumerate(dict.fromkeys([*text_order, *values]))}

        def get_sort_key(value: ParameterValue) -> tuple[int, float]:
            if isinstance(value, str):
                return 1, text_ranks[value]
            return (2, 0) if value is None else (0, value)

        levels = sorted(set(values), key=get_sort_key)
        code_by_level = {level: code for code, level in enumerate(levels)}
        return cls(levels, [code_by_level[value] for value in values])

    @property
    def values(self) -> list[ParameterValue]:
        return [self.levels[code] for code in self.codes]

    def find_candidates(self, value: ParameterValue) -> set[int]:
        """Return the candidates that have `value`, or else a number that R prints as `value`."""
        codes = {code for code, level in enumerate(self.levels) if level == value}
        if not codes and isinstance(value, float):
            codes = {
                code
                for code, level in enumerate(self.levels)
                if isinstance(level, float) and math.isclose(level, value, rel_tol=1e-6)
            }
        return {index for index, code in enumerate(self.codes) if code in codes}


@dataclass(frozen=True)
class Metric:
    """One metric's mean and standard deviation over the resamples, for each candidate."""

    means: Sequence[RNumber]
    standard_deviations: Sequence[RNumber] | None  # None for leave-one-out, which is pooled
    maximize: bool


@dataclass(frozen=True)
class CandidateTable:
    """The parameters and metrics of the candidates, which have the same index in each."""

    candidates: Sequence[Mapping[str, object]]  # the parameter values, as the caller gets them
    parameters: Mapping[str, Parameter]
    metrics: Mapping[str, Metric]
    resample_counts: Sequence[int]  # they differ only in adaptive resampling

    def sort_candidates(self) -> list[int]:
        """Return the candidates' indices, sorted by each parameter in turn."""
        return sorted(
            range(len(self.candidates)),
            key=lambda index: [parameter.codes[index] for parameter in self.parameters.values()],
        )


@dataclass(frozen=True)
class TrainingDescription:
    """The lines above the table. A line whose value is None or empty is omitted."""

    scheme: ResamplingScheme | str  # a string is the name of a scheme that caret does not have
    sample_count: int | None
    training_sizes: Sequence[int]
    classes: Sequence[str]
    label: str | None = None
    predictor_count: int | None = None
    preprocess: str | None = None  # None is printed as "No pre-processing"
    sampling: str | None = None

    @property
    def is_adaptive(self) -> bool:
        return not isinstance(self.scheme, str) and self.scheme.is_adaptive
