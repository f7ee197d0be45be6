"""The Models section: the comparison of the candidate with its baselines."""

from collections.abc import Iterator
from dataclasses import replace

from reporter.config.model_names import BASELINE, CANDIDATE
from reporter.document.blocks import (
    Block,
    Cell,
    Column,
    ErrorBar,
    Figure,
    HorizontalGroup,
    Row,
    Table,
    TextBlock,
)
from reporter.document.cells import (
    SIGNIFICANCE_LEGEND,
    build_difference_cell,
    build_estimate_cell,
    build_metric_columns,
    build_worst_case_difference_cell,
    format_difference_label,
    format_direction_legend,
    format_interval_legend,
)
from reporter.document.charts.curves import build_model_curve_figures
from reporter.document.charts.intervals import ChartEntry, ChartSeries, build_forest_plot
from reporter.document.context import DocumentContext
from reporter.document.drawing import HALF_WIDTH, Scale
from reporter.document.methods_paragraph import has_uncorrected_rule
from reporter.document.sections import Section
from reporter.document.summary_overflow import has_curves_in_summary
from reporter.document.value_formatter import capitalize_first, format_long_date, join_sentences
from reporter.formatting import format_quantity, quote_name, truncate_middle
from reporter.metrics.catalog import METRICS_BY_KEY
from reporter.metrics.names import format_inline_name
from reporter.schema.results import Baseline, Comparison
lazy from reporter.requirements.threshold_rules import parse_threshold_rule

_MAX_COLUMNS = 6
_MAX_PANELS = 3
_MIN_MODELS_FOR_CHART = 4  # with fewer models, the table is sufficient
# These are functions of sensitivity and specificity, so only a requirement adds their rows.
_LIKELIHOOD_RATIOS = {"lr_positive", "lr_negative"}


def build_blocks(context: DocumentContext) -> Iterator[Block]:
    baselines = context.record.baselines
    if not baselines or (context.record.is_monitoring and all(row.stored for row in baselines)):
        return  # the Monitoring section has the earlier reports of the same model
    for baseline in baselines:
        yield from _describe_baseline(context, baseline)
    if len(baselines) == 1 and context.get_comparisons(baselines[0].name):
        yield _build_pairwise_table(context, baselines[0].name)
    else:
        yield _build_ranking_table(context)
    if len(context.ranked_models) >= _MIN_MODELS_FOR_CHART:
        yield _build_ranking_figure(context)
    yield from _build_worst_case_table(context)
    yield from _build_class_difference_table(context)
    scores = context.record.scores
    if scores and context.has_curve_comparison and not has_curves_in_summary(context):
        curves = build_model_curve_figures(context, scores, HALF_WIDTH)
        yield HorizontalGroup(curves, shown="pages only")


def _describe_baseline(context: DocumentContext, baseline: Baseline) -> Iterator[TextBlock]:
    """Yield the source of a stored baseline, or the agreement counts of a sole paired baseline."""
    name = _format_inline_model_name(context, baseline.name)
    if stored := baseline.stored:
        mismatch_note = ""
        if mismatch := stored.class_size_mismatch:
            mismatch_note = f"It was made on different observations: {mismatch.removesuffix('.')}."
        yield TextBlock(
            join_sentences(
                f"{capitalize_first(name)} is the stored report {quote_name(stored.title)} of "
                f"{format_long_date(stored.date)}, which is compared without pairing.",
                mismatch_note,
            )
        )
    elif (agreement := baseline.agreement) and agreement.n and len(context.record.baselines) == 1:
        format_count = context.formatter.format_observation_count
        total = format_quantity(agreement.n, "observation")
        if context.record.weighted:
            total = f"{format_count(agreement.n)} weighted observations"
        candidate = _format_inline_model_name(context, CANDIDATE)
        yield TextBlock(
            f"Of the {total} that both models predicted, only {candidate} is correct on "
            f"{format_count(agreement.only_candidate_correct)}, and only {name} on "
            f"{format_count(agreement.only_baseline_correct)}. Both are correct on "
            f"{format_count(agreement.both_correct)} and wrong on "
            f"{format_count(agreement.both_incorrect)}."
            + " Correct means in every label."
            * context.record.is_multilabel,
            shown="not in text",
        )


def _format_inline_model_name(context: DocumentContext, model: str) -> str:
    name = context.format_model_name(model)
    return f"the {name}" if name in (CANDIDATE, BASELINE) else quote_name(name)


