"""What a cgroup's limits have done to a process: throttling, and kills for memory. Both versions of cgroups."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator

from .mounts import is_inside, parse_mounts
from .proc import Proc

_WATCH_SECONDS = 0.25  # the usual period is 0.1 s


def throttled_to(proc: Proc, pid: int) -> float:
    """The cores that a limit holds the process's group to, if that limit bites; else 0."""
    for folder in _folders(proc, pid, "cpu"):
        words = _words(folder, "cpu.max") or _words(folder, "cpu.cfs_quota_us") + _words(folder, "cpu.cfs_period_us")
        if len(words) == 2 and words[0].isdigit() and (before := _count(folder, "cpu.stat", "nr_throttled")):
            time.sleep(_WATCH_SECONDS)
            now = _count(folder, "cpu.stat", "nr_throttled")
            if now > before or 2 * now >= _count(folder, "cpu.stat", "nr_periods"):
                return int(words[0]) / int(words[1])
    return 0.0


def memory_kills(proc: Proc, pid: int, parent: int) -> int:
    """How many processes the kernel has killed for memory in a group that the job has to itself."""
    shared = {*_folders(proc, parent, "memory"), *_folders(proc, os.getpid(), "memory")}
    own = [folder for folder in _folders(proc, pid, "memory") if folder not in shared]
    counts = (
        _count(folder, name, "oom_kill") for folder in own[:1] for name in ("memory.events", "memory.oom_control")
    )
    return max(counts, default=0)


def _folders(proc: Proc, pid: int, controller: str) -> Iterator[str]:
    """Its group and those above it, in each hierarchy that may have the controller."""
    mounts = parse_mounts(proc.read_all("self/mountinfo")).values()
    for line in os.fsdecode(proc.read_all(f"{pid}/cgroup")).splitlines():
        controllers, _, path = line.partition(":")[2].partition(":")
        for mount in mounts:
            first = mount.kind == "cgroup" and controller in os.path.basename(mount.point).split(",")
            fits = (first and controller in controllers.split(",")) or (mount.kind == "cgroup2" and not controllers)
            if fits and is_inside(path, mount.root):
                parts = path.removeprefix(mount.root).strip("/").split("/")
                yield from (os.path.join(mount.point, *parts[:depth]) for depth in range(len(parts), -1, -1))


def _count(folder: str, name: str, key: str) -> int:
    words = _words(folder, name)
    return int(dict(zip(words[::2], words[1::2])).get(key, 0))


def _words(folder: str, name: str) -> list[str]:
    try:
        with open(os.path.join(folder, name), encoding="ascii") as file:
            return file.read().split()
    except OSError:
        return []
