"""Find the part files of a table directory, as Spark, Hive and Dask write it."""

import re
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

from reporter.errors import InputError
from reporter.formatting import quote_name
from reporter.io.formats import matches_signature

# The data files of these table formats retain deleted rows. Only the log lists the current ones.
_TRANSACTION_LOGS = {
    "_delta_log": ("Delta", "deltalake.DeltaTable(path).to_pyarrow_table()"),
    "metadata/*.metadata.json": ("Iceberg", "pyiceberg's table.scan().to_arrow()"),
    ".hoodie": ("Hudi", "Spark"),
}


def find_part_files(directory: Path) -> list[Path]:
    """Return the sorted Parquet files under `directory`, or else its CSV or JSON part files.

    Symbolic links are followed. An unreadable directory or a broken link raises an OSError.
    """
    files = sorted(_walk_files(directory, directory, ()))
    parts = list(filter(_is_parquet, files)) or list(filter(_is_text_part, files))
    if not parts:
        raise InputError(
            f"the directory {quote_name(directory)} contains no Parquet or part files; pass the "
            "path of a file"
        )
    return _deduplicate_links(directory, parts)


def parse_partition_values(directory: Path, file: Path) -> dict[str, str | None]:
    """Parse the name=value directories between `directory` and `file`."""
    segments = file.relative_to(directory).parent.parts
    pairs = (segment.split("=", 1) for segment in segments if "=" in segment)
    return {
        unquote(name): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for name, value in pairs
    }


def _walk_files(root: Path, directory: Path, ancestors: Sequence[Path]) -> Iterator[Path]:
    """Yield the visible files under `directory`, whose resolved `ancestors` start at `root`."""
    resolved = directory.resolve()
    if any(ancestor.is_relative_to(resolved) for ancestor in ancestors):  # a cycle of links
        return
    _reject_transactional_table(root, resolved)
    for path in directory.iterdir():
        if _is_hidden(path.name):
            continue
        mode = path.stat().st_mode
        if stat.S_ISDIR(mode):
            yield from _walk_files(root, path, (*ancestors, resolved))
        elif stat.S_ISREG(mode):
            yield path


def _deduplicate_links(directory: Path, files: Sequence[Path]) -> list[Path]:
    """Keep one path to each file, preferring the one with the most partition values."""
    partitions = {file: parse_partition_values(directory, file) for file in files}
    path_by_target: dict[Path, Path] = {}
    for file in sorted(files, key=lambda file: -len(partitions[file])):
        first = path_by_target.setdefault(file.resolve(), file)
        if not partitions[file].items() <= partitions[first].items():
            raise InputError(
                f"{quote_name(first.relative_to(directory))} and "
                f"{quote_name(file.relative_to(directory))} resolve to the same file in different "
                "partitions; remove one symbolic link"
            )
    return sorted(path_by_target.values())


def _is_hidden(name: str) -> bool:
    """Return whether `name` starts with _ or a dot, as Spark's and Hive's metadata files do."""
    return name[0] in "._" and "=" not in name


def _is_parquet(file: Path) -> bool:
    return file.suffix.lower() == ".parquet" or matches_signature(file, b"PAR1")


def _is_text_part(file: Path) -> bool:
    return bool(re.match(r"part[-_.]?\d", file.name)) and file.stat().st_size > 0


def _reject_transactional_table(root: Path, directory: Path) -> None:
    """Raise an InputError about `root` if `directory` belongs to a Delta, Iceberg or Hudi table."""
    candidates = [directory]
    # Partitions lie below the table's directory, and so does Iceberg's data/.
    while "=" in candidates[-1].name or candidates[-1].name == "data":
        candidates.append(candidates[-1].parent)
    for pattern, (table_format, reader) in _TRANSACTION_LOGS.items():
        if any(any(candidate.glob(pattern)) for candidate in candidates):
            raise InputError(
                f"{quote_name(root)} is in the {table_format} format, whose data files retain "
                f"deleted rows; read the table with {reader}, then pass the resulting frame or "
                "export the frame to a file"
            )
