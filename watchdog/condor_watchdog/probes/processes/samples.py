"""The job's processes at one moment. These are stored, so a new field goes last and has a default."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple, Optional


class Process(NamedTuple):
    pid: int
    parent: int
    started: int  # ticks since boot; with the pid it tells a process from any other
    name: str
    state: str
    cpu: int
    child_cpu: int  # of the children that it has waited for
    faults: int
    child_faults: int
    ignores_children: int  # SIGCHLD is ignored, so their CPU is lost
    written: int  # bytes, its ended threads and children included; or DENIED


class Thread(NamedTuple):
    tid: int
    pid: int
    state: str
    runtime: int
    switches: int
    user: int
    system: int
    read: int  # bytes, or DENIED


@dataclass
class Holdings:
    """What the job's processes have open. Each value is a link under /proc that leads there."""

    files: dict[str, str] = field(default_factory=dict)  # open for writing, by path
    sockets: dict[str, str] = field(default_factory=dict)  # by inode
    folders: dict[str, str] = field(default_factory=dict)  # current folders, by path
    complete: bool = True


@dataclass
class JobSample:
    """The job's processes at one tick, oldest first."""

    processes: list[Process] = field(default_factory=list)
    threads: list[Thread] = field(default_factory=list)
    cgroup_cpu: Optional[float] = None  # seconds, where the job has a cgroup of its own
    holdings: Holdings = field(default_factory=Holdings)
    tcp: Optional[dict[str, int]] = field(default_factory=dict)  # payload by socket; None where it cannot be counted
    last_pid: int = 0  # the newest pid on the machine when the sample began
