{# Macros for the basic elements of WordprocessingML. Lengths are in twips, and font sizes in half points.
   The schema fixes the order of the children of w:pPr, w:rPr, w:tblPr and w:tcPr, and Word enforces it. #}
{% set namespaces %}
 xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"
 xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships"
{% endset %}

{% macro runs(text, style="", bold=false, italic=false, colour="", size=0) %}
{% set escaped %}{{ text }}{% endset %}
{% for run, is_right_to_left in layout.split_by_direction(escaped) %}
<w:r><w:rPr>
{% if style %}<w:rStyle w:val="{{ style }}"/>{% endif %}
{% if bold %}<w:b/><w:bCs/>{% endif %}
{% if italic %}<w:i/><w:iCs/>{% endif %}
{% if colour %}<w:color w:val="{{ colours[colour] }}"/>{% endif %}
{% if size %}<w:sz w:val="{{ size }}"/><w:szCs w:val="{{ size }}"/>{% endif %}
{% if is_right_to_left %}<w:rtl/>{% endif %}
</w:rPr><w:t xml:space="preserve">{{ run }}</w:t></w:r>
{% endfor %}
{% endmacro %}

{# `keep` keeps the paragraph on the page of the next. `properties` are any later children of w:pPr. #}
{% macro paragraph(style, content="", keep=false, align="", properties="") %}
<w:p><w:pPr><w:pStyle w:val="{{ style }}"/>{% if keep %}<w:keepNext/>{% endif %}{{ properties }}
{% if align %}<w:jc w:val="{{ align }}"/>{% endif %}</w:pPr>{{ content }}</w:p>
{% endmacro %}

{% macro indent(left=0, right=0) %}<w:ind w:left="{{ left }}" w:right="{{ right }}"/>{% endmacro %}

{% macro field(instruction, result) %}
<w:fldSimple w:instr=" {{ instruction }} ">{{ runs(result) }}</w:fldSimple>
{% endmacro %}

{# `width` is in eighths of a point, and `gap` in points. #}
{% macro border(side, colour, width=4, line="single", gap=0) %}
<w:{{ side }} w:val="{{ line if width else 'nil' }}" w:sz="{{ width }}" w:space="{{ gap }}" w:color="{{ colours[colour] }}"/>
{% endmacro %}

{% macro shading(colour) %}<w:shd w:val="clear" w:color="auto" w:fill="{{ colours[colour] }}"/>{% endmacro %}

{% macro margins(top, left, bottom, right) %}
{% for side, width in [("top", top), ("left", left), ("bottom", bottom), ("right", right)] %}
<w:{{ side }} w:w="{{ width }}" w:type="dxa"/>
{% endfor %}
{% endmacro %}

{% macro table(style, widths, title="", borders="", padding="") %}
<w:tbl><w:tblPr>
<w:tblStyle w:val="{{ style }}"/><w:tblW w:w="{{ widths | sum }}" w:type="dxa"/>
{% if borders %}<w:tblBorders>{{ borders }}</w:tblBorders>{% endif %}
<w:tblLayout w:type="fixed"/>
{% if padding %}<w:tblCellMar>{{ padding }}</w:tblCellMar>{% endif %}
<w:tblLook w:val="{{ '0600' if style == 'LayoutTable' else '0620' }}"/>
{% if title %}<w:tblCaption w:val="{{ title }}"/>{% endif %}
</w:tblPr><w:tblGrid>{% for width in widths %}<w:gridCol w:w="{{ width }}"/>{% endfor %}</w:tblGrid>
{{ caller() }}</w:tbl>
{% endmacro %}

{% macro row(is_header=false, may_split=false, height=0) %}
<w:tr><w:trPr>
{% if not may_split %}<w:cantSplit/>{% endif %}
{% if height %}<w:trHeight w:val="{{ height }}"/>{% endif %}
{% if is_header %}<w:tblHeader/>{% endif %}
</w:trPr>{{ caller() }}</w:tr>
{% endmacro %}

{# `content` must end with a paragraph. #}
{% macro cell(width, content, span=1, borders="", fill="", align="", right_margin=0) %}
<w:tc><w:tcPr><w:tcW w:w="{{ width }}" w:type="dxa"/>
{% if span > 1 %}<w:gridSpan w:val="{{ span }}"/>{% endif %}
{% if borders %}<w:tcBorders>{{ borders }}</w:tcBorders>{% endif %}
{% if fill %}{{ shading(fill) }}{% endif %}
{% if right_margin %}<w:tcMar><w:right w:w="{{ right_margin }}" w:type="dxa"/></w:tcMar>{% endif %}
{% if align %}<w:vAlign w:val="{{ align }}"/>{% endif %}
</w:tcPr>{{ content }}</w:tc>
{% endmacro %}

{# A thin paragraph, which stops Word from merging adjacent tables. #}
{% macro spacer(height=0, keep=false) %}
{% set spacing %}{% if height %}<w:spacing w:after="{{ height }}"/>{% endif %}{% endset %}
{{ paragraph("Spacer", keep=keep, properties=spacing) }}
{% endmacro %}

{# Drawing lengths are in English Metric Units, of which a twip has 635. #}
{% macro picture(image, name, description, is_floating=false) %}
{% set size %}cx="{{ image.width * 635 }}" cy="{{ image.height * 635 }}"{% endset %}
{% set id = package.generate_id() %}
<w:r><w:drawing>
{% if is_floating %}
<wp:anchor distT="0" distB="0" distL="180000" distR="0" simplePos="0" relativeHeight="1" behindDoc="0" locked="0" layoutInCell="1" allowOverlap="0">
<wp:simplePos x="0" y="0"/>
<wp:positionH relativeFrom="margin"><wp:align>right</wp:align></wp:positionH>
<wp:positionV relativeFrom="paragraph"><wp:posOffset>0</wp:posOffset></wp:positionV>
<wp:extent {{ size }}/><wp:wrapSquare wrapText="left"/>
{% else %}
<wp:inline distT="0" distB="0" distL="0" distR="0"><wp:extent {{ size }}/>
{% endif %}
<wp:docPr id="{{ id }}" name="{{ name }}" descr="{{ description }}"/>
<wp:cNvGraphicFramePr><a:graphicFrameLocks noChangeAspect="1"/></wp:cNvGraphicFramePr>
<a:graphic><a:graphicData uri="http://schemas.openxmlformats.org/drawingml/2006/picture"><pic:pic>
<pic:nvPicPr><pic:cNvPr id="{{ id }}" name="{{ name }}"/><pic:cNvPicPr/></pic:nvPicPr>
<pic:blipFill><a:blip r:embed="{{ image.bitmap_id }}">
{% if image.svg_id %}
<a:extLst><a:ext uri="{96DAC541-7B7A-43D3-8B79-37D633B846F1}">
<asvg:svgBlip xmlns:asvg="http://schemas.microsoft.com/office/drawing/2016/SVG/main" r:embed="{{ image.svg_id }}"/>
</a:ext></a:extLst>
{% endif %}
</a:blip><a:stretch><a:fillRect/></a:stretch></pic:blipFill>
<pic:spPr><a:xfrm><a:off x="0" y="0"/><a:ext {{ size }}/></a:xfrm><a:prstGeom prst="rect"><a:avLst/></a:prstGeom></pic:spPr>
</pic:pic></a:graphicData></a:graphic>
{% if is_floating %}</wp:anchor>{% else %}</wp:inline>{% endif %}
</w:drawing></w:r>
{% endmacro %}

{# Wraps its content in a standalone SVG document whose size is in drawing units. #}
{% macro svg(width, height) -%}
<svg xmlns="http://www.w3.org/2000/svg" width="{{ width }}" height="{{ height }}" viewBox="0 0 {{ width }} {{ height }}">{{ caller() }}</svg>
{%- endmacro %}
