"""`condor_watchdog status`: one row a watched job."""

from __future__ import annotations

import argparse
import json
from collections import Counter

from ...condor.quoting import quote
from ...text import snake_case
from ..terminal import CommandError, show, show_table, width
from .jobs import HISTORY_JOBS, WATCHED, Queue, QueuedJob, select_with_nodes
from .records import ended_well, number
from .schedd import Schedd, all_of, ask_each, callers_jobs

_COLUMNS = ["SCHEDD", "JOB", "STATUS", "WATCHDOG", "CPU", "GPU", "OWNER", "MACHINE", "NODE", "DETAIL"]
_WHERE_THERE_IS_ROOM = ["GPU", "NODE", "OWNER", "MACHINE"]  # the most telling first
_DETAIL_COLUMNS = 35


def main(arguments: argparse.Namespace) -> int:
    ids = [each for each in arguments.jobs if not isinstance(each, str)]
    owners = [f"Owner =?= {quote(each)}" for each in arguments.jobs if isinstance(each, str)]
    named = " || ".join([select_with_nodes(ids), *owners] if ids or not owners else owners)
    wanted, doubts = f"({named}) && {all_of(arguments.constraint)}", []
    whose = "true" if arguments.allusers or arguments.jobs else callers_jobs()

    def ask(schedd: Schedd) -> list[QueuedJob]:
        queue = Queue(schedd)
        if not arguments.history:
            return queue.watched(wanted, everyones=whose == "true")
        found = queue.past(f"{wanted} && {WATCHED} && {whose}")
        if ids and not found:
            doubts.append(queue.doubt())
        return found

    jobs = []
    for name, found in ask_each(arguments, ask)[0].items():
        for job in found:
            job.schedd = name
            jobs.append(job)
    jobs.sort(key=QueuedJob.urgency)
    if arguments.json:
        print("[" + ",".join(f"\n  {json.dumps(as_json(job))}" for job in jobs) + "\n]" if jobs else "[]")
    elif jobs:
        show_jobs(jobs)
        if arguments.history and len(jobs) >= HISTORY_JOBS:
            show("These are the latest. `condor_watchdog summary` counts them all.")
    elif not ids:
        others = "" if whose == "true" else " of yours"
        show(f"No watched job{others} is in the " + ("history." if arguments.history else "queue."))
    if ids and not jobs:
        if doubt := max(doubts, default=""):
            raise CommandError(f"no such watched job was found, but {doubt}")
        hint = "the history" if arguments.history else "the queue (--history shows finished jobs)"
        raise CommandError(f"no such watched job is in {hint}")
    return 0


def as_json(job: QueuedJob) -> dict[str, object]:
    # An earlier run's values would pass for this run's in a script that forgets to ask.
    results = {snake_case(name): value if job.is_latest_run else None for name, value in job.results.items()}
    guards = {snake_case(name): job.results[name] is True for name in ("Stuck", "Current")}
    earlier = not job.is_latest_run and job.results["State"] is not None
    return {
        "job": job.name,
        **({"schedd": job.schedd} if job.schedd else {}),
        **results,
        **guards,
        **({snake_case(name): job.results[name] for name in ("QuietSince", "DueAt")} if job.countdown() else {}),
        "hangs": [hang._asdict() for hang in job.hangs] or None,
        "job_status": job.status,
        "held_by_watchdog": job.held_by_watchdog,
        "lacks_hook": job.lacks_hook,
        "cannot_publish": bool(job.silent_universe),
        "owner": job.owner or None,
        "machine": job.host or None,
        "dag_node": job.node or None,
        "earlier_run": {snake_case(name): value for name, value in job.results.items()} | guards if earlier else None,
    }


def show_jobs(jobs: list[QueuedJob]) -> None:
    rows = [_row(job) for job in jobs]
    columns = _columns([cells for cells, _ in rows])
    shown = [([cells[name] or ("" if name == "DETAIL" else "-") for name in columns], style) for cells, style in rows]
    show_table(columns, shown)
    words = Counter(cells["WATCHDOG"] for cells, _ in rows)
    counts = ", ".join(f"{count:,} {'with no report' if word == '-' else word}" for word, count in words.items())
    held = sum(job.held_by_watchdog for job in jobs)
    show()
    show(f"Total {len(jobs):,}: {counts}" + (f"; {held:,} held by the watchdog" if held else ""))


def _columns(rows: list[dict[str, str]]) -> list[str]:
    needs = {name: 2 + max(len(name), *(len(cells[name]) for cells in rows)) for name in _COLUMNS[:-1]}
    chosen = [name for name in needs if name not in _WHERE_THERE_IS_ROOM and (name != "SCHEDD" or rows[0][name])]
    room = (width() or float("inf")) - _DETAIL_COLUMNS - sum(needs[name] for name in chosen)
    for name in _WHERE_THERE_IS_ROOM:
        if needs[name] <= room and any(cells[name] for cells in rows):
            chosen.append(name)
            room -= needs[name]
    return [name for name in _COLUMNS if name in chosen or name == "DETAIL"]


def _row(job: QueuedJob) -> tuple[dict[str, str], str]:
    word, detail, style = _finding(job)
    recent = [job.results.get(name) if job.is_latest_run else None for name in ("RecentCpu", "RecentGpu")]
    cpu, gpu = (f"{value:.2f}" if isinstance(value, (int, float)) else "" for value in recent)
    cells = [job.schedd, job.name, job.status, word, cpu, gpu, job.owner, job.host, job.node, detail]
    return dict(zip(_COLUMNS, cells)), style


def _finding(job: QueuedJob) -> tuple[str, str, str]:
    """Returns a word, the detail and the style."""
    results = job.results
    if job.silent_universe and not job.is_latest_run:
        return "unwatched", f"a {job.silent_universe} universe job cannot publish results", "yellow"
    if job.lacks_hook:
        return "no hook", f"not watched: {job.host} has no watchdog hook or sweep", "yellow"
    if countdown := job.countdown():
        return "ok", countdown, "yellow"
    if not job.is_latest_run:
        if results["State"]:
            return "-", f"earlier run: {results['Reason'] or results['State']}", ""
        return "-", {"running": "no report yet", "completed": "ended with no report"}.get(job.status, ""), ""
    if job.is_stuck:
        reason = job.reason
        return ("stuck", f"exited well after: {reason}", "") if ended_well(job.record) else ("stuck", reason, "red")
    progress = None if results["Progress"] is None else f"progress {results['Progress']}"
    detail = str(results["Problem"] or progress or results["Syscall"] or "")
    if recoveries := number(results, "Recoveries"):
        detail = "; ".join(filter(None, [f"recovered {times(recoveries)}", detail]))
    return str(results["State"] or "-"), detail, "yellow" if results["Problem"] else ""


def times(count: float) -> str:
    return {1: "once", 2: "twice"}.get(int(count), f"{count:,.0f} times")
