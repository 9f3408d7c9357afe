"""A dearer look: the stacks of a job that has been found stuck. They are evidence only, so their lack is no problem."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from ...storage.codec import restore
from ..base import Probe, Scene
from ..helper import run_helper
from .model import ProcessStacks

_LAST_PROCESS_SECONDS = 1.0


@dataclass
class StackNews:
    processes: list[ProcessStacks] = field(default_factory=list)
    failure: str = ""  # why some or all are missing


class Stacks(Probe[StackNews, None]):
    subject = "The job's stacks"

    def __init__(self, threads: dict[int, list[int]], seconds: float) -> None:
        """`threads` are by process, the likeliest cause first."""
        self._threads = threads
        self._seconds = seconds

    def look(self, scene: Scene, memory: None) -> StackNews:
        if not scene.options.site.allow_stacks:
            return StackNews(failure="this site does not allow it (AllowStacks)")
        if not self._threads or self._seconds <= _LAST_PROCESS_SECONDS:
            return StackNews(failure="no time was left" if self._threads else "no thread was in sight")

        def work() -> Iterable[ProcessStacks]:
            from .reading import read_stacks

            return read_stacks(scene.proc, self._threads, self._seconds - _LAST_PROCESS_SECONDS)

        answers = run_helper(scene.folder, "stacks", work, self._seconds)
        if answers.failure:
            scene.folder.log(f"Stacks: {answers.failure}")
        processes = list({each.pid: each for each in restore(list[ProcessStacks], answers.values)}.values())
        missing = " and ".join(sorted({name for each in processes for name in each.missing}))
        late = "time ran out" if len(processes) < len(self._threads) else ""
        return StackNews(processes, answers.failure or (f"this installation lacks {missing}" if missing else late))
