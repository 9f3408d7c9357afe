"""Finds all of the job's processes and reads their counters: its CPU, its I/O, and which threads have run."""

from __future__ import annotations

import os
import time

from ... import limits
from ...linux.cgroup import separate_cgroup
from ...linux.orphans import OrphanMatcher, pids_since
from ...linux.procfs import DENIED, Denied, Gone, Io, Proc, Stat, exists
from ...storage.folder import StateFolder
from ..helper import NoAnswer, ask_helper
from ..network.flows import count_tcp
from .open_files import read_open_files, socket_owners
from .sample import JobSample, Process, Thread
from .usage import has_run

# The kernel keeps 15 characters of a thread's name.
_JVM_SERVICES = (
    "VM Thread", "VM Periodic Tas", "C1 CompilerThre", "C2 CompilerThre", "Service Thread", "Sweeper thread",
    "Monitor Deflati", "Notification Th", "G1 ", "GC Thread#", "GC task thread#", "ParGC Thread#", "Gang worker#",
    "CMS ", "ZWorker", "ZDriver", "ZDirector", "ZStat", "Shenandoah ", "Reference Handl", "Finalizer",
)  # fmt: skip


class PartlyHidden(Exception):
    """Only part of the job could be seen."""


def sample_job(
    proc: Proc,
    first: Stat,
    scratch: str,
    folder: StateFolder,
    before: JobSample | None,
    search_all: bool = False,
    contained: bool = False,
) -> JobSample:
    """Returns the tree under the job's first process, its cgroup, and its orphans that are new since `before`."""
    earlier = before or JobSample(last_pid=first.pid)
    sample = JobSample(last_pid=proc.last_pid())
    walk = _Walk(proc, earlier)
    # Youngest first: once a child is found gone, its parent's counters include it.
    for known in reversed(earlier.processes):
        walk.add(known.pid, known.started)
    walk.add(first.pid, first.started)
    if contained:
        walk.keep_to_container(first.pid, set())
    matcher = OrphanMatcher(proc, first, scratch)
    cgroup = separate_cgroup(proc, first)
    if cgroup:
        others = [stat for pid in cgroup.pids if pid not in walk.processes and (stat := proc.find(pid))]
        neighbours = set(cgroup.pids)
        if not any(matcher.is_stranger(other, neighbours) for other in others):
            sample.cgroup_cpu = cgroup.cpu
            for other in others:
                walk.add(other.pid, other.started)
    candidates = proc.numbers() if search_all else pids_since(proc, earlier.last_pid, sample.last_pid)
    certain = set(walk.processes)
    _add_orphans(walk, matcher, candidates, first, folder)
    if contained:  # one that the next tick would drop again would pass for a child that came and went
        walk.keep_to_container(first.pid, certain)
    sample.processes = sorted(walk.processes.values(), key=lambda process: (process.started, process.pid))
    sample.threads = walk.threads
    sample.holdings = read_open_files(proc, set(walk.processes), walk.active, earlier.holdings)
    pids = {first.pid, *socket_owners(sample.holdings), *(each.pid for each in sample.processes[-1:])}
    if sample.holdings.misses_sockets:
        sample.tcp = None
    else:
        sample.tcp, sample.flows, sample.peers = count_tcp(proc, set(map(int, sample.holdings.sockets)), pids)
    return sample


def _add_orphans(walk: _Walk, matcher: OrphanMatcher, pids: list[int], first: Stat, folder: StateFolder) -> None:
    found = (walk.proc.find(pid) for pid in pids if pid not in walk.processes and pid != walk.own_pid)
    younger = sorted((stat for stat in found if stat and stat.started >= first.started), key=lambda stat: stat.started)
    possible = []
    for stat in younger:
        if stat.parent in walk.processes or matcher.is_obvious(stat):
            walk.add(stat.pid, stat.started)
        elif matcher.is_possible(stat):
            possible.append(stat.pid)
    if not possible:
        return
    try:
        marked = set(ask_helper(folder, "orphans", list[int], lambda: matcher.marked(possible)))
    except NoAnswer as why:
        raise PartlyHidden(f"the search for the job's orphans failed: {why}") from None
    for stat in younger:
        if stat.pid in marked or stat.parent in walk.processes:
            walk.add(stat.pid, stat.started)


