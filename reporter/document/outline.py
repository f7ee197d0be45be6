"""Assembly of a report's sections, with the author's notes inserted and the captions numbered."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from reporter.document.blocks import (
    AuthorNote,
    Block,
    Column,
    Figure,
    Heading,
    HorizontalGroup,
    Matrix,
    NumberedBlock,
    Row,
    Table,
    TextBlock,
    Visibility,
    iter_blocks,
)
from reporter.document.context import DocumentContext
from reporter.document.notes import CONCLUSION_ANCHOR, to_anchor
from reporter.document.section_selection import is_section_included
from reporter.document.sections import Section, collect_anchors, load_sections

_NOTES_SECTION_KEY = "notes"
_CAPTIONED_TYPES = (Table, Matrix, Figure)


@dataclass(frozen=True)
class SectionContent:
    """The blocks of one section for one report. Templates read its fields through `sections`."""

    key: str
    title: str
    blocks: Sequence[Block]
    shown: Visibility


def build_outline(context: DocumentContext, *, summary_only: bool = False) -> list[SectionContent]:
    """Build the selected, non-empty sections of the report's task in order, or only the summary."""
    sections = context.task.select_applicable(load_sections())
    sections = [item for item in sections if context.record.has_outcomes or not item.needs_outcomes]
    sections = [section for section in sections if is_section_included(context, section)]
    if summary_only:
        sections = sections[:1]
    section_blocks = [(section, list(section.build_blocks(context))) for section in sections]
    _insert_notes(context, section_blocks)
    caption_counts: Counter[str] = Counter()
    return [
        SectionContent(
            section.key,
            section.title,
            [_assign_number(block, caption_counts) for block in blocks],
            section.visibility,
        )
        for section, blocks in section_blocks
        if blocks
    ]


def copy_caption_numbers(
    source: Sequence[SectionContent], target: Sequence[SectionContent]
) -> list[SectionContent]:
    """Return `target`, flattened, with the caption numbers of `source`, which has fewer blocks.

    The blocks of a section are paired by position or, if their counts differ, by title. A block
    that `source` lacks has no number.
    """
    originals_by_key = {section.key: _list_numbered_blocks(section) for section in source}
    sections = []
    for section in target:
        originals, copies = originals_by_key.get(section.key, []), _list_numbered_blocks(section)
        if len(originals) == len(copies):
            numbers = iter([block.number for block in originals])
        else:
            number_by_title = {block.title: block.number for block in originals}
            numbers = iter([number_by_title.get(block.title, "") for block in copies])
        blocks = [
            replace(block, number=next(numbers)) if isinstance(block, _CAPTIONED_TYPES) else block
            for block in iter_blocks(section.blocks)
        ]
        sections.append(replace(section, blocks=blocks))
    return sections


def _list_numbered_blocks(section: SectionContent) -> list[Table | Matrix | Figure]:
    return [block for block in iter_blocks(section.blocks) if isinstance(block, _CAPTIONED_TYPES)]


def filter_sections(
    sections: Sequence[SectionContent], visibilities: Collection[Visibility]
) -> list[SectionContent]:
    """Adapt `sections` to a text format that includes only `visibilities`.

    Horizontal groups are flattened, and error bar columns and empty sections are removed.
    """
    filtered = [
        replace(section, blocks=list(_filter_blocks(section.blocks, visibilities)))
        for section in sections
    ]
    return [section for section in filtered if section.shown in visibilities and section.blocks]


def _filter_blocks(
    blocks: Sequence[Block], visibilities: Collection[Visibility]
) -> Iterator[Block]:
    for block in iter_blocks([block for block in blocks if block.shown in visibilities]):
        if block.shown in visibilities:
            yield _filter_columns(block, visibilities) if isinstance(block, Table) else block


def _filter_columns(table: Table, visibilities: Collection[Visibility]) -> Table:
    def is_visible(column: Column) -> bool:
        return column.shown in visibilities and column.holds != "strips"

    indices = [k for k, column in enumerate(table.columns) if is_visible(column)]
    rows = [Row([row.cells[k] for k in indices], row.style) for row in table.rows]
    return replace(table, columns=[table.columns[k] for k in indices], rows=rows)


def _insert_notes(
    context: DocumentContext, section_blocks: list[tuple[Section, list[Block]]]
) -> None:
    """Insert each note in the section that its heading names, or else in the Notes section."""
    blocks_by_anchor = {
        anchor: blocks for section, blocks in section_blocks if blocks for anchor in section.anchors
    }
    unmatched: list[Block] = []
    for note in context.notes.group_by_anchor(collect_anchors()):
        if note.anchor == CONCLUSION_ANCHOR:  # the summary section includes the conclusion
            continue
        if note.anchor in blocks_by_anchor and note.blocks:
            target = blocks_by_anchor[note.anchor]
            index = _find_insertion_index(target, note.anchor)
            target.insert(index, AuthorNote("Author’s note", note.blocks))
        elif not note.title or note.anchor == to_anchor(_NOTES_SECTION_KEY):
            unmatched += note.blocks
        else:
            unmatched += [Heading(note.title), *note.blocks]
    for section, blocks in section_blocks:
        if section.key == _NOTES_SECTION_KEY and unmatched:
            blocks.append(AuthorNote("", unmatched))


def _find_insertion_index(blocks: list[Block], anchor: str) -> int:
    """Return the index after the introduction of subsection `anchor`, or else of the section."""
    index = 0
    for k, block in enumerate(blocks):
        if isinstance(block, Heading) and to_anchor(block.text) == anchor:
            index = k + 1
    while index < len(blocks) and isinstance(blocks[index], TextBlock | AuthorNote):
        index += 1
    return index


def _assign_number(block: Block, caption_counts: Counter[str]) -> Block:
    """Return `block` with the next table or figure number, and increment `caption_counts`."""
    if isinstance(block, HorizontalGroup):
        children = [_assign_number(child, caption_counts) for child in block.blocks]
        return replace(block, blocks=children)
    if not isinstance(block, NumberedBlock):
        return block
    prefix = "Figure" if isinstance(block, Figure) else "Table"
    caption_counts[prefix] += 1
    return replace(block, number=f"{prefix} {caption_counts[prefix]}")
