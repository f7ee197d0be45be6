"""The PDF file: logos, fonts, external URLs, the page digest and side effects of rendering."""

import base64
import logging
import os
import subprocess
import sys
from io import BytesIO

import pytest
from PIL import Image
from pypdf import PdfReader, PdfWriter
from pypdf.annotations import Text
from pypdf.generic import DictionaryObject, NameObject

import reporter
from helpers import (
    CREDIT,
    FIXTURES,
    SMALL_MATRIX,
    evaluate,
    extract_page_texts,
    raises_input_error,
    require_pango,
)
from reporter.renderers.stored_report import read_stored_report

CONCURRENT_RENDERING_PROGRAM = """
import os, sys, threading, reporter
from PIL import ImageFile

def get_global_state():
    return sys.stdout, os.environ.get("SOURCE_DATE_EPOCH"), ImageFile.LOAD_TRUNCATED_IMAGES

table = reporter.from_table([[6, 4], [2, 8]], rows="reference", levels=[0, 1])
report = reporter.evaluate(table, date="2001-02-03", templates=sys.argv[1])
initial_state, pdfs = get_global_state(), []
threads = [threading.Thread(target=lambda: pdfs.append(report.to_pdf())) for _ in range(2)]
for thread in threads:
    thread.start()
while any(thread.is_alive() for thread in threads):
    assert get_global_state()[:2] == initial_state[:2]
    threads[0].join(0.005), threads[1].join(0.005)
assert get_global_state() == initial_state and pdfs[0] == pdfs[1]
"""


@pytest.fixture(autouse=True)
def _pango_required():
    require_pango()


@pytest.fixture
def minimal_templates(tmp_path):
    """A template directory whose report has only a title and a logo, for fast rendering."""
    (tmp_path / "templates").mkdir()
    logo = '{% if page.look.logo %}<img src="{{ page.look.logo }}" alt="Logo">{% endif %}'
    (tmp_path / "templates/report.html").write_text("<h1>{{ report.title }}</h1>" + logo)
    return tmp_path / "templates"


@pytest.fixture
def disabled_logging():
    logging.disable()
    yield
    logging.disable(logging.NOTSET)


def test_concurrent_rendering_does_not_change_global_state(minimal_templates):
    subprocess.run(
        [sys.executable, "-c", CONCURRENT_RENDERING_PROGRAM, minimal_templates], check=True
    )


def run_report_subprocess(*arguments, temporary_directory):
    """Run `reporter report`, and assert that it leaves no file in `temporary_directory`."""
    temporary_directory.mkdir()
    command = [sys.executable, "-m", "reporter", "report", CREDIT, "--positive=default", *arguments]
    completed = subprocess.run(
        command,
        env=os.environ | {"TMPDIR": str(temporary_directory)},
        capture_output=True,
        text=True,
    )
    assert list(temporary_directory.iterdir()) == []
    return completed


def test_worker_process_output_equals_python_api_output(minimal_templates, tmp_path):
    (minimal_templates / "report.html").write_text(
        '<style>{% include "html/print.css" %}</style><p>Fonts'
    )
    path = tmp_path / "r.pdf"
    run_report_subprocess(
        "--date=2027-01-02",
        "--templates",
        minimal_templates,
        "-o",
        path,
        temporary_directory=tmp_path / "tmp",
    )
    report = evaluate(CREDIT, positive="default", date="2027-01-02", templates=minimal_templates)
    assert path.read_bytes() == report.to_pdf()


def test_worker_process_error_is_propagated_to_the_command(minimal_templates, tmp_path):
    (minimal_templates / "report.html").write_text('<img src="data:image/png;base64,AAAA">')
    completed = run_report_subprocess(
        "--templates",
        minimal_templates,
        "-o",
        tmp_path / "r.pdf",
        temporary_directory=tmp_path / "tmp",
    )
    assert (completed.returncode, completed.stderr.count("\n")) == (2, 1)
    assert "image in --templates or --logo cannot be decoded" in completed.stderr


def test_fonttools_subsets_do_not_depend_on_the_time(minimal_templates, monkeypatch):
    monkeypatch.setattr("weasyprint.pdf.fonts.harfbuzz_subset", None)
    report, pdfs = evaluate(SMALL_MATRIX, templates=minimal_templates), set()
    for timestamp in ("1000", "2000"):
        monkeypatch.setitem(os.environ, "SOURCE_DATE_EPOCH", timestamp)  # fontTools reads this
        pdfs.add(report.to_pdf())
    assert len(pdfs) == 1


