"""The Word format: its structure, its embedded JSON, users' text, and LibreOffice's rendering."""

import re
import shutil
import subprocess
import sys
import time
import warnings
import zipfile
from io import BytesIO

import docx
import numpy as np
import pytest
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import qn
from PIL import Image

import reporter
from helpers import (
    CREDIT,
    FIXTURES,
    INJECTION_STRINGS,
    ROOT,
    SMALL_MATRIX,
    evaluate,
    expand_table,
    extract_page_texts,
    raises_input_error,
    require_pango,
)
from reporter.document import blocks
from reporter.formatting import escape_unprintable
from reporter.renderers.docx import attachment
from test_formats import REPORT_FACTORIES


def open_document(report):
    return docx.Document(BytesIO(report.to_docx()))


def list_paragraph_texts(document, style=None):
    """Return the text of each paragraph with the style id `style`, including those in tables."""
    return [
        "".join(text.text for text in paragraph.iter(qn("w:t")))
        for paragraph in document.element.iter(qn("w:p"))
        if style in (None, paragraph.style)
    ]


def list_html_captions(report):
    return re.findall(r'class="caption"><span>(.*?)</span> <b>(.*?)</b>', report.to_html())


def convert_with_libreoffice(path, extension):
    """Convert the file at `path`, and return the path of the result."""
    if not shutil.which("soffice"):
        pytest.skip("LibreOffice is not installed")
    output_directory = path.parent / "converted"
    profile = f"-env:UserInstallation={(path.parent / 'profile').as_uri()}"
    options = ["--headless", "--convert-to", extension, "--outdir", output_directory]
    subprocess.run(["soffice", profile, *options, path], check=True, timeout=180)
    return output_directory / f"{path.stem}.{extension}"


def replace_member(path, name, content):
    """Replace the member `name` of the archive at `path`, or delete it if `content` is None."""
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for member, member_content in (members | {name: content}).items():
            if member_content is not None:
                archive.writestr(member, member_content)


def test_each_block_kind_has_a_macro():
    source = (ROOT / "templates/docx/blocks.xml").read_text("utf-8")
    kinds = {cls.kind for cls in vars(blocks).values() if isinstance(getattr(cls, "kind", 0), str)}
    assert len(kinds) > 10
    assert all(f'"{kind}": {kind}' in source for kind in kinds)


def test_headings_and_captions_are_those_of_the_web_page(full_loans):
    document = open_document(full_loans)
    assert list_paragraph_texts(document, "Heading1") == re.findall(
        "<h2>(.*?)</h2>", full_loans.to_html()
    )
    captions = [tuple(text.split("\u2002")) for text in list_paragraph_texts(document, "Caption")]
    assert captions == list_html_captions(full_loans)
    assert len(document.element.xpath("//w:fldSimple[contains(@w:instr, 'SEQ')]")) == len(captions)
    assert {"Title", "Heading 1", "Heading 2", "Caption"} <= {s.name for s in document.styles}


def test_tables_are_native_with_repeating_headers(full_credit):
    tables = [t for t in open_document(full_credit).tables if t.style.name == "Report Table"]
    assert all(table._tbl.xpath("w:tr[1]/w:trPr/w:tblHeader") for table in tables)
    assert [cell.text for cell in tables[0].rows[1].cells][:3] == [
        "Accuracy\n741 of 1,000",
        "0.741",
        "0.713–0.768",
    ]


def test_each_chart_is_a_picture_with_alternative_text(full_credit):
    document = open_document(full_credit)
    descriptions = document.element.xpath("//wp:docPr[starts-with(@name, 'Figure')]/@descr")
    charts = [full_credit.chart(name) for name in full_credit.charts if name != "matrix"]
    # Two charts may be one figure with different data.
    assert descriptions == list(dict.fromkeys(f"{x.title}. {x.description}" for x in charts))
    for shape in document.inline_shapes:
        (relationship_id,) = shape._inline.xpath(".//a:blip/@r:embed")
        image = Image.open(BytesIO(document.part.related_parts[relationship_id].blob))
        assert image.width / shape.width.inches == pytest.approx(300, rel=0.01)
        assert image.convert("L").entropy() > 0


