"""What any update hook does to the starters of older HTCondor releases."""

from __future__ import annotations

import re

from . import machine

_KEEPS_CGROUPS = (24, 8)
# By series, the first release that runs the hook with the job's user id in effect, to which the procd's pipe is closed.
_LOSES_PROCD = {(23, 0): 27, (23, 10): 27, (24, 0): 10}

LOST_CGROUPS = (
    "Before HTCondor 24.8, any update hook keeps the starter from giving jobs a cgroup, "
    "so that it no longer enforces their memory and CPU limits."
)
LOST_CGROUPS_CURE = "Upgrade HTCondor; or run `condor_watchdog uninstall`, and have jobs use `condor_watchdog run`."


def hook_costs_cgroups() -> bool:
    version = _version()
    return bool(version) and version < _KEEPS_CGROUPS and bool(machine.knob("BASE_CGROUP"))


def hook_stops_jobs() -> bool:
    version = _version()
    is_affected = any(version[:2] == series and version[2] >= first for series, first in _LOSES_PROCD.items())
    return is_affected and not machine.is_off("USE_PROCD")


def _version() -> tuple[int, ...]:
    found = re.search(r"(\d+)\.(\d+)\.(\d+)", machine.knob("CONDOR_VERSION"))
    return tuple(map(int, found.groups())) if found else ()
