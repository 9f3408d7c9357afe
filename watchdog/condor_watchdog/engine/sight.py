"""Has the probes look, each with its own memory and each failing alone. All that a tick learns comes through here."""

from __future__ import annotations

import time
from collections.abc import Iterator
from itertools import groupby
from typing import Any, TypeVar

from ..condor.job import Job
from ..probes.base import FileProbe, Probe, Scene, Unseen
from ..probes.catalog import due_probes
from ..probes.helper import run_helper
from ..probes.logs.probe import Logs
from ..probes.presence import Presence
from ..rules import RULES
from ..rules.base import Seen
from ..settings.setting import Options
from ..storage.codec import restore
from ..storage.folder import StateFolder
from ..text import cause
from .state import State, save_state

T = TypeVar("T")


class Sight:
    def __init__(self, job: Job, options: Options, folder: StateFolder, state: State) -> None:
        self.seen = Seen()
        self.scene = Scene(job, options, folder, self.seen)
        self._state = state

    def observe(self) -> Seen:
        """The looks of every tick, and the interval that they span."""
        options, seen, timeline, now = self.scene.options, self.seen, self._state.execution.timeline, self.now()
        self.scene.seconds = timeline.seconds_until(now)
        due = due_probes(options, [probe for name in options.rules for probe in RULES[name].needs])
        for _, alike in groupby(due, lambda probe: isinstance(probe, FileProbe)):
            probes = list(alike)
            for probe, reading in zip(probes, self._take(probes)):
                seen.by_probe[type(probe)] = reading
        attendance, logs = seen.find(Presence), seen.find(Logs)
        seen.present = attendance is not None and attendance.present
        if attendance and attendance.age is not None and not timeline.age:
            timeline.age = attendance.age
        timeline.start_line_seen |= logs is not None and logs.started
        halted = self.scene.job.suspended or (attendance is not None and attendance.frozen)
        seen.declares_a_wait = attendance is not None and attendance.paused
        seen.paused, seen.wall_time = halted or seen.declares_a_wait, self.wall_time()
        seen.exited_by_itself = self.scene.job.exited and not self.scene.job.killed
        seen.interval = timeline.advance(
            now, seen.present and not halted, seen.paused, options, self.scene.job.interval
        )
        return seen

    def take(self, probe: Probe[T, Any]) -> T | Unseen:
        reading: T | Unseen = next(self._take([probe]))
        return reading

    def note_failure(self, error: Exception) -> str:
        """Our own fault, or a library that is missing. Returns it in words."""
        import traceback

        self.scene.folder.log(traceback.format_exc())
        is_ours = not isinstance(error, (ImportError, MemoryError))
        return f"the watchdog's own code failed: {cause(error)}" if is_ours else cause(error)

    def now(self) -> float:
        return time.monotonic()

    def wall_time(self) -> float:
        return time.time()

    def save(self) -> None:
        save_state(self.scene.folder, self._state)

    def look(self, probes: list[Any]) -> Iterator[Any]:
        """A reading for each. They are all probes of files, or none is."""
        return self._look_in_helper(probes) if isinstance(probes[0], FileProbe) else map(self._look_alone, probes)

    def _take(self, probes: list[Probe[Any, Any]]) -> Iterator[Any]:
        for reading in self.look(probes):
            if isinstance(reading, Unseen):
                self.scene.gaps.append(reading)
            yield reading

    def _look_alone(self, probe: Probe[T, Any]) -> T | Unseen:
        try:
            return probe.look(self.scene, self._memory(probe))
        except Exception as error:
            return Unseen(probe.subject, self.note_failure(error))

    def _look_in_helper(self, probes: list[FileProbe[Any, Any]]) -> Iterator[Any]:
        """One helper serves them all. A second could get stuck like the first, so it keeps to local file systems."""
        folder = self.scene.folder
        answers = run_helper(folder, "files", lambda: self._serve(probes, local_only=False))
        values = answers.values
        if answers.blocked:
            rest = probes[len(values) :]
            answers = run_helper(folder, "local-files", lambda: self._serve(rest, local_only=True))
            values += answers.values
        for probe, answer in zip(probes, values):
            self.scene.gaps += restore(list[Unseen], answer["gaps"])
            if "unseen" in answer:
                yield restore(Unseen, answer["unseen"])
            else:
                self._memories(probe)[probe.name] = restore(type(self._memory(probe)), answer["memory"])
                yield restore(probe.reading_kind, answer["reading"])
        for probe in probes[len(values) :]:
            yield probe.without_answer(self.scene, answers.failure)

    def _serve(self, probes: list[FileProbe[Any, Any]], local_only: bool) -> Iterator[dict[str, object]]:
        self.scene.local_only = local_only
        for probe in probes:
            self.scene.gaps = []
            reading = self.seen.by_probe[type(probe)] = self._look_alone(probe)
            key = "unseen" if isinstance(reading, Unseen) else "reading"
            yield {key: reading, "memory": self._memory(probe), "gaps": self.scene.gaps}

    def _memories(self, probe: Probe[Any, Any]) -> dict[str, Any]:
        return self._state.probes if probe.outlives_job_pid else self._state.execution.probes

    def _memory(self, probe: Probe[Any, Any]) -> Any:
        return self._memories(probe).setdefault(probe.name, probe.memory_kind()) if probe.memory_kind else None
