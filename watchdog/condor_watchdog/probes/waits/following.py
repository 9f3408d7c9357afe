"""Reads what the job's threads wait in, and follows each wait to whoever could end it. Only helpers call this."""

from __future__ import annotations

import time
from collections.abc import Iterator

from ... import limits
from ...linux.calls import WRITES
from ...linux.proc import Proc
from ..helper import keep_alive
from ..processes.samples import JobSample, Thread
from .facts import Account, Wait
from .kinds import is_terminal, kind_of, orphaned_pipe, peers
from .reader import Blocked
from .surroundings import Surroundings

_MOST_HOLDERS = 8
_SECOND_LOOKS = 3


def list_waits(proc: Proc, sample: JobSample, woken: set[int]) -> Account:
    """Only what it takes to choose a line for `Syscall`."""
    around = Surroundings(proc, sample)
    blocked, _ = _read(around, _worth_reading(sample, set())[: limits.THREADS_FOR_A_LINE], looks=1)
    return Account([_classify(each, woken, around) for each in blocked])


def give_account(proc: Proc, sample: JobSample, woken: set[int], chosen: set[int]) -> Iterator[Account]:
    """First from /proc alone. Then, in case a file system does not answer, once more with what those show."""
    from ...linux.cgroup_limits import memory_kills, throttled_to
    from .obstacles import find_deaths, find_obstacles

    around, account = Surroundings(proc, sample), Account()
    blocked, running = _read(around, _worth_reading(sample, chosen)[: limits.THREADS_FOR_A_VERDICT], _SECOND_LOOKS)
    for each in blocked:
        account.waits.append(_classify(each, woken, around))
        _follow(each, account.waits[-1], around)
    account.waits += [Wait(each.pid, each.tid, "R", "running", woken=each.tid in woken) for each in running]
    account.deaths = find_deaths(proc, sample.processes)
    if sample.processes:
        account.memory_kills = memory_kills(proc, sample.processes[0].pid, sample.processes[0].parent)
    account.throttled_to = throttled_to(proc, running[0].pid) if running else 0.0
    account.names = around.names([*around.processes, *(pid for wait in account.waits for pid in wait.holders)])
    known = set(account.names.values())  # a worker that has died shows only its title
    account.names.update(
        {str(each.pid): each.name for each in sample.processes if each.name in known and each.state == "Z"}
    )
    yield account
    account.obstacles = find_obstacles(around, account.waits)
    account.names.update(around.names(obstacle.holder for obstacle in account.obstacles))
    if account.obstacles:
        yield account


def _worth_reading(sample: JobSample, chosen: set[int]) -> list[Thread]:
    """Unusual states first, then main threads, the oldest process first."""
    age = {process.pid: index for index, process in enumerate(sample.processes)}
    return sorted(
        (each for each in sample.threads if each.state not in "ZX"),
        key=lambda it: (it.tid not in chosen, it.state not in "DTt", it.tid != it.pid, age[it.pid], it.tid),
    )


def _read(around: Surroundings, threads: list[Thread], looks: int) -> tuple[list[Blocked], list[Thread]]:
    """Those that wait, and those that run. One that polls may be caught awake, so it gets further looks."""
    proc, reader, found = around.proc, around.reader, dict[int, Blocked]()
    for look in range(looks):
        pending = [thread for thread in threads if thread.tid not in found]
        time.sleep(0.02 if look and pending else 0)
        for thread in pending:
            keep_alive()
            if wait := reader.read(thread):
                found[thread.tid] = wait
    running = [each for each in threads if each.tid not in found and proc.link(f"{each.pid}/task/{each.tid}/cwd")]
    return [found[thread.tid] for thread in threads if thread.tid in found], running


def _classify(blocked: Blocked, woken: set[int], around: Surroundings) -> Wait:
    keep_alive()
    thread, call = blocked.thread, blocked.call
    ran = thread.tid in woken
    kind = kind_of(blocked, ran, around)
    return Wait(thread.pid, thread.tid, thread.state, kind, call.name, call.line, blocked.wchan, ran, len(call.targets))


def _follow(blocked: Blocked, wait: Wait, around: Surroundings) -> None:
    call, pid = blocked.call, wait.pid
    descriptor, target = next(iter(call.targets.items()), (None, ""))
    wait.peers = list(dict.fromkeys(peers(blocked).values()))[:_MOST_HOLDERS]
    if wait.kind == "mount":
        mount = around.awaited_mount(pid, [call.path, *call.targets.values()], wait.state)
        wait.subject, wait.mount_kind = (mount.point, mount.kind) if mount else ("", "")
    elif wait.kind == "lock":
        wait.subject, listed = around.lock_wait(pid, descriptor) or (target, 0)
        holder = around.lock_holder(wait.subject, listed, pid) if wait.subject else listed
        wait.holders = [holder] if holder > 0 else []
    elif wait.kind == "named pipe":
        wait.subject = call.path
    elif wait.kind == "mutex":
        wait.owner = around.mutex_owner(pid, call.arguments)
    elif wait.kind == "child":
        wait.holders = around.children.get(pid, [])
    elif wait.kind == "socket":
        ends = [end for number in list(peers(blocked)) or call.targets for end in around.socket_end(pid, number)]
        wait.holders = _others(ends, pid)
    elif wait.kind in ("full pipe", "pipe", "filter", "input"):
        terminal = next(filter(is_terminal, call.targets.values()), "")
        wait.subject = terminal or orphaned_pipe(blocked, around) or target
        if wait.subject.startswith("pipe:") or "pipe_" in wait.wchan:
            writers = call.name not in WRITES
            ends = around.other_end(wait.subject, writers) or around.other_end(wait.subject, writers, beyond_job=True)
            wait.holders = _others(ends, pid)
    wait.holders = wait.holders[:_MOST_HOLDERS]


def _others(pids: list[int], own: int) -> list[int]:
    """A process keeps both ends of what it made before a fork."""
    return list(dict.fromkeys([pid for pid in pids if pid != own] or pids))
