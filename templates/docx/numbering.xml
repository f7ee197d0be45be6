{# Each list in the author's notes has its own numbering, so that it starts at its own number. #}
{% from "docx/parts.xml" import namespaces %}
<w:numbering {{ namespaces }}>
{% for start, depth in package.lists %}
<w:abstractNum w:abstractNumId="{{ loop.index }}">
{% for level in range(9) %}
<w:lvl w:ilvl="{{ level }}">
<w:start w:val="{{ start if start is not none and level == depth else 1 }}"/>
<w:numFmt w:val="{{ 'bullet' if start is none else 'decimal' }}"/>
<w:lvlText w:val="{{ '•' if start is none else '%' ~ (level + 1) ~ '.' }}"/>
<w:pPr><w:ind w:left="{{ 340 * (level + 1) }}" w:hanging="300"/></w:pPr>
</w:lvl>
{% endfor %}
</w:abstractNum>
{% endfor %}
{% for _ in package.lists %}
<w:num w:numId="{{ loop.index }}"><w:abstractNumId w:val="{{ loop.index }}"/></w:num>
{% endfor %}
</w:numbering>
