"""Build the fields of a report that its author supplies."""

import datetime as dt
import os
from collections.abc import Mapping
from pathlib import Path

from reporter.api.assembly import ReportMetadata
from reporter.config.options import Config, PathLike
from reporter.config.syntax import is_file_name
from reporter.errors import InputError, format_type, to_string_tuple
from reporter.formatting import quote_name

MAX_NOTES_LENGTH = 100_000  # characters
MAX_SIGNERS = 8
MAX_FACTS = 20
MAX_LINE_LENGTH = 500  # characters in the title, a fact or a signer


def build_heading(config: Config) -> ReportMetadata:
    """Validate and return the title, date, facts, notes and signers in `config`."""
    title, about, signers = config.title, config.about, config.signers
    if not isinstance(about, Mapping | None):
        raise InputError(
            "`about=` must be a mapping from name to value, such as {'Owner': 'Risk'}; got "
            f"{format_type(about)}"
        )
    heading = ReportMetadata(
        title=str(title or "Classifier evaluation"),
        date=_resolve_date(config.date).isoformat(),
        about={str(name): str(value) for name, value in (about or {}).items()},
        notes=_read_notes(config.notes),
        signers=() if signers is None else to_string_tuple("signers", signers),
    )
    facts = [name + value for name, value in heading.about.items()]
    _check_entry_limits("title", [heading.title], 1)
    _check_entry_limits("about", facts, MAX_FACTS)
    _check_entry_limits("signers", list(heading.signers), MAX_SIGNERS)
    return heading


def _check_entry_limits(option: str, entries: list[str], max_count: int) -> None:
    """Raise InputError for over `max_count` entries, or an entry over `MAX_LINE_LENGTH`."""
    if len(entries) > max_count:
        raise InputError(f"`{option}=` must have at most {max_count} entries; got {len(entries):,}")
    if any(len(entry) > MAX_LINE_LENGTH for entry in entries):
        raise InputError(
            f"each value of `{option}=` must have at most {MAX_LINE_LENGTH} characters; got "
            f"{max(map(len, entries)):,}; pass longer text as `notes=`"
        )


def _resolve_date(date: object) -> dt.date:
    """Parse the ISO `date`. If it is None, use SOURCE_DATE_EPOCH or else the current date."""
    epoch = os.environ.get("SOURCE_DATE_EPOCH")
    try:
        if date is not None:
            return dt.datetime.fromisoformat(str(date)).date()
        if epoch:
            return dt.datetime.fromtimestamp(int(epoch), dt.UTC).date()
        return dt.date.today()
    except ValueError, OverflowError, OSError:
        date_source = (
            f"SOURCE_DATE_EPOCH {quote_name(epoch)}"
            if date is None
            else f"`date=` {quote_name(date)}"
        )
        raise InputError(
            f"{date_source} is not a valid date; pass `date=` in the format YYYY-MM-DD"
        ) from None


def get_notes_path(notes: PathLike | None) -> Path | None:
    """Return `notes` as a path if it is a file name, or None if it is literal Markdown."""
    if isinstance(notes, os.PathLike) or (isinstance(notes, str) and is_file_name(notes)):
        return Path(notes).expanduser()
    return None


def _read_notes(notes: PathLike | None) -> str | None:
    """Return the Markdown in `notes`, a string or a file path, or None if it is blank."""
    if not isinstance(notes, str | os.PathLike | None):
        raise InputError(
            f"`notes=` must be a Markdown string or a file path; got {format_type(notes)}"
        )
    text = "" if notes is None else str(notes)
    if path := get_notes_path(notes):
        try:
            with path.open(encoding="utf-8-sig") as file:
                text = file.read(MAX_NOTES_LENGTH + 1)
        except OSError as error:
            raise InputError(
                f"cannot read the notes file {quote_name(notes)}: {error.strerror}"
            ) from None
        except UnicodeError:
            raise InputError(
                f"cannot decode the notes file {quote_name(notes)}; the encoding must be UTF-8"
            ) from None
    if len(text) > MAX_NOTES_LENGTH:
        raise InputError(
            f"`notes=` exceeds the limit of {MAX_NOTES_LENGTH:,} characters; shorten the text"
        )
    return text if text.strip() else None
