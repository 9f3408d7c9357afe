"""Whether a starter would accept our programs, a job's user can run them, and anyone but root could change them."""

from __future__ import annotations

import os
import pwd
import shlex
import shutil
import stat
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ... import __file__ as package_file
from ... import limits
from ...probes.stacks.python import find_py_spy
from ...sweep.program import load
from ...text import error_text
from .routes import HOOK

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
_MOST_LINKS = 40
_LIBRARIES = ("classad2", "elftools", "ftfy", "psutil", "ptrace", "re2", "wcwidth")


def starter_objection(hook: Path) -> tuple[str, str] | None:
    """Returns what the starter would refuse in this path, failing every job; and the cure."""
    if not hook.is_file():
        return f"{hook} does not exist", "Install the package there, then run `condor_watchdog install`."
    if not hook.stat().st_mode & 0o111:
        return f"{hook} is not executable", f"chmod 755 {hook}"
    for path in (hook, hook.parent):
        if path.stat().st_mode & stat.S_IWOTH:
            return f"{path} is world-writable, so the starter would refuse the hook", f"chmod o-w {path}"
    return None


def unprivileged() -> dict[str, Any]:
    """Returns arguments for `subprocess`. Only root can become another user."""
    if os.geteuid():
        return {}
    try:
        nobody = pwd.getpwnam("nobody")
    except KeyError:
        return {"user": 65534, "group": 65534, "extra_groups": []}
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def may_access(path: Path, mode: int) -> bool:
    """Returns whether the unprivileged user may read or run the path."""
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
                failure = error_text(error)
            else:
                if 'ChirpWatchdogState = "ok"' in tick.stdout and "ChirpWatchdogProblem = undefined" in tick.stdout:
                    return None
                told = [line for line in tick.stdout.splitlines() if "Problem" in line] + tick.stderr.splitlines()
                failure = told[-1] if told else f"it printed no verdict, and exited with {tick.returncode}"
    cure = "Install the package and its Python where every user can read them, such as in a venv under /opt."
    return f"a job's user cannot run {hook}: {failure}", cure


def root_objection(program: Path, is_ours: bool = True) -> tuple[str, str] | None:
    """Returns what another user could change, and the cure.

    `is_ours` says that it shares this command's Python and package.
    """
    if not (program.is_file() and program.stat().st_mode & 0o111):
        cure = "Install the package there, then run `condor_watchdog install`."
        return f"{program} is missing or not executable", cure
    who = "every job's user would run the hook" if program.name == HOOK else "root would run the sweep"
    paths = [program, program.resolve().parent, *interpreters(program), *(_python_code() if is_ours else [])]
    return _objection(who, paths)


def site_objection(site_file: Path, next_hook: str) -> tuple[str, str] | None:
    """Returns what another user could change of the site file or its NextHook, and the cure."""
    hook = Path(next_hook)
    programs = [hook, *(interpreters(hook) if hook.is_file() and os.access(hook, os.R_OK) else [])] if next_hook else []
    objection = _objection("the site file steers every job's ticks", [site_file])
    return objection or _objection("every job's user would run NextHook", programs)


def _objection(who: str, paths: list[Path]) -> tuple[str, str] | None:
    passed: set[Path] = set()
    for path in dict.fromkeys(paths):
        for step, is_above in _steps(path):
            if not (is_above and step in passed) and (flaw := _flaw(step, is_above)):
                cure = f"chown root {shlex.quote(str(step))} && chmod go-w {shlex.quote(str(step))}"
                return f"{who}, but {step} {flaw}", f"Put it elsewhere, or: {cure}"
            passed.add(step)
    return None


def interpreters(script: Path) -> list[Path]:
    with script.open("rb") as file:
        line = os.fsdecode(file.readline(4096))
    words = line[2:].split() if line.startswith("#!") else []
    return [Path(path) for word in words if (path := shutil.which(word))]


@cache
def _python_code() -> list[Path]:
    return list(_search_python_code())


def _search_python_code() -> Iterator[Path]:
    """Yields every place that an import searches, all that is installed beside us, and the modules that are loaded."""
    load()
    yield from map(Path, (sys.executable, sys.prefix, f"{sys.prefix}/pyvenv.cfg"))
    for folder in map(Path, filter(None, sys.path)):
        yield from (folder, *folder.glob("*.pth"))
    yield from Path(package_file).parents[1].rglob("*")  # a library may be loaded only for a verdict
    yield from map(Path, filter(None, [find_py_spy()]))
    for spec in filter(None, map(find_spec, _LIBRARIES)):  # those that are the system's
        yield from (path for folder in spec.submodule_search_locations or () for path in Path(folder).rglob("*"))
    for module in list(sys.modules.values()):
        for name in ("__file__", "__cached__"):
            if isinstance(file := getattr(module, "__dict__", {}).get(name), str) and os.path.isabs(file):
                yield from (Path(file), Path(file).parent)


def _steps(path: Path) -> Iterator[tuple[Path, bool]]:
    """Yields each entry that the kernel passes on the way to the path, and whether it is above the last one."""
    pending, reached, links = list(reversed(path.absolute().parts)), Path("/"), 0
    while pending and links < _MOST_LINKS:
        step = Path(os.path.normpath(reached / pending.pop()))
        if not os.path.lexists(step):
            yield reached, False  # whoever can write there can make it
            return
        yield step, bool(pending)
        if step.is_symlink():
            pending += reversed(Path(os.readlink(step)).parts)
            links += 1
        else:
            reached = step


def _flaw(path: Path, is_above: bool) -> str:
    status = path.lstat()
    if status.st_uid not in (0, os.geteuid()):
        return f"belongs to uid {status.st_uid}"
    is_guarded = stat.S_ISLNK(status.st_mode) or (is_above and status.st_mode & stat.S_ISVTX)
    if not is_guarded and status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        return "is world-writable" if status.st_mode & stat.S_IWOTH else "is group-writable"
    return ""
