"""Reject a confusion table in long form that was passed as observations."""

from collections.abc import Sequence

from reporter.arrays import FloatArray
from reporter.data.config import COUNT_NAMES, normalize_column_name
from reporter.errors import InputError
from reporter.formatting import quote_name

_LONG_FORM_COLUMNS = 4  # row names, two classes and a count


def check_not_long_form(header: Sequence[str], pair_counts: FloatArray) -> None:
    """Raise `InputError` if `header` has a count column and the maximum of `pair_counts` is 1.

    Such input, with at most `_LONG_FORM_COLUMNS` columns, is a confusion table in long form.
    """
    if len(header) > _LONG_FORM_COLUMNS:
        return
    counts = [name for name in header if normalize_column_name(name) in COUNT_NAMES]
    if counts and pair_counts.max() == 1:
        raise InputError(
            f"each pair of classes occurs once, so the column {quote_name(counts[0])} may contain "
            "observation counts; if so, pass the column as `counts=` or the file as `table=` "
            "(from_table); otherwise, rename the column"
        )
