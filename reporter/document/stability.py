"""The bins of the population stability index (PSI), as a chart and a table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from reporter.analysis.stability import has_reversed_scores
from reporter.document.blocks import Block, Cell, Column, Figure, HorizontalGroup, Row, Table
from reporter.document.context import DocumentContext
from reporter.document.drawing import HALF_WIDTH, Scale, create_panel
from reporter.formatted_text import attach_values
from reporter.formatting import format_percent, quote_name, truncate_middle
from reporter.schema.stability import StabilityBins


def build_bin_blocks(context: DocumentContext) -> Iterator[Block]:
    """Yield the bins behind the evaluated sample's PSI, if it has one."""
    stability = next(iter(context.record.stability), None)
    if stability is None or (bins := stability.bins) is None:
        return
    names = [
        truncate_middle(name, 20)
        for name in (stability.against, context.record.judged.sample or "These rows")
    ]
    labels = [truncate_middle(name, 30) for name in bins.classes] or _format_ranges(
        bins.edges, is_negated=_has_negated_edges(context, bins)
    )
    indices = list(range(len(labels)))
    if len(indices) > context.max_table_rows:
        indices = sorted(indices, key=lambda k: -bins.contributions[k])[: context.max_table_rows]
    rows = [
        Row(
            [
                Cell(labels[k]),
                Cell(format_percent(bins.expected[k])),
                Cell(format_percent(bins.actual[k])),
                Cell(context.formatter.format_number(bins.contributions[k], unlike=())),
            ]
        )
        for k in indices
    ]
    total = Cell(context.formatter.format_number(stability.psi))
    rows.append(Row([Cell("All bins"), Cell(), Cell(), total], "sum"))
    columns = [Column("Predicted class" if bins.classes else "Score", "labels", 34)]
    columns += [*map(Column, names), Column("PSI", width=16)]
    legend = _describe_bins(context, bins, is_complete=len(indices) == len(labels))
    table = Table(f"PSI against {quote_name(stability.against, 30)}", columns, rows, legend)
    if bins.classes:
        yield table
    else:
        figure = replace(_build_figure(bins, names), shown="pages only")
        yield HorizontalGroup([figure, table])


def _is_reversed(context: DocumentContext) -> bool:
    return has_reversed_scores(context.record.options, context.record.positive)


def _has_negated_edges(context: DocumentContext, bins: StabilityBins) -> bool:
    """Return whether the edges are those of negated scores, such as points, not probabilities."""
    return _is_reversed(context) and not all(0 <= edge <= 1 for edge in bins.edges)


def _format_ranges(edges: Sequence[float], *, is_negated: bool) -> list[str]:
    """Return each bin's range on the input's scale, with as few digits as keep the edges apart."""
    if is_negated:
        edges = [0 - edge for edge in reversed(edges)]
    for digits in range(3, 18):
        texts = [f"{edge:.{digits}g}".replace("-", "−") for edge in edges]
        if len(set(texts)) == len(texts) and not any("e+" in text for text in texts):
            break
    inner_ranges = [f"{low} to {high}" for low, high in pairwise(texts)]
    labels = [f"Up to {texts[0]}", *inner_ranges, f"Over {texts[-1]}"]
    if is_negated:
        labels = [f"Under {texts[0]}", *inner_ranges, f"{texts[-1]} and over"]
    return [
        attach_values(label, value=label, lower=lower, upper=upper)
        for label, (lower, upper) in zip(labels, pairwise([None, *edges, None]), strict=True)
    ][:: -1 if is_negated else 1]


def _describe_bins(context: DocumentContext, bins: StabilityBins, *, is_complete: bool) -> str:
    if bins.classes:
        return "" if is_complete else "These classes add the most. The JSON has the others."
    text = "The bins are the reference’s deciles, as far as its scores allow."
    if _is_reversed(context) and not _has_negated_edges(context, bins):
        text += (
            f" Scores are oriented so that high means {quote_name(context.record.positive, 30)}."
        )
    return text


def _build_figure(bins: StabilityBins, names: Sequence[str]) -> Figure:
    bin_count = len(bins.expected)
    x = Scale([0.5, bin_count + 0.5])
    y = Scale.from_values([0, *bins.expected, *bins.actual])
    ticks = [(k, str(k)) for k in range(1, bin_count + 1)]
    panel = create_panel(
        x, y, "Bin, from low to high risk", "Proportion of rows", HALF_WIDTH, 200, ticks
    )
    edges = np.repeat(np.arange(bin_count + 1) + 0.5, 2)
    for role, proportions in [("negatives", bins.expected), ("positives", bins.actual)]:
        panel.draw_line(role, edges, [0, *np.repeat(proportions, 2), 0])
    panel.drawing.add_legend(zip(("negatives", "positives"), names, strict=True))
    worst = int(np.argmax(bins.contributions))
    return Figure(
        "stability",
        "Shift in the scores",
        f"The proportion of rows in each of {bin_count} bins of scores. Bin {worst + 1} has "
        f"shifted most, from {format_percent(bins.expected[worst])} to "
        f"{format_percent(bins.actual[worst])}.",
        panel.drawing,
        {
            "up_to": [*bins.edges, None],
            "expected": bins.expected,
            "actual": bins.actual,
            "psi": bins.contributions,
        },
        legend="In a stable population, the two histograms coincide.",
    )
