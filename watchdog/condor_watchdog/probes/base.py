"""What a probe is, what it is given, and what it returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from ..condor.job import Job
from ..linux.procfs import Proc
from ..settings.spec import Options, Setting
from ..storage.folder import StateFolder
from ..thresholds import Sign

T = TypeVar("T")
M = TypeVar("M")


class Interval(NamedTuple):
    """The time between two ticks."""

    seconds: float = 0  # that have gone by, for rates
    running: bool = False  # the job ran at both ends
    counts: bool = False  # and was neither paused nor starting
    counted: float = 0  # the seconds that a clock may add, which are fewer after a gap in the ticks


class Unavailable(NamedTuple):
    """What a probe could not see, and why."""

    subject: str
    why: str


class Probe(Generic[T, M]):
    """Returns a reading of type T, and keeps what it must remember in an M. An on-demand probe may take arguments."""

    name: ClassVar[str] = ""  # of its memory in the state, if it has one
    subject: ClassVar[str]  # completes "... went unseen"
    state_type: ClassVar[type[Any] | None] = None
    always_runs: ClassVar[bool] = False
    outlives_job_pid: ClassVar[bool] = False  # its memory lasts through a checkpoint restart
    settings: ClassVar[tuple[Setting[Any], ...]] = ()  # a bad value turns off the rules that need this probe

    @classmethod
    def is_wanted(cls, options: Options) -> bool:
        """Returns whether the probe runs even where no rule needs it."""
        return cls.always_runs

    def collect(self, context: ProbeContext, memory: M) -> T | Unavailable:
        raise NotImplementedError


class FileProbe(Probe[T, M]):
    """A probe that touches the job's paths, which may never answer. So it is run in a helper."""

    reading_type: ClassVar[type[Any]]  # for the way back from there
    outlives_job_pid = True

    def without_answer(self, context: ProbeContext, why: str) -> T | Unavailable:
        return Unavailable(self.subject, why)


@dataclass(eq=False, repr=False)
class Observations:
    """All that one tick has seen: what the probes have returned, and the interval that it spans."""

    by_probe: dict[type[Probe[Any, Any]], Any] = field(default_factory=dict)
    interval: Interval = field(default_factory=Interval)
    present: bool = True  # the job has not exited
    paused: bool = False  # by its own word, or suspended, or frozen
    declares_a_wait: bool = False
    wall_time: float = 0  # for the results only: no rule goes by it
    firing: list[str] = field(default_factory=list)  # the rules that fired at the tick before
    signs: list[Sign] = field(default_factory=list)  # these three follow from the readings
    averages: dict[str, float] = field(default_factory=dict)  # by the sign's name
    pollers: set[int] = field(default_factory=set)  # the threads that keep waking

    def __getitem__(self, probe: type[Probe[T, Any]]) -> T:
        """Returns the reading of a probe among a rule's `needs`: the rule is not asked unless those have seen."""
        reading: T = self.by_probe[probe]
        return reading

    def find(self, probe: type[Probe[T, Any]]) -> T | None:
        """Returns a probe's reading, or None where it has not run or could not see."""
        reading = self.by_probe.get(probe)
        return None if isinstance(reading, Unavailable) else reading

    def unavailable(self, probe: type[Probe[Any, Any]]) -> str:
        reading = self.by_probe.get(probe)
        return reading.why if isinstance(reading, Unavailable) else ""


class ProbeContext:
    """All that a probe may consult."""

    def __init__(self, job: Job, options: Options, folder: StateFolder, seen: Observations) -> None:
        self.job = job
        self.options = options
        self.folder = folder
        self.seen = seen  # of the probes that have looked before
        self.proc = Proc()
        self.seconds = 0.0  # since the last tick
        self.local_only = False  # a network or FUSE mount does not answer, so none is to be touched
        self.unavailable: list[Unavailable] = []  # a probe that saw only in part adds the rest here
