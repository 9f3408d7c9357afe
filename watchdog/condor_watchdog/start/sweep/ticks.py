"""The forked ticks: when each job's is due, and one at a time for a job."""

from __future__ import annotations

import os
import signal
import time
from collections.abc import Callable
from dataclasses import dataclass

from ... import limits
from ...linux.proc import Proc
from ...text import cause
from .outcome import WORDS, Outcome
from .startd import Slot

_GOLDEN_RATIO = 0.618034  # its multiples lie evenly, however many there are
_SPREAD = 0.8  # of an interval
# A tick ends itself sooner, unless its job has stopped it.
_LONGEST_TICK_SECONDS = limits.TICK_SECONDS + limits.PROBE_SECONDS + 3 * limits.CHIRP_SECONDS


@dataclass
class _Turn:
    slot: Slot
    phase: float  # a job keeps its place in the round, so that its ticks are an interval apart
    due: float | None = None
    child: int = 0
    deadline: float | None = None
    outcome: Outcome | None = None


class Ticks:
    def __init__(self, work: Callable[[Slot], Outcome], log: Callable[[str], None]) -> None:
        self._work = work
        self._log = log
        self._turns: dict[tuple[str, str], _Turn] = {}
        self._phase = 0.0

    def plan(self, slots: list[Slot], began: float, interval: float) -> None:
        earlier = self._turns
        self._turns = {key: turn for key, turn in earlier.items() if turn.child}
        for turn in self._turns.values():
            turn.due = None
        for slot in slots:
            key = slot.name, slot.job
            if key not in earlier:
                earlier[key] = _Turn(slot, self._phase)
                self._phase = (self._phase + _GOLDEN_RATIO) % 1
            turn = self._turns[key] = earlier[key]
            turn.slot, turn.due = slot, began + turn.phase * _SPREAD * interval

    def advance(self) -> float:
        """Do what is due. Returns when there is more to do, on the monotonic clock."""
        self._reap()
        for turn in self._turns.values():
            now = time.monotonic()
            if turn.deadline is not None and turn.deadline <= now:
                turn.deadline = None  # one that waits for a dead mount may survive, and then keeps its turn
                self._note(turn, Outcome.OVERDUE)
                _kill(turn.child)
            if turn.due is not None and turn.due <= now:
                turn.due = None
                if not turn.child:
                    self._fork(turn)
        moments = (moment for turn in self._turns.values() for moment in (turn.due, turn.deadline))
        return min((moment for moment in moments if moment is not None), default=float("inf"))

    def outcomes(self) -> list[Outcome | None]:
        """The latest of each job."""
        return [turn.outcome for turn in self._turns.values()]

    def end(self) -> None:
        for turn in self._turns.values():
            if turn.child:
                _kill(turn.child)

    def _fork(self, turn: _Turn) -> None:
        try:
            turn.child = os.fork()
        except OSError as error:
            self._note(turn, Outcome.FAILED, f": {cause(error)}")
            return
        if turn.child == 0:
            outcome = Outcome.FAILED
            try:
                os.setsid()
                signal.pthread_sigmask(signal.SIG_SETMASK, [])
                outcome = self._work(turn.slot)
            finally:
                os._exit(outcome)
        turn.deadline = time.monotonic() + _LONGEST_TICK_SECONDS

    def _reap(self) -> None:
        while True:
            try:
                pid, status = os.waitpid(-1, os.WNOHANG)
            except ChildProcessError:
                return
            if not pid:
                self._end_strays()
                return
            for turn in self._turns.values():
                if turn.child == pid:
                    if turn.deadline is not None:
                        code = os.waitstatus_to_exitcode(status)
                        self._note(turn, Outcome(code) if code in WORDS else Outcome.KILLED)
                    turn.child, turn.deadline = 0, None

    def _end_strays(self) -> None:
        """A child that is no tick is an orphan of one, such as what a user's probe has left after killing its tick."""
        for pid in set(Proc().children(os.getpid(), os.getpid())) - {turn.child for turn in self._turns.values()}:
            _kill(pid)

    def _note(self, turn: _Turn, outcome: Outcome, detail: str = "") -> None:
        if outcome != turn.outcome:
            self._log(f"{turn.slot.name}: job {turn.slot.job} {WORDS[outcome]}{detail}")
        turn.outcome = outcome


def _kill(child: int) -> None:
    """With its helpers. The pid is still ours, since the child has not been reaped."""
    for send in (os.kill, os.killpg):
        try:
            send(child, signal.SIGKILL)
        except OSError:
            pass
