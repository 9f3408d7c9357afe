"""What a job's threads wait for, as plain data."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

# Best first. A wait for something outside the job is a cause; a wait for another part of it is an effect.
RANKING = (
    "mount",
    "stopped",
    "lock",
    "named pipe",
    "full pipe",
    "peer",
    "input",  # from a terminal, a device or a named pipe, or from a pipe whose writer is outside the job or an orphan
    "mutex",  # whose owner is known
    "futex",
    "other",
    "socket",  # to another part of the job
    "pipe",  # from another part of the job
    "polling",
    "sleep",
    "filter",  # for its standard input, from another part of the job
    "events",
    "listening",
    "child",
    "running",
)


@dataclass
class Wait:
    pid: int
    tid: int
    state: str
    kind: str
    call: str = ""  # its name; empty where the kernel does not show it
    line: str = ""  # as strace would show it
    wchan: str = ""
    woken: bool = False  # it ran lately
    targets: int = 0  # how many descriptors it waits on
    # The rest is filled in only for a verdict.
    subject: str = ""  # the path of the file, terminal or mount
    mount_kind: str = ""
    peers: list[str] = field(default_factory=list)  # addresses
    holders: list[int] = field(default_factory=list)  # processes that have the lock or the other end; or the children
    owner: int = 0  # the thread that has the mutex

    def is_napping(self) -> bool:
        """A thread that polls may be caught awake."""
        return self.kind in ("polling", "sleep") or (self.kind == "running" and self.woken)


class Obstacle(NamedTuple):
    """Why a process that keeps trying may never succeed."""

    pid: int
    kind: str  # "locked" or "full"
    path: str
    holder: int  # of the lock, or 0


class Death(NamedTuple):
    """A child that nobody has waited for."""

    pid: int
    signal: int
    status: int


@dataclass
class Account:
    waits: list[Wait] = field(default_factory=list)  # unusual states first, then main threads, the oldest first
    names: dict[str, str] = field(default_factory=dict)  # of the job's programs and of holders outside it, by pid
    obstacles: list[Obstacle] = field(default_factory=list)
    deaths: list[Death] = field(default_factory=list)
    memory_kills: int = 0
    throttled_to: float = 0.0  # cores
