"""What is known of a wait, as plain data. report/sentences.py puts it into words."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple, Optional

from ...linux.mounts import Mount


class Who(NamedTuple):
    pid: int
    name: str  # empty for a process that is out of sight


class TreeEntry(NamedTuple):
    depth: int
    who: Who
    state: str
    call: str


@dataclass
class Explanation:
    """One thread's wait. The fields that its kind has no use for stay empty."""

    kind: str  # one of kinds.RANKING
    who: Who
    state: str = ""
    call: str = ""  # its name; empty where the kernel hides it, or the thread was caught awake
    line: str = ""
    wchan: str = ""
    writes: bool = False
    path: str = ""  # the lock, the named pipe or the terminal
    mount: Optional[Mount] = None
    peers: list[str] = field(default_factory=list)
    holders: Optional[list[Who]] = None  # of the lock, or of the pipe's other end; None where that is not known
    parked: str = ""  # the call of other threads, which a poller may be polling for


@dataclass
class Account:
    """What the job waits for."""

    line: str = ""  # strace-style; empty where no thread waits
    explanation: Optional[Explanation] = None
    tree: list[TreeEntry] = field(default_factory=list)
