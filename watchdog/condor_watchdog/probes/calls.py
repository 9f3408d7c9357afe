"""The system call that a thread waits in, read passively from /proc, and the threads whose call matches a pattern."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from ..linux.mounts import Mount, mount_of, parse_mounts
from ..linux.procfs import UNINTERRUPTIBLE, Denied, Gone, Proc, parse_syscall
from ..linux.syscalls import Call, Decoder, call_name
from ..settings.patterns import Pattern
from ..settings.spec import Role
from ..text import clean
from .base import Probe, ProbeContext
from .helper import NoAnswer, ask_helper, keep_alive
from .processes.probe import ProcessProbe
from .processes.sample import Thread, runtime_pids
from .processes.usage import has_run

# The first part of a wchan that fits tells the call.
_CALL_BY_WCHAN = (
    ("pipe_read", "read"),
    ("pipe_write", "write"),
    ("futex", "futex"),
    ("lock_inode_wait", "flock"),
    ("setlk", "fcntl"),
    ("wait_for_partner", "openat"),
    ("fifo_open", "openat"),
    ("do_wait", "wait4"),
    ("nanosleep", "nanosleep"),
    ("ep_poll", "epoll_wait"),
    ("epoll_wait", "epoll_wait"),
    ("do_select", "select"),
    ("poll", "poll"),
    ("sk_wait_data", "recvfrom"),
    ("unix_stream", "recvfrom"),
    ("sk_stream_wait", "sendto"),
    ("accept", "accept"),
    ("sigsuspend", "rt_sigsuspend"),
    ("pause", "pause"),
)


class BlockedThread(NamedTuple):
    thread: Thread
    call: Call
    wchan: str
    denied: bool = False  # the call is told from wchan, or not at all


class WaitReader:
    def __init__(self, proc: Proc, names_sockets: bool = True) -> None:
        """Sockets get their addresses from psutil, which is slow to load."""
        self.decoder = Decoder(proc, names_sockets)
        self._proc = proc

    def read(self, thread: Thread) -> BlockedThread | None:
        """Returns the thread's call, or None for one that is running or has ended."""
        task = f"{thread.pid}/task/{thread.tid}"
        if thread.state in "ZX":
            return None
        if thread.state in "Tt":
            return BlockedThread(thread, Call("stopped", "--- stopped by a signal ---"), "")
        wchan = self._proc.wchan(thread.pid, thread.tid)
        try:
            text = self._proc.read(f"{task}/syscall")
        except Gone:
            if not self._proc.find(thread.pid):
                return None
            text = b""  # a kernel without that file
        except Denied:
            text = b""
        if call := parse_syscall(text):
            name = call_name(call[0])
            if name == "restart_syscall":  # as a timed wait shows after a suspension
                name = _guess(wchan) or name
                return BlockedThread(thread, Call(name, f"{name}()"), wchan)
            return BlockedThread(thread, self.decoder.decode(thread.pid, name, call[1:]), wchan)
        if text.startswith(b"running") or (thread.state == "R" and not wchan):
            return None
        name = _guess(wchan)
        line = f"{name}(?)" if name else f"? in {wchan}" if wchan else f"? in state {thread.state}"
        return BlockedThread(thread, Call(name, line), wchan, denied=not text)


def awaited_mount(proc: Proc, wait: BlockedThread) -> Mount | None:
    """Returns the mount that a thread in a request waits for."""
    pid = wait.thread.pid
    mount = mount_under(proc, pid, [wait.call.path, *wait.call.targets.values()])
    if mount and (wait.thread.state in UNINTERRUPTIBLE or not mount.is_local()):
        return mount
    # The call is hidden, or its path leads through a symlink: any remote mount in use is the best guess.
    mount = mount_under(proc, pid, [proc.link(f"{pid}/cwd"), *proc.descriptors(pid).values()])
    return None if mount and mount.is_local() else mount


def mount_under(proc: Proc, pid: int, paths: list[str]) -> Mount | None:
    """Returns the first mount under these paths that is not local, else the first one."""
    mounts = parse_mounts(proc.read_all(f"{pid}/mountinfo"))
    found = [mount for path in paths if path.startswith("/") and (mount := mount_of(path, mounts))]
    return next((mount for mount in found if not mount.is_local()), found[0] if found else None)


def _guess(wchan: str) -> str:
    return next((name for part, name in _CALL_BY_WCHAN if part in wchan), "")


@dataclass(eq=False, repr=False)
class CallReading:
    """The matching calls of the threads that have not run since the last tick."""

    lines: dict[str, str] = field(default_factory=dict)  # by tid
    unavailable: str = ""


class CallProbe(Probe[CallReading, None]):
    subject = "The threads' calls"

    def collect(self, context: ProbeContext, memory: None) -> CallReading:
        pattern, reading = context.options.one_with_role(Role.CALLS), context.seen.find(ProcessProbe)
        if not (pattern and reading and reading.activity and reading.before and reading.sample):
            return CallReading()
        earlier = {thread.tid: thread for thread in reading.before.threads}
        still = [it for it in reading.sample.threads if it.state != "Z" and not has_run(earlier.get(it.tid), it)]
        runtime = runtime_pids(reading.sample)
        still = [each for each in still if each.pid not in runtime]
        if not still:
            return CallReading()
        try:
            return ask_helper(context.folder, "calls", CallReading, lambda: _match(context.proc, still, pattern))
        except NoAnswer as why:
            return CallReading(unavailable=f"the threads' calls went unseen: {why}")


def _match(proc: Proc, threads: list[Thread], pattern: Pattern) -> CallReading:
    reading, reader = CallReading(), WaitReader(proc)
    for thread in threads:
        keep_alive()
        wait = reader.read(thread)
        if wait and pattern.matches(clean(wait.call.line).encode()):
            reading.lines[str(thread.tid)] = wait.call.line
        elif wait and wait.denied:
            reading.unavailable = f"the kernel denies /proc/{thread.pid}/syscall"
    return reading
