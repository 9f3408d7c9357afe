"""Makes plain lines of what a program has printed."""

from __future__ import annotations

import re

from ...decoding import decode

_TERMINAL_CODES = rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-~])"
_BYTE_ORDER_MARKS = (b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")


def tidy(block: bytes) -> bytes:
    """UTF-8 lines that end in a newline, without colour codes or NUL bytes."""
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
        block = _as_utf8(block)
    return block if block.endswith(b"\n") else block + b"\n"


def _as_utf8(block: bytes) -> bytes:
    """RE2's dot matches no byte that is not UTF-8. Programs that share a log may differ in their encoding."""
    if _is_utf8(block):
        return block
    lines = block.split(b"\n")
    foreign = [index for index, line in enumerate(lines) if not _is_utf8(line)]
    for index, text in zip(foreign, decode(b"\n".join(lines[index] for index in foreign)).split("\n")):
        lines[index] = text.encode()
    return b"\n".join(lines)


def _is_utf8(data: bytes) -> bool:
    return len(data.decode(errors="ignore").encode()) == len(data)
