"""The `reporter matrix` command, which prints the output of caret's `confusionMatrix`."""

import argparse
from collections.abc import Callable

import reporter
from reporter.cli.options import (
    Arguments,
    Command,
    add_declared_options,
    add_source_options,
    call_with_arguments,
    is_table_input,
)
from reporter.cli.progress import Progress
from reporter.config.options import INPUT_OPTION_NAMES
from reporter.config.syntax import parse_classes, split_names
from reporter.errors import InputError
from reporter.formatting import quote_name

_RESAMPLING_OPTIONS = {"folds", "norm", "method", "p", "repeats"}
_DESCRIPTION = """\
Print the text of R's caret::confusionMatrix, byte for byte.

examples:
  reporter matrix predictions.csv
  reporter matrix predictions.xlsx --reference truth --prediction guess --positive yes
  reporter matrix predictions.csv --mode everything --proportions reference
  reporter matrix predictions.csv --folds fold --norm average
  reporter matrix knn.csv --folds Resample --where k=9
  reporter matrix --table counts.csv --rows reference
  reporter matrix --table old-output.txt --mode everything
"""


def _parse_prevalence(text: str) -> float | dict[str, float]:
    try:
        if "=" not in text:
            return float(text)
        pairs = (item.rpartition("=") for item in split_names(text))
        return {name: float(proportion) for name, _, proportion in pairs}
    except ValueError:
        raise argparse.ArgumentTypeError(
            "must be a number such as 0.2, or CLASS=VALUE pairs such as a=0.2,b=0.5,c=0.3; got "
            f"{quote_name(text)}"
        ) from None


def _add_options(parser: argparse.ArgumentParser) -> None:
    add_source_options(parser)
    add_declared_options(parser, [*INPUT_OPTION_NAMES, "weights"])
    add = parser.add_argument_group("caret's arguments").add_argument
    add("--mode", help="sens_spec (default), prec_recall or everything")
    add("--prevalence", metavar="P", type=_parse_prevalence, help="0.2, or a=0.2,b=0.5,c=0.3")
    add("--dnn", metavar="NAME", nargs="+", help="the names of the prediction and reference axes")
    add = parser.add_argument_group("a matrix over resamples").add_argument
    add_resampling_options(add)
    add("--norm", help="overall (default), average or none")
    add_printing_options(parser)
    add = parser.add_argument_group("other layouts").add_argument
    add("--no-print-stats", dest="print_stats", action="store_false", help="the table alone")
    add("--proportions", metavar="OF", help="show proportions: overall, reference or prediction")
    add("--style", help="caret (default) or compact")
    add("--truncate", action="store_true", help="truncate digits instead of rounding")


def add_resampling_options(add: Callable[..., object]) -> None:
    """Add the options of the resampling scheme, with a group's `add_argument`."""
    add("--folds", metavar="COL", help="the resample of each row; caret calls it Resample")
    add("--method", help="cv, repeatedcv, boot, LGOCV… (default: from the resamples' names)")
    add("--p", type=float, help="for LGOCV: the proportion of rows for training (default: 0.75)")
    add("--repeats", metavar="N", type=int, help="for repeatedcv, if the names do not show it")
    add(
        "--no-fixed-window",
        dest="fixed_window",
        action="store_false",
        help="for timeslice: the training window grew",
    )


def add_printing_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("printing").add_argument
    add("--digits", metavar="N", type=int, help="as in R's print, with R's default")
    add("--width", metavar="N", type=int, help="as in R's options (default: 80)")
    add("--comment", metavar="MARK", help="put this before each line, such as '##'")


def _run(arguments: Arguments, progress: Progress) -> tuple[str, int]:
    progress.step = "Counting rows"
    if "dnn" in arguments:
        arguments["dnn"] = parse_classes(arguments["dnn"])
    result: reporter.ConfusionMatrix | reporter.ResampledMatrix
    if is_table_input(arguments):
        context = "with --table"
        result = call_with_arguments(reporter.from_table, arguments)
    elif arguments.keys() & _RESAMPLING_OPTIONS:
        context = "with --folds"
        result = call_with_arguments(reporter.resampled, arguments)
    else:
        context = "without --folds"
        result = call_with_arguments(reporter.confusion_matrix, arguments)
    text = call_with_arguments(result.to_text, arguments)
    if arguments:  # each call removed the arguments that it accepts
        raise InputError(f"`{next(iter(arguments))}=` does not apply {context}")
    return text, 0


COMMAND = Command("matrix", _DESCRIPTION, _add_options, _run)
