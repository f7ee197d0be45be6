"""The `reporter` command: output, exit status, standard streams, signals and imports."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import reporter
from helpers import CREDIT, TUMOURS, evaluate, raises_input_error
from reporter.cli import progress


def test_matrix_output_equals_python_api_output(run_command):
    completed = run_command(
        "matrix",
        CREDIT,
        "--positive",
        "repaid",
        "--mode",
        "everything",
        "--digits",
        "3",
        "--levels",
        "repaid,default",
        "--prevalence",
        "0.2",
        "--dnn",
        "P",
        "R",
    )
    options = {"levels": ["repaid", "default"], "prevalence": 0.2, "dnn": ["P", "R"]}
    matrix = reporter.confusion_matrix(CREDIT, positive="repaid", mode="everything", **options)
    assert (completed.status, completed.out, completed.err) == (0, matrix.to_text(digits=3), "")


def test_negative_numbers_are_accepted_as_labels(run_command, write_temporary_file):
    completed = run_command(
        "matrix", write_temporary_file("truth,pred\n1,1\n"), "--levels", "-1,1", "--positive", "-1"
    )
    assert "'Positive' Class : -1" in completed.out


def test_table_and_folds_options_select_the_input_layout(run_command, write_temporary_file):
    table_path = write_temporary_file("6,4\n2,8\n")
    assert (
        "Sensitivity : 0.6"
        in run_command("matrix", "--table", table_path, "--rows", "reference").out
    )
    assert (
        "6 of 10"
        in run_command(
            "report", "--table", table_path, "--rows", "reference", "--positive", "A"
        ).out
    )
    assert "(4 fold)" in run_command("matrix", CREDIT, "--folds", "age_band").out


def test_unmet_requirement_writes_report_and_exits_with_status_1(run_command, tmp_path):
    path = tmp_path / "r.json"
    completed = run_command(
        "report", TUMOURS, "--require", "recall>=0.999", "--about", "a=b=c", "-o", path
    )
    assert completed.status == 1
    assert "NOT MET  recall>=0.999" in completed.out
    assert json.loads(path.read_text())["about"] == {"a": "b=c"}
    assert run_command("report", TUMOURS, "--require", "recall>=0.9").status == 0


def test_excluded_rows_are_reported_on_standard_error(run_command, write_temporary_file):
    completed = run_command("matrix", write_temporary_file("actual,pred\n0,0\n1,1\n1,NA\n"))
    assert (completed.status, completed.err[:37]) == (0, "reporter: warning: 1 of 3 rows exclud")


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ([], "COMMAND"),
        (["matrix"], "FILE"),
        (["matrix", "missing.csv"], "No such file"),
        (["matrix", os.devnull], "empty"),
        (["matrix", CREDIT, "--reference", "nope"], "no column ‘nope’"),
        (["matrix", CREDIT, "--positive", "\x1b[2J"], "--positive refers to ‘\\033[2J’"),
        (["matrix", CREDIT, "--digits", "many"], "--digits"),
        (["matrix", CREDIT, "--folds", "housing", "--mode", "everything"], "--mode does not apply"),
        (["matrix", CREDIT, "--rows", "reference"], "--table"),
        (["report", CREDIT], "--positive"),
        (["report", "missing.csv", "-o", "r.pptx"], ".pdf"),
        (["report", "missing.csv", "-o", "nowhere/r.pdf"], "directory does not exist"),
    ],
)
def test_invalid_input_prints_one_line_and_exits_with_status_2(
    arguments, expected_message, run_command
):
    completed = run_command(*arguments)
    assert (completed.status, completed.out, completed.err.count("\n")) == (2, "", 1)
    assert expected_message in completed.err


def test_input_file_is_not_overwritten(run_command, write_temporary_file, tmp_path):
    path = write_temporary_file(TUMOURS.read_bytes(), "data.txt")
    (tmp_path / "link.txt").symlink_to(path)
    assert "is an input file" in run_command("report", path, "-o", tmp_path / "link.txt").err
    with raises_input_error("is an input file"):
        evaluate(path).save(path)
    assert path.read_bytes() == TUMOURS.read_bytes()


@pytest.mark.parametrize("exception", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_failed_write_preserves_existing_files(
    exception, write_temporary_file, tmp_path, monkeypatch
):
    paths, calls = [write_temporary_file("old", "r.json"), write_temporary_file("old", "r.md")], []

    def fail_on_second_call(_):
        if calls:
            raise exception
        calls.append(1)

    monkeypatch.setattr(os, "fsync", fail_on_second_call)
    with pytest.raises((reporter.InputError, KeyboardInterrupt)):
        evaluate(TUMOURS).save(*paths)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old", "old"]


@pytest.mark.skipif(
    not Path("/proc/self").exists(), reason="needs a directory that root cannot write"
)
def test_unwritable_output_directory_exits_with_status_2(run_command):
    completed = run_command("report", TUMOURS, "-o", "/proc/r.json")
    assert (completed.status, completed.err.count("\n")) == (2, 1)


def start_command(*arguments, **popen_options):
    """Start `reporter` in a subprocess whose three standard streams are pipes."""
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen(["reporter", *map(str, arguments)], **pipes, **popen_options)


def test_dash_reads_from_standard_input():
    stdout, stderr = start_command("matrix", "-").communicate(TUMOURS.read_bytes())
    assert (stdout.decode(), stderr) == (reporter.confusion_matrix(TUMOURS).to_text(), b"")


def test_broken_standard_output_pipe_exits_with_status_141():
    with start_command("matrix", TUMOURS) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize(
    "command_line",
    [
        "matrix missing.csv 2>/dev/full",
        "matrix missing.csv 2>&-",
        "matrix input.csv 2>/dev/full",
        "matrix input.csv >/dev/full",
        "matrix input.csv >&-",
        "matrix input.csv >/dev/full 2>&1",
        "--version >/dev/full",
    ],
)
def test_unwritable_standard_stream_exits_with_status_2(
    command_line, write_temporary_file, tmp_path
):
    write_temporary_file("actual,pred\n0,0\n1,1\n1,NA\n")  # the last row causes a warning
    completed = subprocess.run(
        f"unset PYTHONUNBUFFERED; reporter {command_line}",
        shell=True,
        cwd=tmp_path,
        capture_output=True,
    )
    assert (completed.returncode, completed.stdout) == (2, b"")


def test_broken_standard_error_pipe_exits_with_status_2():
    with start_command("matrix", "missing.csv") as process:
        process.stderr.close()
        assert process.wait() == 2


@pytest.mark.parametrize("statement", ["1 / 0", "sys.exit(1)"])
def test_unexpected_exception_prints_traceback_and_exits_with_status_2(statement):
    program = (
        "import sys; from reporter import cli\n"
        f"def fail(*arguments, **options): {statement}\n"
        "cli.main = fail; cli.run()"
    )
    completed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert completed.returncode == 2
    assert completed.stderr.startswith("Traceback")
    assert "line 2, in fail" in completed.stderr


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_signal_removes_temporary_files_and_exits_with_status_130(signal_number, tmp_path):
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with start_command("report", "-", "-o", tmp_path / "r.json", env=environment) as process:
        while not list(tmp_path.glob("reporter-*/piped")) and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(signal_number)
        assert (process.stderr.read(), process.wait()) == (b"", 130)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_is_shown_only_on_a_terminal(is_terminal, run_command, monkeypatch):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    assert ("s)" in run_command("report", TUMOURS).err) == is_terminal


@pytest.mark.parametrize(
    ("arguments", "unneeded_modules"),
    [
        (["--version"], ["numpy", "jinja2"]),
        (["matrix", TUMOURS], ["pandas", "duckdb", "weasyprint", "scipy.stats"]),
        (["report", TUMOURS, "--score", "y_score"], ["pandas", "duckdb", "weasyprint", "pypdf"]),
    ],
)
def test_heavy_libraries_are_imported_only_when_needed(arguments, unneeded_modules):
    process = start_command(
        *arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}, text=True
    )
    imported_modules = {
        line.rpartition("| ")[2].strip() for line in process.communicate()[1].splitlines()
    }
    assert (process.returncode, "argparse" in imported_modules) == (0, True)
    assert not imported_modules & set(unneeded_modules)
