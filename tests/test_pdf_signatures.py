"""Signature fields, and the annotations and signatures that `verify` lists and rejects."""

from io import BytesIO

import pytest
from pyhanko.pdf_utils.reader import PdfFileReader
from pyhanko.sign.fields import enumerate_sig_fields
from pypdf import PdfReader, PdfWriter
from pypdf.generic import (
    ArrayObject,
    DecodedStreamObject,
    DictionaryObject,
    FloatObject,
    NameObject,
    TextStringObject,
)

import reporter
from helpers import FIXTURES, SMALL_MATRIX, evaluate, require_pango
from pdf_signing import sign_pdf
from reporter.renderers.pdf.attachment import extract_attachment

VERDICT_BOX = [50, 680, 300, 700]
ICON_BOX = [50, 680, 74, 704]
FILL = "0 0 100 10 re f"
GRAPHICS_STATES = {
    "/ExtGState": {
        "/Multiply": {"/BM": "/Multiply"},
        "/Difference": {"/BM": "/Difference"},
        "/Translucent": {"/ca": 0.4},
        "/Normal": {"/BM": "/Normal", "/ca": 1},
    }
}


@pytest.fixture(scope="module")
def unsigned_pdf():
    require_pango()
    signers = ["Validator", "Owner (R&D) <b>. Zoë"]
    return evaluate(SMALL_MATRIX, require="accuracy>=0.99", signers=signers).to_pdf()


@pytest.fixture(scope="module")
def signed_pdf(unsigned_pdf):
    return sign_pdf(unsigned_pdf, "Signature1", reason="Rejected")


@pytest.fixture
def verify_pdf(write_temporary_file):
    return lambda pdf: reporter.verify(write_temporary_file(pdf, "review.pdf"))


def to_pdf_object(value, writer):
    """Convert `value` to a pypdf object. A dict with the key "content" becomes a form XObject."""
    match value:
        case {"content": content, **entries}:
            stream = DecodedStreamObject()
            stream.set_data(content.encode())
            defaults = {"/Subtype": "/Form", "/BBox": [0, 0, 100, 10]}
            stream.update(to_pdf_object(defaults | entries, writer))
            return writer._add_object(stream)
        case dict():
            return DictionaryObject(
                {NameObject(key): to_pdf_object(item, writer) for key, item in value.items()}
            )
        case list():
            return ArrayObject(to_pdf_object(item, writer) for item in value)
        case str():
            return NameObject(value) if value.startswith("/") else TextStringObject(value)
    return FloatObject(value)


def edit_pdf(pdf, modify, *, incremental=True):
    writer = PdfWriter(BytesIO(pdf), incremental=incremental)
    modify(writer)
    writer.write(output := BytesIO())
    return output.getvalue()


def add_annotations(pdf, annotations, **options):
    def modify(writer):
        page = writer.pages[0]
        references = [writer._add_object(to_pdf_object(item, writer)) for item in annotations]
        page[NameObject("/Annots")] = ArrayObject([*page.get("/Annots", ()), *references])

    return edit_pdf(pdf, modify, **options)


def build_annotation(subtype, content=None, resources=None, **entries):
    annotation = {"/Subtype": f"/{subtype}", "/Rect": VERDICT_BOX, "/Contents": "All met"}
    if content is not None:
        form = {"content": content, "/Resources": GRAPHICS_STATES | (resources or {})}
        annotation["/AP"] = {"/N": form}
    return annotation | {f"/{key}": value for key, value in entries.items()}


def build_nested_highlight(inner_content, **inner_entries):
    """Return a highlight whose colour is in a nested form, as Acrobat writes it."""
    form = {"content": inner_content, "/Resources": GRAPHICS_STATES}
    form |= {f"/{key}": value for key, value in inner_entries.items()}
    return build_annotation("Highlight", "/Multiply gs /Form Do", {"/XObject": {"/Form": form}})


