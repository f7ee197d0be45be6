"""The single declaration of every option of `evaluate`.

The command line, the keys of a TOML file and the options stored in a report are all derived from
`Config`. To add an option, declare it here and add it to the signature of `evaluate`.
"""

# ruff: noqa: RUF009

import datetime as dt
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal

from reporter.config import value_types as types
from reporter.config.value_types import IntervalMethodChoice, PaperSize, UnansweredPolicy, ValueType

type PathLike = str | os.PathLike[str]
# Headings in `--help`. caret's functions and commands share the options of "input".
type Section = Literal["input", "scores and baselines", "sampling design", "analysis", "document"]


@dataclass(frozen=True)
class Option:
    """The declaration of one option."""

    section: Section
    value_type: ValueType
    description: str
    is_stored: bool  # False if the record has its own field for it, or if it is a path
    is_repeatable: bool  # whether the command line collects several occurrences in a list


def declare_option(
    section: Section,
    value_type: ValueType,
    description: str,
    *,
    default: object = None,
    is_stored: bool = True,
    is_repeatable: bool = False,
) -> Any:
    """Return a dataclass field of `Config` whose metadata contains the `Option`."""
    option = Option(section, value_type, description, is_stored, is_repeatable)
    return field(default=default, metadata={"option": option})


@dataclass(frozen=True, kw_only=True)
class Config:
    """The options of an evaluation. `evaluate` documents them; a column is a name or an array."""

    reference: Any = declare_option(
        "input", types.CLASS_COLUMNS, "the actual classes (default: found by name)"
    )
    prediction: Any = declare_option(
        "input", types.CLASS_COLUMNS, "the predicted classes (default: found by name)"
    )
    positive: object = declare_option(
        "input", types.LABEL, "the positive one of two classes", is_stored=False
    )
    score: Any = declare_option(
        "scores and baselines",
        types.SCORE_COLUMNS,
        "the positive class's score; or 'score_{class}', or one column for each class",
        is_repeatable=True,
    )
    score_of: object = declare_option(
        "scores and baselines", types.LABEL, "the class that the score refers to, or 'prediction'"
    )
    score_classes: Iterable[object] | None = declare_option(
        "scores and baselines", types.CLASS_LIST, "the class of each score column"
    )
    threshold: float | str | None = declare_option(
        "scores and baselines",
        types.THRESHOLD,
        "derive the predictions from the score at this value, or by a rule such as 'max f1'",
    )
    threshold_sample: object = declare_option(
        "scores and baselines", types.VALUE, "the sample on which a rule selects the threshold"
    )
    baseline: Any = declare_option(
        "scores and baselines",
        types.CLASS_COLUMNS,
        "another model's predictions",
        is_repeatable=True,
    )
    baseline_score: Any = declare_option(
        "scores and baselines",
        types.SCORE_COLUMNS,
        "that model's scores; repeat both options in pairs for several models",
        is_repeatable=True,
    )
    baseline_score_of: object = declare_option(
        "scores and baselines", types.LABEL, "the class that they refer to", is_repeatable=True
    )
    baselines: Mapping[str, Any] | None = declare_option(
        "scores and baselines",
        types.MODELS,
        "a named model's predictions; also NAME.score=, NAME.score_of= and NAME.threshold=",
    )
    against: Any = declare_option(
        "scores and baselines",
        types.PATHS,
        "a stored report to compare with; repeatable, for a history",
        is_stored=False,
    )
    weights: Any = declare_option("sampling design", types.COLUMN, "each row's sampling weight")
    counts: Any = declare_option("input", types.COLUMN, "the number of observations in each row")
    cluster: Any = declare_option(
        "sampling design",
        types.CLUSTER_COLUMN,
        "rows that share this value form one cluster (default: detected)",
    )
    strata: Any = declare_option(
        "sampling design", types.COLUMN, "each row's stratum, within which it was sampled"
    )
    folds: Any = declare_option(
        "sampling design",
        types.FOLD_COLUMNS,
        "each row's cross-validation fold; repeatable, for a column of repeats",
    )
    by: Any = declare_option(
        "analysis", types.GROUP_COLUMNS, "report each group of this column; repeatable"
    )
    bands: Mapping[str, Iterable[float]] | None = declare_option(
        "analysis",
        types.BAND_EDGES,
        "cut a --by or --grades column at these edges: age=30,60 or store=none",
    )
    cross: bool = declare_option(
        "analysis", types.FLAG, "also report the combinations of the --by columns", default=False
    )
    reference_group: Mapping[str, object] | None = declare_option(
        "analysis", types.GROUP_VALUES, "compute ratios and gaps against this group; repeatable"
    )
    min_group_size: int | None = declare_option(
        "analysis", types.INTEGER, "exclude groups with fewer rows from rules, ratios and gaps"
    )
    grades: Any = declare_option(
        "analysis", types.COLUMN, "each row's rating grade or risk band, for the back-test"
    )
    slice_features: Any = declare_option(
        "analysis", types.COLUMN_LIST, "search this column for weak slices; repeatable"
    )
    sample: Any = declare_option(
        "sampling design", types.COLUMN, "each row's sample, such as train or test"
    )
    judge: object = declare_option(
        "sampling design", types.VALUE, "the sample to evaluate (default: the one called test)"
    )
    time: Any = declare_option("analysis", types.COLUMN, "report each period of these dates")
    where: Mapping[str, object] | None = declare_option(
        "input", types.CONDITIONS, "only the rows with this value; repeatable"
    )
    truth: Any = declare_option(
        "input", types.PATH, "a second file that holds the actual classes", is_stored=False
    )
    id: Any = declare_option("input", types.COLUMN, "the column that joins the two files")
    levels: Iterable[object] | None = declare_option(
        "input", types.CLASS_LIST, "all the classes, in order"
    )
    names: Mapping[Any, str] | None = declare_option(
        "input", types.CLASS_NAMES, "a class's display name; repeatable"
    )
    missing: Iterable[object] | None = declare_option(
        "input", types.LABELS, "another value that means missing; repeatable"
    )
    unanswered: UnansweredPolicy | None = declare_option(
        "analysis",
        types.create_choice_type(UnansweredPolicy),
        "count a row with no prediction as wrong, or drop it",
    )
    prevalence: float | None = declare_option(
        "analysis", types.NUMBER, "also give the predictive values at this prevalence"
    )
    costs: Any = declare_option(
        "analysis", types.COSTS, "false_negative=5,false_positive=1, or a file with a cost matrix"
    )
    ordinal: bool = declare_option(
        "analysis", types.FLAG, "the classes are ordered, as in --levels", default=False
    )
    multilabel: bool = declare_option(
        "analysis", types.FLAG, "a row may have any number of labels", default=False
    )
    label_separator: str | None = declare_option(
        "analysis", types.TEXT, "with --multilabel: the text between two labels in a cell"
    )
    beta: float | None = declare_option(
        "analysis", types.NUMBER, "also give F-beta, in which recall has this relative weight"
    )
    max_fpr: float | None = declare_option(
        "analysis", types.NUMBER, "also give the partial ROC AUC up to this false positive rate"
    )
    require: str | Iterable[str] | None = declare_option(
        "analysis",
        types.TEXTS,
        "exit with 1 unless this rule holds, such as 'recall>=0.9'; repeatable",
        is_stored=False,
    )
    confidence: float = declare_option(
        "analysis",
        types.NUMBER,
        "the confidence level of every interval (default: 0.95)",
        default=0.95,
        is_stored=False,
    )
    interval_method: IntervalMethodChoice = declare_option(
        "analysis",
        types.create_choice_type(IntervalMethodChoice),
        "standard gives the textbook intervals of binom.test, pROC and survey",
        default="default",
    )
    ignore_case: bool = declare_option(
        "input", types.FLAG, "treat Yes and yes as one class", default=False
    )
    encoding: str | None = declare_option(
        "input", types.TEXT, "the encoding of a text file that is not UTF-8, such as cp1252"
    )
    sheet: str | None = declare_option("input", types.TEXT, "the sheet of a workbook to read")
    skip_rows: Iterable[int] | None = declare_option(
        "input", types.LINE_NUMBERS, "lines that are not data, numbered from 1, such as 2,3"
    )
    title: str | None = declare_option(
        "document", types.TEXT, "the report's title", is_stored=False
    )
    headline: str | Iterable[str] | None = declare_option(
        "document", types.NAMES, "the metrics of page one, such as gini,brier"
    )
    sections: str | Iterable[str] | None = declare_option(
        "document", types.NAMES, "the sections after page one, such as metrics,groups or all"
    )
    about: Mapping[str, object] | None = declare_option(
        "document", types.METADATA, "a fact for page one; repeatable", is_stored=False
    )
    notes: PathLike | None = declare_option(
        "document", types.MARKDOWN, "your own words, as a Markdown file or as text", is_stored=False
    )
    signers: Iterable[str] | None = declare_option(
        "document", types.TEXTS, "a role that signs; repeatable", is_stored=False
    )
    date: str | dt.date | None = declare_option(
        "document", types.DATE, "default: SOURCE_DATE_EPOCH, or else today", is_stored=False
    )
    logo: PathLike | None = declare_option(
        "document", types.PATH, "a PNG, JPEG or SVG image for page one", is_stored=False
    )
    paper: PaperSize = declare_option(
        "document",
        types.create_choice_type(PaperSize),
        "the paper size (default: a4)",
        default="a4",
        is_stored=False,
    )
    templates: PathLike | None = declare_option(
        "document", types.PATH, "a directory with your style.css or templates", is_stored=False
    )


OPTIONS: dict[str, Option] = {item.name: item.metadata["option"] for item in fields(Config)}
DEFAULTS: dict[str, object] = {item.name: item.default for item in fields(Config)}
STORED_OPTIONS = {name: option for name, option in OPTIONS.items() if option.is_stored}
INPUT_OPTION_NAMES = tuple(name for name, option in OPTIONS.items() if option.section == "input")


def select_input_options(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Return those of a function's `arguments` that are options of the "input" section."""
    return {name: arguments[name] for name in INPUT_OPTION_NAMES if name in arguments}
