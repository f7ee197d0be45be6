"""Prepare a file, a directory or standard input for reading, and compute its digest."""

import hashlib
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import TextIO

from reporter.errors import InputError
from reporter.formatting import quote_name
from reporter.io.formats import FileFormat, decompress, detect_format
from reporter.io.origin import InputOrigin
lazy from reporter.io.directories import find_part_files


@dataclass(frozen=True)
class PreparedInput:
    """A file or directory that is ready to read, with a temporary directory for copies."""

    name: str
    original_paths: tuple[Path, ...]  # the original file, or the part files of a directory
    path: Path  # the path to read, which may be a decompressed copy
    temp_directory: Path
    encoding: str

    @cached_property
    def file_format(self) -> FileFormat:
        return (
            "directory"
            if self.path.is_dir()
            else detect_format(self.path, self.name, self.encoding)
        )

    def open_text(self) -> TextIO:
        return self.path.open(encoding=self.encoding)

    def open_part(self, path: Path) -> PreparedInput:
        """Return the input for the part file `path` of this directory."""
        name = f"{self.name}/{path.relative_to(self.path).as_posix()}"
        return replace(
            self,
            name=name,
            original_paths=(path,),
            path=decompress(path, name, self.temp_directory),
        )

    def to_utf8(self) -> PreparedInput:
        """Return a copy that is transcoded to UTF-8 and has no byte-order mark."""
        copy = Path(mkdtemp(dir=self.temp_directory), "text")
        with self.open_text() as text, copy.open("w", encoding="utf-8") as transcoded:
            transcoded.write(text.read(1).lstrip("\ufeff"))
            shutil.copyfileobj(text, transcoded)
        return replace(self, path=copy, encoding="utf-8-sig")

    def build_origin(self, *, include_digest: bool = True) -> InputOrigin:
        """Return the name, path and optionally the digest that a report records."""
        return InputOrigin(
            self.name,
            self.compute_sha256() if include_digest else None,
            self.original_paths[0].absolute(),
        )

    def compute_sha256(self) -> str:
        """Return the SHA-256 of the file, or of a directory's relative file names and digests."""
        digests = []
        for path in self.original_paths:
            with path.open("rb") as file:
                digests.append(hashlib.file_digest(file, "sha256").hexdigest())
        if not self.path.is_dir():
            return digests[0]
        names = (path.relative_to(self.path).as_posix() for path in self.original_paths)
        manifest = "".join(
            f"{digest}  {name}\n" for digest, name in zip(digests, names, strict=True)
        )
        return hashlib.sha256(os.fsencode(manifest)).hexdigest()


@contextmanager
def open_input(location: str | os.PathLike[str], encoding: str | None) -> Iterator[PreparedInput]:
    """Yield the input at `location`, where "-" is standard input.

    Decoding errors, operating system errors and modification of the input inside the context
    raise an InputError.
    """
    path = Path(location).expanduser()
    name = "standard input" if location == "-" else Path(os.path.abspath(path)).name  # noqa: PTH100
    try:
        "x".encode(encoding or "utf-8")
    except LookupError:
        raise InputError(
            f"`encoding=` must be a known text encoding, such as cp1252; got {quote_name(encoding)}"
        ) from None
    with TemporaryDirectory(prefix="reporter-") as temp_name:
        temp_directory = Path(temp_name)
        try:
            if location == "-" or not (path.is_file() or path.is_dir()):  # a pipe is read only once
                stream = sys.stdin.buffer if location == "-" else path.open("rb")
                path = temp_directory / "piped"
                with stream, path.open("wb") as copy:
                    shutil.copyfileobj(stream, copy)
            initial_stats = _read_file_stats(path)
            readable_path = path if path.is_dir() else decompress(path, name, temp_directory)
            yield PreparedInput(
                name, tuple(initial_stats), readable_path, temp_directory, encoding or "utf-8-sig"
            )
            if _read_file_stats(path) != initial_stats:
                raise InputError(
                    f"{name} was modified while being read; retry after the write has finished"
                )
        except UnicodeError:
            raise InputError(
                f"{name} is not valid {encoding or 'UTF-8'} text; set `encoding=` to the encoding "
                "of the file, such as cp1252 or utf-16"
            ) from None
        except OSError as error:
            cause = error.strerror or error
            failed_path = Path(error.filename or path)
            if failed_path != path and failed_path.is_relative_to(path):
                cause = f"{cause} ({failed_path.relative_to(path)})"
            raise InputError(f"cannot read {quote_name(location)}: {cause}") from None


def _read_file_stats(path: Path) -> dict[Path, tuple[int, ...]]:
    """Return the inode, size and timestamps of each file, which any modification changes."""
    stats = {file: file.stat() for file in (find_part_files(path) if path.is_dir() else [path])}
    return {
        file: (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
        for file, stat in stats.items()
    }
