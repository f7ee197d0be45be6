"""The plain-text format: a summary that fits one screen, and a file with every section."""

import math
from collections.abc import Sequence
from dataclasses import replace

from reporter.caret.r_tables import measure_display_width
from reporter.document.label_counts import format_caret_blocks
from reporter.document.outline import SectionContent, filter_sections
from reporter.formatting import join_items
from reporter.renderers import text_tables
from reporter.renderers.context import RenderContext
from reporter.renderers.text_summary import (
    REDUCTIONS,
    apply_reduction,
    iter_extended_excerpts,
    select_subject_sections,
)

_SCREEN_HEIGHT = 40  # lines
_UNPRINTED_KEYS = ("scores",)  # its tables accompany charts, which text cannot show
_LAST_KEYS = ("threshold_selection",)  # the header of page one summarizes it


def render_text(context: RenderContext) -> str:
    """Return the summary that the command prints: page one, and the sections that also fit.

    The sections that `sections=` names are printed in full, as is every unmet rule and serious
    finding.
    """
    summary, *sections = _list_text_sections(context)
    if context.record.options.sections is not None:
        return _render_sections(context, [summary, *sections])

    def render_excerpt(excerpt: Sequence[SectionContent]) -> str:
        included = {section.key: section for section in excerpt}
        excerpt = [included[item.key] for item in [summary, *sections] if item.key in included]
        titles = [
            f"the rest of {section.title}" if section.key in included else section.title
            for section in sections
            if included.get(section.key) is not section
        ]
        text = _render_sections(context, excerpt)
        if not titles and excerpt[0] == summary:
            return text
        omitted = join_items(titles, len(titles)) or "the rest of page one"
        return f"{text}\nSave the report, as .pdf or .txt for example, to see {omitted}.\n"

    excerpt = [summary]
    for reduction in REDUCTIONS:
        if _fits_screen(render_excerpt(excerpt)):
            break
        excerpt = [replace(summary, blocks=apply_reduction(excerpt[0].blocks, reduction))]
    subjects = select_subject_sections(context.record, sections)
    for section in subjects:
        extensions = iter_extended_excerpts(excerpt, section)
        excerpt = next((item for item in extensions if _fits_screen(render_excerpt(item))), excerpt)
    for section in sorted(
        sections, key=lambda item: (item not in subjects, item.key in _LAST_KEYS)
    ):
        if section.key not in _UNPRINTED_KEYS and _fits_screen(render_excerpt([*excerpt, section])):
            excerpt.append(section)
    return render_excerpt(excerpt)


def render_text_file(context: RenderContext) -> str:
    """Return the content of a .txt file: the text of each section, and then caret's output."""
    text = _render_sections(context, _list_text_sections(context))
    is_selected = context.document_context.is_section_selected("caret")
    if is_selected and context.record.label_totals:
        return text + format_caret_blocks(context.document_context)
    if not (is_selected and context.record.has_matrix):
        return text
    return f"{text}\n{context.document_context.to_caret_text()}"


def _list_text_sections(context: RenderContext) -> list[SectionContent]:
    return filter_sections(context.sections, {"everywhere"})


def _render_sections(context: RenderContext, sections: Sequence[SectionContent]) -> str:
    return context.render_sections("text/summary.txt", sections, text_tables=text_tables)


def _fits_screen(text: str) -> bool:
    """Return whether `text` fits the screen when its long lines wrap."""
    lines = text.splitlines()
    if len(lines) > _SCREEN_HEIGHT:
        return False
    heights = (measure_display_width(line) / text_tables.MAX_LINE_WIDTH for line in lines)
    return sum(max(math.ceil(height), 1) for height in heights) <= _SCREEN_HEIGHT
