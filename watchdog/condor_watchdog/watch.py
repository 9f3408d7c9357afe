"""The hook's work for a watched job: take the folder and its lock, and tick."""

from __future__ import annotations

import _signal
import os

from . import limits
from .condor.job import read_job
from .folder import TICK_LOCK, StateFolder
from .linux.proc import Proc
from .probes.user import refuse_probe_if_barred, run_probe_if_due
from .settings import read_settings
from .tick import publish_without_state, tick, tick_before_start

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .condor.ad import Ad
    from .condor.site import Site


def watch(ad: Ad, ad_text: bytes, site: Site, stdout: int | None) -> None:
    job = read_job(ad, os.environ)
    if _is_earlier_runs_pid(job.pid, ad):
        job.pid = 0
    settings = read_settings(ad, site)
    if not job.pid and not (job.home and settings.log_files and settings.reads_logs):
        return
    refuse_probe_if_barred(job, settings, site.allow_probe)
    try:
        folder = StateFolder(job.home)
        if job.pid and settings.probe:
            _signal.alarm(limits.TICK_SECONDS + limits.PROBE_SECONDS)
            run_probe_if_due(job, settings, folder, ad_text)
            _signal.alarm(limits.TICK_SECONDS)
        lock = folder.lock(TICK_LOCK)
    except OSError as error:
        if job.pid:
            publish_without_state(job, settings, error, stdout)
        return
    if lock is None:
        return
    try:
        if job.pid:
            tick(job, settings, folder, stdout)
        else:
            tick_before_start(job, settings, folder)
    finally:
        os.close(lock)  # NextHook may yet take long


def _is_earlier_runs_pid(pid: int, ad: Ad) -> bool:
    """With WantRemoteUpdates, JobPid and JobState are kept in the queue, and come back before the next run starts."""
    has_no_update_timer = ad.integer("_condor_JOBINFO_MAXINTERVAL") == -1
    if not (pid and has_no_update_timer and ad.integer("JobStartDate") < ad.integer("JobCurrentStartDate")):
        return False
    process = Proc().find(pid)  # the dates come from two machines, so they alone prove nothing
    return process is None or process.parent != os.getppid()