def _build_pairwise_table(context: DocumentContext, baseline: str) -> Table:
    """Compare the candidate with `baseline`: a row for each metric, the better model first."""
    formatter, models = context.formatter, context.ranked_models
    excluded = _LIKELIHOOD_RATIOS - {row.metric for row in context.record.requirements}
    pairs = context.pair_visible_metrics(context.get_comparisons(baseline))
    comparisons = [row for row, _ in pairs if row.metric not in excluded]
    plotted = [row for row in comparisons if _has_unit_scale(row.metric)]
    plotted_values = [value for row in plotted for value in (row.difference, row.lower, row.upper)]
    rows = []
    for row in comparisons:
        difference, error_bar = build_difference_cell(context, row), None
        if row in plotted and row.difference is not None:
            error_bar = ErrorBar(row.difference, row.lower, row.upper)
        paired_estimates = {CANDIDATE: row.candidate, baseline: row.baseline}
        cells = [Cell(formatter.format_metric_label(row.metric))]
        for model in models:
            # A model's result may cover more rows than the paired comparison does. Its interval
            # is shown only if the two estimates are equal.
            result = context.get_results(model=model).get(row.metric)
            if result is not None and result.estimate == paired_estimates[model]:
                cells.append(build_estimate_cell(context, result))
            else:
                cells.append(Cell(formatter.format_number(paired_estimates[model])))
        cells += [difference, Cell(strip=error_bar, tone=difference.tone)]
        rows.append(Row([*cells, Cell(formatter.format_p_value(row.p_value))]))
    for key in context.risk_metrics:  # these have an ideal value, so no difference is tested
        results = [context.get_results(model=model).get(key) for model in models]
        if not METRICS_BY_KEY[key].better and all(results):
            cells = [build_estimate_cell(context, result) for result in results]
            rows.append(Row([Cell(formatter.format_metric_label(key)), *cells, *[Cell()] * 3]))
    scale = Scale.from_values(plotted_values, step_count=6, mark=0)
    columns = [
        Column("Metric", "labels"),
        *(Column(context.format_model_name(model), width=13) for model in models),
        Column("Difference", width=17),
        Column(holds="strips", width=23, scale=scale),
        Column("p-value", width=8),
    ]
    legend = join_sentences(
        format_interval_legend(context),
        SIGNIFICANCE_LEGEND,
        "The p-values are not adjusted for testing several metrics.",
        format_direction_legend(row.metric for row in comparisons),
    )
    title = f"{context.format_model_name(CANDIDATE)} minus {context.format_model_name(baseline)}"
    notes = formatter.collect_notes(comparisons)
    return Table(f"Differences: {title}", columns, rows, legend, notes)


def _build_ranking_table(context: DocumentContext) -> Table:
    """Rank the models, with the candidate's difference from each baseline in a nested row."""
    record, candidate = context.record, context.format_model_name(CANDIDATE)
    difference_label = format_difference_label(context, record.comparison_confidence)
    keys = _select_column_metrics(context)
    models = context.ranked_models[: context.max_table_rows]
    if CANDIDATE not in models:
        models[-1] = CANDIDATE
    rows, all_comparisons = [], []
    for model in models:
        name, results = context.format_model_name(model, 60), context.get_results(model=model)
        estimates = [build_estimate_cell(context, results.get(key)) for key in keys]
        if model == CANDIDATE:
            rows.append(Row([Cell(name, "evaluated"), *estimates], "sum"))
            continue
        comparisons = [context.get_comparisons(model).get(key) for key in keys]
        all_comparisons += [row for row in comparisons if row]
        rows.append(Row([Cell(name), *estimates]))
        differences = [build_difference_cell(context, row) for row in comparisons]
        p_values = [
            Cell(context.formatter.format_p_value(row.p_value) if row else "", tone="quiet")
            for row in comparisons
        ]
        if any(comparisons):
            rows.append(Row([Cell(difference_label, tone="quiet"), *differences], "under"))
            rows.append(Row([Cell("p-value", tone="quiet"), *p_values], "under"))
    legend = join_sentences(
        format_interval_legend(context),
        f"The differences’ CIs and p-values are Bonferroni-adjusted for {len(record.baselines)} "
        "baselines."
        if all_comparisons
        else "",
        "Those of the requirements need no adjustment." if has_uncorrected_rule(record) else "",
        SIGNIFICANCE_LEGEND if all_comparisons else "",
        format_direction_legend(keys),
        "The JSON has the other models."
        if len(context.ranked_models) > context.max_table_rows
        else "",
    )
    metric_name = format_inline_name(METRICS_BY_KEY[context.ranking_metric].name)
    title = f"All models, ranked by {metric_name}"
    columns = [
        Column("Model", "labels", 20 if len(keys) <= _MAX_COLUMNS else 16),
        *build_metric_columns(context, keys),
    ]
    notes = [f"Each difference is {candidate} minus the model above it."] * bool(all_comparisons)
    notes += context.formatter.collect_notes(all_comparisons)
    return Table(title, columns, rows, legend, notes)


def _build_worst_case_table(context: DocumentContext) -> Iterator[Table]:
    """Yield the differences with unanswered rows counted as errors, if any model has such rows."""
    cells_by_model: dict[str, dict[str, Cell]] = {}
    for row in context.record.comparison:
        if row.of_all:
            cell = build_worst_case_difference_cell(context, row.metric, row.of_all)
            cells_by_model.setdefault(row.against, {})[row.metric] = cell
    available = {key for cells in cells_by_model.values() for key in cells}
    keys = [key for key in _rank_compared_metrics(context) if key in available][:_MAX_COLUMNS]
    rows = []
    for model in context.ranked_models:
        if model in cells_by_model:
            differences = [cells_by_model[model].get(key, Cell()) for key in keys]
            rows.append(Row([Cell(context.format_model_name(model, 60)), *differences]))
    if keys:
        columns = [Column("Against", "labels", 20), *build_metric_columns(context, keys)]
        title = "Differences on all rows, with unanswered rows as wrong"
        legend = "The other differences here are on the rows that both models answered."
        yield Table(title, columns, rows, legend)


