"""The kinds of hang, as `Cause` publishes them."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum


class Cause(str, Enum):
    """A kind of hang. What lies deeper comes before its effects."""

    DEAD_MOUNT = "dead mount"
    STOPPED = "stopped"
    FULL_DISK = "full disk"
    KILLED_WORKER = "killed worker"
    FORK = "fork"
    DEADLOCK = "deadlock"
    LOCK = "lock"
    THROTTLED = "throttled"
    LOGGED_ERROR = "logged error"
    MAIN_ENDED = "main ended"
    MPI = "mpi"
    GARBAGE_COLLECTION = "garbage collection"
    SILENT_PEER = "silent peer"
    SLOW_PEER = "slow peer"
    PIPE = "pipe"
    INPUT = "input"
    POLLING = "polling"
    THREADS = "threads"


def deepest(causes: Iterable[object]) -> Cause | None:
    """Returns the first kind that is among them. They may be text, as other nodes report it."""
    found = list(causes)
    return next((cause for cause in Cause if cause in found), None)


def cause_name(cause: Cause | None, rule: str) -> str:
    """Returns the published name. A hang of no known kind is named after the rule that found it."""
    if cause:
        return cause.value
    return f"other ({rule})" if rule else "other"
