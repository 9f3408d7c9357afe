"""A dearer look: what the job waits for."""

from __future__ import annotations

from collections.abc import Iterable

from ...storage.codec import restore
from ..base import Probe, Scene, Unseen
from ..helper import NoAnswer, ask_helper, run_helper
from ..processes.probe import sample_of
from .facts import Account
from .wakes import Wakes


class WaitLine(Probe[str, None]):
    """The call that best explains a job that has fallen still; empty where no thread waits."""

    subject = "The job's system calls"

    def look(self, scene: Scene, memory: None) -> str | Unseen:
        sample, woken = sample_of(scene.readings), scene.readings.find(Wakes) or set()
        if sample is None:
            return ""

        def work() -> str:
            from .following import list_waits

            account = list_waits(scene.proc, sample, woken)
            waits = account.waits
            if waits[1:]:
                from .choice import Ranking
                from .picture import Picture

                waits = Ranking(Picture(sample.processes, account)).waits
            return waits[0].line if waits else ""

        try:
            return ask_helper(scene.folder, "calls", str, work)
        except NoAnswer as why:
            return Unseen(self.subject, str(why))


class Waits(Probe[Account, None]):
    """Every wait, and what stands behind it. Only a verdict is worth that."""

    subject = WaitLine.subject

    def __init__(self, threads: tuple[int, ...] = ()) -> None:
        """`threads` are read first."""
        self._threads = threads

    def look(self, scene: Scene, memory: None) -> Account | Unseen:
        sample, woken = sample_of(scene.readings), scene.readings.find(Wakes) or set()
        if sample is None:
            return Account()

        def work() -> Iterable[Account]:
            from .following import give_account

            return give_account(scene.proc, sample, woken, set(self._threads))

        answers = run_helper(scene.folder, "calls", work)
        return restore(Account, answers.values[-1]) if answers.values else Unseen(self.subject, answers.failure)
