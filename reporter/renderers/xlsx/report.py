"""Rendering of a complete report as an Excel workbook."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count

from reporter.document import blocks
from reporter.document.outline import SectionContent, build_outline, copy_caption_numbers
from reporter.document.value_formatter import capitalize_first, join_sentences
from reporter.renderers.context import RenderContext
from reporter.renderers.xlsx.sheets import (
    Sheet,
    SheetRow,
    Style,
    StyledValue,
    convert_figure,
    convert_matrix,
    convert_table,
    iter_record_sheets,
)
lazy from reporter.renderers.xlsx.workbook import write_workbook

_COLUMN_WIDTHS = (24, 110)  # of the summary sheet's labels and text, in characters
_MAX_ROW_LENGTH = 2000  # Excel limits a row's height, so longer text continues in the next row
_TEXT = Style(is_wrapped=True)
_MUTED, _BOLD = _TEXT._replace(colour="muted"), _TEXT._replace(is_bold=True)


def render_xlsx(context: RenderContext) -> bytes:
    """Return the report as an .xlsx file: its text on one sheet, and each table on its own."""
    builder = _WorkbookBuilder(context.record.classes)
    sections = build_outline(replace(context.document_context, is_unabridged=True))
    builder.add_sections(copy_caption_numbers(context.sections, sections))
    builder.add_heading("Stored results", font_size=14)
    for sheet in iter_record_sheets(context.record):
        builder.add_sheet(sheet, "Data", "The columns are the keys of the JSON.")
    return write_workbook(builder.sheets, context.record, context.theme)


class _WorkbookBuilder:
    """Collects the sheets. The first has the report's text, with a link in place of each table."""

    def __init__(self, classes: Sequence[str]) -> None:
        self._classes = classes
        self._rows: list[SheetRow] = []
        self.sheets = [Sheet("Report", [], self._rows, _COLUMN_WIDTHS)]

    def add_sections(self, sections: Sequence[SectionContent]) -> None:
        for section in sections:
            if section.title:
                self.add_heading(section.title, font_size=14)
            self._add_blocks(section.blocks)

    def add_heading(self, text: str, font_size: int = 0) -> None:
        self._rows += [{}] if self._rows else []
        self._rows.append({0: StyledValue(text, Style(is_bold=True, font_size=font_size))})

    def add_sheet(self, sheet: Sheet, label: str, *notes: str) -> None:
        """Add `sheet`, and a link to it that is followed by its title and `notes`."""
        self.sheets.append(sheet)
        link = StyledValue(label or "Table", Style(colour="accent"), sheet)
        self._rows.append({0: link, 1: StyledValue(sheet.title, _BOLD)})
        self._add_text("", join_sentences(*notes), _MUTED)

    def _add_blocks(self, children: Sequence[blocks.Block], label: str = "") -> None:
        """Add `children`, with `label` beside the first if it is a paragraph."""
        for k, block in enumerate(children):
            self._add_block(block, "" if k else label)

    def _add_block(self, block: blocks.Block, label: str) -> None:
        match block:
            case blocks.Table():
                self.add_sheet(convert_table(block), block.number, block.legend, *block.notes)
            case blocks.Matrix():
                self.add_sheet(convert_matrix(block), block.number, block.lead, block.legend)
            case blocks.Figure():
                sheet = convert_figure(block, self._classes)
                self.add_sheet(sheet, block.number or "Figure", block.description)
            case blocks.HorizontalGroup(children) | blocks.BlockQuote(children):
                self._add_blocks(children, label)
            case blocks.AuthorNote():
                self._add_blocks(block.blocks, block.label)
            case blocks.ListBlock(items, start):
                for number, item in zip(count(start or 0), items, strict=False):
                    self._add_blocks(item, "•" if start is None else f"{number}.")
            case blocks.Heading(text):
                self.add_heading(text)
            case blocks.TextBlock(text):
                self._add_text(label, text)
            case blocks.Paragraph(spans):
                self._add_text(label, "".join(map(_format_span, spans)))
            case blocks.PreformattedText(lines):
                self._rows += [{1: StyledValue(line, Style(is_monospace=True))} for line in lines]
            case blocks.KeyValueList(pairs):
                for name, value in pairs:
                    self._add_text(name, value)
            case blocks.ReportHeader():
                self.add_heading(block.title, font_size=20)
                facts = [(fact.name, fact.value) for fact in block.judged]
                self._add_block(
                    blocks.KeyValueList([("Date", block.date), *block.about, *facts]), ""
                )
            case blocks.Verdict():
                self.add_heading(block.ruling, font_size=14)
                self._add_text("", block.alert, _BOLD._replace(colour="warm"))
                for rule in block.rules:
                    text = f"{rule.words or rule.rule}: {rule.outcome}"
                    status, colour = ("Met", "accent") if rule.met else ("Not met", "warm")
                    self._add_text(status, text, label_style=_BOLD._replace(colour=colour))
            case blocks.FindingList(findings):
                for finding in findings:
                    self._add_text(capitalize_first(finding.severity or ""), finding.message)
            case blocks.SignatureForm():
                pass  # a workbook is not signed
            case _:
                raise TypeError(f"the Excel format cannot render a block of kind {block.kind!r}")

    def _add_text(
        self, label: str, text: str, style: Style = _TEXT, label_style: Style = _MUTED
    ) -> None:
        for k, part in enumerate(_split_long_text(text)):
            self._rows.append(
                {0: StyledValue("" if k else label, label_style), 1: StyledValue(part, style)}
            )


def _format_span(span: blocks.Span) -> str:
    return f"{span.text} ({span.link})" if span.link not in (None, span.text) else span.text


def _split_long_text(text: str) -> Iterator[str]:
    if len(text) > _MAX_ROW_LENGTH:
        yield from textwrap.wrap(text, _MAX_ROW_LENGTH, expand_tabs=False, replace_whitespace=False)
    elif text:
        yield text
