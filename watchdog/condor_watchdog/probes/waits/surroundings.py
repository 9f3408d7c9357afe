"""Facts about what a thread waits for: who has a pipe's other end, who holds a lock, which mount a path is on."""

from __future__ import annotations

from functools import cached_property

from ...linux.locks import LockWait, parse_lock_waits
from ...linux.mounts import Mount, mount_of, parse_mounts
from ...linux.proc import Proc, parse_fields
from ..helper import keep_alive
from ..processes.samples import JobSample
from .facts import Who


class Surroundings:
    def __init__(self, proc: Proc, sample: JobSample) -> None:
        self.proc = proc
        self.processes = {process.pid: process for process in sample.processes}
        self.parents = {process.parent for process in sample.processes if process.state != "Z"}
        self._first = sample.processes[0].pid if sample.processes else 0

    def who(self, pid: int) -> Who:
        process = self.processes.get(pid) or self.proc.find(pid)
        return Who(pid, process.name if process else "")

    def is_orphan(self, pid: int) -> bool:
        while pid in self.processes and pid != self._first:
            pid = self.processes[pid].parent
        return pid != self._first

    def other_end(self, target: str, writers: bool, beyond_job: bool = False) -> list[int]:
        """The processes that hold a pipe for writing, or for reading."""
        holders = self._holders(target, beyond_job)
        return list(dict.fromkeys(pid for pid, number in holders if self.proc.is_for_writing(pid, number) == writers))

    def lock_wait(self, pid: int, descriptor: int | None) -> tuple[str, int] | None:
        """The file that a process waits to lock, and the holder's pid or 0; None where /proc/locks shows no wait."""
        for wait in self._lock_waits:
            if wait.waiter in (pid, -1):
                numbers = [descriptor] if descriptor is not None else list(self.proc.descriptors(pid))
                for number in numbers:
                    inode = self._info(pid, number).get(b"ino")
                    if inode == b"%d" % wait.inode or (wait.waiter == pid and descriptor is not None):
                        return self.proc.link(f"{pid}/fd/{number}"), wait.holder
                if wait.waiter == pid:
                    return "", wait.holder
        return None

    def lock_holder(self, path: str, listed: int, waiter: int) -> int:
        """/proc/locks names who took a lock. After `flock 9` in a shell that one has ended, and another holds it."""
        if listed > 0 and self.proc.find(listed):
            return listed
        for beyond_job in (False, True):
            for pid, number in self._holders(path, beyond_job):
                if b"lock" in self._info(pid, number) and pid != waiter:
                    return pid
        return max(listed, 0)

    def mount(self, pid: int, paths: list[str]) -> Mount | None:
        """The first mount under these paths that is not local, else the first one."""
        mounts = parse_mounts(self.proc.read_all(f"{pid}/mountinfo"))
        found = [mount for path in paths if path.startswith("/") and (mount := mount_of(path, mounts))]
        return next((mount for mount in found if not mount.is_local()), found[0] if found else None)

    def _info(self, pid: int, descriptor: int) -> dict[bytes, bytes]:
        return parse_fields(self.proc.read_all(f"{pid}/fdinfo/{descriptor}"))

    def _holders(self, target: str, beyond_job: bool) -> list[tuple[int, int]]:
        return (self._machine_descriptors if beyond_job else self._job_descriptors).get(target, [])

    @cached_property
    def _lock_waits(self) -> list[LockWait]:
        return parse_lock_waits(self.proc.read_all("locks"))

    @cached_property
    def _job_descriptors(self) -> dict[str, list[tuple[int, int]]]:
        return self._index(list(self.processes))

    @cached_property
    def _machine_descriptors(self) -> dict[str, list[tuple[int, int]]]:
        return self._index(self.proc.numbers())

    def _index(self, pids: list[int]) -> dict[str, list[tuple[int, int]]]:
        index: dict[str, list[tuple[int, int]]] = {}
        for pid in pids:
            keep_alive()
            for number, target in self.proc.descriptors(pid).items():
                index.setdefault(target, []).append((pid, number))
        return index
