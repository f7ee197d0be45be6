{# Renders the `Table` and `Matrix` blocks as native tables of the given width. #}
{% import "docx/parts.xml" as w with context %}
{% from "html/table.html" import axis, strip %}
{% set tone_colours = {"quiet": "muted", "good": "accent", "bad": "warm"} %}
{% set headline_padding = 15 if is_summary_long else 90 %}

{% macro grid(table, width) %}
{% set widths = layout.distribute_width(table.columns | map(attribute="width"), width) %}
{% set is_short, has_note = table.is_short, table.legend or table.notes %}
{% call w.table("ReportTable", widths, table.title, padding=w.margins(headline_padding, 0, headline_padding, 0) if table.style == "headline") %}
{% call w.row(is_header=true) %}
{% for column in table.columns %}
{% set content = plot(column, axis(column), 11, widths[loop.index0], "The scale of the plotted values") if column.scale else w.runs(column.title) %}
{{ w.cell(widths[loop.index0], line("Figure" if column.scale else "TableHeading", content, table, loop.index0, true), align="bottom") }}
{% endfor %}
{% endcall %}
{% for row in table.rows %}
{% set is_followed = not loop.last and loop.nextitem.style == "under" %}
{# A page break leaves at least eight rows before it and two after it, and the note with the last row. #}
{% set keep = has_note if loop.last else is_short or is_followed or loop.index < 8 or loop.revindex == 2 %}
{% set borders %}
{% if row.style == "under" %}{{ w.border("top", "rule", 0) }}{% endif %}
{% if is_followed %}{{ w.border("bottom", "rule", 0) }}{% endif %}
{% endset %}
{% call w.row() %}
{% for cell in row.cells %}
{% set is_centred = cell.strip or table.style == "headline" %}
{{ w.cell(widths[loop.index0], lines(table, row, loop.index0, widths[loop.index0], keep), borders=borders | trim, align="center" if is_centred) }}
{% endfor %}
{% endcall %}
{% endfor %}
{% endcall %}
{% endmacro %}

{% macro lines(table, row, index, width, keep) %}
{% set cell, column = row.cells[index], table.columns[index] %}
{% set is_name = index == 0 and table.style != "plain" %}
{% set is_bold = is_name or row.style == "sum" or cell.tone in ("strong", "good", "bad") %}
{% set size = 22 if table.style == "headline" and cell.tone == "strong" else 17 if table.style == "glossary" or row.style == "under" else 0 %}
{# A number is reduced rather than broken across lines. A size of 0 keeps the 18 of the style. #}
{% set fitted_size = layout.fit_font_size([cell.text], width, size or 18) %}
{% set size = fitted_size if column.holds == "numbers" and fitted_size < (size or 18) else size %}
{% set content = plot(column, strip(cell, column), 12, width, "The same value, drawn") if cell.strip and column.scale
   else w.runs(cell.text, bold=is_bold, colour=tone_colours.get(cell.tone), size=size) %}
{{ line("Figure" if cell.strip else "TableText", content, table, index, keep, 150 if index == 0 and row.style == "under" else 0) }}
{% if cell.detail %}
{% set is_calculation = table.style == "glossary" and index %}
{% set detail = w.runs(cell.detail, bold=true, colour="accent", size=size) if is_calculation else w.runs(cell.detail) %}
{{ line("TableDetail", detail, table, index, keep) }}
{% endif %}
{% endmacro %}

{# A paragraph in column `index`, padded on the sides where its text could touch a neighbour's. #}
{% macro line(style, content, table, index, keep, left=0) %}
{% if table.columns[index].holds in ("numbers", "strips") %}
{{ w.paragraph(style, content, keep, "right", w.indent(80) if style == "TableHeading") }}
{% else %}
{% set follows_numbers = index and table.columns[index - 1].holds in ("numbers", "strips") %}
{{ w.paragraph(style, content, keep, properties=w.indent(200 if follows_numbers else left, 0 if index == table.columns | length - 1 else 100)) }}
{% endif %}
{% endmacro %}

{% macro plot(column, content, height, width, description) %}
{% set svg %}{% call w.svg(column.strip_width, height) %}{{ content }}{% endcall %}{% endset %}
{{ w.picture(package.add_drawing(svg, *page.fit_drawing(column.strip_width, height, width - 20)), "Error bar", description) }}
{% endmacro %}

{% macro heatmap(matrix, width) %}
{% set size, across = matrix.row_names | length, matrix.column_names | length %}
{% set widths = layout.distribute_width([matrix.label_width] + [none] * across, width) %}
{% set is_pair = matrix.holds == "counts" and size == 2 %}
{% set is_narrow = width < page.text_width / 2 %}
{% set font_size = (16 if size < 7 else 13) if is_narrow else 18 if size < 7 else 16 if size < 13 else 14 %}
{% set is_emphasized = matrix.holds == "counts" and size < 13 %}
{% set texts = matrix.squares | map("list") | sum(start=[]) | map(attribute="text") %}
{% set value_size = layout.fit_font_size(texts, widths[1] - 20, (26 if is_summary_long else 34) if is_pair else 20 if is_emphasized and size < 7 else font_size) %}
{% set padding = (30 if is_summary_long else 200) if is_pair else 40 if size < 7 else 10 %}
{% call w.table("MatrixTable", widths, matrix.title, padding=w.margins(padding // 2, 0, padding // 2, 0)) %}
{% call w.row(is_header=true) %}
{{ w.cell(widths[0], w.paragraph("Label", keep=true)) }}
{{ w.cell(widths[1:] | sum, w.paragraph("Label", w.runs("Predicted"), true, "center"), across, w.border("bottom", "faint")) }}
{% endcall %}
{% call w.row(is_header=true) %}
{% set corner = w.runs("Actual", colour="muted", size=13) if is_narrow else w.runs("Actual") %}
{{ w.cell(widths[0], w.paragraph("TableText" if is_narrow else "Label", corner, true, "right", w.indent(0, 0 if is_narrow else 80)), align="bottom") }}
{% for name in matrix.letters or matrix.column_names %}
{{ w.cell(widths[loop.index], w.paragraph("TableText", w.runs(name, bold=matrix.letters, size=font_size), true, "center"), borders=w.border("top", "faint"), align="bottom") }}
{% endfor %}
{% endcall %}
{% for squares in matrix.squares %}
{% call w.row() %}
{% set label %}
{{ w.runs(matrix.row_names[loop.index0], size=font_size) }}
{% if matrix.letters %}{{ w.runs("\u200e\xa0" ~ matrix.letters[loop.index0], "InlineCode", bold=true, size=font_size) }}{% endif %}
{% endset %}
{{ w.cell(widths[0], w.paragraph("TableText", label, true, "right", w.indent(0, 40 if is_narrow else 80)), align="center") }}
{% for square in squares %}
{% set colour = "on-dark" if square.shade[-1] in "56" else "ink" %}
{% set content %}
{% if square.name %}{{ w.paragraph("TableDetail", w.runs(square.name, colour=colour), true, "center") }}{% endif %}
{{ w.paragraph("TableText" if size < 13 else "TableDetail", w.runs(square.text, bold=is_emphasized, colour=colour, size=value_size), true, "center") }}
{% if square.detail %}{{ w.paragraph("TableDetail", w.runs(square.detail, colour=colour, size=13 if size > 6 else 0), true, "center") }}{% endif %}
{% endset %}
{{ w.cell(widths[loop.index], content, fill="wash" if square.shade == "empty" else square.shade, align="center") }}
{% endfor %}
{% endcall %}
{% endfor %}
{% endcall %}
{% endmacro %}
