"""Finds the file of a function that cloudpickle has sent to a worker, as Dask, Ray and joblib do."""

from __future__ import annotations

import os
import re
import stat
from contextlib import suppress
from functools import cache

from ...linux.proc import Proc
from ..files.view import View
from .model import OWN, Frame, ProcessStacks

NAMELESS = "<dynamic-code>"
_MOST_SCRIPTS = 5
_SCRIPT_BYTES = 1 << 20


def restore_sources(proc: Proc, processes: list[ProcessStacks]) -> list[ProcessStacks]:
    """Such functions come from a script that is running in the job. Returns the processes that have any."""
    scripts = {
        frame.source: process.pid
        for process in processes
        for stack in process.stacks
        for frame in stack.python
        if frame.origin == OWN and frame.function == "<module>"
    }

    def restored(frame: Frame) -> Frame:
        if frame.source != NAMELESS:
            return frame
        fitting = [
            name for name, pid in list(scripts.items())[:_MOST_SCRIPTS] if _defines(_lines(proc, pid, name), frame)
        ]
        return frame._replace(source=fitting[0]) if len(fitting) == 1 else frame

    changed = [each for each in processes if any(f.source == NAMELESS for stack in each.stacks for f in stack.python)]
    for stack in (stack for process in changed for stack in process.stacks):
        stack.python = list(map(restored, stack.python))
    return changed


def _defines(lines: list[str], frame: Frame) -> bool:
    opening = re.compile(rf"\s*(async\s+)?def\s+{re.escape(frame.function)}\b")
    if not 0 < frame.line <= len(lines):
        return False
    return (
        "lambda" in lines[frame.line - 1]
        if frame.function == "<lambda>"
        else any(map(opening.match, lines[: frame.line]))
    )


@cache
def _lines(proc: Proc, pid: int, name: str) -> list[str]:
    with suppress(OSError, ValueError):
        view = View(proc, pid, [])
        path, status = view.resolve(os.path.join(proc.link(f"{pid}/cwd"), name))
        if stat.S_ISREG(status.st_mode):
            with open(view.open(path), errors="replace") as file:
                return file.read(_SCRIPT_BYTES).split("\n")
    return []
