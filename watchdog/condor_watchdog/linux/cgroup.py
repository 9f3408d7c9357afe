"""The job's own cgroup, which accounts for orphans and for children that nobody waits for."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import NamedTuple

from .. import limits
from .mounts import is_inside, parse_mounts
from .proc import Proc, Stat


class Cgroup(NamedTuple):
    cpu: float  # seconds
    pids: list[int]


def parse_membership(data: bytes, controller: str = "cpuacct") -> dict[str, str]:
    """The path in each hierarchy with that controller, by the kind of its mount; version 1 first, as for HTCondor."""
    entries = [line.split(":", 2) for line in os.fsdecode(data).split("\n") if line.count(":") >= 2]
    first = [("cgroup", path) for _, controllers, path in entries if controller in controllers.split(",")]
    return dict(first + [("cgroup2", path) for number, _, path in entries if number == "0"])


def separate_cgroup(proc: Proc, job: Stat) -> Cgroup | None:
    """The cgroup of the job's first process, unless its parent or the hook is in there too."""
    theirs = parse_membership(proc.read_all(f"{job.pid}/cgroup"))
    ours = parse_membership(proc.read_all("self/cgroup"))
    for kind, path in theirs.items():
        if is_inside(ours.get(kind, path), path):
            continue
        if is_inside(parse_membership(proc.read_all(f"{job.parent}/cgroup")).get(kind, "/"), path):
            continue
        for folder in _folders(proc, kind, path):
            try:
                return _read(kind, folder)
            except (OSError, ValueError):
                continue  # a version 1 hierarchy of another controller, or a group just removed
    return None


def is_frozen(proc: Proc, pid: int) -> bool:
    """A batch system or a container's runtime can freeze a cgroup without HTCondor's knowing."""
    if proc.read_all(f"{pid}/wchan") in (b"do_freezer_trap", b"__refrigerator"):
        return True
    # Since Linux 6.1 version 1 leaves a sleeping thread where it is.
    ours = parse_membership(proc.read_all("self/cgroup"), "freezer")
    for kind, path in parse_membership(proc.read_all(f"{pid}/cgroup"), "freezer").items():
        for folder in _folders(proc, kind, path) if ours.get(kind) != path else []:
            with suppress(OSError):
                words = _words(folder, "cgroup.events" if kind == "cgroup2" else "freezer.state")
                if words in (["FROZEN"], ["FREEZING"]) or ("frozen", "1") in zip(words, words[1:]):
                    return True
    return False


def _folders(proc: Proc, kind: str, path: str) -> list[str]:
    """Where a group may show."""
    mounts = parse_mounts(proc.read_all("self/mountinfo")).values()
    return [
        f"{each.point}/{os.path.relpath(path, each.root)}"
        for each in mounts
        if each.kind == kind and is_inside(path, each.root)
    ]


def _read(kind: str, folder: str) -> Cgroup:
    if kind == "cgroup2":
        words = _words(folder, "cpu.stat")
        cpu = int(words[words.index("usage_usec") + 1]) / 1e6
    else:
        cpu = int("".join(_words(folder, "cpuacct.usage"))) / 1e9
    groups = zip(range(limits.CGROUPS), os.walk(folder))
    return Cgroup(cpu, [int(word) for _, (group, _, _) in groups for word in _words(group, "cgroup.procs")])


def _words(folder: str, name: str) -> list[str]:
    with open(f"{folder}/{name}", encoding="ascii") as file:
        return file.read().split()
