"""Recognises a process that polls only because it watches a task, as a workflow engine's wrapper does."""

from __future__ import annotations

from ..stacks.model import OWN
from .facts import Wait
from .picture import Picture

_DEEPEST = 8


def find_wrappers(picture: Picture) -> set[int]:
    """They have started another program, which sleeps or polls in its turn."""
    children: dict[int, list[int]] = {}
    for process in picture.processes.values():  # the oldest first
        children.setdefault(process.parent, []).append(process.pid)

    def naps(pid: int, depth: int) -> bool:
        if (wait := picture.waits.get(pid)) is None:
            return False
        if wait.kind == "child":  # as `timeout` and `time` are
            return depth < _DEEPEST and any(naps(child, depth + 1) for child in children.get(pid, []))
        return wait.kind == "sleep" or (wait.is_napping() and picture.own_frame(wait) is not None)

    wrappers = set()
    for wait in (each for each in picture.account.waits if each.tid == each.pid and each.is_napping()):
        tasks, own = children.get(wait.pid, []), _program(picture, wait)
        if tasks and picture.processes[tasks[-1]].name == "sleep" and picture.runtime(wait.pid) != "python":
            tasks = tasks[:-1]  # a shell's own pause
        if any(naps(task, 0) and _program(picture, picture.waits[task]) != own for task in tasks):
            wrappers.add(wait.pid)
    return wrappers


def _program(picture: Picture, wait: Wait) -> str:
    """Its outermost script, else its name. A mere fork has its parent's."""
    frames = [frame for frame in picture.stack(wait).python if frame.origin == OWN]
    return frames[-1].source if frames else picture.processes[wait.pid].name
