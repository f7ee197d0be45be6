"""The commands `summary`, `train-summary` and `resamples`, which print caret's text."""

import argparse
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

from reporter import caret
from reporter.cli.matrix import add_printing_options, add_resampling_options
from reporter.cli.options import (
    Arguments,
    Command,
    add_declared_options,
    pop_arguments,
)
from reporter.cli.progress import Progress
from reporter.config.options import INPUT_OPTION_NAMES
from reporter.config.syntax import parse_pairs
from reporter.errors import InputError
from reporter.formatting import join_quoted_names, quote_name
lazy from reporter.caret.task_detection import resolve_task

_SUMMARY_DESCRIPTION = """\
Print one of caret's summary functions, from the file that write.csv(fit$pred) saves.

examples:
  reporter summary lda.csv
  reporter summary knn.csv --where k=9 --summary two_class_summary
  reporter summary predictions.csv --summary multi_class_summary --score 'p_{class}'
"""
_TRAIN_SUMMARY_DESCRIPTION = """\
Print what R prints for a tuned caret model, from the file that write.csv(fit$pred) saves.

examples:
  reporter train-summary knn.csv --label 'k-Nearest Neighbors' --predictor-count 4
  reporter train-summary knn.csv --summary two_class_summary --metric ROC --show-sd
  reporter train-summary glmnet.csv --metric MAE --selection oneSE
"""
_RESAMPLES_DESCRIPTION = """\
Compare models over their resamples, as caret's resamples does.

examples:
  reporter resamples lda.csv tree.csv
  reporter resamples LDA=lda.csv kNN=knn.csv --where kNN:k=9 --summary two_class_summary
  reporter resamples lda.csv tree.csv --diff --metric Kappa
"""
_CARET_NAMES = {
    "post_resample": "postResample",
    "two_class_summary": "twoClassSummary",
    "pr_summary": "prSummary",
    "mn_log_loss": "mnLogLoss",
    "multi_class_summary": "multiClassSummary",
}


def _add_summary_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="FILE", help="the predictions; - is standard input")
    _add_shared_options(parser)


def _add_train_summary_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="FILE", help="the predictions; - is standard input")
    add = parser.add_argument_group("what the file does not contain").add_argument
    add("--label", metavar="TEXT", help="the model's name")
    add("--predictor-count", metavar="N", type=int, help="the number of predictors")
    add("--sample-count", metavar="N", type=int, help="the number of rows, for boot and LGOCV")
    add("--preprocess", metavar="TEXT", help="such as 'centered (4), scaled (4)'")
    add("--sampling", metavar="HOW", help="down, up, smote or rose")
    add = parser.add_argument_group("selection").add_argument
    add("--metric", metavar="NAME", help="the metric that selects (default: Accuracy or the first)")
    add("--maximize", action=argparse.BooleanOptionalAction, help="whether larger is better")
    add("--selection", metavar="RULE", help="best (default), oneSE or tolerance")
    add("--tolerance", metavar="PERCENT", type=float, help="of the tolerance rule (default: 1.5)")
    add("--simplest", metavar="COL=min|max", action="append", help="the simpler end; repeatable")
    add("--best-tune", metavar="COL=VALUE", action="append", help="fit$bestTune; repeatable")
    add("--parameters", metavar="COL", action="append", help="a tuning parameter; repeatable")
    add_resampling_options(parser.add_argument_group("resampling").add_argument)
    _add_shared_options(parser)
    parser.add_argument("--show-sd", action="store_true", help="add the standard deviations")


def _add_resamples_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "models", metavar="FILE", nargs="+", help="each model's predictions, as FILE or NAME=FILE"
    )
    add = parser.add_argument_group("comparison").add_argument
    add("--folds", metavar="COL", help="the resample of each row (default: Resample)")
    add("--metric", metavar="NAME", action="append", help="only this metric; repeatable")
    add("--diff", action="store_true", help="test the difference between each two models")
    add("--adjustment", metavar="HOW", help="with --diff: bonferroni (default), holm, BH, none…")
    _add_shared_options(parser)


