"""Facts about what a thread waits for: who has a pipe's other end, who holds a lock, which mount a path is on."""

from __future__ import annotations

import struct
from collections.abc import Iterable
from functools import cached_property

from ..linux.address_space import program_name
from ..linux.locks import HeldLock, LockWait, parse_lock_waits
from ..linux.procfs import Proc, inner_id, parse_fields
from ..linux.sock_diag import Connection, UnixSocket, connections, unix_servers, unix_sockets
from ..probes.calls import WaitReader
from ..probes.helper import keep_alive
from ..probes.processes.sample import JobSample

_FUTEX_WAITS = (0, 9)
_NEVER = 1e9
_FLAGS_FIELD, _FORK_WITHOUT_EXEC = 6, 0x40  # of stat, after the name
_CONTENDED = 2  # a glibc mutex that has waiters


class WaitResolver:
    def __init__(self, proc: Proc, sample: JobSample) -> None:
        self.proc = proc
        self.processes = {process.pid: process for process in sample.processes}
        self.children: dict[int, list[int]] = {}
        for process in (each for each in sample.processes if each.state != "Z"):
            self.children.setdefault(process.parent, []).append(process.pid)
        self._threads = sample.threads
        self._sockets = set(map(int, sample.holdings.sockets))
        self.reader = WaitReader(proc)
        self._inner_ids: dict[int, dict[int, int]] = {}
        self._first = sample.processes[0].pid if sample.processes else 0

    def names(self, pids: Iterable[int]) -> dict[str, str]:
        names = {}
        for pid in set(pids):
            keep_alive()
            names[str(pid)] = program_name(self.proc, pid)
        return names

    def is_orphan(self, pid: int) -> bool:
        while pid in self.processes and pid != self._first:
            pid = self.processes[pid].parent
        return pid != self._first

    def other_end(self, target: str, writers: bool, beyond_job: bool = False) -> list[int]:
        """Returns the processes that hold a pipe for writing, or for reading."""
        holders = self._holders(target, beyond_job)
        return list(dict.fromkeys(pid for pid, number in holders if self.proc.is_for_writing(pid, number) == writers))

    def socket_end(self, pid: int, descriptor: int) -> list[int]:
        """Returns the job's processes that hold the other end of a connection."""
        link = self.proc.link(f"{pid}/fd/{descriptor}")
        if not link.startswith("socket:["):
            return []
        here, _, there = self.reader.decoder.target(pid, descriptor).removeprefix("TCP:[")[:-1].partition("->")
        if ends := there and self._job_connections.get(f"TCP:[{there}->{here}]"):
            return ends
        unix = self._unix_sockets.get(int(link[8:-1]))
        return [holder for holder, _ in self._holders(f"socket:[{unix.peer}]", False)] if unix else []

    def unix_server(self, pid: int, descriptor: int) -> str:
        """Returns the path of a Unix socket whose other end is outside the job, or nothing."""
        link = self.proc.link(f"{pid}/fd/{descriptor}")
        return self._unix_servers.get(int(link[8:-1]), "") if link.startswith("socket:[") else ""

    def forked_from(self, pid: int) -> int:
        """Returns the parent of a process that is a mere fork of it and has fewer threads, or 0."""
        child = self.proc.find(pid)
        parent = child and self.proc.find(child.parent)
        is_fork = (self.proc.stat_field(pid, _FLAGS_FIELD) or 0) & _FORK_WITHOUT_EXEC
        return parent.pid if child and parent and is_fork and child.threads < parent.threads else 0

    def silence_of_peers(self, pid: int, descriptors: list[int]) -> float | None:
        """Returns the seconds since the latest data on these connections; None where the kernel does not tell."""
        links = {self.proc.link(f"{pid}/fd/{number}") for number in descriptors}
        found = [each for each in self._connections if f"socket:[{each.inode}]" in links]
        return min((each.since_received if each.received else _NEVER for each in found), default=None)

    def mutex_owner(self, pid: int, arguments: list[int]) -> int:
        """Returns the thread that has the glibc mutex behind a futex call; 0 if it is no such call."""
        if not arguments or arguments[1] & 127 not in _FUTEX_WAITS or arguments[2] % 2**32 != _CONTENDED:
            return 0
        state, _, owner, users = struct.unpack("iiii", self.proc.memory(pid, arguments[0], 16).ljust(16, b"\0"))
        if pid not in self._inner_ids:  # a mutex has the id from the process's own pid namespace
            tids = (each.tid for each in self._threads if each.pid == pid)
            self._inner_ids[pid] = {inner_id(self.proc, pid, tid): tid for tid in tids}
        return self._inner_ids[pid].get(owner, 0) if state == _CONTENDED and users > 0 else 0

    def holds_lock(self, pid: int, descriptor: int, lock: HeldLock) -> bool:
        """Returns whether the descriptor has the lock. An inherited one is listed under the process that took it."""
        lines = self.proc.read_all(f"{pid}/fdinfo/{descriptor}").split(b"\n")
        return any(line.startswith(b"lock:") and b" %d " % lock.holder in line for line in lines)

    def lock_wait(self, pid: int, descriptor: int | None) -> tuple[str, int] | None:
        """Returns the file that a process waits to lock, and the holder's pid or 0; None if it waits for no lock."""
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
        """Returns a lock's holder. /proc/locks names who took it, and after `flock 9` in a shell that one has ended."""
        if listed > 0 and self.proc.find(listed):
            return listed
        for beyond_job in (False, True):
            for pid, number in self._holders(path, beyond_job):
                if b"lock" in self._info(pid, number) and pid != waiter:
                    return pid
        return max(listed, 0)

    def _info(self, pid: int, descriptor: int) -> dict[bytes, bytes]:
        return parse_fields(self.proc.read_all(f"{pid}/fdinfo/{descriptor}"))

    def _holders(self, target: str, beyond_job: bool) -> list[tuple[int, int]]:
        return (self._machine_descriptors if beyond_job else self._job_descriptors).get(target, [])

    @cached_property
    def _lock_waits(self) -> list[LockWait]:
        return parse_lock_waits(self.proc.read_all("locks"))

    @cached_property
    def _connections(self) -> list[Connection]:
        try:
            return connections(self._sockets)
        except OSError:
            return []

    @cached_property
    def _unix_sockets(self) -> dict[int, UnixSocket]:
        return unix_sockets()

    @cached_property
    def _unix_servers(self) -> dict[int, str]:
        return unix_servers(self._sockets, self._unix_sockets)

    @cached_property
    def _job_connections(self) -> dict[str, list[int]]:
        connections: dict[str, list[int]] = {}
        for link, holders in self._job_descriptors.items():
            if link.startswith("socket:"):
                keep_alive()
                connections[self.reader.decoder.target(*holders[0])] = [pid for pid, _ in holders]
        return connections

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
