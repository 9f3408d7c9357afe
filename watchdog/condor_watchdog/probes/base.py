"""What a probe is, what it is given, and what it returns."""

from __future__ import annotations

from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from ..condor.job import Job
from ..linux.proc import Proc
from ..settings.setting import Options, Setting
from ..storage.folder import StateFolder

T = TypeVar("T")
M = TypeVar("M")


class Unseen(NamedTuple):
    """What a probe could not see, and why."""

    subject: str
    why: str


class Probe(Generic[T, M]):
    """Returns a reading of type T, and keeps what it must remember in an M. A dearer look may take arguments."""

    name: ClassVar[str] = ""  # of its memory in the state, if it has one
    subject: ClassVar[str]  # completes "... went unseen"
    memory_kind: ClassVar[type[Any] | None] = None
    outlives_job_pid: ClassVar[bool] = False  # its memory lasts through a checkpoint restart
    settings: ClassVar[tuple[Setting[Any], ...]] = ()  # a bad value turns off the rules that need this probe

    @classmethod
    def is_wanted(cls, options: Options) -> bool:
        """Whether it looks even where no rule needs it."""
        return False

    def look(self, scene: Scene, memory: M) -> T | Unseen:
        raise NotImplementedError


class FileProbe(Probe[T, M]):
    """It touches the job's paths, which may never answer. So the engine has it look in a helper."""

    reading_kind: ClassVar[type[Any]]  # for the way back from there
    outlives_job_pid = True

    def without_answer(self, scene: Scene, why: str) -> T | Unseen:
        return Unseen(self.subject, why)


class Readings:
    """What the probes have returned in this tick."""

    def __init__(self) -> None:
        self.by_probe: dict[type[Probe[Any, Any]], Any] = {}

    def __getitem__(self, probe: type[Probe[T, Any]]) -> T:
        """For a probe among a rule's `needs`: the rule is not asked unless those have seen."""
        reading: T = self.by_probe[probe]
        return reading

    def find(self, probe: type[Probe[T, Any]]) -> T | None:
        """None where it has not looked, or could not see."""
        reading = self.by_probe.get(probe)
        return None if isinstance(reading, Unseen) else reading

    def unseen(self, probe: type[Probe[Any, Any]]) -> str:
        reading = self.by_probe.get(probe)
        return reading.why if isinstance(reading, Unseen) else ""


class Scene:
    """All that a probe may consult."""

    def __init__(self, job: Job, options: Options, folder: StateFolder, readings: Readings) -> None:
        self.job = job
        self.options = options
        self.folder = folder
        self.readings = readings  # of the probes that have looked before
        self.proc = Proc()
        self.seconds = 0.0  # since the last tick
        self.local_only = False  # a network or FUSE mount does not answer, so none is to be touched
        self.gaps: list[Unseen] = []  # a probe that saw only in part adds the rest here
