"""What one tick leaves for the next.

The classes below, and the probes' and rules' memories, are the stored format. A new field with a default keeps the
version; any other change needs a new version and a migration.
"""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Optional
from zlib import crc32

from .. import limits
from ..condor.job import Job
from ..probes.base import Probe
from ..probes.catalog import SHARED
from ..report.measurements import Measurements
from ..report.publish import Delivered
from ..report.results import Verdict
from ..rules import RULES
from ..storage.codec import parse_json, restore, to_json
from ..storage.folder import StateFolder
from .timeline import Timeline

FORMAT = 2
_NAME = "state.json"


@dataclass(eq=False, repr=False)
class Execution:
    """All that starts afresh with a new JobPid."""

    pid: int = 0
    timeline: Timeline = field(default_factory=Timeline)
    probes: dict[str, Any] = field(default_factory=dict)  # each one's memory, by its name
    rules: dict[str, Any] = field(default_factory=dict)
    firing: list[str] = field(default_factory=list)
    spell_began: dict[str, int] = field(default_factory=dict)  # epoch time, by rule
    verdict: Optional[Verdict] = None
    node_text: str = ""


@dataclass(eq=False, repr=False)
class State:
    """All that lasts for one run."""

    format: int
    run: str
    route: str = ""  # which has ticked last
    execution: Execution = field(default_factory=Execution)
    probes: dict[str, Any] = field(default_factory=dict)
    measurements: Measurements = field(default_factory=Measurements)
    delivered: Delivered = field(default_factory=Delivered)

    def is_judged_by_another(self, job: Job, now: float) -> bool:
        last_tick = self.execution.timeline.last_tick
        return self.route != job.route and last_tick is not None and 0 <= now - last_tick < job.defers_for

    def follow(self, job: Job) -> None:
        self.route = job.route
        if self.execution.pid != job.pid:
            self.execution = Execution(job.pid)
            self.measurements.record.recover()  # it has taken a checkpoint
            self.measurements.recent_cpu = self.measurements.syscall = self.measurements.log_match = None


def parse_state(data: bytes) -> State:
    if data.count(b"{") + data.count(b"[") > 5 * limits.THREADS:  # such a text would take a great deal of memory
        raise ValueError("it is too large")
    parsed = parse_json(data)
    version = parsed.get("format") if isinstance(parsed, dict) else None
    if version == 1:
        from .migration import from_format_1

        parsed = from_format_1(parsed)
    elif version != FORMAT:
        raise ValueError("it has another format")
    state = restore(State, parsed)
    rules = state.execution.rules
    for name, memory in rules.items():
        rules[name] = _restore_memory(RULES[name].memory_kind if name in RULES else None, memory)
    for probes in (state.probes, state.execution.probes):
        for name, memory in probes.items():
            kinds = (probe.memory_kind for probe in _all_probes(list(rules)) if probe.name == name)
            probes[name] = _restore_memory(next(kinds, None), memory)
    return state


def _all_probes(likely_rules: list[str]) -> Iterator[type[Probe[Any, Any]]]:
    """In such an order that a search seldom loads a rule which the job does not have."""
    yield from SHARED
    for names in (likely_rules, RULES):
        for name in names:
            yield from RULES[name].needs


def _restore_memory(kind: Optional[type[Any]], memory: object) -> Any:
    if kind is None:
        raise ValueError("it has a memory that is nobody's")
    return restore(kind, memory)


def load_state(folder: StateFolder, run: str) -> tuple[State, str]:
    """This run's state, or a fresh one; and the problem, if the stored one was spoiled."""
    try:
        data = folder.read(_NAME, limits.STATE_BYTES)
        state = State(FORMAT, run) if data is None else parse_state(data)
    except (OSError, ValueError) as error:
        folder.log(f"state discarded: {error}")
        return State(FORMAT, run), "The saved state was unusable, so the clocks have started again"
    if _take_outage_mark(folder):
        state.delivered = Delivered()
        state.execution.timeline.was_running = False
    return (state if state.run == run else State(FORMAT, run)), ""


def save_state(folder: StateFolder, state: State) -> None:
    data = to_json(state)
    try:
        if len(data) > limits.STATE_BYTES:
            raise OSError(0, f"it would be larger than {limits.STATE_BYTES} bytes")
        folder.write(_NAME, data)
    except OSError:
        mark_outage(folder.path)
        raise


def mark_outage(folder_path: str) -> None:
    """The stored state now lies about what was published, and on a read-only disk cannot even be removed."""
    try:
        os.mkdir(_outage_mark(folder_path), 0o700)
    except OSError:
        pass


def _take_outage_mark(folder: StateFolder) -> bool:
    try:
        os.rmdir(_outage_mark(folder.path))
    except OSError:
        return False
    return True


def _outage_mark(folder_path: str) -> str:
    return f"/dev/shm/.condor_watchdog-{os.geteuid()}-{crc32(os.fsencode(folder_path)):08x}"
