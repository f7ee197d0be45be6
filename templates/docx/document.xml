{% import "docx/parts.xml" as w with context %}
{% from "docx/blocks.xml" import each with context %}
<w:document {{ w.namespaces }}
 xmlns:wp="http://schemas.openxmlformats.org/drawingml/2006/wordprocessingDrawing"
 xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main"
 xmlns:pic="http://schemas.openxmlformats.org/drawingml/2006/picture"
 xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"
 xmlns:w14="http://schemas.microsoft.com/office/word/2010/wordml" mc:Ignorable="w14">
<w:body>
{% for section in sections %}
{% if section.title %}
{% set id = package.generate_id() %}
{% set content %}
<w:bookmarkStart w:id="{{ id }}" w:name="{{ section.key }}"/>{{ w.runs(section.title) }}<w:bookmarkEnd w:id="{{ id }}"/>
{% endset %}
{{ w.paragraph("Heading1", content) }}
{% endif %}
{{ each(section.blocks, dict(width=page.text_width, level=2, is_summary=not section.title, style="BodyText", indent=0, depth=0)) }}
{% if loop.first and has_contents %}
{% set content %}
{{ w.runs("Contents", bold=true) }}
{% for target in sections if target.title %}
{% set name = target.title.partition(":")[0] %}
{% if loop.changed(name) %}
{{ w.runs("\u2003") }}<w:hyperlink w:anchor="{{ target.key }}">{{ w.runs(name.replace(" ", "\xa0"), colour="accent") }}</w:hyperlink>
{% endif %}
{% endfor %}
{% endset %}
{{ w.paragraph("Contents", content) }}
{% endif %}
{% endfor %}
<w:sectPr>
<w:footerReference w:type="default" r:id="{{ package.relationship_ids.footer }}"/>
<w:pgSz w:w="{{ page.width }}" w:h="{{ page.height }}"/>
<w:pgMar w:top="{{ page.top_margin }}" w:right="{{ page.side_margin }}" w:bottom="{{ page.bottom_margin }}" w:left="{{ page.side_margin }}" w:header="450" w:footer="500" w:gutter="0"/>
</w:sectPr>
</w:body>
</w:document>
