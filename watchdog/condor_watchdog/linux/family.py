"""Finds and signals processes that we started ourselves, with no library. The hook never signals a job."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress

from .proc import Proc, Stat

_PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """From now on a descendant whose parent ends becomes our child, and not that of init."""
    import ctypes

    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def descendants(pid: int) -> list[Stat]:
    proc = Proc()
    children: dict[int, list[Stat]] = {}
    for process in filter(None, map(proc.find, proc.numbers())):
        children.setdefault(process.parent, []).append(process)
    found = children.pop(pid, [])
    for process in found:
        found += children.pop(process.pid, [])
    return found


def is_alive(process: Stat) -> bool:
    """False too where another process has taken over its pid."""
    now = Proc().find(process.pid)
    return now is not None and now.started == process.started and not now.has_ended()


def signal_all(processes: Iterable[Stat], number: int) -> None:
    for process in filter(is_alive, processes):
        with suppress(OSError):
            os.kill(process.pid, number)