def test_missing_glyph_warns_and_omits_pdf_a_identifier(minimal_templates, disabled_logging):
    with pytest.warns(reporter.InputWarning, match="no installed font.*Noto Sans Tangsa"):
        pdf = evaluate(SMALL_MATRIX, title="\U00016a70", templates=minimal_templates).to_pdf()
    metadata = PdfReader(BytesIO(pdf)).xmp_metadata
    assert metadata is None or b"pdfaid" not in metadata.stream.get_data()


@pytest.mark.parametrize(
    ("mode", "color", "file_name", "expected_rgb"),
    [
        ("RGBA", (0, 128, 128, 100), "logo.png", (0, 128, 128)),
        ("I;16", 0x8000, "logo.png", (128, 128, 128)),
        ("CMYK", (255, 0, 0, 0), "logo.jpg", (0, 255, 255)),
    ],
)
def test_logo_is_converted_to_rgb_with_its_color_preserved(
    mode, color, file_name, expected_rgb, minimal_templates, tmp_path
):
    Image.new(mode, (60, 20), color).save(tmp_path / file_name)
    evaluate(SMALL_MATRIX, logo=tmp_path / file_name, templates=minimal_templates).save(
        tmp_path / "r.pdf"
    )
    (logo,) = PdfReader(tmp_path / "r.pdf").pages[0].images
    image_dictionary = logo.indirect_reference.get_object()
    assert (image_dictionary["/ColorSpace"], image_dictionary["/Interpolate"].value) == (
        "/DeviceRGB",
        False,
    )
    assert logo.image.getpixel((5, 5))[:3] == pytest.approx(expected_rgb, abs=3)
    assert read_stored_report(tmp_path / "r.pdf").is_digest_valid


