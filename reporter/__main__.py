"""`python -m reporter`."""

from reporter.cli import run

run()
