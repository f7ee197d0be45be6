"""`reporter errors`: write the misclassified rows as CSV."""

import argparse
import sys
from pathlib import Path

from reporter.cli.options import Arguments, Command, add_declared_options
from reporter.cli.progress import Progress
from reporter.config.options import INPUT_OPTION_NAMES
from reporter.errors import InputError
from reporter.formatting import escape_unprintable, quote_name
lazy from reporter.api.misclassified import build_error_frame
lazy from reporter.config.toml_file import load_config
lazy from reporter.output import validate_output_paths, write_files_atomically
lazy from reporter.renderers.csv_text import format_csv

_OPTION_NAMES = (
    "score", "score_of", "score_classes", "threshold", "threshold_sample", "costs", "beta",
    "unanswered", "multilabel", "label_separator", "sample", "judge", "weights", "cluster",
)  # fmt: skip
_DESCRIPTION = """\
List the misclassified rows as CSV, the most confident first.

examples:
  reporter errors predictions.csv --score p -o errors.csv
  reporter errors scores.csv --truth labels.csv --id id --score p --threshold 0.35
  reporter errors --config review.toml -o errors.csv
"""


def _add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", nargs="?", metavar="FILE", help="the predictions; - is standard input")
    add("-o", "--output", metavar="FILE", action="append", help=".csv (default: standard output)")
    add("--config", metavar="FILE", help="a TOML file with the options of `reporter report`")
    add_declared_options(parser, [*INPUT_OPTION_NAMES, *_OPTION_NAMES])


def _run(arguments: Arguments, progress: Progress) -> tuple[str, int]:
    output_paths = arguments.pop("output", [])
    if "config" in arguments:
        arguments = load_config(arguments["config"]) | arguments
    if "data" not in arguments:
        raise InputError("the FILE argument is missing; pass a file, or - for standard input")
    input_paths = [
        Path("/dev/stdin" if path == "-" else path).expanduser()
        for name in ("data", "truth", "costs", "config")
        if isinstance(path := arguments.get(name), str | Path)
    ]
    paths = validate_output_paths(output_paths, input_paths, [".csv"])
    for path in paths:
        if any(path.is_relative_to(input_path.resolve()) for input_path in input_paths):
            raise InputError(
                f"cannot write {quote_name(path.name)}: the path is in an input directory; choose "
                "a different output path"
            )
    arguments.pop("config", None)
    progress.step = "Finding the errors"
    text = format_csv(build_error_frame(arguments.pop("data"), arguments, parse_numbers=False))
    write_files_atomically(dict.fromkeys(paths, text))
    if sys.stdout.isatty():  # a terminal would execute control sequences
        text = "\n".join(map(escape_unprintable, text.split("\n")))
    return "" if paths else text, 0


COMMAND = Command("errors", _DESCRIPTION, _add_options, _run)
