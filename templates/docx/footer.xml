{% import "docx/parts.xml" as w with context %}
{% set content %}
{{ w.runs(shorten(record.title, 100)) }}<w:r><w:tab/></w:r>{{ w.runs("\u200e") }}
{{ w.field("PAGE", "1") }}{{ w.runs(" / ") }}{{ w.field("NUMPAGES", "1") }}
{% endset %}
<w:ftr {{ w.namespaces }}>{{ w.paragraph("Footer", content) }}</w:ftr>
