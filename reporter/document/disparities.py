"""The rows and notes of a group table that state ratios between its groups."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from reporter.analysis.groups import MIN_GROUP_SIZE
from reporter.document.blocks import Cell, Row
from reporter.document.cells import build_estimate_cell
from reporter.document.context import DocumentContext
from reporter.formatting import format_quantity, join_quoted_names, quote_name, truncate_middle
from reporter.schema.partitions import Disparity, Group


def iter_ratio_rows(
    context: DocumentContext, groups: Sequence[Group], keys: Sequence[str]
) -> Iterator[Row]:
    """Yield the min/max ratios of the metrics `keys`, or each group's ratios to the reference."""
    disparities = _get_disparities(context, groups[0].slice)
    rows = [disparities[key] for key in keys if key in disparities]
    if not rows:
        return
    negative_ratio = _get_negative_class_ratio(context, groups[0].slice)
    has_negative_row = negative_ratio is not None and _has_negative_class_rule(context)
    for title, cells in _iter_ratio_cells(context, groups, rows):
        if has_negative_row and "selection_rate" in cells:  # emphasize only the rule's ratio
            cells["selection_rate"] = replace(cells["selection_rate"], tone="quiet")
        yield _build_row(title, cells, keys)
    if has_negative_row:
        name = "Lowest ratio" if rows[0].reference_contrasts else "Min/max ratio"
        cell = Cell(context.formatter.format_number(negative_ratio))
        title = f"{name} for {quote_name(context.class_names[1], 30)}"
        yield _build_row(title, {"selection_rate": cell}, keys)


def _iter_ratio_cells(
    context: DocumentContext, groups: Sequence[Group], rows: Sequence[Disparity]
) -> Iterator[tuple[str, dict[str, Cell]]]:
    """Yield the title of each row of ratios, and its cells by metric."""
    if not rows[0].reference_contrasts:
        cells = {row.metric: build_estimate_cell(context, row.ratio) for row in rows}
        yield "Min/max ratio", cells
        return
    cells_by_group: dict[str, dict[str, Cell]] = {}
    for row in rows:
        for contrast in row.reference_contrasts:
            cell = build_estimate_cell(context, contrast.ratio)
            cells_by_group.setdefault(contrast.group, {})[row.metric] = cell
    reference = truncate_middle(rows[0].max_group, 30)
    for group in groups:
        if group.group in cells_by_group:
            title = f"Ratio: {truncate_middle(group.group, 30)} / {reference}"
            yield title, cells_by_group[group.group]


def iter_ratio_notes(context: DocumentContext, column: str, keys: Sequence[str]) -> Iterator[str]:
    """Yield notes on the negative class's ratio, and on the small and excluded groups of `column`.

    The four-fifths rule applies to the favourable outcome, which may be the negative class.
    """
    disparities = _get_disparities(context, column)
    selection = disparities.get("selection_rate")
    ratio = _get_negative_class_ratio(context, column)
    if selection and ratio is not None and not _has_negative_class_rule(context):
        negative = quote_name(context.class_names[1], 30)
        name = "min/max ratio"
        if selection.reference_contrasts:
            name = f"lowest ratio to {quote_name(selection.max_group, 30)}"
        text = context.formatter.format_number(ratio)
        yield f"For the proportion predicted as {negative}, the {name} is {text}."
    min_size = context.record.options.min_group_size
    if excluded_names := context.index.list_excluded_subgroups(column):
        yield (
            f"Ratios and requirements exclude groups with fewer than "
            f"{format_quantity(min_size, 'row')}: {join_quoted_names(excluded_names, 5)}."
        )
    extreme_names = {
        name
        for row in disparities.values()
        if row.metric in keys and not row.reference_contrasts
        for name in (row.min_group, row.max_group)
    }
    extreme_groups = [
        group
        for group in context.record.groups
        if group.slice == column and group.group in extreme_names
    ]
    smallest = min(extreme_groups, key=lambda group: group.row_count, default=None)
    if smallest and smallest.row_count < MIN_GROUP_SIZE and not min_size:
        yield (
            f"A min/max ratio depends on {quote_name(smallest.group, 30)}, which has only "
            f"{format_quantity(smallest.row_count, 'row')}: see the options min_group_size= and "
            "reference_group=."
        )


def _get_negative_class_ratio(context: DocumentContext, column: str) -> float | None:
    selection = _get_disparities(context, column).get("selection_rate")
    return context.index.get_negative_class_ratio(selection) if selection else None


def _has_negative_class_rule(context: DocumentContext) -> bool:
    """Return whether a rule tests the selection rate of the negative class."""
    return any(
        rule.metric == "selection_rate" and rule.worst.of_class == context.class_names[1]
        for rule in context.record.requirements
    )


def _get_disparities(context: DocumentContext, column: str) -> dict[str, Disparity]:
    return {row.metric: row for row in context.record.disparities if row.slice == column}


def _build_row(title: str, cells: Mapping[str, Cell], keys: Sequence[str]) -> Row:
    return Row([Cell(title), Cell(), *(cells.get(key, Cell()) for key in keys)], "sum")
