"""Where the CPU of one interval went, more finely than /proc's ticks of 10 ms would tell."""

from __future__ import annotations

from collections.abc import Collection

from ...linux.proc import TICKS_PER_SECOND
from ..processes.activity import has_run
from ..processes.samples import JobSample

_ROUNDING = 2 / TICKS_PER_SECOND


class Usage:
    def __init__(self, before: JobSample, after: JobSample) -> None:
        earlier = {thread.tid: thread for thread in before.threads}
        self.pids: dict[int, int] = {}  # of the threads that ran
        self.seconds: dict[int, float] = {}
        for thread in after.threads:
            if has_run(old := earlier.get(thread.tid), thread):
                ticks = thread.user + thread.system - (old.user + old.system if old else 0)
                exact = (thread.runtime - (old.runtime if old else 0)) / 1e9  # next to nothing without schedstat
                self.pids[thread.tid] = thread.pid
                self.seconds[thread.tid] = max(0, exact, ticks / TICKS_PER_SECOND - _ROUNDING)
        self._before, self._after = before, after

    def of(self, tids: Collection[int]) -> float:
        return sum(self.seconds.get(tid, 0) for tid in tids)

    def outside(self, pids: Collection[int]) -> float:
        """Of all other processes, and of everybody's children that have ended."""
        earlier = {(process.pid, process.started): process for process in self._before.processes}
        own = children = 0
        for process in self._after.processes:
            old = earlier.get((process.pid, process.started))
            children += process.child_cpu - (old.child_cpu if old else 0)
            own += 0 if process.pid in pids else process.cpu - (old.cpu if old else 0)
        threads = self.of([tid for tid, pid in self.pids.items() if pid not in pids])
        return max(threads, own / TICKS_PER_SECOND - _ROUNDING) + children / TICKS_PER_SECOND

    def used_tcp(self) -> bool:
        known = self._before.tcp or {}
        return any(total > known.get(socket, 0) for socket, total in (self._after.tcp or {}).items())