def _add_shared_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("metrics").add_argument
    add("--summary", metavar="NAME", help=f"{', '.join(_CARET_NAMES)} (default: post_resample)")
    add("--task", help="classification or regression (default: from the values)")
    add("--score", metavar="COL", help="'p_{class}', or one column (default: named after classes)")
    add("--score-of", metavar="CLASS", help="the class that a single --score column refers to")
    add_declared_options(parser, INPUT_OPTION_NAMES)
    add_printing_options(parser)


def _run_summary(arguments: Arguments, progress: Progress) -> tuple[str, int]:
    progress.step = "Counting rows"
    print_arguments = pop_arguments(arguments, "digits", "width", "comment")
    summarize = _get_summary_function(arguments.pop("summary", "post_resample"))
    if summarize is not caret.post_resample:
        resolve_task(arguments.pop("task", None), {}, has_class_summary=True)
    return summarize(**arguments).to_text(**print_arguments), 0


def _run_train_summary(arguments: Arguments, progress: Progress) -> tuple[str, int]:
    progress.step = "Counting rows"
    print_arguments = pop_arguments(arguments, "digits", "width", "show_sd", "comment")
    summary = _get_summary_function(arguments.pop("summary", "post_resample"))
    for name in arguments.keys() & {"simplest", "best_tune"}:
        try:
            arguments[name] = parse_pairs(arguments[name])
        except ValueError as error:
            raise InputError(f"`{name}=` {error}") from None
    return caret.train_summary(summary=summary, **arguments).to_text(**print_arguments), 0


def _run_resamples(arguments: Arguments, progress: Progress) -> tuple[str, int]:
    progress.step = "Counting rows"
    print_arguments = pop_arguments(arguments, "digits", "width", "comment")
    comparison_arguments = pop_arguments(arguments, "metric", "adjustment")
    is_diff = arguments.pop("diff", False)
    if "adjustment" in comparison_arguments and not is_diff:
        raise InputError("`adjustment=` requires `diff=`")
    models = _parse_model_files(arguments.pop("models"))
    fits = caret.resamples(
        models,
        summary=_get_summary_function(arguments.pop("summary", "post_resample")),
        where=_split_conditions_by_model(arguments.pop("where", {}), models),
        **arguments,
    )
    if is_diff:
        return fits.diff(**comparison_arguments).summary().to_text(**print_arguments), 0
    return fits.summary(**comparison_arguments).to_text(**print_arguments), 0


def _get_summary_function(name: str) -> Callable[..., caret.Summary]:
    """Return the summary function that has this Python name or caret name."""
    for python_name, caret_name in _CARET_NAMES.items():
        if name in (python_name, caret_name):
            function: Callable[..., caret.Summary] = getattr(caret, python_name)
            return function
    raise InputError(
        f"`summary=` must be one of {join_quoted_names(_CARET_NAMES)}; got {quote_name(name)}"
    )


def _parse_model_files(arguments: list[str]) -> dict[str, str]:
    models: dict[str, str] = {}
    for argument in arguments:
        name, separator, file = argument.partition("=")
        if not separator or Path(argument).exists():  # a directory may be called k=9
            name, file = Path(argument).stem, argument
        if name in models:
            raise InputError(
                f"duplicate model name {quote_name(name)}; pass each model as NAME=FILE with a "
                "unique name"
            )
        models[name] = file
    return models


def _split_conditions_by_model(
    where: Mapping[str, object], models: Collection[str]
) -> dict[str, object]:
    """Nest each MODEL:COL condition of `where` under its model; others apply to all `models`."""
    shared: dict[str, object] = {}
    by_model: dict[str, dict[str, object]] = {model: {} for model in models}
    for key, value in where.items():
        model, _, column = key.rpartition(":")
        if model in by_model:
            by_model[model][column] = value
        else:
            shared[key] = value
    return shared | {model: conditions for model, conditions in by_model.items() if conditions}


SUMMARY = Command("summary", _SUMMARY_DESCRIPTION, _add_summary_options, _run_summary)
TRAIN_SUMMARY = Command(
    "train-summary", _TRAIN_SUMMARY_DESCRIPTION, _add_train_summary_options, _run_train_summary
)
RESAMPLES = Command("resamples", _RESAMPLES_DESCRIPTION, _add_resamples_options, _run_resamples)
