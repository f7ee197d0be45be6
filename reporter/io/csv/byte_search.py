"""Find the occurrences of a rare byte, which is faster than comparing every byte in NumPy."""

from mmap import mmap


def find_rare_byte(
    content: mmap | bytes, byte: bytes, max_count: int, start: int = 0, end: int | None = None
) -> list[int] | None:
    """Return the offsets of `byte` from `start` to `end`, or None if they exceed `max_count`."""
    end = len(content) if end is None else end
    offsets, offset = [], start - 1
    while (offset := content.find(byte, offset + 1, end)) >= 0:
        offsets.append(offset)
        if len(offsets) > max_count:
            return None
    return offsets
