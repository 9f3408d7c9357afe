"""A thread's id as its own process knows it, which differs inside a pid namespace."""

from __future__ import annotations

from .proc import Proc, parse_fields


def inner_id(proc: Proc, pid: int, tid: int) -> int:
    ids = parse_fields(proc.read_all(f"{pid}/task/{tid}/status")).get(b"NSpid", b"").split()
    return int(ids[-1]) if ids else tid
