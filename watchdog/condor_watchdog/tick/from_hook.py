"""The hook's work for a watched job: make a Job of its ad, and tick."""

from __future__ import annotations

import os

from ..condor.ad import Ad
from ..condor.chirp import Starter, starter_above
from ..condor.job import Job
from ..condor.site import Site
from ..linux.children import limit_memory
from ..linux.procfs import Proc
from ..probes.logs.scanner import reads_logs
from ..settings.common import LOG_FILES
from .options import read_options
from .tick import tick


def watch(ad: Ad, site: Site, stdout: int | None) -> None:
    limit_memory()
    job, options = Job(ad, os.environ), read_options(ad, site)
    job.starter = Starter(Proc(), starter_above(Proc(), os.getppid()))
    if _is_earlier_runs_pid(job.pid, ad) or _is_anothers_pid(job.pid, job.starter.pid):
        job.pid = 0
    if job.pid or (job.home and options[LOG_FILES] and reads_logs(options)):
        tick(job, options, stdout)


def _is_earlier_runs_pid(pid: int, ad: Ad) -> bool:
    """Returns whether JobPid is stale. With WantRemoteUpdates it stays in the queue, and comes back before a run."""
    has_no_update_timer = ad.integer("_condor_JOBINFO_MAXINTERVAL") == -1
    if not (pid and has_no_update_timer and ad.integer("JobStartDate") < ad.integer("JobCurrentStartDate")):
        return False
    process = Proc().find(pid)  # the dates come from two machines, so they alone prove nothing
    return process is None or process.parent != os.getppid()


def _is_anothers_pid(pid: int, starter: int) -> bool:
    """Returns whether JobPid is no child of our starter. Until the job starts, it is whatever its submitter wrote."""
    process = Proc().find(pid) if starter and pid else None
    return process is not None and (process.parent != starter or pid == os.getpid())
