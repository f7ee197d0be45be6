"""Shared fixtures, and the settings of Hypothesis and the garbage collector."""

import gc
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from helpers import (
    CREDIT,
    CREDIT_OPTIONS,
    LOANS,
    LOANS_OPTIONS,
    SCREENING,
    SCREENING_OPTIONS,
    evaluate,
)
from reporter.cli import main

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=40)
settings.load_profile("seeded")
# At the default threshold, garbage collection takes a third of the time to render a PDF.
gc.set_threshold(200_000)
# Tests that start a process must find this environment's `reporter` and `python`.
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


@pytest.fixture
def run_command(capsys):
    """Return a function that runs the command in this process and captures its output."""

    def run_main(*arguments):
        status = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run_main


@pytest.fixture
def write_temporary_file(tmp_path):
    def write_file(content, name="input.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


@pytest.fixture(scope="session")
def full_credit():
    return evaluate(CREDIT, **CREDIT_OPTIONS)


@pytest.fixture(scope="session")
def full_loans():
    return evaluate(LOANS, **LOANS_OPTIONS)


@pytest.fixture(scope="session")
def full_screening():
    return evaluate(SCREENING, **SCREENING_OPTIONS)
