"""Sorts waits into kinds, by how well each explains a hang."""

from __future__ import annotations

from ...linux.calls import LOCK_COMMANDS, POLLS
from .reader import Wait
from .surroundings import Surroundings

# Best first. A wait for something outside the job is a cause; a wait for another part of it is an effect.
RANKING = (
    "mount",
    "stopped",
    "lock",
    "named pipe",
    "full pipe",
    "peer",
    "input",  # from a terminal, or from a pipe whose writer is outside the job or an orphan
    "futex",
    "other",
    "pipe",  # from another part of the job
    "polling",
    "sleep",
    "events",
    "listening",
    "child",
)
READS = ("read", "readv", "pread64", "recvfrom", "recvmsg", "recvmmsg", "splice")
WRITES = ("write", "writev", "pwrite64", "sendto", "sendmsg", "sendfile")
_SLEEPS = ("nanosleep", "clock_nanosleep", "restart_syscall", "pause", "rt_sigsuspend", "rt_sigtimedwait")
_MOUNT_WCHANS = ("request_wait_answer", "fuse_", "rpc_wait", "nfs", "ptlrpc", "cifs", "ceph")


def peers(wait: Wait) -> list[str]:
    return [
        target.partition("->")[2][:-1]
        for target in wait.call.targets.values()
        if target.startswith(("TCP:", "UDP:")) and "->" in target
    ]


def kind_of(wait: Wait, woken: bool, around: Surroundings) -> str:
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
    if peers(wait):
        return "peer"
    if call.name in READS or call.name in WRITES:
        return _kind_of_transfer(wait, around)
    if call.name == "futex":
        return "futex"
    if call.name.startswith("accept"):
        return "listening"
    if call.name in ("wait4", "waitid") or (call.name == "rt_sigsuspend" and pid in around.parents):
        return "polling" if woken and around.processes[pid].child_faults else "child"
    if call.name in _SLEEPS or (call.name in POLLS and call.arguments and not call.targets):
        return "polling" if woken else "sleep"
    if call.name in POLLS:
        if any(map(is_terminal, call.targets.values())) or orphaned_pipe(wait, around):
            return "input"
        return "polling" if woken and pid not in around.parents else "events"
    return "other"


def orphaned_pipe(wait: Wait, around: Surroundings) -> str:
    """Of the pipes that a call waits on, one that only leftover children still hold for writing."""
    for target in wait.call.targets.values():
        writers = around.other_end(target, writers=True) if target.startswith("pipe:") else []
        if writers and wait.thread.pid not in writers and all(map(around.is_orphan, writers)):
            return target
    return ""


def is_terminal(target: str) -> bool:
    return target.startswith(("/dev/pts/", "/dev/tty", "/dev/console"))


def _kind_of_transfer(wait: Wait, around: Surroundings) -> str:
    target = next(iter(wait.call.targets.values()), "")
    if not (target.startswith("pipe:") or "pipe_" in wait.wchan):
        return "input" if is_terminal(target) and wait.call.name in READS else "other"
    if wait.call.name in WRITES:
        return "full pipe"
    writers = around.other_end(target, writers=True)
    return "pipe" if not target or (writers and not any(map(around.is_orphan, writers))) else "input"
