"""Sorts waits into the kinds of `facts.RANKING`."""

from __future__ import annotations

from ...linux.calls import LOCK_COMMANDS, POLLS, READS, WRITES
from .reader import Blocked
from .surroundings import Surroundings

_SLEEPS = ("nanosleep", "clock_nanosleep", "restart_syscall", "pause", "rt_sigsuspend", "rt_sigtimedwait")
_MOUNT_WCHANS = ("request_wait_answer", "fuse_", "rpc_wait", "nfs", "ptlrpc", "cifs", "ceph")


def peers(wait: Blocked) -> dict[int, str]:
    """The far address of each connection that it waits on, by descriptor."""
    return {
        number: target.partition("->")[2][:-1]
        for number, target in wait.call.targets.items()
        if target.startswith(("TCP:", "UDP:")) and "->" in target
    }


def kind_of(wait: Blocked, woken: bool, around: Surroundings) -> str:
    call, pid = wait.call, wait.thread.pid
    if call.name == "stopped":
        return "stopped"
    has_file = bool(call.path or call.targets)
    if any(part in wait.wchan for part in _MOUNT_WCHANS) or (wait.thread.state == "D" and has_file and not woken):
        return "mount"
    if call.name == "flock" or (call.name == "fcntl" and (not call.arguments or call.arguments[1] in LOCK_COMMANDS)):
        return "lock"
    if wait.denied and not call.name and around.lock_wait(pid, None):
        return "lock"
    if call.name.startswith("open") and wait.thread.state == "S":
        return "named pipe"
    if connections := peers(wait):
        return "socket" if all(around.socket_end(pid, number) for number in connections) else "peer"
    if call.name in READS or call.name in WRITES:
        return _kind_of_transfer(wait, around)
    if call.name == "futex":
        return "mutex" if around.mutex_owner(pid, call.arguments) else "futex"
    if call.name.startswith("accept"):
        return "listening"
    if call.name in ("wait4", "waitid") or (call.name == "rt_sigsuspend" and pid in around.children):
        return "polling" if woken and around.processes[pid].child_faults else "child"
    if call.name in _SLEEPS or (call.name in POLLS and call.arguments and not call.targets):
        return "polling" if woken else "sleep"
    if call.name in POLLS:
        if any(map(is_terminal, call.targets.values())) or orphaned_pipe(wait, around):
            return "input"
        if len(call.targets) == 1 and set(around.socket_end(pid, next(iter(call.targets)))) - {pid}:
            return "socket"
        return "polling" if woken and pid not in around.children else "events"
    return "other"


def orphaned_pipe(wait: Blocked, around: Surroundings) -> str:
    """Of the pipes that a call waits on, one that only leftover children still hold for writing."""
    for target in wait.call.targets.values():
        writers = around.other_end(target, writers=True) if target.startswith("pipe:") else []
        if writers and wait.thread.pid not in writers and all(map(around.is_orphan, writers)):
            return target
    return ""


def is_terminal(target: str) -> bool:
    return target.startswith(("/dev/pts/", "/dev/tty", "/dev/console"))


def _kind_of_transfer(wait: Blocked, around: Surroundings) -> str:
    number, target = next(iter(wait.call.targets.items()), (-1, ""))
    if not (target.startswith("pipe:") or "pipe_" in wait.wchan):
        if around.socket_end(wait.thread.pid, number):
            return "socket"
        return "input" if target.startswith("/") and wait.call.name in READS else "other"
    if wait.call.name in WRITES:
        return "full pipe"
    writers = around.other_end(target, writers=True)
    if target.startswith("/") and writers == [wait.thread.pid]:
        return "input"
    if target and (not writers or any(map(around.is_orphan, writers))):
        return "input"
    return "filter" if number == 0 else "pipe"
