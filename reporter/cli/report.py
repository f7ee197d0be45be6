"""`reporter report`: evaluate predictions and save the report."""

import argparse
from pathlib import Path

import reporter
from reporter.cli.options import (
    Arguments,
    Command,
    add_declared_options,
    add_source_options,
    call_with_arguments,
    is_table_input,
    pop_arguments,
)
from reporter.cli.progress import Progress
from reporter.config.options import OPTIONS
from reporter.errors import InputError
lazy from reporter.config.toml_file import load_config
lazy from reporter.data.config import ensure_list
lazy from reporter.output import validate_output_paths

_INPUT_PATH_ARGUMENTS = ("data", "table", "truth", "against", "config")
_DESCRIPTION = """\
Evaluate a classifier. Without -o, print a short summary.

examples:
  reporter report predictions.csv --positive default -o review.pdf -o review.html
  reporter report predictions.csv --score p --threshold 0.35 --by region -o review.pdf
  reporter report loans.csv --score p --grades rating -o review.docx
  reporter report predictions.csv --baseline old_predicted --require 'f1.difference>=-0.01'
  reporter report loans.csv --sample split --time month --against last-release.pdf
  reporter report answers.jsonl --levels yes,no --unanswered wrong --require 'accuracy>=0.9'
  reporter report digits.parquet --score 'score_{class}' --require 'recall[*]>=0.8'
  reporter report --config review.toml -o review.pdf
  reporter report --table counts.csv --rows reference -o review.pdf
"""
_BASELINE_KEYS = {
    "baseline": "prediction",
    "baseline_score": "score",
    "baseline_score_of": "score_of",
}


def _add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "-o",
        "--output",
        metavar="FILE",
        action="append",
        help="save the report as .pdf, .docx, .xlsx, .html, .md, .json or .txt; repeatable",
    )
    add("--config", metavar="FILE", help="a TOML file with any of these options, and `data`")
    add_source_options(parser)
    add_declared_options(parser, OPTIONS)


def _run(arguments: Arguments, progress: Progress) -> tuple[str, int]:
    output_paths = arguments.pop("output", [])
    _merge_repeated_baselines(arguments)
    if "config" in arguments:
        arguments = load_config(arguments["config"]) | arguments
    is_table = is_table_input(arguments)
    inputs = [
        str(path) for name in _INPUT_PATH_ARGUMENTS for path in ensure_list(arguments.get(name, ()))
    ]
    validate_output_paths(
        output_paths, [Path("/dev/stdin" if path == "-" else path) for path in inputs]
    )
    arguments.pop("config", None)
    progress.step = "Computing the metrics"
    if is_table:
        # `prevalence` refers to the report's positive class, which may differ from caret's.
        report_arguments = pop_arguments(arguments, "prevalence")
        arguments["data"] = call_with_arguments(reporter.from_table, arguments)
        arguments |= report_arguments
    elif "block" in arguments:
        raise InputError(
            "`block=` applies only to caret's printed output; pass the file as `table=`"
        )
    report = reporter.evaluate(**arguments)
    progress.step = "Writing the report"
    report.save(*output_paths)
    if not report.passed:
        return report.to_text(), 1  # the CI log must show the failed rule
    return "" if output_paths else report.to_text(), 0


def _merge_repeated_baselines(arguments: Arguments) -> None:
    """Move repeated `--baseline` options to `baselines`, naming each after its first column."""
    if not any(isinstance(arguments.get(name), list) for name in _BASELINE_KEYS):
        return
    repeated = {
        name: value if isinstance(value, list) else [value]
        for name, value in pop_arguments(arguments, *_BASELINE_KEYS).items()
    }
    if len({len(values) for values in repeated.values()}) > 1:
        counts = " and ".join(f"{len(values)} of `{name}=`" for name, values in repeated.items())
        raise InputError(
            "repeated baseline options are paired by position and must occur equally often; got "
            f"{counts}; pass each option once per model, or specify named models with `baselines=`"
        )
    keys = [_BASELINE_KEYS[name] for name in repeated]
    rows = list(zip(*repeated.values(), strict=True))
    models = {columns[0]: dict(zip(keys, columns, strict=True)) for columns in rows}
    if len(models) < len(rows):
        raise InputError(
            f"`{next(iter(repeated))}=` contains a duplicate column; pass each column once"
        )
    arguments["baselines"] = models | arguments.get("baselines", {})


COMMAND = Command("report", _DESCRIPTION, _add_options, _run)
