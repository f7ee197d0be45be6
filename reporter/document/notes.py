"""Parsing of the author's Markdown notes into blocks.

Raw HTML is kept as literal text, and each image is replaced by its alternative text or source.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

lazy from markdown_it import MarkdownIt
lazy from markdown_it.tree import SyntaxTreeNode
lazy from markdown_it.tree import SyntaxTreeNode as Node

from reporter.document.blocks import (
    Block,
    BlockQuote,
    Cell,
    Column,
    Heading,
    ListBlock,
    Paragraph,
    PreformattedText,
    Row,
    Span,
    Table,
)

CONCLUSION_ANCHOR = "conclusion"
_ALLOWED_URL_PREFIXES = ("https://", "http://", "mailto:")


@dataclass(frozen=True)
class NoteSection:
    """A heading and the blocks up to the next heading. Text before any heading has level 0."""

    level: int
    title: str
    blocks: list[Block]

    @property
    def anchor(self) -> str:
        return to_anchor(self.title)


@dataclass(frozen=True)
class Notes:
    """The author's notes, split at each heading."""

    sections: Sequence[NoteSection]

    @classmethod
    def from_markdown(cls, markdown: str | None) -> Notes:
        if not markdown:
            return cls([])
        parser = MarkdownIt("commonmark", {"html": False}).enable("table")
        sections = [NoteSection(0, "", [])]
        for node in SyntaxTreeNode(parser.parse(markdown)).children:
            if node.type == "heading":
                sections.append(NoteSection(int(node.tag[1:]), _extract_text(node), []))
            else:
                sections[-1].blocks.extend(_convert_nodes([node]))
        return cls(sections)

    def group_by_anchor(self, anchors: Collection[str]) -> list[NoteSection]:
        """Merge each section whose heading is in `anchors` with its lower-level subsections."""
        groups: list[NoteSection] = []
        for section in self.sections:
            is_subsection = (
                bool(groups) and groups[-1].anchor in anchors and groups[-1].level < section.level
            )
            if is_subsection and section.anchor not in anchors:
                groups[-1].blocks.extend([Heading(section.title), *section.blocks])
            else:
                groups.append(replace(section, blocks=list(section.blocks)))
        return groups


def to_anchor(title: str) -> str:
    """Normalize `title` for matching, so that "2. Conclusions:" becomes "conclusion"."""
    words = re.findall(r"[^\W\d_]+", title.lower())
    return " ".join(words).removesuffix("s")


def estimate_block_length(block: Block) -> int:
    """Estimate the space that `block` needs in characters, with half a line per line break."""
    half_line_length = 60
    match block:
        case Paragraph(spans):
            return half_line_length + sum(len(span.text) for span in spans)
        case ListBlock(items):
            return sum(estimate_block_length(part) for item in items for part in item)
        case BlockQuote(blocks):
            return sum(map(estimate_block_length, blocks))
        case PreformattedText(lines) | Table(rows=lines):
            return 3 * half_line_length * (1 + len(lines))
        case _:
            return 2 * half_line_length


def _convert_nodes(nodes: Sequence[Node]) -> list[Block]:
    """Convert block-level Markdown `nodes` to blocks, and skip unsupported node types."""
    blocks: list[Block] = []
    for node in nodes:
        match node.type:
            case "paragraph":
                blocks.append(Paragraph(list(_iter_spans(node, Span("")))))
            case "heading":  # nested in a list or a block quote
                blocks.append(Paragraph(list(_iter_spans(node, Span("", strong=True)))))
            case "bullet_list" | "ordered_list":
                start = int(node.attrs.get("start", 1)) if node.type == "ordered_list" else None
                blocks.append(
                    ListBlock([_convert_nodes(item.children) for item in node.children], start)
                )
            case "blockquote":
                blocks.append(BlockQuote(_convert_nodes(node.children)))
            case "fence" | "code_block":
                blocks.append(PreformattedText(node.content.expandtabs(4).splitlines()))
            case "table":
                blocks.append(_convert_table(node))
    return blocks


def _convert_table(node: Node) -> Table:
    header, *body = (row for part in node.children for row in part.children)
    columns = [
        Column(_extract_text(cell), "numbers" if "right" in str(cell.attrs) else "words")
        for cell in header.children
    ]
    rows = [Row([Cell(_extract_text(cell)) for cell in row.children]) for row in body]
    return Table("", columns, rows)


def _iter_spans(parent: Node, style: Span) -> Iterator[Span]:
    """Yield the inline children of `parent` as spans that inherit the formatting of `style`."""
    for node in parent.children:
        match node.type:
            case "text":
                yield from [replace(style, text=node.content)] if node.content else []
            case "softbreak" | "hardbreak":
                yield replace(style, text=" ")
            case "code_inline":
                yield replace(style, text=node.content, code=True)
            case "image":
                yield replace(style, text=f"[image: {node.content or node.attrs['src']}]")
            case "strong":
                yield from _iter_spans(node, replace(style, strong=True))
            case "em":
                yield from _iter_spans(node, replace(style, emphasis=True))
            case "link" if (
                (url := str(node.attrs["href"])).lower().startswith(_ALLOWED_URL_PREFIXES)
            ):
                yield from _iter_spans(node, replace(style, link=url))
            case _:
                yield from _iter_spans(node, style)


def _extract_text(node: Node) -> str:
    return "".join(span.text for span in _iter_spans(node, Span("")))