class _Walk:
    """Reads processes and their descendants. Of a thread that has not run, little needs reading again."""

    def __init__(self, proc: Proc, earlier: JobSample) -> None:
        self.proc = proc
        self.own_pid = os.getpid()
        self.processes: dict[int, Process] = {}
        self.threads: list[Thread] = []
        self.active: set[int] = set()
        self._old_processes = {process.pid: process for process in earlier.processes}
        self._old_threads = {thread.tid: thread for thread in earlier.threads}
        self._deadline = time.monotonic() + limits.SAMPLE_SECONDS

    def add(self, root: int, started: int) -> None:
        pending = [root]
        while pending:
            pid = pending.pop()
            if pid in self.processes or pid == self.own_pid:
                continue
            try:
                stat = self.proc.stat(pid)
                if pid != root or stat.started == started:
                    pending += self._read(stat)
            except Gone:
                if exists(pid) and self.proc.find(pid) is None and exists(pid):
                    raise PartlyHidden(f"/proc hides pid {pid}") from None
            except Denied:
                raise PartlyHidden(f"the kernel denies the /proc files of pid {pid}") from None

    def keep_to_container(self, first: int, certain: set[int]) -> None:
        """The job can write any pid into the state. An orphan is its own only if it shares its container's mounts."""
        tree = {first}
        for process in sorted(self.processes.values(), key=lambda each: (each.started, each.pid)):
            tree.update([process.pid] if process.parent in tree else [])
        if others := self.processes.keys() - tree - certain:
            mounts = {self.proc.link(f"{pid}/ns/mnt") for pid in tree} - {"", self.proc.link("self/ns/mnt")}
            for pid in (each for each in others if self.proc.link(f"{each}/ns/mnt") not in mounts):
                del self.processes[pid]
            self.threads = [thread for thread in self.threads if thread.pid in self.processes]
            self.active &= self.processes.keys()

    def _read(self, stat: Stat) -> list[int]:
        """Returns the children that may be new."""
        pid = stat.pid
        if len(self.threads) + stat.threads > limits.THREADS:
            raise PartlyHidden(f"the job has more than {limits.THREADS} threads")
        old = self._old_processes.get(pid)
        if old and old.started != stat.started:
            old = None
        children: list[int] = []
        for tid in [pid] if stat.threads == 1 else self.proc.numbers(f"{pid}/task"):
            try:
                children += self._read_thread(stat, tid, self._old_threads.get(tid) if old else None)
            except Gone:
                self.active.add(pid)
        io = Io(old.read, old.written, DENIED, old.fetched, old.dirtied, old.cancelled) if old else Io()
        if pid in self.active:
            io = Io(*map(max, io, self.proc.io(str(pid))))  # the counters of a process that is ending are denied
        who = pid, stat.parent, stat.started, stat.name, stat.state
        used = stat.user + stat.system, stat.child_cpu, stat.faults, stat.child_faults, stat.ignores_children
        moved = io.written, io.read, io.fetched, io.dirtied, stat.major_faults, io.cancelled
        self.processes[pid] = Process(*who, *used, *moved)
        return children

    def _read_thread(self, process: Stat, tid: int, old: Thread | None) -> list[int]:
        if time.monotonic() > self._deadline:
            raise PartlyHidden(f"reading the job's processes takes more than {limits.SAMPLE_SECONDS} s")
        pid = process.pid
        stat = process if process.threads == 1 else self.proc.stat(pid, tid)
        counted = (tid, pid, stat.state, *self.proc.run_counters(pid, tid), stat.user, stat.system)
        kept = (old.read, old.written, old.writes, old.wakes, old.serves_jvm) if old else (DENIED,)
        thread = Thread(*counted, *kept)
        if not has_run(old, thread):
            self.threads.append(thread)
            return []
        io = self.proc.io(f"{pid}/task/{tid}")
        serves_jvm = int(tid != pid and stat.name.startswith(_JVM_SERVICES))
        self.threads.append(Thread(*counted, io.read, io.written, io.writes, self.proc.wakes(pid, tid), serves_jvm))
        self.active.add(pid)
        return self.proc.children(pid, tid)