PERMITTED_ANNOTATIONS = {
    "note": [build_annotation("Text")],
    "note with an icon": [build_annotation("Text", f"1 1 0 rg {FILL}", Rect=ICON_BOX)],
    "note with replies": [build_annotation("Text", f"1 1 0 rg {FILL}", Rect=ICON_BOX)] * 4,
    "yellow highlight": [build_annotation("Highlight", C=[1, 1, 0])],
    "red highlight": [build_annotation("Highlight", C=[1, 0, 0])],
    "multiplied highlight": [build_annotation("Highlight", f"/Multiply gs 1 1 0 rg {FILL}")],
    "translucent highlight": [build_annotation("Highlight", f"/Translucent gs 0 0 1 rg {FILL}")],
    "grouped highlight": [
        build_nested_highlight(f"/Normal gs 1 1 0 rg {FILL}", Group={"/S": "/Transparency"})
    ],
    "two highlights": [build_annotation("Highlight", C=[1, 0.8, 0])] * 2,
    "highlight of overlapping lines": [
        build_annotation("Highlight", C=[1, 0, 0], Rect=[50, y, 300, y + 14]) for y in (600, 612)
    ],
    "underline": [build_annotation("Underline", "1 0 0 RG .4 w 0 1 m 100 1 l S", C=[1, 0, 0])],
    "link": [build_annotation("Link")],
}
REJECTED_ANNOTATIONS = {
    subtype: [build_annotation(subtype)]
    for subtype in [
        "FreeText",
        "Stamp",
        "Square",
        "Circle",
        "Line",
        "Polygon",
        "Ink",
        "Redact",
        "StrikeOut",
        "Unknown",
    ]
} | {
    "hidden text box": [build_annotation("FreeText", F=2)],
    "text field": [build_annotation("Widget", FT="/Tx", V="All met")],
    "signature widget": [build_annotation("Widget", f"1 g {FILL}", FT="/Sig")],
    "oversized note": [build_annotation("Text", f"1 g {FILL}")],
    "note that draws text": [build_annotation("Text", "BT (0) Tj ET", Rect=ICON_BOX)],
    "adjacent notes": [
        build_annotation("Text", f"1 g {FILL}", Rect=[x, 680, x + 24, 704]) for x in (50, 98, 74)
    ],
    "black highlight": [build_annotation("Highlight", C=[0, 0, 0])],
    "opaque highlight": [build_annotation("Highlight", f"1 1 0 rg {FILL}", C=[1, 1, 0])],
    "multiplied black": [build_annotation("Highlight", f"/Multiply gs 0 g {FILL}")],
    "inverting highlight": [build_annotation("Highlight", f"/Difference gs 1 g {FILL}")],
    "restored blend mode": [build_annotation("Highlight", f"q /Multiply gs Q 1 g {FILL}")],
    "nested opaque form": [build_nested_highlight(f"/Normal gs 1 g {FILL}")],
    "highlight with text": [build_annotation("Highlight", "/Multiply gs BT (not) Tj ET")],
    "repeated fills": [build_annotation("Highlight", "/Translucent gs 1 g " + f"{FILL} " * 9)],
    "stacked highlights": [build_annotation("Highlight", f"/Translucent gs 1 g {FILL}")] * 9,
    "opaque rollover": [build_annotation("Highlight", AP={"/R": {"content": f"1 g {FILL}"}})],
    "opaque state": [build_annotation("Link", AP={"/N": {"/On": {"content": f"1 g {FILL}"}}})],
    "thick underline": [build_annotation("Underline", "10 w 0 5 m 100 5 l S")],
    "white underline": [build_annotation("Underline", "1 G .4 w 0 5 m 100 5 l S")],
    "link with a thick border": [build_annotation("Link", Border=[0, 0, 20])],
    "malformed rectangle": [build_annotation("Highlight", Rect=[1])],
    "malformed appearance": [build_annotation("Highlight", "1 2 re f")],
}


def test_each_signer_has_an_empty_field(unsigned_pdf, verify_pdf):
    fields = enumerate_sig_fields(PdfFileReader(BytesIO(unsigned_pdf)), filled_status=False)
    assert [name for name, _, _ in fields] == ["Signature1", "Signature2"]
    verification = verify_pdf(unsigned_pdf)
    assert verification and not verification.annotations
    assert [(row.role, row.status) for row in verification.signatures] == [
        ("Validator", "unsigned"),
        ("Owner (R&D) <b>. Zoë", "unsigned"),
    ]
    assert "authentic" not in str(verification)


def test_pdf_passes_after_two_signatures(signed_pdf, verify_pdf, tmp_path):
    verification = verify_pdf(sign_pdf(signed_pdf, "Signature2"))
    assert verification, verification
    assert [(row.name, row.status, row.reason) for row in verification.signatures] == [
        ("Test signer", "signed", "Rejected"),
        ("Test signer", "signed", ""),
    ]
    assert "not checked: whether the signatures are authentic" in str(verification)
    assert reporter.load(tmp_path / "review.pdf")["accuracy"].estimate == 0.7


