"""A wait in words."""

from __future__ import annotations

from ..text import listing, shorten_path
from .kinds import WRITES, is_terminal, orphaned_pipe, peers
from .surroundings import Surroundings
from .waits import Wait


def describe(wait: Wait, kind: str, around: Surroundings) -> str:
    call, who = wait.call, around.who(wait.thread.pid)
    descriptor, target = next(iter(call.targets.items()), (None, ""))
    if kind == "mount":
        return f"{who} waits for {_mount(wait, around)}, in {call.line}"
    if kind == "stopped":
        return f"{who} is stopped by {'a debugger' if wait.thread.state == 't' else 'a signal'}"
    if kind == "lock":
        return f"{who} waits for {_lock(wait, descriptor, target, around)}"
    if kind == "named pipe":
        path = f" {shorten_path(call.path)}" if call.path else ""
        return f"{who} waits to open the named pipe{path}, whose other end nobody opens"
    if kind == "peer":
        verb = "connect to" if call.name == "connect" else "send to" if call.name in WRITES else "hear from"
        return f"{who} waits to {verb} {listing(list(dict.fromkeys(peers(wait))))}, in {call.name}"
    terminal = next(filter(is_terminal, call.targets.values()), "")
    if kind == "input" and terminal:
        return f"{who} waits to read from the terminal {terminal}, in {call.name}"
    if kind in ("full pipe", "pipe", "input"):
        target = orphaned_pipe(wait, around) or target
        action = "write to a full pipe" if kind == "full pipe" else "read from a pipe"
        return f"{who} waits to {action}{_other_end(wait, target, kind != 'full pipe', around)}, in {call.line}"
    if kind == "polling":
        return f"{who} is polling: it wakes, does next to nothing and sleeps again, in {call.line}"
    phrases = {
        "futex": "waits for another thread or process, in",
        "sleep": "sleeps in",
        "listening": "waits for a connection, in",
        "child": "waits for a child, in",
    }
    if not call.name:
        return f"{who} waits in {wait.wchan or 'a call that the kernel does not show'}"
    return f"{who} {phrases.get(kind, 'waits in')} {call.line}"


def _mount(wait: Wait, around: Surroundings) -> str:
    pid = wait.thread.pid
    paths = [wait.call.path, *wait.call.targets.values()]
    mount = around.mount(pid, paths)
    if mount is None or (mount.is_local() and wait.thread.state != "D"):
        # The call is hidden, or its path leads through a symlink: any remote mount in use is the best guess.
        mount = around.mount(pid, [around.proc.link(f"{pid}/cwd"), *around.proc.descriptors(pid).values()])
        mount = None if mount and mount.is_local() else mount
    return f"the mount {shorten_path(mount.point)} ({mount.kind})" if mount else "a mount that does not answer"


def _lock(wait: Wait, descriptor: int | None, target: str, around: Surroundings) -> str:
    path, listed = around.lock_wait(wait.thread.pid, descriptor) or (target, 0)
    holder = around.lock_holder(path, listed, wait.thread.pid) if path else listed
    held = f" held by {around.who(holder)}" if holder > 0 else ""
    return f"a lock on {shorten_path(path) or 'a file'}{held}"


def _other_end(wait: Wait, target: str, writers: bool, around: Surroundings) -> str:
    if not target:
        return ""
    pids = around.other_end(target, writers) or around.other_end(target, writers, beyond_job=True)
    pids = [pid for pid in pids if pid != wait.thread.pid] or pids
    return f" whose other end is held by {listing([around.who(pid) for pid in pids]) or 'a process out of sight'}"
