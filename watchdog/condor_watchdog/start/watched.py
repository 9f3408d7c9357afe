"""The hook's work for a watched job: make a Job of its ad, and tick."""

from __future__ import annotations

import os

from ..condor.ad import Ad
from ..condor.job import Job
from ..condor.site import Site
from ..condor.starter import Starter, starter_above
from ..engine.options import read_options
from ..engine.tick import tick
from ..linux.memory_limit import limit_memory
from ..linux.proc import Proc
from ..probes.logs.news import reads_logs
from ..settings.common import LOG_FILES


def watch(ad: Ad, site: Site, stdout: int | None) -> None:
    limit_memory()
    job, options = Job(ad, os.environ), read_options(ad, site)
    job.starter = Starter(Proc(), starter_above(Proc(), os.getppid()))
    if _is_earlier_runs_pid(job.pid, ad) or _is_anothers_pid(job.pid, job.starter.pid):
        job.pid = 0
    if job.pid or (job.home and options[LOG_FILES] and reads_logs(options)):
        tick(job, options, stdout)


def _is_earlier_runs_pid(pid: int, ad: Ad) -> bool:
    """With WantRemoteUpdates, JobPid and JobState are kept in the queue, and come back before the next run starts."""
    has_no_update_timer = ad.integer("_condor_JOBINFO_MAXINTERVAL") == -1
    if not (pid and has_no_update_timer and ad.integer("JobStartDate") < ad.integer("JobCurrentStartDate")):
        return False
    process = Proc().find(pid)  # the dates come from two machines, so they alone prove nothing
    return process is None or process.parent != os.getppid()


def _is_anothers_pid(pid: int, starter: int) -> bool:
    """Until the job starts, JobPid is whatever its submitter wrote."""
    process = Proc().find(pid) if starter and pid else None
    return process is not None and (process.parent != starter or pid == os.getpid())
