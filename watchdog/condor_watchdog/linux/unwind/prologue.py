"""The size of an x86-64 frame that is described by `rbp`, which /proc does not show of a waiting thread.

Unoptimised code has only such frames, as have whole distributions that keep frame pointers. A function that moves its
stack pointer by constants alone has a frame of one size, and its first instructions tell which.
"""

from __future__ import annotations

import re

_OPENING = re.compile(rb"\x55.{0,24}?\x48\x89\xe5", re.DOTALL)  # push rbp, and soon mov rbp, rsp
_RESERVING = re.compile(rb"\x48\x83\xec([\x00-\x7f])|\x48\x81\xec(...\x00)|\x48\x83\xc4(\x80)", re.DOTALL)  # sub rsp
_VARYING = re.compile(rb"[\x48\x4c]\x29[\xc4\xcc\xd4\xdc\xe4\xec\xf4\xfc]|\x48[\x81\x83]\xe4")  # by a register; and rsp
_PROBING = re.compile(rb"\x48\x81\xec\x00\x10\x00\x00\x48\x83\x0c\x24\x00")  # a page reserved, and touched
_PROLOGUE_BYTES = 96


def reserved_bytes(code: bytes, at: int) -> int | None:
    """Returns what a function has put below its saved registers `at` bytes into its `code`; None if uncertain."""
    opening = _OPENING.search(code, 0, _PROLOGUE_BYTES)
    if opening is None or _VARYING.search(code) or _PROBING.search(code, 0, _PROLOGUE_BYTES):
        return None
    found = _RESERVING.search(code, opening.end(), min(at, opening.end() + _PROLOGUE_BYTES))
    return int.from_bytes(b"".join(found.groups(b"")), "little") if found else 0


def call_distance(before: bytes) -> int | None:
    """Returns how far the direct call that ends these bytes leads."""
    return int.from_bytes(before[-4:], "little", signed=True) if before[-5:-4] == b"\xe8" else None


def ends_in_indirect_call(before: bytes) -> bool:
    return any(
        before[-length] == 0xFF and before[1 - length] >> 3 & 7 == 2 and _length(before[1 - length]) == length
        for length in (2, 3, 4, 6, 7)
        if length <= len(before)
    )


def _length(operand: int) -> int:
    """Returns the length of a call through a register or memory, by its ModRM byte."""
    mode, register = operand >> 6, operand & 7
    if mode == 3:
        return 2
    return 2 + (register == 4) + (4 if mode == 2 or (mode, register) == (0, 5) else mode)


def is_jump(code: bytes) -> bool:
    """Returns whether a function starts as a linker's stub for another does."""
    return code.removeprefix(b"\xf3\x0f\x1e\xfa").removeprefix(b"\xf2").startswith((b"\xff\x25", b"\xe9"))
