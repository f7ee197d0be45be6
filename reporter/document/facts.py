"""Build the facts at the top of page one, which describe the evaluated data."""

from collections.abc import Iterator

from reporter.checks.missing_values import count_skipped_rows
from reporter.config.model_names import CANDIDATE
from reporter.document.blocks import HeaderField
from reporter.document.context import DocumentContext
from reporter.document.threshold_text import build_threshold_fact
from reporter.document.value_formatter import format_compact_percent
from reporter.formatting import (
    format_count,
    format_quantity,
    join_items,
    quote_name,
    truncate_middle,
)
from reporter.schema.provenance import Options, SkippedLineGroup
from reporter.schema.record import Record

_MAX_LINE_RANGES = 3
_SKIP_REASON_TEXT = {"above header": "above the header", "skip_rows": "as requested"}


def build_evaluation_facts(view: DocumentContext) -> Iterator[HeaderField]:
    """Yield the model, sample, row counts, classes and settings of the evaluation."""
    record, options = view.record, view.record.options
    if record.baselines and (model := view.format_model_name(CANDIDATE)) != CANDIDATE:
        yield HeaderField("Model", model, f"model {quote_name(model)}")
    if record.judged.sample is not None:
        sample = truncate_middle(record.judged.sample, 40)
        yield HeaderField("Sample", sample, f"sample {quote_name(sample)}")
    yield from _build_selection_facts(options)
    yield from _build_row_facts(view)
    yield from _build_input_facts(view)
    if record.positive is None:
        noun, count_text = (
            "grades" if options.ordinal else view.task.adapt_wording("classes"),
            format_count(len(record.classes)),
        )
        yield HeaderField(noun.title(), count_text, f"{count_text} {noun}")
    else:
        phrase = f"positive class {quote_name(record.positive)}"
        yield HeaderField("Positive class", truncate_middle(record.positive, 70), phrase)
    if record.threshold is not None:
        yield build_threshold_fact(record)
    if (
        options.prevalence is not None
        and (sample_prevalence := view.get_estimate("prevalence")) is not None
    ):
        prevalence_text = (
            f"{format_compact_percent(sample_prevalence)} here, "
            f"{format_compact_percent(options.prevalence)} stated"
        )
        yield HeaderField("Prevalence", prevalence_text, f"prevalence {prevalence_text}")
    if options.costs and view.is_binary:
        positive, negative = view.class_names
        false_negative_cost, false_positive_cost = (
            options.costs[positive][negative],
            options.costs[negative][positive],
        )
        cost_text = (
            f"false negative {format_count(false_negative_cost)}, false positive "
            f"{format_count(false_positive_cost)}"
        )
        yield HeaderField("Costs", cost_text, f"costs: {cost_text}")


def _build_row_facts(view: DocumentContext) -> Iterator[HeaderField]:
    """Yield the counts of evaluated, excluded and unanswered rows, and of clusters."""
    record, judged = view.record, view.record.judged
    if judged.rows is None or record.rows.dropped is None:
        yield HeaderField(
            "Input", "A table of proportions or weights", "a table of proportions or weights"
        )
        return
    if not record.has_outcomes:
        text = f"{format_quantity(judged.unlabelled, 'row')}, with no outcomes yet"
        yield HeaderField("Monitored", text, text)
        return
    # Skipped lines are not observations, and have their own fact.
    excluded_count = record.rows.dropped - count_skipped_rows(record.input)
    rows_text, excluded_text = format_quantity(judged.rows, "row"), format_count(excluded_count)
    if excluded_count and record.samples:
        excluded_text += " in all samples"
    weighted_suffix = ", weighted" if record.weighted else ""
    column_suffix = f" ({truncate_middle(judged.unit_column, 30)})" if judged.unit_column else ""
    cluster_text = (
        ""
        if judged.units is None
        else f" from {format_quantity(judged.units, 'cluster')}{column_suffix}"
    )
    yield HeaderField(
        "Evaluated",
        rows_text + weighted_suffix,
        f"{rows_text}{cluster_text} evaluated{weighted_suffix}, {excluded_text} excluded",
    )
    if judged.units is not None:
        yield HeaderField("Clusters", format_count(judged.units) + column_suffix, "")
        if record.options.cluster is None and "cluster" not in record.options.given_as_values:
            detection = "detected; cluster=False turns this off"
            yield HeaderField("Clustering", detection, f"clustering {detection}")
    yield from _build_design_facts(record)
    are_all_unanswered = record.options.unanswered != "wrong" and (
        0 < judged.unanswered == excluded_count
    )
    if not are_all_unanswered:
        yield HeaderField("Excluded", excluded_text, "")
    if record.judged.unanswered:
        treatments = {None: "", "wrong": ", counted as wrong", "drop": ", not counted"}
        count_text, treatment = (
            format_count(record.judged.unanswered),
            treatments[record.options.unanswered],
        )
        if are_all_unanswered:
            yield HeaderField(
                "Unanswered",
                f"{count_text} more{treatment}",
                f"all {count_text} unanswered{treatment}",
            )
        else:
            yield HeaderField(
                "Unanswered", count_text + treatment, f"{count_text} unanswered{treatment}"
            )