@pytest.mark.parametrize("image_format", ["png", "jpeg"])
def test_truncated_logo_is_rejected(image_format, write_temporary_file, disabled_logging):
    Image.effect_noise((60, 60), 50).save(image_buffer := BytesIO(), image_format)
    for length in (8, image_buffer.tell() // 2):
        with raises_input_error("logo .* cannot be decoded"):
            evaluate(
                SMALL_MATRIX, logo=write_temporary_file(image_buffer.getvalue()[:length], "logo")
            )


def test_undecodable_image_in_template_is_rejected(
    write_temporary_file, tmp_path, disabled_logging
):
    write_temporary_file('<img src="data:image/png;base64,AAAA">', "report.html")
    with raises_input_error("image in `templates=` .* cannot be decoded"):
        evaluate(SMALL_MATRIX, templates=tmp_path).to_pdf()


def build_svg(content):
    namespaces = 'xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"'
    return f'<svg {namespaces} width="60" height="20">{content}</svg>'


def build_data_url(svg):
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"


SVG_WITH_EXTERNAL_URL = [
    build_svg(content)
    for content in (
        '<image href="linked.png" width="9" height="9"/>',
        '<image xlink:href="linked.png" width="9" height="9"/>',
        '<use href="linked.svg#mark"/>',
        '<rect width="9" height="9" fill="url(linked.svg#gradient)"/>',
        """<rect width="9" height="9" style="mask: URL( 'linked.svg#mask' )"/>""",
        '<filter id="f"><feImage href="linked.png"/></filter>',
        '<style>@import "linked.css";</style>',
        "<style>@font-face { font-family: Brand; src: url(linked.ttf) }</style>",
        f"""<image href="{build_data_url(build_svg('<use href="linked.svg#a"/>'))}"/>""",
    )
]


@pytest.mark.parametrize(
    "svg", [*SVG_WITH_EXTERNAL_URL, '<?xml-stylesheet href="linked.css"?>' + build_svg("")]
)
def test_logo_with_external_url_is_rejected(svg, write_temporary_file):
    with raises_input_error("logo .* references the external resource ‘linked"):
        evaluate(SMALL_MATRIX, logo=write_temporary_file(svg, "logo.svg"))


@pytest.mark.parametrize(
    "html",
    [
        *SVG_WITH_EXTERNAL_URL,
        f'<img src="{build_data_url(SVG_WITH_EXTERNAL_URL[0])}">',
        '<img src="linked.png">',
        '<img src="DIRECTORY/linked.png">',
        '<object data="linked.png"></object>',
        '<link rel="stylesheet" href="linked.css">',
        '<link rel="attachment" href="linked.csv">',
        '<a rel="attachment" href="linked.csv">Data</a>',
        '<style>@import "linked.css";</style>',
        "<style>@font-face { font-family: Brand; src: url(linked.ttf) }</style>",
        '<p style="background: url(linked.png)">Text',
    ],
)
def test_template_with_external_url_is_rejected(html, write_temporary_file, tmp_path):
    Image.new("RGB", (9, 9)).save(tmp_path / "linked.png")
    write_temporary_file(html.replace("DIRECTORY", tmp_path.as_uri()), "report.html")
    with raises_input_error("template references the external resource .*linked"):
        evaluate(SMALL_MATRIX, templates=tmp_path).to_pdf()


def test_self_contained_svg_logo_is_rendered_completely(minimal_templates, write_temporary_file):
    svg = build_svg(
        '<style>@namespace url(brand); /* url(unused.png) */</style><linearGradient id="g">'
        '<stop stop-color="red"/></linearGradient><rect id="r" width="9" height="9" '
        """fill="url('#g')"/><use href="#r"/><a href="about.html"><text y="9">Link</text></a>"""
        f'<image href="{build_data_url(build_svg(""))}"/><text y="18">Last</text>'
    )
    pdf = evaluate(
        SMALL_MATRIX, logo=write_temporary_file(svg, "logo.svg"), templates=minimal_templates
    ).to_pdf()
    assert "Last" in extract_page_texts(pdf)[0]


def test_undecodable_image_inside_svg_logo_is_rejected(minimal_templates, write_temporary_file):
    logo = write_temporary_file(build_svg('<image href="data:image/png;base64,AAAA"/>'), "logo.svg")
    with raises_input_error("`logo=` cannot be decoded"):
        evaluate(SMALL_MATRIX, logo=logo, templates=minimal_templates).to_pdf()


def test_svg_text_has_the_same_position_in_each_repeated_table_header(
    write_temporary_file, tmp_path
):
    axis = build_svg('<text x="30" y="9" text-anchor="middle">0.1</text>')
    rows = '<tr style="break-after: page"><td>Row</td></tr>' * 3
    write_temporary_file(
        f"<table><thead><tr><th>{axis}</th></tr></thead>{rows}</table>", "report.html"
    )
    pages = PdfReader(BytesIO(evaluate(SMALL_MATRIX, templates=tmp_path).to_pdf())).pages
    x_offsets = [
        [matrix[4] for matrix, operator in page.get_contents().operations if operator == b"cm"]
        for page in pages
    ]
    assert len(x_offsets) == 3
    assert x_offsets[0] == x_offsets[1] == x_offsets[2]


def test_chart_pdf_uses_only_bundled_fonts(full_credit):
    page = PdfReader(BytesIO(full_credit.chart("roc").to_pdf())).pages[0]
    font_names = [font["/BaseFont"] for font in page["/Resources"]["/Font"].values()]
    assert font_names
    assert all("Reporter" in name for name in font_names)


def add_comment(writer):
    writer.add_annotation(0, Text(text="Checked", rect=(50, 50, 70, 70)))


def add_signature_font(writer):
    """Add an unused font resource, as signing software does."""
    writer.pages[0]["/Resources"]["/Font"][NameObject("/Helv")] = DictionaryObject()


def edit_content_stream(writer):
    content_stream = writer.pages[0].get_contents()
    content_stream.set_data(content_stream.get_data().replace(b"TJ", b"TJ 0 0 9 9 re f", 1))
    writer.pages[0].replace_contents(content_stream)


def edit_font(writer):
    font = next(iter(writer.pages[0]["/Resources"]["/Font"].values()))
    font["/ToUnicode"].set_data(b"")


def crop_page(writer):
    writer.pages[0].cropbox.top = 400


def append_blank_page(writer):
    writer.add_blank_page()


def replace_page(writer):
    writer.remove_page(0)
    writer.add_page(PdfReader(FIXTURES / "schema-1/report.pdf").pages[0])


@pytest.mark.parametrize("incremental", [False, True])
def test_digest_detects_page_modifications_and_ignores_notes(
    incremental, minimal_templates, tmp_path
):
    pdf = evaluate(SMALL_MATRIX, templates=minimal_templates).to_pdf()
    allowed_modifications = [add_comment, add_signature_font]
    for modify in [
        *allowed_modifications,
        edit_content_stream,
        edit_font,
        crop_page,
        append_blank_page,
        replace_page,
    ]:
        writer = PdfWriter(BytesIO(pdf), incremental=incremental)
        modify(writer)
        writer.write(tmp_path / "changed.pdf")
        assert bool(reporter.verify(tmp_path / "changed.pdf")) == (
            modify in allowed_modifications
        ), modify


def test_schema_1_pdf_has_no_page_digest():
    assert read_stored_report(FIXTURES / "schema-1/report.pdf").is_digest_valid is None
