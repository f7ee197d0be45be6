"""Detect a file's format and compression from its content and not from its extension."""

import re
import shutil
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, Literal
lazy import bz2
lazy import gzip
lazy import lzma
lazy import zipfile
lazy import zlib
lazy from compression import zstd

from reporter.errors import InputError
from reporter.formatting import join_quoted_names

FileFormat = Literal["delimited", "json", "parquet", "feather", "workbook", "directory"]

_ZIP_SIGNATURE = rb"PK\x03\x04"
_IGNORED_ZIP_MEMBERS = re.compile(r"/$|__MACOSX|\.DS_Store")  # directories and macOS metadata
_MAX_COMPRESSION_LAYERS = 2  # such as a gzip file in a zip file
_SUPPORTED_SIGNATURES: dict[bytes, FileFormat] = {
    rb"PAR1": "parquet",
    rb"ARROW1": "feather",
    _ZIP_SIGNATURE + rb"|\xd0\xcf\x11\xe0": "workbook",
}
_UNSUPPORTED_SIGNATURES = {
    rb"\x80[\x02-\x05]": "a pickle",
    rb"RD[XAB]\d\r?\n|X\n\0|B\n[\2\3]\0|A\r?\n[23]\r?\n\d{6}\r?\n": "an R data file",
    rb"SQLite format": "an SQLite database",
    rb".{8}DUCK.\0": "a DuckDB database",
    rb"\x93NUMPY": "a NumPy file",
    rb"\x89HDF": "an HDF5 file",
    rb"ORC[\0-\x20].{0,40}\0": "an ORC file",
    rb"Obj\x01": "an Avro file",
    rb"FEA1|\xff{4}": "an Arrow stream or an early Feather file",
    rb"<stata_dta>|[\x66-\x73][\0-\2]\x01\0": "a Stata file",
    rb"\$FL[23]@|.{40}\w+ SPSS PORT FILE": "an SPSS file",
    rb"\0{12}\xc2\xea|HEADER RECORD\*{7}LIB|\*\*COMPRESSED\*\* ": "a SAS file",
    rb"%PDF-": "a PDF",
    rb"7z\xbc\xaf|Rar!\x1a|.{257}ustar[\0 ][0 ]": "a 7z, RAR or tar archive",
    rb"\x04\x22\x4d\x18": "an LZ4 file",
}


def detect_format(path: Path, name: str, encoding: str) -> FileFormat:
    """Return the format of the uncompressed file at `path`, from its leading bytes.

    An unsupported format raises an `InputError` that refers to the file as `name`.
    """
    head = _read_head(path)
    for signature, file_format in _SUPPORTED_SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            return file_format
    for signature, description in _UNSUPPORTED_SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            raise InputError(
                f"{name} is {description}, which is not a supported format; convert the file to "
                "CSV or Parquet"
            )
    with path.open(encoding=encoding) as text:
        prefix = text.read(4096)
    if "\0" in prefix:
        raise InputError(
            f"{name} contains a NUL character; if the file is UTF-16, set `encoding=` to utf-16, "
            "and otherwise remove the character"
        )
    has_json_extension = name.lower().endswith((".jsonl", ".ndjson")) and prefix.strip()
    is_json = has_json_extension or "".join(prefix.split()).startswith(('{"', '[{"'))
    return "json" if is_json else "delimited"


def matches_signature(path: Path, signature: bytes) -> bool:
    """Return whether the start of the file matches the regular expression `signature`."""
    return bool(re.match(signature, _read_head(path), re.DOTALL))


def _read_head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(300)


def decompress(path: Path, name: str, temp_directory: Path) -> Path:
    """Return `path`, or a decompressed copy in `temp_directory` if the file is compressed."""
    for _ in range(_MAX_COMPRESSION_LAYERS):
        try:
            if (stream := _open_compressed(path, name)) is None:
                break
            path = Path(mkdtemp(dir=temp_directory), "unpacked")
            with stream, path.open("wb") as file:
                shutil.copyfileobj(stream, file)
        except (
            EOFError,
            gzip.BadGzipFile,
            lzma.LZMAError,
            zipfile.BadZipFile,
            zlib.error,
            zstd.ZstdError,
        ) as error:
            raise InputError(
                f"cannot read {name}: the compressed data is corrupt or truncated ({error})"
            ) from None
        except RuntimeError as error:  # a zip file's encryption or compression method
            raise InputError(f"cannot read {name}: {error}") from None
    return path


def _open_compressed(path: Path, name: str) -> Any:
    """Return a stream of the decompressed content, or None if the file is not compressed."""
    if matches_signature(path, rb"\x1f\x8b"):
        return gzip.open(path)
    if matches_signature(path, rb"BZh\d1AY"):
        return bz2.open(path)
    if matches_signature(path, rb"\xfd7zXZ"):
        return lzma.open(path)
    if matches_signature(
        path, rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"
    ):  # or a skippable frame
        return zstd.open(path)
    if not matches_signature(path, _ZIP_SIGNATURE):
        return None
    if not zipfile.is_zipfile(path):
        raise InputError(f"cannot read {name}: the zip file or spreadsheet is corrupt or truncated")
    with zipfile.ZipFile(path) as archive:
        members = [
            member for member in archive.namelist() if not _IGNORED_ZIP_MEMBERS.search(member)
        ]
        if {"[Content_Types].xml", "mimetype"} & set(members):  # a spreadsheet is a zip file too
            return None
        if len(members) != 1:
            raise InputError(
                f"the zip file {name} must contain exactly 1 file; got "
                f"{join_quoted_names(members) or 'none'}; extract the archive and pass one file"
            )
        return archive.open(members[0])
