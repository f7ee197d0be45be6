"""Tests that apply the extension examples of docs/architecture.md to a copy of the package."""

import json
import os
import re
import shutil
import subprocess
import sys
import textwrap

import pytest

from helpers import ROOT, TUMOURS, extract_page_texts, require_pango

ARCHITECTURE_PAGE = (ROOT / "docs/architecture.md").read_text("utf-8")
METRIC_SOURCE, SECTION_SOURCE = re.findall(
    r"^```python\n(.*?)^```", ARCHITECTURE_PAGE, re.DOTALL | re.MULTILINE
)
FORMATS = ("pdf", "html", "md", "txt")
EXPECTED_ODDS = (199 + 355) / (13 + 2)


@pytest.fixture(scope="module")
def output_directory(tmp_path_factory):
    """A directory with a report in every format, built with the example metric and section."""
    require_pango()
    directory = tmp_path_factory.mktemp("extension")
    package = shutil.copytree(ROOT / "reporter", directory / "reporter")
    shutil.copytree(ROOT / "templates", package / "templates")
    catalog = package / "metrics/catalog.py"
    opening_line = "METRICS: tuple[Metric, ...] = (\n"
    entry = textwrap.indent(
        METRIC_SOURCE[METRIC_SOURCE.index("Metric(") :].rstrip() + ",\n", "    "
    )
    catalog.write_text(
        catalog.read_text("utf-8").replace(opening_line, opening_line + entry), "utf-8"
    )
    (package / "document/sections/names.py").write_text(SECTION_SOURCE, "utf-8")

    command = [sys.executable, "-m", "reporter", "report", TUMOURS]
    command += ["--names", "0=benign", "--names", "1=malignant", "--require", "hits_per_error>=20"]
    command += [f"--output=report.{extension}" for extension in (*FORMATS, "json")]
    subprocess.run(
        command, cwd=directory, env=os.environ | {"PYTHONPATH": str(directory)}, check=True
    )
    return directory


def test_added_metric_has_estimate_and_interval(output_directory):
    record = json.loads((output_directory / "report.json").read_text("utf-8"))
    (row,) = (row for row in record["metrics"] if row["metric"] == "hits_per_error")
    assert row["estimate"] == pytest.approx(EXPECTED_ODDS)
    # The delta-method standard error of the odds for 554 correct predictions in 569.
    assert row["standard_error"] == pytest.approx(EXPECTED_ODDS * (1 / 554 + 1 / 15) ** 0.5, 0.01)
    assert 1 < row["lower"] < row["estimate"] < row["upper"]


@pytest.mark.parametrize("extension", FORMATS)
def test_added_metric_and_section_appear_in_every_format(output_directory, extension):
    content = (output_directory / f"report.{extension}").read_bytes()
    text = " ".join(extract_page_texts(content)) if extension == "pdf" else content.decode()
    text = re.sub(r"(?s)<script.*</script>", "", text)
    assert re.search(r"Hits per error.{0,400}36\.9", text, re.DOTALL)
    assert re.search(r"Class names.*Letters.{0,400}malignant\D{1,80}9", text, re.DOTALL)
