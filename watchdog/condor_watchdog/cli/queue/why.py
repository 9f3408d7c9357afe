"""`condor_watchdog why`: finds the jobs that are asked about, and chooses how to tell of them."""

from __future__ import annotations

import argparse
from dataclasses import dataclass, field

from ..terminal import complain
from .advice import held_back
from .explanation import explain, headline, post_mortem_lines
from .groups import group, lines_of_groups
from .job_files import read_post_mortem
from .jobs import DETAILS, JobId, Queue, QueuedJob, name_of, nodes_of, select
from .records import HELD, ended_well
from .schedd import Schedd
from .screen import Line, show_screen

_MOST_IN_CLUSTER = 1000
_OTHERS_RANK = 50
_HOW_TO_WATCH = 'To have a {} watched, add +WatchdogTimeout = "1h" to its submit file, with the plus sign.'


@dataclass
class _Found:
    """What the jobs, clusters and DAGs of one call come to."""

    lines: list[Line] = field(default_factory=list)  # about each cluster or DAG as a whole
    jobs: list[QueuedJob] = field(default_factory=list)  # of each that was asked about, the one that most needs it
    stuck: dict[str, QueuedJob] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)  # on the stuck nodes
    earlier_tries: dict[str, list[QueuedJob]] = field(default_factory=dict)
    steps: dict[int, list[str]] = field(default_factory=dict)  # by cluster
    constraints: list[str] = field(default_factory=list)


def main(arguments: argparse.Namespace) -> int:
    queue, found, status = Queue(Schedd(arguments), DETAILS), _Found(), 0
    given = list(dict.fromkeys(arguments.jobs))
    in_queue = queue.present(select(given))
    for wanted in given:
        if jobs := _look_up(wanted, in_queue, queue):
            (_add_dag if jobs[0].is_dag else _add_jobs)(jobs, wanted, queue, found)
        else:
            doubt, status = queue.doubt(), 1
            absent = f"not in the queue, and {doubt}" if doubt else "neither in the queue nor in the history"
            complain(f"job {name_of(wanted)} is {absent}")
    words = [*["-name", arguments.schedd] * bool(arguments.schedd), *["-pool", arguments.pool] * bool(arguments.pool)]
    _show(found, words, arguments.stacks)
    return status


def _look_up(wanted: JobId, in_queue: list[QueuedJob], queue: Queue) -> list[QueuedJob]:
    cluster, proc = wanted
    jobs = {job.id: job for job in in_queue if job.id[0] == cluster and proc in (None, job.id[1])}
    # To read the history takes long, but that is where a cluster's removed jobs are.
    if not jobs or (proc is None and any(job.fate == "removed" for job in jobs.values())):
        jobs = {job.id: job for job in queue.past(select([wanted]), _MOST_IN_CLUSTER if proc is None else 1)} | jobs
    return sorted(jobs.values(), key=QueuedJob.urgency)


def _add_jobs(jobs: list[QueuedJob], wanted: JobId, queue: Queue, found: _Found) -> None:
    watched, cluster = [job for job in jobs if job.is_watched], wanted[0]
    stuck = {job.name: job for job in watched if job.is_stuck and not ended_well(job.record)}
    found.jobs.append([*stuck.values(), *watched, *jobs][0])
    found.stuck |= stuck
    found.constraints.append(select([wanted]))
    if len(watched) > 1:
        listed = f"`condor_watchdog status {cluster}` lists them"
        found.lines.append(
            Line(f"Cluster {cluster} has {len(watched):,} watched jobs, {len(stuck):,} stuck; {listed}.")
        )
    if jobs[0].still_to_make and cluster not in found.steps:
        found.steps[cluster] = held_back(jobs[0], len(queue.present(f"ClusterId == {cluster} && JobStatus == {HELD}")))


def _add_dag(jobs: list[QueuedJob], _: JobId, queue: Queue, found: _Found) -> None:
    dag, wanted = jobs[0], nodes_of(jobs[0].id[0])
    nodes = {job.id: job for job in [*queue.past(wanted), *queue.present(wanted)] if job.is_watched}
    tries: dict[object, list[QueuedJob]] = {}  # a retry is a new cluster with the node's name
    for job in sorted(nodes.values(), key=lambda job: job.id):
        tries.setdefault((job.record.get("DAGManJobId"), job.node, job.id[1]), []).append(job)
    stuck = [(hung[-1], each) for each in tries.values() if (hung := [job for job in each if job.is_stuck])]
    stuck.sort(key=lambda pair: (ended_well(pair[1][-1].record), pair[0].status == "removed", pair[0].id))
    counts = f"Watched nodes: {len(tries):,}, found stuck: {len(stuck):,}."
    found.lines.append(Line(f"Job {dag.name} is a DAG, and is {dag.status}. {counts}"))
    found.lines += [] if tries else [Line(_HOW_TO_WATCH.format("node"))]
    found.jobs += [job for job, _ in stuck[:1]]
    found.constraints.append(wanted)
    for job, each in stuck:
        later = "" if each[-1] is job else f"; its retry {each[-1].name} is {each[-1].status}"
        found.stuck[job.name] = job
        found.notes[job.name] = f"Node {job.node}: job {job.name} is {job.status}{later}"
        found.earlier_tries[job.name] = [other for other in each if other.id < job.id and other.is_stuck]


def _show(found: _Found, schedd: list[str], stacks: bool) -> None:
    steps = [step for each in found.steps.values() for step in each]
    jobs = sorted({job.id: job for job in found.jobs}.values(), key=lambda job: (job.urgency(), not job.is_watched))
    lines, post_mortems = found.lines, []
    if len(found.stuck) > 1:
        groups = group(list(found.stuck.values()))
        lines += [Line(step, "  - ") for step in steps]
        lines += lines_of_groups(groups, " || ".join(found.constraints), schedd, found.notes)
        others = [job for job in jobs if job.name not in found.stuck]
        post_mortems = [read_post_mortem(each[0]) for each in groups]
    else:
        others = jobs[1:]
        for job in jobs[:1]:
            lines += [Line(text) for text in (found.notes.get(job.name), headline(job)) if text]
            post_mortems = [read_post_mortem(job)]
            if job.is_watched:
                lines += explain(job, found.earlier_tries.get(job.name, []), post_mortems[0], steps)
            else:
                lines += map(Line, [*steps, _HOW_TO_WATCH.format("job")])
    lines += [Line(headline(job), rank=_OTHERS_RANK + index) for index, job in enumerate(others)]
    has_stacks = any(each.lines for each in post_mortems)
    lines += [line for each in post_mortems for line in post_mortem_lines(each)] if stacks else []
    show_screen(lines, f"Add --stacks for the rest{', with the post-mortem' * has_stacks}.", stacks, has_stacks)
