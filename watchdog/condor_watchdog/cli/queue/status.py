"""`condor_watchdog status`: one row a watched job."""

from __future__ import annotations

import argparse
import json

from ...text import snake_case
from ..terminal import CommandError, show, show_table
from .jobs import WATCHED, Queue, QueuedJob, select


def main(arguments: argparse.Namespace) -> int:
    jobs = Queue(arguments).jobs(f"({select(arguments.jobs)}) && {WATCHED}", arguments.history)
    if arguments.json:
        print("[" + ",".join(f"\n  {json.dumps(_as_json(job))}" for job in jobs) + "\n]" if jobs else "[]")
    elif jobs:
        show_table(["JOB", "STATUS", "WATCHDOG", "CPU", "DETAIL"], [_row(job) for job in jobs])
    elif not arguments.jobs:
        show("No watched job is in the " + ("history." if arguments.history else "queue."))
    if arguments.jobs and not jobs:
        hint = "the history" if arguments.history else "the queue (--history shows finished jobs)"
        raise CommandError(f"no such watched job is in {hint}")
    return 0


def _as_json(job: QueuedJob) -> dict[str, object]:
    # An earlier run's values would pass for this run's in a script that forgets to ask.
    results = {snake_case(name): value if job.is_latest_run else None for name, value in job.results.items()}
    earlier = not job.is_latest_run and job.results["State"] is not None
    return {
        "job": job.name,
        **results,
        "stuck": job.results["Stuck"] is True,
        "current": job.results["Current"] is True,
        "job_status": job.status,
        "held_by_watchdog": job.held_by_watchdog,
        "lacks_hook": job.lacks_hook,
        "earlier_run": {snake_case(name): value for name, value in job.results.items()} if earlier else None,
    }


def _row(job: QueuedJob) -> tuple[list[str], str]:
    results = job.results
    if job.lacks_hook:
        return [job.name, job.status, "no hook", "-", f"not watched: {job.host} has no watchdog hook"], "yellow"
    if not job.is_latest_run:
        detail = "no report yet" if job.status == "running" else ""
        if results["State"]:
            detail = f"earlier run: {results['Reason'] or results['State']}"
        return [job.name, job.status, "-", "-", detail], ""
    cpu = f"{results['RecentCpu']:.2f}" if isinstance(results["RecentCpu"], (int, float)) else "-"
    if job.is_stuck:
        return [job.name, job.status, "stuck", cpu, str(results["Reason"] or job.hold_reason)], "red"
    progress = None if results["Progress"] is None else f"progress {results['Progress']}"
    detail = str(results["Problem"] or progress or results["Syscall"] or "")
    return [job.name, job.status, str(results["State"] or "-"), cpu, detail], "yellow" if results["Problem"] else ""
