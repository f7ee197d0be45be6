{# The fonts are embedded whole, so that new text can use them. An editor that ignores them uses `substitute`. #}
{% from "docx/parts.xml" import namespaces %}
<w:fonts {{ namespaces }}>
{% for name, substitute, family, files in [
  ("Source Sans 3", "Calibri", "swiss", {"Regular": "SourceSans3-Regular", "Bold": "SourceSans3-Semibold"}),
  ("Source Serif 4 Semibold", "Cambria", "roman", {"Regular": "SourceSerif4-Semibold"}),
  ("Source Code Pro", "Courier New", "modern", {"Regular": "SourceCodePro-Regular"}),
] %}
<w:font w:name="{{ name }}">
<w:altName w:val="{{ substitute }}"/><w:charset w:val="00"/><w:family w:val="{{ family }}"/>
<w:pitch w:val="{{ 'fixed' if family == 'modern' else 'variable' }}"/>
{% for face, file in files.items() %}
{% set id, key = package.add_font(file) %}
<w:embed{{ face }} r:id="{{ id }}" w:fontKey="{{ key }}"/>
{% endfor %}
</w:font>
{% endfor %}
</w:fonts>
