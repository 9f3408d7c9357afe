"""The tree of the job's processes, and the format of `Evidence`: its entries, then log lines, on one line."""

from __future__ import annotations

from typing import NamedTuple

from .. import limits
from ..condor.quoting import fit, size
from ..probes.processes.sample import Process
from ..text import clean, shorten
from .snapshot import HangSnapshot, Wait

_SEPARATOR = " | "
_LOG = "log: "
_ROOM = limits.VALUE_BYTES - 2
_ROOM_FOR_LOGS = 600


class TreeEntry(NamedTuple):
    depth: int
    pid: int
    name: str
    state: str
    call: str


def draw(snapshot: HangSnapshot, waits: list[Wait], most: int) -> list[TreeEntry]:
    """Returns the processes in the order of their descent. Of many, those above the first wait are kept."""
    processes = snapshot.processes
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
        name = snapshot.process_name(process.pid) or "?"
        entries.append(TreeEntry(depth, process.pid, name, (wait or process).state, wait.line if wait else ""))
        pending += in_order(process.pid, depth + 1)
    return entries


def entry(process: TreeEntry) -> str:
    """Returns a process's entry, with a `>` for each ancestor."""
    ancestors = ">" * process.depth + " " if process.depth else ""
    return f"{ancestors}{process.name} {process.pid} {process.state} {shorten(process.call, 160)}".rstrip()


def format_evidence(tree: list[str], processes: int, log_lines: list[str]) -> str:
    logs = _as_many_as_fit([_LOG + line for line in reversed(log_lines)], _ROOM_FOR_LOGS if tree else _ROOM)[::-1]
    room = _ROOM - sum(size(entry + _SEPARATOR) for entry in logs) - len(f"{_SEPARATOR}and {processes} more")
    entries = _as_many_as_fit([entry.replace(_SEPARATOR, " ").replace(_LOG, "log ") for entry in tree], room)
    if entries and processes > len(entries):
        entries.append(f"and {processes - len(entries)} more")
    return _SEPARATOR.join(entries + logs)


def _as_many_as_fit(entries: list[str], room: int) -> list[str]:
    kept: list[str] = []
    for entry in entries:
        entry = clean(entry) if kept else fit(entry, room - len(_SEPARATOR))
        room -= size(entry + _SEPARATOR)
        if room < 0:
            break
        kept.append(entry)
    return kept


def split(evidence: str) -> tuple[list[str], list[str]]:
    """Returns the process entries and the log lines."""
    tree, *logs = (_SEPARATOR + evidence).split(_SEPARATOR + _LOG)
    return tree.split(_SEPARATOR)[1:] if evidence else [], logs


def indent(tree: list[str]) -> list[str]:
    return ["  " * (len(entry) - len(entry.lstrip(">"))) + entry.lstrip(">").lstrip() for entry in tree]


def as_lines(evidence: str) -> list[str]:
    tree, logs = split(evidence)
    return indent(tree) + [_LOG + line for line in logs]
