"""Picks the wait that best explains the job's, and draws its process tree."""

from __future__ import annotations

from ..linux.discovery import is_launcher
from ..linux.proc import Proc
from ..probes.helper import keep_alive
from ..probes.syscalls import Account
from ..samples import JobSample, Process, Thread
from ..text import shorten
from .kinds import RANKING, kind_of
from .sentences import describe
from .surroundings import Surroundings
from .waits import Wait, WaitReader

_THREADS_FOR_A_LINE = 200
_THREADS_FOR_A_VERDICT = 3000
_TREE_ENTRIES = 40
_OCCUPIED = ("polling", "pipe")


def give_account(proc: Proc, sample: JobSample, woken: set[int], in_full: bool, chosen: int) -> Account:
    around, reader = Surroundings(proc, sample), WaitReader(proc)
    waits: list[tuple[Wait, str]] = []
    for thread in _worth_reading(sample, chosen)[: _THREADS_FOR_A_VERDICT if in_full else _THREADS_FOR_A_LINE]:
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
        return wait.thread.tid != chosen, RANKING.index("child" if parked else kind)

    waits.sort(key=rank)
    account = Account(waits[0][0].call.line if waits else "")
    if in_full:
        account.sentence = describe(*waits[0], around) if waits else _describe_without_wait(sample, woken, around)
        if waits and waits[0][1] == "polling":  # it may be polling for those very threads
            parked = [wait for wait, kind in waits if kind == "futex" and wait.thread.pid == waits[0][0].thread.pid]
            account.sentence += f", while other threads wait as in {parked[0].call.line}" if parked else ""
        best = {wait.thread.pid: wait for wait, _ in reversed(waits)}
        account.tree = _tree(sample, best, waits[0][0].thread.pid if waits else 0)
    return account


def _worth_reading(sample: JobSample, chosen: int) -> list[Thread]:
    """Unusual states first, then main threads, the oldest process first."""
    age = {process.pid: index for index, process in enumerate(sample.processes)}
    return sorted(
        sample.threads,
        key=lambda each: (each.tid != chosen, each.state not in "DTt", each.tid != each.pid, age[each.pid], each.tid),
    )


def _describe_without_wait(sample: JobSample, woken: set[int], around: Surroundings) -> str:
    """A polling thread may be caught awake."""
    pid = next((thread.pid for thread in sample.threads if thread.tid in woken), 0)
    return f"{around.who(pid)} is polling: it wakes and does next to nothing" if pid else ""


def _tree(sample: JobSample, best: dict[int, Wait], culprit: int) -> list[str]:
    """An entry a process, with a `>` for each ancestor. Of many, the best explanation and its ancestors are kept."""
    children: dict[int, list[Process]] = {}
    by_pid = {process.pid: process for process in sample.processes}
    for process in sample.processes:
        children.setdefault(process.parent if process.parent in by_pid else 0, []).append(process)
    culprits, pid = set(), culprit
    while pid in by_pid and pid not in culprits:
        culprits.add(pid)
        pid = by_pid[pid].parent
    entries: list[str] = []
    pending = [(process, 0) for process in reversed(children.get(0, []))]
    while pending and len(entries) < _TREE_ENTRIES:
        process, depth = pending.pop()
        call = shorten(best[process.pid].call.line, 160) if process.pid in best else ""
        entries.append(f"{'>' * depth}{' ' * bool(depth)}{process.name} {process.pid} {process.state} {call}".rstrip())
        below = sorted(children.get(process.pid, []), key=lambda child: child.pid not in culprits)
        pending += [(child, depth + 1) for child in reversed(below)]
    return entries
