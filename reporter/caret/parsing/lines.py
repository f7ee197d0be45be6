"""Conversion of a document to numbered plain-text lines, and a cursor over a block's lines."""

import html
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from reporter.errors import InputError

_LINE_END = re.compile(r"\r*\n|\r")
# Only the tags that surround printed output: a class may be named <NA> or <low>.
_BLOCK_LEVEL_TAG = re.compile(r"</?(?:pre|br|p|div|li|td|h[1-6])(?:[\s/][^<>]*)?>", re.IGNORECASE)
_INLINE_TAG = re.compile(
    r"</?(?:code|span|samp|tt|font|strong|em|mark)(?:\s[^<>]*)?>", re.IGNORECASE
)
_ESCAPED_OUTPUT = re.compile(r"Acc &gt; NIR|#&gt;|&nbsp;")
_ENTITY = re.compile(r"&#?\w+;")
_BLANK_OR_UNDERLINE = re.compile(r"\s*([-=_]{3,})?")  # an underline is Markdown heading syntax
_CODE_FENCE = re.compile(r"\s*(```|~~~)")


class MalformedBlockError(InputError):
    """A printed block is malformed or inconsistent at `line_number`."""

    def __init__(self, line_number: int, cause: str) -> None:
        super().__init__(f"line {line_number}: {cause}")
        self.line_number = line_number
        self.cause = cause


@dataclass(frozen=True)
class Line:
    """One non-blank line of a document, without markup."""

    text: str
    number: int  # 1-based, in the document; HTML may put several lines on one
    index: int  # among the lines that are not blank

    @cached_property
    def words(self) -> list[str]:
        return self.text.split()

    @property
    def is_blank(self) -> bool:
        return _BLANK_OR_UNDERLINE.fullmatch(self.text) is not None

    @property
    def is_fence(self) -> bool:
        return _CODE_FENCE.match(self.text) is not None


def read_lines(document: str) -> list[Line]:
    """Return the non-blank lines of `document`, with HTML tags removed and entities decoded."""
    is_markup = any(
        pattern.search(document) for pattern in (_BLOCK_LEVEL_TAG, _INLINE_TAG, _ESCAPED_OUTPUT)
    )
    lines: list[Line] = []
    for number, raw_line in enumerate(_LINE_END.split(document.removeprefix("\ufeff")), 1):
        for text in _strip_markup(raw_line) if is_markup else [raw_line]:
            line = Line(text.replace("\N{NO-BREAK SPACE}", " ").rstrip(), number, len(lines))
            if not line.is_blank:
                lines.append(line)
    return lines


def _strip_markup(raw_line: str) -> list[str]:
    """Remove the HTML tags of `raw_line`, decode its entities, and split it at block-level tags."""
    text = _BLOCK_LEVEL_TAG.sub("\n", _INLINE_TAG.sub("", raw_line))
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text).split("\n")


def strip_line_prefix(lines: Iterable[Line], prefix: str) -> Iterator[Line]:
    """Yield `lines` without `prefix`, up to the first code fence or line that lacks the prefix."""
    marker = prefix.strip()
    for line in lines:
        if line.text.startswith(prefix):
            text = line.text.removeprefix(prefix)
        elif line.text.lstrip().startswith(marker):
            text = line.text.lstrip().removeprefix(marker)
        else:
            return
        stripped_line = Line(text, line.number, line.index)
        if stripped_line.is_fence:
            return
        if not stripped_line.is_blank:
            yield stripped_line


class LineCursor:
    """A cursor with lookahead over an iterator of lines, which it consumes lazily."""

    def __init__(self, lines: Iterator[Line], start: Line) -> None:
        self._source = lines
        self._buffer: list[Line] = []
        self._start = start
        self.consumed_count = 0

    @property
    def last_consumed(self) -> Line:
        return self._buffer[self.consumed_count - 1] if self.consumed_count else self._start

    def peek(self, offset: int = 0) -> Line | None:
        """Return the line `offset` lines ahead without consuming it, or None past the end."""
        while len(self._buffer) <= self.consumed_count + offset:
            line = next(self._source, None)
            if line is None:
                return None
            self._buffer.append(line)
        return self._buffer[self.consumed_count + offset]

    def iter_remaining(self, offset: int = 0) -> Iterator[Line]:
        """Yield the remaining lines from `offset` onward without consuming them."""
        while line := self.peek(offset):
            yield line
            offset += 1

    def read_line(self, expected: str) -> Line:
        """Consume the next line. At the end of the block, raise an error that names `expected`."""
        line = self.peek()
        if line is None:
            raise self.build_syntax_error(expected)
        self.consumed_count += 1
        return line

    def build_syntax_error(self, expected: str, offset: int = 0) -> MalformedBlockError:
        """Return the error for finding another line, or the block's end, instead of `expected`."""
        if line := self.peek(offset):
            return MalformedBlockError(line.number, f"the block is malformed; expected {expected}")
        last = self._buffer[-1] if self._buffer else self._start
        return MalformedBlockError(last.number, f"the block is truncated; expected {expected}")
