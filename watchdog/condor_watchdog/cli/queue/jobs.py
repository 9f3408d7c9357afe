"""Asks a schedd about watched jobs."""

from __future__ import annotations

import argparse
import re
from dataclasses import dataclass
from typing import Any

from ...condor.job import RESULT_PREFIX
from ...engine.options import TABLE
from ...report.results import NAMES
from ...rules import RULES
from ...text import clean
from .. import bindings
from ..terminal import CommandError

_JOB_STATUS = {1: "idle", 2: "running", 3: "removed", 4: "completed", 5: "held", 6: "transferring", 7: "suspended"}
_POLICY_HOLDS = (3, 26)
_CODES = {rule.code for rule in RULES.values()}
_HISTORY_JOBS = 10_000
_ATTRIBUTES = [
    "ClusterId", "ProcId", "JobStatus", "JobCurrentStartDate", "NumJobCompletions", "RemoteHost", "HoldReason",
    "HoldReasonCode", "HoldReasonSubCode", *(RESULT_PREFIX + name for name in NAMES),
]  # fmt: skip
# A job that only the site file watches, or whose one setting is misspelt, shows by its results.
WATCHED = "Watchdog =!= false && ({})".format(
    " || ".join(f"{name} =!= undefined" for name in [RESULT_PREFIX + "State", *(setting.name for setting in TABLE)])
)


@dataclass
class QueuedJob:
    id: tuple[int, int]
    status: str
    results: dict[str, Any]  # by short name; None is undefined
    is_latest_run: bool  # the results are those of the job's present or last run
    hold_reason: str
    held_by_watchdog: bool
    host: str
    lacks_hook: bool = False

    @property
    def name(self) -> str:
        return "{}.{}".format(*self.id)

    @property
    def is_stuck(self) -> bool:
        return self.held_by_watchdog or (self.is_latest_run and self.results["State"] == "stuck")

    def urgency(self) -> tuple[bool, bool, tuple[int, int]]:
        troubled = self.lacks_hook or (self.is_latest_run and bool(self.results["Problem"]))
        return not self.is_stuck, not troubled, self.id


def select(ids: list[tuple[int, int | None]]) -> str:
    terms = [f"ClusterId == {cluster}" + ("" if proc is None else f" && ProcId == {proc}") for cluster, proc in ids]
    return " || ".join(f"({term})" for term in terms) or "true"


class Queue:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self._htcondor = htcondor = bindings.with_config()
        self._errors = (htcondor.HTCondorException, OSError, RuntimeError, ValueError)
        self._label = f"the schedd {arguments.schedd}" if arguments.schedd else "the local schedd"
        self._arguments = arguments
        self._collector: Any = None

    def jobs(self, constraint: str, history: bool = False, most: int = _HISTORY_JOBS) -> list[QueuedJob]:
        """The most urgent first."""
        try:
            jobs = self._query(constraint, history, most)
        except self._errors as error:
            # New bindings cannot authenticate by FS to an older daemon. Most pools let anyone read the queue.
            self._htcondor.param["SEC_CLIENT_AUTHENTICATION"] = "NEVER"
            self._htcondor.param["SEC_CLIENT_ENCRYPTION"] = self._htcondor.param["SEC_CLIENT_INTEGRITY"] = "OPTIONAL"
            try:
                jobs = self._query(constraint, history, most)
            except self._errors:
                raise CommandError(f"cannot ask {self._label}: {error} (-name and -pool choose another)") from None
        self._find_missing_hooks([job for job in jobs if job.status == "running" and not job.is_latest_run])
        return sorted(jobs, key=QueuedJob.urgency)

    def _query(self, constraint: str, history: bool, most: int) -> list[QueuedJob]:
        htcondor, name, pool = self._htcondor, self._arguments.schedd, self._arguments.pool
        self._collector = htcondor.Collector(pool) if pool else htcondor.Collector()
        if name or pool:
            location = self._collector.locate(htcondor.DaemonType.Schedd, *filter(None, [name]))
            if location is None:
                raise ValueError("the collector does not know it")
            schedd = htcondor.Schedd(location)
        else:
            schedd = htcondor.Schedd()
        ads = schedd.history(constraint, _ATTRIBUTES, most) if history else schedd.query(constraint, _ATTRIBUTES)
        return [_read_job(ad) for ad in ads]

    def _find_missing_hooks(self, silent: list[QueuedJob]) -> None:
        """Silence alone does not tell: the schedd hears of a healthy job's results only every quarter of an hour."""
        if not silent:
            return
        try:
            slots = self._collector.query(self._htcondor.AdType.Startd, "HasWatchdog =!= true", ["Name"])
        except self._errors:
            return
        # A dynamic slot may be too new for the collector, so its startd's name stands for it.
        without = {str(slot.get("Name")).partition("@")[2] for slot in slots}
        for job in silent:
            job.lacks_hook = job.host.partition("@")[2] in without


def _read_job(ad: Any) -> QueuedJob:
    present = {name.lower() for name in ad}

    def value(name: str) -> Any:
        try:
            found = ad.eval(name) if name.lower() in present else None
        except (ValueError, RuntimeError):
            return None
        if isinstance(found, str):
            return clean(found)
        finite = type(found) in (bool, int) or (type(found) is float and abs(found) < float("inf"))
        return found if finite else None

    results = {name: value(RESULT_PREFIX + name) for name in NAMES}
    status = _JOB_STATUS.get(value("JobStatus"), "unknown")
    guard = RESULT_PREFIX + "Current"
    run = re.search(r"JobCurrentStartDate == (\d+)", str(ad.lookup(guard))) if guard.lower() in present else None
    reason = str(value("HoldReason") or "") if status == "held" else ""
    by_policy = status == "held" and value("HoldReasonCode") in _POLICY_HOLDS
    ours = value("HoldReasonSubCode") in _CODES or "ChirpWatchdogStuck" in reason or reason == results["Reason"]
    # With WantRemoteUpdates a verdict can reach the schedd before `Current` does.
    latest = bool(results["Stuck"]) or (by_policy and ours) or bool(run and int(run[1]) == value("JobCurrentStartDate"))
    job_id = (value("ClusterId"), value("ProcId"))
    host = str(value("RemoteHost") or "")
    return QueuedJob(job_id, status, results, latest and status != "idle", reason, by_policy and ours, host)
