"""What one thread waits in: its system call, or where that is denied, the kernel function that it sleeps in."""

from __future__ import annotations

from typing import NamedTuple

from ...linux.call_table import call_name
from ...linux.calls import Call, Decoder
from ...linux.proc import Denied, Gone, Proc, parse_syscall
from ..processes.samples import Thread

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


class Blocked(NamedTuple):
    thread: Thread
    call: Call
    wchan: str
    denied: bool = False  # the call is told from wchan, or not at all


class WaitReader:
    def __init__(self, proc: Proc) -> None:
        self.decoder = Decoder(proc)
        self._proc = proc

    def read(self, thread: Thread) -> Blocked | None:
        """None for a thread that is running or has ended."""
        task = f"{thread.pid}/task/{thread.tid}"
        if thread.state in "ZX":
            return None
        if thread.state in "Tt":
            return Blocked(thread, Call("stopped", "--- stopped by a signal ---"), "")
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
                return Blocked(thread, Call(name, f"{name}()"), wchan)
            return Blocked(thread, self.decoder.decode(thread.pid, name, call[1:]), wchan)
        if text.startswith(b"running") or (thread.state == "R" and not wchan):
            return None
        name = _guess(wchan)
        line = f"{name}(?)" if name else f"? in {wchan}" if wchan else f"? in state {thread.state}"
        return Blocked(thread, Call(name, line), wchan, denied=not text)


def _guess(wchan: str) -> str:
    return next((name for part, name in _CALL_BY_WCHAN if part in wchan), "")
