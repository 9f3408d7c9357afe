"""Picks the wait that best explains the job's, and draws its process tree."""

from __future__ import annotations

from ... import limits
from ...linux.discovery import is_launcher
from ...linux.proc import Proc
from ..helper import keep_alive
from ..processes.samples import JobSample, Process, Thread
from .details import explain
from .facts import Account, Explanation, TreeEntry, Who
from .kinds import RANKING, kind_of
from .reader import Wait, WaitReader
from .surroundings import Surroundings

_TREE_ENTRIES = 40
_OCCUPIED = ("polling", "pipe")


def give_account(proc: Proc, sample: JobSample, woken: set[int], in_full: bool, chosen: tuple[int, ...]) -> Account:
    around, reader = Surroundings(proc, sample), WaitReader(proc)
    waits: list[tuple[Wait, str]] = []
    most = limits.THREADS_FOR_A_VERDICT if in_full else limits.THREADS_FOR_A_LINE
    for thread in _worth_reading(sample, chosen)[:most]:
        keep_alive()
        if wait := reader.read(thread):
            waits.append((wait, kind_of(wait, thread.tid in woken, around)))
    # A process that only supervises others is no cause, whatever its threads are parked in.
    waiting = {wait.thread.pid for wait, kind in waits if kind == "child"}
    supervisors = waiting | {around.processes[pid].parent for pid in waiting}
    # Nor is a pool of idle threads, as numerical libraries keep, while the main thread is at something else.
    occupied = {wait.thread.pid for wait, kind in waits if wait.thread.tid == wait.thread.pid and kind in _OCCUPIED}
    elsewhere = supervisors | occupied

    def rank(entry: tuple[Wait, str]) -> tuple[bool, int]:
        wait, kind = entry
        pid = wait.thread.pid
        parked = is_launcher(around.processes[pid].name) or (kind == "futex" and pid in elsewhere)
        return wait.thread.tid not in chosen, RANKING.index("child" if parked else kind)

    waits.sort(key=rank)
    account = Account(waits[0][0].call.line if waits else "")
    if in_full:
        account.explanation = found = explain(*waits[0], around) if waits else _caught_awake(sample, woken, around)
        if found and found.kind == "polling":  # it may be polling for those very threads
            parked = (wait.call.line for wait, kind in waits if kind == "futex" and wait.thread.pid == found.who.pid)
            found.parked = next(parked, "")
        best = {wait.thread.pid: wait for wait, _ in reversed(waits)}
        account.tree = _tree(sample, best, waits[0][0].thread.pid if waits else 0)
    return account


def _worth_reading(sample: JobSample, chosen: tuple[int, ...]) -> list[Thread]:
    """Unusual states first, then main threads, the oldest process first."""
    age = {process.pid: index for index, process in enumerate(sample.processes)}
    return sorted(
        sample.threads,
        key=lambda each: (
            each.tid not in chosen,
            each.state not in "DTt",
            each.tid != each.pid,
            age[each.pid],
            each.tid,
        ),
    )


def _caught_awake(sample: JobSample, woken: set[int], around: Surroundings) -> Explanation | None:
    pid = next((thread.pid for thread in sample.threads if thread.tid in woken), 0)
    return Explanation("polling", around.who(pid)) if pid else None


def _tree(sample: JobSample, best: dict[int, Wait], culprit: int) -> list[TreeEntry]:
    """Of many processes, the best explanation and its ancestors are kept."""
    children: dict[int, list[Process]] = {}
    by_pid = {process.pid: process for process in sample.processes}
    for process in sample.processes:
        children.setdefault(process.parent if process.parent in by_pid else 0, []).append(process)
    culprits, pid = set(), culprit
    while pid in by_pid and pid not in culprits:
        culprits.add(pid)
        pid = by_pid[pid].parent
    entries: list[TreeEntry] = []
    pending = [(process, 0) for process in reversed(children.get(0, []))]
    while pending and len(entries) < _TREE_ENTRIES:
        process, depth = pending.pop()
        call = best[process.pid].call.line if process.pid in best else ""
        entries.append(TreeEntry(depth, Who(process.pid, process.name), process.state, call))
        below = sorted(children.get(process.pid, []), key=lambda child: child.pid not in culprits)
        pending += [(child, depth + 1) for child in reversed(below)]
    return entries
