"""`evaluate`: run the pipeline from the options and the input to a report."""

import datetime as dt
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from reporter.analysis.context import build_context
from reporter.analysis.model_evaluation import ModelEvaluator
from reporter.api.assembly import build_record
from reporter.api.fold_validation import validate_folds
from reporter.api.heading import build_heading, get_notes_path
from reporter.api.history import check_score_orientation, list_report_paths, load_stored_reports
from reporter.api.input_warnings import warn_about_assumptions, warn_about_single_cluster_strata
from reporter.api.label_options import validate_label_options
from reporter.api.matrix_input import adapt_matrix, get_confusion_matrix
from reporter.api.model_thresholds import select_model_thresholds, validate_threshold_options
from reporter.api.models import BaselineColumns, resolve_models
from reporter.api.options import build_stored_options
from reporter.api.provenance import describe_input
from reporter.api.report import Report
from reporter.api.validation import (
    build_task_parameters,
    describe_rule_inputs,
    resolve_reference_groups,
    validate_analysis_options,
)
from reporter.config.calls import accept_config_file, reject_scikit_learn_calls
from reporter.config.model_names import CANDIDATE
from reporter.config.options import Config, PathLike
from reporter.data.aggregated import MAX_GROUPS, AggregatedData
from reporter.data.config import DataConfig, normalize_groupings, normalize_slice_features
from reporter.data.folds import normalize_folds
from reporter.data.labels.classes import parse_levels
from reporter.data.partitions.bands import validate_band_edges
from reporter.data.pipeline import aggregate_input
from reporter.data.policy import InputPolicy
from reporter.document.section_selection import parse_section_names
from reporter.document.theme import Theme
from reporter.errors import InputError, to_string_tuple
from reporter.requirements.parser import parse_and_validate_rules

REPORT_POLICY = InputPolicy(
    compute_digest=True,
    detect_partitions=True,
    band_numeric_groups=True,
    sort_groups_by_number=True,
    max_group_count=MAX_GROUPS,
    require_positive_class=True,
    reject_free_text=True,
    reject_confidence_scores=True,
    allow_scores_alone=True,
)


