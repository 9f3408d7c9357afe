"""Whether the starter has put the job in a container. A site can force one, of which the job's ad says nothing."""

from __future__ import annotations

from ..condor.job import Job
from ..linux.discovery import is_launcher
from ..linux.proc import Proc

# The starter hands its variables to Apptainer under these names.
_MARKS = (b"APPTAINERENV__CONDOR_", b"SINGULARITYENV__CONDOR_")


def is_known_container(proc: Proc, job: Job) -> bool:
    """By the ad, the program that the starter has run, and its root."""
    if job.route == "run":
        return False  # it is inside whatever the job is in
    first = proc.find(job.pid)
    if first and first.name.startswith("condor_pid_ns"):
        first = next(filter(None, map(proc.find, proc.children(first.pid, first.pid))), None)
    return job.container or bool(first and (is_launcher(first.name) or proc.link(f"{first.pid}/root") not in ("", "/")))


def is_contained(proc: Proc, job: Job) -> bool:
    """It also sees through a site's wrapper. Reading `environ` can block, so only helpers call this."""
    if job.route == "run" or is_known_container(proc, job):
        return job.route != "run"
    return any(entry.startswith(_MARKS) for entry in proc.read_all(f"{job.pid}/environ").split(b"\0"))