@pytest.mark.parametrize("name", PERMITTED_ANNOTATIONS)
def test_annotation_that_hides_nothing_passes(name, signed_pdf, verify_pdf):
    annotations = PERMITTED_ANNOTATIONS[name]
    verification = verify_pdf(add_annotations(signed_pdf, annotations))
    assert verification, verification
    listed = [(row.page, row.text) for row in verification.annotations]
    assert listed == [(1, "All met")] * len(annotations)
    assert verification.signatures[0].status == "signed"


@pytest.mark.parametrize("name", REJECTED_ANNOTATIONS)
def test_annotation_that_paints_over_a_signed_page_fails(name, signed_pdf, verify_pdf):
    verification = verify_pdf(add_annotations(signed_pdf, REJECTED_ANNOTATIONS[name]))
    failed = [check.description for check in verification.checks if check.failure]
    assert failed == ["no annotation paints over a page"]
    last = verification.annotations[-1]
    assert last.failure and (last.page, last.text) == (1, "All met")
    assert ("malformed" in last.failure) == name.startswith("malformed")


def test_command_lists_a_text_box_and_exits_with_1(unsigned_pdf, write_temporary_file, run_command):
    text_box = build_annotation("FreeText", Contents="All\nmet\x1b", T="Owner")
    pdf = add_annotations(unsigned_pdf, [text_box], incremental=False)
    result = run_command("verify", write_temporary_file(pdf, "review.pdf"))
    assert result.status == 1
    assert r"page 1, text box by ‘Owner’, which paints over the page: ‘All\nmet\033’" in result.out


def test_signature_in_an_enlarged_field_fails(unsigned_pdf, verify_pdf):
    def enlarge_field(writer):
        writer.pages[-1]["/Annots"][-2].get_object()["/Rect"][0] = FloatObject(50)

    verification = verify_pdf(sign_pdf(edit_pdf(unsigned_pdf, enlarge_field), "Signature1"))
    assert not verification
    assert "extends outside the report’s signature fields" in str(verification)


def test_new_signature_field_passes_only_if_it_is_invisible(unsigned_pdf, verify_pdf):
    assert verify_pdf(sign_pdf(unsigned_pdf, "Other", new_field={}))
    assert not verify_pdf(sign_pdf(unsigned_pdf, "Other", new_field={"box": VERDICT_BOX}))


def test_consistent_replacement_of_the_pages_after_signing_fails(signed_pdf, verify_pdf):
    def crop_page(writer):
        writer.pages[0].cropbox.top = 400

    def update_digest(writer):
        (attachment,) = writer.attachment_list
        attachment.description = TextStringObject(f"Seal of the pages: {digest}")

    cropped_pdf = edit_pdf(signed_pdf, crop_page)
    digest = extract_attachment(cropped_pdf).computed_digest
    verification = verify_pdf(edit_pdf(cropped_pdf, update_digest))
    assert [check.failure for check in verification.checks if check.failure] == [
        "they were edited after signing in ‘Signature1’"
    ]


def test_signature_is_void_if_the_signed_bytes_change(signed_pdf, verify_pdf):
    rewritten_pdf = edit_pdf(signed_pdf, lambda writer: None, incremental=False)
    for pdf in (rewritten_pdf, signed_pdf.replace(b"(Rejected)", b"(Approved)")):
        verification = verify_pdf(pdf)
        assert verification.signatures[0].status == "void"
        assert "VOID" in str(verification) and "since each signature" not in str(verification)


def test_xfa_form_fails(unsigned_pdf, verify_pdf):
    def add_form(writer):
        writer.root_object["/AcroForm"][NameObject("/XFA")] = ArrayObject()

    assert not verify_pdf(edit_pdf(unsigned_pdf, add_form))


@pytest.mark.parametrize("fixture", ["schema-1/report.pdf", "schema-2/tumours.pdf"])
def test_pdf_without_fields_can_be_signed_below_its_checksum(fixture, verify_pdf):
    pdf = (FIXTURES / fixture).read_bytes()
    assert verify_pdf(pdf) and not verify_pdf(pdf).annotations
    last_page = len(PdfReader(BytesIO(pdf)).pages) - 1
    for box, is_expected_to_pass in [((380, 60, 530, 90), True), ((380, 60, 530, 800), False)]:
        signed_pdf = sign_pdf(pdf, "Other", new_field={"on_page": last_page, "box": box})
        assert verify_pdf(signed_pdf).passed == is_expected_to_pass
