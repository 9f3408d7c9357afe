"""What may be in a job's way that its calls do not show: a lock that it only tries, a full disk, a dead worker."""

from __future__ import annotations

import os
import signal
import stat
import time
from collections.abc import Iterator
from contextlib import suppress

from ..linux.locks import HeldLock, parse_held_locks
from ..linux.mounts import is_full
from ..linux.procfs import Proc
from ..probes.helper import keep_alive
from ..probes.processes.sample import Process
from .resolver import WaitResolver
from .snapshot import DeadChild, Obstacle, Wait, WaitKind

_MOST_PROCESSES = 100
_MOST_FILES = 200  # of one process
_MOST_DEATHS = 20
_PROCESSOR_FIELD, _EXIT_CODE_FIELD = 36, 49  # of stat, after the name
_TRIES_SECONDS = 1
_FULL_DEVICE = os.makedev(1, 7)


def find_deaths(proc: Proc, processes: list[Process]) -> list[DeadChild]:
    """Returns the children that have died, kills first. The kernel keeps an end only until the parent asks for it."""
    deaths = []
    for process in (each for each in processes if each.state == "Z"):
        code = proc.stat_field(process.pid, _EXIT_CODE_FIELD)
        if code and code & 127 != signal.SIGPIPE:
            deaths.append(DeadChild(process.pid, code & 127, code >> 8))
    return sorted(deaths, key=lambda death: not death.signal)[:_MOST_DEATHS]


def find_obstacles(resolver: WaitResolver, waits: list[Wait]) -> list[Obstacle]:
    """Returns what is in the way of the processes that poll. This asks file systems, and so may never return."""
    if any(wait.kind is WaitKind.MOUNT for wait in waits):
        return []
    locks: dict[int, list[HeldLock]] = {}
    for lock in parse_held_locks(resolver.proc.read_all("locks")):
        locks.setdefault(lock.inode, []).append(lock)
    pollers = dict.fromkeys(wait.pid for wait in waits if wait.is_napping())
    found = (next(_obstacles(resolver, pid, locks), None) for pid in list(pollers)[:_MOST_PROCESSES])
    return [obstacle for obstacle in found if obstacle]


def find_tried_lock(resolver: WaitResolver, pid: int) -> Obstacle:
    """Returns a lock whose file is open only during a try, by watching the process's lowest free descriptor."""
    proc, deadline = resolver.proc, time.monotonic() + _TRIES_SECONDS
    taken = proc.descriptors(pid)
    link = f"{pid}/fd/{min(set(range(len(taken) + 1)) - taken.keys())}"
    with suppress(OSError):  # on its own core we would never run during a try
        os.sched_setaffinity(0, os.sched_getaffinity(0) - {proc.stat_field(pid, _PROCESSOR_FIELD)})
    while time.monotonic() < deadline:
        if (path := proc.link(link)).startswith("/"):
            holder = resolver.lock_holder(path, 0, pid)
            if holder or "lock" in os.path.basename(path).lower():  # its holder may be on another machine
                return Obstacle(pid, "tried", path, holder)
    return Obstacle(pid, "tried", "", 0)


def _obstacles(resolver: WaitResolver, pid: int, locks: dict[int, list[HeldLock]]) -> Iterator[Obstacle]:
    proc = resolver.proc
    files = [(number, path) for number, path in proc.descriptors(pid).items() if path.startswith("/")]
    for number, path in sorted(files, key=lambda file: file[0] <= 2)[:_MOST_FILES]:  # its own files before its output
        keep_alive()
        link, writes = f"{proc.root}/{pid}/fd/{number}", proc.is_for_writing(pid, number)
        with suppress(OSError):
            status = os.stat(link)
            for lock in locks.get(status.st_ino, []):
                if (writes or lock.exclusive) and lock.holder != pid and not resolver.holds_lock(pid, number, lock):
                    holder = resolver.lock_holder(path, lock.holder, pid)
                    # Overlay and btrfs number their devices in two ways.
                    if lock.device == status.st_dev or path in proc.descriptors(holder).values():
                        yield Obstacle(pid, "locked", path, holder)
            is_file = stat.S_ISREG(status.st_mode)
            if writes and (is_full(os.statvfs(link)) if is_file else status.st_rdev == _FULL_DEVICE):
                yield Obstacle(pid, "full", path, 0)
    with suppress(OSError):  # it may open its file anew for each try
        if is_full(os.statvfs(f"{proc.root}/{pid}/cwd")):
            yield Obstacle(pid, "full", proc.link(f"{pid}/cwd"), 0)
