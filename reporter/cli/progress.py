"""Show a spinner on the terminal during a long run."""

import sys
import time
from itertools import cycle
from threading import Event, Thread

QUIET_SECONDS = 2.0


class Progress:
    """Shows `step` on standard error, if that is a terminal, after QUIET_SECONDS."""

    def __init__(self) -> None:
        self.step = "Starting"
        self._stop_event = Event()
        self._thread = Thread(target=self._run_spinner, daemon=True)

    def __enter__(self) -> Progress:
        if sys.stderr.isatty():
            self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop_event.set()
        if self._thread.is_alive():
            self._thread.join()

    def _run_spinner(self) -> None:
        start_time = time.monotonic()
        if self._stop_event.wait(QUIET_SECONDS):
            return
        width = 0
        for frame in cycle("|/-\\"):
            line = f"{frame} {self.step} ({time.monotonic() - start_time:.0f} s)"
            width = max(width, len(line))
            print(f"\r{line:{width}}", end="", file=sys.stderr, flush=True)
            if self._stop_event.wait(0.2):
                break
        print(f"\r{'':{width}}\r", end="", file=sys.stderr, flush=True)
