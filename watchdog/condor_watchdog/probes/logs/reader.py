"""Reads a log: what is new since a cursor, in blocks of whole lines, or its last lines."""

from __future__ import annotations

import errno
import os
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import BinaryIO
from zlib import crc32

from ... import limits
from ...text import decode_surrogates
from ..helper import keep_alive

_LINE_ENDS = (b"\n", b"\r", b"\b")
_CHECKED_BYTES = 256
_FIRST_BLOCK = 16 * 1024
_USUAL_BLOCK = 256 * 1024  # stays in the CPU's cache between the read and the search
_QUICK_SECONDS = 0.1
_TAIL_BYTES = 64 * 1024
LONGEST_LINE = 4096
_BLOCK_BYTES = 1024  # a buffer that is full is flushed in the middle of a line, at a multiple of this
_TERMINAL_CODES = rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-~])"
_BYTE_ORDER_MARKS = (b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")


@dataclass(eq=False, repr=False)
class Cursor:
    """A place in a file, which is known by its inode, so that a rename does not lose it."""

    name: str  # under which it was last among the logs
    inode: int
    offset: int = 0  # of the first line that has not been read to its end
    check: int = 0  # of bytes before the offset, which change if the file is written anew
    size: int = 0
    still: int = 0  # for how many ticks the size has stood, up to 3
    skipping: bool = False  # the offset is inside a line that is not to be read
    mtime: int = 0
    inherited: bool = False  # it held an earlier run's lines

    def move_to_end(self, descriptor: int, size: int) -> None:
        self.inherited = size > 0
        self.offset = self.size = size
        self.seal(descriptor)

    def seal(self, descriptor: int) -> None:
        self.check = _checksum(descriptor, self.offset)

    def is_rewritten(self, descriptor: int, size: int) -> bool:
        return size < self.size or _checksum(descriptor, self.offset) != self.check

    def is_rewritten_alike(self, status: os.stat_result) -> bool:
        """Returns whether the file was written anew with the same text, as by `echo alive > log`."""
        return not self.inherited and status.st_size == self.size <= _FIRST_BLOCK and status.st_mtime_ns != self.mtime

    def rewind(self) -> None:
        self.offset, self.still, self.skipping, self.inherited = 0, 0, False, False


def _checksum(descriptor: int, offset: int) -> int:
    length = min(offset, _CHECKED_BYTES)
    return crc32(os.pread(descriptor, length, 0) + os.pread(descriptor, length, offset - length))


class Budget:
    """What one tick may spend on all logs."""

    def __init__(self) -> None:
        self.bytes_left = limits.LOG_BYTES
        self._deadline = time.monotonic() + limits.LOG_SECONDS

    def is_spent(self) -> bool:
        return self.bytes_left <= 0 or time.monotonic() > self._deadline


class LogReader:
    def __init__(self, descriptor: int, size: int, cursor: Cursor, budget: Budget) -> None:
        self.unfinished = b""  # a last line without its end
        self.cut_a_line = False
        self.behind = False
        self._descriptor = descriptor
        self._size = size
        self._cursor = cursor
        self._budget = budget

    def blocks(self) -> Iterator[tuple[bytes, bool]]:
        """Yields each block with whether its lines are whole. The first is read even when the budget is spent."""
        cursor, length = self._cursor, _FIRST_BLOCK
        if self._size - cursor.offset > _USUAL_BLOCK:
            _keep_freed_memory()
        while cursor.offset < self._size:
            began = time.monotonic()
            data = os.pread(self._descriptor, min(length, self._size - cursor.offset), cursor.offset)
            self._budget.bytes_left -= len(data)
            end = last_line_end(data)
            if not data:
                return
            if end:
                start = _first_line_end(data) if cursor.skipping else 0
                cursor.offset += end
                cursor.skipping = False
                yield data[start:end], True
            elif data.count(0) == len(data):  # a hole, as truncation under a writer leaves
                cursor.offset = self._next_data(cursor.offset + len(data))
            elif cursor.skipping:
                cursor.offset += len(data)
                self.cut_a_line = True
            elif cursor.offset + len(data) == self._size:
                self.unfinished = data
                return
            elif length <= limits.LINE_BYTES:
                length = limits.LINE_BYTES + 1
                continue
            else:
                cursor.offset += len(data)
                cursor.skipping = self.cut_a_line = True
                yield data, False
            keep_alive()
            if cursor.offset < self._size and self._budget.is_spent():
                self.behind = True
                return
            # Blocks stay small under a slow pattern, so that the budget is kept.
            length = min(2 * length, _USUAL_BLOCK) if time.monotonic() - began < _QUICK_SECONDS else _FIRST_BLOCK

    def _next_data(self, offset: int) -> int:
        try:
            return min(self._size, os.lseek(self._descriptor, offset, os.SEEK_DATA))
        except OSError as error:
            return self._size if error.errno == errno.ENXIO else offset


def _keep_freed_memory() -> None:
    """glibc hands freed blocks back to the kernel, and faulting them in again costs more than the read.

    It stops doing so up to the size of the largest allocation that it has freed. This one is never touched.
    """
    bytes(16 * _USUAL_BLOCK)


def last_line_end(data: bytes) -> int:
    """Returns where the last whole line ends; 0 if there is none."""
    end = 0
    for line_end in _LINE_ENDS:
        end = max(end, data.rfind(line_end, end) + 1)
    return end


def _first_line_end(data: bytes) -> int:
    return min(at for at in map(data.find, _LINE_ENDS) if at >= 0) + 1


def tidy(block: bytes) -> bytes:
    """Returns UTF-8 lines that end in a newline, without colour codes or NUL bytes."""
    if b"\0" in block:
        block = block.replace(b"\0", b"")
    for line_end in (b"\r", b"\b"):
        if line_end in block:
            block = block.replace(line_end, b"\n")
    if b"\x1b" in block:
        block = re.sub(_TERMINAL_CODES, b"", block)
    if not block.isascii():
        for mark in _BYTE_ORDER_MARKS:
            block = block.removeprefix(mark)
        block = decode_surrogates(block.decode(errors="surrogateescape")).encode()  # RE2's dot matches only UTF-8
    return block if block.endswith(b"\n") else block + b"\n"


@dataclass(eq=False, repr=False)
class RecentLines:
    """What one file has had lately. Digests, never text."""

    offset: int = 0  # of its first line that has not been read to the end
    size: int = 0
    check: int = 0  # of the bytes before that size
    lines: list[int] = field(default_factory=list)  # the latest last
    # For a line that may count the seconds since some moment: its earliest and latest time, and the last count.
    timers: dict[str, list[float]] = field(default_factory=dict)


def read_appended(descriptor: int, old_size: int, size: int, known: RecentLines, room: int) -> tuple[bytes, bool]:
    """Returns the lines that have ended since the last look, and whether nothing else has happened. Closes the file."""
    try:
        goes_on = known.size == old_size and known.check == _tail_checksum(descriptor, old_size)
        start = known.offset if goes_on else old_size
        if size - start > room:
            start, goes_on = size - min(room, LONGEST_LINE), False
        data = os.pread(descriptor, size - start, start)
        known.size, known.check = size, _tail_checksum(descriptor, size)
    finally:
        os.close(descriptor)
    end, had = last_line_end(data), old_size - start
    known.offset = start + end
    line_grew = had > 0 and old_size % _BLOCK_BYTES != 0 and not last_line_end(data[had : had + 1])
    return data[:end], goes_on and end > 0 and not line_grew and b"\0" not in data


def _tail_checksum(descriptor: int, size: int) -> int:
    length = min(size, _CHECKED_BYTES)
    return crc32(os.pread(descriptor, length, size - length))


def last_lines(descriptor: int, most: int) -> list[str]:
    """Returns the end of a log, and closes it. Of a meter that rewrites its line, the last state is kept."""
    with open(descriptor, "rb", buffering=0):
        size = os.fstat(descriptor).st_size  # a file of /proc has none, and may show us more than the job
        start = max(0, size - _TAIL_BYTES)
        data = os.pread(descriptor, size - start, start)
    lines = [line.rstrip(b"\r").rpartition(b"\r")[2] for line in data.removesuffix(b"\n").split(b"\n")]
    whole = lines[1:] if start and lines[1:] else lines
    return tidy(b"\n".join(whole[-most:])).decode().split("\n")[:-1] if data else []


def blocks_of_stream(stream: BinaryIO) -> Iterator[bytes]:
    """Yields blocks of whole lines from a file that may be a pipe."""
    while block := stream.read(limits.MIB):
        yield block + stream.readline(limits.LINE_BYTES)
