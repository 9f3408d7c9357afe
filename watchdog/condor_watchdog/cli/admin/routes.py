"""Where our programs are, which route this machine can bear and is set up for, and whether the sweep lives."""

from __future__ import annotations

import os
import re
import shutil
import sys
import time
from importlib import metadata
from pathlib import Path

from ... import __version__, limits
from ...linux.procfs import exists
from ...sweep.journal import LOG_NAME, Round, read_round, sweep_trouble
from ..terminal import CommandError
from . import machine

HOOK = "condor_watchdog_hook"
SWEEP = "condor_watchdog_sweep"
FIRST_SAFE_FOR_HOOKS = (24, 9)
HOOK_HARM = "Before HTCondor 24.9 a starter hook costs jobs their cgroup, and keeps local-universe jobs from running"


def installed(name: str) -> Path:
    """Returns the program that was installed along with this command, by pip or by a system package."""
    beside = Path(sys.argv[0]).resolve().with_name(name)
    path = beside if beside.exists() else Path(_recorded(name) or shutil.which(name) or beside).resolve()
    if re.search(r"[\x00-\x1f]|\$\w*\(", str(path)):
        raise CommandError(f"HTCondor's config cannot name {path}. Nothing was changed.")
    return path


def _recorded(name: str) -> str:
    try:
        return next((str(file.locate()) for file in metadata.files("htcondor-watchdog") or [] if file.name == name), "")
    except metadata.PackageNotFoundError:
        return ""


def hook_is_safe() -> bool:
    return machine.version() >= FIRST_SAFE_FOR_HOOKS


def knobs_with_our_hook() -> list[str]:
    """Returns the update hook knobs that name ours, under any keyword, since a job can name its own."""
    names = machine.knobs_containing("_HOOK_UPDATE_JOB_INFO")
    return [name for name in names if name == machine.HOOK_KNOB or Path(machine.knob(name)).name == HOOK]


def master_runs_sweep() -> bool:
    return machine.SWEEP_KNOB in machine.listed_daemons()


def startd_runs_sweep() -> bool:
    return machine.SWEEP_KNOB in machine.cron_jobs()


def log_path() -> str:
    return os.path.join(machine.knob("LOG", "STARTD"), LOG_NAME)


def latest_round() -> Round | None:
    return read_round(machine.knob("LOG", "STARTD"))


def end_earlier_sweep() -> None:
    """The sweep of 1.1 does not notice that its package has been replaced."""
    if (earlier := latest_round()) and earlier.release != __version__ and exists(earlier.pid):
        machine.restart(machine.SWEEP_KNOB)


def await_round(sweep: Path, since: float) -> None:
    """Waits for a round by this release."""
    folder, deadline = machine.knob("LOG", "STARTD"), time.monotonic() + limits.RECONFIG_SECONDS
    while True:
        latest = read_round(folder)
        is_ours = latest is not None and (latest.program, latest.release) == (str(sweep), __version__)
        is_new = is_ours and latest is not None and latest.began >= since
        why = sweep_trouble(latest) or ("" if is_new else "an earlier one is still running")
        if not why:
            return
        if time.monotonic() > deadline:
            raise CommandError(
                f"the sweep has made no round in {limits.RECONFIG_SECONDS} s: {why}. See {log_path()} and the MasterLog"
            )
        time.sleep(0.2)
