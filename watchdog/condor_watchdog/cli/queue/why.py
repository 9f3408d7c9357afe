"""`condor_watchdog why`: one job's verdict, its evidence, and what to do next."""

from __future__ import annotations

import argparse
import re
import time
from itertools import dropwhile

from ...diagnosis import evidence
from ...text import duration
from ..terminal import CommandError, show, show_item
from .advice import next_steps
from .job_files import JobFile, read_post_mortem
from .jobs import DETAILS, Queue, QueuedJob, name_of, nodes_of, select
from .records import ended_well, number, was_held_for_verdict, without_pointer
from .schedd import Schedd
from .status import times

_MEASUREMENTS = {
    "RecentCpu": "CPU cores", "RecentGpu": "GPUs busy", "Syscall": "Call", "Progress": "Progress",
    "LogMatch": "Log match",
}  # fmt: skip
_TOLD_ABOVE = ("Reason: ", "Where:  ", "Rule:   ", "Host:   ")
_MOST_IN_CLUSTER = 1000
_MOST_NODES_LISTED = 20
# What differs from run to run of one hang: times, pids, addresses, inodes, ports and the sandbox.
_ACCIDENTS = re.compile(r"0x[0-9a-f]+|\b(\d+(\.\d+)?[dhms])+\b|\d+")


def main(arguments: argparse.Namespace) -> int:
    queue, chosen = Queue(Schedd(arguments), DETAILS), select([arguments.job])
    jobs = queue.present(chosen) or queue.past(chosen, _MOST_IN_CLUSTER if arguments.job[1] is None else 1)
    if not jobs:
        name, doubt = name_of(arguments.job), queue.doubt()
        absent = f"not in the queue, and {doubt}" if doubt else "neither in the queue nor in the history"
        raise CommandError(f"job {name} is {absent}")
    watched = [job for job in jobs if job.is_watched]
    if jobs[0].is_dag:
        _explain_dag(jobs[0], queue)
    elif watched:
        show_item("", _headline(watched[0]))
        if len(watched) > 1:
            stuck = sum(job.is_stuck for job in watched)
            listed = f"`condor_watchdog status {watched[0].id[0]}` lists them"
            show_item("", f"The cluster has {len(watched)} watched jobs, {stuck} of them stuck; {listed}.")
        _explain(watched[0], [])
    else:
        show(f"Job {jobs[0].name} is {jobs[0].status}, and is not watched.")
        show('To have a job watched, add +WatchdogTimeout = "1h" to its submit file.')
    return 0


def _explain_dag(dag: QueuedJob, queue: Queue) -> None:
    wanted = nodes_of(dag.id[0])
    found = {job.id: job for job in [*queue.past(wanted), *queue.present(wanted)] if job.is_watched}
    tries: dict[object, list[QueuedJob]] = {}  # a retry is a new cluster with the node's name
    for job in sorted(found.values(), key=lambda job: job.id):
        tries.setdefault((job.record.get("DAGManJobId"), job.node, job.id[1]), []).append(job)
    stuck = [(hung[-1], each) for each in tries.values() if (hung := [job for job in each if job.is_stuck])]
    stuck.sort(key=lambda pair: (ended_well(pair[1][-1].record), pair[0].status == "removed", pair[0].id))
    counts = f"Watched nodes: {len(tries):,}, found stuck: {len(stuck):,}."
    show_item("", f"Job {dag.name} is a DAG, and is {dag.status}. {counts}")
    if not tries:
        show_item("", 'To have a node watched, add +WatchdogTimeout = "1h" to its submit file, with the plus sign.')
    if not stuck:
        return
    show()
    for job, each in stuck[:_MOST_NODES_LISTED]:
        later = "" if each[-1] is job else f"; its retry {each[-1].name} is {each[-1].status}"
        show(f"Node {job.node}: job {job.name} is {job.status}{later}", "bold")
        show_item("  ", str(job.results["Reason"] or job.hold_reason))
    if len(stuck) > _MOST_NODES_LISTED:
        show(f"`condor_watchdog status {dag.id[0]}` lists the others, and with --history those that have left.")
    job, each = stuck[0]
    show()
    show_item("", _headline(job))
    _explain(job, [other for other in each if other.id < job.id and other.is_stuck])


