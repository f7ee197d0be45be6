{# The colours and fonts that Word offers for new content. The schema requires three styles of each kind. #}
{% set fill %}<a:solidFill><a:schemeClr val="phClr"/></a:solidFill>{% endset %}
<a:theme xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main" name="Evaluation report">
<a:themeElements>
<a:clrScheme name="Evaluation report">
{% for slot, colour in [
  ("dk1", "ink"), ("lt1", "paper"), ("dk2", "muted"), ("lt2", "wash"),
  ("accent1", "accent"), ("accent2", "warm"), ("accent3", "right4"), ("accent4", "wrong4"),
  ("accent5", "faint"), ("accent6", "muted"), ("hlink", "accent"), ("folHlink", "muted"),
] %}
<a:{{ slot }}><a:srgbClr val="{{ colours[colour] }}"/></a:{{ slot }}>
{% endfor %}
</a:clrScheme>
<a:fontScheme name="Evaluation report">
{% for slot, family in [("majorFont", "Source Serif 4 Semibold"), ("minorFont", "Source Sans 3")] %}
<a:{{ slot }}><a:latin typeface="{{ family }}"/><a:ea typeface=""/><a:cs typeface=""/></a:{{ slot }}>
{% endfor %}
</a:fontScheme>
<a:fmtScheme name="Evaluation report">
<a:fillStyleLst>{{ fill * 3 }}</a:fillStyleLst>
<a:lnStyleLst>{% for width in [6350, 12700, 19050] %}<a:ln w="{{ width }}">{{ fill }}</a:ln>{% endfor %}</a:lnStyleLst>
<a:effectStyleLst>{% for _ in range(3) %}<a:effectStyle><a:effectLst/></a:effectStyle>{% endfor %}</a:effectStyleLst>
<a:bgFillStyleLst>{{ fill * 3 }}</a:bgFillStyleLst>
</a:fmtScheme>
</a:themeElements>
</a:theme>
