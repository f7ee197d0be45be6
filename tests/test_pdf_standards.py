"""Conformance of the PDFs to PDF/A-3a and PDF/UA-1, as validated by veraPDF."""

import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image

from helpers import DIGITS, INJECTION_STRINGS, ROOT, TUMOURS, evaluate, expand_table, require_pango
from pdf_signing import EMBEDDED_FONT_STYLE, sign_pdf

pytestmark = [
    pytest.mark.verapdf,
    pytest.mark.skipif(not shutil.which("verapdf"), reason="veraPDF is not on the PATH"),
]


@pytest.fixture(scope="module")
def pdf_paths(tmp_path_factory, full_credit, full_loans, full_screening):
    require_pango()
    output_directory = tmp_path_factory.mktemp("standards")
    Image.new("RGBA", (60, 20), (0, 128, 128, 100)).save(output_directory / "transparent.png")
    Image.new("CMYK", (60, 20), (255, 0, 0, 0)).save(output_directory / "cmyk.jpg")
    reports = {
        "credit": full_credit,
        "loans": full_loans,
        "screening": full_screening,
        "digits": evaluate(DIGITS, score="score_{class}"),
        "26-classes": evaluate(**expand_table(np.eye(26, dtype=int) * 9 + 1)),
        "special-characters": evaluate(reference=INJECTION_STRINGS, prediction=INJECTION_STRINGS),
        "transparent-logo": evaluate(TUMOURS, logo=output_directory / "transparent.png"),
        "cmyk-logo": evaluate(TUMOURS, logo=output_directory / "cmyk.jpg"),
        "chart": full_credit.chart("roc"),
    }
    for name, report in reports.items():
        report.save(output_directory / f"{name}.pdf")
    signed_pdf = evaluate(TUMOURS, signers=["Validator", "Owner"]).to_pdf()
    for field_name in ("Signature1", "Signature2"):
        (output_directory / f"before-{field_name}.pdf").write_bytes(signed_pdf)
        signed_pdf = sign_pdf(signed_pdf, field_name, stamp_style=EMBEDDED_FONT_STYLE)
    (output_directory / "signed.pdf").write_bytes(signed_pdf)
    return [*output_directory.glob("*.pdf"), ROOT / "examples/credit-review.pdf"]


@pytest.mark.parametrize("standard", ["3a", "ua1"])
def test_each_pdf_conforms_to_the_standard(standard, pdf_paths):
    command = ["verapdf", "--flavour", standard, "--format", "text", "--verbose", *pdf_paths]
    validator_output = subprocess.run(command, capture_output=True, text=True).stdout
    assert validator_output.count("PASS ") == len(pdf_paths), validator_output