def _build_design_facts(record: Record) -> Iterator[HeaderField]:
    """Yield the strata, the folds and repeats of a cross-validation, and the CI method."""
    if strata := record.judged.strata:
        column = truncate_middle(strata.column, 30)
        text = f"{format_count(strata.count)} ({column})"
        yield HeaderField("Strata", text, f"stratified by {column}")
    if folds := record.resamples:
        is_unlinked = record.options.cluster is None and not (
            record.judged.units
            or record.judged.repeats
            or "cluster" in record.options.given_as_values
        )
        suffix = ", assumed to share no observation" if is_unlinked and folds.count > 1 else ""
        source = (
            "" if folds.column.lower() == folds.noun else f" ({truncate_middle(folds.column, 30)})"
        )
        text = format_count(folds.count) + source + suffix
        phrase = format_quantity(folds.count, folds.noun) + suffix
        yield HeaderField(f"{folds.noun.title()}s", text, phrase)
    if (repeats := record.judged.repeats) and repeats.count > 1:
        count = format_count(repeats.count)
        assumption = "assumed to be of the same observations, each counted once"
        yield HeaderField("Repeats", f"{count}, {assumption}", f"{count} repeats {assumption}")
    if record.options.interval_method == "standard":
        yield HeaderField("CI method", "standard", "standard CIs")


def _build_selection_facts(options: Options) -> Iterator[HeaderField]:
    """Yield the `where=` conditions, with only the number of values for an id column."""
    conditions = [
        f"{name} = {format_quantity(value_count, 'selected value')}"
        for name, value_count in (options.where_id_counts or {}).items()
    ]
    conditions += [
        f"{name} = {' or '.join(values)}" for name, values in (options.where or {}).items()
    ]
    if conditions:
        text = truncate_middle(" and ".join(conditions), 120)
        yield HeaderField("Only where", text, f"only where {text}")


def _build_input_facts(view: DocumentContext) -> Iterator[HeaderField]:
    """Yield the skipped lines, the pairing of two tables by position, and any use of softmax."""
    record = view.record
    for name, file in [
        ("Skipped lines", record.input),
        ("Skipped truth lines", record.input.truth),
    ]:
        groups = [group for group in file.skipped_lines if group.reason != "blank"] if file else []
        if groups:
            groups.sort(key=lambda group: group.line_numbers)
            text = ", ".join(map(_format_skipped_lines, groups))
            yield HeaderField(name, text, f"{name.lower()} {text}")
    if record.input.truth and record.options.id is None:
        yield HeaderField("Truth", "paired by row position", "truth paired by row position")
    if models := record.input.softmax_models:
        text = "converted by softmax"
        if record.baselines:
            text += f" ({join_items((view.format_model_name(model) for model in models), 3)})"
        yield HeaderField("Scores", text, f"scores {text}")


def _format_skipped_lines(group: SkippedLineGroup) -> str:
    """Format the first ranges of line numbers with their reason: `1–2 (above the header)`."""
    ranges: list[list[int]] = []
    for line_number in group.line_numbers:
        if ranges and line_number == ranges[-1][-1] + 1:
            ranges[-1].append(line_number)
        else:
            ranges.append([line_number])
    ranges = ranges[:_MAX_LINE_RANGES]
    text = ", ".join(f"{lines[0]}–{lines[-1]}" if lines[1:] else str(lines[0]) for lines in ranges)
    if omitted_count := group.line_count - sum(map(len, ranges)):
        text += f" and {format_count(omitted_count)} more"
    return f"{text} ({_SKIP_REASON_TEXT.get(group.reason, group.reason)})"
