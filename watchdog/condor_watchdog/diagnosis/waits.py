"""Reads what the job's threads wait in, sorts the waits into kinds, and follows each to whoever could end it."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator
from itertools import islice

from .. import limits
from ..linux.cgroup import memory_kills, throttled_to
from ..linux.interpreters import interpreter_of
from ..linux.mounts import is_mount_wchan
from ..linux.orphans import is_launcher
from ..linux.procfs import UNINTERRUPTIBLE, Proc
from ..linux.syscalls import FILE_CALLS, LOCK_COMMANDS, POLLS, READS, WRITES
from ..masking import mask_secrets
from ..probes.base import Probe, ProbeContext, Unavailable
from ..probes.calls import BlockedThread, awaited_mount, mount_under
from ..probes.helper import NoAnswer, ask_helper, keep_alive, run_helper
from ..probes.processes.probe import sample_of
from ..probes.processes.sample import JobSample, Thread
from ..probes.stacks.scripts import name_with_script
from ..storage.codec import restore
from ..text import shorten_path
from .obstacles import find_deaths, find_obstacles, find_tried_lock
from .ranking import Ranking
from .resolver import WaitResolver
from .snapshot import TRANSFERS, HangSnapshot, Obstacle, Wait, WaitKind, WaitReport, is_terminal

_MOST_HOLDERS = 8
_MOST_SCRIPTS = 200
_SECOND_LOOKS = 3
_SLEEPS = ("nanosleep", "clock_nanosleep", "restart_syscall", "pause", "rt_sigsuspend", "rt_sigtimedwait")


class WaitLineProbe(Probe[str, None]):
    """Reads the call that best explains a job that has fallen still. That is empty where no thread waits."""

    subject = "The job's system calls"

    def collect(self, context: ProbeContext, memory: None) -> str | Unavailable:
        sample, woken = sample_of(context.seen), context.seen.pollers
        if sample is None:
            return ""

        def work() -> str:
            report = list_waits(context.proc, sample, woken)
            waits = report.waits
            if waits[1:]:
                waits = Ranking(HangSnapshot(sample.processes, report)).waits
            return waits[0].line if waits else ""

        try:
            return ask_helper(context.folder, "calls", str, work)
        except NoAnswer as why:
            return Unavailable(self.subject, str(why))


class WaitProbe(Probe[WaitReport, None]):
    """Reads every wait, and what stands behind it. Only a verdict is worth that."""

    subject = WaitLineProbe.subject

    def __init__(self, threads: tuple[int, ...] = ()) -> None:
        """`threads` are read first."""
        self._threads = threads

    def collect(self, context: ProbeContext, memory: None) -> WaitReport | Unavailable:
        sample, woken = sample_of(context.seen), context.seen.pollers
        if sample is None:
            return WaitReport()

        def work() -> Iterable[WaitReport]:
            return report_waits(context.proc, sample, woken, set(self._threads))

        answers = run_helper(context.folder, "calls", work)
        return restore(WaitReport, answers.values[-1]) if answers.values else Unavailable(self.subject, answers.failure)


class TriedLockProbe(Probe[Obstacle, None]):
    """Finds the file that a process opens for a moment each time that it tries to lock it."""

    subject = "The lock that the job tries"

    def __init__(self, pid: int) -> None:
        self._pid = pid

    def collect(self, context: ProbeContext, memory: None) -> Obstacle | Unavailable:
        resolver = WaitResolver(context.proc, sample_of(context.seen) or JobSample())
        try:
            return ask_helper(context.folder, "calls", Obstacle, lambda: find_tried_lock(resolver, self._pid))
        except NoAnswer as why:
            return Unavailable(self.subject, str(why))


def list_waits(proc: Proc, sample: JobSample, woken: set[int]) -> WaitReport:
    """Returns only what it takes to choose a line for `Syscall`."""
    resolver = WaitResolver(proc, sample)
    blocked, _ = _read_threads(resolver, _worth_reading(sample, set())[: limits.THREADS_FOR_A_LINE], looks=1)
    return WaitReport([_classify(each, woken, resolver) for each in blocked], monitors=sample.monitors)


def report_waits(proc: Proc, sample: JobSample, woken: set[int], chosen: set[int]) -> Iterator[WaitReport]:
    """Yields a report from /proc alone, and then one with what the file systems show, since those may not answer."""
    resolver, report = WaitResolver(proc, sample), WaitReport(monitors=sample.monitors)
    threads = _worth_reading(sample, chosen)[: limits.THREADS_FOR_A_VERDICT]
    blocked, running = _read_threads(resolver, threads, _SECOND_LOOKS)
    for each in blocked:
        report.waits.append(_classify(each, woken, resolver))
        _resolve_wait(each, report.waits[-1], resolver)
    report.waits += [Wait(each.pid, each.tid, "R", WaitKind.RUNNING, woken=each.tid in woken) for each in running]
    report.is_denied = any(it.denied and not is_launcher(resolver.processes[it.thread.pid].name) for it in blocked)
    report.deaths = find_deaths(proc, sample.processes)
    if sample.processes:
        report.memory_kills = memory_kills(proc, sample.processes[0].pid, sample.processes[0].parent)
    report.throttled_to = throttled_to(proc, running[0].pid) if running else 0.0
    report.names = resolver.names([*resolver.processes, *(pid for wait in report.waits for pid in wait.holders)])
    known = set(report.names.values())  # a worker that has died shows only its title
    report.names.update({str(it.pid): it.name for it in sample.processes if it.name in known and it.state == "Z"})
    yield report
    report.obstacles = find_obstacles(resolver, report.waits)
    report.names.update(resolver.names(obstacle.holder for obstacle in report.obstacles))
    if not any(wait.kind is WaitKind.MOUNT for wait in report.waits):
        interpreters = (pid for pid in map(int, report.names) if interpreter_of(proc, pid))
        for pid in islice(interpreters, _MOST_SCRIPTS):
            keep_alive()
            report.scripts[str(pid)] = mask_secrets(name_with_script(proc, pid))[:80]
    if report.obstacles or report.scripts:
        yield report


def _worth_reading(sample: JobSample, chosen: set[int]) -> list[Thread]:
    """Returns the threads: unusual states first, then main threads, the oldest process first."""
    age = {process.pid: index for index, process in enumerate(sample.processes)}
    return sorted(
        (each for each in sample.threads if each.state not in "ZX"),
        key=lambda it: (it.tid not in chosen, it.state not in "DITt", it.tid != it.pid, age[it.pid], it.tid),
    )


def _read_threads(
    resolver: WaitResolver, threads: list[Thread], looks: int
) -> tuple[list[BlockedThread], list[Thread]]:
    """Returns the threads that wait, and those that run. One that polls may be caught awake, so it is read again."""
    proc, reader, found = resolver.proc, resolver.reader, dict[int, BlockedThread]()
    threads = [each for each in threads if not _is_the_kernels(proc, each)]
    for attempt in range(looks):
        pending = [thread for thread in threads if thread.tid not in found]
        time.sleep(0.02 if attempt and pending else 0)
        for thread in pending:
            keep_alive()
            if wait := reader.read(thread):
                found[thread.tid] = wait
    running = [each for each in threads if each.tid not in found and proc.link(f"{each.pid}/task/{each.tid}/cwd")]
    return [found[thread.tid] for thread in threads if thread.tid in found], running


def _is_the_kernels(proc: Proc, thread: Thread) -> bool:
    """Returns whether it is one of io_uring's workers, which show among a process's threads."""
    return thread.tid != thread.pid and proc.read_all(f"{thread.pid}/task/{thread.tid}/comm").startswith(b"iou-")


def _classify(blocked: BlockedThread, woken: set[int], resolver: WaitResolver) -> Wait:
    keep_alive()
    thread, call = blocked.thread, blocked.call
    ran = thread.tid in woken
    kind = kind_of(blocked, ran, resolver)
    return Wait(thread.pid, thread.tid, thread.state, kind, call.name, call.line, blocked.wchan, ran, len(call.targets))


def _resolve_wait(blocked: BlockedThread, wait: Wait, resolver: WaitResolver) -> None:
    call, pid = blocked.call, wait.pid
    descriptor, target = next(iter(call.targets.items()), (None, ""))
    connections = peers(blocked, resolver)
    wait.peers = list(dict.fromkeys(connections.values()))[:_MOST_HOLDERS]
    if wait.kind is WaitKind.MOUNT:
        mount = awaited_mount(resolver.proc, blocked)
        if mount:
            wait.subject, wait.mount_kind, wait.mount_device = mount.point, mount.kind, mount.device
    elif wait.kind is WaitKind.PEER:
        wait.peer_silent_for = resolver.silence_of_peers(pid, list(connections))
    elif wait.kind is WaitKind.LOCK:
        wait.subject, listed = resolver.lock_wait(pid, descriptor) or (target, 0)
        holder = resolver.lock_holder(wait.subject, listed, pid) if wait.subject else listed
        wait.holders = [holder] if holder > 0 else []
    elif wait.kind is WaitKind.LISTENING:
        wait.subject = next(iter(_listening_ports(blocked)), "")
    elif wait.kind is WaitKind.NAMED_PIPE:
        wait.subject = call.path
    elif wait.kind is WaitKind.MUTEX:
        wait.owner = resolver.mutex_owner(pid, call.arguments)
    elif wait.kind is WaitKind.FUTEX and wait.line.endswith("_PRIVATE)") and not wait.woken:
        wait.forked_from = resolver.forked_from(pid)
    elif wait.kind is WaitKind.CHILD:
        wait.holders = resolver.children.get(pid, [])
    elif wait.kind is WaitKind.SOCKET:
        ends = [end for number in connections or call.targets for end in resolver.socket_end(pid, number)]
        wait.holders = _others(ends, pid)
    elif wait.kind in TRANSFERS:
        terminal = next(filter(is_terminal, call.targets.values()), "")
        wait.subject = terminal or orphaned_pipe(blocked, resolver) or target
        if wait.subject.startswith("pipe:") or "pipe_" in wait.wchan:
            writers = call.name not in WRITES
            ends = resolver.other_end(wait.subject, writers)
            ends = ends or resolver.other_end(wait.subject, writers, beyond_job=True)
            wait.holders = _others(ends, pid)
    wait.holders = wait.holders[:_MOST_HOLDERS]


def _others(pids: list[int], own: int) -> list[int]:
    """Returns the other processes, if there are any. A process keeps both ends of what it made before a fork."""
    return list(dict.fromkeys([pid for pid in pids if pid != own] or pids))


def peers(wait: BlockedThread, resolver: WaitResolver) -> dict[int, str]:
    """Returns the far address of each connection that it waits on, by descriptor."""
    sockets = {number: it for number, it in wait.call.targets.items() if it.startswith(("TCP:", "UDP:"))}
    found = {number: target.partition("->")[2][:-1] for number, target in sockets.items() if "->" in target}
    others = (number for number, target in wait.call.targets.items() if target.startswith(("socket:", "UNIX:")))
    return found | {it: shorten_path(path) for it in others if (path := resolver.unix_server(wait.thread.pid, it))}


def _listening_ports(wait: BlockedThread) -> list[str]:
    targets = (each for each in wait.call.targets.values() if each.startswith("TCP:") and "->" not in each)
    return [target[:-1].rpartition(":")[2] for target in targets]


def kind_of(wait: BlockedThread, woken: bool, resolver: WaitResolver) -> WaitKind:
    return _kind_in_the_kernel(wait, woken, resolver) or _kind_by_call(wait, woken, resolver)


def _kind_in_the_kernel(wait: BlockedThread, woken: bool, resolver: WaitResolver) -> WaitKind | None:
    """Returns the kind where a signal, a mount or a lock holds the thread, whatever it meant to do."""
    call = wait.call
    if call.name == "stopped":
        return WaitKind.STOPPED
    if _is_in_request(wait, woken, resolver.proc):
        return WaitKind.MOUNT
    if call.name == "flock" or (call.name == "fcntl" and (not call.arguments or call.arguments[1] in LOCK_COMMANDS)):
        return WaitKind.LOCK
    return WaitKind.LOCK if wait.denied and not call.name and resolver.lock_wait(wait.thread.pid, None) else None


def _kind_by_call(wait: BlockedThread, woken: bool, resolver: WaitResolver) -> WaitKind:
    call, pid = wait.call, wait.thread.pid
    if call.name.startswith("open") and wait.thread.state == "S":
        return WaitKind.NAMED_PIPE
    if connections := peers(wait, resolver):
        return WaitKind.SOCKET if all(resolver.socket_end(pid, number) for number in connections) else WaitKind.PEER
    if call.name in READS or call.name in WRITES:
        return _kind_of_transfer(wait, resolver)
    if call.name == "futex":
        return WaitKind.MUTEX if resolver.mutex_owner(pid, call.arguments) else WaitKind.FUTEX
    if call.name.startswith("accept"):
        return WaitKind.LISTENING
    if call.name in ("wait4", "waitid") or (call.name == "rt_sigsuspend" and pid in resolver.children):
        return WaitKind.POLLING if woken and resolver.processes[pid].child_faults else WaitKind.CHILD
    if call.name in _SLEEPS or (call.name in POLLS and call.arguments and not call.targets):
        return WaitKind.POLLING if woken else WaitKind.SLEEP
    return _kind_of_poll(wait, woken, resolver) if call.name in POLLS else WaitKind.OTHER


def _kind_of_poll(wait: BlockedThread, woken: bool, resolver: WaitResolver) -> WaitKind:
    targets, pid = wait.call.targets, wait.thread.pid
    if any(map(is_terminal, targets.values())) or orphaned_pipe(wait, resolver):
        return WaitKind.INPUT
    # An event loop, such as Node's, also waits on what it wakes itself with.
    others = [it for it in targets.values() if not it.startswith("anon_inode:")]
    own_pipes = [it for it in others if it.startswith("pipe:") and resolver.other_end(it, writers=True) == [pid]]
    if 0 < len(_listening_ports(wait)) == len(others) - len(own_pipes):
        return WaitKind.LISTENING
    if targets and len(others) == len(own_pipes) and wait.thread.tid != pid and not woken:
        return WaitKind.IDLE_LOOP
    if list(targets) == [0] and targets[0].startswith("pipe:"):
        return WaitKind.FILTER
    if len(targets) == 1 and set(resolver.socket_end(pid, next(iter(targets)))) - {pid}:
        return WaitKind.SOCKET
    return WaitKind.POLLING if woken and pid not in resolver.children else WaitKind.EVENTS


def _is_in_request(wait: BlockedThread, woken: bool, proc: Proc) -> bool:
    call, is_uninterruptible = wait.call, wait.thread.state in UNINTERRUPTIBLE
    paths = [path for path in (call.path, *call.targets.values()) if path]
    if is_mount_wchan(wait.wchan) or (is_uninterruptible and paths and not woken):
        return True
    if wait.wchan or call.name not in FILE_CALLS:
        return False
    mount = mount_under(proc, wait.thread.pid, paths)
    return mount is not None and not mount.is_local()


def orphaned_pipe(wait: BlockedThread, resolver: WaitResolver) -> str:
    """Returns, of the pipes that a call waits on, one that only leftover children still hold for writing."""
    for target in wait.call.targets.values():
        writers = resolver.other_end(target, writers=True) if target.startswith("pipe:") else []
        if writers and wait.thread.pid not in writers and all(map(resolver.is_orphan, writers)):
            return target
    return ""


def _kind_of_transfer(wait: BlockedThread, resolver: WaitResolver) -> WaitKind:
    number, target = next(iter(wait.call.targets.items()), (-1, ""))
    if not (target.startswith("pipe:") or "pipe_" in wait.wchan):
        if resolver.socket_end(wait.thread.pid, number):
            return WaitKind.SOCKET
        return WaitKind.INPUT if target.startswith("/") and wait.call.name in READS else WaitKind.OTHER
    if wait.call.name in WRITES:
        return WaitKind.FULL_PIPE
    writers = resolver.other_end(target, writers=True)
    if target.startswith("/") and writers == [wait.thread.pid]:
        return WaitKind.INPUT
    if target and (not writers or any(map(resolver.is_orphan, writers))):
        return WaitKind.INPUT
    return WaitKind.FILTER if number == 0 else WaitKind.PIPE
