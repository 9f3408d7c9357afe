"""This machine's HTCondor configuration, as its own tools read it."""

from __future__ import annotations

import re
import subprocess
from pathlib import Path

from ...condor.ad import Ad
from ...sweep.config import ToolError
from ...sweep.startd import read_address
from ..terminal import CommandError

KEYWORD = "WATCHDOG"
HOOK_KNOB = "WATCHDOG_HOOK_UPDATE_JOB_INFO"
SWEEP_KNOB = "WATCHDOG"  # also its name in DAEMON_LIST
NODE_CRON = "WATCHDOG_NODE"
KEYWORD_KNOBS = ("STARTER_JOB_HOOK_KEYWORD", "STARTER_DEFAULT_JOB_HOOK_KEYWORD")  # the first that is set wins
FILE_NAMES = {"execute": "99-watchdog-execute.conf", "access": "99-watchdog-access.conf"}
_DAEMONS = {"execute": "STARTD", "access": "SCHEDD"}


def _run(*command: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=60)
    except FileNotFoundError:
        raise CommandError(f"{command[0]} is not on the PATH: is HTCondor installed on this machine?") from None
    except subprocess.TimeoutExpired:
        raise CommandError(f"{command[0]} does not answer") from None


def knob(name: str, daemon: str = "STARTER") -> str:
    """Returns a knob's value, or nothing where it is not set."""
    answer = _run("condor_config_val", "-subsystem", daemon, name)
    if answer.returncode and "Not defined" not in answer.stderr + answer.stdout:
        raise CommandError("HTCondor's configuration cannot be read: " + " ".join(answer.stderr.split()))
    return "" if answer.returncode else answer.stdout.strip()


def is_off(name: str) -> bool:
    return knob(name).lower() in ("false", "f", "0", "no")


def words(name: str, daemon: str = "STARTER") -> list[str]:
    return knob(name, daemon).replace(",", " ").split()


def knobs_containing(part: str) -> list[str]:
    listing = _run("condor_config_val", "-dump", part).stdout
    return [name.upper() for name in re.findall(rf"^([\w.]*{re.escape(part)}\w*) *=", listing, re.I | re.M)]


def number(name: str, default: int) -> float | None:
    """Returns a knob's value, or None where it is no number."""
    try:
        return float(str(Ad().evaluate(knob(name) or str(default))))
    except ValueError:
        return None


def origin(name: str, daemon: str = "STARTER") -> str:
    found = re.search(r"# at: (.*)", _run("condor_config_val", "-subsystem", daemon, "-verbose", name).stdout)
    return found[1] if found else "the configuration"


def keyword_in_effect() -> tuple[str, str]:
    """Returns the knob that decides, and its value."""
    return next(((name, value) for name in KEYWORD_KNOBS if (value := knob(name))), (KEYWORD_KNOBS[1], ""))


def roles() -> list[str]:
    daemons = [daemon.upper() for daemon in words("DAEMON_LIST", "MASTER")]
    return [role for role, daemon in _DAEMONS.items() if daemon in daemons]


def cron_jobs() -> list[str]:
    return [name.upper() for name in words("STARTD_CRON_JOBLIST", "STARTD")]


def gpu_monitors() -> list[str]:
    return [name for name in cron_jobs() if "gpus" in knob(f"STARTD_CRON_{name}_METRICS", "STARTD").lower()]


def slots(constraint: str, attribute: str) -> list[str]:
    """Returns an attribute of each of this machine's slots that match; of none if the startd does not answer."""
    try:
        address = read_address(knob("STARTD_ADDRESS_FILE", "STARTD"))
    except ToolError:
        return []
    answer = _run("condor_status", "-direct", address, "-constraint", constraint, "-af", attribute)
    return [] if answer.returncode else answer.stdout.splitlines()


def config_folder() -> Path:
    folders = [Path(name) for name in words("LOCAL_CONFIG_DIR") if Path(name).is_dir()]
    if not folders:
        raise CommandError("LOCAL_CONFIG_DIR names no folder that exists, so there is no place for a config file")
    return folders[-1]


def reconfigure() -> str:
    """Runs condor_reconfig. Returns why it failed, or nothing."""
    answer = _run("condor_reconfig")
    return " ".join((answer.stderr or answer.stdout or "condor_reconfig failed").split()) if answer.returncode else ""


def restart(daemon: str) -> None:
    """Asks the master. `condor_restart` would ask the daemon itself, and ours has no address."""
    for command in ("condor_off", "condor_on"):
        _run(command, "-daemon", daemon)
