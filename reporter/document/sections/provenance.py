"""The provenance section: the report's input, options and methods, and the signature form."""

from collections.abc import Iterator
from itertools import starmap

from msgspec.structs import asdict

from reporter.checks.missing_values import count_skipped_rows
from reporter.document.blocks import Block, KeyValueList, SignatureForm
from reporter.document.context import DocumentContext
from reporter.document.methods_paragraph import build_methods_paragraph, list_references
from reporter.document.sections import Section
from reporter.document.summary_overflow import split_metadata
from reporter.document.value_formatter import capitalize_first, join_sentences
from reporter.formatting import (
    format_count,
    format_quantity,
    join_items,
    join_quoted_names,
    quote_name,
)
from reporter.inference.methods import describe_method, is_current_method
from reporter.schema.record import Record

# The options to list. Those that select columns are listed in the "Columns" row instead.
_LISTED_OPTIONS = (
    "threshold score_of baseline_score_of score_classes judge where levels names missing "
    "unanswered prevalence ordinal multilabel label_separator cross reference_group min_group_size "
    "ignore_case encoding sheet"
)


def build_blocks(context: DocumentContext) -> Iterator[Block]:
    yield KeyValueList([*split_metadata(context).overflow, *_iter_provenance_items(context)])
    yield SignatureForm(context.record.signers)


def _iter_provenance_items(context: DocumentContext) -> Iterator[tuple[str, str]]:
    record = context.record
    yield "Input", _describe_input(record)
    if record.input.sha256:
        yield "SHA-256", record.input.sha256
    if truth := record.input.truth:
        yield "Truth", f"{truth.name}, SHA-256 {truth.sha256}" if truth.sha256 else truth.name
    if stored_reports := record.stored_baselines:
        checksums = (f"{name}: {stored.checksum}" for name, stored in stored_reports.items())
        yield "Earlier reports", "; ".join(checksums)
    if columns := record.input.columns:
        roles = [
            f"{role.replace('_', ' ')}: {join_quoted_names(names, 4)}"
            for role, names in columns.items()
        ]
        yield "Columns", "; ".join(roles)
    yield "Options", "; ".join(_describe_options(context))
    if rules := [rule.rule for rule in record.requirements if rule.description]:
        yield "Rules as given", "; ".join(rules)
    yield from _iter_method_items(context)
    yield (
        "Created",
        f"{context.formatter.date}, by reporter {record.version}. The PDF, HTML and Word files "
        "hold the numbers as JSON; “reporter verify” checks them.",
    )
    yield "Checksum", record.checksum


def _describe_input(record: Record) -> str:
    rows = record.rows
    if rows.read is None or rows.used is None or rows.dropped is None:
        return record.input.name
    skipped_count = count_skipped_rows(record.input)
    counts = [
        f"{format_quantity(rows.read, 'row')} read",
        f"{format_count(rows.used)} evaluated{' in all samples' if record.samples else ''}",
        f"{format_count(rows.dropped - skipped_count)} excluded",
    ]
    if skipped_count:
        counts.append(f"{format_count(skipped_count)} skipped as not data")
    text = f"{record.input.name}: {', '.join(counts)}"
    if (unlabelled_count := record.judged.unlabelled) and not record.samples:
        text += f"; of the excluded rows, {format_count(unlabelled_count)} had no actual class"
    if rows.not_selected:
        text += f"; {format_count(rows.not_selected)} more not selected"
    return text


def _describe_options(context: DocumentContext) -> Iterator[str]:
    """Yield a description of each option that is set."""
    record = context.record
    yield f"confidence {context.formatter.confidence_label}"
    if record.positive is not None:
        yield f"positive {quote_name(record.positive)}"
    if record.input.table:
        yield f"the table’s rows are the {record.input.table.rows}"
    options = asdict(record.options)
    for name in _LISTED_OPTIONS.split():
        if options[name] is not None and options[name] is not False:
            yield name if options[name] is True else f"{name} {_format_option_value(options[name])}"
    if costs := record.options.costs:
        cost_texts = [
            f"{format_count(cost)} for {quote_name(actual, 30)} predicted as "
            f"{quote_name(predicted, 30)}"
            for actual, row in costs.items()
            for predicted, cost in row.items()
            if cost
        ]
        yield f"costs {join_items(cost_texts, 12)}"


def _format_option_value(value: object) -> str:
    match value:
        case dict():
            return join_items(
                (
                    f"{quote_name(key, 30)} = {_format_option_value(item)}"
                    for key, item in value.items()
                ),
                4,
            )
        case tuple():
            return join_quoted_names(value, 4)
        case float():
            return f"{value:g}"
        case _:
            return quote_name(value)


def _iter_method_items(context: DocumentContext) -> Iterator[tuple[str, str]]:
    """Yield the methods paragraph and its references, which apply only to current revisions."""
    if all(starmap(is_current_method, context.record.revisions.items())):
        paragraph = build_methods_paragraph(context)
        items = {"Methods": paragraph, "References": list_references(paragraph)}
    else:
        items = {"Methods": _describe_retired_methods(context)}
    yield from ((name, text) for name, text in items.items() if text)


def _describe_retired_methods(context: DocumentContext) -> str:
    """Name the interval methods of an earlier release, and their independence assumption."""
    record = context.record
    if record.rows.used is None:
        return ""
    results = [row for row in record.metrics if row.metric not in context.hidden_metrics]
    names = {row.method for row in results} | {row.method for row in record.comparison}
    descriptions = [describe_method(name) for name in record.revisions if name in names]
    assumption = "the rows are independent"
    if record.judged.units is not None:
        assumption = f"the clusters ({record.judged.unit_column}) are independent"
    methods = f"{capitalize_first('; '.join(descriptions))}." if descriptions else ""
    return join_sentences(methods, f"All assume that {assumption}." if descriptions else "")


SECTION = Section(
    "provenance", "Provenance and sign-off", 400, build_blocks, "pages only", ("Sign-off",)
)
