"""Consistency checks within each stored row, which also cover metrics that need the data."""

import math
from collections.abc import Iterator

from reporter.formatting import join_items, quote_name
from reporter.inference.binomial import compute_jeffreys_p_value
from reporter.schema.record import Record
from reporter.schema.results import Comparison, Result
from reporter.verification.result import VerificationCheck

_TOLERANCE = 1e-9


def check_consistency(record: Record) -> VerificationCheck:
    """Check that each estimate equals its stored terms and lies within its interval."""
    failures = [
        f"{row.metric} {failure}"
        for row in [*record.metrics, *record.further_metrics]
        for failure in _iter_result_failures(row)
    ]
    failures += [
        f"the difference in {row.metric} {failure}"
        for row in [*record.comparison, *record.class_comparison]
        for failure in _iter_comparison_failures(row)
    ]
    failures += [*_iter_back_test_failures(record), *_iter_stability_failures(record)]
    return VerificationCheck(
        "each estimate agrees with its parts and its interval", join_items(failures, 3) or None
    )


def _iter_result_failures(row: Result) -> Iterator[str]:
    if row.estimate is None:
        return
    yield from _iter_interval_failures(row.estimate, row.lower, row.upper)
    if row.numerator is None or not row.denominator:
        return
    if not _is_close(row.estimate, row.numerator / row.denominator):
        yield "does not equal its numerator divided by its denominator"


def _iter_comparison_failures(row: Comparison) -> Iterator[str]:
    if row.difference is None or row.candidate is None or row.baseline is None:
        return
    yield from _iter_interval_failures(row.difference, row.lower, row.upper)
    if not _is_close(row.difference, row.candidate - row.baseline):
        yield "does not equal the candidate’s estimate minus the baseline’s"


def _iter_back_test_failures(record: Record) -> Iterator[str]:
    if (back_test := record.back_test) is None:
        return
    if not _is_close(back_test.herfindahl, sum(row.proportion**2 for row in back_test.grades)):
        yield "the Herfindahl index does not follow from the grades’ proportions"
    for row in back_test.grades:
        if row.observed_rate is None or row.events is None:
            continue
        name = f"grade {quote_name(row.grade, 30)}"
        subject = f"the observed rate of {name}"
        for failure in _iter_interval_failures(row.observed_rate, row.lower, row.upper):
            yield f"{subject} {failure}"
        if not record.weighted and not _is_close(row.observed_rate * row.count, row.events):
            yield f"{subject} does not equal its events divided by its count"
        elif record.has_simple_design and row.p_value is not None:
            p_value = compute_jeffreys_p_value(row.events, row.count, min(row.mean_score or 0, 1))
            if not _is_close(row.p_value, p_value):
                yield f"the p-value of {name} does not follow from its row"


def _iter_stability_failures(record: Record) -> Iterator[str]:
    for row in record.stability:
        if row.bins and not _is_close(row.psi, sum(row.bins.contributions)):
            yield f"the PSI against {quote_name(row.against, 30)} is not the sum of its bins"


def _iter_interval_failures(
    value: float, lower: float | None, upper: float | None
) -> Iterator[str]:
    is_below = lower is not None and value < lower - _TOLERANCE
    is_above = upper is not None and value > upper + _TOLERANCE
    if is_below or is_above:
        yield "lies outside its interval"


def _is_close(first: float, second: float) -> bool:
    return math.isclose(first, second, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE)
