"""What the access point will do about a verdict, and the warning that tells the job's owner beforehand."""

from __future__ import annotations

import time
from contextlib import suppress

from .. import limits
from ..condor.chirp import Chirp, ChirpError
from ..condor.job import MARK, RESULT_PREFIX, Job
from ..settings.common import ACTION
from ..text import rounded_duration
from .attributes import Results, RunRecord
from .publish import Delivered, send_now

HOLDING = ("hold", "retry")


def present_action(job: Job, chirp: Chirp | None) -> str:
    """Returns the job's action as its shadow has it, where `spare` changes it; nothing if the shadow does not answer.

    Without remote updates only the job's own ad can be asked.
    """
    text = chirp.get(ACTION.name) if chirp and job.remote_updates else job.ad.text(ACTION.name) or "undefined"
    with suppress(ValueError):
        action = job.ad.evaluate(text or '""')
        if action is None:  # it has the mark by the site's default
            return "hold" if job.ad.flag(MARK) else "report"
        return str(action).lower()
    return ""


def warn(job: Job, chirp: Chirp, results: Results, record: RunRecord, delivered: Delivered) -> None:
    """Writes one event into the job's log when a verdict falls due."""
    due_at, since = results.get("DueAt"), results.get("QuietSince")
    if not isinstance(due_at, int) or not isinstance(since, int):
        record.is_warned = False
    elif not (record.is_warned or results["Stuck"] or record.warnings >= limits.WARNINGS):
        with suppress(ChirpError):
            has_policy = RESULT_PREFIX.lower() in (chirp.get("PeriodicHold") or "").lower()
            is_held = has_policy or present_action(job, chirp) in HOLDING
            if chirp.log(_warning(job, due_at, since, is_held)):
                record.is_warned, record.warnings = True, record.warnings + 1
                send_now(chirp, results, ("QuietSince", "DueAt"), delivered)


def _warning(job: Job, due_at: int, since: int, is_held: bool) -> str:
    name, now = f"{job.ad.integer('ClusterId')}.{job.ad.integer('ProcId')}", time.time()
    when = f"in {rounded_duration(due_at - now)}, at {time.strftime('%Y-%m-%d %H:%M %Z', time.localtime(due_at))}"
    seen = f"The watchdog has seen no work for {rounded_duration(now - since)}. Unless the job goes on, it will be"
    if is_held:
        return f"{seen} held {when}. If it is healthy, run: condor_watchdog spare {name}"
    return f"{seen} reported as stuck {when}. See: condor_watchdog why {name}"
