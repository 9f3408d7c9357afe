"""Finds a job's Docker container from /proc alone. Its processes descend from the engine, and not from the starter."""

from __future__ import annotations

import os
import re
from contextlib import suppress

from .mounts import parse_mounts
from .procfs import Proc, parse_fields


def find_container(proc: Proc, scratch: str) -> int:
    """Returns the pid of the container's first process, or 0 in any doubt.

    That process is ours, is the first of a pid namespace, has a parent of root's, and has this very sandbox mounted.
    """
    depth = len(_status(proc, "self").get(b"NSpid", b"").split())
    found = []
    for pid in proc.numbers():
        with suppress(OSError):
            if os.stat(f"{proc.root}/{pid}").st_uid == os.getuid() and _is_first(proc, pid, depth):
                found += [pid] if _has_mounted(proc, pid, scratch) else []
    return found[0] if len(found) == 1 else 0


def _status(proc: Proc, pid: int | str) -> dict[bytes, bytes]:
    return parse_fields(proc.read_all(f"{pid}/status"))


def _is_first(proc: Proc, pid: int, own_depth: int) -> bool:
    status = _status(proc, pid)
    ids = status.get(b"NSpid", b"").split()
    if len(ids) <= own_depth or ids[-1] != b"1":
        return False
    return _status(proc, int(status[b"PPid"])).get(b"Uid", b"").split()[:1] == [b"0"]


def _has_mounted(proc: Proc, pid: int, scratch: str) -> bool:
    """Returns whether it has the sandbox, or `dir_N` above it. A mount of another job's is never touched."""
    slot_folder = re.sub(r"(.*/dir_\d+)/.*", r"\1", scratch)
    name, own = os.path.basename(slot_folder), [os.stat(scratch), os.stat(slot_folder)]
    for mount in parse_mounts(proc.read_all(f"{pid}/mountinfo")).values():
        if name in (*mount.root.split("/"), *mount.point.split("/")):
            status = os.stat(f"{proc.root}/{pid}/root{mount.point}")
            if any(os.path.samestat(status, each) for each in own):
                return True
    return False
