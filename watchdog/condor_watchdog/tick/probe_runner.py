"""Runs the probes, each with its own state and each failing alone. All that a tick learns comes through here."""

from __future__ import annotations

import time
from collections.abc import Iterator
from itertools import groupby
from typing import Any, TypeVar

from ..condor.job import Job
from ..probes.base import FileProbe, Observations, Probe, ProbeContext, Unavailable
from ..probes.catalog import PROBES
from ..probes.helper import run_helper
from ..probes.liveness import LivenessProbe
from ..probes.logs.probe import LogProbe
from ..rules import RULES, TIMEOUT_RULES
from ..rules.base import Finding
from ..settings.spec import Options
from ..storage.codec import restore
from ..storage.folder import StateFolder
from ..text import error_text
from ..thresholds import AVERAGE_SECONDS
from .state import State, save_state

T = TypeVar("T")


class ProbeRunner:
    def __init__(self, job: Job, options: Options, folder: StateFolder, state: State) -> None:
        self.seen = Observations(firing=state.execution.firing)
        self.context = ProbeContext(job, options, folder, self.seen)
        self.findings: dict[str, Finding] = {}  # of the rules, once they have judged
        self.state = state

    @property
    def later(self) -> Probe[Any, Any] | None:
        """The probe that a rule wants run once the results are out."""
        return next((finding.later for finding in self.findings.values() if finding.later), None)

    def observe(self) -> Observations:
        """Runs the probes of every tick, and returns their readings with the interval and its signs."""
        options, seen, timeline, now = self.context.options, self.seen, self.state.execution.timeline, self.now()
        self._read_probes(now)
        liveness, logs = seen.find(LivenessProbe), seen.find(LogProbe)
        seen.present = liveness is not None and liveness.present
        if liveness and liveness.age is not None and not timeline.age:
            timeline.age = liveness.age
        timeline.start_line_seen |= logs is not None and logs.started
        halted = self.context.job.suspended or (liveness is not None and liveness.frozen)
        seen.declares_a_wait = liveness is not None and liveness.paused
        seen.paused, seen.wall_time = halted or seen.declares_a_wait, self.wall_time()
        running = seen.present and not halted
        seen.interval = timeline.advance(now, running, seen.paused, options, self.context.job.interval)
        timeouts = (RULES[name].timeout(options) for name in options.rules if name in TIMEOUT_RULES)
        self.state.execution.journal.read_signs(seen, min([AVERAGE_SECONDS, *timeouts]))
        return seen

    def run(self, probe: Probe[T, Any]) -> T | Unavailable:
        reading: T | Unavailable = next(self._run([probe]))
        return reading

    def run_once(self, probe: Probe[T, Any]) -> T | Unavailable:
        """Returns the reading of a probe that several rules may ask for in one tick."""
        if type(probe) not in self.seen.by_probe:
            self.seen.by_probe[type(probe)] = self.run(probe)
        return self.seen[type(probe)]

    def take_new_baselines(self) -> None:
        """Starts the next interval now, so that no rule sees what this tick has made the job do."""
        context, now = self.context, self.now()
        ProbeRunner(context.job, context.options, context.folder, self.state)._read_probes(now)
        self.state.execution.timeline.last_tick = now

    def note_failure(self, error: Exception) -> str:
        """Our own fault, or a library that is missing. Returns it in words."""
        self.context.folder.log_traceback()
        is_ours = not isinstance(error, (ImportError, MemoryError))
        return f"the watchdog's own code failed: {error_text(error)}" if is_ours else error_text(error)

    def now(self) -> float:
        return time.monotonic()

    def wall_time(self) -> float:
        return time.time()

    def save(self) -> None:
        save_state(self.context.folder, self.state)

    def collect(self, probes: list[Any]) -> Iterator[Any]:
        """Yields a reading for each probe. They are all probes of files, or none is."""
        return self._collect_in_helper(probes) if isinstance(probes[0], FileProbe) else map(self._collect_alone, probes)

    def _read_probes(self, now: float) -> None:
        self.context.seconds = self.state.execution.timeline.seconds_until(now)
        for _, alike in groupby(self._due(), lambda probe: isinstance(probe, FileProbe)):
            probes = list(alike)
            for probe, reading in zip(probes, self._run(probes)):
                self.seen.by_probe[type(probe)] = reading

    def _due(self) -> list[Probe[Any, Any]]:
        options = self.context.options
        needed = {probe for name in options.rules for probe in RULES[name].needs}
        return [probe() for probe in PROBES if probe in needed or probe.is_wanted(options)]

    def _run(self, probes: list[Probe[Any, Any]]) -> Iterator[Any]:
        for reading in self.collect(probes):
            if isinstance(reading, Unavailable):
                self.context.unavailable.append(reading)
            yield reading

    def _collect_alone(self, probe: Probe[T, Any]) -> T | Unavailable:
        try:
            return probe.collect(self.context, self._memory(probe))
        except Exception as error:
            return Unavailable(probe.subject, self.note_failure(error))

    def _collect_in_helper(self, probes: list[FileProbe[Any, Any]]) -> Iterator[Any]:
        """Yields the readings from one helper. A second could get stuck alike, so it keeps to local file systems."""
        folder = self.context.folder
        answers = run_helper(folder, "files", lambda: self._serve(probes, local_only=False))
        values = answers.values
        if answers.blocked:
            rest = probes[len(values) :]
            answers = run_helper(folder, "local-files", lambda: self._serve(rest, local_only=True))
            values += answers.values
        for probe, answer in zip(probes, values):
            self.context.unavailable += restore(list[Unavailable], answer["gaps"])
            if "unseen" in answer:
                yield restore(Unavailable, answer["unseen"])
            else:
                self._memories(probe)[probe.name] = restore(type(self._memory(probe)), answer["memory"])
                yield restore(probe.reading_type, answer["reading"])
        for probe in probes[len(values) :]:
            yield probe.without_answer(self.context, answers.failure)

    def _serve(self, probes: list[FileProbe[Any, Any]], local_only: bool) -> Iterator[dict[str, object]]:
        self.context.local_only = local_only
        for probe in probes:
            self.context.unavailable = []
            reading = self.seen.by_probe[type(probe)] = self._collect_alone(probe)
            key = "unseen" if isinstance(reading, Unavailable) else "reading"
            yield {key: reading, "memory": self._memory(probe), "gaps": self.context.unavailable}

    def _memories(self, probe: Probe[Any, Any]) -> dict[str, Any]:
        return self.state.probes if probe.outlives_job_pid else self.state.execution.probes

    def _memory(self, probe: Probe[Any, Any]) -> Any:
        return self._memories(probe).setdefault(probe.name, probe.state_type()) if probe.state_type else None
