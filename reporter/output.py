"""Validation of output paths, and atomic writing of files."""

import os
import shutil
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryFile

from reporter.errors import InputError
from reporter.formatting import join_items, quote_name

REPORT_EXTENSIONS = (".pdf", ".docx", ".xlsx", ".html", ".md", ".json", ".txt")
_WRITE_SIZE = 1 << 20  # encoding a large text at once would need a second copy of it


def validate_output_paths(
    paths: Iterable[str | os.PathLike[str]],
    input_paths: Collection[Path] = (),
    extensions: Collection[str] = REPORT_EXTENSIONS,
) -> dict[Path, str]:
    """Return the normalized extension of each of `paths`, keyed by the resolved path.

    Raise InputError if a path is not writable, is one of `input_paths`, or has an extension that
    is not in `extensions`. Callers run this before any rendering.
    """
    extension_by_path = {}
    for raw_path in paths:
        path, extension = Path(raw_path).expanduser().resolve(), Path(raw_path).suffix.lower()
        extension_by_path[path] = ".html" if extension == ".htm" else extension
        try:
            error_message = _find_path_error(path, extension_by_path[path], input_paths, extensions)
        except OSError as error:
            error_message = error.strerror
        if error_message:
            raise InputError(f"cannot write {quote_name(raw_path)}: {error_message}")
    return extension_by_path


def write_files_atomically(contents: Mapping[Path, str | bytes]) -> None:
    """Write `contents` to temporary files, and rename them only after all have been synced."""
    temporary_paths = {
        path: path.with_name(f".reporter-{os.urandom(8).hex()}") for path in contents
    }
    try:
        for path, content in contents.items():
            with temporary_paths[path].open("xb") as file:
                if path.exists():
                    shutil.copymode(path, temporary_paths[path])
                for start in range(0, len(content), _WRITE_SIZE):
                    part = content[start : start + _WRITE_SIZE]
                    file.write(part.encode() if isinstance(part, str) else part)
                file.flush()
                os.fsync(file.fileno())
        for path in contents:
            temporary_paths[path].replace(path)
    except OSError as error:
        raise InputError(f"cannot write {quote_name(path)}: {error.strerror}") from None
    finally:
        for temporary_path in temporary_paths.values():
            temporary_path.unlink(missing_ok=True)


def _find_path_error(
    path: Path, extension: str, input_paths: Collection[Path], extensions: Collection[str]
) -> str | None:
    """Return the reason why `path` cannot be written, or None if it can."""
    if path.exists():
        if not path.is_file():
            return "the path is a directory or a device, not a regular file"
        if any(input_path.exists() and path.samefile(input_path) for input_path in input_paths):
            return "the path is an input file; choose a different output path"
        if not os.access(path, os.W_OK):
            return "the file is read-only"
    if extension not in extensions:
        return f"the file extension must be one of {join_items(extensions)}"
    if not path.parent.is_dir():
        return "the parent directory does not exist"
    TemporaryFile(dir=path.parent).close()  # detects a read-only file system
    return None
