"""The `reporter` command: its entry points, diagnostics and exit statuses."""

import gc
import os
import re
import signal
import sys
import warnings
from contextlib import AbstractContextManager, nullcontext
from typing import NoReturn
lazy import traceback

from reporter.cli.arguments import COMMANDS, parse
from reporter.cli.progress import Progress
from reporter.errors import InputError, InputWarning
lazy from reporter.cli.startup import defer_library_imports
lazy from reporter.renderers.pdf.renderer import start_pdf_worker

# Status 1 is reserved for a requirement that is not met and for a failed verification.
_EXIT_ERROR = 2
_EXIT_INTERRUPTED, _EXIT_BROKEN_PIPE = 130, 141  # a shell's statuses for SIGINT and SIGPIPE


def main(arguments: list[str], *, owns_process: bool = False) -> int:
    """Run the command line `arguments` and return the exit status.

    `owns_process` permits optimizations that start a process or modify global state.
    """
    try:
        options = parse(arguments)
        command = COMMANDS[options.pop("command")]
        with (
            _start_worker_if_needed(options.get("output", []) if owns_process else []),
            warnings.catch_warnings(record=True) as caught_warnings,
            Progress() as progress,
        ):
            if owns_process:
                defer_library_imports()
            warnings.simplefilter("always", InputWarning)
            text, status = command.run(options, progress)
    except InputError as error:
        _print_diagnostic("error", error)
        return _EXIT_ERROR
    except MemoryError:
        _print_diagnostic("error", "not enough memory to process the input")
        return _EXIT_ERROR
    for warning in caught_warnings:
        if issubclass(warning.category, InputWarning):
            _print_diagnostic("warning", warning.message)
    sys.stdout.write(text)
    return status


def run() -> NoReturn:
    """Run `main` with the arguments of this process, and then terminate the process."""
    gc.disable()  # garbage collection would take a quarter of a PDF's time, and free little memory
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads are unused and slow to start
    received_signals = _install_signal_handlers()
    status = _EXIT_ERROR
    try:
        status = _run_with_standard_streams()
    except BrokenPipeError:
        status = _EXIT_BROKEN_PIPE
    except BaseException as error:  # noqa: BLE001, because Python would exit with status 1
        if received_signals:  # libraries convert KeyboardInterrupt to their own exceptions
            status = _EXIT_INTERRUPTED
        elif isinstance(error, OSError):
            _print_diagnostic("error", error)
        else:
            _write_standard_error(traceback.format_exc())
    finally:
        # This also runs if the diagnostic cannot be written. All files are closed and temporary
        # files removed, so the interpreter's shutdown, which takes 0.1 s, is skipped.
        os._exit(status)


def _run_with_standard_streams() -> int:
    """Run `main` with UTF-8 output. Raise OSError if a standard stream is closed or full."""
    if sys.stdout is None or sys.stderr is None:
        raise OSError("standard output or standard error is closed")
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    try:
        status = main(sys.argv[1:], owns_process=True)
    except SystemExit as exit_request:  # argparse exits after --help and --version
        if exit_request.code:
            raise
        status = 0
    sys.stdout.flush()
    return status


def _install_signal_handlers() -> list[int]:
    """Make termination signals raise KeyboardInterrupt, so that temporary files are removed.

    Return a list to which the handler appends each signal that it receives.
    """
    received_signals: list[int] = []

    def raise_interrupt(signal_number: int, _frame: object) -> None:
        received_signals.append(signal_number)
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, raise_interrupt)
    signal.signal(signal.SIGTERM, raise_interrupt)
    # Windows has no SIGHUP, and under nohup it must remain ignored.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, raise_interrupt)
    return received_signals


def _start_worker_if_needed(output_paths: list[str]) -> AbstractContextManager[None]:
    """Start the PDF worker if an output is a PDF, so that it loads while the data is read."""
    if not any(path.lower().endswith(".pdf") for path in output_paths):
        return nullcontext()
    return start_pdf_worker()


def _print_diagnostic(severity: str, message: object) -> None:
    """Print `message` to standard error, with arguments such as `score_of=` as --score-of."""
    text = re.sub(r"`(cluster|folds)=False`", r"--no-\1", str(message))
    text = re.sub(r"`(\w+)=`", lambda match: "--" + match[1].replace("_", "-"), text)
    _write_standard_error(f"reporter: {severity}: {text}\n")


def _write_standard_error(text: str) -> None:
    """Write and flush `text`. A broken pipe is an error here, unlike on standard output."""
    try:
        sys.stderr.write(text)
        sys.stderr.flush()
    except BrokenPipeError as error:
        raise OSError("standard error is closed") from error
