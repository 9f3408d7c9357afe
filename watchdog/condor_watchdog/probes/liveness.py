"""Whether the job is there, whether it has declared a wait, and whether the starter has put it in a container."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import NamedTuple, Optional

from ..condor.job import Job
from ..linux.cgroup import is_frozen
from ..linux.orphans import is_isolating
from ..linux.procfs import Proc, Stat, exists
from .base import Probe, ProbeContext

PAUSE_NAME = ".watchdog_pause"
# The starter hands its variables to Apptainer under these names.
_MARKS = ("APPTAINERENV__CONDOR_", "SINGULARITYENV__CONDOR_")


class JobLiveness(NamedTuple):
    present: bool
    first: Optional[Stat] = None  # the job's first process, where /proc shows it
    age: Optional[float] = None  # of that process
    paused: bool = False
    out_of_sight: str = ""  # what hides the payload, if anything
    frozen: bool = False


@dataclass(eq=False, repr=False)
class LivenessState:
    """When the process with the job's pid started, which tells it from a later one with that pid."""

    started: Optional[int] = None


class LivenessProbe(Probe[JobLiveness, LivenessState]):
    name = "presence"
    subject = "The job"
    state_type = LivenessState
    always_runs = True

    def collect(self, context: ProbeContext, memory: LivenessState) -> JobLiveness:
        job = context.job
        # No helper is needed: were the sandbox not to answer, the state could not have been read either.
        paused = os.path.lexists(os.path.join(job.scratch, PAUSE_NAME))
        first = None if job.exited else context.proc.find(job.pid)
        if first is None:
            hidden = not job.exited and memory.started is None and exists(job.pid)
            return JobLiveness(hidden, paused=paused, out_of_sight=job.out_of_sight)
        if first.has_ended() or memory.started not in (None, first.started):
            return JobLiveness(False, paused=paused, out_of_sight=job.out_of_sight)
        memory.started = first.started
        out_of_sight = job.out_of_sight or ("Docker" if first.name == "docker" else "")
        return JobLiveness(True, first, first.age(), paused, out_of_sight, is_frozen(context.proc, first.pid))


def is_known_container(proc: Proc, job: Job) -> bool:
    """Returns whether the ad, the program that the starter has run, or its root shows a container."""
    if job.route == "run":
        return False  # it is inside whatever the job is in
    first = proc.find(job.pid)
    if first and first.name.startswith("condor_pid_ns"):
        first = next(filter(None, map(proc.find, proc.children(first.pid, first.pid))), None)
    is_apart = first and (is_isolating(first.name) or proc.link(f"{first.pid}/root") not in ("", "/"))
    return job.container or bool(is_apart)


def is_contained(proc: Proc, job: Job) -> bool:
    """Returns whether the job is in a container, even by a site's wrapper. This can block, so only helpers call it."""
    if job.route == "run" or is_known_container(proc, job):
        return job.route != "run"
    return any(name.startswith(_MARKS) for name in proc.environment(job.pid))
