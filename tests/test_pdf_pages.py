"""Pagination, page content and size limits of the PDF report."""

import re
from io import BytesIO

import numpy as np
import pytest
from pypdf import PdfReader

from helpers import (
    CREDIT,
    INJECTION_STRINGS,
    LOANS,
    LOANS_OPTIONS,
    SMALL_MATRIX,
    TUMOURS,
    evaluate,
    extract_page_texts,
    require_pango,
)
from reporter.formatting import escape_unprintable


@pytest.fixture(autouse=True)
def _pango_required():
    require_pango()


def render_pdf_and_page_texts(report):
    require_pango()
    pdf = report.to_pdf()
    return pdf, extract_page_texts(pdf)


@pytest.fixture(scope="module")
def rendered_credit_report(full_credit):
    return render_pdf_and_page_texts(full_credit)


@pytest.fixture(scope="module")
def rendered_loans_report():
    """The loans report on letter paper, which is shorter than A4 and so needs more pages."""
    return render_pdf_and_page_texts(evaluate(LOANS, **LOANS_OPTIONS, paper="letter"))


def test_credit_report_has_summary_signature_attachment_and_outline(
    full_credit, rendered_credit_report
):
    pdf, pages = rendered_credit_report
    reader = PdfReader(BytesIO(pdf))
    assert len(pages) <= 7
    assert len(pdf) < 300_000
    for expected_text in (
        "Credit model 2.3",
        "1 of 3 requirements not met",
        "199 of 300",
        "0.607–0.717",
        "Findings",
        "Risk",
    ):
        assert expected_text in pages[0]
    assert "Signature" in pages[-1]
    assert reader.attachments["report.json"] == [full_credit.to_json().encode()]
    assert re.search(rb'part="3"\s+pdfaid:conformance="A"', reader.xmp_metadata.stream.get_data())
    assert "glossary" in str(reader.outline)


def test_binary_report_is_deterministic_and_within_size_limits():
    pdf, second_pdf = (
        evaluate(SMALL_MATRIX, date="2027-01-02", paper="letter").to_pdf() for _ in "ab"
    )
    assert pdf == second_pdf
    pages = extract_page_texts(pdf)
    assert len(pages) <= 3
    assert len(pdf) < 200_000
    assert "6 / 10 = 0.6" in "".join(pages)
    assert PdfReader(BytesIO(pdf)).pages[0].mediabox.width == 612


def test_report_with_1000_classes_is_within_size_limits():
    rng = np.random.default_rng(0)
    reference = rng.integers(0, 1000, 50_000)
    prediction = np.where(rng.random(50_000) < 0.7, reference, rng.integers(0, 1000, 50_000))
    report = evaluate(reference=reference, prediction=prediction)
    pdf = report.to_pdf()
    pages = extract_page_texts(pdf)
    assert len(pages) <= 10
    assert max(len(pdf), len(report.to_html())) < 2_000_000
    assert "The other 980" in "".join(pages)


def test_user_text_is_escaped_in_pages_and_preserved_in_metadata():
    pdf = evaluate(
        reference=INJECTION_STRINGS, prediction=INJECTION_STRINGS, title=INJECTION_STRINGS[0]
    ).to_pdf()
    assert PdfReader(BytesIO(pdf)).metadata.title == INJECTION_STRINGS[0]
    first_page = PdfReader(BytesIO(pdf)).pages[0].extract_text()
    assert all(escape_unprintable(label) in first_page for label in INJECTION_STRINGS)


def test_default_report_is_within_page_and_word_limits():
    pages = extract_page_texts(evaluate(TUMOURS).to_pdf())
    assert len(pages) <= 3
    assert len(" ".join(pages).split()) <= 1060
    assert "Contents" not in "".join(pages)


def test_loans_report_has_summary_contents_and_sign_off_pages(rendered_loans_report):
    pdf, pages = rendered_loans_report
    assert len(pages) <= 10
    assert len(pdf) < 300_000
    for expected_text in (
        "1 of 2 requirements not met",
        "overfitting",
        "Keep the scorecard.",
        "Against logistic",
    ):
        assert expected_text in pages[0]
    periods_page_number = int(re.search(r"Periods\s(\d+)", pages[1])[1])
    assert "Trend by month" in pages[periods_page_number - 1]
    assert all(
        expected_text in pages[-1]
        for expected_text in ("Methods", "Checksum", "Validator", "Model owner")
    )


def test_table_split_across_pages_has_a_continuation_label():
    report = evaluate(LOANS, **LOANS_OPTIONS, sections=["metrics", "glossary"])
    pages = extract_page_texts(report.to_pdf())
    ((index, glossary_table_label),) = (
        (index, match[1])
        for index, page in enumerate(pages)
        if (match := re.search(r"(Table\s\d+)\s+The metrics of this report", page))
    )
    assert "Interpretation" in pages[index + 1]
    assert f"{glossary_table_label}, continued" in pages[index + 1]
    # The metrics table ends on page 2, so it must have no continuation label.
    assert "Table 3, continued" not in "".join(pages)


def test_long_conclusion_paragraph_starts_on_first_page():
    notes = "# Conclusion\nShip it. " + "There are many reasons. " * 300 + "Last words."
    first_page, *other_pages = extract_page_texts(evaluate(SMALL_MATRIX, notes=notes).to_pdf())
    assert "Ship it." in first_page
    assert "Headline metrics" in first_page
    assert "words." in "".join(other_pages)


def test_overflowing_summary_keeps_serious_findings_on_first_page():
    report = evaluate(
        CREDIT,
        positive="repaid",
        score="score",
        require=[f"accuracy>={limit / 100}" for limit in range(60, 80)],
        notes="# Conclusion\n" + "A paragraph that goes on for a while.\n\n" * 40 + "Last words.",
        paper="letter",
    )
    first_page, *other_pages = extract_page_texts(report.to_pdf())
    assert report.findings[0].severity == "serious"
    assert "reversed" in first_page.partition("Findings")[2]
    assert "ROC AUC" in first_page.partition("Headline metrics")[2]
    assert "Last words." in "".join(other_pages)
    assert "".join([first_page, *other_pages]).count("Accuracy of at least") == 20