@reject_scikit_learn_calls
@accept_config_file
def evaluate(
    data: Any = None,
    *,
    config: PathLike | None = None,
    reference: Any = None,
    prediction: Any = None,
    positive: object = None,
    levels: Iterable[object] | None = None,
    names: Mapping[Any, str] | None = None,
    missing: Iterable[object] | None = None,
    unanswered: Literal["wrong", "drop"] | None = None,
    where: Mapping[str, object] | None = None,
    truth: Any = None,
    id: Any = None,
    score: Any = None,
    score_of: object = None,
    score_classes: Iterable[object] | None = None,
    threshold: float | str | None = None,
    threshold_sample: object = None,
    by: Any = None,
    bands: Mapping[str, Iterable[float]] | None = None,
    cross: bool = False,
    reference_group: Mapping[str, object] | None = None,
    min_group_size: int | None = None,
    grades: Any = None,
    slice_features: Any = None,
    baseline: Any = None,
    baseline_score: Any = None,
    baseline_score_of: object = None,
    baselines: Mapping[str, BaselineColumns] | None = None,
    against: PathLike | Report | Sequence[PathLike | Report] | None = None,
    sample: Any = None,
    judge: object = None,
    time: Any = None,
    weights: Any = None,
    counts: Any = None,
    cluster: Any = None,
    strata: Any = None,
    folds: Any = None,
    prevalence: float | None = None,
    costs: Any = None,
    ordinal: bool = False,
    multilabel: bool = False,
    label_separator: str | None = None,
    beta: float | None = None,
    max_fpr: float | None = None,
    require: str | Iterable[str] | None = None,
    confidence: float = 0.95,
    interval_method: Literal["default", "standard"] = "default",
    title: str | None = None,
    headline: str | Iterable[str] | None = None,
    sections: str | Iterable[str] | None = None,
    about: Mapping[str, object] | None = None,
    notes: PathLike | None = None,
    signers: Iterable[str] | None = None,
    date: str | dt.date | None = None,
    logo: PathLike | None = None,
    paper: Literal["a4", "letter"] = "a4",
    templates: PathLike | None = None,
    ignore_case: bool = False,
    encoding: str | None = None,
    sheet: str | None = None,
    skip_rows: Iterable[int] | None = None,
) -> Report:
    """Evaluate a classifier's predictions, for a report that a reviewer can sign.

    Each column is given by its name in `data`, or as an array of values.

    Parameters
    ----------
    data : frame, path or ConfusionMatrix, optional
        A frame (pandas, polars, Arrow, DuckDB, Spark), a file, a directory of files, or a
        confusion matrix.
    config : path, optional
        A TOML file with any of these arguments, including `data`. Its paths are relative to the
        file. An argument in the call replaces the file's.
    reference : column, optional
        The actual classes. By default, the column with a conventional name such as "actual".
    prediction : column, optional
        The predicted classes. By default, the column with a name such as "predicted".
    positive : label, optional
        The positive one of two classes. Required unless they are 0/1, -1/1, false/true, no/yes
        or negative/positive.
    levels : list of labels, optional
        All the classes, in order.
    names : mapping, optional
        The display name of each class, such as {0: "repaid", 1: "default"}. Classes with the
        same name are merged.
    missing : list of labels, optional
        Further values that mean missing, such as ["indeterminate"].
    unanswered : {"wrong", "drop"}, optional
        How to count a row with no prediction. By default the estimates exclude it, and a rule
        must also hold with it counted as wrong. With `levels`, either choice also treats a
        prediction outside them as missing.
    where : mapping, optional
        Evaluate only the rows with these values, such as {"fold": 5}. Ids are not stored.
    truth : frame or path, optional
        A second table that holds the reference.
    id : str, optional
        The column that joins `truth` to `data`. Without it, the tables are paired by position.
    score : column, list or mapping, optional
        The positive class's score. For several classes: a pattern such as "score_{class}", a
        list of columns, a mapping from class to column, or the array from `predict_proba`.
        A single score needs no prediction: the report is then on discrimination and calibration.
    score_of : label or "prediction", optional
        The class that a single score refers to, if it is not the positive class.
    score_classes : list of labels, optional
        The class of each score column, such as `model.classes_`.
    threshold : float or str, optional
        Derive the predictions from the score: at or above this value, the score's class. A rule
        such as "max f1" or "max specificity if sensitivity>=0.9" selects each model's value.
    threshold_sample : label, optional
        The sample on which a rule in `threshold` selects each model's threshold.
    by : column, list or mapping, optional
        The columns whose groups are reported, or a mapping from name to values.
    bands : mapping, optional
        The edges at which a numeric `by` column is cut, such as {"age": [30, 45, 60]}. With an
        empty list, each value is a group. By default a quantity with over 20 values is cut at
        round numbers.
    cross : bool, default=False
        Also report the combinations of the `by` columns.
    reference_group : mapping, optional
        The reference group of each `by` or `time` column, such as {"sex": "male"}. Ratios and gaps
        compare every other group with it. By default they compare the lowest and highest groups.
    min_group_size : int, optional
        The minimum number of rows with an actual class in a group or period. A smaller one is
        listed, but is excluded from rules, ratios and gaps. By default none is excluded.
    grades : column, optional
        Each row's rating grade or risk band. The report tests each grade's mean score against its
        observed rate. With `bands`, it may be the score's own column.
    slice_features : list of columns, optional
        The columns to search for slices in which the model is weak, or a mapping from name to
        values. Half of the rows are searched, and the other half must confirm a slice.
    baseline : column, optional
        The predictions of a model to compare with.
    baseline_score : column, list or mapping, optional
        That model's scores.
    baseline_score_of : label or "prediction", optional
        The class that `baseline_score` refers to.
    baselines : mapping, optional
        Any number of named models, such as {"tree": {"prediction": "t", "score": "p"}}. Each may
        also have its own "score_of" and "threshold".
    against : path, Report or list of them, optional
        Stored reports to compare with, without pairing. Several form a history, and the PSI is
        against the earliest. The rows may then have no outcomes yet.
    sample : column, optional
        Each row's sample, such as train or test.
    judge : label, optional
        The sample to evaluate. By default, the only one with a name such as test or holdout.
    time : column, optional
        Each row's period or date.
    weights : column, optional
        Each row's sampling weight.
    counts : column, optional
        The number of observations that each row represents.
    cluster : column or False, optional
        Rows that share this value form one cluster, such as a patient. By default the column is
        detected from names and values, with a warning. False treats the rows as independent,
        even if their columns suggest a repeated cross-validation.
    strata : column, optional
        Each row's stratum in a stratified sample. For a case-control study, it is the reference
        column. Each cluster must lie within one stratum.
    folds : column or list of columns, optional
        Each row's cross-validation fold, or a list such as ["repeat", "fold"]. By default, the
        column with a name such as "fold", unless this is False. `Report.folds` has the metrics
        of each fold.
    prevalence : float, optional
        Also give the predictive values at this prevalence of the positive class.
    costs : mapping, matrix or path, optional
        {"false_negative": 5, "false_positive": 1}, or a matrix whose rows are the actual classes
        and whose columns are the predicted ones.
    ordinal : bool, default=False
        Treat the classes as grades, in the order of `levels`.
    multilabel : bool, default=False
        A row may have any number of labels. `reference` and `prediction` are then lists, joined
        text, a 0/1 matrix, or indicator columns such as "true_{class}".
    label_separator : str, optional
        With `multilabel`, the text between two labels in a cell. By default, it is the first of
        "|", ";" and "," that occurs.
    beta : float, optional
        Also give `f_beta`, in which recall counts this many times as much as precision.
    max_fpr : float, optional
        Also give `partial_roc_auc`, the standardized AUC up to this false positive rate.
    require : str or list of str, optional
        Rules such as "sensitivity>=0.9", "recall[*].lower>=0.8 by region" or
        "serious_findings<=0".
    confidence : float, default=0.95
        The confidence level of every interval.
    interval_method : {"default", "standard"}, default="default"
        "standard" selects the textbook intervals and tests, which have no small-sample
        correction and equal those of R's `binom.test`, pROC and `survey`.
    title : str, optional
        The report's title.
    headline : list of str, optional
        The metrics of page one, such as ["gini", "observed_expected"].
    sections : list of str, optional
        The sections that follow page one, such as ["metrics", "groups"], or "all". The verdict,
        the findings and the author's notes always appear.
    about : mapping, optional
        Facts for page one, such as {"Owner": "Risk"}.
    notes : str or path, optional
        The author's commentary, as Markdown text or a Markdown file.
    signers : list of str, optional
        The roles that sign, such as ["Validator", "Owner"].
    date : str or datetime.date, optional
        The report's date. By default SOURCE_DATE_EPOCH, or else today.
    logo : path, optional
        A PNG, JPEG or SVG file for page one.
    paper : {"a4", "letter"}, default="a4"
        The paper size of the PDF.
    templates : path, optional
        A directory of templates or style sheets that replace the built-in ones.
    ignore_case : bool, default=False
        Treat "Yes" and "yes" in one column as one class.
    encoding : str, optional
        The encoding of a text file that is not UTF-8.
    sheet : str, optional
        The sheet to read, if several sheets of a workbook have the columns.
    skip_rows : list of int, optional
        The 1-based numbers of the lines to skip in a text file or sheet.

    Returns
    -------
    Report
        The metrics with their confidence intervals, the findings, and the verdict on `require`.

    Raises
    ------
    InputError
        If the input or an argument cannot be used.

    Examples
    --------
    >>> import reporter
    >>> report = reporter.evaluate(
    ...     reference=[1, 1, 1, 0], prediction=[1, 1, 0, 0], require="accuracy>=0.7"
    ... )
    >>> report["accuracy"].estimate, report.passed
    (0.75, True)
    """
    options = {name: value for name, value in locals().items() if name not in ("data", "config")}
    if isinstance(data, str | os.PathLike) and Path(data).suffix.lower() == ".toml":
        raise InputError(
            f"{Path(data).name} is a configuration file, not a data file; pass it as `config=`"
        )
    resolved = resolve_config(Config(**options))
    validate_threshold_options(resolved)
    return _build_report(data, resolved)


