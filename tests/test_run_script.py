"""Selection of the Python interpreter by ./run, with mock interpreters."""

import os
import shutil
import subprocess

import pytest

from helpers import ROOT

UNSUPPORTED_PYTHON = "#!/bin/sh\nexit 1\n"
# This mock passes the version check, prints its arguments, and stops ./run at the first `-m`.
SUPPORTED_PYTHON = '#!/bin/sh\n[ "$1" = -c ] && exit 0\necho "${0##*/} $*"\nexit 9\n'


@pytest.fixture
def run_script(tmp_path):
    def run_with_executables(executables):
        shutil.copy(ROOT / "run", tmp_path)
        for name, content in executables.items():
            (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content)
            path.chmod(0o755)
        environment = {"PATH": f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}"}
        return subprocess.run(
            [tmp_path / "run", "report"], env=environment, capture_output=True, text=True
        )

    return run_with_executables


def test_unsupported_python_is_an_error(run_script):
    completed = run_script(
        {"bin/python3": UNSUPPORTED_PYTHON, "bin/python3.15": UNSUPPORTED_PYTHON}
    )
    assert completed.returncode == 2
    assert "needs Python 3.15 or later" in completed.stderr


def test_versioned_executable_is_used_if_python3_is_unsupported(run_script):
    completed = run_script({"bin/python3": UNSUPPORTED_PYTHON, "bin/python3.15": SUPPORTED_PYTHON})
    assert completed.stdout == "python3.15 -m venv .venv\n"


def test_virtual_environment_with_unsupported_python_is_recreated(run_script):
    venv_files = [".venv/bin/python", ".venv/bin/pip", ".venv/pyvenv.cfg"]
    completed = run_script(
        {"bin/python3": SUPPORTED_PYTHON} | dict.fromkeys(venv_files, UNSUPPORTED_PYTHON)
    )
    assert completed.stdout == "python3 -m venv --clear .venv\n"
