"""The package's exception and warning classes, and argument validators.

Messages name an option as `name=`, which the command line rewrites as --name.
"""

import os
import warnings
from collections.abc import Collection, Iterable
from numbers import Number
from pathlib import Path

from reporter.formatting import escape_unprintable, join_quoted_names, quote_name, truncate_middle

_PACKAGE_PREFIX = f"{Path(__file__).parent}{os.sep}"


class InputError(ValueError):
    """Raised when the input or an option is invalid or ambiguous.

    Parameters
    ----------
    message : str
        One line that states the cause and the fix. Unprintable characters are escaped.

    Examples
    --------
    >>> import reporter
    >>> try:
    ...     reporter.from_table([[6, 4], [2, 8]], rows="reference", prevalence=3)
    ... except reporter.InputError as error:
    ...     print("prevalence" in str(error))
    True
    """

    def __init__(self, message: str) -> None:
        super().__init__(escape_unprintable(message))


class InputWarning(UserWarning):
    """Issued when the result is valid but the input has a possible problem.

    Examples
    --------
    >>> import warnings
    >>> import reporter
    >>> with warnings.catch_warnings(record=True, action="always") as caught:
    ...     matrix = reporter.confusion_matrix(reference=["a", "b", None], prediction=list("aba"))
    >>> caught[0].category is reporter.InputWarning  # the row without a reference is excluded
    True
    """


def warn_about_input(message: str) -> None:
    """Issue an InputWarning, attributed to the first stack frame outside this package."""
    warnings.warn(escape_unprintable(message), InputWarning, skip_file_prefixes=(_PACKAGE_PREFIX,))


def format_type(value: object) -> str:
    """Return the type of `value` for an error message, without its content, which may be ids."""
    return f"an object of type {type(value).__name__}"


def format_argument(value: object) -> str:
    """Format an invalid argument for an error message: a scalar's value, or else only its type."""
    if isinstance(value, str):
        return quote_name(value)
    if value is None or isinstance(value, Number):
        return truncate_middle(str(value), 40)
    return format_type(value)


def check_choice(option: str, value: object, choices: Collection[str]) -> None:
    """Raise InputError unless `value`, the argument of `option`, is one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(
            f"`{option}=` must be one of {join_quoted_names(choices)}; got {format_argument(value)}"
        )


def check_path(option: str, path: object) -> None:
    """Raise InputError unless `path`, the argument of `option`, is a string or a path."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"`{option}=` must be a file path; got {format_type(path)}")


def to_string_tuple(option: str, value: object) -> tuple[str, ...]:
    """Convert `value`, the argument of `option`, from one string or an iterable to a tuple."""
    if isinstance(value, str):
        return (value,)
    if not isinstance(value, Iterable):
        raise InputError(
            f"`{option}=` must be a string or a list of strings; got {format_argument(value)}"
        )
    return tuple(map(str, value))
