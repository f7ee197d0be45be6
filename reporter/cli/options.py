"""Derive command-line options from their declarations, and convert their values to arguments."""

import argparse
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from inspect import signature
from typing import Any

from reporter.cli.progress import Progress
from reporter.config import value_types
from reporter.config.options import OPTIONS, Option
from reporter.errors import InputError

type Arguments = dict[str, Any]  # the keyword arguments of the function that a command calls


@dataclass(frozen=True)
class Command:
    """A subcommand. `run` returns the text to print and the exit status."""

    name: str
    description: str  # its first line is the summary in `reporter --help`
    add_options: Callable[[argparse.ArgumentParser], None]
    run: Callable[[Arguments, Progress], tuple[str, int]]


class StoreOnce(argparse.Action):
    """An action that stores a value, and raises InputError if a repeat has a different value."""

    def __call__(self, parser: Any, namespace: Any, value: Any, flag: str | None = None) -> None:
        if flag and getattr(namespace, self.dest, value) != value:
            raise InputError(
                f"{flag} was passed more than once with different values, but accepts only one "
                "value"
            )
        setattr(namespace, self.dest, value)


# The help of --no-NAME, for each type of column that is detected by default.
_NEGATION_HELP = {
    value_types.CLUSTER_COLUMN: "treat the rows as independent",
    value_types.FOLD_COLUMNS: "do not detect a column of folds",
}


class _ParseOccurrences(argparse.Action):
    """Store the value that the option's type parses from all its occurrences so far."""

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self._texts: list[str] = []

    def __call__(self, parser: Any, namespace: Any, value: Any, flag: str | None = None) -> None:
        self._texts += value if isinstance(value, list) else [value]
        option = OPTIONS[self.dest]
        parse = list if option.is_repeatable and self._texts[1:] else option.value_type.parse
        try:
            setattr(namespace, self.dest, parse(self._texts))
        except ValueError as error:
            advice = "; pass a second model with --baseline" if flag == "--prediction" else ""
            raise InputError(f"{flag} {error}{advice}") from None


def add_declared_options(parser: argparse.ArgumentParser, names: Iterable[str]) -> None:
    """Add the options in `names`, as `Config` declares them, under their sections' headings."""
    sections: dict[str, list[str]] = {}
    for name in names:
        sections.setdefault(OPTIONS[name].section, []).append(name)
    for section, section_names in sections.items():
        group = parser.add_argument_group(section)
        for name in section_names:
            _add_option(group, name, OPTIONS[name])


def _add_option(group: Any, name: str, option: Option) -> None:
    flag, value_type = name.replace("_", "-"), option.value_type
    description = option.description.replace("%", "%%")
    if value_type is value_types.FLAG:
        group.add_argument(f"--{flag}", action=argparse.BooleanOptionalAction, help=description)
        return
    if negation_help := _NEGATION_HELP.get(value_type):
        group = group.add_mutually_exclusive_group()
        group.add_argument(f"--no-{flag}", dest=name, action="store_false", help=negation_help)
    group.add_argument(
        f"--{flag}",
        metavar=value_type.metavar,
        nargs="+" if value_type is value_types.CLASS_LIST else None,
        action=_ParseOccurrences,
        help=description,
    )


def add_source_options(parser: argparse.ArgumentParser) -> None:
    """Add the FILE argument, and the options that specify a confusion table as the input."""
    add = parser.add_argument_group("source").add_argument
    add(
        "data",
        nargs="?",
        metavar="FILE",
        help="CSV, TSV, JSON Lines, Parquet, Feather or a spreadsheet; - is standard input",
    )
    add("--table", metavar="FILE", help="a confusion table or caret's text, instead of FILE")
    add("--rows", metavar="AXIS", help="what the table's rows are: reference or prediction")
    add("--block", metavar="N", type=int, help="with --table: which of several caret blocks")


def is_table_input(arguments: Arguments) -> bool:
    """Return whether the input is `--table`, and raise unless exactly one input is given."""
    if "levels" in arguments and not {"data", "table"} & arguments.keys():
        raise InputError(
            "the FILE argument is missing; pass FILE before `levels=`, which consumes all the "
            "values that follow it"
        )
    if ("data" in arguments) == ("table" in arguments):
        raise InputError(
            "exactly one input is required; pass either a FILE of predictions (- for standard "
            "input) or `table=` FILE"
        )
    if "rows" in arguments and "data" in arguments:
        raise InputError("`rows=` applies only to a confusion table; pass the file as `table=`")
    return "table" in arguments


def pop_arguments(arguments: Arguments, *names: str) -> Arguments:
    """Remove and return those of `names` that are in `arguments`."""
    return {name: arguments.pop(name) for name in names if name in arguments}


def call_with_arguments(function: Callable[..., Any], arguments: Arguments) -> Any:
    """Call `function` with the `arguments` that it accepts, and remove those."""
    return function(**pop_arguments(arguments, *signature(function).parameters))
