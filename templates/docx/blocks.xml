{# One macro for each `kind` in reporter/document/blocks.py. Each ends with a paragraph, so that it can fill a cell.
   `frame` has the available `width`, the heading `level`, whether it `is_summary`, and the `style`, `indent`
   and list `depth` of the author's paragraphs. #}
{% import "docx/parts.xml" as w with context %}
{% from "docx/table.xml" import grid, heatmap with context %}
{% from "html/chart.html" import marks %}

{% macro each(blocks, frame) %}
{% for block in blocks %}{{ macros[block.kind](block, frame) }}{% endfor %}
{% endmacro %}

{# The number is a field, so Word's cross-references and lists of tables find the caption. #}
{% macro caption(block) %}
{% if block.title %}
{% set prefix, _, number = block.number.partition(" ") %}
{% set content %}
{% if number %}{{ w.runs(prefix ~ " ") }}{{ w.field("SEQ " ~ prefix ~ " \\* ARABIC", number) }}{{ w.runs("\u2002") }}{% endif %}
{{ w.runs(block.title, bold=true, colour="ink") }}
{% endset %}
{{ w.paragraph("Caption", content) }}
{% endif %}
{% endmacro %}

{% macro notes(lines) %}
{% set text = lines | select | join(" ") %}
{{ w.paragraph("Note", w.runs(text)) if text else w.spacer(60) }}
{% endmacro %}

{% macro heading(block, frame) %}
{{ w.paragraph("Heading" ~ frame.level, w.runs(block.text)) }}
{% endmacro %}

{% macro prose(block, frame) %}
{{ w.paragraph("Note" if block.style == "note" else "BodyText", w.runs(block.text), keep=block.style == "intro" and not frame.is_summary) }}
{% endmacro %}

{% macro table(block, frame) %}
{{ caption(block) }}{{ grid(block, frame.width) }}{{ notes([block.legend] + block.notes | list) }}
{% endmacro %}

{% macro figure(block, frame) %}
{% set drawing = block.drawing %}
{% set svg %}{% call w.svg(drawing.width, drawing.height) %}
<rect width="{{ drawing.width }}" height="{{ drawing.height }}" fill="#{{ colours.paper }}"/>
{{ marks(drawing, "'Source Sans 3', Calibri, Helvetica, Arial, sans-serif", false) }}
{% endcall %}{% endset %}
{# Word does not shape SVG text reliably, so such a chart is only a bitmap. #}
{% set keeps_svg = not drawing.labels | selectattr("needs_shaping") | list %}
{% set image = package.add_drawing(svg, *page.fit_drawing(drawing.width, drawing.height, frame.width), keeps_svg=keeps_svg) %}
{{ caption(block) }}
{{ w.paragraph("Figure", w.picture(image, block.number, block.title ~ ". " ~ block.description), keep=block.legend) }}
{{ notes([block.legend]) }}
{% endmacro %}

{% macro matrix(block, frame) %}
{% set lead = w.paragraph("BodyText", w.runs(block.lead), keep=true) if block.lead else "" %}
{{ caption(block) }}
{% if block.holds == "counts" and block.squares | length == 2 %}
{% set widths = layout.distribute_width([67, 33], frame.width) %}
{% call w.table("LayoutTable", widths) %}{% call w.row() %}
{{ w.cell(widths[0], heatmap(block, widths[0] - 400) ~ w.spacer()) }}
{{ w.cell(widths[1], lead ~ notes([block.legend]), align="center") }}
{% endcall %}{% endcall %}
{{ w.spacer() }}
{% else %}
{{ heatmap(block, frame.width) }}{{ w.spacer(40, keep=true) ~ lead if lead }}{{ notes([block.legend]) }}
{% endif %}
{% endmacro %}

{% macro beside(block, frame) %}
{% set count, gap = 2 if block.blocks | length < 3 else 3, 260 %}
{% set width = (frame.width - gap * (count - 1)) // count %}
{% set widths = [width + gap] * (count - 1) + [width] %}
{% call w.table("LayoutTable", widths) %}
{% for batch in block.blocks | batch(count, false) %}
{% call w.row() %}
{% for inner in batch %}
{% set content = each([inner], dict(frame, width=width)) if inner else w.spacer() %}
{{ w.cell(widths[loop.index0], content, right_margin=0 if loop.last else gap) }}
{% endfor %}
{% endcall %}
{% endfor %}
{% endcall %}
{{ w.spacer() }}
{% endmacro %}

{% macro masthead(block, frame) %}
{% set image = w.picture(package.add_logo(logo), "Logo", "Logo", is_floating=true) if logo else "" %}
{{ w.paragraph("Subtitle", image ~ w.runs("Evaluation report · " ~ block.date)) }}
{{ w.paragraph("Title", w.runs(block.title, size=32 if block.title | length > 60 else 0)) }}
{% set fields = block.about | list %}
{% for fact in block.judged %}{% set _ = fields.append((fact.name, fact.value)) %}{% endfor %}
{% for line in layout.wrap_fields(fields, frame.width) %}
{% call w.table("LayoutTable", line | map(attribute=2) | list, borders=w.border("top", "ink", 10) if loop.first, padding=w.margins(80, 0, 0, 60)) %}
{% call w.row() %}
{% for name, value, width in line %}
{{ w.cell(width, w.paragraph("Label", w.runs(name)) ~ w.paragraph("TableText", w.runs(value, size=19))) }}
{% endfor %}
{% endcall %}
{% endcall %}
{{ w.spacer() }}
{% endfor %}
{% endmacro %}

{% macro verdict(block, frame) %}
{% set colour, fill = ("accent", "right1") if block.is_clear else ("warm", "wrong1") %}
{% set widths = layout.distribute_width([11, block.words_width if block.rules else none, none], frame.width) %}
{% macro banner(content) %}{% call w.row() %}{{ w.cell(widths | sum, content, 3, fill=fill) }}{% endcall %}{% endmacro %}
{{ w.spacer(120, keep=true) }}
{% call w.table("LayoutTable", widths, borders=w.border("left", colour, 24), padding=w.margins(15, 160, 15, 0)) %}
{% set top %}
{{ w.spacer(40, keep=true) }}
{% if block.ruling %}{{ w.paragraph("TableText", w.runs(block.ruling, bold=true, colour=colour, size=23), true) }}{% endif %}
{% if block.alert %}{{ w.paragraph("TableText", w.runs(block.alert, bold=true, colour="warm"), true) }}{% endif %}
{% endset %}
{{ banner(top) }}
{% for rule in block.rules %}
{% call w.row() %}
{% for content in [
  w.runs("Met" if rule.met else "Not met", bold=true, colour="accent" if rule.met else "warm"),
  w.runs(rule.words) if rule.words else w.runs(rule.rule, "InlineCode"),
  w.runs(rule.outcome),
] %}
{{ w.cell(widths[loop.index0], w.paragraph("TableText", content), fill=fill) }}
{% endfor %}
{% endcall %}
{% endfor %}
{{ banner(notes([block.remark])) }}
{% endcall %}
{{ w.spacer() }}
{% endmacro %}

{% macro findings(block, frame) %}
{% for finding in block.findings %}
{% set is_serious = finding.severity == "serious" %}
{% set seen = finding.seen if finding.seen and finding.message.startswith(finding.seen) else "" %}
{% set bar %}
<w:pBdr>{{ w.border("left", {"note": "faint", "caution": "wrong4"}.get(finding.severity, "warm"), 24 if is_serious else 12, gap=5) }}</w:pBdr>
{% endset %}
{% set content %}
{% if finding.severity %}{{ w.runs(finding.severity ~ "\u2002", "Severity", colour="warm" if is_serious) }}{% endif %}
{{ w.runs(seen, bold=is_serious) }}{{ w.runs(finding.message[seen | length:]) }}
{% endset %}
{{ w.paragraph("Finding", content, properties=bar) }}{{ w.spacer(40) }}
{% endfor %}
{% endmacro %}

{% macro facts(block, frame) %}
{% set widths = layout.distribute_width([15, none], frame.width) %}
{% call w.table("LayoutTable", widths, padding=w.margins(15, 0, 15, 60)) %}
{% for name, value in block.pairs %}
{% set is_hash, keep = value | length == 64 and value.isalnum(), loop.first or loop.revindex < 3 %}
{% call w.row(may_split=value | length > 600) %}
{{ w.cell(widths[0], w.paragraph("TableText", w.runs(name, colour="muted", size=17), keep)) }}
{{ w.cell(widths[1], w.paragraph("TableText", w.runs(value, "InlineCode" if is_hash, size=17), keep)) }}
{% endcall %}
{% endfor %}
{% endcall %}
{{ w.spacer(keep=true) }}
{% endmacro %}

{# A monospace character is 0.6 em wide, which is 6 twips for each half point of the font size. #}
{% macro console(block, frame) %}
{% set size = [[(frame.width - frame.indent - 400) // (6 * [block.width, 1] | max), 15] | min, 11] | max %}
{% for stanza in block.stanzas %}
{% set is_last_stanza = loop.last %}
{% for line in stanza %}
{% set runs, position = block.runs(line), namespace(column=0) %}
{# A tab stop after each run in a fallback font keeps the following columns aligned. #}
{% set properties %}
{% if runs | length > 1 %}
<w:tabs>
{% for run, columns in runs %}
{% set position.column = position.column + (columns or run | length) %}
{% if columns %}<w:tab w:val="left" w:pos="{{ 160 + frame.indent + position.column * 6 * size }}"/>{% endif %}
{% endfor %}
</w:tabs>
{% endif %}
{% if frame.indent %}{{ w.indent(160 + frame.indent, 160) }}{% endif %}
{% endset %}
{% set content %}
{% for run, columns in runs %}
{{ w.runs(run ~ "\u200e" if columns else run, size=size) }}
{% if columns and (loop.revindex > 2 or loop.nextitem[0]) %}<w:r><w:tab/></w:r>{% endif %}
{% endfor %}
{% endset %}
{% set is_short = block.lines | length < 30 %}
{% set is_title = stanza | select | list | length == 1 %}
{% set keep = (is_short or is_title) and not is_last_stanza if loop.last else is_short or stanza | length < 20 %}
{{ w.paragraph("Code", content, keep, properties=properties) }}
{% endfor %}
{% endfor %}
{{ w.spacer(60) }}
{% endmacro %}

{% macro checkbox() %}
<w:sdt><w:sdtPr><w:id w:val="{{ package.generate_id() }}"/><w14:checkbox><w14:checked w14:val="0"/>
<w14:checkedState w14:val="2611" w14:font="Source Sans 3"/><w14:uncheckedState w14:val="2610" w14:font="Source Sans 3"/>
</w14:checkbox></w:sdtPr><w:sdtContent>{{ w.runs("☐") }}</w:sdtContent></w:sdt>
{% endmacro %}

{% macro signoff(block, frame) %}
{% set widths = layout.distribute_width([none] * 3, frame.width) %}
{% set box %}{% for side in ["top", "left", "bottom", "right"] %}{{ w.border(side, "faint") }}{% endfor %}{% endset %}
{% set decision %}
{{ w.runs("Decision", bold=true) }}
{% for choice in block.decisions %}{{ w.runs("\u2003\u2003") }}{{ checkbox() }}{{ w.runs("\xa0" ~ choice) }}{% endfor %}
{% endset %}
{{ w.spacer(140, keep=true) }}
{% call w.table("LayoutTable", widths, borders=box, padding=w.margins(60, 200, 60, 200)) %}
{% call w.row() %}{{ w.cell(widths | sum, w.paragraph("BodyText", decision, true), 3) }}{% endcall %}
{% call w.row(height=900) %}
{{ w.cell(widths | sum, w.paragraph("BodyText", w.runs("Conditions", bold=true), true) ~ w.paragraph("BodyText", keep=true), 3, w.border("bottom", "faint", line="dotted")) }}
{% endcall %}
{% for role in block.signers or ["Name and role"] %}
{% set keep = not loop.last %}
{% call w.row(height=900) %}
{% for label in [role, "Date", "Signature"] %}
{{ w.cell(widths[loop.index0], w.spacer(340, keep) ~ w.paragraph("BodyText", keep=keep) ~ w.paragraph("SignatureLine", w.runs(label), keep)) }}
{% endfor %}
{% endcall %}
{% endfor %}
{% endcall %}
{{ w.spacer() }}
{% endmacro %}

{% macro authored(block, frame) %}
{% set inner = dict(frame, level=3) %}
{% if block.label %}
{% set has_heading = frame.is_summary %}
{{ w.paragraph("Heading2", w.runs(block.label)) if has_heading else w.spacer(40, keep=true) }}
{% set content %}
{% if not has_heading %}{{ w.paragraph("Label", w.runs(block.label), keep=true) }}{% endif %}
{{ each(block.blocks, dict(inner, width=frame.width - 160)) }}
{% endset %}
{% call w.table("LayoutTable", [frame.width], borders=w.border("left", "accent", 12), padding=w.margins(0, 140, 0, 0)) %}
{% call w.row(may_split=true) %}{{ w.cell(frame.width, content) }}{% endcall %}
{% endcall %}
{{ w.spacer() }}
{% else %}
{{ each(block.blocks, dict(frame, level=2)) }}
{% endif %}
{% endmacro %}

{% macro styled(spans) %}
{% for span in spans %}
{% set content = w.runs(span.text, "InlineCode" if span.code else "Hyperlink" if span.link, span.strong, span.emphasis) %}
{% if span.link %}<w:hyperlink r:id="{{ package.add_link(span.link) }}">{{ content }}</w:hyperlink>{% else %}{{ content }}{% endif %}
{% endfor %}
{% endmacro %}

{% macro paragraph(block, frame) %}
{{ w.paragraph(frame.style, styled(block.spans), properties=w.indent(frame.indent) if frame.indent) }}
{% endmacro %}

{% macro bullets(block, frame) %}
{% set inner = dict(frame, indent=frame.indent + 340, depth=[frame.depth + 1, 8] | min) %}
{% set marker %}
<w:numPr><w:ilvl w:val="{{ frame.depth }}"/><w:numId w:val="{{ package.add_list(block.start, frame.depth) }}"/></w:numPr>
<w:ind w:left="{{ inner.indent }}" w:hanging="300"/>
{% endset %}
{% for item in block.items %}
{% set has_text = item and item[0].kind == "paragraph" %}
{{ w.paragraph("ListParagraph", styled(item[0].spans) if has_text, properties=marker) }}
{{ each(item[1:] if has_text else item, inner) }}
{% endfor %}
{% endmacro %}

{% macro quotation(block, frame) %}
{{ each(block.blocks, dict(frame, style="Quote", indent=frame.indent + 200)) or w.spacer() }}
{% endmacro %}

{% set macros = {
  "heading": heading, "prose": prose, "table": table, "figure": figure, "matrix": matrix,
  "beside": beside, "masthead": masthead, "verdict": verdict, "findings": findings,
  "facts": facts, "console": console, "signoff": signoff, "authored": authored,
  "paragraph": paragraph, "bullets": bullets, "quotation": quotation,
} %}
