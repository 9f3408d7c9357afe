"""The node's check from top to bottom. The startd runs it in its log folder, and takes attributes from its output."""

from __future__ import annotations

import errno
import os
import sys
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import islice

from .. import limits
from ..condor.ad import Ad, literal
from ..condor.quoting import old_syntax
from ..condor.site import read_site, site_path
from ..linux.children import limit_memory
from ..linux.mounts import Mount, parse_mounts
from ..linux.procfs import Proc
from ..probes.helper import run_helper
from ..storage.codec import to_json
from ..storage.folder import StateFolder
from ..storage.notes import FoundNote, read_notes
from ..sweep.journal import read_round, sweep_trouble

_MEMORY, _TOLD = "dead-mounts.json", "told.json"
_SWEEPS = "CONDOR_WATCHDOG_SWEEPS"  # our config files say by this variable whether the route is the sweep
_FIRST_ROUND_SECONDS = 10  # the sweep and this check start together
_NEWS_SECONDS = 900  # for which the note of a job that has left is followed up
_FIRST_USER = 1000
_NO_ANSWER = (errno.ENOTCONN, errno.ESTALE, errno.EIO, errno.ETIMEDOUT, errno.EHOSTDOWN, errno.ECONNABORTED)


def main() -> int:
    proc, startd = Proc(), os.getppid()
    parent = proc.find(startd)  # `hidepid` hides a startd, whose real uid is root's
    if not (parent.name == "condor_startd" if parent else "CONDOR_INHERIT" in os.environ or _SWEEPS in os.environ):
        print("condor_watchdog_sweep: the startd runs the node's check; see STARTD_CRON_JOBLIST", file=sys.stderr)
        return 2
    limit_memory()
    notes = read_notes(proc, startd)
    if slots := {each.note.wants_gpus_of for each in notes if each.is_running} - {""}:
        from .gpu_figures import pass_on_gpu_figures

        pass_on_gpu_figures(startd, slots)
    with closing(StateFolder(".")) as folder:
        before = folder.load(_MEMORY, list[str]) or []
        silent = (mount for mount in _suspects(proc, notes, before) if not _answers(folder, mount))
        dead = list(islice(silent, limits.DEAD_MOUNTS))  # only these take time, so a forged note crowds none out
        if (points := [mount.point for mount in dead]) != before:
            with suppress(OSError):
                folder.write(_MEMORY, to_json(points))
        values = {"WatchdogDeadMounts": ",".join(points), "WatchdogHealthy": not dead, **_of_the_site_file()}
        if os.environ.get(_SWEEPS) == "true":
            values["HasWatchdog"] = _sweep_works()
        lines = [f"{name} = {old_syntax(value)}" for name, value in values.items()]
        if is_news := folder.load(_TOLD, list[str]) != [str(startd), *lines]:
            with suppress(OSError):
                folder.write(_TOLD, to_json([str(startd), *lines]))
    print("WatchdogStuckJobs =", sum(each.is_running and each.note.is_stuck for each in notes))
    print(*lines, "- update:true" if is_news else "-", sep="\n")  # the collector hears of a change at once
    return 0


def _of_the_site_file() -> dict[str, object]:
    """Returns the text of two of its settings, by which the commands know of a job that has not reported yet."""
    entries = read_site(site_path(), Ad()).entries
    watches, timeout = entries.text("Watchdog") or "false", entries.text("WatchdogTimeout")
    with suppress(ValueError):
        watches = "true" if str(literal(watches)).strip().lower() in ("true", "1") else "false"
    with suppress(ValueError):
        timeout = timeout and str(literal(timeout))
    return {"WatchdogSiteWatches": watches, "WatchdogSiteTimeout": timeout if watches == "true" else None}


def _sweep_works() -> bool:
    def works() -> bool:
        latest = read_round(".")
        return latest is not None and not sweep_trouble(latest) and "USER_DENIED" not in latest.outcomes

    deadline = time.monotonic() + _FIRST_ROUND_SECONDS
    while not (now := works()) and time.monotonic() < deadline:
        time.sleep(0.2)
    return now


def _suspects(proc: Proc, notes: list[FoundNote], dead_before: list[str]) -> list[Mount]:
    """Returns mounts from our own table. One that a user has made is that user's to hang, and closes no node."""
    recent = [each for each in notes if each.is_running or each.age < _NEWS_SECONDS]
    named = {device: each.owner for each in recent for device in each.note.mounts}
    by_device: dict[str, Mount] = {}
    for mount in parse_mounts(proc.read_all("self/mountinfo")).values() if named or dead_before else ():
        is_a_users = mount.user >= _FIRST_USER or (mount.user and mount.user == named.get(mount.device))
        if mount.point in dead_before or (mount.device in named and not is_a_users):
            by_device.setdefault(mount.device, mount)
    return sorted(by_device.values(), key=lambda mount: (mount.point not in dead_before, mount.point))


def _answers(folder: StateFolder, mount: Mount) -> bool:
    """Asks in a helper. While that is stuck no second one starts, and the mount counts as dead."""

    def ask() -> Iterator[bool]:
        try:
            os.lstat(f"{mount.point}/.condor_watchdog-{os.urandom(8).hex()}")  # no cache knows this name
        except OSError as error:
            yield error.errno not in _NO_ANSWER

    name = "mount-" + mount.device.replace(":", "-")
    answers = run_helper(folder, name, ask, limits.MOUNT_SECONDS, silence=limits.MOUNT_SECONDS)
    return not answers.blocked and False not in answers.values
