"""Parse the command line. Each option maps to the Python argument of the same name."""

import argparse
import re
from typing import Any, NoReturn

from reporter import __version__
from reporter.cli import errors, matrix, report, summaries, threshold, verify
from reporter.cli.options import StoreOnce
from reporter.errors import InputError

_DESCRIPTION = """\
Print caret's confusion matrix, or make an evaluation report that a reviewer can sign.

examples:
  reporter matrix predictions.csv
  reporter report predictions.csv --positive default -o review.pdf
  reporter verify review.pdf

Run `reporter COMMAND --help` for the options of a command.
exit status: 0 success, 1 a requirement or a verification failed, 2 bad input or any other error
"""
_COMMAND_LIST = (
    report.COMMAND,
    verify.COMMAND,
    threshold.COMMAND,
    errors.COMMAND,
    matrix.COMMAND,
    summaries.TRAIN_SUMMARY,
    summaries.SUMMARY,
    summaries.RESAMPLES,
)
COMMANDS = {command.name: command for command in _COMMAND_LIST}


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # Omit options that are not given, so that the Python functions' defaults apply.
        super().__init__(
            argument_default=argparse.SUPPRESS,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
            **settings,
        )
        self.register("action", None, StoreOnce)
        # Otherwise `--levels -1,1` would be taken for an option.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see {self.prog} --help")


def parse(command_line: list[str]) -> dict[str, Any]:
    """Return the options that `command_line` gives, and the subcommand's name as "command"."""
    parser = _Parser(prog="reporter", description=_DESCRIPTION)
    parser.add_argument("--version", action="version", version=f"reporter {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, command in COMMANDS.items():
        subparser = commands.add_parser(
            name,
            prog=f"reporter {name}",
            usage=f"reporter {name} FILE [options]",
            description=command.description,
            help=command.description.partition("\n")[0],
        )
        command.add_options(subparser)
    return vars(parser.parse_args(command_line))
