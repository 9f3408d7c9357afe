"""Whether the job is there, and whether it has declared a wait."""

import os
from dataclasses import dataclass
from typing import NamedTuple, Optional

from ..linux.cgroup import is_frozen
from ..linux.proc import Stat, exists
from ..settings.setting import Options
from .base import Probe, Scene

PAUSE_NAME = ".watchdog_pause"
ENGINE_CLIENTS = ("docker", "podman")


class Attendance(NamedTuple):
    present: bool
    first: Optional[Stat] = None  # the job's first process, where /proc shows it
    age: Optional[float] = None  # of that process
    paused: bool = False
    out_of_sight: str = ""  # what hides the payload, if anything
    frozen: bool = False


@dataclass(eq=False, repr=False)
class PresenceMemory:
    """When the process with the job's pid started, which tells it from a later one with that pid."""

    started: Optional[int] = None


class Presence(Probe[Attendance, PresenceMemory]):
    name = "presence"
    subject = "The job"
    memory_kind = PresenceMemory

    @classmethod
    def is_wanted(cls, options: Options) -> bool:
        return True

    def look(self, scene: Scene, memory: PresenceMemory) -> Attendance:
        job = scene.job
        # No helper is needed: were the sandbox not to answer, the state could not have been read either.
        paused = os.path.lexists(os.path.join(job.scratch, PAUSE_NAME))
        first = None if job.exited else scene.proc.find(job.pid)
        if first is None:
            hidden = not job.exited and memory.started is None and exists(job.pid)
            return Attendance(hidden, paused=paused, out_of_sight=job.out_of_sight)
        if first.has_ended() or memory.started not in (None, first.started):
            return Attendance(False, paused=paused, out_of_sight=job.out_of_sight)
        memory.started = first.started
        out_of_sight = job.out_of_sight or ("Docker" if first.name in ENGINE_CLIENTS else "")
        return Attendance(True, first, first.age(), paused, out_of_sight, is_frozen(scene.proc, first.pid))
