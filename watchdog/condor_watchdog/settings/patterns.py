"""A user's RE2 pattern, applied to blocks of whole lines."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from .. import limits
from ..masking import mask_secrets
from ..text import decode_surrogates, shorten

_EXCERPT_BYTES = 1000
_LEAD_BYTES = 200
# The ends of the text, any byte, and a group that turns the flag m off: with these a block is no row of lines.
_NEEDS_SINGLE_LINES = r"\\[AzC]|\(\?[a-zA-Z]*-[a-zA-Z]*m"


class Match(NamedTuple):
    line: bytes
    column: int
    position: int  # of the line in its block

    def excerpt(self) -> str:
        """Returns the line, or of a long one the part around the match, with its secrets masked."""
        start = 0 if self.column < _EXCERPT_BYTES - 2 * _LEAD_BYTES else self.column - _LEAD_BYTES
        # What comes before the part tells whether it begins inside a secret.
        before, text = (
            mask_secrets(self.line[max(0, start - 4 * _EXCERPT_BYTES) : end].decode(errors="ignore"))
            for end in (start, start + 4 * _EXCERPT_BYTES)
        )
        text = text[next((at for at, (a, b) in enumerate(zip(before, text)) if a != b), len(before)) :]
        return shorten("..." + text if start else text, _EXCERPT_BYTES)


class Capture(NamedTuple):
    before: bytes  # the line up to the value
    value: bytes


class Pattern:
    def __init__(self, source: object) -> None:
        if not isinstance(source, str) or not source:
            raise ValueError("must be a pattern in quotes")
        if len(source) > limits.PATTERN_CHARACTERS:
            raise ValueError(f"is longer than {limits.PATTERN_CHARACTERS} characters")
        try:
            import re2
        except ImportError:
            raise ValueError("needs the Python library re2, which is missing here") from None

        options = re2.Options()
        options.log_errors = False
        options.never_nl = True
        self.source = source
        try:
            self._regexp = re2.compile(b"(?m)" + decode_surrogates(source).encode(), options)
        except re2.error as error:
            why = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
            raise ValueError(f"is no RE2 pattern: {shorten(why.replace('(?m)', ''), 100)}") from None
        self.groups: int = self._regexp.groups
        self.needs_single_lines = re.search(_NEEDS_SINGLE_LINES, source.replace("\\\\", "")) is not None

    def matches(self, line: bytes) -> bool:
        return self._regexp.search(line) is not None

    def captures(self, line: bytes) -> Iterator[Capture]:
        """Yields the first group of every match in a line. Where it takes no part, the whole line stands in."""
        for found in self._regexp.finditer(line):
            start, end = found.span(1)
            if start < 0:
                yield Capture(b"", line)
                return
            yield Capture(line[max(0, start - _EXCERPT_BYTES) : start], line[start:end])

    def search(self, block: bytes, start: int = 0) -> Iterator[Match]:
        """Yields the matching lines of a block that ends in a newline, from the line at `start` on.

        Empty ones never match.
        """
        by_line = self.needs_single_lines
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
                yield Match(line, column, start)
            start = end + 1
