"""The event in a job's log that tells its owner of a verdict beforehand."""

from __future__ import annotations

import time
from contextlib import suppress

from .. import limits
from ..condor.chirp import Chirp, ChirpError
from ..condor.job import Job
from ..condor.policy import present_fate
from ..text import rounded_duration
from .attributes import Results, RunRecord
from .publish import Delivered, send_now


def warn(job: Job, chirp: Chirp, results: Results, record: RunRecord, delivered: Delivered) -> None:
    """Writes one event into the job's log when a verdict falls due."""
    due_at, since = results.get("DueAt"), results.get("QuietSince")
    if not isinstance(due_at, int) or not isinstance(since, int):
        record.is_warned = False
    elif not (record.is_warned or results["Stuck"] or record.warnings >= limits.WARNINGS):
        with suppress(ChirpError):
            if chirp.log(_warning(job.name, due_at, since, present_fate(job, chirp))):
                record.is_warned, record.warnings = True, record.warnings + 1
                send_now(chirp, results, ("QuietSince", "DueAt"), delivered)


def _warning(name: str, due_at: int, since: int, fate: str) -> str:
    now = time.time()
    when = f"in {rounded_duration(due_at - now)}, at {time.strftime('%Y-%m-%d %H:%M %Z', time.localtime(due_at))}"
    seen = f"The watchdog has seen no work for {rounded_duration(now - since)}. Unless the job goes on, it will be"
    if fate:
        return f"{seen} {fate} {when}. If it is healthy, run: condor_watchdog spare {name}"
    return f"{seen} reported as stuck {when}. See: condor_watchdog why {name}"