def resolve_config(config: Config) -> DataConfig:
    """Return `config` validated, with its models resolved and its lists in canonical form."""
    validate_label_options(config)
    models = resolve_models(config)
    levels, score_classes = (
        None if classes is None else parse_levels(classes).labels
        for classes in (config.levels, config.score_classes)
    )
    by = normalize_groupings(config.by) or None
    config = replace(config, folds=normalize_folds(config.folds))
    headline = None if config.headline is None else to_string_tuple("headline", config.headline)
    options = vars(
        replace(config, by=by, levels=levels, score_classes=score_classes, headline=headline)
    )
    options["slice_features"] = normalize_slice_features(config.slice_features)
    grade_titles = [config.grades] if isinstance(config.grades, str) else []
    options["bands"] = validate_band_edges(config.bands, [*(by or ()), *grade_titles])
    resolved = DataConfig(models, REPORT_POLICY, **options).validate()
    validate_analysis_options(resolved)
    return resolved


def _build_report(data: Any, config: DataConfig) -> Report:
    """Validate the data-independent options in `config`, then evaluate `data`."""
    stored_reports = load_stored_reports(config.against, config.models)
    caret_options = None
    if (matrix := get_confusion_matrix(data)) is not None:
        aggregated, config, caret_options = adapt_matrix(matrix, config)
    rules = parse_and_validate_rules(config.require, describe_rule_inputs(config, stored_reports))
    if stored_reports and not config.multilabel:
        config = replace(
            config,
            known_classes=stored_reports[0].get_known_classes(config.names),
            is_reference_optional=config.truth is None and not any(rule.metric for rule in rules),
        )
    theme = Theme.from_options(config.paper, config.logo, config.templates)
    heading = build_heading(config)
    config = replace(config, sections=parse_section_names(config.sections))
    if matrix is None:
        aggregated = aggregate_input(data, config, select_model_thresholds)

    task = build_task_parameters(config, aggregated)
    context = build_context(
        aggregated,
        ModelEvaluator(task, config.unanswered, config.interval_method),
        float(config.confidence),
        baselines=[model for model in config.models if model != CANDIDATE],
        judge=config.judge,
        cross=config.cross,
        stored_reports=[report.align_with_data(aggregated, task) for report in stored_reports],
    )
    context = replace(
        context,
        reference_groups=resolve_reference_groups(config, context),
        min_group_size=None if config.min_group_size is None else int(config.min_group_size),
    )
    validate_folds(context, config)
    check_score_orientation(stored_reports, config, context)
    if matrix is None:
        warn_about_assumptions(context, config)
    warn_about_single_cluster_strata(context)
    options = build_stored_options(config, context, caret_options)
    record = build_record(context, rules, heading, describe_input(aggregated), options)
    del context  # its cached arrays would add to the peak memory of the serialization
    return Report.from_record(record, theme, _list_input_paths(aggregated, config))


def _list_input_paths(aggregated: AggregatedData, config: Config) -> tuple[Path, ...]:
    """Return the files that `Report.save` must not overwrite."""
    paths = [
        aggregated.origin.path,
        get_notes_path(config.notes),
        *list_report_paths(config.against),
    ]
    if aggregated.truth_origin:
        paths.append(aggregated.truth_origin.path)
    return tuple(filter(None, paths))
