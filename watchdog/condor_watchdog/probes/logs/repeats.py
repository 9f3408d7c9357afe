"""Reads what files have gained, and compares each line with those that the file had lately. Only helpers call this."""

from __future__ import annotations

import os
import time
from zlib import crc32

from ... import limits
from ..files.recent import Growth
from ..files.view import View
from ..helper import keep_alive
from .cursor import last_line_end
from .masks import Masker
from .news import Known
from .tidying import tidy

_CHECKED_BYTES = 256
_LONGEST_LINE = 4096
_LINES_TO_LEARN = 300  # once a file has shown a new line, only its last ones are still looked at
_BLOCK_BYTES = 1024  # a buffer that is full is flushed in the middle of a line, at a multiple of this


def only_repeat(grown: list[Growth], files: dict[str, Known], view: View) -> bool:
    """Whether no file has gained a new line. When in doubt, a line is new."""
    room, repeats = limits.NEW_LINE_BYTES, True
    masker = Masker(min(each.since for each in grown), time.time())
    for growth in grown:
        known = files[growth.inode] = files.pop(growth.inode, Known())
        try:
            data, goes_on = _read(view, growth, known, room)
        except OSError:
            data, goes_on = b"", False
        room -= len(data)
        repeats &= _learn(data, known, masker, goes_on and repeats)
    while len(files) > limits.GROWING_FILES or sum(len(each.lines) for each in files.values()) > limits.KNOWN_LINES:
        del files[next(iter(files))]
    return repeats


def _read(view: View, growth: Growth, known: Known, room: int) -> tuple[bytes, bool]:
    """The lines that have ended since the last look, and whether those are all that has happened to the file."""
    descriptor = view.open(growth.link)
    try:
        goes_on = known.size == growth.start and known.check == _checksum(descriptor, growth.start)
        start = known.offset if goes_on else growth.start
        if growth.end - start > room:
            start, goes_on = growth.end - min(room, _LONGEST_LINE), False
        data = os.pread(descriptor, growth.end - start, start)
        known.size, known.check = growth.end, _checksum(descriptor, growth.end)
    finally:
        os.close(descriptor)
    end, had = last_line_end(data), growth.start - start
    known.offset = start + end
    line_grew = had > 0 and growth.start % _BLOCK_BYTES != 0 and not last_line_end(data[had : had + 1])
    return data[:end], goes_on and end > 0 and not line_grew and b"\0" not in data


def _checksum(descriptor: int, size: int) -> int:
    length = min(size, _CHECKED_BYTES)
    return crc32(os.pread(descriptor, length, size - length))


def _learn(data: bytes, known: Known, masker: Masker, may_repeat: bool) -> bool:
    """Whether all lines were known."""
    digests, lines = dict.fromkeys(known.lines), list(dict.fromkeys(tidy(data).split(b"\n")))
    for number, line in enumerate(lines):
        if not may_repeat and number < len(lines) - _LINES_TO_LEARN:
            continue
        keep_alive()
        if masked := line if len(line) > _LONGEST_LINE else masker.mask(line):
            may_repeat &= (digest := crc32(masked)) in digests
            digests[digest] = digests.pop(digest, None)
    known.lines = list(digests)[-limits.KNOWN_LINES // 2 :]
    return may_repeat
