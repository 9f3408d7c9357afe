"""Who holds and who waits for file locks, from /proc/locks."""

from __future__ import annotations

import os
from typing import NamedTuple


class LockWait(NamedTuple):
    waiter: int  # -1 for a lock of an open file description, here and below
    holder: int
    inode: int


class HeldLock(NamedTuple):
    holder: int
    device: int
    inode: int
    exclusive: bool


def parse_held_locks(data: bytes) -> list[HeldLock]:
    held = []
    for words in (line.split() for line in data.split(b"\n") if b"->" not in line):
        try:
            major, minor, inode = words[5].split(b":")
            device = os.makedev(int(major, 16), int(minor, 16))
            held.append(HeldLock(int(words[4]), device, int(inode), words[3] == b"WRITE"))
        except (IndexError, ValueError, OverflowError):
            continue
    return held


def parse_lock_waits(data: bytes) -> list[LockWait]:
    """Returns who waits for whom. A waiter's line has an arrow, and follows the line of the lock that it waits for."""
    waits = []
    holder = 0
    for line in data.split(b"\n"):
        words = [word for word in line.split() if word != b"->"]
        try:
            pid, inode = int(words[4]), int(words[5].rpartition(b":")[2])
        except (IndexError, ValueError):
            continue
        if b"->" in line:
            waits.append(LockWait(pid, holder, inode))
        else:
            holder = pid
    return waits
