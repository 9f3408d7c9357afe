"""A dearer look at the busy threads. A process's maps and memory can block their reader, so a helper takes it."""

from __future__ import annotations

from ...linux.proc import Denied, Gone, Proc
from ..base import Probe, Scene
from ..helper import NoAnswer, ask_helper, keep_alive
from ..processes.probe import sample_of
from .readings import Spinning


class CloseLook(Probe[Spinning, None]):
    subject = "The busy threads"

    def __init__(self, busy: dict[int, int], woken: dict[int, int], anchors: dict[int, int]) -> None:
        """The pid of each busy thread and of each other that has run, and the anchors of earlier waits, by tid."""
        self.busy, self.woken, self.anchors = busy, woken, anchors

    def look(self, scene: Scene, memory: None) -> Spinning:
        sample = sample_of(scene.readings)
        pids = [process.pid for process in sample.processes] if sample else []
        try:
            return ask_helper(scene.folder, "spinning", Spinning, lambda: self.look_at(scene.proc, pids))
        except NoAnswer as why:
            return Spinning(denied=f"the look at the busy threads failed: {why}")

    def look_at(self, proc: Proc, pids: list[int]) -> Spinning:
        for pid in set(self.busy.values()):
            keep_alive()
            maps = proc.read_all(f"{pid}/maps")
            if b"/libmpi" not in maps and b"/libjvm.so" not in maps:
                return Spinning(plain=pid)
        from .runtimes import look_into_runtimes  # which most jobs never load

        try:
            return look_into_runtimes(proc, pids, self.busy, self.woken, self.anchors)
        except (Gone, FileNotFoundError, ProcessLookupError):
            return Spinning()
        except Denied as why:
            return Spinning(denied=str(why))
