"""Finds the running jobs of a startd that is not root, by /proc alone. A pilot's may let nobody ask it."""

from __future__ import annotations

import os
import time
from contextlib import suppress

from .. import limits
from ..condor.ad import Ad
from ..linux.files import read_plain_file
from ..linux.procfs import Denied, Gone, Proc, Stat
from .config import ToolError
from .privileges import is_daemon, slot_names
from .startd import Slot

_LEAVING = ("Vacating", "Killing")  # the verdict of such a job must outlive it


def running_slots(proc: Proc, parent: int) -> list[Slot]:
    """`parent` is the startd, or the master above it."""
    asked = time.clock_gettime(time.CLOCK_BOOTTIME)
    startds = _daemons(proc, [parent, *proc.children(parent, parent)], "condor_startd")
    if not startds:
        raise ToolError("the startd is not running")
    starters = _daemons(proc, [pid for each in startds for pid in proc.children(each, each)], "condor_starter")
    return list(filter(None, (_slot(proc, starter, asked) for starter in starters)))


def _daemons(proc: Proc, pids: list[int], name: str) -> list[int]:
    found = []
    for pid in pids:
        with suppress(Gone, Denied):
            found += [pid] if is_daemon(proc, pid, name) else []
    return found


def _slot(proc: Proc, starter: int, asked: float) -> Slot | None:
    told, names = _update_ad(proc, starter), slot_names(proc, starter)
    if told.string("Activity") in _LEAVING or not (job := _job_under(proc, starter, told.integer("JobPid"))):
        return None
    state = "Suspended" if job.state == "T" else "Running"
    return Slot(names[0] if names else "", f"of starter {starter}", job.pid, asked, {"jobstate": state}, is_told=False)


def _update_ad(proc: Proc, starter: int) -> Ad:
    """Returns the slot's ad, which the startd renews in the sandbox every few minutes. The job can rewrite it."""
    for folder in ("", "scratch", "../scratch"):
        with suppress(OSError, ValueError):
            path = os.path.join(f"{proc.root}/{starter}/cwd", folder, ".update.ad")
            return Ad.parse(read_plain_file(path, limits.MIB)[0])
    return Ad()


def _job_under(proc: Proc, starter: int, told: int) -> Stat | None:
    """Returns the job among the children. The starter also forks for a transfer, and gives a hook a pipe to read."""
    children = [it for it in map(proc.find, proc.children(starter, starter)) if it and not it.has_ended()]
    if named := [each for each in children if each.pid == told]:
        return named[0]
    others = (each for each in children if each.name != "condor_starter")
    return next((each for each in others if not proc.link(f"{each.pid}/fd/0").startswith("pipe:")), None)
