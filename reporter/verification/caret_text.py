"""Verification of caret's printed blocks in a text file, each against its own table."""

import codecs
import re
from pathlib import Path

from reporter.caret.parsing.verification import check_blocks
from reporter.errors import InputError
from reporter.formatting import format_quantity
from reporter.verification.result import Verification, VerificationCheck

_REPORT_HTML_MARKER = '<meta name="generator" content="reporter '
_REPORT_JSON_PATTERN = re.compile(r'\ufeff?\s*\{.*?"schema"\s*:\s*\d', re.DOTALL)


def read_text(path: Path) -> str | None:
    """Return the text at `path`, or None if it is unreadable or is a damaged report."""
    try:
        content = path.expanduser().read_bytes()
    except OSError:
        return None
    # A label in another encoding is decoded identically on both axes, so the table is intact.
    is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = content.decode("utf-16" if is_utf16 else "utf-8", errors="replace")
    # A truncated report must not pass because its caret block is consistent.
    is_report = (
        text.startswith(("%PDF", "PK\x03\x04"))
        or _REPORT_HTML_MARKER in text
        or _REPORT_JSON_PATTERN.match(text)
    )
    return None if is_report else text


def verify_text(text: str, file_name: str, *, has_data: bool) -> Verification:
    """Recompute each caret block in `text`. `has_data` says whether `data=` was passed."""
    blocks = check_blocks(text)
    if not blocks:
        raise InputError(
            f"{file_name} contains neither a report (PDF, Word, HTML or JSON) nor a block of caret "
            "output"
        )
    if has_data:
        raise InputError(
            f"`data=` applies only to a report, but {file_name} contains caret output, which is "
            "verified against its own tables; omit `data=`"
        )
    checks = []
    not_checked = []
    for block in blocks:
        name = f"the block at line {block.line_number}"
        checks += [VerificationCheck(name, str(difference)) for difference in block.differences]
        if block.checked_count and block.passed:
            numbers = format_quantity(block.checked_count, "number")
            checks.append(VerificationCheck(f"{name}: its table gives the {numbers} shown", None))
        not_checked += [f"{item} (in {name})" for item in block.unchecked_items]
    return Verification(tuple(checks), tuple(not_checked), subject="text")
