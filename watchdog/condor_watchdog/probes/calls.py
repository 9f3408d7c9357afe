"""The system call that a thread waits in, read passively from /proc, and the threads whose call matches a pattern."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from ..linux.procfs import Denied, Gone, Proc, parse_syscall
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
    def __init__(self, proc: Proc) -> None:
        self.decoder = Decoder(proc)
        self._proc = proc

    def read(self, thread: Thread) -> BlockedThread | None:
        """Returns the thread's call, or None for one that is running or has ended."""
        task = f"{thread.pid}/task/{thread.tid}"
        if thread.state in "ZX":
            return None
        if thread.state in "Tt":
            return BlockedThread(thread, Call("stopped", "--- stopped by a signal ---"), "")
        wchan = self._proc.read_all(f"{task}/wchan").decode(errors="replace").strip().removeprefix("0")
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


def _guess(wchan: str) -> str:
    return next((name for part, name in _CALL_BY_WCHAN if part in wchan), "")


@dataclass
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
        still = [
            each for each in reading.sample.threads if each.state != "Z" and not has_run(earlier.get(each.tid), each)
        ]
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