def test_notes_signers_and_page_numbers_are_included(full_loans):
    document = open_document(full_loans)
    assert list_paragraph_texts(document, "ListParagraph") == ["See the policy.", "Two years"]
    assert document.element.xpath("//w:numPr/w:ilvl/@w:val") == ["0", "1"]
    assert list_paragraph_texts(document, "Quote") == ["Simulated"]
    urls = [link.target_ref for link in document.part.rels.values() if link.is_external]
    assert urls == ["https://example.org/policy"]
    assert list_paragraph_texts(document, "SignatureLine")[::3] == ["Validator", "Model owner"]
    assert " PAGE " in document.sections[0].footer._element.xml


@pytest.mark.parametrize(("paper", "millimetres"), [("a4", 210), ("letter", 216)])
def test_tables_fit_the_paper(paper, millimetres):
    document = open_document(evaluate(**expand_table(np.eye(20, dtype=int) + 1), paper=paper))
    section = document.sections[0]
    assert round(section.page_width.mm) == millimetres
    text_width = section.page_width - section.left_margin - section.right_margin
    assert all(sum(c.width for c in table.columns) <= text_width for table in document.tables)


def test_a_long_number_is_reduced_to_fit_its_cell():
    table = reporter.from_table([[9 * 10**8, 10**8], [10**8, 9 * 10**8]], rows="reference")
    document = open_document(evaluate(table, positive="A"))
    headline = next(table for table in document.tables if table.style.name == "Report Table")
    cell = headline.cell(1, 1)
    assert cell.text == "0.900000"
    assert 0.5 * len(cell.text) * cell.paragraphs[0].runs[0].font.size <= cell.width


def test_a_table_that_word_cannot_open_is_refused():
    with raises_input_error("at most 63 columns"):
        evaluate(SMALL_MATRIX, notes=f"{'|a' * 64}|\n{'|-' * 64}|").to_docx()


@pytest.mark.parametrize(
    "path", sorted(FIXTURES.glob("schema-*/report.json")), ids=lambda path: path.parent.name
)
def test_a_report_of_an_earlier_schema_is_converted(path, tmp_path):
    (report := reporter.load(path)).save(tmp_path / "r.docx", tmp_path / "r.xlsx")
    assert reporter.load(tmp_path / "r.docx").record == report.record


@pytest.mark.parametrize("extension", ["png", "jpg", "svg"])
def test_logo_keeps_its_aspect_ratio(extension, tmp_path):
    path = tmp_path / f"logo.{extension}"
    if extension == "svg":
        path.write_text(
            '<svg xmlns="http://www.w3.org/2000/svg" width="2in" height="1in" viewBox="0 0 2 1">'
            '<rect width="2" height="1"/></svg>'
        )
    else:
        Image.new("RGB", (400, 200)).save(path)
    (extent,) = open_document(evaluate(SMALL_MATRIX, logo=path)).element.xpath(
        "//wp:anchor/wp:extent"
    )
    assert extent.cx / extent.cy == pytest.approx(2, rel=0.01)


def test_palette_and_styles_can_be_overridden(tmp_path):
    palette = (ROOT / "templates/html/palette.html").read_text("utf-8")
    (tmp_path / "palette.html").write_text(palette.replace("#1d5a8f", "teal"), "utf-8")
    styles = (ROOT / "templates/docx/styles.xml").read_text("utf-8")
    (tmp_path / "styles.xml").write_text(styles.replace("Source Sans 3", "Arial"), "utf-8")
    document = open_document(evaluate(SMALL_MATRIX, templates=tmp_path))
    assert str(document.styles["Subtitle"].font.color.rgb) == "008080"
    assert document.styles["Normal"].font.name == "Arial"
    (tmp_path / "styles.xml").write_text("<unclosed>")
    with raises_input_error("`templates=` gives invalid XML"):
        evaluate(SMALL_MATRIX, templates=tmp_path).to_docx()


@pytest.mark.parametrize("report_name", REPORT_FACTORIES)
def test_report_loads_and_verifies(report_name, tmp_path):
    report = REPORT_FACTORIES[report_name]()
    report.save(path := tmp_path / "r.docx")
    assert not re.search(r"\b(nan|None|inf)\b", " ".join(list_paragraph_texts(docx.Document(path))))
    assert reporter.load(path).to_json() == report.to_json()
    verification = reporter.verify(path)
    assert verification
    assert "editable" in verification.not_checked[0]


def test_loaded_numbers_equal_those_of_the_pdf(tmp_path):
    require_pango()
    evaluate(CREDIT, positive="default").save(tmp_path / "r.pdf", tmp_path / "r.docx")
    assert reporter.load(tmp_path / "r.docx").record == reporter.load(tmp_path / "r.pdf").record
    assert reporter.verify(tmp_path / "r.docx", CREDIT)
    assert evaluate(CREDIT, positive="default", against=tmp_path / "r.docx").record.baselines


