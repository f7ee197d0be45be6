"""`reporter threshold`: select a threshold by a rule."""

import argparse

import reporter
from reporter.cli.options import Arguments, Command, add_declared_options
from reporter.cli.progress import Progress

_DESCRIPTION = """\
Select a threshold by a rule, and print it with its metrics.

examples:
  reporter threshold validation.csv --score p --rule 'max f1'
  reporter threshold validation.csv --score p --rule 'max specificity if sensitivity>=0.9'
  reporter threshold loans.csv --score p --where split=valid --rule 'min cost' --costs fn=5,fp=1
"""
# They are listed, because inspecting `select_threshold` would import it at every start-up.
OPTION_NAMES = (
    "reference", "positive", "levels", "names", "missing", "where", "truth", "id", "counts",
    "ignore_case", "encoding", "sheet", "skip_rows", "score", "score_of", "score_classes",
    "sample", "threshold_sample", "weights", "cluster", "strata", "unanswered", "prevalence",
    "costs", "beta",
)  # fmt: skip


def _add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", nargs="?", metavar="FILE", help="the scores and actual classes")
    parser.add_argument(
        "--config", metavar="FILE", help="a TOML file with the options of `reporter report`"
    )
    parser.add_argument("--rule", required=True, help="max or min, a metric, and any condition")
    add_declared_options(parser, OPTION_NAMES)


def _run(arguments: Arguments, progress: Progress) -> tuple[str, int]:
    progress.step = "Selecting the threshold"
    return reporter.select_threshold(**arguments).to_text(), 0


COMMAND = Command("threshold", _DESCRIPTION, _add_options, _run)
