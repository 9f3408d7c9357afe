"""Whether anyone but root could change our code. The sweep runs it as root, and the hook as every job's user."""

from __future__ import annotations

import os
import shlex
import shutil
import stat
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from ... import __file__ as package_file
from ...start.sweep.program import load
from .programs import HOOK

_MOST_LINKS = 40


def root_objection(program: Path, is_ours: bool = True) -> tuple[str, str] | None:
    """What another user could change, and the cure. `is_ours` says that it shares this command's Python and package."""
    if not (program.is_file() and program.stat().st_mode & 0o111):
        cure = "Install the package there, then run `condor_watchdog install`."
        return f"{program} is missing or not executable", cure
    who = "every job's user would run the hook" if program.name == HOOK else "root would run the sweep"
    paths = [program, program.resolve().parent, *interpreters(program), *(_python_code() if is_ours else [])]
    passed: set[Path] = set()
    for path in dict.fromkeys(paths):
        for step, is_above in _steps(path):
            if not (is_above and step in passed) and (flaw := _flaw(step, is_above)):
                cure = f"chown root {shlex.quote(str(step))} && chmod go-w {shlex.quote(str(step))}"
                return f"{who}, but {step} {flaw}", f"Install elsewhere, or: {cure}"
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
    """Every place that an import searches, all of our package, and the modules that are loaded."""
    load()
    yield from map(Path, (sys.executable, sys.prefix, f"{sys.prefix}/pyvenv.cfg"))
    for folder in map(Path, filter(None, sys.path)):
        yield from (folder, *folder.glob("*.pth"))
    yield from (Path(package_file).parent, *Path(package_file).parent.rglob("*"))
    for module in list(sys.modules.values()):
        for name in ("__file__", "__cached__"):
            if isinstance(file := getattr(module, "__dict__", {}).get(name), str) and os.path.isabs(file):
                yield from (Path(file), Path(file).parent)


def _steps(path: Path) -> Iterator[tuple[Path, bool]]:
    """Each entry that the kernel passes on the way to the path, and whether it is above the last one."""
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
