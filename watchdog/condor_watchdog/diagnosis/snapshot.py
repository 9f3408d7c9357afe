"""What a stuck job's threads wait for, as plain data, and all of it joined by thread."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import NamedTuple, Optional

from ..probes.processes.sample import Process
from ..probes.stacks.model import Frame, ProcessStacks, Stack
from ..probes.stacks.origin import package_of


class WaitKind(IntEnum):
    """Best first. A wait for something outside the job is a cause; a wait for another part of it is an effect."""

    MOUNT = auto()
    STOPPED = auto()
    LOCK = auto()
    NAMED_PIPE = auto()
    FULL_PIPE = auto()
    PEER = auto()
    INPUT = auto()  # from a terminal, device or named pipe, or a pipe whose writer is outside the job or an orphan
    MUTEX = auto()  # whose owner is known
    FUTEX = auto()
    OTHER = auto()
    SOCKET = auto()  # to another part of the job
    PIPE = auto()  # from another part of the job
    POLLING = auto()
    SLEEP = auto()
    FILTER = auto()  # for its standard input, from another part of the job
    EVENTS = auto()
    LISTENING = auto()
    IDLE_LOOP = auto()  # an event loop in a further thread, which only its own process could wake
    CHILD = auto()
    RUNNING = auto()


TRANSFERS = (WaitKind.FULL_PIPE, WaitKind.PIPE, WaitKind.FILTER, WaitKind.INPUT)


def is_terminal(target: str) -> bool:
    return target.startswith(("/dev/pts/", "/dev/tty", "/dev/console"))


@dataclass
class Wait:
    pid: int
    tid: int
    state: str
    kind: WaitKind
    call: str = ""  # its name; empty where the kernel does not show it
    line: str = ""  # as strace would show it
    wchan: str = ""
    woken: bool = False  # it ran lately
    targets: int = 0  # how many descriptors it waits on
    # The rest is filled in only for a verdict.
    subject: str = ""  # the path of the file, terminal or mount
    mount_kind: str = ""
    mount_device: str = ""
    peers: list[str] = field(default_factory=list)  # addresses, or the paths of Unix sockets
    holders: list[int] = field(default_factory=list)  # processes that have the lock or the other end; or the children
    peer_silent_for: Optional[float] = None  # seconds since a peer outside the job last sent anything
    owner: int = 0  # the thread that has the mutex
    forked_from: int = 0  # a process with more threads, where only a thread of this one could end the wait

    def reads_terminal(self) -> bool:
        return self.kind in TRANSFERS and is_terminal(self.subject)

    def reads_path(self) -> bool:
        """Returns whether it waits for input from a device or a named pipe that nobody else has open."""
        return self.kind is WaitKind.INPUT and self.subject.startswith("/") and self.holders in ([], [self.pid])

    def awaits_signals(self) -> bool:
        """Returns whether it is a thread that a runtime keeps only for signals."""
        return self.tid != self.pid and self.call in ("rt_sigtimedwait", "rt_sigsuspend")

    def is_napping(self) -> bool:
        """Returns whether the thread sleeps or polls. One that polls may be caught awake."""
        return self.kind in (WaitKind.POLLING, WaitKind.SLEEP) or (self.kind is WaitKind.RUNNING and self.woken)


class Obstacle(NamedTuple):
    """Why a process that keeps trying may never succeed."""

    pid: int
    kind: str  # "locked", "tried" for a lock whose file it does not keep open, or "full"
    path: str  # empty where the tried one was not seen
    holder: int  # of the lock, or 0


class DeadChild(NamedTuple):
    """A child that nobody has waited for."""

    pid: int
    signal: int
    status: int


@dataclass
class WaitReport:
    waits: list[Wait] = field(default_factory=list)  # unusual states first, then main threads, the oldest first
    names: dict[str, str] = field(default_factory=dict)  # of the job's programs and of holders outside it, by pid
    scripts: dict[str, str] = field(default_factory=dict)  # each interpreter with its script, if any, by pid
    obstacles: list[Obstacle] = field(default_factory=list)
    deaths: list[DeadChild] = field(default_factory=list)
    monitors: list[int] = field(default_factory=list)
    memory_kills: int = 0
    throttled_to: float = 0.0  # cores
    is_denied: bool = False  # the kernel hides the calls, and so the memory, of part of the job


class HangSnapshot:
    def __init__(self, processes: list[Process], report: WaitReport, stacks: Iterable[ProcessStacks] = ()) -> None:
        self.processes = {process.pid: process for process in processes}
        self.report = report
        self.waits = {wait.tid: wait for wait in report.waits}
        self.stacks = {each.pid: each for each in stacks}  # a later answer is the fuller one
        self._by_tid = {tid: stack for each in self.stacks.values() for stack in each.stacks for tid in stack.tids}

    def stack(self, wait: Wait) -> Stack:
        """Returns the thread's stack, which has no frames where none was read."""
        return self._by_tid.get(wait.tid) or Stack([wait.tid])

    def own_frame(self, wait: Wait) -> Frame | None:
        return self.stack(wait).own_frame()

    def process_name(self, pid: int) -> str:
        return self.report.names.get(str(pid), "")

    def ancestors(self, pid: int) -> list[int]:
        """Returns a process's ancestors within the job, the parent first."""
        found: list[int] = []
        while pid in self.processes and (pid := self.processes[pid].parent) in self.processes and pid not in found:
            found.append(pid)
        return found

    def place_of(self, wait: Wait) -> Frame | None:
        """Returns the thread's own frame; or under a bash script the deepest place of the job's code above it."""
        lineage = [self.stacks[pid] for pid in (wait.pid, *self.ancestors(wait.pid)) if pid in self.stacks]
        own = self.own_frame(wait)
        if not any(each.script for each in lineage):
            return own
        above = (it.script or (self.own_frame(self.waits[it.pid]) if it.pid in self.waits else None) for it in lineage)
        # A tool such as pip stands in for the job's own code only where no script of the job's runs it.
        return next((frame for frame in (own, *above) if frame and not package_of(frame)), own)

    def thread_name(self, pid: int, tid: int) -> str:
        return self.stacks[pid].names.get(str(tid), "") if pid in self.stacks else ""

    def runtime(self, pid: int) -> str:
        return self.stacks[pid].runtime if pid in self.stacks else ""

    def rank(self, pid: int) -> int:
        """Returns a process's rank, or -1 for one that is none, such as a child that has only inherited the number."""
        rank, parent = self._rank(pid), self.processes[pid].parent if pid in self.processes else 0
        return -1 if self._rank(parent) == rank and self.runtime(parent) == self.runtime(pid) != "" else rank

    def _rank(self, pid: int) -> int:
        return self.stacks[pid].rank if pid in self.stacks else -1
