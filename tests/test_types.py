"""Static type checking of a program that uses the public API."""

import os
import subprocess
import sys

from helpers import ROOT

PROGRAM = """\
import reporter
from reporter import caret, from_text
from reporter import nonsense  # expected error
from reporter.caret import nonsense as other  # expected error

reporter.confusion_matrix("a.csv", mode="everything", where={"k": 9}).to_text(style="compact")
reporter.confusion_matrix("a.csv", mode="everthing")  # expected error
reporter.resampled("a.csv", method="LGOCV", norm="average")
reporter.resampled("a.csv", method="lgocv")  # expected error
from_text("a.txt", rows="columns")  # expected error
caret.post_resample("a.csv", reference="obs")["Kappa"] + 1
caret.post_resample("a.csv", refrence="obs")  # expected error
caret.resamples(["a.csv", "b.csv"]).diff(adjustment="sidak")  # expected error
"""


def test_mypy_reports_exactly_the_invalid_lines():
    # Analyzing third-party packages would dominate the run time without changing the result.
    speed_options = ["--no-site-packages", "--follow-imports=silent", f"--cache-dir={os.devnull}"]
    command = [sys.executable, "-m", "mypy", "--config-file=", *speed_options, "-c", PROGRAM]
    mypy_output = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    error_line_numbers = {
        int(line.split(":")[1]) for line in mypy_output.splitlines() if ": error:" in line
    }
    numbered_lines = enumerate(PROGRAM.splitlines(), 1)
    assert error_line_numbers == {
        line_number for line_number, line in numbered_lines if line.endswith("# expected error")
    }
