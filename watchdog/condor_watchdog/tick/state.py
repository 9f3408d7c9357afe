"""What one tick leaves for the next, and which intervals between ticks count.

The classes below, and the states of the probes and rules, are the stored format. A new field with a default keeps the
version; any other change needs a new version and a migration.
"""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Optional
from zlib import crc32

from .. import limits
from ..condor.job import Job
from ..diagnosis.verdict import Verdict
from ..probes.base import Interval
from ..probes.catalog import PROBES
from ..rules import RULES
from ..rules.sign_clock import SignClock
from ..settings.common import GRACE, START_PATTERN
from ..settings.spec import Options
from ..signs.journal import Journal
from ..storage.codec import parse_json, restore, to_json
from ..storage.folder import StateFolder, Unwritable
from .attributes import Measurements
from .migration import MIGRATIONS
from .publish import Delivered

_ALWAYS_COUNTED_SECONDS = 10
_REMEMBERED_INTERVALS = 5
FORMAT = 4
_NAME = "state.json"


@dataclass(eq=False, repr=False)
class Timeline:
    """The life of one JobPid, as the ticks have seen it."""

    last_tick: Optional[float] = None  # on the monotonic clock
    was_running: bool = False
    was_counting: bool = False
    age: float = 0  # without the time spent suspended
    start_line_seen: bool = False
    intervals: list[float] = field(default_factory=list)  # the latest few, in seconds
    long_interval: float = 0  # that the last tick has planned, since the job was plainly at work

    def seconds_until(self, now: float) -> float:
        return 0.0 if self.last_tick is None else max(0.0, now - self.last_tick)

    def is_starting(self, options: Options) -> bool:
        grace = options[GRACE]
        if options[START_PATTERN]:
            return not self.start_line_seen and not (grace and self.age >= grace)
        return self.age < grace

    def advance(self, now: float, running: bool, paused: bool, options: Options, planned: float = 0) -> Interval:
        """Returns the interval up to now. `planned` is the one that the route means to keep, where it is known."""
        seconds = self.seconds_until(now)
        counted = min(seconds, self._longest_counted(planned) + self.long_interval)
        ran = running and self.was_running and seconds > 0
        if ran:
            self.age += counted
        if seconds and not self.long_interval:
            self.intervals = [*self.intervals, round(seconds, 2)][-_REMEMBERED_INTERVALS:]
        counting = running and not paused and not self.is_starting(options)
        interval = Interval(seconds, ran, ran and counting and self.was_counting, counted)
        self.last_tick, self.was_running, self.was_counting, self.long_interval = now, running, counting, 0
        return interval

    def usual_interval(self, planned: float = 0) -> float:
        known = sorted(filter(None, [*self.intervals, planned]))
        return known[(len(known) - 1) // 2] if known else 0

    def _longest_counted(self, planned: float) -> float:
        """Returns the most that an interval counts. In a gap the job may have been suspended, or worked in a burst."""
        usual = self.usual_interval(planned)
        return max(_ALWAYS_COUNTED_SECONDS, 2 * usual) if usual else float("inf")


@dataclass(eq=False, repr=False)
class Copy:
    """The copy of one episode. It is forgotten when the job goes on."""

    began: float  # on the monotonic clock
    rules: list[str]  # that fired then
    verdict: Optional[Verdict] = None  # until it is published
    waited: float = 0
    is_over: bool = False
    problem: str = ""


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
    node_cause: str = ""
    copy: Optional[Copy] = None
    journal: Journal = field(default_factory=Journal)

    def quiet_seconds(self, options: Options) -> dict[str, float]:
        """Returns for how long each rule has been timing."""
        timing = (name for name in options.rules if name in self.rules)
        return {name: RULES[name].quiet_seconds(options, self.rules[name]) for name in timing}

    def sign_clock(self, options: Options) -> Optional[SignClock]:
        """Returns the clock of work, or of life where no rule times work."""
        clocks = (self.rules.get(name) for name in reversed(options.rules))
        return next((clock for clock in clocks if isinstance(clock, SignClock)), None)

    @property
    def latest_verdict(self) -> Optional[Verdict]:
        """The verdict, also while it waits for the copy."""
        return self.verdict or (self.copy.verdict if self.copy else None)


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
    if type(version) is not int or not 1 <= version <= FORMAT:
        raise ValueError("it has another format")
    try:
        for migrate in MIGRATIONS[version - 1 :]:
            migrate(parsed)
    except (KeyError, TypeError, AttributeError):
        raise ValueError(f"it is no state of format {version}") from None
    state = restore(State, {**parsed, "format": FORMAT})
    of_rules = {rule.name: rule.state_type for rule in RULES.values()}
    of_probes = {probe.name: probe.state_type for probe in PROBES}
    execution = state.execution
    for memories, types in ((execution.rules, of_rules), (execution.probes, of_probes), (state.probes, of_probes)):
        memories.update({name: _restore_memory(types.get(name), memory) for name, memory in memories.items()})
    return state


def _restore_memory(kind: Optional[type[Any]], memory: object) -> Any:
    if kind is None:
        raise ValueError("it has a memory that is nobody's")
    return restore(kind, memory)


def load_state(folder: StateFolder, run: str) -> tuple[State, str]:
    """Returns this run's state, or a fresh one; and the problem, if the stored one was spoiled."""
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
            raise Unwritable(0, f"it would be larger than {limits.STATE_BYTES} bytes")
        folder.write(_NAME, data)
    except OSError:
        mark_outage(folder.path)
        raise


def mark_outage(folder_path: str) -> None:
    """The stored state now lies about what was published, and on a read-only disk cannot even be removed."""
    with suppress(OSError):
        os.mkdir(_outage_mark(folder_path), 0o700)


def _take_outage_mark(folder: StateFolder) -> bool:
    try:
        os.rmdir(_outage_mark(folder.path))
    except OSError:
        return False
    return True


def _outage_mark(folder_path: str) -> str:
    return f"/dev/shm/.condor_watchdog-{os.geteuid()}-{crc32(os.fsencode(folder_path)):08x}"
