"""Finds the script that an interpreter runs. No other argument is ever published. Only helpers call this."""

from __future__ import annotations

import os
import re
import stat
from contextlib import suppress

from ...linux.interpreters import INTERPRETERS, arguments_of, interpreter_of
from ...linux.procfs import Proc
from ..files.view import View

_OPTIONS_WITH_A_FILE = ("--rcfile", "--init-file", "-r", "--require", "-L", "--load", "-J", "--sysimage")


def name_with_script(proc: Proc, pid: int) -> str:
    """Returns a name such as `Rscript fit.R`, or nothing."""
    if not (script := find_script(proc, pid)):
        return ""
    name, typed = interpreter_of(proc, pid), os.path.basename(arguments_of(proc, pid)[0])
    if any(re.fullmatch(pattern, typed) for pattern, _, _ in INTERPRETERS):
        name = typed
    return f"{'Rscript' if name == 'R' else name} {os.path.basename(script)}"


def find_script(proc: Proc, pid: int) -> str:
    """Returns the script's path in the process's view, or nothing."""
    name, words = interpreter_of(proc, pid), arguments_of(proc, pid)
    for pattern, without_script, endings in INTERPRETERS:
        if not re.fullmatch(pattern, name):
            continue
        for before, word in zip(words, words[1:]):
            if re.fullmatch(without_script, word):
                break
            word = word.removeprefix("--file=").replace("~+~", " ") if name == "R" else word
            if word.startswith("-") or before in _OPTIONS_WITH_A_FILE:
                continue
            # After an option a word may be that option's value, so there only a script's ending tells.
            is_first = before is words[0] and name not in ("R", "java")
            if is_first or word.endswith(endings):
                return find_file(proc, pid, word)
            if not before.startswith("-"):
                break
    return ""


def find_file(proc: Proc, pid: int, name: str) -> str:
    """Returns the path of a regular file, from the process's current folder or the one that it started in."""
    variables = proc.environment(pid).items()
    started_in = [path for key, path in variables if key in ("PWD", "_CONDOR_JOB_IWD") and path.startswith("/")]
    for folder in [*started_in, proc.link(f"{pid}/cwd")]:
        with suppress(OSError, ValueError):
            if stat.S_ISREG(View(proc, pid, []).resolve(os.path.join(folder, name))[1].st_mode):
                return os.path.join(folder, name)
    return ""
