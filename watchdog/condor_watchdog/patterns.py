"""A user's RE2 pattern, applied to blocks of whole lines."""

from __future__ import annotations

from . import limits
from .records import Record
from .text import shorten

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from .prefilter import Prefilter

_EXCERPT_BYTES = 1000
_LEAD_BYTES = 200
_WORTH_A_PREFILTER = 100_000  # bytes
# With these a search of a block would differ from a search of each line.
_NEEDS_SINGLE_LINES = ("\\A", "\\z", "\\C", "-m", "-im", "-sm")


class Match(Record):
    line: bytes
    column: int
    group: bytes | None  # the first group, if it took part
    position: int  # of the line in its block

    def excerpt(self) -> str:
        """The line, or of a long one the part around the match."""
        start = 0 if self.column < _EXCERPT_BYTES - 2 * _LEAD_BYTES else self.column - _LEAD_BYTES
        text = self.line[start : start + 4 * _EXCERPT_BYTES].decode(errors="ignore")
        return shorten("..." + text if start else text, _EXCERPT_BYTES)


class Pattern:
    def __init__(self, source: object) -> None:
        if not isinstance(source, str) or not source:
            raise ValueError("must be a pattern in quotes")
        if len(source) > limits.PATTERN_CHARACTERS:
            raise ValueError(f"is longer than {limits.PATTERN_CHARACTERS} characters")
        import re2

        options = re2.Options()
        options.log_errors = False
        options.never_nl = True
        self.source = source
        self._words: Prefilter | None = None
        self._encoded = as_utf8(source.encode(errors="surrogateescape"))
        try:
            self._regexp = re2.compile(b"(?m)" + self._encoded, options)
        except re2.error as error:
            why = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
            raise ValueError(f"is no RE2 pattern: {shorten(why.replace('(?m)', ''), 100)}") from None
        self.has_group: bool = self._regexp.groups > 0

    def matches(self, line: bytes) -> bool:
        return self._regexp.search(line) is not None

    def search(self, block: bytes, start: int = 0) -> Iterator[Match]:
        """The matching lines of a block that ends in a newline, from the line at `start` on. Empty ones never match."""
        if len(block) - start >= _WORTH_A_PREFILTER and not self._prefilter().may_match(block):
            return
        by_line = any(mark in self.source for mark in _NEEDS_SINGLE_LINES)
        while start < len(block):
            if not by_line:
                found = self._regexp.search(block, start)
                if found is None or found.start() == len(block):
                    return
                start = block.rfind(b"\n", 0, found.start()) + 1
            end = block.index(b"\n", start)
            line = block[start:end]
            if by_line:
                found = self._regexp.search(line)
            if line and found:
                column = found.start() - (0 if by_line else start)
                yield Match(line, column, found.group(1) if self.has_group else None, start)
            start = end + 1

    def _prefilter(self) -> Prefilter:
        from .prefilter import Prefilter

        self._words = self._words or Prefilter(self._encoded.decode())
        return self._words


def as_utf8(line: bytes) -> bytes:
    """RE2's dot does not match a byte that is no UTF-8, so such a line is taken for Latin-1."""
    try:
        line.decode()
    except UnicodeDecodeError:
        return line.decode("latin-1").encode()
    return line
