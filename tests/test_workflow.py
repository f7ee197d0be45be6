"""The shell steps of the example GitHub Actions workflow."""

import os
import re
import subprocess
import textwrap
import tomllib

import pandas as pd
import pytest

import reporter
from helpers import CREDIT, ROOT, evaluate, require_pango

WORKFLOW = (ROOT / "examples/pull-request.yml").read_text()
INSTALL_SCRIPT, _, REPORT_SCRIPT, SUMMARY_SCRIPT = map(
    textwrap.dedent, re.findall(r"run: \|\n((?: {10}.*\n)+)", WORKFLOW)
)
BASELINE_PREDICTIONS = pd.read_csv(CREDIT)


@pytest.fixture
def run_job(tmp_path):
    """A function that runs the job on `predictions` and returns its exit status and summary."""
    evaluate(CREDIT, positive="default").save(tmp_path / "last-release.json")

    def run_steps(predictions, with_pdf=False):
        predictions.to_csv(tmp_path / "predictions.csv", index=False)
        script = REPORT_SCRIPT if with_pdf else REPORT_SCRIPT.replace("-o review.pdf", "")
        status = subprocess.run(script, shell=True, cwd=tmp_path, capture_output=True).returncode
        environment = os.environ | {"GITHUB_STEP_SUMMARY": "job.md"}
        subprocess.run(SUMMARY_SCRIPT, shell=True, cwd=tmp_path, env=environment, check=True)
        return status, (tmp_path / "job.md").read_text("utf-8")

    return run_steps


def test_f1_regression_fails_the_job_and_writes_the_report(run_job, tmp_path):
    require_pango()
    with_false_positives = BASELINE_PREDICTIONS.predicted.where(
        BASELINE_PREDICTIONS.index % 5 > 0, "default"
    )
    status, summary = run_job(
        BASELINE_PREDICTIONS.assign(predicted=with_false_positives), with_pdf=True
    )
    assert status == 1
    assert "1 of 2 requirements not met" in summary
    assert "on different observations" not in summary
    assert reporter.verify(tmp_path / "review.pdf")


def test_summary_warns_of_different_observations_when_requirement_is_met(run_job):
    is_correct = BASELINE_PREDICTIONS.predicted == BASELINE_PREDICTIONS.actual
    status, summary = run_job(
        BASELINE_PREDICTIONS[is_correct | (BASELINE_PREDICTIONS.index % 2 == 0)]
    )
    assert status == 0
    # The requirement, a finding and the Models section each state it.
    assert summary.count("on different observations") == 3


def test_workflow_installs_the_package_from_a_git_url():
    (requirement,) = re.findall(r"pip install (.*)", INSTALL_SCRIPT)
    assert requirement.startswith('"caret-reporter @ git+')


def test_workflow_uses_no_context_that_a_fork_lacks():
    assert not re.search(r"\b(vars|secrets)\.", WORKFLOW)


def test_workflow_installs_the_required_python_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    (version,) = re.findall(r'python-version: "(.*)"', WORKFLOW)
    assert project["requires-python"] == f">={version}"