def _explain(job: QueuedJob, earlier_tries: list[QueuedJob]) -> None:
    results = job.results
    show()
    reason = results["Reason"] or (job.hold_reason if job.held_by_watchdog else None)
    episodes, quiet = number(results, "Episodes"), number(results, "LongestQuiet")
    recovered = f"went on by itself {times(count)}" if (count := number(results, "Recoveries")) else ""
    facts = {
        "Reason": reason,
        "Where": results.get("Where"),
        "Waits for": results.get("WaitsFor"),
        "Again": repeat_in_words(job, earlier_tries) or None,
        "Rule": results["Rule"] and f"{results['Rule']} (code {results['Code']})",
        "Last work": results["LastWork"],
        "Stuck since": _date(results.get("StuckSince")) if reason else None,
        "So far": f"found stuck {times(episodes)}, and {recovered}" if recovered else None,
        "Longest wait": duration(round(quiet)) if quiet else None,
        "Hold reason": job.hold_reason if job.hold_reason not in (reason, "") else None,
        "Problem": results["Problem"],
        "Machine": job.host if job.host and job.is_latest_run else None,
        "DAG node": job.node or None,
        **{label: results.get(name) for name, label in _MEASUREMENTS.items()},
        "File changed": _date(results["FileMtime"]),
    }
    for label, value in facts.items():
        if value is not None and not (label == "Call" and str(value) in str(reason)):
            show_item(f"{label + ':':15}", str(value), "bold")
    for index, hang in enumerate(job.hangs[:-1] if job.is_stuck else job.hangs):
        where = f", at {hang.where}" if hang.where else ""
        label = "" if index else "Earlier hangs:"
        show_item(f"{label:15}", f"{_date(hang.time)} on {hang.machine}: {hang.cause}{where}", "bold")
    post_mortem = read_post_mortem(job)
    _show_evidence(job, post_mortem)
    show()
    show("What to do next:", "bold")
    for step in next_steps(job, post_mortem):
        show_item("  - ", step)


def _show_evidence(job: QueuedJob, post_mortem: JobFile) -> None:
    tree, log = evidence.split(str(job.results["Evidence"] or ""))
    sections = [line for line in post_mortem.lines if not line.startswith(_TOLD_ABOVE)]
    sections = list(dropwhile(lambda line: not line, sections))
    for title, lines in (
        ("Processes (name, pid, state, call):", [] if sections else evidence.indent(tree)),
        ("Last log lines:", log),
        (f"The post-mortem, {post_mortem.path}:", sections),
    ):
        if lines:
            show()
            show(title, "bold")
            for line in lines:
                show(f"  {line}".rstrip())


def _headline(job: QueuedJob) -> str:
    start, state = f"Job {job.name} is {job.status}", job.results["State"]
    if job.held_by_watchdog or (job.status == "removed" and "Removed by the watchdog" in job.text("RemoveReason")):
        return f"{start}: the watchdog found it stuck."
    if countdown := job.countdown():
        return f"{start}: {countdown}, at {_date(job.results['DueAt'])}."
    if job.is_latest_run:
        return f"{start}. The watchdog's {'verdict is' if job.status == 'running' else 'last verdict was'}: {state}."
    if job.silent_universe:
        return f"{start}, and is not watched: a {job.silent_universe} universe job cannot publish results."
    if job.lacks_hook:
        start += f" on {job.host}, which has no watchdog hook or sweep"
    if state:
        silence = "Its last run ended with no report. " if job.status == "completed" else ""
        return f"{start}. {silence}What follows is from an earlier run, which was {state}."
    return f"{start}. " + ("It ended with no report." if job.status in ("completed", "removed") else "No report yet.")


def _date(epoch: object) -> str | None:
    return time.ctime(epoch) if isinstance(epoch, (int, float)) and 0 <= epoch < 2**37 else None


def repeat_in_words(job: QueuedJob, earlier_tries: list[QueuedJob]) -> str:
    """Returns whether the try before hung alike. The schedd keeps its reason, which has its `Where`."""
    reason, where = str(job.results["Reason"] or ""), str(job.results.get("Where") or "")
    earlier = str(earlier_tries[-1].results["Reason"] or "") if earlier_tries else _earlier_reason(job)
    if not (job.is_stuck and reason and earlier):
        return ""
    if where and re.search(rf"(?<![\w.-]){re.escape(where)}(?!\w)", earlier):
        return f"The try before hung in the same place, {where}, so look for the cause before another."
    if not where and _ACCIDENTS.sub("", reason) == _ACCIDENTS.sub("", earlier):
        return "The try before hung in the same way, so look for the cause before another."
    return f"The try before hung too, but otherwise: {earlier}"


def _earlier_reason(job: QueuedJob) -> str:
    if number(job.record, "NumJobMatches") < 2 or not was_held_for_verdict(job.record, "Last"):
        return ""
    reason = without_pointer(job.text("LastHoldReason"))
    # Removing a held job makes its own hold the last one.
    return "" if job.status == "removed" and reason == job.results["Reason"] else reason
