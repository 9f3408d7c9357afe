"""Tells the node's check what it needs to know of this job."""

from __future__ import annotations

from ..condor.job import Job
from ..linux.procfs import Proc
from ..node.notes import Note, write_note
from ..probes.base import Observations
from ..probes.gpu import GpuProbe
from .attributes import Verdict


def leave_note(job: Job, verdict: Verdict | None, seen: Observations) -> None:
    if starter := job.starter and Proc().find(job.starter.pid):
        gpus = seen.find(GpuProbe)
        slot = job.slot if gpus and gpus.is_missing_in_sandbox else ""
        write_note(starter, Note(verdict is not None, verdict.mounts if verdict else [], slot))
