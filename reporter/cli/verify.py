"""`reporter verify`: check a saved report."""

import argparse

import reporter
from reporter.cli.options import Arguments, Command, add_declared_options
from reporter.cli.progress import Progress

_DESCRIPTION = """\
Check that a saved report agrees with its own counts and, with --data, with its input.
List a PDF's annotations and signatures, and fail if one paints over a page.
In any other text, Markdown or HTML file, check caret's printed blocks against their tables.
A report stores no ids, so repeat any --where on an id column.

examples:
  reporter verify review.pdf
  reporter verify review.pdf --data predictions.csv
  reporter verify review.pdf --data predictions.csv --where patient_id=17
  reporter verify analysis.md
"""


def _add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="FILE", help="a report, or text with caret blocks")
    parser.add_argument("--data", metavar="INPUT", help="the file that it was made from")
    parser.add_argument("--truth", metavar="FILE", help="its file of actual classes, if it had one")
    add_declared_options(parser, ["where"])


def _run(arguments: Arguments, progress: Progress) -> tuple[str, int]:
    progress.step = "Verifying"
    result = reporter.verify(**arguments)
    return f"{result}\n", 0 if result else 1


COMMAND = Command("verify", _DESCRIPTION, _add_options, _run)
