{# Lengths are in twips, font sizes in half points, and `line` in 240ths of the font's line height. #}
{% import "docx/parts.xml" as w with context %}
{% set sans, serif, mono = "Source Sans 3", "Source Serif 4 Semibold", "Source Code Pro" %}

{% macro font(family="", size=0, colour="", bold=false, caps=false) %}
{% if family %}<w:rFonts w:ascii="{{ family }}" w:hAnsi="{{ family }}"/>{% endif %}
{% if bold %}<w:b/><w:bCs/>{% endif %}
{% if caps %}<w:caps/>{% endif %}
{% if colour %}<w:color w:val="{{ colours[colour] }}"/>{% endif %}
{% if caps %}<w:spacing w:val="10"/>{% endif %}
{% if size %}<w:sz w:val="{{ size }}"/><w:szCs w:val="{{ size }}"/>{% endif %}
{% endmacro %}

{% macro spacing(before=0, after=0, line=240, rule="auto") %}
<w:spacing w:before="{{ before }}" w:after="{{ after }}" w:line="{{ line }}" w:lineRule="{{ rule }}"/>
{% endmacro %}

{# The content is the paragraph properties. Word recognizes its built-in styles by `name`. #}
{% macro style(id, name, characters="", next="") %}
<w:style w:type="paragraph" w:styleId="{{ id }}"><w:name w:val="{{ name }}"/><w:basedOn w:val="Normal"/>
{% if next %}<w:next w:val="{{ next }}"/>{% endif %}
<w:qFormat/><w:pPr>{{ caller() }}</w:pPr><w:rPr>{{ characters }}</w:rPr></w:style>
{% endmacro %}

{% macro character_style(id, name) %}
<w:style w:type="character" w:styleId="{{ id }}"><w:name w:val="{{ name }}"/><w:rPr>{{ caller() }}</w:rPr></w:style>
{% endmacro %}

{% macro table_style(id, name, padding) %}
<w:style w:type="table" w:styleId="{{ id }}"><w:name w:val="{{ name }}"/><w:basedOn w:val="TableNormal"/>
<w:tblPr><w:tblBorders>{{ caller() }}</w:tblBorders><w:tblCellMar>{{ w.margins(padding, 0, padding, 0) }}</w:tblCellMar></w:tblPr></w:style>
{% endmacro %}

<w:styles {{ w.namespaces }}>
<w:docDefaults><w:rPrDefault><w:rPr>{{ font(sans, 19) }}<w:lang w:val="en-GB"/></w:rPr></w:rPrDefault></w:docDefaults>
<w:style w:type="paragraph" w:default="1" w:styleId="Normal"><w:name w:val="Normal"/><w:qFormat/>
<w:pPr><w:widowControl/></w:pPr><w:rPr>{{ font(sans, 19, "ink") }}</w:rPr></w:style>
<w:style w:type="table" w:default="1" w:styleId="TableNormal"><w:name w:val="Normal Table"/>
<w:tblPr><w:tblInd w:w="0" w:type="dxa"/><w:tblCellMar>{{ w.margins(0, 108, 0, 108) }}</w:tblCellMar></w:tblPr></w:style>

{% call style("Title", "Title", font(serif, 46), "BodyText") %}<w:keepNext/>{{ spacing(0, 120, 216) }}{% endcall %}
{% call style("Subtitle", "Subtitle", font(size=15, colour="accent", bold=true, caps=true)) %}<w:keepNext/>{{ spacing(0, 40) }}{% endcall %}
{% for level, characters, before in [(1, font(serif, 28), 300), (2, font(serif, 22), 180), (3, font(bold=true), 100)] %}
{% call style("Heading" ~ level, "heading " ~ level, characters, "BodyText") %}
<w:keepNext/><w:keepLines/>{{ spacing(before, 30) }}<w:outlineLvl w:val="{{ level - 1 }}"/>
{% endcall %}
{% endfor %}
{% call style("BodyText", "Body Text") %}{{ spacing(0, 60) }}{% endcall %}
{% call style("Caption", "caption", font(colour="muted"), "BodyText") %}<w:keepNext/><w:keepLines/>{{ spacing(170, 50) }}{% endcall %}
{% call style("Figure", "Figure", font(size=8)) %}<w:jc w:val="center"/>{% endcall %}
{% call style("Note", "Note", font(size=16, colour="muted")) %}<w:keepLines/>{{ spacing(60, 40) }}{% endcall %}
{% call style("Label", "Label", font(size=14, colour="muted", bold=true, caps=true)) %}{% endcall %}
{% call style("TableHeading", "Table Heading", font(size=16, colour="muted", bold=true)) %}{{ spacing(line=220) }}{% endcall %}
{% call style("TableText", "Table Text", font(size=18)) %}{{ spacing(line=220) }}{% endcall %}
{% call style("TableDetail", "Table Detail", font(size=15, colour="muted")) %}{{ spacing(line=220) }}{% endcall %}
{% call style("Finding", "Finding", font(size=18 if is_summary_long else 19)) %}<w:keepLines/>{{ spacing(line=220 if is_summary_long else 240) }}<w:ind w:left="140"/>{% endcall %}
{% call style("ListParagraph", "List Paragraph") %}{{ spacing(0, 30) }}{% endcall %}
{% call style("Quote", "Quote") %}<w:pBdr>{{ w.border("left", "faint", 12, gap=6) }}</w:pBdr>{{ spacing(0, 60) }}{% endcall %}
{% call style("Code", "Code", font(mono, 15)) %}
<w:pBdr>{% for side in ["top", "left", "bottom", "right"] %}{{ w.border(side, "wash", gap=6) }}{% endfor %}</w:pBdr>
{{ w.shading("wash") }}{{ spacing(line=176, rule="exact") }}{{ w.indent(160, 160) }}
{% endcall %}
{% call style("SignatureLine", "Signature Line", font(size=16, colour="muted")) %}<w:pBdr>{{ w.border("top", "muted", gap=1) }}</w:pBdr>{% endcall %}
{% call style("Contents", "Contents", font(size=17)) %}<w:keepNext/><w:keepLines/><w:pBdr>{{ w.border("bottom", "faint", gap=4) }}</w:pBdr>{{ spacing(240) }}{% endcall %}
{% call style("Spacer", "Spacer", font(size=2)) %}{{ spacing(line=20, rule="exact") }}{% endcall %}
{% call style("Footer", "footer", font(size=15, colour="muted")) %}<w:tabs><w:tab w:val="right" w:pos="{{ page.text_width }}"/></w:tabs>{% endcall %}

{% call character_style("Hyperlink", "Hyperlink") %}{{ font(colour="accent") }}<w:u w:val="single"/>{% endcall %}
{% call character_style("InlineCode", "Inline Code") %}{{ font(mono, 17) }}{% endcall %}
{% call character_style("Severity", "Severity") %}{{ font(size=14, colour="muted", bold=true, caps=true) }}{% endcall %}

{% call table_style("ReportTable", "Report Table", 36) %}
{{ w.border("top", "ink", 6) }}{{ w.border("bottom", "ink", 6) }}{{ w.border("insideH", "rule") }}
{% endcall %}
{% call table_style("MatrixTable", "Matrix Table", 0) %}{{ w.border("insideH", "paper", 10) }}{{ w.border("insideV", "paper", 10) }}{% endcall %}
{% call table_style("LayoutTable", "Layout Table", 0) %}{% endcall %}
</w:styles>
