"""What the sweep leaves in HTCondor's log folder: its log, and its latest round for `doctor` and the node's check."""

from __future__ import annotations

import errno
import json
import os
import stat
import time
from contextlib import suppress
from typing import NamedTuple

from ..linux.procfs import Proc, exists
from ..text import clean

LOG_NAME = "WatchdogLog"
LOG_BYTES = 1 << 20
_ROUND_NAME = ".watchdog_round"
_SLACK_SECONDS = 30  # the startd may take most of this to answer


class Round(NamedTuple):
    pid: int
    program: str
    began: float  # epoch time
    number: int
    interval: float
    outcomes: dict[str, int]  # how many jobs' latest tick ended so
    problem: str
    release: str = ""  # 1.1 noted none


def log(folder: str, message: str) -> None:
    path = os.path.join(folder, LOG_NAME)
    line = f"{time.strftime('%m/%d/%y %H:%M:%S')} {clean(message)[:2000]}\n".encode()
    with suppress(OSError):  # a full disk must not end the sweep
        with open(path, "ab", opener=open_plain_file) as file:
            file.write(line)
            is_full = file.tell() > LOG_BYTES
        if is_full:
            os.replace(path, path + ".old")


def write_round(folder: str, latest: Round) -> None:
    path = os.path.join(folder, _ROUND_NAME)
    with suppress(OSError):
        with suppress(FileNotFoundError):
            os.unlink(path + ".new")
        with open(path + ".new", "xb", opener=open_plain_file) as file:
            file.write(json.dumps(latest._asdict()).encode())
        os.replace(path + ".new", path)


def read_round(folder: str) -> Round | None:
    try:
        with open(os.path.join(folder, _ROUND_NAME), "rb", opener=open_plain_file) as file:
            fields = json.loads(file.read(1 << 16))
        return Round(**{name: fields[name] for name in Round._fields if name in fields})
    except (OSError, ValueError, TypeError, KeyError):
        return None


def sweep_trouble(latest: Round | None) -> str:
    """Returns why the rounds do not succeed, or nothing."""
    if latest is None or not exists(latest.pid):
        return "it is not running"
    if (process := Proc().find(latest.pid)) and process.state == "T":
        return f"pid {latest.pid} is stopped by a signal"
    if (age := time.time() - latest.began) > 2 * latest.interval + _SLACK_SECONDS:
        return f"its last round was {age:.0f} s ago"
    return latest.problem


def open_plain_file(path: str, flags: int) -> int:
    """Opens a file in the log folder. That is the condor user's, so root follows no link and waits for no FIFO."""
    descriptor = os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY, 0o644)
    status = os.fstat(descriptor)
    if not stat.S_ISREG(status.st_mode) or status.st_nlink > 1:
        os.close(descriptor)
        raise OSError(errno.EINVAL, "it is no plain file")
    return descriptor
