"""This machine's HTCondor configuration, as its own tools read it."""

from __future__ import annotations

import os
import re
import subprocess
from pathlib import Path

from ...condor.ad import Ad
from ...sweep.config import ToolError, run_tool
from ...sweep.startd import read_address
from ..terminal import CommandError

KEYWORD = "WATCHDOG"
HOOK_KNOB = "WATCHDOG_HOOK_UPDATE_JOB_INFO"
SWEEP_KNOB = "WATCHDOG"  # also its name in DAEMON_LIST
ALWAYS_SWEEP = "WATCHDOG_ALWAYS_SWEEP"
NODE_CRON = "WATCHDOG_NODE"
KEYWORD_KNOBS = ("STARTER_JOB_HOOK_KEYWORD", "STARTER_DEFAULT_JOB_HOOK_KEYWORD")  # the first that is set wins
FILE_NAMES = {"execute": "99-watchdog-execute.conf", "access": "99-watchdog-access.conf"}
DAEMONS = {"execute": "STARTD", "access": "SCHEDD"}
YES, NO = ("true", "t", "yes", "1"), ("false", "f", "no", "0")


def _run(*command: str, **variables: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=60, env=os.environ | variables
        )
    except FileNotFoundError:
        raise CommandError(f"{command[0]} is not on the PATH: is HTCondor installed on this machine?") from None
    except subprocess.TimeoutExpired:
        raise CommandError(f"{command[0]} does not answer") from None


def _config_val(daemon: str, *words: str, **variables: str) -> str:
    answer = _run("condor_config_val", "-subsystem", daemon, *words, **variables)
    if answer.returncode and "Not defined" not in answer.stderr + answer.stdout:
        raise CommandError("HTCondor's configuration cannot be read: " + " ".join(answer.stderr.split()))
    return "" if answer.returncode else answer.stdout.strip()


def knob(name: str, daemon: str = "STARTER") -> str:
    """Returns a knob's value, or nothing where it is not set."""
    return _config_val(daemon, name)


def word(name: str, daemon: str = "STARTER") -> str:
    """Returns a knob's value as our config files compare it."""
    return re.sub(r'^"(.*)"$', r"\1", knob(name, daemon)).lower()


def is_off(name: str) -> bool:
    return word(name) in NO


def version() -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", knob("CONDOR_VERSION"))[:2]))


def why_unsupported() -> str:
    if version() >= (23, 9):
        return ""
    return f"HTCondor {knob('CONDOR_VERSION')} is too old: the watchdog needs 23.9 or newer"


def config_sources(daemon: str) -> list[str]:
    """Returns the files and commands that the daemon reads, in their order."""
    return [line.strip() for line in _config_val(daemon, "-config").splitlines() if line.strip()]


def knob_names(daemon: str) -> list[str]:
    """Returns each name without its prefix, for the daemon to pick the definition that is meant for it."""
    return sorted(set(re.findall(r"^(?:[\w.]*\.)?(\w+) *@?=", _config_val(daemon, "-dump").upper(), re.M)))


def expansion_error(names: list[str], daemon: str) -> str:
    """Returns the first error that a daemon would exit on. The tool of HTCondor 25 prints it, and goes on."""
    found = re.search(r'^ERROR "(.*)" at line', _run("condor_config_val", "-subsystem", daemon, *names).stderr, re.M)
    return found[1] if found else ""


def is_expression(name: str, daemon: str) -> bool:
    """Returns whether HTCondor's own parser takes the knob. $EVAL gives back the text of what it cannot parse."""
    variables = {
        "_CONDOR_WATCHDOG_PARSED": f"true || $({name}:true)",
        "_CONDOR_WATCHDOG_QUESTION": "$EVAL(WATCHDOG_PARSED)",
    }
    return not _config_val(daemon, "WATCHDOG_QUESTION", **variables).startswith("true ||")


def words(name: str, daemon: str = "STARTER") -> list[str]:
    return knob(name, daemon).replace(",", " ").split()


def knobs_containing(part: str) -> list[str]:
    listing = _run("condor_config_val", "-dump", part).stdout
    return [name.upper() for name in re.findall(rf"^([\w.]*{re.escape(part)}\w*) *=", listing, re.I | re.M)]


def number(name: str, default: int, daemon: str = "STARTER") -> float | None:
    """Returns a knob's value, or None where it is no number."""
    try:
        value = Ad().evaluate(knob(name, daemon) or str(default))
    except ValueError:
        return None
    return value if isinstance(value, (int, float)) and not isinstance(value, bool) else None


def origin(name: str, daemon: str = "STARTER") -> str:
    found = re.search(r"# at: (.*)", _run("condor_config_val", "-subsystem", daemon, "-raw", "-verbose", name).stdout)
    return found[1] if found else "the configuration"


def keyword_in_effect() -> tuple[str, str]:
    """Returns the knob that decides, and its value."""
    return next(((name, value) for name in KEYWORD_KNOBS if (value := knob(name))), (KEYWORD_KNOBS[1], ""))


def listed_daemons() -> list[str]:
    return [daemon.upper() for daemon in words("DAEMON_LIST", "MASTER")]


def roles() -> list[str]:
    daemons = listed_daemons()
    return [role for role, daemon in DAEMONS.items() if daemon in daemons]


def cron_jobs() -> list[str]:
    return [name.upper() for name in words("STARTD_CRON_JOBLIST", "STARTD")]


def gpu_monitors() -> list[str]:
    return [name for name in cron_jobs() if "gpus" in knob(f"STARTD_CRON_{name}_METRICS", "STARTD").lower()]


def slots(constraint: str, attribute: str) -> list[str]:
    """Returns an attribute of each of this machine's slots that match; of none if the startd does not answer."""
    try:
        address = read_address(knob("STARTD_ADDRESS_FILE", "STARTD"))
        return run_tool(["condor_status", "-direct", address, "-constraint", constraint, "-af", attribute]).splitlines()
    except ToolError:
        return []


def config_folder() -> Path:
    folders = [Path(name) for name in words("LOCAL_CONFIG_DIR") if Path(name).is_dir()]
    if not folders:
        raise CommandError("LOCAL_CONFIG_DIR names no folder that exists, so there is no place for a config file")
    return folders[-1]


def restart(daemon: str) -> None:
    """Asks the master. `condor_restart` would ask the daemon itself, and ours has no address."""
    for command in ("condor_off", "condor_on"):
        _run(command, "-daemon", daemon)
