"""A validator's review, whose options are checked in as loans-review.toml."""

import sys
from pathlib import Path

import reporter

report = reporter.evaluate(config=Path(__file__).with_name("loans-review.toml"))
path = sys.argv[1] if sys.argv[1:] else "loans-review.pdf"
report.save(path)
print(f"{report}\n\nWrote {path}")
