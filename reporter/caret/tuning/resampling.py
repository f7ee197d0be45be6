"""Infer the resampling scheme and the training sizes from the held-out rows of `$pred`."""

from collections.abc import Collection
from typing import get_args

from reporter.caret.choices import TrainMethod
from reporter.caret.schemes import ResamplingScheme, parse_window_ends, resolve_scheme
from reporter.caret.tuning.candidates import TrainingDescription
from reporter.caret.tuning.held_out import HeldOutResults
from reporter.errors import InputError, check_choice

_CORRECTED_METHODS = ("boot632", "optimism_boot", "boot_all")
_PARTITION_METHODS = ("cv", "repeatedcv", "adaptive_cv", "LOOCV")


def check_method(method: TrainMethod | None) -> None:
    """Raise InputError unless `$pred` determines the results of `method`."""
    if isinstance(method, str) and method in _CORRECTED_METHODS:
        raise InputError(
            f"the results of {method} require predictions of the training rows, which `$pred` does "
            "not contain; set `method=` to boot for the uncorrected results"
        )
    if method is not None:
        check_choice("method", method, get_args(TrainMethod))


def describe_resampling(
    held_out: HeldOutResults,
    sample_count: int | None,
    method: TrainMethod | None,
    p: float | None,
    repeats: int | None,
    fixed_window: bool,
) -> TrainingDescription:
    """Return the scheme and the classes, and the sample sizes if they can be determined."""
    sizes = held_out.fold_sizes
    held_out_count = round(sum(sizes.values()))
    has_folds = "" not in sizes
    if method == "LOOCV" and has_folds:
        raise InputError(
            "leave-one-out predictions have no resamples; omit `method=`, or remove the column of "
            "the resamples"
        )
    if method == "LOOCV" or not has_folds:
        is_inferred = held_out.observation_count and (method, p, repeats) == (None, None, None)
        if method != "LOOCV" and not is_inferred:
            raise InputError(
                "the input has no column ‘Resample’; set `folds=` to the resample of each row, or "
                "`method=` to LOOCV for leave-one-out predictions"
            )
        scheme = ResamplingScheme("LOOCV", held_out_count)
    else:
        scheme = resolve_scheme(sizes, method, p, repeats, fixed_window)

    min_count = held_out.observation_count or round(max(sizes.values()))
    if sample_count is not None and sample_count < min_count:
        raise InputError(
            f"`sample_count=` must be at least {min_count:,}, the number of held-out rows; got "
            f"{sample_count:,}"
        )
    if sample_count is None and scheme.method in _PARTITION_METHODS:
        sample_count = held_out.observation_count or held_out_count // scheme.repeats
    if scheme.method == "timeslice":
        ends = parse_window_ends(sizes)
        training_sizes = [min(ends) for _ in ends] if fixed_window else ends
        if sample_count is None and _are_consecutive(ends):  # otherwise the last rows may be unused
            sample_count = max(ends) + scheme.horizon
    elif sample_count is None:
        training_sizes = []
    elif scheme.method == "LOOCV":
        training_sizes = [sample_count - 1] * scheme.number
    elif scheme.method in ("boot", "adaptive_boot"):
        training_sizes = [sample_count] * len(sizes)
    else:
        training_sizes = [sample_count - round(size) for size in sizes.values()]
    return TrainingDescription(scheme, sample_count, training_sizes, held_out.classes)


def _are_consecutive(numbers: Collection[int]) -> bool:
    return len(numbers) > 1 and max(numbers) - min(numbers) == len(numbers) - 1
