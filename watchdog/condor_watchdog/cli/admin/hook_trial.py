"""Whether a starter would accept the hook, and whether a job's user can run it."""

from __future__ import annotations

import os
import pwd
import stat
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from ... import limits
from ...text import cause

# The expression and the pattern make the hook load the libraries that real jobs need.
_TRIAL_AD = """\
MyType = "Job"
GlobalJobId = "trial#1.0#1"
JobCurrentStartDate = 1
JobPid = {pid}
Iwd = "{folder}"
Out = "log"
WatchdogStallTimeout = 30 * 60
WatchdogErrorPattern = "FATAL"
"""


def starter_objection(hook: Path) -> tuple[str, str] | None:
    """What the starter would refuse in this path, failing every job; and the cure."""
    if not hook.is_file():
        return f"{hook} does not exist", "Install the package there, then run `condor_watchdog install`."
    if not hook.stat().st_mode & 0o111:
        return f"{hook} is not executable", f"chmod 755 {hook}"
    for path in (hook, hook.parent):
        if path.stat().st_mode & stat.S_IWOTH:
            return f"{path} is world-writable, so the starter would refuse the hook", f"chmod o-w {path}"
    return None


def unprivileged() -> dict[str, Any]:
    """Arguments for `subprocess`. Only root can become another user."""
    if os.geteuid():
        return {}
    try:
        nobody = pwd.getpwnam("nobody")
    except KeyError:
        return {"user": 65534, "group": 65534, "extra_groups": []}
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def may_access(path: Path, mode: int) -> bool:
    """As the unprivileged user."""
    flag = {os.R_OK: "-r", os.X_OK: "-x"}[mode]
    return subprocess.run(["/bin/sh", "-c", f'test {flag} "$0"', path], cwd="/", **unprivileged()).returncode == 0


def trial_objection(hook: Path) -> tuple[str, str] | None:
    """Runs one real tick on a process of our own; returns what went wrong, and the cure."""
    user = unprivileged()
    with tempfile.TemporaryDirectory(prefix="condor_watchdog-", dir="/tmp") as folder:
        if user:
            os.chown(folder, user["user"], user["group"])
        with subprocess.Popen(["/bin/cat"], stdin=subprocess.PIPE, cwd=folder, **user) as job:
            try:
                tick = subprocess.run(
                    [hook],
                    input=_TRIAL_AD.format(pid=job.pid, folder=folder),
                    capture_output=True,
                    text=True,
                    errors="replace",
                    cwd=folder,
                    env={"PATH": os.defpath, "_CONDOR_SCRATCH_DIR": folder, "CONDOR_WATCHDOG_CONFIG": os.devnull},
                    timeout=2 * limits.TICK_SECONDS,
                    **user,
                )
            except (OSError, subprocess.TimeoutExpired) as error:
                failure = cause(error)
            else:
                if 'ChirpWatchdogState = "ok"' in tick.stdout and "ChirpWatchdogProblem = undefined" in tick.stdout:
                    return None
                told = [line for line in tick.stdout.splitlines() if "Problem" in line] + tick.stderr.splitlines()
                failure = told[-1] if told else f"it printed no verdict, and exited with {tick.returncode}"
    cure = "Install the package and its Python where every user can read them, such as in a venv under /opt."
    return f"a job's user cannot run {hook}: {failure}", cure
