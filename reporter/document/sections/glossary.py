"""The glossary: each metric's formula, its calculation in this report and its interpretation."""

from collections.abc import Iterator

from reporter.document.blocks import Block, Cell, Column, Row, Table, TextBlock
from reporter.document.context import DocumentContext
from reporter.document.sections import Section
from reporter.document.value_formatter import format_compact_percent, join_sentences
from reporter.formatting import format_percent, quote_name
from reporter.metrics.catalog import METRICS_BY_KEY
from reporter.schema.results import Result

# The reliability of a prediction also depends on the prevalence, so the entry of each of these
# metrics quotes a predictive value: (the predicted outcome, the key of its predictive value).
_PREDICTIVE_VALUES = {"sensitivity": ("negative", "npv"), "specificity": ("positive", "precision")}


def build_blocks(context: DocumentContext) -> Iterator[Block]:
    """Yield the metrics of page one or, if `sections=` names the glossary, every metric.

    Any per-class metrics are calculated for the first listed class.
    """
    record, is_complete = context.record, context.record.options.sections is not None
    results = context.get_results()
    class_results = context.get_results(record.classes[context.listed_class_indices[0]])
    if is_complete:
        pairs = context.pair_visible_metrics(results)
        pairs += [(class_results[key], None) for key in context.select_key_metrics(class_results)]
    else:
        keys = dict.fromkeys([*record.headline, *(rule.metric for rule in record.requirements)])
        available = {**class_results, **results}
        pairs = [(available[key], None) for key in keys if key in available]
    yield TextBlock(join_sentences(*_iter_definitions(context, is_per_class=bool(class_results))))
    columns = [
        Column("Metric", "labels", 21),
        Column("Formula, and in this report", "words", 36.5),
        Column("Interpretation", "words"),
    ]
    rows = [_build_metric_row(context, *pair) for pair in pairs]
    rows += _build_extra_rows(context, is_complete=is_complete)
    title = "The metrics of this report" if is_complete else "The metrics of page one"
    yield Table(title, columns, rows, style="glossary")


def _iter_definitions(context: DocumentContext, *, is_per_class: bool) -> Iterator[str]:
    """Yield a definition of each statistical term that the report uses, other than its metrics."""
    record = context.record
    scores = record.scores if context.is_section_selected("scores") else None
    scope = context.task.adapt_wording(", for one class against the rest") if is_per_class else ""
    yield f"TP and TN are true positives and negatives; FP and FN are false ones{scope}."
    yield f"N is the {'total weight' if record.weighted else 'number'} of observations."
    if record.rows.used is not None:
        yield "A confidence interval (CI) is the range of true values compatible with the data."
        if record.baselines or record.samples or record.groups or record.timeline:
            yield (
                "A statistically significant difference is unlikely to be due to chance alone "
                f"(p\xa0<\xa0{1 - record.confidence:.3g}); it may still be small."
            )
    if record.judged.units is not None:
        yield "A cluster is a set of related rows, such as one patient’s."
    if any(not row.reference_contrasts for row in record.disparities):
        yield "The min/max ratio divides the lowest group’s value by the highest."
    if scores and scores.calibration:
        yield "Scores are well calibrated if predicted probabilities match observed proportions."
    if scores and scores.decision:
        yield (
            "The threshold probability is the risk at which one would act, and “treat all” acts "
            "on everyone. Net benefit is (TP − FP × the threshold’s odds) / N."
        )


def _build_metric_row(context: DocumentContext, result: Result, equivalent: Result | None) -> Row:
    metric, calculation = (
        METRICS_BY_KEY[result.metric],
        context.formatter.format_calculation(result),
    )
    if result.of_class is not None:
        calculation = f"{quote_name(result.of_class, 20)}: {calculation}"
    equivalent_note = ""
    if equivalent is not None:
        other = METRICS_BY_KEY[equivalent.metric]
        equation = f"{other.formula} = {context.formatter.format_number(equivalent.estimate)}"
        equivalent_note = f"{other.name}: {_replace_breaking_spaces(equation)}."
    predictive_value = _describe_predictive_value(context, result)
    return Row(
        [
            Cell(
                metric.label, ", ".join(name for name in metric.aliases if name != metric.synonym)
            ),
            Cell(context.task.adapt_wording(metric.formula), calculation),
            Cell(
                join_sentences(
                    context.task.adapt_wording(metric.meaning), predictive_value, equivalent_note
                )
            ),
        ]
    )


def _replace_breaking_spaces(text: str) -> str:
    return text.replace(" ", "\xa0")


def _build_extra_rows(context: DocumentContext, *, is_complete: bool) -> Iterator[Row]:
    """Yield the rows for lift and PSI, which are not in the metric catalog."""
    scores = context.record.scores
    if is_complete and scores and scores.gains and context.is_section_selected("scores"):
        decile = scores.gains[0]
        gain, proportion = format_percent(decile.gain), format_percent(decile.proportion, 0)
        calculation = f"{gain} / {proportion} = {decile.lift:.1f}"
        formula = Cell("cumulative gain / proportion selected", calculation)
        meaning = (
            "The gain is the proportion of all positives that are in the top-ranked rows. Chance "
            "gives a lift of 1."
        )
        yield Row([Cell("Lift"), formula, Cell(meaning)])
    has_psi = context.record.timeline or any(row.stability for row in context.record.samples)
    has_psi_rule = any(rule.metric == "psi" for rule in context.record.requirements)
    if has_psi and (is_complete or has_psi_rule) and "psi" not in context.get_results():
        formula = Cell("sum over the bins of (q − p) × ln(q / p)")
        meaning = (
            "p and q are two samples’ proportions in each bin of scores, or of each prediction."
        )
        yield Row([Cell("PSI", "population stability index"), formula, Cell(meaning)])


def _describe_predictive_value(context: DocumentContext, result: Result) -> str:
    """Return a sentence with the predictive value related to `result`, or "" if there is none."""
    if result.metric not in _PREDICTIVE_VALUES:
        return ""
    predicted_outcome, key = _PREDICTIVE_VALUES[result.metric]
    value, prevalence = context.get_estimate(key), context.get_estimate("prevalence")
    if value is None or prevalence is None:
        return ""
    return (
        f"At this data’s prevalence of {format_compact_percent(prevalence)}, "
        f"{context.formatter.format_percent(value)} of {predicted_outcome} results are correct."
    )


SECTION = Section("glossary", "Appendix: glossary", 320, build_blocks, "pages only")
