"""A dearer look: what the job waits for."""

from __future__ import annotations

from ..base import Probe, Scene, Unseen
from ..helper import NoAnswer, ask_helper
from ..processes.probe import sample_of
from .facts import Account
from .wakes import Wakes


class Waits(Probe[Account, None]):
    subject = "The job's system calls"

    def __init__(self, in_full: bool, threads: tuple[int, ...] = ()) -> None:
        """Only a verdict is worth the explanation and the tree, `in_full`. `threads` are those that it is about."""
        self._in_full = in_full
        self._threads = threads

    def look(self, scene: Scene, memory: None) -> Account | Unseen:
        sample, woken = sample_of(scene.readings), scene.readings.find(Wakes) or set()
        if sample is None:
            return Account()

        def work() -> Account:
            from .choice import give_account

            return give_account(scene.proc, sample, woken, self._in_full, self._threads)

        try:
            return ask_helper(scene.folder, "calls", Account, work)
        except NoAnswer as why:
            return Unseen(self.subject, str(why))
