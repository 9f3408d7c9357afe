"""The forked ticks: when each job's is due, one at a time for a job, and how each has ended."""

from __future__ import annotations

import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum

from .. import limits
from ..linux.procfs import Proc
from ..text import error_text
from .startd import Slot

_GOLDEN_RATIO = 0.618034  # its multiples lie evenly, however many there are
_SPREAD = 0.8  # of an interval
# A tick ends itself sooner, unless its job has stopped it.
_LONGEST_TICK_SECONDS = (
    3 * (limits.TICK_SECONDS + limits.CHIRP_SECONDS + limits.FILE_CALL_SECONDS)
    + limits.PROBE_SECONDS
    + limits.LONGEST_WATCH_SECONDS
    + limits.COPY_SECONDS
)


class TickOutcome(IntEnum):
    TICKED = 0
    AT_WORK = 9  # ticked, and the next tick can wait
    UNWATCHED = 10
    NOT_RUNNING = 11
    RUNS_AS_ROOT = 12
    USER_DENIED = 13
    NO_CHIRP = 14
    NO_AD = 15
    FAILED = 16
    OVERDUE = 17
    KILLED = 18


WORDS = {
    TickOutcome.TICKED: "is watched",
    TickOutcome.AT_WORK: "is watched",
    TickOutcome.UNWATCHED: "is not watched",
    TickOutcome.NOT_RUNNING: "gets no tick for now: the startd names no JobPid that is a child of its starter",
    TickOutcome.RUNS_AS_ROOT: "gets no tick, since it runs as root",
    TickOutcome.USER_DENIED: "gets no tick, since the sweep cannot become its user",
    TickOutcome.NO_CHIRP: "gets no tick, since its sandbox has no chirp config to publish by",
    TickOutcome.NO_AD: "is unknown, since its .job.ad is gone or spoiled",
    TickOutcome.FAILED: "had a tick that failed",
    TickOutcome.OVERDUE: "had a tick that did not end in time",
    TickOutcome.KILLED: "had a tick that was killed",
}


@dataclass
class ScheduledTick:
    slot: Slot
    phase: float  # a job keeps its place in the round, so that its ticks are an interval apart
    due: float | None = None
    child: int = 0
    deadline: float | None = None
    outcome: TickOutcome | None = None
    is_at_work: bool = False


class Scheduler:
    def __init__(self, work: Callable[[Slot], TickOutcome], log: Callable[[str], None]) -> None:
        self._work = work
        self._log = log
        self._scheduled: dict[tuple[str, str], ScheduledTick] = {}
        self._phase = 0.0

    def plan(self, slots: list[Slot], began: float, interval: float, spares_workers: bool = False) -> None:
        earlier = self._scheduled
        self._scheduled = {key: scheduled for key, scheduled in earlier.items() if scheduled.child}
        for scheduled in self._scheduled.values():
            scheduled.due = None
        for slot in slots:
            key = slot.name, slot.job
            if key not in earlier:
                earlier[key] = ScheduledTick(slot, self._phase)
                self._phase = (self._phase + _GOLDEN_RATIO) % 1
            scheduled = self._scheduled[key] = earlier[key]
            is_spared = spares_workers and scheduled.is_at_work and slot.pid == scheduled.slot.pid
            scheduled.slot, scheduled.due = slot, None if is_spared else began + scheduled.phase * _SPREAD * interval

    def all_are_at_work(self) -> bool:
        return all(scheduled.is_at_work for scheduled in self._scheduled.values())

    def advance(self) -> float:
        """Do what is due. Returns when there is more to do, on the monotonic clock."""
        self._reap()
        for scheduled in self._scheduled.values():
            now = time.monotonic()
            if scheduled.deadline is not None and scheduled.deadline <= now:
                scheduled.deadline = None  # one that waits for a dead mount may survive, and then keeps its turn
                self._note(scheduled, TickOutcome.OVERDUE)
                _kill(scheduled.child)
            if scheduled.due is not None and scheduled.due <= now:
                scheduled.due = None
                if not scheduled.child:
                    self._fork(scheduled)
        moments = (moment for scheduled in self._scheduled.values() for moment in (scheduled.due, scheduled.deadline))
        return min((moment for moment in moments if moment is not None), default=float("inf"))

    def outcomes(self) -> list[TickOutcome | None]:
        """Returns the latest outcome of each job."""
        return [scheduled.outcome for scheduled in self._scheduled.values()]

    def end(self) -> None:
        for scheduled in self._scheduled.values():
            if scheduled.child:
                _kill(scheduled.child)

    def _fork(self, scheduled: ScheduledTick) -> None:
        try:
            scheduled.child = os.fork()
        except OSError as error:
            self._note(scheduled, TickOutcome.FAILED, f": {error_text(error)}")
            return
        if scheduled.child == 0:
            outcome = TickOutcome.FAILED
            try:
                os.setsid()
                signal.pthread_sigmask(signal.SIG_SETMASK, [])
                outcome = self._work(scheduled.slot)
            finally:
                os._exit(outcome)
        scheduled.deadline = time.monotonic() + _LONGEST_TICK_SECONDS

    def _reap(self) -> None:
        while True:
            try:
                pid, status = os.waitpid(-1, os.WNOHANG)
            except ChildProcessError:
                return
            if not pid:
                self._end_strays()
                return
            for scheduled in self._scheduled.values():
                if scheduled.child == pid:
                    if scheduled.deadline is not None:
                        code = os.waitstatus_to_exitcode(status)
                        self._note(scheduled, TickOutcome(code) if code in WORDS else TickOutcome.KILLED)
                    scheduled.child, scheduled.deadline = 0, None

    def _end_strays(self) -> None:
        """A child that is no tick is an orphan of one, such as what a user's probe has left after killing its tick."""
        ticks = {scheduled.child for scheduled in self._scheduled.values()}
        for pid in set(Proc().children(os.getpid(), os.getpid())) - ticks:
            _kill(pid)

    def _note(self, scheduled: ScheduledTick, outcome: TickOutcome, detail: str = "") -> None:
        scheduled.is_at_work = outcome is TickOutcome.AT_WORK
        outcome = TickOutcome.TICKED if scheduled.is_at_work else outcome
        if outcome != scheduled.outcome:
            self._log(f"{scheduled.slot.name}: job {scheduled.slot.job} {WORDS[outcome]}{detail}")
        scheduled.outcome = outcome


def _kill(child: int) -> None:
    """Kills a child with its helpers. The pid is still ours, since the child has not been reaped."""
    for send in (os.kill, os.killpg):
        with suppress(OSError):
            send(child, signal.SIGKILL)
