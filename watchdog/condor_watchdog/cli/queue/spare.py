"""`condor_watchdog spare`: takes the verdict out of jobs' policies, and leaves the rest of them in force."""

from __future__ import annotations

import argparse
import re
from typing import Any

from ...condor.job import RESULT_PREFIX
from ...condor.policy import FATE_BY_POLICY
from ...settings.common import ACTION
from ...sweep.config import ToolError
from ...text import listing
from ..terminal import complain, show_item
from .jobs import JobId, QueuedJob, name_of, select_with_nodes
from .records import COMPLETED, REMOVED, RecordReader
from .schedd import Schedd
from .tools import lines_of

_POLICIES = [*FATE_BY_POLICY, "OnExitHold"]
_WHILE_HEALTHY = {
    "stuck": "false", "state": '"ok"', "episodes": "0", "recoveries": "0",
    **dict.fromkeys(["rule", "code", "reason", "evidence", "where", "stucksince"], "undefined"),
}  # fmt: skip
_STRING_OR_VERDICT = re.compile(
    rf'"(?:\\"(?!$)|[^"])*"|(?<![\w.])(?:MY\.)?{RESULT_PREFIX}({"|".join(_WHILE_HEALTHY)})\b', re.IGNORECASE
)
_READER = RecordReader(
    ["ClusterId", "ProcId", "JobStatus", "Cmd", "DAGManJobId", "JobBatchId", "Watchdog", "RemoteHost"]
)
_JOBS_PER_CALL = 2000

Edits = tuple[tuple[str, str], ...]


def main(arguments: argparse.Namespace) -> int:
    schedd = Schedd(arguments)
    wanted = f"({select_with_nodes(arguments.jobs)}) && JobStatus != {REMOVED} && JobStatus != {COMPLETED}"
    ads = schedd.queue(wanted, [])
    jobs = [QueuedJob(_READER.from_ad(ad)) for ad in ads]
    groups: dict[Edits, list[QueuedJob]] = {}
    for job, ad in sorted(zip(jobs, ads), key=lambda pair: pair[0].id):
        if not job.is_dag:
            groups.setdefault(edits_for(ad), []).append(job)
    present = {each for job in jobs for each in (job.id, (job.id[0], None))}
    failures = [f"job {name_of(given)} is not in the queue" for given in arguments.jobs if given not in present]
    for edits, group in groups.items():
        for start in range(0, len(group), _JOBS_PER_CALL):
            failures += _edit(schedd, group[start : start + _JOBS_PER_CALL], edits)
    any_runs = any(job.status == "running" for job in jobs)
    strict = {name for name, each in schedd.machines().items() if each.holds_stuck_jobs} if any_runs else set()
    if there := [job.name for job in jobs if job.status == "running" and job.host in strict]:
        show_item(
            "",
            f"But the machine of {listing(there, 5)} itself holds a job that stays stuck (WATCHDOG_HOLD_STUCK_AFTER), "
            "and spare cannot reach that. Ask its admin, or have the job declare its wait.",
        )
    _tell_of_later_jobs(jobs, ads, arguments.jobs)
    for failure in failures:
        complain(failure)
    return 1 if failures else 0


def without_verdict(policy: str) -> str:
    """Returns the expression as it is for a job that was never found stuck."""
    return _STRING_OR_VERDICT.sub(lambda found: _WHILE_HEALTHY[found[1].lower()] if found[1] else found[0], policy)


def edits_for(ad: Any) -> Edits:
    edits = {} if ad.get("Watchdog") is False else {ACTION.name: '"report"'}
    for name in sorted(_referred_to(ad)):
        if not name.lower().startswith("chirp") and RESULT_PREFIX.lower() in str(ad.lookup(name)).lower():
            alone = type(ad)()
            alone[name] = ad.lookup(name)
            policy = alone.printOld().partition(" = ")[2].rstrip("\n")  # the syntax that the schedd reads
            if (spared := without_verdict(policy)) != policy:
                edits[name] = spared
    return tuple(edits.items())


def _referred_to(ad: Any) -> set[str]:
    """Returns the policies that the ad has, and every attribute that they lead to."""
    spelling, pending, found = {name.lower(): name for name in ad}, list(_POLICIES), set()
    while pending:
        if (name := spelling.get(pending.pop().lower())) and name not in found:
            found.add(name)
            pending += re.findall(r"\w+", str(ad.lookup(name)))
    return found


def _edit(schedd: Schedd, jobs: list[QueuedJob], edits: Edits) -> list[str]:
    """Returns the failure, if any."""
    names = [job.name for job in jobs]
    if not edits:
        show_item("", f"Not watched, so there is nothing to spare: {listing(names, 5)}.")
        return []
    # Without -forward a running job's shadow, which evaluates the policy, would never hear of it.
    try:
        list(lines_of("condor_qedit", *schedd.words, "-forward", *names, *(f"{name}={it}" for name, it in edits)))
    except ToolError as said:
        return [f"cannot spare {listing(names, 5)}, as only a job's owner or a queue superuser can: {said}"]
    show_item("", f"Spared {listing(names, 5)}: still watched, but no verdict will hold or remove {_them(names)}. Now:")
    for name, value in edits:
        show_item(f"  {name} = ", value)
    if held := [job.name for job in jobs if job.status == "held"]:
        show_item("", f"Held already: {listing(held, 5)}. condor_release runs {_them(held)} again.")
    return []


def _them(names: list[str]) -> str:
    return "it" if len(names) == 1 else "them"


def _tell_of_later_jobs(jobs: list[QueuedJob], ads: Any, given: list[JobId]) -> None:
    for job in jobs:
        if job.is_dag:
            show_item("", f"Job {job.name} is a DAG: the nodes that it submits from now on are not spared.")
    growing = {
        ad["ClusterId"] for ad in ads if ad.get("JobMaterializeNextProcId", 1e99) < ad.get("TotalSubmitProcs", 0)
    }
    for cluster in sorted(growing & {cluster for cluster, proc in given if proc is None}):
        show_item("", f"Cluster {cluster} has jobs that are not in the queue yet, and those are not spared.")
