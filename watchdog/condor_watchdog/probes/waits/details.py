"""Finds out what stands behind one thread's wait."""

from __future__ import annotations

from ...linux.mounts import Mount
from .facts import Explanation, Who
from .kinds import WRITES, is_terminal, orphaned_pipe, peers
from .reader import Wait
from .surroundings import Surroundings


def explain(wait: Wait, kind: str, around: Surroundings) -> Explanation:
    call, pid = wait.call, wait.thread.pid
    found = Explanation(kind, around.who(pid), wait.thread.state, call.name, call.line, wait.wchan, call.name in WRITES)
    descriptor, target = next(iter(call.targets.items()), (None, ""))
    if kind == "mount":
        found.mount = _mount(wait, around)
    elif kind == "lock":
        found.path, listed = around.lock_wait(pid, descriptor) or (target, 0)
        holder = around.lock_holder(found.path, listed, pid) if found.path else listed
        found.holders = [around.who(holder)] if holder > 0 else None
    elif kind == "named pipe":
        found.path = call.path
    elif kind == "peer":
        found.peers = list(dict.fromkeys(peers(wait)))
    elif kind in ("full pipe", "pipe", "input"):
        found.path = next(filter(is_terminal, call.targets.values()), "") if kind == "input" else ""
        if not found.path and (pipe := orphaned_pipe(wait, around) or target):
            found.holders = _other_end(pid, pipe, kind != "full pipe", around)
    return found


def _mount(wait: Wait, around: Surroundings) -> Mount | None:
    pid = wait.thread.pid
    mount = around.mount(pid, [wait.call.path, *wait.call.targets.values()])
    if mount is None or (mount.is_local() and wait.thread.state != "D"):
        # The call is hidden, or its path leads through a symlink: any remote mount in use is the best guess.
        mount = around.mount(pid, [around.proc.link(f"{pid}/cwd"), *around.proc.descriptors(pid).values()])
        return None if mount and mount.is_local() else mount
    return mount


def _other_end(waiter: int, pipe: str, writers: bool, around: Surroundings) -> list[Who]:
    pids = around.other_end(pipe, writers) or around.other_end(pipe, writers, beyond_job=True)
    return [around.who(pid) for pid in [pid for pid in pids if pid != waiter] or pids]
