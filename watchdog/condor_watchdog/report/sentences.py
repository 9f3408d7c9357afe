"""One wait in words. `causes.py` reads these phrases back."""

from __future__ import annotations

import os

from ..linux.calls import WRITES
from ..probes.stacks import roles
from ..probes.stacks.model import Frame
from ..probes.waits.facts import Wait
from ..probes.waits.picture import Picture
from ..text import listing, shorten, shorten_path

_PHRASES = {
    "futex": "waits for another thread or process, in",
    "sleep": "sleeps in",
    "polling": "is polling: it wakes, does next to nothing and sleeps again, in",
    "listening": "waits for a connection, in",
    "child": "waits for a child, in",
}


def place(frame: Frame) -> str:
    """As `Where` has it."""
    if frame.source:
        return f"{shorten(os.path.basename(frame.source), 100)}:{frame.line} in {frame.function}"
    return f"{frame.function} in {shorten(os.path.basename(frame.binary), 100)}"


def who(picture: Picture, pid: int) -> str:
    return f"{name} (pid {pid})" if (name := picture.process_name(pid)) else f"pid {pid}"


def subject(picture: Picture, wait: Wait) -> str:
    name = picture.thread_name(wait.pid, wait.tid)
    return f'thread "{name}" of {who(picture, wait.pid)}' if name else who(picture, wait.pid)


def thread(picture: Picture, pid: int, tid: int) -> str:
    name = picture.thread_name(pid, tid)
    return f'thread "{name}"' if name else "the main thread" if tid == pid else f"thread {tid}"


def describe(picture: Picture, wait: Wait) -> str:
    return f"{subject(picture, wait)} {_predicate(picture, wait)}"


def _predicate(picture: Picture, wait: Wait) -> str:
    kind, path = wait.kind, shorten_path(wait.subject)
    holders = listing([who(picture, pid) for pid in wait.holders])
    if kind == "mount":
        mount = f"the mount {path} ({wait.mount_kind})" if path else "a mount that does not answer"
        return f"waits for {mount}, in {wait.line}"
    if kind == "stopped":
        return f"is stopped by {'a debugger' if wait.state == 't' else 'a signal'}"
    if kind == "lock":
        return f"waits for a lock on {path or 'a file'}{holders and ' held by '}{holders}"
    if kind == "named pipe":
        return f"waits to open the named pipe{path and ' '}{path}, whose other end nobody opens"
    if kind in ("peer", "socket"):
        verb = "connect to" if wait.call == "connect" else "send to" if wait.call in WRITES else "hear from"
        peers = listing(wait.peers)
        return f"waits to {verb} {peers or 'a socket'}{holders and ' held by '}{holders}, in {wait.call}"
    if kind in ("full pipe", "pipe", "filter", "input"):
        return _transfer(wait, path, holders)
    if kind == "running":
        return _running(picture, wait)
    if kind == "mutex":
        owner = "it holds itself" if wait.owner == wait.tid else f"{thread(picture, wait.pid, wait.owner)} holds"
        return f"waits for a mutex that {owner}, in {wait.line}"
    if roles.is_on_monitor(picture.stack(wait)):
        return f"is blocked on a Java monitor, in {wait.line}"
    if not wait.call:
        return f"waits in {wait.wchan or 'a call that the kernel does not show'}"
    return f"{_PHRASES.get(kind, 'waits in')} {wait.line}"


def _transfer(wait: Wait, path: str, holders: str) -> str:
    if path.startswith(("/dev/pts/", "/dev/tty", "/dev/console")):
        return f"waits to read from the terminal {path}, in {wait.call}"
    if wait.kind == "input" and path.startswith("/") and wait.holders in ([], [wait.pid]):
        return f"waits for input from {path}, in {wait.call}"
    action = "write to a full pipe" if wait.kind == "full pipe" else "read from a pipe"
    other_end = f" whose other end is held by {holders or 'a process out of sight'}" if path else ""
    return f"waits to {action}{other_end}, in {wait.line}"


def _running(picture: Picture, wait: Wait) -> str:
    if cores := picture.account.throttled_to:
        return f"is ready to run, but its cgroup throttles it to {cores:.2g} cores"
    return "is polling: it wakes and does next to nothing" if wait.woken else "is ready to run"
