"""`condor_watchdog why`: one job's verdict, its evidence, and what to do next."""

from __future__ import annotations

import argparse
import time

from ...report import evidence
from ...rules import RULES
from ..terminal import CommandError, show, show_item
from .jobs import WATCHED, Queue, QueuedJob, select

_MEASUREMENTS = {"RecentCpu": "CPU cores", "Syscall": "Call", "Progress": "Progress", "LogMatch": "Log match"}


def main(arguments: argparse.Namespace) -> int:
    queue, chosen = Queue(arguments), select([arguments.job])
    for history in (False, True):
        most = 1 if arguments.job[1] is not None else 1000
        if jobs := queue.jobs(f"({chosen}) && {WATCHED}", history, most):
            _explain(jobs[0], len(jobs))
            return 0
        if unwatched := queue.jobs(chosen, history, 1):
            show(f"Job {unwatched[0].name} is {unwatched[0].status}, and is not watched.")
            show('To have a job watched, add +WatchdogStallTimeout = "30m" to its submit file.')
            return 0
    name = ".".join(str(part) for part in arguments.job if part is not None)
    raise CommandError(f"job {name} is neither in the queue nor in the history")


def _explain(job: QueuedJob, among: int) -> None:
    results = job.results
    show_item("", _headline(job))
    if among > 1:
        show(f"The cluster has {among} watched jobs; `condor_watchdog status {job.id[0]}` lists them.")
    show()
    reason = results["Reason"] or (job.hold_reason if job.held_by_watchdog else None)
    facts = {
        "Reason": reason,
        "Rule": results["Rule"] and f"{results['Rule']} (code {results['Code']})",
        "Hold reason": job.hold_reason if job.hold_reason not in (reason, "") else None,
        "Problem": results["Problem"],
        **{label: results[name] for name, label in _MEASUREMENTS.items()},
        "File changed": _date(results["FileMtime"]),
    }
    for label, value in facts.items():
        if value is not None:
            show_item(f"{label + ':':14}", str(value), "bold")
    tree, log = evidence.split(str(results["Evidence"] or ""))
    for title, lines in (("Processes (name, pid, state, call):", evidence.indent(tree)), ("Last log lines:", log)):
        if lines:
            show()
            show(title, "bold")
            for line in lines:
                show(f"  {line}")
    show()
    show("What to do next:", "bold")
    for step in _next_steps(job):
        show_item("  - ", step)


def _headline(job: QueuedJob) -> str:
    start, state = f"Job {job.name} is {job.status}", job.results["State"]
    if job.held_by_watchdog:
        return f"{start}: the watchdog found it stuck."
    if job.lacks_hook:
        start += f" on {job.host}, which has no watchdog hook"
    if job.is_latest_run:
        return f"{start}. The watchdog's {'verdict is' if job.status == 'running' else 'last verdict was'}: {state}."
    return f"{start}. " + (f"What follows is from an earlier run, which was {state}." if state else "No report yet.")


def _date(epoch: object) -> str | None:
    return time.ctime(epoch) if isinstance(epoch, int) and 0 <= epoch < 2**37 else None


def _next_steps(job: QueuedJob) -> list[str]:
    steps: list[str] = []
    if job.is_stuck:
        steps += [rule.advice for rule in RULES.values() if rule.name == job.results["Rule"]]
        if job.status == "held":
            steps.append(f"`condor_release {job.name}` runs it again; `condor_rm {job.name}` gives it up.")
        elif job.status == "running":
            steps.append(f"`condor_ssh_to_job {job.name}` looks at it; `condor_vacate_job {job.name}` restarts it.")
        if not evidence.split(str(job.results["Evidence"] or ""))[1]:
            steps.append("With +WatchdogLogLines = 5 the evidence has the last log lines too.")
    if job.is_latest_run and job.results["Problem"]:
        steps.append("Mend the problem above. `condor_watchdog check FILE` finds mistakes in a submit file.")
    if job.lacks_hook:
        steps.append("Add HasWatchdog to the job's requirements, or wrap its command in `condor_watchdog run --`.")
    elif job.status == "running" and not job.is_stuck:
        steps.append("Nothing for now. A running job's results can be a quarter of an hour old here.")
    return steps or ["Nothing: the watchdog has no finding against this run."]
