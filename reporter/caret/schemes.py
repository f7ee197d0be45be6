"""The resampling scheme, which caret names in the heading of a resampled matrix."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import get_args

from reporter.caret.choices import Method, TrainMethod
from reporter.caret.r_numbers import round_like_r, to_r_string
from reporter.errors import InputError, check_choice, format_argument
from reporter.formatting import format_quantity

# The names that caret gives to resamples.
_REPEATED_FOLD_NAME = re.compile(r"Fold\d+\.(Rep\d+)")
_RESAMPLE_NAME = re.compile(r"Resample\d+")
_TIME_SLICE_NAME = re.compile(r"Training(\d+)")
_DEFAULT_P = 0.75  # trainControl's default


@dataclass(frozen=True)
class ResamplingScheme:
    """The arguments of `trainControl` that the heading shows."""

    method: Method | TrainMethod
    number: int  # the resample count, or the fold count per repeat
    repeats: int = 1
    p: float = _DEFAULT_P
    horizon: int = 1
    fixed_window: bool = True

    @property
    def is_adaptive(self) -> bool:
        return self.method.startswith("adaptive")

    @property
    def formatted_p(self) -> str:
        """The training proportion `p`, formatted as in caret's heading."""
        # For adaptive splits, caret prints the unscaled proportion before the percent sign.
        if self.method == "adaptive_LGOCV":
            return to_r_string(round_like_r(self.p, 2))
        return to_r_string(round_like_r(self.p * 100, 1))

    @property
    def repeats_rows(self) -> bool:
        """Whether the scheme can hold a row out more than once."""
        if self.method in ("cv", "repeatedcv", "adaptive_cv"):
            return self.repeats > 1
        if self.method == "timeslice" and self.horizon == 1:
            return False
        return self.number > 1


def resolve_scheme(
    resample_sizes: Mapping[str, float],
    method: Method | None,
    p: float | None,
    repeats: int | None,
    fixed_window: bool,
) -> ResamplingScheme:
    """Validate the scheme's arguments, and infer `method` and `repeats` if they are None.

    `resample_sizes` maps each resample name to its number of held-out rows.
    """
    if method is None:
        method = _infer_method(resample_sizes, p, repeats)
    check_choice("method", method, get_args(Method))
    if p is not None and not (isinstance(p, Real) and 0 < p < 1):
        raise InputError(
            "`p=`, the proportion of rows used for training, must be a number between 0 and 1 "
            f"(exclusive), such as 0.75; got {format_argument(p)}"
        )
    repeats = (
        _count_repeats(resample_sizes, repeats) if method in ("repeatedcv", "adaptive_cv") else 1
    )
    return ResamplingScheme(
        method=method,
        number=len(resample_sizes) // repeats,
        repeats=repeats,
        p=_DEFAULT_P if p is None else float(p),
        horizon=round(max(resample_sizes.values())),
        fixed_window=fixed_window,
    )


def sort_by_repeat(names: Iterable[str]) -> list[str]:
    """Reorder sorted resample `names` as caret generates them: repeat by repeat."""
    return sorted(
        names, key=lambda name: match[1] if (match := _REPEATED_FOLD_NAME.fullmatch(name)) else ""
    )


def parse_window_ends(names: Iterable[str]) -> list[int]:
    """Return the last training row of each time slice, from those `names` that state it."""
    return [int(match[1]) for match in map(_TIME_SLICE_NAME.fullmatch, names) if match]


def _infer_method(
    resample_sizes: Mapping[str, float], p: float | None, repeats: int | None
) -> Method:
    """Infer trainControl's `method` from the arguments and the resample names and sizes."""
    if repeats is not None or all(map(_REPEATED_FOLD_NAME.fullmatch, resample_sizes)):
        return "repeatedcv"
    if p is not None:
        return "LGOCV"
    if all(map(_TIME_SLICE_NAME.fullmatch, resample_sizes)):
        return "timeslice"
    if not all(map(_RESAMPLE_NAME.fullmatch, resample_sizes)):
        return "cv"
    # A bootstrap leaves out a different number of rows each time.
    if len(set(resample_sizes.values())) > 1:
        return "boot"
    raise InputError(
        f"every resample holds out {format_quantity(max(resample_sizes.values()), 'row')}, so the "
        "resampling method cannot be inferred; set `method=` to LGOCV for train/test splits (with "
        "`p=`, such as 0.75), boot or cv"
    )


def _count_repeats(resample_sizes: Mapping[str, float], repeats: int | None) -> int:
    """Validate `repeats`, or count the repeats in fold names such as "Fold1.Rep1"."""
    if repeats is None:
        matches = [_REPEATED_FOLD_NAME.fullmatch(name) for name in resample_sizes]
        if not all(matches):
            raise InputError(
                "the number of repeats cannot be inferred, because the fold names do not have the "
                "form Fold1.Rep1; set `repeats=`"
            )
        repeats = len({match[1] for match in matches if match})
    if not isinstance(repeats, Integral) or repeats < 1:
        raise InputError(f"`repeats=` must be a positive integer; got {format_argument(repeats)}")
    if len(resample_sizes) % repeats:
        raise InputError(
            f"{format_quantity(len(resample_sizes), 'resample')} cannot be divided into "
            f"{format_quantity(repeats, 'repeat')} with equal fold counts; check `repeats=`, and "
            "use a unique name for each fold of each repeat"
        )
    return int(repeats)
