"""Our own child processes: their memory limit and descriptors, and finding and ending them."""

from __future__ import annotations

import ctypes
import os
import resource
from collections.abc import Iterable
from contextlib import suppress

from .. import limits
from .procfs import Proc, Stat

_PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """From now on a descendant whose parent ends becomes our child, and not that of init."""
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
    """Returns whether the process still runs, and no other has taken over its pid."""
    now = Proc().find(process.pid)
    return now is not None and now.started == process.started and not now.has_ended()


def signal_all(processes: Iterable[Stat], number: int) -> None:
    for process in filter(is_alive, processes):
        with suppress(OSError):
            os.kill(process.pid, number)


def limit_memory(size: int = limits.MEMORY_BYTES) -> None:
    """Limits what this process and its children may allocate. Files that are mapped do not count."""
    hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
    resource.setrlimit(resource.RLIMIT_DATA, (size if hard == resource.RLIM_INFINITY else min(size, hard), hard))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # C++ aborts when memory runs out


def lift_memory_limit() -> None:
    hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
    resource.setrlimit(resource.RLIMIT_DATA, (hard, hard))


def keep_descriptors(*kept: int) -> None:
    """Closes all others, in a child. A standard one gets /dev/null, or the next file would take its place."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in sorted({0, 1, 2, *Proc().numbers("self/fd")}.difference(kept)):
        if descriptor <= 2:
            os.dup2(nowhere, descriptor)
        else:
            os.closerange(descriptor, descriptor + 1)
