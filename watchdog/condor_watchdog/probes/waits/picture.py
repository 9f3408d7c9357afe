"""All that was seen of a stuck job, joined by thread."""

from __future__ import annotations

from collections.abc import Iterable

from ..processes.samples import Process
from ..stacks.model import Frame, ProcessStacks, Stack
from .facts import Account, Wait


class Picture:
    def __init__(self, processes: list[Process], account: Account, stacks: Iterable[ProcessStacks] = ()) -> None:
        self.processes = {process.pid: process for process in processes}
        self.account = account
        self.waits = {wait.tid: wait for wait in account.waits}
        self.stacks = {each.pid: each for each in stacks}  # a later answer is the fuller one
        self._by_tid = {tid: stack for each in self.stacks.values() for stack in each.stacks for tid in stack.tids}

    def stack(self, wait: Wait) -> Stack:
        """Without frames where none was read."""
        return self._by_tid.get(wait.tid) or Stack([wait.tid])

    def own_frame(self, wait: Wait) -> Frame | None:
        return self.stack(wait).own_frame()

    def process_name(self, pid: int) -> str:
        return self.account.names.get(str(pid), "")

    def thread_name(self, pid: int, tid: int) -> str:
        return self.stacks[pid].names.get(str(tid), "") if pid in self.stacks else ""

    def runtime(self, pid: int) -> str:
        return self.stacks[pid].runtime if pid in self.stacks else ""

    def rank(self, pid: int) -> int:
        """Negative for a process that is none, such as a rank's child that has only inherited the number."""
        rank, parent = self._rank(pid), self.processes[pid].parent if pid in self.processes else 0
        return -1 if self._rank(parent) == rank and self.runtime(parent) == self.runtime(pid) != "" else rank

    def _rank(self, pid: int) -> int:
        return self.stacks[pid].rank if pid in self.stacks else -1