def test_long_json_is_split_into_chunks(monkeypatch, tmp_path):
    monkeypatch.setattr(attachment, "_MAX_CHUNK_LENGTH", 99)
    (report := evaluate(SMALL_MATRIX)).save(tmp_path / "r.docx")
    assert reporter.load(tmp_path / "r.docx").to_json() == report.to_json()


def test_edited_or_missing_json_is_detected(tmp_path):
    (report := evaluate(SMALL_MATRIX)).save(path := tmp_path / "r.docx")
    edited = report.to_json().replace('"estimate": 0.7,', '"estimate": 0.9,')
    replace_member(path, "customXml/item1.xml", attachment.encode_json_part(edited))
    assert not reporter.verify(path)
    for content in (None, b"<report"):
        replace_member(path, "customXml/item1.xml", content)
        for read_report in (reporter.load, reporter.verify):
            with raises_input_error("not a PDF, Word, HTML or JSON report"):
                read_report(path)


def test_output_does_not_depend_on_the_clock(full_screening, monkeypatch):
    expected = full_screening.to_docx(), full_screening.to_xlsx()
    monkeypatch.setattr(time, "time", lambda: 1e9)
    assert (full_screening.to_docx(), full_screening.to_xlsx()) == expected


@pytest.mark.parametrize(
    "label", [*INJECTION_STRINGS, "</w:t><w:fldSimple w:instr='DDE'/>", "=1+1", "a\x00b\ufffe"]
)
def test_user_text_stays_text(label):
    labels = [label, "plain"] * 2
    report = evaluate(
        reference=labels,
        prediction=labels,
        positive=label,
        by={label: labels},
        title=label,
        about={label: label},
        signers=[label],
    )
    document = open_document(report)
    assert list_paragraph_texts(document).count(escape_unprintable(label)) >= 6
    assert all("SEQ" in code for code in document.element.xpath("//w:fldSimple/@w:instr"))
    assert not any(relationship.is_external for relationship in document.part.rels.values())


def test_right_to_left_text_is_in_a_right_to_left_run():
    labels = ["שלום, עולם", "plain"]
    with warnings.catch_warnings(action="ignore", category=reporter.InputWarning):
        document = open_document(evaluate(reference=labels, prediction=labels, positive=labels[0]))
    assert set(document.element.xpath("//w:r[w:rPr/w:rtl]/w:t/text()")) == {labels[0]}


def test_libraries_are_imported_only_when_needed():
    program = (
        "import sys, reporter; reporter.evaluate(reference=[0, 1], prediction=[0, 1]).to_html(); "
        "sys.exit(bool({'docx', 'xlsxwriter', 'resvg_py'} & sys.modules.keys()))"
    )
    assert subprocess.run([sys.executable, "-c", program], cwd=ROOT).returncode == 0


@pytest.mark.libreoffice
def test_libreoffice_renders_every_caption_and_keeps_the_json(full_credit, tmp_path):
    full_credit.save(path := tmp_path / "review.docx")
    pdf = convert_with_libreoffice(path, "pdf").read_bytes()
    pages = ["".join(text.split()) for text in extract_page_texts(pdf)]
    assert "Headlinemetrics" in pages[0]
    assert f"{len(pages)}/{len(pages)}" in pages[-1]
    for number, title in list_html_captions(full_credit):
        assert "".join((number + title).split()) in "".join(pages)
    assert pdf.count(b"/Subtype/Image") >= len(full_credit.charts)
    assert b"SourceSans3" in pdf
    assert reporter.load(convert_with_libreoffice(path, "docx")).record == full_credit.record


def test_theme_has_the_palette():
    report = evaluate(reference=[0, 1, 1], prediction=[0, 1, 0])
    theme = open_document(report).part.part_related_by(RELATIONSHIP_TYPE.THEME)
    element = parse_xml(theme.blob)
    assert element.find(".//{*}accent1/{*}srgbClr").get("val").lower() == "1d5a8f"
    assert len(element.find(".//{*}fillStyleLst")) == 3


def test_title_of_a_long_caret_block_stays_with_its_table():
    report = evaluate(reference=list("abc") * 4, prediction=list("abcc") * 3)
    paragraphs = [item for item in open_document(report).paragraphs if item.style.name == "Code"]
    assert paragraphs[0].text.startswith("Confusion Matrix")
    assert all(item.paragraph_format.keep_with_next for item in paragraphs[:3])
