"""The command's deferred imports, each in a new process because they change `sys.modules`."""

import subprocess
import sys

from helpers import CREDIT


def run_python(code):
    return subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()[-1]


def test_deferred_modules_work_on_first_use():
    code = """
from reporter.cli.startup import defer_library_imports
defer_library_imports()
import numpy as np
print(np.testing.assert_equal.__name__)
"""
    assert run_python(code) == "assert_equal"


def test_matrix_command_loads_no_slow_module():
    code = f"""
import sys
from reporter.cli import main
main(["matrix", {str(CREDIT)!r}], owns_process=True)
print({{"pandas", "duckdb", "weasyprint", "numpy.f2py.crackfortran"}} & sys.modules.keys())
"""
    assert run_python(code) == "set()"
