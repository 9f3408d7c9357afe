"""Chooses the thread that a hang is about, and finds its cause."""

from __future__ import annotations

import time
from dataclasses import dataclass, replace

from ..cause import Cause, deepest
from ..linux.procfs import TICKS_PER_SECOND
from ..probes.stacks import roles
from ..rules.base import Finding
from . import notes
from .log_tails import Tail, ending_of
from .notes import Diagnosis, Note, Role
from .ranking import Ranking
from .snapshot import TRANSFERS, HangSnapshot, Wait, WaitKind

_CAUSE_BY_KIND = {
    WaitKind.MOUNT: Cause.DEAD_MOUNT,
    WaitKind.STOPPED: Cause.STOPPED,
    WaitKind.LOCK: Cause.LOCK,
    WaitKind.NAMED_PIPE: Cause.PIPE,
    WaitKind.MUTEX: Cause.THREADS,
    WaitKind.FUTEX: Cause.THREADS,
    WaitKind.POLLING: Cause.POLLING,
}


@dataclass
class Collected:
    """What the probes that only a verdict is worth have found."""

    snapshot: HangSnapshot
    ranking: Ranking
    tails: list[Tail]
    stacks_unavailable: str
    is_denied_by_yama: bool
    are_stacks_late: bool = False


def diagnose(found: Collected, finding: Finding, is_busy: bool, timeout: float) -> Diagnosis:
    """Returns the thread that a hang is about, what else is known of it, and its cause."""
    snapshot, ranking = found.snapshot, found.ranking
    thread, role = _choose_thread(snapshot, ranking, finding, is_busy)
    is_told = thread is not None and (role is not Role.NAMED_BY_RULE or thread.tid in finding.threads)
    frame = snapshot.place_of(thread) if thread and is_told else None
    ranks = notes.find_ranks(snapshot, ranking, thread, finding.ranks) if thread and is_told else None
    candidates: list[Note | None] = [ranks, *_notes_on_the_job(found)]
    causes = [finding.cause]
    if ranks and thread and not snapshot.own_frame(thread):
        frame = None  # the line of `mpirun` says nothing of a rank
    if role is Role.NAMED_BY_RULE and not (ranks and ranks.shows(frame)):
        candidates = []
    elif thread and role is Role.WAITING:
        elsewhere = None if ranks or is_busy else notes.find_other_places(snapshot, ranking, thread)
        candidates = [*_notes_on_a_wait(snapshot, ranking, thread, timeout), *candidates, elsewhere]
        causes.append(_cause_of_wait(snapshot, thread, timeout))
    kept = [note for note in candidates if note is not None]
    return Diagnosis(deepest([*causes, *map(notes.cause_of_note, kept)]), thread, role, frame, kept)


def _choose_thread(
    snapshot: HangSnapshot, ranking: Ranking, finding: Finding, is_busy: bool
) -> tuple[Wait | None, Role]:
    def outside_own_code(wait: Wait) -> bool:
        return not snapshot.own_frame(wait)

    if finding.explains_itself:
        tids = finding.threads[:1] if finding.call else finding.threads
        wait = min((snapshot.waits[tid] for tid in tids if tid in snapshot.waits), key=outside_own_code, default=None)
        wait = replace(wait, line=finding.call or wait.line) if wait else next(iter(ranking.waits), None)
        return wait, Role.NAMED_BY_RULE
    running = [wait for wait in ranking.waits if wait.kind is WaitKind.RUNNING]
    if named := [wait for wait in ranking.waits if wait.tid in finding.threads]:
        best_first = sorted(named, key=lambda wait: (wait.kind is not WaitKind.RUNNING, outside_own_code(wait)))
    elif is_busy:  # beside a busy thread, those that merely wait do not matter, but one that cannot go on does
        held_up = [it for it in ranking.waits if it.kind is WaitKind.MOUNT and not it.woken]
        held_up += [it for it in ranking.waits if it.kind is WaitKind.STOPPED]
        best_first = held_up + sorted(running, key=outside_own_code)
    else:
        best_first = running + ranking.waits if snapshot.report.throttled_to else ranking.waits
    wait = next(iter(best_first), None)
    return wait, Role.BUSY if wait and wait.kind is WaitKind.RUNNING and (is_busy or finding.threads) else Role.WAITING


def _cause_of_wait(snapshot: HangSnapshot, wait: Wait, timeout: float) -> Cause | None:
    if wait.kind in (WaitKind.PEER, WaitKind.SOCKET):
        status = notes.find_peer_status(wait, timeout)
        return Cause.THREADS if wait.holders else Cause.SLOW_PEER if status and status.answers else Cause.SILENT_PEER
    if wait.kind in TRANSFERS:
        return Cause.INPUT if wait.reads_terminal() or wait.reads_path() or wait.kind is WaitKind.FILTER else Cause.PIPE
    if wait.kind is WaitKind.RUNNING and snapshot.report.throttled_to:
        return Cause.THROTTLED
    if wait.kind is WaitKind.RUNNING:
        return Cause.POLLING if wait.woken else None
    if roles.sleeps_in_java(snapshot.stack(wait)):
        return Cause.POLLING
    return _CAUSE_BY_KIND.get(wait.kind, Cause.THREADS if roles.is_on_monitor(snapshot.stack(wait)) else None)


def _notes_on_a_wait(snapshot: HangSnapshot, ranking: Ranking, wait: Wait, timeout: float) -> list[Note | None]:
    circle = ranking.circle(wait)
    return [
        notes.find_parked_thread(snapshot, wait),
        notes.find_peer_status(wait, timeout),
        next((each for each in snapshot.report.obstacles if each.pid == wait.pid), None),
        notes.Threads(notes.Group.DEADLOCK, circle) if circle else None,
        notes.find_fork(snapshot, wait),
        notes.find_java_hang(snapshot, wait),
        notes.find_prompt(snapshot, wait),
        notes.find_caller(snapshot, wait),
    ]


def _notes_on_the_job(found: Collected) -> list[Note | None]:
    report = found.snapshot.report
    first = min((each.started for each in found.snapshot.processes.values()), default=0)
    started = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME) + first / TICKS_PER_SECOND
    fresh = [tail for tail in reversed(found.tails) if tail.mtime >= started - 1]  # the others are an earlier run's
    return [
        notes.DeadChildren(report.deaths) if report.deaths else None,
        notes.MemoryKills(report.memory_kills) if report.memory_kills else None,
        next((notes.LogEnding(ending, tail.path) for tail in fresh if (ending := ending_of(tail.lines))), None),
    ]
