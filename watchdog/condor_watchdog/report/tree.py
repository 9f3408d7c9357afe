"""The job's processes in the order of their descent, each with the wait that best explains it."""

from __future__ import annotations

from typing import NamedTuple

from ..probes.processes.samples import Process
from ..probes.waits.facts import Wait
from ..probes.waits.picture import Picture


class TreeEntry(NamedTuple):
    depth: int
    pid: int
    name: str
    state: str
    call: str


def draw(picture: Picture, waits: list[Wait], most: int) -> list[TreeEntry]:
    """`waits` are best first. Of many processes, the first one's and its ancestors are kept."""
    processes = picture.processes
    best = {wait.pid: wait for wait in reversed(waits)}
    children: dict[int, list[Process]] = {}
    for process in processes.values():
        children.setdefault(process.parent if process.parent in processes else 0, []).append(process)
    culprits, pid = set(), waits[0].pid if waits else 0
    while pid in processes and pid not in culprits:
        culprits.add(pid)
        pid = processes[pid].parent

    def in_order(parent: int, depth: int) -> list[tuple[Process, int]]:
        return [(each, depth) for each in sorted(children.get(parent, []), key=lambda it: it.pid not in culprits)][::-1]

    entries: list[TreeEntry] = []
    pending = in_order(0, 0)
    while pending and len(entries) < most:
        process, depth = pending.pop()
        wait = best.get(process.pid)
        name = picture.process_name(process.pid) or "?"
        entries.append(TreeEntry(depth, process.pid, name, (wait or process).state, wait.line if wait else ""))
        pending += in_order(process.pid, depth + 1)
    return entries
