"""Which route to a tick this machine's HTCondor can bear, and which it is set up for."""

from __future__ import annotations

import re
from pathlib import Path

from . import machine, programs

FIRST_SAFE_FOR_HOOKS = (24, 9)
HOOK_HARM = "Before HTCondor 24.9 a starter hook costs jobs their cgroup, and keeps local-universe jobs from running"


def hook_is_safe() -> bool:
    found = re.search(r"(\d+)\.(\d+)\.", machine.knob("CONDOR_VERSION"))
    return found is not None and (int(found[1]), int(found[2])) >= FIRST_SAFE_FOR_HOOKS


def knobs_with_our_hook() -> list[str]:
    """Under any keyword, since a job can name its own."""
    names = machine.knobs_containing("_HOOK_UPDATE_JOB_INFO")
    return [name for name in names if name == machine.HOOK_KNOB or Path(machine.knob(name)).name == programs.HOOK]


def master_runs_sweep() -> bool:
    return machine.SWEEP_KNOB in map(str.upper, machine.words("DAEMON_LIST", "MASTER"))


def startd_runs_sweep() -> bool:
    return machine.SWEEP_KNOB in map(str.upper, machine.words("STARTD_CRON_JOBLIST", "STARTD"))