def _build_class_difference_table(context: DocumentContext) -> Iterator[Table]:
    """Yield the significant per-class differences in sensitivity, in ascending order."""
    comparisons = context.record.class_comparison
    significant = [row for row in comparisons if context.is_significant(row.p_value)]
    significant.sort(key=lambda row: row.difference or 0)
    columns = [
        Column(context.task.adapt_wording("Class"), "labels"),
        Column("Against", "words"),
        Column("Baseline sensitivity"),
        Column(context.format_model_name(CANDIDATE)),
        Column("Difference"),
    ]
    if significant:
        rows = [_build_class_row(context, row) for row in significant[: context.max_table_rows]]
        legend = (
            "The largest decreases come first. Tests are adjusted for the number of baselines, "
            "not of classes."
        )
        title = "Classes whose sensitivity differs significantly"
        yield Table(
            context.task.adapt_wording(title), columns, rows, context.task.adapt_wording(legend)
        )


def _build_class_row(context: DocumentContext, comparison: Comparison) -> Row:
    texts = [
        truncate_middle(comparison.of_class or "", 70),
        context.format_model_name(comparison.against),
        context.formatter.format_number(comparison.baseline),
        context.formatter.format_number(comparison.candidate),
    ]
    return Row([*map(Cell, texts), build_difference_cell(context, comparison)])


def _build_ranking_figure(context: DocumentContext) -> Figure:
    keys = _rank_compared_metrics(context)[:_MAX_PANELS]
    entries = [
        ChartEntry(context.format_model_name(model, 60), context.get_results(model=model))
        for model in context.ranked_models[: context.max_table_rows]
    ]
    figure = build_forest_plot(
        "models",
        "Models by rank",
        ChartSeries("model", entries, keys),
        context.formatter,
        {key: context.get_estimate(key) for key in keys},
        legend="The dashed line is the evaluated model. CIs may overlap even where a paired "
        "difference is statistically significant.",
    )
    return replace(figure, shown="pages only")


def _rank_compared_metrics(context: DocumentContext) -> list[str]:
    """Return the compared metrics: the ranking metric, the headline, then the key metrics."""
    compared_keys = {row.metric for row in context.record.comparison}
    key_metrics = context.select_key_metrics(context.get_results())
    keys = dict.fromkeys([context.ranking_metric, *context.record.headline, *key_metrics])
    return [key for key in keys if key in compared_keys] or [context.ranking_metric]


def _select_column_metrics(context: DocumentContext) -> list[str]:
    """Return the ranking table's metrics, preferring those that the summary page may cite.

    The summary cites each difference that has a requirement, and each significant regression. The
    metrics that `beta=`, `max_fpr=`, `headline=` or a threshold rule asks for have priority too.
    """
    record, ranked_keys = context.record, _rank_compared_metrics(context)
    required_keys = [row.metric for row in record.requirements if row.worst.against]
    regressed_keys = {
        row.metric for row in record.comparison if build_difference_cell(context, row).tone == "bad"
    }
    required_keys += _list_requested_metrics(context)
    cited_keys = [context.ranking_metric, *required_keys, *regressed_keys]
    shown_keys = [key for key in record.headline if key in (*ranked_keys, *context.risk_metrics)]
    keys = [ranked_keys[0], *required_keys, *shown_keys, *ranked_keys]
    if not record.judged.has_predictions:  # a baseline may have only predictions
        baselines = [context.get_results(model=row.name) for row in record.baselines]
        if any("sensitivity" in results and "roc_auc" not in results for results in baselines):
            keys += ["sensitivity", "specificity"]
    return context.select_table_metrics(keys, _MAX_COLUMNS + 1, required=cited_keys)


def _list_requested_metrics(context: DocumentContext) -> list[str]:
    """Return the compared metrics that a threshold rule or an option names."""
    record = context.record
    keys = [
        metric.key
        for selection in record.threshold_selections
        for metric in parse_threshold_rule(selection.rule).metrics
    ]
    keys += ["f_beta", "partial_roc_auc", *(record.headline if record.options.headline else ())]
    compared_keys = {row.metric for row in record.comparison}
    return [key for key in keys if key in compared_keys]


def _has_unit_scale(key: str) -> bool:
    """Return whether the range of metric `key` is narrow enough to share an axis with accuracy."""
    low, high = METRICS_BY_KEY[key].range
    return high - low <= 2


SECTION = Section(
    "comparison", "Models", 70, build_blocks, aliases=("Baseline",), needs_outcomes=True
)
