"""Whether the sweep is alive, by the round that it last noted in HTCondor's log folder."""

from __future__ import annotations

import os
import time
from pathlib import Path

from ...linux.proc import Proc, exists
from ...start.sweep.journal import LOG_NAME, Round, read_round
from ..terminal import CommandError
from . import machine

_FIRST_ROUND_SECONDS = 60
_SLACK_SECONDS = 30  # the startd may take most of this to answer


def log_path() -> str:
    return os.path.join(machine.knob("LOG", "STARTD"), LOG_NAME)


def latest_round() -> Round | None:
    return read_round(machine.knob("LOG", "STARTD"))


def trouble(latest: Round | None) -> str:
    if latest is None or not exists(latest.pid):
        return "it is not running"
    if (process := Proc().find(latest.pid)) and process.state == "T":
        return f"pid {latest.pid} is stopped by a signal"
    if (age := time.time() - latest.began) > 2 * latest.interval + _SLACK_SECONDS:
        return f"its last round was {age:.0f} s ago"
    return latest.problem


def await_round(sweep: Path, since: float) -> None:
    folder, deadline = machine.knob("LOG", "STARTD"), time.monotonic() + _FIRST_ROUND_SECONDS
    while True:
        latest = read_round(folder)
        is_new = latest is not None and latest.began >= since and latest.program == str(sweep)
        why = trouble(latest) or ("" if is_new else "an earlier one is still running")
        if not why:
            return
        if time.monotonic() > deadline:
            raise CommandError(
                f"the config is in place, but the sweep has made no round in {_FIRST_ROUND_SECONDS} s: {why}. "
                f"No job is watched yet. See {log_path()} and the MasterLog."
            )
        time.sleep(0.2)
