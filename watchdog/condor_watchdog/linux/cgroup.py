"""A job's cgroup, of either version: its CPU and processes, its freezer, and what its limits have done."""

from __future__ import annotations

import os
import time
from typing import NamedTuple

from .. import limits
from .mounts import is_inside, parse_mounts
from .procfs import Proc, Stat

_WATCH_SECONDS = 0.25  # the usual period is 0.1 s


class Cgroup(NamedTuple):
    cpu: float  # seconds
    pids: list[int]


def parse_membership(data: bytes, controller: str = "cpuacct") -> dict[str, str]:
    """Returns the path in each hierarchy with that controller, by its kind; version 1 first, as for HTCondor."""
    entries = [line.split(":", 2) for line in os.fsdecode(data).split("\n") if line.count(":") >= 2]
    first = [("cgroup", path) for _, controllers, path in entries if controller in controllers.split(",")]
    return dict(first + [("cgroup2", path) for number, _, path in entries if number == "0"])


def find_folders(proc: Proc, pid: int | str, controller: str) -> dict[str, str]:
    """Returns the kind of hierarchy for each folder at which a process's group with that controller may show."""
    membership = parse_membership(proc.read_all(f"{pid}/cgroup"), controller)
    mounts = parse_mounts(proc.read_all("self/mountinfo")).values() if membership else ()
    return {
        os.path.normpath(f"{mount.point}/{os.path.relpath(path, mount.root)}"): kind
        for kind, path in membership.items()
        for mount in mounts
        if mount.kind == kind and is_inside(path, mount.root)
    }


def _own_folders(proc: Proc, pid: int, others: tuple[int | str, ...], controller: str) -> dict[str, str]:
    """Returns those of a process's folders that none of the others is in or below."""
    if proc.read_all(f"{pid}/cgroup") in (proc.read_all(f"{other}/cgroup") for other in others):
        return {}
    shared = [folder for other in others for folder in find_folders(proc, other, controller)]
    folders = find_folders(proc, pid, controller).items()
    return {folder: kind for folder, kind in folders if not any(is_inside(each, folder) for each in shared)}


def separate_cgroup(proc: Proc, job: Stat) -> Cgroup | None:
    """Returns the cgroup of the job's first process, unless its parent or the hook is in there too."""
    for folder, kind in _own_folders(proc, job.pid, ("self", job.parent), "cpuacct").items():
        # A version 1 hierarchy of another controller has no such file, nor has a group that was just removed.
        if kind == "cgroup2" and "usage_usec" in _words(folder, "cpu.stat"):
            cpu = _count(folder, "cpu.stat", "usage_usec") / 1e6
        elif usage := _words(folder, "cpuacct.usage"):
            cpu = int(usage[0]) / 1e9
        else:
            continue
        groups = zip(range(limits.CGROUPS), os.walk(folder))
        return Cgroup(cpu, [int(word) for _, (group, _, _) in groups for word in _words(group, "cgroup.procs")])
    return None


def is_frozen(proc: Proc, pid: int) -> bool:
    """Returns whether the cgroup is frozen, as a batch system or a runtime can do without HTCondor's knowing."""
    if proc.read_all(f"{pid}/wchan") in (b"do_freezer_trap", b"__refrigerator"):
        return True
    # Since Linux 6.1 version 1 leaves a sleeping thread where it is.
    return any(
        _count(folder, "cgroup.events", "frozen") or _words(folder, "freezer.state") in (["FROZEN"], ["FREEZING"])
        for folder in _own_folders(proc, pid, ("self",), "freezer")
    )


def throttled_to(proc: Proc, pid: int) -> float:
    """Returns the cores that a limit holds the process's group to, if that limit bites; else 0."""
    own = find_folders(proc, pid, "cpu")
    for folder in (each.rsplit("/", levels)[0] for each in own for levels in range(each.count("/"))):
        words = _words(folder, "cpu.max") or _words(folder, "cpu.cfs_quota_us") + _words(folder, "cpu.cfs_period_us")
        if len(words) == 2 and words[0].isdigit() and (before := _count(folder, "cpu.stat", "nr_throttled")):
            time.sleep(_WATCH_SECONDS)
            now = _count(folder, "cpu.stat", "nr_throttled")
            if now > before or 2 * now >= _count(folder, "cpu.stat", "nr_periods"):
                return int(words[0]) / int(words[1])
    return 0.0


def memory_kills(proc: Proc, pid: int, parent: int) -> int:
    """Returns how many processes the kernel has killed for memory in a group that the job has to itself."""
    own = _own_folders(proc, pid, ("self", parent), "memory")
    counts = (_count(folder, name, "oom_kill") for folder in own for name in ("memory.events", "memory.oom_control"))
    return max(counts, default=0)


def _count(folder: str, name: str, key: str) -> int:
    words = _words(folder, name)
    return int(dict(zip(words[::2], words[1::2])).get(key, 0))


def _words(folder: str, name: str) -> list[str]:
    try:
        with open(f"{folder}/{name}", encoding="ascii") as file:
            return file.read().split()
    except OSError:
        return []
